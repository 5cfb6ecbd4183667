"""`fabric plan`: its files, what it refuses, and its plans under the real OpenSM on ibsim."""

import csv
import json
import os
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from harness import SOURCE, tickwire, tickwire_json
from ibsim import Fabric

EXAMPLE = SOURCE / "examples/nodes.csv"
ROLES = ("core", "core", "market", "management", "management", "gateway", "front", "strategy", "strategy", "storage")
HEADER = "host,role,port_guid,port2_guid,partition\n"
ODD_NAMES = ["=1+1", "a'; touch owned; '", "$(touch owned)*", 'q"<b>&amp;\\N]', "交易 01, x;#@", "-rf", "n" * 63]


def guid(number, port=1):
    return f"0x0002c903{number:06x}{port:02x}"


def write_nodes(folder, count, dual=False, names=()):
    """Second ports alternate between the next GUID, as on one card, and an unrelated one."""
    path = folder / "nodes.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write(HEADER)
        for i in range(count):
            role = ROLES[i % len(ROLES)]
            second = guid(i + 1, 0xAA if i % 2 else 2) if dual else ""
            name = names[i] if i < len(names) else f"{role}{i + 1}"
            csv.writer(file).writerow([name, role, guid(i + 1), second, f"p{i // 10}" if role == "core" else ""])
    return path


def plan(folder, nodes, *options, status=0):
    out = folder / "plan"
    return out, tickwire_json("fabric", "plan", nodes, "--out", out, *options, status=status)


def refusal(folder, nodes, *options):
    error = tickwire("fabric", "plan", nodes, "--out", folder / "plan", *options, status=2).stderr
    assert not (folder / "plan").exists()
    return error


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def ids(summary):
    return {finding["id"] for finding in summary["findings"]}


def start_managers(fabric, out, summary):
    master, standby = summary["managers"]
    first = fabric.start_manager(master["sim_id"], out)
    fabric.start_manager(standby["sim_id"], out / "standby", until="Entering STANDBY state")
    return first


def assert_accepted(folder, out, summary):
    with Fabric(folder, out / "ibsim.topo") as fabric:
        log = start_managers(fabric, out, summary).log()
        assert f"{summary['routing']} tables configured on all switches" in log
        assert not re.findall(r".*(?:ERR [0-9A-F]{4}|PARSE ERROR).*", log)
        checked = fabric.tickwire_json(summary["managers"][0]["sim_id"], "fabric", "check", "--plan", out)
    assert (checked["switches"], checked["links"]) == (len(summary["switches"]), len(rows(out / "cables.csv")))
    assert not [finding for finding in checked["findings"] if finding["severity"] != "info"]
    tickwire("fabric", "lint", out)
    tickwire("fabric", "lint", out / "standby")
    tickwire("fabric", "diff", out, out / "standby")


@pytest.mark.parametrize(("count", "dual"), [(4, False), (16, False), (56, False), (200, False), (16, True)])
def test_a_plan_comes_up_under_ftree_and_checks_clean(tmp_path, count, dual):
    out, summary = plan(tmp_path, write_nodes(tmp_path, count, dual))
    assert summary["routing"] == "ftree"
    assert ("one_switch" in ids(summary)) == (count <= 16 and not dual)
    assert_accepted(tmp_path, out, summary)


def test_one_switch_comes_up_and_leaves_no_roots_of_an_earlier_plan(tmp_path):
    out, _ = plan(tmp_path, EXAMPLE)
    assert "PLACEHOLDER" in (out / "root_guids.conf").read_text()
    out, summary = plan(tmp_path, EXAMPLE, "--one-switch", "--rate", "fdr")
    assert len(summary["switches"]) == 1
    assert not list(out.rglob("root_guids.conf"))
    assert_accepted(tmp_path, out, summary)


def test_a_list_that_lacks_roles_leaves_no_partition_silent(tmp_path):
    nodes = tmp_path / "nodes.csv"
    nodes.write_text(f"{HEADER}a,core,0x101\nb,gateway,0x102\nc,strategy,0x103\n")
    out, summary = plan(tmp_path, nodes)
    assert [each["subject"] for each in summary["findings"] if each["id"] == "partition_unserved"] == ["MDATA", "MGMT"]
    assert [host["pkeys"] for host in summary["hosts"]][1:] == [[0xFFFF, 0x8010, 0x8020, 0x8030], [0x7FFF, 16, 32, 48]]
    assert_accepted(tmp_path, out, summary)


