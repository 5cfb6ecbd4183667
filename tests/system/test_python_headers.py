"""The Python package repeats the C headers. The compiler says whether it still does."""

import ctypes
import dataclasses
import re
import subprocess

import pytest
import tomllib
from harness import SOURCE
from python_kit import tw

native = tw._native
INCLUDE = "#include <tickwire/market.h>\n"
STRUCTS = {name: kind for name, kind in vars(native).items() if name.startswith("tw_")}
SCALARS = {
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "size_t": ctypes.c_size_t,
    "char": ctypes.c_char,
    **{f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
# Each enum, and how a member's name is spelled in C.
ENUMS = {
    tw.Side: "TW_{}",
    tw.Offset: "TW_{}",
    tw.OrderFlags: "TW_{}",
    tw.OrderState: "TW_{}",
    tw.Watched: "TW_{}",
    tw.Comparison: "TW_{}",
    tw.Ready: "TW_{}",
    tw.Transport: "TW_{}",
    tw.Phase: "TW_PHASE_{}",
    tw.Reason: "TW_REASON_{}",
    tw.ReportKind: "TW_REPORT_{}",
    tw.Missed: "TW_{}_MISSED",
}
NOT_NEEDED = {"TW_WAIT", "TW_REQUESTS_IN_FLIGHT", "TW_MARKET_VERSION"}


def compiler(source, *options):
    command = ["gcc", "-std=c11", "-I", SOURCE / "include", *options, "-xc", "-"]
    done = subprocess.run(command, input=INCLUDE + source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def holds(facts):
    compiler("".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts), "-fsyntax-only")


@pytest.fixture(scope="module")
def headers():
    return compiler("", "-E", "-P", "-dD")


def ctype_of(spelling):
    spelling = spelling.replace("const ", "").strip()
    if spelling.endswith("*"):
        target = spelling[:-1].strip()
        if target in ("void", "tw_ctx", "tw_link", "tw_trader", "tw_source"):
            return ctypes.c_void_p
        return ctypes.c_char_p if target == "char" else ctypes.POINTER(ctype_of(target))
    return {**SCALARS, **STRUCTS, "void": None}[spelling]


def declared_fields(body):
    for declaration in body.split(";")[:-1]:
        kind, names = re.fullmatch(r"\s*((?:const )?\w+ \**)(.*)", declaration).groups()
        for name, size in re.findall(r"(\w+)(?:\[(\w+)\])?", names):
            yield name, ctype_of(kind) * getattr(native, size) if size else ctype_of(kind)


def test_every_struct_has_the_same_fields_in_the_same_places(headers):
    bodies = re.findall(r"typedef struct (?:\w+ )?\{([^}]*)\} (tw_\w+);", headers)
    assert {name: list(declared_fields(body)) for body, name in bodies if "_market_" not in name} == {
        name: kind._fields_ for name, kind in STRUCTS.items()
    }
    holds(f"sizeof({name}) == {ctypes.sizeof(kind)}" for name, kind in STRUCTS.items())
    holds(
        f"offsetof({name}, {field}) == {getattr(kind, field).offset}"
        for name, kind in STRUCTS.items()
        for field, _ in kind._fields_
    )


def test_every_constant_has_the_same_value(headers):
    values = {name: value for name, value in vars(native).items() if name.startswith("TW_")}
    for kind, spelling in ENUMS.items():
        for name, member in kind.__members__.items():
            if name != "NONE" or kind is tw.Reason:
                values[spelling.format(name)] = member.value
    assert set(re.findall(r"\bTW_\w+", headers)) - NOT_NEEDED == set(values)
    holds(f"(__int128){name} + 1 == (__int128){value // 2} * 2 + {value % 2 + 1}" for name, value in values.items())


def test_every_call_has_the_same_prototype(tmp_path):
    compiler("", "-fsyntax-only", "-aux-info", tmp_path / "calls")
    found = re.findall(r"extern (.*?)(tw_\w+) \((.*)\);", (tmp_path / "calls").read_text())
    declared = {
        name: tuple(ctype_of(each) for each in [result, *(each for each in arguments.split(",") if each != "void")])
        for result, name, arguments in found
        if name in native.PROTOTYPES
    }
    assert declared == native.PROTOTYPES


@pytest.mark.parametrize(
    "record", [tw.Tick, tw.Level, tw.Funds, tw.Position, tw.Holding, tw.Contract, tw.Report, tw.Quote, tw.Status]
)
def test_a_record_shows_every_field_of_its_struct(record):
    shown = {"flags" if field.name == "stale" else field.name for field in dataclasses.fields(record)}
    fields = {name for name, _ in STRUCTS[f"tw_{record.__name__.lower()}"]._fields_}
    assert shown - {"missed", "text"} == fields - {"reserved"}


def test_the_package_has_the_librarys_version():
    version = tomllib.loads((SOURCE / "python/pyproject.toml").read_text())["project"]["version"]
    assert bytes(map(int, version.split("."))) == native.lib.tw_version().to_bytes(3, "big")
