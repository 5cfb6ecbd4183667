"""Several partitions behind several fronts: routing, independence, growth and the benchmark."""

import os

import pytest
from cluster_shapes import add_partition, positions, wait_archived, write_accounts
from fix_tap import FixTap
from harness import SOURCE, tickwire, tickwire_json
from platform_kit import SYMBOL, Platform
from trader_kit import CLOSE_YESTERDAY, FILLED, QUEUED, RESTS, SELL, TRADES, Trader, log_in

ACCOUNTS = [("A1", "ant", 0), ("B1", "bee", 1), ("B2", "bee", 1)]


def log_in_at(platform, front, account):
    return Trader(f"front={platform.shm(front)} spin=0").login(account)


def two_partitions(folder):
    platform = Platform(folder)
    platform.sections["cluster"]["max_orders"] = "1024"
    platform.sections["front second"] = {"listen": platform.shm("second")}
    add_partition(platform, 1)
    write_accounts(platform, ACCOUNTS)
    return platform


def test_an_owner_group_meets_in_its_partition_through_any_front(tmp_path):
    with two_partitions(tmp_path) as platform, FixTap(platform) as tap:
        platform.open_market()
        with log_in(platform, "B1") as b1, log_in_at(platform, "second", "B2") as b2, log_in(platform, "A1") as a1:
            b1.reach(QUEUED, price=12250)
            assert b2.ask(price=12250, side=SELL).why == "self_trade"
            a1.reach(FILLED, price=12250, side=SELL)
            b1.expect(state=FILLED)
            platform.admin("halt", "--partition", "1")
            assert b2.ask().why == "halted"
            a1.reach(QUEUED)
        assert {(order[1], order[49]) for order in tap.orders()} == {("A1", "TW0"), ("B1", "TW1")}
        keys = ("partition", "state", "primary", "accounts", "fronts", "orders", "fills")
        assert [tuple(each[key] for key in keys) for each in platform.status()["partitions"]] == [
            (0, "trading", "core", 1, 2, 2, 1),
            (1, "halted", "core1", 2, 2, 1, 1),
        ]
        text = platform.admin("status", status=1).stdout
        assert "partition 0: trading" in text
        assert "partition 1: halted" in text


def test_a_partition_that_fails_leaves_the_other_trading(tmp_path):
    with two_partitions(tmp_path) as platform, FixTap(platform) as tap:
        platform.open_market()
        with log_in(platform, "A1") as a1, log_in(platform, "B1") as b1:
            b1.reach(FILLED, price=TRADES)
            platform.kill("core1")
            waiting = b1.order(price=TRADES)
            platform.wait_partition(1, state="no primary")
            for _ in range(5):
                a1.reach(FILLED, price=TRADES)
            platform.start("core1")
            b1.expect(order=waiting, state=FILLED)
        wait_archived(platform, 0)
        wait_archived(platform, 1)
        assert positions(platform) == tap.positions() == {("A1", "long"): 5, ("B1", "long"): 2}
        tap.assert_no_order_repeats()


def test_a_partition_is_added_between_trading_days(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["max_orders"] = "1024"
        platform.sections["venue"]["reset_daily"] = "yes"
        write_accounts(platform, ACCOUNTS[:1])
        platform.open_market()
        with log_in(platform) as a1:
            a1.reach(FILLED, price=TRADES, lots=2)
        platform.kill("feed")
        platform.kill("exchange")
        platform.admin("settle", "20181015", f"{SYMBOL}=12250")
        platform.stop()

        add_partition(platform, 1)
        write_accounts(platform, ACCOUNTS)
        del platform.sections["feed"]
        platform.sections["cluster"]["rules"] = "check_hours=no"
        platform.write_instruments(pre_settle=12250)
        platform.start().admin("apply")
        today = platform.wait_partition(1, accounts=2)["trading_day"]
        platform.admin("settle", today, "--partition", 0, "--at-last")
        assert [each["accounts"] for each in platform.wait_healthy()["partitions"]] == [1, 2]
        with log_in(platform, "A1") as a1, log_in(platform, "B1") as b1:
            b1.reach(QUEUED, price=RESTS)
            a1.reach(FILLED, price=RESTS, side=SELL, offset=CLOSE_YESTERDAY)
            b1.expect(state=FILLED)
        assert positions(platform) == {("A1", "long"): 1, ("B1", "long"): 1}

        write_accounts(platform, [("A1", "ant", 1), *ACCOUNTS[1:]])
        assert "cannot move" in platform.admin("apply", status=1).stderr


def test_the_manual_s_three_hosts_are_a_valid_cluster(tmp_path):
    example = (SOURCE / "docs" / "operations.md").read_text().split("```ini\n")[1].split("```")[0]
    (tmp_path / "cluster.ini").write_text(example)
    # The whole file is checked before the name is looked up, and nothing connects.
    assert "nobody" in tickwire("node", tmp_path / "cluster.ini", "nobody", status=2).stderr


def test_the_benchmark_reports_each_round_and_leaves_nothing_behind(tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    result = tickwire_json("bench", "partitions", "--duration", "5ms", "--rounds", 1, "--dir", tmp_path)
    (only,) = result["rounds"]
    assert result["orders_per_s"] == only
    assert float(result["ratio"]) == pytest.approx(only["two"] / only["one"], abs=0.01)
    assert not list(tmp_path.iterdir())


def test_the_benchmark_refuses_one_core():
    core = min(os.sched_getaffinity(0))
    done = tickwire("bench", "partitions", status=2, preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert "need two cores" in done.stderr
