"""The console's guards, which no page can get past."""

import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from browser_kit import Client, need_page
from console_kit import Desk, key_of, open_console
from harness import tickwire, tickwire_json, wait_for
from platform_kit import SYMBOL

ACTS = {"halt": [], "resume": [], "cancel-all": [], "cancel": ["A1", "1"], "limit": ["max_orders=5"]}
ACTS |= {"acknowledge": ["seen"], "liquidate": ["A1"], "order": ["A1", "sell", "close_today", SYMBOL, "1", "12250"]}
ADMINS_ACTS = {"deposit": ["A1", "5"], "settle": []}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with open_console(tmp_path_factory.mktemp("desk")) as opened:
        yield opened


def client_of(desk, role):
    return Client(desk.address).log_in(role, key_of(role))


def test_nothing_is_told_or_done_without_both_halves_of_a_login_or_from_another_site(desk):
    client = client_of(desk, "admin")
    for path in ("overview", "accounts", "account?id=A1", "accounts.csv", "records?kind=acts", "health"):
        for missing in ("Cookie", "X_Tickwire_Token"):
            client.call(f"/api/{path}", status=401, **{missing: ""})
    act = {"command": "halt", "operands": [], "reason": "forged"}
    for header in ({"Origin": "http://127.0.0.1:1"}, {"Content_Type": "text/plain"}, {"Host": "other.example"}):
        assert client.call("/api/preview", act, 403, **header)["error"] == "forged"
    client.call("/../cluster.ini", status=404)
    client.call("/")
    assert "script-src 'self'" in client.last.headers["Content-Security-Policy"]
    client.call("/api/logout", {})
    client.call("/api/overview", status=401)


def test_each_role_is_refused_what_it_may_not_do(desk):
    viewer, officer = client_of(desk, "view"), client_of(desk, "risk")
    for command, operands in (ACTS | ADMINS_ACTS).items():
        assert viewer.preview(command, *operands, status=403)["error"] == "role"
        officer.preview(command, *operands, status=403 if command in ADMINS_ACTS else 200)
    opening = officer.preview("order", "A2", "buy", "open", SYMBOL, "1", "12250")
    assert "takes admin" in officer.call("/api/confirm", {"ticket": opening["ticket"]})["results"][0]["message"]
    viewer.call("/api/confirm", {"ticket": officer.preview("halt")["ticket"]}, 410)
    officer.preview("apply", status=400)
    officer.preview("halt", flags=["key"], status=400)
    officer.preview("halt", "", status=400)
    ticket = officer.preview("halt", "--as=admin")["ticket"]
    assert not officer.call("/api/confirm", {"ticket": ticket})["ok"]
    assert desk.status()["partitions"][0]["state"] == "trading"


def test_confirmations_side_by_side_act_once(desk):
    ticket = client_of(desk, "admin").preview("deposit", "A2", "7")["ticket"]
    clients = [client_of(desk, "admin") for _ in range(6)]
    with ThreadPoolExecutor(len(clients)) as pool:
        assert all(each["ok"] for each in pool.map(lambda one: one.call("/api/confirm", {"ticket": ticket}), clients))
    assert desk.accounts()["A2"]["deposits"] == 7


def test_guesses_are_slowed_and_audited_and_a_new_key_ends_a_login(tmp_path):
    with open_console(tmp_path) as desk:
        officer, guesser = client_of(desk, "risk"), Client(desk.address)
        for _ in range(5):
            guesser.call("/api/login", {"name": "view", "password": "a guess"}, 401)
        assert guesser.call("/api/login", {"name": "view", "password": key_of("view")}, 429)["wait_s"] > 0
        guesser.call("/api/login", {"name": key_of("admin"), "password": ""}, 401)

        def logins():
            rows = tickwire_json("audit", desk.folder)["logins"]
            return [(row["operator"], row["outcome"]) for row in rows if row["operator"] != "admin"]

        wait_for(lambda: logins() == [("risk", "done"), *[("view", "refused")] * 5, ("?", "refused")], logins)
        assert key_of("admin") not in desk.log("console") + desk.log("core")
        desk.write_private("risks.key", key_of("another"))
        officer.call("/api/overview", status=401)


def test_a_core_that_had_another_key_is_seen_again_once_it_is_mended(tmp_path):
    with open_console(tmp_path) as desk:
        client = client_of(desk, "view")
        key = (desk.folder / "admin.key").read_text()

        def troubles():
            return {each["code"] for each in client.call("/api/overview")["troubles"]}

        desk.stop("core")
        desk.write_private("admin.key", "a key that no other process has")
        desk.start("core")
        wait_for(lambda: "unreadable" in troubles(), "the refusal")
        desk.stop("core")
        desk.write_private("admin.key", key)
        desk.start("core")
        wait_for(lambda: not troubles() & {"core_down", "no_primary"}, troubles)
        wait_for(lambda: not client.call("/api/overview")["partitions"][0]["stale"], "live figures")


def test_only_loopback_goes_without_tls(tmp_path):
    need_page()
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=desk"
    files = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    with open_console(tmp_path / "desk", "--tls-cert", certificate, "--tls-key", key) as desk:
        client = Client(desk.address, ssl.create_default_context(cafile=certificate)).log_in("view", key_of("view"))
        assert "Secure" in client.last.headers["Set-Cookie"]
        assert client.call("/api/overview")["role"] == "view"
        assert "needs TLS" in tickwire("console", desk.file, "--listen", "192.0.2.1:9480", status=2).stderr
    with Desk(tmp_path / "nameless") as desk:
        desk.sections = {name: keys for name, keys in desk.sections.items() if not name.startswith("operator")}
        assert "no [operator NAME]" in tickwire("console", desk.write(), status=2).stderr
