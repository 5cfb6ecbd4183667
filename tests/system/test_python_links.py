"""Links and feeds from Python, and what careless use of them must not do to the interpreter."""

import array
import asyncio
import copy
import errno
import pickle
import secrets
import select
from concurrent.futures import ThreadPoolExecutor

import pytest
from platform_kit import PATIENCE_S, wait_for
from python_kit import ENVIRONMENT, python, tw

READ = tw.Ready.READ


def shm():
    return f"shm://python-{secrets.token_hex(6)}"


def open_context(options=""):
    return tw.Context(f"timeout={PATIENCE_S}s&connect_timeout={PATIENCE_S}s&linger=0{options}")


@pytest.fixture
def context():
    with open_context() as made:
        yield made


def pair(context, transport="shm"):
    url = shm() if transport == "shm" else "tcp://127.0.0.1:0"
    with context.listen(url) as listener:
        client = context.connect(url if transport == "shm" else f"tcp://127.0.0.1:{listener.stat('port')}")
        server = listener.accept()
        wait_for(lambda: not context.poll(0) and client.stat("up"), "the handshake")
        return client, server


def wait_asleep(context, count=1):
    wait_for(lambda: len(context._guard._sleepers) == count, "the wait to begin")


@pytest.mark.parametrize("transport", ["shm", "tcp"])
@pytest.mark.parametrize("options", ["", "&wait=spin", "&poller=poll"])
def test_messages_arrive_whole_until_a_clean_end(transport, options):
    with open_context(options) as context, ThreadPoolExecutor() as threads:
        client, server = pair(context, transport)
        assert client.stat("transport") == tw.Transport[transport.upper()]
        sent = [b"", b"a\0b", bytearray(b"x" * 65536), memoryview(b"abcdef")[::2], array.array("H", [1, 2])] * 8
        received = threads.submit(list, server)
        for index, data in enumerate(sent):
            client.send(data, more=index % 2 == 0)
        client.shutdown()
        assert received.result() == [tw.Message(bytes(data), index + 1) for index, data in enumerate(sent)]


def test_errors_carry_errno_and_the_librarys_sentence(context):
    client, server = pair(context)
    for call, code, sentence in [
        (lambda: tw.Context("wiat=spin"), errno.EINVAL, "wiat"),
        (lambda: context.connect("smh://x"), errno.EINVAL, "smh://x"),
        (lambda: client.send(bytes(70000)), errno.EMSGSIZE, "longer than max_msg"),
        (lambda: client.stat("nothing"), errno.ENOENT, "no counter called 'nothing'"),
        (client.accept, errno.EOPNOTSUPP, "cannot accept"),
        (lambda: server.recv(0), errno.EAGAIN, "no message has come"),
        (lambda: server.recv(0.01), errno.EAGAIN, "no message has come"),
        (lambda: context.listen(shm() + "?timeout=10ms").accept(), errno.EAGAIN, "nobody has connected"),
        (lambda: context.connect(shm() + "?connect_timeout=10ms").recv(), errno.ETIMEDOUT, "shm://"),
    ]:
        with pytest.raises(OSError, match=sentence) as caught:
            call()
        assert caught.value.errno == code


def test_arguments_that_c_would_misread_are_refused(context):
    client, server = pair(context)
    for call, kind in [
        (lambda: context.listen(shm() + "\0?key_file=k"), ValueError),
        (lambda: tw.Context("wait=spin\0"), ValueError),
        (lambda: context.listen(None), TypeError),
        (lambda: client.stat("up\0"), ValueError),
        (lambda: client.send("text"), TypeError),
        (lambda: client.send(5), TypeError),
        (lambda: client.recv(-1), ValueError),
        (lambda: client.recv(float("nan")), ValueError),
        (lambda: client.watch(2**32 + 1), TypeError),
        (lambda: client.watch(tw.Ready(2**32 + 1)), OverflowError),
        (lambda: client.watch(tw.Ready(16)), ValueError),
        (lambda: copy.copy(client), TypeError),
        (lambda: pickle.dumps(context), TypeError),
        (tw.Link, TypeError),
    ]:
        with pytest.raises(kind):
            call()
    client.send(b"first", timeout=1e300)
    assert server.recv(10**30).seq == 1


def test_a_feed_says_where_its_gaps_are_and_goes_on(context):
    url = shm()
    reader, writer = context.subscribe(url), context.publish(url + "?buffer=256K")
    writer.send(b"first")
    assert next(reader) == tw.Message(b"first", 1)
    for _ in range(100):
        writer.send(bytes(10000))
    with pytest.raises(tw.FeedGap) as caught:
        next(reader)
    assert caught.value.errno == errno.EOVERFLOW
    writer.send(b"last")
    assert next(message.seq for message in reader if message.data == b"last") == 102


def test_poll_and_select_report_watched_links(context):
    with open_context() as far, ThreadPoolExecutor() as threads:
        listener = context.listen(url := shm())
        sender = far.connect(url)
        greeting = threads.submit(sender.send, b"hello")
        link = listener.accept()
        greeting.result()
        link.watch(READ)
        assert context.poll(PATIENCE_S) == [(link, READ)] and not context.arm()
        link.recv()
        assert context.poll(0) == context.poll(0.01) == []
        wait_for(context.arm, "a safe moment")
        sender.send(b"again")
        assert select.select([context], [], [], PATIENCE_S)[0] == [context]
        assert context.poll(PATIENCE_S) == [(link, READ)]
        link.watch(tw.Ready.NONE)
        assert context.poll(0) == []


