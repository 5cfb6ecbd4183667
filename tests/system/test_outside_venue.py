"""The end of a replay against a venue that the run cannot step."""

import json
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

from fix_tap import MESSAGE, decode, encode
from harness import tickwire
from platform_kit import Platform


@contextmanager
def venue(answer):
    """A FIX acceptor on loopback. `answer(request)` gives the fields of its execution report, or None."""

    class Session(socketserver.BaseRequestHandler):
        def handle(self):
            pending, number = b"", 0
            with suppress(OSError):
                while data := self.request.recv(65536):
                    pending += data
                    while found := MESSAGE.match(pending):
                        pending, request = pending[found.end() :], decode(found[0])
                        body = {35: "A", 98: 0, 108: request[108]} if request[35] == "A" else answer(request)
                        if body:
                            number += 1
                            now = time.strftime("%Y%m%d-%H:%M:%S", time.gmtime())
                            head = {8: request[8], 35: "8", 49: request[56], 56: request[49], 34: number, 52: now}
                            self.request.sendall(encode(head | body))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def run_against(folder, answer, failure_timeout):
    with Platform(folder, ticks=1) as platform, venue(answer) as address:
        del platform.sections["exchange"]
        platform.sections["cluster"]["failure_timeout"] = failure_timeout
        platform.sections["venue"] |= {"address": address, "replay": "yes"}
        platform.sections["feed"].update(speed="max", control=platform.shm("replay"))
        platform.sections["strategy"] = {"account": "A1"}
        done = tickwire("run", platform.write(), "--json")
    result = json.loads(done.stdout)
    return [result["orders"], result["fills"], result["accounts"][0]["working_orders"], result["alarms"]], done.stderr


def test_the_last_order_is_waited_for(tmp_path):
    def fill_slowly(request):
        if request[35] != "D":
            return None
        time.sleep(1)
        echoed = {tag: request[tag] for tag in (11, 55, 54, 38)}
        return {37: "V1", 17: "T1", 150: "F", 39: 2, **echoed, 32: 1, 31: request[44], 14: 1, 151: 0, 6: request[44]}

    counts, log = run_against(tmp_path, fill_slowly, "5s")
    assert counts == [1, 1, 0, 0] and "has not answered" not in log


def test_a_silent_venue_is_named_and_does_not_hold_the_run(tmp_path):
    counts, log = run_against(tmp_path, lambda _: None, "50ms")
    assert counts == [1, 0, 1, 0] and "a venue of partition 0 has not answered" in log
