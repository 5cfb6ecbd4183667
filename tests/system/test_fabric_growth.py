"""`fabric plan` on a changed node list: what the last plan had stays where it is."""

import json
import random
from collections import Counter

import pytest
from harness import tickwire
from test_fabric_plan import HEADER, ODD_NAMES, ROLES, assert_accepted, guid, ids, plan, rows, write_nodes


def line(number, role, dual=False):
    return f"h{number},{role},{guid(number)},{guid(number, 2) if dual else ''},{'p1' if role == 'core' else ''}\n"


def replan(folder, lines, *options, status=0):
    (folder / "nodes.csv").write_text(HEADER + "".join(lines))
    return plan(folder, folder / "nodes.csv", *options, status=status)


def refusal(folder, *options):
    before = (folder / "plan/cables.csv").read_bytes()
    said = tickwire("fabric", "plan", folder / "nodes.csv", "--out", folder / "plan", *options, status=2).stderr
    assert (folder / "plan/cables.csv").read_bytes() == before
    return said


def facts(out, without=()):
    """Every cable and address, but for those of some hosts."""
    listed = rows(out / "cables.csv") + rows(out / "hosts/addresses.csv")
    return {tuple(row.values()) for row in listed if row.get("from", row.get("host")) not in without}


def assert_sound(out, summary):
    cables = rows(out / "cables.csv")
    ends = [(cable[end], cable[f"{end}_port"]) for cable in cables for end in ("from", "to")]
    assert len(set(ends)) == len(ends) and all(1 <= int(port) <= summary["switch_ports"] for _, port in ends)
    assert len({cable["cable"] for cable in cables}) == len(cables)
    addresses = [row["address"] for row in rows(out / "hosts/addresses.csv")]
    assert len(set(addresses)) == len(addresses)
    levels = Counter(each["level"] for each in summary["switches"])
    bundles = Counter((cable["from"], cable["to"]) for cable in cables if cable["kind"] == "uplink")
    (bundle,) = set(bundles.values())
    assert len(bundles) == levels["leaf"] * levels["spine"]
    hosts = [cable for cable in cables if cable["kind"] == "host"]
    assert max(Counter(cable["to"] for cable in hosts).values()) <= bundle * levels["spine"]
    assert len({(cable["from"], cable["to"]) for cable in hosts}) == len(hosts)
    roles = {host["host"]: host["role"] for host in summary["hosts"]}
    market = {cable["to"] for cable in hosts if roles[cable["from"]] == "market"}
    assert {roles[cable["from"]] for cable in hosts if cable["to"] in market} <= {"market", "storage", "management"}


@pytest.mark.parametrize("seed", range(4))
def test_no_cable_or_address_moves_as_hosts_come_and_go(tmp_path, seed):
    chance = random.Random(seed)
    hosts = {i: line(i, ROLES[i - 1]) for i in range(1, 11)}
    options = ["--roce"] * (seed == 3)
    out, first = replan(tmp_path, hosts.values(), "--switch-ports", 24, "--spines", 6, *options)
    for step in range(1, 6):
        gone = chance.choice([i for i in hosts if i > 10] or [9])
        before = facts(out, without=[f"h{gone}"])
        del hosts[gone]
        hosts |= {i: line(i, chance.choice(ROLES[2:]), chance.random() < 0.3) for i in range(20 * step, 20 * step + 9)}
        out, summary = replan(tmp_path, chance.sample(list(hosts.values()), len(hosts)), *options)
        assert before <= facts(out) and {"cables_added", "cables_removed"} <= ids(summary)
        assert_sound(out, summary)
        assert summary["managers"][:1] == first["managers"][:1]
    assert len(summary["switches"]) > len(first["switches"])


def test_opensm_routes_a_grown_tree_and_a_new_replica_gets_its_own_leaf(tmp_path):
    lines = [line(i + 1, role) for i, role in enumerate(ROLES)]
    out, _ = replan(tmp_path, lines, "--switch-ports", 16)
    before = facts(out)
    out, summary = replan(tmp_path, [line(30, "core"), *(line(i, "strategy") for i in range(31, 42)), *lines])
    assert before <= facts(out)
    assert len({cable["to"] for cable in rows(out / "cables.csv") if cable["from"] in ("h1", "h2", "h30")}) == 3
    assert_accepted(tmp_path, out, summary)


