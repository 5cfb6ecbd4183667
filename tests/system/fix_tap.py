"""A relay between the gateways and the exchange simulator, which records both sides and can alter the gateways'."""

import contextlib
import re
import socket
import threading
from collections import Counter

MESSAGE = re.compile(rb"8=FIX.*?\x0110=\d{3}\x01", re.DOTALL)


def decode(message):
    return {int(tag): value for tag, value in re.findall(r"(\d+)=([^\x01]*)\x01", message.decode())}


def encode(fields):
    body = "".join(f"{tag}={value}\x01" for tag, value in fields.items() if tag not in (8, 9, 10))
    text = f"8={fields[8]}\x019={len(body)}\x01{body}".encode()
    return text + b"10=%03d\x01" % (sum(text) % 256)


def messages_from(connection):
    pending = b""
    while data := connection.recv(65536):
        pending += data
        while found := MESSAGE.match(pending):
            pending = pending[found.end() :]
            yield found[0]


class FixTap(contextlib.AbstractContextManager):
    """
    Puts itself into the platform's [venue]. `alter(fields)` may change a message's dict of tag to text. With
    `hide_hang_ups`, a gateway is not told that the exchange has hung up on it, so that all it would send is seen.
    """

    def __init__(self, platform, alter=None, hide_hang_ups=False):
        host, port = platform.sections["exchange"]["listen"].split(":")
        self._exchange, self._alter, self._hide_hang_ups = (host, int(port)), alter, hide_hang_ups
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._messages, self._replies = [], []
        self.is_open = True  # while it is not, new connections are closed
        self.open_connections = set()
        platform.sections["venue"]["address"] = f"127.0.0.1:{self._listener.getsockname()[1]}"
        platform.sections["venue"]["replay"] = "simulator"
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def messages(self):
        """What the gateways sent, oldest first. Each has its connection's number under "connection"."""
        return list(self._messages)

    def orders(self):
        return [each for each in self.messages() if each[35] == "D"]

    def fresh_orders(self):
        """Those that are not marked as sent again."""
        return [each for each in self.orders() if each.get(43) != "Y"]

    def assert_no_order_repeats(self):
        orders = self.orders()
        assert len({order[11] for order in orders}) == len(orders)
        assert len({(order[1], order[526]) for order in orders}) == len(orders)

    def positions(self):
        """Lots by account and "long" or "short", from the exchange's fills and the orders that it was sent."""
        fills = {(each[11], each[527]): int(each[32]) for each in list(self._replies) if each.get(150) == "F"}
        orders = {order[11]: order for order in self.orders()}
        held = Counter()
        for (order_id, _), lots in fills.items():
            order = orders[order_id]
            opens = order[77] == "O"
            held[order[1], "long" if (order[54] == "1") == opens else "short"] += lots if opens else -lots
        return {key: lots for key, lots in held.items() if lots}

    def _accept(self):
        with contextlib.suppress(OSError):
            for number in range(1, 1 << 30):
                gateway = self._listener.accept()[0]
                if self.is_open:
                    threading.Thread(target=self._relay, args=(gateway, number), daemon=True).start()
                else:
                    gateway.close()

    def _relay(self, gateway, number):
        self.open_connections.add(number)
        with contextlib.suppress(OSError), gateway, socket.create_connection(self._exchange) as exchange:
            for end in (gateway, exchange):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self._relay_replies, args=(exchange, gateway), daemon=True)
            replies.start()
            with contextlib.suppress(OSError):
                for message in messages_from(gateway):
                    self._pass_on(message, number, exchange)
            with contextlib.suppress(OSError):
                exchange.shutdown(socket.SHUT_RDWR)
            replies.join()
        self.open_connections.remove(number)

    def _pass_on(self, message, number, exchange):
        fields = decode(message)
        self._messages.append({**fields, "connection": number})
        if self._alter:
            self._alter(fields)
        with contextlib.suppress(OSError):
            exchange.sendall(encode(fields) if self._alter else message)

    def _relay_replies(self, exchange, gateway):
        with contextlib.suppress(OSError):
            for message in messages_from(exchange):
                self._replies.append(decode(message))
                gateway.sendall(message)
        if not self._hide_hang_ups:
            with contextlib.suppress(OSError):
                gateway.shutdown(socket.SHUT_WR)
