"""What a trader is told, as immutable Python values. The names and meanings are those of trader.h."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum, IntFlag

from . import _native
from ._values import from_amount, from_money, from_price, from_rate, from_text


class _Code(IntEnum):
    """A value that only a later release knows becomes UNKNOWN_n, so that the report with it is not lost."""

    @classmethod
    def _missing_(cls, value: object) -> _Code | None:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = f"UNKNOWN_{value}", value
        return member

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class Side(_Code):
    BUY = 1
    SELL = 2


class Offset(_Code):
    OPEN = 1
    CLOSE = 2
    CLOSE_TODAY = 3
    CLOSE_YESTERDAY = 4


class OrderFlags(IntFlag):
    """An order with no flag is good for the day, and speculative."""

    NONE = 0
    FAK = 1
    FOK = 2
    HEDGE = 4
    ARBITRAGE = 8
    MARKET = 16
    ARMED = 32


class Watched(_Code):
    LAST = 1
    BID = 2
    ASK = 3


class Comparison(_Code):
    AT_MOST = 1
    AT_LEAST = 2


class Phase(_Code):
    SHUT = 0
    AUCTION = 1
    OPEN = 2
    DAY_OVER = 3


class OrderState(_Code):
    SENT = 1
    QUEUED = 2
    PART_FILLED = 3
    FILLED = 4
    CANCELLED = 5
    REJECTED = 6


class Reason(_Code):
    NONE = 0
    SYMBOL = 1
    TICK = 2
    PRICE_LIMIT = 3
    LOTS = 4
    FUNDS = 5
    POSITION = 6
    POSITION_LIMIT = 7
    SELF_TRADE = 8
    RATE = 9
    ORDER_LIMIT = 10
    CANCEL_LIMIT = 11
    HALTED = 12
    CLOSED = 13
    VENUE = 14
    OPEN_LIMIT = 15
    REPEAT = 16
    CAPACITY = 17
    EXPIRED = 18
    NO_ORDER = 19
    INVALID = 20


class ReportKind(_Code):
    ORDER = 1
    FILL = 2
    CANCEL_SENT = 3
    CANCEL_REJECTED = 4
    ACCOUNT = 5
    BUST = 6


class Missed(IntFlag):
    """What was lost since the last event. After REPORTS, funds, positions and working orders are reported afresh."""

    NONE = 0
    TICKS = 1
    REPORTS = 2


@dataclass(frozen=True)
class Level:
    bid: Decimal | None
    ask: Decimal | None
    bid_lots: int
    ask_lots: int


@dataclass(frozen=True)
class Tick:
    """An absent price is None, and an absent count 0. Do not trade on a tick that is `stale`."""

    symbol: str
    time_ns: int
    trading_day: int
    stale: bool
    last: Decimal | None
    bid: Decimal | None
    ask: Decimal | None
    bid_lots: int
    ask_lots: int
    volume: int
    turnover: Decimal
    open_interest: int
    upper_limit: Decimal | None
    lower_limit: Decimal | None
    pre_settle: Decimal | None
    missed: Missed
    open: Decimal | None = None
    high: Decimal | None = None
    low: Decimal | None = None
    settle: Decimal | None = None
    received_ns: int = 0
    deeper: tuple[Level, ...] = ()  # levels 2 to 5, as far as either side has any


@dataclass(frozen=True)
class Funds:
    balance: Decimal
    available: Decimal
    margin: Decimal
    frozen: Decimal
    fees: Decimal
    closed_profit: Decimal
    open_profit: Decimal


@dataclass(frozen=True)
class Position:
    """In lots. Frozen lots are those that working orders would close."""

    long_today: int
    long_yesterday: int
    long_frozen: int
    short_today: int
    short_yesterday: int
    short_frozen: int


@dataclass(frozen=True)
class Holding:
    """A cost is the sum of price x lots: at the fill for today's lots, and at the last settlement for older ones."""

    long_cost: Decimal
    short_cost: Decimal
    long_margin: Decimal
    short_margin: Decimal
    open_profit: Decimal


