"""The Debian package, unpacked into a folder."""

import os
import re
import shutil

import pytest
from harness import BUILD, SOURCE, tickwire_json
from install_kit import open_folder, output, replay_as_a_user


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    needs("dpkg-shlibdeps")
    return output(SOURCE / "package/deb.sh", BUILD, tmp_path_factory.mktemp("deb"), umask=0o077).strip()


@pytest.fixture(scope="module")
def root(deb):
    with open_folder() as folder:
        output("dpkg-deb", "--raw-extract", deb, folder / "root")
        yield folder / "root"


def test_lintian_has_no_error_or_warning(deb):
    assert not re.findall(r"^[EW]: .*", output(needs("lintian"), "--fail-on", "error,warning", deb), re.MULTILINE)


def test_it_depends_on_the_libraries_that_it_links(deb, root):
    depends = {each.split()[0] for each in output("dpkg-deb", "--field", deb, "Depends").split(",")}
    assert {"libc6", "libibverbs1", "librdmacm1", "libsodium23", "libjansson4", "libssl3"} <= depends
    assert "ldconfig" in (root / "DEBIAN/triggers").read_text()
    assert "PATH)" not in output("readelf", "-d", root / "usr/bin/tickwire", root / "usr/lib/libtickwire.so")


def test_an_ordinary_user_replays_a_day_away_from_the_checkout(root):
    replay_as_a_user(root / "usr", f"--define-variable=prefix={root}/usr", env={"LD_LIBRARY_PATH": root / "usr/lib"})


def test_debians_python_finds_the_package(root):
    assert "/usr/lib/python3/dist-packages" in output("/usr/bin/python3", "-Ic", "import sys; print(sys.path)")
    folder = root / "usr/lib/python3/dist-packages"
    found = output("/usr/bin/python3", "-Bc", "import tickwire; print(tickwire.__file__)", cwd=folder)
    assert found.startswith(str(folder))


def test_it_starts_and_enables_nothing(root):
    assert not [*root.rglob("*.wants"), *root.rglob("*.preset")]
    for name in ("postinst", "prerm", "postrm"):
        code = re.sub(r"#.*", "", (root / "DEBIAN" / name).read_text())
        assert not re.search("start|enable|preset", code)


def test_systemd_takes_the_units(root, tmp_path):
    for unit in (root / "lib/systemd/system").iterdir():
        text = unit.read_text()
        assert unit.suffix != ".service" or "ExecStart=/usr/bin/tickwire " in text
        (tmp_path / unit.name).write_text(text.replace("=/usr/bin/", f"={root}/usr/bin/"))
    units = [str(unit).replace("@.", "@engine.") for unit in tmp_path.iterdir()]
    # It only warns of a key or a value that it does not know.
    script = f'{needs("systemd-analyze")} verify "$@" 2>&1'
    assert "tickwire" not in output("sh", "-c", script, "sh", *units, env={"MANPATH": root / "usr/share/man"})
    assert "\nLimitMEMLOCK=infinity\n" in (tmp_path / "tickwire@.service").read_text()


def test_doctor_finds_no_fault_in_the_units(root, tmp_path):
    (tmp_path / "proc").mkdir()
    shutil.copytree(root / "lib/systemd/system", tmp_path / "lib/systemd/system")
    findings = tickwire_json("doctor", "--root", tmp_path, status=1)["findings"]
    judged = {each["subject"]: each["id"] for each in findings if each["subject"].endswith(".service")}
    assert judged == {"tickwire@.service": "memlock", "tickwire-probe.service": "memlock"}


def test_the_units_user_can_be_made_without_the_package(root, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("it takes root")
    (tmp_path / "etc").mkdir()
    output(needs("systemd-sysusers"), "--root", tmp_path, root / "usr/lib/sysusers.d/tickwire.conf")
    (user,) = re.findall(r"^User=(.*)", (root / "lib/systemd/system/tickwire@.service").read_text(), re.MULTILINE)
    assert (tmp_path / "etc/passwd").read_text().startswith(f"{user}:")
