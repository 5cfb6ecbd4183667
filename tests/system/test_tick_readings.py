"""Files whose columns, dates or names mean something other than they seem to, and files that never end."""

import gzip
from datetime import datetime, timedelta

import pytest
from harness import tickwire, tickwire_json

CONTRACTS = "symbol,multiplier,price_tick,margin,open_fee\n" + "".join(
    f"{terms},0.1,0\n" for terms in ("rb2510,10,1", "SA509,20,1", "SR601,10,1", "ru1901,10,5", "AP901,10,1")
)


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def read(folder, text, name="ticks.csv", contracts=CONTRACTS):
    return tickwire_json("ticks", write(folder, name, text), "--instruments", write(folder, "terms.csv", contracts))


def run(folder, text, contracts=CONTRACTS):
    return "run", "--ticks", write(folder, "ticks.csv", text), "--instruments", write(folder, "terms.csv", contracts)


def days(summary, symbol=0):
    return [(day["trading_day"], day["volume"], day["settlement"]) for day in summary["instruments"][symbol]["days"]]


def warned(summary, words):
    return any(words in warning for warning in summary["warnings"])


def moments(start, count, step=1):
    return [datetime.fromisoformat(start) + timedelta(seconds=step * i) for i in range(count)]


def quotes(names):
    rows = (
        f"RB2510,{at},{3000 + i % 4},{10 * i},{3001 + i % 4},{3000 + i % 4},20,30\n"
        for i, at in enumerate(moments("2025-06-10 09:00:00", 30))
    )
    return f"symbol,datetime,last,volume,{names}\n" + "".join(rows)


@pytest.mark.parametrize(
    "names",
    ["a1,b1,a1_v,b1_v", "a1_p,b1_p,a1_v,b1_v", "ask_p,bid_p,ask_v,bid_v", "ask1,bid1,asize1,bsize1", "sp1,bp1,sv1,bv1"],
)
def test_the_vendors_quotes_are_known(tmp_path, names):
    assert read(tmp_path, quotes(names))["warnings"] == []


def test_quotes_trade_alike_under_other_names_and_their_absence_is_said(tmp_path):
    plain, other = (
        tickwire_json(*run(tmp_path, quotes(names)))["accounts"]
        for names in ("ask,bid,ask_lots,bid_lots", "a1,b1,a1_v,b1_v")
    )
    assert plain == other and plain[0]["orders"] > 0
    assert "gives no quotes" in tickwire(*run(tmp_path, quotes("w,x,y,z"))).stderr
    assert warned(read(tmp_path, quotes("ask,bid,y,z")), "no lots")
    assert warned(read(tmp_path, "symbol,time,last,bid,ask\nrb2510,2025-06-10 09:00:00,3000,0,\n"), "no quotes")


@pytest.mark.parametrize(
    ("volumes", "total", "warning"),
    [
        ([10, 8, 6, 6], 30, "each row's own"),
        ([0, 2, 0, 0, 4, 0, 2], 8, "each row's own"),
        ([10, "", 12, "", 15, "", 20], 20, None),
        ([10, 20, 30, 25, 40, 50, 60], 60, "ticks.csv:5: the day's volume falls for one row"),
        ([10, 20, 30, 40, 50, 45], 50, "falls for one row"),
        ([10, 20, 30, 4, 8, 12, 16], 46, "ticks.csv:5: the volume starts again"),
        ([90000, 4, 8, 12, 16, 20], 20, None),
    ],
)
def test_a_total_never_falls(tmp_path, volumes, total, warning):
    times = moments("2025-06-10 09:00:00", len(volumes))
    rows = "".join(f"rb2510,{at},3000,{volume},1,1,2,1\n" for at, volume in zip(times, volumes))
    summary = read(tmp_path, "symbol,time,last,volume,bid,bid_lots,ask,ask_lots\n" + rows)
    assert days(summary) == [(20250610, total, 3000)]
    assert warned(summary, warning) if warning else summary["warnings"] == []


