"""
A strategy for tests, on the Python package's binding. It stays below the package's checks and conversions, so that a
test sees C's own values and can pass what no strategy should.
"""

import os
import time
from ctypes import byref, c_void_p

from platform_kit import PATIENCE_S, SYMBOL, secret_of
from python_kit import tw

PRICE_SCALE = tw._native.TW_PRICE_SCALE
BUY, SELL = tw.Side
OPEN, CLOSE, CLOSE_TODAY, CLOSE_YESTERDAY = tw.Offset
SENT, QUEUED, PART_FILLED, FILLED, CANCELLED, REJECTED = tw.OrderState
REPORT_ORDER, REPORT_FILL, REPORT_CANCEL_SENT, REPORT_CANCEL_REJECTED, REPORT_ACCOUNT, REPORT_BUST = tw.ReportKind
TICKS_MISSED, REPORTS_MISSED = tw.Missed.TICKS, tw.Missed.REPORTS
RESTS, TRADES = 12000, 12255  # prices at which a buy does that, in platform_kit's market


lib, checked = tw._native.lib, tw._native.checked


class Report(tw._native.tw_report):
    @property
    def why(self):
        return str(tw.Reason(self.reason))

    def __str__(self):
        return tw._native.explain(self)


def library():
    return lib


def copy(pointer):
    return type(pointer.contents).from_buffer_copy(pointer.contents)


class Trader:
    """A tw_trader, for a `with` block. An error is an OSError. `reports` and `ticks` keep all that was polled."""

    def __init__(self, options):
        self.handle = c_void_p()
        self.reports, self.ticks, self.flags = [], [], 0
        checked(lib.tw_trader_open(None if options is None else os.fsencode(options), byref(self.handle)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        lib.tw_trader_close(self.handle)
        self.handle = c_void_p()

    def call(self, name, *args):
        return checked(getattr(lib, f"tw_trader_{name}")(self.handle, *args))

    def login(self, account, secret=None, timeout_s=PATIENCE_S):
        self.call("login", account.encode(), (secret or secret_of(account)).encode(), int(timeout_s * 1e9))
        return self

    def order(self, price=RESTS, lots=1, side=BUY, offset=OPEN, symbol=SYMBOL, flags=0):
        return self.call("order", symbol.encode(), side, offset, lots, price * PRICE_SCALE, flags)

    def funds(self):
        return copy(lib.tw_trader_funds(self.handle))

    def position(self, symbol=SYMBOL):
        return copy(lib.tw_trader_position(self.handle, symbol.encode()))

    def poll(self, timeout_s=0.1):
        """Returns whether there was an event."""
        event = tw._native.tw_trader_event()
        if self.call("poll", byref(event), int(timeout_s * 1e9)) == 0:
            return False
        self.flags |= event.flags
        if event.tick:
            self.ticks.append(copy(event.tick))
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


def flood(trader, count):
    """Each is refused, and so makes one report."""
    for _ in range(count // 1000):
        last = [trader.order(lots=0) for _ in range(1000)][-1]
        trader.poll_until(lambda last=last: trader.reports and trader.reports[-1].request == last)
        trader.reports.clear()
