"""The C of one function while it is being written: its variables, and lines with holes to fill later."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from demac_runtime.errors import SourceError

from ..diagnostics import c_string
from .shapes import Leaf, blank, cells, contents, filled, parts, rebuilt
from .values import HERE, Mixed, Scalar, Slot, Value, options

_ATOM = re.compile(r"\w+")
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|\w+')
_RESERVED = re.compile(
    r"(?i:codir)\w*|(PRI|SCN|[A-Z]_)\w+|auto|case|char|const|constexpr|default|do|double|enum|extern|float|goto"
    r"|inline|int|long|register|restrict|short|signed|sizeof|static|struct|switch|typedef|typeof|typeof_unqual"
    r"|union|unsigned|void|volatile|asm|alignas|alignof|bool|true|false|nullptr|static_assert|thread_local"
    r"|noreturn|errno|stdin|stdout|stderr|math_errhandling|linux|unix|i386|done"
)


@dataclass(frozen=True)
class Line:
    """`number` is that of the Python line which it comes from.

    One that does nothing but assign a `target` can be dropped. One with an `error` must never be kept.
    """

    text: str
    number: int
    target: str = ""
    error: SourceError | None = None
    pragma: str = ""


class Block(list["Line | Block"]):
    def lines(self) -> Iterator[Line]:
        for item in self:
            yield from item.lines() if isinstance(item, Block) else [item]

    def is_empty(self) -> bool:
        return next(self.lines(), None) is None


def stem_of(name: str) -> str:
    """The start of a C name for one of the user's. With a numbered ending it can be nobody else's."""
    stem = re.sub(r"[^a-z0-9_]", "", name.lower()).lstrip("_0123456789")[:40] or "v"
    return "v" + stem if stem.startswith("codir") else stem


def is_free_in_c(name: str) -> bool:
    """Whether a name is surely no keyword, and no macro or type of the headers."""
    is_plain = re.fullmatch(r"[a-zA-Z]\w*", name, re.ASCII) and not (name.isupper() or name.endswith("_t"))
    return bool(is_plain) and not _RESERVED.fullmatch(name)


def renamed(lines: Iterable[Line], names: Mapping[str, str]) -> list[Line]:
    return [
        replace(line, text=_WORD.sub(lambda word: names.get(word[0], word[0]), line.text)) for line in lines
    ]


def declaration(c_type: str, name: str) -> str:
    return f"{c_type}{' ' * (not c_type.endswith('*'))}{name}"


def bare(code: str) -> str:
    """An expression without the brackets around all of it."""
    depth = 0
    for position, character in enumerate(code):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return code[1:-1] if position == len(code) - 1 and position else code
    return code


def words(*texts: str) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


class Code:
    """Each variable has one assignment, or one on each path to where paths meet.

    Those that are `lasting` are declared in the outermost block, because pointers to them are kept.
    """

    def __init__(self, number: int) -> None:
        self.number = number
        self.block = Block()
        self.declarations: dict[str, str] = {}
        self.lasting: set[str] = set()
        self._counts: dict[str, int] = {}
        self._inputs: dict[str, set[str]] = {}

    def emit(self, *texts: str) -> None:
        self.block.extend(Line(text, self.number) for text in texts)

    def hole(self) -> Block:
        self.block.append(hole := Block())
        return hole

    @contextmanager
    def into(self, block: Block) -> Iterator[Block]:
        outer, number, self.block = self.block, self.number, block
        try:
            yield block
        finally:
            self.block, self.number = outer, number

    @contextmanager
    def braces(self, head: str, pragma: str = "") -> Iterator[None]:
        self.block.append(Line(f"{head} {{".lstrip(), self.number, pragma=pragma))
        with self.into(self.hole()):
            yield
        self.emit("}")

    def either(self, condition: str, then: Block, otherwise: Block) -> None:
        self.emit(f"if ({bare(condition)}) {{")
        self.block.append(then)
        self.emit("} else {")
        self.block.append(otherwise)
        self.emit("}")

    def name(self, hint: str) -> str:
        stem = stem_of(hint)
        self._counts[stem] = self._counts.get(stem, 0) + 1
        return f"{stem}_{self._counts[stem]}"

    def declare(self, hint: str, c_type: str, suffix: str = "") -> str:
        name = self.name(hint)
        self.declarations[name] = declaration(c_type, name) + suffix
        return name

    def let(self, hint: str, c_type: str, code: str) -> str:
        name = self.declare(hint, c_type)
        self.move(name, code)
        return name

    def move(self, target: str, code: str) -> None:
        self._inputs.setdefault(target, set()).update(words(code))
        self.block.append(Line(f"{target} = {bare(code)};", self.number, "" if HERE in code else target))

    def inputs(self, code: str) -> set[str]:
        """Every variable that an expression's value comes from."""
        pending = list(found := words(code))
        for name in pending:
            pending += self._inputs.get(name, found) - found
            found.update(pending)
        return found

    def fail_if(self, condition: str, text: str) -> None:
        """A fault in every mode."""
        self.emit(f"codir_py_raise_if({bare(condition)}, {c_string(text)}, {HERE});")

    def variables(self, shape: Value, hint: str) -> tuple[Value, list[str]]:
        """New variables for a shape's blanks, and the value that they make."""
        names = [self.declare(hint, c_type) for c_type in cells(shape)]
        return filled(shape, names), names

    def assign(self, pairs: Iterable[tuple[str, str, str]]) -> None:
        """Assigns as if all at once. Each is a C type, a variable and its value."""
        moves = [move for move in pairs if move[1] != move[2]]
        written: set[str] = set()
        for index, (c_type, target, source) in enumerate(moves):
            if written & words(source):
                moves[index] = c_type, target, self.let("old", c_type, source)
            written.add(target)
        for _, target, source in moves:
            self.move(target, source)

    def settled(self, value: Value, hint: str = "t") -> Value:
        """The value, computed now, so that it costs nothing to mention again."""
        if not isinstance(value, Leaf):
            return rebuilt(value, [self.settled(part, hint) for part in parts(value)])
        if isinstance(value, Slot) or (isinstance(value, Scalar) and value.constant is not None):
            return value
        codes = [value.tag, *(o.code for o in options(value))] if isinstance(value, Mixed) else [value.code]
        if all(map(_ATOM.fullmatch, codes)):
            return value
        shape = blank(value)
        stored = zip(cells(shape), contents(shape, value), strict=True)
        return filled(shape, [self.let(hint, c_type, code) for c_type, code in stored])

    def atom(self, value: Scalar, hint: str = "t") -> Scalar:
        settled = self.settled(value, hint)
        assert isinstance(settled, Scalar)
        return settled

    def finished(self, block: Block, *, declares: bool = True) -> list[Line]:
        """A block's lines without the idle ones, and with each variable declared as late as it can be."""
        lines = _needed(list(block.lines()), keeps_all=not declares)
        idle = {i for i, line in enumerate(lines) if line.text == "} else {" and lines[i + 1].text == "}"}
        lines = [line for index, line in enumerate(lines) if index not in idle]
        if not declares:
            return lines
        places: dict[str, tuple[int, ...]] = {}
        starts = [0]  # the statement that each open block is at, and before each but the first its brace
        for index, line in enumerate(lines):
            if line.text.startswith("}"):
                del starts[-2:]
            else:
                starts[-1] = index
            for name in sorted(words(line.text) & self.declarations.keys()):
                first = places.setdefault(name, tuple(starts[: 1 if name in self.lasting else None]))
                depth = 1
                while depth < min(len(first), len(starts)) and first[depth] == starts[depth]:
                    depth += 2
                places[name] = first[:depth]
            starts += [index, index] * line.text.endswith("{")
        before: dict[int, list[Line]] = {}
        for name, (*_, index) in places.items():
            line, declared = lines[index], self.declarations[name]
            if line.text.startswith(f"{name} = "):
                lines[index] = Line(declared + line.text.removeprefix(name), line.number)
            else:
                before.setdefault(index, []).append(Line(f"{declared};", line.number))
        return [each for index, line in enumerate(lines) for each in (*before.get(index, ()), line)]


def _needed(lines: list[Line], *, keeps_all: bool) -> list[Line]:
    moves: dict[str, list[Line]] = {}
    for line in lines:
        moves.setdefault("" if keeps_all else line.target, []).append(line)
    pending = moves.pop("", [])
    for line in pending:
        pending += [move for name in words(line.text) for move in moves.pop(name, ())]
    return [line for line in lines if line.target not in moves]


def render(lines: Iterable[Line], file: str) -> str:
    """Indented text in which each line is tied to the user's."""
    found, depth, expected = [], 0, None
    for line in lines:
        depth -= line.text.startswith("}")
        found += [f"#pragma {line.pragma}"] * bool(line.pragma)
        if line.number != expected or line.pragma:
            found.append(f"#line {line.number} {c_string(file)}")
        found.append("    " * min(depth, 16) + line.text)
        depth += line.text.endswith("{")
        expected = line.number + 1
    return "\n".join(found) + "\n"