@dataclass(frozen=True)
class Contract:
    """A margin, or a fee by value, is a fraction of the traded value. A fee by lot is in yuan."""

    symbol: str
    exchange: str
    product: str
    multiplier: int
    max_order_lots: int
    price_tick: Decimal
    long_margin: Decimal
    short_margin: Decimal
    open_fee_by_value: Decimal
    open_fee_by_lot: Decimal
    close_fee_by_value: Decimal
    close_fee_by_lot: Decimal
    close_today_fee_by_value: Decimal
    close_today_fee_by_lot: Decimal
    expire_date: int
    splits_today: bool
    large_side_margin: bool
    is_suspended: bool


@dataclass(frozen=True)
class Quote:
    """What the counter knows of a contract's market. The phase holds at least until `until_ns`."""

    symbol: str
    last: Decimal | None
    upper_limit: Decimal | None
    lower_limit: Decimal | None
    pre_settle: Decimal | None
    time_ns: int
    until_ns: int
    phase: Phase


@dataclass(frozen=True)
class Status:
    """The balance and the day are the last settlement's. `feed` is where the front says that the ticks are."""

    previous_balance: Decimal
    settled_day: int
    is_connected: bool
    feed: str


@dataclass(frozen=True)
class Timer:
    """One that is due. `time_ns` is the cluster's clock now."""

    id: int
    time_ns: int
    missed: Missed


@dataclass(frozen=True)
class Report:
    """`state`, `side`, `offset` and `price` are None if it is about no order, and `fill_price` if it is no fill."""

    number: int
    request: int
    order: int
    time_ns: int
    symbol: str
    kind: ReportKind
    state: OrderState | None
    reason: Reason
    side: Side | None
    offset: Offset | None
    flags: OrderFlags
    rule: int
    price: Decimal | None
    lots: int
    filled_lots: int
    open_lots: int
    fill_lots: int
    fill_price: Decimal | None
    trade_id: str
    wanted: int
    allowed: int
    funds: Funds
    position: Position
    missed: Missed
    text: str
    tag: int = 0
    venue_order_id: str = ""
    trading_day: int = 0
    holding: Holding | None = None  # of a fill, a bust, or an ACCOUNT report with a symbol
    venue_text: str = ""
    age_ms: int = 0  # in a list of orders

    @property
    def done(self) -> bool:
        """Whether the order is over, with no fill still to come."""
        return self.state is not None and self.state >= OrderState.FILLED and self.open_lots == 0

    def __str__(self) -> str:
        return self.text


def _read_deeper(raw: _native.tw_tick) -> tuple[Level, ...]:
    levels = []
    for each in raw.deeper:
        if each.bid == each.ask == _native.TW_NO_PRICE:
            break
        levels.append(Level(from_price(each.bid), from_price(each.ask), each.bid_lots, each.ask_lots))
    return tuple(levels)


def read_tick(raw: _native.tw_tick, missed: int) -> Tick:
    return Tick(
        symbol=from_text(raw.symbol),
        time_ns=raw.time_ns,
        trading_day=raw.trading_day,
        stale=bool(raw.flags & _native.TW_TICK_STALE),
        last=from_price(raw.last),
        bid=from_price(raw.bid),
        ask=from_price(raw.ask),
        bid_lots=raw.bid_lots,
        ask_lots=raw.ask_lots,
        volume=raw.volume,
        turnover=from_money(raw.turnover),
        open_interest=raw.open_interest,
        upper_limit=from_price(raw.upper_limit),
        lower_limit=from_price(raw.lower_limit),
        pre_settle=from_price(raw.pre_settle),
        open=from_price(raw.open),
        high=from_price(raw.high),
        low=from_price(raw.low),
        settle=from_price(raw.settle),
        received_ns=raw.received_ns,
        deeper=_read_deeper(raw),
        missed=Missed(missed),
    )


