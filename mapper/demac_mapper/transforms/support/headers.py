"""A counted `for` as it is written, and text for how often it runs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import INT, INT64, Integer
from ...plain import uses
from .rewriting import require_editable
from .spelling import declarator, integer_type, operand, plus, times, words
from .touches import is_steady, may_meet, targets, touches

LABEL = re.compile(rb"\{([ \t]*(?:/\*[^\n]*?\*/|//[^\r\n]*)?)[ \t]*\r?\n")
"""The brace that opens a loop's body, with the comment that ends its line."""

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Header:
    """`for (counter = start; counter COMPARISON bound; counter += step)`, with a fixed bound."""

    loop: Node
    counter: Node
    start: Node
    comparison: str
    bound: Node
    step: int
    saved: str = ""
    """A variable that holds the start."""

    @property
    def name(self) -> str:
        return self.counter.name

    @property
    def type(self) -> Integer:
        assert isinstance(self.counter.type, Integer)
        return self.counter.type

    @property
    def declares(self) -> bool:
        return self.loop.contains(self.counter)

    @property
    def is_live(self) -> bool:
        """Whether the counter's last value may be read."""
        return not self.declares and uses.is_live_after(self.loop, self.counter)

    @property
    def is_inclusive(self) -> bool:
        return self.comparison.endswith("=")

    @property
    def first(self) -> str:
        """The counter's first value, as an operand."""
        if self.saved:
            return self.saved
        is_kept = self.start.type == self.type or (self.low is not None and self.low == self.start.value)
        return operand(self.start) if is_kept else f"({self.declaration()}){operand(self.start)}"

    @property
    def low(self) -> int | None:
        """The first value, if it is a constant that the counter and the comparison both hold."""
        value, compared = self.start.value, self.bound.converted
        assert isinstance(compared, Integer)
        fits = isinstance(value, int) and all(
            t.range[0] <= value <= t.range[1] for t in (self.type, compared)
        )
        return int(value) if fits and value is not None else None

    @property
    def count(self) -> int | None:
        """The number of iterations, if it is a constant."""
        compared, last = self.bound.converted, self.bound.value
        assert isinstance(compared, Integer)
        if (
            self.low is None
            or not isinstance(last, int)
            or not compared.range[0] <= last <= compared.range[1]
        ):
            return None
        return len(range(self.low, last + self.is_inclusive * (1 if self.step > 0 else -1), self.step))

    @property
    def enters(self) -> str:
        """The condition that it runs at all."""
        return f"{self.first} {self.comparison} {operand(self.bound)}"

    def declaration(self, name: str = "") -> str:
        return declarator(self.counter, name, mutable=True)

    def trips(self) -> str:
        """The number of iterations, as an operand of `*` or `<`. It may be negative if there are none."""
        if self.count is not None:
            return str(self.count)
        stride, compared = abs(self.step), self.bound.converted
        assert isinstance(compared, Integer)
        far, near = (operand(self.bound), self.first)[:: 1 if self.step > 0 else -1]
        # A negative number must not take a narrower counter out of its range.
        may_be_negative = self.type.bits == compared.bits
        if may_be_negative and self.step == 1 and self.low == 0 and not self.is_inclusive:
            return far
        if may_be_negative and compared == INT:
            # In 64 bits, since an empty range may be one from INT_MAX to INT_MIN.
            span = f"(long long){far}" + f" - {near}" * (near != "0")
            return f"({plus(span, stride - 1 + self.is_inclusive)})" + f" / {stride}" * (stride > 1)
        unsigned = integer_type(Integer(compared.bits, False))
        span = f"({unsigned}){far}" + f" - ({unsigned}){near}" * (near != "0")
        rounded = f"({plus(span, self.is_inclusive - 1)}) / {stride} + 1"
        return f"({self.enters} ? {plus(span, self.is_inclusive) if stride == 1 else rounded} : 0)"

    def trips_type(self) -> str:
        """A type that holds the number of iterations, and compares with `trips` without a warning."""
        compared = self.bound.converted
        assert isinstance(compared, Integer)
        if self.count is not None:
            return integer_type(INT if self.count <= INT.range[1] else INT64)
        return integer_type(Integer(compared.bits, compared == INT and self.type.bits == 32))

    def after(self, steps: str) -> str:
        """The counter's value after some steps."""
        first, distance = self.first, times(steps, abs(self.step))
        if first == "0" and self.step > 0:
            return distance
        return f"{first} {'+' if self.step > 0 else '-'} {distance}"

    def stepping(self, name: str, steps: int) -> str:
        return f"{name} {'+' if self.step > 0 else '-'}= {abs(self.step) * steps}"