def test_the_subnet_manager_isolates_strategies_and_gives_each_class_its_level(tmp_path):
    out, summary = plan(tmp_path, EXAMPLE)
    gids = {
        host["host"]: "fe80::" + ":".join(re.findall("....", host["port_guids"][0][2:])) for host in summary["hosts"]
    }
    with Fabric(tmp_path, out / "ibsim.topo") as fabric:
        fabric.start_manager("mgmt1", out)

        def level(source, target, *query):
            ends = ("--sgid-to-dgid", f"{gids[source]}-{gids[target]}")
            found = re.search(
                r"\bsl\.+0x(\w+)", fabric.run("mgmt1", "saquery", "-p", *ends, *query, check=False).stdout
            )
            return found and int(found[1], 16)

        assert level("strategy1", "front1", "--pkey", "0x8010") == 1
        assert level("market1", "strategy1", "--pkey", "0x8020") == 2
        assert level("storage1", "core1a", "--pkey", "0x8030") == 3
        for tos, expected in ((104, 1), (72, 2), (40, 3)):
            assert level("core1a", "core1b", "--pkey", "0x8010", "--qos_class", tos) == expected
        assert level("strategy1", "strategy2") is None
        assert level("market1", "core1a", "--pkey", "0x8010") is None


def test_cables_and_parts_agree_and_keep_spare_ports(tmp_path):
    out, summary = plan(tmp_path, write_nodes(tmp_path, 56, dual=True), "--switch-ports", 24, "--spare-ports", 4)
    cables = rows(out / "cables.csv")
    ends = [(cable[end], cable[f"{end}_port"]) for cable in cables for end in ("from", "to")]
    assert len(set(ends)) == len(ends)
    assert max(Counter(name for name, _ in ends).values()) <= 20
    down = Counter(cable["to"] for cable in cables if cable["kind"] == "host")
    up = Counter(cable["from"] for cable in cables if cable["kind"] == "uplink")
    assert all(down[leaf] <= up[leaf] for leaf in down)
    assert {part["part"]: int(part["count"]) for part in rows(out / "parts.csv")} == {
        "leaf switch": len(down),
        "spine switch": len(summary["switches"]) - len(down),
        "dual-port adapter": 56,
        "host cable": 112,
        "uplink cable": up.total(),
    }


def test_real_switches_replace_the_placeholders(tmp_path):
    switches = tmp_path / "switches.csv"
    listed = ["rack 1,0xa10,leaf", "top1,0xb10,Spine", "rack 2,0xa20,leaf", "leaf-c,0xa30,", "top2,0xb20,spine"]
    switches.write_text("\n".join(["switch,guid,role", *listed[:-1]]))
    assert "needs 3 leaves and 2 spines, and this lists 3 and 1" in refusal(tmp_path, EXAMPLE, "--switches", switches)
    switches.write_text("\n".join(["switch,guid,role", *listed, "spare,0xa10,leaf"]))
    assert re.search("switches.csv:7: .*also the GUID of rack 1", refusal(tmp_path, EXAMPLE, "--switches", switches))
    switches.write_text("\n".join(["label,guid,role", *listed]))
    assert "--switch-columns" in refusal(tmp_path, EXAMPLE, "--switches", switches)
    out, summary = plan(tmp_path, EXAMPLE, "--switches", switches, "--switch-columns", "switch=label", "--rate", "HDR")
    roots = (out / "root_guids.conf").read_text()
    assert "PLACEHOLDER" not in roots
    assert [int(line, 16) for line in roots.splitlines()[1:]] == [0xB10, 0xB20]
    assert_accepted(tmp_path, out, summary)


