"""'tickwire inspect' on saved hosts and loopback peers, and its outputs under the real promtool and Zabbix agent."""

import contextlib
import json
import os
import random
import re
import socket
import struct
import subprocess
import threading
import time

import pytest
from fabric_kit import Plan, ids, saved_tree
from harness import BUILD, PROGRAM, SOURCE, promtool, tickwire, tickwire_json, wait_for
from ibsim import Fabric, program

SHARE = SOURCE / "share"
AWKWARD = 'x<i>"\\{$A}$(id)'
ANY_SPEED = ["--tolerance", 100000]


class Host:
    """A saved host that has little more than ports, and the folder where its inspections keep their state."""

    def __init__(self, folder):
        self.root, self.state = folder / "root", folder / "state"
        self.options = ["inspect", "--root", self.root, "--state", self.state]
        self.count(symbol_error=7, link_downed=0, port_rcv_data=1)
        self.write("proc/sys/kernel/random/boot_id", "first")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{text}\n")

    def count(self, device="mlx5_0", **counters):
        port = f"sys/class/infiniband/{device}/ports/1"
        self.write(f"{port}/state", "4: ACTIVE")
        for name, value in counters.items():
            self.write(f"{port}/counters/{name}", value)

    def inspect(self, *options, status=0):
        return tickwire_json(*self.options, "--skip", "host", *options, status=status)

    def start(self):
        """The first run only reads the counters. The saved fabric gives it something to judge."""
        (self.root / "fabric").write_text(saved_tree(2, 2, 2))
        return self.inspect("--fabric", self.root / "fabric")


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def responder(query=""):
    with running(PROGRAM, "inspect", "--listen", f"tcp://127.0.0.1:0{query}", stderr=subprocess.PIPE) as process:
        yield int(process.stderr.readline().split()[-1])


@pytest.fixture
def port():
    with responder() as number:
        yield number


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def peer(name, number):
    return ["--peer", f"{name}=tcp://127.0.0.1:{number}"]


