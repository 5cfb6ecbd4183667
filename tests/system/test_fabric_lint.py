"""tickwire fabric lint: each trap is named, with its line and a fix."""

import pytest
from harness import SOURCE, shared, tickwire, tickwire_json
from opensm_files import FILES, OPTIONS, PARTITIONS, TOPOLOGY, edited, write_files

CONF, PARTS, POLICY = FILES


def lint(*args, status=1):
    return tickwire_json("fabric", "lint", *args, status=status)


def problems(report):
    return [each for each in report["findings"] if each["severity"] != "info"]


def ids(report):
    return [each["id"] for each in problems(report)]


def test_sound_files_give_no_finding(tmp_path):
    report = lint(write_files(tmp_path), status=0)
    assert report["findings"] == []
    assert report["files"] == [str(tmp_path / name) for name in FILES]


def test_a_plan_is_clean(tmp_path):
    tickwire("fabric", "plan", SOURCE / "examples/nodes.csv", "--out", tmp_path)
    report = lint(tmp_path, tmp_path / "standby", "--topology", tmp_path / "ibsim.topo", status=0)
    assert (report["findings"], len(report["files"])) == ([], 8)


# file, old text, new text, finding, severity, line, and words of the message or the fix
TRAPS = [
    (CONF, "qos TRUE", "qos true", "option_not_true", "error", 7, "qos TRUE"),
    (CONF, "qos TRUE", "", "qos_off", "warning", 10, "qos TRUE"),
    (CONF, "priority 14", "priority 010", "number_octal", "warning", 2, "as 8"),
    (CONF, "priority 14", "priority 16", "option_value", "error", 2, "becomes 0"),
    (CONF, "priority 14", "priority high", "option_value", "error", 2, "0 to 15"),
    (CONF, "sm_priority 14", "sm_priorty 14", "option_unknown", "error", 2, "write sm_priority"),
    (CONF, "sm_priority 14", "sm_priority=14", "option_unknown", "error", 2, "only a space"),
    (CONF, "max_op", "sm_priority 3\nmax_op", "option_repeated", "warning", 9, "line 2"),
    (CONF, "minhop", "ftree", "ftree_without_roots", "warning", 5, "root_guid_file"),
    (CONF, "minhop", "fattree", "option_value", "error", 5, "fattree"),
    (CONF, "# The master", "root_guid_file /etc/opensm/roots", "file_missing", "error", 1, "minhop"),
    (CONF, "/partitions.conf", "/partition.conf", "file_missing", "error", 6, "full member"),
    (CONF, "/qos-policy.conf", "/policy.conf", "file_missing", "error", 8, "policy.conf"),
    (CONF, "1:192", "1:300", "lane_table", "error", 12, "programmed as 44"),
    (CONF, "1:192", "1:192;2:4", "lane_table", "error", 12, "malformed"),
    (CONF, "0,1,2,3,", "0,1,15,3,", "lane_drops", "warning", 11, "SL 2"),
    (CONF, "0,1,2,3,", "0,1,1,3,", "lane_shared", "warning", 11, "SL 1 and SL 2"),
    (CONF, "vls 3", "vls 2", "lane_shared", "warning", 9, "max_op_vls"),
    (CONF, "2:192", "2:0", "lane_starved", "warning", 11, "VL2"),
    (CONF, "limit 240", "limit 255", "lane_starved", "warning", 10, "starve"),
    (CONF, "max_op_vls 3", "qos_max_vls 4", "option_no_effect", "warning", 9, "max_op_vls"),
    (CONF, "# The master", "part_enforce off", "partitions_not_enforced", "warning", 1, "P_Keys"),
    (CONF, "# The master\n", "\ufeff", "file_encoding", "error", 1, "BOM"),
    (PARTS, "SELF=full ;", "SELF=full", "partition_syntax", "error", 3, "starts on line 2 with a semicolon"),
    (PARTS, "0301 ;", "0301\n;", "partition_semicolon", "error", 5, "right after the last member"),
    (PARTS, "=limited ;", "=limited", "partition_semicolon", "warning", 5, "no ';'"),
    (PARTS, "0301 ;", "0301" + ", 0x1234567" * 400 + ";", "line_too_long", "error", 4, "after a comma"),
    (PARTS, "ALL=limited", "ALL=full", "default_all_full", "warning", 2, "ALL=limited, SELF=full"),
    (PARTS, ", SELF=full", "", "manager_limited", "warning", 2, "SELF=full"),
    (PARTS, "mtu=4", "mtu=4096", "mtu_code", "error", 3, "mtu=5"),
    (PARTS, "rate=3", "rate=100", "rate_code", "error", 3, "rate=16"),
    (PARTS, "mtu=4,", "mut=4,", "partition_setting", "error", 3, "mut=4"),
    (PARTS, "sl=2 :", "sl=16 :", "partition_setting", "error", 5, "at most 15"),
    (PARTS, "0x0020", "0x8010", "partition_merged", "warning", 5, "TRADE"),
    (PARTS, "0x0020", "0x10020", "partition_pkey", "error", 5, "uses 0x0020"),
    (PARTS, "=full, 0x", "=full 0x", "member_kind", "error", 7, "comma"),
    (PARTS, "401=full", "401=fulll", "member_kind", "error", 7, "becomes limited"),
    (PARTS, "401=full", "401=both", "member_kind", "warning", 7, "allow_both_pkeys"),
    (PARTS, "401=full", "401", "partition_silent", "warning", 5, "no full member"),
    (PARTS, "=limited ;", "=limited, ALL ;", "member_overridden", "warning", 7, "0x0002c90300000401"),
    (PARTS, "sl=2\n", "sl=2,", "partition_setting", "error", 6, "next one"),
    (PARTS, "mgid=", "mgid\n", "partition_crash", "error", 6, "mgid=GID"),
    (PARTS, "ff12::1:2", "fe80::1", "partition_group", "error", 6, "multicast"),
    (PARTS, "ff12::1:2", "ff12:401b::1,mtu=5", "partition_group", "error", 6, "not made"),
    (PARTS, "ipoib : ALL", "ipoib \uff1a ALL", "file_encoding", "error", 2, "full-width"),
    (PARTS, "TRADE=0x0010", "交易=0x001O", "partition_syntax", "error", 3, "not a P_Key"),
    (PARTS, ", ipoib :", ",\u00a0ipoib :", "file_encoding", "error", 2, "no-break"),
    (POLICY, "name: DEFAULT", "name: Usual", "policy_name", "error", 8, "DEFAULT"),
    (POLICY, "level-name: Orders", "level-name: Order", "policy_name", "error", 23, "'Order'"),
    (POLICY, "source: Feeds", "source: Feed", "policy_name", "error", 26, "'Feed'"),
    (POLICY, "mtu-limit: 4", "mtu-limt: 4", "policy_syntax", "error", 16, "write 'mtu-limit:'"),
    (POLICY, "mtu-limit: 4", "mtu-limit: 2048", "mtu_code", "error", 16, "mtu-limit: 4"),
    (POLICY, "sl: 1", "sl: 17", "policy_value", "error", 15, "0 to 15"),
    (POLICY, "sl: 1", "sl: 3", "sl_mismatch", "warning", 22, "both files"),
    (POLICY, "pkey: 0x0010", "pkey: 0x0011", "policy_partition", "warning", 22, "never matches"),
    (POLICY, "pkey: 0x0010", "", "policy_rule_shadowed", "warning", 25, "line 20"),
    (POLICY, "sdp, port-num 30000", "ipoib, pkey 0x30", "policy_partition", "error", 32, "does not exist"),
    (POLICY, "end-qos-ulps\n", "end-qos-ulps # done", "policy_syntax", "error", 34, "newline"),
    (POLICY, "qos-ulps\n", "qos-setup vlarb-tables vlarb-scope group: Feeds\nend-vlarb-scope end-vlarb-tables "
     "end-qos-setup qos-ulps\n", "policy_setup_ignored", "warning", 31, "opensm.conf"),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: f"{trap[3]}-{trap[2][:20]}")
