"""Every role, `admin` and the strategy library refuse a peer of an earlier or a later release, and say so."""

import errno
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from cluster_shapes import use_cores
from harness import BUILD, wait_for
from platform_kit import FRAME_VERSION, PATIENCE_S, Platform, link_secret
from python_kit import tw
from test_guards import link_as
from trader_kit import QUEUED, Trader, log_in

SHORTEST_HELLO = 72
OTHER_LINKS = "run one release of Tickwire at both"


class Stranger:
    """Another release, of which we know only the first byte of its frames."""

    def __init__(self, context, step):
        self.context, self.step, self.links = context, step, []
        self.frame = bytes([FRAME_VERSION + step, 1]) + bytes(62)
        self.refusal = f"is of {'an earlier' if step < 0 else 'a later'} release of Tickwire"

    def call(self, url):
        link = self.context.connect(url)
        link.send(self.frame)
        return link

    def serve(self, listener, until):
        """Answers each caller, until `until()` holds."""

        def turn():
            with suppress(BlockingIOError, BrokenPipeError, ConnectionResetError):
                self.links.append(listener.accept(timeout=0.01))
                self.links[-1].send(self.frame)
            return until()

        wait_for(turn, "the refusal")

    def serve_handshakes(self, port, until):
        """As a release whose links differ too: it gives each caller's hello back, with other versions in it."""

        def turn():
            with suppress(OSError):
                caller = callers.enter_context(listener.accept()[0])
                hello = bytearray(caller.recv(SHORTEST_HELLO, socket.MSG_WAITALL))
                struct.pack_into("<HH", hello, 8, *(each + self.step for each in struct.unpack_from("<HH", hello, 8)))
                caller.sendall(hello)
            return until()

        with socket.create_server(("127.0.0.1", port)) as listener, ExitStack() as callers:
            listener.settimeout(0.01)
            wait_for(turn, "the refusal")


@pytest.fixture(params=[-1, 1], ids=["earlier", "later"])
def stranger(request):
    with tw.Context(f"timeout={PATIENCE_S}s&connect_timeout=forever&wait=sleep") as context:
        yield Stranger(context, request.param)


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["feed"]["control"] = platform.shm("turns")
        platform.sections["strategy"] = {"account": "A1"}
        yield platform


def url_of(platform, role, key):
    return f"{platform.sections[role][key]}?key_file={platform.folder / 'cluster.key'}"


@contextmanager
def admin_door(platform, context, core="core"):
    """A listener that gets the links which `admin` makes to the core."""
    door, secret = platform.shm("relay"), link_secret(platform.folder / "admin.key")
    listener = context.listen(door)
    url = platform.sections[core]["admin"]
    with subprocess.Popen([BUILD / "tests/msg/session/named_relay", url, door, secret]) as relay:
        try:
            yield listener
        finally:
            relay.kill()


def test_a_core_logs_it_and_answers_in_its_own_version(platform, stranger):
    platform.start("core")
    assert stranger.call(url_of(platform, "core", "listen")).recv().data[0] == FRAME_VERSION
    wait_for(lambda: stranger.refusal in platform.log("core"), "the refusal")
    assert platform.processes["core"].poll() is None


def test_an_operator_is_logged_and_answered_likewise(platform, stranger):
    secret = link_secret(platform.folder / "admin.key")
    with link_as(platform.start("core"), platform.sections["core"]["admin"], "admin_key", secret) as operator:
        operator.link.send(stranger.frame)
        assert operator.link.recv().data[0] == FRAME_VERSION
    wait_for(lambda: stranger.refusal in platform.log("core"), "the refusal")
    assert platform.processes["core"].poll() is None


@pytest.mark.parametrize(("role", "key"), [("front", "listen"), ("feed", "control")])
def test_a_strategy_is_logged_and_answered_likewise(platform, stranger, role, key):
    with link_as(platform.start(role), platform.sections[role][key], "A1") as strategy:
        strategy.link.send(stranger.frame)
        assert strategy.link.recv().data[0] == FRAME_VERSION
    wait_for(lambda: stranger.refusal in platform.log(role), "the refusal")
    assert platform.processes[role].poll() is None


def assert_ends(platform, role, stranger):
    assert platform.processes[role].wait(PATIENCE_S) != 0
    assert stranger.refusal in platform.log(role)


def test_the_simulator_ends_when_the_feed_is_another_release(platform, stranger):
    platform.start("exchange")
    with stranger.call(url_of(platform, "exchange", "control")):
        assert_ends(platform, "exchange", stranger)


