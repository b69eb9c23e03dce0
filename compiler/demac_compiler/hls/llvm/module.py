"""Reads a module of LLVM IR from its text. Only the parts that are asked for are parsed."""

import re
from functools import cache
from pathlib import PurePath

from demac_runtime.errors import Location

from .model import POINTER, Function, Global, Instruction, Type, Value
from .tokens import Tokens, name_of, unquoted

NAME = r'(?:"[^"]*"|[-\w.$]+)'
BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"),
    *("fadd", "fsub", "fmul", "fdiv", "frem"),
)
CASTS = (
    *("trunc", "zext", "sext", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast"),
    *("fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
)
_VOID = Type("void")


def is_ours(place: Location | None) -> bool:
    """Whether it is in one of demac's headers, so that users would rather hear of the call that led there."""
    return place is None or PurePath(place.file).match("codir*.h")


class Module:
    def __init__(self, text: str) -> None:
        def table(pattern: str, flags: int = 0) -> dict[str, str]:
            return {name_of(name): rest for name, rest in re.findall(pattern, text, re.MULTILINE | flags)}

        self.bodies = table(rf"^define [^@]*@({NAME})(\(.*?)^}}", re.DOTALL)
        self.globals = table(rf"^@({NAME}) = (.*)")
        self._types = table(rf"^%({NAME}) = type (.*)")
        self._metadata = table(r"^!(\d+) = (.*)")
        self.variable = cache(self._variable)

    def _tokens(self, line: str) -> Tokens:
        return Tokens(line, lambda name: self._tokens(self._types[name]).type())

    def _variable(self, name: str) -> Global:
        tokens = self._tokens(self.globals[name])
        flags = tokens.flags()
        kind = tokens.type()
        contents = None if flags & {"external", "extern_weak"} else tokens.value(kind)
        return Global(name, kind, "constant" in flags, contents)

    def function(self, name: str) -> Function:
        head, *lines = re.sub(r"\n    |\n  (?=\])", " ", self.bodies[name]).splitlines()
        tokens = self._tokens(head)
        blocks: dict[str, list[Instruction]] = {}
        current: list[Instruction] = []
        for line in lines:
            if label := re.match(rf"({NAME}):", line):
                current = blocks[name_of(label[1])] = []
            elif line.strip():
                current.append(self._instruction(line))
        function = Function(name, tokens.listed(tokens.typed), blocks)
        _lend_places(function.instructions)
        return function

    def location(self, line: str, attachment: str = "dbg") -> Location | None:
        """The place in the source that a line of IR carries."""
        found = re.search(rf"!{attachment} !(\d+)", line)
        return self._place(found[1]) if found else None

    def _place(self, number: str) -> Location | None:
        text = self._metadata[number]
        if not (found := re.search(r"DILocation\(line: (\d+)(?:, column: (\d+))?, scope: !(\d+)", text)):
            members = (other for other in re.findall(r"[{ ]!(\d+)", text) if other != number)
            places = (self._place(other) for other in members if "DILocation" in self._metadata[other])
            return next(places, None)
        if found[1] == "0":
            return None
        file = re.findall(r"file: !(\d+)", self._metadata[found[3]])[0]
        name = re.findall(r'filename: ("[^"]*")', self._metadata[file])[0]
        place = Location(unquoted(name).decode(errors="replace"), int(found[1]), int(found[2] or 1))
        caller = re.search(r"inlinedAt: !(\d+)", text)
        return self._place(caller[1]) if caller and is_ours(place) else place

    def _instruction(self, line: str) -> Instruction:
        tokens, name = self._tokens(line), ""
        if tokens.peek(1) == "=":
            name, _ = name_of(tokens.take()), tokens.take()
        if tokens.peek() in ("tail", "musttail", "notail"):
            tokens.take()
        made = Instruction(tokens.take(), _VOID, name=name)
        made.at, made.loop = self.location(line), self.location(line, "llvm.loop")
        made.flags = tokens.flags()
        _read_operands(made, tokens)
        if made.opcode in ("load", "store", "alloca"):
            made.alignments = [int(re.findall(r", align (\d+)", line)[0])]
        return made


def _lend_places(instructions: list[Instruction]) -> None:
    """What the optimiser has moved or merged has no place. It gets one from its users, or its operands."""
    made = {each.name: each for each in instructions if each.name}
    for each in reversed(instructions):
        for operand in each.operands:
            if operand.kind == "local" and operand.name in made:
                made[operand.name].at = made[operand.name].at or each.at
    for each in (each for each in instructions if each.opcode in ("store", "br") and not each.at):
        places = (made[v.name].at for v in each.operands if v.kind == "local" and v.name in made)
        each.at = next(filter(None, places), None)


def _read_operands(made: Instruction, tokens: Tokens) -> None:
    def further() -> None:
        """Values and labels, up to the attributes."""
        while tokens.peek() and tokens.peek()[0] != "!" and tokens.peek() not in ("align", "syncscope"):
            if tokens.accept("label"):
                made.labels.append(name_of(tokens.take()))
            elif tokens.peek() in (",", "[", "]"):
                tokens.take()
            else:
                made.operands.append(tokens.typed())

    opcode = made.opcode
    if "atomic" in made.flags:
        return
    if opcode in (*BINARY, "icmp", "fcmp"):
        first, _ = tokens.typed(), tokens.take()
        made.operands = [first, tokens.value(first.type)]
        made.type = first.type if opcode in BINARY else Type("int", 1)
    elif opcode in CASTS:
        made.operands, _, made.type = [tokens.typed()], tokens.take(), tokens.type()
    elif opcode in ("load", "alloca", "getelementptr"):
        made.element = tokens.type()
        made.type = made.element if opcode == "load" else POINTER
        further()
    elif opcode in ("store", "br", "switch", "select", "fneg", "freeze"):
        further()
        made.type = made.operands[-1].type if made.name else _VOID
    elif opcode == "phi":
        made.type = tokens.type()
        while tokens.accept("["):
            value, _, label, _ = tokens.value(made.type), tokens.take(), tokens.take(), tokens.take()
            made.operands.append(value)
            made.labels.append(name_of(label))
            tokens.accept(",")
    elif opcode == "extractvalue":
        whole, _, index = tokens.typed(), tokens.take(), int(tokens.take())
        made.operands = [whole, Value("number", POINTER, number=index)]
        made.type = whole.type.members[index if whole.type.kind == "struct" else 0]
    elif opcode == "call":
        made.type = tokens.type()
        if tokens.peek() == "(":
            tokens.listed(tokens.take)
        callee = tokens.value(POINTER)
        arguments = [(callee, 1), *(tokens.listed(tokens.argument) if tokens.peek() == "(" else ())]
        made.operands, made.alignments = [value for value, _ in arguments], [each for _, each in arguments]
