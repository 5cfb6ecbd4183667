"""The rows that the product's own benchmarks measure. Each group first yields its rows, then measures them."""

from __future__ import annotations

import os
from typing import Any

from .messaging import Group
from .programs import Bench, run_json
from .rows import Missing, Row, Target


def own_bench(bench: Bench, *arguments: object) -> Any:
    return run_json([bench.built("tickwire"), "bench", *arguments, "--json"], 600)


def tick_files() -> list[str]:
    """As `make run` reads them: TICKS is one file, or several with spaces between them."""
    ticks = os.environ.get("TICKS", "")
    return [ticks] if os.path.isfile(ticks) else ticks.split()


def input_options() -> list[str]:
    instruments = os.environ.get("INSTRUMENTS", "")
    options = [word for file in tick_files() for word in ("--ticks", file)]
    return options + (["--instruments", instruments] if instruments else [])


def order(bench: Bench) -> Group:
    limits = {"p50": 0.05, "p99": 0.10}
    against_tcp = {key: Row(f"order path, {key} / the same on tcp", "ns", Target("<=", limits[key])) for key in limits}
    burst = Row("order path in a 10x burst, p99 / the usual rate", "ns", Target("<=", 1.5))
    quiet = Row("first order after 100 ms of quiet, p50 / busy", "ns", Target("<=", 2))
    yield [*against_tcp.values(), burst, quiet]
    found = own_bench(bench, "order", "--paced", "--rounds", 1 if bench.quick else 3, *input_options())
    ours, tcp = found["latency_ns"]["order_path"], found["latency_ns"]["tcp_order_path"]
    note = ", ".join(map(os.path.basename, tick_files())) or "generated ticks"
    for key, row in against_tcp.items():
        row.record(ours[key], tcp[key], found["ratio"][key], note)
    part = found["burst"]
    burst.record(part["latency_ns"]["p99"], part["usual_latency_ns"]["p99"], part["ratio"])
    quiet.record(found["after_quiet"]["latency_ns"]["p50"], ours["p50"], found["after_quiet"]["ratio"])


def fix(bench: Bench) -> Group:
    jobs = {"encode_order": "encode an order", "parse_report": "parse a report"}
    rows = {key: Row(f"FIX, {job}: speed / QuickFIX", "ns", Target(">=", 15)) for key, job in jobs.items()}
    yield list(rows.values())
    bench.package("libquickfix-dev")
    found = run_json([bench.built("tests/trade/fix/quickfix/fix_speed")])
    for key, row in rows.items():
        row.record(found[key]["tickwire_ns"], found[key]["quickfix_ns"], found[key]["ratio"])


def commit(bench: Bench) -> Group:
    row = Row("replicated commit, two members on shm / link round trip", "ns", Target("<=", 2))
    yield [row]
    found = run_json([bench.built("tests/bus/bus_measure_commit")])
    row.record(found["commit_ns"], found["link_round_trip_ns"], found["ratio"])


def resume(bench: Bench) -> Group:
    row = Row("pause after a TCP reset, p50 / ZeroMQ", "ms", Target("<=", 0.02))
    yield [row]
    found = own_bench(bench, "resume", "--resets", 2 if bench.quick else 15)
    ours, theirs = found["tickwire"], found["zeromq"]
    if not theirs:
        raise Missing("libzmq.so.5 is not installed")
    note = f"messages lost: {ours['lost']}, and {theirs['lost']} by ZeroMQ"
    row.record(ours["pause_ms"]["p50"], theirs["pause_ms"]["p50"], found["ratio"], note)


def failover(bench: Bench) -> Group:
    row = Row("failover, p50 / one etcd swap", "ms", Target("<=", 5))
    yield [row]
    found = own_bench(bench, "failover", "--kills", 2 if bench.quick else 21)
    row.record(found["failover_ms"]["p50"], found["swap_ms"]["p50"], found["ratio"])


def partitions(bench: Bench) -> Group:
    row = Row("orders, two partitions / one", "M/s", Target(">=", 1.8))
    yield [row]
    found = own_bench(bench, "partitions", "--rounds", 1 if bench.quick else 9)
    row.record(found["orders_per_s"]["two"] / 1e6, found["orders_per_s"]["one"] / 1e6, found["ratio"])
