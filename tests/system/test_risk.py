"""A risk officer's day: clients' rates, margin calls, close-only, orders for a client, and liquidation."""

import pytest
from books_kit import PRICE, cross, desk, open_desk, problems, restart, write_accounts
from harness import tickwire, tickwire_json, wait_for
from platform_kit import PATIENCE_S, SYMBOL
from test_operators import audit, fields, hire
from trader_kit import BUY, CANCELLED, CLOSE_TODAY, FILLED, QUEUED, SELL, log_in

WAIT = ("--wait", f"{PATIENCE_S}s")


def risk(platform, account="A1", status=0):
    return tickwire_json("admin", "risk", platform.file, account, "--timeout", f"{PATIENCE_S}s", status=status)


def give(platform, key, text, encoding="utf-8"):
    (platform.folder / f"{key}.csv").write_bytes(text.encode(encoding))
    platform.sections["cluster"][key] = f"{key}.csv"
    platform.write()


@pytest.fixture
def platform(tmp_path):
    with desk(tmp_path) as made:
        write_accounts(made, A1={"cash": 120000}, A2={}, A3={})
        yield made


def move_market(platform, price):
    """With no feed, a fill is the mark."""
    with log_in(platform, "A2") as seller, log_in(platform, "A3") as buyer:
        seller.reach(QUEUED, side=SELL, price=price)
        buyer.reach(FILLED, price=price)


def test_rates_start_with_the_cluster_and_then_change_only_by_apply(platform):
    give(platform, "rates", "客户费率\r\n资金账号;品种;保证金率;open_fee\r\n\r\nA1;RU;12%;10\r\n*;ru;0.1;\r\n", "gbk")
    open_desk(platform)
    assert (cross(platform, 2).funds.margin, platform.accounts()["A1"]["fees"]) == (2940000, 20)
    assert (risk(platform, "A2")["margin"], platform.accounts()["A2"]["fees"]) == (24500, 6)

    give(platform, "rates", f"account,symbol,margin,is_relative\nA1,{SYMBOL},0.11,yes\n")
    restart(platform, "core")
    assert (risk(platform)["margin"], list(problems(platform))) == (29400, ["files"])
    assert "the rates of account A1 for ru1901" in platform.admin("apply", "--dry-run").stdout
    platform.admin("apply")
    assert (risk(platform)["margin"], risk(platform, "A2")["margin"], problems(platform)) == (49000, 22050, {})


@pytest.mark.parametrize(
    ("key", "text", "said"),
    [
        ("rates", "account,product,margin\nA1,ru,0.2\nA9,ru,0.2\n", ["rates.csv:3", "'A9' is not in the accounts"]),
        ("rates", "account,product,margin\nA1,qq,0.2\n", ["rates.csv:2", "'qq' is no product"]),
        ("rates", "account,product,margin\nA1,ru,0.2\nA1,RU,0.3\n", ["rates.csv:3", "other rates for ru on line 2"]),
        ("rates", "account,product,margin,open_fee\nA1,ru,NaN,4\n", ["rates.csv:2", "'NaN' is no rate"]),
        ("rates", "account,product,margin,open_fee\nA1,ru,0.2,N/A\n", ["rates.csv:2", "'N/A' is no rate"]),
        ("rates", "account,product,margin\nA1,ru,+3%\n", ["rates.csv:2", "is_relative"]),
        ("rates", "account,product,margin,night_fee\nA1,ru,0.2,1\n", ["rates.csv", "night_fee"]),
        ("message_fees", "product,above,fee\nru,4000,\n", ["message_fees.csv:2", "write 0"]),
        ("message_fees", "product,above,fee\nru,4000,1\nru,4000,2\n", ["message_fees.csv:3", "two fees"]),
    ],
)
def test_a_file_that_could_charge_wrongly_is_refused(platform, key, text, said):
    give(platform, key, text)
    error = tickwire("node", platform.file, "core", status=2).stderr
    assert all(part in error for part in said), error


def test_the_message_fee_warns_and_is_charged_at_the_settlement(platform):
    give(platform, "message_fees", "exchange,above,fee,high_fee\nSHFE,4,1,10\n")
    open_desk(platform)
    with log_in(platform) as trader:
        for _ in range(3):
            order = trader.reach(QUEUED).order
            trader.call("cancel", order)
            trader.expect(order=order, state=CANCELLED)
    assert fields(risk(platform)["messages"], "symbol", "messages", "fee") == [(SYMBOL, 6, 20)]
    assert "A1 has sent 6 messages in ru1901, and 4 are free" in platform.admin("status").stdout
    day = platform.wait_partition()["trading_day"]
    platform.admin("settle", "--force")
    assert risk(platform)["balance"] == 119980
    assert tickwire_json("statement", platform.folder, "--day", day, *WAIT)["accounts"][0]["fees"] == 20


