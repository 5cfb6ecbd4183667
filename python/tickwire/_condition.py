"""What fires an armed order."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from ._native import TW_NEVER, tw_condition
from ._records import Comparison, Watched
from ._values import to_integer, to_member, to_price, to_text


@dataclass(frozen=True)
class Condition:
    """
    `Condition(Watched.ASK, Comparison.AT_MOST, 12250, least_lots=5)`. With no `symbol` it is on the order's own ticks.
    `expires_ns` is on the clock of `Trader.now_ns`; with None it lasts for the rest of the trading day.
    """

    watched: Watched
    comparison: Comparison
    price: Decimal | int | float | str
    least_lots: int = 0
    expires_ns: int | None = None
    symbol: str = ""


def write_condition(when: Condition) -> tw_condition:
    if not isinstance(when, Condition):
        raise TypeError(f"an armed order needs a Condition, not {type(when).__name__}")
    return tw_condition(
        symbol=to_text(when.symbol, "a symbol"),
        price=to_price(when.price),
        expires_ns=TW_NEVER if when.expires_ns is None else to_integer(when.expires_ns, "expires_ns", 0, TW_NEVER),
        least_lots=to_integer(when.least_lots, "least_lots", -(2**31), 2**31 - 1),
        watched=to_member(when.watched, Watched, "watched"),
        comparison=to_member(when.comparison, Comparison, "comparison"),
    )
