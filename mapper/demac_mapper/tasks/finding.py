"""The runs of statements that could become groups."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from ..analyses.timing.timers import is_constexpr
from ..errors import RefusedError, contained
from ..meta.nodes import Node
from ..meta.project import Project
from ..meta.runs import can_join, is_inert, needs_result, run_of
from ..meta.types import Pointer
from ..plain import tree
from ..plain.counting import jumps
from ..plain.effects import changed
from ..plain.lowering import lower

_DIRECTIVE = re.compile(r"^\s*#(?!\s*pragma\s+(omp|GCC\s+(unroll|ivdep)|unroll|scop|endscop))", re.MULTILINE)


class Reach:
    """What statements lead to, through all their calls."""

    def __init__(self) -> None:
        self.callees = cache(self._callees)

    def _callees(self, node: Node) -> frozenset[Node]:
        found: set[Node] = set()
        stack = [node]
        while stack:
            called = {call.definition for call in stack.pop().walk("Call")}
            new = {each for each in called if each and each.parts.get("body")} - found
            found |= new
            stack += new
        return frozenset(found)

    def loops(self, node: Node) -> list[Node]:
        return [loop for each in (node, *self.callees(node)) for loop in each.walk("Loop")]

    def recurses(self, node: Node) -> bool:
        return any(each in self.callees(each) for each in self.callees(node))

    def holds(self, node: Node, other: Node) -> bool:
        return any(
            each.file is other.file and each.start <= other.start and other.end <= each.end
            for each in (node, *self.callees(node))
        )


def runs(project: Project, may_be_hot: Callable[[Node], bool], least: int) -> Iterator[list[Node]]:
    """Each has at least so many statements that may be hot, and starts and ends with one."""
    for block in project.query("Block").nodes():
        hot = [each for each in block.children if may_be_hot(each)]
        if len(hot) < least or not _is_ordinary(block):
            continue
        run: list[Node] = []
        for statement in block.children[block.children.index(hot[0]) : block.children.index(hot[-1]) + 1]:
            gap = block.file.between(run[-1].end, statement.start) if run and block.file else ""
            if (
                not (can_move := _can_move(statement))
                or _DIRECTIVE.search(gap)
                or needs_result(statement, run)
            ):
                yield from trimmed(run, hot.__contains__, least)
                run = []
            run += [statement] * can_move
        yield from trimmed(run, hot.__contains__, least)


def trimmed(run: list[Node], is_hot: Callable[[Node], bool], least: int) -> Iterator[list[Node]]:
    hot = [number for number, each in enumerate(run) if is_hot(each)]
    if len(hot) >= least:
        yield run[hot[0] : hot[-1] + 1]


def _is_ordinary(block: Node) -> bool:
    """It is one text with one meaning, which nothing jumps into."""
    function, parent = block.function, block.parent
    if function is None or parent is None or parent.is_a("Switch", "Expression") or not block.editable:
        return False
    is_single = not block.is_template and len(block.project.instances(block)) <= 1
    has_jumps = any(True for _ in function.walk("Goto")) or any(True for _ in block.ancestors("Lambda"))
    return is_single and not has_jumps and not is_constexpr(block)


def _can_move(statement: Node) -> bool:
    if not can_join(statement) or is_inert(statement):
        return can_join(statement)
    try:
        with contained(statement.location):
            try:
                region = lower(run_of([statement]))
            except tree.Unsupported:
                return False
    except RefusedError:
        return False
    assert isinstance(region.body, tree.Block)
    assigned = changed(region.body)
    return not jumps(tree.Loop((), None, None, region.body)) and all(
        each.capture and each.capture.text and not (isinstance(each.type, Pointer) and each in assigned)
        for each in region.captures
    )
