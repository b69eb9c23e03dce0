"""Just enough of LLVM IR's text to trace it: blocks, operands, widths and places in the source."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property

from demac_compiler.hls.llvm.module import CASTS, NAME
from demac_compiler.hls.llvm.tokens import unquoted

FUNCTION = re.compile(rf"^(define [^@\n]*@({NAME})\(.*\{{)\n((?s:.*?))^}}", re.MULTILINE)

_HEAD = re.compile(rf"\s*(?:%({NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+) ?(.*)")
_LOCAL = re.compile(rf"%({NAME})")
_TYPE = re.compile(r"(?:<(\d+) x )?\b(?:i(\d+)|(half|bfloat|float|double|ptr|x86_fp80|fp128))\b")
_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8, "x86_fp80": 10, "fp128": 16}
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
_CALLEE = re.compile(rf"([@%]{NAME})\(")

Frame = tuple[str, int, int]
"""A file, a line and a column."""


@dataclass(frozen=True)
class Instruction:
    """`rest` follows the opcode."""

    text: str
    name: str | None
    opcode: str
    rest: str

    @cached_property
    def callee(self) -> str:
        """With its `@` or `%`. It is empty for assembly."""
        is_call = self.opcode in ("call", "invoke") and not re.search(r'\basm\b[a-z ]* "', self.rest)
        found = _CALLEE.search(self.rest) if is_call else None
        return found[1] if found else ""

    @property
    def arguments(self) -> list[str]:
        return parts(self.rest[self.rest.index(f"{self.callee}(") + len(self.callee) + 1 :])

    @property
    def labels(self) -> list[str]:
        return re.findall(rf"\blabel %({NAME})", self.rest)

    @property
    def width(self) -> int:
        """The bytes of its result."""
        if self.opcode in ("icmp", "fcmp"):
            return 1
        if self.opcode in ("alloca", "getelementptr"):
            return _BYTES["ptr"]
        if self.opcode in CASTS:
            return width_of(self.rest.rpartition(" to ")[2])
        return width_of(parts(self.rest)[1] if self.opcode == "select" else self.rest)


def locals_in(text: str) -> list[str]:
    return _LOCAL.findall(text)


def width_of(text: str) -> int:
    """Of the first type in it."""
    found = _TYPE.search(text)
    if found is None:
        return _BYTES["ptr"]
    return int(found[1] or 1) * ((int(found[2]) + 7) // 8 if found[2] else _BYTES[found[3]])


def parts(text: str) -> list[str]:
    """What commas separate, up to a bracket that closes an earlier one."""
    made, depth, start = [], 0, 0
    for found in _PUNCTUATION.finditer(text):
        depth += (found[0] in "[({<") - (found[0] in "])}>")
        if depth < 0:
            text = text[: found.start()]
            break
        if found[0] == "," and not depth:
            made.append(text[start : found.start()].strip())
            start = found.end()
    return [*made, *filter(None, [text[start:].strip()])]


def blocks_of(body: str) -> dict[str, list[Instruction]]:
    """The entry is first. It has the name "" if the text gives it none."""
    blocks: dict[str, list[Instruction]] = {}
    current = ""
    for line in re.sub(r"\n    |\n  (?=\])", " ", body).splitlines():
        if label := re.match(rf"({NAME}):", line):
            current = label[1]
        elif found := _HEAD.fullmatch(line):
            blocks.setdefault(current, []).append(Instruction(line, found[1], found[2], found[3]))
    return blocks


class Places:
    """A module's line tables."""

    def __init__(self, module: str) -> None:
        self._metadata = dict(re.findall(r"^!(\d+) = (.*)", module, re.MULTILINE))
        self._stack = cache(self._stack_at)

    def of(self, instruction: Instruction) -> tuple[Frame, ...]:
        """The calls that it was inlined through, and last its own place. Empty if it has lost that."""
        found = re.search(r"!dbg !(\d+)", instruction.rest)
        return self._stack(found[1]) if found else ()

    def _stack_at(self, number: str) -> tuple[Frame, ...]:
        text = self._metadata[number]
        line, column, scope, caller = (
            int(found[1]) if (found := re.search(rf"\b{field}: !?(\d+)", text)) else 0
            for field in ("line", "column", "scope", "inlinedAt")
        )
        outer = self._stack(str(caller)) if caller else ()
        file = re.search(r"\bfile: !(\d+)", self._metadata[str(scope)])
        name = file and re.search(r'filename: ("[^"]*")', self._metadata[file[1]])
        if not (line and name):
            return outer
        return (*outer, (unquoted(name[1]).decode(errors="replace"), line, column))
