"""Instructions for one order, cancel and fill in the core, counted by callgrind. Nothing is timed."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("TICKWIRE_BUILD", Path(__file__).resolve().parents[4] / "build"))
# 800 to check, journal and apply an order, and 850 with every limit on, less the journal's 150.
ORDER_BUDGETS = {False: 650, True: 700}


@functools.cache
def cost(accounts, instruments, working, limits):
    """Instructions for each call of counted_order and its kin, with all that they call."""
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile"
        command = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--compress-strings=no", "--compress-pos=no"]
        command += [f"--callgrind-out-file={profile}", BUILD / "tests/trade/state/counter/core_order_cost"]
        command += map(str, (accounts, instruments, working, int(limits)))
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        calls = re.findall(r"^cfn=counted_([a-z]+).*\ncalls=(\d+) .*\n\d+ (\d+)$", profile.read_text(), re.MULTILINE)
    counts = {}
    for kind in ("order", "cancel", "fill", "mark"):
        made = [(int(times), int(instructions)) for name, times, instructions in calls if name == kind]
        counts[kind] = sum(instructions for _, instructions in made) / sum(times for times, _ in made)
    print(f"{accounts} accounts, {instruments} instruments, {working} working, limits {limits}: {counts}")
    return counts


@pytest.mark.parametrize("limits", [False, True])
def test_an_order_is_within_its_budget(limits):
    assert 100 < cost(1, 1, 0, limits)["order"] <= ORDER_BUDGETS[limits]


@pytest.mark.parametrize("kind", ["order", "cancel", "fill"])
@pytest.mark.parametrize(("accounts", "instruments"), [(10_000, 1_000), (1, 1)])
def test_a_million_working_orders_cost_little_more_than_none(accounts, instruments, kind):
    assert cost(accounts, instruments, 1_000_000, False)[kind] <= 1.5 * cost(1, 1, 0, False)[kind]


def test_a_mark_costs_the_same_whatever_the_holders():
    """The fills leave some 2,000 of the accounts with the one contract."""
    assert cost(10_000, 1, 0, False)["mark"] <= 1.05 * cost(1, 1, 0, False)["mark"] <= 300