@pytest.mark.parametrize(
    ("role", "peer", "key"),
    [
        ("front", "core", "listen"),
        ("gateway", "core", "listen"),
        ("feed", "core", "listen"),
        ("feed", "exchange", "control"),
    ],
)
def test_a_role_ends_when_its_only_peer_is_another_release(platform, stranger, role, peer, key):
    listener = stranger.context.listen(url_of(platform, peer, key))
    process = platform.start(role).processes[role]
    stranger.serve(listener, lambda: process.poll() is not None)
    assert_ends(platform, role, stranger)


def test_one_stray_core_stops_neither_trading_nor_a_halt(tmp_path, stranger):
    with Platform(tmp_path) as platform:
        *_, stray = use_cores(platform, 3)
        platform.sections["cluster"]["order_age"] = "600s"
        platform.open_market()
        if platform.wait_partition()["primary"] == stray:
            platform.admin("handover", "core-a")
        platform.stop(stray)
        listener = stranger.context.listen(url_of(platform, f"core {stray}", "listen"))
        roles = "front", "gateway", "feed"
        stranger.serve(listener, lambda: all(stranger.refusal in platform.log(role) for role in roles))
        with log_in(platform) as trader:
            trader.reach(QUEUED)
        with admin_door(platform, stranger.context, f"core {stray}") as door, ThreadPoolExecutor(1) as pool:

            def complaints(*words, status):
                asking = pool.submit(platform.admin, *words, status=status)
                stranger.serve(door, asking.done)
                return asking.result().stderr

            wait_for(lambda: stranger.refusal in complaints("status", status=1), "admin's line")
            complaints("halt", status=0)
        platform.wait_partition(state="halted")


def test_admin_names_the_cause(platform, stranger):
    platform.write()
    with admin_door(platform, stranger.context) as listener, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(platform.admin, "status", status=2)
        stranger.serve(listener, asking.done)
    assert stranger.refusal in asking.result().stderr


@pytest.mark.parametrize("role", ["front", "gateway", "feed"])
def test_a_role_ends_at_a_core_whose_links_differ(platform, stranger, role):
    port = platform.port()
    platform.sections["core"]["listen"] = f"tcp://127.0.0.1:{port}"
    process = platform.start(role).processes[role]
    stranger.serve_handshakes(port, lambda: process.poll() is not None)
    assert process.returncode != 0 and OTHER_LINKS in platform.log(role)


def test_admin_names_a_core_whose_links_differ(platform, stranger):
    port = platform.port()
    platform.sections["core"]["admin"] = f"tcp://127.0.0.1:{port}"
    platform.write()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(platform.admin, "status", status=2)
        stranger.serve_handshakes(port, asking.done)
    assert OTHER_LINKS in asking.result().stderr


def test_a_role_and_admin_name_a_core_that_keeps_hanging_up(platform):
    def hang_up(listener):
        with suppress(BlockingIOError, BrokenPipeError, ConnectionResetError), listener.accept(timeout=0.01) as link:
            link.recv()

    sentence = "closes every link unanswered"
    with (
        tw.Context(f"timeout={PATIENCE_S}s&wait=sleep") as context,
        admin_door(platform, context) as operators,
        ThreadPoolExecutor(1) as pool,
    ):
        roles = context.listen(url_of(platform, "core", "listen"))
        platform.start("gateway")
        wait_for(lambda: hang_up(roles) or sentence in platform.log("gateway"), "the gateway's line")
        asking = pool.submit(platform.admin, "status", status=2)
        wait_for(lambda: hang_up(operators) or asking.done(), "admin's end")
    assert sentence in asking.result().stderr


def error_of(call, *args):
    try:
        call(*args)
    except OSError as error:
        return error.errno != errno.ETIMEDOUT and error
    return None


def test_a_login_fails_at_a_front_whose_links_differ(platform, stranger):
    port = platform.port()
    with Trader(f"front=tcp://127.0.0.1:{port} spin=0") as trader, ThreadPoolExecutor(1) as pool:
        login = pool.submit(error_of, trader.login, "A1")
        stranger.serve_handshakes(port, login.done)
    assert login.result().errno == errno.EPROTO and OTHER_LINKS in str(login.result())


def test_a_strategy_is_told_once_of_a_feed_of_another_release_and_can_still_trade(tmp_path, stranger):
    with Platform(tmp_path) as platform:
        platform.sections["cluster"]["order_age"] = "600s"
        feed = stranger.context.publish(platform.shm("other"))
        with log_in(platform.open_market(), more_options=f"feed={platform.shm('other')}") as trader:
            error = wait_for(lambda: (feed.send(stranger.frame), error_of(trader.poll, 0))[1], "the refusal")
            assert error.errno == errno.EPROTO and f"the feed {stranger.refusal}" in str(error)
            feed.send(stranger.frame)
            trader.reach(QUEUED)
