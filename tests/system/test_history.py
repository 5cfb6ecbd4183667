"""The history, and `orders`, `trades`, `audit` and `statement --day`, against what strategies and statements say."""

import csv
import fcntl
import io
import os
import shutil
import sqlite3
import stat
from contextlib import closing, contextmanager
from decimal import Decimal

import pytest
from cluster_shapes import use_cores, wait_archived
from fix_tap import FixTap
from harness import SOURCE, tickwire, tickwire_json, wait_for
from platform_kit import PATIENCE_S, SYMBOL, Platform, day_after, tick_rows
from replicas_kit import real_day
from trader_kit import BUY, CANCELLED, CLOSE_TODAY, FILLED, OPEN, PRICE_SCALE, QUEUED, REJECTED, SELL, TRADES, log_in

WAIT = ("--wait", f"{PATIENCE_S}s")


def ask(command, folder, *options, **more):
    answer = tickwire_json(command, folder, *WAIT, *options, **more)
    return answer[{"audit": "acts", "statement": "accounts"}.get(command, command)]


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def remove_history(folder):
    for path in folder.rglob("history.db*"):
        path.unlink(missing_ok=True)


def assert_agrees_with_statement(folder):
    orders, trades = ask("orders", folder), ask("trades", folder)
    for account in tickwire_json("statement", folder)["accounts"]:
        own_orders, own = ([row for row in rows if row["account"] == account["id"]] for rows in (orders, trades))
        today = [row for row in own if row["trading_day"] == account["trading_day"]]
        assert len(own_orders) == account["orders"] + account["rejected"]
        assert sum(row["open_lots"] > 0 for row in own_orders) == account["working_orders"]
        assert (len(own), sum(row["lots"] for row in own)) == (account["fills"], account["filled_lots"])
        assert sum(row["filled_lots"] for row in own_orders) == sum(row["lots"] for row in own if row["order"])
        assert sum(row["fee"] for row in today) == account["fees"]
        assert sum(row["closed_profit"] for row in today) == account["closed_profit"]
    return orders, trades


def trade(platform, *lots):
    with log_in(platform) as trader:
        for each in lots:
            trader.reach(FILLED, price=TRADES, lots=each)


@contextmanager
def locked(folder):
    """Stands in for a writer that makes no progress."""
    held = os.open(folder, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(held)


def stored_sequence(folder):
    """What the history's own writer has reached. A command would do that work itself."""
    try:
        with closing(sqlite3.connect(f"file:{folder}/history.db?mode=ro", uri=True)) as db:
            return db.execute("SELECT sequence FROM place").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_a_running_cluster_answers_with_every_order_trade_and_act(tmp_path):
    old_mask = os.umask(0)
    try:
        with Platform(tmp_path) as platform:
            platform.open_market()
            with log_in(platform) as trader:
                trader.reach(FILLED, price=TRADES, lots=3)
                trader.reach(FILLED, price=12245, side=SELL, offset=CLOSE_TODAY)
                withdrawn = trader.reach(QUEUED).order
                trader.call("cancel", withdrawn)
                trader.expect(order=withdrawn, state=CANCELLED)
                assert trader.ask(symbol="=1+1").state == REJECTED
                trader.reach(QUEUED, lots=2)
            platform.admin("trade", "A2", "buy", "open", SYMBOL, 2, 12250, "--id", "kept")
            platform.admin("trade", "A2", "buy", "open", SYMBOL, 5, 12260, "--id", "wrong")
            platform.admin("bust", "A2", "wrong")
            last = len(platform.records())
            wait_for(lambda: stored_sequence(tmp_path / "cores/core") >= last, "the core's own thread")
            orders, trades = assert_agrees_with_statement(tmp_path)
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("cores/core/history*")}
    finally:
        os.umask(old_mask)
    assert modes == {"history.db": 0o600, "history.db-wal": 0o600, "history.db-shm": 0o600}
    assert fields(orders, "symbol", "lots", "filled_lots", "state", "reason") == [
        (SYMBOL, 3, 3, "filled", None),
        (SYMBOL, 1, 1, "filled", None),
        (SYMBOL, 1, 0, "cancelled", None),
        ("=1+1", 1, 0, "rejected", "symbol"),
        (SYMBOL, 2, 0, "queued", None),
    ]
    assert fields(trades, "account", "side", "offset", "lots", "price", "closed_profit", "origin") == [
        ("A1", "buy", "open", 3, 12255, 0, "venue"),
        ("A1", "sell", "close_today", 1, 12245, -100, "venue"),
        ("A2", "buy", "open", 2, 12250, 0, "outside"),
    ]
    undone = ask("trades", tmp_path, "--account", "A2", "--all")
    assert fields(undone, "trade_id", "fee", "status") == [("kept", 6, "booked"), ("wrong", 15, "busted")]
    acts = ask("audit", tmp_path, "--account", "A2")
    assert fields(acts, "act", "outcome") == [("trade", "done"), ("trade", "done"), ("bust", "done")]

    table = tickwire("orders", tmp_path, "--csv")
    assert [row["symbol"] for row in csv.DictReader(io.StringIO(table.stdout))][3] == "'=1+1"
    last = len(platform.records())
    assert f"partition 0 as of record {last}\n" in table.stderr
    assert tickwire("trades", tmp_path).stdout.endswith(f"partition 0 as of record {last}\n")
    assert "nothing of an account 'A3'" in tickwire("orders", tmp_path, "--account", "A3").stderr
    assert "not a date" in tickwire("orders", tmp_path, "--day", "20181032", status=2).stderr


