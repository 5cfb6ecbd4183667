"""`init --ctp` and `admin apply --ctp`: a cluster's files from the broker."""

import configparser
import csv
import datetime

import pytest
from ctp_counter import APP_ID, AUTH_CODE, BROKER, Counter, password_of
from ctp_front import LIBRARY
from harness import tickwire
from platform_kit import Platform

YEAR = f"{datetime.datetime.now(datetime.timezone.utc).year + 1}"
RB, M, NEW = f"rb{YEAR[2:]}10", f"m{YEAR[2:]}09", f"rb{YEAR[2:]}12"


def contract(symbol, exchange, product, **more):
    terms = {
        "VolumeMultiple": 10,
        "PriceTick": 1,
        "MaxLimitOrderVolume": 500,
        "ExpireDate": f"{YEAR}0915",
        "IsTrading": 1,
    }
    return {"InstrumentID": symbol, "ExchangeID": exchange, "ProductID": product, "ProductClass": "1"} | terms | more


def rates(margin, fee):
    fees = {f"{kind}RatioByVolume": fee for kind in ("Open", "Close", "CloseToday")}
    return {"LongMarginRatioByMoney": margin, "ShortMarginRatioByMoney": margin} | fees


@pytest.fixture
def counter(tmp_path):
    with Counter() as made:
        made.start_day(f"{YEAR}0104")
        made.contracts = [
            contract(RB, "SHFE", "rb"),
            contract(M, "DCE", "m"),
            contract(f"{M}-C-3000", "DCE", "m_o", ProductClass="2"),
        ]
        made.rates = {"rb": rates(0.1, 3), "m": rates(0.08, 1.5), ("8002", "rb"): rates(0.15, 5)}
        made.funds = {"8001": {"PreBalance": 500000.25, "Deposit": 100}, "8002": {"PreBalance": 80000}}
        held = {"InstrumentID": RB, "PosiDirection": "3", "YdPosition": 4, "Position": 4, "PreSettlementPrice": 3500}
        made.positions = [held | {"InvestorID": "8002"}]
        rows = "".join(f"{BROKER};{user};{password_of(user)};{APP_ID};{AUTH_CODE}\r\n" for user in made.funds)
        (tmp_path / "logins.csv").write_bytes(f"经纪商代码;用户名;密码;产品名称;授权编码\r\n{rows}".encode("gbk"))
        (tmp_path / "logins.csv").chmod(0o600)
        yield made


def init(counter, folder, *more, **options):
    given = "--ctp", counter.address, "--library", LIBRARY, "--logins", folder / "logins.csv"
    return tickwire("init", folder / "desk", *given, *more, **options)


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def adopt(platform, folder):
    """Has the Platform run the file that init wrote, with links of its own and no pinned process."""
    file = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=";")
    file.read(folder / "cluster.ini")
    platform.folder, platform.file = folder, folder / "cluster.ini"
    platform.sections = {name: dict(file[name]) for name in file.sections() if not name.startswith("process")}
    return platform.start()


def test_init_writes_a_cluster_with_the_brokers_books_and_apply_follows_them(counter, tmp_path):
    said = init(counter, tmp_path).stdout
    folder = tmp_path / "desk"
    assert "REAL MONEY" in said and "8001 had 500100.25 yuan" in said
    assert [row["symbol"] for row in table(folder / "instruments.csv")] == [M, RB]
    assert not any(password_of("8001") in path.read_text() for path in folder.iterdir())
    with Platform(tmp_path / "unused") as platform:
        adopt(platform, folder).wait_status(
            lambda status: counter.confirmed == {"8001", "8002"} and status["partitions"][0]["primary"], "both logins"
        )
        assert "margin 21000.00" in platform.admin("risk", "8002").stdout

        counter.contracts.append(contract(NEW, "SHFE", "rb"))
        counter.rates["8002", "rb"] = rates(0.16, 5)
        before = (folder / "instruments.csv").read_text()
        assert NEW in platform.admin("apply", "--ctp", "--dry-run").stdout
        assert (folder / "instruments.csv").read_text() == before
        platform.admin("apply", "--ctp")
        assert "margin 22400.00" in platform.admin("risk", "8002").stdout
        assert (folder / "instruments.csv.before").read_text() == before
        assert platform.status()["partitions"][0]["differences"] == []
    assert counter.received == []


def test_no_rate_is_guessed(counter, tmp_path):
    del counter.rates["m"]
    assert f"{M} is left out" in init(counter, tmp_path).stderr
    assert [row["symbol"] for row in table(tmp_path / "desk/instruments.csv")] == [RB]


def test_a_refusal_leaves_no_file(counter, tmp_path):
    assert "the nearest is rb" in init(counter, tmp_path, "--contracts", "rbb", status=2).stderr
    assert "real money" in init(counter, tmp_path, "--paper", status=2).stderr
    del counter.rates["rb"]
    assert f"{RB} is held" in init(counter, tmp_path, status=2).stderr
    assert list(tmp_path.glob("desk/*")) == []
