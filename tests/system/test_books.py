"""A broker's mistakes and mishaps on the wall clock: prices, settlement, corrections and the clock itself."""

import glob
import signal
import time
from decimal import Decimal

import pytest
from books_kit import PRICE, cross, desk, list_contracts, open_desk, problems, restart, today
from harness import tickwire, wait_for
from platform_kit import SYMBOL, day_after
from trader_kit import CLOSE_TODAY, QUEUED, REJECTED, REPORT_BUST, REPORT_FILL, SELL, SENT, log_in


@pytest.fixture
def platform(tmp_path):
    with desk(tmp_path) as made:
        yield open_desk(made)


def test_with_no_price_nothing_opens_and_the_status_says_so(tmp_path):
    with desk(tmp_path) as platform:
        list_contracts(platform, pre_settle="")
        platform.start().wait_partition(state="trading")
        with log_in(platform) as trader:
            assert "no_price" in str(trader.ask(side=SELL, lots=500, price=5))
            assert "pre_settle" in problems(platform)["no_prices"]
            list_contracts(platform)
            platform.admin("apply")
            assert "price_band" in str(trader.ask(side=SELL, lots=500, price=5))
            assert "no_prices" not in problems(platform)


def test_fees_that_the_file_does_not_give_are_a_problem(tmp_path):
    with desk(tmp_path) as platform:
        (platform.folder / "instruments.csv").write_text(
            f"symbol,multiplier,price_tick,margin,pre_settle\n{SYMBOL},10,5,0.09,{PRICE}\n"
        )
        platform.start().wait_partition(state="trading")
        assert "fee" in platform.admin("status", status=1).stdout
        assert "fee" in platform.admin("apply", status=2).stderr


def test_official_prices_settle_the_day_and_a_wrong_one_is_amended(platform):
    cross(platform, 10)
    day, prices = today(platform), platform.folder / "prices.csv"
    rows = "合约,前结算,结算价\nRU1901,12250,12355\ncu1901,50000,50100\n"
    prices.write_bytes(f"交易日期:{day - 10000}\n{rows}".encode("gbk"))
    assert "prices.csv" in platform.admin("settle", day_after(day), "--prices", prices, status=1).stderr
    prices.write_bytes(rows.encode("gbk"))
    assert "A1, by 10500.00" in platform.admin("settle", day_after(day), "--prices", prices, "--dry-run").stdout
    assert "outside the day's range" in platform.admin("settle", day_after(day), f"{SYMBOL}=1225.5", status=1).stderr
    assert "--force" in platform.admin("settle", day_after(day_after(day)), "--at-last", status=1).stderr
    assert "has not begun" in platform.admin("settle", "--at-last", status=1).stderr
    assert (today(platform), len(platform.records("settle"))) == (day, 1)

    platform.admin("settle", day_after(day), "--prices", prices)
    platform.admin("settle", "--amend", f"{SYMBOL}=12255")
    restart(platform, "core")
    assert [each["previous_balance"] for each in platform.accounts().values()] == [5000470, 4999470]


def test_a_market_that_never_shuts_is_told_to_cancel_what_a_settlement_expires(platform):
    with log_in(platform, "A1") as resting, log_in(platform, "A2") as other:
        resting.reach(QUEUED, lots=100)
        platform.admin("settle", day_after(today(platform)))
        other.reach(QUEUED, side=SELL, lots=100)
    assert platform.wait_healthy()["partitions"][0]["fills"] == 0


def test_an_operator_mends_the_books_and_the_client_is_told(platform):
    trade = cross(platform, 10).trade_id.decode()
    with log_in(platform) as trader:
        platform.admin("bust", "A1", trade)
        assert trader.expect(kind=REPORT_BUST, fill_lots=10).funds.balance == 500000000
        assert trader.ask(side=SELL, offset=CLOSE_TODAY, lots=10).why == "position"
        phoned = ("trade", "A1", "buy", "open", SYMBOL, 3, 12240, "--id", "880412")
        platform.admin(*phoned)
        assert "booked already" in platform.admin(*phoned, status=1).stderr
        assert trader.expect(kind=REPORT_FILL, order=0).position.long_today == 3
        platform.admin("adjust", "A1", SYMBOL, "long_today=2", "short_yesterday=1")
        trader.poll_until(lambda: (trader.position().long_today, trader.position().short_yesterday) == (2, 1))
    for args, sentence in [
        (("trade", "A1", "hold", "open", SYMBOL, 1, PRICE), "buy or sell"),
        (("trade", "A1", "buy", "open", SYMBOL, 0, PRICE), "number of lots"),
        (("adjust", "A1", SYMBOL, "long=1"), "long_today"),
        (("acknowledge", ""), "a reason"),
    ]:
        assert sentence in platform.admin(*args, status=2).stderr
    assert platform.accounts()["A1"]["fees"] == Decimal(9)


