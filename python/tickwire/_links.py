"""Contexts, links and feeds: msg.h."""

from __future__ import annotations

import errno
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int64, c_void_p, string_at
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import partial
from typing import Any, Callable, NoReturn, TypeVar

from ._guard import Attempt, Guard
from ._native import TW_MORE, checked, lib, succeeded, tw_event, tw_msg
from ._values import to_member, to_nanoseconds, to_optional_text, to_text

T = TypeVar("T")

_EVENTS_PER_POLL = 64
# Links go by serial number, since an address can be used again. No link has this one.
_ALL_WATCHED = 0
_serials = itertools.count(1)


class Ready(IntFlag):
    """What Link.watch asks for, and Context.poll reports."""

    NONE = 0
    READ = 1
    WRITE = 2
    SWITCHED = 4
    ENDED = 8


class Transport(IntEnum):
    """Values of link.stat("transport")."""

    SHM = 1
    TCP = 2
    RDMA = 3
    UDP = 4


@dataclass(frozen=True)
class Message:
    """`seq` counts the sender's messages from 1."""

    data: bytes
    seq: int


class Context:
    """Makes links and waits for them. `options`, such as "wait=spin&key_file=k", are the defaults of its links."""

    def __init__(self, options: str | None = None) -> None:
        handle = c_void_p()
        checked(lib.tw_open(to_optional_text(options, "options"), handle))
        self._guard = Guard(self, handle.value, lib.tw_destroy, lib.tw_arm, lib.tw_fd)
        self._handles: dict[int, int | None] = {}
        self._watched: dict[int, tuple[Link, Ready]] = {}
        self._waits: list[tuple[int, Ready]] = []
        self._applied: dict[int, int] = {}
        self._applied_for: tuple[tuple[int, Ready], ...] | None = None
        self._events = (tw_event * _EVENTS_PER_POLL)()

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a context cannot be copied or pickled")

    def close(self) -> None:
        """Closes its links too, and waits for up to linger= while what they sent goes out."""
        self._guard.close()
        self._watched.clear()

    def listen(self, url: str) -> Link:
        return self._open(lib.tw_listen, url)

    def connect(self, url: str) -> Link:
        """Returns at once, and retries until connect_timeout=."""
        return self._open(lib.tw_connect, url)

    def publish(self, url: str) -> Link:
        return self._open(lib.tw_publish, url)

    def subscribe(self, url: str) -> Link:
        return self._open(lib.tw_subscribe, url)

    def poll(self, timeout: float | None = None) -> list[tuple[Link, Ready]]:
        """Gives watched links that are ready, or none after the timeout. Level-triggered and fair."""
        with self._waiting(_ALL_WATCHED, Ready.NONE):
            return self._guard.wait(self._try_poll, to_nanoseconds(timeout)) or []

    async def poll_async(self) -> list[tuple[Link, Ready]]:
        with self._waiting(_ALL_WATCHED, Ready.NONE):
            return await self._guard.wait_async(self._try_poll)

    def fileno(self) -> int:
        """For select and the like, after `arm`."""
        return self._guard.fileno()

    def arm(self) -> bool:
        """Whether it is safe to sleep until this context is readable. That holds until the next call on it."""

        def arm(handle: int) -> bool:
            self._apply_watches()
            return succeeded(lib.tw_arm(handle))

        with self._waiting(_ALL_WATCHED, Ready.NONE):
            return self._guard.run(arm)

    def _open(self, opener: Any, url: str) -> Link:
        text, made = to_text(url, "a URL"), c_void_p()
        self._guard.run(lambda handle: checked(opener(handle, text, made)))
        return self._adopt(made, url.partition("?")[0])

    def _adopt(self, made: c_void_p, name: str) -> Link:
        link = Link.__new__(Link)
        link._context, link._serial, link._name, link._message = self, next(_serials), name, tw_msg()
        self._handles[link._serial] = made.value
        return link

    @contextmanager
    def _waiting(self, serial: int, events: Ready) -> Iterator[None]:
        self._waits.append((serial, events))
        try:
            yield
        finally:
            self._waits.remove((serial, events))

    def _apply_watches(self) -> None:
        """Has C watch only what somebody waits for now, or one ready link would keep a wait for another awake."""
        waits = tuple(self._waits)
        if waits == self._applied_for:
            return
        self._applied_for = None
        wanted = dict.fromkeys(self._applied, 0)
        for serial, events in waits:
            if serial == _ALL_WATCHED:
                for watched, (_, asked) in self._watched.copy().items():
                    wanted[watched] = wanted.get(watched, 0) | int(asked)
            else:
                wanted[serial] = wanted.get(serial, 0) | int(events)
        for serial, mask in wanted.items():
            handle = self._handles.get(serial)
            if handle and mask != self._applied.get(serial):
                checked(lib.tw_watch(handle, mask, serial))
        self._applied = {serial: mask for serial, mask in wanted.items() if mask}
        self._applied_for = waits

    def _try_poll(self, handle: int, wait_ns: int) -> list[tuple[Link, Ready]] | None:
        self._guard.forbid_nesting()
        self._apply_watches()
        found = []
        for event in self._events[: checked(lib.tw_poll(handle, self._events, _EVENTS_PER_POLL, wait_ns))]:
            watch = self._watched.get(event.tag)
            if watch and event.events & watch[1]:
                found.append((watch[0], watch[1] & event.events))
        return found or None

    def _idle(self, handle: int, wait_ns: int) -> None:
        """Gives a link's wait its slice. With others waiting it takes none, or it could swallow their SWITCHED."""
        self._apply_watches()
        if len(self._applied_for or ()) == 1:
            checked(lib.tw_poll(handle, tw_event(), 1, wait_ns))


