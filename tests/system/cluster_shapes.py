"""Gives a Platform replicas, partitions and fronts, and reads what its cores keep."""

import signal
from pathlib import Path

from platform_kit import secret_of


def add_core(platform, name, partition=0):
    platform.sections[f"core {name}"] = {
        "partition": str(partition),
        "listen": platform.shm(name),
        "admin": platform.shm(f"{name}-admin"),
        "replicate": platform.shm(f"{name}-replicate"),
    }


def use_cores(platform, count):
    """Replaces the core of partition 0, and gives the new ones' names."""
    names = [f"core-{letter}" for letter in "abcde"[:count]]
    del platform.sections["core"]
    platform.sections["cluster"].update(max_orders="8192", failure_timeout="5s")
    for name in names:
        add_core(platform, name)
    return names


def add_partition(platform, partition):
    add_core(platform, f"core{partition}", partition)
    platform.sections[f"gateway gateway{partition}"] = {"partition": str(partition)}


def write_accounts(platform, rows):
    """Each row is an id, an owner and a partition."""
    lines = [f"{id},5000000,{secret_of(id)},{owner},{partition}\n" for id, owner, partition in rows]
    platform.write_private("accounts.csv", "id,cash,secret,owner,partition\n" + "".join(lines))


def cut_power(platform, names):
    """Kills these cores at one moment, and removes the live journals that they had mapped."""
    maps = "".join(Path(f"/proc/{platform.processes[name].pid}/maps").read_text() for name in names)
    journals = {word.removesuffix(".draft") for word in maps.split() if word.startswith("/dev/shm/tickwire-journal-")}
    assert len(journals) == len(names), maps
    for name in names:
        platform.signal(name, signal.SIGSTOP)
    for name in names:
        platform.kill(name)
    for journal in journals:
        Path(journal).unlink()


def wait_archived(platform, partition=0):
    """Waits until every core of the partition has on disk what is committed now."""
    committed = max(core.get("committed", 0) for core in platform.status()["partitions"][partition]["cores"])
    platform.wait_status(
        lambda status: all(core.get("archived", 0) >= committed for core in status["partitions"][partition]["cores"]),
        "the archive",
    )


def positions(platform):
    """The statement's lots, by account and "long" or "short"."""
    held = {}
    for id, account in platform.accounts().items():
        for position in account["positions"]:
            for side in "long", "short":
                held[id, side] = position[f"{side}_today"] + position[f"{side}_yesterday"]
    return {key: lots for key, lots in held.items() if lots}
