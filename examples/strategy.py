#!/usr/bin/env python3
"""Buy one lot at the bid, then offer it at the ask: tickwire run --strategy examples/strategy.py"""

from tickwire import Offset, Report, Side, Tick, Trader

with Trader() as trader:  # The platform passes the options and the account.
    trader.login()
    trader.subscribe()
    working = ticks_waited = 0
    for event in trader:
        if isinstance(event, Report):
            if event.order == working and event.done:
                working = ticks_waited = 0
        elif not isinstance(event, Tick) or event.stale or event.bid is None or event.ask is None:
            continue
        elif working:
            ticks_waited += 1
            if ticks_waited % 20 == 0:
                trader.cancel(working)
        elif (held := trader.position(event.symbol)).long_today + held.long_yesterday == 0:
            working = trader.order(event.symbol, Side.BUY, Offset.OPEN, 1, event.bid)
        else:
            offset = Offset.CLOSE_YESTERDAY if held.long_yesterday else Offset.CLOSE_TODAY
            working = trader.order(event.symbol, Side.SELL, offset, 1, event.ask)
    print("balance", trader.funds().balance)
