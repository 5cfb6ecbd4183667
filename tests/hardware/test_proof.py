"""Yosys proves that a slot fires at most once for each grant, and finds the fault in a design where it does not."""

import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]


def prove(folder, *rtl):
    command = [SOURCE / "scripts/hardware.sh", "prove", folder, *rtl]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_slot_fires_at_most_once_for_each_grant(tmp_path):
    done = prove(tmp_path)
    assert (done.returncode, done.stdout.split(".")[0]) == (0, "Property proved"), done.stderr


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("grants.sv", "granted <= granted & kept |", "granted <= granted & ~touched |"),
        ("order_writer.sv", "wire spoils = is_last && !is_allowed;", "wire spoils = is_last && !is_due;"),
    ],
)
def test_the_proof_fails_for_a_broken_design(tmp_path, file, right, wrong):
    broken = shutil.copytree(SOURCE / "hardware/rtl", tmp_path / "rtl") / file
    assert right in broken.read_text()
    broken.write_text(broken.read_text().replace(right, wrong))
    done = prove(tmp_path, broken.parent)
    assert done.returncode == 1 and "was asserted" in done.stdout, done.stderr
