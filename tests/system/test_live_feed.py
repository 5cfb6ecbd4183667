"""A live feed, with each kind of source, as an operator and a strategy see it."""

import datetime as dt
import os
import socket
import sys
import threading
import time
from decimal import Decimal

import pytest
from harness import BUILD, tickwire, wait_for
from live_kit import HEADER, Live, report_where, row, ticks
from platform_kit import PATIENCE_S, SYMBOL, secret_of
from python_kit import tw

BEIJING = dt.timezone(dt.timedelta(hours=8))
HOUR_NS = 3600 * 10**9


@pytest.fixture
def live(tmp_path):
    with Live(tmp_path) as made:
        yield made


def volumes(trader, count):
    return [tick.volume for tick in ticks(trader, count)]


def test_each_row_of_a_pipe_goes_out_at_once_with_no_speed_and_no_simulator(live):
    del live.sections["source pipe"], live.sections["exchange"]
    live.sections["cluster"]["clock"] = "wall"
    live.sections["feed"]["ticks"] = live.pipe.name
    os.mkfifo(live.pipe)
    with live.watching() as trader, open(live.pipe, "w", buffering=1) as pipe:
        pipe.write(HEADER)
        for volume in range(1, 4):
            before_ns = time.time_ns()
            pipe.write(row(volume, before_ns))
            (tick,) = ticks(trader, 1)
            assert (tick.volume, tick.time_ns, tick.stale, tick.bid) == (volume, before_ns, False, 12245)
            assert before_ns <= tick.received_ns <= time.time_ns()


def test_an_order_on_the_very_first_tick_meets_its_price_limits_and_its_quote(live):
    with live.watching() as trader:
        live.wait_status(lambda status: all(v["logged_on"] for v in status["partitions"][0]["venues"]), "a logon")
        live.send(HEADER + row(1))
        (tick,) = ticks(trader, 1)
        wild = trader.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, tick.upper_limit + 5)
        good = trader.order(SYMBOL, tw.Side.BUY, tw.Offset.OPEN, 1, tick.ask, tw.OrderFlags.FAK)
        assert report_where(trader, lambda each: each.order == wild).reason == tw.Reason.PRICE_LIMIT
        assert report_where(trader, lambda each: each.order == good and each.done).filled_lots == 1


def test_a_live_feed_never_settles(live):
    rows = [row(1, "2018-10-12 14:59:59"), row(2, "2018-10-12 21:00:01"), row(3, "2018-10-15 21:00:01")]
    with live.watching() as trader:
        live.send(HEADER + "".join(rows))
        assert [tick.trading_day for tick in ticks(trader, 3)] == [20181012, 20181015, 20181016]
    live.stop()
    assert {"settle", "settle_price", "clock"} & {each["type"] for each in live.records()} == set()


def test_writers_come_and_go_and_a_bad_line_costs_only_itself(live):
    now = dt.datetime.now(BEIJING)
    with live.watching() as trader:
        live.send(row(1) + "\ufeff" + HEADER.replace("\n", "\r\n") + row(2))
        live.send(f'"open quote\n{SYMBOL},soon,1\n{"x" * 100_000}\n\n# a comment\n{HEADER}{row(3)}')
        live.send(row(4))
        later = now + dt.timedelta(seconds=30)
        live.send(f"Volume;LastPrice;UpdateTime;InstrumentID\n5;12255;{later:%H:%M:%S};{SYMBOL.upper()}\n")
        *first, last = ticks(trader, 4)
    assert [tick.volume for tick in first] == [2, 3, 4]
    assert (last.symbol, last.volume, last.last, last.time_ns) == (SYMBOL, 5, 12255, int(later.timestamp()) * 10**9)
    live.wait_counters(ticks=4, bad_ticks=4)
    live.wait_log("feed", "ticks.pipe")