def test_a_trap_is_named_with_its_line_and_a_fix(tmp_path, trap):
    name, old, new, finding, severity, line, words = trap
    found = problems(lint(write_files(tmp_path, edited(name, old, new))))
    first = next(each for each in found if each["id"] == finding)
    assert (first["severity"], first["subject"]) == (severity, f"{tmp_path / name}:{line}")
    assert first["fix"]
    assert words in f"{first['message']} {first['fix']}"
    assert {each["id"] for each in found if each["severity"] == "error"} <= {finding}


@pytest.mark.parametrize("name", [PARTS, POLICY])
@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda text: "\ufeff" + text, "BOM"),
        (lambda text: text.replace("\n", "\r\n"), "CRLF"),
        (lambda text: text.replace("\n", "\r"), "CR alone"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
    ],
)
def test_an_editors_bytes_are_named_as_the_cause(tmp_path, name, save, cause):
    (found,) = problems(lint(write_files(tmp_path, {name: save(FILES[name])})))
    assert (found["id"], found["severity"]) == ("file_encoding", "error")
    assert cause in found["message"]


def test_what_opensm_reads_well_passes(tmp_path):
    changed = {
        CONF: "\ufeff" + OPTIONS.replace("\n", "\r\n\r\n"),
        PARTS: "# 交易\n".encode("gbk") + PARTITIONS.encode(),
    }
    assert lint(write_files(tmp_path, changed), status=0)["findings"] == []


