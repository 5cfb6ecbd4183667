"""Measures Tickwire beside its peers, and writes results.md, results.json and latency.svg.

The exit status is 1 if a program failed. A missed target or a missing peer is only reported.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import chart, messaging, trading
from .programs import ROOT, Bench
from .rows import Failed, Missing, Row, table

GROUPS: dict[str, Callable[[Bench], messaging.Group]] = {
    "ring": messaging.ring,
    "ucx": messaging.ucx,
    "ucx-debian": messaging.ucx_debian,
    "iceoryx": messaging.iceoryx,
    "zeromq": messaging.zeromq,
    "tcp": messaging.tcp,
    "udp": messaging.udp,
    "encryption": messaging.encryption,
    "rdma": messaging.rdma,
    "perftest": messaging.perftest,
    "order": trading.order,
    "fix": trading.fix,
    "commit": trading.commit,
    "resume": trading.resume,
    "failover": trading.failover,
    "partitions": trading.partitions,
}


def measure(bench: Bench, name: str) -> list[Row]:
    start_s = time.monotonic()
    group = GROUPS[name](bench)
    rows = next(group)
    try:
        next(group, None)
    except (Missing, Failed, KeyError, ValueError) as error:
        cause = error if isinstance(error, (Missing, Failed)) else Failed(f"unexpected output: {error!r}")
        for row in rows:
            row.give_up(cause)
    print(f"{name}: {time.monotonic() - start_s:.0f} s", file=sys.stderr)
    return rows


def describe_machine(cores: list[int]) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, cores {cores[0]} and {cores[1]}, Linux {platform.release()}"


def write_results(bench: Bench, groups: dict[str, list[Row]]) -> str:
    machine = describe_machine(bench.cores)
    notes = [
        f"{machine}. Each result is a median of paired ratios, so it need not be the ratio of the two medians.",
        "EMULATED rows ran on Soft-RoCE in QEMU. No row comes from an RDMA card.",
        *(["A quick run only shows that the rows work. Its figures are not to be quoted."] if bench.quick else []),
        *(f"- {name} {version}" for name, version in bench.versions.items()),
    ]
    report = table([row for rows in groups.values() for row in rows]) + "\n" + "\n".join(notes) + "\n"
    document = {
        "format": 1,
        "machine": machine,
        "quick": bench.quick,
        "versions": bench.versions,
        "rows": [row.as_json(name) for name, rows in groups.items() for row in rows],
        "percentiles_ns": bench.curves,
    }
    (bench.out / "results.md").write_text(report, encoding="utf-8")
    (bench.out / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    (bench.out / "latency.svg").unlink(missing_ok=True)
    if bench.curves:
        caption = f"All samples. Each peer is from its own race, so the far tails are not paired. {machine}."
        (bench.out / "latency.svg").write_text(chart.svg(bench.curves, caption), encoding="utf-8")
    return report


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"only these groups of rows: {', '.join(GROUPS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder (build)")
    parser.add_argument("--out", type=Path, help="where the results go (bench, in the build folder)")
    parser.add_argument("--quick", action="store_true", help="a few rounds, to see that the rows work")
    arguments = parser.parse_args()
    names = " ".join(arguments.rows).replace(",", " ").lower().split() or list(GROUPS)
    for name in names:
        if name not in GROUPS:
            parser.error(f"there are no rows '{name}'; choose from {', '.join(GROUPS)}")
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("two cores are needed, and only one is allowed")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the peers are ended too
    build = arguments.build.resolve()
    bench = Bench(build, (arguments.out or build / "bench").resolve(), arguments.quick, cores)
    bench.out.mkdir(parents=True, exist_ok=True)
    groups = {name: measure(bench, name) for name in dict.fromkeys(names)}
    print(f"\n{write_results(bench, groups)}\nSaved in {bench.out}")
    return int(any(row.status == "FAILED" for rows in groups.values() for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
