"""tickwire capture, on real captures and on ones that are built here."""

import gzip
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import capture_kit as kit
import pytest
from capture_kit import Way
from harness import PROGRAM, shared, tickwire

CLEAN = {"naks": 0, "retransmits": 0, "lost_by_sniffer": 0, "lost_unexplained": 0, "findings": []}
NATIVE = {"frames": 43, "rdma_frames": 43, "grh_frames": 6, "transports": {"infiniband": 43}, **CLEAN}
REAL = {
    "roce-clean.pcap": {"frames": 68, "rdma_frames": 60, "transports": {"roce_v2": 60}, **CLEAN},
    "roce-loss.pcap": {"frames": 88, "rdma_frames": 88, "naks": 5, "retransmits": 9, "lost_by_sniffer": 0},
    "write-ordering.pcap": {"frames": 77, "rdma_frames": 77, "transports": {"infiniband": 77}, **CLEAN},
    "native-ib-erf.pcap": NATIVE,
    "derived-native-ib-erf.pcapng": NATIVE,
    "iwarp-rdma.pcap": {"frames": 18, "rdma_frames": 0, "transports": {"iwarp": 15}, "messages": 6, **CLEAN},
    "pause-802.3x.pcap": {"frames": 2, "rdma_frames": 0, "pause_frames": 2, "pfc_frames": 0},
    "rocev1-write-ack.pcap": {"frames": 2, "rdma_frames": 2, "transports": {"roce_v1": 2}, **CLEAN},
    "rocev2-cnp-cx4lx.pcap": {"frames": 1, "rdma_frames": 1, "cnps": 1, "cnp_dscp": [48], "ecn_marks": 0},
    "rocev2-one-frame.pcap": {"frames": 1, "rdma_frames": 1, "messages": 1, **CLEAN},
    "lldp-dcbx-pfc.pcap": {"frames": 5, "rdma_frames": 0, "pfc_announced": [2, 4, 5], "pfc_frames": 0},
}