def test_each_rows_own_turnover_is_added_up_too(tmp_path):
    trades = [("09:00", 3000, 10), ("09:30", 3040, 8), ("10:30", 3060, 6), ("14:30", 3080, 6)]
    rows = "".join(f"rb2510,2025-06-10 {at}:01,{price + 9},{price * lots * 10},{lots}\n" for at, price, lots in trades)
    assert days(read(tmp_path, "合约代码,时间,最新,成交额,成交量\n" + rows)) == [(20250610, 30, 3038)]


def test_totals_that_turn_into_amounts_are_refused(tmp_path):
    volumes = [1] * 5000 + [9, 3, 2] * 30
    rows = "".join(f"rb2510,{at},3000,{lots}\n" for at, lots in zip(moments("2025-06-09 21:00:00", 6000), volumes))
    path = write(tmp_path, "ticks.csv", "symbol,time,last,volume\n" + rows)
    assert "the volume keeps falling" in tickwire("ticks", path, status=2).stderr


OFFICIAL = "symbol,time,last,volume,pre_settle,settlement\nru1901,2018-10-11 09:00:01,12600,5,12610,\n"


@pytest.mark.parametrize(
    ("rows", "price"),
    [
        ("ru1901,2018-10-11 15:00:00,12600,5,12610,12300\n", 12300),
        ("ru1901,2018-10-11 15:16:00,12600,5,12610,12300\n", 12300),
        ("ru1901,2018-10-11 21:00:01,12200,1,12300,\n", 12300),
        ("ru1901,2018-10-11 14:00:00,12600,5,12610,12555\nru1901,2018-10-12 09:00:01,12200,1,12300,12555\n", 12300),
        ("ru1901,2018-10-11 14:00:00,12600,5,12610,12610\n", 12600),
        ("ru1901,2018-10-11 19:00:00,12600,5,12610,12300\n", 12600),
        ("ru1901,2018-10-15 09:00:01,12200,1,12255,\n", 12600),
    ],
)
def test_the_exchanges_price_for_that_very_day_beats_the_estimate(tmp_path, rows, price):
    assert days(read(tmp_path, OFFICIAL + rows))[0] == (20181011, 5, price)


@pytest.mark.parametrize("night_rows", [1, 4500])
def test_a_replay_settles_at_a_price_that_comes_hours_later(tmp_path, night_rows):
    def row(symbol, at, price, pre_settle):
        return f"{symbol},{at},{price},5,{pre_settle},{price},5,{price + 5},5\n"

    rows = [row("AP901", "2018-10-11 14:00:00", 11000, 11100), row("rb2510", "2018-10-11 14:00:00", 3000, 3000)]
    rows += [row(f"x{i % 2}", at, 1, 1) for i, at in enumerate(moments("2018-10-11 21:00:00", night_rows))]
    rows += [row("AP901", "2018-10-12 09:00:00", 11000, 10987)]
    header = "symbol,time,last,volume,pre_settle,bid,bid_lots,ask,ask_lots\n"
    tickwire(*run(tmp_path, header + "".join(rows)), "--dir", tmp_path / "run")
    records = tickwire("journal", "dump", tmp_path / "run").stdout.splitlines()
    prices = [line for line in records if "settle_price" in line and "AP901" in line]
    assert len(prices) == 1 and "10987" in prices[0]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("SR601C5600_20251103.csv", "SR601C5600"),
        ("20251103_m2601-C-3000.csv", "m2601-C-3000"),
        ("sc2512TAS.csv", "sc2512TAS"),
        ("SHFE.ru1901-20181012.csv", "ru1901"),
        ("ru1901ticks.csv", "ru1901"),
        ("SA2509_20250610.csv", "SA509"),
    ],
)
def test_a_files_name_is_taken_whole(tmp_path, name, symbol):
    assert read(tmp_path, "time,last\n09:00:02,41.5\n", name)["instruments"][0]["symbol"] == symbol


