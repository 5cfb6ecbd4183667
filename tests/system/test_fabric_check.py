"""'fabric check' on the real OpenSM and ibsim: each fault is found and named, and nothing else is reported."""

import re
import time
from pathlib import Path

import pytest
from fabric_kit import Plan, ids, places
from harness import tickwire, tickwire_json, wait_for
from ibsim import Fabric, with_rate


def check(fabric, plan, status, *options):
    return fabric.tickwire_json(plan.standby, "fabric", "check", "--plan", plan.folder, *options, status=status)


def check_once(folder, plan, status=1):
    with Fabric(folder, plan.topology) as fabric:
        plan.start_managers(fabric)
        return check(fabric, plan, status)


@pytest.fixture
def plan(tmp_path):
    return Plan(tmp_path, 8, "--switch-ports", 8)


@pytest.mark.parametrize("hosts", [4, 16, 56, 200])
def test_a_plan_comes_up_clean(tmp_path, hosts):
    plan = Plan(tmp_path, hosts)
    with Fabric(tmp_path, plan.topology) as fabric:
        plan.start_managers(fabric)
        report = check(fabric, plan, 0)
        assert (report["findings"], report["adapters"], report["links"]) == ([], hosts, len(plan.cables))
        assert fabric.tickwire_json(plan.master, "fabric", "check")["findings"] == []
        for layout in ([], ["-p"]):
            (tmp_path / "saved").write_text(fabric.run(plan.master, "ibnetdiscover", *layout).stdout)
            saved = tickwire_json("fabric", "check", tmp_path / "saved", "--plan", plan.folder)
            assert (ids(saved), saved["links"]) == (["tables_not_saved"], len(plan.cables))


@pytest.mark.parametrize(("rate", "expected"), [("1xEDR", "link_narrow"), ("4xFDR", "link_slow")])
def test_a_degraded_link(tmp_path, plan, rate, expected):
    plan.topology.write_text(with_rate(plan.topology.read_text(), "gateway3", 1, rate))
    report = check_once(tmp_path, plan)
    assert ids(report) == [expected]
    assert places(report, expected) == ["gateway3[1] - {}[{}]".format(*plan.cable("gateway3"))]


def test_swapped_missing_and_looped_cables(tmp_path, plan):
    with Fabric(tmp_path, plan.topology) as fabric:
        fabric.unplug("gateway3", 1)
        fabric.unplug("market8", 1)
        fabric.plug("gateway3", 1, *plan.cable("market8"))
        fabric.plug("market8", 1, *plan.cable("gateway3"))
        plan.start_managers(fabric)
        report = check(fabric, plan, 1)
        assert ids(report) == ["cable_swapped"]
        assert sorted(place.split("[")[0] for place in places(report, "cable_swapped")) == ["gateway3", "market8"]
        fabric.unplug("gateway3", 1)
        fabric.unplug("market8", 1)
        assert len(places(check(fabric, plan, 1), "cable_missing")) == 2
        fabric.plug(*plan.cable("gateway3"), *plan.cable("market8"))
        assert "cable_unplanned" in ids(check(fabric, plan, 1))


def test_a_cable_in_the_wrong_port_and_a_manager_on_the_wrong_host(tmp_path, plan):
    with Fabric(tmp_path, plan.topology) as fabric:
        fabric.unplug("gateway3", 1)
        fabric.unplug("market8", 1)
        fabric.plug("gateway3", 1, *plan.cable("market8"))
        fabric.start_manager(plan.master, plan.folder)
        fabric.start_manager("core7", plan.folder / "standby", until="Entering STANDBY state")
        report = check(fabric, plan, 1)
    assert sorted(ids(report)) == ["cable_missing", "cable_wrong", "manager_unplanned"]
    assert places(report, "cable_wrong") == ["gateway3[1] - {}[{}]".format(*plan.cable("market8"))]
    assert places(report, "manager_unplanned") == ["core7[1]"]


def test_a_replaced_card_is_named_by_its_guid(tmp_path, plan):
    (tmp_path / "real").write_text(re.sub(r"2c9030000030([01])", r"2c90300000f3\1", plan.topology.read_text()))
    report = tickwire_json("fabric", "check", tmp_path / "real", "--plan", plan.folder, status=1)
    assert ids(report) == ["cable_wrong", "tables_not_saved"]
    assert "this port's is 0x0002c90300000f31" in report["findings"][0]["message"]


