"""The far end of tests/ctp/mock_library.c: CTP's records as dicts, and a front that serves them on loopback."""

import re
import socket
import struct
import threading
from contextlib import suppress

from harness import BUILD, SOURCE

LIBRARY = BUILD / "tests/ctp/libctp_mock_library.so"
VERSIONS = ["6.3.15", "6.6.9", "6.7.2", "6.7.8", "6.7.11"]
HEAD = struct.Struct("=6i")
RESPONSE, RETURN, ERROR_RETURN, ERROR = range(4)
FORMATS = {"int": "=i", "double": "=d", "char": "1s"}


def rows_of(file):
    text = (SOURCE / "src/ctp/table" / file).read_text()
    return [(macro, cells.split(", ")) for macro, cells in re.findall(r"^ *([A-Z]+)\((.*\d)\)$", text, re.MULTILINE)]


class Layout:
    def __init__(self, version):
        column = VERSIONS.index(version) - len(VERSIONS)
        self.slots = {cells[0]: int(cells[column]) for _, cells in rows_of("slots.inc")}
        self.sizes, self.fields = {}, {}
        for macro, cells in rows_of("records.inc"):
            if macro == "RECORD":
                self.sizes[cells[0]], self.fields[cells[0]] = int(cells[column]), {}
            elif int(cells[column]) >= 0:
                self.fields[cells[0]][cells[1]] = FORMATS.get(cells[2], f"{cells[2]}s"), int(cells[column])

    def pack(self, record, values):
        """Leaves out the values that the record has no field for."""
        out = bytearray(self.sizes[record])
        for name, (form, offset) in self.fields[record].items():
            if (value := values.get(name)) is not None:
                struct.pack_into(form, out, offset, value.encode("gbk") if isinstance(value, str) else value)
        return bytes(out)

    def unpack(self, record, data, texts=True):
        values = {name: struct.unpack_from(form, data, at)[0] for name, (form, at) in self.fields[record].items()}
        values = {k: v.partition(b"\0")[0] if isinstance(v, bytes) else v for k, v in values.items()}
        return {k: v.decode("gbk") if texts and isinstance(v, bytes) else v for k, v in values.items()}


class Session:
    def __init__(self, layout, link):
        self.layout, self.link = layout, link
        self.user, self.id, self.last_ref, self.is_authenticated, self.queries = None, 0, 0, False, 0

    def send(self, data):
        with suppress(OSError):
            self.link.sendall(data)

    def call(self, slot, record=None, values=None, error=None, request_id=0, is_last=False):
        """`error` is an id and its text."""
        kind = (
            ERROR
            if slot == "OnRspError"
            else RETURN
            if "OnRtn" in slot
            else ERROR_RETURN
            if "Rtn" in slot
            else RESPONSE
        )
        body = b"" if values is None else self.layout.pack(record, values)
        info = self.layout.pack("rsp_info", {"ErrorID": error[0], "ErrorMsg": error[1]}) if error else b""
        self.send(HEAD.pack(self.layout.slots[slot], kind, request_id, is_last, len(body), len(info)) + body + info)

    def refuse_every(self, count):
        """Has the library give -3 for every so many orders and cancels."""
        self.send(HEAD.pack(-1, 0, count, 0, 0, 0))

    def cut(self):
        with suppress(OSError):
            self.link.shutdown(socket.SHUT_RDWR)


class Front:
    """For a `with` block. A subclass has a method for each of its `REQUESTS`, which runs with `lock` held."""

    REQUESTS = ()

    def __init__(self, version="6.7.2"):
        self.layout = Layout(version)
        self.lock = threading.RLock()
        self.sessions, self.failures = [], []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()
        assert self.failures == []

    def cut(self):
        with self.lock:
            for session in self.sessions:
                session.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                link, _ = self.listener.accept()
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=[Session(self.layout, link)], daemon=True).start()

    def _serve(self, session):
        requests = {self.layout.slots[slot]: (slot, record) for slot, record in self.REQUESTS}
        with self.lock:
            self.sessions.append(session)
        with session.link, session.link.makefile("rb") as stream, suppress(OSError):
            while len(head := stream.read(HEAD.size)) == HEAD.size:
                number, _, request_id, _, size, _ = HEAD.unpack(head)
                (slot, record), data = requests[number], stream.read(size)
                with self.lock:
                    try:
                        getattr(self, slot)(
                            session, self.layout.unpack(record, data) if record else data.decode(), request_id
                        )
                    except (AssertionError, LookupError, ValueError) as failure:
                        self.failures.append(failure)
        with self.lock:
            self.sessions.remove(session)


class MarketFront(Front):
    REQUESTS = (("MD_ReqUserLogin", "req_user_login"), ("MD_SubscribeMarketData", None))

    def __init__(self, version="6.7.2"):
        super().__init__(version)
        self.subscriptions = []

    def MD_ReqUserLogin(self, session, asked, request_id):
        session.user = asked["UserID"]
        session.call("MD_OnRspUserLogin", "rsp_user_login", {}, request_id=request_id, is_last=True)

    def MD_SubscribeMarketData(self, session, symbol, _):
        assert session.user
        self.subscriptions.append((session, symbol))
        session.call("MD_OnRspSubMarketData", "specific_instrument", {"InstrumentID": symbol}, is_last=True)

    def publish(self, **tick):
        with self.lock:
            for session, symbol in self.subscriptions:
                if symbol == tick["InstrumentID"]:
                    session.call("MD_OnRtnDepthMarketData", "depth_market_data", tick)
