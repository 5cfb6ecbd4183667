#!/usr/bin/python3 -B
"""Times building the history of one large day, and listing an account's orders against the sqlite3 shell."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("TICKWIRE_BUILD", Path(__file__).resolve().parents[1] / "build"))
DAY, ROUNDS, TARGET_RATIO, TARGET_ORDERS_PER_S = "20181012", 5, 2, 40_000


def cpu_seconds(output: Path, *command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with output.open("wb") as out:
        subprocess.run(command, stdout=out, stderr=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=f"{__doc__} It needs 'make build-tests'.")
    parser.add_argument("--orders", type=int, default=1_000_000)
    parser.add_argument("--accounts", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        core, ours, theirs = Path(name, "core"), Path(name, "ours.csv"), Path(name, "theirs.csv")
        maker = BUILD / "tests/trade/history/history_make_day"
        subprocess.run([maker, core, str(options.orders), str(options.accounts)], check=True)
        rate = options.orders / cpu_seconds(ours, BUILD / "tickwire", "audit", core)
        size = (core / "history.db").stat().st_size / options.orders
        print(f"built at {rate:,.0f} orders a second of CPU (target {TARGET_ORDERS_PER_S:,}), {size:.0f} bytes each")
        columns = "day, time_ns, account, id, symbol, side, offset, flags, lots, price, filled_lots, open_lots, state"
        columns += ", reason, rule, changed_ns, tag, venue_order_id, venue_text"
        query = f"SELECT {columns} FROM orders WHERE day = {DAY} AND account = 'A0'"
        rounds = [
            (
                cpu_seconds(ours, BUILD / "tickwire", "orders", core, "--account", "A0", "--day", DAY, "--csv"),
                cpu_seconds(theirs, "sqlite3", "-csv", "-header", core / "history.db", query),
            )
            for _ in range(ROUNDS)
        ]
        our_rows, their_rows = (path.read_bytes().count(b"\n") - 1 for path in (ours, theirs))
    if our_rows != their_rows:
        sys.exit(f"tickwire listed {our_rows} orders and sqlite3 {their_rows}")
    our_time, their_time = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    print(f"{our_rows:,} rows: tickwire {our_time:.3f} s of CPU, sqlite3 {their_time:.3f} s")
    print(f"{our_time / their_time:.2f}x; the target is {TARGET_RATIO}x")
    return int(our_time > TARGET_RATIO * their_time or rate < TARGET_ORDERS_PER_S)


if __name__ == "__main__":
    sys.exit(main())