def test_managers_counters_and_a_port_in_init(tmp_path, plan):
    with Fabric(tmp_path, plan.topology) as fabric:
        assert ids(check(fabric, plan, 1)) == ["manager_missing"]
        fabric.start_manager(plan.master, plan.folder)
        assert ids(check(fabric, plan, 1)) == ["standby_missing"]
        fabric.start_manager(plan.standby, plan.folder / "standby", until="Entering STANDBY state")

        leaf, port = plan.cable("core7")
        for count, expected in ((77, "counter_errors"), (65535, "counter_saturated")):
            fabric.set_counter(leaf, port, "SymbolErrorCounter", count)
            report = check(fabric, plan, 1)
            assert ids(report) == [expected]
            assert places(report, expected) == [f"{leaf}[{port}] - core7[1] ({count})"]
        fabric.set_counter(leaf, port, "SymbolErrorCounter", 0)

        fabric.console('Error "front5"[1] 100 18')  # PortCounters
        assert ids(check(fabric, plan, 0)) == ["counter_unavailable"]

        fabric.leave_in_init("front5")
        report = check(fabric, plan, 1)
        assert ids(report) == ["port_init"]
        assert places(report, "port_init")[0].startswith("front5[1]")


def test_an_unreachable_lid_and_a_duplicate_guid(tmp_path, plan):
    with Fabric(tmp_path, plan.topology) as fabric:
        master = fabric.start_manager(plan.master, plan.folder)
        master.kill()  # so that nothing mends the faults
        fabric.console('Baselid "core7"[1] 999')
        report = check(fabric, plan, 1)
        assert places(report, "lid_unreachable") == ["core7[1] (LID 999)"]
        fabric.console('Guid "front5" 0x0002c90300000300')
        assert len(places(check(fabric, plan, 1), "duplicate_guid")) == 2


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "expected"),
    [
        ("partitions.conf", r"^(TRADE=\S+.*):", r"\1", "partitions_open"),
        ("partitions.conf", r"0x0002c90300000301", "0x0002c903000003ff", "pkey_mismatch"),
        ("opensm.conf", r"^qos TRUE", "qos true", "qos_off"),
        ("opensm.conf", r"^qos_sl2vl 0,1,2", "qos_sl2vl 0,1,1", "vl_shared"),
        ("opensm.conf", r"^qos_vlarb_high 1:\d+", "qos_vlarb_high 1:1", "qos_mismatch"),
        ("qos-policy.conf", r"sl: 1$", "sl: 2", "path_mismatch"),
    ],
)
def test_a_mistake_in_the_masters_files(tmp_path, plan, name, pattern, replacement, expected):
    plan.edit(name, pattern, replacement)
    assert ids(check_once(tmp_path, plan)) == [expected]


def test_a_drifted_standby_is_named_once_it_is_master(tmp_path, plan):
    plan.edit("standby/opensm.conf", r"^qos_sl2vl 0,1,2", "qos_sl2vl 0,1,1")
    with Fabric(tmp_path, plan.topology) as fabric:
        master, standby = plan.start_managers(fabric)
        time.sleep(2)  # The master sweeps once more when it hears of the standby.
        master.kill_between_polls_of(standby)
        wait_for(lambda: "SUBNET UP" in standby.log(), "the takeover")
        report = check(fabric, plan, 1)
    assert ids(report) == ["standby_missing", "vl_shared"]
    assert f"standby {plan.standby} is now master" in report["findings"][0]["message"]


def test_switches_with_other_guids_and_names_are_placed_by_their_cables(tmp_path, plan):
    text = re.sub(r"switchguid=0x", "switchguid=0x7", re.sub(r"=0x0+", "=0x", plan.topology.read_text()))
    (tmp_path / "real").write_text(text.replace("leaf", "a").replace("spine", "b"))
    assert ids(tickwire_json("fabric", "check", tmp_path / "real", "--plan", plan.folder)) == ["tables_not_saved"]


def test_a_damaged_plan_is_refused(plan):
    plan.edit("cables.csv", r",leaf1,", ",leaf99,")
    assert "leaf99" in tickwire("fabric", "check", plan.topology, "--plan", plan.folder, status=2).stderr
    plan.edit("plan.json", r'"version": ?1', '"version": 2')
    assert "version 2" in tickwire("fabric", "check", plan.topology, "--plan", plan.folder, status=2).stderr


def test_a_host_with_no_port_is_an_error():
    if any(Path("/sys/class/infiniband").glob("*")):
        pytest.skip("this host has an RDMA device")
    assert ids(tickwire_json("fabric", "check", status=2)) == ["no_port"]
    assert "no InfiniBand port" in tickwire("fabric", "drill", status=2).stderr
