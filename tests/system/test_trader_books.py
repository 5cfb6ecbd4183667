"""What a strategy can ask of its trader: contracts, holdings, the clock, and in Python bars and split closes."""

import asyncio
import threading
from dataclasses import replace
from decimal import Decimal

import pytest
from harness import tickwire, wait_for
from live_kit import Live, report_where
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of, tick_rows
from python_kit import tw
from trader_kit import CANCELLED, QUEUED, REJECTED, SELL, log_in


@pytest.fixture
def live(tmp_path):
    with Live(
        tmp_path,
        symbols=(
            SYMBOL,
            *(f"cu{month}" for month in range(1901, 1913)),
            *(f"al{month}" for month in range(1901, 1913)),
        ),
    ) as made:
        made.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        yield made


def test_contracts_come_with_the_login_and_follow_a_change(live):
    with live.open().trader() as trader:
        listed = [each.symbol for each in trader.contracts()]
        assert (len(listed), listed) == (25, sorted(listed))
        terms = trader.contract(SYMBOL)
        assert (terms.exchange, terms.product, terms.multiplier, terms.price_tick) == ("SHFE", "ru", 10, 5)
        assert (terms.long_margin, terms.close_today_fee_by_lot, terms.splits_today) == (Decimal("0.09"), 3, True)
        assert trader.trading_day() == live.status()["partitions"][0]["trading_day"]
        with pytest.raises(FileNotFoundError, match="no contract 'ru1091'"):
            trader.subscribe("ru1091")
        with pytest.raises(FileNotFoundError, match="did you mean 'ru1901'"):
            trader.subscribe("RU1901")
        with pytest.raises(KeyError):
            trader.contract("ru1905")
        live.list_contracts([*listed, "ru1905"])
        live.admin("apply")
        wait_for(lambda: trader.poll(0.01) is None and len(trader.contracts()) == 26, "the new contract")
        trader.subscribe("ru1905")


def test_a_wrong_symbol_from_before_the_login_is_an_error_of_the_login(live):
    with tw.Trader(f"front={live.open().shm('front')} feed={live.shm('ticks')}") as trader:
        trader.subscribe("ru1091")
        with pytest.raises(FileNotFoundError, match="ru1091"):
            trader.login("A1", secret_of("A1"), PATIENCE_S)


def test_open_profit_follows_the_ticks_as_the_counter_has_it(tmp_path):
    with Platform(tmp_path) as platform:
        header, *rows = tick_rows(60)
        moved = [each.replace(",12250,12245", f",{12200 + index % 23 * 5},12245") for index, each in enumerate(rows)]
        (tmp_path / "ticks.csv").write_text("".join([header, *moved]))
        (tmp_path / "mark.py").write_text(MARKS)
        done = tickwire(
            "run",
            "--strategy",
            "mark.py",
            "--ticks",
            "ticks.csv",
            "--instruments",
            platform.folder / "instruments.csv",
            cwd=tmp_path,
        )
    assert "compared 59, with 23 profits; cost 24510 margin 22059.00 tag 18446744073709551615" in done.stderr


MARKS = """
from tickwire import *
with Trader() as trader:
    trader.login()
    trader.subscribe()
    profits, asked, tag = [], None, 0
    for event in trader:
        if isinstance(event, Report):
            tag = event.tag or tag
            if event.request == asked:
                assert event.funds == ours, (event.funds, ours)
                profits.append(ours.open_profit)
        elif not tag:
            trader.order(event.symbol, Side.BUY, Offset.OPEN, 2, event.ask, 0, tag=2**64 - 1)
        else:
            ours, held, asked = trader.funds(), trader.holding(event.symbol), trader.refresh()
    print(f"compared {len(profits)}, with {len(set(profits))} profits;", end=" ")
    print(f"cost {held.long_cost} margin {held.long_margin} tag {tag}")
"""

TIMERS = """
from tickwire import *
with Trader() as trader:
    trader.login()
    trader.subscribe()
    seen = []
    for event in trader:
        if isinstance(event, Tick) and not seen:
            start = event.time_ns
            for id, seconds in enumerate([1.2, 1.1, 0.7, 9, 1.1]):
                trader.timer(id, start + int(seconds * 1e9))
            trader.timer(3, None)
            trader.timer(0, start + 2 * 10**9)
        if not isinstance(event, Report):
            seen.append(f"{'#%d' % event.id if isinstance(event, Timer) else ''}@{(event.time_ns - start) / 1e9}")
    print(*seen[:9], sum("#" in each for each in seen))
"""


def test_in_a_replay_a_timer_comes_just_before_the_tick_that_passes_it(tmp_path):
    with Platform(tmp_path, ticks=40):
        (tmp_path / "timers.py").write_text(TIMERS)
        done = tickwire(
            "run", "--strategy", "timers.py", "--ticks", "ticks.csv", "--instruments", "instruments.csv", cwd=tmp_path
        )
    assert "@0.0 @0.5 #2@1.0 @1.0 #1@1.5 #4@1.5 @1.5 #0@2.0 @2.0 4" in done.stderr


