"""Follows pointers that choose among objects, as those of two buffers that are swapped after each step do.

Such a pointer gets a tag, a number that the function computes beside it and that says which object it is in.
So the objects can keep their own memories and their own bounds.
"""

from collections.abc import Iterable

from ..llvm.model import Function, Instruction, Type, Value
from .pointers import Object, Pointers

_CHOICES = ("phi", "select")


class Origins:
    """A pointer's root is the last value on its way that is more than a step within an object."""

    def __init__(self, function: Function, pointers: Pointers) -> None:
        self._function, self._pointers = function, pointers
        self._makers = {each.name: each for each in function.instructions if each.type.kind == "ptr"}
        self._blocks = {each.name: label for label, block in function.blocks.items() for each in block}
        self._steps = {
            name: each.operands[0]
            for name, each in self._makers.items()
            if each.opcode in ("getelementptr", "freeze")
        }
        while moot := next(filter(None, map(self._only_source, self._makers.values())), None):
            self._steps[moot[0]] = moot[1]
        named = {each for value in function.parameters for each in pointers.of(value)}
        named.update(o for each in function.instructions for v in each.operands for o in pointers.of(v))
        outside = sorted(each for each in named if not each.is_local)
        self.numbers: dict[Object, int] = {each: number for number, each in enumerate(outside)}
        self._tag_type = Type("int", max(1, (len(outside) - 1).bit_length()))
        self._tags: dict[str, Value] = {}

    def root(self, pointer: Value) -> Value:
        while True:
            if pointer.expression and pointer.expression.opcode == "getelementptr":
                pointer = pointer.expression.operands[0]
            elif pointer.kind == "local" and pointer.name in self._steps:
                pointer = self._steps[pointer.name]
            else:
                return pointer

    def choice(self, pointer: Value) -> Instruction | None:
        """The `phi` or `select` that is its root, if one is."""
        root = self.root(pointer)
        maker = self._makers.get(root.name) if root.kind == "local" else None
        return maker if maker and maker.opcode in _CHOICES else None

    def can_tag(self, pointer: Value) -> bool:
        """Whether each of its objects comes by way of choices alone, and not out of memory."""
        seen, pending = set[Instruction](), [pointer]
        while pending:
            choice = self.choice(value := pending.pop())
            if choice is None and sum(not each.is_local for each in self._pointers.of(value)) > 1:
                return False
            if choice and choice not in seen:
                seen.add(choice)
                pending += _options(choice)
        return True

    def tag(self, pointer: Value) -> Value:
        """Adds the instructions that compute it, if they are new. That of a local or null pointer is any."""
        if (choice := self.choice(pointer)) is None:
            numbers = (self.numbers[each] for each in self._pointers.of(pointer) if not each.is_local)
            return Value("number", self._tag_type, number=next(numbers, 0))
        if choice.name not in self._tags:
            tag = self._tags[choice.name] = Value("local", self._tag_type, f"{choice.name} tag")
            operands = [*choice.operands[: choice.opcode == "select"], *map(self.tag, _options(choice))]
            block = self._function.blocks[self._blocks[choice.name]]
            made = Instruction(choice.opcode, tag.type, operands, tag.name, choice.labels, at=choice.at)
            block.insert(block.index(choice), made)
        return self._tags[choice.name]

    def differ(self, a: Value, b: Value, sealed: set[Object]) -> bool:
        """Whether two pointers are never in one object at one time. `sealed` objects overlap no others."""
        seen, pending = set[tuple[Instruction, Instruction]](), [(a, b)]
        while pending:
            a, b = pending.pop()
            ours, theirs = self._pointers.of(a), self._pointers.of(b)
            if ours.isdisjoint(theirs) and ours | theirs <= sealed:
                continue
            first, second = self.choice(a), self.choice(b)
            if first is None or second is None or not (pairs := self._in_step(first, second)):
                return False
            if (first, second) not in seen:
                seen.add((first, second))
                pending += pairs
        return True

    def _in_step(self, a: Instruction, b: Instruction) -> list[tuple[Value, Value]]:
        """The options that two choices take together, if one thing decides both."""
        if a.opcode == b.opcode == "phi" and self._blocks[a.name] == self._blocks[b.name]:
            others = dict(zip(b.labels, b.operands, strict=True))
            return [(value, others[label]) for label, value in zip(a.labels, a.operands, strict=True)]
        if a.opcode == b.opcode == "select" and a.operands[0] == b.operands[0]:
            return list(zip(_options(a), _options(b), strict=True))
        return []

    def _only_source(self, each: Instruction) -> tuple[str, Value] | None:
        """For a choice that only steps through an object, its name and where it starts."""
        if each.opcode not in _CHOICES or each.name in self._steps:
            return None
        others = set(map(self.root, _options(each))) - {Value("local", each.type, each.name)}
        return (each.name, others.pop()) if len(others) == 1 else None


def _options(choice: Instruction) -> Iterable[Value]:
    return choice.operands[choice.opcode == "select" :]
