"""The main job through each kind of venue: the plug-in, FIXT.1.1, a paced session, and QuickFIX."""

import configparser
import json
import shutil
import socket
import subprocess

import pytest
from harness import BUILD, PROGRAM, shared, tickwire, tickwire_json

PLUGIN = {"protocol": "plugin", "plugin": BUILD / "examples/venue_plugin.so"}
ACCEPTOR = BUILD / "tests/trade/fix/quickfix/quickfix_acceptor"
VENUE = "venue simulator"
EXCHANGES = ("SHFE", "INE", "DCE", "CZCE", "CFFEX", "GFEX")


class Day:
    """A plain run, whose cluster file the tests change and run again."""

    def __init__(self, folder, *options):
        self.folder = folder
        self.result = tickwire_json("run", *options, "--dir", folder)
        self.statement = tickwire("statement", folder, "--json").stdout
        assert self.result["reconciled"] and self.result["fills"] > 100

    def copy_to(self, folder, changes):
        """Writes the cluster file with these sections changed, or dropped where the change is None."""
        cluster = configparser.ConfigParser(inline_comment_prefixes=";", interpolation=None)
        cluster.read(self.folder / "cluster.ini")
        for key in ("key_file", "admin_key_file", "accounts"):
            shutil.copy(self.folder / cluster["cluster"][key], folder)
        for name, keys in changes.items():
            if keys is None:
                cluster.remove_section(name)
            else:
                cluster.read_dict({name: keys})
        with (folder / "cluster.ini").open("w") as file:
            cluster.write(file)
        return folder / "cluster.ini"

    def assert_same_with(self, folder, address, venue, exchange=()):
        changes = {VENUE: {"address": address, **venue}, "exchange": {"listen": address, **dict(exchange)}}
        result = tickwire_json("run", self.copy_to(folder, changes))
        assert result["reconciled"] and result["alarms"] == 0
        assert tickwire("statement", folder, "--json").stdout == self.statement


@pytest.fixture
def address():
    """A port on loopback that only the simulator can take."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return Day(tmp_path_factory.mktemp("generated"), "--limit", 2000)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A calendar day, so the trading day rolls at 21:00."""
    ticks, instruments = shared("data/ticks/ru1901_20181011.csv.gz"), shared("data/instruments/test_contracts.csv")
    day = Day(tmp_path_factory.mktemp("real"), "--ticks", ticks, "--instruments", instruments)
    assert day.result["settlements"]
    return day


def test_the_plugin_gives_the_same_statement_as_fix(generated, tmp_path, address):
    generated.assert_same_with(tmp_path, address, PLUGIN)


def test_the_plugin_trades_a_real_day(real, tmp_path, address):
    real.assert_same_with(tmp_path, address, PLUGIN)


def test_fixt_with_a_password_and_a_daily_reset(real, tmp_path, address):
    password = tmp_path / "password"
    password.write_text("never in the journal\n")
    password.chmod(0o600)
    venue = {"protocol": "fixt11", "reset_daily": "yes", "password_file": password}
    real.assert_same_with(tmp_path, address, venue, {"password_file": password})
    for path in tmp_path.rglob("*"):
        assert path == password or not path.is_file() or b"never in the journal" not in path.read_bytes()


def test_orders_that_the_pace_holds_too_long_expire(generated, tmp_path, address):
    """Two strategies order on the same tick, and only one order fits that second."""
    changes = {
        VENUE: {"address": address, "pace": 1, "order_age": "700ms"},
        "exchange": {"listen": address},
        "strategy second": {"process": "market", "account": "B"},
    }
    cluster = generated.copy_to(tmp_path, changes)
    (tmp_path / "accounts.csv").write_text(
        "id,cash,secret\nA1,5000000,the-secret-of-the-first\nB,5000000,and-that-of-the-second\n"
    )
    result = tickwire_json("run", cluster)
    assert result["reconciled"] and result["alarms"] == 0
    second = result["accounts"][1]
    assert second["fills"] > 0 and second["orders"] > second["fills"] + second["cancels"] + 10


def test_the_core_agrees_with_quickfix_after_a_day_with_disconnects(real, tmp_path):
    """QuickFIX cannot be stepped, so the run may end before the fill of the strategy's one working order."""
    command = [ACCEPTOR, shared("data/fix44/FIX44.xml"), tmp_path, "FIX.4.4", "10", *(f"TW0:{x}" for x in EXCHANGES)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as acceptor:
        changes = {
            VENUE: {"address": f"127.0.0.1:{int(acceptor.stdout.readline())}", "order_age": 0, "replay": "yes"},
            "exchange": None,
            "feed": {"speed": 4000, "limit": 20000},
        }
        command = [PROGRAM, "run", real.copy_to(tmp_path, changes), "--json"]
        run = subprocess.run(command, stdout=subprocess.PIPE, timeout=300, check=False)
        theirs = json.loads(acceptor.communicate(timeout=60)[0])
    ours = json.loads(run.stdout)
    assert theirs["cuts"] > 0 and theirs["rejects"] == theirs["duplicates"] == ours["alarms"] == 0
    assert ours["orders"] - theirs["orders"] in (0, 1) and theirs["fills"] - ours["fills"] in (0, 1)
