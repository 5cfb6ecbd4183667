"""tickwire fabric diff: meaning counts, and text does not."""

import pytest
from harness import SOURCE, shared, tickwire, tickwire_json
from opensm_files import FILES, edited, write_files

CONF, PARTS, POLICY = FILES


def diff(tmp_path, changed, status, base=None):
    a, b = write_files(tmp_path / "a", base), write_files(tmp_path / "b", changed)
    report = tickwire_json("fabric", "diff", a, b, status=status)
    return [(each["key"], each["a"], each["b"]) for each in report["differences"]]


def test_a_plans_standby_differs_only_in_priority(tmp_path):
    tickwire("fabric", "plan", SOURCE / "examples/nodes.csv", "--out", tmp_path)
    report = tickwire_json("fabric", "diff", tmp_path, tmp_path / "standby")
    assert report == {"differences": [], "expected": [{"key": "sm_priority", "a": "14", "b": "13"}]}
    (tmp_path / "standby/root_guids.conf").write_text("0x1\n")
    text = tickwire("fabric", "diff", tmp_path, tmp_path / "standby", status=1).stdout
    assert "differs: root 0x0000000000000001\n  A: none\n  B: listed\n" in text


@pytest.mark.parametrize(
    "edit",
    [
        (CONF, "timeout 500", "timeout   0x1f4 # quick"),
        (CONF, "routing_engine minhop", "lmc 0\nlog_file /tmp/other.log"),
        (CONF, "/etc/opensm/partitions", "/etc/rdma/partitions"),
        (CONF, "qos_vlarb_high 1:192", "qos_vlarb_high 0:0, 1:0xc0"),
        (CONF, "qos_high_limit 240", "qos_high_limit 1\nqos_high_limit 240"),
        (PARTS, "TRADE=0x0010", "Orders = 0x8010"),
        (PARTS, "0x0002c90300000201, 0x0002c90300000301", "0x2C90300000301=full,\n0x2c90300000201"),
        (PARTS, "ALL=limited, SELF=full", "0x2c90300000301"),
        (PARTS, "mtu=4, rate=3, ", ""),
        (POLICY, "7-9,11", "11,9,7-8"),
        (POLICY, "pkey: 0x0010", "pkey: 0x8010"),
        (POLICY, "name: Orders", "name: ORDERS\nuse: the same"),
    ],
)
def test_another_spelling_is_no_difference(tmp_path, edit):
    assert diff(tmp_path, edited(*edit), 0) == []


@pytest.mark.parametrize(
    ("edit", "difference"),
    [
        ((CONF, "qos TRUE", "qos true"), ("qos", "TRUE", "FALSE")),
        ((CONF, "timeout 500", "timeout 0500"), ("sminfo_polling_timeout", "500", "320")),
        ((CONF, "minhop", "updn, minhop"), ("routing_engine", "minhop", "updn")),
        ((CONF, "1:192", "1:300"), ("qos_vlarb_high", "1:192", "1:44")),
        ((CONF, "# The master", "qos_swe_high_limit 4"), ("qos_swe_high_limit", "240", "4")),
        ((PARTS, "SELF=full ;", "SELF=full"), ("partitions", "in force", "rejected by OpenSM")),
        ((PARTS, "401=full", "401=fulll"), ("partition 0x0020 member 0x0002c90300000401", "full", "limited")),
        ((PARTS, ", 0x0002c90300000301", ""), ("partition 0x0010 member 0x0002c90300000301", "full", "none")),
        ((PARTS, "# h1 is the manager", "X=5 : ALL ;"), ("partition 0x0005", "none", "defined")),
        ((POLICY, "sl: 1", "sl: 2"), ("policy for pkey 0x0010", "sl 1 mtu-limit 4", "sl 2 mtu-limit 4")),
        ((POLICY, "end-qos-levels", ""), ("policy", "in force", "rejected by OpenSM")),
    ],
)
def test_a_change_of_meaning_is_one_difference(tmp_path, edit, difference):
    assert diff(tmp_path, edited(*edit), 1) == [difference]


def test_a_partitions_sl_reaches_its_groups(tmp_path):
    keys = [key for key, _, _ in diff(tmp_path, edited(PARTS, "sl=1", "sl=3"), 1)]
    assert keys == ["partition 0x0010 sl", "partition 0x0010 group ff12:401b:8010::ffff:ffff"]


@pytest.mark.parametrize(
    ("second", "status"), [("any, pkey 2 : 2", 0), ("any, pkey 1-2 : 1", 0), ("any, pkey 1-2 : 2", 1)]
)
def test_the_order_of_rules_counts_only_where_they_compete(tmp_path, second, status):
    rules = ["any, pkey 1 : 1", second]
    a, b = ({POLICY: "\n".join(["qos-ulps", "default : 0", *each, "end-qos-ulps\n"])} for each in (rules, rules[::-1]))
    assert diff(tmp_path, b, status, a) == [("policy rule tried first", "pkey 0x0001", "pkey 0x0001-0x0002")] * status


def test_unreadable_input_is_status_2(tmp_path):
    assert "absent" in tickwire("fabric", "diff", write_files(tmp_path), tmp_path / "absent", status=2).stderr


def test_a_real_file_of_defaults_differs_from_an_empty_one_only_in_paths(tmp_path):
    (tmp_path / CONF).touch()
    report = tickwire_json("fabric", "diff", shared("data/opensm/omnia-2021.opensm.conf"), tmp_path / CONF, status=1)
    assert [each["key"] for each in report["differences"]] == [
        "partition_config_file",
        "prefix_routes_file",
        "torus_config",
    ]
