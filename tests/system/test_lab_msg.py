"""libtickwire on real verbs, in Soft-RoCE guests. Each fixture boots once and runs a script of named steps."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from lab import RUN, in_guests

SCRIPTS = Path(__file__).with_name("lab_msg")
ROCE_PORT = 4791
RC_SEND_OPCODES = range(0x00, 0x06)
UD_SEND_OPCODES = (0x64, 0x65)
# WRITE's keeps it from growing. Its target, in docs/performance.md, is lower.
ADDED_INSTRUCTIONS_BUDGET = {"send": 200, "write": 190}


class Results:
    def __init__(self, folder):
        self.folder = folder

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")

    def step(self, name, node=1, status=0):
        """Checks a step's exit status, and gives its output."""
        output = self.text(f"{name}.{node}.log")
        assert int(self.text(f"{name}.{node}.status")) == status, output
        return output


def boot(tmp_path_factory, script, **options):
    folder = tmp_path_factory.mktemp(script)
    in_guests(f". '{SCRIPTS}/steps.sh'; . '{SCRIPTS}/{script}.sh'", folder, **options)
    return Results(folder)


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return boot(tmp_path_factory, "one_guest")


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return boot(tmp_path_factory, "three_guests", guests=3)


def check_conformance(output):
    assert len(re.findall(r"\[  PASSED  \] \d+ test", output)) >= 3, output


def numbers(count, prefix=""):
    return "".join(f"{prefix}{number}\n" for number in range(1, count + 1))


def test_conformance_in_one_guest(one):
    check_conformance(one.step("conformance"))


def test_conformance_on_one_sided_links(one):
    check_conformance(one.step("one_sided"))


def test_one_context_serves_a_thousand_links(one):
    assert "[  PASSED  ] 1 test" in one.step("many_links")


@pytest.mark.parametrize("limit_kib", [0, 64])
def test_a_user_past_the_memlock_limit_is_told_the_bytes_the_limit_and_the_fix(one, limit_kib):
    output = one.step(f"memlock_{limit_kib}", status=1)
    assert "cannot lock 131072 bytes" in output
    assert f"the memlock limit is {limit_kib * 1024} bytes" in output
    assert "ulimit -l" in output and "LimitMEMLOCK=" in output


def test_a_limit_too_low_for_a_whole_region_still_allows_a_link(one):
    assert one.step("memlock_256") == "hello\n"


def test_an_address_or_a_host_with_no_device_is_an_error(one):
    assert "no RDMA device of this host has the address" in one.step("plain_interface", status=2)
    assert "this host has no RDMA device" in one.step("no_device", status=2)


def test_conformance_between_guests(three):
    check_conformance(three.step("conformance"))


def test_a_survey_measures_each_way_and_perftest_into_one_file(three):
    three.step("survey")
    assert not (three.folder / "shim/ib_write_lat").exists(), "the server that fails was never started"
    assert not list((three.folder / "raced").iterdir()), "the survey gave up on a client that lost a race"
    assert "EMULATED" in three.step("survey", node=2)
    survey = json.loads(three.text("tickwire-survey.json"))
    assert survey["emulated"] and all("rxe0" in survey[end]["ibv_devinfo"] for end in ("listener", "connector"))
    measured = {(link["delivery"], link["encrypted"]): link["rows"][0]["round_trip_ns"] for link in survey["links"]}
    assert len(measured) == 4 and all(times["p50"] > 0 for times in measured.values())
    assert [(run["tool"], bool(run["round_trip_ns"])) for run in survey["perftest"]] == [
        ("ib_send_lat", True),
        ("ib_write_lat", True),
    ], survey["perftest"]


def test_tcp_conforms_under_rsockets(three):
    check_conformance(three.step("rsockets"))
    before, after = map(int, three.text("rsockets.packets").split())
    assert after - before > 1000, "the traffic did not go over RDMA"


def test_a_link_resumes_after_a_drop_that_ends_a_plain_one(three):
    # Either end may be the first to give up.
    assert "stopped acknowledging" in three.step("plain_sender", node=2, status=1) + three.step(
        "plain_reader", status=1
    )
    three.step("resuming_sender", node=2)
    assert three.step("resuming_reader") == numbers(3000)


def test_a_link_moves_to_tcp_while_rdma_is_dropped(three):
    three.step("switching_sender", node=2)
    assert three.step("switching_reader") == numbers(3000)


@pytest.mark.parametrize("node", [2, 3])
def test_a_feed_reaches_each_subscriber_whole_under_loss(three, node):
    assert int(re.search(r"packets (\d+)", three.text(f"loss.{node}"))[1]) > 0
    assert three.text(f"feed.{node}") == numbers(5000, "message ")
    three.step("publisher")


def roce_packets(capture):
    """Gives (the last byte of the source IP, ToS, opcode, payload) of each RoCE v2 packet in a pcap file."""
    at = 24
    while at < len(capture):
        (size,) = struct.unpack_from("<I", capture, at + 8)
        ip = capture[at + 16 + 14 : at + 16 + size]
        at += 16 + size
        if struct.unpack_from(">H", ip, 22) == (ROCE_PORT,):
            yield ip[15], ip[1], ip[28], ip[40:]


@pytest.mark.parametrize(
    ("option", "tos"), [("class=order", 104), ("class=market", 72), ("class=bulk", 40), ("class=bulk&tos=0x60", 0x60)]
)
def test_a_capture_shows_the_class_on_links_and_feeds(three, option, tos):
    packets = list(roce_packets((three.folder / "classes.pcap").read_bytes()))

    def seen(word, opcodes):
        marker = f"<{word} {option}>".encode()
        return {(node, byte) for node, byte, opcode, payload in packets if opcode in opcodes and marker in payload}

    assert seen("out", RC_SEND_OPCODES) == {(2, tos)}
    assert seen("back", RC_SEND_OPCODES) == {(1, tos)}
    assert seen("feed", UD_SEND_OPCODES) == {(2, tos)}


def test_a_message_adds_few_instructions_to_a_bare_verbs_loop(tmp_path):
    folder = "$BUILD/tests/msg/rdma"
    script = f'LD_PRELOAD="{folder}/librdma_in_order.so" "{folder}/rdma_count_instructions"'
    counts = json.loads(in_guests(script, tmp_path, options=["-i"]).stdout)
    for delivery, budget in ADDED_INSTRUCTIONS_BUDGET.items():
        assert 0 < counts[delivery]["added"] <= budget


def test_the_lab_shares_files_and_passes_back_output_and_status(tmp_path):
    given, made, here = tmp_path / "it's, given.txt", tmp_path / "made", tmp_path / "here"
    given.write_text("given\n")
    here.mkdir()
    script = 'cat "$GIVEN"; echo $TICKWIRE_EMULATED >../made/flag; echo more >>"$GIVEN" || exit 7'
    done = in_guests(script, here, status=7, options=["-r", given, "-w", made, "-e", f"GIVEN={given}"])
    assert done.stdout == given.read_text() == "given\n"
    assert "Read-only file system" in done.stderr
    assert (made / "flag").read_text() == "1\n"


@pytest.mark.parametrize(
    ("options", "sentence"),
    [(["-n", "4"], "from 1 to 3"), (["-r", "absent"], "does not exist"), (["-i", "-n", "2"], "one guest")],
)
def test_the_lab_refuses_bad_options(tmp_path, options, sentence):
    done = subprocess.run([RUN, *options, "true"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and sentence in done.stderr
