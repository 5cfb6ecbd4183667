"""tickwire top and tickwire metrics, against clusters whose figures are known."""

import fcntl
import json
import os
import pty
import random
import re
import select
import signal
import socket
import struct
import subprocess
import termios
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

import pytest
from harness import PROGRAM, SOURCE, promtool, tickwire
from platform_kit import PATIENCE_S, Platform, tick_rows, wait_for
from replicas_kit import live
from trader_kit import FILLED, QUEUED, TICKS_MISSED, TRADES, Trader, log_in

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Samples:
    def __init__(self, text):
        self.text = text
        rows = re.findall(r"^tickwire_(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
        self.rows = [(name, dict(re.findall(r'(\w+)="((?:\\.|[^"])*)"', labels)), float(n)) for name, labels, n in rows]

    def all(self, name, **labels):
        return [value for each, has, value in self.rows if each == name and labels.items() <= has.items()]

    def __call__(self, name, **labels):
        return sum(self.all(name, **labels))


class Exporter:
    def __init__(self, url):
        self.url = url
        self.address = ("127.0.0.1", int(url.split(":")[2].split("/")[0]))

    def scrape(self):
        with DIRECT.open(self.url, timeout=PATIENCE_S) as answer:
            return Samples(answer.read().decode())

    def until(self, condition, what):
        return wait_for(lambda: (samples := self.scrape()) and condition(samples) and samples, what)


@contextmanager
def exporter(platform):
    command = [PROGRAM, "metrics", platform.write(), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield Exporter(server.stderr.readline().split()[-1])
        finally:
            server.terminate()
        assert server.wait(PATIENCE_S) == 0


def top(platform, *more):
    command = [PROGRAM, "top", platform.folder, "--json", "--interval", "100ms", *more]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
    summary = json.loads(done.stdout)
    assert done.returncode == (0 if summary["healthy"] else 1)
    return summary


def top_until(platform, condition, what):
    return wait_for(lambda: (summary := top(platform)) and condition(summary) and summary, what)


def states(summary):
    return {process["name"]: process["state"] for process in summary["processes"]}


def wandering_ticks(count):
    source, price = random.Random(1), 12250
    for row in tick_rows(count):
        price += source.choice((-10, -5, 0, 5, 10))
        yield row.replace("12250,12245,12255", f"{price},{price - 5},{price + 5}")


def test_the_metrics_equal_a_runs_own_figures(tmp_path):
    with Platform(tmp_path) as platform:
        sections = platform.sections
        sections["feed"] |= {"speed": "step", "control": platform.shm("turns")}
        sections["exchange"]["nonsense"] = "20"
        sections["strategy"] = {"account": "A1"}
        platform.write_private("accounts.csv", "id,cash,secret,max_orders\nA1,5000000,secret-of-A1,30\n")
        # The run waits for its ticks until the exporter has found every process.
        (tmp_path / "ticks.csv").unlink()
        os.mkfifo(tmp_path / "ticks.csv")
        with exporter(platform) as metrics:
            assert metrics.scrape().all("process_up") == [0] * 6
            with subprocess.Popen([PROGRAM, "run", platform.file, "--json"], stdout=subprocess.PIPE) as run:
                try:
                    metrics.until(lambda now: len(now.all("process_start_time_seconds")) == 6, "every process")
                    (tmp_path / "ticks.csv").write_text("".join(wandering_ticks(300)))
                    result = json.loads(run.communicate(timeout=PATIENCE_S)[0])
                finally:
                    run.terminate()
            final = metrics.scrape()
    promtool("check", "metrics", input=final.text)
    for key in ("orders", "rejected", "cancels", "fills", "alarms"):
        assert final(f"core_{key}_total") == result[key] > 0, key
    assert final("core_rejections_total", reason="order_limit") == result["rejected"]
    assert final("feed_ticks_total") == final("strategy_ticks_total") == result["ticks"]
    assert (final("exchange_orders_total"), final("exchange_fills_total")) == (result["orders"], result["fills"])
    assert final("latency_seconds_count", span="gateway_to_socket") == result["orders"]
    assert (final("process_up"), final("healthy"), final.all("core_serving")) == (0, 0, [])


def test_nodes_time_each_hop_of_a_strategy_started_by_hand(tmp_path):
    with Platform(tmp_path) as platform, exporter(platform) as metrics:
        platform.sections["cluster"]["order_age"] = f"{PATIENCE_S}s"
        platform.open_market()
        with log_in(platform, more_options=f"feed={platform.sections['feed']['publish']}") as trader:
            trader.call("subscribe", None)
            trader.poll_until(lambda: trader.ticks)
            trader.reach(FILLED, price=TRADES)  # The last event was a tick, so this order counts as its effect.
            for _ in range(4):
                trader.reach(QUEUED)
            assert trader.ask(price=12001).why == "tick"
            spans = {"feed_to_strategy": 1, "strategy": 1, "tick_to_order": 1, "strategy_to_front": 6}
            spans |= {"front_to_core": 6, "core_to_gateway": 5, "gateway_to_socket": 5, "order_path": 5}

            def is_complete(now):
                trader.poll(0)
                counts = {span: now("latency_seconds_count", span=span) for span in spans}
                return counts == spans and now("healthy") and now("core_rejected_total")

            now = metrics.until(is_complete, "every sample")
            summary = top(platform)
        promtool("check", "metrics", input=now.text)
        assert 0 < now("latency_seconds_sum", span="gateway_to_socket") < now("latency_seconds_sum", span="order_path")
        assert now("latency_seconds_sum", span="order_path") < 5 * PATIENCE_S
        assert (summary["totals"]["orders"], summary["rejections"]) == (5, {"tick": 1})
        assert summary["latency_since_start_ns"]["order_path"]["samples"] == 5
        assert summary["latency_ns"]["order_path"] == {"samples": 0, **dict.fromkeys(("p50", "p99", "p99_9", "max"))}
        assert "strategy:A1" in states(summary) and "strategy:A1" not in states(top(platform))

        manual = (SOURCE / "docs" / "watching.md").read_text()
        for name in re.findall(r"^# TYPE tickwire_(\w+)", now.text, re.MULTILINE):
            assert f"`{name}`" in manual


def test_a_paused_replica_lags_and_a_killed_one_is_down_until_it_is_back(tmp_path):
    with live(tmp_path, hosts_with_standbys="a", failure_timeout="1s") as platform, exporter(platform) as metrics:
        platform.open_market()
        metrics.until(lambda now: now("healthy"), "a healthy cluster")
        primary = platform.wait_healthy()["partitions"][0]["primary"]
        backup = "core-c" if primary != "core-c" else "core-b"
        platform.signal(backup, signal.SIGSTOP)

        def shows_lag(now):
            return now.all("replica_in_sync", replica=backup) == [0] and now("replica_lag_records", replica=backup) > 0

        now = metrics.until(shows_lag, "the lag")
        assert (now("process_state", process=backup, state="frozen"), now("process_up", process=backup)) == (1, 0)
        assert (now("healthy"), now.all("core_epoch", process=backup)) == (0, [])
        screen = tickwire("top", platform.file, "--interval", "100ms", status=1).stdout
        assert re.search(rf"{backup} +frozen .* lag [1-9]\d*, not in sync", screen)
        assert "\x1b" not in screen

        platform.kill(backup)
        assert metrics.scrape()("process_state", process=backup, state="down") == 1
        assert f"process {backup} is not running on this host" in top(platform)["problems"]
        assert list(states(top(platform, "--process", "front-a"))) == ["front-a"]
        platform.start(backup)
        later = metrics.until(lambda now: now("healthy"), "the replica to be back")
        assert later("process_start_time_seconds", process=backup) > now("process_start_time_seconds", process=backup)


def test_a_feed_gap_is_counted_with_its_ticks(tmp_path):
    with Platform(tmp_path, ticks=20000) as platform:
        ticks = platform.shm("ticks")
        platform.sections["feed"] |= {"publish": f"{ticks}?history=64", "speed": "150"}
        platform.open_market()
        with log_in(platform, more_options=f"feed={ticks}") as trader:
            trader.call("subscribe", None)
            trader.poll_until(lambda: trader.ticks)
            before = top(platform)["totals"]["ticks"]
            top_until(platform, lambda now: now["totals"]["ticks"] > before + 1000, "the ring to be lapped")
            trader.poll_until(lambda: trader.flags == TICKS_MISSED)

            def totals():
                trader.poll(0)
                return (now := top(platform)["totals"])["lost_ticks"] and now

            assert wait_for(totals, "the gap")["feed_gaps"] >= 1


def test_a_commands_strategy_has_its_sections_name_and_odd_accounts_stay_text(tmp_path):
    with Platform(tmp_path) as platform:
        script = (
            "import time, trader_kit as k; t = k.Trader(k.os.environ['TICKWIRE_OPTIONS']).login('A1'); time.sleep(600)"
        )
        command = f'cd {SOURCE}/tests/system && exec /usr/bin/python3 -B -c "{script}"'
        platform.sections["strategy mine"] = {"account": "A1", "command": json.dumps(command)}
        platform.start()
        with Trader(f"front={platform.shm('front')}") as trader:
            with suppress(OSError):
                trader.login('a"}\\\n\x1b[2J')
            summary = top_until(platform, lambda now: states(now)["mine"] == "frozen", "a strategy that never polls")
            text = tickwire("metrics", platform.file, "--once").stdout
        assert 'strategy:a"}\\??[2J' in states(summary) and "strategy:A1" not in states(summary)
        assert r'process="strategy:a\"}\\??[2J"' in text
        assert Samples(text)("front_refused_logins_total") == 1
        promtool("check", "metrics", input=text)


@pytest.mark.parametrize("ending", ["q", signal.SIGTERM, signal.SIGINT])
def test_the_screen_gives_the_terminal_back(tmp_path, ending):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    before, seen = termios.tcgetattr(theirs), bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 65536))
        return text in seen

    with Platform(tmp_path) as platform:
        command = [PROGRAM, "top", platform.write(), "--interval", "100ms"]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, env={"TERM": "xterm"}) as viewer:
            try:
                wait_for(lambda: shows(b"order path"), "the screen")
                assert termios.tcgetattr(theirs) != before
                os.write(ours, b"q") if ending == "q" else viewer.send_signal(ending)
                wait_for(lambda: shows(b"\x1b[?1049l"), "the old screen")
                assert viewer.wait(PATIENCE_S) == (0 if ending == "q" else -ending)
            finally:
                viewer.kill()
    assert termios.tcgetattr(theirs) == before
    os.close(ours)
    os.close(theirs)


