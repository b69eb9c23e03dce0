"""Expands the user's headers and macros, and leaves the machine's as they were written.

So the result means the same on every machine: `#include <stdint.h>`, `INT_MAX` and `PRIu64` are still there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import preprocessor
from ..diagnostics import c_string, source_error, source_lines
from ..preprocessor import Included
from .pragmas import KEYWORD_PREFIX, protect_keywords
from .tokens import Line, SourceFile, Token

_DEFINITION = re.compile(r"#(define|undef) ([^\s(]+)")
_INCLUDE = re.compile(r'#(?:include|include_next|import) [<"](.*)[>"] /\* clang -E -dI \*/$')
_MACRO_STACK = re.compile(r'\s*#\s*pragma\s+(push|pop)_macro\s*\(\s*"\w+"\s*\)')
_BUILT_IN = ("<built-in>", "<command line>")
_KEPT = "#pragma codir_kept "
_CONFIGURES_HEADERS = re.compile(r"_\w+_SOURCE\w*|_FILE_OFFSET_BITS|_TIME_BITS|__STDC_\w+")

# These stay macros. Parentheses keep a comma that an argument expands to from splitting that argument.
_ARITIES = {"SIGNAL": 1, "EXPECT": 2, "SYNC": 3, "SYNC_COPY": 4, "REF": 1, "SEND": 4}
# This is expanded here, so that its message quotes the condition as it was written.
_ASSERT = (
    "#define assert(...) "
    "((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))"
)


@dataclass(frozen=True)
class Expanded:
    """A source's tokens, and the text of its system headers. `generated` code can use reserved words."""

    file: str
    tokens: list[Token]
    system_text: str
    generated: bool = False


class _Sieve:
    """Takes the system headers out of the first pass's output, which leaves the second pass's input."""

    def __init__(self, source: Included) -> None:
        self.source = source
        self.output: list[str] = []
        self.system_lines: list[str] = []
        self.texts: dict[tuple[str, int], str] = {}
        self.kept: list[str] = []
        self.macros = {"_Pragma", "__LINE__", "__FILE__"}
        self._defined: set[str] = set()
        self._system_macros: set[str] = set()
        self._file, self._line = source.file, 1
        self._written = ("", 0, 0)
        self._stack_pragmas: dict[str, list[tuple[int, str]]] = {}

    def run(self) -> None:
        for define in self.source.defines:
            name, equals, value = define.partition("\n")[0].partition("=")
            self._user_line(f"#define {name} {value if equals else 1}")
        in_system = [False]
        lines = self.source.text.split("\n")
        for index, text in enumerate(lines):
            if marker := preprocessor.marker(text):
                if marker.enters:
                    self._stack_pragmas.pop(marker.file, None)
                    in_system.append(in_system[-1] or marker.system)
                elif marker.leaves and len(in_system) > 1 and not in_system.pop():
                    self._restore_stack_pragmas(float("inf"))
                self._file, self._line = marker.file, marker.line
                continue
            if in_system[-1]:
                self._system_line(text)
            elif text.strip() and self._file not in _BUILT_IN:
                self._restore_stack_pragmas(self._line)
                if not (include := _INCLUDE.match(text)):
                    self._user_line(text)
                elif self._is_system_header(include[1], lines[index + 1 : index + 3]):
                    self._keep(f"#include <{include[1]}>")
            self._line += 1

    def _is_system_header(self, name: str, following: list[str]) -> bool:
        for marker in map(preprocessor.marker, following):
            if marker is None:
                break
            if marker.enters:
                return marker.system
        # Its guard kept it out. Another machine's headers may not have included it yet.
        own = (str(Path(self._file).parent), *self.source.user_folders)
        return not any(Path(folder, name).is_file() for folder in own)

    def _restore_stack_pragmas(self, before: float) -> None:
        """The first pass obeys `push_macro` and `pop_macro` and drops them, but the second needs them too."""
        if self._file not in self._stack_pragmas:
            found = enumerate(
                map(_MACRO_STACK.match, () if self.source.generated else source_lines(self._file)), 1
            )
            self._stack_pragmas[self._file] = [(number, match[0]) for number, match in found if match]
        pending = self._stack_pragmas[self._file]
        while pending and pending[0][0] < before:
            self.output.append(pending.pop(0)[1])

    def _system_line(self, text: str) -> None:
        self.system_lines.append(text)
        if not (found := _DEFINITION.match(text)) or found[1] == "undef":
            return
        name = found[2]
        self._system_macros.add(name)
        if name == "assert":
            self.output.append("#define assert(...) ((void)0)" if "NDEBUG" in self._defined else _ASSERT)
        elif name in _ARITIES:
            parameters = "abcd"[: _ARITIES[name]]
            arguments = ", ".join(f"({parameter})" for parameter in parameters)
            self.output.append(f"#define {name}({','.join(parameters)}) {name}({arguments})")
        else:
            return
        self.macros.add(name)

    def _user_line(self, text: str) -> None:
        if found := _DEFINITION.match(text):
            name = found[2]
            (self._defined.add if found[1] == "define" else self._defined.discard)(name)
            self.macros.add(name)
            if _CONFIGURES_HEADERS.fullmatch(name):
                self._keep(text.strip())
            elif name in self._system_macros and found[1] == "undef":
                self._keep(text)
        self._write(protect_keywords(text) if text.startswith("#pragma codir") else text)

    def _keep(self, directive: str) -> None:
        self._write(f"{_KEPT}{len(self.kept)}")
        self.kept.append(directive)

    def _write(self, text: str) -> None:
        # A directive cannot come between a macro's name and its arguments, so few `#line`s are best.
        file, line, length = self._written
        if file == self._file and length == len(self.output) and 0 < self._line - line < 1000:
            self.output += [""] * (self._line - line - 1)
        else:
            self.output.append(f"#line {self._line} {c_string(self._file)}")
        self.output.append(text)
        self.texts[self._file, self._line] = text
        self._written = (self._file, self._line, len(self.output))


def expand(source: Included) -> Expanded:
    """The tokens of a source."""
    sieve = _Sieve(source)
    sieve.run()
    try:
        text = preprocessor.expand("\n".join([*sieve.output, ""]))
    except preprocessor.Refusal as refusal:
        # The first pass has squeezed the line's spaces, so the column is found by counting tokens.
        at = refusal.location
        before = Line(SourceFile(at.file, ()), at.line).add(
            sieve.texts.get((at.file, at.line), "")[: at.column]
        )
        raise source_error(before[-1].location if before else at, refusal.cause) from None
    return Expanded(source.file, list(_tokens(text, sieve)), "\n".join(sieve.system_lines), source.generated)


def _tokens(output: str, sieve: _Sieve) -> Iterator[Token]:
    files: dict[str, SourceFile] = {}
    name, number, line = "", 1, None
    for text in output.split("\n"):
        if marker := preprocessor.marker(text):
            name, number = marker.file, marker.line
            continue
        if text.strip():
            file = files.setdefault(name, SourceFile(name, sieve.macros, not sieve.source.generated))
            if line is None or line.file is not file or line.number != number:
                line = Line(file, number)
            if text.startswith(_KEPT):
                text = sieve.kept[int(text.removeprefix(_KEPT))]
            # A byte that is not UTF-8 can only be in a literal, where an escape means the same.
            text = re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 0xFF:03o}", text)
            if text.startswith("#"):
                text = text.replace(KEYWORD_PREFIX, "").strip()
                parts = line.add(text)
                yield Token(text, line, parts[0].position, True, tuple(parts))
            else:
                yield from line.add(text)
        number += 1