class Link:
    """
    A link, a listener or one end of a feed, from a Context. Iterating gives its messages until the peer ends cleanly.

    A `timeout` of None is the URL's timeout=, by default for ever. A wait that runs out raises BlockingIOError, so
    TimeoutError always means that the link has ended.
    """

    _context: Context
    _serial: int
    _name: str
    _message: tw_msg

    def __init__(self) -> None:
        raise TypeError("a link comes from a Context: call its listen, connect, publish or subscribe")

    def __repr__(self) -> str:
        return f"<tickwire.Link {self._name}>"

    def __enter__(self) -> Link:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_serial"):
            self._close(may_block=False)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a link cannot be copied or pickled")

    def __iter__(self) -> Link:
        return self

    def __next__(self) -> Message:
        try:
            return self.recv()
        except BrokenPipeError:
            raise StopIteration from None

    def __aiter__(self) -> Link:
        return self

    async def __anext__(self) -> Message:
        try:
            with self._context._waiting(self._serial, Ready.READ):
                return await self._context._guard.wait_async(self._attempt(self._try_recv))
        except BrokenPipeError:
            raise StopAsyncIteration from None

    def close(self) -> None:
        """Does not wait. What was sent still goes out, for up to linger=."""
        self._close(may_block=True)

    def accept(self, timeout: float | None = None) -> Link:
        def accept(handle: int) -> Link | None:
            made = c_void_p()
            return self._context._adopt(made, self._name) if succeeded(lib.tw_accept(handle, made, 0)) else None

        return self._wait(accept, Ready.READ, timeout, "nobody has connected")

    def send(self, data: bytes | bytearray | memoryview, timeout: float | None = None, *, more: bool = False) -> None:
        """Sends one message, whole or not at all. `more` batches it until a send without it, a flush or a wait."""
        whole, flags = data if type(data) is bytes else memoryview(data).tobytes(), TW_MORE if more else 0
        self._wait(
            lambda handle: succeeded(lib.tw_send(handle, whole, len(whole), flags)) or None,
            Ready.WRITE,
            timeout,
            "the link is not up yet, or has no room",
        )

    def flush(self) -> None:
        self._run(lambda handle: succeeded(lib.tw_flush(handle)))

    def recv(self, timeout: float | None = None) -> Message:
        """Raises BrokenPipeError at a clean end, and on a feed FeedGap once for each gap or restart."""
        return self._wait(self._try_recv, Ready.READ, timeout, "no message has come")

    def shutdown(self, timeout: float | None = None) -> None:
        """Ends the sending direction, and waits until the peer has received every message."""
        self._wait(
            lambda handle: succeeded(lib.tw_shutdown(handle, 0)) or None,
            Ready.WRITE,
            timeout,
            "the peer has not yet received every message",
        )

    def watch(self, events: Ready) -> None:
        """Chooses what Context.poll reports for this link. Ready.NONE stops watching."""
        if to_member(events, Ready, "events") & ~sum(Ready):
            raise ValueError("events must be any of READ, WRITE, SWITCHED and ENDED")
        context = self._context

        def watch(_: int) -> None:
            if events:
                context._watched[self._serial] = (self, events)
            else:
                context._watched.pop(self._serial, None)
            context._applied_for = None

        self._run(watch)

    def stat(self, key: str) -> int:
        """A counter or a setting, such as "up", "port" or "max_msg"."""
        text, value = to_text(key, "a key"), c_int64()
        self._run(lambda handle: checked(lib.tw_stat(handle, text, value)))
        return value.value

    def _close(self, may_block: bool) -> None:
        if handle := self._context._handles.pop(self._serial, None):
            self._context._watched.pop(self._serial, None)
            self._context._guard.dispose(partial(lib.tw_close, handle), may_block)

    def _handle(self) -> int:
        """Valid until the guarded call that asks for it ends."""
        if handle := self._context._handles.get(self._serial):
            return handle
        raise ValueError("the link is closed")

    def _run(self, action: Callable[[int], T]) -> T:
        return self._context._guard.run(lambda _: action(self._handle()))

    def _try_recv(self, handle: int) -> Message | None:
        """A `seq` marks a message as not yet handed over, so one that came together with a Ctrl-C is kept."""
        self._context._guard.forbid_nesting()
        raw = self._message
        if not raw.seq and not succeeded(lib.tw_recv(handle, raw, 0)):
            return None
        message = Message(string_at(raw.data, raw.len), raw.seq)
        raw.seq = 0
        return message

    def _attempt(self, action: Callable[[int], T | None]) -> Attempt[T]:
        def attempt(context: int, wait_ns: int) -> T | None:
            handle = self._handle()
            self._context._idle(context, wait_ns)
            return action(handle)

        return attempt

    def _wait(self, action: Callable[[int], T | None], events: Ready, timeout: float | None, why_not: str) -> T:
        timeout_ns = to_nanoseconds(timeout)
        found = self._run(action)
        if found is None and timeout_ns != 0:
            with self._context._waiting(self._serial, events):
                timeout_ns = self.stat("timeout_ns") if timeout is None else timeout_ns
                found = self._context._guard.wait(self._attempt(action), timeout_ns)
        if found is None:
            raise BlockingIOError(errno.EAGAIN, f"{self._name}: {why_not}")
        return found
