"""The strategy's side: trader.h."""

from __future__ import annotations

import errno
import itertools
import time
from ctypes import byref, c_char_p, c_void_p
from decimal import Decimal
from typing import Any, Callable, Literal, NoReturn, TypeVar, Union, cast

from ._closes import WorkingCloses
from ._condition import Condition, write_condition
from ._guard import SLICE_NS, Guard
from ._native import (
    TW_DAY_ORDERS,
    TW_DAY_TRADES,
    TW_NEVER,
    checked,
    last_error,
    lib,
    succeeded,
    tw_armed_order,
    tw_trader_event,
)
from ._records import (
    Contract,
    Funds,
    Holding,
    Missed,
    Offset,
    OrderFlags,
    Position,
    Quote,
    Report,
    Side,
    Status,
    Tick,
    Timer,
    read_contract,
    read_funds,
    read_holding,
    read_position,
    read_quote,
    read_report,
    read_status,
    read_tick,
)
from ._values import FOREVER, to_integer, to_member, to_nanoseconds, to_optional_text, to_price, to_text

Event = Union[Tick, Report, Timer]
_T = TypeVar("_T")
_UINT64_MAX = 2**64 - 1
_NO_EVENT = 1  # in an event's `reserved`, which the library clears as it gives one


def _to_terms(
    symbol: str,
    side: Side,
    offset: Offset,
    lots: int,
    price: Decimal | int | float | str,
    flags: OrderFlags | Literal[0],
    tag: int,
) -> tuple[bytes, int, int, int, int, int, int]:
    return (
        to_text(symbol, "a symbol"),
        to_member(side, Side, "side"),
        to_member(offset, Offset, "offset"),
        to_integer(lots, "lots", -(2**31), 2**31 - 1),
        to_price(price),
        0 if type(flags) is int and flags == 0 else to_member(flags, OrderFlags, "flags"),
        to_integer(tag, "a tag", 0, _UINT64_MAX),
    )


