#!/usr/bin/env python3
"""
Follow breakouts of one-minute bars with one lot: tickwire run --strategy "python3 examples/bars.py ru1901"

It may be killed at any moment, since it stores nothing: the login tells it the position and the working orders.
On a live cluster, add name=bars to its options, and it also prints the reports that came while it was down.
"""

from __future__ import annotations

import sys
from collections import deque

from tickwire import Bar, Bars, Offset, Report, Side, Tick, Trader

LOOKBACK = 3  # bars
TAG = 1  # marks its own orders among the account's


class Breakout:
    def __init__(self, trader: Trader, symbol: str) -> None:
        self.trader, self.symbol = trader, symbol
        self.bars = Bars(60)
        self.recent: deque[Bar] = deque(maxlen=LOOKBACK)
        self.working: set[int] = set()
        self.wanted: Side | None = None

    def on_report(self, report: Report) -> None:
        print(report.number, report, flush=True)
        if report.tag == TAG and report.done:
            self.working.discard(report.order)
        elif report.tag == TAG:
            self.working.add(report.order)

    def on_tick(self, tick: Tick) -> None:
        bar = self.bars.add(tick)
        if not bar:
            return
        if len(self.recent) == LOOKBACK and bar.close > max(each.high for each in self.recent):
            self.wanted = Side.BUY
        elif len(self.recent) == LOOKBACK and bar.close < min(each.low for each in self.recent):
            self.wanted = Side.SELL
        self.recent.append(bar)
        for order in self.working:  # They have had a whole bar.
            self.trader.cancel(order)
        if self.wanted and not self.working:
            self.trade(self.wanted, tick)

    def trade(self, side: Side, tick: Tick) -> None:
        held = self.trader.position(self.symbol)
        long, short = held.long_today + held.long_yesterday, held.short_today + held.short_yesterday
        price, along, against = (tick.ask, long, short) if side == Side.BUY else (tick.bid, short, long)
        if price is not None and against:
            self.working.update(self.trader.close_position(self.symbol, side, against, price, tag=TAG))
        elif price is not None and not along:
            self.working.add(self.trader.order(self.symbol, side, Offset.OPEN, 1, price, tag=TAG))


with Trader() as trader:
    trader.login()
    strategy = Breakout(trader, sys.argv[1] if len(sys.argv) > 1 else trader.contracts()[0].symbol)
    trader.subscribe(strategy.symbol)
    for event in trader:
        if isinstance(event, Report):
            strategy.on_report(event)
        elif isinstance(event, Tick):
            strategy.on_tick(event)
