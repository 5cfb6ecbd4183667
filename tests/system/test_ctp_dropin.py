"""The drop-in libraries, as a CTP client sees them."""

import itertools
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_void_p
from decimal import Decimal

import pytest
from books_kit import PRICE, desk, list_contracts, open_desk, restart, today
from ctp_client import QUICK, RESTART, RESUME, MdApi, TraderApi, library_of
from ctp_front import VERSIONS
from harness import tickwire, tickwire_json, wait_for
from live_kit import HEADER, Live, row
from platform_kit import PATIENCE_S, SYMBOL, day_after, secret_of
from trader_kit import BUY, FILLED, QUEUED, SELL, log_in

SENT, RESTING, PART_TRADED, TRADED, CANCELLED = "a3105"


@pytest.fixture
def platform(tmp_path):
    with desk(tmp_path) as platform:
        list_contracts(platform, {"symbol": "m1901", "exchange": "DCE"})
        yield open_desk(platform)


def front_of(platform):
    return platform.sections["front"]["listen"]


@contextmanager
def client_of(platform, account="A1", **options):
    with TraderApi(front_of(platform), flow=f"{platform.folder}/", **options) as client:
        yield client.start().log_in(account)


def offer(platform, lots, price=PRICE, side=SELL, state=QUEUED, symbol=SYMBOL):
    with log_in(platform, "A2") as other:
        other.reach(state, side=side, lots=lots, price=price, symbol=symbol)


def fields(rows, *names):
    return [tuple(getattr(each, name) for name in names) for each in rows]


def assert_funds_agree(client, platform):
    (funds,), books = client.ask("QryTradingAccount"), platform.accounts()[client.login.UserID]
    names = {"Balance": "balance", "Available": "available", "CurrMargin": "margin", "Commission": "fees"}
    names |= {"CloseProfit": "closed_profit", "PreBalance": "previous_balance", "FrozenMargin": "frozen"}
    assert {ours: Decimal(str(getattr(funds, name))) for name, ours in names.items()} == {
        ours: books[ours] for ours in names.values()
    }
    return funds


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_takes_a_client_through_its_day(platform, version):
    with TraderApi(f"tcp://{front_of(platform)}", version, f"{platform.folder}/") as client:
        client.start()
        assert client.ask("QryTradingAccount")[0].error == 6
        assert client.ask("Authenticate", UserID="A1", AppID="app")[0].AppID == "app"
        client.log_in()
        assert client.call("GetTradingDay", gives=c_char_p).decode() == client.login.TradingDay == str(today(platform))
        assert (
            client.ask("QrySettlementInfoConfirm") == client.ask("QryOrder") == client.ask("QryInvestorPosition") == []
        )
        client.ask("SettlementInfoConfirm")
        assert client.ask("QrySettlementInfoConfirm")[0].ConfirmDate == client.login.TradingDay
        names = "InstrumentID", "ExchangeID", "ProductID", "VolumeMultiple", "PriceTick", "DeliveryMonth"
        assert fields(client.ask("QryInstrument"), *names) == [
            ("m1901", "DCE", "m", 10, 5, 1),
            (SYMBOL, "SHFE", "ru", 10, 5, 1),
        ]
        assert client.expect("OnRtnInstrumentStatus", InstrumentID="ru").InstrumentStatus == "2"

        since = len(client.heard)
        order = client.reach(RESTING, PRICE, 5, RequestID=77)
        offer(platform, 2, state=FILLED)
        trade = client.expect("OnRtnTrade")
        client.cancel(order)
        client.expect("OnRtnOrder", OrderStatus=CANCELLED, StatusMsg="已撤单", RequestID=77)
        told = [(each.name, getattr(each, "OrderStatus", ""), each.OrderSysID) for each in client.heard[since:]]
        assert order.OrderSysID and told == [
            ("OnRtnOrder", SENT, ""),
            *(("OnRtnOrder", status, order.OrderSysID) for status in (RESTING, PART_TRADED)),
            ("OnRtnTrade", "", order.OrderSysID),
            *(("OnRtnOrder", status, order.OrderSysID) for status in (PART_TRADED, CANCELLED)),
        ]
        assert fields([trade], "Price", "Volume", "Direction", "OrderRef") == [(PRICE, 2, "0", "1")]
        assert fields(client.ask("QryOrder"), "OrderStatus", "VolumeTraded", "VolumeTotal") == [(CANCELLED, 2, 3)]
        assert fields(client.ask("QryTrade"), "TradeID") == [(trade.TradeID,)]
        assert client.ask("QryTrade", InstrumentID="m1901") == []
        assert assert_funds_agree(client, platform).Commission == 6
        assert client.ask("QryInstrumentMarginRate")[0].LongMarginRatioByMoney == 0.09
        assert client.ask("QryInstrumentCommissionRate", InstrumentID="m1901")[0].OpenRatioByVolume == 3
        assert client.ask("QryDepthMarketData", InstrumentID=SYMBOL)[0].PreSettlementPrice == PRICE
        assert fields(client.ask("QryProduct"), "ProductID") == [("m",), ("ru",)]
        assert client.ask("QryExchange", ExchangeID="SHFE")[0].ExchangeName == "上海期货交易所"
        assert len(client.threads) == 1 and threading.get_native_id() not in client.threads


