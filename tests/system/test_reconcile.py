"""Each client's statement in CTP's layout, and `tickwire reconcile` against a second cluster as the main counter."""

import re
import shlex
from decimal import Decimal

import pytest
from books_kit import PRICE, desk, list_contracts, open_desk, today
from ctp_client import library_of
from harness import tickwire, tickwire_json
from platform_kit import SYMBOL, day_after, secret_of


def open_pair(folder):
    platform = desk(folder)
    list_contracts(platform, {"symbol": "SA901", "exchange": "CZCE"})
    return platform


@pytest.fixture
def ours(tmp_path):
    with open_pair(tmp_path / "it's ours") as platform:
        yield open_desk(platform)


@pytest.fixture
def main(tmp_path):
    with open_pair(tmp_path / "main") as platform:
        yield open_desk(platform)


def book(platform, *trades):
    for each in trades:
        *terms, trade_id = each.split()
        platform.admin("trade", *terms, "--id", trade_id)


def settle(platform, price=12300):
    platform.admin("settle", day_after(today(platform)), f"{SYMBOL}={price}", "SA901=12300")


def statements_of(platform):
    tickwire("statement", platform.folder, "--ctp", "--out", platform.folder / "sent")
    return sorted((platform.folder / "sent").iterdir())


def reconcile(platform, *files, status=0):
    return tickwire_json("reconcile", platform.file, *files, status=status)


def mend(platform, *files):
    """Runs every command twice, and gives the differences' kinds, each with its command's name."""
    found = reconcile(platform, *files, status=1)["differences"]
    commands = [shlex.split(each["command"] or "") for each in found]
    for words in filter(None, commands * 2):
        tickwire(*words[1:])
    return [(each["kind"], *words[2:3]) for each, words in zip(found, commands)]


def table_in(text, title):
    header, *rows, _ = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in re.search(rf"{title}.*?\|共.*?\n", text, re.DOTALL)[0].splitlines()[3:]
        if line.startswith("|")
    )
    return [dict(zip(header, row)) for row in rows]


def test_a_statement_adds_up_and_follows_each_lot(ours):
    book(ours, f"A1 buy open {SYMBOL} 3 12200 1", f"A1 buy open {SYMBOL} 2 12260 2")
    first = str(today(ours))
    settle(ours)
    book(ours, f"A1 sell close {SYMBOL} 4 12310 3", f"A1 sell open {SYMBOL} 1 12320 4")
    ours.admin("deposit", "A1", "-1000.5")
    day = today(ours)
    settle(ours, 12350)
    text = tickwire("statement", ours.folder, "--ctp", "--account", "A1").stdout
    figures = {label: Decimal(value) for label, value in re.findall(r"([A-Z][A-Za-z/. ]+)： +(-?\d+\.\d\d)", text)}
    assert [figures[each] for each in ("Balance b/f", "Deposit/Withdrawal", "Realized P/L", "MTM P/L")] == [
        5000000 + 3000 + 800 - 15,
        Decimal("-1000.5"),
        400,
        500 - 300,
    ]
    books = tickwire_json("statement", ours.folder, "--day", day)["accounts"][0]
    names = {"Client Equity": "balance", "Commission": "fees", "Margin Occupied": "margin", "Fund Avail.": "available"}
    assert {label: figures[label] for label in names} == {label: books[name] for label, name in names.items()}
    closed = [(each["Open Date"], each["Lots"], each["Pos. Open Price"]) for each in table_in(text, "平仓明细")]
    assert closed == [(first, "3", "12200.000"), (first, "1", "12260.000")]
    held = [(each["B/S"], each["Accum. P/L"], each["MTM P/L"]) for each in table_in(text, "持仓明细")]
    assert sorted(held) == [("买", "900.00", "500.00"), ("卖", "-300.00", "-300.00")]
    assert [each["Trans.No."] for each in table_in(text, "成交记录")] == ["3", "4"]
    assert "no settled statement" in tickwire("statement", ours.folder, "--ctp", "--account", "B", status=2).stderr


def test_an_amended_statement_charges_cffexs_larger_side_across_its_products(tmp_path):
    with desk(tmp_path) as platform:
        list_contracts(platform, {"symbol": "IC1901"}, symbol="IF1901", exchange="CFFEX", large_side_margin=1)
        book(open_desk(platform), f"A1 buy open IF1901 2 {PRICE} 1", f"A1 sell open IC1901 1 {PRICE} 2")
        day = today(platform)
        platform.admin("settle", day_after(day), "IF1901=12300", "IC1901=12300")
        platform.admin("settle", "--amend", "IF1901=12400")
        assert tickwire_json("statement", platform.folder, "--day", day)["accounts"][0]["margin"] == 2 * 124000 * 0.09