def test_an_impossible_request_says_what_would_fit(tmp_path):
    nodes = write_nodes(tmp_path, 200)
    error = refusal(tmp_path, nodes, "--switch-ports", 24, "--spare-ports", 8)
    assert "at most 128 host ports" in error
    ports, spare = map(int, re.search(r"would fit with --switch-ports (\d+), or --spare-ports (\d+)", error).groups())
    refusal(tmp_path, nodes, "--switch-ports", ports - 1, "--spare-ports", 8)
    plan(tmp_path, nodes, "--switch-ports", ports, "--spare-ports", 8)
    plan(tmp_path, nodes, "--switch-ports", 24, "--spare-ports", spare)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,gatway,0x22", "the nearest is gateway"),
        ("A,core,0x22", "already on line 2"),
        ("b,core,0x11", "also the GUID of a"),
        ("b,core,0x22,0x22", "both ports"),
        ("b,core,", "the GUID is missing"),
        ("b,core,2.9E+14", "not a GUID"),
        ("b,core,290300000101", "not a GUID"),
        ("b,core,0x0002c903000001011", "not a GUID"),
        (",core,0x22", "the name is missing"),
        ("b" * 64 + ",core,0x22", "longer than 63"),
        ("b\ac,core,0x22", "control character"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, cause):
    nodes = tmp_path / "nodes.csv"
    nodes.write_text(f"{HEADER}a,core,0x11\n{row}\n")
    assert re.search(f"nodes.csv:3: .*{cause}", refusal(tmp_path, nodes))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dual-port"], "nodes.csv:2: column 'port2_guid'"),
        (["--rate", "25"], "EDR (100)"),
        (["--config-dir", "/etc/x\nqos FALSE"], "--config-dir"),
        (["--one-switch", "--switch-ports", "8"], "would fit with --switch-ports 16"),
        (["--fibre-km", "far"], "--fibre-km"),
    ],
)
def test_a_bad_option_is_refused(tmp_path, options, cause):
    assert cause in refusal(tmp_path, EXAMPLE, *options)


def test_a_list_from_a_spreadsheet_gives_the_same_plan(tmp_path):
    saved = tmp_path / "saved.csv"
    text = "服务器\r\nRole;Hostname;Port GUID\r\nCore;a;0002:C903:0000:0101\r\n;;\r\nMARKET;b;2c90300000201\r\n"
    saved.write_bytes(text.encode("gbk"))
    clean = tmp_path / "clean.csv"
    clean.write_text(f"{HEADER}a,core,{guid(1)}\nb,market,{guid(2)}\n")
    assert plan(tmp_path, saved)[1] == plan(tmp_path, clean)[1]


def run_script(folder, script, *args, status=0):
    """Runs it against `folder`/sys, with stand-ins for the programs that change a host. Returns their calls."""
    calls = folder / "calls"
    calls.write_text("")
    for name in ("ip", "sysctl", "dcb", "ethtool"):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n')
        (folder / name).chmod(0o755)
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", "SYSFS": str(folder / "sys")}
    done = subprocess.run([script, *args], cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return calls.read_text()


def add_interface(folder, name, port_guid):
    path = folder / "sys/class/net" / name
    path.mkdir(parents=True)
    (path / "address").write_text(
        "00:00:10:49:fe:80:00:00:00:00:00:00:" + ":".join(re.findall("..", port_guid[2:])) + "\n"
    )


def test_the_host_script_finds_its_ports_by_guid_and_joins_only_its_partitions(tmp_path):
    out, _ = plan(tmp_path, write_nodes(tmp_path, 4, dual=True))
    script = out / "hosts/interfaces.sh"
    add_interface(tmp_path, "ib1", guid(3))
    assert run_script(tmp_path, script, "market3", status=1) == ""
    add_interface(tmp_path, "ib0", guid(3, 2))
    calls = run_script(tmp_path, script, "market3.colo.example")
    assert re.findall(r"link add link (\S+) name (\S+) type ipoib pkey (\S+)", calls) == [
        ("ib1", "mdata1", "0x8020"),
        ("ib0", "mdata2", "0x8020"),
        ("ib1", "mgmt1", "0x8030"),
        ("ib0", "mgmt2", "0x8030"),
    ]
    listed = rows(out / "hosts/addresses.csv")
    assert len({row["address"] for row in listed}) == len(listed)
    expected = [(row["address"], row["interface"]) for row in listed if row["host"] == "market3"]
    assert re.findall(r"address replace (\S+) dev (\S+)", calls) == expected
    assert run_script(tmp_path, script, "stranger", status=1) == ""


def test_host_names_stay_text_everywhere(tmp_path):
    out, summary = plan(tmp_path, write_nodes(tmp_path, 10, names=ODD_NAMES))
    assert [host["host"] for host in summary["hosts"]][: len(ODD_NAMES)] == ODD_NAMES
    drawn = {text.strip() for text in ElementTree.parse(out / "topology.svg").getroot().itertext()}
    assert set(ODD_NAMES) <= drawn
    for name in ("cables.csv", "hosts/addresses.csv"):
        cells = {cell for row in rows(out / name) for cell in row.values()}
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "-"))]
    assert "\\<b\\>" in (out / "report.md").read_text(encoding="utf-8")
    for number, name in enumerate(ODD_NAMES, 1):
        assert f"10.48.0.{number}/16" in run_script(tmp_path, out / "hosts/interfaces.sh", name, "ib0")
    assert not (tmp_path / "owned").exists()
    assert_accepted(tmp_path, out, summary)