@pytest.mark.parametrize("version", VERSIONS)
def test_a_library_exports_only_its_own_names_and_no_slot_is_silent(version, platform):
    for kind, api in (("trader", TraderApi), ("mduser", MdApi)):
        names = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library_of(version, kind)], text=True)
        assert [api.CLASS in name for name in names.split()] == [True, True]
        with api(front_of(platform), version) as client:
            get_version = client.library[f"_ZN{api.CLASS}13GetApiVersionEv"]
            get_version.restype = c_char_p
            assert get_version().startswith(f"v{version}_".encode())
            slots = {name.removeprefix(api.PREFIX): number for name, number in client.layout.slots.items()}
            first = slots["ReqUserLogin"]
            assert client.call_slot(first, c_void_p(), c_int(1)) == -1
            client.start()
            for number in range(first, slots[f"{api.COUNTS}_API_SLOTS".removeprefix(api.PREFIX)]):
                assert client.call_slot(number, c_void_p(), c_int(1000 + number)) == 0
                answer = wait_for(lambda n=number: [e for e in client.heard if e.id == 1000 + n], f"slot {number}")[0]
                assert answer.error and (answer.name != "OnRspError" or "not supported" in answer.text)
            client.call("RegisterNameServer", c_char_p(b"tcp://127.0.0.1:1"))
            assert "name servers" in client.expect("OnRspError", id=0).text


def test_refusals_come_with_ctps_ids_and_the_order_echoed(platform):
    with client_of(platform) as client:
        client.ask("QryOrder")  # Its answer comes after the markets' states.
        rested = client.reach(RESTING)
        cases = [
            (16, {"InstrumentID": "ru1091"}),
            (16, {"InstrumentID": "x" * 30}),
            (15, {"price": 12001}),
            (15, {"price": float("nan")}),
            (15, {"lots": 0}),
            (15, {"side": "7"}),
            (15, {"OrderRef": "abc"}),
            (22, {"OrderRef": "1"}),
            (27, {"ContingentCondition": "5"}),
            (27, {"VolumeCondition": "2", "MinVolume": 2, "lots": 3}),
            (28, {"InvestorID": "A2"}),
            (31, {"lots": 500}),
            (30, {"offset": "1", "InstrumentID": "m1901"}),
            (50, {"offset": "3"}),
            (51, {"offset": "1"}),
        ]
        for error, terms in cases:
            since, ref = len(client.heard), client.order(**terms)
            again = client.expect("OnErrRtnOrderInsert", since)
            assert fields(client.heard[since:], "name", "error", "OrderRef") == [
                ("OnRspOrderInsert", error, ref),
                ("OnErrRtnOrderInsert", error, ref),
            ], terms
            assert again.VolumeTotalOriginal == terms.get("lots", 1)
        assert client.expect("OnRspOrderInsert", error=31).text.startswith("资金不足: funds: margin and fee come to")
        assert fields(client.ask("QryOrder"), "OrderRef") == [(rested.OrderRef,)]

        client.cancel(rested, "ExchangeID", "OrderSysID")
        client.expect("OnRtnOrder", OrderStatus=CANCELLED)
        assert client.expect("OnRspOrderAction", id=client.cancel(rested)).error == 26
        assert client.expect("OnRspOrderAction", id=client.cancel(rested, "OrderRef")).error == 25
        platform.admin("limit", "A1", "max_cancels=1")
        assert client.expect("OnRspOrderInsert", OrderRef=client.order()).error == 28
        assert fields(client.all("OnErrRtnOrderAction"), "error") == [(26,), (25,)]


