"""`tickwire init`, and the steps that it prints."""

import configparser
import os
import re
import subprocess

import pytest
from etcd import Etcd, free_ports, wait_for
from harness import BUILD, PROGRAM, cluster_keys, tickwire, tickwire_json
from install_kit import output
from platform_kit import PATIENCE_S

SECRETS = ["accounts.csv", "admin.key", "cluster.key"]
HOSTS = ("--host", "127.0.0.1", "--host", "127.0.0.2", "--host", "127.0.0.3")


def free_port_range():
    return free_ports(20)[0]


def init(folder, *options):
    """With a short day. Gives what it printed."""
    printed = tickwire("init", folder, "--port", free_port_range(), *options).stdout
    file = folder / "cluster.ini"
    file.write_text(file.read_text().replace("; limit = N", "limit = 300"))
    return printed


def steps(printed):
    return re.findall(r"^    (.*)", printed, re.MULTILINE)


def trade_with_nodes(folder, printed):
    names = re.findall(r"tickwire node cluster.ini (\S+)", printed)
    log = folder / "nodes.log"
    with open(log, "a") as out:
        nodes = [subprocess.Popen([PROGRAM, "node", "cluster.ini", name], cwd=folder, stderr=out) for name in names]
    try:
        wait_for(lambda: "the replay is over" in log.read_text(), log.read_text)
    finally:
        for node in nodes:
            node.terminate()
        statuses = {node.wait(PATIENCE_S) for node in nodes}
    assert statuses == {0}, log.read_text()


@pytest.mark.parametrize("options", [(), ("--replicas", 3), ("--transport", "tcp", "--partitions", 2)])
def test_the_printed_steps_work(tmp_path, options):
    folder = tmp_path / "it's a $desk; #1"
    printed = init(folder, *options)
    replay = output("sh", "-ec", "\n".join(steps(printed)[:2]), env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert "Reconciled:" in replay
    trade_with_nodes(folder, printed)
    assert all(account["fills"] > 0 for account in tickwire_json("statement", folder)["accounts"])


def test_several_hosts(tmp_path):
    (tmp_path / "ssh").write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/reached\nshift\nexec sh -c "$*"\n')
    (tmp_path / "ssh").chmod(0o755)
    with Etcd(tmp_path) as etcd:
        init(tmp_path / "run", *HOSTS, "--etcd", etcd.endpoints)
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        assert tickwire_json("run", tmp_path / "run/cluster.ini", env=environment)["reconciled"]
        assert set((tmp_path / "reached").read_text().split()) == {"127.0.0.2", "127.0.0.3"}
        trade_with_nodes(tmp_path / "nodes", init(tmp_path / "nodes", *HOSTS, "--etcd", etcd.endpoints))


def test_a_cluster_for_other_machines_is_written_without_them(tmp_path):
    hosts = ("--host", "a.example", "--host", "2001:db8::2")
    tickwire("init", *hosts, "--transport", "rdma", "--journals", "books", cwd=tmp_path)
    file = configparser.ConfigParser(inline_comment_prefixes=";")
    file.read(tmp_path / "cluster.ini")
    assert file["cluster"]["etcd"] == "http://a.example:2379,http://[2001:db8::2]:2379"
    assert file["cluster"]["dir"] == "books"
    assert {file[name]["process"] for name in ("front front-b", "core core0-b", "gateway gateway0-b")} == {"engine-b"}
    assert file["core core0-b"]["listen"].startswith("rdma://[2001:db8::2]:71")


def test_a_strategys_command_stays_as_it_was_typed(tmp_path):
    init(tmp_path, "--strategy", f'echo "a ; b #" >{tmp_path}/said\nexec {BUILD}/examples/strategy')
    assert tickwire_json("run", tmp_path / "cluster.ini")["reconciled"]
    assert (tmp_path / "said").read_text() == "a ; b #\n"


def test_every_key_is_explained_and_the_defaults_shown_change_nothing(tmp_path):
    init(tmp_path)
    file = tmp_path / "cluster.ini"
    text = file.read_text()
    keys = cluster_keys()
    assert set(re.findall(r"^(?:; +)?(\w+) = .* ; \S", text, re.MULTILINE)) == set(keys)
    first = tickwire_json("run", file, "--dir", tmp_path / "first")
    text, count = re.subn(r"^; (\w+ = [a-z0-9])", r"\1", text, flags=re.MULTILINE)
    file.write_text(text)
    assert count > 8 and tickwire_json("run", file, "--dir", tmp_path / "second")["accounts"] == first["accounts"]


def test_secrets_are_fresh_and_private(tmp_path):
    found = set()
    for folder in (tmp_path / "a", tmp_path / "b"):
        tickwire("init", folder, umask=0)
        for name in SECRETS:
            assert (folder / name).stat().st_mode & 0o777 == 0o600
            found.update(re.findall("[0-9a-f]{32}", (folder / name).read_text()))
    assert len(found) == 2 * len(SECRETS)


@pytest.mark.parametrize("name", ["cluster.ini", *SECRETS])
@pytest.mark.parametrize("is_link", [False, True])
def test_nothing_is_overwritten(tmp_path, name, is_link):
    if is_link:
        (tmp_path / name).symlink_to("elsewhere")
    else:
        (tmp_path / name).write_text("mine")
    assert f"{name} is there already" in tickwire("init", tmp_path, status=2).stderr
    assert os.listdir(tmp_path) == [name]
    assert is_link or (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        (("--replicas", 6), "--replicas"),
        (("--transport", "udp"), "--transport"),
        (("--host", "a;reboot"), "not one IP address or host name"),
        (("--host", "-oProxyCommand"), "not one IP address or host name"),
        (("--host", "a:7000"), "not one IP address or host name"),
        (("--host", "a", "--transport", "shm"), "--host needs"),
        ((*HOSTS, "--replicas", 2), "each of the 3 hosts"),
        (("--strategy", ""), "--strategy"),
    ],
)
def test_a_bad_option_leaves_no_file(tmp_path, options, sentence):
    assert sentence in tickwire("init", tmp_path, *options, status=2).stderr
    assert os.listdir(tmp_path) == []
