"""The messaging rows. Each group first yields its rows, then measures them."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from .programs import HERE, OWN_NETWORK, ROOT, Bench, Command, need, run, run_json, serving
from .races import each_round, keep_curve, paired, percentile, race, record_latency, record_rate
from .rows import Failed, Missing, Row, Target

Group = Iterator[list[Row]]

NO_WORSE = Target("<=", 1)
LARGER_SIZES = [256, 1024, 4096, 16384, 65536]
# UCT does not split a message: it must fit a segment, and its length 16 bits.
UCT_SIZE_MAX = {"uct": 8192, "uct_sized": 65535}
UCT, UCP = ["uct", "uct_sized"], ["ucp_tag", "ucp_am"]
LOAD = "one way at 200,000/s"
ROUDI_CONFIG = "[general]\nversion = 1\n[[segment]]\n[[segment.mempool]]\nsize = 128\ncount = 2048\n"


def ring(bench: Bench) -> Group:
    trips = {50: Target("<=", 0.85), 99: NO_WORSE}
    rows = [Row(f"shm round trip, 32 B, p{percent} / plain ring", "ns", trips[percent]) for percent in trips]
    rows.append(Row(f"shm {LOAD}, p99 / plain ring", "ns"))
    yield rows
    program = bench.compile_race("race_sockets", ["sockets.c"])
    for mode, wanted in {"trips": [(rows[0], 50), (rows[1], 99)], "load": [(rows[2], 99)]}.items():
        rounds = race(bench, program, mode, 32, ["shm", "ring"], inside=())
        for row, percent in wanted:
            record_latency(row, rounds, "shm", ["ring"], percent)
        keep_curve(bench, mode, "Tickwire shm", rounds["shm"])
        keep_curve(bench, mode, "plain ring", rounds["ring"])


class SmallMessages:
    """The rows that every library in shared memory gets."""

    def __init__(self, peer: str, trip_target: Target | None = None, rate_target: Target | None = None) -> None:
        self.peer = peer
        self.trip = Row(f"shm round trip, 32 B, p50 / {peer}", "ns", trip_target)
        self.rate = Row(f"shm throughput, 32 B / {peer}", "M/s", rate_target)
        self.load = Row(f"shm {LOAD}, p99 / {peer}", "ns")
        self.rows = [self.trip, self.rate, self.load]

    def measure(self, bench: Bench, program: Path, names: Sequence[str], inside: Command = OWN_NETWORK) -> None:
        record_rate(self.rate, race(bench, program, "stream", 32, ["shm", *names], inside), names)
        for mode, row, percent in (("trips", self.trip, 50), ("load", self.load, 99)):
            rounds = race(bench, program, mode, 32, ["shm", *names], inside)
            keep_curve(bench, mode, self.peer, rounds[record_latency(row, rounds, "shm", names, percent)])


def debian_ucx(bench: Bench) -> list[str]:
    bench.package("libucx-dev")
    return ["-lucp", "-luct", "-lucs"]


def conda_ucx(bench: Bench) -> list[str]:
    prefix = bench.build / "bench/ucx-conda"
    if not (prefix / "lib/libuct.so").exists():
        if not shutil.which("micromamba"):
            raise Missing("micromamba is not installed, and this UCX comes from conda-forge")
        run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "ucx"], 600)
    for record in prefix.glob("conda-meta/ucx-[0-9]*.json"):
        bench.versions["conda-forge ucx"] = json.loads(record.read_text())["version"]
    return [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lucp", "-luct", "-lucs"]


UCX_FLAGS = {"conda-forge": conda_ucx, "Debian": debian_ucx}


def ucx_from(bench: Bench, source: str) -> Group:
    small = SmallMessages(f"UCX UCT ({source})", NO_WORSE, Target(">=", 4) if source == "conda-forge" else None)
    larger = {size: Row(f"shm round trip, {size} B, p50 / UCX ({source})", "ns", NO_WORSE) for size in LARGER_SIZES}
    yield [*small.rows, *larger.values()]
    program = bench.compile_race(f"race_ucx_{source}", ["ucx.c", "uct_end.c"], UCX_FLAGS[source](bench))
    small.measure(bench, program, UCT)
    for size, row in larger.items():
        names = [name for name in UCT + UCP if size <= UCT_SIZE_MAX.get(name, size)]
        record_latency(row, race(bench, program, "trips", size, ["shm", *names]), "shm", names, 50)


def ucx(bench: Bench) -> Group:
    return ucx_from(bench, "conda-forge")


def ucx_debian(bench: Bench) -> Group:
    return ucx_from(bench, "Debian")


def iceoryx(bench: Bench) -> Group:
    small = SmallMessages("iceoryx")
    yield small.rows
    bench.package("libiceoryx-binding-c-dev")
    headers = [f"-I{folder}" for folder in Path("/usr/include/iceoryx").glob("v*")]
    program = bench.compile_race("race_iceoryx", ["iceoryx.c"], [*headers, "-liceoryx_binding_c"])
    config = bench.out / "roudi.toml"
    config.write_text(ROUDI_CONFIG)
    # It uses no network. If the user has a RouDi running, this one refuses to start.
    with serving(["iox-roudi", "--monitoring-mode", "off", "--config-file", config], "RouDi is ready"):
        small.measure(bench, program, ["iceoryx"], inside=())


def zeromq(bench: Bench) -> Group:
    small = SmallMessages("ZeroMQ ipc")
    yield small.rows
    bench.package("libzmq3-dev")
    small.measure(bench, bench.compile_race("race_zeromq", ["zeromq.c"], ["-lzmq"]), ["zeromq"])


def sockperf_p50_ns(bench: Bench, transport: str) -> float:
    """Unicast even for udp, where ours is multicast: on one host sockperf's multicast would hear its own sends."""
    common = ["-i", "127.0.0.1", "--nonblocked", *(["--tcp"] if transport == "tcp" else [])]
    server = ["taskset", "-c", bench.cores[1], need("sockperf"), "server", *common]
    with serving(server, "to block on socket", OWN_NETWORK) as process:
        client = ["taskset", "-c", bench.cores[0], "sockperf", "ping-pong", *common, "-m", 32, "-t", 1, "--full-rtt"]
        report = run(client, 30, ["nsenter", "-t", process.pid, "-U", "-n", "--preserve-credentials"])
    found = re.search(r"percentile 50\.000 = +([0-9.]+)", report)
    if not found:
        raise Failed(f"sockperf printed no median: {report[-300:]}")
    return float(found[1]) * 1000


