#!/usr/bin/python3 -B
"""Times 'fabric check' on 2,048 simulated hosts against ibnetdiscover plus ibqueryerrors, in turns."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))
from fabric_kit import Plan  # type: ignore
from ibsim import Fabric  # type: ignore

HOSTS, ROUNDS = 2048, 3


def seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def measure(fabric: Fabric, plan: Plan) -> tuple[float, float, float]:
    def check(*options: object) -> float:
        return seconds(lambda: fabric.tickwire(plan.standby, "fabric", "check", *options))

    tools = seconds(lambda: [fabric.run(plan.standby, name) for name in ("ibnetdiscover", "ibqueryerrors")])
    return tools, check(), check("--plan", plan.folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(Path(folder), HOSTS, "--switch-ports", 80)
        with Fabric(folder, plan.topology) as fabric:
            plan.start_managers(fabric)
            rounds = [measure(fabric, plan) for _ in range(ROUNDS)]
    for i, name in enumerate(("ibnetdiscover + ibqueryerrors", "fabric check", "fabric check --plan")):
        ratio = statistics.median(times[i] / times[0] for times in rounds)
        print(f"{name:30} {statistics.median(times[i] for times in rounds):6.2f} s {ratio:5.2f}x")


if __name__ == "__main__":
    main()
