#!/usr/bin/python3 -B
"""Compares the CPU time and memory of 'tickwire capture' and tshark on one large RoCE v2 capture."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.system.capture_kit import steady_traffic, write_pcap

PROGRAM = Path(os.environ.get("TICKWIRE_BUILD", Path(__file__).resolve().parents[1] / "build"), "tickwire")
CONNECTIONS, TARGET_RATIO = 64, 20
RECORD_OVERHEAD, ACK_RECORD_SIZE = 74, 78


def measure(command: list[str], output: Path) -> float:
    """Prints and gives the command's CPU seconds, user and system."""
    with output.open("wb") as out:
        process = subprocess.Popen(command, stdout=out)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} exited {process.returncode}")
    seconds: float = usage.ru_utime + usage.ru_stime
    # Linux carries the peak over from the process that started the command, so a small one reads as Python's own.
    print(f"{Path(command[0]).name:9} {seconds:7.2f} s of CPU, at most {usage.ru_maxrss / 1024:.0f} MiB", flush=True)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--payload", type=int, default=1024, help="bytes in each message")
    options = parser.parse_args()
    bursts = -(-options.megabytes * 10**6 // (8 * (options.payload + RECORD_OVERHEAD) + ACK_RECORD_SIZE))
    with tempfile.TemporaryDirectory() as folder:
        path = write_pcap(Path(folder, "large.pcap"), steady_traffic(CONNECTIONS, bursts, options.payload))
        output, frames = Path(folder, "output"), 9 * bursts
        print(f"{path.stat().st_size:,} bytes, {frames:,} frames, {2 * CONNECTIONS} flows", flush=True)
        ours = measure([str(PROGRAM), "capture", str(path), "--json"], output)
        our_frames = json.loads(output.read_text())["rdma_frames"]
        fields = [f"-einfiniband.bth.{name}" for name in ("opcode", "destqp", "psn")]
        theirs = measure(["tshark", "-n", "-r", str(path), "-T", "fields", *fields], output)
        with output.open() as lines:
            their_frames = sum(bool(line.strip()) for line in lines)
    if not frames == our_frames == their_frames:
        sys.exit(f"of {frames} frames, tickwire decoded {our_frames} and tshark {their_frames}")
    print(f"{theirs / ours:.0f}x faster; the target is {TARGET_RATIO}x")
    return int(theirs < TARGET_RATIO * ours)


if __name__ == "__main__":
    sys.exit(main())
