"""What a trader can do with no feed, or with no login: market orders, quotes, its status, and names that it shares."""

import errno
from contextlib import ExitStack

import pytest
from harness import wait_for
from live_kit import HEADER, Live, report_where, row, ticks
from platform_kit import PATIENCE_S, SYMBOL, secret_of
from python_kit import tw

OTHERS = [f"ru20{month:02}" for month in range(1, 13)] + [f"cu20{month:02}" for month in range(1, 13)]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Live(tmp_path_factory.mktemp("questions"), [SYMBOL, *OTHERS]) as platform:
        platform.open()
        with platform.trader() as trader:
            platform.send(HEADER + row(1))
            wait_for(lambda: trader.quotes(SYMBOL)[0].last, "a price")
        platform.wait_healthy()
        yield platform


def log_in(live, options):
    trader = tw.Trader(f"front={live.sections['front']['listen']} spin=0 {options}")
    trader.login("A2", secret_of("A2"), PATIENCE_S)
    return trader


def test_quotes_come_for_one_contract_or_in_pages_for_all(live):
    with live.trader() as trader:
        (quote,) = trader.quotes(SYMBOL)
        assert (quote.last, quote.lower_limit, quote.upper_limit, quote.pre_settle) == (12250, 11500, 13000, 12250)
        assert quote.phase == tw.Phase.OPEN
        assert [each.symbol for each in trader.quotes()] == [SYMBOL, *OTHERS]
        assert trader.quotes(OTHERS[0])[0].last is None
        assert trader.quotes("none") == []


def test_a_market_order_is_a_fak_at_the_limit_price(live):
    with live.trader() as trader:
        for side, flags, price, shown in [
            (tw.Side.BUY, tw.OrderFlags.MARKET, 13000, tw.OrderFlags.FAK),
            (tw.Side.SELL, tw.OrderFlags.MARKET | tw.OrderFlags.FOK, 11500, tw.OrderFlags.FOK),
        ]:
            order = trader.order(SYMBOL, side, tw.Offset.OPEN, 1, 0, flags, tag=7)
            report = report_where(trader, lambda each, order=order: each.order == order and each.done)
            assert (report.state, report.price, report.flags, report.tag) == (tw.OrderState.FILLED, price, shown, 7)
        order = trader.order(OTHERS[0], tw.Side.BUY, tw.Offset.OPEN, 1, 0, tw.OrderFlags.MARKET)
        assert report_where(trader, lambda each: each.order == order).state == tw.OrderState.REJECTED


def test_the_front_names_the_feed_which_needs_no_login(live):
    with log_in(live, "") as trader:
        status = trader.status()
    assert status == tw.Status(5000000, 0, True, live.sections["feed"]["publish"])
    with tw.Trader(f"feed={status.feed} spin=0") as watcher:
        watcher.subscribe(SYMBOL)
        wait_for(lambda: watcher.poll(0.01) is None and watcher.status().is_connected, "the feed")
        live.send(row(2))
        assert ticks(watcher, 1)[0].volume == 2
        with pytest.raises(OSError, match="log in before sending"):
            watcher.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, 12000)
        with pytest.raises(OSError, match="option front=URL"):
            watcher.login("A1", secret_of("A1"))


def test_logins_with_names_do_not_end_each_other(live):
    with ExitStack() as stack:
        traders = [stack.enter_context(log_in(live, "names=desk")) for _ in range(8)]
        with pytest.raises(OSError, match="8 programs") as refusal:
            log_in(live, "names=desk")
        assert refusal.value.errno == errno.EUSERS
        requests = [trader.refresh() for trader in traders]
        assert len({request >> 56 for request in requests}) == 8
        for trader, request in zip(traders, requests):
            report_where(trader, lambda each, request=request: each.request == request)
