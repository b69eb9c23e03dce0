"""The graph as a picture, in three columns: SVG, or DOT for Graphviz."""

from __future__ import annotations

from dataclasses import dataclass
from xml.etree import ElementTree as xml

from demac_runtime.errors import LimitError

from .base import KnowledgeBase

MOST_NODES = 5000

_COLUMNS = (("steps", "#dbeafe"), ("kernels", "#dcfce7"), ("configurations", "#fef3c7"))
_ROW, _HEIGHT, _GAP, _MARGIN, _LETTER = 40, 26, 200, 20, 7.3

_Place = tuple[int, int]
"""A column, and a row in it."""


@dataclass(frozen=True)
class _Picture:
    labels: tuple[list[str], ...]
    edges: list[tuple[_Place, _Place, str]]


def _picture(base: KnowledgeBase) -> _Picture:
    steps, kernels, configurations = base.steps(), base.kernels(), base.configurations()
    if (count := len(steps) + len(kernels) + len(configurations)) > MOST_NODES:
        raise LimitError(f"the base has {count:,} nodes, and the limit for a drawing is {MOST_NODES:,}")
    used = dict.fromkeys(part.kernel for s in steps for way in s.decompositions.values() for part in way)
    order = {key: place for place, key in enumerate(used)}  # which keeps most lines from crossing
    kernels.sort(key=lambda kernel: order.get(kernel.key, len(order)))
    rows = {kernel.key: row for row, kernel in enumerate(kernels)}
    targets = {each.name: row for row, each in enumerate(configurations)}
    edges = [
        ((0, row), (1, rows[part.kernel]), way)
        for row, step in enumerate(steps)
        for way, parts in step.decompositions.items()
        for part in parts
    ]
    edges += [
        ((1, row), (2, targets[name]), f"{model.runs:,} run{'s' * (model.runs != 1)}")
        for key, row in rows.items()
        for name, model in base.models(key).items()
    ]
    labels = (
        [step.name for step in steps],
        [f"{kernel.name} {kernel.key[:6]}" for kernel in kernels],
        [c.name + f" ({c.reconfiguration:.2g} s)" * bool(c.reconfiguration) for c in configurations],
    )
    return _Picture(labels, list(dict.fromkeys(edges)))


def dot(base: KnowledgeBase) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    picture = base.together(lambda: _picture(base), writes=False)
    lines = ["digraph knowledge {", "  rankdir=LR;", '  node [shape=box, style="rounded,filled"];']
    for column, (labels, (_, colour)) in enumerate(zip(picture.labels, _COLUMNS, strict=True)):
        lines += ["  {", "    rank=same;"]
        lines += [
            f'    n{column}_{n} [label={quoted(t)}, fillcolor="{colour}"];' for n, t in enumerate(labels)
        ]
        lines.append("  }")
    lines += [f"  n{a}_{b} -> n{c}_{d} [label={quoted(text)}];" for (a, b), (c, d), text in picture.edges]
    return "\n".join([*lines, "}", ""])


def svg(base: KnowledgeBase) -> str:
    picture = base.together(lambda: _picture(base), writes=False)
    widths = [round(_LETTER * max([14, *map(len, labels)])) + 20 for labels in picture.labels]
    lefts = [_MARGIN + sum(widths[:column]) + _GAP * column for column in range(3)]
    rows = max(1, *map(len, picture.labels))
    width, height = lefts[2] + widths[2] + _MARGIN, _ROW * (rows + 1) + _MARGIN
    root = xml.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    root.attrib |= {"width": str(width), "font-family": "monospace", "font-size": "12"}

    def add(tag: str, text: str | None = None, **attributes: object) -> xml.Element:
        element = xml.SubElement(root, tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()})
        element.text = text
        return element

    def middle(column: int, row: int) -> int:
        return round(_ROW * (1 + (row + 0.5) * rows / len(picture.labels[column])))

    add("rect", width=width, height=height, fill="white")
    for source, target, text in picture.edges:
        x, y, to_y = lefts[source[0]] + widths[source[0]], middle(*source), middle(*target)
        add("line", x1=x, y1=y, x2=x + _GAP, y2=to_y, stroke="#94a3b8")
        share = 0.7 if source[0] == 0 else 0.3  # near the kernel, where lines are furthest apart
        at = {"x": x + share * _GAP, "y": round(y + share * (to_y - y)) - 3}
        add("text", text, **at, text_anchor="middle", font_size=10, fill="#475569")
    for column, (heading, colour) in enumerate(_COLUMNS):
        centre = lefts[column] + widths[column] // 2
        add("text", heading, x=centre, y=_MARGIN + 6, text_anchor="middle", font_weight="bold")
        for row, label in enumerate(picture.labels[column]):
            box = {"x": lefts[column], "y": middle(column, row) - _HEIGHT // 2, "height": _HEIGHT}
            add("rect", None, **box, width=widths[column], rx=6, fill=colour, stroke="#475569")
            add("text", label, x=centre, y=middle(column, row) + 4, text_anchor="middle")
    xml.indent(root)
    return xml.tostring(root, "unicode") + "\n"