def header_of(loop: Node) -> Header:
    """Raises `RefusedError` unless the loop counts."""

    def refusal(reason: str) -> RefusedError:
        return RefusedError(loop.location, f"it is not a counted loop: {reason}")

    if loop.kind != "For" or loop.parts.get("irregular") or not (loop.init and loop.condition and loop.step):
        raise refusal("it is not a `for` with all three parts")
    counter, start = _start(loop.init)
    if counter is None or start is None or not isinstance(counter.type, Integer) or counter.type.bits == 1:
        raise refusal("it does not begin by setting one integer")
    condition, step = loop.condition, _step(loop.step, counter)
    if not step:
        raise refusal(f"its step does not just add a constant to `{counter.name}`")
    is_test = condition.kind == "Binary" and condition.operator in _MIRRORED
    if is_test and _is(condition.left, counter):
        comparison, bound = condition.operator, condition.right
    elif is_test and _is(condition.right, counter):
        comparison, bound = _MIRRORED[condition.operator], condition.left
    else:
        raise refusal(f"its condition does not compare `{counter.name}` with a bound")
    direction = "<" if step > 0 else ">"
    comparison = direction if comparison == "!=" and abs(step) == 1 else comparison
    if comparison[0] != direction or not isinstance(bound.converted, Integer):
        raise refusal("it does not step towards an integer bound")
    inside = touches(loop.body)
    named = next(name for name in loop.step.walk("Name") if name.target is counter)
    if any(may_meet(each, named) for each in inside.writes) or inside.disturbs(touches(named)):
        raise refusal(f"its body may change `{counter.name}`")
    if not is_steady(bound, loop.body, loop.step):
        raise refusal(f"its bound `{bound.text}` may change")
    if is_jumped_into(loop):
        raise refusal("a `goto` or a `switch` jumps into it")
    for part in (loop.init, condition, loop.step, start, bound):
        require_editable(part)
    header = Header(loop, counter, start, comparison, bound, step)
    if header.low is not None and header.count is not None:
        wraps = not header.type.range[0] <= header.low + header.count * step <= header.type.range[1]
    else:
        wraps = (header.type.bits < 32 and abs(step) > 1) or (not header.type.signed and step < -1)
    if wraps:
        raise refusal(f"`{counter.name}` may wrap around")
    return header


def try_header(loop: Node) -> Header | None:
    try:
        return header_of(loop)
    except RefusedError:
        return None


def steady_header(loop: Node) -> Header:
    """One whose start can be evaluated again, anywhere in the loop or after it."""
    header = header_of(loop)
    if not is_steady(header.start, loop.body, loop.step):
        raise RefusedError(loop.location, f"its start `{header.start.text}` changes, or has an effect")
    return header


