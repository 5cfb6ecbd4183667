"""Times a tick from a plug-in's callback to a spinning strategy, beside a bare shm feed: bench/tick_hop.py [BUILD]"""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CLUSTER = """
[cluster]
dir = .
key_file = cluster.key
accounts = accounts.csv
instruments = instruments.csv
[process engine]
spin = 0
[process market]
spin = 0
[front]
process = engine
listen = shm://{tag}-front
[core]
process = engine
listen = shm://{tag}-core
[venue]
address = 127.0.0.1:1
[feed]
process = market
publish = shm://{tag}-ticks
[source]
plugin = {programs}/libtick_hop_plugin.so
address = shm://{tag}-bare
"""
TARGET = 2


def write_cluster(folder: Path, tag: str, programs: Path) -> None:
    contracts = "".join(f"ru{1000 + i},SHFE,10,5,0.09,0,0,0,always\n" for i in range(900))
    header = "symbol,exchange,multiplier,price_tick,margin,open_fee,close_fee,close_today_fee,day_hours\n"
    (folder / "instruments.csv").write_text(header + contracts)
    (folder / "accounts.csv").write_text(f"id,cash,secret\nA1,0,{tag}\n")
    (folder / "cluster.key").write_text(secrets.token_hex(16))
    (folder / "cluster.ini").write_text(CLUSTER.format(tag=tag, programs=programs))


def measure(build: Path, folder: Path) -> list[list[int]]:
    """The strategy has the last core to itself, and all else shares the first."""
    tag, programs, cores = secrets.token_hex(8), build / "tests/trade/roles/feed", sorted(os.sched_getaffinity(0))
    write_cluster(folder, tag, programs)
    os.sched_setaffinity(0, cores[:1])
    nodes = [
        subprocess.Popen([build / "tickwire", "node", folder / "cluster.ini", each]) for each in ("engine", "market")
    ]
    options = f"front=shm://{tag}-front feed=shm://{tag}-ticks wait=spin"
    environment = {**os.environ, "TICKWIRE_OPTIONS": options, "TICKWIRE_ACCOUNT": "A1", "TICKWIRE_SECRET": tag}
    command = ["taskset", "-c", str(cores[-1]), str(programs / "tick_hop_strategy"), f"shm://{tag}-bare"]
    try:
        lines = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=120
        ).stdout
    finally:
        nodes[0].terminate()
        nodes[1].kill()
        for node in nodes:
            node.wait()
    return [sorted(map(int, line.split())) for line in lines.splitlines()]


def main() -> None:
    os.umask(0o077)
    with tempfile.TemporaryDirectory() as folder:
        rounds = measure(Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve(), Path(folder))
    for name, share in ("p50", 0.5), ("p99", 0.99):
        ours, bare = ([each[int(len(each) * share)] for each in rounds[first::2]] for first in (0, 1))
        ratio = statistics.median(mine / theirs for mine, theirs in zip(ours, bare))
        print(f"{name}: {statistics.median(ours):.0f} ns, beside {statistics.median(bare):.0f} ns: {ratio:.2f}x")
    print(f"The target is {TARGET}x at p50.")


if __name__ == "__main__":
    main()