def test_who_may_talk_to_whom(tmp_path):
    report = lint(write_files(tmp_path), status=0)
    market = {"name": "MDATA", "pkey": 0x20, "sl": 2, "full": ["0x0002c90300000401"], "limited": ["0x0002c90300000201"]}
    assert report["partitions"][2] == market
    assert report["partitions"][0]["full"] == ["SELF"]
    text = tickwire("fabric", "lint", tmp_path, "--who").stdout
    assert "MDATA (P_Key 0x0020, SL 2)\n  full, may talk to every member:\n    0x0002c90300000401\n" in text


@pytest.mark.parametrize("content", [None, "", "TRADE"])
def test_a_missing_or_broken_file_lets_everyone_talk(tmp_path, content):
    (only,) = lint(write_files(tmp_path, {PARTS: content}))["partitions"]
    assert (only["pkey"], only["limited"]) == (0x7FFF, [])
    assert "ALL_CAS" in only["full"]


@pytest.mark.parametrize(
    ("old", "new", "findings", "words"),
    [
        ("0301", "0300", ["member_node_guid"], "write the port GUID, 0x0002c90300000301"),
        ("0301", "0901", ["member_unknown"], "no port on this fabric"),
        ("rate=3", "rate=16", ["group_too_fast"] * 2, "h2 runs at 56 Gb/s"),
    ],
)
def test_members_are_checked_against_the_fabric(tmp_path, old, new, findings, words):
    write_files(tmp_path, edited(PARTS, old, new) | {"topo": TOPOLOGY})
    report = lint(tmp_path, "--topology", tmp_path / "topo")
    assert ids(report) == findings
    assert words in str(report["findings"][0])
    assert report["partitions"][2]["full"] == ["0x0002c90300000401 (h4)"]


def test_files_of_any_name_are_read_together(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path, text in zip(paths, (FILES | edited(POLICY, "sl: 1", "sl: 3")).values(), strict=True):
        path.write_text(text)
    assert ids(lint(*paths)) == ["sl_mismatch"]


def test_a_lone_opensm_conf_says_what_was_not_checked(tmp_path):
    write_files(tmp_path, {PARTS: None, POLICY: None})
    assert [each["id"] for each in lint(tmp_path / CONF, status=0)["findings"]] == ["file_not_checked"] * 2


@pytest.mark.parametrize("content", ["", "# none\n", "spine1\n"])
def test_a_useless_list_of_roots(tmp_path, content):
    changed = edited(CONF, "minhop", "ftree\nroot_guid_file /etc/opensm/roots") | {"roots": content}
    assert ids(lint(write_files(tmp_path, changed))) == ["roots_invalid"]


def test_unreadable_input_is_status_2(tmp_path):
    (tmp_path / "notes.txt").write_text("hello\n")
    (tmp_path / "big.opensm.conf").write_text("#\n" * (3 << 20))
    for path in (tmp_path, tmp_path / "notes.txt", tmp_path / "absent", tmp_path / "big.opensm.conf"):
        assert str(path) in tickwire("fabric", "lint", path, status=2).stderr


def test_findings_are_bounded(tmp_path):
    report = lint(write_files(tmp_path, {CONF: OPTIONS + "nonsense 1\n" * 50000}))
    assert ids(report) == ["option_unknown"] * 100 + ["too_many_findings"]


def real(name):
    return shared(f"data/opensm/{name}.conf")


def test_real_options():
    assert ids(lint(real("omnia-2021.opensm"), status=0)) == []
    assert ids(lint(real("qos-vlarb.opensm"))) == ["qos_off"]


def test_real_partitions():
    report = lint(real("pkey-setup.opensm"), real("pkey-setup.partitions"))
    assert [each["name"] for each in report["partitions"]] == ["Default", "DMZ", "private0", "private1", "ipoib"]
    assert ids(report) == ["default_all_full"]
    report = lint(real("fgci-rendered.partitions"))
    assert [(each["pkey"], each["limited"]) for each in report["partitions"]] == [(0x7FFF, []), (0xA1, []), (0xB1, [])]
    report = lint(real("upstream-doc.partitions"))
    assert [each["pkey"] for each in report["partitions"]] == [0x7FFF, 1, 0x300, 0x80]
    assert (len(report["partitions"][3]["full"]), len(report["partitions"][3]["limited"])) == (8, 5)
    assert "error" not in {each["severity"] for each in report["findings"]}


def test_real_policies():
    assert ids(lint(real("upstream-doc-full.qos-policy"), status=0)) == []
    ulps = real("upstream-doc-ulps.qos-policy")
    assert "0x0001" in problems(lint(ulps))[0]["message"]
    for partitions, errors in [("fgci-rendered", ["policy_partition"]), ("pkey-setup", [])]:
        report = lint(ulps, real(f"{partitions}.partitions"))
        assert [each["id"] for each in report["findings"] if each["severity"] == "error"] == errors
