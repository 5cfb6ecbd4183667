"""A cluster whose engine bypasses the kernel, in two network namespaces; and the mistakes that it refuses."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, PROGRAM, tickwire, wait_for
from platform_kit import PATIENCE_S, Platform
from replicas_kit import real_day

NEAR, FAR, GROUP = "10.77.0.2", "10.77.0.1", "udp://239.7.7.7:7200?from="
DPDK = "--no-huge --no-pci -m 64 --vdev=net_af_packet0,iface=card,framecnt=4096"
DEAFEN_CARD = (
    "add table netdev t; add chain netdev t c { type filter hook ingress device card priority 0; policy drop; }"
)


class Host:
    """A network namespace, which lasts until this process's input closes."""

    def __init__(self, stack):
        command = ["unshare", "-n", "sh", "-c", "ip link set lo up; echo; exec cat"]
        self.holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if not self.holder.stdout.readline():
            pytest.skip("network namespaces need root")
        self.enter = ["nsenter", "-n", "-t", str(self.holder.pid)]

    def sh(self, script):
        return subprocess.run([*self.enter, "sh", "-ec", script], check=True, capture_output=True, text=True).stdout

    def counter(self, protocol, name):
        names, values = (line.split() for line in self.sh(f"grep ^{protocol}: /proc/net/snmp").splitlines())
        return int(values[names.index(name)])