def test_on_the_wall_clock_a_timer_ends_any_wait(live):
    async def next_timer(trader):
        async for event in trader:
            if isinstance(event, tw.Timer):
                return event

    def in_loop(trader):
        return next(event for event in trader if isinstance(event, tw.Timer))

    with live.open().trader() as trader:
        for wait in (in_loop, lambda trader: asyncio.run(next_timer(trader))):
            due_ns = trader.now_ns() + 200_000_000
            trader.timer(7, due_ns)
            fired = wait(trader)
            assert (fired.id, fired.time_ns >= due_ns, trader.sleep_limit()) == (7, True, None)
        for each in range(256):
            trader.timer(each, 2**62)
        with pytest.raises(OSError, match="at most 256 timers"):
            trader.timer(256, 2**62)
    with log_in(live) as raw:
        raw.refresh()
        raw.call("timer", 9, raw.call("now") + 50_000_000)
        event = tw._native.tw_trader_event()
        assert (raw.call("poll", event, -1), bool(event.tick or event.report), raw.call("due_timer")) == (1, False, 9)


def test_another_thread_can_end_a_wait(live):
    with live.open().trader() as trader:
        asked = trader.refresh()
        report_where(trader, lambda report: report.request == asked)
        threading.Timer(0.1, trader.wake).start()
        assert trader.poll() is None
    with log_in(live) as raw:
        raw.refresh()
        threading.Timer(0.1, raw.call, ["wake"]).start()
        assert raw.call("poll", tw._native.tw_trader_event(), -1) == 0


@pytest.mark.parametrize("exchange", ["SHFE", "DCE"])
def test_a_close_splits_itself_and_counts_what_other_closes_have_taken(tmp_path, exchange):
    with Platform(tmp_path) as platform:
        platform.write_instruments(exchange=exchange)
        platform.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        platform.open_market().admin("adjust", "A1", SYMBOL, "long_yesterday=3", "long_today=2", "--price", "12250")
        with tw.Trader(f"front={platform.shm('front')}") as trader:
            trader.login("A1", secret_of("A1"), PATIENCE_S)
            orders = trader.close_position(SYMBOL, SELL, 2, 12900) + trader.close_position(SYMBOL, SELL, 2, 12900)
            with pytest.raises(ValueError, match="1 are free"):
                trader.close_position(SYMBOL, SELL, 2, 12900)
            answers = [report_where(trader, lambda report, order=order: report.request == order) for order in orders]
    split = [("close_yesterday", 2), ("close_yesterday", 1), ("close_today", 1)]
    assert [(str(each.offset), each.lots) for each in answers] == (split if exchange == "SHFE" else [("close", 2)] * 2)
    assert {each.state for each in answers} == {tw.OrderState.SENT}


def tick_at(seconds, last, volume, **changes):
    start_ns = 1539306000 * 10**9  # 09:00 in China
    tick = tw.Tick(
        SYMBOL,
        start_ns + int(seconds * 1e9),
        20181012,
        False,
        Decimal(last),
        None,
        None,
        0,
        0,
        volume,
        Decimal(volume * 10),
        7,
        None,
        None,
        None,
        tw.Missed.NONE,
    )
    return replace(tick, **changes)


def test_bars_hold_what_traded_in_them():
    bars = tw.Bars(60)
    inside = [
        tick_at(1, 10, 100),
        tick_at(2, 99, 999, stale=True),
        tick_at(20, 12, 103),
        tick_at(30, 9, 104),
        tick_at(59.5, 11, 110),
        tick_at(61, 5, 1, symbol="other"),
    ]
    assert [bars.add(tick) for tick in inside] == [None] * 6
    bar = bars.add(tick_at(60, 13, 111))
    assert (bar.open, bar.high, bar.low, bar.close, bar.volume, bar.turnover) == (10, 12, 9, 11, 10, 100)
    assert (bar.start_ns, bar.end_ns) == (tick_at(0, 0, 0).time_ns, tick_at(60, 0, 0).time_ns)
    assert bars.flush(tick_at(119, 0, 0).time_ns) == []
    assert [(bar.symbol, bar.volume) for bar in bars.flush(tick_at(120, 0, 0).time_ns)] == [(SYMBOL, 1), ("other", 0)]
    assert bars.add(tick_at(119.5, 13, 115)) is None
    late = bars.add(tick_at(43200, 14, 6, trading_day=20181015))
    assert (late.start_ns, late.volume) == (tick_at(120, 0, 0).time_ns, 4)
    assert [bar.volume for bar in bars.flush(2**62)] == [6]


def test_a_report_has_the_exchanges_own_id_and_words(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        platform.open_market()
        platform.write_instruments(price_tick=1)  # The simulator keeps the old terms.
        platform.admin("apply")
        with log_in(platform) as trader:
            queued = trader.reach(QUEUED)
            trader.call("cancel", queued.order)
            assert trader.expect(state=CANCELLED).venue_order_id == queued.venue_order_id != b""
            refused = trader.reach(REJECTED, price=12001)
            assert refused.venue_text and str(refused).endswith(f"refused it: {refused.venue_text.decode()}")
