"""Which statements and variables the lanes of a loop share, and the text of those that they do not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..meta.nodes import Node
from ..meta.texts import dedented, indented
from ..meta.types import Pointer, is_number
from .support.headers import Header, exits
from .support.rewriting import Change, braced, indent_of, lead_of, nested, one_level, render, replacing
from .support.spelling import Names, plus, renaming
from .support.touches import Touches, is_writable_elsewhere, may_write, targets, touches


class Jam:
    """`privates` are declared outside the loop, and each iteration writes them before it reads them.

    A variable is *uniform* if all lanes give it the same values. A loop or a branch is *shared* if only such
    values steer it. Any other statements are repeated, lane after lane, in *runs*.
    """

    def __init__(self, header: Header, count: int, privates: Sequence[Node], names: Names) -> None:
        self.header, self.count, self.privates = header, count, privates
        body = self.body = header.loop.body
        self._effects = touches(body)
        own = [*(each for each in body.walk("Variable") if each.is_automatic), *privates]
        self._own = {*own, header.counter}
        self._uniform = {
            each
            for each in own
            if (is_number(each.type) or isinstance(each.type, Pointer)) and not is_writable_elsewhere(each)
        }
        while True:
            self.shared: list[Node] = []
            self.runs = list(self._runs_of_body(body))
            if not (varying := {each for each in self._uniform if not self._stays_uniform(each)}):
                break
            self._uniform -= varying
        top = [statement for run in self.runs for statement in run]
        # What is declared inside a repeated statement has a scope of its own in each lane.
        renamed = [
            each for each in own if each not in self._uniform and (each in privates or each.parent in top)
        ]
        self.names = {
            each: [
                each.name if each in privates and lane == count - 1 else names.fresh(f"{each.name}_{lane}")
                for lane in range(count)
            ]
            for each in renamed
        }

    def changes(self) -> list[Change]:
        return [change for run in self.runs if (change := self._repeated(run)) is not None]

    def is_in_order(self, variable: Node) -> bool:
        """Whether the lanes use a variable one after the other, as the iterations did."""
        runs = [run for run in self.runs if variable in targets(run)]
        return len(runs) == 1 and not any(
            each.is_a("Loop") and each.contains(runs[0][0]) for each in self.shared
        )

    def _runs_of_body(self, body: Node) -> Iterator[list[Node]]:
        if body.kind != "Block" and self._is_shared(body):
            yield from self._runs_below(body)
        elif body.kind != "Block" or exits(body) or not all(each.editable for each in body.children):
            yield [body]
        else:
            for is_shared, statements in groupby(body.children, self._is_shared):
                if is_shared:
                    yield from (run for statement in statements for run in self._runs_below(statement))
                else:
                    yield list(statements)

    def _runs_below(self, statement: Node) -> Iterator[list[Node]]:
        self.shared.append(statement)
        for body in filter(None, _bodies(statement)):
            yield from self._runs_of_body(body)

    def _is_shared(self, statement: Node) -> bool:
        if not statement.is_a("For", "While", "Do", "If", "Block") or statement.parts.get("irregular"):
            return False
        bodies = list(filter(None, _bodies(statement)))
        if statement.macro or not all(each.editable for each in bodies) or not any(statement.walk("Loop")):
            return False
        if any(jump.kind != "Continue" or not statement.is_a("Loop") for b in bodies for jump in exits(b)):
            return False
        steering = [] if statement.kind == "Block" else [c for c in statement.children if c not in bodies]
        return all(map(self._is_uniform, steering))

    def _is_uniform(self, node: Node) -> bool:
        """Whether it computes the same in each lane, and changes only variables that are uniform."""
        variables = {*targets([node]), *node.walk("Variable")}
        if not self._uniform.issuperset(variables & self._own):
            return False
        own = touches(node)
        if own.unknown or own.prints or any(each.target not in self._uniform for each in own.writes):
            return False
        others = tuple(each for each in own.reads if each.target not in self._uniform)
        return not self._effects.disturbs(Touches(others))

    def _stays_uniform(self, variable: Node) -> bool:
        """Only the headers of shared loops may assign it."""
        names = (name for name in self.body.walk("Name") if name.target is variable and may_write(name))
        if any(statement.contains(name) for name in names for run in self.runs for statement in run):
            return False
        declaration = variable.parent
        assert declaration is not None
        if variable in self.privates or any(each.parts.get("init") is declaration for each in self.shared):
            return True
        if isinstance(variable.type, Pointer) and any(declaration.walk("Braces")):
            return False  # it may point to a literal, which each lane needs for itself
        is_top = any(declaration in run for run in self.runs)
        return is_top and touches(declaration).is_pure and self._is_uniform(declaration)

    def _is_once(self, statement: Node) -> bool:
        if statement.kind != "Declare":
            return statement.kind == "Empty"
        return not any(each in self.names for each in statement.children)

    def _repeated(self, run: list[Node]) -> Change | None:
        first, last = run[0], run[-1]
        assert first.file is not None and first.parent is not None
        if all(map(self._is_once, run)):
            return None
        start, level = lead_of(first), one_level(first)
        is_body = first.parent.kind != "Block" or exits(first)
        indent = indent_of(first)
        copies = []
        for lane in range(self.count):
            changes = list(self._in_lane(run, lane))
            if lane == 0:
                text = render(first, changes, (start, last.end))
            else:
                kept = (each for each in run if not self._is_once(each))
                text = f"\n{indent}".join(render(each, changes, (lead_of(each), each.end)) for each in kept)
            text = dedented(text, indent)
            # A `continue` then ends only this lane's turn.
            copies.append(f"do {text} while (0);" if exits(first) else text)
        code = "\n".join(copies)
        if is_body and (first.kind == "Block" or not first.file.starts_line(start)):
            code = braced("", code, level)
        elif is_body:
            outer = indent_of(first.parent)
            gap = len(first.file.data[:start].rstrip())
            between = first.file.between(first.file.line_start(gap), gap)
            opening = " {" if "//" not in between and "#" not in between else f"\n{outer}{{"
            return Change(gap, last.end, f"{opening}\n{nested(code, indent)}\n{outer}}}")
        return Change(start, last.end, indented(code, indent))

    def _in_lane(self, run: list[Node], lane: int) -> Iterator[Change]:
        header = self.header
        for node in (node for statement in run for node in statement.walk("Name", "Variable")):
            if node in self.names:
                yield renaming(node, self.names[node][lane])
            elif node.target in self.names:
                yield replacing(node, self.names[node.target][lane])
            elif node.target is header.counter and lane:
                text = plus(header.name, lane * header.step)
                is_alone = node.parent is not None and node.parent.parts.get("index") is node
                text = text if is_alone and header.type.bits >= 32 else f"({text})"
                yield replacing(node, f"(({header.declaration()}){text})" if header.type.bits < 32 else text)


def _bodies(statement: Node) -> tuple[Node | None, ...]:
    return (statement,) if statement.kind == "Block" else (statement.body, statement.parts.get("otherwise"))
