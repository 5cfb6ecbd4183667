"""'fabric check' on saved ibnetdiscover output: real files, damaged ones, the drawing and the cost."""

import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
from fabric_kit import ids, places, saved_tree
from harness import PROGRAM, shared, tickwire, tickwire_json

THIN = "leaf_oversubscribed"
# Switches, adapters, links, and how many places have each fault.
REAL_FILES = {
    "ndr-dgx-2025": (40, 582, 1114, {"link_slow": 0, "link_narrow": 0, "duplicate_guid": 0}),
    "lone-hca-no-links": (0, 1, 0, {"no_links": 1}),
    "qdr-fdr10-2014": (8, 144, 192, {THIN: 5, "leaf_uneven": 1, "link_slow": 0}),
    "edr-fdr-error-line-2016": (2, 6, 10, {"loopback": 3, "discovery_incomplete": 1}),
    "sdr-manpage-grouped-2007": (2, 4, 7, {"link_narrow": 2}),
    "mixed-lab-loopbacks-2021": (2, 13, 16, {"loopback": 2, "link_slow": 0}),
    "derived-chassis-grouped": (2, 13, 16, {"loopback": 2, "duplicate_guid": 0, "discovery_incomplete": 0}),
    "hdr-full-flag-faked": (8, 10, 18, {"discovery_incomplete": 1}),
    "ports-mixed-plafrim-2016": (9, 125, 201, {"discovery_incomplete": 0}),
    "ports-slow-link-plafrim2-2016": (1, 23, 23, {"link_slow": 1}),
    "ports-exporter-a": (4, 3, 4, {"link_slow": 0}),
    "ports-exporter-b": (5, 2, 3, {"link_slow": 0, "duplicate_guid": 2}),
    "ibsim-fabric16": (6, 16, 32, {}),
    "ibsim-fabric16-faulty": (6, 15, 30, {"link_narrow": 1, "link_slow": 2, "leaf_uneven": 1}),
}


def check_real(name, status=1):
    return tickwire_json("fabric", "check", shared(f"data/ibnetdiscover/{name}.txt"), status=status)


def check_text(folder, text, status, *options):
    (folder / "saved.txt").write_text(text)
    return tickwire_json("fabric", "check", folder / "saved.txt", *options, status=status)


@pytest.mark.parametrize("name", REAL_FILES)
def test_a_real_file(name):
    *counts, faults = REAL_FILES[name]
    report = check_real(name, 1 if faults else 0)
    assert [report[key] for key in ("switches", "adapters", "links")] == counts
    assert {each: len(places(report, each)) for each in faults} == faults
    assert len(report["findings"]) < 10


def test_real_faults_are_named():
    assert places(check_real("ports-slow-link-plafrim2-2016"), "link_slow")[0].endswith("[35]")
    assert places(check_real("qdr-fdr10-2014"), "leaf_uneven")[0].endswith("(24:7)")
    for name, count in (("ports-mixed-plafrim-2016", 6), ("edr-fdr-error-line-2016", 1)):
        slowest = [each["subject"] for each in check_real(name)["findings"] if "runs at SDR" in each["message"]]
        assert " ".join(slowest).count(" - ") == count
    assert "ports-exporter-c.txt:1:" in check_real("ports-exporter-c", 2)["findings"][0]["message"]


def test_a_healthy_fabric_of_a_thousand_links_gives_two_lines(tmp_path):
    (tmp_path / "saved.txt").write_text(saved_tree(32, 16, 16))
    assert len(tickwire("fabric", "check", tmp_path / "saved.txt").stdout.splitlines()) == 2


def test_an_unconnected_port_is_not_a_link(tmp_path):
    rows = "SW 1 1 0x10 4x EDR - CA 2 1 0x21 ( 'leaf #1' - 'it's a host' )\nSW 1 2 0x10 4x SDR   'leaf #1'\n"
    report = check_text(tmp_path, rows + "SW 1 3 0x10 4x ???   'leaf #1'\n", 0)
    assert (report["links"], report["findings"]) == (1, [])


def test_a_timeout_line_is_a_warning_and_the_rest_is_read(tmp_path):
    line = "src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,3 Attr 0x11:0) bad status 110; Connection timed out"
    report = check_text(tmp_path, line + "\n" + saved_tree(2, 2, 2), 1)
    assert (report["links"], ids(report)) == (8, ["discovery_incomplete"])


def test_a_file_that_is_cut_short_is_never_healthy(tmp_path):
    text = saved_tree(2, 2, 2)
    assert ids(check_text(tmp_path, text[: text.rindex("\nCa")], 1)) == ["discovery_incomplete"]
    assert f"saved.txt:{text.count(chr(10))}:" in check_text(tmp_path, text[:-3], 2)["findings"][0]["message"]
    assert ids(check_text(tmp_path, "", 2)) == ["unreadable"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(401)", "(501)", "duplicate_guid"),
        ("# lid 4 ", "# lid 5 ", "duplicate_lid"),
        ("# lid 4 ", "# lid 0 ", "port_init"),
    ],
)
def test_a_wrong_identity(tmp_path, old, new, expected):
    assert ids(check_text(tmp_path, saved_tree(2, 2, 2).replace(old, new), 1)) == [expected]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_that_went_through_windows(tmp_path, encoding):
    text = "机房 A\n" + saved_tree(2, 2, 2).replace("host0-0", "交易机").replace("4xEDR", "1xEDR", 1)
    (tmp_path / "windows.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert tickwire_json("fabric", "check", tmp_path / "windows.txt", status=1) == check_text(tmp_path, text, 1)


def test_colour_codes_from_a_terminal_are_ignored(tmp_path):
    text = saved_tree(2, 2, 2)
    coloured = "".join(f"\x1b[1;32m{line}\x1b[0m\x1b[K\n" for line in text.splitlines())
    assert check_text(tmp_path, coloured, 0) == check_text(tmp_path, text, 0)


def test_the_drawing_marks_faults_and_keeps_names_as_text(tmp_path):
    if not shutil.which("dot"):
        pytest.skip("graphviz is not installed")
    name = '<script>&"x'
    text = saved_tree(2, 2, 2).replace("host0-0", name).replace("4xEDR", "1xEDR", 1)
    check_text(tmp_path, text, 1, "--svg", tmp_path / "fabric.svg")
    labels = list(ET.parse(tmp_path / "fabric.svg").findall(".//{*}text"))
    assert any(name in label.text for label in labels)
    assert any("link_narrow" in label.text and label.get("fill") == "#c62828" for label in labels)


def instructions(folder, text):
    (folder / "saved.txt").write_text(text)
    command = ["valgrind", "--tool=callgrind", "--toggle-collect=cli_run*", f"--callgrind-out-file={folder}/profile"]
    done = subprocess.run(
        [*command, PROGRAM, "fabric", "check", folder / "saved.txt"], capture_output=True, check=False
    )
    assert done.returncode in (0, 1), done.stderr
    count = int(re.search(rb"Collected : (\d+)", done.stderr)[1])
    assert count > len(text)
    return count


def test_the_cost_of_a_saved_file_grows_linearly(tmp_path):
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    # About a tenth of the links are narrow, so the findings grow too.
    small, large = (instructions(tmp_path, saved_tree(n, 32, 16).replace("3 4xEDR", "3 1xEDR")) for n in (16, 128))
    print(f"512 hosts: {small} instructions; 4,096 hosts: {large}")
    assert large <= 8.8 * small
