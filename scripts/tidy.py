"""
Runs clang-tidy on each file, unless it has already passed with the same inputs: the file, every header that it reads,
its compiler options, the checks and the version of clang-tidy.

    python3 scripts/tidy.py BUILD_FOLDER FILE...
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tickwire/tidy"
COUNT_OF_WARNINGS = re.compile(r"^\d+ warnings? generated\.\n", re.MULTILINE)


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Tidy:
    def __init__(self, build: Path) -> None:
        self.command = ["clang-tidy", "-p", str(build), "--quiet", "--extra-arg=-Wno-ignored-optimization-argument"]
        version = subprocess.run(["clang-tidy", "--version"], capture_output=True, text=True, check=True).stdout
        self.tools = version + digest_of(Path(__file__))
        self.entries: dict[Path, list[dict[str, str]]] = {}
        for entry in json.loads((build / "compile_commands.json").read_text()):
            self.entries.setdefault(Path(entry["file"]).resolve(), []).append(entry)

    def mark_of(self, source: Path) -> Path | None:
        """The file that records a pass, named the same in any checkout. None if the inputs cannot be listed."""
        if source not in self.entries:
            return None
        configs = [folder / ".clang-tidy" for folder in source.parents]
        inputs = [self.tools, *(digest_of(config) for config in configs if config.exists())]
        for entry in self.entries[source]:
            words, folder = shlex.split(entry["command"]), Path(entry["directory"])
            output_at = words.index("-o")
            del words[output_at : output_at + 2]
            listed = subprocess.run([*words, "-M"], cwd=folder, capture_output=True, text=True, check=False)
            if listed.returncode != 0:
                return None
            read = shlex.split(listed.stdout.replace("\\\n", ""))[1:]
            inputs += [*words, *(path + digest_of(folder / path) for path in read)]
        return PASSED / hashlib.sha256("\0".join(inputs).replace(str(Path.cwd()), ".").encode()).hexdigest()

    def passes(self, name: str) -> bool:
        mark = self.mark_of(Path(name).resolve())
        if mark and mark.exists():
            return True
        done = subprocess.run([*self.command, name], capture_output=True, text=True, errors="replace", check=False)
        print(done.stdout + COUNT_OF_WARNINGS.sub("", done.stderr), end="", flush=True)
        if mark and done.returncode == 0:
            PASSED.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(Tidy(Path(sys.argv[1])).passes, sys.argv[2:]))
    sys.exit(0 if all(outcomes) else 1)
