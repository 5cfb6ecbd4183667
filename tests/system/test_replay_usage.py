"""What a replay may reach, and the ways to name its files."""

import re
import socket

import pytest
from harness import tickwire, tickwire_json
from platform_kit import INSTRUMENTS, Platform, tick_rows


@pytest.fixture
def outside():
    """A venue that must never hear from us."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_a_new_cluster_with_only_its_address_changed_is_refused(tmp_path, outside):
    tickwire("init", tmp_path)
    file = tmp_path / "cluster.ini"
    file.write_text(re.sub(r"(?m)^address = \S+", f"address = {outside}", file.read_text()))
    for command in ("run", file), ("node", file, "market"):
        assert re.search(r"cluster.ini:\d+: \[venue simulator\].* made up", tickwire(*command, status=2).stderr)


@pytest.mark.parametrize(
    ("has_exchange", "replay", "sentence"),
    [
        (False, "no", "the ticks are replayed"),
        (False, "simulator", "the ticks are replayed"),
        (True, "no", "'replay = yes' and remove [exchange]"),
        (True, "yes", "would wait for ever"),
    ],
)
def test_an_outside_venue_gets_a_replay_only_on_the_files_word(tmp_path, outside, has_exchange, replay, sentence):
    with Platform(tmp_path, ticks=5) as platform:
        platform.sections["venue"] = {"address": outside, "replay": replay}
        if not has_exchange:
            del platform.sections["exchange"]
        assert sentence in tickwire("run", platform.write(), status=2).stderr


def test_the_speed_option_is_enough(tmp_path):
    with Platform(tmp_path, ticks=20) as platform:
        del platform.sections["feed"]["speed"]
        assert "step mode needs" in tickwire("run", platform.write(), status=2).stderr
        assert tickwire_json("run", platform.file, "--speed", "200")["ticks"] == 20


def test_a_strategy_on_a_link_takes_its_turns(tmp_path):
    results = []
    for over_link in False, True:
        with Platform(tmp_path / str(over_link), ticks=100) as platform:
            url = f"tcp://127.0.0.1:{platform.port()}"
            platform.sections["feed"] |= {"speed": "step", "control": platform.shm("turns"), "listen": url}
            platform.sections["strategy"] = {"account": "A1"} | ({"subscribe": url} if over_link else {})
            results.append(tickwire_json("run", platform.write())["accounts"])
    assert results[0] == results[1] and results[0][0]["orders"] > 0


def test_ticks_may_be_a_folder_or_a_pattern(tmp_path):
    (tmp_path / "days").mkdir()
    (tmp_path / "days/README.md").write_text("notes")
    (tmp_path / "contracts.csv").write_text(INSTRUMENTS)
    days = [tmp_path / f"days/{day}.csv" for day in ("2018-10-11", "2018-10-12", "2018-10-15")]
    for path in days:
        path.write_text("".join(tick_rows(10, path.stem)))
    for ticks in [tmp_path / "days"], days:
        assert tickwire_json("run", "--ticks", *ticks, "--instruments", tmp_path / "contracts.csv")["ticks"] == 30
    with Platform(tmp_path / "desk") as platform:
        assert tickwire_json("run", "--ticks", *days, platform.write(), "--speed", "max")["ticks"] == 30
    (tmp_path / "empty").mkdir()
    assert "has no .csv" in tickwire("run", "--ticks", tmp_path / "empty", status=2).stderr
    assert "each tick file needs --ticks" in tickwire("run", *days, status=2).stderr


def test_the_advice_about_an_instruments_column_works(tmp_path):
    (tmp_path / "contracts.csv").write_text(INSTRUMENTS.replace("symbol", "what"))
    (tmp_path / "ticks.csv").write_text("".join(tick_rows(10)))
    command = ("run", "--ticks", tmp_path / "ticks.csv", "--instruments", tmp_path / "contracts.csv")
    error = tickwire(*command, status=2).stderr
    assert "--instrument-columns symbol=HEADER" in error and " --columns" not in error
    assert tickwire_json(*command, "--instrument-columns", "symbol=what")["ticks"] == 10
    with Platform(tmp_path / "desk") as platform:
        platform.sections["cluster"]["instruments"] = tmp_path / "contracts.csv"
        assert "instrument_columns = symbol=HEADER" in tickwire("run", platform.write(), status=2).stderr
