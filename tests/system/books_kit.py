"""A cluster as a broker runs one: on the wall clock, with prices from its files, and no feed."""

import signal

from platform_kit import SYMBOL, Platform, day_after, secret_of
from trader_kit import BUY, FILLED, OPEN, QUEUED, SELL, Trader, log_in

PRICE = 12250


def list_contracts(platform, *others, **changes):
    platform.write_instruments(*others, **{"day_hours": "always", "pre_settle": PRICE} | changes)


def write_accounts(platform, **accounts):
    """Each account's columns, beyond its id, cash and usual secret."""
    rows = [{"id": name, "cash": 5000000, "secret": secret_of(name)} | more for name, more in accounts.items()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    platform.write_private("accounts.csv", "".join(",".join(line) + "\n" for line in lines))


def desk(folder, cores=("core",)):
    platform = Platform(folder)
    del platform.sections["feed"], platform.sections["core"]
    platform.sections["cluster"] |= {"order_age": "90s", "max_orders": "1024", "failure_timeout": "5s"}
    for name in cores:
        links = ["listen", "admin", "replicate"] if len(cores) > 1 else ["listen", "admin"]
        platform.sections[f"core {name}"] = {link: platform.shm(f"{name}-{link}") for link in links}
    list_contracts(platform)
    return platform


def open_desk(platform):
    """Goes a day ahead of the calendar, so that no test finds its day stale by running across 18:00."""
    platform.start()
    platform.admin("settle", day_after(platform.wait_partition(state="trading")["trading_day"]))
    platform.wait_healthy()
    return platform


def today(platform):
    return platform.wait_partition(state="trading")["trading_day"]


def cross(platform, lots, price=PRICE, symbol=SYMBOL):
    """A1 buys from A2, and both open. Gives A1's fill."""
    with log_in(platform, "A1") as buyer, log_in(platform, "A2") as seller:
        sale = seller.reach(QUEUED, side=SELL, lots=lots, price=price, symbol=symbol)
        fill = buyer.reach(FILLED, side=BUY, offset=OPEN, lots=lots, price=price, symbol=symbol)
        seller.expect(order=sale.order, state=FILLED)
        return fill


def log_in_with(platform, account, secret):
    with Trader(f"front={platform.sections['front']['listen']} spin=0") as trader:
        return trader.login(account, secret).funds()


def problems(platform):
    return {each["problem"]: each["message"] for each in platform.status()["partitions"][0]["problems"]}


def restart(platform, *names):
    for name in names:
        platform.signal(name, signal.SIGKILL)
        platform.kill(name)
    platform.start(*names)
    platform.wait_partition(state="trading")
