"""Bars of a fixed length, made from ticks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal

from ._records import Tick
from ._values import to_integer

_CHINA_NS = 8 * 3600 * 10**9
_DAY_NS = 86400 * 10**9


@dataclass(frozen=True)
class Bar:
    """Of the ticks from `start_ns` to just before `end_ns`. `volume` and `turnover` are what traded in it."""

    symbol: str
    trading_day: int
    start_ns: int
    end_ns: int
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: int
    turnover: Decimal
    open_interest: int


class Bars:
    """
    Keeps a bar for each symbol. They start at multiples of `seconds` from midnight, China time, and a span with no tick
    has none. What traded before a symbol's very first tick is in no bar.
    """

    def __init__(self, seconds: int = 60) -> None:
        self._span_ns = to_integer(seconds, "a bar's seconds", 1, 86400) * 10**9
        self._open: dict[str, Bar] = {}
        self._last: dict[str, Tick] = {}
        self._ended_ns: dict[str, int] = {}

    def add(self, tick: Tick) -> Bar | None:
        """Gives the bar that this tick has ended, if any. A stale tick, or one with no price, is passed over."""
        if tick.stale or tick.last is None:
            return None
        volume, turnover = self._traded(tick)
        bar = self._open.get(tick.symbol)
        if bar and tick.time_ns < bar.end_ns and tick.trading_day == bar.trading_day:
            self._open[tick.symbol] = replace(
                bar,
                high=max(bar.high, tick.last),
                low=min(bar.low, tick.last),
                close=tick.last,
                volume=bar.volume + volume,
                turnover=bar.turnover + turnover,
                open_interest=tick.open_interest,
            )
            return None
        # A tick that comes after `flush` has ended its bar goes into the next.
        time_ns = max(tick.time_ns, self._ended_ns.get(tick.symbol, 0))
        start_ns = time_ns - (time_ns + _CHINA_NS) % _DAY_NS % self._span_ns
        self._open[tick.symbol] = Bar(
            symbol=tick.symbol,
            trading_day=tick.trading_day,
            start_ns=start_ns,
            end_ns=min(start_ns + self._span_ns, time_ns + _DAY_NS - (time_ns + _CHINA_NS) % _DAY_NS),
            open=tick.last,
            high=tick.last,
            low=tick.last,
            close=tick.last,
            volume=volume,
            turnover=turnover,
            open_interest=tick.open_interest,
        )
        return bar

    def flush(self, now_ns: int) -> list[Bar]:
        """Gives the bars that have ended by now, such as a session's last, which no tick follows. For a timer."""
        ended = [bar for bar in self._open.values() if bar.end_ns <= now_ns]
        for bar in ended:
            del self._open[bar.symbol]
            self._ended_ns[bar.symbol] = bar.end_ns
        return ended

    def _traded(self, tick: Tick) -> tuple[int, Decimal]:
        """A tick has its trading day's totals."""
        last, self._last[tick.symbol] = self._last.get(tick.symbol, tick), tick
        if last.trading_day != tick.trading_day:
            return tick.volume, tick.turnover
        return max(tick.volume - last.volume, 0), max(tick.turnover - last.turnover, Decimal(0))
