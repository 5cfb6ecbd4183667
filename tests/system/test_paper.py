"""Paper trading: live ticks against a simulator that keeps queues and outlives its process."""

import random
import re
import subprocess

import pytest
from harness import PROGRAM, tickwire, wait_for
from live_kit import HEADER, Live, events, report_where, row
from platform_kit import PATIENCE_S, SYMBOL, live_journals
from python_kit import tw


class Desk:
    def __init__(self, live, trader):
        self.live, self.trader, self.volume, self.filled = live, trader, 0, {}

    def take(self, condition):
        for event in events(self.trader):
            if isinstance(event, tw.Report) and event.order:
                self.filled[event.order] = event.filled_lots
            if condition(event):
                return event
        return None

    def tick(self, traded=0, **quote):
        self.volume += traded
        self.live.send(HEADER + row(self.volume, **quote))
        self.take(lambda event: isinstance(event, tw.Tick))

    def buy(self, price, lots=1):
        """Gives the order once the exchange has answered it, and so has dealt with every tick before."""
        order = self.trader.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, lots, price)
        self.take(lambda each: isinstance(each, tw.Report) and each.order == order and each.state > tw.OrderState.SENT)
        return order

    def filled_lots(self, *orders):
        self.buy(11500)
        return [self.filled[order] for order in orders]

    def restart_exchange(self):
        self.live.kill("exchange")
        self.live.start("exchange")
        self.buy(11500)


@pytest.fixture
def desk(tmp_path):
    with Live(tmp_path) as live:
        live.sections["cluster"]["order_age"] = "0"
        with live.watching() as trader:
            yield Desk(live, trader)


def test_an_unchanged_offer_of_one_lot_fills_one_lot_even_across_a_restart(desk):
    desk.tick(ask_lots=1)
    order = desk.buy(12255, lots=5)
    for _ in range(4):
        desk.tick(ask_lots=1)
    desk.restart_exchange()
    desk.tick(ask_lots=1)
    assert desk.filled_lots(order) == [1]
    desk.tick(ask_lots=3)
    assert desk.filled_lots(order) == [3]
    desk.tick(ask=12260)
    desk.tick(ask_lots=1)
    assert desk.filled_lots(order) == [4]


def test_an_order_waits_its_turn_and_keeps_its_place_across_a_restart(desk):
    desk.tick(bid_lots=50)
    first = desk.buy(12245, lots=3)
    desk.tick(bid_lots=90)  # Those who come later are behind it.
    second = desk.buy(12245, lots=3)
    desk.tick(traded=30, last=12245, bid_lots=60)
    desk.tick(traded=500, last=12255, bid_lots=60)
    assert desk.filled_lots(first, second) == [0, 0]
    desk.restart_exchange()
    desk.tick(bid_lots=60)
    desk.tick(traded=22, last=12245, bid_lots=38)
    assert desk.filled_lots(first, second) == [2, 0]
    desk.tick(bid_lots=4)  # Others have cancelled.
    desk.tick(traded=6, last=12245, bid_lots=9)
    assert desk.filled_lots(first, second) == [3, 1]


def test_kills_of_the_exchange_lose_no_fill_and_double_none(desk):
    chance, orders = random.Random(1), []
    desk.tick(ask_lots=1000)
    for _ in range(4):
        orders += [desk.trader.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, 12255) for _ in range(20)]
        awaited = chance.choice(orders[-20:])
        desk.take(lambda _, awaited=awaited: desk.filled.get(awaited))
        desk.live.kill("exchange")
        desk.live.start("exchange")
    desk.buy(11500)
    while sum(desk.filled.get(order, 0) for order in orders) < len(orders):
        desk.take(lambda _: True)
    assert desk.trader.position(SYMBOL).long_today == len(orders)
    assert desk.live.wait_partition(fills=len(orders))["alarms"] == 0


def test_a_torn_end_of_its_file_is_dropped_and_damage_is_refused(desk):
    desk.tick()
    order = desk.buy(12245)
    desk.live.kill("exchange")
    path = desk.live.folder / "paper.orders"
    whole = path.read_bytes()
    path.write_bytes(whole[:100] + b"?" + whole[101:])
    assert "paper.orders is damaged at byte" in tickwire("node", desk.live.file, "exchange", status=2).stderr
    path.write_bytes(whole + whole[16:60])
    desk.live.start("exchange")
    desk.trader.cancel(order)
    assert report_where(desk.trader, lambda each: each.order == order and each.done).state == tw.OrderState.CANCELLED


def test_init_gives_a_cluster_that_trades_the_pipes_ticks(tmp_path):
    with Live(tmp_path / "files") as live:
        folder = tmp_path / "desk"
        options = ("--paper", "--instruments", live.folder / "instruments.csv", "--port", live.port())
        names = re.findall(r"tickwire node cluster.ini (\S+)", tickwire("init", folder, *options).stdout)
        live.file, live.pipe = folder / "cluster.ini", folder / "ticks.pipe"
        nodes = [subprocess.Popen([PROGRAM, "node", live.file, name]) for name in names]
        volumes = iter(range(0, 10**9, 100))
        try:
            live.wait_status(lambda status: status["partitions"][0]["primary"], "a primary")

            def has_filled():
                live.send(HEADER + row(next(volumes), last=12245))
                return live.status()["partitions"][0]["fills"]

            wait_for(has_filled, "a fill of the built-in strategy")
        finally:
            for node in nodes:
                node.terminate()
            assert [node.wait(PATIENCE_S) for node in nodes] == [0] * len(nodes)
    assert not live_journals(folder)
