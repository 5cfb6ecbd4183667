"""What the exchange and a strategy see while a role fails over on one machine, and `bench failover`."""

import os
import signal
import subprocess

import pytest
from etcd import Etcd
from fix_tap import FixTap
from harness import PROGRAM, tickwire, tickwire_json
from platform_kit import wait_for
from replicas_kit import HOSTS, live, replicated
from trader_kit import CANCELLED, QUEUED, Trader

CORES = [f"core-{host}" for host in HOSTS]


def log_in(platform):
    fronts = [f"front={platform.sections[f'front front-{host}']['listen']}?peer_timeout=500ms" for host in "ab"]
    return Trader(" ".join([*fronts, "spin=0"])).login("A1")


def assert_one_unbroken_session(tap, orders):
    """Nothing was numbered twice, the session was never reset, and each order went out once."""
    fresh = [each for each in tap.messages() if each.get(43) != "Y"]
    numbers = [int(each[34]) for each in fresh]
    assert numbers == sorted(set(numbers))
    assert all(each.get(141) != "Y" for each in fresh[1:])
    sent = {(each[526], each[11], each[34]) for each in tap.messages() if each[35] == "D"}
    assert sorted(int(request) for request, _, _ in sent) == orders


def test_a_standby_gateway_goes_on_with_the_next_sequence_number(tmp_path):
    with live(tmp_path, failure_timeout="600s") as platform, FixTap(platform, hide_hang_ups=True) as tap:
        platform.start("core-a", "core-b", "core-c", "front-a", "front-b", "market", "gateway-a")
        platform.wait_status(lambda status: status["healthy"] and status["partitions"][0]["trading_day"], "a tick")
        platform.start("gateway-b").wait_partition(gateways=2)
        with log_in(platform) as trader:
            orders = [trader.reach(QUEUED).order for _ in range(3)]
            before = tap.messages()
            platform.kill("gateway-a")
            platform.wait_partition(gateways=1)
            wait_for(lambda: tap.messages()[-1]["connection"] != before[-1]["connection"], "the standby's Logon")
            orders.append(trader.reach(QUEUED).order)

        logon = next(each for each in tap.messages() if each["connection"] != before[-1]["connection"])
        assert logon[35] == "A"
        assert [int(each[34]) for each in tap.messages()] == list(range(1, len(tap.messages()) + 1))
        assert_one_unbroken_session(tap, orders)


def test_a_deposed_primary_that_wakes_sends_nothing(tmp_path):
    """It wakes with an order in its queue and a gateway that is connected, while the rest of the cluster is frozen."""
    with (
        Etcd(tmp_path) as etcd,
        live(tmp_path, etcd=etcd.endpoints) as platform,
        FixTap(platform, hide_hang_ups=True) as tap,
    ):
        platform.start(*CORES, "front-a", "front-b", "market", "gateway-a")
        platform.wait_status(lambda status: status["healthy"] and status["partitions"][0]["trading_day"], "a tick")
        with log_in(platform) as trader:
            orders = [trader.reach(QUEUED).order]
            deposed = platform.wait_healthy()["partitions"][0]["primary"]
            frozen, others = [deposed, "gateway-a"], [*(set(CORES) - {deposed}), "gateway-b"]
            for name in frozen:
                platform.signal(name, signal.SIGSTOP)
            orders.append(trader.order())
            platform.start("gateway-b")
            trader.expect(order=orders[-1], state=QUEUED)

            for name in others:
                platform.signal(name, signal.SIGSTOP)
            etcd.processes[0].send_signal(signal.SIGSTOP)
            before = tap.fresh_orders()
            for name in frozen:
                platform.signal(name, signal.SIGCONT)
            orders.append(trader.order())
            while "too_few_members" not in str(platform.status()["partitions"][0]["cores"]):
                trader.poll()
            wait_for(lambda: platform.status()["partitions"][0]["primary"] is None, "the old primary to step back")
            assert tap.fresh_orders() == before

            etcd.processes[0].send_signal(signal.SIGCONT)
            for name in others:
                platform.signal(name, signal.SIGCONT)
            trader.expect(order=orders[-1], state=QUEUED)
        assert_one_unbroken_session(tap, orders)