def test_a_days_statement_stays_and_follows_an_amendment(tmp_path):
    with Platform(tmp_path) as platform:
        del platform.sections["feed"]
        platform.write_instruments(pre_settle=12250, day_hours="always")
        day = platform.start().wait_healthy()["partitions"][0]["trading_day"]
        platform.admin("trade", "A1", "buy", "open", SYMBOL, 2, 12250)
        assert not tickwire_json("statement", tmp_path, "--day", day, *WAIT)["settled"]
        platform.admin("settle", day_after(day), f"{SYMBOL}=12300")
        platform.admin("trade", "A1", "sell", "close_yesterday", SYMBOL, 1, 12310)

        def assert_settled_at(price):
            first = ask("statement", tmp_path, "--day", day)[0]
            profit, margin = (price - 12250) * 20, price * 20 * Decimal("0.09")
            assert fields([first], "fees", "open_profit", "margin") == [(6, profit, margin)]
            assert first["balance"] == first["available"] + margin == platform.accounts()["A1"]["previous_balance"]
            assert fields(first["positions"], "long_today", "last_price", "position_profit") == [(2, price, profit)]

        assert_settled_at(12300)
        platform.admin("settle", f"{SYMBOL}=12200", "--amend")
        assert_settled_at(12200)
        later = day_after(day_after(day))
        platform.admin("settle", later, "--amend", "--force")
        assert fields(ask("trades", tmp_path), "trading_day", "side") == [(day, "buy"), (later, "sell")]
        assert "has no statement for" in tickwire("statement", tmp_path, "--day", day_after(day), status=2).stderr


def test_the_real_days_of_a_run_add_up_and_build_again_the_same(tmp_path):
    tickwire("run", "--dir", tmp_path / "run", *real_day())
    assert not list(tmp_path.rglob("history.db*"))  # A run is timed, so it leaves this work to whoever asks.
    first = assert_agrees_with_statement(tmp_path / "run")
    (day,) = ask("statement", tmp_path / "run", "--day", "2018-10-12")
    (now,) = tickwire_json("statement", tmp_path / "run")["accounts"]
    assert day["balance"] == now["previous_balance"]
    assert day["fees"] == sum(row["fee"] for row in ask("trades", tmp_path / "run", "--day", 20181012)) > 0
    (path,) = tmp_path.rglob("history.db")
    path.write_bytes(b"not a database" * 1000)
    assert assert_agrees_with_statement(tmp_path / "run") == first
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "needs a later release" in tickwire("orders", tmp_path / "run", status=2).stderr


@pytest.mark.parametrize("mode", [0o700, 0o500])
def test_a_journal_of_the_first_release_is_read_even_where_nothing_can_be_written(tmp_path, mode):
    shutil.copytree(SOURCE / "tests/golden/0.1/day", tmp_path / "day")
    folder = tmp_path / "day/cores/core"
    folder.chmod(mode)
    orders, trades = assert_agrees_with_statement(tmp_path / "day")
    assert orders and trades
    assert (folder / "history.db").exists() == (mode == 0o700)
    folder.chmod(0o700)


