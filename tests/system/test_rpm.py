"""The RPM, unpacked into a folder. Its scripts run against stand-ins for the system's commands."""

import shutil

import pytest
from harness import BUILD, SOURCE
from install_kit import open_folder, output, replay_as_a_user


@pytest.fixture(scope="module")
def rpm(tmp_path_factory):
    if not shutil.which("rpmbuild"):
        pytest.skip("rpmbuild is not installed")
    return output(SOURCE / "package/rpm.sh", BUILD, tmp_path_factory.mktemp("rpm"), umask=0o077).strip()


@pytest.fixture(scope="module")
def usr(rpm):
    with open_folder() as folder:
        output("bash", "-o", "pipefail", "-c", 'rpm2archive - <"$0" | tar -xzp', rpm, cwd=folder, umask=0o022)
        yield folder / "usr"


def query(rpm, *options):
    return output("rpm", "--dbpath", f"{rpm}.db", "--query", "--package", *options, rpm)


def test_it_requires_the_libraries_that_it_links_and_owns_only_its_own_folders(rpm):
    required = {line.split(".so")[0] for line in query(rpm, "--requires").splitlines()}
    assert {"libc", "libibverbs", "librdmacm", "libsodium", "libjansson", "libssl"} <= required
    assert "libtickwire.so.0()(64bit)" in query(rpm, "--provides")
    files = [
        line.split() for line in query(rpm, "--qf", "[%{FILEMODES:perms} %{FILEUSERNAME} %{FILENAMES}\n]").splitlines()
    ]
    assert all(owner == "root" and mode[7] == "r" for mode, owner, _ in files)
    assert all("tickwire" in name.lower() for mode, _, name in files if mode[0] == "d")
    assert "/usr/lib/systemd/system/tickwire@.service" in {name for _, _, name in files}


def test_an_ordinary_user_replays_a_day_away_from_the_checkout(usr):
    options = [f"--with-path={usr}/lib64/pkgconfig", f"--define-variable=prefix={usr}"]
    replay_as_a_user(usr, *options, env={"LD_LIBRARY_PATH": usr / "lib64"})


def test_python_and_cmake_find_the_library_in_lib64(usr, tmp_path):
    script = "import tickwire; tickwire.Context(); print(open('/proc/self/maps').read())"
    assert f"{usr}/lib64/libtickwire" in output("/usr/bin/python3", "-Bc", script, cwd=usr / "share/tickwire/python")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(mine C)\nfind_package(Tickwire REQUIRED)\n"
        f"add_executable(mine {usr}/share/doc/tickwire/examples/strategy.c)\n"
        "target_link_libraries(mine Tickwire::tickwire)\n"
    )
    output("cmake", "-G", "Ninja", "-B", "build", f"-DTickwire_DIR={usr}/lib64/cmake/Tickwire", cwd=tmp_path)
    output("cmake", "--build", "build", cwd=tmp_path)


def test_only_removal_stops_a_unit_and_nothing_starts_one(rpm, tmp_path):
    for name in ("getent", "groupadd", "useradd", "ldconfig", "systemctl", "rm"):
        status = 2 if name == "getent" else 0
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\nexit {status}\n')
        (tmp_path / name).chmod(0o755)

    def calls(*steps):
        (tmp_path / "calls").write_text("")
        for tag, count in steps:
            output(
                "/bin/sh", "-ec", query(rpm, "--qf", f"%{{{tag}}}"), "sh", count, env={"PATH": tmp_path}, cwd=tmp_path
            )
        return (tmp_path / "calls").read_text().splitlines()

    upgrade = calls(("PREIN", 2), ("POSTIN", 2), ("PREUN", 1), ("POSTUN", 1))
    assert {call for call in upgrade if call.startswith("systemctl")} == {"systemctl daemon-reload"}
    assert [call.split()[-1] for call in calls(("PREIN", 1)) if call.startswith("useradd")] == ["tickwire"]
    assert "systemctl stop tickwire@* tickwire-*" in calls(("PREUN", 0))