def test_frozen_fronts_and_gateways_are_replaced(tmp_path):
    with live(tmp_path) as platform, FixTap(platform, hide_hang_ups=True) as tap:
        platform.open_market()
        orders = []
        with log_in(platform) as trader:
            for host in "aba":
                platform.wait_partition(fronts=2, gateways=2)
                for number in (signal.SIGSTOP, signal.SIGCONT):
                    platform.signal(f"front-{host}", number)
                    platform.signal(f"gateway-{host}", number)
                    orders.append(trader.reach(QUEUED).order)
        assert platform.wait_partition(working_orders=len(orders))["orders"] == len(orders)
        assert len({each["connection"] for each in tap.messages()}) >= 3


def test_a_gateway_without_a_primary_frees_the_session_for_its_standby(tmp_path):
    with live(tmp_path) as platform, FixTap(platform, hide_hang_ups=True) as tap:
        platform.open_market()
        for name in CORES:
            platform.signal(name, signal.SIGSTOP)
        wait_for(lambda: not tap.open_connections, "the gateway to hang up")
        for name in CORES:
            platform.signal(name, signal.SIGCONT)
        with log_in(platform) as trader:
            assert_one_unbroken_session(tap, [trader.reach(QUEUED).order])


def test_handovers_under_load_keep_the_connection_and_every_order(tmp_path):
    with live(tmp_path, failure_timeout="600s") as platform, FixTap(platform, hide_hang_ups=True) as tap:
        platform.open_market()
        orders = []
        with log_in(platform) as trader:
            for successor in CORES[1:] + CORES:
                command = [PROGRAM, "admin", "handover", platform.file, successor, "--timeout", "90s"]
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as handover:
                    while handover.poll() is None:
                        burst = [trader.order(price=11500 + 5 * step, flags=1) for step in range(10)]
                        trader.expect(request=burst[-1])
                        orders += burst
                        if len(orders) % 200 == 0:  # Or a slow exchange would leave the account no funds.
                            trader.expect(order=burst[-1], state=CANCELLED)
                        del trader.reports[:]
                    assert f"{successor} is the primary" in handover.stdout.read()
            orders.append(trader.reach(QUEUED).order)
        assert platform.wait_healthy()["partitions"][0]["epoch"] == 6
        assert len({each["connection"] for each in tap.messages()}) == 1
        assert_one_unbroken_session(tap, orders)


@pytest.mark.parametrize("starts_etcd", [True, False])
def test_bench_failover(tmp_path, starts_etcd):
    with Etcd(tmp_path) as etcd:
        (scratch := tmp_path / "scratch").mkdir()
        options = () if starts_etcd else ("--etcd", etcd.endpoints, "--transport", "tcp")
        result = tickwire_json("bench", "failover", "--kills", 3, *options, env=os.environ | {"TMPDIR": str(scratch)})
    assert (result["kills"], result["transport"]) == (3, "shm" if starts_etcd else "tcp")
    assert 0 < result["failover_ms"]["p50"] <= result["failover_ms"]["max"]
    assert float(result["ratio"]) == pytest.approx(float(result["failover_ms"]["p50"] / result["swap_ms"]["p50"]), 0.02)
    assert not list(scratch.iterdir())


def test_bench_failover_says_when_there_is_no_etcd(tmp_path):
    assert "etcd is not in PATH" in tickwire("bench", "failover", status=2, env={"PATH": str(tmp_path)}).stderr
    with replicated(tmp_path) as platform:
        closed = f"http://127.0.0.1:{platform.port()}"
        assert f"etcd at {closed}" in tickwire("bench", "failover", "--etcd", closed, status=2).stderr
