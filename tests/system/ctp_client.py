"""A CTP client for tests: it loads a drop-in library as a C++ program does, and keeps every callback that it gets."""

import itertools
import threading
from ctypes import CDLL, CFUNCTYPE, POINTER, addressof, c_bool, c_char_p, c_int, c_void_p, cast, create_string_buffer
from ctypes import string_at as bytes_at
from types import SimpleNamespace

from ctp_front import Layout, rows_of
from harness import BUILD
from platform_kit import PATIENCE_S, SYMBOL, secret_of

RESTART, RESUME, QUICK = range(3)
RECORDS = {cells[1]: cells[0] for macro, cells in rows_of("records.inc") if macro == "RECORD"}
# Where a call's name does not give its record's.
ASKED = {"Authenticate": "ReqAuthenticate", "UserLogin": "ReqUserLogin", "QryInvestor": "QryExchange"}
ASKED |= {"OrderInsert": "InputOrder", "OrderAction": "InputOrderAction"}
GIVEN = ASKED | {"Authenticate": "RspAuthenticate", "UserLogin": "RspUserLogin", "ClassifiedInstrument": "Instrument"}
GIVEN |= dict.fromkeys(("SubMarketData", "UnSubMarketData", "SubForQuoteRsp"), "SpecificInstrument")


def library_of(version, kind):
    return BUILD / f"lib/tickwire/ctp/{version}/libthost{kind}api_se.so"