def test_the_first_copy_wins_and_a_dead_source_is_an_alarm_and_costs_nothing(live):
    url = f"tcp://127.0.0.1:{live.port()}"
    live.sections["source own"] = {"listen": url, "key_file": "cluster.key", "silence": "200ms"}
    live.sections["source pipe"]["silence"] = "3600s"
    with live.watching() as trader, tw.Source(f"{url}?key_file={live.folder}/cluster.key") as source:
        stamps = [time.time_ns() + i for i in range(4)]

        def give(volume, stamp_ns):
            quotes = {"bids": [(12245, 50)], "asks": [(12255, 50)]}
            assert source.send(SYMBOL, stamp_ns, 12250, volume=volume, timeout=PATIENCE_S, **quotes)

        give(0, stamps[0] - 6 * HOUR_NS)  # A login's snapshot.
        give(1, stamps[1])
        assert volumes(trader, 1) == [1]
        live.send(HEADER + row(1, stamps[1]) + row(2, stamps[2]))
        assert volumes(trader, 1) == [2]
        give(2, stamps[2])
        live.wait_counters(repeats=2, snapshots=1)
        source.close()
        live.send(row(3, stamps[3]))
        assert volumes(trader, 1) == [3]
    live.wait_log("feed", "ALARM: source own is silent")
    expected = [{"name": "pipe", "silent": False, "first_ticks": 2}, {"name": "own", "silent": True, "first_ticks": 1}]
    live.wait_counters(sources=expected)
    assert "source own gives no ticks" in tickwire("top", live.file, "--json", status=1).stdout


def test_a_program_sends_whole_ticks_and_outlives_a_restart_of_the_feed(live):
    live.sections["source own"] = {"listen": live.shm("own")}
    bids, asks = [(12245 - 5 * i, 1 + i) for i in range(5)], [(12255.000000000002, 7), (12260, 8)]
    prices = {"open": 12200, "high": "12300", "low": Decimal(12100), "settle": sys.float_info.max}
    with tw.Source(live.shm("own")) as source:
        assert not source.send(SYMBOL, time.time_ns(), 12250, timeout=0.01)
        with live.watching() as trader:
            now = dt.datetime.now(BEIJING)
            source.send(SYMBOL, f"{now:%H:%M:%S.%f}", 12250.0, bids=bids, asks=asks, timeout=PATIENCE_S, **prices)
            (tick,) = ticks(trader, 1)
            assert tick.time_ns // 1000 == round(now.timestamp() * 10**6)
            assert (tick.open, tick.high, tick.low, tick.settle, tick.ask) == (12200, 12300, 12100, None, 12255)
            assert tick.deeper[::3] == (tw.Level(12240, 12260, 2, 8), tw.Level(12225, None, 5, 0))
            live.kill("feed")
            live.start("feed")
            assert source.send(SYMBOL, dt.datetime.now(BEIJING), 12260, timeout=PATIENCE_S)
            (tick,) = ticks(trader, 1)
            assert (tick.last, tick.missed) == (12260, tw.Missed.TICKS)


def test_a_program_with_the_wrong_key_is_told_so(live):
    url = f"tcp://127.0.0.1:{live.port()}"
    live.sections["source own"] = {"listen": url, "key_file": "cluster.key"}
    live.start("feed")
    with tw.Source(f"{url}?key_file={live.folder}/admin.key") as source, pytest.raises(PermissionError):
        source.send(SYMBOL, time.time_ns(), 12250, timeout=PATIENCE_S)


def test_the_example_plugin_connects_again_and_follows_the_instruments_file(live):
    def line(symbol, volume):
        return f"{symbol} {dt.datetime.now(BEIJING):%H:%M:%S.%f} 12250 12245 30 12255 8 {volume}\n"

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        address = f"127.0.0.1:{server.getsockname()[1]}"
        live.sections["source vendor"] = {"plugin": BUILD / "examples/market_plugin.so", "address": address}
        with live.watching() as trader:
            for volume, symbol in (1, SYMBOL), (2, "ru1905"):
                with server.accept()[0] as connection, connection.makefile("rw", buffering=1) as stream:
                    live.list_contracts({SYMBOL, symbol})
                    assert f"subscribe {symbol}\n" in stream
                    stream.write(line(symbol, volume))
                    stream.flush()
                    (tick,) = ticks(trader, 1)
                    assert (tick.symbol, tick.volume, tick.ask_lots, tick.high) == (symbol, volume, 8, None)
    assert "source vendor is down" in live.log("feed")
    assert live.stop("feed") == {"feed": 0}


