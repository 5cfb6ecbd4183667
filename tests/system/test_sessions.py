"""FIX sessions of a running cluster: an operator's rescue, a changed password or comp id, and TLS."""

import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from fix_tap import decode, encode, messages_from
from harness import tickwire, wait_for
from platform_kit import Platform
from trader_kit import QUEUED, log_in


class Acceptor(socketserver.BaseRequestHandler):
    """Acknowledges every order, and says of each that `server.traded` lots have traded."""

    def handle(self):
        server = self.server
        with suppress(OSError), server.wrap(self.request) as connection:
            for request in map(decode, messages_from(connection)):
                server.requests.append(request)
                is_last = request[35] == "5" or (request[35] == "D" and server.hangs_up.is_set())
                if body := self.answer(request):
                    server.number += body[35] != "5"
                    now = time.strftime("%Y%m%d-%H:%M:%S", time.gmtime())
                    head = {8: request[8], 35: "", 49: request[56], 56: request[49], 34: server.number, 52: now}
                    connection.sendall(encode(head | body))
                if is_last:
                    server.hangs_up.clear()
                    return

    def answer(self, request):
        if request[35] == "A" and request.get(554) != self.server.password:
            return {35: "5", 58: "Invalid password"}
        if request[35] == "A" and request.get(141) == "Y":
            self.server.number = 0
            return {35: "A", 98: 0, 108: request[108], 141: "Y"}
        if request[35] == "A":
            self.server.number *= not self.server.forgets
            return {35: "A", 98: 0, 108: request[108]}
        if request[35] == "D":
            return {35: "8", 11: request[11], 150: "0"}
        if request[35] == "H":
            return {35: "8", 11: request[11], 790: request[790], 150: "I", 39: 2, 14: self.server.traded}
        return None


@contextmanager
def cluster_with_acceptor(folder, tls=None, **keys):
    with Platform(folder) as platform, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Acceptor) as server:
        vars(server).update(daemon_threads=True, requests=[], number=0, traded=0, password=None, forgets=False)
        server.hangs_up = threading.Event()
        server.wrap = (lambda plain: tls.wrap_socket(plain, server_side=True)) if tls else (lambda plain: plain)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        del platform.sections["exchange"], platform.sections["feed"]
        platform.write_instruments(pre_settle="12000", day_hours="always")
        platform.sections["venue"] = {"address": f"127.0.0.1:{server.server_address[1]}", **keys}
        try:
            yield platform, server
        finally:
            server.shutdown()


def wait_problem(platform, name, words):
    status = platform.wait_status(lambda status: words in str(status["partitions"][0]["problems"]), words)
    assert not status["healthy"] and name in [each["problem"] for each in status["partitions"][0]["problems"]]


def sent(server, kind):
    return [request for request in server.requests if request[35] == kind]


def test_a_peer_that_starts_again_is_rescued_and_its_lost_fill_is_found(tmp_path):
    with cluster_with_acceptor(tmp_path) as (platform, server), log_in(platform.open_market()) as trader:
        server.hangs_up.set()
        server.forgets, server.traded = True, 1
        trader.reach(QUEUED)
        wait_problem(platform, "session", "sequence numbers went back")
        assert len(sent(server, "A")) == 2
        assert "had stopped" in platform.admin("session", "shfe", "--reset").stdout
        wait_problem(platform, "orders_in_doubt", "counts 1 lots as traded and the books have 0")
        assert "orders released: 1" in platform.admin("session", "SHFE", "--release").stdout
        platform.admin("acknowledge", "booked by hand")
        assert platform.wait_healthy()["partitions"][0]["working_orders"] == 0
        assert len(sent(server, "D")) == 1


