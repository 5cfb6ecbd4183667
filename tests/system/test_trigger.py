"""`run` and `drill` with each trigger. The RTL's frames cross a tap to the kernel's TCP, in a namespace."""

import os

import pytest
from harness import BUILD, tickwire, tickwire_json
from network_kit import need_namespaces
from replicas_kit import real_day


def need_card():
    need_namespaces()
    if not (BUILD / "hardware/trigger.so").exists() or not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("the simulated card needs `make hardware` and /dev/net/tun")


@pytest.mark.parametrize("ticks", [real_day, lambda: ["--partitions", 2]], ids=["real", "generated"])
def test_both_triggers_give_the_same_statement(ticks):
    need_card()
    software, rtl = (tickwire_json("run", *ticks(), "--limit", 5000, "--trigger", each) for each in ("software", "rtl"))
    assert software["reconciled"] and rtl["reconciled"] and software["accounts"] == rtl["accounts"]
    assert software["trigger"]["armed"] > software["trigger"]["fired"] == software["orders"] >= 100
    assert rtl["trigger"] == software["trigger"] | {"cycles_max": 8, "simulated": True}
    assert (software["alarms"], rtl["alarms"], software["trigger"]["cycles_max"]) == (0, 0, None)


def test_the_card_is_labelled_as_simulated_and_refuses_a_network_that_it_cannot_reach(tmp_path):
    need_card()
    text = tickwire("run", "--limit", 300, "--trigger", "rtl", "--report", tmp_path / "day.html").stdout
    assert "on no board" in text and "in SIMULATED hardware" in text
    assert "a network of its own" in tickwire("run", "--trigger", "rtl", "--address", "127.0.0.1", status=2).stderr


def test_a_trigger_that_does_not_exist():
    assert "--trigger: 'fpga' is not software or rtl" in tickwire("run", "--trigger", "fpga", status=2).stderr


def test_armed_orders_last_through_a_day_roll_and_at_full_speed():
    for more in (real_day(), ["--speed", "max", "--limit", 20000]):
        result = tickwire_json("run", "--trigger", "software", *more)
        assert (result["reconciled"], result["alarms"]) == (True, 0) and result["trigger"]["armed"] > 0


@pytest.mark.parametrize("trigger", ["software", "rtl"])
def test_a_drill_loses_and_doubles_none(trigger):
    if trigger == "rtl":
        need_card()
    result = tickwire_json("drill", "--trigger", trigger, "--kills", 12, "--limit", 2500)
    assert [result[key] for key in ("kills", "lost", "duplicated", "reconciled")] == [12, 0, 0, True]
    assert result["trigger"]["fired"] > 0
