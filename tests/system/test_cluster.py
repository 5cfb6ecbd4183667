"""The cluster, accounts and positions files: mistakes, the ways that people save them, and their manual."""

import gzip
import json
import re

import pytest
from harness import SOURCE, cluster_keys, tickwire, tickwire_json
from platform_kit import Platform


@pytest.fixture
def platform(tmp_path):
    with Platform(tmp_path, ticks=50) as made:
        made.sections["feed"].update(speed="step", control=made.shm("replay"))
        made.sections["strategy"] = {"account": "A1"}
        made.write()
        yield made


def refusal(platform):
    return tickwire("run", platform.file, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ("journal_size", "jornal_size", "no key 'jornal_size'; the nearest is 'journal_size'"),
        ("[gateway]", "[gatway]", "the nearest is 'gateway'"),
        ("[gateway]", "[gateway", "a section's heading is"),
        ("[gateway]", "[gateway ../x]", "is no name"),
        ("[gateway]", "[front] ; again", "is there twice"),
        ("[gateway]", "[gateway]\nprocess = cor ; HERE", "there is no [process cor]; the nearest is core"),
        ("[gateway]", "[gateway]\npartition = 1 ; HERE", "its partition has no [core]"),
        ("[gateway]", "[front second]", "it needs 'listen'"),
        ("[gateway]", "[process idle]\n[gateway]", "no role names it"),
        ("[venue]", "[venue]\npartition = 1 ; HERE", "its partition has no [core]"),
        ("[strategy]", "[venue twin]\naddress = 127.0.0.1:1\n[strategy]", "another [venue] comes before it"),
        ("address =", "heartbeat = 1500ms\naddress =", "whole seconds"),
        ("[venue]", "[venue]\nexchanges = SHFE, NYSE ; HERE", "NYSE"),
        ("speed = step", "speed step", "is not 'key = value'"),
        ("speed = step", "speed =", "it has no value"),
        ("speed = step", "date = 20181399", "no date"),
        ("speed = step", "publish = shm://again", "set twice"),
        ("journal_size = 16777216", "journal_size = 1K", "too small"),
        ("journal_size = 16777216", "clock = sun", "'sun' is not ticks or wall"),
        ("journal_size = 16777216", 'name = "unclosed ; text', "quote"),
        ("journal_size = 16777216", "name = 一号", "is no name"),
        ("publish = shm:", "publish = smh:", "shm://"),
        ("admin = shm://", "admin = ", "shm://"),
        ("admin = shm://", "admin = rmda://", "the nearest is rdma://"),
        ("admin = shm://", "admin = tcp://", "is not host:port"),
        ("admin = shm://", "admin = shm://a?wiat=spin ;", "the nearest is wait="),
        ("admin = shm://", "admin = shm://a?key_file=/absent&resume=soon ;", "resume="),
        ("admin = shm://", "cpu = 1 ;", "no key 'cpu', which belongs in [process]"),
        ("address =", "address = nowhere ;", "'nowhere' is not host:port"),
        ("address =", f"sender = {'X' * 99}\naddress =", "is longer than"),
        ("listen = 127", "listen = 127.0.0.1 ;", "is not host:port"),
        ("journal_size = 16777216", "clock = wal", "the nearest is wall"),
        ("journal_size = 16777216", "rules = margin_bassis=last", "the nearest is margin_basis"),
        ("journal_size = 16777216", "min_insync = 2", "partition 0 has fewer cores"),
        ("[core]", "[core]\npartition = 2 ; HERE", "partition 0 has no [core]"),
        ("account = A1", "account = A22", "the nearest is A2"),
    ],
)
def test_a_mistake_names_its_line(platform, old, new, sentence):
    text = platform.file.read_text()
    platform.file.write_text(text.replace(old, new).replace("name = test", "; name = test"))
    line = text[: text.index(old)].count("\n") + 1 + ("HERE" in new)
    error = refusal(platform)
    assert (sentence in error, f"cluster.ini:{line}:" in error) == (True, True), error


def test_a_quoted_value_keeps_its_comment_characters(platform):
    (platform.folder / "ticks.csv").rename(platform.folder / "a ; b #1.csv")
    platform.sections["feed"]["ticks"] = '"a ; b #1.csv"   ; the day'
    assert tickwire_json("run", platform.write())["ticks"] == 50


def test_a_cluster_file_from_windows_reads_the_same(platform):
    text = (
        platform.file.read_text()
        .replace("[core]", "; 核心\n  [ Core ]  # 主")
        .replace("listen =", "\tLISTEN\u3000=\xa0")
    )
    platform.file.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert tickwire_json("run", platform.file)["reconciled"]


def test_a_long_value_is_read_whole(platform):
    platform.sections["strategy"]["command"] = f"echo {'x' * 5000} >{platform.folder}/said # no comment#"
    tickwire("node", platform.write(), "strategy")
    assert (platform.folder / "said").read_text() == "x" * 5000 + "\n"


def test_a_huge_file_is_refused_unread(platform):
    platform.file.write_bytes(gzip.compress(b"\n" * (1 << 24)) * 256)
    assert "a cluster file has at most 4 MiB" in refusal(platform)


