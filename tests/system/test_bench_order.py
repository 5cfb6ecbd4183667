"""`tickwire bench order` measures both transports on the same orders. Nothing here depends on their speed."""

import os

import pytest
from harness import tickwire, tickwire_json


def test_both_transports_time_the_same_orders():
    result = tickwire_json("bench", "order", "--limit", 300, "--rounds", 1, "--paced")
    ours, tcp = result["latency_ns"]["order_path"], result["latency_ns"]["tcp_order_path"]
    assert (result["transport"], result["emulated"]) == ("shm", False)
    assert ours["samples"] == tcp["samples"] > 0
    assert 0 < ours["p50"] <= ours["p99"] <= ours["max"]
    assert result["ratio"]["p50"] > 0
    assert result["burst"]["latency_ns"]["samples"] > 0
    assert 0 < result["after_quiet"]["latency_ns"]["samples"] <= 25


def test_rehearsals_leave_no_trace_in_the_journal(tmp_path):
    """A spinning strategy rehearses in the gaps between ticks, and a sleeping one does not."""
    ticks = tmp_path / "ticks.csv"
    rows = [f"rb2505,20250107,09:31:00.{i * 20:03},1000,1000,1000,1,1" for i in range(20)]
    ticks.write_text("\n".join(["symbol,date,time,lastPrice,bidPrice1,askPrice1,bidVolume1,askVolume1", *rows]))
    result = tickwire_json("run", "--ticks", ticks, "--speed", 1, "--wait", "spin", "--dir", tmp_path / "day")
    orders = tickwire_json("journal", "dump", tmp_path / "day", "--type", "order")["entries"]
    assert result["reconciled"]
    assert 0 < len(orders) == result["orders"] + result["rejected"] <= 20
    assert [order["fields"]["lots"] for order in orders] == [1] * len(orders)


def test_a_replicated_order_takes_three_hops():
    """The standby front and gateway come first in its cluster file, and either would add a hop."""
    paths = tickwire_json("bench", "order", "--count")["paths"]
    hops = {name: path["hops"] for name, path in paths.items()}
    assert hops == {"one_core": 1, "three_cores": 3, "three_cores_spread": 5}
    one, three = paths["one_core"]["instructions"], paths["three_cores"]["instructions"]
    if one is None:
        pytest.skip("no process may be stepped here, so only the hops were counted")
    assert 500 < one < three <= 4 * one


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_every_load_has_its_orders_timed():
    loads = tickwire_json("bench", "order", "--loaded", "--rounds", 1, "--orders", 3)["loads"]
    assert {load["latency_ns"]["samples"] for load in loads.values()} == {3}
    assert (loads["holders"]["beside"], loads["replicated"]["beside"]) == ("ticks", "alone")
    assert loads["holders"]["ratio"]["p99"] > 0 and loads["ctp"]["ratio"]["p50"] > 0


@pytest.mark.parametrize("options", [("--loaded", "--paced"), ("--count", "--rounds", 2), ("--orders", 5)])
def test_options_of_another_mode_are_refused(options):
    assert options[0] in tickwire("bench", "order", *options, status=2).stderr