def test_an_alarm_about_money_holds_the_status_until_it_is_acknowledged(tmp_path):
    with desk(tmp_path) as platform:
        platform.sections["exchange"]["nonsense"] = "100"
        open_desk(platform)
        cross(platform, 1)
        wait_for(lambda: "alarm" in problems(platform), "the alarm")
        platform.stop("exchange", "gateway")
        restart(platform, "core")
        assert "admin acknowledge" in platform.admin("status", status=1).stdout
        platform.admin("acknowledge", "与交易所核对无误")
        restart(platform, "core")
        assert problems(platform) == {}
        assert platform.records("acknowledge")[0]["fields"]["reason"] == "与交易所核对无误"


class Clock:
    """The wall clock of the processes that a test starts through it. Their monotonic clock is left alone."""

    def __init__(self, platform, monkeypatch):
        libraries = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
        if not libraries:
            pytest.skip("libfaketime is not installed")
        self.file, self.platform, self.monkeypatch = platform.folder / "clock", platform, monkeypatch
        self.environment = {"LD_PRELOAD": libraries[0], "FAKETIME_TIMESTAMP_FILE": str(self.file)}
        self.environment |= {"FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
        self.set(0)

    def set(self, ahead_s):
        self.file.with_suffix(".new").write_text(f"{ahead_s:+}\n")
        self.file.with_suffix(".new").replace(self.file)

    def restart(self, *names):
        with self.monkeypatch.context() as patch:
            for name, value in self.environment.items():
                patch.setenv(name, value)
            self.platform.stop(*names)
            self.platform.start(*names)
        self.platform.wait_partition(state="trading")


def test_a_step_of_the_clock_is_an_alarm_and_freezes_no_duration(tmp_path, monkeypatch):
    with desk(tmp_path) as platform:
        clock = Clock(platform, monkeypatch)
        open_desk(platform).admin("limit", "A1", "max_orders_per_second=1")
        clock.restart("core")
        with log_in(platform) as trader:
            clock.set(3600)
            assert "+3600 s" in wait_for(lambda: problems(platform).get("clock"), "the alarm").replace("3599", "3600")
            assert trader.ask().state == SENT
            clock.set(0)
            wait_for(lambda: " -3" in problems(platform)["clock"], "the step back")
            restart(platform, "core")
            for _ in range(2):
                wait_for(lambda: trader.ask().state == SENT, "the next second")
        platform.admin("acknowledge", "the time service")
        platform.wait_healthy()


def test_an_old_order_stays_behind_though_the_last_primarys_clock_was_ahead(tmp_path, monkeypatch):
    with desk(tmp_path) as platform:
        platform.sections["cluster"]["order_age"] = "1s"
        clock = Clock(platform, monkeypatch)
        open_desk(platform)
        clock.set(3600)
        clock.restart("core")
        platform.stop("gateway")
        wait_for(
            lambda: not any(each["logged_on"] for each in platform.status()["partitions"][0]["venues"]),
            "the session's end",
        )
        restart(platform, "core")
        assert "clock" in problems(platform)
        with log_in(platform) as trader:
            assert trader.expect(order=trader.order(), state=REJECTED).why == "expired"
            platform.signal("front", signal.SIGSTOP)
            order = trader.order()
            time.sleep(1.1)
            platform.signal("front", signal.SIGCONT)
            assert trader.expect(order=order).state == REJECTED


def test_a_day_that_nobody_settled_takes_no_opens(tmp_path, monkeypatch):
    with desk(tmp_path) as platform:
        clock = Clock(platform, monkeypatch)
        cross(open_desk(platform), 1)
        clock.restart("core")
        with log_in(platform) as trader:
            clock.set(12 * 86400)
            assert "admin settle" in wait_for(lambda: problems(platform).get("stale_day"), "the stale day")
            assert "stale_day" in str(trader.ask())
            assert trader.ask(side=SELL, offset=CLOSE_TODAY).state == SENT
            top = ("top", platform.file, "--json", "--interval", "100ms")
            wait_for(lambda: "stale_day" in tickwire(*top, status=1).stdout, "top to agree")
            while "stale_day" in problems(platform):
                platform.admin("settle", "--at-last")
            assert trader.ask().state == SENT


def test_each_outage_comes_with_its_remedy(platform):
    def await_remedy(words):
        wait_for(lambda: words in tickwire("admin", "status", platform.file, status=1).stdout, words)

    platform.admin("halt")
    await_remedy("problem: trading is halted: 'tickwire admin resume'")
    platform.stop("gateway")
    await_remedy("problem: no gateway is running")
    platform.stop("core")
    await_remedy("problem: no core is the primary")
