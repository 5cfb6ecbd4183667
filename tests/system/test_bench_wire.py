"""`tickwire bench wire` brings an order for every tick, on one host and between two. Nothing depends on their speed."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import PROGRAM, tickwire, tickwire_json, wait_for
from network_kit import need_namespaces, runs_apart
from platform_kit import live_journals

QUICK = ("--path", "sockets", "--rounds", 1, "--gap", "200us", "--quiet", "10ms")
TWO_CORES = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the two ends need a core each")


def check_rows(result):
    assert [row["path"] for row in result["rows"]] == ["bare", "sockets"]
    for row in result["rows"]:
        for pace, samples in ("busy", 100), ("quiet", 1):
            assert row[pace]["samples"] == samples
            assert 0 < row[pace]["p50"] <= row[pace]["p99"]
            assert row[pace]["p50"] <= row["call_to_call"][pace]["p50"]


@TWO_CORES
def test_on_one_host_it_times_both_spans_and_says_that_no_card_was_used(tmp_path):
    need_namespaces()
    result = tickwire_json("bench", "wire", *QUICK, env=os.environ | {"TMPDIR": str(tmp_path)})
    check_rows(result)
    assert (result["link"], result["stamps"], result["rows"][0]["busy"]["ratio"]) == ("veth", "software", 1)
    assert all(0 < row["order_call"]["busy"]["p50"] <= row["busy"]["p50"] for row in result["rows"])
    assert not list(tmp_path.iterdir())


@TWO_CORES
@pytest.mark.parametrize("path", ["armed", "armed3", "xdp", "dpdk"])
def test_each_other_path_brings_an_order_for_every_tick(path):
    need_namespaces()
    command = [PROGRAM, "bench", "wire", "--path", path, *map(str, QUICK[2:]), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 2 and any(words in done.stderr for words in ("it needs", "built without")):
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    row = json.loads(done.stdout)["rows"][1]
    assert (row["path"], row["busy"]["samples"], row["quiet"]["samples"]) == (path, 100, 1)
    assert ("NO CARD" in row["about"], "unarmed" in row) == (path == "dpdk", path.startswith("armed"))


@TWO_CORES
def test_a_signal_leaves_nothing_behind(tmp_path):
    need_namespaces()
    command = [PROGRAM, "bench", "wire", "--path", "sockets", "--rounds", "1000"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as bench:
        try:
            journals = wait_for(
                lambda: [j for each in tmp_path.glob("*/sockets") for j in live_journals(each)], "a core"
            )
        finally:
            bench.send_signal(signal.SIGINT)
    assert bench.returncode == 130
    assert not list(tmp_path.iterdir())
    assert not journals[0].exists()


@contextmanager
def far_host():
    """Gives the words that run a command on 10.7.0.1. This namespace is 10.7.0.2."""
    holder = ["unshare", "-n", "sh", "-c", "echo made; exec cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as far:
        assert far.stdout.readline()
        enter = ["nsenter", "-t", str(far.pid), "-n"]
        subprocess.run(["ip", "link", "add", "eth", "type", "veth", "peer", "eth", "netns", str(far.pid)], check=True)
        for words, host in (enter, 1), ([], 2):
            script = f"ip address add 10.7.0.{host}/24 dev eth; ip link set eth up; ip link set lo up"
            subprocess.run([*words, "sh", "-ec", script], check=True)
        yield enter


def test_between_two_hosts_it_needs_a_card_unless_told_otherwise(request, tmp_path):
    if runs_apart(request, tmp_path):
        return
    with far_host() as enter:
        serve = [*enter, PROGRAM, "bench", "wire", "--serve", "10.7.0.1"]
        refused = subprocess.run(serve, capture_output=True, text=True, check=False, timeout=60)
        assert refused.returncode == 2
        assert "'--stamps software' does without" in refused.stderr
        assert "cannot reach" in tickwire("bench", "wire", "--far", "10.7.0.1", status=2).stderr
        with subprocess.Popen([*serve, "--stamps", "software"], stderr=subprocess.PIPE, text=True) as server:
            try:
                assert "--far 10.7.0.1:7300" in server.stderr.readline()
                result = tickwire_json("bench", "wire", "--far", "10.7.0.1", *QUICK)
                assert server.wait(60) == 0
            finally:
                server.kill()
    check_rows(result)
    assert (result["link"], result["stamps"]) == ("network", "software")
    assert result["rows"][1]["order_call"]["busy"]["samples"] == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--path", "socks"], "'socks' is not a path"),
        (["--quiet", "11s"], "at most 10s"),
        (["--stamps", "software"], "goes with --serve"),
        (["--serve", "127.0.0.1", "--rounds", "2"], "belongs on the host that is measured"),
        (["--serve", "127.0.0.1", "--group", "127.0.0.1"], "no IPv4 multicast group"),
    ],
)
def test_bad_usage_is_named(words, said):
    assert said in tickwire("bench", "wire", *words, status=2).stderr
