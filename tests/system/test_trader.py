"""trader.h against a running cluster: logins, reports, and strategies that misbehave or are let down."""

import errno
import select
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from harness import tickwire
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of, tick_rows, wait_for
from trader_kit import (
    CANCELLED,
    CLOSE_TODAY,
    FILLED,
    QUEUED,
    REJECTED,
    REPORTS_MISSED,
    SELL,
    TICKS_MISSED,
    TRADES,
    Trader,
    flood,
    library,
    log_in,
)


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path) as made:
        made.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        yield made


@contextmanager
def fails(code, sentence):
    with pytest.raises(OSError, match=sentence) as caught:
        yield
    assert caught.value.errno == code


def has_no_gap(trader):
    numbers = [report.number for report in trader.reports]
    return numbers == list(range(numbers[0], numbers[-1] + 1))


def test_a_round_trip_moves_funds_and_positions(platform):
    platform.open_market()
    with log_in(platform, more_options=f"feed={platform.sections['feed']['publish']}") as trader:
        assert trader.funds().available == 500000000
        trader.call("subscribe", SYMBOL.encode())
        trader.poll_until(lambda: trader.ticks)
        assert (trader.ticks[0].symbol, trader.ticks[0].ask) == (b"ru1901", 122550000)
        bought = trader.reach(FILLED, price=TRADES, lots=2)
        assert (bought.fill_lots, bought.fill_price, trader.position().long_today) == (2, 122550000, 2)
        trader.reach(FILLED, price=12245, lots=2, side=SELL, offset=CLOSE_TODAY)
        assert (trader.funds().balance, trader.funds().margin) == (500000000 - 20000 - 1200, 0)
        answers = [trader.ask(**order) for order in ({"price": 12002}, {"price": 13005}, {"lots": 500}, {"side": 7})]
        assert [answer.why for answer in answers] == ["tick", "price_limit", "funds", "invalid"]
        assert has_no_gap(trader)


def test_misuse_is_explained(platform, monkeypatch):
    monkeypatch.delenv("TICKWIRE_OPTIONS", raising=False)
    for options, sentence in [(None, "TICKWIRE_OPTIONS"), ("", "needs the option front"), ("frnt=x", "no trader")]:
        with fails(errno.EINVAL, sentence):
            Trader(options)
    with Trader(f"front={platform.shm('nobody')}") as trader:
        with fails(errno.ENOTCONN, "log in"):
            trader.order()
        with fails(errno.EINVAL, "feed=URL"):
            trader.call("subscribe", None)
        with fails(errno.ETIMEDOUT, "is shm://.* up"):
            trader.login("A1", timeout_s=0.05)
        with fails(errno.EAGAIN, "no answer"):
            trader.login("A1", timeout_s=0)


def test_a_second_login_ends_the_first_and_is_told_of_its_orders(platform):
    platform.open_market()
    with log_in(platform) as first:
        first.reach(FILLED, price=TRADES)
        order = first.reach(QUEUED, lots=2).order
        with log_in(platform) as second:
            assert (second.position().long_today, second.funds().frozen) == (1, first.funds().frozen)
            assert second.expect(order=order, state=QUEUED).open_lots == 2
            with fails(errno.ECONNABORTED, "another program"):
                first.poll_until(lambda: False)
            with fails(errno.ECONNABORTED, "another program"):
                first.order()
            second.call("cancel", order)
            second.expect(order=order, state=CANCELLED)


def test_a_front_restart_loses_no_request_and_no_report(platform):
    platform.open_market()
    with log_in(platform) as trader:
        resting = trader.reach(QUEUED).order
        platform.signal("front", signal.SIGSTOP)
        swallowed = [trader.order(price=TRADES) for _ in range(5)]
        platform.admin("cancel-all")
        platform.kill("front")
        platform.start("front")
        trader.expect(order=resting, state=CANCELLED)
        for order in swallowed:
            trader.expect(order=order, state=FILLED)
        assert (has_no_gap(trader), trader.flags, trader.position().long_today) == (True, 0, 5)
    assert len(platform.records("order")) == 6