def read_funds(raw: _native.tw_funds) -> Funds:
    return Funds(**{name: from_money(getattr(raw, name)) for name in Funds.__dataclass_fields__})


def read_position(raw: _native.tw_position) -> Position:
    return Position(**{name: getattr(raw, name) for name in Position.__dataclass_fields__})


def read_holding(raw: _native.tw_holding) -> Holding:
    return Holding(
        from_amount(raw.long_cost),
        from_amount(raw.short_cost),
        from_money(raw.long_margin),
        from_money(raw.short_margin),
        from_money(raw.open_profit),
    )


def read_quote(raw: _native.tw_quote) -> Quote:
    return Quote(
        from_text(raw.symbol),
        from_price(raw.last),
        from_price(raw.upper_limit),
        from_price(raw.lower_limit),
        from_price(raw.pre_settle),
        raw.time_ns,
        raw.until_ns,
        Phase(raw.phase),
    )


def read_status(raw: _native.tw_status) -> Status:
    return Status(from_money(raw.previous_balance), raw.settled_day, bool(raw.is_connected), from_text(raw.feed))


def read_contract(raw: _native.tw_contract) -> Contract:
    return Contract(
        symbol=from_text(raw.symbol),
        exchange=from_text(raw.exchange),
        product=from_text(raw.product),
        multiplier=raw.multiplier,
        max_order_lots=raw.max_order_lots,
        price_tick=from_amount(raw.price_tick),
        long_margin=from_rate(raw.long_margin),
        short_margin=from_rate(raw.short_margin),
        open_fee_by_value=from_rate(raw.open_fee_by_value),
        open_fee_by_lot=from_amount(raw.open_fee_by_lot),
        close_fee_by_value=from_rate(raw.close_fee_by_value),
        close_fee_by_lot=from_amount(raw.close_fee_by_lot),
        close_today_fee_by_value=from_rate(raw.close_today_fee_by_value),
        close_today_fee_by_lot=from_amount(raw.close_today_fee_by_lot),
        expire_date=raw.expire_date,
        splits_today=bool(raw.splits_today),
        large_side_margin=bool(raw.large_side_margin),
        is_suspended=bool(raw.is_suspended),
    )


_STATE_A_HOLDING = (ReportKind.FILL, ReportKind.BUST, ReportKind.ACCOUNT)


def read_report(raw: _native.tw_report, missed: int) -> Report:
    return Report(
        number=raw.number,
        request=raw.request,
        order=raw.order,
        time_ns=raw.time_ns,
        symbol=from_text(raw.symbol),
        kind=ReportKind(raw.kind),
        state=OrderState(raw.state) if raw.state else None,
        reason=Reason(raw.reason),
        side=Side(raw.side) if raw.side else None,
        offset=Offset(raw.offset) if raw.offset else None,
        flags=OrderFlags(raw.flags),
        rule=raw.rule,
        price=from_price(raw.price) if raw.state else None,
        lots=raw.lots,
        filled_lots=raw.filled_lots,
        open_lots=raw.open_lots,
        fill_lots=raw.fill_lots,
        fill_price=from_price(raw.fill_price) if raw.fill_lots else None,
        trade_id=from_text(raw.trade_id),
        wanted=raw.wanted,
        allowed=raw.allowed,
        funds=read_funds(raw.funds),
        position=read_position(raw.position),
        missed=Missed(missed),
        text=_native.explain(raw),
        tag=raw.tag,
        venue_order_id=from_text(raw.venue_order_id),
        trading_day=raw.trading_day,
        holding=read_holding(raw.holding) if raw.kind in _STATE_A_HOLDING and raw.symbol else None,
        venue_text=from_text(raw.venue_text),
        age_ms=raw.age_ms,
    )
