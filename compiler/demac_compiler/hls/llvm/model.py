"""The types, values and instructions of LLVM IR, for the cores' data layout."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from demac_runtime.errors import Location


@dataclass(frozen=True)
class Type:
    """`kind` is `int`, `ptr`, `array`, `struct`, `vector`, or a keyword such as `float`."""

    kind: str
    bits: int = 0
    members: tuple[Type, ...] = ()
    count: int = 0
    packed: bool = False

    @cached_property
    def alignment(self) -> int:
        if self.kind in ("array", "struct", "vector"):
            return 1 if self.packed else max((member.alignment for member in self.members), default=1)
        return min(8, 1 << ((self.bits + 7) // 8 - 1).bit_length())

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each member of a struct starts, and where the last one ends."""
        offsets, end = [], 0
        for member in self.members:
            offsets.append(end + -end % (1 if self.packed else member.alignment))
            end = offsets[-1] + member.size
        return (*offsets, end)

    @cached_property
    def size(self) -> int:
        if self.kind in ("array", "vector"):
            return self.count * self.members[0].size
        end = self.offsets[-1] if self.kind == "struct" else (self.bits + 7) // 8
        return end + -end % self.alignment


POINTER = Type("ptr", 32)


@dataclass(frozen=True)
class Value:
    """`kind` is `local`, `global`, `number` (its bits), `zero`, `bytes`, `aggregate` or `expression`."""

    kind: str
    type: Type
    name: str = ""
    number: int = 0
    data: bytes = b""
    members: tuple[Value, ...] = ()
    expression: Instruction | None = None


@dataclass(eq=False)
class Instruction:
    """`labels` are a branch's targets, or a phi's sources. `flags` has keywords such as a predicate.

    `element` is what an `alloca` holds or a `getelementptr` steps over. A call's first operand is its callee,
    and `alignments` go with the operands. `loop` is where the loop that a branch closes was written.
    """

    opcode: str
    type: Type
    operands: list[Value] = field(default_factory=list)
    name: str = ""
    labels: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    element: Type = POINTER
    alignments: list[int] = field(default_factory=list)
    at: Location | None = None
    loop: Location | None = None

    @property
    def callee(self) -> str:
        """The name of the function that it calls directly, if it does."""
        return self.operands[0].name if self.opcode == "call" and self.operands[0].kind == "global" else ""


@dataclass(frozen=True)
class Function:
    """The first of `blocks` is the entry."""

    name: str
    parameters: list[Value]
    blocks: dict[str, list[Instruction]]

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks.values() for instruction in block]


@dataclass(frozen=True)
class Global:
    name: str
    type: Type
    constant: bool
    contents: Value | None
