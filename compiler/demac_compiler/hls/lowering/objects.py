"""Gathers the objects that a kernel accesses into memories."""

import re
from collections.abc import Iterator, Mapping

from demac_runtime.errors import Location, size_text

from ..graph import Graph
from ..kernel import Kind, Memory
from ..llvm.model import Function, Instruction, Value
from ..llvm.module import Module
from ..naming import as_declared, is_python
from ..refusal import Refusal
from . import values
from .origins import Origins
from .pointers import COPIES, UNKNOWN, Object, Pointers

SECTION = "codir_hls_section"
MOST_LOCAL_BYTES = 256 * 1024
SPACING = 1 << 20
"""Each local memory has so many made-up addresses. The machine has no memory at any of them."""

_FIRST_BASE = 1 << 24
_UNNAMED = re.compile(r"[.\d]|(agg\.|byval-|indirect-arg-)(tmp|temp)|tmp\d+\b")


class Objects:
    """`titles` has the names that users know for the function's parameters.

    Objects share a memory if they may overlap unseen, or if one access may reach either and has no tag. Each
    call is checked for overlaps among sections and globals, so only a pointer without a section can do that.
    Local objects never share one with the machine's.
    """

    def __init__(self, module: Module, function: Function, titles: Mapping[str, str]) -> None:
        self._module, self._titles, self._instructions = module, titles, function.instructions
        self._allocas = {each.name: each for each in self._instructions if each.opcode == "alloca"}
        pointers = Pointers(module, function)
        self.of, self.origins = pointers.of, Origins(function, pointers)

        accesses = [(self.of(pointer), writes, at) for pointer, writes, at in self._accesses()]
        self.written = {each for found, writes, _ in accesses if writes for each in found}
        self.reached = {each: at for found, _, at in reversed(accesses) for each in found}
        sections = (each.operands for each in self._instructions if each.callee == SECTION)
        targets = {operands[-1].number: self.of(operands[1]) for operands in sections}
        unsure = set().union(*(found for found in targets.values() if len(found) > 1))
        self.declared = {number: min(found) for number, found in targets.items() if found - unsure}
        outside = {each for each in self.reached if not each.is_local}
        wild = {each for each in outside if each.kind != "global" and each not in self.declared.values()}
        shared = outside if wild & self.written else wild | (outside & self.written) if wild else set()
        self._sealed = self.reached.keys() - wild

        groups, roots = [shared] * bool(shared & self.written), self._roots()
        for root in roots:
            own = {each for each in self.of(root) if each.is_local}
            others = self.of(root) - own
            is_tagged = not others & wild and self.origins.can_tag(root)
            groups += [own, *([{each} for each in others] if is_tagged else [others])]
        self._choices = [root for root in roots if self.origins.choice(root)]

        self.addresses: dict[Object, int] = {}
        self.memories: list[Memory] = []
        self.homes: dict[Object, Memory] = {}
        read = {each for found, writes, _ in accesses if not writes for each in found}
        for group in _merged(groups):
            self.memories.append(self._gather(sorted(group), is_read=bool(group & read)))
            self.homes.update(dict.fromkeys(group, self.memories[-1]))
        for each in sorted((each for each in self.homes if each.kind == "constant"), key=self.address):
            memory, variable = self.homes[each], module.variable(each.name)
            assert variable.contents
            before = memory.contents.ljust(self.address(each) - memory.base, b"\0")
            memory.contents = before + self.contents(variable.contents, self.reached[each])
        self.tags = {
            root: self.origins.tag(root)
            for root in roots
            if sum(memory.kind is not Kind.LOCAL for memory in self.memories_of(root)) > 1
        }

    def memories_of(self, pointer: Value) -> list[Memory]:
        """A local one comes first. There is none for a null pointer, or if its objects are never used."""
        found = sorted(self.of(pointer) & self.homes.keys(), key=lambda each: (not each.is_local, each))
        return list(dict.fromkeys(self.homes[each] for each in found))

    def tags_of(self, memory: Memory) -> list[int]:
        return sorted(self.origins.numbers[each] for each, home in self.homes.items() if home is memory)

    def rivals(self, root: Value) -> frozenset[str]:
        """The roots that are never in the object that this one is in."""
        return frozenset(each.name for each in self._choices if self.origins.differ(root, each, self._sealed))

    def alone(self, pointer: Value) -> Memory | None:
        """The memory that holds the pointer's one object, if it holds no other."""
        memories = self.memories_of(pointer)
        return memories[0] if memories and len(memories[0].names) == len(self.of(pointer)) == 1 else None

    def address(self, local: Object) -> int:
        """One that is never accessed still differs from all others."""
        return self.addresses.setdefault(local, 64 * (len(self.addresses) + 1))

    def title(self, each: Object) -> str:
        if each is UNKNOWN:
            return "what other pointers reach"
        if each.kind == "parameter":
            return self._titles[each.name]
        if each.name.startswith((".str", "switch.table")):
            return "a string" if each.name[0] == "." else "a table"
        is_room = is_python(self.reached[each]) and each.name.startswith("room_")
        if each.kind == "local" and (is_room or _UNNAMED.match(each.name)):
            return "a local array" if is_room else "a temporary"
        words = [word for word in each.name.split(".") if word.isidentifier()] or ["an array"]
        name = as_declared(words[0 if each.kind == "local" else -1], self.reached[each])
        return name.removeprefix("codir_")

    def contents(self, value: Value, at: Location | None) -> bytes:
        """The bytes of a constant. A pointer among them has the made-up address of its object."""
        if value.kind in ("number", "global", "expression"):
            return (self._number(value, at) % (1 << 8 * value.type.size)).to_bytes(value.type.size, "little")
        data = bytearray(value.data)
        for index, member in enumerate(value.members):
            if value.type.kind == "struct":
                data = data.ljust(value.type.offsets[index], b"\0")
            data += self.contents(member, at)
        return bytes(data.ljust(value.type.size, b"\0"))

    def _number(self, value: Value, at: Location | None) -> int:
        if value.expression:
            g = Graph()
            args = [g.const(each.type.bits, self._number(each, at)) for each in value.expression.operands]
            return values.compute(g, value.expression, args).info
        if value.kind != "global":
            return value.number
        if not any(each.is_local for each in self.of(value)):
            raise Refusal(at, f"a constant table that points to `{value.name}`, which is not constant data")
        return self.address(min(self.of(value)))

    def _roots(self) -> list[Value]:
        return list(dict.fromkeys(self.origins.root(pointer) for pointer, _, _ in self._accesses()))

    def _accesses(self) -> Iterator[tuple[Value, bool, Location | None]]:
        for each in self._instructions:
            if each.opcode in ("load", "store") and each.operands:
                yield each.operands[-1], each.opcode == "store", each.at
            elif each.callee.startswith((*COPIES, "llvm.memset")):
                yield each.operands[1], True, each.at
                if each.callee.startswith(COPIES):
                    yield each.operands[2], False, each.at

    def _gather(self, group: list[Object], *, is_read: bool) -> Memory:
        names, at = tuple(map(self.title, group)), self.reached[group[0]]
        written = not self.written.isdisjoint(group)
        if not group[0].is_local:
            return Memory(names, Kind.BUFFER if is_read else Kind.QUEUE, at, written)
        memory = Memory(names, Kind.LOCAL, at, written, base=_FIRST_BASE + SPACING * len(self.memories))
        for each in group:
            start = memory.size + -memory.size % 8
            self.addresses[each] = memory.base + start
            variable = self._module.variable(each.name) if each.kind == "constant" else None
            memory.size = start + (variable.type.size if variable else _size(self._allocas[each.name], at))
            if memory.size + sum(other.size for other in self.memories) > MOST_LOCAL_BYTES:
                cause = f"more than {size_text(MOST_LOCAL_BYTES)} of local and constant arrays"
                raise Refusal(at, f"{cause}, with {memory.title}", "Pass large arrays as sections")
        return memory


def _size(alloca: Instruction, at: Location | None) -> int:
    if any(operand.kind != "number" for operand in alloca.operands):
        raise Refusal(alloca.at or at, "a local array whose size is not a constant")
    return alloca.element.size * (alloca.operands[0].number if alloca.operands else 1)


def _merged(groups: list[set[Object]]) -> list[set[Object]]:
    merged: list[set[Object]] = []
    for group in filter(None, groups):
        joined = group.union(*(other for other in merged if other & group))
        merged = [other for other in merged if not other & group] + [joined]
    return sorted(merged, key=min)
