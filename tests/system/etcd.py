"""Starts etcd for tests, on loopback or in a private network whose links can be cut.

with Etcd(tmp_path, nodes=3) as etcd:                   # etcd.endpoints is "http://127.0.0.1:...,..."
    etcd.kill(etcd.leader())

with Network(hosts=3) as net, Etcd(tmp_path, nodes=3, network=net) as etcd:
    subprocess.run([*net.enter(0), "program", net.address(1)])
    net.cut(0, 1)                                       # drops what host 0 sends to host 1
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import wait_for

_claims = []


def claim_port(port):
    """Whether the port is free, and no test process has claimed it. A claim lasts as long as this process."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0tickwire-test-port-{port}")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
    except OSError:
        claim.close()
        return False
    _claims.append(claim)
    return True


def free_ports(count):
    """Loopback ports in a row, below the range that outgoing connections draw from."""
    while True:
        first = 20000 + int.from_bytes(os.urandom(2), "little") % 12000
        ports = list(range(first, first + count))
        if all(map(claim_port, ports)):
            return ports


def _run(*command, **options):
    environment = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, env=environment, **options
    )
    assert done.returncode == 0, f"{command}: {done.stderr}"


class Network(contextlib.AbstractContextManager):
    """Hosts 10.99.0.1, .2 and so on, each a network namespace on one private bridge. It needs no root.

    `enter(None)` is the bridge's own namespace, 10.99.0.254, which is never cut off.
    """

    def __init__(self, hosts):
        if subprocess.run(["unshare", "-Urn", "true"], capture_output=True, check=False).returncode != 0:
            pytest.skip("this machine allows no user namespaces")
        self.hosts = hosts
        self._holders = {None: self._hold(["unshare", "-Urn"])}
        try:
            self._wire()
        except BaseException:
            self.__exit__()
            raise

    @staticmethod
    def _hold(prefix):
        """The namespace lasts until this process's input closes, so it cannot outlive the test."""
        holder = subprocess.Popen(
            [*prefix, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert holder.stdout.readline()
        return holder

    def _ip(self, host, *lines):
        _run(*self.enter(host), "ip", "-batch", "-", input="\n".join(lines) + "\n")

    def _wire(self):
        up = "link set lo up"
        self._ip(None, up, "link add hub type bridge", f"addr add {self.address(None)}/24 dev hub", "link set hub up")
        for host in range(self.hosts):
            holder = self._holders[host] = self._hold([*self.enter(None), "unshare", "-n"])
            pair = f"link add port{host} type veth peer name eth0 netns {holder.pid}"
            self._ip(None, pair, f"link set port{host} master hub up")
            self._ip(host, up, f"addr add {self.address(host)}/24 dev eth0", "link set eth0 up")

    def __exit__(self, *_):
        for holder in self._holders.values():
            holder.communicate()

    @staticmethod
    def address(host):
        return f"10.99.0.{254 if host is None else host + 1}"

    def enter(self, host):
        """What to put before a command to run it on a host. The command keeps the process id."""
        return ["nsenter", "--preserve-credentials", "-U", "-n", "-t", str(self._holders[host].pid)]

    def cut(self, sender, receiver):
        """Silently drops every packet in that one direction."""
        rule = f"ip saddr {self.address(sender)} drop"
        table = f"table ip cuts {{\nchain input {{\ntype filter hook input priority 0\n{rule}\n}}\n}}\n"
        _run(*self.enter(receiver), "nft", "-f", "-", input=table)

    def isolate(self, host):
        for other in set(range(self.hosts)) - {host}:
            self.cut(host, other)
            self.cut(other, host)

    def heal(self):
        for host in range(self.hosts):
            _run(*self.enter(host), "nft", "flush", "ruleset")


def make_certificates(folder):
    """Writes ca.pem, and cert.pem with key.pem, which serve as 127.0.0.1's and as a client's."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
    ]
    _run(*request, "-subj", "/CN=test authority", "-keyout", folder / "ca.key", "-out", folder / "ca.pem")
    # No common name: with authentication on, etcd's JSON gateway refuses a client certificate that has one.
    signed = ["-CA", folder / "ca.pem", "-CAkey", folder / "ca.key", "-subj", "/O=test"]
    uses = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    _run(*request, *signed, *uses, "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
    return folder


class Etcd(contextlib.AbstractContextManager):
    """With a `network`, node N runs on host `hosts[N]`, by default N. `certificates` is from make_certificates.

    `settings` maps a node to more options. Such a node takes all its options from a configuration file.
    """

    def __init__(self, folder, nodes=1, network=None, hosts=None, certificates=None, settings=None):
        if not shutil.which("etcd"):
            pytest.skip("etcd is not installed")
        self.folder, self.network, self.certificates = Path(folder) / "etcd", network, certificates
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = settings or {}
        self.hosts = list(hosts or range(nodes))
        ports = free_ports(2 * nodes)
        addresses = [network.address(host) if network else "127.0.0.1" for host in self.hosts]
        scheme = "https" if certificates else "http"
        self.urls = [f"{scheme}://{address}:{ports.pop()}" for address in addresses]
        self._peer_urls = [f"http://{address}:{ports.pop()}" for address in addresses]
        self.endpoints = ",".join(self.urls)
        self.processes = [None] * nodes
        try:
            for node in range(nodes):
                self.start(node)
            for node in range(nodes):
                if not self.settings.get(node, {}).get("enable-grpc-gateway", True):
                    continue
                wait_for(lambda node=node: "header" in self.call("kv/range", {"key": "eA=="}, node), self._logs)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        for node in range(len(self.processes)):
            self.kill(node)

    def _logs(self):
        return "etcd:\n" + "\n".join(path.read_text()[-2000:] for path in self.folder.glob("*.log"))

    def _enter(self, node):
        return self.network.enter(self.hosts[node]) if self.network else []

    def start(self, node):
        options = {
            "name": f"e{node}",
            "data-dir": self.folder / f"e{node}",
            "listen-client-urls": self.urls[node],
            "advertise-client-urls": self.urls[node],
            "listen-peer-urls": self._peer_urls[node],
            "initial-advertise-peer-urls": self._peer_urls[node],
            "initial-cluster": ",".join(f"e{index}={url}" for index, url in enumerate(self._peer_urls)),
            "heartbeat-interval": 50,
            "election-timeout": 500,
            "pre-vote": "true",
            "bcrypt-cost": 4,
        }
        if self.certificates:
            files = {"cert-file": "cert.pem", "key-file": "key.pem", "trusted-ca-file": "ca.pem"}
            options |= {option: self.certificates / name for option, name in files.items()}
            options["client-cert-auth"] = "true"
        flags = [f"--{option}={value}" for option, value in options.items()]
        if node in self.settings:
            file = self.folder / f"e{node}.yml"
            file.write_text(json.dumps(options | {"pre-vote": True} | self.settings[node], default=str))
            flags = [f"--config-file={file}"]
        # A bare environment, so that no proxy or ETCD_ setting reaches it. It ends with this process.
        command = [*self._enter(node), "setpriv", "--pdeathsig", "KILL", "etcd", *flags]
        with (self.folder / f"e{node}.log").open("a") as log:
            self.processes[node] = subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]})

    def kill(self, node):
        if process := self.processes[node]:
            process.kill()
            process.wait()
        self.processes[node] = None

    def call(self, path, request, node=0):
        """One request to a node's JSON gateway. Empty if it does not answer."""
        command = [*self._enter(node), "curl", "-q", "-s", "--noproxy", "*", "-m", "2", "-d", json.dumps(request)]
        if self.certificates:
            for option, name in (("--cacert", "ca.pem"), ("--cert", "cert.pem"), ("--key", "key.pem")):
                command += [option, self.certificates / name]
        reply = subprocess.run([*command, f"{self.urls[node]}/v3/{path}"], capture_output=True, check=False).stdout
        return json.loads(reply) if reply.startswith(b"{") else {}

    def leader(self):
        """Waits until a running node says that it leads, and returns its number."""

        def leaders():
            running = [node for node, process in enumerate(self.processes) if process]
            answers = {node: self.call("maintenance/status", {}, node) for node in running}
            return [
                node for node, got in answers.items() if "leader" in got and got["leader"] == got["header"]["member_id"]
            ]

        return wait_for(leaders, self._logs)[0]

    def require_login(self, user, password):
        steps = [("auth/role/add", {"name": "root"})]
        for name in ("root", user):
            steps += [("auth/user/add", {"name": name, "password": password})]
            steps += [("auth/user/grant", {"user": name, "role": "root"})]
        for path, request in [*steps, ("auth/enable", {})]:
            assert "header" in (reply := self.call(path, request)), reply
