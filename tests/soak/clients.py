"""The load clients' processes, the board that they count on, and what befalls them."""

import ctypes
import mmap
import os
import random
import signal
import subprocess
import time
from collections import Counter

from harness import BUILD
from platform_kit import PATIENCE_S, secret_of
from trader_kit import Report

PROGRAMS = BUILD / "tests" / "soak"
STEADY, STALLER, FLOODER, VISITORS = ("steady1", "steady2"), "staller", "flooder", ("visitor1", "visitor2")
ACCOUNTS = (*STEADY, STALLER, FLOODER, *VISITORS)


class SoakError(Exception):
    """The soak cannot go on."""


class Tally(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint64) for name in ("logins", "placed", "reports", "missed", "digest")),
        ("spare", ctypes.c_uint64 * 3),
        ("refused", ctypes.c_uint64 * 24),
    ]


class Board(ctypes.Structure):
    """As in client.c."""

    _fields_ = [("orders_left", ctypes.c_int64), ("spare", ctypes.c_uint64 * 7), ("slots", Tally * 16)]


class Clients:
    """For a `with` block. `pace` is the mean number of seconds between two events of one client."""

    def __init__(self, platform, pace):
        self.platform, self.pace = platform, pace
        self.processes, self.events = {}, Counter()
        self._path = platform.folder / "board"
        self._path.write_bytes(bytes(ctypes.sizeof(Board)))
        with open(self._path, "r+b") as file:
            self.board = Board.from_buffer(mmap.mmap(file.fileno(), 0))
        self._random = random.Random(1)
        self._stories = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.calm()
        for account in list(self.processes):
            self._end(account, signal.SIGKILL)

    def tally(self, account):
        return self.board.slots[ACCOUNTS.index(account)]

    def total(self, count):
        return sum(getattr(self.tally(account), count) for account in ACCOUNTS)

    def refusals(self):
        """Those that a client read, by reason."""
        counts = zip(*(self.tally(account).refused for account in ACCOUNTS), strict=True)
        return {Report(reason=reason).why: sum(each) for reason, each in enumerate(counts) if any(each)}

    def _start(self, account):
        """The steady ones keep off the flood's front, where their reports could wait until they are overwritten."""
        hosts = "a" if account in STEADY else "ab" if account in VISITORS else "b"
        fronts = [f"front={self.platform.sections[f'front front-{host}']['listen']}" for host in hosts]
        login = {"OPTIONS": " ".join([*fronts, "spin=0"]), "ACCOUNT": account, "SECRET": secret_of(account)}
        manner = "steady" if account in STEADY + VISITORS else "flood"
        self.processes[account] = subprocess.Popen(
            [PROGRAMS / "soak_client", manner, self._path, str(ACCOUNTS.index(account))],
            env=os.environ | {f"TICKWIRE_{name}": value for name, value in login.items()},
            start_new_session=True,
        )

    def _end(self, account, number):
        process = self.processes.pop(account)
        process.send_signal(number)
        return process.wait(PATIENCE_S)

    def _pause(self, scale=1):
        until = time.monotonic() + self._random.uniform(0, 2 * self.pace * scale)
        while time.monotonic() < until:
            yield

    def _arrive(self, account):
        logins = self.tally(account).logins
        self._start(account)
        while self.tally(account).logins == logins:
            yield

    def _leave(self, account):
        if self._end(account, signal.SIGTERM) != 0:
            raise SoakError(f"{account} did not end cleanly")
        self.events["left"] += 1

    def _visit(self, account):
        yield from self._arrive(account)
        yield from self._pause()
        if self.events["killed"] < self.events["left"]:
            self._end(account, signal.SIGKILL)
            self.events["killed"] += 1
        else:
            self._leave(account)

    def _die_logging_in(self, account):
        self._start(account)
        time.sleep(self._random.uniform(0, 0.01))
        self._end(account, signal.SIGKILL)
        self.events["killed at start"] += 1
        yield

    def _stall(self, account):
        if account not in self.processes:
            yield from self._arrive(account)
            yield from self._pause()
        self.processes[account].send_signal(signal.SIGSTOP)
        self.events["stalls"] += 1
        try:
            yield from self._pause(self._random.choice([0.1, 1, 4]))
        finally:
            self.processes[account].send_signal(signal.SIGCONT)
        yield from self._pause()

    def _flood(self, account):
        yield from self._arrive(account)
        self.events["floods"] += 1
        yield from self._pause(2)
        self._end(account, signal.SIGKILL)
        yield from self._pause(2)

    def _story(self, account):
        while True:
            if account in VISITORS:
                yield from self._die_logging_in(account)
            yield from (self._visit if account in VISITORS else self._stall if account == STALLER else self._flood)(
                account
            )

    def start(self):
        for account in STEADY:
            for _ in self._arrive(account):
                self.check()
                time.sleep(0.01)

    def check(self):
        for account, process in self.processes.items():
            if process.poll() is not None:
                raise SoakError(f"the client {account} ended by itself, with status {process.returncode}")

    def stir(self):
        """Does what is due."""
        for account in (STALLER, FLOODER, *VISITORS):
            next(self._stories.setdefault(account, self._story(account)))

    def calm(self):
        """Leaves only those that stay, and all of them awake, until the next `stir`."""
        for account in list(self._stories):
            self._stories.pop(account).close()
            if account != STALLER and account in self.processes:
                self._end(account, signal.SIGKILL)
