"""Operators' names, keys and roles, acts that are carried out once, and the audit of both."""

import csv
import io
import re
import secrets
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from books_kit import PRICE, cross, desk, open_desk, problems, restart, today
from harness import tickwire, tickwire_json, wait_for
from platform_kit import PATIENCE_S, SYMBOL, day_after, link_secret, live_journals
from test_guards import link_as
from trader_kit import Trader

ADMIN_RECORD, ADMIN_RESULT, DEPOSIT, REFUSED = 65, 68, 31, 1
ROLES = {"vera": "view", "rita": "risk", "adam": "admin"}


def hire(platform, **roles):
    for name, role in roles.items():
        platform.write_private(f"{name}.key", secrets.token_hex(16) + "\r\n")
        platform.sections[f"operator {name}"] = {"role": role, "key_file": f"{name}.key"}
    platform.write()


def audit(platform, which, *options):
    return tickwire_json("audit", platform.folder, "--wait", f"{PATIENCE_S}s", *options)[which]


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def deposits(platform):
    return platform.accounts()["A1"]["deposits"]


@pytest.fixture
def platform(tmp_path):
    with desk(tmp_path) as made:
        made.sections["core core"]["admin"] = f"tcp://127.0.0.1:{made.port()}"
        made.sections["front"]["listen"] = f"tcp://127.0.0.1:{made.port()}"
        yield open_desk(made)


def test_each_role_does_what_it_may_and_the_audit_says_who_what_and_why(platform):
    hire(platform, **ROLES)
    platform.admin("status", "--as", "vera")
    platform.admin("status")
    assert "give --as NAME" in platform.admin("halt", status=1).stderr
    assert "vera has the role view, and this takes risk" in platform.admin("halt", "--as", "vera", status=1).stderr
    platform.admin("halt", "A1", "--as", "rita", "--reason", "=追保 unanswered", "--origin", "192.0.2.7")
    for refused in ("deposit", "A1", 5), ("settle", "--dry-run"), ("session", "SHFE", "--reset"):
        assert "this takes admin" in platform.admin(*refused, "--as", "rita", status=1).stderr
    assert "this takes admin" in tickwire("recover", platform.file, "core", "--as", "rita", status=1).stderr
    platform.admin("deposit", "A1", 5, env={"TICKWIRE_OPERATOR": "adam"})

    acts = audit(platform, "acts")
    assert fields(acts, "operator", "act", "account", "outcome") == [
        ("admin_key", "settle", None, "done"),
        ("admin_key", "halt", None, "refused"),
        ("vera", "halt", None, "refused"),
        ("rita", "halt", "A1", "done"),
        ("rita", "deposit", None, "refused"),
        ("rita", "settle", None, "refused"),
        ("rita", "session", None, "refused"),
        ("rita", "recover", None, "refused"),
        ("adam", "deposit", "A1", "done"),
    ]
    assert acts[3]["reason"] == "=追保 unanswered"
    assert re.fullmatch(r"192\.0\.2\.7 via 127\.0\.0\.1:\d+", acts[3]["address"])
    assert fields(audit(platform, "acts", "--operator", "rita", "--last", 2), "act") == [("session",), ("recover",)]
    rows = list(csv.DictReader(io.StringIO(tickwire("audit", platform.folder, "--csv", "--account", "A1").stdout)))
    assert fields(rows, "operator", "reason") == [("rita", "'=追保 unanswered"), ("adam", "")]


def test_the_core_enforces_a_role_whatever_the_client_is(platform):
    hire(platform, **ROLES)
    url = platform.sections["core core"]["admin"]
    with link_as(platform, url, "rita", link_secret(platform.folder / "rita.key")) as rita:
        rita.link.send(struct.pack("<BBHIQ16sq", 2, ADMIN_RECORD, DEPOSIT, 0, 0, b"A1", 100))
        answer = rita.link.recv().data
    assert (answer[1], answer[2]) == (ADMIN_RESULT, REFUSED) and b"takes admin" in answer
    assert deposits(platform) == 0


def test_an_edit_of_the_file_or_of_a_key_holds_at_once_even_on_an_open_link(platform):
    def deposit(link):
        link.link.send(struct.pack("<BBHIQ16sq", 2, ADMIN_RECORD, DEPOSIT, 0, 0, b"A1", 100))
        return link.link.recv().data[16:].rstrip(b"\0").decode()

    hire(platform, adam="admin", eve="admin")
    url = platform.sections["core core"]["admin"]
    with link_as(platform, url, "eve", link_secret(platform.folder / "eve.key")) as eve:
        assert "A1" in deposit(eve)
        platform.sections["operator eve"]["role"] = "risk"
        platform.write()
        assert "takes admin" in deposit(eve)
        hire(platform, eve="admin")
        assert "no longer in force" in deposit(eve)
    platform.file.write_text(platform.file.read_text() + "[operator\n")
    mended = platform.folder / "mended.ini"
    mended.write_text(platform.file.read_text().removesuffix("[operator\n"))
    tickwire("admin", "halt", mended, "--as", "eve", "--timeout", f"{PATIENCE_S}s")
    assert "keeping the operators that it had" in platform.log("core")
    assert deposits(platform) == 1


