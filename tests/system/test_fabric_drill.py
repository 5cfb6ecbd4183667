"""'fabric drill': takeovers between two real OpenSMs on ibsim."""

import os

import pytest
from fabric_kit import Plan, ids, places
from harness import tickwire, tickwire_json
from ibsim import Fabric, preload_library, program


@pytest.fixture
def plan(tmp_path):
    assert program("ibsim") and program("opensm") and preload_library()
    return Plan(tmp_path, 8, "--switch-ports", 8)


def rehearse(plan, status, limit="600s"):
    scratch = plan.folder.parent / "scratch"
    scratch.mkdir()
    options = {"status": status, "env": os.environ | {"TMPDIR": str(scratch)}}
    report = tickwire_json("fabric", "drill", "--simulate", "--plan", plan.folder, "--limit", limit, **options)
    assert not list(scratch.iterdir())
    return report


def test_a_rehearsal_of_a_sound_plan_changes_no_table(plan):
    report = rehearse(plan, 0)
    assert (report["old_master"], report["new_master"], report["simulated"]) == (plan.master, plan.standby, True)
    assert (report["findings"], report["ports_compared"]) == ([], 2 * len(plan.cables))
    assert 0 < report["elected_ms"] <= report["takeover_ms"]


def test_a_drifted_standby_is_named(plan):
    plan.edit("standby/partitions.conf", r"0x0002c90300000301", "0x0002c903000003ff")
    report = rehearse(plan, 1)
    assert ids(report) == ["standby_drifted"]
    assert places(report, "standby_drifted") == ["gateway3[1]"]


def test_other_lanes_and_a_slow_takeover_are_named(plan):
    plan.edit("standby/opensm.conf", r"^qos_sl2vl 0,1,2", "qos_sl2vl 0,1,1")
    report = rehearse(plan, 1, limit="1ms")
    assert ids(report) == ["standby_drifted", "takeover_slow"]
    assert "SL2VL" in report["findings"][0]["message"]


def test_a_standby_that_does_not_notice_is_an_error(plan):
    plan.edit("standby/opensm.conf", r"^sminfo_polling_timeout \d+", "sminfo_polling_timeout 600000")
    report = tickwire_json("fabric", "drill", "--simulate", "--plan", plan.folder, "--wait", "8s", status=1)
    assert (ids(report), report["new_master"]) == (["takeover_missing"], None)


def test_no_drill_without_a_standby_and_no_result_without_a_takeover(tmp_path, plan):
    with Fabric(tmp_path, plan.topology) as fabric:
        fabric.start_manager(plan.master, plan.folder)
        done = fabric.tickwire(plan.standby, "fabric", "drill", status=1)
        assert "standby_missing" in done.stdout and "Stop it now" not in done.stderr
        fabric.start_manager(plan.standby, plan.folder / "standby", until="Entering STANDBY state")
        done = fabric.tickwire(plan.standby, "fabric", "drill", "--wait", "100ms", status=2)
        assert "Stop it now" in done.stderr and "nothing was tested" in done.stderr


def test_a_rehearsal_needs_a_plan():
    assert "--plan" in tickwire("fabric", "drill", "--simulate", status=2).stderr
