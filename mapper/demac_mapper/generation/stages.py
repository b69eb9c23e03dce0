"""A kernel that is a chain of loops, which an accelerator runs at once with channels between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..analyses.dependence.results import Section
from ..meta.nodes import Node
from ..plain import tree
from ..plain.effects import named
from ..plain.tree import Loop, Variable
from .pieces import localised

if TYPE_CHECKING:
    from .kernel import Kernel

MARK = "/* demac channels */"
"""A chain is written `do MARK { LOOP LOOP ... } while (0);`."""


@dataclass(frozen=True)
class Stage:
    """`function` takes `parameters`. `onward` and `sections` are what it and the later stages need."""

    function: str
    body: tuple[tree.Statement, ...]
    parameters: tuple[Variable, ...]
    onward: tuple[Variable, ...]
    sections: Mapping[Variable, Section]


def is_chain(loop: Node) -> bool:
    if loop.kind != "Do" or loop.condition.value != 0 or not loop.text[2:].lstrip().startswith(MARK):
        return False
    parts = loop.body.children
    return loop.body.kind == "Block" and len(parts) > 1 and all(each.is_a("Loop") for each in parts)


def stages_of(
    kernel: Kernel,
    temporaries: list[Variable],
    sections: Callable[[tree.Statement], Mapping[Variable, Section]],
) -> tuple[Stage, ...]:
    whole = kernel.region.body
    assert isinstance(whole, Loop)
    loops, made = whole.body.statements, []

    def parameters(code: tree.Tree, bounds: Mapping[Variable, Section]) -> tuple[Variable, ...]:
        extents = [each.extent for each in bounds.values() if each.extent]
        used = {v for part in (code, *(x for e in extents for x in (e.first, e.length))) for v in named(part)}
        used |= {kernel.pointer_to(cell) for cell in kernel.cells if cell in used}
        return tuple(each for each in kernel.parameters if each in used)

    for number, loop in enumerate(loops):
        rest = replace(whole.body, statements=loops[number:])
        own = [each for each in temporaries if each in named(loop)]
        body = (
            localised(loop, own, are_private=False)
            if isinstance(loop, Loop)
            else [*map(tree.Declare, own), loop]
        )
        needed = {array: section for array, section in sections(rest).items() if array in named(rest)}
        onward = parameters(rest, needed) if number else kernel.parameters
        made.append(
            Stage(f"{kernel.name}_stage{number + 1}", tuple(body), parameters(loop, {}), onward, needed)
        )
    return tuple(made)
