"""Members of one partition as processes, each the program tests/bus/driven_member.c."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from etcd import free_ports
from harness import BUILD, wait_for

ENDLESS = 10**12


class Member:
    def __init__(self, name, folder, prefix, settings):
        self.name, self.folder, self.prefix, self.settings = name, folder / name, prefix, settings
        self.log = folder / f"{name}.log"
        self.process, self.paused = None, False

    def start(self):
        command = [*self.prefix, BUILD / "tests/bus/bus_driven_member", f"node={self.name}", f"folder={self.folder}"]
        with self.log.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen([*command, *self.settings], text=True, bufsize=1, **pipes)

    def ask(self, command="status"):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(command + "\n")
        answer = self.process.stdout.readline()
        assert answer, f"{self.name} has ended: {self.log.read_text()}"
        status = json.loads(answer)
        assert status["faults"] == 0
        return status

    def pause(self, paused=True):
        self.process.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)
        self.paused = paused

    def kill(self):
        self.process.kill()
        self.close()

    def close(self):
        self.pause(False)
        self.process.communicate(timeout=60)
        status, self.process = self.process.returncode, None
        return status

    def live_journal(self):
        manifest = self.folder / "member"
        token = int.from_bytes(manifest.read_bytes()[96:104], "little")
        return Path(f"/dev/shm/tickwire-journal-{token:016x}-{manifest.stat().st_ino:x}")

    def lose_power(self):
        self.kill()
        self.live_journal().unlink()


class Group(contextlib.AbstractContextManager):
    """Three members unless `names` says otherwise. Other keywords are the program's settings."""

    def __init__(self, folder, names="abc", transport="shm", network=None, **settings):
        if network:
            urls = [f"tcp://{network.address(host)}:7000" for host in range(len(names))]
        elif transport == "tcp":
            urls = [f"tcp://127.0.0.1:{port}" for port in free_ports(len(names))]
        else:
            urls = [f"shm://bus-{os.getpid()}-{name}" for name in names]
        settings = {"file": folder / "membership", "journal_bytes": 1 << 20, "timeout_ms": 100, **settings}
        arguments = [f"{key}={value}" for key, value in settings.items()]
        arguments += [f"member={name}" for name in names] + [f"url={url}" for url in urls]
        self.members = [
            Member(name, folder, network.enter(host) if network else [], arguments) for host, name in enumerate(names)
        ]
        self.target, self.highest = 0, 0
        for member in self.members:
            member.start()

    def __exit__(self, *_):
        for member in self.members:
            if member.process:
                member.kill()
            with contextlib.suppress(FileNotFoundError):
                member.live_journal().unlink()

    def running(self):
        return [member for member in self.members if member.process and not member.paused]

    def story(self):
        return "\n".join(
            f"{m.name}: {m in self.running() and m.ask()}\n{m.log.read_text()[-1500:]}" for m in self.members
        )

    def until(self, condition):
        return wait_for(condition, self.story)

    def feed(self, target=ENDLESS):
        self.target = target
        for member in self.running():
            member.ask(f"feed {target}")

    def restart(self, member):
        member.start()
        member.ask(f"feed {self.target}")

    def primary(self, in_sync=1, among=None):
        """Waits for a ready primary of the newest epoch, and checks that it has all that any member had applied."""

        def find():
            floor = self.highest
            statuses = {member: member.ask() for member in among or self.running()}
            self.highest = max(floor, *(status["number"] for status in statuses.values()))
            newest = max(status["epoch"] for status in statuses.values())
            for member, status in statuses.items():
                if status["ready"] and status["epoch"] == newest and len(status["in_sync"]) >= in_sync:
                    assert status["number"] >= floor, self.story()
                    return member
            return None

        return self.until(find)

    def progress(self, among=None):
        """Waits until records that did not exist before are committed."""
        self.primary(among=among)
        goal = self.highest + 200
        self.until(lambda: self.primary(among=among) and self.highest > goal)

    def settle(self):
        """Stops the load, and waits until all members are in sync with one state. Returns it."""
        self.feed(0)
        self.primary()

        def agreed():
            statuses = [member.ask() for member in self.members]
            states = {(s["sequence"], s["commit"], s["digest"], len(s["in_sync"])) for s in statuses}
            first = statuses[0]
            whole = first["commit"] == first["sequence"] and len(first["in_sync"]) == len(self.members)
            return len(states) == 1 and whole and first

        status = self.until(agreed)
        assert status["number"] >= self.highest
        return status
