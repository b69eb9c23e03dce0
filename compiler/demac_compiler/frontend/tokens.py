"""C tokens that remember where in the user's file they came from, through macro expansion."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from demac_runtime.errors import Location, SourceError

from ..diagnostics import source_error, source_lines

_TOKEN = re.compile(
    r"""(?P<gap>(?:\s|\\\n|//(?:\\\n|[^\n])*|/\*.*?\*/)+)
    |(?:u8|[uUL])?(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'(?:[^'\\\n]|\\.)*')
    |\.?\d(?:[eEpP][+-]|[\w.])*
    |(?:[\w$]|[^\x00-\x7f]|\\[uU])+
    |\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||<:|:>|<%|%>|[-+*/%&|^<>=!]=|.""",
    re.VERBOSE | re.DOTALL,
)
_DIGRAPHS = {"<:": "[", ":>": "]", "<%": "{", "%>": "}"}
_MOST_COMPARISONS = 1_000_000
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


def lex(text: str, spaced: bool) -> Iterator[tuple[str, bool]]:
    """Each token's text, and whether a gap comes before it. `spaced` says that of the text itself."""
    for found in _TOKEN.finditer(text):
        if not found["gap"]:
            yield found[0], spaced
        spaced = bool(found["gap"])


@dataclass(frozen=True)
class _Word:
    """A token as the user wrote it. `starts_line` is false after a backslash."""

    text: str
    line: int
    column: int
    starts_line: bool


@dataclass(eq=False)
class SourceFile:
    """A user's file, and the names of the macros that were expanded in it."""

    name: str
    macros: Collection[str]
    is_c: bool = True

    @cached_property
    def words(self) -> list[_Word]:
        words, line, line_start, fresh = [], 1, 0, True
        for found in _TOKEN.finditer("\n".join(source_lines(self.name) if self.is_c else ())):
            if not found["gap"]:
                words.append(_Word(found[0], line, found.start() - line_start + 1, fresh))
            fresh = bool(found["gap"]) and "\n" in found[0].replace("\\\n", "")
            if "\n" in found[0]:
                line, line_start = line + found[0].count("\n"), found.start() + found[0].rindex("\n") + 1
        return words

    @cached_property
    def _first_words(self) -> dict[int, int]:
        return {word.line: index for index, word in reversed(list(enumerate(self.words)))}

    def phrases(self, line: int) -> list[list[_Word]]:
        """The words of a line and its continuations, with each use of a macro kept together."""
        words, index = self.words, self._first_words.get(line, len(self.words))
        phrases: list[list[_Word]] = []
        while index < len(words) and not (phrases and words[index].starts_line):
            end = index + 1
            if words[index].text in self.macros and end < len(words) and words[end].text == "(":
                depth = 0
                while end < len(words) and (depth or end == index + 1):
                    depth += (words[end].text == "(") - (words[end].text == ")")
                    end += 1
            phrases.append(words[index:end])
            index = end
        return phrases


@dataclass(eq=False)
class Line:
    """What one line of a user's file became."""

    file: SourceFile
    number: int
    texts: list[str] = field(default_factory=list)

    def add(self, text: str) -> list[Token]:
        """Splits more of the line's expansion into tokens."""
        tokens = []
        for word, spaced in lex(text, True):
            tokens.append(Token(_DIGRAPHS.get(word, word), self, len(self.texts), spaced))
            self.texts.append(word)
        return tokens

    @cached_property
    def locations(self) -> list[Location]:
        """Each token's place. What a macro made is at the argument that it came from, or at the macro."""
        phrases = self.file.phrases(self.number)
        if not phrases:
            return [Location(self.file.name, self.number)] * len(self.texts)
        written = ["" if phrase[0].text in self.file.macros else phrase[0].text for phrase in phrases]
        words = [phrase[0] for phrase in phrases]
        if written[: len(self.texts)] == self.texts:
            del words[len(self.texts) :]
        elif len(written) * len(self.texts) > _MOST_COMPARISONS:
            words = words[:1] * len(self.texts)
        else:
            words = []
            for tag, first, last, start, end in SequenceMatcher(
                None, written, self.texts, False
            ).get_opcodes():
                if tag == "equal":
                    words += [phrase[0] for phrase in phrases[first:last]]
                else:
                    candidates = [word for phrase in phrases[first:last] for word in phrase]
                    words += _origins(self.texts[start:end], candidates or phrases[max(first - 1, 0)][:1])
        return [Location(self.file.name, word.line, word.column) for word in words]


def _origins(texts: Sequence[str], candidates: Sequence[_Word]) -> Iterator[_Word]:
    seen: Counter[str] = Counter()
    by_text: dict[str, list[_Word]] = {}
    for word in candidates:
        by_text.setdefault(word.text, []).append(word)
    opened = 0
    for text in texts:
        if text == "(":  # it goes with what it encloses
            opened += 1
            continue
        same = by_text.get(text, []) if text not in (")", ",") else []
        yield from [same[min(seen[text], len(same) - 1)] if same else candidates[0]] * (opened + 1)
        seen[text] += 1
        opened = 0
    yield from [candidates[0]] * opened


@dataclass(frozen=True, eq=False)
class Token:
    """A token of expanded C. A directive is one token, and `parts` holds a pragma's own tokens."""

    text: str
    line: Line = field(repr=False)
    position: int = 0
    spaced: bool = True
    parts: tuple[Token, ...] = ()

    @property
    def is_directive(self) -> bool:
        return self.text.startswith("#") and len(self.text) > 1

    @property
    def is_name(self) -> bool:
        return self.text.replace("$", "_").isidentifier()

    @property
    def location(self) -> Location:
        return self.line.locations[self.position]

    def error(self, cause: str) -> SourceError:
        return source_error(self.location, cause)

    def beside(self, text: str) -> Token:
        """Text of the compiler's own that counts as being here."""
        return Token(text, self.line, self.position, self.spaced)


def closer(tokens: Sequence[Token], opener: int) -> int:
    """The index of the bracket that closes the one at `opener`."""
    depth = 0
    for index in range(opener, len(tokens)):
        depth += (tokens[index].text in OPENERS) - (tokens[index].text in CLOSERS)
        if depth == 0:
            return index
    raise tokens[opener].error(f"this `{tokens[opener].text}` is never closed")


def statement_end(tokens: Sequence[Token], start: int) -> int:
    """The index of the first `;` from `start` that is outside brackets."""
    while tokens[start].text != ";":
        start = closer(tokens, start) + 1 if tokens[start].text in OPENERS else start + 1
    return start


def split(tokens: Sequence[Token], separator: str) -> list[list[Token]]:
    """The runs between the separators that are outside brackets and `? :`. No tokens give no runs."""
    runs: list[list[Token]] = [[]]
    depth = conditionals = 0
    for token in tokens:
        depth += (token.text in OPENERS) - (token.text in CLOSERS)
        if token.text == separator and not depth and not conditionals:
            runs.append([])
            continue
        if not depth:
            conditionals += (token.text == "?") - (token.text == ":" and conditionals > 0)
        runs[-1].append(token)
    return runs if tokens else []


def spell(tokens: Sequence[Token]) -> str:
    """The tokens on one line, spaced as they were."""
    return "".join(" " * token.spaced + token.text for token in tokens).strip()