def sockets(bench: Bench, transport: str) -> Group:
    """sockperf runs for a second at least, so each of its runs is paired with a race of ours just before it."""
    kind = "multicast " if transport == "udp" else ""
    bare = Row(f"{transport} round trip, 32 B, p50 / bare {kind}sockets", "ns")
    peer = Row(f"{transport} round trip, 32 B, p50 / sockperf", "ns", Target("<=", 1.05))
    yield [peer, bare]
    program, names = bench.compile_race("race_sockets", ["sockets.c"]), [transport, f"bare_{transport}"]
    rounds = race(bench, program, "trips", 32, names)
    record_latency(bare, rounds, transport, names[1:], 50)
    keep_curve(bench, "trips", f"Tickwire {transport}", rounds[transport])
    bench.package("sockperf")
    ours, theirs = [], []
    for _ in range(1 if bench.quick else 5):
        ours.append(percentile(sorted(each_round(race(bench, program, "trips", 32, names[:1])[transport], 50)), 50))
        theirs.append(sockperf_p50_ns(bench, transport))
    peer.record(*paired(ours, theirs), note="ours is multicast, sockperf's unicast" if kind else "")


def tcp(bench: Bench) -> Group:
    return sockets(bench, "tcp")


def udp(bench: Bench) -> Group:
    return sockets(bench, "udp")


def encryption(bench: Bench) -> Group:
    row = Row("seal and open 64 B / OpenSSL AES-GCM", "ns", Target("<=", 2))
    yield [row]
    bench.package("libssl-dev")
    sources = ["encryption.c", "../../src/msg/session/cipher.c", "../../src/base/clock.c"]
    program = bench.compile("encryption", sources, [f"-I{ROOT}/include", "-lsodium", "-lcrypto"])
    rounds = run_json(["taskset", "-c", bench.cores[0], program], 60)["rounds"]
    row.record(*paired([ours for ours, _ in rounds], [theirs for _, theirs in rounds]))


def lab(bench: Bench, *arguments: object) -> Command:
    need("qemu-system-x86_64")
    return [ROOT / "lab/run.sh", "-t", 240, "-r", bench.build, "-r", bench.out, *arguments]


def rdma(bench: Bench) -> Group:
    what, unit = "rdma instructions a message, less ", "instr"
    verbs = Row(what + "bare verbs", unit, Target("<=", 200), emulated=True, is_difference=True)
    write = Row(what + "a bare WRITE loop, one-sided", unit, Target("<=", 100), emulated=True, is_difference=True)
    peer = Row(what + "UCX rc_verbs (Debian)", unit, Target("<", 0), emulated=True, is_difference=True)
    yield [verbs, write, peer]
    preload = f"LD_PRELOAD={bench.built('tests/msg/rdma/librdma_in_order.so')}"
    both = run_json(lab(bench, "-i", "-e", preload, bench.built("tests/msg/rdma/rdma_count_instructions")), 300)
    counts = both["send"]
    write.record(both["write"]["link"], both["write"]["bare"], both["write"]["added"])
    verbs.record(counts["link"], counts["bare"], counts["added"])
    program = bench.compile("ucx_count", ["ucx_count.c", "uct_end.c"], debian_ucx(bench))
    theirs = run_json(lab(bench, "-i", "-e", "UCX_LOG_LEVEL=error", program), 300)["ucx"]
    peer.record(counts["link"], theirs, counts["link"] - theirs)


def perftest(bench: Bench) -> Group:
    row = Row("rdma round trip, 32 B, p50 / ib_send_lat", "ns", emulated=True)
    yield [row]
    bench.package("perftest")
    lines = run(lab(bench, "-c", 2, HERE / "perftest.sh", bench.built("tickwire"), 1 if bench.quick else 3), 300)
    ours = [float(found) for found in re.findall(r'"round_trip_ns": *\{\s*"p50": *([0-9]+)', lines)]
    # The fifth column is the median of half a round trip, in microseconds.
    theirs = [2000 * float(found) for found in re.findall(r"^ *32(?: +[0-9.]+){3} +([0-9.]+)", lines, re.MULTILINE)]
    if not ours or len(ours) != len(theirs):
        raise Failed(f"the guest printed no pairs of medians: {lines[-300:]}")
    row.record(*paired(ours, theirs), note="times QEMU, and says nothing of a card")
