"""Builds and runs the programs that are measured."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from .rows import Failed, Missing

ROOT = Path(__file__).resolve().parents[2]
HERE = ROOT / "bench/peers"
# A network with nothing but loopback, so that no peer's default and no multicast can reach the host's.
OWN_NETWORK = [
    "unshare",
    "-rn",
    "sh",
    "-c",
    'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up multicast on && exec "$@"',
    "-",
]

Command = Sequence[object]


def need(program: str) -> str:
    if not shutil.which(program):
        raise Missing(f"{program} is not installed")
    return program


@contextlib.contextmanager
def started(command: Command, output: IO[bytes], errors: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """On leaving, ends the command and all that it started."""
    words = [str(word) for word in command]
    need(words[0])
    process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True)
    try:
        yield process
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, ending)
                process.wait(5)


def text_of(file: IO[bytes]) -> str:
    return os.pread(file.fileno(), 1 << 24, 0).decode(errors="replace")


def run(command: Command, timeout_s: float = 120, inside: Command = ()) -> str:
    """Gives the command's output. `inside` is a command that runs it, such as OWN_NETWORK."""
    name = Path(need(str(command[0]))).name
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        with started([*inside, *command], output, errors) as process:
            try:
                status = process.wait(timeout_s)
            except subprocess.TimeoutExpired:
                raise Failed(f"{name} did not finish in {timeout_s:g} s") from None
        if status != 0:
            raise Failed(f"{name} gave status {status}: {(text_of(errors) or text_of(output))[-300:]}")
        return text_of(output)


def run_json(command: Command, timeout_s: float = 120) -> Any:
    return json.loads(run(command, timeout_s))


@contextlib.contextmanager
def serving(command: Command, ready: str, inside: Command = ()) -> Iterator[subprocess.Popen[bytes]]:
    """Keeps a server running, from the time that it prints `ready`."""
    need(str(command[0]))
    with tempfile.TemporaryFile() as log, started([*inside, "stdbuf", "-oL", *command], log, log) as process:
        deadline = time.monotonic() + 20
        while ready not in text_of(log):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failed(f"{command[0]} did not start: {text_of(log)[-300:]}")
            time.sleep(0.01)
        yield process


@dataclass
class Bench:
    """One run's settings, and what it gathers beside the rows."""

    build: Path
    out: Path
    quick: bool
    cores: list[int]
    curves: dict[str, dict[str, list[tuple[float, float]]]] = field(default_factory=dict)  # by mode, then by name
    versions: dict[str, str] = field(default_factory=dict)

    def built(self, path: str) -> Path:
        if not (self.build / path).exists():
            raise Missing(f"{self.build / path} has not been built")
        return self.build / path

    def compile(self, name: str, sources: Sequence[str], flags: Command) -> Path:
        program = self.out / "bin" / name
        program.parent.mkdir(exist_ok=True)
        common = ["-std=gnu11", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/src", "-o", program]
        run([*shlex.split(os.environ.get("CC", "cc")), *common, *(HERE / source for source in sources), *flags])
        return program

    def compile_race(self, name: str, sources: Sequence[str], flags: Command = ()) -> Path:
        """Links Tickwire as a user would: the installed shared library, found by pkg-config."""
        prefix = self.out / "prefix"
        run(["cmake", "--install", self.build, "--prefix", prefix])
        ours = shlex.split(run(["pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/tickwire.pc"]))
        return self.compile(name, ["race.c", "own.c", "../../src/base/clock.c", *sources], [*ours, *flags])

    def package(self, name: str) -> None:
        """Notes a Debian package's version. Elsewhere, the compiler or the shell says what is missing."""
        if shutil.which("dpkg-query"):
            try:
                status, version = run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${Version}", name]).split()
            except (Failed, ValueError):
                status = version = ""
            if status != "installed":
                raise Missing(f"Debian's {name} is not installed")
            self.versions[name] = version
