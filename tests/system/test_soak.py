"""A short `make soak`: it passes on a sound platform, and each of its checks can fail."""

import signal
import sys
from contextlib import ExitStack, contextmanager

from etcd import Etcd
from fix_tap import FixTap
from harness import SOURCE, tickwire_json
from trader_kit import Trader

sys.path.append(str(SOURCE / "tests"))
from soak.soak import Plan, Soak, cluster, idleness


@contextmanager
def short(folder, kind=Soak, **changes):
    sizes = {"day_orders": 4000, "snapshot_records": 15000, "retain": 1 << 20, "pace_s": 0.02, "stall_s": 90}
    plan = Plan(seconds=0, **sizes | changes)
    with Etcd(folder) as etcd, cluster(folder, etcd, plan) as platform:
        platform.sections["cluster"].update(max_orders="32768", journal_size="16M")
        yield kind(platform, plan)


def test_nothing_grows_and_all_records_agree(tmp_path):
    with short(tmp_path) as soak:
        assert soak.run().failures == []
    assert soak.books.total("orders") > soak.books.total("fills") > 4000
    assert len(soak.late) == 14
    assert min(soak.clients.events.values()) >= 2

    soak.books.accounts["flooder"]["paid"] += 1
    accounts = tickwire_json("statement", tmp_path / "cores" / "core-a")["accounts"]
    (difference,) = soak.books.differences_from_statement(accounts)
    assert difference.startswith("flooder has") and "yuan" in difference


def test_it_notices_growth_and_an_order_that_changed_on_its_way(tmp_path):
    """Logins that never end cost a front what a leak of each client's link would."""
    changed = []

    def lower_one_bid(fields):
        if not changed and fields[35] == "D" and fields[1] == "steady1" and float(fields[44]) < 5000:
            fields[44] = "4000"
            changed.append(fields)

    class Leaking(Soak):
        def measure_late(self):
            for _ in range(16):
                trader = held.enter_context(Trader(f"front={self.platform.sections['front front-a']['listen']}"))
                trader.login("visitor1")
            trader.close()
            self.plan.stall_s = 0  # The digests can never agree.
            return self.measure()

    with short(tmp_path, Leaking) as soak, FixTap(soak.platform, lower_one_bid), ExitStack() as held:
        failures = soak.run().failures
    assert {"front-a: memory", "front-a: descriptors", "front-a: mappings"} <= {
        failure.split(" grew ")[0] for failure in failures
    }
    assert "the orders and fills that steady1 knows" in failures[-1]


def test_it_notices_an_order_that_arrives_twice(tmp_path):
    def repeat_a_number(fields):
        if fields[35] == "D" and fields[526] == "20":
            fields[526] = "19"

    with short(tmp_path, day_orders=100) as soak, FixTap(soak.platform, repeat_a_number):
        (failure,) = soak.run().failures
    assert "orders twice" in failure


def test_it_notices_a_stall(tmp_path):
    class Stalling(Soak):
        def trade_a_day(self):
            self.platform.signal("exchange", signal.SIGSTOP)
            self.plan.stall_s = 0.2
            super().trade_a_day()

    with short(tmp_path, Stalling) as soak:
        (failure,) = soak.run().failures
    assert "trading stalled" in failure


def test_it_notices_a_load_that_did_not_trade():
    assert list(idleness({"orders": 90, "rejected": 10, "fills": 50})) == []
    assert list(idleness({"orders": 49, "rejected": 51, "fills": 49})) == ["51 of 100 orders were rejected"]
    assert list(idleness({"orders": 100, "rejected": 0, "fills": 3})) == ["100 orders brought only 3 fills"]
