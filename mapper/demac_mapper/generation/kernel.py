"""A hot loop that has been taken out of its program: a function of plain C, and what must go in and out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..analyses import aliasing, dependence
from ..analyses.dependence.results import Section, Verdict
from ..analyses.timing.timers import can_time
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.project import Project
from ..meta.types import BOOL, Array, Integer, Pointer, Record, holds_pointers, is_number, size_of
from ..plain import tree
from ..plain.counting import counted
from ..plain.effects import changed, in_lengths, named
from ..plain.liveness import reads_first
from ..plain.lowering import lower
from ..plain.printing import Printer, label
from ..plain.tree import Loop, Region, Unsupported, Variable
from . import functions
from .bounding import Bounds
from .pieces import Range, localised, ranged
from .stages import Stage, is_chain, stages_of

MAX_LOCAL_BYTES = 2048


@dataclass(frozen=True, eq=False)
class Kernel:
    """Each capture of `region` is one of four kinds, or else a temporary that `body` declares.

    The function `function` takes `values`, `arrays`, a pointer to each of `cells`, and then the `range`.
    """

    name: str
    loop: Node
    region: Region
    verdict: Verdict
    range: Range | None
    """None if its iterations must run in order. The function then runs them all."""
    values: tuple[Variable, ...]
    """Numbers that it only reads."""
    arrays: tuple[Variable, ...]
    """Pointers and arrays."""
    cells: tuple[Variable, ...]
    """Numbers that it changes, and structs. The function copies each in, and out again if it is `written`."""
    written: frozenset[Variable]
    body: tuple[tree.Statement, ...]
    sections: Mapping[Variable, Section]
    """Of `arrays`, for the whole loop."""
    piece_sections: Mapping[Variable, Section]
    """The same for one call of the function."""
    apart: tuple[tuple[Variable, Variable], ...]
    """What must not overlap. Before each call the host tests this, `known` and `requires`."""
    known: Mapping[str, int]
    """The values that it was specialised for, by the host's expressions."""
    stages: tuple[Stage, ...] = ()
    conditions: tuple[tree.Expression, ...] = ()
    """What its tasks require, if it is a group of them."""
    is_task: bool = False
    """Whether it is one of a group's. Its code may then have a call's arguments in it, which `loop` lacks."""
    _pointers: dict[Variable, Variable] = field(default_factory=dict)

    @property
    def function(self) -> str:
        return f"{self.name}_loop"

    @property
    def piece(self) -> str:
        """The procedure that calls `function`."""
        return f"{self.name}_piece"

    @property
    def parameters(self) -> tuple[Variable, ...]:
        """Of `function`."""
        span = self.range.variables if self.range else ()
        return (*self.values, *self.arrays, *map(self.pointer_to, self.cells), *span)

    @property
    def is_parallel(self) -> bool:
        return self.range is not None

    @property
    def is_repeatable(self) -> bool:
        """Whether an iteration may run twice, as it reads nothing that the loop changes."""
        changes = any(cell in self.written for cell in self.cells) or self.copied
        return (
            self.is_parallel and not changes and all(self.sections[a].access != "inout" for a in self.arrays)
        )

    @property
    def copied(self) -> tuple[Variable, ...]:
        """The arrays of which each piece needs its own: reductions, and temporaries."""
        shared = [each.variable for each in self.verdict.reductions if each.is_array]
        shared += [each.variable for each in self.verdict.privates if each.is_array]
        return tuple(array for array in self.arrays if array in shared and self.is_parallel)

    @property
    def final_counter(self) -> Variable | None:
        """The counter of a parallel loop, if the host reads it before the loop or after."""
        if self.range is None or (capture := self.range.counted.counter.capture) is None:
            return None
        counter = self.range.counted.counter
        return counter if capture.live or counter in named(self.range.counted.start) else None

    @property
    def labels(self) -> dict[str, Node]:
        """The user's loops, by the comment that stands beside each in `text`."""
        loops = (each for each in tree.reach(self.region.body) if isinstance(each, Loop))
        return {label(each.origin): each.origin for each in loops if each.origin is not None}

    @property
    def obstacle(self) -> str | None:
        """Why it needs the host's memory, so that it cannot go to an FPGA."""
        for variable in (*self.arrays, *self.cells):
            element = variable.type.to if isinstance(variable.type, Pointer) else variable.type
            if holds_pointers(element):
                return f"`{variable.name}` holds pointers, which mean nothing on the FPGA"
            if variable in self.arrays and self.sections[variable].extent is None:
                why = self.sections[variable].why
                return f"the elements of `{variable.name}` that it touches are not known" + f": {why}" * bool(
                    why
                )
            if variable in self.arrays and not self.sections[variable].certain:
                return f"the data decide how far it goes in `{variable.name}`, whose size is not known"
        return None

    @property
    def requires(self) -> list[tree.Expression]:
        """What must be true of the captures for the verdict and the sections to hold."""
        sections = (*self.sections.values(), *(s for stage in self.stages for s in stage.sections.values()))
        found = [
            *(self.verdict.requires if self.is_parallel else ()),
            *(r for s in sections for r in s.requires),
            *self.conditions,
        ]
        return [
            each for place, each in enumerate(found) if not any(tree.same(each, e) for e in found[:place])
        ]

    @property
    def text(self) -> str:
        """C with no need of the user's headers. Its pointers are `restrict`."""
        return self._printed[0]

    def project(self, text: str | None = None) -> Project:
        """`text`, or a design's, for transforms to work on."""
        return Project(texts={f"{self.name}.c": text or self.text})

    def printer(self) -> Printer:
        """One for more code after `text`, with the same names for structs and constants."""
        return self._printed[1]

    def pointer_to(self, cell: Variable) -> Variable:
        is_written = cell in self.written
        c_type = Pointer(replace(cell.type, const=not is_written))
        return self._pointers.setdefault(
            cell, Variable(f"{cell.name}_{'io' if is_written else 'in'}", c_type)
        )

    @cached_property
    def _printed(self) -> tuple[str, Printer]:
        return functions.printed(self)


