"""The released folders, and the lists of facts in them. A later version may add facts, and must keep every one."""

from pathlib import Path

GOLDEN = Path(__file__).resolve().parent
RELEASES = sorted(GOLDEN.glob("[0-9]*.[0-9]*"))


def write_facts(path, facts):
    path.write_text("".join(f"{fact}\n" for fact in sorted(facts)))


def broken_facts(path, facts):
    """Those of the file that no longer hold."""
    kept = path.read_text().splitlines()
    assert kept, f"{path} is empty"
    return sorted(set(kept) - set(facts))


def leaves(value, path=""):
    """Each plain value of a JSON document, with its path."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list) and value:
        for index, inner in enumerate(value):
            yield from leaves(inner, f"{path}[{index}]")
    else:
        yield path, value
