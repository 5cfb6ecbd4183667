"""tickwire run --report: the page's figures against --json and the statement, and what it does with odd runs."""

import os
import re
from datetime import date, timedelta
from decimal import Decimal
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from fix_tap import FixTap
from harness import shared, tickwire, tickwire_json
from platform_kit import INSTRUMENTS, Platform, tick_rows

HEADER = next(tick_rows(0))


class Page(HTMLParser):
    """Reads the page as a tree, and checks that it is well nested and needs nothing else."""

    def __init__(self, path):
        super().__init__()
        self._tree, self._open = TreeBuilder(), []
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        assert not self._open
        self.root = self._tree.close()
        assert not re.search(r"url\(|@import|https?:|\b(nan|inf)\b", self.source)
        self.tiles = {text(each[0]): text(each[1][0]) for each in self.root.find(".//dl[@class='tiles']")}
        self.notices = [text(each) for each in self.root.findall("body/div")]

    def handle_starttag(self, tag, attrs):
        assert tag not in ("script", "link", "img", "iframe")
        assert all(name != "src" and (name != "href" or value.startswith("#")) for name, value in attrs)
        self._tree.start(tag, dict(attrs))
        self._open.append(tag)
        if tag in ("meta", "br"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        self._tree.end(tag)

    def handle_data(self, data):
        if self._open:
            self._tree.data(data)

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def table(self, name):
        headings, *rows = ([text(cell) for cell in row] for row in self.part(name))
        return {row[0]: dict(zip(headings[1:], map(number, row[1:]), strict=False)) for row in rows}

    def rows(self, name):
        headings, *rows = ([text(cell) for cell in row] for row in self.part(name))
        return [dict(zip(headings, row, strict=False)) for row in rows]

    def prices(self):
        return self.root.findall(".//figure[@class='instrument']")


def text(element):
    return "".join(element.itertext())


def number(cell):
    return Decimal(cell.replace(",", "").replace("−", "-")) if re.search(r"\d", cell) else None


def nanoseconds(duration):
    value, unit = duration.split()
    return float(value) * 1000 ** ["ns", "µs", "ms", "s"].index(unit)


def line_of(figure, style, chart=0):
    """The line's points, as a share of the width and a value read off the chart's own axis."""
    svg = figure.findall("div/svg")[chart]
    levels = [float(number(text(each))) for each in svg.findall("text[@class='level']")]
    (frame,) = (each for each in svg.findall("svg") if each[0].get("class") == style)
    width, height = map(int, frame.get("viewbox").split()[2:])
    x, y, points = 0, 0, []
    for verb, first, second in re.findall(r"([Mlhv])(-?\d+) ?(-?\d+)?", frame[0].get("d")):
        dx, dy = (0, int(first)) if verb == "v" else (int(first), int(second or 0))
        x, y = (dx, dy) if verb == "M" else (x + dx, y + dy)
        points.append((x / width, levels[-1] - y / height * (levels[-1] - levels[0])))
    return points, (levels[-1] - levels[0]) / height


def report(folder, *args, **options):
    result = tickwire_json("run", *args, "--report", folder / "page.html", **options)
    return result, Page(folder / "page.html")


def tick(moment, price, symbol="ru1901"):
    return f"{symbol},{moment},{price},{price - 5},{price + 5},50,50,0,13000,11500,12250\n"


def files(folder, rows, instruments=INSTRUMENTS):
    (folder / "ticks.csv").write_text("".join(rows))
    (folder / "instruments.csv").write_text(instruments)
    return "--ticks", folder / "ticks.csv", "--instruments", folder / "instruments.csv"


def assert_money_agrees(page, accounts):
    rows = page.table("accounts")
    for account in accounts:
        row = rows[account["id"]]
        assert [row[name] for name in ("Closing balance", "Margin", "Net profit", "Orders", "Fills", "Lots")] == [
            account["balance"],
            account["margin"],
            account["balance"] - 5000000,
            account["orders"],
            account["fills"],
            account["filled_lots"],
        ]
    net = sum(account["balance"] - 5000000 for account in accounts)
    instruments = page.table("instruments")
    assert "Rounding" not in instruments
    assert number(page.tiles["Net profit, yuan"]) == sum(row["Net profit"] for row in instruments.values()) == net
    points, resolution = line_of(page.part("profit"), "bold c0")
    assert points[-1][1] == pytest.approx(float(net), abs=resolution)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "made by the run"
    return *report(folder, "--limit", 800, "--partitions", 2, "--dir", folder), folder


def test_profit_agrees_with_the_statement_to_the_fen(generated):
    result, page, folder = generated
    accounts = tickwire_json("statement", folder)["accounts"]
    assert len(accounts) == 2 and result["fills"] > 50
    assert_money_agrees(page, accounts)
    assert page.table("accounts")["All accounts"]["Fees"] == sum(account["fees"] for account in accounts)
    assert [number(page.tiles[name]) for name in ("Orders", "Fills")] == [result["orders"], result["fills"]]
    assert len(page.prices()) == len(page.table("instruments")) > 1
    assert page.notices[0].startswith("Reconciled") and "EMULATED" not in page.source
    assert "Generated from seed 1" in text(page.part("method")) and os.uname().release in text(page.part("method"))


def test_trades_positions_and_days_agree_with_the_history(generated):
    result, page, folder = generated
    trades = sorted(tickwire_json("trades", folder)["trades"], key=lambda trade: trade["time"])
    rows = [row for row in page.rows("trades") if row["Time"] != "…"]
    assert [
        (
            row["Account"],
            row["Instrument"],
            row["Side"],
            *map(number, (row["Price"], row["Fee"], row["Closed profit"] or "0")),
        )
        for row in rows
    ] == [
        tuple(trade[name] for name in ("account", "symbol", "side", "price", "fee", "closed_profit"))
        for trade in (trades if len(trades) <= 200 else trades[:100] + trades[-100:])
    ]
    for panel in page.prices():
        symbol = text(panel[0]).split()[0]
        points, resolution = line_of(panel, "c3", chart=1)
        lots = sum(each["lots"] * (1 if each["side"] == "buy" else -1) for each in trades if each["symbol"] == symbol)
        assert points[-1][1] == pytest.approx(lots, abs=resolution)
    (day,) = page.table("days").values()
    assert (day["Orders"], day["Running total"]) == (result["orders"], number(page.tiles["Net profit, yuan"]))
    assert day["Closing balance"] == sum(account["balance"] for account in result["accounts"])


def test_refusals_are_counted_by_reason(tmp_path):
    with Platform(tmp_path, ticks=40) as platform:
        platform.write_private("accounts.csv", "id,cash,secret\nA1,100,a-long-secret\n")
        platform.sections["feed"].update(speed="step", control=platform.shm("replay"))
        platform.sections["strategy"] = {"account": "A1"}
        result, page = report(tmp_path, platform.write())
    (row,) = page.rows("refusals")
    assert (row["Reason"], row["Of"], number(row["Count"])) == ("funds", "orders", result["accounts"][0]["rejected"])
    assert "100.00" in row["The first one"] and page.part("trades") is None


def test_latency_agrees_with_the_json(generated):
    result, page, _ = generated
    latency = result["latency_ns"]
    wanted = [*latency["hops"].values(), latency["order_path"], latency["tick_to_order"]]
    assert [
        [row[name] for name in ("p50", "p99", "p99.9", "max", "Orders")] for row in page.table("latency").values()
    ] == [[span[key] for key in ("p50", "p99", "p99_9", "max", "samples")] for span in wanted]
    assert nanoseconds(page.tiles["Order path, p99"]) == pytest.approx(latency["order_path"]["p99"], rel=0.006)
    assert len(page.part("percentiles").findall(".//path")) == len(wanted)

    tips = "\n".join(each.get("data-tip") for each in page.part("day").iter("i"))
    assert sum(map(number, re.findall(r"Orders: (.*)", tips))) == result["orders"]
    slowest = max(map(nanoseconds, re.findall(r"Slowest (.*)", tips)))
    assert slowest == pytest.approx(latency["order_path"]["max"], rel=0.006)


def test_a_waterfalls_hops_add_up(generated):
    typical, slowest = generated[1].part("waterfalls")
    for waterfall in (typical, slowest):
        *hops, order_path, _ = (nanoseconds(text(each)) for each in waterfall.findall(".//text[@class='value']"))
        assert len(hops) == 7 and sum(hops[2:-1]) == pytest.approx(order_path, rel=0.011, abs=5)


def test_real_days_with_settlements(tmp_path):
    ticks, instruments = shared("data/ticks/ru1901_20181012.csv.gz"), shared("data/instruments/test_contracts.csv")
    result, page = report(tmp_path, "--ticks", ticks, "--instruments", instruments, "--speed", "max")
    (account,) = result["accounts"]
    assert_money_agrees(page, [account])
    days = page.table("days")
    assert list(days) == ["2018-10-12", "2018-10-15"]
    assert days["2018-10-12"]["Net profit"] == account["previous_balance"] - 5000000
    assert days["2018-10-15"]["Fees"] == account["fees"]
    assert [page.table("instruments")["ru1901"][name] for name in ("Low", "High")] == [12205, 12390]
    assert len(page.part("profit").findall(".//rect[@class='break']")) == 3


def test_yesterdays_lots_gain_and_lose_with_no_order(tmp_path):
    with Platform(tmp_path) as platform:
        prices = {"11 14:59:58": 12300, "11 14:59:59": 12200, "12 09:00:00": 12240, "12 09:00:01": 12270}
        rows = [tick(f"2018-10-{moment}", price) for moment, price in prices.items()]
        files(tmp_path, [HEADER, *rows[:2], *(row.replace("12250\n", "12200\n") for row in rows[2:])])
        (tmp_path / "positions.csv").write_text("account,symbol,side,lots,price\nA2,ru1901,long,3,12250\n")
        platform.sections["cluster"]["positions"] = "positions.csv"
        platform.sections["feed"]["speed"] = "max"
        result, page = report(tmp_path, platform.write())
    assert_money_agrees(page, result["accounts"])
    assert (page.tiles["Net profit, yuan"], page.tiles["Largest drawdown, yuan"]) == ("+600.00", "3,000.00")
    assert page.notices[0].startswith("Not reconciled") and "No order was sent" in page.source


def test_breaks_are_cut_out_and_thinning_keeps_a_lone_spike(tmp_path):
    rows = list(tick_rows(3000)) + [row.replace(" 09:", " 14:") for row in list(tick_rows(3000))[1:]]
    rows[1500], rows[4500] = rows[1500].replace(",12250,", ",12900,", 1), rows[4500].replace(",12250,", ",11600,", 1)
    _, page = report(tmp_path, *files(tmp_path, rows), "--speed", "max")
    points, resolution = line_of(page.prices()[0], "price")
    high, low = max(points, key=lambda point: point[1]), min(points, key=lambda point: point[1])
    assert (high[1], low[1]) == pytest.approx((12900, 11600), abs=resolution)
    assert (high[0], low[0]) == pytest.approx((0.25, 0.75), abs=0.01)
    assert {"09:00", "14:00"} <= {text(each) for each in page.prices()[0].iter("text")}


def test_many_instruments_and_days_stay_within_the_limits(tmp_path):
    symbols = [f"ru{year}{month:02}" for year in range(20, 24) for month in range(1, 13)]
    days = [day for day in (date(2018, 3, 1) + timedelta(count) for count in range(63)) if day.weekday() < 5]
    rows = [tick(f"{day} 09:00:00", 12000 + 5 * day.day, symbol) for day in days for symbol in symbols]
    instruments = INSTRUMENTS + "".join(f"{symbol},SHFE,10,5,0.09,3\n" for symbol in symbols)
    result, page = report(tmp_path, *files(tmp_path, [HEADER, *rows], instruments), "--speed", "max")
    assert (len(page.prices()), len(page.table("instruments")), len(page.table("days"))) == (6, 41, 41)
    assert sum(row["Net profit"] for row in page.table("days").values()) == result["accounts"][0]["balance"] - 5000000
    assert len(page.source.encode()) < 500_000


@pytest.mark.parametrize(("moment", "drawn"), [("09:00:00", 1), ("17:00:00", 0)])
def test_one_tick_whether_live_or_stale(tmp_path, moment, drawn):
    result, page = report(tmp_path, *files(tmp_path, [HEADER, tick(f"2018-10-12 {moment}", 12250)]))
    assert (result["orders"], len(page.prices()), page.tiles["Net profit, yuan"]) == (drawn, drawn, "0.00")
    assert "1 recorded tick," in page.source and page.part("profit") is page.part("percentiles") is None


def test_names_stay_text_and_an_emulated_run_says_so(tmp_path):
    names = [b"<img src=x> & 'a' \"b\".csv", "橡胶行情.csv".encode("gbk"), b"\xff\x01.csv"]
    options = list(files(tmp_path, tick_rows(5)))
    for name in names:
        (path := tmp_path / os.fsdecode(name)).write_text("".join(tick_rows(5)))
        options += ["--ticks", path]
    _, page = report(tmp_path, *options, env={**os.environ, "TICKWIRE_EMULATED": "1"})
    shown = {text(each) for each in page.part("method").iter("code")}
    assert {names[0].decode(), "橡胶行情.csv", "??.csv"} <= shown
    assert page.notices[1].startswith("EMULATED") and text(page.root.find("head/title")).startswith("EMULATED")


def test_a_run_that_fails_to_reconcile_says_so_first(tmp_path):
    def change_the_price(fields):
        if fields[35] == "D":
            fields[44] = "12000"

    with Platform(tmp_path, ticks=20) as platform, FixTap(platform, change_the_price):
        platform.sections["feed"].update(speed="step", control=platform.shm("replay"))
        platform.sections["strategy"] = {"account": "A1"}
        result, page = report(tmp_path, platform.write(), status=1)
    assert page.notices[0].startswith("NOT RECONCILED") and result["differences"][0] in page.notices[0]
    assert page.source.index("<b>NOT RECONCILED") < page.source.index("class='tiles'")


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("absent/page.html", "cannot write absent/page.html: No such file"),
        (".", "it is a folder"),
        ("pipe", "not a regular file"),
        ("", "empty"),
        ("ticks.csv", "the run reads ticks.csv"),
        ("day/cluster.ini", "the run reads day/cluster.ini"),
    ],
)
def test_a_bad_file_is_refused_before_the_run(tmp_path, name, sentence):
    os.mkfifo(tmp_path / "pipe")
    done = tickwire("run", *files(tmp_path, tick_rows(5)), "--dir", "day", "--report", name, cwd=tmp_path, status=2)
    assert "--report" in done.stderr and sentence in done.stderr
    assert (done.stdout, os.listdir(tmp_path / "day")) == ("", [])


def test_a_failed_run_keeps_the_last_page_and_a_good_one_writes_through_a_link(tmp_path):
    (tmp_path / "kept.html").write_text("yesterday's")
    (tmp_path / "page.html").symlink_to("kept.html")
    tickwire("run", "--strategy", "exit 3", "--report", tmp_path / "page.html", status=1)
    assert (tmp_path / "kept.html").read_text() == "yesterday's"
    report(tmp_path, "--limit", 1)
    assert (tmp_path / "page.html").is_symlink() and sorted(os.listdir(tmp_path)) == ["kept.html", "page.html"]
