"""With 10,000 accounts: how soon the console lists a price move, and what ten open pages cost orders. [BUILD]"""

import http.client
import json
import multiprocessing
import os
import random
import secrets
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from tickwire import Offset, OrderFlags, Side, Trader

ACCOUNTS, PAGES, ROUNDS, MOVES, PRICE = 10_000, 10, 15, 40, 3000
# What an open page asks for, and how many seconds apart.
ASKED = {"overview": 0.5, "accounts": 0.3, "account?id=H1": 0.5}
CLUSTER = """
[cluster]
dir = .
key_file = cluster.key
admin_key_file = admin.key
accounts = accounts.csv
instruments = instruments.csv
positions = positions.csv
clock = wall
[operator li]
role = admin
key_file = li.key
[process engine]
cpu = {core}
[process market]
spin = 0
[front]
process = engine
listen = shm://{tag}-front
[core]
process = engine
listen = shm://{tag}-core
admin = shm://{tag}-admin
[gateway]
process = engine
[venue]
address = {exchange}
[exchange]
process = market
listen = {exchange}
control = shm://{tag}-exchange
[feed]
process = market
publish = shm://{tag}-ticks
[source]
pipe = ticks.pipe
"""


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def write_cluster(folder: Path, tag: str, core: int) -> None:
    header = "symbol,exchange,multiplier,price_tick,margin,open_fee,close_fee,close_today_fee,day_hours,pre_settle\n"
    (folder / "instruments.csv").write_text(f"{header}rb2510,SHFE,10,1,0.1,0,0,0,always,{PRICE}\n")
    holders = [f"H{number}" for number in range(ACCOUNTS)]
    accounts = "".join(f"{each},{random.randint(10**5, 10**6)},{tag}\n" for each in holders)
    (folder / "accounts.csv").write_text("id,cash,secret\n" + accounts)
    positions = "".join(f"{each},rb2510,long,10,{PRICE}\n" for each in holders)
    (folder / "positions.csv").write_text("account,symbol,side,lots,price\n" + positions)
    for name in ("cluster", "admin", "li"):
        (folder / f"{name}.key").write_text(name + tag)
    (folder / "cluster.ini").write_text(CLUSTER.format(tag=tag, core=core, exchange=free_address()))
    os.mkfifo(folder / "ticks.pipe")


class Page:
    def __init__(self, address: str, password: str) -> None:
        self.link = http.client.HTTPConnection(address)
        login = json.dumps({"name": "li", "password": password})
        self.link.request("POST", "/api/login", login, {"Content-Type": "application/json"})
        answer = self.link.getresponse()
        self.headers = {"Cookie": answer.headers["Set-Cookie"], "X-Tickwire-Token": json.load(answer)["token"]}

    def get(self, path: str) -> bytes:
        self.link.request("GET", f"/api/{path}", headers=self.headers)
        return self.link.getresponse().read()

    def stay_open(self) -> None:
        due = {path: time.monotonic() + random.uniform(0, interval) for path, interval in ASKED.items()}
        while True:
            path = min(due, key=due.__getitem__)
            time.sleep(max(due[path] - time.monotonic(), 0))
            due[path] = time.monotonic() + ASKED[path]
            self.get(path)


def keep_pages_open(address: str, password: str) -> None:
    for page in [Page(address, password) for _ in range(PAGES)]:
        threading.Thread(target=page.stay_open).start()


def send_orders(tag: str) -> None:
    with Trader(f"front=shm://{tag}-front spin=0") as trader:
        trader.login("H0", tag, 60)
        while True:
            trader.order("rb2510", Side.BUY, Offset.OPEN, 1, PRICE - 100, OrderFlags.FAK)
            while trader.poll(0.002):
                continue


def move(pipe: BinaryIO, price: int) -> None:
    pipe.write(f"rb2510,{time.time_ns()},{price},{price},{price + 1},{time.monotonic_ns() // 10**7}\n".encode())


def time_moves(pipe: BinaryIO, page: Page) -> list[float]:
    """From the tick to the answer that has it, asking as often as the page does."""
    waits = []
    for step in range(1, MOVES + 1):
        began = time.monotonic()
        move(pipe, PRICE + step)
        time.sleep(random.uniform(0, ASKED["accounts"]))
        while json.loads(page.get("accounts"))["rows"][0]["open_profit"] != 100 * step:
            time.sleep(ASKED["accounts"])
        waits.append(time.monotonic() - began)
    return waits


def order_p50(program: Path, folder: Path, pipe: BinaryIO) -> Any:
    command = [str(program), "top", str(folder / "cluster.ini"), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as top:
        while top.poll() is None:
            move(pipe, PRICE + random.randint(0, 9))
            time.sleep(0.5)
        return json.loads(top.communicate()[0])["latency_ns"]["order_path"]["p50"]


def measure(stack: ExitStack, program: Path) -> None:
    """The engine has the last core to itself, and all else shares the first."""
    folder, tag = Path(stack.enter_context(tempfile.TemporaryDirectory())), secrets.token_hex(8)
    cores, address = sorted(os.sched_getaffinity(0)), free_address()
    write_cluster(folder, tag, cores[-1])
    os.sched_setaffinity(0, cores[:1])
    for command, *words in (["node", "engine"], ["node", "market"], ["console", "--listen", address]):
        child = stack.enter_context(subprocess.Popen([program, command, folder / "cluster.ini", *words]))
        stack.callback(child.terminate)
    pipe = stack.enter_context((folder / "ticks.pipe").open("r+b", buffering=0))
    pipe.write(b"symbol,time,last,bid,ask,volume\n")
    time.sleep(5)
    orders = multiprocessing.Process(target=send_orders, args=[tag])
    pages = multiprocessing.Process(target=keep_pages_open, args=[address, "li" + tag])
    for helper in (orders, pages):
        helper.start()
        stack.callback(helper.kill)
    waits = time_moves(pipe, Page(address, "li" + tag))
    print(
        f"A price move is listed after {statistics.median(waits):.2f} s, and at worst {max(waits):.2f} s. Target: 1 s."
    )
    rounds: dict[signal.Signals, list[int]] = {signal.SIGSTOP: [], signal.SIGCONT: []}
    for _ in range(ROUNDS):
        for state, times in rounds.items():
            child.send_signal(state)
            times.append(order_p50(program, folder, pipe))
    alone, watched = rounds.values()
    ratio = statistics.median(mine / other for mine, other in zip(watched, alone))
    print(f"Order path p50: {statistics.median(watched)} ns with {PAGES} pages open, and {statistics.median(alone)} ns")
    print(f"with no console: {ratio:.3f}x. Target: 1.05x.")


if __name__ == "__main__":
    os.umask(0o077)
    with ExitStack() as cleanup:
        measure(cleanup, Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve() / "tickwire")