def test_a_margin_call_is_seen_and_an_officer_closes_just_enough(platform):
    open_desk(platform)
    hire(platform, vera="view", rita="risk", adam="admin")
    cross(platform, 10)
    assert (risk(platform)["level"], problems(platform)) == ("warning", {})
    with log_in(platform) as client, log_in(platform, "A3", "name=bidder") as bidder:
        hope = client.reach(QUEUED, side=SELL, offset=CLOSE_TODAY, lots=10, price=PRICE + 500)
        move_market(platform, 12000)
        wait_for(lambda: "alarm: margin call: A1 has a risk ratio of 116.09%" in platform.log("core"), "the alarm")
        assert "A1 has a risk ratio" in problems(platform)["margin_call"]
        assert platform.admin("risk", "--as", "vera", status=1).stdout.splitlines()[1].split()[:3] == [
            "A1",
            "116.09%",
            "margin_call",
        ]

        bidder.reach(QUEUED, lots=10, price=11990)
        assert (
            "sell close_today 2 ru1901 at 11975"
            in platform.admin("liquidate", "A1", "--dry-run", "--as", "rita").stdout
        )
        assert "this takes risk" in platform.admin("liquidate", "A1", "--as", "vera", status=1).stderr
        assert (
            "--at-most allows 1" in platform.admin("liquidate", "A1", "--at-most", 1, "--as", "rita", status=1).stderr
        )
        assert risk(platform, status=1)["working_orders"] == 1
        platform.admin("halt", "A1", "--as", "rita")
        platform.admin("liquidate", "A1", "--as", "rita", "--reason", "no answer", "--once", "call-1")
        client.expect(order=hope.order, state=CANCELLED)
        assert client.expect(state=FILLED, side=SELL).funds.available >= 0
        assert client.position().long_today == 8
    assert "nothing needs closing" in platform.admin("liquidate", "A1", "--as", "rita").stdout
    assert problems(platform) == {}
    trades = tickwire_json("trades", platform.folder, "--account", "A1", *WAIT)["trades"]
    assert fields(trades, "side", "lots", "price") == [("buy", 10, PRICE), ("sell", 2, 11990)]
    done = [act for act in audit(platform, "acts", "--operator", "rita") if act["act"] == "liquidate"]
    assert fields(done, "reason", "outcome") == [("no answer", "done")] * 2

    platform.admin("cancel-all", "A3", "--as", "rita")
    platform.wait_partition(working_orders=0)
    move_market(platform, 11200)
    again = platform.admin("liquidate", "A1", "--as", "rita", "--once", "call-1", status=1)
    assert "this one sent nothing" in again.stderr and risk(platform, status=1)["working_orders"] == 0


def test_a_forced_close_that_rests_survives_a_restart_and_is_not_sent_again(platform):
    open_desk(platform)
    cross(platform, 10)
    move_market(platform, 11030)
    assert (risk(platform, status=1)["level"], risk(platform, status=1)["balance"]) == ("deficit", -2030)
    platform.admin("liquidate", "A1")
    restart(platform, "core")
    platform.wait_status(lambda status: status["partitions"][0]["venues"][0]["logged_on"], "the session")
    platform.admin("liquidate", "A1")
    assert fields(risk(platform, status=1)["orders"], "placed_by", "lots") == [("liquidation", 10)]


def test_close_only_and_orders_for_a_client(platform):
    open_desk(platform)
    hire(platform, rita="risk", adam="admin")
    cross(platform, 2)
    platform.admin("halt", "A1", "--close-only", "--as", "rita")
    close, more = (
        ("order", "A1", *terms, SYMBOL, 1, PRICE + 100) for terms in (("sell", "close_today"), ("sell", "open"))
    )
    with log_in(platform) as client:
        assert "close_only" in str(client.ask(side=BUY))
        assert "this takes admin" in platform.admin(*more, "--as", "rita", status=1).stderr
        assert "rule close_only" in platform.admin(*more, "--as", "adam", status=1).stderr
        assert "would sell close_today 1" in platform.admin(*close, "--dry-run", "--as", "rita").stdout
        for _ in range(2):
            platform.admin(*close, "--as", "rita", "--once", "slip")
        assert "another act" in platform.admin(*close[:-1], PRICE, "--as", "rita", "--once", "slip", status=1).stderr
        order = client.expect(state=QUEUED).order
        assert fields(risk(platform)["orders"], "order", "placed_by") == [(order, "operator")]
        platform.admin("cancel", "A1", order, "--as", "rita")
        client.expect(order=order, state=CANCELLED)
        platform.admin("resume", "A1", "--as", "rita")
        client.reach(QUEUED)
    listed = tickwire_json("orders", platform.folder, "--account", "A1", *WAIT)["orders"]
    assert (order, "cancelled") in fields(listed, "order", "state")
