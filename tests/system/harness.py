"""What every system test needs: the built program, and the optional folder of real files."""

import json
import os
import re
import shutil
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TICKWIRE_BUILD", SOURCE / "build"))
PROGRAM = Path(os.environ.get("TICKWIRE_PROGRAM", BUILD / "tickwire"))
WAIT_LIMIT_S = 120
os.environ["TICKWIRE_SHARED_CORES"] = "1"  # Tests run side by side, so no process of theirs has a core to itself.


def wait_for(condition, what, limit_s=WAIT_LIMIT_S):
    """Gives the first true value of `condition()`. `what` may be a function, which is called only on failure."""
    started = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < limit_s, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(min(0.005 + waited_s / 10, 0.1))  # A look often starts a process, so a long wait looks less often.
    return value


def shared(relative):
    """The path of a real file that is kept beside the checkout. Skips the test if it is absent."""
    path = SOURCE.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"{relative} is not beside this checkout")
    return path


def tickwire(*args, status=0, timeout=300, **options):
    """Runs the program to its end, and checks the exit status."""
    command = [str(PROGRAM), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)
    assert done.returncode == status, f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def tickwire_json(*args, **options):
    return json.loads(tickwire(*args, "--json", **options).stdout, parse_float=Decimal)


def promtool(*args, **options):
    """Runs Prometheus's checker, which must be content. Skips the test if there is none."""
    path = shutil.which("promtool") or pytest.skip("promtool is not installed")
    done = subprocess.run([path, *args], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def cluster_keys():
    """The name of every key in the tables of the cluster file."""
    folder = SOURCE / "src/trade/cluster"
    tables = "".join(path.read_text() for path in [folder / "keys.h", *sorted(folder.glob("sections/*.c"))])
    return re.findall(r'\{"(\w+)", KEY_', tables)
