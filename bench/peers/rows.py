"""The rows of the result, and their forms as a table and as JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass


class Missing(Exception):
    """A peer or a tool is not installed."""


class Failed(Exception):
    """A program that the row needs did not build, did not finish or made no sense."""


@dataclass(frozen=True)
class Target:
    relation: str  # <=, < or >=
    limit: float

    def holds(self, value: float) -> bool:
        return {"<=": value <= self.limit, "<": value < self.limit, ">=": value >= self.limit}[self.relation]


@dataclass
class Row:
    """Made before it is measured, so that a row whose peer fails is still there to say so."""

    what: str
    unit: str
    target: Target | None = None
    emulated: bool = False
    is_difference: bool = False  # the result is ours less the other's, and not a ratio
    ours: float | None = None
    other: float | None = None
    result: float | None = None
    status: str = "not run"
    note: str = ""

    def record(self, ours: float, other: float, result: float, note: str = "") -> None:
        self.ours, self.other, self.result, self.note = ours, other, result, note
        self.status = "no target" if not self.target else "met" if self.target.holds(result) else "MISSED"

    def give_up(self, cause: Exception) -> None:
        if self.result is None:
            self.status = "MISSING" if isinstance(cause, Missing) else "FAILED"
            self.note = " ".join(str(cause).split())

    def as_json(self, group: str) -> dict[str, object]:
        return {"group": group, **asdict(self), "status": self.status.lower()}

    def cells(self) -> list[str]:
        suffix = "" if self.is_difference else "x"
        result = (
            "" if self.result is None else f"{self.result:+.0f}" if self.is_difference else number(self.result) + "x"
        )
        return [
            self.what + (" (EMULATED)" if self.emulated else ""),
            *("" if value is None else f"{number(value)} {self.unit}" for value in (self.ours, self.other)),
            result,
            f"{self.target.relation} {self.target.limit:g}{suffix}" if self.target else "",
            self.status,
            self.note.replace("|", "\\|"),
        ]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def table(rows: list[Row]) -> str:
    """Markdown that also reads well in a terminal. The last column is not padded, since an error can be long."""
    lines = [["What", "Tickwire", "Other", "Result", "Target", "Status", "Note"], *(row.cells() for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(lines[0]) - 1)] + [0]
    lines.insert(1, ["-" * max(width, 4) for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)
