"""What a cluster refuses to someone who lacks a secret or a key, or who has only an account's own."""

import os
import select
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from cluster_shapes import use_cores
from harness import BUILD
from platform_kit import FRAME_VERSION, PATIENCE_S, Platform, secret_of, wait_for
from python_kit import tw
from trader_kit import QUEUED, REPORT_ACCOUNT, REPORT_CANCEL_REJECTED, Report, Trader, log_in

LOGIN, _, _, WELCOME, REFUSED, CORE_READY, ATTACH, ATTACHED, _, ORDER, CANCEL, QUERY, REPORT = range(1, 14)
HELLO, AWAKE = 32, 46


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path) as made:
        made.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        yield made


class Link:
    """A bare link, for frames that the library would never send."""

    def __init__(self, url):
        self.context = tw.Context(f"timeout={PATIENCE_S}s&connect_timeout={PATIENCE_S}s&wait=sleep")
        self.link = self.context.connect(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()

    def send(self, kind, body, number=1):
        """Its `key` is 0, which in a request would be the first account's index."""
        self.link.send(struct.pack("<BBHIQ", FRAME_VERSION, kind, 0, 0, number) + body)

    def receive(self):
        frame = self.link.recv().data
        return frame[1], frame[16:]

    def expect(self, kind):
        while (frame := self.receive())[0] != kind:
            assert frame[0] in (CORE_READY, AWAKE)
        return frame[1]


class Recorder:
    """Relays one TCP connection, and keeps what passes each way."""

    def __init__(self, target):
        self.door = socket.create_server(("127.0.0.1", 0))
        self.port, self.heard = self.door.getsockname()[1], [b"", b""]
        self.thread = threading.Thread(target=self.relay, args=(target,), daemon=True)
        self.thread.start()

    def relay(self, target):
        with self.door.accept()[0] as near, socket.create_connection(("127.0.0.1", target)) as far, suppress(OSError):
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                self.heard[source is far] += data
                (near if source is far else far).sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.thread.join(PATIENCE_S)
        self.door.close()


def padded(account):
    return account.encode().ljust(16, b"\0")


@contextmanager
def link_as(platform, url, account, secret=None):
    """A bare link that has proved the account's secret."""
    door = platform.shm("relay")
    secret = secret or secret_of(account)
    with subprocess.Popen([BUILD / "tests/msg/session/named_relay", door, url, account, secret]) as relay:
        try:
            with Link(door) as link:
                yield link
        finally:
            relay.kill()


def test_a_wrong_secret_and_an_unknown_account_look_alike(platform):
    platform.start("front", "core")
    for account, secret in [("A1", secret_of("A2")), ("A9", secret_of("A9"))]:
        with (
            Trader(f"front={platform.shm('front')}") as trader,
            pytest.raises(PermissionError, match="account or secret"),
        ):
            trader.login(account, secret)


@pytest.mark.parametrize(("option", "readable"), [("", False), ("?encrypt=no", True)])
def test_a_relay_between_a_strategy_and_its_front_reads_no_order(platform, option, readable):
    port = platform.port()
    platform.sections["front"]["listen"] = f"tcp://127.0.0.1:{port}{option}"
    platform.open_market()
    with Recorder(port) as relay, Trader(f"front=tcp://127.0.0.1:{relay.port}{option}") as trader:
        trader.login("A1")
        symbol = trader.reach(QUEUED).symbol
    assert [symbol in heard for heard in relay.heard] == [readable, readable]


def test_no_order_gets_past_the_login(platform):
    platform.open_market()
    with Link(platform.shm("front")) as link, pytest.raises(OSError, match="takes only logins"):
        link.send(ORDER, bytes(40))
    with link_as(platform, platform.shm("front"), "A1") as link:
        link.send(ORDER, bytes(40))
        assert link.receive()[0] == REFUSED
    with (
        Trader(f"front={platform.shm('core')}") as direct,
        pytest.raises(OSError, match="cannot use the front.*takes no logins"),
    ):
        direct.login("A1")
    assert platform.records("order") == platform.records("login") == []


def test_an_account_sees_and_cancels_only_its_own_orders(platform):
    platform.open_market()
    with log_in(platform, "A1") as owner, log_in(platform, "A2") as other:
        order = owner.reach(QUEUED).order
        answer = other.expect(request=other.call("cancel", order))
        assert (answer.kind, answer.why, answer.symbol) == (REPORT_CANCEL_REJECTED, "no_order", b"")
        assert platform.wait_partition(primary="core")["working_orders"] == 1


def test_frames_that_name_another_account_count_as_the_senders_own(platform):
    platform.open_market()
    with log_in(platform, "A1") as owner, link_as(platform, platform.shm("front"), "A2") as link:
        order = owner.reach(QUEUED).order
        link.send(LOGIN, b"")
        link.expect(WELCOME)
        link.send(ATTACH, padded("A1") + struct.pack("<QIIQ80x", 7, 1, 1, 0), number=0)
        assert struct.unpack_from("<QI", link.expect(ATTACHED))[1] == 1
        link.send(QUERY, struct.pack("<q32x", 0), number=1)
        link.send(CANCEL, struct.pack("<qQ24x", 0, order), number=2)
        query, cancel = (Report.from_buffer_copy(link.expect(REPORT) + bytes(80)) for _ in range(2))
        assert (query.kind, query.request, query.order, query.funds.frozen) == (REPORT_ACCOUNT, 1, 0, 0)
        assert (cancel.kind, cancel.why, cancel.symbol) == (REPORT_CANCEL_REJECTED, "no_order", b"")
        assert owner.refresh().funds.frozen > 0


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_core_and_the_simulator_take_neither_no_key_nor_an_accounts_secret(platform, transport):
    platform.write_private("accounts.csv", f"id,cash,secret\nA1,5000000,{(secret := 'a-secret-as-long-as-a-key')}\n")
    platform.write_private("secret.key", secret)
    first, _ = use_cores(platform, 2)
    doors = [*((f"core {first}", key) for key in ("listen", "admin", "replicate")), ("exchange", "control")]
    for heading, key in doors if transport == "tcp" else []:
        platform.sections[heading][key] = f"tcp://127.0.0.1:{platform.port()}"
    platform.open_market()
    for heading, key in doors:
        for option in ("", f"?key_file={platform.folder / 'secret.key'}"):
            refusal = (
                pytest.raises(OSError, match="only logins|key") if key == "admin" else pytest.raises(PermissionError)
            )
            with Link(platform.sections[heading][key] + option) as link, refusal:
                link.send(HELLO, b"")
                link.receive()
    platform.admin("status", "--key", platform.folder / "secret.key", status=2)
    partition = platform.wait_healthy()["partitions"][0]
    assert (partition["fronts"], partition["gateways"]) == (1, 1)


@pytest.mark.parametrize("key", ["key_file", "admin_key_file"])
def test_one_core_with_another_key_stops_neither_trading_nor_a_halt(platform, key):
    *_, stray = use_cores(platform, 3)
    platform.sections["cluster"]["order_age"] = "600s"
    platform.open_market()
    if platform.wait_partition()["primary"] == stray:
        platform.admin("handover", "core-a")
    platform.stop(stray)
    platform.write_private("other.key", "a key that no other process has")
    usual, settings = platform.file, platform.sections["cluster"]
    platform.file, platform.sections["cluster"] = platform.folder / "mistaken.ini", settings | {key: "other.key"}
    platform.start(stray)
    platform.file, platform.sections["cluster"] = usual, settings
    roles = "front", "gateway", "feed"
    if key == "key_file":
        wait_for(lambda: all(f"{stray} has another key_file" in platform.log(role) for role in roles), "the refusals")
    else:
        wait_for(lambda: f"{stray} has another admin_key_file" in platform.admin("status", status=1).stderr, "its name")
    assert [platform.processes[role].poll() for role in roles] == [None] * len(roles)
    with log_in(platform) as trader:
        trader.reach(QUEUED)
    platform.admin("halt")
    platform.wait_partition(state="halted")


def listening_sockets(pid):
    """But for the one whose name lets `top` find the process, on which nothing is ever accepted."""
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    tables = {name: Path(f"/proc/{pid}/net/{name}") for name in ("unix", "tcp", "tcp6", "udp", "udp6")}
    rows = [
        (name, line.split())
        for name, path in tables.items()
        if path.exists()
        for line in path.read_text().splitlines()[1:]
    ]
    inodes = [row[6] for name, row in rows if name == "unix" and row[3] == "00010000" and "/counters/" not in row[-1]]
    inodes += [row[9] for name, row in rows if name.startswith("udp") or (name.startswith("tcp") and row[3] == "0A")]
    return held & {f"socket:[{inode}]" for inode in inodes}


def test_a_gateway_listens_nowhere(platform):
    """It only dials its cores and its exchanges, so there is nothing to connect to, with any key."""
    platform.open_market()
    assert listening_sockets(platform.processes["gateway"].pid) == set()
    # The kernel's tables can skip a row while other sockets come and go.
    wait_for(lambda: len(listening_sockets(platform.processes["exchange"].pid)) == 2, "the simulator's two listeners")


def test_only_an_accounts_secret_joins_a_replay_and_strangers_keep_nobody_out(platform):
    control = platform.shm("replay")
    platform.sections["feed"].update(speed="step", control=control)
    platform.sections["strategy"] = {"account": "A1"}
    platform.start("front", "core", "gateway", "exchange", "feed").wait_healthy()
    with Link(control) as link, pytest.raises(OSError, match="takes only logins"):
        link.receive()
    with (
        log_in(platform, "A2", f"replay={control}") as other,
        pytest.raises(PermissionError, match="no .strategy. has"),
    ):
        other.poll_until(lambda: False)
    with ExitStack() as strangers:
        for _ in range(40):
            strangers.enter_context(Link(control))
        with log_in(platform, "A1", f"replay={control} feed={platform.shm('ticks')}") as trader:
            trader.call("subscribe", None)
            trader.poll_until(lambda: trader.ticks)
