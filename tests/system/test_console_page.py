"""The console's page, in a browser."""

import csv
import re
import signal
import subprocess
import sys

import pytest
from books_kit import today
from browser_kit import need_page, open_browser, start_console
from console_kit import OWNER, key_of, open_console
from harness import BUILD, PROGRAM, SOURCE, wait_for
from platform_kit import SYMBOL, Platform, day_after
from trader_kit import QUEUED, log_in


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("downloads")) as opened:
        yield opened


@pytest.fixture
def desk(tmp_path, page):
    with open_console(tmp_path) as opened:
        yield opened
    faults = [each["message"] for each in page.driver.get_log("browser") if each["source"] != "network"]
    page.driver.get("about:blank")
    assert faults == []


def enter(page, desk, role, place="accounts"):
    page.log_in(desk.address, role, key_of(role)).see("Live", "#pulse")
    page.go(place)


def test_a_risk_officer_takes_an_account_from_margin_call_to_liquidation(page, desk):
    with log_in(desk) as trader:
        orders = [trader.reach(QUEUED, price=11505 + 5 * each).order for each in range(3)]
    enter(page, desk, "risk")
    page.see(rf"A1\s+{re.escape(OWNER)}\s+66\.17%")
    desk.move(11600)
    page.see(r"A1.*\s+108\.\d\d%\s+Margin call", "tbody")
    page.click("Margin call")
    wait_for(lambda: "A2" not in page.text("tbody"), "the filter")
    page.go("alarms")
    page.act("Acknowledge", "Margin call")
    page.see(r"risk · \S+ · why Acknowledge", "main")

    page.go("accounts/A1")
    page.act("Close-only", "Orders that open will be refused")
    page.see("Close-only", ".detail header")
    page.act("Halt", "New orders will be refused")
    page.act("Resume", "will be lifted")
    page.act("Set a limit", r"Orders today\s+No limit\s+1,000", limit="max_orders", value="１,000")
    page.click("Limits")
    page.see(r"Orders today\s+3\s+1,000")
    page.click("Working orders")
    page.act("Cancel", r"Buy open\s+1\s+115")
    desk.wait_partition(working_orders=2)
    page.act("Cancel all", "Working orders 2")
    desk.wait_partition(working_orders=0)
    page.click("Positions")
    page.act("Close", r"Sell close today\s+2\s+11595", lots=2, price="\ue003" * 5 + "11595")
    page.see(r"Long\s+298")
    page.act("Liquidate", "Lots to close, at most: 22")
    page.see(r"Long\s+276")
    page.click("Orders")
    page.see(rf"(?s)forced.*operator.*Cancelled\s+{orders[0]}\b", ".detail")
    page.click("Trades")
    assert page.download("Export CSV", "trades-A1").count("\n") == 4

    acts = desk.acts("risk")
    assert list(dict.fromkeys(each["act"] for each in acts)) == [
        *("acknowledge", "close_only", "halt", "resume", "limit"),
        *("operator_cancel", "cancel_all", "operator_order", "liquidate"),
    ]
    assert all(each["outcome"] == "done" and each["address"].startswith("127.0.0.1:") for each in acts)
    page.go("audit")
    page.see(r"risk\s+Liquidate\s+A1\s+Done\s+why Liquidate")