def test_the_librarys_thread_keeps_to_a_pinned_clients_core(platform):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with client_of(platform) as client:
            assert os.sched_getaffinity(*client.threads) == {min(allowed)}
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_wrong_password_is_error_3_and_may_be_mended(platform):
    with TraderApi(front_of(platform), flow=f"{platform.folder}/") as client:
        assert client.start().ask("UserLogin", UserID="A1", Password="not the secret")[0].error == 3
        client.log_in()
        assert client.ask("UserLogin", UserID="A1", Password=secret_of("A1"))[0].error == 5
        assert client.ask("UserLogout")[0].UserID == "A1"
        since = client.heard.index(client.expect("OnFrontDisconnected"))
        client.expect("OnFrontConnected", since)
        client.log_in("A2").reach(RESTING)
    assert platform.accounts()["A2"]["working_orders"] == 1


def test_a_later_run_knows_each_order_by_its_name_and_terms_and_resumes_as_it_asks(platform):
    offer(platform, 3)
    with client_of(platform) as client:
        client.reach(TRADED, 0, OrderPriceType="1", OrderRef="007")
        client.reach(TRADED, PRICE, TimeCondition="1", VolumeCondition="3", OrderRef="          12")
        client.reach(RESTING, lots=2, OrderRef="999999999999")
        names = "FrontID", "SessionID", "OrderRef", "OrderSysID", "OrderStatus", "InsertTime"
        names += "OrderPriceType", "TimeCondition", "VolumeCondition"
        before, sessions = fields(client.ask("QryOrder"), *names), {client.login.SessionID}
    offer(platform, 1, 12000, state=FILLED)
    with log_in(platform) as native:
        native.reach(QUEUED, price=11900)

    for resume, orders, trades in ((RESUME, 2, 1), (RESUME, 0, 0), (RESTART, 4, 3), (QUICK, 0, 0)):
        with client_of(platform, resume=resume) as client:
            after = fields(client.ask("QryOrder"), *names)
            assert (len(client.all("OnRtnOrder")), len(client.all("OnRtnTrade"))) == (orders, trades), resume
            assert client.heard[1].name == "OnRspUserLogin" and client.login.SessionID not in sessions
            sessions.add(client.login.SessionID)
    assert after[1:] == [*before[:2], (*before[2][:4], PART_TRADED, *before[2][5:])]

    with client_of(platform) as client, client_of(platform, resume=QUICK) as watcher:
        for order in client.ask("QryOrder"):
            if order.OrderStatus != TRADED:
                client.cancel(order)
                watcher.expect("OnRtnOrder", OrderSysID=order.OrderSysID, OrderStatus=CANCELLED)
    assert platform.accounts()["A1"]["working_orders"] == 0


