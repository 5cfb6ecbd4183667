"""Finds libtickwire, and repeats the public headers for ctypes. A test compares all of it with them."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
from ctypes import (
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

SONAME = "libtickwire.so.0"

TW_MORE = 2
TW_PRICE_SCALE = 10000
TW_MONEY_SCALE = 100
TW_NO_PRICE = -(2**63)
TW_SYMBOL_SIZE = 16
TW_TRADE_ID_SIZE = 24
TW_NAME_SIZE = 8
TW_VENUE_ID_SIZE = 24
TW_VENUE_TEXT_SIZE = 80
TW_URL_SIZE = 256
TW_RATE_SCALE = 10**10
TW_NEVER = 2**63 - 1
TW_TIMERS_MAX = 256
TW_DAY_ORDERS = 1
TW_DAY_TRADES = 2
TW_TICK_STALE = 1
TW_DEEPER_LEVELS = 4


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class tw_msg(Structure):
    _fields_ = _fields((c_void_p, "data"), (c_size_t, "len"), (c_uint64, "seq"))


class tw_event(Structure):
    _fields_ = _fields((c_void_p, "link"), (c_uint64, "tag"), (c_uint32, "events reserved"))


class tw_level(Structure):
    _fields_ = _fields((c_int64, "bid ask"), (c_int32, "bid_lots ask_lots"))


class tw_tick(Structure):
    _fields_ = _fields(
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_int64, "time_ns"),
        (c_uint32, "trading_day flags"),
        (c_int64, "last bid ask"),
        (c_int32, "bid_lots ask_lots"),
        (c_int64, "volume turnover open_interest upper_limit lower_limit pre_settle"),
        (c_int64, "open high low settle received_ns"),
        (tw_level * TW_DEEPER_LEVELS, "deeper"),
    )


class tw_condition(Structure):
    _fields_ = _fields(
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_int64, "price expires_ns"),
        (c_int32, "least_lots"),
        (c_uint8, "watched comparison"),
        (c_uint16, "reserved"),
    )


class tw_armed_order(Structure):
    _fields_ = _fields(
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_int64, "price"),
        (c_int32, "lots"),
        (c_uint8, "side offset flags reserved"),
        (c_uint64, "tag"),
        (tw_condition, "when"),
    )


class tw_funds(Structure):
    _fields_ = _fields((c_int64, "balance available margin frozen fees closed_profit open_profit"))


class tw_position(Structure):
    _fields_ = _fields((c_int32, "long_today long_yesterday long_frozen short_today short_yesterday short_frozen"))


class tw_holding(Structure):
    _fields_ = _fields((c_int64, "long_cost short_cost long_margin short_margin open_profit"))


class tw_contract(Structure):
    _fields_ = _fields(
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_char * TW_NAME_SIZE, "exchange product"),
        (c_int32, "multiplier max_order_lots"),
        (c_int64, "price_tick long_margin short_margin open_fee_by_value open_fee_by_lot"),
        (c_int64, "close_fee_by_value close_fee_by_lot close_today_fee_by_value close_today_fee_by_lot"),
        (c_uint32, "expire_date"),
        (c_uint8, "splits_today large_side_margin is_suspended reserved"),
    )


class tw_report(Structure):
    _fields_ = _fields(
        (c_uint64, "number request order"),
        (c_int64, "time_ns"),
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_uint8, "kind state reason side offset flags"),
        (c_uint16, "rule"),
        (c_int64, "price"),
        (c_int32, "lots filled_lots open_lots fill_lots"),
        (c_int64, "fill_price"),
        (c_char * TW_TRADE_ID_SIZE, "trade_id"),
        (c_int64, "wanted allowed"),
        (tw_funds, "funds"),
        (tw_position, "position"),
        (c_uint64, "tag"),
        (c_char * TW_VENUE_ID_SIZE, "venue_order_id"),
        (c_uint32, "trading_day age_ms"),
        (tw_holding, "holding"),
        (c_char * TW_VENUE_TEXT_SIZE, "venue_text"),
    )


class tw_status(Structure):
    _fields_ = _fields(
        (c_int64, "previous_balance"),
        (c_uint32, "settled_day is_connected"),
        (c_char * TW_URL_SIZE, "feed"),
    )


class tw_quote(Structure):
    _fields_ = _fields(
        (c_char * TW_SYMBOL_SIZE, "symbol"),
        (c_int64, "last upper_limit lower_limit pre_settle time_ns until_ns"),
        (c_uint32, "phase reserved"),
    )


class tw_trader_event(Structure):
    _fields_ = _fields((POINTER(tw_tick), "tick"), (POINTER(tw_report), "report"), (c_uint32, "flags reserved"))


_OUT = POINTER(c_void_p)

# The result, and then the arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "tw_open": (c_int, c_char_p, _OUT),
    "tw_destroy": (None, c_void_p),
    "tw_listen": (c_int, c_void_p, c_char_p, _OUT),
    "tw_accept": (c_int, c_void_p, _OUT, c_uint),
    "tw_connect": (c_int, c_void_p, c_char_p, _OUT),
    "tw_publish": (c_int, c_void_p, c_char_p, _OUT),
    "tw_subscribe": (c_int, c_void_p, c_char_p, _OUT),
    "tw_send": (c_int, c_void_p, c_void_p, c_size_t, c_uint),
    "tw_flush": (c_int, c_void_p),
    "tw_recv": (c_int, c_void_p, POINTER(tw_msg), c_uint),
    "tw_shutdown": (c_int, c_void_p, c_int64),
    "tw_close": (None, c_void_p),
    "tw_watch": (c_int, c_void_p, c_uint32, c_uint64),
    "tw_poll": (c_int, c_void_p, POINTER(tw_event), c_int, c_int64),
    "tw_fd": (c_int, c_void_p),
    "tw_arm": (c_int, c_void_p),
    "tw_stat": (c_int, c_void_p, c_char_p, POINTER(c_int64)),
    "tw_last_error": (c_char_p,),
    "tw_trader_open": (c_int, c_char_p, _OUT),
    "tw_trader_close": (None, c_void_p),
    "tw_trader_login": (c_int, c_void_p, c_char_p, c_char_p, c_int64),
    "tw_trader_subscribe": (c_int, c_void_p, c_char_p),
    "tw_trader_poll": (c_int, c_void_p, POINTER(tw_trader_event), c_int64),
    "tw_trader_order": (c_int64, c_void_p, c_char_p, c_int, c_int, c_int32, c_int64, c_uint),
    "tw_trader_order_tagged": (c_int64, c_void_p, c_char_p, c_int, c_int, c_int32, c_int64, c_uint, c_uint64),
    "tw_trader_cancel": (c_int64, c_void_p, c_uint64),
    "tw_trader_arm_order": (c_int64, c_void_p, POINTER(tw_armed_order), c_uint64),
    "tw_trader_disarm_order": (c_int64, c_void_p, c_uint64),
    "tw_trader_refresh": (c_int64, c_void_p),
    "tw_trader_funds": (POINTER(tw_funds), c_void_p),
    "tw_trader_position": (POINTER(tw_position), c_void_p, c_char_p),
    "tw_trader_holding": (POINTER(tw_holding), c_void_p, c_char_p),
    "tw_trader_contract": (POINTER(tw_contract), c_void_p, c_char_p),
    "tw_trader_contract_at": (POINTER(tw_contract), c_void_p, c_size_t),
    "tw_trader_trading_day": (c_uint32, c_void_p),
    "tw_trader_fetch_day": (c_int64, c_void_p, c_int, c_int64),
    "tw_trader_fetched": (POINTER(tw_report), c_void_p, c_size_t),
    "tw_trader_fetch_quotes": (c_int64, c_void_p, c_char_p, c_int64),
    "tw_trader_fetched_quote": (POINTER(tw_quote), c_void_p, c_size_t),
    "tw_trader_fetch_statement": (c_int64, c_void_p, c_uint32, POINTER(c_char_p), c_int64),
    "tw_trader_status": (POINTER(tw_status), c_void_p),
    "tw_trader_now": (c_int64, c_void_p),
    "tw_trader_timer": (c_int, c_void_p, c_uint64, c_int64),
    "tw_trader_due_timer": (c_uint64, c_void_p),
    "tw_trader_wake": (c_int, c_void_p),
    "tw_trader_sleep_limit_ns": (c_int64, c_void_p),
    "tw_trader_fd": (c_int, c_void_p),
    "tw_trader_arm": (c_int, c_void_p),
    "tw_source_open": (c_int, c_char_p, _OUT),
    "tw_source_send": (c_int, c_void_p, POINTER(tw_tick), c_size_t, c_int64),
    "tw_source_close": (None, c_void_p),
    "tw_report_explain": (c_int, POINTER(tw_report), c_char_p, c_size_t),
}


def _locate() -> str:
    if named := os.environ.get("TICKWIRE_LIBRARY"):
        return named
    package = Path(__file__).absolute().parent
    folders = [package]  # A build and an installed tree have a link here.
    if (package.parent / "pyproject.toml").exists():
        folders.append(package.parent.parent / "build")
    if program := shutil.which("tickwire"):
        beside = Path(program).resolve().parent
        folders += [beside, beside.parent / "lib"]
    folders.append(package / "bundled")  # Last, since an upgrade of the program leaves it behind.
    return next((str(folder / SONAME) for folder in folders if os.path.exists(folder / SONAME)), SONAME)


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_locate())
        for name, (result, *arguments) in PROTOTYPES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load libtickwire ({error}): put the tickwire program on PATH, "
            f"or set TICKWIRE_LIBRARY to the path of {SONAME}"
        ) from None
    return library


lib = _load()


class FeedGap(OSError):
    """A subscriber missed messages (EOVERFLOW), or the publisher restarted (ESTALE). The feed goes on."""


def last_error(result: int) -> OSError:
    kind = FeedGap if -result in (errno.EOVERFLOW, errno.ESTALE) else OSError
    return kind(-result, lib.tw_last_error().decode(errors="replace"))


def checked(result: int) -> int:
    if result < 0:
        raise last_error(result)
    return result


def succeeded(result: int) -> bool:
    """False for -EAGAIN. Any other error is raised."""
    return result != -errno.EAGAIN and checked(result) >= 0


def explain(report: tw_report) -> str:
    text = ctypes.create_string_buffer(512)
    lib.tw_report_explain(report, text, len(text))
    return text.value.decode(errors="replace")
