"""An installed tree, and a user's strategy that is built against it."""

import re
import shutil

import pytest
from harness import BUILD, SOURCE, tickwire, tickwire_json
from install_kit import ORDINARY_USER, build, open_folder, output, pkg_config, public_functions, replay_as_a_user


@pytest.fixture(scope="module")
def prefix():
    """Installed in one place, under the umask that `make install` sets, and then moved."""
    with open_folder() as folder:
        output("cmake", "--install", BUILD, "--prefix", "/opt/first", env={"DESTDIR": folder}, umask=0o022)
        yield (folder / "opt/first").rename(folder / "my tools+1")


def defined_symbols(*options):
    return {line.split()[0] for line in output("nm", "-P", "--defined-only", *options).splitlines() if line[-1] != ":"}


def test_the_headers_the_map_and_both_libraries_name_the_same_functions(prefix):
    declared = public_functions()
    listed = re.findall(r"^\s+(\S+);$", (SOURCE / "cmake/libtickwire.map").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted({*declared, "*"})
    exported = {name for name in defined_symbols("-D", prefix / "lib/libtickwire.so") if name[:9] != "TICKWIRE_"}
    assert {name.partition("@")[0] for name in exported if "@@TICKWIRE_" in name} == declared
    assert len(exported) == len(declared)
    assert defined_symbols("-g", prefix / "lib/libtickwire.a") == declared


def test_the_shared_library_is_versioned_and_the_static_one_has_no_bytecode(prefix):
    assert "soname: [libtickwire.so.0]" in output("readelf", "-d", prefix / "lib/libtickwire.so.0")
    sections = output("readelf", "-SW", prefix / "lib/libtickwire.a")
    assert ".text" in sections and "lto_" not in sections


def test_everybody_can_read_what_is_installed(prefix):
    modes = {path: path.stat().st_mode & 0o777 for path in [prefix, *prefix.rglob("*")]}
    assert {
        path: mode for path, mode in modes.items() if mode not in ((0o755,) if path.is_dir() else (0o644, 0o755))
    } == {}


def test_an_ordinary_user_replays_a_day_away_from_the_checkout(prefix):
    replay_as_a_user(prefix)


# It has internal names of the library as its own.
CLASHING = r"""
#include <stdio.h>
#include <tickwire/msg.h>

int error_write, url_parse, crc32c;

int main(void)
{
    tw_ctx *ctx;
    tw_link *listener, *near, *far;
    tw_msg msg;
    int64_t port;
    char url[64];
    if (tw_open(NULL, &ctx) || tw_listen(ctx, "tcp://127.0.0.1:0", &listener) || tw_stat(listener, "port", &port))
        return 1;
    snprintf(url, sizeof url, "tcp://127.0.0.1:%d", (int)port);
    if (tw_connect(ctx, url, &near) || tw_accept(listener, &far, TW_WAIT) || tw_send(near, "hello", 6, TW_WAIT) ||
        tw_recv(far, &msg, TW_WAIT) || !tw_connect(ctx, "smh://x", &near))
        return 2;
    printf("%s; %s\n", (const char *)msg.data, tw_last_error());
}
"""


def check_clashing(program, is_static):
    assert re.match("hello; .*a URL starts with", output(program))
    assert ("libtickwire" not in output("readelf", "-d", program)) == is_static


@pytest.mark.parametrize("wholly", [True, False])
def test_pkg_config_links_the_static_library(prefix, tmp_path, wholly):
    (tmp_path / "main.c").write_text(CLASHING)
    if wholly:
        flags = ["-static", *pkg_config(prefix, "--static", "--cflags", "--libs")]
    else:
        flags = [
            *pkg_config(prefix, "--cflags", "--libs-only-L"),
            "-l:libtickwire.a",
            "-libverbs",
            "-lrdmacm",
            "-lsodium",
        ]
    output("cc", "main.c", *flags, "-o", "main", cwd=tmp_path)
    check_clashing(tmp_path / "main", is_static=True)


def test_cmake_finds_both_libraries(prefix, tmp_path):
    (tmp_path / "main.c").write_text(CLASHING)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.18)
        project(desk C)
        find_package(Tickwire 99 QUIET)
        if(Tickwire_FOUND)
          message(FATAL_ERROR "any version will do")
        endif()
        find_package(Tickwire 0.1 REQUIRED)
        find_package(Tickwire REQUIRED)
        foreach(name tickwire tickwire_static)
          add_executable(${name} main.c)
          target_link_libraries(${name} Tickwire::${name})
        endforeach()""")
    output("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output("ninja", "-C", tmp_path / "build")
    check_clashing(tmp_path / "build/tickwire", is_static=False)
    check_clashing(tmp_path / "build/tickwire_static", is_static=True)


def test_root_builds_as_the_checkouts_owner_and_installs_for_everybody():
    """The real script, on a project that takes no time to build."""
    if not ORDINARY_USER:
        pytest.skip("it takes root")
    with open_folder() as folder:
        checkout = folder / "checkout"
        (checkout / "scripts").mkdir(parents=True)
        shutil.copy(SOURCE / "scripts/install.sh", checkout / "scripts")
        (checkout / "scripts/setup.sh").symlink_to("/bin/true")
        (checkout / "Makefile").write_text(".PHONY: build\nbuild:\n\tcmake -G Ninja -B build\n")
        (checkout / "CMakeLists.txt").write_text("project(small NONE)\ninstall(FILES Makefile DESTINATION share)\n")
        output("chown", "-hR", "{user}:{group}".format(**ORDINARY_USER), checkout)
        output(checkout / "scripts/install.sh", "/usr/local", env={"DESTDIR": folder / "stage"}, umask=0o077)
        assert {path.lstat().st_uid for path in checkout.rglob("*")} == {ORDINARY_USER["user"]}
        assert "cmake" in output("cat", folder / "stage/usr/local/share/Makefile", **ORDINARY_USER)


def test_the_example_strategy_gives_the_same_statement_on_every_run(prefix, tmp_path):
    strategy = build(prefix, SOURCE / "examples/strategy.c", tmp_path / "my strategy")
    for name in ("shm", "tcp"):
        command = ("run", "--strategy", strategy, "--limit", 1000, "--dir", tmp_path / name, "--transport", name)
        done = tickwire(*command, executable=prefix / "bin/tickwire")
        assert "Reconciled:" in done.stdout
    (account,) = tickwire_json("statement", tmp_path / "tcp")["accounts"]
    assert account["fills"] > 2 and account["rejected"] == 0
    assert "balance " in done.stderr
    assert tickwire("statement", tmp_path / "shm").stdout == tickwire("statement", tmp_path / "tcp").stdout


def test_the_example_strategy_copes_with_disordered_reports(prefix, tmp_path):
    strategy = build(prefix, SOURCE / "examples/strategy.c", tmp_path / "strategy")
    result = tickwire_json("run", "--strategy", strategy, "--limit", 2000, "--disorder", 100)
    assert (result["reconciled"], result["rejected"]) == (True, 0)


CARELESS = r"""
#include <errno.h>
#include <tickwire/trader.h>