def test_900_contracts_lose_nothing_and_a_slow_reader_on_a_link_hurts_only_itself(tmp_path):
    symbols = [f"ru{1000 + i}" for i in range(900)]
    rounds = 60  # Half a minute of two ticks a second, as fast as the readers take them.
    with Live(tmp_path, symbols) as live:
        url = live.sections["feed"]["listen"] = f"tcp://127.0.0.1:{live.port()}"
        live.sections["feed"]["listen"] += "?buffer=64K"
        slow = tw.Trader(f"front={live.sections['front']['listen']} feed={url}?buffer=64K spin=0")
        with slow, live.watching(feed=url) as linked:
            slow.login("A2", secret_of("A2"), PATIENCE_S)
            slow.subscribe()
            wait_for(lambda: slow.poll(0.01) is None and live.counters()["readers"] == 2, "two readers")
            live.send(HEADER)
            for volume in range(1, rounds + 1):
                rows = "".join(row(volume, symbol=symbol) for symbol in symbols)
                writer = threading.Thread(target=live.send, args=(rows,))
                writer.start()
                heard = [(tick.symbol, tick.volume, tick.missed) for tick in ticks(linked, len(symbols))]
                writer.join()
                assert heard == [(symbol, volume, tw.Missed.NONE) for symbol in symbols]
            missed = tw.Missed.NONE
            while ((tick := ticks(slow, 1)[0]).symbol, tick.volume) != (symbols[-1], rounds):
                missed |= tick.missed
            assert missed | tick.missed == tw.Missed.TICKS
        assert live.wait_counters(ticks=rounds * len(symbols))["skipped_ticks"] > 0
        live.stop()
        marked = {each["fields"]["symbol"] for each in live.records("tick")}
        assert marked == set(symbols)


def test_history_through_a_pipe_is_stale_where_orders_would_reach_a_real_venue(live):
    del live.sections["exchange"]
    with live.watching() as trader:
        live.send(HEADER + row(1, "2018-10-12 09:00:00") + row(2))
        assert [tick.stale for tick in ticks(trader, 2)] == [True, False]
    live.wait_log("feed", "over a minute from this host's clock")


@pytest.mark.parametrize(
    ("keys", "sentence"),
    [
        ({}, "it needs one of 'plugin', 'pipe', 'listen' and 'multicast'"),
        ({"pipe": "a", "listen": "shm://a"}, "it needs one of"),
        ({"pipe": "a", "address": "b"}, "'address' goes with 'plugin'"),
        ({"listen": "tcp://127.0.0.1:1"}, "it needs 'key_file'"),
        ({"pipe": "a", "exchanges": "NYSE"}, "NYSE"),
        ({"pipe": "accounts.csv"}, "accounts.csv is not a pipe"),
        ({"plugin": BUILD / "examples/venue_plugin.so"}, "is not a market plug-in"),
        ({"plugin": BUILD / "examples/market_plugin.so"}, "did not open: it needs 'address"),
    ],
)
def test_a_source_that_cannot_work_is_refused_at_the_start(live, keys, sentence):
    live.sections["source bad"] = keys
    assert sentence in tickwire("node", live.write(), "feed", status=2).stderr


def test_run_says_that_there_is_nothing_to_replay(live):
    assert "are live" in tickwire("run", live.write(), status=2).stderr


def test_ticks_flow_through_a_failover_and_the_next_primary_gets_their_prices(tmp_path):
    other, cores = "ru1905", ("core-a", "core-b", "core-c")
    with Live(tmp_path, (SYMBOL, other)) as live:
        del live.sections["core"]
        for name in cores:
            live.sections[f"core {name}"] = {
                link: live.shm(f"{name}-{link}") for link in ("listen", "admin", "replicate")
            }
        live.sections["cluster"]["failure_timeout"] = "5s"
        with live.watching() as trader:
            live.wait_healthy()
            live.send(HEADER + row(1))
            assert volumes(trader, 1) == [1]
            first = live.wait_partition(state="trading")["primary"]
            live.kill(first)
            live.send(row(2) + row(3, symbol=other))
            assert volumes(trader, 2) == [2, 3]
            wait_for(lambda: live.status()["partitions"][0]["primary"] not in (None, first), "another primary")

            def is_over_the_limit(symbol):
                order = trader.order(symbol, tw.Side.BUY, tw.Offset.OPEN, 1, 13005, tw.OrderFlags.FAK)
                return report_where(trader, lambda each: each.order == order).reason == tw.Reason.PRICE_LIMIT

            assert is_over_the_limit(SYMBOL)
            wait_for(lambda: is_over_the_limit(other), "the limits that came while there was no primary")
