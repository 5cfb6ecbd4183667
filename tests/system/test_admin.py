"""tickwire admin: each action, on a quiet cluster and on a flooded one."""

import errno
import threading

import pytest
from harness import tickwire, tickwire_json
from platform_kit import PATIENCE_S, Platform, secret_of
from trader_kit import CANCELLED, CLOSE_YESTERDAY, FILLED, QUEUED, REPORT_ACCOUNT, SELL, SENT, TRADES, log_in


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path) as made:
        rows = "".join(f"{account},5000000,{secret_of(account)},desk\n" for account in ("A1", "A2"))
        made.write_private("accounts.csv", "id,cash,secret,owner\n" + rows)
        made.sections["cluster"].update(order_age=f"{PATIENCE_S}s", journal_size="64M")
        yield made.open_market()


def restart_core(platform):
    platform.kill("core")
    platform.start("core")
    platform.wait_status(
        lambda status: any(venue["logged_on"] for venue in status["partitions"][0].get("venues", [])), "the logon"
    )


def test_a_halt_refuses_orders_takes_cancels_and_survives_a_restart(platform):
    with log_in(platform, "A1") as first, log_in(platform, "A2") as second:
        resting = first.reach(QUEUED).order
        platform.admin("halt", "A1")
        platform.admin("halt")
        restart_core(platform)
        assert "partition 0: halted" in platform.admin("status", status=1).stdout
        assert (first.ask().why, second.ask().why) == ("halted", "halted")
        first.call("cancel", resting)
        first.expect(order=resting, state=CANCELLED)
        platform.admin("resume")
        assert (first.ask().why, second.ask().state) == ("halted", SENT)
        platform.admin("resume", "A1")
        assert first.ask().state == SENT
    assert [len(platform.records(kind)) for kind in ("halt", "resume")] == [2, 2]
    platform.wait_healthy()
    assert "logged on" in platform.admin("status").stdout


def test_cancel_all_reaches_one_account_or_all(platform):
    with log_in(platform, "A1") as first, log_in(platform, "A2") as second:
        mine, theirs = first.reach(QUEUED).order, second.reach(QUEUED).order
        platform.admin("cancel-all", "A1")
        first.expect(order=mine, state=CANCELLED)
        assert platform.wait_partition(primary="core")["working_orders"] == 1
        platform.admin("cancel-all")
        assert second.expect(order=theirs, state=CANCELLED).funds.frozen == 0
    assert len(platform.records("cancel_all")) == 2


def test_limits_and_their_counters_survive_a_restart(platform):
    with log_in(platform, "A1") as first, log_in(platform, "A2") as second:
        platform.admin("limit", "max_order_lots=5")
        platform.admin("limit", "A2", "max_order_lots=7")
        platform.admin("limit", "desk", "max_orders=2", "--group")
        refused = first.ask(lots=6)
        assert (refused.why, refused.wanted, refused.allowed) == ("lots", 6, 5)
        assert "max_order_lots" in str(refused)
        assert (first.ask(lots=5).state, second.ask(lots=7).state) == (SENT, SENT)
        restart_core(platform)
        assert (first.ask(lots=6).why, first.ask().why, second.ask().why) == ("lots", "order_limit", "order_limit")
        platform.admin("limit", "desk", "max_orders=off", "--group")
        assert second.ask().state == SENT
    assert len(platform.records("limit")) == 4


def test_deposits_reach_the_strategy_and_withdrawals_stop_at_the_available_funds(platform):
    with log_in(platform) as trader:
        platform.admin("deposit", "A1", "250000.01")
        trader.poll_until(lambda: trader.funds().balance == 525000001)
        assert trader.reports[-1].kind == REPORT_ACCOUNT
        platform.admin("deposit", "A1", "-0.02")
        refused = tickwire_json("admin", "deposit", platform.file, "A1", "-5250000", status=1)
        assert (refused["ok"], "5249999.99" in refused["results"][0]["message"]) == (False, True)
        restart_core(platform)
        assert trader.refresh().funds.balance == 524999999


