"""Finds what each pointer may point to, and gathers the objects into memories."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from demac_runtime.errors import Location, size_text

from ..kernel import Kind, Memory
from ..llvm.model import Function, Instruction, Value
from ..llvm.module import Module
from ..refusal import Refusal

SECTION = "codir_hls_section"
MOST_LOCAL_BYTES = 256 * 1024
_SPACING = 1 << 24
_COPIES = ("llvm.memcpy", "llvm.memmove")


@dataclass(frozen=True, order=True)
class Object:
    """`kind` is `parameter`, `global`, `local`, `constant` or `unknown`. `name` is the IR's."""

    kind: str
    name: str

    @property
    def is_local(self) -> bool:
        return self.kind in ("local", "constant")


_UNKNOWN = Object("unknown", "")


class Objects:
    """`titles` has the names that users know for the function's parameters.

    Objects share a memory if one access may reach either, or if they may overlap unseen. Each call is checked
    for overlaps among sections and globals, so only a pointer without a section can do that.
    """

    def __init__(self, module: Module, function: Function, titles: Mapping[str, str]) -> None:
        self._module, self._titles, self._instructions = module, titles, function.instructions
        self._allocas = {each.name: each for each in self._instructions if each.opcode == "alloca"}
        self._targets: dict[str, set[Object]] = defaultdict(set)
        for parameter in function.parameters:
            self._targets[parameter.name] = {Object("parameter", parameter.name)}
        self._propagate()

        accesses = [(self.of(pointer), writes, at) for pointer, writes, at in self._accesses()]
        self.written = {each for found, writes, _ in accesses if writes for each in found}
        self.reached = {each: at for found, _, at in reversed(accesses) for each in found}
        sections = (each.operands for each in self._instructions if each.callee == SECTION)
        targets = {operands[-1].number: self.of(operands[1]) for operands in sections}
        self.declared = {number: min(found) for number, found in targets.items() if len(found) == 1}
        outside = {each for each in self.reached if not each.is_local}
        wild = {each for each in outside if each.kind != "global" and each not in self.declared.values()}
        shared = outside if wild & self.written else wild | (outside & self.written) if wild else set()
        groups = [(found, at) for found, _, at in accesses] + [(shared, None)] * bool(shared & self.written)

        self.addresses: dict[Object, int] = {}
        self.memories: list[Memory] = []
        self.homes: dict[Object, Memory] = {}
        read = {each for found, writes, _ in accesses if not writes for each in found}
        for group in _merged(groups):
            self.memories.append(self._gather(sorted(group), is_read=bool(group & read)))
            self.homes.update(dict.fromkeys(group, self.memories[-1]))

    def of(self, value: Value) -> set[Object]:
        if value.kind == "global" and value.name in self._module.globals:
            variable = self._module.variable(value.name)
            return {Object("constant" if variable.constant and variable.contents else "global", value.name)}
        if value.expression:
            is_number = value.expression.opcode == "inttoptr"
            return {_UNKNOWN} if is_number else self.of(value.expression.operands[0])
        return self._targets[value.name] if value.kind == "local" else set()

    def memory(self, pointer: Value) -> Memory | None:
        """None if the pointer is null, or its objects are never accessed."""
        return next((self.homes[each] for each in self.of(pointer) if each in self.homes), None)

    def alone(self, pointer: Value) -> Memory | None:
        """The memory that holds the pointer's one object, if it holds no other."""
        memory = self.memory(pointer)
        return memory if memory and len(memory.names) == len(self.of(pointer)) == 1 else None

    def address(self, local: Object) -> int:
        """One that is never accessed still differs from all others."""
        return self.addresses.setdefault(local, 64 * (len(self.addresses) + 1))

    def title(self, each: Object) -> str:
        if each is _UNKNOWN:
            return "what loaded pointers reach"
        if each.kind == "parameter":
            return self._titles[each.name]
        words = [word for word in each.name.split(".") if word.isidentifier()]
        name = words[0 if each.kind == "local" else -1].removeprefix("codir_user_") if words else "str"
        return "a table" if each.name.startswith("switch.table") else name.removeprefix("codir_")

    def _accesses(self) -> Iterator[tuple[Value, bool, Location | None]]:
        for each in self._instructions:
            if each.opcode in ("load", "store") and each.operands:
                yield each.operands[-1], each.opcode == "store", each.at
            elif each.callee.startswith((*_COPIES, "llvm.memset")):
                yield each.operands[1], True, each.at
                if each.callee.startswith(_COPIES):
                    yield each.operands[2], False, each.at

    def _propagate(self) -> None:
        """Pointers that are stored, or turned into integers, may come back from any load or integer."""
        held: dict[Object, set[Object]] = defaultdict(set)
        numbered: set[Object] = set()

        def loaded(pointer: Value) -> set[Object]:
            places = self.of(pointer)
            is_opaque = any(each.kind != "local" for each in places)
            return set().union(*(held[each] for each in places), [_UNKNOWN] * is_opaque)

        def flows(each: Instruction) -> list[tuple[set[Object], set[Object]]]:
            if each.opcode == "store" and each.operands:
                value, pointer = each.operands
                stored = self.of(value) if value.type.kind == "ptr" else {_UNKNOWN, *numbered}
                return [(held[place], stored) for place in self.of(pointer)]
            if each.callee.startswith(_COPIES):
                return [(held[place], loaded(each.operands[2])) for place in self.of(each.operands[1])]
            if each.opcode == "ptrtoint":
                return [(numbered, {o for o in self.of(each.operands[0]) if o.is_local})]
            if each.type.kind != "ptr":
                return []
            if each.opcode in ("alloca", "load", "inttoptr"):
                made = {"alloca": {Object("local", each.name)}, "inttoptr": {_UNKNOWN, *numbered}}
                return [(self._targets[each.name], made.get(each.opcode) or loaded(each.operands[0]))]
            return [(self._targets[each.name], self.of(v)) for v in each.operands if v.type.kind == "ptr"]

        changed = True
        while changed:
            changed = False
            for target, source in (flow for each in self._instructions for flow in flows(each)):
                changed |= not source <= target
                target |= source

    def _gather(self, group: list[Object], *, is_read: bool) -> Memory:
        names, at = tuple(map(self.title, group)), self.reached[group[0]]
        written = not self.written.isdisjoint(group)
        if not group[0].is_local:
            return Memory(names, Kind.BUFFER if is_read else Kind.QUEUE, at, written)
        memory = Memory(names, Kind.LOCAL, at, written, base=_SPACING * (len(self.memories) + 1))
        for each in group:
            start = memory.size + -memory.size % 8
            self.addresses[each] = memory.base + start
            variable = self._module.variable(each.name) if each.kind == "constant" else None
            memory.size = start + (variable.type.size if variable else _size(self._allocas[each.name], at))
            if memory.size + sum(other.size for other in self.memories) > MOST_LOCAL_BYTES:
                cause = f"more than {size_text(MOST_LOCAL_BYTES)} of local and constant arrays"
                raise Refusal(at, f"{cause}, with {memory.title}", "Pass large arrays as sections")
            if variable and variable.contents:
                memory.contents = memory.contents.ljust(start, b"\0") + contents(variable.contents, at)
        return memory


def _size(alloca: Instruction, at: Location | None) -> int:
    if any(operand.kind != "number" for operand in alloca.operands):
        raise Refusal(alloca.at or at, "a local array whose size is not a constant")
    return alloca.element.size * (alloca.operands[0].number if alloca.operands else 1)


def _merged(groups: list[tuple[set[Object], Location | None]]) -> list[set[Object]]:
    merged: list[set[Object]] = []
    for group, at in groups:
        if len({each.is_local for each in group}) > 1:
            raise Refusal(at, "a pointer that may reach either an array of its own or the machine's memory")
        if group:
            joined = group.union(*(other for other in merged if other & group))
            merged = [other for other in merged if not other & group] + [joined]
    return sorted(merged, key=min)


def contents(value: Value, at: Location | None) -> bytes:
    """The bytes of a constant."""
    if value.kind in ("global", "expression"):
        raise Refusal(at, "a constant table of pointers")
    if value.kind == "number":
        return value.number.to_bytes(value.type.size, "little")
    data = bytearray(value.data)
    for index, member in enumerate(value.members):
        if value.type.kind == "struct":
            data = data.ljust(value.type.offsets[index], b"\0")
        data += contents(member, at)
    return bytes(data.ljust(value.type.size, b"\0"))
