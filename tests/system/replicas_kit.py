"""Turns a Platform into three hosts' worth of roles, and judges drills."""

from harness import shared
from platform_kit import Platform

HOSTS = "abc"


def real_day():
    """The options that replay both ru1901 files."""
    files = [word for day in (11, 12) for word in ("--ticks", shared(f"data/ticks/ru1901_201810{day}.csv.gz"))]
    return [*files, "--instruments", shared("data/instruments/test_contracts.csv")]


def replicated(folder, link=None, launcher=None, hosts_with_standbys="ab", **settings):
    """
    A Platform with core-a to core-c, and a front and a gateway on each of `hosts_with_standbys`. The process `market`
    replays generated ticks step by step to the built-in quoter and the simulator. `link(host, number)` gives the URL at
    which host 0, 1 or 2 listens, and `launcher(host)` how to reach it, or None. `settings` go into [cluster].
    """
    platform = Platform(folder, accounts=("A1",))
    link = link or (lambda host, number: platform.shm(f"{host}-{number}"))
    sections = platform.sections
    del sections["front"], sections["core"], sections["gateway"], sections["cluster"]["instruments"]
    sections["cluster"] |= settings
    sections["feed"] = {"process": "market", "publish": platform.shm("ticks"), "control": platform.shm("turns")}
    sections["exchange"]["process"] = "market"
    sections["strategy"] = {"process": "market", "account": "A1"}
    for host, name in enumerate(HOSTS):
        roles = {"core": {"listen": link(host, 1), "admin": link(host, 2), "replicate": link(host, 3)}}
        if name in hosts_with_standbys:
            roles |= {"front": {"listen": link(host, 4)}, "gateway": {}}
        for role, keys in roles.items():
            sections[f"{role} {role}-{name}"] = keys
            if launcher and launcher(host):
                sections[f"process {role}-{name}"] = {"spin": "0", "launcher": launcher(host)}
    return platform


def live(folder, **options):
    """As `replicated`, but the Platform's quiet market runs in real time, and the test is the strategy."""
    platform = replicated(folder, instruments="instruments.csv", order_age="600s", **options)
    del platform.sections["strategy"], platform.sections["feed"]["control"]
    platform.sections["feed"] |= {"ticks": "ticks.csv", "speed": "1"}
    return platform


def assert_flawless(result, kills):
    """`result` is what `drill --json` printed."""
    wanted = {"kills": kills, "lost": 0, "duplicated": 0, "statement_equal": True, "reconciled": True}
    assert {key: result[key] for key in wanted} == wanted
    assert result["orders"] > 0
