"""A cluster on the wall clock, whose feed is live and whose market never shuts."""

import time
from contextlib import contextmanager

from harness import wait_for
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of
from python_kit import tw

HEADER = "symbol,time,last,bid,ask,bid_lots,ask_lots,volume,upper_limit,lower_limit,pre_settle\n"


def row(volume, time_ns=None, symbol=SYMBOL, last=12250, bid=12245, ask=12255, bid_lots=50, ask_lots=50):
    return f"{symbol},{time_ns or time.time_ns()},{last},{bid},{ask},{bid_lots},{ask_lots},{volume},13000,11500,12250\n"


class Live(Platform):
    """It has one source at first: `pipe`."""

    def __init__(self, folder, symbols=(SYMBOL,)):
        super().__init__(folder, ticks=0)
        self.list_contracts(symbols)
        self.pipe = self.folder / "ticks.pipe"
        self.sections["feed"] = {"publish": self.shm("ticks")}
        self.sections["source pipe"] = {"pipe": self.pipe.name}

    def list_contracts(self, symbols, day_hours="always"):
        rows = "".join(f"{symbol},SHFE,10,5,0.09,3,3,3,{day_hours}\n" for symbol in symbols)
        header = "symbol,exchange,multiplier,price_tick,margin,open_fee,close_fee,close_today_fee,day_hours\n"
        (self.folder / "instruments.new").write_text(header + rows)
        (self.folder / "instruments.new").replace(self.folder / "instruments.csv")

    def send(self, text):
        """As a writer that opens the pipe, writes and leaves."""
        wait_for(self.pipe.exists, "the pipe")
        self.pipe.write_text(text)

    def wait_log(self, name, text):
        wait_for(lambda: text in self.log(name), f"{text!r} from {name}")

    def open(self):
        self.start().wait_status(lambda status: status["partitions"][0]["primary"], "a primary")
        self.wait_counters(ticks=0)
        return self

    @contextmanager
    def trader(self, account="A1", feed=None):
        options = f"front={self.sections['front']['listen']} feed={feed or self.sections['feed']['publish']} spin=0"
        with tw.Trader(options) as trader:
            trader.login(account, secret_of(account), PATIENCE_S)
            trader.subscribe()
            yield trader

    @contextmanager
    def watching(self, **options):
        """Starts the feed only once the trader has subscribed, and so has it hear the very first tick."""
        self.start(*(name for name in self.process_names() if name != "feed"))
        with self.trader(**options) as trader:
            self.start("feed")
            readers = int("feed" in options)
            wait_for(lambda: trader.poll(0.01) is None and self.counters().get("readers") == readers, "the feed")
            yield trader


def events(trader):
    while True:
        event = trader.poll(PATIENCE_S)
        assert event is not None, "nothing came"
        yield event


def ticks(trader, count):
    only_ticks = (event for event in events(trader) if isinstance(event, tw.Tick))
    return [next(only_ticks) for _ in range(count)]


def report_where(trader, condition):
    return next(event for event in events(trader) if isinstance(event, tw.Report) and condition(event))
