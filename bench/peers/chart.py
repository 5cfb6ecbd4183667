"""Draws latency by percentile as SVG: a panel for each kind of race, with both axes logarithmic."""

from __future__ import annotations

import math
from html import escape

Curve = list[tuple[float, float]]  # percent, ns

TITLES = {"trips": "Round trip, 32 bytes", "load": "One way at 200,000 messages/s, from the scheduled send time"}
COLOURS = ["#d55e00", "#777777", "#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#e69f00", "#000000"]
WIDTH, LEFT, RIGHT, PANEL_HEIGHT, TOP, PLOT_HEIGHT, LABEL_HEIGHT, NINES = 900, 70, 690, 400, 44, 310, 15, 4


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def duration(power: int) -> str:
    unit = min(power // 3, 3)
    return f"{10 ** (power - 3 * unit)} {['ns', 'µs', 'ms', 's'][unit]}"


def x_of(percent: float) -> float:
    return LEFT + (RIGHT - LEFT) * -math.log10(1 - percent / 100) / NINES


def panel(title: str, curves: dict[str, Curve], colours: dict[str, str]) -> list[str]:
    powers = [math.log10(max(ns, 1)) for curve in curves.values() for _, ns in curve]
    low, high, bottom = math.floor(min(powers)), math.floor(max(powers)) + 1, TOP + PLOT_HEIGHT

    def y_of(ns: float) -> float:
        return bottom - PLOT_HEIGHT * (math.log10(max(ns, 1)) - low) / (high - low)

    parts = [text(LEFT, TOP - 16, title, 'font-size="15" font-weight="bold"')]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{LEFT} {y_of(10**power):.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y_of(10**power) + 4, duration(power), 'text-anchor="end"'))
    for percent in (0, 50, 90, 99, 99.9, 99.99):
        parts.append(f'<path d="M{x_of(percent):.1f} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(percent), bottom + 18, f"p{percent}" if percent else "min", 'text-anchor="middle"'))
    label_y = 0.0
    for name, curve in sorted(curves.items(), key=lambda item: -item[1][-1][1]):
        points = " ".join(f"{x_of(percent):.1f},{y_of(ns):.1f}" for percent, ns in curve)
        width = 3 if name.startswith("Tickwire") else 1.5
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colours[name]}" stroke-width="{width}"/>')
        label_y = max(y_of(curve[-1][1]) + 4, label_y + LABEL_HEIGHT)
        parts.append(text(RIGHT + 10, label_y, name, f'fill="{colours[name]}"'))
    return parts


def svg(panels: dict[str, dict[str, Curve]], caption: str) -> str:
    names = dict.fromkeys(name for curves in panels.values() for name in curves)
    colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(names)}
    height = PANEL_HEIGHT * len(panels) + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    ]
    for at, (mode, curves) in enumerate(panels.items()):
        parts += [f'<g transform="translate(0 {at * PANEL_HEIGHT})">', *panel(TITLES[mode], curves, colours), "</g>"]
    return "\n".join([*parts, text(LEFT, height - 14, caption, 'fill="#555"'), "</svg>\n"])
