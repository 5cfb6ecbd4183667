"""Your own program as a source of a live feed: market.h."""

from __future__ import annotations

import datetime as dt
import errno
import math
from collections.abc import Sequence
from ctypes import c_void_p, sizeof
from decimal import Decimal
from fractions import Fraction
from time import monotonic_ns
from typing import NoReturn, Union

from ._guard import Guard
from ._native import TW_DEEPER_LEVELS, TW_MONEY_SCALE, TW_PRICE_SCALE, TW_SYMBOL_SIZE, checked, lib, tw_tick
from ._values import FOREVER, INT64_MAX, to_integer, to_nanoseconds, to_text

Number = Union[Decimal, int, float, str, None]
Quote = tuple[Number, int]

_BEIJING = dt.timezone(dt.timedelta(hours=8))
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
_SLICE_NS = 50_000_000


def _units(value: Number, scale: int) -> int:
    """Rounds, since vendors give doubles. None, NaN and DBL_MAX are absent, which is 0."""
    if value is None or not math.isfinite(rough := float(value)) or not 1e-9 < abs(rough) < INT64_MAX / scale:
        return 0
    return round(Fraction(value) * scale)


def _moment_ns(time: int | str | dt.time | dt.datetime) -> int:
    if isinstance(time, str):
        time = dt.time.fromisoformat(time)
    if isinstance(time, dt.time):
        if time.utcoffset() not in (None, _BEIJING.utcoffset(None)):
            raise ValueError("a time of day is in Beijing time")
        time = dt.datetime.combine(_EPOCH, time, dt.timezone.utc)
    if isinstance(time, dt.datetime):
        aware = time if time.tzinfo else time.replace(tzinfo=_BEIJING)
        return (aware - _EPOCH) // dt.timedelta(microseconds=1) * 1000
    return to_integer(time, "time", 0, INT64_MAX)


def _fill_side(tick: tw_tick, side: str, quotes: Sequence[Quote]) -> None:
    if len(quotes) > 1 + TW_DEEPER_LEVELS:
        raise ValueError(f"a tick has at most {1 + TW_DEEPER_LEVELS} {side}s")
    for level, (price, lots) in zip([tick, *tick.deeper], quotes):
        setattr(level, side, _units(price, TW_PRICE_SCALE))
        setattr(level, f"{side}_lots", to_integer(lots, "lots", 0, 2**31 - 1))


class Source:
    """Sends ticks to the feed whose [source] listens at `url`, and links up again after that restarts."""

    def __init__(self, url: str) -> None:
        handle = c_void_p()
        checked(lib.tw_source_open(to_text(url, "a URL"), handle))
        self._guard = Guard(self, handle.value, lib.tw_source_close, None, lambda _: -1)

    def __enter__(self) -> Source:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a source cannot be copied or pickled")

    def close(self) -> None:
        """Waits up to two seconds for what was sent to arrive."""
        self._guard.close()

    def send(
        self,
        symbol: str,
        time: int | str | dt.time | dt.datetime,
        last: Number,
        *,
        bids: Sequence[Quote] = (),
        asks: Sequence[Quote] = (),
        volume: Number = None,
        turnover: Number = None,
        open_interest: Number = None,
        upper_limit: Number = None,
        lower_limit: Number = None,
        pre_settle: Number = None,
        open: Number = None,
        high: Number = None,
        low: Number = None,
        settle: Number = None,
        timeout: float | None = 1.0,
    ) -> bool:
        """
        Gives False, having sent nothing, if the feed is down or behind for all of `timeout`.

        `time` is nanoseconds since 1970, a datetime, or a time of day such as "21:00:00.500", for which the feed finds
        the date. With no zone it is Beijing's. `bids` and `asks` are up to five (price, lots), the best first.
        """
        name = to_text(symbol, "a symbol")
        if not 0 < len(name) < TW_SYMBOL_SIZE:
            raise ValueError(f"{symbol!r} is no symbol: one has 1 to {TW_SYMBOL_SIZE - 1} characters")
        tick = tw_tick(symbol=name, time_ns=_moment_ns(time), turnover=_units(turnover, TW_MONEY_SCALE))
        tick.volume, tick.open_interest = _units(volume, 1), _units(open_interest, 1)
        tick.last, tick.upper_limit, tick.lower_limit, tick.pre_settle = (
            _units(each, TW_PRICE_SCALE) for each in (last, upper_limit, lower_limit, pre_settle)
        )
        tick.open, tick.high, tick.low, tick.settle = (
            _units(each, TW_PRICE_SCALE) for each in (open, high, low, settle)
        )
        _fill_side(tick, "bid", bids)
        _fill_side(tick, "ask", asks)

        timeout_ns = to_nanoseconds(timeout)
        deadline_ns = INT64_MAX if timeout_ns == FOREVER else monotonic_ns() + timeout_ns
        while True:  # In slices, so that Ctrl-C is heard.
            wait_ns = max(0, min(_SLICE_NS, deadline_ns - monotonic_ns()))
            result = self._guard.run(lib.tw_source_send, tick, sizeof(tick), wait_ns)
            if result != -errno.EAGAIN:
                return checked(result) == 0
            if monotonic_ns() >= deadline_ns:
                return False
