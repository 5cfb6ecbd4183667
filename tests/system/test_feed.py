"""The publish and subscribe examples as separate processes: over shm, and between hosts that are network namespaces."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from harness import BUILD

COUNT = 30000
EXPECTED = "".join(f"message {number}\n" for number in range(1, COUNT + 1))


@pytest.fixture
def start():
    """Starts processes, and ends them after the test."""
    with ExitStack() as stack:

        def starter(*command, **options):
            process = stack.enter_context(subprocess.Popen([*map(str, command)], text=True, **options))
            stack.callback(process.kill)
            return process

        yield starter


class Host:
    """A network namespace that a waiting process holds. All but the first share the first's user namespace."""

    def __init__(self, start, parent=None):
        make = [*parent.enter, "unshare", "-n"] if parent else ["unshare", "-rn"]
        holder = start(*make, "sh", "-c", "echo made; exec cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            pytest.skip("multicast is tested only in network namespaces of our own, and none can be made")
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", str(self.pid), "-U", "-n", "--preserve-credentials"]

    def shell(self, script):
        environment = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        subprocess.run([*self.enter, "sh", "-ec", script], check=True, env=environment, timeout=60)

    def drop(self, rule):
        chain = "{ type filter hook input priority 0; }"
        self.shell(f"nft 'add table inet t; add chain inet t in {chain}; add rule inet t in {rule} drop'")


@pytest.fixture
def hosts(start):
    """Three hosts, numbered from 1, on two switches: 10.1.0.N and fd01::N on a, 10.2.0.N on b."""
    switch = Host(start)
    made = [Host(start, switch) for _ in range(3)]
    for side, net in (("a", 1), ("b", 2)):
        try:
            switch.shell(f"ip link add name switch_{side} up type bridge mcast_snooping 0")
            for host in made:
                port = f"{side}{host.pid}"
                peer = f"peer name eth_{side} netns {host.pid}"
                switch.shell(f"ip link add name {port} up master switch_{side} type veth {peer}")
        except subprocess.CalledProcessError:
            pytest.skip("this kernel cannot make bridges and veth pairs")
        for number, host in enumerate(made, 1):
            host.shell(f"ip address add 10.{net}.0.{number}/24 dev eth_{side}; ip link set dev eth_{side} up")
    return made


def subscribe(start, url, output, enter=()):
    with output.open("w") as file:
        process = start(*enter, BUILD / "examples/subscribe", url, COUNT, stdout=file, stderr=subprocess.PIPE)
    assert process.stderr.readline() == "subscribed\n"
    process.output = output
    return process


def publish(start, url, enter=()):
    return start(*enter, BUILD / "examples/publish", url, COUNT)


def expect_whole(subscriber):
    assert (subscriber.wait(60), subscriber.stderr.read()) == (0, "")
    assert subscriber.output.read_text() == EXPECTED


def across(start, hosts, tmp_path, url):
    """Host 1 publishes to hosts 2 and 3. `url` has {n} for the host's number."""
    url += "&repair_timeout=forever"
    subscribers = [subscribe(start, url.format(n=n), tmp_path / str(n), hosts[n - 1].enter) for n in (2, 3)]
    publisher = publish(start, url.format(n=1), hosts[0].enter)
    for subscriber in subscribers:
        expect_whole(subscriber)
    assert publisher.wait(60) == 0


def test_a_stopped_shm_subscriber_blocks_nobody_and_loses_nothing(start, tmp_path):
    url = f"shm://system-feed-{os.getpid()}"
    stopped, running = (subscribe(start, url, tmp_path / name) for name in ("stopped", "running"))
    stopped.send_signal(signal.SIGSTOP)
    assert publish(start, url).wait(60) == 0
    expect_whole(running)
    stopped.send_signal(signal.SIGCONT)
    expect_whole(stopped)


def test_two_hosts_get_a_feed_whole_under_five_percent_loss(start, hosts, tmp_path):
    for host in hosts:
        host.drop("udp dport 7000 numgen random mod 100 lt 5")
    across(start, hosts, tmp_path, "udp://239.1.1.1:7000?from=10.1.0.{n}&class=market")


def test_each_host_lives_on_the_side_that_it_has_left(start, hosts, tmp_path):
    hosts[1].drop("iifname eth_a")
    hosts[2].drop("iifname eth_b")
    across(start, hosts, tmp_path, "udp://239.1.1.1:7000?from=10.1.0.{n}&alt=239.2.2.2:7000&alt_from=10.2.0.{n}")


@pytest.mark.skipif(not os.path.exists("/proc/net/if_inet6"), reason="this kernel has no IPv6")
def test_ipv6(start, hosts, tmp_path):
    for number, host in enumerate(hosts, 1):
        host.shell(f"ip address add fd01::{number}/64 dev eth_a nodad")
    across(start, hosts, tmp_path, "udp://[ff15::7]:7000?from=fd01::{n}")


LIVE_OVER_MULTICAST = """
import sys
from live_kit import HEADER, Live, row, ticks, tw

with Live(sys.argv[1]) as live:
    del live.sections["exchange"]
    group = "udp://239.7.7.7:7200?from=127.0.0.1"
    live.sections["feed"]["publish"] = group + "&rate=100K"
    live.start()
    with live.trader(feed=group) as trader:
        while not isinstance(trader.poll(0.05), tw.Tick):  # A late subscriber starts at the live edge.
            live.send(HEADER + row(0))
        live.send("".join(row(volume) for volume in range(1, 301)))
        heard = []
        while len(heard) < 300:
            heard += [tick.volume for tick in ticks(trader, 1) if tick.volume]
        assert heard == list(range(1, 301)), heard
"""


def test_a_live_feed_loses_no_tick_to_a_rate_or_to_lost_datagrams(start, tmp_path):
    host = Host(start)
    host.shell("ip link set lo up multicast on; ip route add 224.0.0.0/4 dev lo")
    host.drop("udp dport 7200 numgen inc mod 10 == 3")
    command = [*host.enter, sys.executable, "-B", "-c", LIVE_OVER_MULTICAST, tmp_path]
    subprocess.run(command, cwd=os.path.dirname(__file__), check=True, timeout=300)
