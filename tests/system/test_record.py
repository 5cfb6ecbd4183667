"""`tickwire record`: what it writes replays as it is, whatever happens to it."""

import csv
import gzip
import resource
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest
from harness import PROGRAM, shared, tickwire, tickwire_json, wait_for
from live_kit import HEADER, Live, row, ticks
from platform_kit import INSTRUMENTS, PATIENCE_S, Platform, secret_of
from python_kit import tw


@pytest.fixture
def live(tmp_path):
    with Live(tmp_path / "live") as made:
        yield made


@contextmanager
def recording(live, out, **options):
    command = [PROGRAM, "record", live.file, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as recorder:
        try:
            assert "recording in" in recorder.stderr.readline()
            yield recorder
        finally:
            recorder.kill()


def rows_in(out):
    return [each for path in sorted(out.glob("*.csv")) for each in csv.DictReader(path.read_text().splitlines())]


def replayed(folder, out):
    """The ticks that a strategy gets from a replay of the folder."""
    with Platform(folder) as platform:
        control = platform.shm("turns")
        platform.sections["feed"] |= {"ticks": out, "speed": "step", "control": control}
        platform.sections["strategy"] = {"account": "A1"}
        platform.start("front", "core", "gateway", "exchange", "feed")
        options = f"front={platform.shm('front')} feed={platform.shm('ticks')} replay={control} spin=0"
        with tw.Trader(options) as trader:
            trader.login("A1", secret_of("A1"), PATIENCE_S)
            trader.subscribe()
            return [event for event in trader if isinstance(event, tw.Tick)]


def test_whole_ticks_replay_as_they_were_heard(live, tmp_path):
    (live.folder / "instruments.csv").write_text(INSTRUMENTS)
    depth = ",".join(f"BidPrice{n},BidVolume{n},AskPrice{n},AskVolume{n}" for n in range(1, 6))
    levels = ",".join(f"{12250 - 5 * n},{n},{12250 + 5 * n},{10 * n}" for n in range(1, 6))
    lines = [f"InstrumentID,time,LastPrice,Volume,Turnover,OpenPrice,HighestPrice,LowestPrice,SettlementPrice,{depth}"]
    for stamp, volume, settle in [
        ("2018-10-12 14:59:59.123456789", 5, "N/A"),
        ("2018-10-12 15:16:00", 5, 12240),
        ("2018-10-12 21:00:00.5", 1, ""),
    ]:
        lines.append(f"ru1901,{stamp},12250,{volume},{volume * 122500}.01,12200,12300,12100,{settle},{levels}")
    out = tmp_path / "out"
    with live.watching() as trader, recording(live, out) as recorder:
        live.send("\n".join(lines) + "\n")
        heard = ticks(trader, 3)
        recorder.terminate()
        assert (recorder.stdout.read(), recorder.wait(PATIENCE_S)) == ("Recorded 3 ticks, and missed 0.\n", 0)
    assert sorted(path.name for path in out.iterdir()) == ["20181012.csv", "20181015.csv"]
    assert [(tick.stale, tick.settle) for tick in heard] == [(False, None), (True, 12240), (False, None)]
    assert (heard[0].high, heard[0].deeper[3]) == (12300, tw.Level(12225, 12275, 5, 50))
    assert replayed(tmp_path / "replay", out) == heard

    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(out / "20181012.csv", parse_dates=["time", "received"])
    assert (frame.time[0].nanosecond, frame.ask5[0], frame.settlement.isna().tolist()) == (789, 12275, [True, False])


def test_the_real_days_pass_through_the_pipe_and_their_recording_gives_the_same_statement(live, tmp_path):
    days = [shared(f"data/ticks/ru1901_{day}.csv.gz") for day in (20181011, 20181012)]
    (live.folder / "instruments.csv").write_text(INSTRUMENTS)
    text = "".join(gzip.decompress(path.read_bytes()).decode() for path in days)
    count = len([line for line in text.splitlines() if "ru1901" in line])
    out = tmp_path / "out"
    live.start("feed").wait_counters(ticks=0)
    with recording(live, out) as recorder:
        lines = text.splitlines(keepends=True)
        for start in range(0, len(lines), 20000):  # No faster than the recorder, which a feed does not wait for.
            live.send("".join(lines[start : start + 20000]))
            wait_for(lambda at=start: sum(path.read_text().count("\n") for path in out.iterdir()) > at, "the recorder")
        wait_for(lambda: (now := live.counters())["ticks"] + now["repeats"] == count, "every row")
        recorder.terminate()
        assert recorder.wait(PATIENCE_S) == 0
    contracts = ("--instruments", live.folder / "instruments.csv", "--limit", "30000")
    original = tickwire_json("run", "--ticks", *days, *contracts)
    assert tickwire_json("run", "--ticks", out, *contracts)["accounts"] == original["accounts"]
    assert len(rows_in(out)) == count - live.counters()["repeats"]


def test_kills_leave_whole_rows_and_a_torn_one_is_mended(live, tmp_path):
    out = tmp_path / "out"
    live.start("feed").wait_counters(ticks=0)
    live.send(HEADER)
    sent = 0
    for _ in range(3):
        with recording(live, out) as recorder:
            before = len(rows_in(out))
            writer = threading.Thread(target=live.send, args=("".join(row(sent + i) for i in range(3000)),))
            writer.start()
            wait_for(lambda before=before: len(rows_in(out)) > before + 1, "some rows")
            recorder.send_signal(signal.SIGKILL)
            writer.join()
            sent += 3000
        with open(max(out.iterdir()), "a") as file:  # As after a power cut.
            file.write("ru1901,2018" + "\0" * 5000)
    with recording(live, out) as recorder:
        live.send(row(sent))
        wait_for(lambda: f",{sent}," in max(out.iterdir()).read_text(), "the last row")
    volumes = [int(each["total_volume"]) for each in rows_in(out)]
    assert volumes == sorted(set(volumes))
    assert tickwire_json("ticks", out)["rows"] == len(volumes)


def test_a_full_disk_ends_it_with_whole_rows(live, tmp_path):
    out = tmp_path / "out"
    live.start("feed").wait_counters(ticks=0)
    with recording(live, out) as recorder:
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (4000, 4000))
        live.send(HEADER + "".join(row(i) for i in range(100)))
        assert (recorder.wait(PATIENCE_S), "cannot write" in recorder.stderr.read()) == (2, True)
    assert all(path.read_text().endswith("\n") for path in out.iterdir())


def test_it_overwrites_nothing(live, tmp_path):
    out = tmp_path / "out"
    live.start("feed").wait_counters(ticks=0)
    with recording(live, out) as recorder:
        assert "another recorder" in tickwire("record", live.file, "--out", out, status=2).stderr
        (out / "20181012.csv").write_text("mine")
        live.send(HEADER + row(1, "2018-10-12 09:00:00"))
        assert (recorder.wait(PATIENCE_S), "has other columns" in recorder.stderr.read()) == (2, True)
    assert (out / "20181012.csv").read_text() == "mine"