def test_roce_gets_the_librarys_dscp_in_place_of_opensm(tmp_path):
    nodes = tmp_path / "nodes.csv"
    nodes.write_text("host,role\na,core\nb,market\n")
    out, _ = plan(tmp_path, nodes, "--roce", "--rate", "25G")
    assert not [*out.glob("*.conf"), *out.glob("*.topo")]
    switch = {row["class"]: (row["dscp"], row["priority"], row["pfc"]) for row in rows(out / "roce/switch-qos.csv")}
    assert [switch[name] for name in ("order", "market", "bulk")] == [
        ("26", "3", "on"),
        ("18", "2", "on"),
        ("10", "1", "on"),
    ]
    ecn = tmp_path / "sys/class/net/eth7/ecn"
    for side in ("roce_np", "roce_rp"):
        (ecn / side / "enable").mkdir(parents=True)
    calls = run_script(tmp_path, out / "roce/host-qos.sh", "eth7")
    assert re.findall(r"dscp-prio (\S+)", calls) == [f"{dscp}:{priority}" for dscp, priority, _ in switch.values()][:-1]
    assert "prio-pfc all:off 3:on 2:on 1:on" in calls
    assert "3:strict 2:ets 1:ets" in calls
    assert (ecn / "roce_rp/enable/3").read_text() == "1\n"
    (tmp_path / "sys/class/infiniband/mlx5_0/device/net/eth7").mkdir(parents=True)
    assert "link eth7 name trade1 type vlan id 16" in run_script(tmp_path, out / "hosts/interfaces.sh", "a")


def test_the_report_derives_queues_and_latency_from_the_stated_load(tmp_path):
    load = ("--order-rate", 300_000, "--tick-rate", 2_000_000, "--tick-bytes", 72, "--stall", "500us")
    out, summary = plan(tmp_path, EXAMPLE, *load, "--fibre-km", 1000, "--microwave-km", 900.5)
    assert summary["queues"] == {"link_depth": 512, "feed_depth": 2048, "feed_rate": 489 << 20, "feed_history": 262144}
    report = (out / "report.md").read_text()
    assert "`class=market&rate=489M&history=262144`" in report
    assert "| Fibre | 1000 | 4897.0 | 9794.0 |" in report
    assert "| Microwave | 900.5 | 3024.0 |" in report
    *hops, total, _ = [tuple(map(int, pair)) for pair in re.findall(r"^\| [^|]+ \| (\d+) \| (\d+) \|$", report, re.M)]
    assert tuple(map(sum, zip(*hops, strict=True))) == total
    _, summary = plan(tmp_path, EXAMPLE, "--tick-rate", 50_000_000, status=1)
    assert {"feed_fills_link", "queue_too_deep"} <= ids(summary)


def test_without_graphviz_all_but_the_picture_is_written(tmp_path):
    out, _ = plan(tmp_path, EXAMPLE, "--rate", "QDR")
    error = tickwire("fabric", "plan", EXAMPLE, "--out", out, status=2, env={"PATH": str(tmp_path)}).stderr
    assert "install graphviz" in error
    assert not (out / "topology.svg").exists()
    assert json.loads((out / "plan.json").read_text())["rate"] == "EDR"
