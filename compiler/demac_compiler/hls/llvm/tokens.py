"""Reads the types and values in one line of LLVM IR."""

import re
import struct
from collections.abc import Callable
from typing import TypeVar

from .model import POINTER, Instruction, Type, Value

T = TypeVar("T")

_TOKEN = re.compile(r'[%@c!]?"[^"]*"|;.*|[%@!#]?[-\w.$+]+|\S')
_REALS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp128": 128}
_NUMBER = re.compile(r"[-+]?\d|f0x")
_ZEROS = ("null", "zeroinitializer", "undef", "poison", "false", "none")
_OPERATIONS = ("getelementptr", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "trunc", "add", "sub", "xor")
_STARTS = (*_ZEROS, *_OPERATIONS, "true", "asm", "splat", "blockaddress", "[", "{", "<")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def unquoted(text: str) -> bytes:
    escaped = text.strip('"').encode()
    return re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), escaped)


def name_of(token: str) -> str:
    return unquoted(token.lstrip("%@")).decode(errors="replace")


class Tokens:
    """`named` gives the type that a name stands for."""

    def __init__(self, line: str, named: Callable[[str], Type]) -> None:
        self._rest = [token for token in reversed(_TOKEN.findall(line)) if token[0] != ";"]
        self._named = named

    def peek(self, ahead: int = 0) -> str:
        return self._rest[-1 - ahead] if ahead < len(self._rest) else ""

    def take(self) -> str:
        return self._rest.pop()

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def listed(self, read: Callable[[], T]) -> list[T]:
        """The items between the next bracket and its partner."""
        closer, items = _CLOSERS[self.take()], []
        while not self.accept(closer):
            items.append(read())
            self.accept(",")
        return items

    def _skip(self) -> str:
        """One keyword, with what it has in parentheses."""
        word, depth = self.take(), 0
        while depth or self.peek() == "(":
            depth += {"(": 1, ")": -1}.get(self.take(), 0)
        return word

    def flags(self) -> set[str]:
        """The keywords up to the next type."""
        words = set()
        while not re.fullmatch(r"i\d+|ptr|void|label|metadata|[%\[{<].*|", self.peek()):
            if self.peek() in _REALS:
                break
            words.add(self._skip())
        return words

    def type(self) -> Type:
        if self.peek() == "{":
            return Type("struct", members=tuple(self.listed(self.type)))
        token = self.take()
        if token == "<" and self.peek() == "{":
            members = tuple(self.listed(self.type))
            self.take()
            return Type("struct", members=members, packed=True)
        if token in ("[", "<"):
            count, _, member, _ = int(self.take()), self.take(), self.type(), self.take()
            return Type("array" if token == "[" else "vector", members=(member,), count=count)
        if token[0] == "%":
            return self._named(name_of(token))
        if re.fullmatch(r"i\d+", token):
            return Type("int", int(token[1:]))
        return POINTER if token == "ptr" else Type(token, _REALS.get(token, 0))

    def typed(self) -> Value:
        return self.argument()[0]

    def argument(self) -> tuple[Value, int]:
        """A type and a value, and the alignment among the attributes between them."""
        kind, alignment = self.type(), 1
        while not (self.peek()[0] in "%@!" or self.peek()[:2] == 'c"' or self._is_constant()):
            if self._skip() == "align":
                alignment = int(self.take())
        return self.value(kind), alignment

    def _is_constant(self) -> bool:
        return self.peek() in _STARTS or bool(_NUMBER.match(self.peek()))

    def value(self, kind: Type) -> Value:
        if self.peek() == "<" and self.peek(1) == "{":
            _, inner, _ = self.take(), self.value(kind), self.take()
            return inner
        if self.peek() in ("[", "{", "<"):
            return Value("aggregate", kind, members=tuple(self.listed(self.typed)))
        if self.peek() in _OPERATIONS:
            return Value("expression", kind, expression=self._expression(kind))
        token = self._skip() if self.peek() in ("splat", "blockaddress") else self.take()
        if token[0] in "%@":
            return Value("local" if token[0] == "%" else "global", kind, name_of(token))
        if token[:2] == 'c"':
            return Value("bytes", kind, data=unquoted(token[1:]))
        if kind.kind == "int" and token not in _ZEROS:
            return Value("number", kind, number=1 if token == "true" else int(token) % (1 << kind.bits))
        if kind.kind in ("float", "double") and token not in _ZEROS:
            return Value("number", kind, number=_real_bits(token, kind))
        return Value("zero", kind)

    def _expression(self, kind: Type) -> Instruction:
        made = Instruction(self.take(), kind)
        while not self.accept("("):
            self.take()
        if made.opcode == "getelementptr":
            made.element = self.type()
        while not self.accept(")"):
            if self.accept("to"):
                self.type()
            elif not self.accept(","):
                made.operands.append(self.typed())
        return made


def _real_bits(token: str, kind: Type) -> int:
    """A `float` is written as the `double` of the same value."""
    if token.startswith("f0x"):
        return int(token[1:], 16)
    wide = (
        int(token, 16) if token.startswith("0x") else struct.unpack("<Q", struct.pack("<d", float(token)))[0]
    )
    if kind.kind == "double":
        return wide
    if wide >> 52 & 0x7FF == 0x7FF:
        return wide >> 63 << 31 | 0xFF << 23 | wide >> 29 & (1 << 23) - 1
    return struct.unpack("<I", struct.pack("<f", *struct.unpack("<d", struct.pack("<Q", wide))))[0]
