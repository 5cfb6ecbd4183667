"""Runs a shell script in Soft-RoCE guests. Boots are slow, so give each one many checks."""

import os
import shlex
import subprocess

from harness import BUILD, PROGRAM, SOURCE

RUN = SOURCE / "lab" / "run.sh"


def address(node):
    return f"10.77.0.{node}"


def in_guests(script, folder, guests=1, cpus=1, status=0, timeout=1500, options=()):
    """Runs `script` under `bash -eu` in every guest, and checks the exit status.

    It starts in `folder`, which the host and all guests can write. It has $NODE, $NODES, $BUILD, $TICKWIRE (the
    program) and `barrier NAME`. `options` go to lab/run.sh.
    """
    command = [RUN, "-n", guests, "-c", cpus, "-t", timeout, "-e", f"BUILD={BUILD}", "-e", f"TICKWIRE={PROGRAM}"]
    command = [*map(str, [*command, *options]), "bash", "-euo", "pipefail", "-c", script]
    environment = {**os.environ, "TICKWIRE_BUILD": str(BUILD)}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == status, f"{shlex.join(command)} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
