"""Writes CODIR's code as C, on the lines that it came from."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Any

from xdsl.ir import Operation, SSAValue

from demac_runtime.errors import Location, SourceError

from ..diagnostics import c_string, find_word, source_error
from . import dialect as ir
from .structure import definer, location

_LONGEST_GAP = 3


def stub(function: str) -> str:
    """The C function that invokes a procedure. Its prefix keeps it apart from the C library's names."""
    return f"codir_tp_{function}"


def as_written(text: str) -> str:
    """Text without the prefixes that the compiler gave to the user's names."""
    return re.sub(r"\bcodir_(tp|user|local\d+)_", "", text)


class Writer:
    """A C file in the making. It knows the place in the source that each of its parts came from."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._size = 0
        self._marks: list[tuple[int, Location]] = []
        self._file, self._line, self._fresh = "", 0, True

    @property
    def text(self) -> str:
        return "".join(self._pieces) + "\n" * (not self._fresh)

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._size += len(text.encode())
            self._line += text.count("\n")
            self._fresh = text.endswith("\n")

    def lines(self, *lines: str) -> None:
        """Lines of the compiler's own."""
        self._write("\n" * (not self._fresh) + "".join(f"{line}\n" for line in lines))

    def forget_line(self) -> None:
        """After lines that the preprocessor may skip, with their `#line` directives."""
        self._file = ""

    def put(self, at: Location, text: str, *, indent: int | None = None) -> None:
        """Text that counts as being at `at`. With `indent`, and for a directive, it has a line to itself."""
        alone = indent is not None or text.startswith("#")
        if alone:
            self.lines()
        if at.file == self._file and 0 <= at.line - self._line <= _LONGEST_GAP:
            self._write("\n" * (at.line - self._line))
        else:
            self.lines(f"#line {max(at.line, 1)}" + f" {c_string(at.file)}" * (at.file != self._file))
            self._file, self._line = at.file, at.line
        if self._fresh:
            self._write(" " * (min(at.column - 1, 80) if indent is None else indent))
        elif not text.startswith((";", ",", ")", "(")):
            self._write(" ")
        self._marks.append((self._size, at))
        self._write(text + "\n" * alone)

    def location(self, offset: int | None, word: str = "") -> Location:
        """The place in the source of the text at a byte offset, or of `word` if it is found there."""
        index = bisect_right(self._marks, offset or 0, key=lambda mark: mark[0]) - 1
        return find_word(self._marks[max(index, 0)][1], as_written(word))

    def error(self, offset: int | None, cause: str) -> SourceError:
        """The error for a mistake in the text at a byte offset."""
        rest = self.text.encode()[offset or 0 :][:200].decode(errors="ignore")
        word = next((rest[:end] for end in range(len(rest), 0, -1) if rest[:end].isidentifier()), rest[:1])
        return source_error(self.location(offset, word), as_written(cause))


def substitute(op: Any, spell: Callable[[SSAValue], str], name: str = "") -> str:
    """An operation's text with its placeholders filled in."""
    fixed = {"$": "$", "_": name}
    return ir.PLACEHOLDER.sub(
        lambda m: fixed[m[1]] if m[1] in fixed else spell(op.inputs[int(m[1])]), op.text.data
    )


class Speller(ABC):
    """Spells code as C. A subclass says what the frame's names and `return` become."""

    @abstractmethod
    def name(self, value: SSAValue) -> str:
        """A parameter, variable, plain slot or index, or the giving of `done`."""

    @abstractmethod
    def member(self, family: ir.FamilyOp, index: str) -> str:
        """One slot of a family."""

    @abstractmethod
    def leave(self) -> str:
        """The statement that ends a firing, without its `;`."""

    def value(self, value: SSAValue) -> str:
        op = definer(value)
        if isinstance(op, ir.ExpressionOp):
            return substitute(op, self._input)
        if isinstance(op, ir.MemberOp):
            return self.member(definer(op.family), f"({self.value(op.index)})")
        if isinstance(op, ir.GroupOp):
            pieces = (self.piece(inner) for inner in op.body.block.ops if not inner.results)
            return " ".join(f"\n{piece}\n" if piece.startswith("#") else piece for piece in pieces)
        return self.name(value)

    def _input(self, value: SSAValue) -> str:
        is_text = isinstance(definer(value), ir.ExpressionOp | ir.GroupOp)
        return f"({self.value(value)})" if is_text else self.value(value)

    def piece(self, op: Operation) -> str:
        """An operation that has no result."""
        if isinstance(op, ir.TextOp):
            return substitute(op, self._input)
        if isinstance(op, ir.NameOp):
            return stub(op.procedure.root_reference.data)
        if isinstance(op, ir.ReturnOp):
            return self.leave()
        if isinstance(op, ir.FiringOp):
            return "(void)0"
        arguments = [self.value(operand) for operand in op.operands]
        if isinstance(op, ir.InvokeOp):
            return f"{stub(op.callee.root_reference.data)}({', '.join(arguments)})"
        return f"{ir.MACROS[type(op)]}({', '.join(f'({a})' if ',' in a else a for a in arguments)})"  # type: ignore[index]

    def write(self, writer: Writer, ops: Iterable[Operation]) -> None:
        for op in ops:
            if not op.results:
                writer.put(location(op), self.piece(op))


class PlainSpeller(Speller):
    """Spells a procedure as one sequential C function, in which every name is itself and no slot is real."""

    def name(self, value: SSAValue) -> str:
        op = definer(value)
        if isinstance(op, ir.FamilyOp):
            return op.index_name.data
        return op.identifier.data if isinstance(op, ir.Declaration) else "((codir_slot)done)"

    def member(self, family: ir.FamilyOp, index: str) -> str:
        return f"((void){index}, done)"

    def leave(self) -> str:
        return "return"

    def declaration(self, op: ir.Declaration) -> str:
        return substitute(op, self.value, op.identifier.data)

    def signature(self, procedure: ir.ProcedureOp) -> str:
        given = [self.declaration(op) for op in procedure.body.block.ops if isinstance(op, ir.ParameterOp)]
        storage = "static " if procedure.static is not None else ""
        return f"{storage}void {stub(procedure.function.data)}({', '.join([*given, 'codir_slot done'])})"
