"""Starts and stops the `tickwire node` processes of a cluster that a test writes, and asks `admin` about it."""

import configparser
import datetime
import hashlib
import json
import os
import secrets
import signal
import socket
import subprocess
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from harness import PROGRAM, tickwire, tickwire_json, wait_for

PATIENCE_S = 90
FRAME_VERSION = 2
SYMBOL = "ru1901"
INSTRUMENTS = f"symbol,exchange,multiplier,price_tick,margin,open_fee\n{SYMBOL},SHFE,10,5,0.09,3\n"


def secret_of(account):
    return f"secret-of-{account}"


def link_secret(key_file):
    """What an admin link proves for that key."""
    return hashlib.blake2b(Path(key_file).read_bytes().rstrip(), digest_size=32).hexdigest()


def tick_rows(count, day="2018-10-12", lots=50):
    """
    A quiet market from 09:00, at two ticks a second: bid 12245, ask 12255, and limits of 11500 and 13000.
    Once a test has taken the `lots` of a side, each further fill waits for a tick.
    """
    yield "symbol,time,last,bid,ask,bid_lots,ask_lots,volume,upper_limit,lower_limit,pre_settle\n"
    for row in range(count):
        time_of_day = f"{9 + row // 7200:02}:{row // 120 % 60:02}:{row // 2 % 60:02}.{row % 2 * 500:03}"
        yield f"{SYMBOL},{day} {time_of_day},12250,12245,12255,{lots},{lots},{row},13000,11500,12250\n"


