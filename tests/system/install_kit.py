"""Uses an installed tree as a user would."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import SOURCE

# Options of subprocess.run. They are empty if the tests have no privilege to drop.
ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def output(*command, env=None, **options):
    """Standard output of a command that must succeed. `env` adds to the environment."""
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, timeout=300, check=False, **options
    )
    assert done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@contextmanager
def open_folder():
    """A temporary folder that, unlike pytest's, any user can reach."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o1777)
        yield Path(name)


def public_functions():
    """As the compiler sees the headers."""
    headers = [option for path in (SOURCE / "include/tickwire").glob("*.h") for option in ("-include", path)]
    with tempfile.NamedTemporaryFile("r") as listing:
        output("gcc", "-I", SOURCE / "include", *headers, "-fsyntax-only", "-aux-info", listing.name, "-xc", os.devnull)
        names = set(re.findall(r"include/tickwire/\w+\.h:.*?(\w+) \(", listing.read()))
    assert "tw_send" in names
    return names


def pkg_config(prefix, *options):
    return shlex.split(output("pkg-config", *options, "tickwire", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}))


def build(prefix, source, program, *pkg_config_options, **options):
    """Gives the program's path as a shell command."""
    flags = pkg_config(prefix, "--cflags", "--libs", *pkg_config_options)
    output("cc", "-std=c11", "-Wall", "-Werror", source, *flags, "-o", program, **options)
    return shlex.quote(str(program))


def replay_as_a_user(prefix, *pkg_config_options, env=None):
    """With the built-in quoter, and then with the installed example."""
    with open_folder() as home:
        options = {"cwd": home, "env": {"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin", **(env or {})}}
        options |= ORDINARY_USER
        source = prefix / "share/doc/tickwire/examples/strategy.c"
        for strategy in [(), ("--strategy", build(prefix, source, home / "mine", *pkg_config_options, **options))]:
            result = json.loads(output(prefix / "bin/tickwire", "run", "--limit", 1000, "--json", *strategy, **options))
            assert result["reconciled"] and result["fills"] > 0
