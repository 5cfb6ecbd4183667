"""tickwire ticks, on real files and on files written here."""

import gzip
import subprocess
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from harness import PROGRAM, shared, tickwire, tickwire_json


@pytest.mark.parametrize(
    ("name", "symbol", "rows", "stale", "low", "high"),
    [
        ("ru1901_20181011.csv.gz", "ru1901", 38738, 0, "12125", "12335"),
        ("ru1901_20181012.csv.gz", "ru1901", 36928, 0, "12205", "12390"),
        ("AP010_20200804.csv.gz", "AP010", 11871, 1, "7110", "7208"),
        ("RM705_20170320.csv.gz", "RM705", 16979, 2, "2374", "2420"),
        ("IF2101_20210104.csv.gz", "IF2101", 27955, 2, "5192", "5298"),
        ("cu1909_tqsdk.csv", "cu1909", 200, 0, "47580", "47810"),
        ("TF1706_excel_gbk.csv", "TF1706", 1174, 1174, "99.21", "99.31"),
    ],
)
def test_real_files(name, symbol, rows, stale, low, high):
    summary = tickwire_json("ticks", shared(f"data/ticks/{name}"))
    (found,) = summary["instruments"]
    assert (summary["rows"], summary["stale"], found["symbol"]) == (rows, stale, symbol)
    assert (found["min_price"], found["max_price"]) == (Decimal(low), Decimal(high))
    assert ["no hour" in warning for warning in summary["warnings"]] == ([True] if "excel" in name else [])


def test_a_trading_day_spans_two_files_and_settles_at_the_published_price():
    names = ("ru1901_20181012.csv.gz", "AP010_20200804.csv.gz", "ru1901_20181011.csv.gz")
    terms = shared("data/instruments/test_contracts.csv")
    summary = tickwire_json("ticks", *(shared(f"data/ticks/{name}") for name in names), "--instruments", terms)
    rubber, apples = summary["instruments"]
    assert rubber["rows"] == 75666
    assert [day["trading_day"] for day in rubber["days"]] == [20181011, 20181012, 20181015]
    assert rubber["days"][0]["settlement"] == 12300
    assert rubber["days"][1] == {"trading_day": 20181012, "ticks": 37072, "volume": 318952, "settlement": 12255}
    assert apples["days"][0]["settlement"] == 7159


def test_a_repeated_column_is_refused_and_columns_gets_past_it():
    path = shared("data/ticks/TF1706_gbk.csv")
    assert "'买价一' appears twice" in tickwire("ticks", path, status=2).stderr
    names = "symbol,time,last,volume,bid,bid_lots,ask,ask_lots,open_interest,turnover"
    summary = tickwire_json("ticks", path, "--columns", names, "--date", "2017-03-20")
    assert (summary["rows"], summary["stale"], summary["warnings"]) == (1174, 0, [])
    assert summary["instruments"][0]["first"] == "2017-03-20 10:40:48.500"


def test_a_file_with_no_header_shows_columns(tmp_path):
    path = tmp_path / "bare.csv"
    path.write_text("ru1901,2018-10-12 09:00:00,12245\nru1901,2018-10-12 09:00:01,12250\n")
    refused = tickwire("ticks", path, "--json", status=2)
    assert (refused.stdout, "no header" in refused.stderr, "--columns" in refused.stderr) == ("", True, True)
    assert "12245 to 12250" in tickwire("ticks", path, "--columns", "symbol,time,last").stdout


def test_there_is_no_night_before_a_holiday(tmp_path):
    (tmp_path / "holidays").write_text("2018-10-01..2018-10-05\n")
    (tmp_path / "ticks").write_text("symbol,time,last\nru1901,2018-09-28 21:00:00,1\n")
    assert tickwire_json("ticks", tmp_path / "ticks")["stale"] == 0
    assert tickwire_json("ticks", tmp_path / "ticks", "--holidays", tmp_path / "holidays")["stale"] == 1


def peak_memory_kib(path, rows):
    start = datetime.fromisoformat("2018-10-12 21:00:00")
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write("symbol,time,last\n")
        file.writelines(f"au1812,{start + timedelta(milliseconds=10 * row)},270.05\n" for row in range(rows))
    with subprocess.Popen([PROGRAM, "ticks", path, "/dev/stdin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        # The second file comes later in time and outgrows the pipe, so the write ends only once the first is read.
        run.stdin.write(b"symbol,time,last\n" + b"au1812,2018-10-15 09:00:00,270.05\n" * 20000)
        run.stdin.flush()
        with open(f"/proc/{run.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        assert run.communicate()[0].startswith(b"%d rows, 0 stale" % (rows + 20000))
    return peak


def test_ten_times_the_ticks_take_the_same_memory(tmp_path):
    assert peak_memory_kib(tmp_path / "long.gz", 300000) < peak_memory_kib(tmp_path / "short.gz", 30000) + 1024