def analyse(path):
    done = subprocess.run([PROGRAM, "capture", path, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == any(each["severity"] != "info" for each in report["findings"])
    return report


@pytest.fixture
def report_of(tmp_path):
    return lambda frames, **options: analyse(kit.write_pcap(tmp_path / "built.pcap", frames, **options))


def ids(report):
    return {each["id"] for each in report["findings"]}


def assert_has(report, **expected):
    assert {key: report[key] for key in expected} == expected


def tshark(path, *fields):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    command = ["tshark", "-n", "-r", path, "-T", "fields", "-E", "occurrence=f", *(f"-e{each}" for each in fields)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [[int(cell, 0) if cell else None for cell in line.split("\t")] for line in lines]


def assert_agrees_with_tshark(path, *more_fields):
    rows = tshark(
        path, "frame.number", *(f"infiniband.bth.{each}" for each in ("opcode", "destqp", "psn")), *more_fields
    )
    listed = subprocess.run([PROGRAM, "capture", path, "--frames"], capture_output=True, text=True, check=False)
    assert listed.returncode in (0, 1)
    ours = [[int(cell, 0) for cell in (cells[0], *cells[2:])] for cells in map(str.split, listed.stdout.splitlines())]
    assert ours == [row[:4] for row in rows if row[1] is not None]
    return [row[4:] for row in rows]


@pytest.mark.parametrize("name", REAL)
def test_real_captures_give_their_answers(name):
    assert_has(analyse(shared(f"data/captures/{name}")), **REAL[name])


@pytest.mark.parametrize("name", REAL)
def test_real_captures_agree_with_tshark(name):
    assert len(assert_agrees_with_tshark(shared(f"data/captures/{name}"))) == REAL[name]["frames"]


def test_pfc_vlan_ipv6_and_ecn_agree_with_tshark(tmp_path):
    frames = [kit.pfc(3, 0xFFFF), kit.pfc(3, 0), kit.pfc(3, 9), kit.pause(7)]
    for i, hosts in enumerate([("10.0.0.1", "10.0.0.2"), ("fd00::1", "fd00::2")] * 4):
        way = Way(*hosts, qp=0xABCD00 + 2 * i, vlan_priority=3 if i & 2 else None, tos=0x6B if i & 4 else 0x6A)
        back, psn = way.back(tos=0x6A), 0xFFFFFF + 1000 * i
        frames += way.send(psn, psn + 1) + back.answer(psn + 1) + way.read(psn + 2, 64) + back.cnp()
    path = kit.write_pcap(tmp_path / "mixed.pcap", frames)
    rows = assert_agrees_with_tshark(path, "ip.dsfield.ecn", "ipv6.tclass.ecn", "macc.cbfc.pause_time.c3", "vlan.id")
    report = analyse(path)
    assert_has(report, rdma_frames=40, cnps=8, pfc_frames=3, pause_frames=1, retransmits=0)
    assert report["ecn_marks"] == sum(3 in row[:2] for row in rows) == 12
    assert report["pfc_pauses"] == [0, 0, 0, sum(bool(row[2]) for row in rows), 0, 0, 0, 0]
    assert sum(each["frames"] for each in report["flows"] if each["vlan"] == 100) == sum(row[3] == 100 for row in rows)
    assert {each["source"] for each in report["flows"]} == {"10.0.0.1", "10.0.0.2", "fd00::1", "fd00::2"}


def exchange(way, back):
    return way.send(1, 2) + back.answer(2)


HELLO = b"TICKWIRE".ljust(72, b"\0")
FEED_DATA, FEED_REPAIR = (b"TWF\1" + bytes([kind]) + bytes(43) for kind in (1, 2))


def marked(way):
    way.tos |= 3
    return way


# Each row: the findings, frames that give exactly those, and frames like them that give none of the first.
FINDINGS = [
    (
        ["network_loss"],
        lambda a, b: a.send(1, 3) + b.answer(2, kit.SEQUENCE_NAK) + a.send(2, 3) + b.answer(3),
        lambda a, b: a.send(1, 3) + b.answer(3),
    ),
    (["sniffer_loss"], lambda a, b: a.send(1, 3) + b.answer(3), lambda a, b: a.send(1, 2, 3) + b.answer(3)),
    (["gap_unexplained"], lambda a, b: a.send(1, 3), lambda a, b: a.send(1, 3) + b.answer(3)),
    (
        ["ack_timeout", "network_loss"],
        lambda a, b: a.send(1, 2, 2) + b.answer(2),
        lambda a, b: a.send(1, 2) + b.answer(2, kit.SEQUENCE_NAK) + a.send(2) + b.answer(2),
    ),
    (["receiver_not_ready"], lambda a, b: a.send(1) + b.answer(1, kit.RNR_NAK) + a.send(1) + b.answer(1), exchange),
    (["fatal_nak"], lambda a, b: a.send(1) + b.answer(1, kit.ACCESS_NAK), lambda a, b: b.answer(1, kit.SEQUENCE_NAK)),
    (["reordering"], lambda a, b: a.send(1, 4, 2, 3) + b.answer(4), lambda a, b: a.send(1, 2, 3, 4) + b.answer(4)),
    (["congestion"], lambda a, b: exchange(a, b) + b.cnp(), exchange),
    (
        ["ecn_unanswered", "congestion"],
        lambda a, b: exchange(marked(a), b),
        lambda a, b: exchange(marked(a), b) + b.cnp(),
    ),
    (["dscp_mismatch"], lambda a, b: exchange(a, a.back(tos=0)), lambda a, b: exchange(a, a.back(tos=0x68)) + b.cnp()),
    (["dscp_mismatch"], lambda a, b: a.send(1) + Way(tos=0).send(2), lambda a, b: a.send(1) + Way(qp=5, tos=0).send(2)),
    (
        ["priority_mismatch", "tag_disagrees_with_dscp"],
        lambda a, b: exchange(Way(vlan_priority=3), a.back(vlan_priority=0)),
        lambda a, b: exchange(Way(vlan_priority=3), a.back(vlan_priority=3)),
    ),
    (["tag_disagrees_with_dscp"], lambda a, b: Way(vlan_priority=0).send(1), lambda a, b: Way(vlan_priority=3).send(1)),
    (["priority_without_pfc"], lambda a, b: [kit.dcbx(4), *a.send(1)], lambda a, b: [kit.dcbx(3, 4), *a.send(1)]),
    (
        ["pfc_disagreement", "no_rdma"],
        lambda a, b: [kit.dcbx(3), kit.dcbx(4)],
        lambda a, b: [kit.dcbx(3), kit.dcbx(4, willing=True)],
    ),
    (["link_pause", "no_rdma"], lambda a, b: [kit.pause(1)], lambda a, b: [kit.pause(0), kit.pfc(3, 1)]),
    (["pfc_pause", "no_rdma"], lambda a, b: [kit.pfc(3, 1)], lambda a, b: [kit.pause(1), kit.pfc(3, 0)]),
    (
        ["pfc_storm", "no_rdma"],
        lambda a, b: [kit.pfc(3, 0xFFFF)] * 150,
        lambda a, b: [kit.pfc(3, 0xFFFF), kit.pfc(3, 0)] * 150,
    ),
    (["feed_repairs"], lambda a, b: [a.udp(7000, FEED_REPAIR)], lambda a, b: [a.udp(7000, FEED_DATA)]),
    (
        ["sniffer_copies"],
        lambda a, b: [each for each in exchange(Way(ip_id=500), a.back(ip_id=900)) for _ in range(2)],
        lambda a, b: a.send(1, 2, 2),
    ),
    (["frames_short", "no_rdma"], lambda a, b: [a.send(1)[0][:50]], lambda a, b: [a.send(1)[0][:54]]),
    (["no_rdma"], lambda a, b: [a.udp(53, bytes(20)), a.tcp((1, 2), 1, 1, b"other")], exchange),
]


@pytest.mark.parametrize(("expected", "trips", "spares"), FINDINGS, ids=[row[0][0] for row in FINDINGS])
def test_each_finding_has_its_cause(report_of, expected, trips, spares):
    report = report_of(trips(Way(), Way().back()), step_ns=10**6)
    assert ids(report) == set(expected)
    assert all(each["subject"] and each["message"] and each["fix"] for each in report["findings"])
    assert expected[0] not in ids(report_of(spares(Way(), Way().back()), step_ns=10**6))


@pytest.mark.parametrize("answer_psn", [1, 5000], ids=["paired", "not paired"])
def test_tos_0x6a_against_0x02_is_a_mismatch_and_no_congestion(report_of, answer_psn):
    report = report_of(Way(tos=0x6A).send(1) + Way().back(tos=0x02).answer(answer_psn))
    [finding] = report["findings"]
    assert finding["id"] == "dscp_mismatch" and "DSCP 26 one way, against 0 back" in finding["message"]
    assert report["ecn_marks"] == 0


def test_service_levels_and_the_sniffers_own_count_on_infiniband(report_of):
    request = kit.infiniband(1, 2, 1, kit.transport(kit.SEND, 5, 1))
    answers = [kit.infiniband(2, 1, level, kit.transport(kit.ACKNOWLEDGE, 6, 1, bytes(4))) for level in (0, 1)]
    assert ids(report_of([request, answers[0]], link=kit.INFINIBAND)) == {"priority_mismatch"}
    assert ids(report_of([kit.erf(request), kit.erf(answers[1], dropped=3)], link=kit.ERF)) == {"sniffer_loss"}


def test_loss_across_the_psn_wrap(report_of):
    a, b = Way(), Way().back()
    assert_has(report_of(a.send(-2, -1, 0, 1) + b.answer(1)), messages=4, **CLEAN)
    report = report_of(a.send(-2, 0, 1) + b.answer(-1, kit.SEQUENCE_NAK) + a.send(-1, 0, 1) + b.answer(1))
    assert_has(report["flows"][0], messages=4, naks=1, retransmits=2, resent_frames=3, lost_in_network=1, timeouts=0)


def test_one_direction_alone_shows_loss_but_not_its_remedy(report_of):
    assert ids(report_of(Way().send(1, 3, 2, 3))) == {"network_loss"}


def test_a_read_takes_a_psn_for_each_packet_of_its_answer(report_of):
    a, b = Way(), Way().back()
    answered = a.read(1, 4096) + [
        b.roce(opcode, 1 + i, bytes(8)) for i, opcode in enumerate((13, 14, 14, kit.READ_LAST))
    ]
    assert_has(report_of(answered + a.send(5) + b.answer(5)), messages=2, **CLEAN)
    assert_has(report_of(a.read(1, 4096) + a.send(5) + b.answer(5)), **CLEAN)
    assert_has(report_of(answered + a.send(6) + b.answer(6)), lost_by_sniffer=1)


def test_time_to_ack_runs_from_the_first_attempt(report_of):
    a, b = Way(), Way().back()
    report = report_of(a.send(1, 2) + b.answer(2) + a.send(3, 3, 3) + b.answer(3), step_ns=100)
    assert report["flows"][0]["ack_time_ns"] == {"count": 2, "min": 100, "mean": 200, "max": 300}
    assert_has(report["ack_time_ns"], p50=100, max=300)
    assert_has(report, retransmits=1, resent_frames=2)


def test_connections_with_equal_psns_are_paired_by_their_set_up_or_not_at_all(report_of):
    a, c = Way(qp=0x20), Way(qp=0x30, ip_id=100)
    b, d = a.back(), c.back()
    traffic = a.send(0, 1) + c.send(0, 1) + d.answer(1, kit.RNR_NAK) + b.answer(1)
    flows = {each["qp"]: each for each in report_of(kit.connect(a, b, 1) + kit.connect(c, d, 2) + traffic)["flows"]}
    assert_has(flows[0x20], source_qp=0x21, rnr_naks=0)
    assert_has(flows[0x30], source_qp=0x31, rnr_naks=1)
    unknown = report_of(traffic)
    assert_has(unknown, rnr_naks=1, ack_time_ns=None)
    assert {each["source_qp"] for each in unknown["flows"]} == {None}


def test_a_queue_pair_that_is_used_again_is_not_loss(report_of):
    a, b = Way(), Way().back()
    assert_has(report_of(kit.connect(a, b, 1) + exchange(a, b) + kit.connect(a, b, 2) + exchange(a, b)), **CLEAN)
    assert_has(report_of(exchange(a, b) + a.send(0x700000) + b.answer(0x700000)), **CLEAN)


def test_tickwires_own_frames_are_named(report_of):
    a, b, group = Way(), Way().back(), Way(destination="239.1.1.1", qp=0xFFFFFF)
    frames = [a.roce(kit.SEND_IMMEDIATE, 1, bytes(4) + HELLO), *b.answer(1), *Way(qp=0x50).send(900)]
    frames += [group.roce(kit.DATAGRAM_IMMEDIATE, 0, bytes(12) + FEED_DATA), group.udp(7001, FEED_DATA)]
    frames += [a.tcp((40000, 7000), 1, 1, HELLO), b.tcp((7000, 40000), 1, 73), a.tcp((40001, 80), 1, 1, b"other")]
    report = report_of(frames)
    assert [(each["transport"], each["tickwire"]) for each in report["flows"]] == [
        *[("roce_v2", name) for name in ("link", "link", None, "feed")],
        *[("udp", "feed"), ("tcp", "link"), ("tcp", "link")],
    ]
    assert_has(report, tickwire_frames=6, rdma_frames=4, **CLEAN)


def test_iwarp_messages_span_segments_and_a_repeat_counts_once(report_of):
    a, b, start = Way(), Way().back(), 2**32 - 30
    records = b"".join(struct.pack(">HB17x4x", 18, flags) for flags in (0x01, 0x41, 0x41))
    parts = [(0, b"MPA ID Req Frame\0\1\0\0"), (20, records[:30]), (20, records[:30]), (50, records[30:])]
    frames = [a.tcp((1, 2), (start + at) % 2**32, 1, body) for at, body in parts] + [b.tcp((2, 1), 1, 62)]
    assert_has(report_of(frames)["flows"][0], transport="iwarp", messages=2, retransmits=1)


@pytest.mark.parametrize(
    ("link", "header"), [(kit.RAW_IP, b""), (kit.COOKED, bytes(14) + b"\x08\0"), (kit.COOKED_V2, b"\x08" + bytes(19))]
)
def test_other_link_types_read_like_ethernet(report_of, link, header):
    frames = [header + each[14:] for each in exchange(Way(), Way().back())]
    assert_has(report_of(frames, link=link), rdma_frames=3, messages=2, **CLEAN)


def test_a_cut_off_or_damaged_file_keeps_what_came_before(tmp_path):
    parts, path = list(kit.pcap(Way().send(1, 2, 3))), tmp_path / "cut.pcap"
    whole = b"".join(parts)
    for missing in (1, len(parts[-1]), len(parts[-1]) + 9):
        path.write_bytes(whole[:-missing])
        report = analyse(path)
        assert (report["frames"], ids(report)) == (2, {"capture_cut_off"})
    path.write_bytes(b"".join([*parts[:-2], b"\xff" * 16, parts[-1]]))
    report = analyse(path)
    assert (report["frames"], ids(report)) == (2, {"capture_unreadable"})
    for form in (whole, gzip.compress(whole)):
        path.write_bytes(form)
        assert_has(analyse(path), frames=3, **CLEAN)


def test_a_file_that_is_no_capture_is_refused_by_name(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("12:00:00 IP 10.0.0.1 > 10.0.0.2: UDP\n")
    kit.write_pcap(tmp_path / "wifi", [], link=105)
    for name, cause in [("empty", "not a pcap"), ("text", "not a pcap"), ("wifi", "802.11"), ("absent", "No such")]:
        done = tickwire("capture", tmp_path / name, "--json", status=2)
        assert name in done.stderr and cause in done.stderr and not done.stdout


def test_a_fault_on_every_flow_stays_short(tmp_path):
    path = kit.write_pcap(tmp_path / "many.pcap", [each for qp in range(2, 52) for each in Way(qp=qp).send(1, 1)])
    text = tickwire("capture", path, status=1).stdout
    assert "retransmits 50" in text and "and 30 more" in text and "flows that have this too: 40" in text
    assert text.count("[network_loss]") == 11


def test_memory_follows_the_flows_and_not_the_frames():
    def resident_kib(process):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()).group(1))

    parts = list(kit.pcap(kit.steady_traffic(16, 40_000, 0)))
    with subprocess.Popen([PROGRAM, "capture", "-", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdin.write(b"".join(parts[:40_000]))
        early_kib = resident_kib(reader)
        reader.stdin.write(b"".join(parts[40_000:]))
        late_kib = resident_kib(reader)
        report = json.loads(reader.communicate()[0])
    assert_has(report, frames=360_000, **CLEAN)
    assert len(report["flows"]) == 32
    assert late_kib - early_kib < 256
