"""A relay between the gateways and the exchange simulator, which gives the exchange's side of the day."""

import selectors
import socket
import threading
from collections import Counter
from contextlib import suppress


class WireTap:
    """Puts itself into a Platform that has not started. For a `with` block."""

    def __init__(self, platform):
        host, port = platform.sections["venue"]["address"].split(":")
        self._exchange = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        platform.sections["venue"]["address"] = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.messages = []
        self.is_open = True  # while it is not, new connections are closed
        self._stopping = False
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._relay)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()
        self._selector.close()

    def _accept(self):
        near = self._listener.accept()[0]
        far = socket.socket()
        if not self.is_open or far.connect_ex(self._exchange) != 0:
            near.close()
            far.close()
            return
        for one, other in (near, far), (far, near):
            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(one, selectors.EVENT_READ, (other, bytearray()))

    def _note(self, pending):
        while (end := pending.find(b"\x0110=")) >= 0 and len(pending) >= end + 8:
            fields = (field.split("=", 1) for field in pending[:end].decode().split("\x01"))
            self.messages.append({int(tag): value for tag, value in fields})
            del pending[: end + 8]

    def _pass_on(self, source, target, pending):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                pending += data
                self._note(pending)
                target.sendall(data)
                return
        for end in source, target:
            self._selector.unregister(end)
            end.close()

    def _relay(self):
        while not self._stopping:
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._listener:
                    self._accept()
                elif key.fileobj.fileno() >= 0:
                    self._pass_on(key.fileobj, *key.data)

    def orders(self):
        return [message for message in self.messages if message[35] == "D"]

    def assert_no_order_repeats(self):
        orders = self.orders()
        assert len({order[11] for order in orders}) == len(orders)
        assert len({(order[1], order[526]) for order in orders}) == len(orders)

    def positions(self):
        """Lots by account and "long" or "short", from the exchange's fills and the orders that it was sent."""
        orders = {order[11]: order for order in self.orders()}
        fills = {(each[11], each[527]): int(each[32]) for each in list(self.messages) if each.get(150) == "F"}
        held = Counter()
        for (order_id, _), lots in fills.items():
            order = orders[order_id]
            opens = order[77] == "O"
            held[order[1], "long" if (order[54] == "1") == opens else "short"] += lots if opens else -lots
        return {key: lots for key, lots in held.items() if lots}