class Trader:
    """
    One account's session. Iterating gives its ticks, reports and timers, until a replay is over.

    `options` is words such as "front=shm://front feed=shm://ticks". None takes those that `tickwire run` passes.
    """

    def __init__(self, options: str | None = None) -> None:
        handle = c_void_p()
        checked(lib.tw_trader_open(to_optional_text(options, "options"), handle))
        self._event = tw_trader_event(reserved=_NO_EVENT)
        self._closes = WorkingCloses()
        self._is_woken = False
        self._guard = Guard(self, handle.value, lib.tw_trader_close, lib.tw_trader_arm, lib.tw_trader_fd)

    def __enter__(self) -> Trader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a trader cannot be copied or pickled")

    def __iter__(self) -> Trader:
        return self

    def __next__(self) -> Tick | Report | Timer:
        try:
            event = self._guard.wait(self._try_poll, FOREVER, lib.tw_trader_sleep_limit_ns)
        except BrokenPipeError:
            raise StopIteration from None
        return cast("Event", event)

    def __aiter__(self) -> Trader:
        return self

    async def __anext__(self) -> Tick | Report | Timer:
        try:
            return await self._guard.wait_async(self._try_poll, lib.tw_trader_sleep_limit_ns)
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
        """Asks for a symbol's ticks, or for all. One that is no contract is FileNotFoundError."""
        self._call(lib.tw_trader_subscribe, to_optional_text(symbol, "a symbol"))

    def poll(self, timeout: float | None = None) -> Tick | Report | Timer | None:
        """Gives None after the timeout or `wake`, and raises BrokenPipeError when a replay is over. It reconnects."""

        def attempt(handle: int, wait_ns: int) -> Event | Literal[False] | None:
            event = self._try_poll(handle, 0 if self._is_woken else wait_ns)
            if event is None and self._is_woken:
                self._is_woken = False
                return False
            return event

        found = self._guard.wait(attempt, to_nanoseconds(timeout), lib.tw_trader_sleep_limit_ns)
        return cast("Event | None", found or None)

    def wake(self) -> None:
        """Ends the current or next wait of `poll`. For another thread, or a signal handler."""
        self._is_woken = True
        self._guard.run(lambda _: None)  # Any call wakes those who sleep.

    def order(
        self,
        symbol: str,
        side: Side,
        offset: Offset,
        lots: int,
        price: Decimal | int | float | str,
        flags: OrderFlags | Literal[0] = OrderFlags.NONE,
        tag: int = 0,
    ) -> int:
        """Never waits, and gives the order's id. A report says whether it passed the risk rules, and repeats `tag`."""
        terms = _to_terms(symbol, side, offset, lots, price, flags, tag)
        return self._place(symbol, side, offset, terms[3], lib.tw_trader_order_tagged, *terms)

    def arm_order(
        self,
        symbol: str,
        side: Side,
        offset: Offset,
        lots: int,
        price: Decimal | int | float | str,
        when: Condition,
        flags: OrderFlags | Literal[0] = OrderFlags.NONE,
        tag: int = 0,
        replaces: int = 0,
    ) -> int:
        """
        As `order`, but the gateway sends it on the first tick that meets `when`. Until then its reports have
        OrderFlags.ARMED. The armed order that it `replaces` is disarmed first, and the two never both leave.
        """
        terms = _to_terms(symbol, side, offset, lots, price, flags, tag)
        fields = dict(zip(("symbol", "side", "offset", "lots", "price", "flags", "tag"), terms))
        order = tw_armed_order(**fields, when=write_condition(when))
        replaces = to_integer(replaces, "an order's id", 0, _UINT64_MAX)
        return self._place(symbol, side, offset, terms[3], lib.tw_trader_arm_order, byref(order), replaces)

    def disarm_order(self, order: int) -> int:
        """Never waits, and gives the request's number. An order that has fired first stands."""
        return self._call(lib.tw_trader_disarm_order, to_integer(order, "an order's id", 0, _UINT64_MAX))

    def _place(
        self, symbol: str, side: Side, offset: Offset, lots: int, send: Callable[..., int], *arguments: Any
    ) -> int:
        def place(handle: int) -> int:
            order = checked(send(handle, *arguments))
            self._closes.note_order(order, symbol, side, offset, lots)
            return order

        return self._guard.run(place)

    def close_position(
        self,
        symbol: str,
        side: Side,
        lots: int,
        price: Decimal | int | float | str,
        flags: OrderFlags | Literal[0] = OrderFlags.NONE,
        tag: int = 0,
    ) -> list[int]:
        """
        Closes lots, yesterday's first, with one order or two, and gives their ids. SELL closes a long position.
        It is a ValueError, and nothing is sent, if fewer lots are held than this and the working orders would close.
        """
        to_member(side, Side, "side")
        lots = to_integer(lots, "lots", 1, 2**31 - 1)

        def place(_: int) -> list[int]:
            contract = self.contract(symbol)
            yesterday, today = self._closes.free_lots(symbol, side, self.position(symbol))
            if lots > yesterday + today:
                raise ValueError(f"cannot {side} {lots} {symbol} to close: {max(yesterday + today, 0)} are free")
            older = min(lots, max(yesterday, 0))
            parts = {Offset.CLOSE_YESTERDAY: older, Offset.CLOSE_TODAY: lots - older}
            if not contract.splits_today:
                parts = {Offset.CLOSE: lots}
            return [self.order(symbol, side, offset, part, price, flags, tag) for offset, part in parts.items() if part]

        return self._guard.run(place)

    def cancel(self, order: int) -> int:
        """Never waits, and gives the request's number."""
        return self._call(lib.tw_trader_cancel, to_integer(order, "an order's id", 0, _UINT64_MAX))

    def refresh(self) -> int:
        """Asks for funds and positions at the latest prices, and gives the request's number."""
        return self._call(lib.tw_trader_refresh)

    def funds(self) -> Funds:
        """As of the last report that was polled, with the open profit moved on by the ticks since."""
        return self._guard.run(lambda handle: read_funds(lib.tw_trader_funds(handle).contents))

    def position(self, symbol: str) -> Position:
        """As of the last report that was polled."""
        text = to_text(symbol, "a symbol")
        return self._guard.run(lambda handle: read_position(lib.tw_trader_position(handle, text).contents))

    def holding(self, symbol: str) -> Holding:
        """The position's cost, margin and open profit."""
        text = to_text(symbol, "a symbol")
        return self._guard.run(lambda handle: read_holding(lib.tw_trader_holding(handle, text).contents))

    def contract(self, symbol: str) -> Contract:
        """KeyError if the cluster has none of that name."""
        text = to_text(symbol, "a symbol")

        def find(handle: int) -> Contract:
            if not (found := lib.tw_trader_contract(handle, text)):
                raise KeyError(symbol)
            return read_contract(found.contents)

        return self._guard.run(find)

    def contracts(self) -> list[Contract]:
        """In the order of their symbols."""

        def read_all(handle: int) -> list[Contract]:
            found = (lib.tw_trader_contract_at(handle, index) for index in itertools.count())
            return [read_contract(each.contents) for each in itertools.takewhile(bool, found)]

        return self._guard.run(read_all)

    def trading_day(self) -> int:
        """YYYYMMDD. In a replay it is 0 before the first tick."""
        return self._call(lib.tw_trader_trading_day)

    def orders(self, timeout: float | None = None) -> list[Report]:
        """The latest report on each of the trading day's orders, by id. Events wait meanwhile."""
        return self._fetch_day(TW_DAY_ORDERS, timeout)

    def trades(self, timeout: float | None = None) -> list[Report]:
        """The report of each of the trading day's fills that stands. Events wait meanwhile."""
        return self._fetch_day(TW_DAY_TRADES, timeout)

    def quotes(self, symbol: str | None = None, timeout: float | None = None) -> list[Quote]:
        """The counter's prices and the market's phase, for one contract or all. Events wait meanwhile."""
        text = to_optional_text(symbol, "a symbol")
        return self._fetch(
            lambda handle: lib.tw_trader_fetch_quotes(handle, text, SLICE_NS),
            lambda handle, count: [read_quote(lib.tw_trader_fetched_quote(handle, i).contents) for i in range(count)],
            timeout,
        )

    def statement(self, trading_day: int = 0, timeout: float | None = None) -> str:
        """A settled day's, or the last one's, in CTP's layout; "" if there is none. Events wait meanwhile."""
        day, text = to_integer(trading_day, "a trading day", 0, 99991231), c_char_p()
        return self._fetch(
            lambda handle: lib.tw_trader_fetch_statement(handle, day, byref(text), SLICE_NS),
            lambda _handle, _length: (text.value or b"").decode(errors="replace"),
            timeout,
        )

    def status(self) -> Status:
        """Whether the core is in reach, and what it said at the login."""
        return self._guard.run(lambda handle: read_status(lib.tw_trader_status(handle).contents))

    def now_ns(self) -> int:
        """The cluster's clock: the wall's, or in a replay the newest tick's stamp."""
        return self._call(lib.tw_trader_now)

    def timer(self, id: int, at_ns: int | None) -> None:
        """Sets or moves the timer with this id, which gives one `Timer` once `now_ns` gets there. None removes it."""
        when = TW_NEVER if at_ns is None else to_integer(at_ns, "a timer's time", 0, TW_NEVER)
        self._call(lib.tw_trader_timer, to_integer(id, "a timer's id", 0, _UINT64_MAX), when)

    def sleep_limit(self) -> float | None:
        """The seconds until the next timer, which does not make `fileno` readable."""
        limit_ns: int = self._guard.run(lib.tw_trader_sleep_limit_ns)
        return None if limit_ns == FOREVER else limit_ns / 1e9

    def fileno(self) -> int:
        """For select and the like, after `arm`."""
        return self._guard.fileno()

    def arm(self) -> bool:
        """Whether it is safe to sleep until this trader is readable. That holds until the next call on it."""
        return self._guard.run(
            lambda handle: not (self._has_event() or self._is_woken) and succeeded(lib.tw_trader_arm(handle))
        )

    def _call(self, function: Any, *args: object) -> int:
        return self._guard.run(lambda handle: checked(function(handle, *args)))

    def _fetch_day(self, which: int, timeout: float | None) -> list[Report]:
        return self._fetch(
            lambda handle: lib.tw_trader_fetch_day(handle, which, SLICE_NS),
            lambda handle, count: [read_report(lib.tw_trader_fetched(handle, i).contents, 0) for i in range(count)],
            timeout,
        )

    def _fetch(self, ask: Callable[[int], Any], read: Callable[[int, int], _T], timeout: float | None) -> _T:
        """It waits in C, a slice at a time: `arm` would refuse to sleep while an event is waiting."""

        def attempt(handle: int) -> _T | None:
            count = ask(handle)
            return None if count == -errno.ETIMEDOUT else read(handle, checked(count))

        timeout_ns, started_ns = to_nanoseconds(timeout), time.monotonic_ns()
        while (rows := self._guard.run(attempt)) is None:
            if timeout_ns != FOREVER and time.monotonic_ns() - started_ns >= timeout_ns:
                raise OSError(errno.ETIMEDOUT, "the day's list has not all come yet")
        return rows

    def _has_event(self) -> bool:
        return bool(self._event.reserved != _NO_EVENT)

    def _try_poll(self, handle: int, wait_ns: int) -> Event | None:
        """The event stays until it is handed over, so one that came together with a Ctrl-C is kept."""
        self._guard.forbid_nesting()
        raw = self._event
        if not self._has_event() and not checked(lib.tw_trader_poll(handle, raw, wait_ns)):
            return None
        event: Event
        if raw.tick:
            event = read_tick(raw.tick.contents, raw.flags)
        elif raw.report:
            event = read_report(raw.report.contents, raw.flags)
        else:
            event = Timer(lib.tw_trader_due_timer(handle), lib.tw_trader_now(handle), Missed(raw.flags))
        if raw.flags:
            self._closes.note_missed(event.missed)
        if isinstance(event, Report):
            self._closes.note_report(event)
        raw.reserved = _NO_EVENT
        return event