def test_a_new_password_or_comp_id_needs_no_restart(tmp_path):
    with cluster_with_acceptor(tmp_path, password_file="password") as (platform, server):
        server.password = "right"
        platform.write_private("password", "wrong\n")
        wait_problem(platform.start(), "session", "its password was refused")
        platform.write_private("password", "right\n")
        platform.admin("session", "SHFE")
        platform.wait_healthy()
        assert [logon[554] for logon in sent(server, "A")] == ["wrong", "right"]
        assert "is logged on; next in 2, next out 3" in platform.admin("session", "SHFE").stdout

        platform.sections["venue"] |= {"sender": "NEW", "protocol": "fixt11", "heartbeat": "7s"}
        platform.sections["venue"]["reset_on_logon"] = "yes"
        platform.write()
        assert "reset_on_logon" in platform.admin("apply").stdout
        platform.wait_healthy()
        logon = sent(server, "A")[-1]
        assert [logon[tag] for tag in (8, 49, 108, 141)] == ["FIXT.1.1", "NEW", "7", "Y"]


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name, names in {"exchange": "IP:127.0.0.1,DNS:fix.test", "broker": "DNS:broker.test"}.items():
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        command += ["-days", "2", "-subj", f"/CN={name}", "-addext", f"subjectAltName={names}"]
        subprocess.run([*command, "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=folder, check=True)
    return folder


def serving(certificates, name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / f"{name}.pem", certificates / f"{name}.key")
    return context


@pytest.mark.parametrize("keys", [{}, {"tls_name": "fix.test"}])
def test_orders_pass_over_tls_with_both_certificates_checked(tmp_path, certificates, keys):
    context = serving(certificates, "exchange")
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(certificates / "broker.pem")
    files = {"tls_ca_file": "exchange.pem", "tls_cert_file": "broker.pem", "tls_key_file": "broker.key"}
    keys = keys | {key: certificates / name for key, name in files.items()}
    with cluster_with_acceptor(tmp_path, context, **keys) as (platform, server):
        platform.sections["venue"]["tls"] = "yes"
        with log_in(platform.open_market()) as trader:
            server.hangs_up.set()
            trader.reach(QUEUED)
            wait_for(lambda: len(sent(server, "A")) == 2, "the second logon")
            last = [trader.order() for _ in range(300)][-1]
            trader.expect(order=last, state=QUEUED)
        assert len(sent(server, "D")) == 301


@pytest.mark.parametrize(
    ("served", "keys", "cause"),
    [
        ("exchange", {}, "not trusted for 127.0.0.1: self"),
        ("exchange", {"tls_ca_file": "exchange.pem", "tls_name": "other.test"}, "ostname mismatch"),
        ("broker", {"tls_ca_file": "broker.pem"}, "IP address mismatch"),
    ],
)
def test_no_logon_goes_to_a_peer_that_is_not_proved(tmp_path, certificates, served, keys, cause):
    keys = {key: certificates / value if key.endswith("file") else value for key, value in keys.items()}
    with cluster_with_acceptor(tmp_path, serving(certificates, served), **keys) as (platform, server):
        platform.sections["venue"]["tls"] = "yes"
        platform.start()
        wait_for(lambda: cause in platform.log("gateway"), cause)
        assert not server.requests and not platform.status()["healthy"]


def test_tls_never_falls_back_to_plain_text(tmp_path):
    def greet_and_hang_up(plain):
        plain.sendall(b"8=FIX.4.4\x019=5\x0135=5\x0110=166\x01")
        firsts.append(plain.recv(4096))
        raise OSError

    firsts = []
    with cluster_with_acceptor(tmp_path, tls_name="fix.test") as (platform, server):
        assert "needs 'tls = yes'" in tickwire("node", platform.write(), "gateway", status=2).stderr
        server.wrap = greet_and_hang_up
        platform.sections["venue"]["tls"] = "yes"
        platform.start()
        wait_for(lambda: "the TLS handshake failed" in platform.log("gateway"), "the refusal")
        assert len(firsts) > 1 and not any(b"8=FIX" in first for first in firsts)
