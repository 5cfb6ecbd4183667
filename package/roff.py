"""Builds a manual page out of plain text."""

import re
from typing import Dict, Iterable, List, Tuple

ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "^": r"\(ha", "~": r"\(ti"}


def escape(text: str) -> str:
    """Text that shows as it is typed, and can be pasted into a shell."""
    escaped = "".join(ESCAPES.get(each, each if ord(each) < 128 else rf"\[u{ord(each):04X}]") for each in text)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def bold(text: str) -> str:
    return rf"\fB{escape(text)}\fR"


def italic(text: str) -> str:
    return rf"\fI{escape(text)}\fR"


def prose(text: str) -> str:
    """As `escape`, with what stands in backticks in italics."""
    return "".join(italic(part) if i % 2 else escape(part) for i, part in enumerate(text.split("`")))


def reference(name: str, section: int) -> str:
    return f"{bold(name)}({section})"


class Page:
    """`names` all lead to the page, and the first is its title."""

    def __init__(self, names: List[str], section: int, summary: str) -> None:
        self.names, self.section = names, section
        self.lines = [".SH NAME", f"{escape(', '.join(names))} \\- {escape(summary)}"]

    def heading(self, title: str, macro: str = "SH") -> None:
        self.lines.append(f'.{macro} "{escape(title)}"')

    def _start_paragraph(self) -> None:
        if not self.lines[-1].startswith((".SH", ".SS")):
            self.lines.append(".PP")

    def paragraph(self, roff: str) -> None:
        self._start_paragraph()
        self.lines.append(roff)

    def item(self, label: str, roff: str) -> None:
        self.lines += [".TP", label, roff]

    def code(self, text: str) -> None:
        self._start_paragraph()
        self.lines += [".EX", escape(text), ".EE"]

    def see_also(self, pages: Iterable[Tuple[str, int]]) -> None:
        self.heading("SEE ALSO")
        self.paragraph(",\n".join(reference(*page) for page in pages))

    def files(self, version: str, date: str) -> Dict[str, str]:
        first, *others = (f"man{self.section}/{name}.{self.section}" for name in self.names)
        title = f'.TH {escape(self.names[0].upper())} {self.section} {date} "Tickwire {version}" Tickwire'
        text = "\n".join([title, ".nr HY 0", ".nh", ".ad l", *self.lines]) + "\n"
        return {f"man/{first}": text, **{f"man/{other}": f".so {first}\n" for other in others}}
