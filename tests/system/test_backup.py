"""`tickwire backup` and `restore`, and folders that cp puts back, against an exchange that stays up."""

import shutil

import pytest
from cluster_shapes import add_partition, positions, use_cores, wait_archived, write_accounts
from fix_tap import FixTap
from harness import tickwire, tickwire_json
from platform_kit import PATIENCE_S, Platform
from trader_kit import FILLED, QUEUED, TRADES, log_in

WAIT = ("--timeout", f"{PATIENCE_S}s", "--wait", f"{PATIENCE_S}s")


def restart(platform, core):
    platform.stop(core)
    platform.start(core).wait_healthy()


def trade(platform, lots):
    with log_in(platform) as trader:
        trader.reach(FILLED, price=TRADES, lots=lots)


def recover(platform, core):
    platform.start(core)
    status = platform.wait_status(lambda status: status["partitions"][0]["cores"][0]["role"] == "halted", "a halt")
    assert not status["healthy"]
    found = tickwire_json("recover", platform.file, core, *WAIT)["recovery"]
    assert found["state"] == "complete"
    platform.admin("resume")
    return found


@pytest.mark.parametrize("way", ["restore", "cp", "cp without tail"])
def test_a_lone_core_that_went_back_halts_and_recovers_what_it_missed(tmp_path, way):
    with Platform(tmp_path / "live") as platform, FixTap(platform) as tap:
        (core,) = use_cores(platform, 1)
        folder, backup = platform.folder / "cores" / core, tmp_path / "backup"
        platform.open_market()
        trade(platform, 1)
        if way == "restore":
            tickwire("backup", platform.file, backup)
        else:
            platform.stop(core)
            shutil.copytree(folder, backup, ignore=shutil.ignore_patterns("tail" if "without" in way else ""))
            platform.start(core).wait_healthy()

        def go_back():
            platform.stop(core)
            shutil.rmtree(folder)
            if way == "restore":
                tickwire("restore", backup, platform.file, core)
            else:
                shutil.copytree(backup, folder)
            return recover(platform, core)

        for lots in 2, 4:
            restart(platform, core)
            trade(platform, lots)
        with log_in(platform) as trader:
            trader.reach(QUEUED)
        found = go_back()
        assert (found["adopted"], found["lots"]) == (3, 6)
        trade(platform, 8)
        platform.wait_healthy()
        assert platform.wait_partition(working_orders=1)["epoch"] == found["epoch"]
        wait_archived(platform)
        assert positions(platform) == tap.positions() == {("A1", "long"): 15}
        tap.assert_no_order_repeats()


def test_a_restored_member_of_two_catches_up_and_loses_nothing(tmp_path):
    with Platform(tmp_path / "live") as platform, FixTap(platform) as tap:
        first, second = use_cores(platform, 2)
        platform.open_market()
        trade(platform, 1)
        tickwire("backup", platform.folder / "cores" / second, tmp_path / "backup")
        trade(platform, 2)
        assert "is not empty" in tickwire("restore", tmp_path / "backup", platform.file, first, status=2).stderr
        platform.stop(first, second)
        shutil.rmtree(platform.folder / "cores" / first)
        tickwire("restore", tmp_path / "backup", platform.file, first)
        platform.start(first).wait_status(
            lambda status: status["partitions"][0]["cores"][0]["role"] == "joining", "a core that waits"
        )
        assert platform.start(second).wait_healthy()["partitions"][0]["recovery"] is None
        trade(platform, 4)
        assert positions(platform) == tap.positions() == {("A1", "long"): 7}


def test_a_backup_is_private_holds_every_partition_and_replaces_nothing(tmp_path):
    with Platform(tmp_path / "live") as platform:
        use_cores(platform, 1)
        add_partition(platform, 1)
        write_accounts(platform, [("A1", "", 0), ("A2", "", 1)])
        platform.open_market()
        platform.admin("deposit", "A1", "5")
        platform.admin("deposit", "A2", "7")
    backup = tmp_path / "backup"
    assert [each["partition"] for each in tickwire_json("backup", platform.folder, backup)["journals"]] == [0, 1]
    copied = tickwire("statement", backup)
    assert (copied.stdout, copied.stderr) == (tickwire("statement", platform.folder).stdout, "")
    for folder in backup, platform.folder / "cores":
        assert {path.stat().st_mode & 0o77 for path in (folder, *folder.rglob("*"))} == {0}
    for target in backup, platform.folder:
        assert "already holds journals" in tickwire("backup", platform.folder, target, status=2).stderr
    assert tickwire("statement", backup).stdout == copied.stdout
    assert "holds no journal" in tickwire("backup", tmp_path / "absent", tmp_path / "other", status=2).stderr
    stranger = Platform(tmp_path / "stranger").write()
    assert "is of the cluster" in tickwire("restore", backup, stranger, "core", status=2).stderr
