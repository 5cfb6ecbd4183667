"""
Tickwire's links, feeds and trader API.

Prices and money are Decimals of yuan, and timeouts are seconds. What the library refuses is an OSError with its errno
and its sentence. An argument that C could not hold is a TypeError, ValueError or OverflowError, and nothing is sent.
"""

from ._bars import Bar, Bars
from ._condition import Condition
from ._links import Context, Link, Message, Ready, Transport
from ._native import FeedGap
from ._records import (
    Comparison,
    Contract,
    Funds,
    Holding,
    Level,
    Missed,
    Offset,
    OrderFlags,
    OrderState,
    Phase,
    Position,
    Quote,
    Reason,
    Report,
    ReportKind,
    Side,
    Status,
    Tick,
    Timer,
    Watched,
)
from ._source import Source
from ._trader import Trader

__all__ = [
    "Bar",
    "Bars",
    "Comparison",
    "Condition",
    "Context",
    "Contract",
    "FeedGap",
    "Funds",
    "Holding",
    "Level",
    "Link",
    "Message",
    "Missed",
    "Offset",
    "OrderFlags",
    "OrderState",
    "Phase",
    "Position",
    "Quote",
    "Ready",
    "Reason",
    "Report",
    "ReportKind",
    "Side",
    "Source",
    "Status",
    "Tick",
    "Timer",
    "Trader",
    "Transport",
    "Watched",
]
