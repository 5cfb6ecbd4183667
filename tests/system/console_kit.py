"""A live desk with three operators and a console. A1 holds 300 lots, which a fall to 11600 puts in margin call."""

import itertools
from contextlib import contextmanager

from books_kit import write_accounts
from browser_kit import start_console
from harness import tickwire_json
from live_kit import HEADER, Live, row
from platform_kit import SYMBOL, day_after

OWNER = "=<img src=x onerror=alert(1)>张"


def key_of(name):
    return f"the-long-key-of-{name}"


class Desk(Live):
    def __init__(self, folder):
        super().__init__(folder)
        self.volumes = itertools.count(1)
        write_accounts(self, A1={"owner": OWNER}, A2={})
        self.sections["cluster"] |= {"order_age": "90s", "failure_timeout": "5s"}
        for role in ("view", "risk", "admin"):
            self.write_private(f"{role}s.key", key_of(role) + "\n")
            self.sections[f"operator {role}"] = {"role": role, "key_file": f"{role}s.key"}

    def admin(self, action, *args, **options):
        return super().admin(action, *args, "--as", "admin", **options)

    def move(self, price):
        self.send(HEADER + row(next(self.volumes), last=price, bid=price - 5, ask=price + 5, bid_lots=500))

    def acts(self, operator):
        acts = tickwire_json("audit", self.folder, "--operator", operator)["acts"]
        return [each for each in acts if each["reason"]]


@contextmanager
def open_console(folder, *options):
    with Desk(folder) as desk:
        desk.open().admin("settle", day_after(desk.wait_partition(state="trading")["trading_day"]))
        desk.move(12250)
        desk.wait_healthy()
        desk.admin("trade", "A1", "buy", "open", SYMBOL, 300, 12250, "--force")
        desk.address = start_console(desk, *options)
        yield desk
