"""A simulated InfiniBand fabric: ibsim, the real OpenSM on it, and faults to inject.

with Fabric(folder, plan / "ibsim.topo") as fabric:
    master = fabric.start_manager("mgmt1", plan)       # returns at SUBNET UP
    fabric.run("mgmt1", "smpquery", "pkeys", "1")      # any InfiniBand program, as if on that host
    fabric.tickwire_json("mgmt1", "fabric", "check")
"""

import itertools
import os
import re
import select
import shutil
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from harness import tickwire, tickwire_json, wait_for

PATIENCE_S = 120
SEARCH_PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
PORT_INFO = 21
FILE_OPTIONS = ("root_guid_file", "partition_config_file", "qos_policy_file")


def program(name):
    """The path of an installed program. Skips the test if there is none."""
    return shutil.which(name, path=SEARCH_PATH) or pytest.skip(f"{name} is not installed")


def preload_library():
    found = sorted([*Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"), *Path("/usr").glob("lib*/umad2sim/*.so")])
    return str(found[0]) if found else pytest.skip("libumad2sim is not installed")


class Manager:
    """One OpenSM, with its own cache, dumps and log."""

    def __init__(self, fabric, host, settings, options):
        self.fabric = fabric
        self.host = host
        self.folder = fabric.folder / f"sm{next(fabric.numbers)}"
        self.folder.mkdir()
        self.log_path = self.folder / "opensm.log"
        self.log_path.touch()
        command = [program("opensm"), "-F", self.local_copy(Path(settings)), "-f", self.log_path]
        command += ["--dump_files_dir", self.folder, *options]
        environment = fabric.environment(host) | {"OSM_CACHE_DIR": str(self.folder), "OSM_TMP_DIR": str(self.folder)}
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def local_copy(self, settings):
        """The settings name their files under /etc/opensm. The copy names those beside the settings."""
        path = settings / "opensm.conf" if settings.is_dir() else settings

        def beside(match):
            return f"{match[1]} {path.resolve().parent / Path(match[2]).name}"

        text = re.sub(rf"^({'|'.join(FILE_OPTIONS)})\s+(/\S+)", beside, path.read_text(), flags=re.MULTILINE)
        copy = self.folder / "opensm.conf"
        copy.write_text(text + "\nforce_log_flush TRUE\n")
        return copy

    def log(self):
        return self.log_path.read_text(errors="replace")

    def output(self):
        """What it printed, which is where complaints about opensm.conf go."""
        return (self.folder / "output").read_text(errors="replace")

    def wait_for(self, text, times=1):
        def is_logged():
            has_ended = self.process.poll() is not None
            is_there = self.log().count(text) >= times
            assert is_there or not has_ended, f"OpenSM ended before '{text}'\n{self.output()}\n{self.log()}"
            return is_there

        wait_for(is_logged, f"'{text}' in {self.log_path}")

    def kill(self):
        """As a crash does it."""
        self.process.kill()
        self.process.wait()

    def kill_between_polls_of(self, standby):
        """ibsim times out no packet, so a standby whose poll died with its master would wait for ever."""
        standby.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        self.kill()
        standby.process.send_signal(signal.SIGCONT)


class Fabric:
    """One ibsim. It takes at most 10 clients at a time, and a killed client keeps its place."""

    def __init__(self, folder, topology):
        self.numbers = itertools.count(1)
        self.socket_name = f"tickwire-{uuid.uuid4().hex[:12]}"
        self.folder = Path(folder) / self.socket_name
        self.folder.mkdir(parents=True)
        self.library = preload_library()
        self.managers = []
        self.process = subprocess.Popen(
            [program("ibsim"), "-s", "-N", "4096", "-S", "512", "-P", "30000", Path(topology).resolve()],
            env=os.environ | {"IBSIM_SOCKNAME": self.socket_name},
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=(self.folder / "ibsim.errors").open("w"),
            bufsize=0,
        )
        self.console("Attached")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for manager in self.managers:
            manager.kill()
        self.process.kill()
        self.process.communicate()

    def console(self, command):
        """Gives ibsim's console one command, and returns its answer. A comment, which it echoes, marks the end."""
        mark = f"#done{next(self.numbers)}."
        self.process.stdin.write(f"{command}\n{mark}\n".encode())
        answer = ""
        while mark not in answer:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], f"ibsim did not answer {command}"
            more = self.process.stdout.read(65536)
            assert more, f"ibsim ended\n{answer}\n{(self.folder / 'ibsim.errors').read_text()}"
            answer += more.decode(errors="replace")
        assert not re.search(r"not found|can't|bad port|unknown - skipped|no previous", answer), answer
        return answer

    def environment(self, host):
        """Puts a program on `host`. It also needs a working folder that it may write to."""
        return os.environ | {"LD_PRELOAD": self.library, "IBSIM_SOCKNAME": self.socket_name, "SIM_HOST": host}

    def run(self, host, name, *args, check=True):
        command = [program(name), *map(str, args)]
        options = {"env": self.environment(host), "cwd": self.folder, "timeout": PATIENCE_S}
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert not check or done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def tickwire(self, host, *args, **options):
        return tickwire(*args, env=self.environment(host), cwd=self.folder, **options)

    def tickwire_json(self, host, *args, **options):
        return tickwire_json(*args, env=self.environment(host), cwd=self.folder, **options)

    def start_manager(self, host, settings, *options, until="SUBNET UP"):
        """`settings` is an opensm.conf or its folder. A standby is ready at "Entering STANDBY state"."""
        manager = Manager(self, host, settings, options)
        self.managers.append(manager)
        if until:
            manager.wait_for(until)
        return manager

    def unplug(self, node, port):
        self.console(f'Unlink "{node}"[{port}]')

    def plug(self, node, port, other, other_port):
        self.console(f'Link "{node}"[{port}] "{other}"[{other_port}]')

    def leave_in_init(self, host, port=1):
        """The link comes up again, but the port ignores the subnet manager."""
        self.unplug(host, port)
        self.console(f'Error "{host}"[{port}] 100 {PORT_INFO}')
        self.console(f'ReLink "{host}"[{port}]')

    def set_counter(self, node, port, counter, value):
        """`counter` is as perfquery names it, such as SymbolErrorCounter."""
        self.console(f'PerformanceSet "{node}"[{port}] PortCounters.{counter}={value}')


def with_rate(topology, node, port, rate):
    """The text of a topology in which the cable on that port runs at `rate`, such as "1xEDR"."""
    lines, section = topology.splitlines(), None
    for i, line in enumerate(lines):
        if header := re.match(r'(?:Switch|Ca|Hca)\s+\d+\s+"([^"]+)"', line):
            section = header[1]
        cable = re.match(r'\[(\d+)\]\S*\s+"([^"]+)"\[(\d+)\]', line)
        if cable and (node, str(port)) in ((section, cable[1]), (cable[2], cable[3])):
            lines[i] = re.sub(r"\d+x[A-Z]DR\d*", rate, line)
    assert lines != topology.splitlines(), f"no cable on {node}[{port}] changed"
    return "\n".join(lines) + "\n"