def test_the_server_refuses_what_it_should_and_goes_on(tmp_path):
    def is_closed(connection):
        with suppress(ConnectionError):
            return connection.recv(1) == b""
        return True

    with Platform(tmp_path) as platform, exporter(platform) as metrics:
        for url, data, status in ((metrics.url + "x", None, 404), (metrics.url, b"", 405)):
            with pytest.raises(urllib.error.HTTPError) as refusal:
                DIRECT.open(url, data, timeout=PATIENCE_S)
            assert refusal.value.code == status
        with ExitStack() as stack:
            idle = [stack.enter_context(socket.create_connection(metrics.address, PATIENCE_S)) for _ in range(20)]
            assert is_closed(idle[-1])

        def answers():
            with suppress(OSError):
                return metrics.scrape().all("healthy") == [0]

        wait_for(answers, "room for a scrape")
        taken = tickwire("metrics", platform.file, "--listen", f"127.0.0.1:{metrics.address[1]}", status=2)
        assert "cannot listen on 127.0.0.1" in taken.stderr
        assert "not host:port" in tickwire("metrics", platform.file, "--listen", "9477", status=2).stderr
        assert "nearest is 'core'" in tickwire("top", platform.file, "--process", "cor", status=2).stderr
        assert "--interval is from" in tickwire("top", platform.file, "--interval", "1ms", status=2).stderr


