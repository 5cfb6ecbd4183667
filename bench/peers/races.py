"""Runs the programs made from race.c, and compares their contenders round by round."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from .programs import OWN_NETWORK, Bench, Command, run
from .rows import Row

# Where a ring falls in physical memory changes its speed, so a race is several launches.
LAUNCHES, ROUNDS = 7, 20
# From p0 to p99.99, evenly spaced in nines.
CURVE_PERCENTS = [100 - 100 / 10 ** (step / 10) for step in range(41)]

Rounds = list[list[float]]  # each round's samples, sorted


def percentile(ordered: Sequence[float], percent: float) -> float:
    return ordered[round((len(ordered) - 1) * percent / 100)]


def read_rounds(data: bytes, names: Sequence[str]) -> dict[str, Rounds]:
    rounds: dict[str, Rounds] = {name: [] for name in names}
    at = 0
    while at < len(data):
        for name in names:
            (count,) = struct.unpack_from("I", data, at)
            rounds[name].append(sorted(array("f", data[at + 4 : at + 4 + 4 * count])))
            at += 4 + 4 * count
    return rounds


def race(
    bench: Bench, program: Path, mode: str, size: int, names: Sequence[str], inside: Command = OWN_NETWORK
) -> dict[str, Rounds]:
    samples, data = bench.out / "samples", b""
    for _ in range(1 if bench.quick else LAUNCHES):
        run([program, samples, mode, size, 3 if bench.quick else ROUNDS, *bench.cores, *names], 60, inside)
        data += samples.read_bytes()
        samples.unlink()
    return read_rounds(data, names)


def paired(ours: Sequence[float], other: Sequence[float]) -> tuple[float, float, float]:
    """The median of each, and the median of their ratios."""
    return median(ours), median(other), median(a / b for a, b in zip(ours, other))


def each_round(rounds: Rounds, percent: float) -> list[float]:
    return [percentile(samples, percent) for samples in rounds]


def record_latency(row: Row, rounds: dict[str, Rounds], ours: str, others: Sequence[str], percent: float) -> str:
    """Compares with whichever of `others` does best against us, and gives its name."""
    results = {name: paired(each_round(rounds[ours], percent), each_round(rounds[name], percent)) for name in others}
    best = max(others, key=lambda name: results[name][2])
    row.record(*results[best], note=f"best: {best}" if len(others) > 1 else "")
    return best


def record_rate(row: Row, rounds: dict[str, Rounds], others: Sequence[str]) -> None:
    millions = {name: [1000 / each_ns for (each_ns,) in samples] for name, samples in rounds.items()}
    results = {name: paired(millions["shm"], millions[name]) for name in others}
    best = min(others, key=lambda name: results[name][2])
    rest = "".join(f"; {name} {results[name][2]:.2f}x" for name in others if name != best)
    row.record(*results[best], note=f"best: {best}{rest}" if rest else "")


def keep_curve(bench: Bench, mode: str, label: str, rounds: Rounds) -> None:
    pooled = sorted(sample for samples in rounds for sample in samples)
    bench.curves.setdefault(mode, {})[label] = [(percent, percentile(pooled, percent)) for percent in CURVE_PERCENTS]
