"""`tickwire scenario`: the shared scripts, every step, and files as people save and mistype them."""

import os

import pytest
from harness import shared, tickwire, tickwire_json

CONTRACTS = """\
InstrumentID,ExchangeID,ProductID,VolumeMultiple,PriceTick,MaxLimitOrderVolume,LongMarginRatio,ShortMarginRatio,\
OpenRatioByVolume,CloseRatioByVolume,CloseTodayRatioByVolume
rb2501,SHFE,rb,10,5,500,0.1,0.1,1,2,3
m2501,DCE,m,10,1,500,0.1,0.1,1,2,3
"""

START = """\
account A cash=100000 owner=G
account B cash=100000 owner=G
tick rb2501 last=1000 pre_settle=990 upper=1100 lower=900
"""

DAY = (
    START
    + """\
position A rb2501 long yesterday=2   # 昨仓
order o1 A sell close rb2501 2 1010 fok
venue ack o1
restart
expect order o1 state=queued filled=0
venue fill o1 1 1010 T1
expect account A closed_profit=200 open_profit=100 fees=2 frozen=2 margin=990
expect position A rb2501 long_yesterday=1 long_frozen=1
settle rb2501=1005
restart
expect order o1 state=cancelled reason=expired filled=1
expect account A balance=100348 available=99343
"""
)


@pytest.fixture
def play(tmp_path):
    """Runs a script, and checks that it leaves no temporary file."""
    contracts, scratch = tmp_path / "contracts.csv", tmp_path / "scratch"
    contracts.write_text(CONTRACTS)
    scratch.mkdir()

    def run(script, runner=tickwire_json, **options):
        path = tmp_path / "script.txt"
        path.write_bytes(script if isinstance(script, bytes) else script.encode())
        env = os.environ | {"TMPDIR": str(scratch)}
        result = runner("scenario", path, "--instruments", contracts, env=env, **options)
        assert not list(scratch.iterdir())
        return result

    return run


def test_every_shared_scenario_passes():
    scripts = sorted(shared("scenarios").glob("*.txt"))
    assert scripts
    for script in scripts:
        result = tickwire_json("scenario", script, "--instruments", shared("data/instruments/test_contracts.csv"))
        expects = sum(line.startswith("expect") for line in script.read_text().splitlines())
        assert (result["checked"], result["failed"], result["alarms"]) == (expects, 0, [])


@pytest.mark.parametrize(
    "saved",
    [
        DAY.encode(),
        DAY.replace("\n", "\r\n").encode("utf-8-sig"),
        DAY.encode("gbk"),
        DAY.encode("utf-16"),
        DAY.replace(" ", " \t\u3000\u00a0").replace("=", " = ").replace("\n", "\n\n").rstrip().encode(),
        DAY.replace("order", "ORDER").replace("sell", "Sell").replace("state=queued", "State=Queued").encode(),
    ],
    ids=["plain", "bom-crlf", "gbk", "utf16", "spaces", "case"],
)
def test_a_day_reads_the_same_however_it_is_saved(play, saved):
    assert play(saved) == {"checked": 5, "failed": 0, "failures": [], "alarms": []}


def test_a_failed_expectation_gives_its_line_and_both_values_and_the_run_goes_on(play):
    script = START + "order o1 A buy open rb2501 1 1002\nexpect order o1 state=sent\nexpect account A balance=100000\n"
    script += "expect account A balance=100000.01\nexpect position A rb2501 short_today=1\n"
    text = play(script, tickwire, status=1).stdout
    assert "script.txt:5: expected state=sent, found rejected" in text
    assert "the price 1002 is not a multiple of the tick, 5" in text
    assert "script.txt:7: expected balance=100000.01, found 100000.00" in text
    result = play(script, status=1)
    assert (result["checked"], result["failed"]) == (4, 3)
    assert [failure["line"] for failure in result["failures"]] == [5, 7, 8]


