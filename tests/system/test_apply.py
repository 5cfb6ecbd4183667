"""The log is the authority: files seed what is new, and `admin apply` changes what exists."""

import errno
import os

import pytest
from books_kit import PRICE, cross, desk, list_contracts, log_in_with, open_desk, restart, today, write_accounts
from harness import tickwire, tickwire_json, wait_for
from platform_kit import SYMBOL, day_after, secret_of
from trader_kit import QUEUED, SELL, SENT, log_in


@pytest.fixture
def platform(tmp_path):
    with desk(tmp_path) as made:
        yield open_desk(made)


def margin(platform):
    return log_in_with(platform, "A1", secret_of("A1")).margin // 100


def test_a_failover_changes_no_term(tmp_path):
    with desk(tmp_path, cores="abc") as platform:
        open_desk(platform)
        cross(platform, 10)
        before = margin(platform)
        list_contracts(platform, margin=0.18)
        restart(platform, "b")
        platform.wait_status(lambda now: all(core["in_sync"] for core in now["partitions"][0]["cores"]), "b's return")
        platform.admin("handover", "b")
        assert margin(platform) == before
        assert "long_margin is 0.09 in the log, and 0.18 in the files" in platform.admin("status", status=1).stdout
        platform.admin("apply")
        platform.kill("b")
        assert platform.wait_status(lambda now: now["partitions"][0]["primary"] not in (None, "b"), "a failover")
        assert margin(platform) == 2 * before


def test_each_difference_is_named_until_it_is_applied(platform):
    list_contracts(platform, {"symbol": "ru1905"})
    platform.admin("apply")
    list_contracts(platform)
    write_accounts(platform, A1={"owner": "上海某某资产管理", "max_order_lots": 5}, A2={"owner": "上海某某资产管理"})
    (platform.folder / "holidays.txt").write_text("2190-10-01\n")
    platform.sections["venue"]["pace"] = "50"
    platform.sections["cluster"] |= {"holidays": "holidays.txt", "rules": "price_band=20%", "max_instruments": "4096"}
    restart(platform, "core", "front", "gateway")
    named = [
        "max_instruments",
        "price_band=20%",
        "21901001",
        "pace is 0",
        "ru1905",
        "max_order_lots",
        "上海某某资产管理",
    ]
    records = len(platform.records())
    for shown in (platform.admin("status", status=1).stdout, platform.admin("apply", "--dry-run").stdout):
        assert [word for word in named if word not in shown] == []
    assert "apply" not in [each["type"] for each in platform.records()[records:]]

    top = ("top", platform.file, "--json", "--interval", "100ms")
    wait_for(lambda: "problem files" in tickwire(*top, status=1).stdout, "top to agree")

    platform.admin("apply")
    platform.wait_healthy()
    assert "agrees" in platform.admin("apply").stdout
    restart(platform, "core")
    with log_in(platform, "A1") as first, log_in(platform, "A2") as second:
        assert (first.ask(lots=6).why, first.ask(symbol="ru1905").why) == ("lots", "symbol")
        first.reach(QUEUED, price=PRICE + 2000)
        assert second.ask(side=SELL, price=PRICE).why == "self_trade"
        platform.admin("limit", "上海某某资产管理", "max_orders=1", "--group")
        assert second.ask().why == "order_limit"
    assert platform.accounts()["A2"]["owner"] == "上海某某资产管理"


def test_an_operators_limit_is_no_difference_and_outlasts_an_apply(platform):
    platform.admin("limit", "A1", "max_order_lots=2")
    platform.admin("status")
    write_accounts(platform, A1={"max_position": 7}, A2={})
    platform.admin("apply")
    with log_in(platform) as trader:
        assert trader.ask(lots=3).why == "lots"


def test_a_new_client_a_new_secret_and_a_closed_account_need_no_restart(platform):
    write_accounts(platform, A1={"secret": "another secret"}, A3={"cash": 700})
    log_in_with(platform, "A1", secret_of("A1"))
    with log_in(platform, "A1") as rotated, log_in(platform, "A2") as closed:
        platform.admin("apply")
        for trader in (rotated, closed):
            with pytest.raises(OSError) as ended:
                trader.poll_until(lambda: False)
            assert ended.value.errno == errno.EACCES
    assert log_in_with(platform, "A3", secret_of("A3")).balance == 70000
    log_in_with(platform, "A1", "another secret")
    for account in ("A1", "A2"):
        with pytest.raises(PermissionError):
            log_in(platform, account)
    assert "another secret" not in str(platform.records())

    platform.admin("deposit", "A2", -5000000)
    platform.admin("settle", day_after(today(platform)))
    assert sorted(platform.accounts()) == ["A1", "A3"]


def test_a_file_from_before_the_last_apply_seeds_nothing(platform):
    list_contracts(platform, {"symbol": "ru1905"})
    platform.admin("apply")
    list_contracts(platform)
    platform.admin("apply")
    platform.admin("settle", day_after(today(platform)))
    list_contracts(platform, {"symbol": "ru1905"})
    os.utime(platform.folder / "instruments.csv", (1, 1))
    restart(platform, "core")
    assert "contract ru1905 is new" in platform.admin("status", status=1).stdout
    list_contracts(platform, {"symbol": "ru1905"})
    restart(platform, "core")
    platform.wait_healthy()


def test_a_change_that_cannot_be_made_changes_nothing(platform):
    cross(platform, 1)
    list_contracts(platform, margin=0.5)
    write_accounts(platform, A2={}, A3={})
    before = platform.accounts()
    assert "A1 cannot be closed" in platform.admin("apply", status=1).stderr
    assert platform.accounts() == before


def test_a_margin_can_rise_from_tonights_settlement(platform):
    cross(platform, 10)
    before = margin(platform)
    list_contracts(platform, margin=0.18)
    platform.admin("apply", "--at-settlement")
    platform.admin("status")
    assert margin(platform) == before
    platform.admin("settle", day_after(today(platform)), f"{SYMBOL}={PRICE}")
    assert margin(platform) == 2 * before


@pytest.mark.parametrize(
    "text", ["symbol\n", "symbol,exchange,multiplier,price_tick,margin,open_fee\nru1901,SHFE,5,1,0.09,3\n"]
)
def test_a_changed_file_never_keeps_a_core_from_starting(platform, text):
    cross(platform, 1)
    (platform.folder / "instruments.csv").write_text(text)
    restart(platform, "core")
    assert "the files and the log disagree" in platform.admin("status", status=1).stdout
    with log_in(platform) as trader:
        assert trader.ask().state == SENT


def test_thousands_of_accounts_and_contracts_come_in_one_act_and_the_tables_grow(platform):
    list_contracts(platform, *({"symbol": f"ru{number}"} for number in range(2000, 4100)))
    write_accounts(platform, A1={}, A2={}, **{f"N{number}": {} for number in range(3000)})
    with log_in(platform) as trader:
        resting = trader.reach(QUEUED).order
        result = tickwire_json("admin", "apply", platform.file, "--timeout", "90s")
        assert len(result["results"][0]["changes"]) == 5100
        assert trader.expect(request=trader.call("cancel", resting)).why == "none"
    assert len(platform.records("apply")) == 1 and len(platform.records("part")) > 50
    restart(platform, "core")
    assert wait_for(lambda: platform.status()["healthy"], "health")
    with log_in(platform, "N2999") as trader:
        assert trader.ask(symbol="ru4099").state == SENT
