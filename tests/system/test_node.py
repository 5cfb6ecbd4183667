"""tickwire node, and what `statement` and `journal` make of the folder that it leaves."""

import csv
import io
import os
import shutil
import time
from pathlib import Path

import pytest
from harness import tickwire, tickwire_json
from platform_kit import PATIENCE_S, Platform
from trader_kit import CANCELLED, CLOSE_TODAY, FILLED, QUEUED, SELL, TRADES, log_in


def fix_field(record, tag):
    return dict(pair.split("=", 1) for pair in record["fields"]["message"].split("|")[:-1]).get(str(tag))


def test_a_killed_core_rebuilds_its_state_and_reuses_no_id(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        platform.open_market()
        with log_in(platform) as trader:
            trader.reach(FILLED, price=TRADES, lots=3)
            resting = trader.reach(QUEUED).order
            before = trader.refresh()
            statement = tickwire("statement", tmp_path).stdout
            platform.kill("core")
            assert tickwire("statement", tmp_path).stdout == statement
            during = trader.order(price=12245, side=SELL, offset=CLOSE_TODAY, lots=4)
            platform.start("core")

            assert trader.expect(request=during).why == "position"
            assert (bytes(trader.funds()), trader.position().long_today) == (bytes(before.funds), 3)
            platform.wait_healthy()
            trader.reach(FILLED, price=TRADES)
            trader.call("cancel", resting)
            trader.expect(order=resting, state=CANCELLED)
            numbers = [report.number for report in trader.reports]
            assert (numbers, trader.flags) == (list(range(numbers[0], numbers[-1] + 1)), 0)
        with log_in(platform) as later:
            assert later.reach(QUEUED).order > trader.reports[-1].request
        assert platform.wait_partition(epoch=2)["alarms"] == 0
        assert set({**platform.stop("feed"), **platform.stop()}.values()) == {0}
        orders = {(fix_field(each, 37), fix_field(each, 11)) for each in platform.records("venue_message")}
        firsts = [min(ours for theirs, ours in orders if theirs == str(number)) for number in (1, 2, 3, 4)]
        assert len(set(firsts)) == 4


def test_processes_start_in_any_order_and_an_idle_cluster_sleeps(tmp_path):
    def cpu_s():
        stats = [Path(f"/proc/{each.pid}/stat").read_text().split() for each in platform.processes.values()]
        return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    with Platform(tmp_path) as platform:
        platform.sections["feed"]["speed"] = "0.001"
        for name in platform.process_names():
            platform.sections[f"process {name}"] = {"spin": "2ms"}
        platform.start("gateway", "feed", "front")
        assert platform.status()["partitions"][0]["state"] == "no primary"
        platform.start("core", "exchange").wait_healthy()
        with log_in(platform) as trader:
            platform.wait_partition(trading_day=20181012)
            trader.reach(QUEUED)
            before, started = cpu_s() + time.process_time(), time.monotonic()
            while trader.poll(2):
                pass
            assert cpu_s() + time.process_time() - before < 0.1 * (time.monotonic() - started)


def test_a_second_core_on_one_folder_and_an_unknown_name_are_refused(tmp_path):
    with Platform(tmp_path).start("core") as platform:
        platform.wait_partition(state="trading")
        assert "cores/core" in tickwire("node", platform.file, "core", status=2).stderr
        assert "the nearest is 'gateway'" in tickwire("node", platform.file, "gatway", status=2).stderr
        assert platform.wait_partition(state="trading")["epoch"] == 1


def test_the_error_that_ends_a_process_has_its_name(tmp_path):
    with Platform(tmp_path).start("core") as platform:
        platform.wait_partition(state="trading")
        scribbled = os.environ | {"MALLOC_PERTURB_": "88", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        assert tickwire("node", platform.file, "core", status=2, env=scribbled).stderr.startswith("core: ")


def test_the_files_give_only_a_new_accounts_start(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["positions"] = "positions.csv"
        (tmp_path / "positions.csv").write_text("account,symbol,side,lots,price\nA1,ru1901,short,4,12250\n")
        platform.start("core").wait_partition(state="trading")
        platform.stop()
        platform.write_private("accounts.csv", "id,cash,secret\nA1,7,secret-of-A1\nA3,9,secret-of-A3\n")
        platform.start("core").wait_partition(state="trading", accounts=3)
        accounts = platform.accounts()
        assert (accounts["A1"]["balance"], accounts["A3"]["balance"]) == (5000000, 9)
        assert accounts["A1"]["positions"][0]["short_yesterday"] == 4


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    tickwire("run", "--limit", 300, "--dir", folder)
    return folder


@pytest.fixture
def segment(original, tmp_path):
    """The one journal file in a copy of a finished run."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    (path,) = tmp_path.glob("cores/*/journal-*.log")
    return path


def test_a_torn_last_record_is_dropped(original, segment, tmp_path):
    data = segment.read_bytes()
    segment.write_bytes(data + data[88:108])
    result = tickwire_json("journal", "verify", tmp_path)
    assert (result["ok"], result["records"]) == (True, tickwire_json("journal", "verify", original)["records"])
    assert "a torn last record of 20 bytes" in tickwire("journal", "verify", tmp_path).stdout
    assert tickwire("statement", tmp_path).stdout == tickwire("statement", original).stdout


@pytest.mark.parametrize("harm", ["flip", "cut"])
def test_damage_gives_its_position_and_no_statement(segment, tmp_path, harm):
    data = bytearray(segment.read_bytes())
    data[len(data) // 2] ^= 1
    segment.write_bytes(data if harm == "flip" else data[: len(data) // 2])
    result = tickwire_json("journal", "verify", tmp_path, status=1)
    error = result["journals"][0]["error"]
    assert (result["ok"], segment.name in error, "offset" in error) == (False, True, True)
    refused = tickwire("statement", tmp_path, "--json", status=2)
    assert (refused.stdout, error in refused.stderr) == ("", True)
    dumped = tickwire_json("journal", "dump", tmp_path, status=1)
    assert (dumped["ok"], dumped["records"]) == (False, result["records"])
    assert segment.name in tickwire("node", tmp_path / "cluster.ini", engine_of(tmp_path), status=2).stderr


def engine_of(folder):
    return "engine" if "[process engine]" in (folder / "cluster.ini").read_text() else "market"


def test_a_copy_of_a_running_cores_folder_is_not_passed_off_as_complete(tmp_path):
    with Platform(tmp_path / "live").start("core") as platform:
        platform.wait_status(lambda status: status["partitions"][0]["cores"][0].get("archived", 0) >= 7, "the disk")
        shutil.copytree(tmp_path / "live", tmp_path / "copy", ignore=shutil.ignore_patterns("history.db*"))
    assert tickwire_json("journal", "verify", tmp_path / "live")["journals"][0]["tail_lost"] is False
    assert tickwire_json("journal", "verify", tmp_path / "copy")["journals"][0]["tail_lost"] is True
    for command in (("journal", "verify"), ("journal", "dump"), ("statement",)):
        assert "may be missing" in tickwire(*command, tmp_path / "copy").stderr
        assert tickwire(*command, tmp_path / "live").stderr == ""


@pytest.mark.parametrize("command", [("statement",), ("journal", "verify"), ("journal", "dump")])
def test_a_folder_with_no_journal_is_bad_input(tmp_path, command):
    for folder in (tmp_path, tmp_path / "absent"):
        done = tickwire(*command, folder, "--json", status=2)
        assert (done.stdout, str(folder) in done.stderr) == ("", True)


def test_dump_says_the_same_as_text_json_and_csv(original):
    entries = tickwire_json("journal", "dump", original)["entries"]
    rows = list(csv.DictReader(io.StringIO(tickwire("journal", "dump", original, "--csv").stdout)))
    lines = tickwire("journal", "dump", original).stdout.splitlines()
    count = tickwire_json("journal", "verify", original)["records"]
    assert [each["sequence"] for each in entries] == list(range(1, count + 1))
    assert [each["type"] for each in entries] == [row["type"] for row in rows] == [line.split()[4] for line in lines]
    orders = [each for each in entries[99:] if each["type"] == "order"]
    assert orders and {each["account"] for each in orders} == {"A1"}
    assert tickwire_json("journal", "dump", original, "--type", "order", "--from", 100)["entries"] == orders
    assert "the nearest is 'order'" in tickwire("journal", "dump", original, "--type", "ordr", status=2).stderr


def test_the_statement_says_the_same_as_text_json_and_csv(original):
    (account,) = tickwire_json("statement", original)["accounts"]
    rows = list(csv.DictReader(io.StringIO(tickwire("statement", original, "--csv").stdout)))
    assert (rows[0]["balance"], len(rows)) == (f"{account['balance']:.2f}", 1 + len(account["positions"]))
    assert rows[0]["balance"] in tickwire("statement", original).stdout
    (core_folder,) = original.glob("cores/*")
    assert tickwire_json("statement", core_folder)["accounts"] == [account]


def write_positions(platform, accounts, symbols):
    """Every account holds one lot of every symbol."""
    contracts = "".join(f"{symbol},SHFE,10,5,0.09\n" for symbol in symbols)
    (platform.folder / "instruments.csv").write_text("symbol,exchange,multiplier,price_tick,margin\n" + contracts)
    platform.write_private(
        "accounts.csv", "id,cash,secret\n" + "".join(f"{each},9000000,secret-1\n" for each in accounts)
    )
    rows = "".join(f"{account},{symbol},long,1,1000\n" for account in accounts for symbol in symbols)
    (platform.folder / "positions.csv").write_text("account,symbol,side,lots,price\n" + rows)
    platform.sections["cluster"]["positions"] = "positions.csv"


def test_no_account_opens_without_all_its_positions(tmp_path):
    """40,000 positions are more than the default table holds. It grows, for a new journal and for an old one."""
    symbols = [f"ru{year}{month:02}" for year in range(20, 40) for month in range(1, 11)]
    accounts = [f"A{number}" for number in range(200)]
    with Platform(tmp_path / "new") as platform:
        write_positions(platform, accounts, symbols)
        platform.start("core").wait_partition(accounts=200, state="trading")
        platform.stop()
        assert {len(each["positions"]) for each in tickwire_json("statement", platform.folder)["accounts"]} == {200}

    with Platform(tmp_path / "old") as platform:
        write_positions(platform, accounts[:1], symbols)
        platform.start("core").wait_partition(accounts=1, state="trading")
        platform.stop()
        write_positions(platform, accounts, symbols)
        platform.start("core").wait_partition(accounts=200, state="trading")
        platform.stop()
        assert {len(each["positions"]) for each in tickwire_json("statement", platform.folder)["accounts"]} == {200}


def test_a_feed_refuses_a_journal_that_traded_with_another_simulator(tmp_path):
    with Platform(tmp_path) as platform:
        platform.open_market()
        with log_in(platform) as trader:
            trader.reach(QUEUED)
        platform.stop("feed")
        with log_in(platform, more_options=f"feed={platform.shm('ticks')}") as trader:
            trader.call("subscribe", None)
            platform.start("feed")  # The simulator is still the same.
            trader.poll_until(lambda: trader.ticks)
        platform.stop()
        platform.start()
        assert platform.processes["feed"].wait(PATIENCE_S) == 2
        assert "holds 1 reports, and this exchange simulator has sent 0" in platform.log("feed")