def test_a_spreads_file_is_not_its_first_legs(tmp_path):
    path = write(tmp_path, "SP m2601&m2605.csv", "time,last\n09:00:02,41\n")
    assert "holds both m2601 and m2605" in tickwire("ticks", path, status=2).stderr


@pytest.mark.parametrize(("listed", "ticked"), [("SA509", "SA2509"), ("SA509", "sa2509.XZCE"), ("SA2509", "SA509")])
def test_czce_symbols_match_with_or_without_the_decade(tmp_path, listed, ticked):
    rows = f"{ticked},2025-06-10 09:00:01,1200,10,240000\n{listed},2025-06-10 09:00:02,1210,20,482000\n"
    summary = read(
        tmp_path, "code,datetime,last,volume,turnover\n" + rows, contracts=CONTRACTS.replace("SA509", listed)
    )
    assert [each["symbol"] for each in summary["instruments"]] == [listed]
    assert days(summary) == [(20250610, 20, 1205)]


@pytest.mark.parametrize("night_rows", [3, 5000])
@pytest.mark.parametrize(
    ("symbol", "columns", "between"),
    [
        ("SA509", "TradingDay,time", ","),
        ("rb2510", "date,time", ","),
        ("rb2510", "ActionDay,time", ","),
        ("SA509", "datetime", " "),
    ],
)
def test_a_night_under_its_trading_day_is_told_by_the_order_of_the_rows(tmp_path, symbol, columns, between, night_rows):
    def summary(night_date):
        night = [(night_date, at.time()) for at in moments("2025-06-06 21:00:00", night_rows)]
        stamps = [*night, ("2025-06-09", "09:00:00"), ("2025-06-09", "14:59:00")]
        rows = (f"{symbol},{date}{between}{time},1220,{i + 1}\n" for i, (date, time) in enumerate(stamps))
        return read(tmp_path, f"symbol,{columns},last,volume\n" + "".join(rows))

    found = summary("2025-06-09")
    assert (found["stale"], days(found)) == (0, [(20250609, night_rows + 2, 1220)])
    assert found["instruments"][0]["first"] == "2025-06-06 21:00:00.000" and warned(found, "read as the trading day")
    if night_rows == 3:
        usual = summary("2025-06-06")
        assert usual["instruments"] == found["instruments"] and not warned(usual, "read as the trading day")


def test_rows_that_run_backwards_are_refused_and_rows_out_of_hours_are_named(tmp_path):
    def text(times):
        return "symbol,time,last\n" + "".join(f"rb2510,{at},3000\n" for at in times)

    path = write(tmp_path, "ticks.csv", text(reversed(moments("2025-06-10 09:00:00", 30))))
    assert "ticks.csv:6: time runs backwards" in tickwire("ticks", path, status=2).stderr
    assert warned(read(tmp_path, text(moments("2025-06-10 01:00:00", 30))), "outside trading hours")


def test_absent_fees_and_unread_columns_are_said_once(tmp_path):
    contracts = "symbol,multiplier,price_tick,margin,sector\nrb2510,10,1,0.1,steel\n"
    script = write(tmp_path, "day.txt", "account A cash=1\n")
    for command in (
        run(tmp_path, quotes("ask,bid,ask_lots,bid_lots"), contracts),
        ("scenario", script, "--instruments", tmp_path / "terms.csv"),
    ):
        said = tickwire(*command).stderr
        assert (said.count("fees are not given"), said.count("not read: sector")) == (1, 1)


def test_a_gzip_of_endless_empty_lines_is_refused_by_every_reader(tmp_path):
    path = tmp_path / "empty.gz"
    path.write_bytes(gzip.compress(b"symbol,time,last\n") + gzip.compress(b"\n" * (1 << 22)) * 1024)
    blank = tmp_path / "blank.gz"
    blank.write_bytes(gzip.compress(b"\n" * (1 << 22)) * 1024)
    for command in (
        ("ticks", path),
        ("ticks", path, "--holidays", blank),
        ("scenario", blank),
        ("run", blank),
        ("fabric", "check", blank),
    ):
        assert "the file is too long" in tickwire(*command, status=2).stderr
