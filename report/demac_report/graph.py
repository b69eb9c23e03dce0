"""The codelet graph as SVG: a row for each procedure, from its start to its `done`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from demac_runtime.image import Procedure

_LETTER, _GAP, _NODE_HEIGHT, _ROW, _MARGIN = 7.3, 44, 40, 132, 14
_STYLES = {
    "signal": 'stroke="#555"',
    "invoke": 'stroke="#0b5394" stroke-width="2.2"',
    "done": 'stroke="#555" stroke-dasharray="6 4"',
    "value": 'stroke="#555" stroke-dasharray="2 3"',
}
LEGEND = "Solid arrows are signals, blue ones invokes, dashed ones a callee's done, and dotted ones slots."


@dataclass(frozen=True)
class _Box:
    x: float
    y: float
    width: float


def draw(procedures: Sequence[Procedure], notes: Mapping[int, str]) -> str:
    """`notes` go under the codelets, by task. The others show their line."""
    boxes: dict[tuple[str, str], _Box] = {}
    frames, nodes, width = [], [], 0.0
    for row, procedure in enumerate(procedures):
        x, top = 2.0 * _MARGIN, row * _ROW + _MARGIN
        for position, (key, title, note) in enumerate(_nodes(procedure, notes)):
            box = _Box(x, top + 44, 20 + _LETTER * max(len(title), len(note)))
            boxes[procedure.name, key] = box
            if position == 0:
                boxes[procedure.name, ""] = box
            nodes.append(_node(box, title, note))
            x += box.width + _GAP
        x = max(x - _GAP + _MARGIN, 3 * _MARGIN + 8 * len(procedure.name))
        frames.append(
            f'<rect x="{_MARGIN}" y="{top}" width="{x - _MARGIN:.0f}" height="{_ROW - _MARGIN}" '
            'rx="8" fill="#f4f6f8"/>'
            f'<text x="{2 * _MARGIN}" y="{top + 17}" font-weight="bold">{escape(procedure.name)}</text>'
        )
        width = max(width, x + _MARGIN)
    arrows = (
        _arrow(boxes[source], boxes[target], kind) for p in procedures for source, target, kind in p.links
    )
    head = '<marker id="demac-head" viewBox="0 0 8 8" refX="8" refY="4" markerUnits="userSpaceOnUse" '
    head += 'markerWidth="9" markerHeight="9" orient="auto"><path d="M0 0L8 4L0 8z" fill="#555"/></marker>'
    size = f'width="{width:.0f}" height="{len(procedures) * _ROW + _MARGIN}"'
    parts = "".join([head, *frames, *arrows, *nodes])
    font = 'font-family="monospace" font-size="12"'
    about = 'xmlns="http://www.w3.org/2000/svg" role="img" aria-label="codelet graph"'
    return f"<svg {about} {size} {font}>{parts}</svg>"


def _nodes(procedure: Procedure, notes: Mapping[int, str]) -> list[tuple[str, str, str]]:
    own = notes.get(procedure.task, f"line {procedure.location.line}")
    found = [] if procedure.inlined else [("", "start" if procedure.codelets else "leaf", own)]
    for codelet in sorted(procedure.codelets, key=lambda each: each.name != procedure.inlined):
        task = procedure.task if codelet.task is None else codelet.task
        found.append(
            (
                codelet.name,
                codelet.name + "[]" * codelet.indexed,
                notes.get(task, f"line {codelet.location.line}"),
            )
        )
    return [*found, ("done", "done", "")]


def _node(box: _Box, title: str, note: str) -> str:
    middle = f'x="{box.x + box.width / 2:.0f}" text-anchor="middle"'
    return (
        f'<rect x="{box.x:.0f}" y="{box.y}" width="{box.width:.0f}" height="{_NODE_HEIGHT}" '
        f'rx="{6 if note else 20}" fill="#fff" stroke="#555"/>'
        f'<text {middle} y="{box.y + (17 if note else 24)}">{escape(title)}</text>'
        f'<text {middle} y="{box.y + 32}" fill="#666">{escape(note)}</text>'
    )


def _arrow(source: _Box, target: _Box, kind: str) -> str:
    """Within a row, arrows go forward over the boxes and back under them."""
    x0, x1 = source.x + source.width * 0.7, target.x + target.width * 0.3
    if source.y == target.y:
        is_back = target.x <= source.x
        y0 = y1 = source.y + _NODE_HEIGHT * is_back
        bend0 = bend1 = 30 if is_back else -30
    else:
        is_down = target.y > source.y
        y0, y1 = source.y + _NODE_HEIGHT * is_down, target.y + _NODE_HEIGHT * (not is_down)
        bend0, bend1 = (50, -50) if is_down else (-50, 50)
    path = f"M{x0:.0f} {y0}C{x0:.0f} {y0 + bend0} {x1:.0f} {y1 + bend1} {x1:.0f} {y1}"
    return f'<path d="{path}" fill="none" {_STYLES[kind]} marker-end="url(#demac-head)"/>'