def test_limits_count_related_accounts_together_and_survive_a_restart(play):
    play(
        START
        + """\
limit A max_order_lots=3 max_position=5 max_cancels=1
order o1 A buy open rb2501 4 1000
expect order o1 reason=lots
order o2 B buy open rb2501 4 1000
order o3 A buy open rb2501 1 1000
restart
order o4 A buy open rb2501 1 1000
expect order o4 state=rejected reason=position_limit rule=max_position
cancel o2
restart
cancel o3
expect order o3 state=sent reason=cancel_limit
cancel_all
venue cancelled o2
venue cancelled o3
limit G max_cancels=off max_orders_per_second=3
order o5 A buy open rb2501 1 1000
order o6 A buy open rb2501 1 1000
expect order o6 reason=rate
wait 1s
halt B
order o7 A buy open rb2501 1 1000
order o8 B buy open rb2501 1 1000
expect order o7 state=sent
expect order o8 reason=halted
"""
    )


def test_deposits_settings_and_noisy_ticks(play):
    play(
        START
        + """\
deposit A -99000
order o0 A buy open m2501 1 100
expect order o0 rule=no_price
tick m2501 last=100
order o1 A buy open m2501 1 100
venue fill o1 1 100 T1
tick m2501 last=110.00000000000002 upper=1.7976931348623157e+308 lower=N/A pre_settle=0
expect account A balance=1099 available=899
setting spend_open_profit=yes
expect account A available=999
order o2 A buy open a_symbol_that_is_far_too_long 1 100
expect order o2 reason=symbol
"""
    )


def test_senseless_reports_are_alarms_that_a_restart_keeps(play):
    result = play(
        START
        + """\
order o1 A buy open rb2501 1 1000
venue fill o1 2 1000 T1
venue fill o1 0 1000 T2
venue fill nobody 1 1000 T3
restart
expect alarms count=3
expect account A fees=0 frozen=1001
"""
    )
    assert [alarm["message"].split(":")[0] for alarm in result["alarms"]] == ["overfill", "bad_report", "unknown_order"]


def test_a_script_larger_than_the_live_journal_restarts_whole(play):
    count = 40_000
    steps = "".join(f"order o{i} A buy open m2501 1 1\nvenue fill o{i} 1 1 T{i}\n" for i in range(count))
    ending = f"restart\nvenue fill o0 1 1 T0\nexpect position A m2501 long_today={count}\nexpect alarms count=0"
    play(START + "tick m2501 last=1\n" + steps + ending)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ordre o1", "the nearest is 'order'"),
        ("\x1b[32mhalt", "control character 0x1b"),
        ("order o1 A buy open rb2501 1", "order REF ID buy|sell"),
        ("order o1 Z buy open rb2501 1 1000", "no account 'Z'"),
        ("order o1 A hold open rb2501 1 1000", "'hold' is not one of buy|sell"),
        ("order o1 A buy open rb2501 1.5 1000", "'1.5' is not a whole number"),
        ("order o1 A buy open rb2501 1 1000.00001", "more than 4 decimals"),
        ("order o1 A buy open rb2501 1 1,000", "'1,000' is not a number"),
        ("order o0 A buy open rb2501 1 1000", "already an order 'o0'"),
        ("account A cash=1", "already an account A"),
        ("account C cash=1e30", "too large"),
        ("account C cash=1 cash=2", "given twice"),
        ("account C cash=", "one value after it"),
        ("account C owner=G", "cash=MONEY"),
        ("position A m2501 long yesterday=1", "pre_settle= must come first"),
        ("limit A max_postion=1", "the nearest is max_position"),
        ("tick zn last=1", "no instrument 'zn'"),
        ("tick m2501 lats=1", "'lats' is not one of"),
        ("cancel o9", "no order 'o9'"),
        ("venue filled o0", "one of ack|"),
        ("deposit A -100000", "can withdraw at most"),
        ("expect account A", "NAME=MONEY"),
        ("expect account A balanse=1", "'balanse' is not one of balance|"),
        ("expect order o0 state=working", "no state 'working'"),
        ("expect position A zn long_today=0", "no instrument 'zn'"),
    ],
)
def test_a_bad_step_names_its_line_and_cause(play, line, cause):
    done = play(f"{START}order o0 A buy open rb2501 1 1000\n{line}\n", tickwire, status=2)
    assert "script.txt:5: " in done.stderr
    assert cause in done.stderr
    assert not done.stdout


def test_a_file_with_no_steps_is_not_a_pass(play):
    assert "has no steps" in play("# nothing\n", tickwire, status=2).stderr
