"""The trader API from Python: exact numbers, and strategies under `tickwire run`."""

import decimal
import errno
import pickle
import random
import shlex
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from harness import BUILD, SOURCE, tickwire
from platform_kit import PATIENCE_S, SYMBOL, Platform, secret_of, wait_for
from python_kit import BARE_ENVIRONMENT, tw

BUY, OPEN = tw.Side.BUY, tw.Offset.OPEN
to_price, from_price = tw._values.to_price, tw._values.from_price


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("platform"), accounts=("A1", "A2", "A3")) as made:
        made.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        yield made.open_market()


def log_in(platform, account, options=""):
    trader = tw.Trader(f"front={platform.shm('front')} {options}")
    trader.login(account, secret_of(account), PATIENCE_S)
    return trader


def first(trader, kind, **wanted):
    for event in iter(lambda: trader.poll(PATIENCE_S), None):
        if isinstance(event, kind) and all(getattr(event, name) == value for name, value in wanted.items()):
            return event
    pytest.fail(f"no {kind.__name__} with {wanted} came")


def test_prices_are_exact_whatever_their_type():
    dice = random.Random(1)
    with decimal.localcontext(prec=3):
        for units in [0, 1, -1, 10**13 // 100, *(dice.randrange(-(10**10), 10**10) for _ in range(2000))]:
            price = from_price(units)
            assert [to_price(each) for each in (price, str(price), float(price))] == [units] * 3
        assert to_price(from_price(2**63 - 1)) == 2**63 - 1
        assert str(tw._values.from_money(-123456705)) == "-1234567.05"
    assert [to_price(each) for each in (12345, 12345.0, 0.1 + 0.2, 12910.000000000002, "1e3", Decimal("0e-99"))] == [
        *(123450000, 123450000, 3000, 129100000, 10000000, 0)
    ]
    assert [str(from_price(units)) for units in (122500000, 38125000, 0, -(2**63))] == ["12250", "3812.5", "0", "None"]


def test_an_order_that_c_would_misread_is_refused_and_not_sent(platform):
    inexact = [1 / 3, 12000.00004, float("nan"), float("inf"), 1e14, "12000.00001", "12,000", "NaN", "1e-999999999"]
    cases = [({"price": price}, ValueError) for price in [*inexact, Decimal("12000." + "0" * 40 + "1")]]
    cases += [({"price": price}, OverflowError) for price in (2**64 + 12000, -(2**63), "1e999999999")]
    cases += [({"price": price}, TypeError) for price in (None, True, b"12000")]
    cases += [({"lots": 2**32 + 1}, OverflowError), ({"lots": 1.5}, TypeError), ({"lots": True}, TypeError)]
    cases += [({"symbol": SYMBOL + "\0x"}, ValueError), ({"symbol": None}, TypeError), ({"symbol": "x" * 16}, OSError)]
    cases += [({"side": OPEN, "offset": BUY}, TypeError), ({"side": tw.Side(2**32 + 1)}, OverflowError)]
    cases += [({"flags": tw.OrderFlags(2**32)}, OverflowError)]
    with log_in(platform, "A1") as trader:
        before = trader.refresh()
        for change, kind in cases:
            with pytest.raises(kind):
                trader.order(**{"symbol": SYMBOL, "side": BUY, "offset": OPEN, "lots": 1, "price": 12000, **change})
        for order in (-1, 2**64 + 1):
            with pytest.raises(OverflowError):
                trader.cancel(order)
        assert trader.refresh() == before + 1
    for call in (trader.poll, trader.funds, trader.refresh, trader.arm, trader.login, lambda: trader.position("x")):
        with pytest.raises(ValueError, match="the trader is closed"):
            call()


def test_a_round_trip_in_yuan(platform):
    with log_in(platform, "A2", f"feed={platform.shm('ticks')}") as trader:
        trader.subscribe(SYMBOL)
        tick = first(trader, tw.Tick)
        assert (tick.symbol, tick.bid, tick.ask, tick.lower_limit, tick.stale) == (SYMBOL, 12245, 12255, 11500, False)
        fill = first(trader, tw.Report, order=trader.order(SYMBOL, BUY, OPEN, 2, tick.ask), done=True)
        assert (fill.kind, fill.state, fill.side) == (tw.ReportKind.FILL, tw.OrderState.FILLED, BUY)
        assert (fill.fill_lots, fill.fill_price, repr(fill.funds.fees)) == (2, 12255, "Decimal('6.00')")
        assert (trader.funds(), trader.position(SYMBOL)) == (fill.funds, tw.Position(2, 0, 0, 0, 0, 0))
        assert pickle.loads(pickle.dumps(fill)) == fill
        refusal = first(trader, tw.Report, order=trader.order(SYMBOL, BUY, OPEN, 1, 12002.0))
        assert (refusal.reason, refusal.done, refusal.fill_price) == (tw.Reason.TICK, True, None)
        assert "buy open 1 ru1901 at 12002: rejected (tick)" in str(refusal)
        odd = first(trader, tw.Report, order=trader.order(SYMBOL, tw.Side(7), OPEN, 1, 12000))
        assert (odd.reason, odd.side, f"{odd.side}") == (tw.Reason.INVALID, 7, "unknown_7")
        answer = first(trader, tw.Report, request=trader.refresh())
        assert (answer.state, answer.side, answer.price, answer.done) == (None, None, None, False)


def test_a_failed_login_says_why(platform):
    with tw.Trader(f"front={platform.shm('front')}") as trader, pytest.raises(PermissionError, match="wrong account"):
        trader.login("A1", secret_of("A2"))
    with tw.Trader(f"front={platform.shm('nobody')}") as trader:
        for timeout, code in ((0.01, errno.ETIMEDOUT), (0, errno.EAGAIN)):
            with pytest.raises(OSError, match="no answer to the login of A1") as caught:
                trader.login("A1", secret_of("A1"), timeout)
            assert caught.value.errno == code


def test_one_thread_orders_while_another_waits_and_an_interrupt_loses_no_report(platform, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with ThreadPoolExecutor() as threads, log_in(platform, "A3") as trader:
        first(trader, tw.Report, request=trader.refresh())
        waiting = threads.submit(trader.poll, PATIENCE_S)
        wait_for(lambda: trader._guard._sleepers, "the wait to begin")
        order = trader.order(SYMBOL, BUY, OPEN, 1, 12000)
        sent = waiting.result()
        assert (sent.order, sent.state) == (order, tw.OrderState.SENT)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(tw._trader, "read_report", interrupt)
            trader.poll(PATIENCE_S)
        assert not trader.arm() and trader.poll(0).number == sent.number + 1


def statement(folder, strategy, *options):
    command = ("run", "--strategy", strategy, "--limit", 400, "--dir", folder, *options)
    done = tickwire(*command, env=BARE_ENVIRONMENT, cwd=SOURCE, timeout=PATIENCE_S)
    assert "Reconciled:" in done.stdout
    return tickwire("statement", folder, "--json").stdout, next(
        line for line in done.stderr.splitlines() if line.startswith("balance")
    )


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    result = statement(tmp_path_factory.mktemp("twin") / "run", shlex.quote(str(BUILD / "examples/strategy")))
    assert "balance 5000000.00" not in result
    return result


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_the_example_gives_the_statement_of_its_twin_in_c(twin, tmp_path, transport):
    assert len((SOURCE / "examples/strategy.py").read_text().splitlines()) <= 30
    assert statement(tmp_path / "run", "examples/strategy.py", "--transport", transport) == twin


OWN_LOOP = """
import select
def events(trader):
    while True:
        if trader.arm():
            select.select([trader], [], [])
        try:
            yield from filter(None, [trader.poll(0)])
        except BrokenPipeError:
            return
"""
ASYNCIO = """
import asyncio
def events(trader):
    loop = asyncio.new_event_loop()
    while event := loop.run_until_complete(anext(trader, None)):
        yield event
"""


@pytest.mark.parametrize("loop", [OWN_LOOP, ASYNCIO], ids=["select", "asyncio"])
def test_step_mode_gives_that_statement_in_the_strategys_own_loop_too(twin, tmp_path, loop):
    example = (SOURCE / "examples/strategy.py").read_text()
    assert "in trader:" in example
    script = tmp_path / "my loop.py"
    script.write_text(loop + example.replace("in trader:", "in events(trader):"))
    assert statement(tmp_path / "run", shlex.quote(str(script))) == twin