def day_after(day):
    """The next trading day, with no holidays. Both are YYYYMMDD."""
    date = datetime.date(day // 10000, day // 100 % 100, day % 100)
    return int((date + datetime.timedelta(days=3 if date.weekday() == 4 else 1)).strftime("%Y%m%d"))


def live_journals(folder):
    """What the cores of the cluster in `folder` have in /dev/shm."""
    return [
        journal
        for member in Path(folder).glob("cores/*/member")
        for journal in Path("/dev/shm").glob(f"tickwire-journal-*-{member.stat().st_ino:x}")
        if bytes.fromhex(journal.name.split("-")[2])[::-1] in member.read_bytes()
    ]


class Platform:
    """
    A cluster in `folder`, to be used in a `with` block. `sections` maps each heading of the file to its keys, and may
    be changed until the first `start`. At first it has a front, a core, a gateway, the simulator and a feed that
    replays `ticks` quiet ticks in real time, each in a process of that name which sleeps when idle. The market shuts
    after the last tick.
    """

    def __init__(self, folder, accounts=("A1", "A2"), ticks=2000):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file = self.folder / "cluster.ini"
        self.processes = {}
        self._tag = secrets.token_hex(4)
        self._ports = []
        self.write_private("cluster.key", secrets.token_hex(16))
        self.write_private("admin.key", secrets.token_hex(16))
        self.write_private(
            "accounts.csv", "id,cash,secret\n" + "".join(f"{each},5000000,{secret_of(each)}\n" for each in accounts)
        )
        (self.folder / "instruments.csv").write_text(INSTRUMENTS)
        (self.folder / "ticks.csv").write_text("".join(tick_rows(ticks)))
        exchange = f"127.0.0.1:{self.port()}"
        self.sections = {
            "cluster": {
                "name": f"test-{self._tag}",
                "dir": ".",
                "key_file": "cluster.key",
                "admin_key_file": "admin.key",
                "accounts": "accounts.csv",
                "instruments": "instruments.csv",
                "journal_size": "16777216",
            },
            "front": {"listen": self.shm("front")},
            "core": {"listen": self.shm("core"), "admin": self.shm("admin")},
            "gateway": {},
            "exchange": {"listen": exchange, "control": self.shm("exchange")},
            "feed": {"publish": self.shm("ticks"), "ticks": "ticks.csv", "speed": "1"},
            "venue": {"address": exchange},
        }

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.stop()
        for journal in live_journals(self.folder):  # of cores that the test killed
            journal.unlink()
        for port in self._ports:
            port.close()
        for path in sorted(self.folder.glob("*.log")) if kind else []:
            print(f"--- {path.name}\n{path.read_text(errors='replace')[-3000:]}")

    def shm(self, name):
        return f"shm://{self._tag}-{name}"

    def port(self):
        """A loopback port that stays bound here and never listens, so that only a role of this cluster gets it."""
        held = socket.socket()
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        self._ports.append(held)
        return held.getsockname()[1]

    def write_private(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o600)

    def write_instruments(self, *others, **changes):
        """Writes the usual contract with these columns changed or added, then a row for each dict of changes."""
        header, row = (line.split(",") for line in INSTRUMENTS.split())
        first = dict(zip(header, row)) | changes
        rows = [first, *(first | other for other in others)]
        lines = [first.keys(), *([str(each[name]) for name in first] for each in rows)]
        (self.folder / "instruments.csv").write_text("".join(",".join(line) + "\n" for line in lines))

    def process_names(self):
        names = []
        for heading, keys in self.sections.items():
            if heading.split()[0] not in ("cluster", "operator", "process", "source", "venue"):
                names.append(keys.get("process", heading.split()[-1]))
        return list(dict.fromkeys(names))

    def is_pinned(self, name):
        return "cpu" in self.sections.get(f"process {name}", {})

    def write(self):
        """Writes the cluster file. A process that is not pinned gets one with spin = 0."""
        file = configparser.ConfigParser(interpolation=None)
        file.read_dict({f"process {name}": {"spin": "0"} for name in self.process_names() if not self.is_pinned(name)})
        file.read_dict(self.sections)
        draft = self.file.with_suffix(".new")
        with open(draft, "w") as out:
            file.write(out)
        draft.replace(self.file)
        return self.file

    def start(self, *names):
        """Starts these processes, or all. Each one's output is added to NAME.log."""
        self.write()
        for name in names or self.process_names():
            assert name not in self.processes, f"{name} is running"
            with open(self.folder / f"{name}.log", "a") as log:
                self.processes[name] = subprocess.Popen(
                    [PROGRAM, "node", self.file, name],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        return self

    def signal(self, name, number):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def stop(self, *names):
        """Ends these processes, or all, with SIGTERM, and gives their exit statuses by name."""
        names = names or list(self.processes)
        for name in names:
            self.signal(name, signal.SIGTERM)
            self.signal(name, signal.SIGCONT)
        statuses = {}
        for name in names:
            with suppress(subprocess.TimeoutExpired):
                statuses[name] = self.processes[name].wait(PATIENCE_S)
            self.kill(name)
        return statuses

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def admin(self, action, *args, **options):
        return tickwire("admin", action, self.file, "--timeout", f"{PATIENCE_S}s", *args, **options)

    def status(self):
        """What `admin status --json` says, healthy or not."""
        command = [PROGRAM, "admin", "status", self.file, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout, parse_float=Decimal)

    def wait_status(self, condition, what):
        """Gives the first status for which `condition(status)` holds."""
        return wait_for(lambda: (status := self.status()) and condition(status) and status, what)

    def counters(self, kind="feed"):
        done = subprocess.run(
            [PROGRAM, "top", self.file, "--json"], capture_output=True, timeout=PATIENCE_S, check=False
        )
        roles = [role for process in json.loads(done.stdout)["processes"] for role in process["roles"]]
        return next((role for role in roles if role["kind"] == kind), {})

    def wait_counters(self, kind="feed", **wanted):
        return wait_for(lambda: wanted.items() <= (now := self.counters(kind)).items() and now, f"{kind} with {wanted}")

    def wait_healthy(self):
        return self.wait_status(lambda status: status["healthy"], "a healthy cluster")

    def wait_partition(self, partition=0, **wanted):
        """Waits until the partition's status has these values, such as orders=3 or state="halted", and gives it."""
        return self.wait_status(
            lambda status: wanted.items() <= status["partitions"][partition].items(), f"a partition with {wanted}"
        )["partitions"][partition]

    def open_market(self):
        """Starts every process, and waits until each partition has a price and takes orders."""
        self.start()
        self.wait_status(
            lambda status: status["healthy"] and all(each["trading_day"] for each in status["partitions"]),
            "the first tick",
        )
        return self

    def records(self, kind=None):
        """The journal's records that are on disk, or those of one type."""
        return tickwire_json("journal", "dump", self.folder, *(("--type", kind) if kind else ()))["entries"]

    def accounts(self):
        """The statement's accounts, by id."""
        return {account["id"]: account for account in tickwire_json("statement", self.folder)["accounts"]}
