"""A run's warm and cold times as an SVG chart."""

import itertools
from html import escape

from benches import targets
from benches.backends import BACKENDS, SIDE_BY_SIDE
from benches.report import seconds
from benches.results import Run
from benches.workloads import MODELS

PANELS = {"A warm step": targets.warm, "The first 3 steps": targets.first_3, "The first 30 steps": targets.first_steps}
OUR_COLOURS = ("#0b57d0", "#8ab4f8", "#00897b")
OTHER_COLOUR = "#b0b4b9"
LABELS, PANEL, LONGEST_BAR, LINE, TOP = 190, 230, 160, 14, 40


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def svg(run: Run) -> str:
    """A bar is drawn against the longest of its workload and panel."""
    colours = dict(zip((name for name in SIDE_BY_SIDE if BACKENDS[name].is_ours), itertools.cycle(OUR_COLOURS)))
    bold = 'font-weight="bold"'
    parts = [_text(LABELS + at * PANEL, 20, title, bold) for at, title in enumerate(PANELS)]
    y = TOP
    for workload in ("ops", *MODELS):
        measured = {name: found for name in SIDE_BY_SIDE if (found := run.get(name, workload))}
        parts.append(_text(10, y, workload, bold))
        for name, found in measured.items():
            parts.append(_text(LABELS - 8, y, BACKENDS[name].title, 'text-anchor="end"'))
            for at, figure in enumerate(PANELS.values()):
                x, length = LABELS + at * PANEL, LONGEST_BAR * figure(found) / max(map(figure, measured.values()))
                fill = colours.get(name, OTHER_COLOUR)
                parts.append(f'<rect x="{x}" y="{y - 9}" width="{length:.1f}" height="{LINE - 3}" fill="{fill}"/>')
                parts.append(_text(x + length + 4, y, seconds(figure(found))))
            y += LINE
        y += LINE
    size = f'width="{LABELS + len(PANELS) * PANEL}" height="{y - LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11" fill="#202124">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
