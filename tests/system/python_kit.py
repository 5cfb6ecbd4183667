"""The Python package of the build under test, as `tw`, and fresh interpreters that have it."""

import importlib
import os
import subprocess
import sys
import textwrap

from harness import BUILD

sys.path.insert(0, str(BUILD / "python"))
tw = importlib.import_module("tickwire")

# Here `python3` is the interpreter that runs the tests, and nothing says where the package or the library is.
BARE_ENVIRONMENT = {"PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"}
ENVIRONMENT = {**BARE_ENVIRONMENT, "PYTHONPATH": str(BUILD / "python")}


def python(source, *args, env=ENVIRONMENT, **options):
    """Runs a program that must end well and complain of nothing, and gives what it printed."""
    command = [sys.executable, "-B", "-c", textwrap.dedent(source), *map(str, args)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