def test_positions_have_ctps_rows_and_a_settlement_starts_a_new_day(platform):
    names = "InstrumentID", "PositionDate", "YdPosition", "Position", "TodayPosition", "ShortFrozen", "PositionCost"
    first = today(platform)
    with client_of(platform) as client:
        for symbol in (SYMBOL, "m1901"):
            platform.admin("trade", "A1", "buy", "open", symbol, 3, PRICE)
            trade = client.expect("OnRtnTrade", InstrumentID=symbol)
            assert client.heard[client.heard.index(trade) - 1].OrderSysID == trade.OrderSysID
        assert client.ask("QrySettlementInfo", TradingDay=str(first)) == []
        expired = client.reach(RESTING)
        since = len(client.heard)
        platform.admin("settle", day_after(first), f"{SYMBOL}=12300", "m1901=12300")
        client.expect("OnFrontConnected", since)
        assert client.expect("OnRtnOrder", OrderStatus=CANCELLED).OrderRef == expired.OrderRef
        assert client.log_in().login.TradingDay == str(day_after(first)) and client.ask("QryOrder") == []

        pieces = client.ask("QrySettlementInfo")
        text = tickwire("statement", platform.folder, "--ctp", "--account", "A1").stdout
        assert b"".join(piece.Content for piece in pieces).decode("gbk").replace("\r\n", "\n") == text
        assert len(pieces) > 5 and {piece.TradingDay for piece in pieces} == {str(first).encode()}

        for symbol in (SYMBOL, "m1901"):
            platform.admin("trade", "A1", "sell", "close", symbol, 1, 12310)
            platform.admin("trade", "A1", "buy", "open", symbol, 2, 12320)
            resting = client.reach(RESTING, 12500, side="1", offset="1", InstrumentID=symbol)
        rows = client.ask("QryInvestorPosition")
        assert fields(rows, *names) == [
            ("m1901", "1", 3, 4, 2, 1, 492400),
            (SYMBOL, "2", 3, 2, 0, 1, 246000),
            (SYMBOL, "1", 0, 2, 2, 0, 246400),
        ]
        funds = assert_funds_agree(client, platform)
        for name, total in (
            ("UseMargin", "CurrMargin"),
            *((n, n) for n in ("PositionProfit", "CloseProfit", "Commission")),
        ):
            assert sum(getattr(each, name) for each in rows) == getattr(funds, total)
        details = client.ask("QryInvestorPositionDetail", InstrumentID=SYMBOL)
        assert fields(details, "Volume", "OpenPrice") == [(2, 12320), (2, 12300)]

        client.cancel(resting)
        client.expect("OnRtnOrder", OrderSysID=resting.OrderSysID, OrderStatus=CANCELLED)
        platform.admin("trade", "A1", "sell", "close", "m1901", 4, 12310, "--id", "phone")
        assert fields(client.ask("QryInvestorPosition", InstrumentID="m1901"), "Position") == [(0,)]
        platform.admin("bust", "A1", "phone")
        assert "trade phone of 4 m1901 is undone" in client.expect("OnRspError").text
        assert len(client.ask("QryTrade")) == 4


def test_it_is_cut_off_while_the_core_is_away_and_then_hears_what_it_missed(platform):
    with client_of(platform) as client:
        order, first = client.reach(RESTING, PRICE), client.login.SessionID
        platform.kill("core")
        since = client.heard.index(client.expect("OnFrontDisconnected"))
        client.request("OrderInsert", result=-1)
        platform.start("core")
        client.expect("OnFrontConnected", since)
        offer(platform, 1, state=FILLED)
        assert client.log_in().login.SessionID != first
        client.ask("QryTrade")
        assert fields(client.all("OnRtnOrder", since), "SessionID", "OrderStatus") == [(first, TRADED)]
        assert fields(client.all("OnRtnTrade"), "OrderSysID") == [(order.OrderSysID,)]


def test_orders_go_from_any_thread_and_from_inside_callbacks_and_so_does_release(platform):
    with client_of(platform) as client:
        turn = threading.Lock()
        client.hooks["OnRtnOrder"] = lambda order: (
            (order.OrderStatus, order.OrderSubmitStatus) == (RESTING, "3") and client.cancel(order)
        )

        def place():
            for _ in range(50):
                with turn:
                    client.order()
                client.request("QryTradingAccount") if next(client.ids) % 4 == 0 else None

        threads = [threading.Thread(target=place) for _ in range(4)]
        threads.append(threading.Thread(target=client.call, args=["Join"]))
        for thread in threads:
            thread.start()
        wait_for(lambda: len(client.all("OnRtnOrder", OrderStatus=CANCELLED)) == 200, "every cancel")
        assert threads[-1].is_alive() and not any(each.error for each in client.heard)
        client.hooks["OnRspQryInvestor"] = lambda _: client.release()
        client.request("QryInvestor")
        for thread in threads:
            thread.join(PATIENCE_S)
        assert not threads[-1].is_alive()
    assert platform.accounts()["A1"]["orders"] == 200


