"""Evaluating expressions on symbols."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ...meta.types import BOOL, INT, Array, Integer, Pointer, Record, Type, Void, decayed, holds_pointers
from ...plain import library, tree
from ...plain.tree import Expression, Variable
from .arithmetic import Number, wraps
from .model import TOO_COMPLEX, Memory, Reach, Spot, Unanalysable
from .storage import MAX_TARGETS, Spots, State, Storage, Value
from .terms import ONE, ZERO, Poly, Set

MAX_PIECES = 8

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_TESTS = (*_COMPARISONS, "&&", "||")

T = TypeVar("T")


class Evaluator(Storage):
    def call(self, made: tree.Call, callee: tree.Function) -> Value:
        raise NotImplementedError

    def number(self, made: Expression) -> Number:
        found = self.value(made)
        return found if isinstance(found, Number) else Number(self.space.unknown(self.depth))

    def integer(self, made: Expression) -> Poly:
        return self.exact(self.number(made), made.type if isinstance(made.type, Integer) else INT)

    def offset(self, made: Expression) -> Poly:
        """Addresses wrap around as values of 64 bits do."""
        with self.hoping():
            return self.number(made).poly if getattr(made.type, "bits", 0) == 64 else self.integer(made)

    def pointer(self, made: Expression) -> Spots:
        found = self.value(made)
        return found if isinstance(found, tuple) else ()

    def copied(self, made: Expression, c_type: Type) -> Value:
        """A value that initialises an object, which may be a whole `std::array`."""
        if isinstance(c_type, Array) and isinstance(made.type, Array):
            return self.load(self.place(made), made)
        found = self.value(made)
        if isinstance(c_type, Pointer):
            return found if isinstance(found, tuple) else ()
        if isinstance(found, Number) and isinstance(c_type, Integer) and isinstance(made.type, Integer):
            return self._cast(found, made.type, c_type)
        return self.any_value(c_type) if isinstance(c_type, Integer) else None

    def value(self, made: Expression) -> Value:
        c_type = made.type
        match made:
            case tree.Constant(value=value):
                return Number(Poly.of(int(value))) if isinstance(c_type, Integer) else None
            case tree.Use() | tree.Element() | tree.Field() | tree.Deref() | tree.String():
                spots = self.place(made)
                return spots if isinstance(c_type, Array) else self.load(spots, made)
            case tree.Address(place=place):
                return self.place(place)
            case tree.Temporary(value=value):
                return self._temporary(value, is_const=isinstance(c_type, Pointer) and c_type.to.const)
            case tree.Unary(operator="!") | tree.Binary() if made.operator in ("!", *_TESTS):
                return Number(self.choice(self.test(made), ONE, ZERO))
            case tree.Unary(operator=operator, operand=operand):
                found = self.value(operand)
                if operator == "+" or not isinstance(found, Number) or not isinstance(c_type, Integer):
                    return found
                return Number(-found.poly - (operator == "~"), found.loose or wraps(c_type))
            case tree.Binary():
                return self._binary(made)
            case tree.Assign() | tree.Step():
                return self._assign(made)
            case tree.Conditional(condition=condition, left=left, right=right):
                test = self.test(condition)
                a, b = self.branch(test, lambda: self.value(left), lambda: self.value(right))
                return self.merged(test, a, b)
            case tree.Cast(operand=operand):
                if c_type == BOOL:
                    return Number(self.choice(self.test(operand), ONE, ZERO))
                if isinstance(c_type, Pointer) and isinstance(operand.type, Integer):
                    if self.integer(operand):
                        raise Unanalysable(f"it makes a pointer from an integer{_at(made)}")
                    return ()
                return self.copied(operand, c_type)
            case tree.Braces(items=items):
                for item in items:
                    if isinstance(item.type, Array) and not holds_pointers(c_type):
                        self.copied(item, item.type)
                    elif isinstance(item.type, Array):
                        self.escape(spots := self.place(item))
                        self.load(spots, item)
                    else:
                        self.escape(self.value(item))
            case tree.Call(callee=callee):
                return self._library(made, callee) if isinstance(callee, str) else self.call(made, callee)
        return None

    def place(self, made: Expression) -> Spots:
        match made:
            case tree.Use(variable=variable):
                return (self.start(self.memory_of(variable)),)
            case tree.Deref(pointer=pointer):
                return self.pointer(pointer)
            case tree.Field(base=base, name=name):
                assert isinstance(base.type, Record)
                offset = next(member.offset for member in base.type.members if member.name == name)
                return tuple(replace(spot, byte=spot.byte + offset) for spot in self.place(base))
            case tree.Element(base=base, index=index) if isinstance(base.type, Array):
                spots, count = self.place(base), self.offset(index)
                length = self._trusted(made, base.type, count)
                if length is None:
                    return self.shifted(spots, count, made.type)
                if not count.is_affine and not isinstance(base, tree.Use):
                    count = self.space.unknown(count.depth, key=count)
                moved = (self.moved(spot, count, self.size(made.type)) for spot in spots)
                return tuple(replace(spot, trusted=(*spot.trusted, (count, length))) for spot in moved)
            case tree.Element(base=base, index=index):
                return self.shifted(self.pointer(base), self.offset(index), made.type)
            case tree.Conditional(condition=condition, left=left, right=right):
                test = self.test(condition)
                found = self.merged(
                    test, *self.branch(test, lambda: self.place(left), lambda: self.place(right))
                )
                return found if isinstance(found, tuple) else ()
            case tree.Binary(operator=",", left=left, right=right):
                self.value(left)
                return self.place(right)
        return self._temporary(made)

    def shifted(self, spots: Spots, count: Poly, c_type: Type) -> Spots:
        """A pointer may have been just past its array's end, and programs do walk from row to row."""
        if not count:
            return spots
        return tuple(replace(self.moved(spot, count, self.size(c_type)), trusted=()) for spot in spots)

    def test(self, made: Expression) -> Set:
        """Where an expression is true."""
        with self.hoping(False):
            found = self._test(made)
        return found if found.n_basic_set() <= MAX_PIECES else self.space.maybe(self.depth)

    def branch(self, test: Set, yes: Callable[[], T], no: Callable[[], T]) -> tuple[T, T]:
        """Evaluates two alternatives that do not jump."""
        entry = self.state
        self.state = entry.under(entry.domain & test)
        first, taken = yes(), self.state
        self.state = entry.under(entry.domain - test)
        second = no()
        self.state = self.joined(test, taken, self.state, entry.domain)
        return first, second

    def joined(self, test: Set, a: State, b: State, domain: Set) -> State:
        made = State(
            domain, {}, {m: min(depth, b.assigned[m]) for m, depth in a.assigned.items() if m in b.assigned}
        )
        for memory in a.values | b.values:
            if memory in a.values and memory in b.values:
                made.values[memory] = self.merged(test, a.values[memory], b.values[memory])
            elif memory.variable.capture is None:
                made.values[memory] = a.values.get(memory, b.values.get(memory))
            else:
                made.values[memory] = self.merged(test, *(self._within(each, memory) for each in (a, b)))
        return made

    def merged(self, test: Set, a: Value, b: Value) -> Value:
        if a is b:
            return a
        if isinstance(a, Number) and isinstance(b, Number):
            return Number(self.choice(test, a.poly, b.poly), a.loose or b.loose)
        if not isinstance(a, tuple) and not isinstance(b, tuple):
            return None
        made = tuple(
            replace(spot, guard=guard if spot.guard is None else guard & spot.guard)
            for spots, guard in ((a, test), (b, test.complement()))
            for spot in (spots if isinstance(spots, tuple) else ())
        )
        if len(made) > MAX_TARGETS:
            raise Unanalysable(TOO_COMPLEX)
        return made

    def _within(self, state: State, memory: Memory) -> Value:
        before, self.state = self.state, state
        found, self.state = self.current(memory), before
        return found

    def _test(self, made: Expression) -> Set:
        space = self.space
        match made:
            case tree.Cast(operand=operand) if made.type == BOOL or operand.type == BOOL:
                return self._test(operand)
            case tree.Unary(operator="!", operand=operand):
                return self.test(operand).complement()
            case tree.Binary(operator="&&", left=left, right=right):
                first = self.test(left)
                return first & self.branch(first, lambda: self.test(right), lambda: first)[0]
            case tree.Binary(operator="||", left=left, right=right):
                first = self.test(left)
                return (first | self.branch(first, lambda: first, lambda: self.test(right))[1]).coalesce()
            case tree.Binary(operator=operator, left=left, right=right) if operator in _COMPARISONS:
                if isinstance(left.type, Integer) and isinstance(right.type, Integer):
                    return self.comparison(operator, self.integer(left), self.integer(right))
                return self._compared(operator, left, right)
        if isinstance(made.type, Integer):
            return self.comparison("!=", self.integer(made), ZERO)
        self.model.tested.update(spot.memory.variable for spot in self.pointer(made))
        return space.maybe(self.depth)

    def _compared(self, operator: str, left: Expression, right: Expression) -> Set:
        a, b = self.pointer(left), self.pointer(right)
        if (gap := self._distance(a, b)) is not None:
            return self.comparison(operator, gap, ZERO)
        self.model.tested.update(spot.memory.variable for spot in (*a, *b) if not (a and b))
        return self.space.maybe(self.depth)

    def _distance(self, a: Sequence[Spot], b: Sequence[Spot]) -> Poly | None:
        """In bytes, between two pointers into one object."""
        if len(a) != 1 or len(b) != 1 or (a[0].memory, a[0].row) != (b[0].memory, b[0].row):
            return None
        if a[0].guard is not None or b[0].guard is not None or a[0].memory.reach is Reach.BEYOND:
            return None
        parts = zip(a[0].indices, b[0].indices, self.shape(a[0].memory).strides, strict=True)
        return sum(((x - y) * stride for x, y, stride in parts), a[0].byte - b[0].byte)

    def _trusted(self, made: tree.Element, array: Array, index: Poly) -> Poly | None:
        """The length that a subscript stays below. Two old idioms break C's rule, and are let off."""
        length, base = self.length(array), made.base
        if length is None or length == ONE:
            return None
        is_first_row = isinstance(base, tree.Element) and isinstance(tree.bare(base.index), tree.Constant)
        if is_first_row and index.is_known and index.is_affine and index.constant is None:
            outside = self.space.below(index, length).complement()
            return length if self.is_avoidable(outside, self.domain) else None
        return length

    def _temporary(self, made: Expression, *, is_const: bool = True) -> Spots:
        value = None if isinstance(made, tree.String) else self.value(made)
        variable = self.hindsight.temporaries.setdefault(made, Variable("temporary", made.type))
        if not is_const:
            self.addressed.add(variable)
        memory = Memory(variable, Reach.OWN, (*self.calls, made), self.depth)
        spots = (self.start(memory),)
        self.store(spots, made, value)
        return spots

    def _cast(self, number: Number, old: Integer, new: Integer) -> Number:
        if new == BOOL and old != BOOL:
            return Number(self.choice(self.comparison("==", self.exact(number, old), ZERO), ZERO, ONE))
        return number if old == new else self.converted(number, old, new)

    def _binary(self, made: tree.Binary) -> Value:
        operator, left, right, c_type = made.operator, made.left, made.right, made.type
        if operator == ",":
            self.value(left)
            return self.value(right)
        if isinstance(c_type, Pointer):
            base, count = (right, left) if isinstance(left.type, Integer) else (left, right)
            return self.shifted(
                self.pointer(base), self.offset(count) * (-1 if operator == "-" else 1), c_type.to
            )
        if isinstance(pointer := decayed(left.type), Pointer):
            gap = self._distance(self.pointer(left), self.pointer(right))
            count_of, rest = (ZERO, ONE) if gap is None else divmod(gap, self.size(pointer.to) or ONE)
            return self.any_value(c_type) if rest else Number(count_of)
        if not isinstance(c_type, Integer):
            self.value(left)
            self.value(right)
            return None
        a = self.number(left)
        b = Number(self.integer(right)) if operator in ("<<", ">>") else self.number(right)
        return self.operation(operator, a, b, c_type)

    def _assign(self, made: tree.Assign | tree.Step) -> Value:
        target, c_type = made.target, made.target.type
        if isinstance(made, tree.Assign) and made.operator == "=":
            new = self.copied(made.value, c_type)
            self.store(self.place(target), target, new)
            return new
        operator = made.operator[:-1]
        operand = made.value if isinstance(made, tree.Assign) else tree.Constant(INT, 1)
        amount = Number(self.offset(operand)) if isinstance(c_type, Pointer) else self.value(operand)
        spots = self.place(target)
        old = self.load(spots, target)
        if isinstance(old, tuple) and isinstance(amount, Number) and isinstance(c_type, Pointer):
            new = self.shifted(old, amount.poly * (-1 if operator == "-" else 1), c_type.to)
        elif isinstance(old, Number) and isinstance(amount, Number):
            assert isinstance(c_type, Integer) and isinstance(operand.type, Integer)
            is_shift = operator in ("<<", ">>")
            wide = max(INT, c_type, INT if is_shift else operand.type, key=lambda t: (t.bits, not t.signed))
            amount = (
                Number(self.exact(amount, operand.type))
                if is_shift
                else self._cast(amount, operand.type, wide)
            )
            new = self._cast(
                self.operation(operator, self._cast(old, c_type, wide), amount, wide), wide, c_type
            )
        else:
            new = self.any_value(c_type)
        self.store(spots, target, new)
        return old if isinstance(made, tree.Step) and not made.is_prefix else new

    def _library(self, made: tree.Call, name: str) -> Value:
        if name in ("abs", "llabs"):
            value = self.integer(made.arguments[0])
            return Number(self.choice(self.comparison(">=", value, ZERO), value, -value))
        effect = library.EFFECTS.get(name, library.Effect())
        values = [
            Number(self.offset(a)) if n == effect.size else self.value(a)
            for n, a in enumerate(made.arguments)
        ]
        given = None if effect.size is None else values[effect.size]
        for number in (*effect.reads, *effect.writes):
            spots = values[number]
            size = given.poly if isinstance(given, Number) else self.space.unknown(self.depth)
            self.unsteady += 1
            for spot in spots if isinstance(spots, tuple) else ():
                self.touch(replace(spot, trusted=()), size, Void(), number in effect.writes, made)
        return values[0] if effect.writes else self.any_value(made.type)


def _at(made: tree.Tree) -> str:
    return f" (line {made.origin.line})" if made.origin else ""
