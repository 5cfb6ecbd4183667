"""The README and the manual: their C compiles, their commands exist, and their links lead somewhere."""

import re

from harness import BUILD, SOURCE
from install_kit import output
from test_cli import commands, options_of, options_used
from test_floors import FLOORS

PAGES = {path: path.read_text(encoding="utf-8") for path in sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
HEADERS = sorted((SOURCE / "include/tickwire").glob("*.h"))


def test_every_c_sample_compiles_and_links(tmp_path):
    """A sample with no main is taken as the body of one."""
    samples = [code for text in PAGES.values() for language, code in FENCED.findall(text) if language == "c"]
    assert samples
    includes = "".join(f"#include <tickwire/{header.name}>\n" for header in HEADERS)
    for code in samples:
        program = code if "int main(" in code else f"{includes}int main(void)\n{{\n{code}}}\n"
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-I", SOURCE / "include", "-L", BUILD, "-ltickwire"]
        output("cc", "-xc", "-", *flags, "-o", tmp_path / "sample", input=program)


def test_no_c_sample_is_left_unmarked():
    for path, text in PAGES.items():
        rest = FENCED.sub(lambda block: "" if block[1] == "c" else block[0], text)
        assert re.findall(r"^[^`\n]*\btw_\w+\(.*[;{].*", rest, re.MULTILINE) == [], path


def test_every_command_line_has_a_real_command_and_options():
    known = {name: options_of(name) for name in commands()}
    for path, text in PAGES.items():
        for line in re.findall(r"(?:^ *|[`/]|\$ )tickwire ([a-z][^`#|&;\n]*)", text, re.MULTILINE):
            words = line.replace("\\", "").split()
            meant = [name for name in known if all(a == b or b.isupper() for a, b in zip(name.split(), words))]
            assert any(options_used(line) <= known[name] for name in meant), f"{path}: tickwire {line}"


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """The file and anchor of each relative link."""
    for file, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", FENCED.sub("", PAGES[path])):
        yield (path.parent / file).resolve() if file else path, anchor


def test_every_link_leads_to_its_file_and_heading():
    broken = [
        f"{path.name}: {target}#{anchor}"
        for path in PAGES
        for target, anchor in links(path)
        if not target.exists() or (anchor and anchor not in anchors(PAGES.get(target, "")))
    ]
    assert broken == []


def test_the_index_lists_every_page_and_both_readmes_lead_to_it():
    index, readmes = SOURCE / "docs/README.md", set(SOURCE.glob("README*.md"))
    assert set(PAGES) - {target for target, _ in links(index)} == {index, *readmes}
    groups = anchors(PAGES[index]) - {"the-manual"}
    for readme in readmes:
        assert groups <= {anchor for target, anchor in links(readme) if target == index}


ARCHITECTURE = PAGES[SOURCE / "docs/architecture.md"]


def test_the_architecture_lists_the_floors_in_their_order():
    table = ARCHITECTURE.partition("## Floors")[2].partition("\n## ")[0]
    listed = [set(re.findall(r"`(\S+)/`", cell)) for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)]
    assert listed == [{re.sub("(?<=/roles)/.*", "", folder) for folder in row} for row in FLOORS]


def test_the_traced_order_and_fill_pass_through_real_functions():
    steps = re.findall(r"^\| \d+ \| `(\S+)` \| (.*?) \|", ARCHITECTURE, re.MULTILINE)
    assert len(steps) == len(re.findall(r"^\| \d+ \|", ARCHITECTURE, re.MULTILINE)) >= 20
    for file, functions in steps:
        code = (SOURCE / "src" / file).read_text()
        for name in re.findall(r"\w+", functions):
            assert re.search(rf"^\w.*\b{name}\([^;{{]*\n{{", code, re.MULTILINE), f"{file} defines no {name}"
