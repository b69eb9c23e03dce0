"""Running the analysis until nothing changes, and asking it what variables reach."""

from __future__ import annotations

from collections.abc import Iterable

from ...meta.nodes import Node
from ...meta.project import Project
from ...meta.types import Pointer, Record, Reference, Type, Vector, Void, innermost
from . import calls, statements
from .expressions import Evaluator
from .locations import ANYWHERE, ELEMENTS, NULL, Frame, Location, at, fields, step_of
from .program import Program

_DEPTHS = (6, 2, 0)
_FREE_VISITS, _VISITS_PER_NODE = 30_000, 12


def solved(node: Node) -> tuple[Program, list[Frame]] | None:
    """The analysis, and the frames of the function that is or holds a node. None if there are none.

    For a function that the program never calls, it is an analysis in which anyone may call anything.
    """
    owner = node if node.is_a("Function", "Lambda") else next(node.ancestors("Function", "Lambda"), None)
    for is_open in (False, True) if owner is not None else ():
        key = "points to", is_open
        if key not in node.project.cache:
            node.project.cache[key] = _solve(node.project, is_open)
        program = node.project.cache[key]
        if isinstance(program, Program) and owner in program.frames:
            return program, program.frames[owner]
    return None


def _solve(project: Project, is_open: bool) -> Program | None:
    """Where there are too many chains of calls, it tells fewer of them apart."""
    sizes: dict[Node | None, int] = {None: 0}
    for depth in _DEPTHS:
        program = Program(project, depth)
        program.start()
        if is_open:
            program.open("everything")
        memory, budget = program.memory, _FREE_VISITS + _VISITS_PER_NODE * sum(sizes.values())
        try:
            while (memory.pending or memory.escaped_functions) and (budget > 0 or not depth):
                while memory.escaped_functions:
                    memory.reader = program.root
                    calls.enter_unseen(Evaluator(program, program.root), memory.escaped_functions.pop())
                if memory.pending:
                    frame = memory.reader = next(iter(memory.pending))
                    del memory.pending[frame]
                    statements.run_frame(Evaluator(program, frame))
                    if frame.node is not None and frame.node not in sizes:
                        sizes[frame.node] = sum(1 for _ in frame.node.walk())
                        budget += _VISITS_PER_NODE * sizes[frame.node]
                    budget -= sizes[frame.node]
        except RecursionError:
            return None
        if not memory.pending and not memory.escaped_functions:
            return program
    return None


def reached(program: Program, start: Iterable[Location], c_type: Type) -> set[Location]:
    """Objects of a type, and all that the pointers and vectors in them lead to."""
    found: set[Location] = set()
    seen: set[tuple[Location, Type]] = set()
    stack = [(each, c_type, True) for each in start]
    while stack:
        location, c_type, is_new = stack.pop()
        c_type = innermost(c_type)
        if location == NULL or (location, c_type) in seen:
            continue
        seen.add((location, c_type))
        found.update([location] * is_new)
        if program.is_numbers(c_type):
            continue
        if isinstance(c_type, Vector):
            stack.append((location.at(ELEMENTS), c_type.of, True))
        elif isinstance(c_type, Record) and c_type.size >= 0:
            stack += [(location.at(s), s.type, False) for s in map(step_of, fields(c_type.raw))]
        elif isinstance(c_type, Pointer | Reference):
            stack += [(each, c_type.to, True) for each in pointed(program, [location], c_type.to)]
        elif not (c_type == Void() and location.block.is_plain):
            stack += [
                (each.blurred(), c_type, True) for each in program.memory.load(at([location], ANYWHERE))
            ]
    return found


def pointed(program: Program, pointers: Iterable[Location], c_type: Type) -> set[Location]:
    """What subscripts may lead to, from the pointers to a type that are kept in some locations."""
    found = program.memory.load(pointers) - {NULL}
    return found if isinstance(c_type, Record | Vector) else {each.moved() for each in found}


def any_overlap(program: Program, a: Iterable[Location], b: set[Location]) -> bool:
    return any(program.memory.overlap(x, y) for x in a for y in b)
