"""An installed tree, and a user's strategy that is built against it."""

import os
import shlex
import subprocess

import pytest
from harness import BUILD, SOURCE, tickwire, tickwire_json


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and then moved."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "my tools+1")


def build(prefix, source, program):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "tickwire"], env=environment, text=True)
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", source, *shlex.split(flags), "-o", program], check=True)
    return shlex.quote(str(program))


def test_the_example_strategy_gives_the_same_statement_on_every_run(prefix, tmp_path):
    strategy = build(prefix, SOURCE / "examples/strategy.c", tmp_path / "my strategy")
    for name in ("shm", "tcp"):
        command = ("run", "--strategy", strategy, "--limit", 1000, "--dir", tmp_path / name, "--transport", name)
        done = tickwire(*command, executable=prefix / "bin/tickwire")
        assert "Reconciled:" in done.stdout
    (account,) = tickwire_json("statement", tmp_path / "tcp")["accounts"]
    assert account["fills"] > 2 and account["rejected"] == 0
    assert "balance " in done.stderr
    assert tickwire("statement", tmp_path / "shm").stdout == tickwire("statement", tmp_path / "tcp").stdout


def test_the_example_strategy_copes_with_disordered_reports(prefix, tmp_path):
    strategy = build(prefix, SOURCE / "examples/strategy.c", tmp_path / "strategy")
    result = tickwire_json("run", "--strategy", strategy, "--limit", 2000, "--disorder", 100)
    assert (result["reconciled"], result["rejected"]) == (True, 0)


CARELESS = r"""
#include <errno.h>
#include <tickwire/trader.h>

int main(void)
{
    tw_trader *trader;
    tw_trader_event event;
    unsigned seed = 1;
    int result;
    if (tw_trader_open(NULL, &trader) || tw_trader_login(trader, NULL, NULL, -1) || tw_trader_subscribe(trader, NULL))
        return 1;
    while ((result = tw_trader_poll(trader, &event, -1)) > 0) {
        if (!event.tick)
            continue;
        unsigned dice = (seed = seed * 1103515245 + 12345) >> 8;
        int64_t prices[] = {event.tick->bid, event.tick->ask, event.tick->last + 1, event.tick->lower_limit};
        int64_t order = tw_trader_order(trader, dice % 31 ? event.tick->symbol : "no such", 1 + dice / 7 % 2,
                                        dice / 16 % 5, dice / 128 % 4, prices[dice / 512 % 4], dice / 2048 % 4);
        tw_trader_cancel(trader, order - dice % 9);
    }
    tw_trader_close(trader);
    return result != -EPIPE;
}
"""


@pytest.mark.parametrize("options", [(), ("--disorder", 50), ("--speed", "max")])
def test_a_careless_strategy_reconciles_too(prefix, tmp_path, options):
    (tmp_path / "careless.c").write_text(CARELESS)
    strategy = build(prefix, tmp_path / "careless.c", tmp_path / "careless")
    result = tickwire_json("run", "--strategy", strategy, "--limit", 1000, *options)
    assert (result["reconciled"], result["alarms"], result["rejected"] > 100) == (True, 0, True)