@pytest.mark.parametrize("version", VERSIONS)
def test_ticks_come_for_what_is_subscribed_even_while_the_core_is_away(tmp_path, version):
    with Live(tmp_path, (SYMBOL, "ru1905")) as live, MdApi(front_of(live.open()), version) as client:
        volumes = itertools.count(1)

        def hear(symbol=SYMBOL):
            since = len(client.heard)
            send = lambda: live.send(HEADER + row(next(volumes), symbol="ru1905") + row(next(volumes)))  # noqa: E731
            return wait_for(lambda: send() or client.all("OnRtnDepthMarketData", since, InstrumentID=symbol), "a tick")

        assert client.start().ask("UserLogin", UserID="A1", Password="not the secret")[0].error == 3
        client.log_in().for_symbols("SubscribeMarketData", SYMBOL, "ru1091")
        client.expect("OnRspSubMarketData", is_last=True)
        assert fields(client.all("OnRspSubMarketData"), "InstrumentID", "error") == [(SYMBOL, 0), ("ru1091", 16)]
        names = "ExchangeID", "LastPrice", "AskPrice1", "BidVolume1", "UpperLimitPrice", "BidPrice2"
        assert fields(hear()[:1], *names) == [("SHFE", 12250, 12255, 50, 13000, sys.float_info.max)]
        live.kill("core")
        hear()
        assert not client.all("OnRtnDepthMarketData", InstrumentID="ru1905")
        client.for_symbols("UnSubscribeMarketData", SYMBOL)
        client.for_symbols("SubscribeMarketData", "ru1905")
        since = client.heard.index(client.expect("OnRtnDepthMarketData", InstrumentID="ru1905"))
        hear("ru1905")
        assert not client.all("OnRtnDepthMarketData", since, InstrumentID=SYMBOL)
        client.for_symbols("SubscribeForQuoteRsp", SYMBOL)
        assert client.expect("OnRspSubForQuoteRsp").error == 27


def test_one_tickwire_trades_through_anothers_drop_in_and_their_books_agree(platform, tmp_path):
    with desk(tmp_path / "lower") as lower:
        del lower.sections["exchange"]
        library = library_of("6.7.2", "trader")
        lower.sections["venue"] = {"protocol": "plugin", "plugin": "ctp", "library": library, "logins": "logins.csv"}
        lower.sections["venue"]["address"] = f"tcp://{front_of(platform)}"
        lower.write_private("logins.csv", f"broker,user,password\n9999,A1,{secret_of('A1')}\n")
        with log_in(open_desk(lower)) as trader:
            offer(platform, 4)
            trader.reach(FILLED, price=PRICE, lots=3)
            part = trader.ask(price=PRICE, lots=5).order
            trader.expect(order=part, filled_lots=1)
            lower.kill("gateway")
            offer(platform, 2, state=FILLED)
            restart(platform, "core")
            lower.start("gateway")
            trader.expect(order=part, filled_lots=3)
            trader.call("cancel", part)
            trader.expect(order=part, open_lots=0)
            offer(platform, 2, 12200, side=BUY)
            trader.reach(FILLED, side=SELL, offset=3, price=12200, lots=2)
        lower.wait_healthy()
        upper, ours = (each.accounts()["A1"] for each in (platform, lower))
        same = "closed_profit", "fees", "margin", "frozen", "orders", "fills", "filled_lots"
        assert [ours[name] for name in same] == [upper[name] for name in same] and ours["filled_lots"] == 8
        upper, ours = (tickwire_json("trades", each.folder, "--account", "A1")["trades"] for each in (platform, lower))
        same = "trade_id", "side", "offset", "lots", "price", "fee"
        assert [[row[name] for name in same] for row in ours] == [[row[name] for name in same] for row in upper]
