"""The command line's own rules: help, usage errors and exit statuses."""

import re

from harness import SOURCE, tickwire


def commands():
    return re.findall(r"^  (\w+(?: [\w-]+)?)  +\S", tickwire("--help").stdout, re.MULTILINE)


def options_of(name):
    return {"--help", *re.findall(r"^  (--[\w-]+)", tickwire(*name.split(), "--help").stdout, re.MULTILINE)}


def options_used(line):
    return set(re.findall(r"(?<!\S)--[\w-]+", line))


def test_every_command_has_help_with_an_example():
    assert len(commands()) == len(list(SOURCE.glob("src/cli/commands/*.c")))
    for name in commands():
        example = tickwire(*name.split(), "--help").stdout.partition("Example:")[2]
        lines = re.findall(rf"tickwire {name}\b[^|&;\n]*", example)
        assert lines and options_used(" ".join(lines)) <= options_of(name), name


def test_help_takes_a_command():
    for words in ([], ["run"], ["admin"], ["admin", "halt"]):
        assert tickwire("help", *words).stdout == tickwire(*words, "--help").stdout


def test_an_unknown_command_is_a_usage_error():
    assert "no command 'frobnicate'" in tickwire("frobnicate", status=2).stderr


def test_a_misspelt_word_of_a_command_gets_the_nearest_one():
    assert "'jornal'; the nearest is 'journal'" in tickwire("jornal", "verify", status=2).stderr
    assert "'admin stauts'; the nearest is 'admin status'" in tickwire("admin", "stauts", status=2).stderr


def test_a_misspelt_option_gets_the_nearest_one():
    done = tickwire("version", "--jsno", status=2)
    assert "--json" in done.stderr
    assert done.stdout == ""
