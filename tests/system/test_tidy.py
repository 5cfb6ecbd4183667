"""The linter skips a file that has passed, and only while nothing that it reads has changed."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import SOURCE

CHECKS = "Checks: '-*,{}'\nWarningsAsErrors: '*'\n"
COMMAND = "cc -o a.o -c a.c"


def describe(folder, command):
    entry = {"directory": str(folder), "command": command, "file": str(folder / "a.c")}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "a.c").write_text("int f(int x) { return x / 0; }\n"),
        lambda folder: (folder / "a.h").write_text("#define PARTS 0\n"),
        lambda folder: describe(folder, f"{COMMAND} -DPARTS=0"),
        lambda folder: (folder / ".clang-tidy").write_text(CHECKS.format("readability-identifier-length")),
    ],
    ids=["file", "header", "option", "checks"],
)
def test_a_pass_is_remembered_until_an_input_changes(tmp_path, change):
    real = shutil.which("clang-tidy") or pytest.skip("clang-tidy is not installed")
    (tmp_path / "clang-tidy").write_text(f'#!/bin/sh\n[ "$1" = --version ] || echo ran\nexec {real} "$@"\n')
    (tmp_path / "clang-tidy").chmod(0o755)
    (tmp_path / ".clang-tidy").write_text(CHECKS.format("clang-analyzer-core.DivideZero"))
    (tmp_path / "a.h").write_text("#ifndef PARTS\n#define PARTS 2\n#endif\n")
    (tmp_path / "a.c").write_text('#include "a.h"\nint f(int x) { return x / PARTS; }\n')
    describe(tmp_path, COMMAND)

    def lint():
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        command = [sys.executable, SOURCE / "scripts/tidy.py", ".", "a.c"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout.startswith("ran")

    assert [lint(), lint()] == [(0, True), (0, False)]
    change(tmp_path)
    assert [lint(), lint()] == [(1, True), (1, True)]
