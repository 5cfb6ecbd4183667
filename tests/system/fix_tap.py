"""A relay between the gateways and the exchange simulator, which records what the gateways send and can alter it."""

import contextlib
import re
import socket
import threading

MESSAGE = re.compile(rb"8=FIX.*?\x0110=\d{3}\x01", re.DOTALL)


def decode(message):
    return {int(tag): value for tag, value in re.findall(r"(\d+)=([^\x01]*)\x01", message.decode())}


def encode(fields):
    body = "".join(f"{tag}={value}\x01" for tag, value in fields.items() if tag not in (8, 9, 10))
    text = f"8={fields[8]}\x019={len(body)}\x01{body}".encode()
    return text + b"10=%03d\x01" % (sum(text) % 256)


class FixTap(contextlib.AbstractContextManager):
    """
    Puts itself into the platform's [venue]. `alter(fields)` may change a message's dict of tag to text. A gateway is
    still listened to after the exchange has hung up on it, so that whatever it tries to send is seen.
    """

    def __init__(self, platform, alter=None):
        host, port = platform.sections["exchange"]["listen"].split(":")
        self._exchange, self._alter = (host, int(port)), alter
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._messages = []
        self.open_connections = set()
        platform.sections["venue"]["address"] = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def messages(self):
        """Oldest first. Each has its connection's number under "connection"."""
        return list(self._messages)

    def orders(self):
        """New orders that are not marked as sent again."""
        return [each for each in self.messages() if each[35] == "D" and each.get(43) != "Y"]

    def _accept(self):
        with contextlib.suppress(OSError):
            for number in range(1, 1 << 30):
                threading.Thread(target=self._relay, args=(self._listener.accept()[0], number), daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def _relay(self, gateway, number):
        self.open_connections.add(number)
        with contextlib.suppress(OSError), gateway, socket.create_connection(self._exchange) as exchange:
            for end in (gateway, exchange):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._copy, args=(exchange, gateway), daemon=True).start()
            pending = b""
            while data := gateway.recv(65536):
                pending += data
                while found := MESSAGE.match(pending):
                    pending = pending[found.end() :]
                    self._pass_on(found[0], number, exchange)
            exchange.shutdown(socket.SHUT_RDWR)
        self.open_connections.remove(number)

    def _pass_on(self, message, number, exchange):
        fields = decode(message)
        self._messages.append({**fields, "connection": number})
        if self._alter:
            self._alter(fields)
        with contextlib.suppress(OSError):
            exchange.sendall(encode(fields) if self._alter else message)