def statuses(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def rises(report):
    return {row["counter"]: row["rise"] for row in report["counters"]}


def test_the_host_check_is_the_doctor(host):
    doctor = tickwire_json("doctor", "--root", host.root, status=1)["findings"]
    report = tickwire_json(*host.options, status=1)
    assert [{**finding, "check": "host"} for finding in doctor] == report["findings"]
    assert list(statuses(report).values()) == ["failed", "skipped", "skipped", "skipped", "skipped"]


def test_only_a_rise_in_errors_fails(host):
    assert statuses(host.start())["counters"] == "skipped"
    host.count(port_rcv_data=999)
    assert statuses(host.inspect())["counters"] == "passed"
    host.count(symbol_error=12)
    report = host.inspect(status=1)
    assert (ids(report), rises(report)) == (["counter_rose"], {"symbol_error": 5})
    assert report["findings"][0]["subject"] == "mlx5_0/1 symbol_error"
    assert host.inspect()["findings"] == []


def test_cleared_counters_count_from_zero(host):
    host.start()
    host.count(symbol_error=2)
    assert rises(host.inspect(status=1)) == {"symbol_error": 2}
    host.write("proc/sys/kernel/random/boot_id", "second")
    assert rises(host.inspect(status=1)) == {"symbol_error": 2}
    host.count(symbol_error=0)
    assert ids(host.inspect()) == ["counter_cleared"]


def test_a_full_or_unreadable_counter_is_never_quiet(host):
    host.start()
    host.count(symbol_error="N/A (no PMA)")
    assert ids(host.inspect()) == ["counter_change_unknown"]
    host.count(symbol_error=8, link_downed=255)
    assert rises(host.inspect(status=1)) == {"symbol_error": 1, "link_downed": 255}
    assert ids(host.inspect(status=1)) == ["counter_saturated"]


@pytest.mark.parametrize("text", ["", '{"version": 1, "coun', '{"version": 1, "counters": {"a": "b"}}'])
def test_a_damaged_state_is_reported_and_kept(host, text):
    host.start()
    (host.state / "counters.json").write_text(text)
    assert ids(host.inspect(status=1)) == ["state_damaged"]
    assert (host.state / "counters.json.damaged").read_text() == text
    assert host.inspect()["ok"]


def test_a_newer_state_is_left_alone(host):
    host.start()
    (host.state / "counters.json").write_text('{"version": 2}')
    assert "version 2" in host.inspect(status=1)["findings"][0]["message"]
    assert (host.state / "counters.json").read_text() == '{"version": 2}'


def test_the_live_fabric_and_its_managers(tmp_path):
    plan = Plan(tmp_path, 4)
    options = ["inspect", "--skip", "host", "--skip", "counters", "--plan", plan.folder]
    options += ["--master", plan.folder, "--standby", plan.folder / "standby"]
    with Fabric(tmp_path, plan.topology) as fabric:
        plan.start_managers(fabric)
        found = statuses(fabric.tickwire_json(plan.master, *options))
        assert (found["fabric"], found["managers"]) == ("passed", "passed")
        fabric.set_counter("gateway3", 1, "SymbolErrorCounter", 9)
        plan.edit("standby/opensm.conf", "^qos TRUE", "qos FALSE")
        assert {*ids(fabric.tickwire_json(plan.master, *options, status=1))} == {"counter_errors", "managers_differ"}


def test_what_cannot_be_read_hides_nothing_else(host, tmp_path):
    host.start()
    host.count(symbol_error=8)
    absent = tmp_path / "absent"
    report = host.inspect("--fabric", absent, "--master", absent, "--standby", absent, status=1)
    assert ids(report) == ["check_incomplete", "counter_rose", "unreadable"]
    host.count(symbol_error=9)
    done = tickwire(*host.options, "--html", absent / "a.html", "--prometheus", tmp_path / "a.prom", status=2)
    assert "a.html" in done.stderr
    assert 'counter="symbol_error"} 1' in (tmp_path / "a.prom").read_text()


@contextlib.contextmanager
def slow_path(number, delay_s):
    """Relays one connection to the port, and holds up what comes back."""

    def copy(source, sink, pause_s):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                time.sleep(pause_s)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay():
        with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", number)) as far:
            threading.Thread(target=copy, args=(near, far, 0), daemon=True).start()
            copy(far, near, delay_s)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield listener.getsockname()[1]


def test_a_peer_is_held_to_its_own_baseline(host, port):
    assert ids(host.inspect(*peer("a", port), status=1)) == ["baseline_missing"]
    [recorded] = host.inspect(*peer("a", port), "--record", "delivery")["peers"]
    assert 0 < recorded["p50_ns"] <= recorded["p99_ns"] <= recorded["max_ns"]
    report = host.inspect(*peer("a", port), *peer("b", port), *ANY_SPEED, status=1)
    assert [row["status"] for row in report["peers"]] == ["passed", "failed"]
    assert report["peers"][0]["baseline_p50_ns"] == recorded["p50_ns"]
    with slow_path(port, 0.02 + 2 * recorded["p50_ns"] / 1e9) as slow:
        report = host.inspect(*peer("a", slow), "--timeout", "60s", status=1)
    assert ids(report) == ["baseline_regressed"]
    assert report["peers"][0]["p50_ns"] >= 20e6


def test_a_peer_that_does_not_answer_fails_whatever_is_accepted(host, port, closed_port):
    accept = ["--accept", "peer_unreachable", "--accept", "baseline_missing"]
    with socket.create_server(("127.0.0.1", 0)) as mute:
        peers = [*peer("gone", closed_port), *peer("mute", mute.getsockname()[1])]
        report = host.inspect(*peers, *accept, "--timeout", "100ms", status=1)
    assert (ids(report), report["errors"]) == (["peer_unreachable"] * 2, 2)
    assert [(row["up"], "p50_ns" in row) for row in report["peers"]] == [(False, False)] * 2
    assert host.inspect(*peer("a", port), *accept)["peers"][0]["status"] == "passed"


def test_the_responder_serves_many_and_outlives_bad_callers(host, tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    query = f"?key_file={tmp_path / 'key'}"
    with responder(query) as number, socket.create_connection(("127.0.0.1", number)) as stray:
        stray.sendall(b"GET / HTTP/1.0\r\n\r\n" * 20)
        assert ids(host.inspect(*peer("keyless", number), status=1)) == ["peer_unreachable"]
        command = [PROGRAM, *host.options, "--skip", "host", "--skip", "counters", "--accept", "baseline_missing"]
        command += [*peer("a", f"{number}{query}"), "--timeout", "60s"]
        callers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
        assert [caller.wait() for caller in callers] == [0] * 4


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--peer", "a b=shm://x"], "NAME=URL"),
        (["--peer", "shm://x?wait=spin"], "NAME=URL"),
        (["--peer", "a=shm://x", "--peer", "a=shm://y"], "two peers"),
        (["--record", "weekly"], "needs a --peer"),
        (["--master", "x"], "go together"),
        (["--skip", "doctor"], "is not host"),
        (["--skip", "host", "--skip", "counters"], "nothing was inspected"),
        (["--timeout", "0"], "--timeout"),
        (["--listen", "shm://x"], "alone"),
        (["--item", "ok"], "alone"),
    ],
)
def test_bad_usage(host, options, says):
    assert says in tickwire(*host.options, *options, status=2).stderr


@pytest.fixture
def outputs(host, port, closed_port, tmp_path):
    """The files of an inspection that has one of everything, on a device with an awkward name."""
    host.count(AWKWARD, symbol_error=0)
    host.inspect(*peer("near", port), "--record", "delivery")
    host.count(AWKWARD, symbol_error=3)
    options = [*peer("near", port), *peer("gone", f"{closed_port}?connect_timeout=50ms"), *ANY_SPEED]
    options += ["--html", "report.html", "--prometheus", "tickwire.prom", "--zabbix", "zabbix.json"]
    screen = tickwire(*host.options, *options, status=1, cwd=tmp_path).stdout
    assert screen.startswith("FAILED")
    assert len(screen.splitlines()) <= 24
    return tmp_path