def test_options_that_the_file_settles_are_refused(platform):
    assert "do not apply" in tickwire("run", platform.file, "--transport", "tcp", status=2).stderr


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("id,cash,secret\nA1,1,password\nA1,2,password\n", "accounts.csv:3: account A1 is on line 2 too"),
        ("id,cash,secret\nA1,1,short\n", "accounts.csv:2: column 'secret'"),
        ("id,cash,secret\nA1,-1,password\n", "accounts.csv:2: column 'cash'"),
        ("id,cash,secret\nA1,1e14,password\n", "accounts.csv:2: column 'cash'"),
        ("id,cash,secret\nA 1,1,password\n", "accounts.csv:2: column 'id'"),
        ("id,cash,secret,partition\nA1,1,password,1\n", "accounts.csv:2: column 'partition'"),
        ("id,cash,secret,max_orders\nA1,1,password,many\n", "accounts.csv:2: column 'max_orders'"),
        ("id,cash,secret,max_postion\nA1,1,password,5\n", "'max_postion' is no column that is read"),
        ("id,cash,secret,cancel_on_disconect\nA1,1,password,1\n", "'cancel_on_disconnect'"),
        ("id,cash,secret,日内亏损限额\nA1,1,password,5\n", "'日内亏损限额' seems to be about money or a limit"),
        ("id,cash,secret,max_position,最大持仓\nA1,1,password,5,6\n", "both give max_position"),
        ("id;cash;secret;max_orders\nA1;1;password;2.000\nA2;0,5;password;\n", "line 2 marked thousands"),
        ("id,cash\nA1,1\n", "no column 'secret': it needs a header row with id,cash,secret\n"),
        ("id,cash,secret,cash\nA1,1,password,2\n", "appears twice, as column 2 and as column 4\n"),
        ("id,cash,secret\n", "has no accounts"),
        ("id,cash,secret\nA2,1,password\n", "account A1 is not in"),
    ],
)
def test_a_mistake_in_the_accounts_is_found_before_anything_starts(platform, text, sentence):
    platform.write_private("accounts.csv", text)
    assert sentence in refusal(platform)
    assert not (platform.folder / "cores").exists()


@pytest.mark.parametrize(
    ("row", "sentence"),
    [
        ("A9,ru1901,long,1,12250", "'A9' is not in the accounts file"),
        ("A1,ru1905,long,1,12250", "'ru1905' is not among the instruments"),
        ("A1,ru1901,up,1,12250", "'up' is not long or short"),
        ("A1,ru1901,long,,12250", "needs its lots"),
        ("A1,ru1901,long,1,", "previous settlement price"),
        ("A1,ru1901,long,1,5000005", "previous settlement price"),
        ("A1,ru1901,long,1,12255", "another previous settlement"),
        ("A1,ru1901,short,10000000,12250", "at most 10000000 lots"),
    ],
)
def test_a_mistake_in_the_positions_is_found_before_anything_starts(platform, row, sentence):
    (platform.folder / "positions.csv").write_text(f"account,symbol,side,lots,price\nA1,ru1901,long,1,12250\n{row}\n")
    platform.sections["cluster"]["positions"] = "positions.csv"
    platform.write()
    error = refusal(platform)
    assert ("positions.csv:3" in error, sentence in error) == (True, True), error
    assert not (platform.folder / "cores").exists()


def test_a_limit_holds_under_its_chinese_name_and_other_columns_are_named(platform):
    platform.write_private("accounts.csv", "id,cash,secret,最大持仓,branch\nA1,5000000,password,0,north\n")
    done = tickwire("run", platform.write(), "--json")
    (account,) = json.loads(done.stdout)["accounts"]
    assert account["rejected"] > 0 and account["positions"] == [] and "not read: branch" in done.stderr


def test_too_many_accounts_are_refused_at_the_first_that_does_not_fit(platform):
    platform.write_private("accounts.csv", "id,cash,secret\n" + "".join(f"A{i},1,password\n" for i in range(70000)))
    assert "accounts.csv:60002: column 'id': a partition has" in tickwire("run", platform.write(), status=2).stderr


def test_a_brokers_exports_start_a_run_that_reconciles(platform):
    accounts = (
        "账户清单\r\n资金账号;备注;权益;密码;Max Order Lots\r\nA1;甲;1.234.567,89;password;1\r\nA2;乙;0;password;\r\n"
    )
    (platform.folder / "accounts.csv").write_bytes(accounts.encode("gbk"))
    (platform.folder / "positions.csv").write_text(
        "InvestorID,InstrumentID,PosiDirection,Position,YdPosition,PreSettlementPrice\n"
        "A2,ru1901,2,5,0,12250\nA2,ru1901,3,2,2,12250\nA1,ru1901,多头,1,1,12250\n"
    )
    platform.sections["cluster"]["positions"] = "positions.csv"
    result = tickwire_json("run", platform.write())
    first, second = result["accounts"]
    assert (result["reconciled"], str(first["previous_balance"])) == (True, "1234567.89")
    assert first["positions"][0]["long_yesterday"] == 1
    assert [second["positions"][0][key] for key in ("long_yesterday", "short_yesterday")] == [0, 2]


def test_the_manual_has_every_key_and_option():
    manual = (SOURCE / "docs/cluster.md").read_text()
    keys = cluster_keys()
    options = re.findall(r"^\s+(--[a-z-]+)", tickwire("run", "--help").stdout, re.MULTILINE)
    assert len(keys) > 50 and len(options) > 10
    assert [name for name in keys + options if not re.search(rf"`{name}[` ]", manual)] == []


def test_the_manuals_example_runs(tmp_path):
    with Platform(tmp_path, ticks=50) as platform:
        (example,) = re.findall(r"```ini\n(.*?)```", (SOURCE / "docs/cluster.md").read_text(), re.DOTALL)
        platform.file.write_text(example.replace("shm://", platform.shm("")).replace("9000", str(platform.port())))
        assert tickwire_json("run", platform.file)["reconciled"]


def test_without_the_strategies_records_it_does_not_claim_to_reconcile(platform):
    del platform.sections["feed"]["control"]
    platform.sections["feed"]["speed"] = "max"
    result = tickwire_json("run", platform.write())
    assert (result["ticks"], result["reconciled"], result["differences"]) == (50, False, [])
