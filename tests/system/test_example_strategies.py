"""The two longer examples: a calendar spread in a replay, and bars on a live feed, killed at random."""

import gzip
import random
import re
import subprocess
import sys

from harness import BUILD, SOURCE, shared, tickwire, wait_for
from live_kit import Live, report_where
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of, tick_rows
from python_kit import BARE_ENVIRONMENT


def test_the_spread_withdraws_a_leg_that_waits_and_hedges_one_that_fills(tmp_path):
    header, *near = tick_rows(40)
    far_bids = [12445] * 6 + [12465] * 8 + [12275] * 2 + [12255] * 24
    rows = [header]
    for each, bid in zip(near, far_bids):
        rows += [each, each.replace(SYMBOL, "ru1905").replace("12250,12245,12255", f"{bid},{bid},{bid + 10}")]
    with Platform(tmp_path) as platform:
        platform.write_instruments({"symbol": "ru1905"})
    (tmp_path / "ticks.csv").write_text("".join(rows))
    command = f"{BUILD}/examples/spread {SYMBOL} ru1905 40 10"
    files = ("--ticks", "ticks.csv", "--instruments", "instruments.csv", "--dir", "out")
    said = tickwire("run", "--strategy", command, *files, cwd=tmp_path).stderr
    assert re.findall(r"(\w+) leg: (\w+) 1 at (\d+)", said) == [
        ("far", "sold", "12455"),
        ("near", "bought", "12255"),
        ("far", "bought", "12275"),
        ("near", "sold", "12245"),
    ]
    assert tickwire("journal", "dump", tmp_path / "out", "--type", "cancel").stdout.count("\n") == 1


def test_bars_killed_at_random_on_the_real_days_ends_with_what_the_statement_has(tmp_path):
    days = [shared(f"data/ticks/ru1901_{day}.csv.gz") for day in (20181011, 20181012)]
    lines = "".join(gzip.decompress(path.read_bytes()).decode() for path in days).splitlines(keepends=True)
    chance, said = random.Random(14), tmp_path / "said"
    with Live(tmp_path) as live, said.open("a") as out:
        live.sections["cluster"].update(order_age=f"{PATIENCE_S}s", journal_size="134217728")
        options = f"front={live.shm('front')} feed={live.shm('ticks')} spin=0 name=bars"
        environment = BARE_ENVIRONMENT | {"PYTHONPATH": str(BUILD / "python"), "TICKWIRE_OPTIONS": options}
        environment |= {"TICKWIRE_ACCOUNT": "A1", "TICKWIRE_SECRET": secret_of("A1")}

        def start():
            size = said.stat().st_size
            command = [sys.executable, "-B", SOURCE / "examples/bars.py", SYMBOL]
            started = subprocess.Popen(command, env=environment, stdout=out)
            wait_for(lambda: started.poll() is not None or said.stat().st_size > size, "the strategy")
            return started

        def heard():
            return {int(number): text for number, text in re.findall(r"^(\d+) (.*)\n", said.read_text(), re.MULTILINE)}

        live.open()
        strategy, kills = start(), 0
        try:
            with live.trader() as watcher:
                for at in range(0, len(lines), 500):  # About four minutes of the market at a time.
                    live.send("".join(lines[at : at + 500]))
                    while watcher.poll(0.005):
                        pass
                    assert strategy.poll() is None
                    if chance.random() < 0.08:
                        strategy.kill()
                        strategy.wait()
                        strategy, kills = start(), kills + 1
                rows = sum(SYMBOL in line for line in lines)
                wait_for(lambda: (now := live.counters())["ticks"] + now["repeats"] == rows, "every row")
                live.admin("halt")
                live.admin("cancel-all")
                live.wait_partition(working_orders=0)
                asked = watcher.refresh()
                last = report_where(watcher, lambda report: report.request == asked)
                wait_for(lambda: last.number in heard(), "the last report")
        finally:
            strategy.kill()
            strategy.wait()
        live.stop()
        reports, statement = heard(), live.accounts()["A1"]
    assert sorted(reports) == list(range(min(reports), max(reports) + 1))
    texts = "\n".join(reports.values())
    orders, trades = set(re.findall(r"order (\d+),.*: sent", texts)), re.findall(r"filled at .* in trade (\S+),", texts)
    assert (len(orders), len(trades), len(set(trades))) == (statement["orders"], statement["fills"], statement["fills"])
    assert reports[last.number].startswith(
        f"balance {statement['balance']:.2f}, available {statement['available']:.2f}"
    )
    assert kills >= 5 and len(trades) >= 5
