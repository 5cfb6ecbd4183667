"""Trading and ticks through a broker's CTP libraries, against a mock counter."""

import datetime
import random
import sys
import time
from contextlib import contextmanager

import pytest
from books_kit import PRICE, desk, list_contracts, open_desk, problems, today
from cluster_shapes import cut_power, positions
from ctp_counter import APP_ID, AUTH_CODE, BROKER, Counter, is_working, password_of
from ctp_front import LIBRARY, VERSIONS, MarketFront
from harness import tickwire, tickwire_json, wait_for
from live_kit import Live, ticks
from platform_kit import PATIENCE_S, SYMBOL, day_after
from test_recover import copy_disks, recover, restart_halted
from trader_kit import CANCELLED, CLOSE_TODAY, FILLED, PART_FILLED, QUEUED, REJECTED, REPORT_FILL, SELL, log_in, tw

USERS = {"A1": "8001", "A2": "8002"}
WAIT = ("--wait", f"{PATIENCE_S}s")


def write_logins(platform, password=password_of):
    rows = [f"{account},{BROKER},{user},{password(user)},{APP_ID},{AUTH_CODE}\n" for account, user in USERS.items()]
    platform.write_private("logins.new", "account,broker,user,password,app_id,auth_code\n" + "".join(rows))
    (platform.folder / "logins.new").replace(platform.folder / "logins.csv")


def ctp_keys(front):
    return {"plugin": "ctp", "address": front.address, "library": LIBRARY, "logins": "logins.csv"}


@contextmanager
def at_broker(folder, version="6.7.2", cores=("core",)):
    with Counter(version) as counter, desk(folder, cores) as platform:
        del platform.sections["exchange"]
        platform.sections["venue"] = {"protocol": "plugin"} | ctp_keys(counter)
        list_contracts(platform, {"symbol": "m1901", "exchange": "DCE"})
        write_logins(platform)
        yield platform, counter


@pytest.fixture
def broker(tmp_path):
    with at_broker(tmp_path) as (platform, counter):
        yield open_desk(platform), counter