def kernel_of(
    loop: Node, *, name: str | None = None, reorder_floats: bool = False, specialise: bool = False
) -> Kernel:
    """Raises `RefusedError` if the loop cannot leave its place. `specialise` builds constant sizes in."""
    loop = loop.current()
    try:
        return _kernel(loop, name or default_name(loop), reorder_floats, specialise)
    except Unsupported as refusal:
        raise RefusedError(loop.location, f"it {refusal}") from None


def default_name(loop: Node) -> str:
    function = loop.function
    stem = re.sub(r"\W+", "_", function.name if function else "", flags=re.ASCII).strip("_")
    return f"{stem if stem[:1].isalpha() and not stem.lower().startswith('codir') else 'loop'}_{loop.line}"


def _instance(loop: Node) -> Node:
    """A template, or a function in a header, is one text for all its uses, which must then be alike."""
    if not loop.is_a("Loop"):
        raise RefusedError(loop.location, f"a kernel is made from a loop, and this is a {loop.kind}")
    if not loop.editable:
        raise RefusedError(loop.location, "it is only a part of what a macro expands to")
    if not can_time(loop):
        raise RefusedError(loop.location, "it is `constexpr`, or something jumps into it")
    instances = loop.project.instances(loop) or [loop]

    def shape(instance: Node) -> object:
        region = lower(instance)
        printer = Printer(region.tables)
        types = [printer.declaration(each.type) for each in region.captures]
        pairs = [(a.name, b.name) for a, b in dependence.overlaps(region)]
        return types, pairs, printer.statements([region.body]), printer.preamble()

    if any(shape(other) != shape(instances[0]) for other in instances[1:]):
        raise RefusedError(loop.location, "its template or header is used in several ways")
    return instances[0]


def _kernel(loop: Node, name: str, reorder_floats: bool, specialise: bool) -> Kernel:
    instance = _instance(loop)
    region = lower(instance)
    known = constants(region) if specialise else {}
    return kernel_in(lower(instance, known), loop, name, known=known, reorder_floats=reorder_floats)


