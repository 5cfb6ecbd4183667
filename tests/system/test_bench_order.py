"""`tickwire bench order` measures both transports on the same orders. Nothing here depends on their speed."""

from harness import tickwire_json


def test_both_transports_time_the_same_orders():
    result = tickwire_json("bench", "order", "--limit", 300, "--rounds", 1, "--paced")
    ours, tcp = result["latency_ns"]["order_path"], result["latency_ns"]["tcp_order_path"]
    assert (result["transport"], result["emulated"]) == ("shm", False)
    assert ours["samples"] == tcp["samples"] > 0
    assert 0 < ours["p50"] <= ours["p99"] <= ours["max"]
    assert result["ratio"]["p50"] > 0
    assert result["burst"]["latency_ns"]["samples"] > 0
    assert 0 < result["after_quiet"]["latency_ns"]["samples"] <= 25