def test_a_standby_fronts_refusal_does_not_end_a_working_session(platform):
    platform.sections["front spare"] = {"listen": platform.shm("spare")}
    platform.start("front", "core", "gateway", "exchange", "feed").wait_partition(trading_day=20181012)
    with log_in(platform, more_options=f"front={platform.shm('spare')}") as trader:
        platform.write_private("accounts.csv", "id,cash,secret\nA1,5000000,a-newer-secret\n")
        platform.start("spare")
        trader.poll_until(lambda: "refused a login" in platform.log("spare"))
        trader.reach(QUEUED)
        trader.reach(FILLED, price=TRADES)
        platform.kill("front")
        platform.start("front")
        with fails(errno.EACCES, "wrong account or secret"):
            trader.poll_until(lambda: False)


def test_ticks_go_on_after_a_feed_restart(platform):
    platform.open_market()
    with log_in(platform, more_options=f"feed={platform.sections['feed']['publish']}") as trader:
        trader.call("subscribe", None)
        trader.poll_until(lambda: trader.ticks)
        platform.kill("feed")
        platform.start("feed")
        trader.poll_until(lambda: trader.flags == TICKS_MISSED)


def test_a_stalled_strategy_holds_up_nobody_and_catches_up(platform):
    platform.sections["front"]["listen"] += "?buffer=256K"
    platform.open_market()
    with log_in(platform, "A1") as stalled, log_in(platform, "A2") as other:
        stalled.refresh()
        with fails(errno.EAGAIN, "1024 requests have no answer"):
            for _ in range(1025):
                last = stalled.order()
        platform.wait_counters("front", slow_clients=1)
        platform.admin("cancel-all", "A1")
        other.reach(FILLED, price=TRADES)
        stalled.expect(request=last)
        platform.admin("cancel-all", "A1")
        stalled.poll_until(lambda: stalled.funds().frozen == 0)
        assert (has_no_gap(stalled), stalled.flags) == (True, 0)


def test_an_order_that_was_held_up_is_rejected_and_never_sent(platform):
    terms = platform.folder / "instruments.csv"
    header, row = terms.read_text().splitlines()
    terms.write_text(f"{header},day_hours\n{row},always\n")
    platform.sections["cluster"].update(clock="wall", order_age="300ms")
    platform.open_market()
    with log_in(platform) as trader:
        platform.signal("front", signal.SIGSTOP)
        order = trader.order(price=TRADES)
        time.sleep(0.4)
        platform.signal("front", signal.SIGCONT)
        answer = trader.expect(order=order)
        assert (answer.state, answer.why, answer.funds.frozen) == (REJECTED, "expired", 0)
        assert platform.wait_partition(primary="core")["venues"][0]["sent"] == 0


def test_only_an_account_that_asks_has_its_orders_cancelled_on_disconnect(platform):
    rows = f"A1,5000000,{secret_of('A1')},no\nA2,5000000,{secret_of('A2')},yes\n"
    platform.write_private("accounts.csv", "id,cash,secret,cancel_on_disconnect\n" + rows)
    platform.open_market()
    for account in ("A1", "A2"):
        with log_in(platform, account) as trader:
            trader.reach(QUEUED)
    platform.wait_partition(working_orders=1)
    assert [account["working_orders"] for account in platform.accounts().values()] == [1, 0]


def test_a_strategy_can_sleep_in_its_own_loop(platform):
    platform.open_market()
    with log_in(platform) as trader:
        trader.refresh()
        wait_for(lambda: not trader.poll(0) and library().tw_trader_arm(trader.handle) == 0, "a safe moment")
        platform.admin("deposit", "A1", "1")
        assert select.select([trader.call("fd")], [], [], PATIENCE_S)[0]
        trader.poll_until(lambda: trader.funds().balance == 500000100)


