"""
Owns one tw_ctx or tw_trader, which C lets one thread use at a time, and never after it is freed.

Every call goes through a lock. A signal handler or a finalizer can still cut in on the thread that holds it, so memory
is freed only as the outermost call leaves. A wait spends at most SLICE_NS in C, and then sleeps in Python without the
lock, where signals and other threads get their turn. Any call undoes an arming, so it wakes those who sleep.
"""

from __future__ import annotations

import os
import select
import socket
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Callable, NoReturn, Optional, TypeVar

from ._native import checked, succeeded
from ._values import FOREVER, INT64_MAX

T = TypeVar("T")
# Takes the handle and the nanoseconds that it may wait, and gives None for "not yet".
Attempt = Callable[[int, int], Optional[T]]
# Takes the handle, and gives the nanoseconds that a sleep may last, or FOREVER.
Limit = Callable[[int], int]

SLICE_NS = 1_000_000
_SHARED_FOR_S = 0.1
_GIVE_WAY_S = 0.00001
_SLEEP_MAX_MS = 3_600_000


class _Sleeper:
    """The library's descriptor, copied because it may be closed meanwhile, and a bell for other callers to ring."""

    def __init__(self, descriptor: int) -> None:
        self._bell, self._rope = socket.socketpair()
        self._bell.setblocking(False)
        self._rope.setblocking(False)
        self._descriptors = (self._bell.fileno(), os.dup(descriptor))

    def close(self) -> None:
        os.close(self._descriptors[1])
        self._bell.close()
        self._rope.close()

    def ring(self) -> None:
        with suppress(BlockingIOError):
            self._rope.send(b"!")

    def hush(self) -> None:
        with suppress(BlockingIOError):
            while True:
                self._bell.recv(1)

    def sleep(self, timeout_ns: int) -> None:
        poller = select.poll()
        for descriptor in self._descriptors:
            poller.register(descriptor, select.POLLIN)
        poller.poll(min(timeout_ns / 1e6, _SLEEP_MAX_MS))

    async def sleep_async(self, timeout_ns: int) -> None:
        import asyncio  # It takes longer to import than this whole package.

        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        alarm = loop.call_later(min(timeout_ns / 1e9, _SLEEP_MAX_MS / 1e3), readable.set)
        try:
            for descriptor in self._descriptors:
                loop.add_reader(descriptor, readable.set)
            await readable.wait()
        finally:
            alarm.cancel()
            for descriptor in self._descriptors:
                loop.remove_reader(descriptor)