def test_the_page_stands_alone(outputs):
    page = (outputs / "report.html").read_text()
    assert "x&#60;i&#62;&#34;\\{$A}$(id)/1" in page
    assert "peer_unreachable" in page
    assert not re.search(r"<i>|<script|\b(src|href)=|url\(|@import", page)


def test_prometheus_takes_the_metrics_and_each_rule_fires(outputs):
    metrics, rules = (outputs / "tickwire.prom").read_text(), SHARE / "prometheus" / "tickwire.rules.yml"
    promtool("check", "metrics", input=metrics)
    promtool("check", "rules", rules)
    samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if line[0] != "#")
    assert 0 < float(samples['tickwire_peer_round_trip_median_seconds{peer="near"}']) < 5
    samples["tickwire_inspect_last_run_timestamp_seconds"] = 0  # promtool's clock starts at 0
    samples['tickwire_finding{id="port_down",severity="error"}'] = 1
    series = [{"series": name, "values": f"{value}+0x160 stale"} for name, value in samples.items()]

    def firing(at, *names):
        expected = [{"labels": f'{{alertname="Tickwire{name}"}}', "value": 1} for name in names]
        return {"expr": 'group by (alertname) (ALERTS{alertstate="firing"})', "eval_time": at, "exp_samples": expected}

    found = ["Error", "Warning", "PeerDown"]
    checks = [firing("12h", *found), firing("13h", *found, "InspectionLate"), firing("14h", "InspectionMissing")]
    tests = [{"interval": "5m", "input_series": series, "promql_expr_test": checks}]
    (outputs / "test.yml").write_text(
        json.dumps({"rule_files": [str(rules)], "evaluation_interval": "5m", "tests": tests})
    )
    promtool("test", "rules", outputs / "test.yml")


def free_agent_port():
    """The agent takes no port above 32767, so the kernel cannot choose one."""
    while True:
        with contextlib.suppress(OSError), socket.socket() as trial:
            trial.bind(("127.0.0.1", random.randrange(20000, 32768)))
            return trial.getsockname()[1]


@contextlib.contextmanager
def zabbix_agent(folder):
    number, log = free_agent_port(), folder / "agent.log"
    ours = (SHARE / "zabbix" / "tickwire.conf").read_text().replace("/var/lib/tickwire-inspect", str(folder))
    (folder / "agent.conf").write_text(
        f"ListenIP=127.0.0.1\nListenPort={number}\nServer=127.0.0.1\nHostname=test\nStartAgents=1\nAllowRoot=1\n"
        f"Timeout=30\nLogFile={log}\nPidFile={folder}/agent.pid\n{ours}"
    )

    def get(key):
        with socket.create_connection(("127.0.0.1", number)) as agent:
            agent.sendall(b"ZBXD\1" + struct.pack("<Q", len(key)) + key.encode())
            return agent.makefile("rb").read()[13:].decode()

    log.touch()
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    with running(program("zabbix_agentd"), "-f", "-c", folder / "agent.conf", env=environment):
        wait_for(lambda: "[listener #1]" in log.read_text(), "the Zabbix agent")
        yield get


def test_the_zabbix_agent_returns_every_item_of_the_template(outputs, host):
    template = (SHARE / "zabbix" / "template.yaml").read_text()
    keys = re.findall(r"key: '(.*)'", template)
    assert set(re.findall(r"/Tickwire/(.*?\])", template)) <= set(keys)
    with zabbix_agent(outputs) as get:
        found = {row["{#ID}"]: row for row in json.loads(get("tickwire.inspect[findings]"))}
        assert found["counter_rose"]["{#SUBJECT}"] == 'x<i>"\\($A)$(id)/1 symbol_error'
        assert json.loads(get("tickwire.inspect[peers]")) == [{"{#PEER}": "near"}, {"{#PEER}": "gone"}]
        rose, gone = (found[name]["{#KEY}"] for name in ("counter_rose", "peer_unreachable"))
        for key in keys:
            answer = get(key.replace("{#KEY}", rose).replace("{#PEER}", "near"))
            assert re.match(r"It rose by 3 " if "message" in key else r"\d+$|\[", answer), (key, answer)
        assert [get(f"tickwire.finding[{key},severity]") for key in (rose, gone)] == ["1", "2"]
        assert [get(f"tickwire.peer[{name},up]") for name in ("near", "gone")] == ["1", "0"]
        assert "no value" in get("tickwire.peer[gone,p50_ns]")
        assert get("tickwire.inspect[ok]") == "0"
        host.inspect("--zabbix", outputs / "zabbix.json")
        assert (get("tickwire.inspect[ok]"), get(f"tickwire.finding[{rose},severity]")) == ("1", "0")


def test_systemd_takes_the_units(tmp_path):
    for unit in [*SHARE.glob("systemd/tickwire-inspect.*"), SHARE / "systemd/tickwire-probe.service"]:
        (tmp_path / unit.name).write_text(unit.read_text().replace("ExecStart=tickwire", f"ExecStart={PROGRAM}"))
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "tickwire-" in done.stderr) == (0, False), done.stderr
