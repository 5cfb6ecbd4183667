"""Each way of getting the Python package, and the samples in its manual page."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, SOURCE, tickwire
from python_kit import BARE_ENVIRONMENT, python

WHICH_LIBRARY = """
import tickwire
print(next(line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "libtickwire" in line))
"""
SAMPLES = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.DOTALL)


def library_in(folder):
    return f"{(folder / 'libtickwire.so.0').resolve(strict=True)}\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "moved: 工具")


def test_an_installed_package_finds_its_own_library(prefix):
    packages = prefix / "lib/python3/dist-packages"
    assert (packages / "tickwire/py.typed").exists()
    assert python(WHICH_LIBRARY, env=BARE_ENVIRONMENT, cwd=packages) == library_in(prefix / "lib")


@pytest.mark.parametrize(("mode", "line_end"), [(0o644, "\n"), (0o755, "\r\n")])
def test_an_installed_program_gives_a_script_its_package_and_hides_no_other(prefix, tmp_path, mode, line_end):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/signals.py").write_text("")
    script = tmp_path / "strategy.py"
    checks = "import os, signals\nprint(os.listdir(os.environ['PYTHONPATH'].split(':')[0]))\n"
    script.write_text((SOURCE / "examples/strategy.py").read_text() + WHICH_LIBRARY + checks, newline=line_end)
    script.chmod(mode)
    options = {"env": {**BARE_ENVIRONMENT, "PYTHONPATH": "mine"}, "cwd": tmp_path}
    done = tickwire("run", "--strategy", "./strategy.py", "--limit", 20, executable=prefix / "bin/tickwire", **options)
    assert library_in(prefix / "lib") + "['tickwire']\n" in done.stderr


def test_pip_installs_it_offline_and_it_finds_the_library_of_the_program_on_path(prefix, tmp_path):
    source = shutil.copytree(SOURCE / "python", tmp_path / "python")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True)
    assert (tmp_path / "site/tickwire/py.typed").exists()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tickwire").symlink_to(prefix / "bin/tickwire")
    options = {"cwd": tmp_path / "site", "env": {"PATH": str(tmp_path / "bin")}}
    assert python(WHICH_LIBRARY, **options) == library_in(prefix / "lib")
    options["env"]["TICKWIRE_LIBRARY"] = str(tmp_path / "absent.so")
    complaint = python("try: import tickwire\nexcept ImportError as error: print(error)", **options)
    assert "absent.so" in complaint and "TICKWIRE_LIBRARY" in complaint


def test_pip_takes_a_checkouts_library_along(tmp_path):
    source = shutil.copytree(SOURCE / "python", tmp_path / "python")
    (tmp_path / "build").symlink_to(BUILD)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True)
    assert python(WHICH_LIBRARY, env={}, cwd=tmp_path / "site") == library_in(tmp_path / "site/tickwire/bundled")


def test_a_checkouts_package_finds_its_build(tmp_path):
    source = shutil.copytree(SOURCE / "python", tmp_path / "python")
    (tmp_path / "build").symlink_to(BUILD)
    assert python(WHICH_LIBRARY, env={}, cwd=source) == library_in(BUILD)


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_a_sample_prints_what_its_comments_say(sample, tmp_path):
    promised = re.findall(r"print\(.*\)  # (.*)", sample)
    assert promised
    if "Trader(" in sample:
        (tmp_path / "sample.py").write_text(sample)
        printed = tickwire("run", "--strategy", "sample.py", "--limit", 50, env=BARE_ENVIRONMENT, cwd=tmp_path).stderr
    else:
        printed = python(sample.replace("shm://", f"shm://{os.getpid()}-"))
    assert [line for line in promised if line not in printed.splitlines()] == [], printed
