"""Three hosts as network namespaces, each with a node of etcd, whose links are cut."""

import contextlib
import json
import subprocess
import time

import pytest
from etcd import Etcd, Network
from harness import PROGRAM, SOURCE, tickwire
from platform_kit import PATIENCE_S, live_journals, wait_for
from replicas_kit import HOSTS, assert_flawless, real_day, replicated


def launcher(network, host):
    """For a command on the bridge, which is in the user namespace already."""
    return f"nsenter -n -t {network.enter(host)[-1]}"


class Site:
    """The market and the operator sit on the bridge, which reaches every host."""

    def __init__(self, network, etcd, platform):
        self.network, self.etcd, self.platform = network, etcd, platform
        self.hub = [*network.enter(None), PROGRAM]

    @contextlib.contextmanager
    def running(self, *args):
        with open(self.platform.folder / "replay.log", "w") as log:
            command = [*self.hub, args[0], self.platform.write(), *map(str, args[1:])]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as self.replay:
                try:
                    yield self.replay
                finally:
                    self.network.heal()
                    self.replay.terminate()

    def wait_partition(self, condition, what):
        def look():
            assert self.replay.poll() is None, f"the replay ended before {what}"
            command = [*self.hub, "admin", "status", self.platform.file, "--json"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
            partition = json.loads(done.stdout)["partitions"][0]
            return partition["primary"] and condition(partition) and partition

        return wait_for(look, what)

    def wait_whole(self):
        """Gives the primary's host and a backup's."""
        partition = self.wait_partition(lambda now: all(core["in_sync"] for core in now["cores"]), "a whole cluster")
        primary = HOSTS.index(partition["primary"][-1])
        return primary, (primary + 1) % len(HOSTS)


@pytest.fixture
def site(tmp_path):
    with (
        Network(hosts=3) as network,
        Etcd(tmp_path, nodes=3, network=network) as etcd,
        replicated(
            tmp_path,
            link=lambda host, number: f"tcp://{network.address(host)}:{7100 + number}",
            launcher=lambda host: launcher(network, host),
            hosts_with_standbys=HOSTS,
            etcd=etcd.endpoints,
        ) as platform,
    ):
        for role, key in (("exchange", "listen"), ("venue", "address")):
            platform.sections[role][key] = f"{network.address(None)}:7300"
        yield Site(network, etcd, platform)


def cut_off_the_primary(site, primary, _):
    site.network.isolate(primary)


def silence_the_primary(site, primary, _):
    for other in set(range(len(HOSTS))) - {primary}:
        site.network.cut(primary, other)


def deafen_the_primary(site, primary, _):
    for other in set(range(len(HOSTS))) - {primary}:
        site.network.cut(other, primary)


def cut_one_way_to_a_backup(site, primary, backup):
    site.network.cut(primary, backup)


def cut_off_etcds_leader(site, *_):
    site.network.isolate(site.etcd.leader())


CUTS = [cut_off_the_primary, silence_the_primary, deafen_the_primary, cut_one_way_to_a_backup, cut_off_etcds_leader]


def test_a_drill_while_the_network_and_etcd_fail(site):
    """The drill cannot go on, or end, until the cluster is whole, so each cut holds it up until it is healed."""
    *ticks, _, instruments = real_day()
    site.platform.sections["cluster"]["instruments"] = str(instruments)
    with site.running("drill", *ticks, "--limit", 10000, "--kills", 40, "--seed", 8, "--json") as drill:
        for cut in CUTS:
            primary, backup = site.wait_whole()
            cut(site, primary, backup)
            time.sleep(1)  # Past every timeout, since a kill too puts a core out of sync.
            site.wait_partition(lambda now: not all(core["in_sync"] for core in now["cores"]), cut.__name__)
            site.network.heal()
        site.etcd.kill(site.etcd.leader())
        before = site.wait_partition(bool, "a primary")
        site.wait_partition(lambda now: now["epoch"] > before["epoch"], "a failover without etcd's leader")
        output = drill.communicate(timeout=600)[0]
    assert drill.returncode == 0, output
    assert_flawless(json.loads(output), 40)


def test_trading_goes_on_while_the_host_of_the_primary_front_and_gateway_is_cut_off(site):
    """The strategy and the exchange still reach that host, so nothing but its own roles can send them elsewhere."""
    site.platform.sections["feed"]["speed"] = "10"
    with site.running("run"):
        site.wait_whole()
        handover = [*site.hub, "admin", "handover", site.platform.file, "core-a", "--timeout", f"{PATIENCE_S}s"]
        subprocess.run(handover, check=True)
        site.wait_partition(lambda now: now["orders"] > 0, "the first order")
        site.network.isolate(0)
        moved = site.wait_partition(lambda now: now["primary"] != "core-a", "another primary")
        site.wait_partition(lambda now: now["fills"] > moved["fills"] + 1, "fills while the cut lasts")


def test_ticks_reach_a_strategy_on_another_host_by_udp_multicast(site, tmp_path):
    network, sections = site.network, site.platform.sections
    group = "udp://239.7.7.7:7200?from="
    sections["feed"] |= {"publish": group + network.address(None), "control": f"tcp://{network.address(None)}:7201"}
    sections["strategy"] |= {"process": "desk", "subscribe": group + network.address(2)}
    sections["process desk"] = {"spin": "0", "launcher": launcher(network, 2)}
    with site.running("run", "--limit", 1000, "--json") as run:
        result = json.loads(run.communicate(timeout=300)[0])
    assert (result["ticks"], result["reconciled"]) == (1000, True)
    tickwire("run", "--limit", 1000, "--dir", tmp_path / "local")
    assert tickwire("statement", tmp_path).stdout == tickwire("statement", tmp_path / "local").stdout


def test_the_example_cluster_trades_and_survives_its_primary(tmp_path):
    """In a network of its own, since the example's ports are fixed."""
    folder = tmp_path / "example"
    with Network(hosts=0) as network, Etcd(tmp_path, nodes=0):
        command = [*network.enter(None), "env", f"TICKWIRE={PROGRAM}", SOURCE / "examples/cluster/start.sh", folder]
        site = Site(network, None, replicated(tmp_path))
        site.platform.file = folder / "cluster.ini"
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as site.replay:
            try:
                assert "running" in site.replay.stdout.readline()
                before = site.wait_partition(lambda now: now["orders"] and now["gateways"] == 2, "an order")
                site.wait_whole()
                subprocess.run(["kill", "-9", (folder / f"{before['primary']}.pid").read_text().strip()], check=True)
                after = site.wait_partition(lambda now: now["primary"] != before["primary"], "another primary")
                site.wait_partition(lambda now: now["orders"] > after["orders"], "more orders")
                assert len(live_journals(folder)) == 3
            finally:
                site.replay.terminate()
    assert live_journals(folder) == []
    tickwire("journal", "verify", folder)