def test_a_wait_for_one_link_sleeps_though_another_is_ready(context, monkeypatch):
    (_, quiet), (sender, ready) = pair(context), pair(context)
    ready.watch(READ)
    sender.send(b"unread")
    assert context.poll(PATIENCE_S) == [(ready, READ)]
    monkeypatch.setattr(tw._guard._Sleeper, "sleep", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        quiet.recv()
    assert context.poll(0) == [(ready, READ)]


def test_asyncio_tasks_share_a_context(context):
    (client, server), (knocker, door) = pair(context), pair(context, "tcp")
    door.watch(READ)

    async def echo():
        async for message in server:
            server.send(message.data.upper())

    async def main():
        echoing, polling = asyncio.create_task(echo()), asyncio.create_task(context.poll_async())
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.__anext__(), 0.01)
        for word in (b"one", b"two", b"three"):
            client.send(word)
            assert (await client.__anext__()).data == word.upper()
        assert not polling.done()
        knocker.send(b"knock")
        assert await polling == [(door, READ)]
        client.close()
        await echoing

    asyncio.run(asyncio.wait_for(main(), PATIENCE_S))


def test_threads_share_a_context_and_lose_nothing(context):
    client, server = pair(context)

    def send_all(name):
        for number in range(300):
            client.send(b"%s %d " % (name, number) + bytes(2000))

    with ThreadPoolExecutor(5) as threads:
        readers = [threads.submit(list, server) for _ in range(2)]
        list(threads.map(send_all, [b"a", b"b", b"c"]))
        client.shutdown()
        messages = sorted((message.seq, message.data.split()) for each in readers for message in each.result())
    for name in (b"a", b"b", b"c"):
        assert [int(words[1]) for _, words in messages if words[0] == name] == list(range(300))


@pytest.mark.parametrize("what", ["link", "context"])
def test_closing_ends_another_threads_wait_and_every_later_call(context, what):
    _client, link = pair(context)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(link.recv)
        wait_asleep(context)
        (link if what == "link" else context).close()
        calls = [link.recv, link.flush, link.accept, link.shutdown, lambda: link.send(b""), lambda: link.stat("up")]
        calls += [waiting.result, lambda: link.watch(READ)]
        if what == "context":
            calls += [context.poll, context.arm, context.fileno, lambda: context.listen(shm())]
        for call in calls:
            with pytest.raises(ValueError, match=f"the {what} is closed"):
                call()
    link.close()


def test_what_is_dropped_is_closed_in_any_order():
    source = """
        import gc, itertools, os, sys, tickwire as tw
        before = os.listdir("/proc/self/fd")
        for watched, order in itertools.product((False, True), itertools.permutations(range(3))):
            context = tw.Context("linger=0")
            things = [context, context.listen(sys.argv[1]), context.connect(sys.argv[1])]
            things[2].watch(tw.Ready.READ if watched else tw.Ready.NONE)
            del context
            for index in order:
                things[index] = None
                for link in filter(None, things[1:]):
                    link.stat("transport")
                link = None
            gc.collect()
        print(os.listdir("/proc/self/fd") == before)
    """
    assert python(source, shm()) == "True\n"


def test_a_program_that_just_ends_delivers_what_it_sent(context):
    listener = context.listen("tcp://127.0.0.1:0")
    source = """
        import os, sys, tickwire as tw
        context = tw.Context("linger=90s&connect_timeout=90s")
        link = context.connect(sys.argv[1])
        link.send(b"before")
        if os.fork() == 0:
            try:
                link.send(b"from the child")
            except ValueError as error:
                sys.exit(print(error))
        os.wait()
        link.send(b"batched", more=True)
    """
    with ThreadPoolExecutor() as threads:
        program = threads.submit(python, source, f"tcp://127.0.0.1:{listener.stat('port')}")
        assert [message.data for message in listener.accept()] == [b"before", b"batched"]
        assert "forked from" in program.result()


@pytest.mark.parametrize("options", ["wait=auto", "wait=spin", "poller=poll"])
def test_ctrl_c_ends_every_wait_and_other_threads_run_meanwhile(options):
    source = """
        import os, queue, signal, sys, threading, time, traceback, tickwire as tw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        context, url = tw.Context(sys.argv[1] + "&linger=0&connect_timeout=forever"), sys.argv[2]
        listener, client, nowhere = context.listen(url), context.connect(url), context.connect(url + "-not")
        server = listener.accept()
        client.send(b"unread")
        trader = tw.Trader(f"front={url}-not")
        main, requests = threading.get_ident(), queue.SimpleQueue()
        def interrupt():
            while requests.get():
                while all(frame.f_code is not tw._guard.Guard.wait.__code__
                          for frame, _ in traceback.walk_stack(sys._current_frames()[main])):
                    time.sleep(0.001)
                time.sleep(0.01)
                os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt, daemon=True).start()
        for wait in (listener.accept, client.recv, lambda: nowhere.send(b""), client.shutdown, context.poll,
                     lambda: trader.login("A1", "a secret long enough")):
            try:
                requests.put(True)
                wait()
            except KeyboardInterrupt:
                print("interrupted")
        print(server.recv().data)
    """
    assert python(source, options, shm()) == "interrupted\n" * 6 + "b'unread'\n"


def test_a_signal_handler_may_close_at_any_moment():
    source = """
        import random, signal, sys, tickwire as tw
        random.seed(1)
        for round in range(150):
            context = tw.Context("linger=0&wait=spin")
            listener, client = context.listen(sys.argv[1]), context.connect(sys.argv[1])
            server = listener.accept()
            victim = random.choice([context, server])
            signal.signal(signal.SIGALRM, lambda *_: victim.close())
            signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.0005))
            try:
                while True:
                    client.send(b"x" * 30000)
                    assert server.recv().data == b"x" * 30000
            except (ValueError, ConnectionError):
                context.close()
    """
    assert python(source, shm(), env={**ENVIRONMENT, "MALLOC_PERTURB_": "165"}) == ""
