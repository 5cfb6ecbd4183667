"""The program reads each release's journals and baselines, and trades on from them. The Arm build runs this too."""

import json
import shutil
import subprocess
from decimal import Decimal

import pytest
from cluster_shapes import positions, wait_archived
from harness import PROGRAM, tickwire, tickwire_json
from kept_day import golden_platform, live_journal_path, restored
from platform_kit import wait_for
from releases import RELEASES, leaves
from test_baseline import latency
from test_outside_venue import venue
from trader_kit import CLOSE_YESTERDAY, FILLED, RESTS, SELL, TRADES, log_in


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def changes(path, now):
    """The values of the released document that differ now. Added keys are free."""
    found = dict(leaves(now))
    kept = leaves(json.loads(path.read_text(), parse_float=Decimal))
    return [(where, value, found.get(where)) for where, value in kept if found.get(where, ...) != value]


def assert_reads_as(release, journal, folder):
    dump = tickwire_json("journal", "dump", folder)
    assert changes(release / f"{journal}.dump.json", dump) == []
    assert changes(release / f"{journal}.statement.json", tickwire_json("statement", folder)) == []
    verified = tickwire_json("journal", "verify", folder)
    assert verified["ok"] and verified["records"] == len(dump["entries"])


def test_every_record_reads_as_it_did(release):
    assert_reads_as(release, "records", release / "records")


def fill_at_once(request):
    if request[35] != "D":
        return None
    order, lots, price = request[11], request[38], request[44]
    echoed = {tag: request[tag] for tag in (11, 55, 54, 38)}
    return {37: order, 17: f"T{order}", 150: "F", 39: 2, **echoed, 32: lots, 31: price, 14: lots, 151: 0, 6: price}


@pytest.mark.parametrize("form", ["day", "killed"])
def test_a_core_trades_on_from_a_released_journal(release, form, tmp_path):
    """With an outside venue, since a feed refuses a simulator that does not know the journal's past."""
    platform = golden_platform(tmp_path, "2018-10-15")
    with restored(release, form, tmp_path), venue(fill_at_once) as address, platform:
        del platform.sections["exchange"]
        platform.sections["venue"] |= {"address": address, "replay": "yes"}
        assert_reads_as(release, "day", tmp_path)
        before = platform.records()
        platform.open_market()
        wait_for(lambda: any(each["type"] == "tick" for each in platform.records()[len(before) :]), "a price")
        with log_in(platform) as trader:
            assert trader.position().long_yesterday == 6
            assert trader.ask(lots=6).why == "lots"
            trader.reach(FILLED, price=RESTS, side=SELL, offset=CLOSE_YESTERDAY, lots=5)
            trader.reach(FILLED, price=TRADES, lots=2)
        wait_archived(platform)
        assert set(platform.stop().values()) == {0}
        assert platform.records()[: len(before)] == before
        assert positions(platform) == {("A1", "long"): 3, ("A2", "short"): 2}
        tickwire("journal", "verify", tmp_path)


def test_the_checks_notice_a_changed_value_and_a_missing_live_journal(release, tmp_path):
    statement = tickwire_json("statement", release / "day")
    statement["accounts"][0]["fees"] += Decimal("0.01")
    assert [where for where, _, _ in changes(release / "day.statement.json", statement)] == [".accounts[0].fees"]
    assert changes(release / "day.statement.json", tickwire_json("statement", release / "killed"))


@pytest.mark.parametrize("pattern", ["member", "journal-*.log", "snapshot-*.snap", "tail", "live"])
def test_a_later_file_is_refused(release, pattern, tmp_path):
    with restored(release, "killed" if pattern == "live" else "day", tmp_path) as core:
        path = live_journal_path(core) if pattern == "live" else max(core.glob(pattern))
        with path.open("r+b") as file:
            file.seek(8)
            file.write(b"\x63")
        done = subprocess.run([PROGRAM, "journal", "verify", tmp_path], capture_output=True, text=True, check=False)
        said = done.stdout + done.stderr
        assert done.returncode != 0 and path.name in said and "format version 99 is newer than this program's" in said


@pytest.mark.parametrize("pattern", ["member", "journal-*.log", "snapshot-*.snap"])
def test_one_changed_bit_in_a_file_is_noticed(release, pattern, tmp_path):
    with restored(release, "day", tmp_path) as core:
        path = max(core.glob(pattern))
        stored = bytearray(path.read_bytes())
        stored[len(stored) // 2] ^= 1
        path.write_bytes(stored)
        done = subprocess.run([PROGRAM, "journal", "verify", tmp_path], capture_output=True, text=True, check=False)
        assert done.returncode != 0 and path.name in done.stdout + done.stderr


def test_a_released_baseline_store_is_read_and_extended(release, tmp_path):
    store = shutil.copy(release / "baselines.txt", tmp_path)
    assert changes(release / "baselines.json", tickwire_json("baseline", "show", "baselines.txt", cwd=tmp_path)) == []
    (tmp_path / "slow.txt").write_text(latency(typical=1.9, p99=2.9))
    same = tmp_path / "slow.txt", "--store", store, "--path", "core1-gw1"
    assert tickwire_json("baseline", "check", *same, status=1)["comparisons"]
    tickwire("baseline", "add", *same, "--kind", "weekly")
    text = (tmp_path / "baselines.txt").read_bytes()
    assert text.startswith((release / "baselines.txt").read_bytes())

    (tmp_path / "baselines.txt").write_bytes(text.replace(b"baselines 1", b"baselines 99", 1))
    assert "use the Tickwire that wrote it" in tickwire("baseline", "add", *same, "--kind", "weekly", status=2).stderr
