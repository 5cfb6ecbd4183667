"""The command line's own rules: help, usage errors and exit statuses."""

import re

from harness import tickwire


def commands():
    return re.findall(r"^  (\w+(?: [\w-]+)?)  +\S", tickwire("--help").stdout, re.MULTILINE)


def test_every_command_has_help_with_an_example():
    assert commands()
    for name in commands():
        assert f"tickwire {name}" in tickwire(*name.split(), "--help").stdout.partition("Example:")[2]


def test_an_unknown_command_is_a_usage_error():
    assert "no command 'frobnicate'" in tickwire("frobnicate", status=2).stderr


def test_a_misspelt_option_gets_the_nearest_one():
    done = tickwire("version", "--jsno", status=2)
    assert "--json" in done.stderr
    assert done.stdout == ""
