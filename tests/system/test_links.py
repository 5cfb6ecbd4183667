"""Links as a user meets them: tickwire cat, the examples and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest
from harness import BUILD, PROGRAM, SOURCE, tickwire, tickwire_json

LINES = b"".join(b"line %d\n" % number for number in range(200_000))


def new_url(transport):
    if transport == "shm":
        return f"shm://{uuid.uuid4().hex * 2}"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(params=["shm", "tcp"])
def url(request):
    return new_url(request.param)


@pytest.fixture
def start():
    """Starts programs, and kills those that a test leaves running."""
    started = []

    def run(*command, stdin=PIPE, stdout=PIPE, **options):
        started.append(subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=PIPE, **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def say(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def joined_pair(start, url):
    """A listener and a connector that have passed one line, with both inputs still open."""
    listener, connector = start(PROGRAM, "cat", "--listen", url), start(PROGRAM, "cat", url)
    say(connector, b"hello\n")
    assert listener.stdout.readline() == b"hello\n"
    return listener, connector


def test_cat_carries_both_directions_exactly(start, url, tmp_path):
    odd = b"\n\ncr\r\n\x00\xff\n" + b"x" * 65536 + b"\nno newline"
    (tmp_path / "in").write_bytes(LINES + odd)
    with (tmp_path / "in").open() as lines, (tmp_path / "out").open("w") as out:
        connector = start(PROGRAM, "cat", url, stdin=lines, stdout=out)
    listener = start(PROGRAM, "cat", "--listen", url)
    assert listener.communicate(LINES, timeout=60) == (LINES + odd + b"\n", b"")
    assert (listener.returncode, connector.wait(60)) == (0, 0)
    assert (tmp_path / "out").read_bytes() == LINES


def test_cat_names_a_line_that_is_too_long(start, url):
    listener = start(PROGRAM, "cat", "--listen", url + "?max_msg=10", stdin=DEVNULL)
    done = tickwire("cat", url, input="short\nmuch too long a line\n", status=2)
    assert "line 2" in done.stderr
    assert "max_msg" in done.stderr
    assert listener.communicate(timeout=60)[0] == b"short\n"


def test_a_reader_stopped_for_15_seconds_loses_nothing(start, tmp_path):
    (tmp_path / "in").write_bytes(LINES)
    pairs = []
    for url in new_url("shm"), new_url("tcp"), new_url("tcp") + "?resume=1s":
        with (tmp_path / "in").open() as lines:
            sender = start(PROGRAM, "cat", url, stdin=lines)
        reader = start(PROGRAM, "cat", "--listen", url, stdin=DEVNULL, bufsize=0)
        first = reader.stdout.readline()
        reader.send_signal(signal.SIGSTOP)
        pairs.append((sender, reader, first))
    time.sleep(15)
    for sender, reader, first in pairs:
        assert sender.poll() is None
        reader.send_signal(signal.SIGCONT)
        assert first + reader.communicate(timeout=60)[0] == LINES
        assert (sender.wait(60), reader.returncode) == (0, 0)


def test_a_killed_sender_is_noticed_after_its_last_message_and_leaves_nothing(start, url):
    listener, connector = joined_pair(start, url)
    mapped = [
        line.split(None, 5)[-1]
        for line in Path(f"/proc/{connector.pid}/maps").read_text().splitlines()
        if " rw-s " in line
    ]
    assert set(mapped) == {"/memfd:tickwire (deleted)"}
    say(connector, b"last\n")
    assert listener.stdout.readline() == b"last\n"
    connector.kill()
    assert listener.wait(60) == 1
    assert b"hung up without closing" in listener.stderr.read()
    assert url.split("//")[1] not in Path("/proc/net/unix").read_text()
    joined_pair(start, url)


def test_cat_notices_a_death_after_the_peer_ended_its_direction(start, url):
    listener, connector = joined_pair(start, url)
    connector.stdin.close()
    say(listener, b"still open\n")
    assert connector.stdout.readline() == b"still open\n"
    connector.kill()
    assert listener.wait(60) == 1


def test_cat_notices_that_death_when_it_has_sent_nothing_yet(start, url):
    listener, connector = joined_pair(start, url)
    connector.stdin.close()
    time.sleep(0.2)  # Lets the end arrive first. The outcome must be the same if it does not.
    connector.kill()
    assert listener.wait(60) == 1
    assert url.encode() in listener.stderr.read()


def test_cat_says_when_the_keys_differ(start, url, tmp_path):
    (tmp_path / "a").write_text("a" * 32)
    (tmp_path / "b").write_text("b" * 32)
    (tmp_path / "a&saved").write_bytes(b"\xef\xbb\xbf" + b"a" * 32 + b"\r\n")
    listener = start(PROGRAM, "cat", "--listen", f"{url}?key_file={tmp_path}/a", stdin=DEVNULL)
    assert "different key" in tickwire("cat", f"{url}?key_file={tmp_path}/b", input="no\n", status=1).stderr
    assert "only the peer has a key_file" in tickwire("cat", url, input="no\n", status=1).stderr
    tickwire("cat", f"{url}?key_file={tmp_path}/a%26saved", input="yes\n")
    assert listener.communicate(timeout=60)[0] == b"yes\n"


def test_cat_gives_up_at_the_connect_timeout(url):
    assert "connect_timeout" in tickwire("cat", url + "?connect_timeout=50ms", input="", status=1).stderr


def test_cat_refuses_bad_usage():
    assert "the nearest is resume=" in tickwire("cat", "shm://x?resum=1s", status=2).stderr
    assert "at most one" in tickwire("cat", "--listen", "--publish", "shm://x", status=2).stderr


def test_cat_publishes_and_subscribes(start):
    url = new_url("shm")
    subscriber, publisher = start(PROGRAM, "cat", "--subscribe", url), start(PROGRAM, "cat", "--publish", url)
    os.set_blocking(subscriber.stdout.fileno(), False)
    deadline = time.monotonic() + 60
    while not subscriber.stdout.read():
        assert time.monotonic() < deadline
        say(publisher, b"anybody\n")
        time.sleep(0.02)
    os.set_blocking(subscriber.stdout.fileno(), True)
    assert publisher.communicate(b"one\ntwo\n", timeout=60) == (b"", b"")
    assert publisher.returncode == 0
    assert [line for line in iter(subscriber.stdout.readline, b"two\n") if line != b"anybody\n"] == [b"one\n"]


def test_two_users_can_use_one_name(start):
    if os.geteuid() != 0:
        pytest.skip("only root can start a process as another user")
    url = new_url("shm")
    own = start(PROGRAM, "cat", "--listen", url, stdin=DEVNULL)
    with PROGRAM.open() as program:  # The other user may not be able to reach the build folder.
        path, as_other = f"/proc/self/fd/{program.fileno()}", {"user": 65534, "pass_fds": [program.fileno()]}
        other = start(path, "cat", "--listen", url, stdin=DEVNULL, **as_other)
        start(path, "cat", url, **as_other).communicate(b"other\n", timeout=60)
    tickwire("cat", url, input="own\n")
    assert (own.communicate(timeout=60)[0], other.communicate(timeout=60)[0]) == (b"own\n", b"other\n")


@pytest.mark.parametrize("server", ["echo", "epoll_loop"])
def test_the_examples_echo(start, url, server):
    process = start(BUILD / "examples" / server, url)
    assert start(BUILD / "examples/echo", url, "hello").communicate(timeout=60)[0] == b"hello\n"
    lines = LINES[: LINES.index(b"line 20000\n")]
    assert start(PROGRAM, "cat", url).communicate(lines, timeout=60)[0] == lines
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == (0 if server == "epoll_loop" else -signal.SIGINT)


def test_the_header_is_valid_cpp():
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    header = SOURCE / "include/tickwire/msg.h"
    subprocess.run(["g++", "-std=c++11", "-Wall", "-Werror", "-pedantic", "-fsyntax-only", "-xc++", header], check=True)


def test_bench_link_compares_with_the_plain_ring():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    result = tickwire_json("bench", "link", "--rounds", 1, "--size", 0, "--size", 200)
    assert result["transport"] == "shm"
    assert [row["bytes"] for row in result["rows"]] == [0, 200]
    assert all(row["ratio"]["p50"] > 0 and row["messages_per_s"] > 0 for row in result["rows"])


def test_bench_link_runs_between_two_programs(start, url):
    listener = start(PROGRAM, "bench", "link", "--listen", url)
    (row,) = tickwire_json("bench", "link", "--connect", url, "--rounds", 2)["rows"]
    assert row["round_trip_ns"]["p99"] >= row["round_trip_ns"]["p50"] > 0
    assert row["ratio"] is None
    assert listener.wait(60) == 0


def test_bench_resume_loses_nothing():
    own = tickwire_json("bench", "resume", "--resets", 2)["tickwire"]
    assert (own["lost"], own["repeated"]) == (0, 0)
    assert own["pause_ms"]["p50"] > 0
