"""Armed orders on a live cluster, through the Python package."""

import signal
import time
from contextlib import contextmanager

import pytest
from fix_tap import FixTap
from harness import tickwire_json, wait_for
from live_kit import HEADER, Live, row
from platform_kit import PATIENCE_S, SYMBOL, secret_of
from python_kit import tw

ARMED, OTHER = tw.OrderFlags.ARMED, "ru1905"
SENT, QUEUED, _, FILLED, CANCELLED, REJECTED = tw.OrderState


def ask_at_most(price, **more):
    return tw.Condition(tw.Watched.ASK, tw.Comparison.AT_MOST, price, **more)


ALWAYS, NEVER = ask_at_most(13000), ask_at_most(11500)


class Desk:
    def __init__(self, live, trader, tap):
        self.live, self.trader, self.tap, self.reports, self.volume = live, trader, tap, [], 0

    def find(self, **wanted):
        while event := self.trader.poll(0.005):
            self.reports += [event] if isinstance(event, tw.Report) else []
        return next((r for r in self.reports if all(getattr(r, key) == wanted[key] for key in wanted)), None)

    def expect(self, **wanted):
        return wait_for(lambda: self.find(**wanted), f"a report with {wanted}")

    def tick(self, **quote):
        self.volume += 1
        self.live.send(HEADER + row(self.volume, **quote))

    def ask(self, when, price=12000, side=tw.Side.BUY, **more):
        order = self.trader.arm_order(SYMBOL, side, tw.Offset.OPEN, 1, price, when, **more)
        return self.expect(order=order, kind=tw.ReportKind.ORDER)

    def arm(self, when, **more):
        answer = self.ask(when, **more)
        assert (answer.state, answer.flags & ARMED) == (SENT, ARMED), str(answer)
        return answer.order

    def fire(self, order, state=QUEUED, **quote):
        """The grant reaches the trigger a moment after its report, so the tick comes until it has."""
        return wait_for(lambda: self.tick(**quote) or self.find(order=order, state=state), f"order {order} to fire")

    def show(self, **quote):
        """Every order that is armed by now has seen this tick when it returns."""
        witness = self.arm(ask_at_most(13000, symbol=quote.get("symbol", "")), price=11500)
        self.fire(witness, **quote)
        return witness

    def sent(self):
        self.tap.assert_no_order_repeats()
        return [int(order[526]) for order in self.tap.orders()]

    def lapses(self, order, reason):
        report = self.expect(order=order, state=CANCELLED)
        assert (report.flags & ARMED, report.reason) == (ARMED, reason)
        return report

    def await_session(self):
        self.live.wait_status(
            lambda now: [v["logged_on"] for v in now["partitions"][0].get("venues", [])] == [True], "FIX"
        )


@contextmanager
def open_desk(folder, name="", **venue):
    with Live(folder, symbols=(SYMBOL, OTHER)) as live, FixTap(live) as tap:
        live.sections["venue"] |= venue
        live.open()
        options = f"front={live.sections['front']['listen']} spin=0" + (f" name={name}" if name else "")
        with tw.Trader(options) as trader:
            trader.login("A1", secret_of("A1"), PATIENCE_S)
            desk = Desk(live, trader, tap)
            desk.await_session()
            wait_for(lambda: desk.tick() or trader.quotes(SYMBOL)[0].last, "a price")
            yield desk


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as made:
        yield made


@pytest.mark.parametrize("name", ["", "named"])
def test_it_is_frozen_at_once_and_leaves_on_the_first_tick_that_meets_its_condition(tmp_path, name):
    with open_desk(tmp_path, name) as desk:
        order = desk.arm(ask_at_most(12240, least_lots=20), price=12240, tag=7)
        assert desk.trader.funds().frozen > 11000 and "armed" in str(desk.expect(order=order))
        near_misses = [desk.show(bid=12235, ask=12245), desk.show(bid=12235, ask=12240, ask_lots=19)]
        near_misses.append(desk.show(symbol=OTHER, bid=12235, ask=12240))
        assert desk.sent() == near_misses
        filled = desk.fire(order, FILLED, bid=12235, ask=12240, ask_lots=20)
        assert (filled.flags, filled.tag, filled.position.long_today) == (0, 7, 1)
        last = desk.show(bid=12235, ask=12240)
        assert desk.sent() == [*near_misses, order, last]
        desk.live.wait_counters("gateway", sent_messages=len(desk.tap.messages()))
        assert [int(each[34]) for each in desk.tap.messages()] == list(range(1, len(desk.tap.messages()) + 1))


def test_a_change_or_a_disarm_says_whether_it_had_fired(desk):
    first = desk.arm(NEVER)
    second = desk.arm(NEVER, price=12005, replaces=first)
    desk.lapses(first, tw.Reason.NONE)
    desk.trader.disarm_order(second)
    assert desk.lapses(second, tw.Reason.NONE).funds.frozen == 0

    fired = desk.arm(ALWAYS)
    desk.fire(fired)
    assert desk.expect(request=desk.trader.disarm_order(fired)).kind == tw.ReportKind.CANCEL_REJECTED
    assert "has fired" in str(desk.ask(ALWAYS, replaces=fired))
    last = desk.show()
    assert desk.sent() == [fired, last]


