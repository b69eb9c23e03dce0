"""Finds what each pointer may point to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..llvm.model import Function, Instruction, Value
from ..llvm.module import BINARY, CASTS, Module

COPIES = ("llvm.memcpy", "llvm.memmove")
_PASSING = (*BINARY, *CASTS, "phi", "freeze")


@dataclass(frozen=True, order=True)
class Object:
    """`kind` is `parameter`, `global`, `local`, `constant` or `unknown`. `name` is the IR's."""

    kind: str
    name: str

    @property
    def is_local(self) -> bool:
        return self.kind in ("local", "constant")


UNKNOWN = Object("unknown", "")


class Pointers:
    """Integers are followed too, since the optimiser copies small structs as integers."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._targets: dict[str, set[Object]] = defaultdict(set)
        self._held: dict[Object, set[Object]] = {}
        for each in function.parameters:
            self._targets[each.name] = {
                Object("parameter", each.name) if each.type.kind == "ptr" else UNKNOWN
            }
        instructions, changed = function.instructions, True
        while changed:
            changed = False
            for target, source in (flow for each in instructions for flow in self._flows(each)):
                changed |= not source <= target
                target |= source

    def of(self, value: Value) -> set[Object]:
        if value.kind == "global" and value.name in self._module.globals:
            variable = self._module.variable(value.name)
            return {Object("constant" if variable.constant and variable.contents else "global", value.name)}
        if value.expression:
            made = {UNKNOWN} if value.expression.opcode == "inttoptr" else set()
            return made | self.of(value.expression.operands[0])
        if value.kind == "local":
            return self._targets[value.name]
        return set().union(*map(self.of, value.members))

    def _within(self, place: Object) -> set[Object]:
        """What the pointers that are in an object may point to."""
        if place not in self._held:
            contents = self._module.variable(place.name).contents if place.kind == "constant" else None
            self._held[place] = self.of(contents) if contents else set() if place.is_local else {UNKNOWN}
        return self._held[place]

    def _flows(self, each: Instruction) -> Iterator[tuple[set[Object], set[Object]]]:
        """Pairs of sets, of which the first must include the second."""
        operands = each.operands
        if each.opcode == "store" and operands:
            yield from ((self._within(place), self.of(operands[0])) for place in list(self.of(operands[1])))
        elif each.callee.startswith(COPIES):
            for place in list(self.of(operands[1])):
                yield from ((self._within(place), self._within(other)) for other in self.of(operands[2]))
        elif each.type.kind in ("ptr", "int"):
            yield self._targets[each.name], set().union(*self._sources(each))

    def _sources(self, each: Instruction) -> Iterator[set[Object]]:
        if each.opcode in ("alloca", "inttoptr"):
            yield {Object("local", each.name) if each.opcode == "alloca" else UNKNOWN}
        if each.opcode == "load":
            yield from map(self._within, self.of(each.operands[0]))
        elif each.opcode in (*_PASSING, "select"):
            yield from map(self.of, each.operands[each.opcode == "select" :])
        elif each.type.kind == "ptr":
            yield from (self.of(operand) for operand in each.operands if operand.type.kind == "ptr")