def wait_session(platform, is_up=True):
    platform.wait_status(
        lambda status: {each["logged_on"] for each in status["partitions"][0].get("venues", [])} == {is_up},
        "the sessions",
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_orders_fills_and_cancels_pass_through_each_version(tmp_path, monkeypatch, version):
    monkeypatch.setenv("MOCK_CTP_VERSION", f"v{version}_20230913 10:48:10")
    with at_broker(tmp_path, version) as (platform, counter), log_in(open_desk(platform)) as trader:
        order = trader.reach(QUEUED, lots=10).order
        counter.fill(counter.orders[0], 3)
        trader.expect(order=order, state=PART_FILLED)
        trader.call("cancel", order)
        assert trader.expect(order=order, state=CANCELLED).filled_lots == 3

        counter.route = lambda _, order: counter.fill(counter.take(order), 2, kills_rest=True)
        order = trader.ask(side=SELL, offset=CLOSE_TODAY, lots=3, flags=tw.OrderFlags.FAK).order
        trader.expect(order=order, kind=REPORT_FILL)
        trader.reach(FILLED, symbol="m1901", lots=2)
        assert (trader.position().long_today, trader.funds().frozen) == (1, 0)
        names = "InstrumentID", "ExchangeID", "Direction", "CombOffsetFlag", "TimeCondition", "LimitPrice"
        assert [tuple(order[name] for name in names) for order in counter.received] == [
            (SYMBOL, "SHFE", "0", "0", "3", 12000),
            (SYMBOL, "SHFE", "1", "3", "1", 12000),
            ("m1901", "DCE", "0", "0", "3", 12000),
        ]
        assert sorted(login["UserID"] for login in counter.logins) == ["8001", "8002"]
        assert platform.status()["healthy"]


def test_refusals_carry_the_brokers_words(broker):
    platform, counter = broker
    with log_in(platform) as trader:
        counter.route = lambda session, order: counter.refuse(session, order, (31, "CTP:资金不足"))
        trader.reach(REJECTED)
        counter.route = lambda _, order: counter.reject(counter.take(order), "26:当前状态禁止此项操作")
        assert trader.reach(REJECTED).funds.frozen == 0
    texts = [order["venue_text"] for order in tickwire_json("orders", platform.folder, *WAIT)["orders"]]
    assert texts == ["error 31: CTP:资金不足", "26:当前状态禁止此项操作"]


def test_flow_control_delays_requests_and_neither_drops_nor_reorders_them(tmp_path):
    with at_broker(tmp_path) as (platform, counter):
        counter.refuse_every, counter.cancels_too_soon = 3, 2
        with log_in(open_desk(platform)) as trader:
            orders = [trader.order(lots=lots) for lots in range(1, 11)]
            for order in orders:
                trader.expect(order=order, state=QUEUED)
                trader.call("cancel", order)
            for order in orders:
                trader.expect(order=order, state=CANCELLED)
        assert [order["VolumeTotalOriginal"] for order in counter.received] == list(range(1, 11))


def test_what_happens_while_the_gateway_is_down_is_booked_once(broker):
    platform, counter = broker
    with log_in(platform) as trader:
        part, whole = (trader.reach(QUEUED, lots=lots).order for lots in (5, 2))
        counter.fill(counter.orders[0], 1)
        trader.expect(order=part, state=PART_FILLED)
        platform.kill("gateway")
        counter.fill(counter.orders[0], 3)
        counter.fill(counter.orders[1], 2)
        trader.expect(request=trader.call("cancel", part))
        platform.start("gateway")
        trader.expect(order=whole, state=FILLED)
        trader.poll_until(lambda: trader.funds().frozen == 0)
        assert (trader.position().long_today, len(counter.received)) == (6, 2)
    platform.wait_healthy()


def test_an_order_that_the_broker_does_not_show_stays_frozen_and_is_not_sent_again(broker):
    platform, counter = broker
    with log_in(platform) as trader:
        counter.route = lambda session, _: session.cut()
        order = trader.ask(lots=4)
        wait_for(lambda: "orders_in_doubt" in problems(platform), "the doubt")
        assert trader.refresh().funds.frozen == order.funds.frozen
        wait_session(platform)
        counter.fill(counter.take(counter.received[0]), 4)  # The front had held it.
        trader.expect(order=order.order, state=FILLED)
    assert len(counter.received) == 1
    platform.wait_healthy()


def test_a_trade_made_elsewhere_is_an_alarm_with_the_command_that_books_it(broker):
    platform, counter = broker
    terms = {"InstrumentID": SYMBOL, "ExchangeID": "SHFE", "Direction": "1", "CombOffsetFlag": "0", "OrderRef": "7"}
    counter.fill(counter.take(terms | {"InvestorID": "8002", "LimitPrice": PRICE, "VolumeTotalOriginal": 2}), 2)
    wait_for(lambda: f"CLUSTER.ini A2 sell open {SYMBOL} 2 {PRICE} --id 1" in platform.log("core"), "the alarm")
    assert "alarm" in problems(platform)


def test_a_wrong_password_is_sent_once_and_no_secret_is_kept(tmp_path):
    with at_broker(tmp_path) as (platform, counter):
        write_logins(platform, lambda user: "not-the-password")
        platform.start()
        wait_for(lambda: "CTP:不合法的登录" in problems(platform).get("session", ""), "the refusal")
        platform.admin("session", "SHFE")
        wait_for(lambda: platform.counters("gateway").get("disconnects", 0) >= 5, "more tries")
        write_logins(platform)
        wait_session(platform)
        assert sum(login["Password"] == "not-the-password" for login in counter.logins) == len(USERS)
        platform.stop()
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.name != "logins.csv")
    assert not any(secret.encode() in kept for secret in (password_of("8001"), "not-the-password", AUTH_CODE))


def test_the_next_day_uses_the_brokers_ids_again(broker):
    platform, counter = broker
    counter.route = lambda _, order: counter.fill(counter.take(order), 2)
    with log_in(platform) as trader:
        trader.reach(FILLED, lots=2)
        platform.admin("settle", day_after(today(platform)), "--at-last", "--force")
        logins = len(counter.logins)
        counter.start_day("20190103")
        wait_for(lambda: len(counter.confirmed) == len(USERS), "the new day's logins")
        wait_for(lambda: trader.expect(order=trader.ask(lots=2).order, open_lots=0).state == FILLED, "a fill")
        assert (trader.position().long_yesterday, trader.position().long_today) == (2, 2)
        assert len(counter.logins) == logins + len(USERS)
    platform.wait_healthy()


def test_a_recovery_adopts_lost_orders_from_the_broker(broker):
    platform, counter = broker
    with log_in(platform) as old:
        lose_tail = copy_disks(platform, ["core"])
        old.reach(QUEUED, lots=5)
        counter.fill(counter.orders[0], 2)
        old.expect(state=PART_FILLED)
        cut_power(platform, ["core"])
    lose_tail()
    found = recover(platform, restart_halted(platform, ["core"]), *WAIT)
    assert {"state": "complete", "adopted": 1, "lots": 2}.items() <= found.items()
    with log_in(platform) as new:
        order = new.expect(state=PART_FILLED).order
        new.call("cancel", order)
        new.expect(order=order, state=CANCELLED)
    assert (positions(platform), len(counter.received)) == ({("A1", "long"): 2}, 1)


