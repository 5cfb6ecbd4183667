"""What a compiled program relies on: libtickwire's functions and types, and the headers' structs and constants."""

import re
import subprocess

from harness import BUILD, SOURCE
from layouts import Types
from releases import GOLDEN

# A version only rises, and says what else a plug-in may use.
RISING = {"TW_VENUE_VERSION"}


def write_dump(path, library=BUILD / "libtickwire.so", headers=SOURCE / "include"):
    private = ["--drop-private-types", "--exported-interfaces-only", "--drop-undefined-syms"]
    local = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture", "--no-elf-needed"]
    command = ["abidw", "--headers-dir", headers, *private, *local, "--short-locs", "--type-id-style", "hash", library]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)


def dump_changes(released, now):
    """abidiff's report, which is empty if there are only additions."""
    command = ["abidiff", "--no-added-syms", "--no-default-suppression", "--suppressions", GOLDEN / "growing.abignore"]
    done = subprocess.run([*command, released, now], capture_output=True, text=True, check=False)
    assert done.returncode & 3 == 0, done.stderr
    return done.stdout if done.returncode else ""


def header_facts(source, scratch):
    """Every public struct's fields, also those that no function names, and every TW_ constant's value."""
    headers = sorted((source / "include/tickwire").glob("*.h"))
    includes = "".join(f"#include <tickwire/{header.name}>\n" for header in headers)
    types = Types(source, includes, scratch / "headers")
    structs = [name for name, node in types.by_name.items() if name.startswith("tw_") and len(types.resolve(node))]
    facts = {fact for name in structs for fact in types.facts(name)}

    code = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in headers), flags=re.DOTALL)
    names = sorted(set(re.findall(r"\bTW_[A-Z0-9_]+\b(?!\()", code)) - RISING)
    prints = "".join(f'printf("{name} = %lld\\n", (long long)({name}));' for name in names)
    program = f"{includes}#include <stdio.h>\nint main(void) {{ {prints} }}"
    command = ["cc", f"-I{source / 'include'}", "-xc", "-", "-o", scratch / "constants"]
    subprocess.run(command, input=program, text=True, check=True)
    values = subprocess.run([scratch / "constants"], capture_output=True, text=True, check=True).stdout
    return facts | set(values.splitlines())
