"""Each release's ABI, stored constants and public names still hold; and each of these checks notices a change."""

import shutil
import subprocess

import abi
import layouts
import names
import pytest
import write
from harness import BUILD, SOURCE
from releases import RELEASES, broken_facts

# Shared memory starts as zeros, and these keep their words on separate lines.
MAY_HAVE_HOLES = {"msg broadcast_control", "msg shm_side", "trade counters_page"}
SAMPLE_NAMES = (
    "command run --ticks VALUE",
    "key core listen",
    "option link resume",
    "json run reconciled",
    "json top healthy",
    "metric core_orders_total partition",
    "python Trader.order price",
    "python Tick.bid",
)


def test_a_release_cannot_be_written_again():
    with pytest.raises(SystemExit, match="a release's files never change"):
        write.write_once(RELEASES[0])


def test_the_library_keeps_its_abi(tmp_path):
    if "CMAKE_BUILD_TYPE:STRING=Release" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("only a Release build is sure to describe its types")
    abi.write_dump(tmp_path / "now.abi")
    for release in RELEASES:
        text = (release / "libtickwire.abi").read_text()
        assert text.count("<function-decl name='tw_") >= text.count("<elf-symbol name='tw_") > 30
        assert "path='/" not in text and "name='fronts'" not in text
        assert abi.dump_changes(release / "libtickwire.abi", tmp_path / "now.abi") == ""


def changed_headers(folder, *edits):
    shutil.copytree(SOURCE / "include", folder / "include")
    for name, old, new in edits:
        path = folder / "include/tickwire" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
    return folder


def small_library(folder, code, *edits):
    """The dump of a library of a few functions, on the real headers after these edits."""
    headers = changed_headers(folder, *edits) / "include"
    (folder / "small.c").write_text(f"#include <tickwire/trader.h>\n{code}")
    subprocess.run(
        ["cc", "-g", "-shared", "-fPIC", f"-I{headers}", "small.c", "-o", "small.so"], cwd=folder, check=True
    )
    abi.write_dump(folder / "small.abi", folder / "small.so", headers)
    return folder / "small.abi"


POLL = "int tw_trader_poll(tw_trader *trader, tw_trader_event *event, int64_t timeout_ns) { return 0; }\n"
OTHER = "int tw_other(tw_msg *message, const tw_tick *tick, int flags) { return 0; }\n"
LONGER_TICK = "trader.h", "} tw_tick;", "int64_t added; } tw_tick;"


@pytest.mark.parametrize(
    ("code", "edit", "passes"),
    [
        (POLL + OTHER + "void tw_added(void) {}", None, True),
        (POLL + OTHER, LONGER_TICK, True),
        (POLL, None, False),
        (POLL + OTHER.replace("int flags", "long flags"), None, False),
        (POLL + OTHER.replace("int flags", "long flags"), LONGER_TICK, False),
        (POLL + OTHER, ("trader.h", "} tw_trader_event;", "int64_t added; } tw_trader_event;"), False),
    ],
)
def test_abidiff_passes_additions_and_nothing_else(code, edit, passes, tmp_path):
    before = small_library(tmp_path / "before", POLL + OTHER)
    after = small_library(tmp_path / "after", code, *filter(None, [edit]))
    assert (abi.dump_changes(before, after) == "") == passes


def test_the_headers_keep_their_structs_and_constants(tmp_path):
    facts = abi.header_facts(SOURCE, tmp_path)
    for release in RELEASES:
        assert broken_facts(release / "headers.txt", facts) == []


def test_a_changed_header_is_noticed_and_an_added_name_is_not(tmp_path):
    source = changed_headers(
        tmp_path,
        ("venue.h", "} tw_venue_plugin;", "void (*added)(void *self); } tw_venue_plugin;"),
        ("venue.h", "void (*disconnect)(void *self);", "void (*disconnect)(void *self, int why);"),
        ("venue.h", "char account[24];", "char account[23];"),
        ("trader.h", "TW_BUY = 1,", "TW_BUY = 3, TW_ADDED = 4,"),
        ("trader.h", "int64_t last, bid, ask;", "int64_t last, ask, bid;"),
        ("trader.h", "INT64_C(100)", "INT64_C(1000)"),
    )
    broken = broken_facts(RELEASES[0] / "headers.txt", abi.header_facts(source, tmp_path))
    fields = {"tw_tick.ask", "tw_tick.bid", "tw_venue_plugin.disconnect", "tw_venue_request.account"}
    assert {fact.split()[0] for fact in broken} == {"TW_BUY", "TW_MONEY_SCALE", *fields}


def test_stored_constants_keep_their_values_and_no_format_has_a_hole(tmp_path):
    facts, holed = layouts.read_formats(SOURCE, tmp_path)
    assert holed - MAY_HAVE_HOLES == set()
    for release in RELEASES:
        assert layouts.renumbered(release / "stored_enums.txt", facts) == []


def test_a_renumbered_constant_and_a_hole_are_noticed(tmp_path):
    header = changed_headers(tmp_path) / "src/trade/sample.h"
    shutil.copytree(SOURCE / "src/base", tmp_path / "src/base", ignore=lambda _, all: set(all) - {"common.h"})
    header.parent.mkdir()
    header.write_text(
        "typedef enum { FEE_OPEN, FEE_ADDED, FEE_CLOSE } fee_kind;\n"
        "typedef struct { char side; int lots; } sample;\nASSERT_SIZE(sample, 8);\n"
    )
    facts, holed = layouts.read_formats(tmp_path, tmp_path)
    assert (layouts.renumbered(RELEASES[0] / "stored_enums.txt", facts), holed) == (["FEE_CLOSE"], {"trade sample"})


def test_no_public_name_is_gone(tmp_path):
    now = names.public_names(RELEASES[-1], tmp_path)
    for release in RELEASES:
        assert broken_facts(release / "names.txt", now) == []
    for name in SAMPLE_NAMES:
        assert broken_facts(RELEASES[0] / "names.txt", now - {name}) == [name]