def test_a_drill_of_kills_and_cuts_loses_and_doubles_nothing(tmp_path):
    """Each order has a price of its own, by which the broker's copy is known."""
    dice, cores = random.Random(1), ("a", "b", "c")
    with at_broker(tmp_path, cores=cores) as (platform, counter):
        list_contracts(platform, price_tick=1)
        platform.sections["gateway spare"] = {}
        prices = iter(range(11500, 13000))
        with log_in(open_desk(platform)) as trader:
            for round_ in range(12):
                orders = [trader.order(next(prices), dice.randint(1, 3)) for _ in range(8)]
                trader.expect(request=orders[dice.randrange(8)])
                primary = platform.wait_partition(state="trading")["primary"]
                orders += [trader.order(next(prices)) for _ in range(4)]
                victims = [["gateway", "spare"], [primary], []][round_ % 3]
                for name in victims:
                    platform.kill(name)
                if not victims:
                    counter.cut()
                with counter.lock:
                    for order in filter(is_working, counter.orders):
                        if dice.random() < 0.3:
                            counter.fill(order, 1)
                for order in dice.sample(orders, 6):
                    trader.call("cancel", order)
                if victims:
                    platform.start(*victims)
                trader.refresh()
                platform.wait_status(lambda s: all(c.get("in_sync") for c in s["partitions"][0]["cores"]), "the cores")
                wait_session(platform)

            def at_the_broker():
                with counter.lock:
                    return {
                        int(order["LimitPrice"]): (order["VolumeTraded"], is_working(order)) for order in counter.orders
                    }

            def in_the_books():
                listed = tickwire_json("orders", tmp_path, *WAIT)["orders"]
                return {int(order["price"]): order for order in listed}

            def agree():
                """An order that died with its gateway, and so never left, stays as sent."""
                theirs, ours = at_the_broker(), in_the_books()
                return all(
                    (order["filled_lots"], order["state"] in ("queued", "part_filled")) == theirs.get(price, (0, False))
                    for price, order in ours.items()
                ) and set(theirs) <= set(ours)

            wait_for(agree, lambda: f"equal books: {at_the_broker()} {in_the_books()}")
        assert len(counter.received) == len(at_the_broker()) > 30
        assert positions(platform) == {("A1", "long"): sum(trade["Volume"] for trade in counter.trades)}
        assert "alarm" not in problems(platform)


@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[-1]])
def test_ticks_come_whole_and_again_after_a_cut(tmp_path, monkeypatch, version):
    monkeypatch.setenv("MOCK_CTP_VERSION", version)

    def publish(volume):
        now = datetime.datetime.fromtimestamp(time.time(), datetime.timezone(datetime.timedelta(hours=8)))
        clock = {
            "ActionDay": f"{now:%Y%m%d}",
            "UpdateTime": f"{now:%H:%M:%S}",
            "UpdateMillisec": now.microsecond // 1000,
        }
        prices = {"LastPrice": PRICE, "BidPrice1": 12245, "AskPrice5": 12275, "SettlementPrice": sys.float_info.max}
        front.publish(InstrumentID=SYMBOL, Volume=volume, BidVolume1=7, AskVolume5=9, **clock, **prices)

    with MarketFront(version) as front, Live(tmp_path) as platform:
        platform.sections["source pipe"] = ctp_keys(front)
        write_logins(platform)
        with platform.watching() as trader:
            for count in 1, 2:
                wait_for(lambda count=count: len(front.subscriptions) >= count, "the subscription")
                publish(count)
                (tick,) = ticks(trader, 1)
                assert (tick.volume, tick.last, tick.bid, tick.bid_lots, tick.settle) == (count, PRICE, 12245, 7, None)
                front.cut()


@pytest.mark.parametrize(
    ("keys", "version", "said"),
    [
        ({"library": "absent.so"}, "6.7.2", "cannot load the broker's library"),
        ({}, "v6.5.1_20200908", "whose layout is not known"),
        ({"address": "192.0.2.1:41205"}, "6.7.2", "is not a front's address"),
        ({"logins": "instruments.csv"}, "6.7.2", "chmod 600"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, keys, version, said):
    monkeypatch.setenv("MOCK_CTP_VERSION", version)
    with at_broker(tmp_path) as (platform, _):
        platform.sections["venue"] |= keys
        (tmp_path / "instruments.csv").chmod(0o644)
        platform.start("core")
        assert said in tickwire("node", platform.file, "gateway", status=2).stderr