def rectangle(outer: Node, count: int) -> list[Header]:
    """The headers of a perfect nest whose ranges are fixed, and whose counters are not read afterwards."""
    loops = [outer]
    while len(loops) < count:
        loops.append(only_statement(loops[-1].body))
        if not loops[-1].is_a("Loop"):
            raise RefusedError(
                loops[-2].location, "the nest is not perfect: this loop holds more than a loop"
            )
    headers = [steady_header(loop) for loop in loops]
    for header in headers:
        loop = header.loop
        if has_pragma(loop, "omp"):
            raise RefusedError(loop.location, "its OpenMP pragma is about the loop as it is")
        if not all(is_steady(part, outer.body, outer.step) for part in (header.start, header.bound)):
            raise RefusedError(loop.location, "its range changes with the loops around it")
        if header.is_live:
            raise RefusedError(loop.location, f"`{header.name}` may be read after the loop")
    if jump := next((each for each in exits(loops[-1].body) if each.kind != "Continue"), None):
        raise RefusedError(jump.location, f"this `{jump.kind.lower()}` leaves the loop")
    counters = [each.name for each in headers]
    parts = [part for each in headers for part in (each.start, each.bound)]
    mentioned = words(" ".join(part.text for part in parts)) | {each.name for each in targets(parts)}
    if clash := next((name for name in counters if counters.count(name) > 1 or name in mentioned), None):
        raise RefusedError(outer.location, f"`{clash}` names two things in the headers")
    return headers


def header_end(loop: Node) -> int:
    """Just past the parenthesis that ends a header."""
    assert loop.file is not None
    end = max(child.end for child in loop.children[:-1])
    while loop.file.data[(at := loop.file.next_token(end))] == ord(")"):
        end = at + 1
    return end


def has_pragma(loop: Node, pattern: str) -> bool:
    return any(re.match(rf"#\s*pragma\s+{pattern}", each) for each in loop.pragmas)


def exits(statement: Node) -> list[Node]:
    """The jumps that leave a statement. A loop's `break` and `continue` leave its body."""
    found = []
    for jump in statement.walk("Break", "Continue", "Return", "Goto"):
        catchers = {"Break": ("Loop", "Switch"), "Continue": ("Loop",)}.get(jump.kind, ("Lambda",))
        is_caught = any(map(statement.contains, jump.ancestors(*catchers)))
        if not is_caught and not (jump.kind == "Goto" and jump in _gotos_into(statement)):
            found.append(jump)
    return found


def is_jumped_into(statement: Node) -> bool:
    is_case = any(
        not any(map(statement.contains, each.ancestors("Switch"))) for each in statement.walk("Case")
    )
    return is_case or not all(map(statement.contains, _gotos_into(statement)))


def only_statement(body: Node) -> Node:
    """What is left of a body without the braces around a single statement."""
    while body.kind == "Block" and len(body.children) == 1:
        body = body.children[0]
    return body


def _gotos_into(statement: Node) -> list[Node]:
    labels = {label.name for label in statement.walk("Label")}
    jumps = statement.function.walk("Goto") if labels and statement.function else ()
    return [jump for jump in jumps if any(child.spelling in labels for child in jump.cursor.get_children())]


def _is(node: Node, counter: Node) -> bool:
    return node.kind == "Name" and node.target is counter


def _start(init: Node) -> tuple[Node | None, Node | None]:
    if init.kind == "Declare" and len(init.children) == 1:
        value = init.children[0].parts.get("initialiser")
        return init.children[0], value.children[
            0
        ] if value and value.kind == "Braces" and value.children else value
    if init.kind == "Assignment" and init.operator == "=" and init.left.kind == "Name":
        return init.left.target, init.right
    return None, None


def _step(step: Node, counter: Node) -> int | None:
    if step.kind == "Step" and _is(step.operand, counter):
        return 1 if step.operator == "++" else -1
    if step.kind != "Assignment" or not _is(step.left, counter):
        return None
    operator, amount = step.operator.removesuffix("="), step.right
    if not operator and amount.kind == "Binary" and _is(amount.left, counter):
        operator, amount = amount.operator, amount.right
    elif not operator and amount.kind == "Binary" and amount.operator == "+" and _is(amount.right, counter):
        operator, amount = "+", amount.left
    if operator not in ("+", "-") or not isinstance(amount.value, int):
        return None
    return amount.value if operator == "+" else -amount.value