def test_settling_rolls_the_lots_and_a_repeat_changes_nothing(platform):
    with log_in(platform) as trader:
        trader.reach(FILLED, price=TRADES, lots=2)
        assert "ru1901" in platform.admin("settle", 20181015, status=1).stderr
        platform.admin("settle", 20181015, "ru1901=12300")
        trader.poll_until(lambda: trader.position().long_yesterday == 2)
        assert "20181015" in platform.admin("settle", 20181015, "ru1901=12300", status=1).stderr
        # The repeat must not have left Friday's price to stand for Monday's.
        assert "ru1901" in platform.admin("settle", 20181016, status=1).stderr
        restart_core(platform)
        account = platform.accounts()["A1"]
        assert (account["trading_day"], account["previous_balance"]) == (20181015, 5000000 + 2 * 45 * 10 - 6)
        assert trader.ask(side=SELL, offset=CLOSE_YESTERDAY, lots=2, price=12500).state == SENT


def test_mistakes_are_named_and_change_nothing(platform):
    before = platform.accounts()
    for args, status, sentence in [
        (("halt", "A9"), 1, "A9"),
        (("deposit", "A9", "1"), 1, "A9"),
        (("deposit", "A1", "1.005"), 2, "at most two decimals"),
        (("limit", "A1", "max_postion=1"), 2, "max_position"),
        (("limit", "A1", "max_position=-1"), 2, "-1"),
        (("limit", "A1"), 2, "NAME=VALUE"),
        (("settle", "20181315"), 2, "YYYYMMDD"),
        (("settle", "20181015", "ru1905=1"), 1, "ru1905"),
        (("halt", "--partition", "1"), 2, "--partition"),
        (("handover", "other"), 2, "no [core other]"),
    ]:
        assert sentence in platform.admin(*args, status=status).stderr, args
    assert (platform.accounts(), platform.wait_partition(primary="core")["state"]) == (before, "trading")


@pytest.mark.parametrize("key", ["another key of enough length", None])
def test_only_the_admin_key_is_taken(platform, key):
    platform.write_private("admin.key", key or (platform.folder / "cluster.key").read_text())
    assert "another admin_key_file" in platform.admin("halt", status=1).stderr
    assert "another admin_key_file" in platform.admin("status", status=2).stderr
    assert platform.records("halt") == []


def test_with_the_core_down_it_says_that_nothing_was_done(platform):
    platform.stop("core")
    assert "nothing was done" in tickwire("admin", "halt", platform.file, "--timeout", "50ms", status=1).stderr
    assert "down" in tickwire("admin", "status", platform.file, "--timeout", "50ms", status=1).stdout


def flood(trader, stop):
    """Keeps as many requests in flight as the library takes."""
    while not stop.is_set():
        try:
            order = trader.order()
            trader.call("cancel", order)
        except OSError as error:
            assert error.errno == errno.EAGAIN
        while trader.poll(0):
            trader.reports.clear()


def test_every_action_works_under_a_flood_which_harms_nobody_else(platform):
    stop = threading.Event()
    with log_in(platform, "A1") as flooder, log_in(platform, "A2") as other:
        thread = threading.Thread(target=flood, args=(flooder, stop))
        thread.start()
        try:
            platform.wait_status(lambda status: status["partitions"][0].get("orders", 0) > 2000, "the flood")
            other.reach(FILLED, price=TRADES)
            platform.admin("deposit", "A2", "1")
            platform.admin("limit", "A2", "max_position=1")
            platform.admin("halt", "A1")
            platform.admin("cancel-all")
            platform.wait_partition(working_orders=0)
            platform.admin("settle", 20181015, "--at-last")
            platform.admin("resume", "A1")
            assert (other.ask().why, thread.is_alive()) == ("position_limit", True)
        finally:
            stop.set()
            thread.join()
    for kind in ("deposit", "limit", "halt", "cancel_all", "settle", "resume"):
        assert len(platform.records(kind)) == 1
