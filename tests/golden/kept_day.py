"""
A short day in a real cluster, kept in two forms. `day` is the folder after a clean stop. `killed` is what a killed core
leaves: an archive that ends in mid-day, and a live journal with the rest.
"""

import gzip
import shutil
import signal
import struct
from contextlib import contextmanager
from pathlib import Path

from cluster_shapes import wait_archived
from platform_kit import SYMBOL, Platform, tick_rows, wait_for
from trader_kit import CANCELLED, CLOSE_YESTERDAY, FILLED, QUEUED, REJECTED, RESTS, SELL, TRADES, log_in

TOKEN_AT = 96  # in the file `member`
ORIGIN_AT, ORIGIN = 1024, struct.Struct("<8sIIQQQ2048s")  # in a ring's file
SNAPSHOT_RECORDS = 100  # the least that a cluster file takes


def golden_platform(folder, day="2018-10-12"):
    platform = Platform(folder)
    (platform.folder / "ticks.csv").write_text("".join(tick_rows(2000, day)))
    (platform.folder / "positions.csv").write_text(f"account,symbol,side,lots,price\nA1,{SYMBOL},long,4,12250\n")
    platform.sections["cluster"] |= {"name": "golden", "positions": "positions.csv", "order_age": "600s"}
    platform.sections["cluster"] |= {
        "journal_size": "1M",
        "max_orders": "256",
        "snapshot_records": str(SNAPSHOT_RECORDS),
    }
    platform.sections["venue"] |= {"reset_daily": "yes", "exchanges": "SHFE"}
    return platform


def live_journal_path(core):
    member = core / "member"
    (token,) = struct.unpack_from("<Q", member.read_bytes(), TOKEN_AT)
    return Path(f"/dev/shm/tickwire-journal-{token:016x}-{member.stat().st_ino:x}")


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def move_origin(ring, inode):
    """A ring says which file it was written for, so that a copy is noticed. This names another, and drops the path."""
    stored = bytearray(ring.read_bytes())
    magic, version, _, _, _, start, _ = ORIGIN.unpack_from(stored, ORIGIN_AT)
    if magic == b"TWORIGIN":
        crc = crc32c(ORIGIN.pack(magic, version, 0, inode, 0, start, b"")[16:])
        ORIGIN.pack_into(stored, ORIGIN_AT, magic, version, crc, inode, 0, start, b"")
        ring.write_bytes(stored)


@contextmanager
def restored(release, form, folder):
    """Puts one form into `folder` as if it had been written there, and gives the core's own folder."""
    shutil.copytree(release / form / "cores", folder / "cores")
    core = folder / "cores/core"
    live = live_journal_path(core)
    try:
        if form == "killed":
            live.write_bytes(gzip.decompress((release / "killed/live-journal.gz").read_bytes()))
            move_origin(live, (core / "member").stat().st_ino)
        for tail in core.glob("tail"):
            move_origin(tail, tail.stat().st_ino)
        yield core
    finally:
        live.unlink(missing_ok=True)


def copy_disk(platform, to):
    wait_for(lambda: platform.status()["partitions"][0]["cores"][0]["snapshot"], "a snapshot")
    wait_archived(platform)
    platform.signal("core", signal.SIGSTOP)
    shutil.copytree(
        platform.folder / "cores", to / "cores", ignore=shutil.ignore_patterns("*.draft", "history.db*", "bookmark")
    )
    platform.signal("core", signal.SIGCONT)


def write_day(release, scratch):
    with golden_platform(scratch) as platform:
        platform.open_market()
        with log_in(platform, "A1") as first, log_in(platform, "A2") as second:
            first.reach(FILLED, price=TRADES, lots=3)
            resting = first.reach(QUEUED, lots=2).order
            second.reach(QUEUED, price=RESTS + 900, side=SELL)
            platform.admin("limit", "A1", "max_order_lots=5")
            assert first.ask(lots=6).state == REJECTED
            first.reach(FILLED, price=RESTS + 100, side=SELL, offset=CLOSE_YESTERDAY)
            while platform.wait_partition()["cores"][0]["committed"] < SNAPSHOT_RECORDS:
                brief = second.reach(QUEUED).order
                second.call("cancel", brief)
                second.expect(order=brief, state=CANCELLED)
            copy_disk(platform, release / "killed")

            first.call("cancel", resting)
            first.expect(order=resting, state=CANCELLED)
            second.reach(FILLED, price=RESTS, side=SELL, lots=2)
            platform.admin("deposit", "A2", "2500.50")
            platform.admin("halt")
            platform.admin("cancel-all")
            platform.wait_partition(working_orders=0)
            platform.admin("resume")
        # With no exchange after the settlement, the next Logon starts at 1, as a new venue expects.
        platform.stop("feed", "gateway", "exchange")
        wait_for(lambda: platform.records("venue_disconnected"), "the end of the connection")
        platform.admin("settle", "20181015", f"{SYMBOL}=12260")
        platform.stop("front")
        wait_archived(platform)
        live = live_journal_path(platform.folder / "cores/core").read_bytes()
        (release / "killed/live-journal.gz").write_bytes(gzip.compress(live, mtime=0))
        assert platform.stop() == {"core": 0}
    shutil.copytree(
        platform.folder / "cores", release / "day/cores", ignore=shutil.ignore_patterns("history.db*", "bookmark")
    )
