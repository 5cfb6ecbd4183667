"""Section 3, from the public headers: a page for each header, and one for each comment that has functions under it."""

import re
import textwrap
from pathlib import Path
from typing import List

from package.roff import Page, bold, prose, reference

WIDTH = 70
COMMENT = r"/\*.*?\*/"
# A comment, a definition, or a declaration with any remark that ends its line.
PIECE = re.compile(
    rf"^(?:(?P<comment>{COMMENT})|#define \w+ [^\n]+|\w[^;{{]*(?:\{{.*?\}}[^;\n]*)?;(?: +{COMMENT})?)",
    re.MULTILINE | re.DOTALL,
)
FUNCTION = re.compile(r"(?!typedef)[\w *]+?\b(tw_\w+)\(")


class Entry:
    """A comment, and the declarations under it up to the next comment or empty line."""

    def __init__(self, paragraphs: List[str]) -> None:
        self.paragraphs = paragraphs
        self.code: List[str] = []

    def functions(self) -> List[str]:
        return [found[1] for found in map(FUNCTION.match, self.code) if found]


def comment_paragraphs(comment: str) -> List[str]:
    text = re.sub(r"^ *\* ?", "", comment[2:-2], flags=re.MULTILINE)
    return [" ".join(each.split()) for each in text.strip().split("\n\n")]


def read_header(path: Path) -> List[Entry]:
    """The first entry is the comment that opens the file."""
    text = path.read_text(encoding="utf-8").replace('extern "C" {', "")
    entries: List[Entry] = []
    end = 0
    for piece in PIECE.finditer(text):
        if piece["comment"] or "\n\n" in text[end : piece.start()]:
            entries.append(Entry(comment_paragraphs(piece["comment"]) if piece["comment"] else []))
        if not piece["comment"]:
            entries[-1].code.append(piece[0])
        end = piece.end()
    for entry in entries:
        if entry.functions() and not entry.paragraphs:
            raise SystemExit(f"{path}: {entry.functions()[0]} needs a comment, which becomes its manual page")
    return entries


def fit(code: str) -> str:
    """Folds C to the width of a terminal. A remark that does not fit goes above its line."""
    code = re.sub(COMMENT, lambda found: " ".join(found[0].split()), code, flags=re.DOTALL)
    if FUNCTION.match(code):
        code = " ".join(code.split())
    lines = []
    for line in code.splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        statement, mark, remark = line.partition("/*")
        if len(line) <= WIDTH:
            lines.append(line)
            continue
        lines += textwrap.wrap(mark + remark, WIDTH, initial_indent=indent, subsequent_indent=indent + "   ")
        glued = re.sub(r"(?<=[^,{ ]) (?!\})", "\0", statement.rstrip()) if "," in statement else statement
        folded = textwrap.wrap(glued, WIDTH, subsequent_indent=indent + "    ", break_long_words=False)
        lines += [each.replace("\0", " ") for each in folded]
    return "\n".join(lines)


def start_page(names: List[str], summary: str, header: Path, code: List[str]) -> Page:
    page = Page(names, 3, summary)
    page.heading("SYNOPSIS")
    page.code(f"#include <tickwire/{header.name}>")
    if code:
        page.code("\n".join(map(fit, code)))
    return page


def function_page(header: Path, entry: Entry, entries: List[Entry]) -> Page:
    page = start_page(entry.functions(), f"Tickwire's {header.name} API", header, entry.code)
    page.paragraph(f"Build with the flags from {bold('pkg-config --cflags --libs tickwire')}.")
    page.heading("DESCRIPTION")
    for paragraph in entry.paragraphs:
        page.paragraph(prose(paragraph))
    page.heading("NOTES")
    for paragraph in entries[0].paragraphs[1:]:
        page.paragraph(prose(paragraph))
    calls = [each for each in entries if each.functions()]
    at = calls.index(entry)
    related = re.findall(r"tw_\w+", " ".join(entry.paragraphs))
    related += [each.functions()[0] for each in calls[max(at - 1, 0) : at + 2]]
    others = {name for each in calls if each is not entry for name in each.functions()}
    page.see_also([(f"tickwire-{header.stem}", 3), *((name, 3) for name in sorted(others.intersection(related)))])
    return page


def header_page(header: Path, entries: List[Entry], headers: List[Path]) -> Page:
    summary = re.split(r"[:,.]", entries[0].paragraphs[0])[0]
    page = start_page([f"tickwire-{header.stem}"], summary[0].lower() + summary[1:], header, [])
    page.heading("DESCRIPTION")
    for paragraph in entries[0].paragraphs:
        page.paragraph(prose(paragraph))
    if any(entry.functions() for entry in entries):
        page.heading("FUNCTIONS")
    for entry in entries:
        if entry.functions():
            page.item(", ".join(reference(name, 3) for name in entry.functions()), prose(" ".join(entry.paragraphs)))
    page.heading("TYPES AND CONSTANTS")
    for entry in entries[1:]:
        if not entry.functions():
            for paragraph in entry.paragraphs:
                page.paragraph(prose(paragraph))
            page.code("\n".join(map(fit, entry.code)))
    page.see_also([("tickwire", 1), *((f"tickwire-{other.stem}", 3) for other in headers if other != header)])
    return page


def pages(folder: Path) -> List[Page]:
    made = []
    headers = sorted(folder.glob("*.h"))
    for header in headers:
        entries = read_header(header)
        made.append(header_page(header, entries, headers))
        made += [function_page(header, entry, entries) for entry in entries if entry.functions()]
    return made