int main(void)
{
    tw_trader *trader;
    tw_trader_event event;
    unsigned seed = 1;
    int result;
    if (tw_trader_open(NULL, &trader) || tw_trader_login(trader, NULL, NULL, -1) || tw_trader_subscribe(trader, NULL))
        return 1;
    while ((result = tw_trader_poll(trader, &event, -1)) > 0) {
        if (!event.tick)
            continue;
        unsigned dice = (seed = seed * 1103515245 + 12345) >> 8;
        int64_t prices[] = {event.tick->bid, event.tick->ask, event.tick->last + 1, event.tick->lower_limit};
        int64_t order = tw_trader_order(trader, dice % 31 ? event.tick->symbol : "no such", 1 + dice / 7 % 2,
                                        dice / 16 % 5, dice / 128 % 4, prices[dice / 512 % 4], dice / 2048 % 4);
        tw_trader_cancel(trader, order - dice % 9);
    }
    tw_trader_close(trader);
    return result != -EPIPE;
}
"""


@pytest.mark.parametrize("options", [(), ("--disorder", 50), ("--speed", "max")])
def test_a_careless_strategy_reconciles_too(prefix, tmp_path, options):
    (tmp_path / "careless.c").write_text(CARELESS)
    strategy = build(prefix, tmp_path / "careless.c", tmp_path / "careless")
    result = tickwire_json("run", "--strategy", strategy, "--limit", 1000, *options)
    assert (result["reconciled"], result["alarms"], result["rejected"] > 100) == (True, 0, True)