class Api:
    """For a `with` block. `heard` has each callback's name, `error`, `text`, `id`, `is_last` and record's fields."""

    KIND = PREFIX = CLASS = FACTORY = COUNTS = ""

    def __init__(self, front, version="6.7.11", flow=""):
        self.layout, self.heard, self.changed = Layout(version), [], threading.Condition()
        self.ids, self.hooks, self.threads, self.front = itertools.count(1), {}, set(), front
        self.library = CDLL(library_of(version, self.KIND))
        factory = self.library[f"_ZN{self.CLASS}{self.FACTORY}{'b' * (version == '6.7.11')}"]
        factory.restype = c_void_p
        self.api = factory(str(flow).encode(), False, False, True)
        slots = list(self.layout.slots)
        first = slots.index(f"{self.COUNTS}_SPI_SLOTS")
        self.functions = (c_void_p * self.layout.slots[slots[first]])()
        self.kept = []
        for slot in itertools.takewhile(lambda slot: "_SLOTS" not in slot, slots[first + 1 :]):
            if self.layout.slots[slot] >= 0:
                self.kept.append(self._callback(slot.removeprefix(self.PREFIX)))
                self.functions[self.layout.slots[slot]] = cast(self.kept[-1], c_void_p)
        self.spi = c_void_p(addressof(self.functions))
        self.call("RegisterSpi", c_void_p(addressof(self.spi)))
        self.call("RegisterFront", c_char_p(front.encode()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()

    def release(self):
        if self.api:
            self.call("Release")
        self.api = None

    def _callback(self, name):
        def hear(data=None, error=None, request_id=None, is_last=None):
            topic = (
                name.removeprefix("On").removeprefix("Err").removeprefix("Rsp").removeprefix("Rtn").removeprefix("Qry")
            )
            record = "order_action" if name == "OnErrRtnOrderAction" else RECORDS.get(GIVEN.get(topic, topic))
            raw = data and bytes_at(data, self.layout.sizes[record])
            fields = self.layout.unpack(record, raw, texts=record != "settlement_info") if data else {}
            info = self.layout.unpack("rsp_info", bytes_at(error, 88)) if error else {"ErrorID": 0, "ErrorMsg": ""}
            event = SimpleNamespace(name=name, has_row=bool(data), id=request_id, is_last=is_last, **fields)
            event.error, event.text = info["ErrorID"], info["ErrorMsg"]
            self.threads.add(threading.get_native_id())
            self.hooks.get(name, lambda _: None)(event)
            with self.changed:
                self.heard.append(event)
                self.changed.notify_all()

        pointer, response = c_void_p, (c_void_p, c_int, c_bool)
        if name == "OnRspError":
            return CFUNCTYPE(None, pointer, *response)(lambda _, *rest: hear(None, *rest))
        if "Rsp" not in name and "Rtn" not in name:
            return CFUNCTYPE(None, pointer)(lambda _: hear())
        more = response if "OnRsp" in name else (pointer,) if "ErrRtn" in name else ()
        return CFUNCTYPE(None, pointer, pointer, *more)(lambda _, *rest: hear(*rest))

    def call_slot(self, number, *args, gives=c_int):
        function = cast(self.api, POINTER(POINTER(c_void_p)))[0][number]
        return CFUNCTYPE(gives, c_void_p, *map(type, args))(function)(self.api, *args)

    def call(self, name, *args, gives=c_int):
        return self.call_slot(self.layout.slots[self.PREFIX + name], *args, gives=gives)

    def request(self, name, result=0, **fields):
        """Gives the request's id."""
        record = create_string_buffer(self.layout.pack(RECORDS[ASKED.get(name, name)], fields))
        request_id = next(self.ids)
        assert self.call(f"Req{name}", cast(record, c_void_p), c_int(request_id)) == result
        return request_id

    def all(self, name, since=0, **wanted):
        wanted["name"] = name
        return [each for each in self.heard[since:] if wanted.items() <= vars(each).items()]

    def expect(self, name, since=0, **wanted):
        with self.changed:
            found = self.changed.wait_for(lambda: self.all(name, since, **wanted), PATIENCE_S)
        assert found, f"no {name} with {wanted}, after {self.heard[-3:]}"
        return found[0]

    def ask(self, name, **fields):
        """Gives the rows of the answer."""
        since, request_id = len(self.heard), self.request(name, **fields)
        last = self.expect(f"OnRsp{name}", since, id=request_id, is_last=True)
        rows = self.all(last.name, since, id=request_id)
        assert [row.is_last for row in rows].count(True) == 1
        return rows if last.has_row or last.error else []

    def start(self):
        self.call("Init")
        self.expect("OnFrontConnected")
        return self

    def log_in(self, account="A1"):
        (self.login,) = self.ask("UserLogin", BrokerID="9999", UserID=account, Password=secret_of(account))
        assert self.login.error == 0, self.login.text
        return self


class TraderApi(Api):
    KIND, CLASS, FACTORY, COUNTS = "trader", "19CThostFtdcTraderApi", "19CreateFtdcTraderApiEPKc", "TRADER"

    def __init__(self, front, version="6.7.11", flow="", resume=RESTART):
        super().__init__(front, version, flow)
        self.refs = itertools.count(1)
        self.call("SubscribePrivateTopic", c_int(resume))

    def order(self, price=12000, lots=1, side="0", offset="0", **more):
        """Gives its OrderRef."""
        fields = {"InstrumentID": SYMBOL, "LimitPrice": price, "VolumeTotalOriginal": lots, "Direction": side}
        fields |= {"CombOffsetFlag": offset, "CombHedgeFlag": "1", "OrderPriceType": "2", "TimeCondition": "3"}
        fields |= {"VolumeCondition": "1", "ContingentCondition": "1", "OrderRef": str(next(self.refs))} | more
        self.request("OrderInsert", **fields)
        return fields["OrderRef"]

    def reach(self, status, *terms, **more):
        ref = self.order(*terms, **more)
        return self.expect("OnRtnOrder", OrderRef=ref, SessionID=self.login.SessionID, OrderStatus=status)

    def cancel(self, order, *names):
        named = {name: getattr(order, name) for name in names or ("FrontID", "SessionID", "OrderRef")}
        return self.request("OrderAction", ActionFlag="0", **named)


class MdApi(Api):
    KIND, PREFIX, CLASS, FACTORY, COUNTS = "mduser", "MD_", "15CThostFtdcMdApi", "15CreateFtdcMdApiEPKcbb", "MD"

    def for_symbols(self, name, *symbols):
        texts = (c_char_p * len(symbols))(*(symbol.encode() for symbol in symbols))
        assert self.call(name, cast(texts, c_void_p), c_int(len(symbols))) == 0
