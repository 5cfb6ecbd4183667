"""The platform and its disk: durability, retention, and a disk that is full or failing."""

import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from cluster_shapes import cut_power, positions, use_cores, wait_archived
from fix_tap import FixTap
from harness import tickwire, tickwire_json
from platform_kit import Platform, wait_for
from trader_kit import CANCELLED, FILLED, QUEUED, SELL, TRADES, log_in


@pytest.mark.parametrize("members", [1, 3])
def test_with_disk_durability_a_power_cut_loses_nothing(tmp_path, members):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        cores = use_cores(platform, members)
        platform.sections["cluster"]["durability"] = "disk"
        platform.open_market()
        with log_in(platform) as trader:
            resting = trader.reach(QUEUED).order
            for _ in range(10):
                trader.reach(FILLED, price=TRADES)
            cut_power(platform, cores)
            platform.start(*cores)
            trader.call("cancel", resting)
            trader.expect(order=resting, state=CANCELLED)
            assert trader.reach(FILLED, price=TRADES).position.long_today == 11
            assert trader.flags == 0
        assert platform.wait_healthy()["partitions"][0]["recovery"] is None
        wait_archived(platform)
        assert positions(platform) == tap.positions() == {("A1", "long"): 11}
        tap.assert_no_order_repeats()


@pytest.mark.parametrize("members", [1, 3])
def test_a_confirmed_withdrawal_survives_a_power_cut_of_every_core(tmp_path, members):
    with Platform(tmp_path) as platform:
        cores = use_cores(platform, members)
        platform.open_market()
        platform.admin("deposit", "A1", "-900000")
        cut_power(platform, cores)
        for core in cores:
            (account, _) = tickwire_json("statement", tmp_path / "cores" / core)["accounts"]
            assert account["balance"] == 4100000


def test_retention_removes_old_files_and_keeps_the_books(tmp_path):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        (core,) = use_cores(platform, 1)
        platform.sections["cluster"].update(snapshot_records="100", retain="16384")
        platform.open_market()
        folder = tmp_path / "cores" / core
        wait_archived(platform)
        first_file = min(folder.glob("journal-*.log"))
        with log_in(platform) as trader:
            resting = trader.reach(QUEUED).order
            for _ in range(3):
                trader.reach(FILLED, price=TRADES)
            for _ in range(50):
                if not first_file.exists():
                    break
                for _ in range(200):
                    last = trader.order(lots=0)
                trader.expect(request=last)
                trader.reports.clear()
                wait_archived(platform)
            assert not first_file.exists()
            before = trader.reach(FILLED, price=TRADES)

            platform.kill(core)
            platform.start(core)
            assert bytes(trader.refresh().funds) == bytes(before.funds)
            trader.call("cancel", resting)
            trader.expect(order=resting, state=CANCELLED)
            trader.reach(FILLED, price=TRADES)
        platform.stop()
        assert positions(platform) == tap.positions() == {("A1", "long"): 5}
        assert platform.accounts()["A1"]["fees"] == 15
        tickwire("journal", "verify", tmp_path)


def trade_through_trouble(platform, tap, alarm, start_trouble, end_trouble):
    with log_in(platform, "A1") as buyer, log_in(platform, "A2") as seller:
        to_cancel = buyer.reach(QUEUED).order
        to_fill = buyer.reach(QUEUED, price=12250, lots=2).order
        # This order is stuck on its way to the exchange until the trouble has begun.
        platform.kill("gateway")
        seller.ask(price=12250, side=SELL, lots=2)
        start_trouble()
        for _ in range(100):  # more than the archive's last page can hold
            buyer.refresh()
        platform.wait_status(lambda status: alarm in status["partitions"][0]["cores"][0]["alarms"], alarm)
        platform.wait_partition(state="journal full")
        assert f"alarm: {alarm}" in platform.admin("status", status=1).stdout
        assert buyer.ask().why == "capacity"
        platform.start("gateway")
        buyer.expect(order=to_fill, state=FILLED)
        buyer.call("cancel", to_cancel)
        buyer.expect(order=to_cancel, state=CANCELLED)
        halted = platform.admin("halt", status=int(alarm == "disk_failing"))
        assert ("took effect, so do not repeat it, but it is not on disk" in halted.stderr) == (alarm == "disk_failing")
        assert buyer.ask().why == "halted"

        end_trouble()
        wait_archived(platform)
        platform.wait_status(lambda status: not status["partitions"][0]["cores"][0]["alarms"], "a sound disk")
        platform.admin("resume")
        platform.wait_healthy()
        buyer.reach(FILLED, price=TRADES)
    wait_archived(platform)
    assert positions(platform) == tap.positions() == {("A1", "long"): 3, ("A2", "short"): 2}
    tickwire("journal", "verify", platform.folder)


def fill_a_small_disk(folder, alarm):
    disk = Path(folder) / "cores"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "disk", disk], check=True)
    with Platform(folder) as platform, FixTap(platform) as tap:
        use_cores(platform, 1)
        platform.sections["cluster"].update(order_age="0s", journal_size="1048576")
        platform.open_market()

        def fill():
            """With one MiB left the disk is only low. With none, writes fail."""
            left = 1 << 20 if alarm == "disk_low" else 0
            with suppress(OSError):
                (disk / ".filler").write_bytes(bytes(shutil.disk_usage(disk).free - left))

        trade_through_trouble(platform, tap, alarm, fill, (disk / ".filler").unlink)


@pytest.mark.parametrize("alarm", ["disk_low", "disk_failing"])
def test_a_full_disk_refuses_only_new_orders(tmp_path, alarm):
    own_mounts = ["unshare", "-Urm"]
    if subprocess.run([*own_mounts, "mount", "-t", "tmpfs", "disk", tmp_path], check=False).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs in a namespace")
    script = "import sys, test_disk; test_disk.fill_a_small_disk(*sys.argv[1:])"
    command = [*own_mounts, sys.executable, "-B", "-c", script, tmp_path, alarm]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)


def test_a_file_size_limit_raises_the_alarm_and_kills_nobody(tmp_path):
    with Platform(tmp_path) as platform:
        (core,) = use_cores(platform, 1)
        platform.open_market()

        def limit(size):
            resource.prlimit(platform.processes[core].pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        def fail_to_archive(trader, times):
            limit(4096)
            for _ in range(100):
                trader.refresh()
            wait_for(lambda: platform.log(core).count("new orders are refused") == times, "the alarm")
            assert trader.ask().why == "capacity"

        with log_in(platform) as trader:
            trader.reach(FILLED, price=TRADES)
            fail_to_archive(trader, 1)
            assert "File too large" in platform.log(core)
            # A new link's buffers are files too.
            tickwire("admin", "status", platform.file, "--timeout", "1s", status=1)
            limit(resource.RLIM_INFINITY)
            platform.wait_healthy()
            trader.reach(FILLED, price=TRADES)
            fail_to_archive(trader, 2)
        assert platform.stop(core)[core] >= 0
        platform.start(core).wait_healthy()
        assert positions(platform) == {("A1", "long"): 2}


def test_a_file_size_limit_at_the_start_is_explained(tmp_path):
    with Platform(tmp_path) as platform:
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        assert "File too large" in tickwire("node", platform.write(), "core", status=2, preexec_fn=limit).stderr