def test_full_spines_are_relieved_only_when_asked_and_no_host_moves(tmp_path):
    out, _ = replan(tmp_path, [line(i, "strategy") for i in range(1, 17)], "--switch-ports", 8)
    before = facts(out)
    (tmp_path / "nodes.csv").write_text(HEADER + "".join(line(i, "strategy") for i in range(1, 19)))
    assert "They would fit with --move-uplinks" in refusal(tmp_path)
    out, summary = plan(tmp_path, tmp_path / "nodes.csv", "--move-uplinks")
    assert [row[1] for row in before - facts(out)] == ["uplink"] * 8 and "cables_removed" in ids(summary)
    assert_sound(out, summary)


def test_a_plan_of_the_first_release_grows_into_another_folder(tmp_path):
    out, _ = plan(tmp_path, write_nodes(tmp_path, 12, names=ODD_NAMES), "--rate", "HDR")
    document = json.loads((out / "plan.json").read_text())
    for host in document["hosts"]:
        del host["number"]
    del document["second_subnets"]
    (out / "plan.json").write_text(json.dumps(document))
    grown, summary = plan(tmp_path / "next", write_nodes(tmp_path, 25, names=ODD_NAMES), "--from", out)
    assert facts(out) < facts(grown) and summary["rate"] == "HDR"
    assert "rate_changed" in ids(plan(tmp_path, tmp_path / "nodes.csv")[1])


def test_a_host_may_change_its_name_its_card_or_its_role(tmp_path):
    lines = [line(i + 1, role) for i, role in enumerate(ROLES)]
    out, _ = replan(tmp_path, lines)
    before = [(cable["cable"], cable["to"], cable["to_port"]) for cable in rows(out / "cables.csv")]
    lines[0], lines[1] = lines[0].replace("h1,", "renamed,"), lines[1].replace(guid(2), guid(99))
    lines[7] = lines[7].replace("strategy", "market")
    out, summary = replan(tmp_path, lines, status=1)
    assert before == [(cable["cable"], cable["to"], cable["to_port"]) for cable in rows(out / "cables.csv")]
    assert "zones_share_leaf" in ids(summary) and "cables_added" not in ids(summary)


def test_real_switches_keep_their_places_in_any_order_of_the_list(tmp_path):
    names = [f"{level}-{letter}" for level in ("leaf", "spine") for letter in "abcde"]
    listed = [f"{name},{guid(500 + i, 0)}\n" for i, name in enumerate(names)]
    switches = tmp_path / "switches.csv"
    switches.write_text("switch,guid\n" + "".join(listed))
    out, _ = plan(tmp_path, write_nodes(tmp_path, 10), "--switches", switches)
    before = facts(out)
    switches.write_text("switch,guid\n" + "".join(reversed(listed)))
    for options in [("--switches", switches), ()]:
        assert not plan(tmp_path, write_nodes(tmp_path, 12), *options)[1]["placeholder_guids"]
        assert before < facts(out)
    assert "--switch-ports 36" in refusal(tmp_path, "--switch-ports", 40)


def test_what_would_move_a_cable_is_refused_unless_asked_for(tmp_path):
    out, _ = plan(tmp_path, write_nodes(tmp_path, 6), "--one-switch", "--switch-ports", 8)
    before = facts(out)
    plan(tmp_path, write_nodes(tmp_path, 8), "--one-switch")
    assert before < facts(out)
    write_nodes(tmp_path, 9)
    assert "unless cables of the last plan move" in refusal(tmp_path, "--one-switch")
    assert "--one-switch" in refusal(tmp_path)
    cables = out / "cables.csv"
    cables.write_text(cables.read_text().replace(",leaf1,2,", ",leaf1,1,"))
    assert "cables.csv:3: column 'to_port': an earlier cable is in that port" in refusal(tmp_path, "--one-switch")
    cables.write_text("\n".join(cables.read_text().splitlines()[:2]))
    assert "cables.csv lists only 1 cables" in refusal(tmp_path, "--one-switch")
    assert len(plan(tmp_path, tmp_path / "nodes.csv", "--fresh")[1]["switches"]) > 1
