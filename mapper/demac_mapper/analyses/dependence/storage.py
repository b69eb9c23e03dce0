"""Addresses, loads and stores, while a region is run on symbols."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ...meta.nodes import Node
from ...meta.types import Array, Integer, Pointer, Type, Void, holds_pointers, innermost, size_of
from ...plain import tree
from ...plain.effects import owner
from ...plain.tree import Expression, Variable
from .arithmetic import Arithmetic, Number
from .model import TOO_COMPLEX, Access, Level, Memory, Model, Reach, Shape, Spot, Unanalysable, Update
from .space import WITHIN_ACCESS
from .terms import ONE, ZERO, Kind, Poly, Set

MAX_TARGETS = 12

Spots = tuple[Spot, ...]
Value = Number | Spots | None
"""An integer, a pointer with each place that it may point to, or anything else."""


class Hindsight:
    """What a run needs to know of code that it has not reached. Runs repeat until all answers were right."""

    def __init__(self) -> None:
        self.temporaries: dict[Expression, Variable] = {}
        self._found: dict[object, dict[Memory, None]] = {}
        self._answered: dict[object, int] = {}

    def tell(self, question: object, memories: Iterable[Memory]) -> None:
        self._found.setdefault(question, {}).update(dict.fromkeys(memories))

    def ask(self, question: object) -> list[Memory]:
        answer = list(self._found.setdefault(question, {}))
        self._answered.setdefault(question, len(answer))
        return answer

    def was_right(self) -> bool:
        answered, self._answered = self._answered, {}
        return all(len(self._found[question]) == count for question, count in answered.items())


@dataclass
class State:
    """`assigned` gives `Access.assigned` for each scalar."""

    domain: Set
    values: dict[Memory, Value] = field(default_factory=dict)
    assigned: dict[Memory, int] = field(default_factory=dict)

    def under(self, domain: Set) -> State:
        return State(domain, dict(self.values), dict(self.assigned))


class Storage(Arithmetic):
    """It follows the values of integers and pointers in variables whose address is not taken."""

    def __init__(self, model: Model, hindsight: Hindsight, *, may_assume: bool) -> None:
        super().__init__(model.space, model.assumptions if may_assume else None)
        self.model, self.hindsight = model, hindsight
        self.state = State(model.space.everything)
        self.levels: tuple[Level, ...] = ()
        self.calls: tuple[tree.Tree, ...] = ()
        self.locals: dict[Variable, Memory] = {}
        self.marks: dict[tree.Tree, Update] = {}
        self.order = self.statement = 0
        self.unsteady = 0
        """Counts the stores, and the loads of what is ever stored to."""
        addresses = (each for each in tree.reach(model.region.body) if isinstance(each, tree.Address))
        self.addressed = {
            owner(each.place)
            for each in addresses
            if not (isinstance(each.type, Pointer) and each.type.to.const)
        }

    @property
    def domain(self) -> Set:
        return self.state.domain

    @property
    def depth(self) -> int:  # type: ignore[override]
        return len(self.levels)

    def integer(self, made: Expression) -> Poly:
        raise NotImplementedError

    def memory_of(self, variable: Variable) -> Memory:
        return self.locals.get(variable) or Memory(variable)

    def declare(self, variable: Variable) -> Memory:
        memory = self.locals[variable] = Memory(variable, Reach.OWN, self.calls, self.depth)
        self.state.values.pop(memory, None)
        return memory

    def is_followed(self, memory: Memory) -> bool:
        variable = memory.variable
        is_scalar = memory.reach is Reach.OWN and isinstance(variable.type, Integer | Pointer)
        return is_scalar and variable not in self.addressed

    def size(self, c_type: Type) -> Poly:
        if isinstance(c_type, Array):
            return self.size(c_type.of) * (self.length(c_type) or ONE)
        return Poly.of(size_of(c_type) or 1)

    def length(self, array: Array) -> Poly | None:
        if isinstance(array.length, Expression):
            return self.integer(array.length)
        return Poly.of(array.length) if array.length else None

    def shape(self, memory: Memory) -> Shape:
        if memory not in self.model.shapes:
            c_type = memory.variable.type
            lengths = [
                self.length(c_type) if isinstance(c_type, Array) and memory.reach is Reach.OWN else None
            ]
            for _ in range(memory.is_array + (memory.reach is Reach.ROWS)):
                c_type = c_type.of if isinstance(c_type, Array) else getattr(c_type, "to", c_type)
            c_type = Void() if memory.reach is Reach.BEYOND else c_type
            strides = [self.size(c_type)]
            while isinstance(c_type, Array):
                lengths.append(self.length(c_type))
                c_type = c_type.of
                strides.append(self.size(c_type))
            self.model.shapes[memory] = Shape(tuple(strides), tuple(lengths), c_type)
        return self.model.shapes[memory]

    def start(self, memory: Memory) -> Spot:
        return Spot(memory, (ZERO,) * len(self.shape(memory).strides))

    def moved(self, spot: Spot, count: Poly, stride: Poly) -> Spot:
        strides = self.shape(spot.memory).strides
        if stride not in strides:
            return replace(spot, byte=spot.byte + count * stride)
        level = strides.index(stride)
        return replace(
            spot, indices=(*spot.indices[:level], spot.indices[level] + count, *spot.indices[level + 1 :])
        )

    def anywhere(self, memories: Iterable[Memory], c_type: Type) -> Spots:
        """A pointer to a type, of which only the objects that it may point into are known."""
        made, space, memories = [], self.space, list(dict.fromkeys(memories))
        if len(memories) > MAX_TARGETS:
            raise Unanalysable(TOO_COMPLEX)
        for memory in memories:
            is_aligned = self.shape(memory).strides[0] == Poly.of(size_of(c_type) or 1)
            stride = self.shape(memory).strides[0] if is_aligned else ONE
            spot = self.moved(self.start(memory), space.unknown(self.depth), stride)
            row = space.unknown(self.depth) if memory.reach is Reach.ROWS else None
            made.append(replace(spot, row=row, guard=space.maybe(self.depth) if len(memories) > 1 else None))
        return tuple(made)

    def any_value(self, c_type: Type) -> Value:
        """A pointer of unknown origin is one that has been put in memory."""
        if isinstance(c_type, Pointer):
            return self.anywhere(self.hindsight.ask("escaped"), c_type.to)
        return self.any_number(c_type) if isinstance(c_type, Integer) else None

    def escape(self, value: Value) -> None:
        if isinstance(value, tuple):
            self.hindsight.tell("escaped", (spot.memory for spot in value))

    def current(self, memory: Memory) -> Value:
        """The value of a variable that is followed."""
        variable, c_type = memory.variable, memory.variable.type
        if memory in self.state.values:
            return self.state.values[memory]
        if variable.capture is None:
            return () if isinstance(c_type, Pointer) else self.any_value(c_type)
        if not isinstance(c_type, Integer):
            return (self.start(Memory(variable, Reach.POINTEE)),)
        symbol = self.space.symbol(Kind.PARAMETER, 0, variable, limits=c_type.range, meaning=variable)
        return Number(Poly.of(symbol))

    def touch(self, spot: Spot, size: Poly, c_type: Type, is_write: bool, place: Expression) -> None:
        memory, space = spot.memory, self.space
        if is_write:
            self.hindsight.tell(("written", memory), [memory])
        elif not isinstance(c_type, Pointer) and (holds_pointers(c_type) or size_of(c_type) == 1):
            self.hindsight.tell("escaped", self._held(memory))
        if memory.depth or memory.calls:
            return
        domain = self.domain if spot.guard is None else self.domain & spot.guard
        for stride in self.shape(memory).strides:
            count, rest = divmod(size, stride) if stride else (ZERO, ONE)
            if not rest:
                if count != ONE:
                    each = Poly.of(space.symbol(Kind.COUNTER, WITHIN_ACCESS))
                    spot, domain = self.moved(spot, each, stride), domain & space.below(each, count)
                size = stride
        self.order += 1
        node: Node | None = place.origin or (self.levels[-1].loop.origin if self.levels else None)
        access = Access(spot, size, c_type, is_write, domain, self.levels, node, self.order, self.statement)
        access.update, access.assigned = self.marks.get(place), self.state.assigned.get(memory, -1)
        self.model.accesses.setdefault(memory, []).append(access)

    def load(self, spots: Spots, place: Expression) -> Value:
        c_type = place.type
        for spot in spots:
            self.touch(spot, self.size(c_type), c_type, False, place)
        if len(spots) == 1 and self._is_whole(spots[0], c_type) and self.is_followed(spots[0].memory):
            self.unsteady += spots[0].memory.variable is not owner(place) and not self._is_steady(spots[0])
            return self.current(spots[0].memory)
        is_steady = all(map(self._is_steady, spots))
        self.unsteady += not is_steady
        if is_steady and len(spots) == 1:
            return self._constant(spots[0], c_type)
        if not isinstance(c_type, Pointer):
            return self.any_value(c_type)
        found = [each for spot in spots for each in self._held(spot.memory)]
        return self.anywhere([*found, *self.hindsight.ask("escaped")], c_type.to)

    def store(self, spots: Spots, place: Expression, value: Value) -> None:
        for spot in spots:
            self.touch(spot, self.size(place.type), place.type, True, place)
        memory = spots[0].memory if len(spots) == 1 else None
        self.unsteady += any(not spot.memory.calls for spot in spots)
        if memory is not None and self._is_whole(spots[0], place.type):
            self.state.assigned[memory] = self.depth
            if self.is_followed(memory):
                self.state.values[memory] = value
                if isinstance(value, tuple):
                    self.hindsight.tell(("targets", memory), (spot.memory for spot in value))
                return
        self.escape(value)

    def _is_whole(self, spot: Spot, c_type: Type) -> bool:
        memory = spot.memory
        is_start = not memory.is_array and not spot.byte and not spot.indices[0] and spot.guard is None
        are_pointers = isinstance(c_type, Pointer) and isinstance(memory.variable.type, Pointer)
        return is_start and (are_pointers or c_type == memory.variable.type)

    def _is_steady(self, spot: Spot) -> bool:
        """A write under another name is an overlap, which every user of the model rules out."""
        return not self.hindsight.ask(("written", spot.memory))

    def _held(self, memory: Memory) -> list[Memory]:
        """What the pointers in some memory lead to, other than those that the region has put there."""
        variable, leaf = memory.variable, self.shape(memory).leaf
        if self.is_followed(memory):
            value = self.current(memory)
            return [spot.memory for spot in value] if isinstance(value, tuple) else []
        has_pointers = memory.reach is Reach.BEYOND or (not isinstance(leaf, Void) and holds_pointers(leaf))
        if variable.capture is None or not has_pointers:
            return []
        return [Memory(variable, Reach.POINTEE if memory.is_pointer else Reach.BEYOND)]

    def _constant(self, spot: Spot, c_type: Type) -> Value:
        """What is in memory that never changes is a function of the address."""
        memory, parts = spot.memory, (*spot.indices, spot.byte, spot.row or ZERO)
        depth, key = max(part.depth for part in parts), ("load", memory, parts, size_of(c_type))
        if isinstance(c_type, Integer):
            return Number(self.space.unknown(depth, c_type.range, (key, c_type)))
        if not isinstance(c_type, Pointer):
            return None
        if memory.variable.capture is None:
            return self.any_value(c_type)
        if memory.is_pointer:
            return (self.start(Memory(memory.variable, Reach.POINTEE)),)
        leaf = self.shape(memory).leaf
        is_table = memory.is_array and memory.reach is not Reach.ROWS and len(spot.indices) == 1
        if (
            is_table
            and isinstance(leaf, Pointer)
            and not spot.byte
            and not isinstance(innermost(leaf.to), Void)
        ):
            return (replace(self.start(Memory(memory.variable, Reach.ROWS)), row=spot.indices[0]),)
        return (Spot(Memory(memory.variable, Reach.BEYOND), (self.space.unknown(depth, key=key),)),)
