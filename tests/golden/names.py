"""The names that outside scripts rely on: commands, flags, keys, options, JSON keys, metrics and Python's names."""

import enum
import inspect
import json
import re
import subprocess

from capture_kit import pfc, steady_traffic, write_pcap
from harness import BUILD, PROGRAM, SOURCE, tickwire
from host_tree import write_tree
from platform_kit import Platform
from python_kit import tw
from releases import leaves
from test_watch import exporter
from trader_kit import log_in

SCENARIO = "account A1 cash=1000\nexpect account A1 balance=1000\n"


def command_names():
    for command in re.findall(r"^  ([a-z][a-z-]*(?: [a-z-]+)?)  ", tickwire("--help").stdout, re.MULTILINE):
        yield f"command {command}"
        options = tickwire(*command.split(), "--help").stdout.partition("\nOptions:\n")[2].partition("\n\n")[0]
        for flag, value in re.findall(r"^  (--[a-z0-9-]+)( \S)?", options, re.MULTILINE):
            yield f"command {command} {flag}{' VALUE' if value else ''}"


def json_names(command, *args):
    """A check may fail, with status 1: the keys are what counts."""
    done = subprocess.run([PROGRAM, *command.split(), *args, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    for path, _ in leaves(json.loads(done.stdout)):
        parts = re.sub(r"\[\d+\]", "", path).split(".")[1:]
        yield from (f"json {command} {'.'.join(parts[: count + 1])}" for count in range(len(parts)))


def trading_names(release, scratch):
    yield from json_names("version")
    yield from json_names("run", "--limit", "200")
    for command in "statement", "journal verify", "journal dump":
        yield from json_names(command, release / "day")
    with Platform(scratch / "cluster") as platform:
        instruments = ("--instruments", platform.folder / "instruments.csv")
        (scratch / "scenario.txt").write_text(SCENARIO)
        yield from json_names("ticks", platform.folder / "ticks.csv", *instruments)
        yield from json_names("scenario", scratch / "scenario.txt", *instruments)
        yield from json_names("admin status", platform.open_market().file, "--timeout", "90s")
        with log_in(platform) as trader, exporter(platform) as metrics:

            def is_complete(now):
                trader.poll()
                return now("healthy") and now("venue_logged_on") and now("strategy_connected")

            for name, labels, _ in metrics.until(is_complete, "every role's metrics").rows:
                yield from (f"metric {name} {label}" for label in labels)
            yield from json_names("top", platform.file, "--interval", "100ms")


def fabric_json_names(release, scratch):
    plan, other = scratch / "plan", scratch / "other.conf"
    yield from json_names("fabric plan", SOURCE / "examples/nodes.csv", "--out", plan)
    other.write_text("sm_priority 3\nno_such_option 1\n")
    yield from json_names("fabric lint", other)
    yield from json_names("fabric diff", plan / "opensm.conf", other)
    yield from json_names("fabric check", plan / "ibsim.topo")
    yield from json_names("baseline show", release / "baselines.txt")
    yield from json_names("capture", write_pcap(scratch / "day.pcap", [*steady_traffic(2, 2, 64), pfc(3, 100)]))
    write_tree(scratch / "host")
    yield from json_names("doctor", "--root", scratch / "host")
    yield from json_names("inspect", "--root", scratch / "host", "--state", scratch / "state")


def parameter_names(name, function):
    parameters = inspect.signature(function).parameters.values()
    for place, each in enumerate(parameters):
        yield f"python {name} {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"python {name} {each.name} in place {place}"
        if each.default is not each.empty:
            yield f"python {name} {each.name} is optional"


def python_names():
    for name in tw.__all__:
        kind = getattr(tw, name)
        yield f"python {name}"
        if issubclass(kind, enum.Enum):
            yield from (f"python {name}.{member} = {value.value}" for member, value in kind.__members__.items())
            continue
        for member in {*vars(kind), *inspect.get_annotations(kind)}:
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if inspect.isfunction(vars(kind).get(member)):
                    yield from parameter_names(f"{name}.{member}", vars(kind)[member])
    for kind in tw.Context, tw.Trader:
        yield from parameter_names(kind.__name__, kind)


def is_shown(name, words):
    """A JSON key is promised once the manual shows it. Those of `top` follow the metrics' names."""
    return not name.startswith("json ") or name.startswith("json top ") or set(name.split()[-1].split(".")) <= words


def manual_words():
    pages = [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md"), *BUILD.glob("manual/man/*/*")]
    return {word for page in pages for word in re.findall(r"\w+", page.read_text())}


def public_names(release, scratch):
    options = subprocess.run([BUILD / "tests/golden/list_options"], capture_output=True, text=True, check=True).stdout
    keys = [*trading_names(release, scratch), *fabric_json_names(release, scratch)]
    return {*command_names(), *options.splitlines(), *keys, *python_names()}