def test_what_was_asked_while_the_gateway_stood_still_holds_whatever_it_did_first(desk):
    replaced, cancelled = desk.arm(ask_at_most(12200)), desk.arm(ask_at_most(12200), price=11995)
    witness = desk.show()
    desk.live.signal("gateway", signal.SIGSTOP)
    desk.tick(bid=12195, ask=12200)
    successor = desk.trader.arm_order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, 12005, ALWAYS, replaces=replaced)
    desk.expect(request=desk.trader.disarm_order(successor), kind=tw.ReportKind.CANCEL_SENT)
    desk.expect(request=desk.trader.cancel(cancelled), kind=tw.ReportKind.CANCEL_SENT)
    desk.live.signal("gateway", signal.SIGCONT)
    desk.expect(order=successor, state=REJECTED)
    desk.expect(order=cancelled, state=CANCELLED)
    last = desk.show()
    flags = {report.order: report.flags for report in desk.reports}
    assert desk.sent() == [witness, *(order for order in (replaced, cancelled) if not flags[order] & ARMED), last]


def test_it_counts_for_self_trades_positions_and_rates(desk):
    order = desk.arm(NEVER, price=12250)
    assert desk.ask(NEVER, price=12250, side=tw.Side.SELL).reason == tw.Reason.SELF_TRADE
    desk.live.admin("limit", "A1", "max_position=1")
    assert desk.ask(NEVER).reason == tw.Reason.POSITION_LIMIT
    desk.live.admin("limit", "A1", "max_position=off")
    desk.live.admin("limit", "A1", "max_orders_per_second=1")
    plain = desk.trader.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, 12000)
    assert desk.expect(order=plain).reason == desk.ask(NEVER).reason == tw.Reason.RATE
    desk.live.admin("limit", "A1", "max_orders_per_second=0")
    desk.lapses(order, tw.Reason.RATE)
    assert desk.sent() == []


def test_a_pace_keeps_a_place_for_cancels(tmp_path):
    with open_desk(tmp_path, pace="3") as desk:
        first = desk.arm(NEVER)
        desk.arm(NEVER)
        assert "rule pace" in str(desk.ask(NEVER))
        desk.arm(NEVER, replaces=first)


def test_a_halt_an_expiry_and_a_cancel_of_all_take_the_grant_away(desk):
    def arm_briefly():
        answer = desk.ask(ask_at_most(11500, expires_ns=time.time_ns() + 10**9))
        return answer.state == SENT and answer.order

    desk.lapses(wait_for(arm_briefly, "an order that is armed in time"), tw.Reason.EXPIRED)
    for act, reason in [("cancel-all", tw.Reason.NONE), ("halt", tw.Reason.HALTED)]:
        order = desk.arm(ask_at_most(12200))
        desk.live.admin(act, "A1")
        desk.lapses(order, reason)
    desk.live.admin("resume", "A1")
    last = desk.show(bid=12195, ask=12200)
    assert desk.sent() == [last]

    def flags():
        return [each["flags"] == "armed" for each in tickwire_json("orders", desk.live.folder)["orders"]]

    wait_for(lambda: flags()[-4:] == [True, True, True, False], "the history")


@pytest.mark.parametrize("role", ["core", "gateway"])
def test_after_a_crash_it_is_frozen_until_it_is_known_not_to_have_fired(desk, role):
    order = desk.arm(ask_at_most(12200))
    witness = desk.show()
    desk.live.kill(role)
    if role == "gateway":
        desk.live.wait_status(lambda now: not now["partitions"][0]["venues"][0]["logged_on"], "the session's end")
        assert "rule no_trigger" in str(desk.ask(ALWAYS)) and not desk.find(order=order, state=CANCELLED)
    desk.live.start(role)
    desk.lapses(order, tw.Reason.VENUE)
    desk.await_session()
    last = desk.show(bid=12195, ask=12200)
    assert desk.sent() == [witness, last]


def test_a_firing_that_died_with_its_gateway_is_learnt_from_the_exchange(desk):
    order = desk.arm(ask_at_most(12200), price=12200)
    witness = desk.show()
    desk.live.signal("core", signal.SIGSTOP)
    wait_for(lambda: desk.tick(bid=12195, ask=12200) or order in desk.sent(), "the order")
    desk.live.kill("gateway")
    desk.live.kill("core")
    desk.live.start("core", "gateway")
    assert desk.expect(order=order, state=FILLED).flags == 0
    desk.await_session()
    last = desk.show()
    assert desk.sent() == [witness, order, last]


def test_mistakes_are_refused_with_their_cause(desk):
    for when, words in [
        (ask_at_most(0), "rule condition"),
        (ask_at_most(12000, symbol="nothing"), "rule condition"),
        (ask_at_most(12000, least_lots=65536), "0 to 65535 lots"),
        (ask_at_most(12000, expires_ns=5), "expired already"),
    ]:
        assert words in str(desk.ask(when))
    assert "rule fields" in str(desk.ask(NEVER, flags=tw.OrderFlags.MARKET))
    with pytest.raises((ValueError, OSError)):
        desk.ask(ask_at_most(12000, symbol="x" * 16))
    for _ in range(64):
        desk.arm(NEVER)
    assert "65 armed orders at this exchange" in str(desk.ask(NEVER))
