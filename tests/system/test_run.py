"""tickwire run: its result, its options, bad input, and how it ends."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import BUILD, PROGRAM, SOURCE, shared, tickwire, tickwire_json
from platform_kit import INSTRUMENTS, PATIENCE_S, tick_rows, wait_for

PERCENTILES = ("p50", "p99", "p99_9", "max")


def real(*names):
    ticks = [word for name in names for word in ("--ticks", shared(f"data/ticks/{name}"))]
    return *ticks, "--instruments", shared("data/instruments/test_contracts.csv")


def rubber():
    return real("ru1901_20181011.csv.gz", "ru1901_20181012.csv.gz")


def written(folder, rows, name="ticks.csv"):
    (folder / name).write_text("".join(rows))
    (folder / "instruments.csv").write_text(INSTRUMENTS)
    return "--ticks", folder / name, "--instruments", folder / "instruments.csv"


def reconciled(*args, **options):
    result = tickwire_json("run", *args, **options)
    assert (result["reconciled"], result["differences"]) == (True, [])
    return result


def statement(folder):
    return tickwire("statement", folder, "--json").stdout


def test_the_real_day_reconciles_settles_and_rolls_into_monday(tmp_path):
    result = reconciled(*rubber(), "--speed", "step", "--dir", tmp_path, timeout=800)
    assert (result["ticks"], result["generated"], result["alarms"]) == (75666, False, 0)
    assert result["orders"] > 3000 and result["cancels"] > 500 and result["fills"] > 500
    assert [(each["trading_day"], each["price"]) for each in result["settlements"]] == [
        (20181011, 12300),
        (20181012, 12255),
    ]
    assert result["accounts"] == tickwire_json("statement", tmp_path)["accounts"]
    assert result["accounts"][0]["trading_day"] == 20181015

    records = tickwire_json("journal", "dump", tmp_path)["entries"]
    friday_ends = max(index for index, record in enumerate(records) if record["type"] == "settle")
    mondays = {record["fields"]["offset"] for record in records[friday_ends:] if record["type"] == "order"}
    assert mondays == {"open", "close_today", "close_yesterday"}


@pytest.mark.parametrize("source", ["real", "generated"])
def test_shm_and_tcp_give_the_same_bytes(tmp_path, source):
    for transport in ("shm", "tcp"):
        ticks = rubber() if source == "real" else ()
        result = reconciled(*ticks, "--limit", 2000, "--transport", transport, "--dir", tmp_path / transport)
        assert (result["transport"], result["ticks"], result["fills"] > 0) == (transport, 2000, True)
    assert statement(tmp_path / "shm") == statement(tmp_path / "tcp")


def test_with_no_files_it_says_that_ticks_are_generated_and_leaves_nothing(tmp_path):
    done = tickwire("run", cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)}, timeout=800)
    for part in ("generated from seed 1, not real", "20000 ticks", "order path", "p99.9", "over shm", "Reconciled:"):
        assert part in done.stdout
    assert "Replayed 20000 ticks" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_json_has_every_key_that_scripts_rely_on(tmp_path):
    result = reconciled("--limit", 500, "--dir", tmp_path / "made" / "here")
    assert (result["ticks"], result["transport"], result["generated"], result["emulated"]) == (500, "shm", True, False)
    assert result["orders"] >= result["fills"] > 0
    latency = result["latency_ns"]
    assert len(latency["hops"]) == 7 and "socket_write" in latency["hops"]
    for span in (latency["order_path"], latency["tick_to_order"], *latency["hops"].values()):
        assert [span[key] for key in PERCENTILES] == sorted(span[key] for key in PERCENTILES)
        assert span["samples"] == result["orders"]
    assert 0 < latency["order_path"]["p50"] <= latency["tick_to_order"]["p50"]
    (account,) = tickwire_json("statement", tmp_path / "made" / "here")["accounts"]
    assert {"id", "balance", "available", "margin", "fees", "positions"} <= account.keys()


@pytest.mark.parametrize(
    "name", ["AP010_20200804.csv.gz", "RM705_20170320.csv.gz", "IF2101_20210104.csv.gz", "cu1909_tqsdk.csv"]
)
def test_other_real_files_trade(name):
    result = reconciled(*real(name), "--limit", 1500)
    assert (result["fills"] > 0, result["alarms"]) == (True, 0)


def test_stale_ticks_are_never_traded_on():
    done = tickwire("run", *real("TF1706_excel_gbk.csv"), "--json")
    result = json.loads(done.stdout)
    assert (result["ticks"], result["orders"], result["latency_ns"]["order_path"]["p50"]) == (1174, 0, None)
    assert "no hour" in done.stderr


def test_full_speed_crosses_the_day_rolls():
    result = reconciled(*rubber(), "--speed", "max")
    assert (result["ticks"], result["settlements"][1]["price"], result["alarms"]) == (75666, 12255, 0)


def test_a_multiple_of_real_time_is_never_early(tmp_path):
    started = time.monotonic()
    result = reconciled(*written(tmp_path, tick_rows(201)), "--speed", 100)
    assert time.monotonic() - started >= 1
    assert (result["ticks"], result["orders"] > 0) == (201, True)


def test_disorder_reconciles_by_seed_and_nonsense_only_raises_alarms(tmp_path):
    plain = reconciled("--limit", 1000, "--dir", tmp_path / "plain")
    disordered = reconciled("--limit", 1000, "--disorder", 40, "--dir", tmp_path / "disorder")
    senseless = reconciled("--limit", 1000, "--nonsense", 20, "--dir", tmp_path / "nonsense")
    assert (plain["alarms"], disordered["alarms"], senseless["alarms"] > 0) == (0, 0, True)
    assert statement(tmp_path / "plain") == statement(tmp_path / "nonsense")
    # A strategy that hears of a fill a tick late trades otherwise, so disorder is compared only with itself.
    reconciled("--limit", 1000, "--disorder", 40, "--transport", "tcp", "--dir", tmp_path / "again")
    assert statement(tmp_path / "disorder") == statement(tmp_path / "again")
    counts = {
        name: tickwire_json("journal", "dump", tmp_path / name, "--type", "venue_message")["records"]
        for name in ("plain", "disorder", "nonsense")
    }
    assert counts["disorder"] / disordered["orders"] > counts["plain"] / plain["orders"]
    assert counts["nonsense"] >= counts["plain"] + senseless["alarms"]


def test_odd_paths_work_and_the_cluster_file_repeats_the_run(tmp_path):
    odd = tmp_path / "行情 ;a #b \"c\" $(d) 'e' %s&f=?"
    odd.mkdir()
    reconciled(*written(odd, tick_rows(100), "-t ; 1.csv"), "--dir", odd / "run 1")
    again = reconciled(odd / "run 1" / "cluster.ini", "--dir", odd / "run 2")
    assert again["orders"] > 0
    assert statement(odd / "run 1") == statement(odd / "run 2")


def test_a_used_folder_is_kept(tmp_path):
    reconciled("--limit", 100, "--dir", tmp_path)
    before = statement(tmp_path)
    for args in (("--dir", tmp_path), (tmp_path / "cluster.ini",)):
        assert "from an earlier run" in tickwire("run", *args, status=2).stderr
    assert (statement(tmp_path), (tmp_path / "accounts.csv").exists()) == (before, True)


@pytest.mark.parametrize(
    ("args", "sentence"),
    [
        (("--ticks", "absent.csv"), "absent.csv"),
        (("--instruments", "absent.csv"), "absent.csv"),
        (("absent.ini",), "absent.ini"),
        (("--ticks", "."), "has no .csv, .tsv or .txt file"),
        (("--speed", "fast"), "--speed: 'fast' is not step, max or"),
        (("--speed", "0"), "--speed"),
        (("--limit", "0"), "--limit"),
        (("--disorder", "101"), "--disorder"),
        (("--wait", "never"), "--wait: 'never' is not auto or spin"),
        (("--feed", "ticks"), "--feed"),
        (("--strategy", ""), "--strategy"),
        (("--transport", "udp"), "is not shm, rdma or tcp"),
        (("--date", "20181399"), "--date"),
    ],
)
def test_bad_options_are_named_and_the_folder_can_be_used_again(tmp_path, args, sentence):
    done = tickwire("run", *args, "--dir", "kept", "--json", status=2, cwd=tmp_path)
    assert (done.stdout, sentence in done.stderr) == ("", True), done.stderr
    assert list(tmp_path.glob("kept/*")) == []


def test_ticks_of_no_known_instrument_are_refused(tmp_path):
    ticks = written(tmp_path, (row.replace("ru1901", "ru1905") for row in tick_rows(5)))
    assert "ru1905, which is not in" in tickwire("run", *ticks, status=2).stderr


def test_a_bad_row_stops_the_run_and_the_journal_so_far_is_whole(tmp_path):
    rows = list(tick_rows(200))
    rows[150] = rows[150].replace("12245", "12x45")
    done = tickwire("run", *written(tmp_path, rows), "--dir", tmp_path / "run", "--json", status=2)
    assert (done.stdout, "ticks.csv:151" in done.stderr, "12x45" in done.stderr) == ("", True, True)
    assert tickwire_json("journal", "dump", tmp_path / "run", "--type", "tick")["records"] > 100


def test_ticks_can_come_from_a_pipe(tmp_path):
    options = written(tmp_path, [])[2:]
    assert reconciled("--ticks", "/dev/stdin", *options, input="".join(tick_rows(3000)), timeout=60)["ticks"] == 3000


def test_rdma_never_falls_back():
    if any(Path("/sys/class/infiniband").glob("*")):
        pytest.skip("this host has an RDMA device")
    done = tickwire("run", "--transport", "rdma", "--json", status=2)
    assert (done.stdout, "no RDMA device" in done.stderr) == ("", True)


def test_one_core_is_enough():
    core = min(os.sched_getaffinity(0))
    result = reconciled("--limit", 500, preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert len(result["processes"]) == 1


def test_it_needs_no_root():
    if os.getuid() != 0:
        pytest.skip("every other test here already runs without root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program = shutil.copy(PROGRAM, folder)
        nobody = {"user": 65534, "group": 65534, "extra_groups": [], "env": {}}
        assert reconciled("--limit", 300, "--dir", "run", executable=program, cwd=folder, **nobody)["fills"] > 0


def session_members(session):
    members = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = path.read_text().rpartition(") ")
            state, _, _, its_session = tail.split()[:4]
            if int(its_session) == session and state != "Z":
                members[int(path.parent.name)] = head.partition("(")[2]
    return members


def live_journals(pids):
    """The files in /dev/shm that these processes have mapped."""
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return {Path(line.split(maxsplit=5)[5]) for line in lines if " /dev/shm/" in line}


@contextmanager
def slow_run(folder, *args):
    """Gives a run that has traded and has hours to go, and afterwards checks that nothing of it is left."""
    command = [PROGRAM, "run", *written(folder, tick_rows(8000)), "--speed", "1", "--dir", folder / "run", *args]
    orders = [PROGRAM, "journal", "dump", folder / "run", "--type", "order"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        try:
            wait_for(lambda: subprocess.run(orders, capture_output=True, check=False).stdout, "an order")
            files = live_journals(session_members(run.pid))
            assert files
            yield run
            wait_for(lambda: not session_members(run.pid), "every process to end")
        finally:
            for pid in session_members(run.pid):
                os.kill(pid, signal.SIGKILL)
    assert [path for path in files if path.exists()] == []
    assert tickwire_json("journal", "verify", folder / "run")["ok"]
    assert tickwire_json("journal", "dump", folder / "run", "--type", "order")["records"] > 0


def test_ctrl_c_ends_everything(tmp_path):
    with slow_run(tmp_path) as run:
        os.killpg(run.pid, signal.SIGINT)
        assert "interrupted" in run.communicate(timeout=PATIENCE_S)[1]
        assert run.returncode == 130


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core has none to spare")
def test_the_run_itself_keeps_off_the_engines_core(tmp_path):
    with slow_run(tmp_path) as run:
        (engine,) = [pid for pid, name in session_members(run.pid).items() if name == "engine"]
        wait_for(lambda: os.sched_getaffinity(run.pid).isdisjoint(os.sched_getaffinity(engine)), "the run to move")
        run.terminate()
        run.communicate(timeout=PATIENCE_S)


@pytest.mark.parametrize("victim", ["engine", "market"])
def test_a_crashed_role_ends_everything(tmp_path, victim):
    if victim == "engine" and len(os.sched_getaffinity(0)) == 1:
        pytest.skip("on one core the engine has no process of its own")
    with slow_run(tmp_path) as run:
        (pid,) = [pid for pid, name in session_members(run.pid).items() if name == victim]
        os.kill(pid, signal.SIGKILL)
        errors = run.communicate(timeout=PATIENCE_S)[1]
        assert (run.returncode, f"process {victim} (" in errors, "killed by signal 9" in errors) == (1, True, True)


def test_a_killed_run_takes_its_processes_with_it(tmp_path):
    with slow_run(tmp_path) as run:
        run.kill()


@pytest.mark.parametrize(
    ("command", "sentence"),
    [("true", "status 0 before the replay ended"), ("./absent", "status 127"), ("kill $$", "killed by signal 15")],
)
def test_a_strategy_that_ends_early_fails_the_run(command, sentence):
    assert sentence in tickwire("run", "--strategy", command, status=1).stderr


def test_a_strategy_that_fails_after_the_replay_is_named_and_the_result_stands():
    done = tickwire("run", "--limit", 50, "--strategy", f"'{BUILD}/examples/strategy'; sleep 0.3; exit 3")
    assert "after the replay, process strategy (strategy) exited with status 3" in done.stderr
    assert "Reconciled" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_strategy_that_ignores_signals_is_not_left_behind(tmp_path, number):
    stubborn = f"trap '' TERM; touch {shlex.quote(str(tmp_path / 'started'))}; sleep 600 & wait"
    command = [PROGRAM, "run", "--strategy", stubborn, "--dir", tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as run:
        try:
            wait_for((tmp_path / "started").exists, "the strategy")
            run.send_signal(number)
            wait_for(lambda: not session_members(run.pid), "every process to end")
        finally:
            for pid in session_members(run.pid):
                os.kill(pid, signal.SIGKILL)


def test_make_run_passes_its_variables_on(tmp_path):
    if BUILD.resolve() != SOURCE / "build":
        pytest.skip("make run uses the folder called build")
    _, ticks, _, instruments = written(tmp_path, tick_rows(50), "my ticks.csv")
    variables = {"TICKS": ticks, "INSTRUMENTS": instruments, "TRANSPORT": "tcp", "ARGS": "--limit 40 --json"}
    variables["REPORT"] = tmp_path / "my day.html"
    result = json.loads(subprocess.check_output([SOURCE / "scripts/run.sh"], env={**os.environ, **variables}))
    assert (result["ticks"], result["generated"], result["transport"]) == (40, False, "tcp")
    assert "40 recorded ticks, with orders over tcp" in variables["REPORT"].read_text()