def test_an_open_day_is_mended_from_tables_as_people_save_them(ours, main):
    both = f"A1 buy open {SYMBOL} 5 {PRICE} 1", f"A2 sell open SA901 1 {PRICE} 2"
    book(ours, *both, f"A1 buy open {SYMBOL} 1 12200 $(x)", f"A1 sell close_today {SYMBOL} 2 12300 4")
    book(main, *both, f"A1 sell close_today {SYMBOL} 2 12310 4", "A2 sell open SA901 7 12240 5")
    main.admin("adjust", "A2", SYMBOL, "short_yesterday=3")
    main.admin("deposit", "A2", "12.34")
    files = [ours.folder / name for name in ("trades.csv", "持仓.csv", "funds.csv")]
    files[0].write_text(tickwire("trades", main.folder, "--csv").stdout)
    held = "持仓查询\r\n投资者代码;合约;多空;总持仓;今仓\r\n"
    held += "A1;RU1901;多;3;3\r\n\r\nA2;SA1901;空;8;8\r\nA2;ru1901;空;3;0\r\n"
    files[1].write_bytes(held.encode("gbk"))
    names = "id", "previous_balance", "deposits", "closed_profit", "fees"
    rows = [names, *([str(each[name]) for name in names] for each in main.accounts().values())]
    files[2].write_text("\ufeff" + "".join("\t".join(row) + "\n" for row in rows))

    first = mend(ours, *files)
    assert [each for each in first if each[0] == "trade"] == [("trade", "bust")] * 2 + [("trade", "trade")] * 2
    assert sorted(first[4:]) == [("funds",)] * 2 + [("position",)] * 2 + [("position", "adjust")]
    assert mend(ours, *files) == [("funds", "deposit")]
    assert reconcile(ours, *files)["compared"] == {"funds": 2, "positions": 3, "trades": 4}
    assert ours.accounts()["A2"]["deposits"] == Decimal("12.34")
    files[0].write_text(files[0].read_text().replace(",A2,", ",A2.0,"))
    assert mend(ours, files[0]) == [("account",), ("trade",), ("trade",)]
    del files[0]
    assert "0 differences" in tickwire("reconcile", ours.file, *files).stdout


def test_a_settled_day_is_mended_from_statements_and_the_next_then_agrees(ours, main):
    book(ours, f"A1 buy open {SYMBOL} 5 {PRICE} 1")
    book(main, f"A1 buy open {SYMBOL} 5 {PRICE} 901", f"A1 buy open {SYMBOL} 2 12280 902")
    settle(main)
    files = statements_of(main)
    assert [each["kind"] for each in reconcile(ours, *files, status=1)["differences"]] == ["trade", "position", "funds"]
    assert reconcile(ours, files[1])["not_compared"] == ["A1"]
    settle(ours, 12310)
    assert mend(ours, *files) == [("trade",), ("price", "settle"), ("position", "adjust"), ("funds",)]
    assert mend(ours, *files) == [("trade",), ("position",), ("funds", "deposit")]
    joined = ours.folder / "all.txt"
    joined.write_bytes("".join(each.read_text() for each in files).encode("gbk"))
    assert [each["mended"] for each in reconcile(ours, joined)["differences"]] == [True] * 3
    for platform in (ours, main):
        settle(platform, 12400)
    assert reconcile(ours, *statements_of(main)[1::2])["differences"] == []


def test_bad_files_are_refused_with_their_line(ours):
    book(ours, f"A1 buy open {SYMBOL} 5 {PRICE} 1")
    day = today(ours)
    settle(ours)
    whole, path = statements_of(ours)[0].read_text(), ours.folder / "bad.txt"
    for text, cause in (
        (whole[: whole.index("持仓汇总")], r"bad.txt:\d+: .* lacks its table of positions"),
        (whole[: whole.index("|共")], r"bad.txt:\d+: .* lacks the end of a table"),
        (whole * 2, r"bad.txt:\d+: the funds of A1 have been given already"),
        (whole.replace("|买 ", "|?? ", 1), r"bad.txt:\d+: column '买/卖': '\?\?' is not buy or sell"),
        (whole.replace(f"Date：{day}", "Date：20300102"), "ours have no such day.*settle first"),
        ("account,balance\nA1,5\n", "not settled, so the funds of A1 need previous_balance"),
        ("account,symbol,side,lots\nA1,ru1901,long,x\n", "bad.txt:2: column 'lots'"),
        ("account,cash\nA1,5\n", "no column of balances"),
    ):
        path.write_text(text)
        assert re.search(cause, tickwire("reconcile", ours.file, path, status=2).stderr)
    assert "give the main counter's files" in tickwire("reconcile", ours.file, status=2).stderr
    path.write_text(whole.replace("A1", "Z9"))
    assert [each["kind"] for each in reconcile(ours, path, status=1)["differences"]] == ["account"]


def test_the_broker_is_asked_through_the_plug_in_and_a_shared_login_is_one_account(main, tmp_path):
    with open_pair(tmp_path / "ours") as ours:
        del ours.sections["exchange"]
        ours.sections["venue"] = {"protocol": "plugin", "plugin": "ctp", "library": library_of("6.7.2", "trader")}
        ours.sections["venue"] |= {"logins": "logins.csv", "address": f"tcp://{main.sections['front']['listen']}"}
        rows = "".join(f"9999,A2,{secret_of('A2')},{account}\n" for account in ("A1", "A2"))
        ours.write_private("logins.csv", "broker,user,password,account\n" + rows)
        book(open_desk(ours), f"A2 buy open {SYMBOL} 1 {PRICE} 1")
        book(main, f"A2 buy open {SYMBOL} 1 {PRICE} 1", f"A2 buy open {SYMBOL} 2 {PRICE} 2")
        assert mend(ours) == [("trade", "trade"), ("position",), ("funds",)]
        main.admin("deposit", "A2", 5000000)
        assert reconcile(ours)["compared"] == {"funds": 1, "positions": 1, "trades": 2}