class Guard:
    def __init__(self, owner: object, handle: int | None, free: Any, arm: Any, descriptor: Any) -> None:
        """The last three are the library's functions. The handle is freed with `owner`, or when Python exits."""
        self._handle, self._free, self._arm, self._descriptor = handle, free, arm, descriptor
        self._name = type(owner).__name__.lower()
        self._refusal = ""
        self._lock = threading.RLock()
        self._depth = 0
        self._garbage: deque[Callable[[], object]] = deque()
        self._sleepers: set[_Sleeper] = set()
        self._is_armed = False
        self._thread, self._shared_until = threading.get_ident(), 0.0
        self._can_sleep = descriptor(handle) >= 0
        _guards.add(self)
        weakref.finalize(owner, self.close, False)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._name} cannot be copied or pickled")

    def run(self, action: Callable[..., T], *args: object) -> T:
        """Calls action(handle, *args), as the handle's only user."""
        if (thread := threading.get_ident()) != self._thread:
            self._thread, self._shared_until = thread, time.monotonic() + _SHARED_FOR_S
        with self._lock:
            depth = self._depth
            try:
                self._depth = depth + 1
                if self._refusal:
                    raise ValueError(self._refusal)
                return action(self._handle, *args)
            finally:
                self._depth = depth
                self._settle()

    def forbid_nesting(self) -> None:
        """For an action that reads memory which another of its kind would replace."""
        if self._depth > 1:
            raise RuntimeError(f"a signal handler or finalizer cannot receive while the {self._name} is in a call")

    def dispose(self, free: Callable[[], object], may_block: bool) -> None:
        """Calls `free` once no call is under way, unless the handle has gone by then. A finalizer may not block."""
        self._garbage.append(free)
        if may_block:
            with self._lock:
                self._settle()
        elif self._lock.acquire(blocking=False):
            try:
                self._settle()
            finally:
                self._lock.release()

    def close(self, may_block: bool = True) -> None:
        self._refusal = self._refusal or f"the {self._name} is closed"
        self.dispose(self._free_handle, may_block)

    def disown(self) -> None:
        """In a forked child, where even closing would end the parent's links."""
        self._handle, self._refusal = None, f"the {self._name} belongs to the process that this one was forked from"
        self._lock, self._sleepers = threading.RLock(), set()

    def _free_handle(self) -> None:
        handle, self._handle = self._handle, None
        self._free(handle)

    def _settle(self) -> None:
        is_armed, self._is_armed = self._is_armed and not self._garbage, False
        while self._garbage and self._depth == 0:
            try:
                self._depth = 1
                if self._garbage:
                    free = self._garbage.popleft()
                    if self._handle:
                        free()
            finally:
                self._depth = 0
        if self._sleepers and not is_armed:
            for sleeper in tuple(self._sleepers):
                sleeper.ring()

    def fileno(self) -> int:
        return self.run(lambda handle: checked(self._descriptor(handle)))

    @contextmanager
    def _sleeper(self) -> Iterator[_Sleeper]:
        sleeper = self.run(lambda handle: _Sleeper(checked(self._descriptor(handle))))
        try:
            self._sleepers.add(sleeper)
            yield sleeper
        finally:
            with self._lock:
                self._sleepers.discard(sleeper)
            sleeper.close()

    def _is_shared(self) -> bool:
        return time.monotonic() < self._shared_until

    def _slice_ns(self, left_ns: int) -> int:
        """A wait in C holds the lock, so there is none while another thread is about."""
        return 0 if self._is_shared() else min(left_ns, SLICE_NS)

    def _turn(self, sleeper: _Sleeper | None, attempt: Attempt[T], wait_ns: int) -> tuple[T | None, bool]:
        """Gives what was found, and whether it is safe to sleep."""

        def turn(handle: int) -> tuple[T | None, bool]:
            if sleeper:
                sleeper.hush()
            found = attempt(handle, wait_ns)
            is_armed = self._is_armed = found is None and succeeded(self._arm(handle))
            return found, is_armed

        return self.run(turn)

    def _sleep_limit_ns(self, limit: Limit | None) -> int:
        """It only reads, so the arming still holds."""
        with self._lock:
            limit_ns = limit(self._handle) if limit and self._handle else FOREVER
        return INT64_MAX if limit_ns == FOREVER else limit_ns

    def wait(self, attempt: Attempt[T], timeout_ns: int, limit: Limit | None = None) -> T | None:
        """Gives the attempt's first result, or None after the timeout."""
        deadline_ns = INT64_MAX if timeout_ns == FOREVER else time.monotonic_ns() + timeout_ns
        first = self.run(attempt, self._slice_ns(SLICE_NS if timeout_ns == FOREVER else timeout_ns))
        if first is not None or time.monotonic_ns() >= deadline_ns:
            return first
        with self._sleeper() if self._can_sleep else nullcontext() as sleeper:
            wait_ns = 0
            while True:
                found, is_armed = self._turn(sleeper, attempt, wait_ns)
                left_ns = deadline_ns - time.monotonic_ns()
                if found is not None or left_ns <= 0:
                    return found
                wait_ns = 0
                if sleeper and is_armed:
                    sleeper.sleep(min(left_ns, self._sleep_limit_ns(limit)))
                elif not (wait_ns := self._slice_ns(left_ns)):
                    time.sleep(_GIVE_WAY_S)

    async def wait_async(self, attempt: Attempt[T], limit: Limit | None = None) -> T:
        """Lets other tasks run first, so that a busy source starves none. A cancellation loses nothing."""
        import asyncio

        await asyncio.sleep(0)
        if (first := self.run(attempt, 0)) is not None:
            return first
        with self._sleeper() as sleeper:
            while True:
                found, is_armed = self._turn(sleeper, attempt, 0)
                if found is not None:
                    return found
                await (sleeper.sleep_async(self._sleep_limit_ns(limit)) if is_armed else asyncio.sleep(0))


_guards: weakref.WeakSet[Guard] = weakref.WeakSet()


def _disown_all() -> None:
    for guard in _guards:
        guard.disown()


os.register_at_fork(after_in_child=_disown_all)
