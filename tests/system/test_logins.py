"""Several named logins to one account, what each is told when it comes back, and logins that ask for much."""

import errno
import signal
import time
from contextlib import ExitStack

import pytest
from fix_tap import FixTap
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of, wait_for
from python_kit import tw
from replicas_kit import live
from trader_kit import (
    BUY,
    CANCELLED,
    FILLED,
    OPEN,
    PRICE_SCALE,
    QUEUED,
    REPORT_FILL,
    REPORTS_MISSED,
    RESTS,
    SENT,
    TRADES,
    Trader,
    flood,
    log_in,
)


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path) as made:
        made.sections["cluster"].update(order_age=f"{PATIENCE_S}s", journal_size="134217728")
        yield made


def named(platform, name):
    return log_in(platform, more_options=f"name={name}")


def has_no_gap(reports):
    return [report.number for report in reports] == list(range(reports[0].number, reports[-1].number + 1))


def count_orders(trader):
    while trader.poll(0):
        pass
    return len({each.order for each in trader.reports if each.state})


def test_sixteen_names_and_the_plain_login_trade_at_once_and_each_sees_all(platform):
    platform.open_market()
    with ExitStack() as stack:
        traders = [stack.enter_context(named(platform, f"n{index}")) for index in range(16)]
        traders.append(stack.enter_context(log_in(platform)))
        with pytest.raises(OSError, match="takes 16 named logins") as refused:
            named(platform, "one-more")
        assert refused.value.errno == errno.EUSERS
        orders = [trader.order() for trader in traders]
        assert len(set(orders)) == 17
        for trader in traders:
            for order in orders:
                trader.expect(order=order, state=QUEUED)
            assert has_no_gap(trader.reports)
        traders[-1].call("cancel", orders[0])
        traders[0].expect(order=orders[0], state=CANCELLED)
        with named(platform, "n3"), pytest.raises(ConnectionAbortedError, match="with the name n3"):
            traders[3].poll_until(lambda: False)
        traders[4].reach(QUEUED)


@pytest.mark.parametrize("name", ["", "a b", "sixteen-letters-x", "名"])
def test_a_bad_name_is_refused(platform, name):
    with pytest.raises(OSError, match="is no name|has no value"):
        named(platform, name)


@pytest.mark.parametrize("restarts", [False, True])
def test_the_next_login_of_a_name_gets_the_reports_that_it_missed(platform, restarts):
    platform.open_market()
    with log_in(platform) as other:
        with named(platform, "trend") as first:
            resting = first.reach(QUEUED)
            first.poll_until(lambda: not first.poll(0))
            other.poll_until(
                lambda: any(
                    each["fields"]["last_report"] == first.reports[-1].number for each in platform.records("read")
                )
            )
        fill = other.reach(FILLED, price=TRADES)
    if restarts:
        platform.stop("core")
        platform.start("core")
    with named(platform, "trend") as second:
        assert second.position().long_today == 1
        second.poll_until(lambda: second.reports)
        assert (second.position().long_today, second.reports[0].number) == (1, first.reports[-1].number + 1)
        again = second.expect(kind=REPORT_FILL)
        assert (again.number, again.trade_id, again.fill_price) == (fill.number, fill.trade_id, fill.fill_price)
        assert second.expect(order=resting.order, state=QUEUED).venue_order_id == resting.venue_order_id != b""
        assert second.ask().order > resting.order
        assert (has_no_gap(second.reports), second.flags) == (True, 0)


def test_a_name_whose_place_went_to_another_is_told_that_it_missed_reports(platform):
    platform.sections["cluster"]["failure_timeout"] = "50ms"
    platform.open_market()
    orders = []
    for name in [*(f"n{index}" for index in range(17)), "n0"]:
        time.sleep(0.5 if len(orders) >= 16 else 0)  # until the others count as disconnected
        with named(platform, name) as trader:
            orders.append(trader.ask().order)
    assert (len(set(orders)), trader.flags) == (18, REPORTS_MISSED)


@pytest.mark.parametrize("victim", ["front", "core"])
def test_no_order_of_any_login_is_lost_or_doubled_by_a_kill(platform, victim):
    platform.open_market()
    with named(platform, "a") as a, named(platform, "b") as b, log_in(platform) as plain:
        traders, orders = (a, b, plain), {}
        for _ in range(3):
            for stops in (False, True):
                if stops:
                    platform.signal(victim, signal.SIGSTOP)
                for trader in traders * 5:
                    tag = len(orders) + 1
                    orders[trader.call("order_tagged", SYMBOL.encode(), BUY, OPEN, 1, RESTS * PRICE_SCALE, 0, tag)] = (
                        tag
                    )
            platform.kill(victim)
            platform.start(victim)
            wait_for(lambda: {count_orders(each) for each in traders} == {len(orders)}, "every answer")
        for trader in traders:
            trader.refresh()
            answers = [(each.order, each.tag) for each in trader.reports if each.order and each.request == each.order]
            assert (sorted(answers), has_no_gap(trader.reports), trader.flags) == (sorted(orders.items()), True, 0)
    platform.stop("core")
    journaled = [(each["account"], int(each["fields"]["tag"])) for each in platform.records("order")]
    assert sorted(journaled) == [("A1", tag) for tag in range(1, 91)]


