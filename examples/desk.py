#!/usr/bin/env python3
"""A demonstration desk for the console, with made-up accounts, prices and strategies: desk.py PROGRAM [HOST:PORT]"""

import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from tickwire import Offset, OrderFlags, Side, Trader

ACCOUNTS, STRATEGIES, TICK_INTERVAL_S = 36, 8, 0.5
OWNERS = ["演示一号基金", "演示二号基金", "演示套保企业", "Demo Capital", "Demo Quant", "演示自营"]
ROLES = ["admin", "risk", "view"]


@dataclass
class Contract:
    symbol: str
    exchange: str
    multiplier: int
    tick: int
    margin: float
    pre_settle: int
    ticks_up: int  # where its price tends, from the previous settlement
    last: int = 0
    volume: int = 0

    def next_row(self) -> str:
        centre = self.pre_settle + self.ticks_up * self.tick
        pull = (centre - (self.last or centre)) / self.tick / 40
        self.last = (self.last or centre) + self.tick * round(random.gauss(pull, 0.7))
        self.volume += random.randint(1, 30)
        reach = self.pre_settle * 7 // 100 // self.tick * self.tick
        prices = self.last, self.last, self.last + self.tick, self.pre_settle + reach, self.pre_settle - reach
        return f"{self.symbol},{time.time_ns()},{','.join(map(str, prices))},200,200,{self.volume},{self.pre_settle}\n"


YEAR = (time.gmtime().tm_year + 1) % 100
CONTRACTS = [
    Contract(f"rb{YEAR}10", "SHFE", 10, 1, 0.10, 3400, -110),
    Contract(f"cu{YEAR}06", "SHFE", 5, 10, 0.12, 78000, 45),
    Contract(f"ag{YEAR}06", "SHFE", 15, 1, 0.14, 8200, 60),
    Contract(f"m{YEAR}09", "DCE", 10, 1, 0.09, 3000, 12),
    Contract(f"p{YEAR}09", "DCE", 10, 2, 0.11, 8800, -25),
    Contract(f"lc{YEAR}07", "GFEX", 1, 20, 0.15, 72000, 30),
]


def account_id(index: int) -> str:
    return str(80001 + index)


