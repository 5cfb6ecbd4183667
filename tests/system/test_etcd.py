"""Replication between processes: kills, pauses and power cuts, with the membership in a file or in etcd."""

import base64
import json
import random
import re

import pytest
from bus_group import Group
from etcd import Etcd, Network, make_certificates

NEVER_MS = 3_000_000


def disturb(group, rounds, seed):
    chance = random.Random(seed)
    group.feed()
    for _ in range(rounds):
        primary = group.primary(in_sync=3)
        victim = chance.choice([primary, chance.choice(group.members)])
        fault = chance.choice([victim.kill, victim.kill, victim.pause, victim.lose_power, victim.close])
        fault()
        group.progress()
        if victim.process:
            victim.pause(False)
        else:
            group.restart(victim)
        group.until(lambda victim=victim: victim.ask()["role"] in ("backup", "primary"))
    assert group.settle()["recoveries"] == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"transport": "shm"},
        {"transport": "tcp", "snapshot_records": 2000, "segment_bytes": 50000, "retain_bytes": 1},
        {"transport": "shm", "disk": 1},
    ],
    ids=["shm", "tcp with retention", "disk durability"],
)
def test_no_fault_loses_a_record(tmp_path, settings):
    with Group(tmp_path, **settings) as group:
        disturb(group, rounds=12, seed=len(settings))


def test_a_killed_primary_is_replaced_without_waiting_for_the_timeout(tmp_path):
    with Group(tmp_path, timeout_ms=NEVER_MS) as group:
        group.feed(100)
        group.primary(in_sync=3).kill()
        assert group.primary().ask()["in_sync"] == ["b", "c"]


def test_losing_power_everywhere_halts_until_the_longest_log_is_recovered(tmp_path):
    with Group(tmp_path) as group:
        short = group.members[2]
        group.primary(in_sync=3)
        short.kill()
        group.feed(5000)
        group.until(lambda: all(m.ask()["archived"] > 5000 for m in group.running()))
        for member in group.running():
            member.pause()
        short.live_journal().unlink()
        for member in group.members[:2]:
            member.lose_power()
        for member in group.members:
            group.restart(member)
        group.until(lambda: all(member.ask()["role"] == "halted" for member in group.members))
        assert re.match("member [ab] holds .*: recover that one", short.ask("recover")["error"])
        assert max(group.members, key=lambda member: member.ask()["sequence"]).ask("recover")["error"] is None
        status = group.settle()
        assert (status["number"], status["recoveries"]) == (5000, 1)


def test_disk_durability_needs_no_recovery(tmp_path):
    with Group(tmp_path, disk=1) as group:
        group.feed()
        group.progress()
        for member in group.members:
            member.pause()
        for member in group.members:
            member.lose_power()
        for member in group.members:
            group.restart(member)
        group.progress()
        assert group.settle()["recoveries"] == 0


def test_etcd_holds_the_membership_and_may_lose_its_leader(tmp_path):
    with Etcd(tmp_path, nodes=3) as etcd, Group(tmp_path, etcd=etcd.endpoints) as group:
        disturb(group, rounds=6, seed=5)
        key = base64.b64encode(b"/tickwire/tickwire/0/membership").decode()
        stored = json.loads(base64.b64decode(etcd.call("kv/range", {"key": key})["kvs"][0]["value"]))
        assert stored["format"] == 1 and stored["primary"] in stored["in_sync"]
        assert not (tmp_path / "membership").exists()

        group.feed()
        for _ in range(2):
            leader, victim = etcd.leader(), group.primary(in_sync=3)
            etcd.kill(leader)
            victim.kill()
            group.progress()
            etcd.start(leader)
            group.restart(victim)
        group.settle()
        assert group.until(lambda: group.members[0].ask("time_swap 3")["swap_ns"]) > 0


def test_without_etcd_a_healthy_group_goes_on_and_a_failure_stalls_it(tmp_path):
    with Etcd(tmp_path) as etcd, Group(tmp_path, etcd=etcd.endpoints, timeout_ms=1000) as group:
        group.feed()
        primary = group.primary(in_sync=3)
        etcd.kill(0)
        group.until(lambda: "membership" in primary.ask()["alarms"])
        group.progress()
        backup = next(member for member in group.members if member != primary)
        backup.kill()
        group.until(lambda: (status := primary.ask())["sequence"] == status["commit"] + 16 and status == primary.ask())
        assert len(primary.ask()["in_sync"]) == 3
        etcd.start(0)
        group.progress()
        group.restart(backup)
        group.settle()