class Site:
    """The market is far. The engine is near, with the strategy, and reaches it by the interface `near`."""

    def __init__(self, stack, folder, kind):
        if kind != "sockets" and (os.geteuid() != 0 or not (BUILD / f"net/{kind}.so").exists()):
            pytest.skip(f"{kind} needs root, and its module")
        self.near, self.far = Host(stack), Host(stack)
        end = "card" if kind == "dpdk" else "near"
        self.far.sh(
            f"ip link add far type veth peer name {end} netns {self.near.holder.pid}; ethtool -K far tx off;"
            f"ip address add {FAR}/24 dev far; ip link set far up"
        )
        if kind == "dpdk":
            self.near.sh(f"ip tuntap add near mode tap; ip link set card up; nft '{DEAFEN_CARD}'")
        self.near.sh(f"ip address add {NEAR}/24 dev near; ip link set near up")
        self.platform = stack.enter_context(Platform(folder, accounts=("A1",)))
        sections = self.platform.sections
        self.engine = sections["process engine"] = {"spin": "0", "launcher": " ".join(self.near.enter)}
        if kind != "sockets":
            self.engine |= {"network": kind, "interface": "near"} | ({"dpdk": DPDK} if kind == "dpdk" else {})
        sections["core"] = {"listen": f"tcp://{NEAR}:7101", "admin": f"tcp://{NEAR}:7102"}
        sections["feed"] = {"process": "market", "publish": GROUP + FAR, "control": f"tcp://{FAR}:7201"}
        sections["exchange"] |= {"process": "market", "listen": f"{FAR}:7300"}
        sections["venue"]["address"] = f"{FAR}:7300"
        sections["strategy"] = {"account": "A1", "subscribe": GROUP + NEAR}
        for role in ("strategy", "front", "core", "gateway"):
            sections[role]["process"] = "engine"

    def run(self, *args):
        command = [*self.far.enter, PROGRAM, "run", self.platform.write(), *map(str, args), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout), done.stderr

    def start(self, host, name):
        with open(self.platform.folder / f"{name}.log", "a") as log:
            command = [*host.enter, PROGRAM, "node", self.platform.write(), name]
            self.platform.processes[name] = subprocess.Popen(command, stderr=log, start_new_session=True)

    def refusal(self):
        command = [*self.near.enter, PROGRAM, "node", self.platform.write(), "engine"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        assert done.returncode == 2, done.stderr
        return done.stderr


@pytest.fixture
def site(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda kind: Site(stack, tmp_path / kind, kind)


@pytest.mark.parametrize(("kind", "limit"), [("xdp", ()), ("dpdk", ("--limit", 1500))], ids=["xdp", "dpdk"])
def test_the_real_day_gives_the_same_statement_as_on_sockets(site, tmp_path, kind, limit):
    bypass = site(kind)
    *ticks, _, bypass.platform.sections["cluster"]["instruments"] = real_day()
    result, log = bypass.run(*ticks, *limit)
    assert result["reconciled"] and result["orders"] > 0
    assert "dropped" not in log and "through the kernel" not in log
    assert bypass.near.counter("Udp", "InDatagrams") < result["ticks"] / 10  # It hears its own reports.
    tickwire("run", *real_day(), *limit, "--dir", tmp_path / "local")
    assert tickwire("statement", bypass.platform.folder).stdout == tickwire("statement", tmp_path / "local").stdout


def trade_live(bypass):
    """The gateway is alone in the engine, so that it can be killed."""
    sections = bypass.platform.sections
    sections["feed"] |= {"ticks": "ticks.csv", "speed": "1"}
    del sections["feed"]["control"], sections["strategy"]
    sections["front"]["process"] = sections["core"]["process"] = "books"
    sections["venue"]["heartbeat"] = "3600s"
    bypass.start(bypass.far, "market")
    bypass.start(bypass.near, "books")
    bypass.start(bypass.near, "engine")


def sessions(host):
    return host.sh("ss -Htn state established '( sport = :7300 or dport = :7300 )'").splitlines()


def test_a_killed_gateway_takes_its_session_back_and_the_kernel_never_has_it(site):
    bypass = site("xdp")
    trade_live(bypass)

    def is_logged_on():
        command = [*bypass.near.enter, PROGRAM, "admin", "status", bypass.platform.file]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE_S, check=False).returncode == 0

    wait_for(is_logged_on, "the logon")
    assert (len(sessions(bypass.far)), sessions(bypass.near)) == (1, [])
    assert "an interface serves one process" in bypass.refusal()
    bypass.platform.kill("engine")
    assert "xdp" not in bypass.near.sh("ip link show near")
    wait_for(lambda: not is_logged_on(), "the gateway to be missed")
    bypass.start(bypass.near, "engine")
    wait_for(is_logged_on, "the second logon")
    assert bypass.platform.stop("engine") == {"engine": 0}
    wait_for(lambda: not sessions(bypass.far), "the exchange to hear of the end")


TLS_SERVER = """
import socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1])
listener = socket.create_server((sys.argv[2], 7301))
print(context.wrap_socket(listener.accept()[0], server_side=True).recv(4096).decode())
"""


def test_tls_runs_over_it(site):
    bypass = site("xdp")
    pem = bypass.platform.folder / "exchange.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command += ["-subj", "/CN=exchange", "-addext", f"subjectAltName=IP:{FAR}", "-keyout", pem, "-out", pem]
    subprocess.run(command, check=True)
    bypass.platform.sections["venue"] = {"address": f"{FAR}:7301", "replay": "simulator", "tls": "yes"}
    bypass.platform.sections["venue"]["tls_ca_file"] = pem
    trade_live(bypass)
    server = [*bypass.far.enter, sys.executable, "-c", TLS_SERVER, pem, FAR]
    assert (
        "\00135=A\001" in subprocess.run(server, capture_output=True, text=True, timeout=PATIENCE_S, check=True).stdout
    )


def test_it_never_falls_back(site):
    bypass = site("xdp")
    sections = bypass.platform.sections
    bypass.near.sh("ip link add other type bridge; ip address add 10.77.1.2/24 dev other; ip link set other up")
    for section, key, value, words in [
        ("process engine", "interface", "absent", "absent: this host has no such interface"),
        ("process engine", "interface", "lo", "not an Ethernet interface"),
        ("process engine", "interface", "other", "its driver has no XDP"),
        ("venue", "address", "10.77.1.1:7300", "the route to 10.77.1.1 leaves by other"),
        ("venue", "address", "[::1]:7300", "only IPv4"),
        ("strategy", "subscribe", GROUP + "10.77.1.2", "its from= is on other"),
    ]:
        before = dict(sections[section])
        sections[section] |= {key: value} | ({"replay": "simulator"} if section == "venue" else {})
        assert words in bypass.refusal()
        sections[section] = before
    bypass.near.sh("ip link set near mtu 9000")
    assert "ip link set near mtu 1500" in bypass.refusal()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"network": "xdp"}, "it needs 'interface'"),
        ({"interface": "eth1"}, "it needs 'network = xdp' or 'dpdk'"),
        ({"xdp_mode": "generic"}, "it needs 'network = xdp'"),
        ({"network": "dpdk", "interface": "tap0"}, "'dpdk' and 'network = dpdk' go together"),
        ({"network": "dpdk", "interface": "a, b", "dpdk": "-a 3b:00.0"}, "DPDK takes one interface"),
        ({"network": "xdp", "interface": "eth1 eth1"}, "eth1 is named twice"),
        ({"network": "xdp", "interface": "0000:3b:00.0"}, "is no name of an interface"),
        ({"network": "xdp", "interface": "a,b,c,d,e"}, "at most 4 interfaces"),
    ],
)
def test_a_mistake_in_the_file_is_refused_by_every_process(tmp_path, keys, words):
    with Platform(tmp_path) as platform:
        platform.sections["process gateway"] = keys
        said = tickwire("node", platform.write(), "core", status=2).stderr
        assert words in said and "cluster.ini:" in said


def test_a_program_without_the_modules_says_so_and_links_none_of_their_libraries(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["process gateway"] = {"network": "xdp", "interface": "absent"}
        command = [shutil.copy(PROGRAM, tmp_path), "node", platform.write(), "gateway"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        assert done.returncode == 2 and "built without xdp" in done.stderr
    linked = subprocess.run(["ldd", PROGRAM, BUILD / "libtickwire.so"], capture_output=True, text=True, check=True)
    assert [name for name in ("lwip", "xdp", "librte") if name in linked.stdout] == []
