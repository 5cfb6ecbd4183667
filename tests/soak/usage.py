"""What a process holds, and whether that has grown."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
# Queues get their pages when they first fill, and the allocator keeps some that were freed.
SLACK_BYTES, SLACK_SHARE = 4 * MIB, 0.02


class Usage(NamedTuple):
    memory: int  # resident or swapped, but for the program's own files
    descriptors: int
    mappings: int
    peak: int
    rings: int  # descriptors of time stamps, counted apart: a process opens one for each live peer when it finds it


def open_files(pid):
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            yield os.readlink(descriptor)


def usage_of(pid):
    folder = Path(f"/proc/{pid}")
    lines = (line.split() for line in (folder / "status").read_text().splitlines())
    sizes = {words[0].rstrip(":"): int(words[1]) << 10 for words in lines if words[-1] == "kB"}
    shared = [line for line in (folder / "maps").read_text().splitlines() if line.split()[1].endswith("s")]
    # SQLite maps the index of the history's log in one more piece for each 4,096 pages that the log has ever held.
    shared = [line for line in shared if not line.endswith("-shm") or int(line.split()[2], 16) == 0]
    memory = sizes["RssAnon"] + sizes["RssShmem"] + sizes["VmSwap"]
    files = list(open_files(pid))
    rings = sum(name.startswith("/memfd:tickwire-trace") for name in files)
    return Usage(memory, len(files) - rings, len(shared), sizes["VmHWM"], rings)


def growth(early, late):
    """A sentence for each thing that has grown. Both map names to a Usage."""
    for name, before in early.items():
        after = late[name]
        if name.startswith("history"):  # It has a bound of its own.
            continue
        if after.memory > before.memory * (1 + SLACK_SHARE) + SLACK_BYTES:
            yield f"{name}: memory grew from {before.memory / MIB:.1f} to {after.memory / MIB:.1f} MiB"
        for count in ("descriptors", "mappings"):
            if getattr(after, count) > getattr(before, count):
                yield f"{name}: {count} grew from {getattr(before, count)} to {getattr(after, count)}"
        if after.rings > len(late):
            yield f"{name}: descriptors of time stamps grew to {after.rings}, for {len(late)} processes"


def table(early, late):
    yield "            MiB early    late    peak   descriptors early  late   mappings  late   rings  late"
    for name, before in early.items():
        after = late[name]
        yield (
            f"{name:10}{before.memory / MIB:11.1f}{after.memory / MIB:8.1f}{after.peak / MIB:8.1f}"
            f"{before.descriptors:20}{after.descriptors:6}{before.mappings:11}{after.mappings:6}"
            f"{before.rings:8}{after.rings:6}"
        )