def kernel_in(
    region: Region,
    loop: Node,
    name: str,
    *,
    known: Mapping[str, int] | None = None,
    reorder_floats: bool = False,
    is_task: bool = False,
) -> Kernel:
    """From any statement that has been lowered, which `loop` is the source of."""
    whole, verdict = region.body, Verdict(False, "it is not a loop")
    _check(loop, region)
    if isinstance(whole, Loop):
        verdict = dependence.judge(region, reorder_floats=reorder_floats)
    written = {v for v in changed(whole).intersection(region.captures) if not isinstance(v.type, Array)}
    bounds = Bounds(replace(whole, origin=whole.origin or loop))
    sections = bounds.of(dependence.sections(region))
    found = counted(whole) if isinstance(whole, Loop) and (verdict.parallel or verdict.conditional) else None
    piece, span, piece_sections = whole, None, sections
    if found is not None and isinstance(whole, Loop):
        piece, span = ranged(whole, found)
        captures = (*region.captures, *span.variables)
        # No piece is empty, so what they all read has a constant size, and gets no more memory than it needs.
        facts = (*region.facts, tree.Binary(BOOL, "<", tree.use(span.first), tree.use(span.last)))
        piece_sections = bounds.of(
            dependence.sections(replace(region, body=piece, captures=captures, facts=facts))
        )
        temporaries = [
            each.variable
            for each in verdict.privates
            if not each.last and _is_local(each.variable, each.is_array)
        ]
        temporaries += [found.counter] * (found.counter.capture is not None)
    else:
        temporaries = [v for v in region.captures if v in written and _is_temporary(v, whole)]
    kept = [each for each in region.captures if each not in temporaries]
    arrays = tuple(each for each in kept if isinstance(each.type, Pointer | Array))
    if moved := next((each for each in arrays if each in written), None):
        raise RefusedError(loop.location, f"it moves the pointer `{moved.name}`, which is used outside it")
    values = [each for each in kept if is_number(each.type) and each not in written]
    used = [variable for each in (*arrays, *kept) for variable in in_lengths(each.type)]
    if any(variable in written for variable in used):
        raise RefusedError(loop.location, "it changes a variable that gives an array's length")
    kernel = Kernel(
        name,
        loop,
        region,
        verdict,
        span,
        (*values, *(extent for array, extent in bounds.sizes.items() if array in arrays)),
        arrays,
        tuple(each for each in kept if each not in values and each not in arrays),
        frozenset(written),
        tuple(localised(piece, temporaries, are_private=span is not None)),
        sections,
        piece_sections,
        dependence.overlaps(region),
        known or {},
        is_task=is_task,
    )
    if is_task or whole.origin is None or not is_chain(whole.origin):
        return kernel

    def sections_of(part: tree.Statement) -> Mapping[Variable, Section]:
        return bounds.of(dependence.sections(replace(region, body=part)))

    return replace(kernel, stages=stages_of(kernel, temporaries, sections_of))


def _check(loop: Node, region: Region) -> None:
    for variable in region.captures:
        capture = variable.capture  # one that is its own declaration is a task's, which the host never sees
        if capture and capture.text is None and not (capture.fresh and capture.declaration is capture.node):
            raise RefusedError(
                loop.location, f"it reaches `{variable.name}`, which cannot be named where it is"
            )
    if leaving := next((each for each in tree.walk(region.body) if isinstance(each, tree.Return)), None):
        line = f" (line {leaving.origin.line})" if leaving.origin else ""
        raise RefusedError(loop.location, f"it returns from its function{line}")


def constants(region: Region) -> dict[str, int]:
    fixed = set(region.captures) - changed(region.body)
    found = (
        (v.capture, aliasing.constant(v))
        for v in region.captures
        if v in fixed and isinstance(v.type, Integer)
    )
    return {capture.text: value for capture, value in found if capture and capture.text and value is not None}


def _is_local(variable: Variable, is_array: bool) -> bool:
    """Whether a private capture is small enough to be declared in the loop."""
    is_whole = not is_array or isinstance(variable.type, Array)
    return is_whole and (size_of(variable.type) or MAX_LOCAL_BYTES + 1) <= MAX_LOCAL_BYTES


def _is_temporary(variable: Variable, code: tree.Statement) -> bool:
    """Whether sequential code neither needs a capture's value, nor leaves one that is needed."""
    capture = variable.capture
    if capture is None or capture.live or capture.declaration is None or isinstance(variable.type, Record):
        return False
    is_staged = isinstance(code, Loop) and code.origin is not None and is_chain(code.origin)
    parts = code.body.statements if isinstance(code, Loop) and is_staged else [code]
    return not any(reads_first([part], variable) for part in parts)