def write_books(folder: Path, secret: str) -> None:
    """The last account holds too much of a contract that has fallen, and the two before it nearly do."""
    contracts = ["symbol,exchange,multiplier,price_tick,margin,pre_settle,open_fee,close_fee,close_today_fee,day_hours"]
    contracts += [
        f"{each.symbol},{each.exchange},{each.multiplier},{each.tick},{each.margin},{each.pre_settle},3,3,3,always"
        for each in CONTRACTS
    ]
    accounts, positions = ["id,cash,secret,owner,max_position"], ["account,symbol,side,lots,price"]
    for index in range(ACCOUNTS):
        cash, place = random.randrange(20, 500) * 10_000, ACCOUNTS - 1 - index
        holdings = [(each, random.choice(["long", "short"]), random.uniform(0.03, 0.2)) for each in CONTRACTS]
        holdings = [(CONTRACTS[0], "long", (0.86, 0.7, 0.67)[place])] if place < 3 else random.sample(holdings, 3)
        accounts.append(f"{account_id(index)},{cash},{secret},{OWNERS[index % len(OWNERS)]} {index + 1},2000")
        for each, side, share in holdings:
            lots = max(1, int(cash * share / (each.pre_settle * each.multiplier * each.margin)))
            positions.append(f"{account_id(index)},{each.symbol},{side},{lots},{each.pre_settle}")
    for name, rows in (("instruments", contracts), ("accounts", accounts), ("positions", positions)):
        (folder / f"{name}.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def write_cluster(folder: Path, links: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        exchange = f"127.0.0.1:{probe.getsockname()[1]}"
    for name in ("cluster", "monitor", *ROLES):
        (folder / f"{name}.key").write_text(secrets.token_hex(8 if name in ROLES else 16))
    (folder / "cluster.ini").write_text(
        "[cluster]\nname = demo\ndir = .\nkey_file = cluster.key\nadmin_key_file = monitor.key\nclock = wall\n"
        "accounts = accounts.csv\ninstruments = instruments.csv\npositions = positions.csv\n"
        f"[process engine]\n[process market]\nspin = 0\n[front]\nprocess = engine\nlisten = {links}-front\n"
        f"[core]\nprocess = engine\nlisten = {links}-core\nadmin = {links}-admin\n[gateway]\nprocess = engine\n"
        f"[feed]\nprocess = market\npublish = {links}-ticks\n[source ticks]\npipe = ticks.pipe\n"
        f"[exchange]\nprocess = market\nlisten = {exchange}\ncontrol = {links}-exchange\n"
        f"[venue]\naddress = {exchange}\n"
        + "".join(f"[operator {role}]\nrole = {role}\nkey_file = {role}.key\n" for role in ROLES)
    )


def trade(trader: Trader, resting: list[int]) -> None:
    """Takes a lot or gives one back, or rests an order away from the market."""
    contract = random.choice(CONTRACTS)
    if random.random() < 0.3:
        resting.append(trader.order(contract.symbol, Side.BUY, Offset.OPEN, 1, contract.last - 30 * contract.tick))
        if len(resting) > 3:
            trader.cancel(resting.pop(0))
    elif trader.position(contract.symbol).long_today:
        offset = Offset.CLOSE_TODAY if contract.exchange == "SHFE" else Offset.CLOSE
        trader.order(contract.symbol, Side.SELL, offset, 1, contract.last, OrderFlags.FAK)
    else:
        trader.order(contract.symbol, Side.BUY, Offset.OPEN, 1, contract.last + contract.tick, OrderFlags.FAK)


def run(stack: ExitStack, program: str, listen: str) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tickwire-desk-")))
    links, secret, file = f"shm://desk-{secrets.token_hex(4)}", secrets.token_hex(16), str(folder / "cluster.ini")
    write_books(folder, secret)
    write_cluster(folder, links)
    os.mkfifo(folder / "ticks.pipe")
    children = []
    for words in (["node", file, "engine"], ["node", file, "market"], ["console", file, "--listen", listen]):
        children.append(stack.enter_context(subprocess.Popen([program, *words])))
        stack.callback(children[-1].terminate)
    pipe = stack.enter_context((folder / "ticks.pipe").open("r+b", buffering=0))
    pipe.write(b"symbol,time,last,bid,ask,upper_limit,lower_limit,bid_lots,ask_lots,volume,pre_settle\n")
    options = f"front={links}-front feed={links}-ticks spin=0"
    strategies = [(stack.enter_context(Trader(options)), list[int]()) for _ in range(STRATEGIES)]
    for index, (trader, _) in enumerate(strategies):
        trader.login(account_id(index), secret, 60)
        trader.subscribe()
    print(f"\nOpen http://{listen}/ and log in. Ctrl-C ends the desk, and removes {folder}.\n")
    print(*(f"    {role:6} {(folder / f'{role}.key').read_text()}" for role in ROLES), "", sep="\n")
    print(
        f"Your own strategy can trade {account_id(STRATEGIES)} at {links}-front, with the secret {secret}", flush=True
    )
    while all(child.poll() is None for child in children):
        pipe.write("".join(each.next_row() for each in CONTRACTS).encode())
        for trader, resting in strategies:
            if trader.poll(TICK_INTERVAL_S) and random.random() < 0.4:
                trade(trader, resting)
        for trader, _ in strategies:
            while trader.poll(0.005):
                continue
        time.sleep(TICK_INTERVAL_S)
    sys.exit("The desk stops, since one of its processes has ended.")


if __name__ == "__main__":
    os.umask(0o077)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        run(cleanup, sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "127.0.0.1:9480")
