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