def test_in_step_mode_the_first_tick_waits_for_an_order_placed_before_it(platform):
    platform.sections["feed"].update(speed="step", control=platform.shm("replay"))
    platform.sections["strategy"] = {"account": "A1"}
    platform.start("front", "core", "gateway", "exchange", "feed").wait_healthy()
    with log_in(platform, more_options=f"replay={platform.shm('replay')}") as trader:
        platform.signal("front", signal.SIGSTOP)
        order = trader.order()
        trader.poll(0.5)
        platform.signal("front", signal.SIGCONT)
        trader.expect(request=order)
    sequences = {record["type"]: record["sequence"] for record in reversed(platform.records())}
    assert sequences["order"] < sequences.get("tick", float("inf"))


def test_an_order_on_a_sessions_first_tick_does_not_overtake_the_cores_clock(platform):
    header, *rows = tick_rows(3000)
    lunch = rows[0].replace("09:00:00", "11:30:01")
    afternoon = [row.replace(" 09:", " 14:") for row in rows]
    (platform.folder / "ticks.csv").write_text("".join([header, lunch, *afternoon]))
    platform.sections["cluster"]["failure_timeout"] = f"{PATIENCE_S}s"
    platform.sections["feed"].update(speed="10", control=platform.shm("replay"))
    platform.sections["strategy"] = {"account": "A1"}
    platform.start("front", "core", "gateway", "exchange", "feed").wait_healthy()
    with log_in(platform, more_options=f"feed={platform.shm('ticks')} replay={platform.shm('replay')}") as trader:
        trader.call("subscribe", None)
        trader.poll_until(lambda: trader.ticks)
        platform.signal("core", signal.SIGSTOP)
        waker = threading.Timer(1, platform.signal, ("core", signal.SIGCONT))
        waker.start()
        trader.poll_until(lambda: len(trader.ticks) > 1)
        answer = trader.ask()
        waker.join()
        assert answer.why == "none"


def test_another_accounts_flood_pushes_out_no_report(platform):
    platform.open_market()
    with log_in(platform, "A1") as away, log_in(platform, "A2") as busy:
        balance = away.refresh().funds.balance
        platform.kill("front")
        platform.admin("deposit", "A1", "1")
        platform.start("front")
        flood(busy, 100000)
        away.poll_until(lambda: away.funds().balance == balance + 100)
        assert (has_no_gap(away), away.flags) == (True, 0)


def test_a_strategy_too_far_behind_is_told_so_and_given_its_state_afresh(platform):
    platform.open_market()
    with log_in(platform) as away, log_in(platform, more_options="name=busy") as busy:
        resting, ended = away.reach(QUEUED).order, away.reach(QUEUED).order
        away.reach(FILLED, price=TRADES)
        away.call("cancel", ended)
        away.expect(order=ended, state=CANCELLED)
        platform.kill("front")
        platform.admin("deposit", "A1", "1")
        platform.start("front")
        flood(busy, 67000)
        balance = away.funds().balance
        away.reports.clear()
        away.expect(order=resting, state=QUEUED)
        away.refresh()
        assert (away.flags, away.funds().balance, away.position().long_today) == (REPORTS_MISSED, balance + 100, 1)
        assert ended not in [report.order for report in away.reports]


def test_a_strategys_odd_text_stays_text(platform):
    platform.open_market()
    with Trader(f"front={platform.shm('front')}") as trader, fails(errno.EACCES, "wrong account"):
        trader.login("A\nfront: ok\x1b")
    assert [line for line in platform.log("front").splitlines() if "refused" not in line or "\x1b" in line] == []
    with log_in(platform) as trader:
        order = trader.call("order", b'=1\n"\xff,\x01', 1, 1, 1, 1, 0)
        assert trader.expect(request=order).why == "symbol"
    assert platform.records("order")[0]["fields"]["symbol"].startswith("=1")
    for options in ((), ("--csv",)):
        lines = tickwire("journal", "dump", platform.folder, "--type", "order", *options).stdout.splitlines()
        assert len(lines) == 1 + len(options)