def test_kills_failovers_and_deleting_it_leave_no_gap_and_no_repeat(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["snapshot_records"] = "100"
        cores = use_cores(platform, 2)
        platform.open_market()
        for turn, core in enumerate([*cores, *cores]):
            trade(platform, *[1] * 10)
            platform.kill(core)
            trade(platform, 2)
            if turn == 2:
                remove_history(tmp_path)
            platform.start(core).wait_healthy()
        last = len(platform.records())
        for core in cores:
            wait_for(lambda core=core: stored_sequence(tmp_path / "cores" / core) >= last, f"the history of {core}")
        one, other = (assert_agrees_with_statement(tmp_path / "cores" / core) for core in cores)
        assert one == other
        assert [row["lots"] for row in one[1]] == ([1] * 10 + [2]) * 4


def test_a_history_that_is_ahead_of_a_restored_journal_goes_back_with_it(tmp_path):
    with Platform(tmp_path / "live") as platform, FixTap(platform):
        (core,) = use_cores(platform, 1)
        folder = platform.folder / "cores" / core
        platform.open_market()
        trade(platform, 1)
        tickwire("backup", platform.file, tmp_path / "backup")
        trade(platform, 2)
        platform.admin("trade", "A2", "buy", "open", SYMBOL, 2, 12250)
        platform.stop(core)
        assert len(ask("trades", folder)) == 3
        folder.rename(tmp_path / "newer")
        tickwire("restore", tmp_path / "backup", platform.file, core)
        shutil.copy(tmp_path / "newer/history.db", folder)
        platform.start(core)
        platform.wait_status(lambda status: status["partitions"][0]["cores"][0]["role"] == "halted", "a halt")
        tickwire("recover", platform.file, core, "--timeout", f"{PATIENCE_S}s", *WAIT)
        platform.admin("resume")
        trade(platform, 4)
        assert [row["lots"] for row in assert_agrees_with_statement(folder)[1]] == [1, 2, 4]


def test_retention_waits_for_the_history_and_a_backup_carries_it(tmp_path):
    with Platform(tmp_path / "live") as platform:
        platform.sections["cluster"] |= {"snapshot_records": "100", "retain": "16K"}
        (platform.folder / "ticks.csv").write_text("".join(tick_rows(2000, lots=200)))
        folder = platform.folder / "cores/core"
        folder.mkdir(parents=True)
        first = folder / f"journal-{1:020}.log"
        with locked(folder):
            platform.open_market()
            trade(platform, *[1] * 150)
            wait_archived(platform)
            wait_for(lambda: any(int(path.stem[9:]) > 300 for path in folder.glob("snapshot-*.snap")), "a snapshot")
            assert first.exists()
            assert "being built" in tickwire("trades", folder, "--wait", "0", status=2).stderr
        wait_for(lambda: not first.exists(), "retention")
        platform.stop("core")
        with locked(folder):
            platform.start("core").wait_healthy()
            trade(platform, *[1] * 50)
            late = tickwire_json("trades", folder, "--wait", "0", status=1)
            assert not late["whole"] and late["as_of"][0]["unread_bytes"] > 0 and len(late["trades"]) <= 150
            platform.kill("core")
        tickwire("backup", platform.file, tmp_path / "backup")
        assert len(assert_agrees_with_statement(folder)[1]) == 200
        assert len(assert_agrees_with_statement(tmp_path / "backup")[1]) == 200
        remove_history(folder)
        rebuilt = tickwire("trades", folder, "--json", status=1)
        assert "is whole only after record" in rebuilt.stderr and '"whole": false' in rebuilt.stdout


def test_a_section_of_its_own_takes_the_work_from_the_core(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["history"] = {"core": "absent"}
        assert "there is no [core absent]" in tickwire("node", platform.write(), "history", status=2).stderr
        platform.sections["history"] = {}
        platform.start("history")  # before there is a journal
        platform.start(*(name for name in platform.process_names() if name != "history"))
        platform.wait_status(lambda status: status["healthy"] and status["partitions"][0]["trading_day"], "a tick")
        for lots in 1, 2:
            trade(platform, lots)
            last = len(platform.records())
            wait_for(lambda last=last: stored_sequence(tmp_path / "cores/core") >= last, "the history")
            platform.kill("history")
            trade(platform, 5)
            assert stored_sequence(tmp_path / "cores/core") < len(platform.records())
            platform.start("history")
        with log_in(platform) as trader:  # The core still answers strategies, from the other process's file.
            assert trader.call("fetch_day", 2, PATIENCE_S * 10**9) == 4
        assert [row["lots"] for row in assert_agrees_with_statement(tmp_path)[1]] == [1, 5, 2, 5]


def test_tags_and_the_exchanges_own_ids_and_words_are_kept(tmp_path):
    def spoil_the_second(fields):
        if fields[35] == "D" and fields[38] == "2":
            fields[44] = "99999"

    with Platform(tmp_path) as platform, FixTap(platform, spoil_the_second):
        platform.open_market()
        with log_in(platform) as trader:
            order = trader.call("order_tagged", SYMBOL.encode(), BUY, OPEN, 1, TRADES * PRICE_SCALE, 0, 2**64 - 1)
            venue_id = trader.expect(order=order, state=FILLED).venue_order_id.decode()
            words = trader.reach(REJECTED, lots=2).venue_text.decode()
        orders, trades = assert_agrees_with_statement(tmp_path)
    assert venue_id and words
    assert fields(orders[:1] + trades, "tag", "venue_order_id") == [(2**64 - 1, venue_id)] * 2
    assert fields(orders[1:], "tag", "reason", "venue_text") == [(None, "venue", words)]