def test_an_admin_deposits_once_whatever_goes_wrong_and_settles(page, desk, tmp_path):
    enter(page, desk, "admin", "accounts/A2")
    page.click("Deposit")
    page.fill(amount="1,00", reason="slip 7")
    page.click("Preview")
    page.see("Type a number", "dialog")
    page.fill(amount="0.5")
    page.click("Preview")
    page.see(r"Equity\s+5,000,000.00\s+5,001,000.50", "dialog")
    # Both clicks reach the server, and both answers are lost.
    page.driver.execute_script(
        """const send = fetch;
        let lost = 2;
        window.fetch = async (path, options) => {
            const answer = await send(path, options);
            if (path.endsWith("confirm") && lost-- > 0) throw new TypeError("cut");
            return answer;
        };
        arguments[0].click();
        arguments[0].click();""",
        page.find("dialog button", "Confirm"),
    )
    page.see("may or may not have been done", "dialog")
    page.click("Try again")
    page.finish()
    assert [(each["act"], each["reason"]) for each in desk.acts("admin")] == [("deposit", "slip 7")]
    page.preview("Deposit", "more than is available", direction="out", amount=9000000)
    page.click("Confirm")
    page.finish("It was not confirmed")
    assert desk.accounts()["A2"]["deposits"] == 1000.5

    page.go("cluster")
    page.see("(?s)The cluster is well.*Order path.*Primary.*SHFE")
    page.act("Set a default limit", "Each account", limit="max_order_lots", value=9)
    page.act("All close-only", "2 accounts")
    page.see("Every account is close-only")
    page.act("Halt all", "New orders will be refused", "header")
    desk.wait_partition(state="halted")
    page.act("Cancel all orders", "Every working order")
    page.act("Resume all", "stays so")

    page.go("contracts")
    day = today(desk)
    typed_day = f"{day_after(day) % 10000:04}{day_after(day) // 10000}"
    page.preview("Settle the day", "(?s)would be refused.*1230", day=typed_day, **{SYMBOL: 1230})
    page.click("Back")
    page.click("Close", "dialog")
    (tmp_path / "prices.csv").write_bytes(f"合约,今结算\r\n{SYMBOL},12300\r\n".encode("gbk"))
    page.act("Settle the day", "will end", day=typed_day, prices=tmp_path / "prices.csv")
    desk.wait_partition(trading_day=day_after(day))
    page.see(r"ru1901\s+SHFE\s+12300")
    assert f"A1,{SYMBOL},0,300,0,0,12300" in page.download("Export positions", "positions")
    page.go("accounts")
    assert list(csv.reader(page.download("Export CSV", "accounts").splitlines()))[1][:3] == ["A1", f"'{OWNER}", "ok"]


@pytest.mark.parametrize(("role", "allowed"), [("view", 0), ("risk", 12)])
def test_a_role_has_only_its_own_buttons(page, desk, role, allowed):
    desk.admin("halt", "A1", "--close-only")
    desk.move(11600)
    enter(page, desk, role)
    refused, enabled = set(), set()
    screens = {"accounts/A1": "Liquidate", "contracts": "Settle the day", "cluster": "Resume all", "alarms": "New"}
    for place, shows in screens.items():
        page.go(place)
        page.see(shows, "main")
        script = (
            "return [...document.querySelectorAll('button')].map((each) => [each.innerText, each.title, each.disabled])"
        )
        for text, title, is_disabled in page.driver.execute_script(script):
            (refused if "role" in title and is_disabled else enabled).add(text)
    acts = {"Halt all", "Resume", "Halt", "Cancel all", "Set a limit", "Liquidate", "Close", "Acknowledge"}
    acts |= {"Set a default limit", "Resume all", "All close-only", "Cancel all orders"}
    assert len(acts & enabled) == allowed and refused >= acts - enabled | {"Deposit", "Settle the day"}


def test_it_says_when_it_has_lost_the_cluster_or_its_server_and_speaks_chinese(page, desk):
    page.log_in(desk.address, "risk", "a guess").see("The name or the password is wrong")
    enter(page, desk, "risk")
    page.find("input[type=search]").send_keys("张")
    wait_for(lambda: "A1" in page.text("tbody") and "A2" not in page.text("tbody"), "the search")
    desk.kill("core")
    page.see("The cluster is lost.*not live")
    page.find("tr.stale")
    page.find(".tiles.stale")
    page.click("Export CSV")
    page.see("not exported")
    desk.start("core")
    page.see("Live", "#pulse")
    desk.kill("feed")
    page.see("No prices", "#pulse")
    page.click("中文")
    desk.signal("console", signal.SIGSTOP)
    page.see("控制台服务无响应")
    page.find(".scroll.stale")
    desk.kill("console")
    start_console(desk)
    page.see("操作员")


def test_the_demonstration_desk_has_an_account_in_trouble(page, tmp_path):
    need_page()
    with Platform(tmp_path) as holder:
        address = f"127.0.0.1:{holder.port()}"
        command = [sys.executable, "-B", SOURCE / "examples/desk.py", PROGRAM, address]
        environment = {
            "PYTHONPATH": BUILD / "python",
            "TMPDIR": tmp_path,
            "TICKWIRE_SHARED_CORES": "1",
            "LANG": "C.UTF-8",
        }
        with (
            open(tmp_path / "desk.log", "w") as log,
            subprocess.Popen(command, stdout=log, stderr=log, env=environment) as demo,
        ):
            try:
                key = wait_for(
                    lambda: re.search(r"(?s)^(?=.*the console is at).*risk +(\w{16})", holder.log("desk")), "the keys"
                )
                page.log_in(address, "risk", key[1]).see(r"80036.*\s+1\d\d\.\d\d%\s+Margin call")
                page.see("36 accounts")
            finally:
                demo.terminate()
        assert demo.returncode == 0 and not list(tmp_path.glob("tickwire-desk-*"))
