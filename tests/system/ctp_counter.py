"""
A broker's CTP counter, with the callbacks in the order that the vendor's manual gives. The test plays the exchange.
An order is a dict of CTP's fields.
"""

import itertools

from ctp_front import Front

BROKER, APP_ID, AUTH_CODE = "9999", "desk_tickwire", "AUTHCODE12345678"
UNKNOWN, QUEUEING, PART_TRADED, ALL_TRADED, CANCELED = "a3105"


def password_of(user):
    return f"pass-{user}-word"


def is_working(order):
    return order["OrderStatus"] not in (ALL_TRADED, CANCELED)


class Counter(Front):
    """
    `received` has every order that reached the front, whatever became of it. `route(session, order)` decides that,
    and at first has the exchange accept each.
    """

    REQUESTS = (
        ("ReqAuthenticate", "req_authenticate"),
        ("ReqUserLogin", "req_user_login"),
        ("ReqSettlementInfoConfirm", "settlement_info_confirm"),
        ("ReqOrderInsert", "input_order"),
        ("ReqOrderAction", "input_order_action"),
        ("ReqQryOrder", "qry_order"),
        ("ReqQryTrade", "qry_trade"),
        ("ReqQryTradingAccount", "qry_trading_account"),
        ("ReqQryInvestorPosition", "qry_investor_position"),
        ("ReqQryInstrument", "qry_instrument"),
        ("ReqQryInstrumentMarginRate", "qry_instrument_margin_rate"),
        ("ReqQryInstrumentCommissionRate", "qry_instrument_commission_rate"),
    )

    def __init__(self, version="6.7.2"):
        super().__init__(version)
        self.route = lambda session, order: self.accept(self.take(order))
        self.session_ids = itertools.count(-5000)
        self.logins, self.received = [], []
        self.refuse_every = self.cancels_too_soon = 0
        self.funds, self.positions, self.contracts, self.rates = {}, [], [], {}
        self.start_day("20190102")

    def start_day(self, day):
        with self.lock:
            self.cut()
            self.day, self.orders, self.trades, self.flow, self.confirmed = day, [], [], [], set()

    def tell(self, slot, record, values, error=None):
        """The private flow, which each later session gets again."""
        self.flow.append((slot, record, dict(values), error))
        for session in self.sessions:
            if session.user == values["InvestorID"]:
                session.call(*self.flow[-1])

    def change(self, order, **fields):
        """The old status comes once more before the new one."""
        self.tell("OnRtnOrder", "order", order)
        order.update(fields)
        self.tell("OnRtnOrder", "order", order)

    def name(self, order):
        return order.get("OrderSysID") or f"{int(order['OrderLocalID']):12}"

    def take(self, order):
        with self.lock:
            order.update(
                OrderStatus=UNKNOWN, OrderSubmitStatus="0", VolumeTraded=0, OrderLocalID=str(len(self.orders) + 1)
            )
            self.orders.append(order)
            self.tell("OnRtnOrder", "order", order)
            return order

    def accept(self, order):
        with self.lock:
            order.update(OrderStatus=QUEUEING, OrderSubmitStatus="3", OrderSysID=self.name(order))
            self.tell("OnRtnOrder", "order", order)
            return order

    def refuse(self, session, order, error):
        session.call("OnRspOrderInsert", "input_order", order, error, order["RequestID"], True)
        self.tell("OnErrRtnOrderInsert", "input_order", order, error)

    def reject(self, order, text):
        order.update(OrderStatus=CANCELED, OrderSubmitStatus="4", StatusMsg=text)
        self.tell("OnRtnOrder", "order", order)

    def fill(self, order, lots, kills_rest=False):
        """On SHFE a FAK is reported as cancelled before its trade."""
        with self.lock:
            traded = order["VolumeTraded"] + lots
            status = ALL_TRADED if traded == order["VolumeTotalOriginal"] else CANCELED if kills_rest else PART_TRADED
            self.change(order, OrderStatus=status, VolumeTraded=traded, OrderSysID=self.name(order))
            trade = {"TradeID": f"{len(self.trades) + 1:12}", "Price": order["LimitPrice"], "Volume": lots}
            self.trades.append(order | trade | {"OffsetFlag": order["CombOffsetFlag"]})
            self.tell("OnRtnTrade", "trade", self.trades[-1])

    def ReqAuthenticate(self, session, asked, request_id):
        session.is_authenticated = (asked["BrokerID"], asked["AppID"], asked["AuthCode"]) == (BROKER, APP_ID, AUTH_CODE)
        error = (0, "正确") if session.is_authenticated else (63, "CTP:客户端认证失败")
        session.call("OnRspAuthenticate", "rsp_authenticate", asked, error, request_id, True)

    def ReqUserLogin(self, session, asked, request_id):
        self.logins.append(asked)
        if not session.is_authenticated or asked["Password"] != password_of(asked["UserID"]):
            session.call("OnRspUserLogin", "rsp_user_login", {}, (3, "CTP:不合法的登录"), request_id, True)
            return
        session.user, session.id = asked["UserID"], next(self.session_ids)
        session.refuse_every(self.refuse_every)
        answer = {"TradingDay": self.day, "FrontID": 1, "SessionID": session.id, "MaxOrderRef": "1"}
        session.call("OnRspUserLogin", "rsp_user_login", answer, (0, "正确"), request_id, True)
        for report in self.flow:
            if report[2]["InvestorID"] == session.user:
                session.call(*report)

    def ReqSettlementInfoConfirm(self, session, asked, request_id):
        self.confirmed.add(session.user)
        session.call("OnRspSettlementInfoConfirm", "settlement_info_confirm", asked, None, request_id, True)

    def ReqOrderInsert(self, session, order, _):
        assert session.user == order["InvestorID"] and session.user in self.confirmed
        assert int(order["OrderRef"]) > session.last_ref
        session.last_ref = int(order["OrderRef"])
        self.received.append(order | {"FrontID": 1, "SessionID": session.id})
        self.route(session, self.received[-1])

    def ReqOrderAction(self, session, asked, request_id):
        keys = ("ExchangeID", "OrderSysID") if asked["OrderSysID"] else ("FrontID", "SessionID", "OrderRef")
        order = next((each for each in self.orders if all(each.get(key) == asked[key] for key in keys)), None)
        self.cancels_too_soon -= 1
        if self.cancels_too_soon >= 0:
            error = 116, "CTP:下单频率限制"
        elif not order:
            error = 25, "CTP:撤单找不到相应报单"
        elif not is_working(order):
            error = 26, "CTP:报单已全成交或已撤销，不能再撤"
        else:
            self.change(order, OrderStatus=CANCELED, OrderSysID=self.name(order))
            return
        session.call("OnRspOrderAction", "input_order_action", asked, error, request_id, True)
        self.tell("OnErrRtnOrderAction", "order_action", asked, error)

    def answer(self, session, slot, record, rows, request_id):
        """A session's second query comes too soon."""
        session.queries += 1
        if session.queries == 2:
            session.call("OnRspError", error=(90, "CTP:查询未就绪，请稍后重试"), request_id=request_id, is_last=True)
            return
        rows = [row for row in rows if row.get("InvestorID", session.user) == session.user] or [None]
        for count, row in enumerate(rows, 1):
            session.call(f"OnRspQry{slot}", record, row, None, request_id, count == len(rows))

    def ReqQryOrder(self, session, _, request_id):
        self.answer(session, "Order", "order", self.orders, request_id)

    def ReqQryTrade(self, session, _, request_id):
        self.answer(session, "Trade", "trade", self.trades, request_id)

    def ReqQryTradingAccount(self, session, _, request_id):
        self.answer(session, "TradingAccount", "trading_account", [self.funds[session.user]], request_id)

    def ReqQryInvestorPosition(self, session, _, request_id):
        self.answer(session, "InvestorPosition", "investor_position", self.positions, request_id)

    def ReqQryInstrument(self, session, _, request_id):
        self.answer(session, "Instrument", "instrument", self.contracts, request_id)

    def rates_for(self, session, asked):
        """They are answered for the product."""
        product = asked["InstrumentID"].rstrip("0123456789")
        rates = self.rates.get((session.user, product), self.rates.get(product))
        return [rates | {"InstrumentID": product}] if rates else []

    def ReqQryInstrumentMarginRate(self, session, asked, request_id):
        self.answer(
            session, "InstrumentMarginRate", "instrument_margin_rate", self.rates_for(session, asked), request_id
        )

    def ReqQryInstrumentCommissionRate(self, session, asked, request_id):
        rows = self.rates_for(session, asked)
        self.answer(session, "InstrumentCommissionRate", "instrument_commission_rate", rows, request_id)
