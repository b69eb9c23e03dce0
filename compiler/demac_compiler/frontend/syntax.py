"""The statements of a function that clang has accepted, as runs of tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .tokens import OPENERS, Token, closer, split, statement_end

Run = Sequence[Token]

LOOPS = ("for", "while", "do")
_JUMPS = ("return", "break", "continue", "goto")


@dataclass(eq=False)
class Statement:
    """`kind` is a keyword, `{`, `label`, `case`, `directive`, or `;` for an expression or a declaration.

    `head` is a condition, a jump's operand, a label up to its colon, or a `;` without it. The `parts` of a
    `for` are its first clause, its step and its body.
    """

    kind: str
    tokens: Run
    head: Run = ()
    parts: list[Statement] = field(default_factory=list)
    parent: Statement | None = field(default=None, repr=False)

    def walk(self, enters: Callable[[Statement], bool] = lambda _: True) -> Iterator[Statement]:
        stack = [self]
        while stack:
            statement = stack.pop()
            yield statement
            if enters(statement):
                stack += reversed(statement.parts)

    def ancestors(self) -> Iterator[Statement]:
        statement = self.parent
        while statement:
            yield statement
            statement = statement.parent

    def unbraced(self) -> Statement:
        """The one statement inside any braces, or else the innermost braces."""
        statement = self
        while statement.kind == "{":
            inner = [part for part in statement.parts if part.kind != ";" or part.head]
            if len(inner) != 1:
                break
            statement = inner[0]
        return statement


def parse(block: Run, governs: Callable[[Token], bool | None] = lambda _: None) -> Statement:
    """`governs` says of a directive whether it takes the next statement, or None if it is no statement."""
    root = _Parser(block, governs).statement()
    for statement in root.walk():
        for part in statement.parts:
            part.parent = statement
    return root


class _Parser:
    def __init__(self, tokens: Run, governs: Callable[[Token], bool | None]) -> None:
        self._tokens, self._governs, self._at = tokens, governs, 0

    def statement(self) -> Statement:
        start = self._at
        kind, head, parts = self._read(self._tokens[start])
        return Statement(kind, self._tokens[start : self._at], head, parts)

    def _bracket(self) -> Run:
        start, self._at = self._at, closer(self._tokens, self._at) + 1
        return self._tokens[start + 1 : self._at - 1]

    def _until_semicolon(self) -> Run:
        start, self._at = self._at, statement_end(self._tokens, self._at) + 1
        return self._tokens[start : self._at - 1]

    def _read(self, first: Token) -> tuple[str, Run, list[Statement]]:
        word, tokens, start = first.text, self._tokens, self._at
        self._at += 1
        if first.is_directive:
            governs, is_last = self._governs(first), tokens[self._at].text == "}"
            if governs and is_last:
                raise first.error("this directive must be followed by a statement")
            if governs is None and not is_last:  # such as `#pragma unroll`, which stays before its loop
                return "label", [first], [self.statement()]
            return "directive", [first], [self.statement()] if governs else []
        if word == "{":
            parts = []
            while tokens[self._at].text != "}":
                parts.append(self.statement())
            self._at += 1
            return word, (), parts
        if word in ("if", "while", "switch"):
            head, parts = self._bracket(), [self.statement()]
            if word == "if" and tokens[self._at].text == "else":
                self._at += 1
                parts.append(self.statement())
            return word, head, parts
        if word == "do":
            body = self.statement()
            self._at += 1
            head = self._bracket()
            self._until_semicolon()
            return word, head, [body]
        if word == "for":
            before, condition, step = split(self._bracket(), ";")
            clauses = [Statement(";", run or [first], run) for run in (before, step)]
            return word, condition, [*clauses, self.statement()]
        if word in _JUMPS:
            return word, self._until_semicolon(), []
        if word == "case" or (first.is_name and tokens[self._at].text == ":"):
            self._skip_label()
            head = tokens[start : self._at]
            parts = [] if tokens[self._at].text == "}" else [self.statement()]
            return "case" if word in ("case", "default") else "label", head, parts
        self._at = start
        return ";", self._until_semicolon(), []

    def _skip_label(self) -> None:
        colons = 1
        while colons:
            word = self._tokens[self._at].text
            colons += (word == "?") - (word == ":")
            self._at = closer(self._tokens, self._at) + 1 if word in OPENERS else self._at + 1
