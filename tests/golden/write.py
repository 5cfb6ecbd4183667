"""Writes this version's golden files into a new folder named after it. `make golden` runs this."""

import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import copytree

import abi
import layouts
import names
from harness import BUILD, SOURCE, tickwire, tickwire_json
from kept_day import move_origin, write_day
from releases import GOLDEN, write_facts
from test_baseline import bandwidth, latency


def write_baselines(release, scratch):
    for kind, text in ("delivery", latency() + bandwidth(96.5)), ("weekly", latency(typical=1.1, p99=1.7)):
        (scratch / "perftest.txt").write_text(text)
        options = "--kind", kind, "--path", "core1-gw1", "--label", '新线缆 "B"', "--date", "2018-10-12"
        tickwire("baseline", "add", "perftest.txt", "--store", release / "baselines.txt", *options, cwd=scratch)


def write_release(release, scratch):
    write_day(release, scratch / "day")
    subprocess.run([BUILD / "tests/golden/golden_stored", "--write", release], check=True)
    for tail in release.rglob("tail"):
        move_origin(tail, 0)
    write_baselines(release, scratch)
    for journal in "day", "records":
        for name, command in ("statement", ["statement"]), ("dump", ["journal", "dump"]):
            (release / f"{journal}.{name}.json").write_text(tickwire(*command, journal, "--json", cwd=release).stdout)
    shown = tickwire("baseline", "show", "baselines.txt", "--json", cwd=release).stdout
    (release / "baselines.json").write_text(shown)

    abi.write_dump(release / "libtickwire.abi")
    write_facts(release / "headers.txt", abi.header_facts(SOURCE, scratch))
    write_facts(release / "stored_enums.txt", layouts.read_formats(SOURCE, scratch)[0])
    words = names.manual_words()
    write_facts(
        release / "names.txt", [each for each in names.public_names(release, scratch) if names.is_shown(each, words)]
    )


def write_once(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's files never change. Raise the version in CMakeLists.txt first.")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "release"
        draft.mkdir()
        write_release(draft, Path(scratch))
        copytree(draft, folder)
    print(f"Wrote {folder}")


if __name__ == "__main__":
    write_once(GOLDEN / tickwire_json("version")["version"].rpartition(".")[0])