def test_the_exchange_gets_each_logins_orders_once_through_failovers(tmp_path):
    with live(tmp_path) as platform, FixTap(platform) as tap, ExitStack() as stack:
        platform.start().wait_status(
            lambda status: status["healthy"] and status["partitions"][0]["trading_day"], "a tick"
        )
        fronts = " ".join(f"front={platform.sections[f'front front-{host}']['listen']}" for host in "ab")
        traders = [
            stack.enter_context(Trader(f"{fronts} spin=0 {name}")).login("A1") for name in ("name=a", "name=b", "")
        ]
        orders = []
        for _ in range(3):
            primary = platform.wait_healthy()["partitions"][0]["primary"]
            orders.extend(trader.order() for trader in traders * 20)
            platform.kill(primary)
            orders.extend(trader.order() for trader in traders * 5)
            wait_for(lambda: {count_orders(each) for each in traders} == {len(orders)}, "every answer")
            platform.start(primary)
        for order in orders:
            traders[0].expect(order=order, state=QUEUED)
        sent = {(int(each[526]), each[11]) for each in tap.messages() if each[35] == "D"}
        assert sorted(request for request, _ in sent) == sorted(orders)
        assert [(has_no_gap(each.reports), each.flags) for each in traders] == [(True, 0)] * 3


def test_cancel_on_disconnect_cancels_only_the_orders_of_the_login_that_left(platform):
    platform.write_private("accounts.csv", f"id,cash,secret,cancel_on_disconnect\nA1,5000000,{secret_of('A1')},yes\n")
    platform.open_market()
    with named(platform, "stays") as stays:
        kept = stays.reach(QUEUED).order
        for options in ("name=leaves", ""):
            with log_in(platform, more_options=options) as leaves:
                lost = leaves.reach(QUEUED).order
            stays.expect(order=lost, state=CANCELLED)
        stays.refresh()
        assert {each.state for each in stays.reports if each.order == kept} == {SENT, QUEUED}
        platform.wait_partition(working_orders=1)


def test_a_login_hears_of_more_working_orders_than_the_core_keeps_reports(platform):
    platform.write_private("accounts.csv", f"id,cash,secret\nA1,5000000000,{secret_of('A1')}\n")
    platform.open_market()
    placed = set()
    with log_in(platform) as first:
        while len(placed) < 66000:
            batch = [first.order() for _ in range(1000)]
            first.poll_until(
                lambda last=batch[-1]: (
                    first.reports and (first.reports[-1].order, first.reports[-1].state) == (last, QUEUED)
                )
            )
            first.reports.clear()
            placed.update(batch)
    with log_in(platform, more_options=f"feed={platform.sections['feed']['publish']}") as second:
        second.call("subscribe", None)
        second.poll_until(lambda: second.ticks)
        assert ({each.order for each in second.reports if each.order}, second.flags) == (placed, 0)


def test_a_flood_of_questions_is_paced(platform):
    platform.open_market()
    with log_in(platform) as trader:
        started = time.monotonic()
        last = [trader.call("refresh") for _ in range(1000)][-1]
        trader.expect(request=last)
        assert time.monotonic() - started > 0.24


def test_the_history_has_the_reports_that_a_name_missed_long_ago(platform):
    platform.open_market()
    with named(platform, "away") as first:
        seen = first.refresh().number
    with log_in(platform) as busy:
        fill = busy.reach(FILLED, price=TRADES)
        flood(busy, 67000)
    with named(platform, "away") as second:
        asked = second.call("refresh")
        second.poll_until(lambda: second.reports and second.reports[-1].request == asked)
        assert (second.flags, has_no_gap(second.reports), second.reports[0].number <= seen + 1) == (0, True, True)
        assert bytes(second.expect(kind=REPORT_FILL)) == bytes(fill)
        second.reach(QUEUED)


def test_a_later_login_can_fetch_the_days_orders_and_trades(platform):
    platform.open_market()
    with named(platform, "first") as first:
        fills = [first.reach(FILLED, price=TRADES) for _ in range(3)]
        orders = [each.order for each in fills] + [first.order() for _ in range(300)]
        first.expect(order=orders[-1], state=QUEUED)
    with tw.Trader(f"front={platform.shm('front')}") as second:
        second.login("A1", secret_of("A1"), PATIENCE_S)
        listed = second.orders(PATIENCE_S)
        assert [(each.order, each.state) for each in listed] == list(zip(orders, [FILLED] * 3 + [QUEUED] * 300))
        platform.kill("front")
        platform.start("front")
        assert [each.trade_id.encode() for each in second.trades(PATIENCE_S)] == [each.trade_id for each in fills]
    with tw.Trader(f"front={platform.shm('front')}") as other:
        other.login("A2", secret_of("A2"), PATIENCE_S)
        assert (other.orders(PATIENCE_S), other.trades(PATIENCE_S)) == ([], [])
