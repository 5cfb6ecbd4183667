"""Every core of a partition loses power while the exchange stays up, and `tickwire recover` puts the books right."""

import errno
import shutil
import signal

import pytest
from cluster_shapes import cut_power, positions, use_cores, wait_archived
from fix_tap import FixTap
from harness import tickwire, tickwire_json
from platform_kit import PATIENCE_S, Platform
from trader_kit import CANCELLED, CLOSE_TODAY, FILLED, QUEUED, RESTS, SELL, TRADES, log_in

WAIT = ("--timeout", f"{PATIENCE_S}s")


def copy_disks(platform, cores):
    """Gives a function that takes the archives back to this moment, as if nothing later had reached the disk."""
    wait_archived(platform)
    for name in cores:
        platform.signal(name, signal.SIGSTOP)
    shutil.copytree(
        platform.folder / "cores",
        platform.folder / "disks",
        ignore=shutil.ignore_patterns("membership*", "history.db*"),
    )
    for name in cores:
        platform.signal(name, signal.SIGCONT)
    return lambda: shutil.copytree(platform.folder / "disks", platform.folder / "cores", dirs_exist_ok=True)


def restart_halted(platform, cores):
    """Gives the name of the core with the longest log."""
    platform.start(*cores)
    status = platform.wait_status(
        lambda status: all(core["role"] == "halted" for core in status["partitions"][0]["cores"]), "halted cores"
    )
    assert not status["healthy"]
    return max(status["partitions"][0]["cores"], key=lambda core: core["committed"])["name"]


def recover(platform, core, *options, status=0):
    return tickwire_json("recover", platform.file, core, *WAIT, *options, status=status)["recovery"]


@pytest.mark.parametrize("members", [1, 3])
def test_lost_orders_are_adopted_and_their_fills_booked_once(tmp_path, members):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        cores = use_cores(platform, members)
        platform.open_market()
        with log_in(platform) as old:
            old.reach(FILLED, price=TRADES, lots=2)
            cancelled = old.reach(QUEUED).order
            lose_tail = copy_disks(platform, cores)
            old.reach(FILLED, price=TRADES, lots=5)
            old.reach(FILLED, price=RESTS + 200, lots=3, side=SELL, offset=CLOSE_TODAY)
            old.call("cancel", cancelled)
            old.expect(order=cancelled, state=CANCELLED)
            working = old.reach(QUEUED, lots=4)
            cut_power(platform, cores)
            lose_tail()
            assert positions(platform) == {("A1", "long"): 2}

            found = recover(platform, restart_halted(platform, cores), "--wait", f"{PATIENCE_S}s")
            wanted = {"state": "complete", "adopted": 3, "fills": 2, "lots": 8, "released": 0, "unbooked": 0}
            assert wanted.items() <= found.items()
            with pytest.raises(OSError, match="recovered") as failure:
                old.poll_until(lambda: False)
            assert failure.value.errno == errno.ECONNRESET

        with log_in(platform) as new:
            assert new.expect(order=working.order, state=QUEUED).lots == 4
            assert (new.position().long_today, new.funds().frozen) == (4, working.funds.frozen)
            assert new.funds().fees == working.funds.fees
            assert new.ask().why == "halted"
            platform.admin("resume")
            new.call("cancel", working.order)
            new.expect(order=working.order, state=CANCELLED)
            assert new.reach(FILLED, price=TRADES).order > working.order
        platform.wait_healthy()
        wait_archived(platform)
        assert positions(platform) == tap.positions() == {("A1", "long"): 5}
        assert len(tap.orders()) == 6
        tap.assert_no_order_repeats()
        tickwire("journal", "verify", tmp_path)


def test_named_logins_find_their_lost_orders_and_use_no_id_again(tmp_path):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        cores = use_cores(platform, 1)
        platform.open_market()
        with log_in(platform, more_options="name=kept") as kept:
            kept.reach(FILLED, price=TRADES, lots=2)
            lose_tail = copy_disks(platform, cores)
            with log_in(platform, more_options="name=lost") as lost:  # The log will not know even this name.
                working = [each.reach(QUEUED).order for each in (kept, lost)]
                filled = [each.reach(FILLED, price=TRADES).order for each in (kept, lost)]
                cut_power(platform, cores)
        lose_tail()
        found = recover(platform, restart_halted(platform, cores), "--wait", f"{PATIENCE_S}s")
        assert {"state": "complete", "adopted": 4, "fills": 2}.items() <= found.items()
        platform.admin("resume")
        for name in "newcomer", "lost", "kept":
            with log_in(platform, more_options=f"name={name}") as trader:
                for order in working:
                    trader.expect(order=order, state=QUEUED)
                order = trader.reach(FILLED, price=TRADES).order
                assert order not in working + filled
                filled.append(order)
        platform.wait_healthy()
        wait_archived(platform)
        assert positions(platform) == tap.positions() == {("A1", "long"): 7}
        tap.assert_no_order_repeats()


def test_a_power_cut_in_a_burst_of_orders(tmp_path):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        cores = use_cores(platform, 1)
        platform.open_market()
        with log_in(platform, "A1") as buyer, log_in(platform, "A2") as seller:
            for number in range(150):
                last = buyer.order(price=12250)
                seller.order(price=12250, side=SELL)
                if number == 100:
                    buyer.expect(order=last, state=FILLED)
            cut_power(platform, cores)
        assert recover(platform, restart_halted(platform, cores), "--wait", f"{PATIENCE_S}s")["state"] == "complete"
        platform.admin("cancel-all")
        platform.wait_partition(working_orders=0, alarms=0)
        wait_archived(platform)
        assert positions(platform) == tap.positions()
        assert tap.positions()["A1", "long"] > 100
        tap.assert_no_order_repeats()


def test_trading_cannot_resume_while_the_exchange_is_out_of_reach(tmp_path):
    with Platform(tmp_path) as platform, FixTap(platform) as tap:
        cores = use_cores(platform, 1)
        platform.open_market()
        assert "nothing to recover" in tickwire("recover", platform.file, cores[0], *WAIT, status=1).stderr
        lose_tail = copy_disks(platform, cores)
        with log_in(platform) as trader:
            trader.reach(FILLED, price=TRADES)
        tap.is_open = False
        cut_power(platform, cores)
        lose_tail()
        found = recover(platform, restart_halted(platform, cores), "--wait", "0s", status=1)
        assert (found["state"], found["waiting_for"]) == ("working", ["SHFE"])
        assert "waiting for SHFE to log on" in platform.admin("resume", status=1).stderr

        platform.kill(cores[0])
        platform.start(cores[0]).wait_partition(state="recovering")
        assert recover(platform, cores[0], "--accept")["state"] == "accepted"
        assert platform.wait_partition(state="halted")["fills"] == 0
        tap.is_open = True
        platform.wait_partition(fills=1)
        platform.admin("resume")
