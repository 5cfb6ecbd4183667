"""Who stays awake: a process with a core to itself, while a market is open and a strategy is logged in."""

import datetime
import fcntl
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, wait_for
from live_kit import Live

AWAKE, ASLEEP, CROWDED = "staying awake", "sleeping when idle", "another program uses this process's core"
CORE = str(max(os.sched_getaffinity(0)))

pytestmark = pytest.mark.skipif(CORE == "0", reason="the only core is never taken")


@pytest.fixture(autouse=True)
def cores_may_be_taken(monkeypatch):
    monkeypatch.delenv("TICKWIRE_SHARED_CORES")


def stat_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()


def wait_spinning(pid):
    """A sleeper would take minutes to use this much."""

    def used_s():
        return sum(map(int, stat_of(pid)[11:13])) / os.sysconf("SC_CLK_TCK")

    before = used_s()
    wait_for(lambda: used_s() > before + 0.1, "a process that spins")


@contextmanager
def claiming_the_core():
    """As another Tickwire process that is pinned there does."""
    with open(os.devnull) as claims:
        fcntl.lockf(claims, fcntl.LOCK_SH, 1, int(CORE))
        yield


def test_the_engine_is_awake_only_with_both_an_open_market_and_a_strategy(tmp_path):
    with Live(tmp_path) as live:
        today, weeks = datetime.datetime.now(datetime.timezone.utc).date(), datetime.timedelta(weeks=1)
        (tmp_path / "holidays.txt").write_text(f"{today - weeks}..{today + weeks}\n")
        live.list_contracts(["ru1901"], "commodity")
        live.sections["cluster"]["holidays"] = "holidays.txt"
        live.sections["process engine"] = {"cpu": CORE, "wait": "auto"}
        for role in "front", "core", "gateway":
            live.sections[role]["process"] = "engine"
        live.open()
        engine = live.processes["engine"].pid
        with live.trader():
            live.wait_counters("front", strategies=1)
            wait_for(lambda: stat_of(engine)[0] == "S", "sleep while the market is shut")
            assert AWAKE not in live.log("engine")
            with (tmp_path / "instruments.csv").open("a") as contracts:
                contracts.write("ru1905,SHFE,10,5,0.09,3,3,3,always\n")
            live.admin("apply")
            live.wait_log("engine", AWAKE)
            wait_spinning(engine)
            assert ASLEEP not in live.log("engine")
        live.wait_log("engine", ASLEEP)
        wait_for(lambda: stat_of(engine)[0] == "S", "sleep once the strategy has left")


def test_the_engines_own_thread_maps_no_memory_for_a_login_or_an_operator(tmp_path):
    with Live(tmp_path) as live:
        live.sections["process engine"] = {"cpu": CORE}
        for role in "front", "core", "gateway":
            live.sections[role]["process"] = "engine"
        live.open()
        faults = []
        for _ in range(6):
            before = int(stat_of(live.processes["engine"].pid)[7])
            with live.trader():
                live.admin("status")
            faults.append(int(stat_of(live.processes["engine"].pid)[7]) - before)
        assert min(faults) < 16, "each link's rings have a hundred pages or more"


def test_every_role_hears_of_the_strategy_and_none_spins_on_a_core_that_another_claims(tmp_path):
    names = ["front", "core-a", "core-b", "gateway", "feed"]
    with Live(tmp_path) as live:
        del live.sections["core"]
        for name in names[1:3]:
            live.sections[f"core {name}"] = {key: live.shm(name + key) for key in ("listen", "admin", "replicate")}
        live.sections |= {f"process {name}": {"cpu": CORE} for name in names}
        live.open()
        assert not any(CROWDED in live.log(name) for name in names)
        with live.trader():
            for name in names:
                live.wait_log(name, CROWDED)
        assert not any(AWAKE in live.log(name) for name in names)


def test_a_strategys_own_program_stays_awake_on_its_core(tmp_path):
    with Live(tmp_path) as live:
        live.sections["process strategy"] = {"cpu": CORE}
        live.sections["strategy"] = {"account": "A1", "command": f"exec {BUILD}/examples/strategy"}
        live.open()
        strategy = live.processes["strategy"].pid
        wait_spinning(strategy)
        with claiming_the_core():
            wait_for(lambda: stat_of(strategy)[0] == "S", "sleep beside a rival")
        wait_spinning(strategy)  # No tick has come to wake it.
        live.stop("core")
        wait_for(lambda: stat_of(strategy)[0] == "S", "sleep with no core to trade at")
