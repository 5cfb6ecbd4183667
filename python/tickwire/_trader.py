"""The strategy's side: trader.h."""

from __future__ import annotations

import errno
from ctypes import c_void_p
from decimal import Decimal
from typing import Any, NoReturn, Union, cast

from ._guard import Guard
from ._native import checked, last_error, lib, succeeded, tw_trader_event
from ._records import (
    Funds,
    Offset,
    OrderFlags,
    Position,
    Report,
    Side,
    Tick,
    read_funds,
    read_position,
    read_report,
    read_tick,
)
from ._values import to_integer, to_member, to_nanoseconds, to_optional_text, to_price, to_text

Event = Union[Tick, Report]


class Trader:
    """
    One account's session. Iterating gives its ticks and reports, until a replay is over.

    `options` is words such as "front=shm://front feed=shm://ticks". None takes those that `tickwire run` passes.
    """

    def __init__(self, options: str | None = None) -> None:
        handle = c_void_p()
        checked(lib.tw_trader_open(to_optional_text(options, "options"), handle))
        self._event = tw_trader_event()
        self._guard = Guard(self, handle.value, lib.tw_trader_close, lib.tw_trader_arm, lib.tw_trader_fd)

    def __enter__(self) -> Trader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a trader cannot be copied or pickled")

    def __iter__(self) -> Trader:
        return self

    def __next__(self) -> Tick | Report:
        try:
            event = self.poll()
        except BrokenPipeError:
            raise StopIteration from None
        assert event is not None
        return event

    def __aiter__(self) -> Trader:
        return self

    async def __anext__(self) -> Tick | Report:
        try:
            return await self._guard.wait_async(self._try_poll)
        except BrokenPipeError:
            raise StopAsyncIteration from None

    def close(self) -> None:
        """Working orders stay at the exchange, unless the account has cancel-on-disconnect."""
        self._guard.close()

    def login(self, account: str | None = None, secret: str | None = None, timeout: float | None = None) -> None:
        """
        Waits until funds and positions are known. None takes what `tickwire run` passes. A refusal is PermissionError.
        After TimeoutError, or BlockingIOError for a timeout of 0, it may be called again.
        """
        texts = to_optional_text(account, "an account"), to_optional_text(secret, "a secret")
        timeout_ns, sentence = to_nanoseconds(timeout), ""

        def attempt(handle: int, wait_ns: int) -> bool | None:
            nonlocal sentence
            result = lib.tw_trader_login(handle, *texts, wait_ns)
            if result != -(errno.ETIMEDOUT if wait_ns else errno.EAGAIN):
                return checked(result) == 0
            sentence = str(last_error(result).strerror)
            return None

        if not self._guard.wait(attempt, timeout_ns):
            raise OSError(errno.ETIMEDOUT if timeout_ns else errno.EAGAIN, sentence)

    def subscribe(self, symbol: str | None = None) -> None:
        """Asks for a symbol's ticks, or for all."""
        self._call(lib.tw_trader_subscribe, to_optional_text(symbol, "a symbol"))

    def poll(self, timeout: float | None = None) -> Tick | Report | None:
        """Gives None after the timeout, and raises BrokenPipeError when a replay is over. It also reconnects."""
        return cast("Event | None", self._guard.wait(self._try_poll, to_nanoseconds(timeout)))

    def order(
        self,
        symbol: str,
        side: Side,
        offset: Offset,
        lots: int,
        price: Decimal | int | float | str,
        flags: OrderFlags = OrderFlags.NONE,
    ) -> int:
        """Never waits, and gives the order's id. A report says whether it passed the risk rules."""
        return self._call(
            lib.tw_trader_order,
            to_text(symbol, "a symbol"),
            to_member(side, Side, "side"),
            to_member(offset, Offset, "offset"),
            to_integer(lots, "lots", -(2**31), 2**31 - 1),
            to_price(price),
            to_member(flags, OrderFlags, "flags"),
        )

    def cancel(self, order: int) -> int:
        """Never waits, and gives the request's number."""
        return self._call(lib.tw_trader_cancel, to_integer(order, "an order's id", 0, 2**64 - 1))

    def refresh(self) -> int:
        """Asks for funds and positions at the latest prices, and gives the request's number."""
        return self._call(lib.tw_trader_refresh)

    def funds(self) -> Funds:
        """As of the last report that was polled."""
        return self._guard.run(lambda handle: read_funds(lib.tw_trader_funds(handle).contents))

    def position(self, symbol: str) -> Position:
        """As of the last report that was polled."""
        text = to_text(symbol, "a symbol")
        return self._guard.run(lambda handle: read_position(lib.tw_trader_position(handle, text).contents))

    def fileno(self) -> int:
        """For select and the like, after `arm`."""
        return self._guard.fileno()

    def arm(self) -> bool:
        """Whether it is safe to sleep until this trader is readable. That holds until the next call on it."""
        return self._guard.run(lambda handle: not self._has_event() and succeeded(lib.tw_trader_arm(handle)))

    def _call(self, function: Any, *args: object) -> int:
        return self._guard.run(lambda handle: checked(function(handle, *args)))

    def _has_event(self) -> bool:
        return bool(self._event.tick or self._event.report)

    def _try_poll(self, handle: int, wait_ns: int) -> Tick | Report | None:
        """The pointers stay set until the event is handed over, so one that came together with a Ctrl-C is kept."""
        self._guard.forbid_nesting()
        raw = self._event
        if not self._has_event() and not checked(lib.tw_trader_poll(handle, raw, wait_ns)):
            return None
        event: Event = (
            read_tick(raw.tick.contents, raw.flags) if raw.tick else read_report(raw.report.contents, raw.flags)
        )
        raw.tick = raw.report = None
        return event
