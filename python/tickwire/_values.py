"""Values to and from C. ctypes would wrap an integer and cut text at a NUL, so each argument is checked."""

from __future__ import annotations

import math
import operator
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache

from ._native import TW_MONEY_SCALE, TW_NO_PRICE, TW_PRICE_SCALE, TW_RATE_SCALE

INT64_MAX = 2**63 - 1
FOREVER = -1

# A float this close to a whole number of price units is that number, with the noise of binary arithmetic.
_FLOAT_NOISE_UNITS = Fraction(1, 10000)
_FLOAT_PRICE_MAX = 1e9


def to_integer(value: int, what: str, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an int, not {type(value).__name__}")
    number = int(operator.index(value))
    if not lowest <= number <= highest:
        raise OverflowError(f"{what} must be from {lowest} to {highest}")
    return number


def to_member(value: int, kind: type[int], what: str) -> int:
    """Only the right enum will do, so that two arguments in the wrong order cannot make another order."""
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be a tickwire.{kind.__name__}, not {type(value).__name__}")
    return to_integer(value, what, 0, 255)


def to_text(value: str, what: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{what} has a NUL character in it")
    return value.encode(errors="surrogateescape")


def to_optional_text(value: str | None, what: str) -> bytes | None:
    return None if value is None else to_text(value, what)


def from_text(field: bytes) -> str:
    return field.decode(errors="surrogateescape")


def to_nanoseconds(timeout: float | None) -> int:
    if timeout is None or timeout == math.inf:
        return FOREVER
    if not timeout >= 0:
        raise ValueError(f"a timeout is None, or 0 or more seconds, not {timeout}")
    return math.ceil(min(timeout * 10**9, INT64_MAX // 2))


def _float_units(price: float) -> int | None:
    if not abs(price) <= _FLOAT_PRICE_MAX:
        raise ValueError(f"the float {price!r} cannot be an exact price")
    units = Fraction(price) * TW_PRICE_SCALE
    nearest = round(units)
    return nearest if abs(units - nearest) <= _FLOAT_NOISE_UNITS else None


def _decimal_units(price: Decimal) -> int | None:
    """Uses no Decimal arithmetic, which would round to the caller's precision."""
    if not price.is_finite():
        raise ValueError(f"{price} is not a price")
    if price and abs(price.adjusted()) > 20:  # The ratio of 1e999999999 would take minutes.
        return INT64_MAX + 1 if price.adjusted() > 0 else None
    numerator, denominator = price.as_integer_ratio()
    units, rest = divmod(numerator * TW_PRICE_SCALE, denominator)
    return None if rest else units


def to_price(price: Decimal | int | float | str) -> int:
    if isinstance(price, str):
        try:
            price = Decimal(price)
        except InvalidOperation:
            raise ValueError(f"{price!r} is not a price") from None
    if isinstance(price, Decimal):
        units = _decimal_units(price)
    elif isinstance(price, float):
        units = _float_units(price)
    elif hasattr(price, "__index__") and not isinstance(price, bool):
        units = operator.index(price) * TW_PRICE_SCALE
    else:
        raise TypeError(f"a price must be a Decimal, int, float or str, not {type(price).__name__}")
    if units is None:
        raise ValueError(f"the price {price} is not a multiple of 0.0001: round it to the instrument's tick")
    if abs(units) > INT64_MAX:
        raise OverflowError(f"a price must be within {from_price(INT64_MAX)} of zero")
    return units


@lru_cache(maxsize=4096)
def from_price(units: int) -> Decimal | None:
    if units == TW_NO_PRICE:
        return None
    whole, part = divmod(abs(units), TW_PRICE_SCALE)
    return Decimal(f"{'-' * (units < 0)}{whole}.{part:04}".rstrip("0"))


def from_amount(units: int) -> Decimal:
    """In the unit of a price, and never absent."""
    return from_price(units) or Decimal(0)


def from_rate(units: int) -> Decimal:
    whole, part = divmod(units, TW_RATE_SCALE)
    return Decimal(f"{whole}.{part:010}".rstrip("0"))


def from_money(fen: int) -> Decimal:
    whole, part = divmod(abs(fen), TW_MONEY_SCALE)
    return Decimal(f"{'-' * (fen < 0)}{whole}.{part:02}")