def test_each_alert_fires_and_a_process_on_another_host_raises_none(tmp_path):
    rules = SOURCE / "share" / "prometheus" / "tickwire-trading.rules.yml"
    good_then_bad = {
        'process_up{process="core",instance="a"}': "1x10 0x10",
        'process_up{process="core",instance="b"}': "0x21",
        'core_serving{partition="0",process="core"}': "1x10 stale",
        'core_serving{partition="0",process="backup"}': "0x21",
        "replica_in_sync": "1x10 0x10",
        "core_bus_alarm": "0x10 1x10",
        "core_problem": "0x10 1x10",
        "core_margin_calls": "0x10 2x10",
        "core_margin_warnings": "0x10 2x10",
        "core_limit_warnings": "0x10 2x10",
        'core_halted{cluster="other"}': "0x10 1x10",
        'core_serving{cluster="other"}': "1x21",
        "venue_logged_on": "1x10 0x10",
        "core_alarms_total": "3x10 4x10",
        "strategy_feed_gaps_total": "0x10 1x10",
        "feed_source_silent": "0x10 1x10",
    }
    series = [{"series": f"tickwire_{name}", "values": values} for name, values in good_then_bad.items()]
    every = [
        {"labels": f'{{alertname="{name}"}}', "value": 1} for name in re.findall(r"alert: (\w+)", rules.read_text())
    ]
    firing = 'group by (alertname) (ALERTS{alertstate="firing"})'
    checks = [{"expr": firing, "eval_time": at, "exp_samples": names} for at, names in (("9m", []), ("14m", every))]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": tests}))
    promtool("test", "rules", tmp_path / "test.yml")
