"""Predictions for the designs of a loop that the mapper may move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..analyses import aliasing
from ..exploration import Usage
from ..generation.collapsing import inner_loop
from ..generation.design import Design
from ..generation.functions import pointer_type
from ..generation.kernel import Kernel
from ..meta.nodes import Node
from ..meta.types import Integer, size_of
from ..plain import tree
from ..plain.counting import constant
from ..plain.printing import label
from ..plain.tree import Variable
from . import model, values
from .cases import Case, Variant
from .counting import count
from .graphs import paragraph
from .values import Value


def variant_of(
    kernel: Kernel, design: Design, threads: int, *, on_host: bool, estimate: float = 0
) -> Variant:
    if design.place == "accelerator":
        lanes = design.lanes if any("lanes" in step for step in design.steps) else 1
        return Variant("accelerator", design.copies, int(kernel.is_parallel), estimate=estimate, lanes=lanes)
    return Variant(
        "host" if on_host else "cores", threads, design.pieces * kernel.is_parallel, design.collapsed
    )


def times(
    kernel: Kernel, usage: Usage, variants: Sequence[Variant], megahertz: float
) -> list[tuple[float, float]]:
    """For one call in each variant, the model's time and the seconds with its transfers."""
    loop, known = kernel.region.body.origin, _known(kernel, usage)
    assert loop is not None
    graph = paragraph(loop)
    declared: dict[Node, Value] = {
        v.capture.declaration: n
        for v, n in known.items()
        if v.capture and v.capture.declaration and not v.capture.path
    }
    names = {name.text: name.target for name in graph.nodes if name.kind == "Name" and name.target}
    declared |= {names[text]: value for text, value in kernel.known.items() if text in names}
    counts = count(graph, declared, trips=lambda each: usage.trips.get(label(each)))
    inner = inner_loop(kernel)
    width = round(usage.trips.get(label(inner.origin), 1)) if inner and inner.origin else 1
    moved = [0, 0]
    for array in kernel.arrays:
        section = kernel.sections[array]
        length = _value(section.extent.length, known) if section.extent else None
        size = int(max(length if isinstance(length, int) else counts.trips, 0)) * (
            size_of(pointer_type(array).to) or 4
        )
        moved = [moved[0] + size * (section.access != "out"), moved[1] + size * (section.access != "in")]
    cases = [Case(graph, counts, variant, moved[0], moved[1], max(width, 1)) for variant in variants]
    return [
        (time, case.seconds(time, megahertz))
        for case, time in zip(cases, map(float, model.default().times(cases)), strict=True)
    ]


def _known(kernel: Kernel, usage: Usage) -> dict[Variable, int]:
    """From a recorded call, from the program's constants, and from how often the loop itself turns."""
    known = {}
    for variable in (each for each in kernel.values if isinstance(each.type, Integer)):
        value = usage.arguments.get(variable.name)
        if (value := aliasing.constant(variable) if value is None else value) is not None:
            known[variable] = value
    counted, trips = kernel.range and kernel.range.counted, usage.trips.get(next(iter(kernel.labels)))
    if (
        counted
        and trips
        and isinstance(bound := tree.bare(counted.bound), tree.Use)
        and (start := constant(counted.start)) is not None
    ):
        known.setdefault(bound.variable, start + round(trips) * counted.step)
    return known


def _value(made: tree.Expression, known: Mapping[Variable, int]) -> Value:
    match made:
        case tree.Constant(value=value):
            return value
        case tree.Use(variable=variable):
            return known.get(variable)
        case tree.Cast(operand=operand):
            return _value(operand, known)
        case tree.Unary(operator=operator, operand=operand):
            return values.unary(operator, _value(operand, known))
        case tree.Binary(operator=operator, left=left, right=right):
            return values.binary(
                {"&&": "&", "||": "|"}.get(operator, operator), _value(left, known), _value(right, known)
            )
        case tree.Conditional(condition=condition, left=left, right=right):
            return _value(right if _value(condition, known) == 0 else left, known)
    return None
