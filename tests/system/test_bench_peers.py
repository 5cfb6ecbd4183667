"""`make bench`'s arithmetic and reporting. No figure is judged."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TICKWIRE_BUILD", ROOT / "build"))
sys.path.insert(0, str(ROOT))

from bench.peers import races, rows  # noqa: E402

needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")


def bench(build, out, *names):
    command = [sys.executable, "-B", "-m", "bench.peers", "--quick", "--build", build, "--out", out, *names]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def saved_rows(out):
    return json.loads((out / "results.json").read_text())["rows"]


def test_a_row_takes_the_median_of_paired_ratios_against_the_best_peer():
    rounds = [(100, 400, 50), (600, 2400, 300), (200, 800, 1000)]
    data = b"".join(struct.pack("If", 1, ns) for each in rounds for ns in each)
    samples = races.read_rounds(data, ["shm", "slow", "fast"])
    latency, rate = rows.Row("", "ns", rows.Target("<=", 1)), rows.Row("", "M/s", rows.Target(">=", 0.5))
    assert races.record_latency(latency, samples, "shm", ["slow", "fast"], 50) == "fast"
    assert (latency.ours, latency.other, latency.result, latency.status) == (200, 300, 2, "MISSED")
    races.record_rate(rate, samples, ["slow", "fast"])
    assert (rate.ours, rate.result, rate.status) == (5, 0.5, "met")


@needs_two_cores
def test_a_race_gives_a_table_json_and_a_chart(tmp_path):
    done = bench(BUILD, tmp_path, "ring")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [row["result"] > 0 for row in saved_rows(tmp_path)] == [True] * 3
    assert (tmp_path / "results.md").read_text() in done.stdout
    assert len(ElementTree.parse(tmp_path / "latency.svg").findall(".//{*}polyline")) == 4


@needs_two_cores
def test_missing_and_failing_programs_keep_their_rows(tmp_path):
    (tmp_path / "tickwire").write_text("#!/bin/sh\necho 'no | luck' >&2; exit 3\n")
    (tmp_path / "tickwire").chmod(0o755)
    done = bench(tmp_path, tmp_path, "commit,failover")
    assert done.returncode == 1
    assert [row["status"] for row in saved_rows(tmp_path)] == ["missing", "failed"]
    assert "status 3: no \\| luck" in done.stdout


def test_an_unknown_group_is_refused(tmp_path):
    done = bench(BUILD, tmp_path, "rnig")
    assert done.returncode == 2
    assert "no rows 'rnig'; choose from ring, " in done.stderr