def test_tls_and_credentials(tmp_path):
    files, others = make_certificates(tmp_path / "tls"), make_certificates(tmp_path / "other")
    with Etcd(tmp_path, certificates=files) as etcd:
        etcd.require_login("trader", 'pass "word"')
        right = {"etcd": etcd.endpoints, "ca": files / "ca.pem", "cert": files / "cert.pem", "key": files / "key.pem"}
        right |= {"user": "trader", "password": 'pass "word"'}
        mistakes = {"authentication failed": {"password": "guess"}, "certificate": {"ca": others / "ca.pem"}}
        mistakes["user name is empty"] = {"user": ""}
        for sentence, mistake in mistakes.items():
            with Group(tmp_path, names="a", **right | mistake) as group:
                (member,) = group.members
                group.until(lambda member=member, sentence=sentence: sentence in member.log.read_text())
                assert member.ask()["alarms"] == ["membership"] and not member.ask()["ready"]
                assert member.close() == 0
        with Group(tmp_path, **right) as group:
            group.feed()
            victim = group.primary(in_sync=3)
            # A restart makes etcd forget its tokens.
            etcd.kill(0)
            etcd.start(0)
            victim.kill()
            group.progress()
            assert 'pass "word"' not in group.story()


def test_network_partitions_one_way_too(tmp_path):
    with Network(hosts=3) as net, Etcd(tmp_path, nodes=3, network=net) as etcd:  # noqa: SIM117
        with Group(tmp_path, network=net, etcd=etcd.endpoints) as group:
            group.feed()
            for cut in ("isolated", "mute", "deaf", "from one backup", "etcd's leader isolated"):
                host = group.members.index(group.primary(in_sync=3))
                host = etcd.leader() if cut == "etcd's leader isolated" else host
                others = [other for other in range(3) if other != host]
                if "isolated" in cut:
                    net.isolate(host)
                for other in {"mute": others, "from one backup": others[:1]}.get(cut, []):
                    net.cut(host, other)
                for other in others if cut == "deaf" else []:
                    net.cut(other, host)
                group.progress(among=None if cut == "from one backup" else [group.members[other] for other in others])
                net.heal()
            assert group.settle()["epoch"] >= 4


def wait_for_risk(group, sentence):
    for member in group.members:
        group.until(lambda member=member: "etcd" in member.ask()["alarms"] and sentence in member.log.read_text())


def test_an_endpoint_with_no_gateway_is_named_while_another_serves(tmp_path):
    with Etcd(tmp_path, nodes=2, settings={1: {"enable-grpc-gateway": False}}) as etcd:  # noqa: SIM117
        with Group(tmp_path, names="a", etcd=etcd.endpoints) as group:
            wait_for_risk(group, f"{etcd.urls[1]} has no v3 JSON gateway")
            assert "enable-grpc-gateway: true" in group.story()
            assert group.primary().ask()["alarms"] == ["etcd"]


def test_a_filling_and_a_full_etcd_are_named_before_a_swap_is_needed(tmp_path):
    quota, filler = 1 << 20, {"key": "eA==", "value": base64.b64encode(bytes(8192)).decode()}
    settings = {0: {"quota-backend-bytes": quota, "enable-grpc-gateway": True, "backend-batch-limit": 1}}
    with Etcd(tmp_path, settings=settings) as etcd, Group(tmp_path, names="a", etcd=etcd.endpoints) as group:
        (member,) = group.members
        assert group.primary().ask()["alarms"] == []
        while int(etcd.call("maintenance/status", {})["dbSize"]) < 0.8 * quota:
            assert "header" in etcd.call("kv/put", filler)
        member.close()
        group.restart(member)
        wait_for_risk(group, "over 80% of its quota")
        group.primary()
        while "header" in etcd.call("kv/put", filler):
            pass
        wait_for_risk(group, "database space exceeded; if its database is full, run etcdctl compact")
        assert member.ask()["alarms"] == ["etcd"]
