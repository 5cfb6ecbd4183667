"""The manual pages and the bash completion that the build makes."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, cluster_keys, tickwire
from install_kit import output, public_functions
from test_cli import commands, options_of

MADE = BUILD / "manual"
FRAMEWORK = Path("/usr/share/bash-completion/bash_completion")


def man(section, *names):
    if not shutil.which("groff"):
        pytest.skip("man-db is not installed")
    environment = {"MANPATH": MADE / "man", "MANWIDTH": 80, "LC_ALL": "C.UTF-8"}
    text = output("sh", "-c", 'man --warnings=w "$@" 2>&1', "sh", section, *names, env=environment)
    assert not re.search(r"^\S*(troff|man):|‐", text, re.MULTILINE), "a warning, or a word that is cut in two"
    return text


def squeezed(text):
    return "".join(text.split())


def test_each_commands_page_says_all_that_its_help_does():
    index = man(1, "tickwire")
    for name in commands():
        title = "-".join(["tickwire", *name.split()])
        page = squeezed(man(1, title))
        assert f"{title}(1)" in index
        lines = re.sub(r"Usage:|Options:|Example:", "", tickwire(*name.split(), "--help").stdout).splitlines()
        assert [line for line in lines if squeezed(line) not in page] == []


def test_the_cluster_files_page_has_every_key():
    keys = cluster_keys()
    page = man(5, "tickwire-cluster")
    assert len(keys) > 50 and [key for key in keys if f" {key} = " not in page] == []


def test_each_public_function_has_a_page_with_its_prototype():
    for name in public_functions():
        assert f"{name}(" in man(3, name).partition("SYNOPSIS")[2].partition("DESCRIPTION")[0]


def test_each_headers_page_has_all_its_names_and_fits_a_terminal():
    for header in (SOURCE / "include/tickwire").glob("*.h"):
        page = man(3, f"tickwire-{header.stem}")
        assert set(re.findall(r"\b(?:tw|TW)_\w+", header.read_text())) - set(re.findall(r"\w+", page)) == set()
        assert max(map(len, page.splitlines())) <= 80


# Sets what readline would. It breaks words at "=" too.
COMPLETE = """
source "$1" && source "$2"
COMP_LINE=$3 COMP_POINT=${#3}
read -ra COMP_WORDS <<<"${3//=/ = }"
[[ $3 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
read -r _ _ function _ < <(complete -p tickwire)
"$function" tickwire
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offers(line, folder=None):
    if not FRAMEWORK.exists():
        pytest.skip("bash-completion is not installed")
    script = MADE / "bash-completion/completions/tickwire"
    return set(output("bash", "-c", COMPLETE, "bash", FRAMEWORK, script, f"tickwire {line}", cwd=folder).split())


def test_completion_offers_every_command_and_option():
    assert offers("") == {name.split()[0] for name in commands()}
    for name in commands():
        assert offers(f"{name} --") == options_of(name)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("jou", "journal"),
        ("journal ", "dump verify"),
        ("admin ha", "halt handover"),
        ("run --transport ", "shm rdma tcp"),
        ("run --transport=r", "rdma"),
        ("run --speed ", "step max"),
        ("run --limit ", ""),
        ("run --ticks ", "day1 desk.ini"),
        ("run --dir ", "day1"),
        ("run --limit 5 de", "desk.ini"),
        ("statement ", "day1"),
        ("ticks a.csv b.csv de", "desk.ini"),
        ("node desk.ini ", "engine gateway spare"),
        ("admin handover --timeout 1s desk.ini ", "main spare"),
        ("node absent.ini ", ""),
        ("frobnicate ", ""),
        ("run $(>ran) a[$(>ran)] ", ""),
        ("$(>ran) ", ""),
    ],
)
def test_completion_offers_what_fits(tmp_path, line, wanted):
    (tmp_path / "day1").mkdir()
    (tmp_path / "desk.ini").write_text(
        "[cluster]\n[process engine] ; hot\r\n[Core main]\nprocess = engine\n[core spare]\n[gateway]\n[venue far]\n"
        "[core $(>ran)]\n"
    )
    assert offers(line, tmp_path) == set(wanted.split())
    assert not (tmp_path / "ran").exists()
