"""The Arm program, under qemu-user, beside the native one. harness.PROGRAM is the Arm one here."""

import harness
import platform_kit
from cluster_shapes import positions, use_cores, wait_archived
from harness import BUILD, tickwire, tickwire_json
from platform_kit import Platform
from trader_kit import FILLED, TRADES, log_in

ARM, NATIVE = harness.PROGRAM, BUILD / "tickwire"
# What follows the wall clock or chance: sessions' timers, FIX time stamps and logins.
UNREPEATABLE = ("venue", "epoch", "login", "visit")


def test_the_same_day_gives_the_same_records_and_statement(tmp_path, monkeypatch):
    assert ARM != NATIVE
    days = []
    for writer, reader in (ARM, NATIVE), (NATIVE, ARM):
        folder = tmp_path / str(len(days))
        monkeypatch.setattr(harness, "PROGRAM", writer)
        result = tickwire_json("run", "--limit", 300, "--dir", folder)
        assert result["reconciled"] and result["fills"] > 0
        monkeypatch.setattr(harness, "PROGRAM", reader)
        tickwire("journal", "verify", folder)
        entries = tickwire_json("journal", "dump", folder)["entries"]
        records = [(each["type"], each["fields"]) for each in entries if not each["type"].startswith(UNREPEATABLE)]
        days.append((tickwire("statement", folder, "--json").stdout, records))
    assert days[0] == days[1]


def test_arm_and_native_cores_replicate_one_log(tmp_path, monkeypatch):
    """Over TCP. The front is Arm too, and the strategy, the gateway and the feed are native."""
    monkeypatch.setattr(harness, "PROGRAM", NATIVE)
    with Platform(tmp_path) as platform:
        cores = use_cores(platform, 2)
        platform.sections["cluster"] |= {"min_insync": "2", "failure_timeout": "30s", "order_age": "600s"}
        for core in cores:
            for key in "listen", "replicate":
                platform.sections[f"core {core}"][key] = f"tcp://127.0.0.1:{platform.port()}"
        for program, names in (ARM, ("core-a", "front")), (NATIVE, ("core-b", "gateway", "exchange", "feed")):
            monkeypatch.setattr(platform_kit, "PROGRAM", program)
            platform.start(*names)
        platform.wait_status(lambda status: status["healthy"] and status["partitions"][0]["trading_day"], "a tick")
        with log_in(platform) as trader:
            for core in cores:
                if platform.wait_healthy()["partitions"][0]["primary"] != core:
                    platform.admin("handover", core)
                trader.reach(FILLED, price=TRADES, lots=2)
        platform.stop("feed")
        wait_archived(platform)
        platform.stop()
    assert positions(platform) == {("A1", "long"): 4}
    logs = [b"".join(path.read_bytes() for path in sorted(tmp_path.glob(f"cores/{core}/*.log"))) for core in cores]
    shared = min(map(len, logs))
    assert logs[0][:shared] == logs[1][:shared] and logs[0][:shared].count(b"\x01150=F\x01") >= 2
