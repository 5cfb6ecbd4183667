"""trader.h through ctypes, so that a test can be a strategy."""

import ctypes
import os
import time
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p
from functools import cache

from harness import BUILD
from platform_kit import PATIENCE_S, SYMBOL, secret_of

PRICE_SCALE = 10000
BUY, SELL = 1, 2
OPEN, CLOSE, CLOSE_TODAY, CLOSE_YESTERDAY = 1, 2, 3, 4
SENT, QUEUED, PART_FILLED, FILLED, CANCELLED, REJECTED = range(1, 7)
REPORT_ORDER, REPORT_FILL, REPORT_CANCEL_SENT, REPORT_CANCEL_REJECTED, REPORT_ACCOUNT = range(1, 6)
TICKS_MISSED, REPORTS_MISSED = 1, 2
RESTS, TRADES = 12000, 12255  # prices at which a buy does that, in platform_kit's market


def fields(*groups):
    return [(name, kind) for kind, names in groups for name in names.split()]


class Tick(ctypes.Structure):
    _fields_ = fields(
        (c_char * 16, "symbol"), (c_int64, "time_ns"), (c_uint32, "trading_day flags"), (c_int64, "last bid ask")
    )


class Funds(ctypes.Structure):
    _fields_ = fields((c_int64, "balance available margin frozen fees closed_profit open_profit"))


class Position(ctypes.Structure):
    _fields_ = fields((c_int32, "long_today long_yesterday long_frozen short_today short_yesterday short_frozen"))


class Report(ctypes.Structure):
    _fields_ = fields(
        (c_uint64, "number request order"),
        (c_int64, "time_ns"),
        (c_char * 16, "symbol"),
        (c_uint8, "kind state reason side offset flags"),
        (ctypes.c_uint16, "rule"),
        (c_int64, "price"),
        (c_int32, "lots filled_lots open_lots fill_lots"),
        (c_int64, "fill_price"),
        (c_char * 24, "trade_id"),
        (c_int64, "wanted allowed"),
        (Funds, "funds"),
        (Position, "position"),
    )

    @property
    def why(self):
        return library().tw_reason_name(self.reason).decode()

    def __str__(self):
        text = ctypes.create_string_buffer(512)
        library().tw_report_explain(byref(self), text, len(text))
        return text.value.decode()


class Event(ctypes.Structure):
    _fields_ = fields((POINTER(Tick), "tick"), (POINTER(Report), "report"), (c_uint32, "flags reserved"))


@cache
def library():
    loaded = ctypes.CDLL(str(BUILD / "libtickwire.so"))
    for name, result, arguments in [
        ("tw_last_error", c_char_p, []),
        ("tw_reason_name", c_char_p, [c_int]),
        ("tw_report_explain", c_int, [c_void_p, c_char_p, ctypes.c_size_t]),
        ("tw_trader_open", c_int, [c_char_p, c_void_p]),
        ("tw_trader_close", None, [c_void_p]),
        ("tw_trader_login", c_int, [c_void_p, c_char_p, c_char_p, c_int64]),
        ("tw_trader_subscribe", c_int, [c_void_p, c_char_p]),
        ("tw_trader_poll", c_int, [c_void_p, c_void_p, c_int64]),
        ("tw_trader_order", c_int64, [c_void_p, c_char_p, c_int, c_int, c_int32, c_int64, c_int]),
        ("tw_trader_cancel", c_int64, [c_void_p, c_uint64]),
        ("tw_trader_refresh", c_int64, [c_void_p]),
        ("tw_trader_funds", POINTER(Funds), [c_void_p]),
        ("tw_trader_position", POINTER(Position), [c_void_p, c_char_p]),
        ("tw_trader_fd", c_int, [c_void_p]),
        ("tw_trader_arm", c_int, [c_void_p]),
    ]:
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def checked(result):
    if result < 0:
        raise OSError(-result, library().tw_last_error().decode(errors="replace"))
    return result


class Trader:
    """A tw_trader, for a `with` block. An error is an OSError. `reports` and `ticks` keep all that was polled."""

    def __init__(self, options):
        self.handle = c_void_p()
        self.reports, self.ticks, self.flags = [], [], 0
        checked(library().tw_trader_open(None if options is None else os.fsencode(options), byref(self.handle)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        library().tw_trader_close(self.handle)
        self.handle = c_void_p()

    def call(self, name, *args):
        return checked(getattr(library(), f"tw_trader_{name}")(self.handle, *args))

    def login(self, account, secret=None, timeout_s=PATIENCE_S):
        self.call("login", account.encode(), (secret or secret_of(account)).encode(), int(timeout_s * 1e9))
        return self

    def order(self, price=RESTS, lots=1, side=BUY, offset=OPEN, symbol=SYMBOL, flags=0):
        return self.call("order", symbol.encode(), side, offset, lots, price * PRICE_SCALE, flags)

    def funds(self):
        return Funds.from_buffer_copy(library().tw_trader_funds(self.handle).contents)

    def position(self, symbol=SYMBOL):
        return Position.from_buffer_copy(library().tw_trader_position(self.handle, symbol.encode()).contents)

    def poll(self, timeout_s=0.1):
        """Returns whether there was an event."""
        event = Event()
        if self.call("poll", byref(event), int(timeout_s * 1e9)) == 0:
            return False
        self.flags |= event.flags
        if event.tick:
            self.ticks.append(Tick.from_buffer_copy(event.tick.contents))
        else:
            self.reports.append(Report.from_buffer_copy(event.report.contents))
        return True

    def poll_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"gave up, after {[str(each) for each in self.reports[-5:]]}"
            self.poll()

    def expect(self, **wanted):
        """Gives the first report, past or to come, that has these values."""
        index = 0
        while True:
            self.poll_until(lambda index=index: index < len(self.reports))
            if all(getattr(self.reports[index], name) == value for name, value in wanted.items()):
                return self.reports[index]
            index += 1

    def ask(self, **order):
        """Places an order, and gives the counter's answer."""
        return self.expect(request=self.order(**order))

    def reach(self, state, **order):
        """Places an order, and gives its report once it is in this state."""
        answer = self.ask(**order)
        assert answer.state == SENT, str(answer)
        return self.expect(order=answer.order, state=state)

    def refresh(self):
        return self.expect(request=self.call("refresh"))


def log_in(platform, account="A1", more_options=""):
    trader = Trader(f"front={platform.sections['front']['listen']} spin=0 {more_options}")
    try:
        return trader.login(account)
    except OSError:
        trader.close()
        raise
