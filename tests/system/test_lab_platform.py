"""The trading platform on real verbs, in Soft-RoCE guests."""

import json
import os
import re
import shlex
import subprocess

import pytest
from harness import BUILD, PROGRAM, SOURCE, shared, tickwire, tickwire_json
from replicas_kit import assert_flawless, replicated

from lab import address, in_guests

# A launcher, as ssh would be: the command goes first, and then its standard input. It ends when the command does.
LAUNCHER = """
until exec 3<>"/dev/tcp/$1/7000"; do sleep 0.2; done 2>/dev/null
shift
echo "${@@Q}" >&3
cat <&0 >&3 &
exec cat <&3
"""

# Guest 1 runs COMMAND, and the others run what its launcher sends. Journals stay in each guest's own memory.
SCRIPT = """
if [ "$NODE" = 1 ]; then
    {command}
else
    /lab/busybox nc -ll -p 7000 -e /usr/bin/bash -c 'read -r line; eval "exec $line"' &
fi
barrier end
"""
JOURNALS = "/run/tmp/journals"


def launcher_for(folder, node):
    (folder / "launcher.sh").write_text(LAUNCHER)
    return f"bash {shlex.quote(str(folder / 'launcher.sh'))} {address(node)}"


def rdma(node, number):
    return f"rdma://{address(node)}:{7100 + number}"


def test_make_run_over_rdma_gives_the_statement_of_shm(tmp_path):
    ticks, instruments = shared("data/ticks/ru1901_20181011.csv.gz"), shared("data/instruments/test_contracts.csv")
    tickwire("run", "--ticks", ticks, "--instruments", instruments, "--limit", 2000, "--dir", tmp_path / "shm")
    settings = {"TRANSPORT": "rdma", "TICKS": str(ticks), "INSTRUMENTS": str(instruments)}
    settings |= {"ARGS": "--limit 2000 --json --dir rdma", "TICKWIRE_BUILD": str(PROGRAM.parent)}
    # All of `make run` but the build.
    done = subprocess.run(
        [SOURCE / "scripts" / "run.sh"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["ticks"], result["transport"], result["reconciled"]) == (2000, "rdma", True)
    assert result["orders"] > 100
    assert result["emulated"] == ("EMULATED" in done.stderr) or os.listdir("/sys/class/infiniband")
    for options in ((), ("--json",)):
        statements = [tickwire("statement", tmp_path / each, *options).stdout for each in ("shm", "rdma")]
        assert statements[0] == statements[1]


def test_a_strategy_on_another_host_with_ticks_by_multicast(tmp_path):
    with replicated(tmp_path, dir=JOURNALS, hosts_with_standbys="a") as platform:
        sections = platform.sections
        del sections["core core-b"], sections["core core-c"]
        for role in ("front", "core", "gateway"):
            sections[f"{role} {role}-a"]["process"] = "engine"
        sections["front front-a"]["listen"] = rdma(1, 1)
        sections["feed"] |= {"publish": f"rdma://239.7.7.7:7200?from={address(1)}", "control": rdma(1, 2)}
        sections["strategy"] |= {"process": "desk", "subscribe": f"rdma://239.7.7.7:7200?from={address(2)}"}
        sections["process desk"] = {"spin": "0", "launcher": launcher_for(tmp_path, 2)}
        platform.write()
    command = f"$TICKWIRE run cluster.ini --limit 500 --json >result; $TICKWIRE statement {JOURNALS} >statement"
    in_guests(SCRIPT.format(command=command), tmp_path, guests=2)

    result = json.loads((tmp_path / "result").read_text())
    assert (result["ticks"], result["reconciled"], result["emulated"]) == (500, True, True)
    local = tickwire_json("run", "--limit", 500, "--dir", tmp_path / "local")
    assert result["orders"] == local["orders"] > 0
    assert (tmp_path / "statement").read_text() == tickwire("statement", tmp_path / "local").stdout


@pytest.mark.parametrize("delivery", ["send", "write"])
def test_a_drill_over_three_hosts(tmp_path, delivery):
    etcd = f"http://{address(1)}:2379"
    with replicated(
        tmp_path,
        link=lambda host, number: f"{rdma(host + 1, number)}?delivery={delivery}",
        launcher=lambda host: host and launcher_for(tmp_path, host + 1),
        hosts_with_standbys="bc",
        dir=JOURNALS,
        etcd=etcd,
        failure_timeout="3s",
        journal_size="4194304",
    ) as platform:
        for role, key in (("exchange", "listen"), ("venue", "address")):
            platform.sections[role][key] = f"{address(1)}:7300"
        platform.write()
    # The rule counts RoCE packets that are an RDMA WRITE with data. Every link has a key, so it is encrypted.
    rule = "udp dport 4791 @th,64,8 0x0a-0x0b udp length gt 40 counter"
    command = f"""
    nft 'table ip writes {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}'
    etcd --data-dir /run/tmp/etcd --listen-client-urls {etcd} --advertise-client-urls {etcd} 2>/dev/null &
    $TICKWIRE drill cluster.ini --limit 300 --kills 5 --seed 1 --json >result
    nft list table ip writes >writes
    """
    in_order = ["-e", f"LD_PRELOAD={BUILD}/tests/msg/rdma/librdma_in_order.so"]
    in_guests(SCRIPT.format(command=command), tmp_path, options=in_order, guests=3, timeout=800)
    result = json.loads((tmp_path / "result").read_text())
    assert_flawless(result, 5)
    assert (result["transport"], result["emulated"]) == ("rdma", True)
    assert result["failover_ms"]["samples"] > 0
    writes = int(re.search(r"packets (\d+)", (tmp_path / "writes").read_text())[1])
    assert writes > result["orders"] if delivery == "write" else writes == 0
