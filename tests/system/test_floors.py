"""The floors of docs/architecture.md: who may include whom, and who does no I/O."""

import re
import subprocess

import pytest
from harness import BUILD, SOURCE

# A folder may include the rows above its own. The folders of one row may not include each other.
FLOORS = [
    ["base", "ctp/table"],
    ["ctp/upstream", "ctp/dropin"],
    ["net"],
    ["msg"],
    ["bus", "fabric"],
    ["trade/schema"],
    ["trade/market"],
    ["trade/fix"],
    ["trade/metrics"],
    ["trade/wire"],
    ["trade/client"],
    ["trade/state/counter", "trade/state/venue"],
    ["trade/state/partition"],
    ["trade/history"],
    ["trade/cluster"],
    ["trade/agent"],
    [f"trade/roles/{role.name}" for role in (SOURCE / "src/trade/roles").iterdir()],
    ["trade/node"],
    ["trade/tools/broker", "trade/tools/journal", "trade/tools/record", "trade/tools/scenario"],
    ["trade/tools/admin", "trade/tools/reconcile"],
    ["trade/tools/watch"],
    ["trade/tools/run", "trade/tools/console"],
    ["trade/tools/report"],
    ["bench"],
    ["cli"],
]
HEIGHT = {folder: height for height, row in enumerate(FLOORS) for folder in row}

PURE = ["trade/schema", "trade/fix", "trade/state"]
# All that pure code may call outside the pure floors: memory, text in memory, JSON values, arithmetic and the calendar.
# It maps memory for its tables, but can open no file to map. A snapshot's stream is the caller's.
HARMLESS = re.compile(
    r"(__)?(mem[a-z]+|str[a-z_]+|stpn?cpy|v?snprintf|bcmp|qsort(_r)?|bsearch|(m|c|re)alloc|free|ll?abs)(_chk)?"
    r"|(json|error|number|decimal|integer|crc32c?|nearest|calendar|exchange|array|memory)(_\w+)?"
    r"|__(errno_location|stack_chk_fail|tls_get_addr|ctype_\w+|u?(div|mod|divmod)ti[34]|popcountdi2|cpu_\w+)"
    r"|m(un)?map|bus_stream_(read|write)|_GLOBAL_OFFSET_TABLE_"
)


def floor_of(path):
    return max((folder for folder in HEIGHT if path.startswith(folder + "/")), key=len, default=None)


def may_include(source, header):
    above, below = floor_of(header), floor_of(source)
    if above is None or below is None:
        return False
    if above == "fabric":
        return below in ("fabric", "cli")
    return above == below or HEIGHT[above] < HEIGHT[below]


def test_a_folder_includes_only_the_floors_above_it():
    wrong = []
    for path in (SOURCE / "src").rglob("*.[ch]"):
        source = str(path.relative_to(SOURCE / "src"))
        assert floor_of(source), f"{source} is on no floor"
        for header in re.findall(r'^#include "(.*\.h)"', path.read_text(), re.MULTILINE):
            if not header.startswith("tickwire/") and not may_include(source, header):
                wrong.append(f"{source} includes {header}")
    assert not wrong


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("trade/roles/front/a.c", "trade/roles/core/a.h"),
        ("trade/wire/a.h", "trade/state/venue/a.h"),
        ("trade/state/venue/a.c", "trade/state/counter/a.h"),
        ("fabric/plan/a.c", "bus/a.h"),
        ("trade/node/a.c", "fabric/a.h"),
        ("msg/a.c", "../bus/a.h"),
    ],
)
def test_an_include_across_or_down_the_floors_is_caught(source, header):
    assert not may_include(source, header)


def symbols(folders, option):
    """Each symbol of the folders' objects, with a file that has it."""
    found = {}
    for folder in folders:
        for source in (SOURCE / "src" / folder).rglob("*.c"):
            name = f"{source.relative_to(SOURCE)}.o"
            built = [BUILD / f"CMakeFiles/{library}.dir" / name for library in ("tw_trader", "tw_trade")]
            target = next(path for path in built if path.exists())
            # Without a target, nm reads the link-time optimiser's table, which leaves out built-ins such as printf.
            command = ["nm", "--target=elf64-little", "-P", "-g", option, target]
            listed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            found.update({line.split()[0]: source.name for line in listed.splitlines()})
    return found


def impure_calls(folders):
    own = symbols(PURE + folders, "--defined-only")
    return {
        name: file for name, file in symbols(folders, "-u").items() if name not in own and not HARMLESS.fullmatch(name)
    }


def test_the_pure_floors_do_no_io_and_read_no_clock():
    assert not impure_calls(PURE)


def test_io_is_caught():
    assert {"send", "clock_gettime", "log_line"} <= {
        re.sub("^__|_chk$", "", name) for name in impure_calls(["trade/agent"])
    }
