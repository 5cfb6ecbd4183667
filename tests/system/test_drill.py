"""`tickwire drill` on one machine: it passes on a sound platform, and fails on a broken one."""

import shlex

import pytest
from etcd import Etcd
from fix_tap import FixTap
from harness import BUILD, tickwire, tickwire_json
from replicas_kit import assert_flawless, real_day, replicated

STRATEGY = shlex.quote(str(BUILD / "examples" / "strategy"))


def test_100_kills_on_the_real_day():
    result = tickwire_json("drill", *real_day(), "--kills", 100, timeout=800)
    assert_flawless(result, 100)
    assert result["ticks"] == 75666
    assert result["orders"] > 2000
    assert result["pauses"] >= 10
    assert result["failover_ms"]["samples"] >= 20
    assert 0 < result["failover_ms"]["p50"] <= result["failover_ms"]["max"]


@pytest.mark.parametrize(
    "options",
    [
        ("--seed", 2, "--transport", "tcp"),
        ("--seed", 3, "--partitions", 2),
        ("--seed", 4, "--disorder", 20, "--nonsense", 5),
        ("--seed", 5, "--strategy", STRATEGY),
    ],
    ids=lambda options: options[2],
)
def test_other_shapes(options):
    assert_flawless(tickwire_json("drill", "--limit", 2000, "--kills", 15, *options), 15)


def test_membership_in_etcd(tmp_path):
    with Etcd(tmp_path) as etcd:
        result = tickwire_json("drill", "--limit", 2000, "--kills", 15, "--seed", 6, "--etcd", etcd.endpoints)
        assert etcd.call("kv/range", {"key": "AA==", "range_end": "AA=="})["count"] == "1"
    assert_flawless(result, 15)


def test_cores_that_restart_from_snapshots(tmp_path):
    with replicated(tmp_path, snapshot_records="200", journal_size="1048576") as platform:
        assert_flawless(tickwire_json("drill", platform.write(), "--limit", 4000, "--kills", 20, "--seed", 7), 20)
    assert len({path.parent for path in tmp_path.rglob("snapshot-*.snap")}) == 3


def test_a_launcher_that_leaves_sigchld_ignored(tmp_path):
    with replicated(tmp_path, launcher=lambda _: "env --ignore-signal=CHLD") as platform:
        assert_flawless(tickwire_json("drill", platform.write(), "--limit", 300, "--kills", 3), 3)


@pytest.mark.parametrize(("ticks", "kills"), [(1, 7), (5, 0), (30, 1)])
def test_it_kills_as_often_as_asked_however_few_the_ticks(ticks, kills):
    done = tickwire("drill", "--limit", ticks, "--kills", kills)
    assert done.stderr.count(": killing ") == kills
    assert f"{kills} kills and" in done.stdout


def test_it_counts_an_order_that_arrives_twice_and_one_that_never_does(tmp_path):
    requests = []

    def repeat_the_first_in_place_of_the_third(fields):
        if fields[35] == "D":
            requests.extend({fields[526]} - set(requests))
            fields[526] = requests[0] if requests.index(fields[526]) == 2 else fields[526]

    with replicated(tmp_path) as platform, FixTap(platform, repeat_the_first_in_place_of_the_third):
        result = tickwire_json("drill", platform.write(), "--limit", 300, "--kills", 0, status=1)
    assert (result["lost"], result["duplicated"], result["reconciled"]) == (1, 1, False)


def test_it_notices_another_statement(tmp_path):
    def double_the_price(fields):
        if fields[35] == "D" and fields[54] == "1":
            fields[44] = str(2 * float(fields[44]))

    with replicated(tmp_path) as platform, FixTap(platform, double_the_price):
        done = tickwire("drill", platform.write(), "--limit", 300, "--kills", 0, status=1)
    assert "The statement DIFFERS FROM" in done.stdout


def test_it_refuses_what_it_cannot_judge(tmp_path):
    assert "only --speed step" in tickwire("drill", "--speed", "max", status=2).stderr
    with replicated(tmp_path) as platform:
        for heading, keys in platform.sections.items():
            if "-" in heading:
                keys["process"] = "market"
        assert "has a process apart from" in tickwire("drill", platform.write(), status=2).stderr
        del platform.sections["core core-b"]["admin"]
        assert "[core core-b] needs 'admin'" in tickwire("drill", platform.write(), status=2).stderr