def test_every_login_is_in_the_audit_with_its_address(platform):
    hire(platform, **ROLES)
    with Trader(f"front={platform.sections['front']['listen']} spin=0 name=night") as trader:
        trader.login("A2")
    platform.admin("status", "--as", "vera")
    for name in "adam", "nobody":
        refused = platform.admin("halt", "--as", name, "--key", platform.folder / "vera.key", status=1)
        assert f"refused operator {name}" in refused.stderr
    assert "no [operator nobody]" in platform.admin("halt", "--as", "nobody", status=2).stderr
    logins = wait_for(lambda: len(found := audit(platform, "logins")) == 4 and found, "the logins")
    assert fields(logins, "act", "operator", "account", "outcome", "result") == [
        ("login", None, "A2", "done", None),
        ("operator_login", "vera", None, "done", None),
        ("operator_login", "adam", None, "refused", "wrong key"),
        ("operator_login", "nobody", None, "refused", "there is no such operator"),
    ]
    assert logins[0]["details"]["name"] == "night"
    assert all(re.fullmatch(r"127\.0\.0\.1:\d+", each["address"]) for each in logins)


@pytest.mark.parametrize(
    ("sections", "sentence"),
    [
        ({"operator a": {"role": "risk", "key_file": "a.key"}}, "one operator needs the role admin"),
        ({"operator a": {"role": "admin", "key_file": "admin.key"}}, "one of their own"),
        ({f"operator {name}": {"role": "admin", "key_file": "a.key"} for name in "ab"}, "that is a's key"),
        ({"operator admin_key": {"role": "admin", "key_file": "a.key"}}, "choose another"),
        ({"operator a": {"key_file": "a.key"}}, "it needs 'role'"),
    ],
)
def test_a_mistake_in_the_operators_is_named(tmp_path, sections, sentence):
    with desk(tmp_path) as platform:
        platform.sections |= sections
        platform.write()
        assert sentence in platform.admin("status", status=2).stderr


def test_an_id_acts_once_across_restarts_and_snapshots(tmp_path):
    with desk(tmp_path) as platform:
        platform.sections["cluster"]["snapshot_records"] = "100"
        open_desk(platform)
        day = today(platform)
        first = tickwire_json("admin", "deposit", platform.file, "A1", 7, "--once", "slip-1")["results"][0]
        platform.admin("settle", day_after(day), "--once", "close-1")
        with Trader(f"front={platform.shm('front')} spin=0") as trader:
            trader.login("A1")
            for _ in range(100):
                trader.refresh()
        wait_for(lambda: list(tmp_path.glob("cores/core/*.snap")), "a snapshot")
        restart(platform, "core")
        again = tickwire_json("admin", "deposit", platform.file, "A1", 7, "--once", "slip-1")["results"][0]
        assert again == first | {"repeat": True}
        assert "done already" in platform.admin("settle", day_after(day), "--once", "close-1").stdout
        assert "taken by another act" in platform.admin("deposit", "A1", 8, "--once", "slip-1", status=1).stderr
        assert (today(platform), platform.accounts()["A1"]["balance"]) == (day_after(day), 5000007)
        outcomes = fields(audit(platform, "acts", "--account", "A1"), "outcome")
        assert outcomes == [("done",), ("repeat",), ("refused",)]


def test_an_act_whose_primary_dies_before_it_answers_is_done_once(tmp_path):
    names = "core-a", "core-b", "core-c"
    with desk(tmp_path, cores=names) as platform, ThreadPoolExecutor(1) as pool:
        open_desk(platform)
        primary = platform.wait_partition()["primary"]
        held, other = (name for name in names if name != primary)
        platform.signal(held, signal.SIGSTOP)  # So the record reaches one backup, and cannot commit.
        asking = pool.submit(platform.admin, "deposit", "A1", 7)
        live = live_journals(tmp_path)
        wait_for(lambda: sum(struct.pack("<16sq", b"A1", 700) in each.read_bytes() for each in live) >= 2, "the act")
        platform.kill(primary)
        platform.signal(held, signal.SIGCONT)
        assert "done already" not in asking.result().stdout
        assert deposits(platform) == 7
        successor = platform.wait_partition(state="trading")["primary"]
        platform.admin("handover", held if successor == other else other)
        assert fields(audit(platform, "acts", "--last", 1), "operator", "act") == [("admin_key", "handover")]


def test_a_history_that_cannot_be_written_shows_until_it_is_mended(platform):
    history = platform.folder / "cores/core/history.db"
    wait_for(history.exists, "the history")
    platform.stop("core")
    for each in history.parent.glob("history.db*"):
        each.unlink()
    history.mkdir()
    platform.start("core")
    assert "is not being written" in wait_for(lambda: problems(platform).get("history"), "the problem")
    alert = re.compile(r'core_problem\{.*problem="history"\} 1')
    wait_for(lambda: alert.search(tickwire("metrics", platform.file, "--once").stdout), "the metric")
    assert "the problem history" in tickwire("top", platform.file, status=1).stdout
    history.rmdir()
    restart(platform, "core")
    platform.wait_healthy()


def test_equity_is_sampled_at_a_settlement(platform):
    cross(platform, 2)
    platform.admin("settle", day_after(today(platform)), f"{SYMBOL}={PRICE + 50}")
    curve = tickwire_json("equity", platform.folder, "--account", "A1", "--wait", f"{PATIENCE_S}s")["equity"]
    assert (curve[0]["balance"], curve[-1]["balance"], curve[-1]["margin"]) == (5000000, 5000994, 22140)
