"""Finds the signals and invokes of a codelet after which it has only straight-line code left.

A machine may put those off until the task ends, and then run what they enable without queueing it. Anywhere
else that could hold up other cores for as long as a loop or a call lasts.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..codir.structure import definer, mentions

Word = str | Operation

_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w$]+|\S""")
_CONTROL = frozenset({"if", "else", "for", "while", "do", "switch", "break", "continue"})
_HIDDEN_CONTROL = frozenset({"goto", "cleanup", "__cleanup__"})
_NOT_CALLS = frozenset({"sizeof", "_Alignof", "typeof", "__typeof__"})
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


class _Unusual(Exception):
    """The code has a form that is not worth understanding. Nothing in it is put off."""


@dataclass(frozen=True)
class _Statement:
    """`kind` is `{`, `if`, `loop` or `;`. `words` are an `if`'s condition, or all of a plain statement."""

    kind: str
    words: Sequence[Word] = ()
    parts: Sequence["_Statement"] = ()


def last_acts(body: ir.Body, can_wait: Callable[[Operation], bool]) -> set[Operation]:
    """The operations that `can_wait`, and that only straight-line code and each other follow."""
    found: set[Operation] = set()

    def is_brief(statement: _Statement, rest_is_brief: bool) -> bool:
        """Whether the task ends soon from the start of this statement."""
        if statement.kind == "{":
            for part in reversed(statement.parts):
                rest_is_brief = is_brief(part, rest_is_brief)
            return rest_is_brief
        if statement.kind == "if":
            branches = [is_brief(part, rest_is_brief) for part in statement.parts]
            return all(branches) and _is_straight(statement.words)
        if statement.kind == "loop":
            is_brief(statement.parts[0], False)
            return False
        match statement.words:
            case [ir.ReturnOp()]:
                return True
            case [Operation() as op] if rest_is_brief and can_wait(op):
                found.add(op)
                return _has_straight_operands(op)
        return rest_is_brief and _is_straight(statement.words)

    try:
        if not _HIDDEN_CONTROL.intersection(word for op in body.walk() for word in _own_words(op)):
            is_brief(_Parser(list(_words(body))).statement(), True)
    except (_Unusual, IndexError, RecursionError):
        return set()
    return found


def _own_words(op: Operation) -> list[str]:
    has_text = isinstance(op, ir.TextOp | ir.ExpressionOp) and not op.text.data.startswith("#")
    return _WORD.findall(op.text.data) if has_text else []  # type: ignore[attr-defined]


def _words(body: ir.Body) -> Iterator[Word]:
    for op in body.body.block.ops:
        if isinstance(op, ir.TextOp):
            # An operand that calls something shows as a call where the text mentions it.
            for word in _own_words(op):
                placeholder = re.fullmatch(r"\$(\d+)", word)
                yield word
                if placeholder and not _is_straight_value(definer(op.inputs[int(placeholder[1])])):
                    yield from "()"
        elif not op.results:
            yield op


def _is_straight(words: Sequence[Word]) -> bool:
    """Whether there is no operation, control statement or call. A cast of a bracket looks like a call."""
    before = ""
    for word in words:
        if not isinstance(word, str) or word in _CONTROL:
            return False
        if word == "(" and re.fullmatch(r"[\w$]+|[)\]]", before) and before not in _NOT_CALLS:
            return False
        before = word
    return True


def _is_straight_value(op: Operation) -> bool:
    return not isinstance(op, ir.GroupOp) and _is_straight(_own_words(op)) and _has_straight_operands(op)


def _has_straight_operands(op: Operation) -> bool:
    inner = (definer(value) for value in mentions(op.operands))
    return all(not isinstance(each, ir.GroupOp) and _is_straight(_own_words(each)) for each in inner)


class _Parser:
    """Only as much of C's statements as tells what can follow what."""

    def __init__(self, words: Sequence[Word]) -> None:
        self._words, self._at = words, 0

    def _takes(self, word: str) -> bool:
        found = self._at < len(self._words) and self._words[self._at] == word
        self._at += found
        return found

    def _item(self) -> Sequence[Word]:
        """A word, or a bracket and all that it holds."""
        first, depth = self._at, 0
        while depth > 0 or self._at == first:
            depth += (self._words[self._at] in _OPENERS) - (self._words[self._at] in _CLOSERS)
            self._at += 1
        if depth < 0:
            raise _Unusual
        return self._words[first : self._at]

    def statement(self) -> _Statement:
        if self._takes("{"):
            parts = []
            while not self._takes("}"):
                parts.append(self.statement())
            return _Statement("{", parts=parts)
        if self._takes("if"):
            condition, then = self._item(), self.statement()
            return _Statement(
                "if", condition, [then, self.statement() if self._takes("else") else _Statement(";")]
            )
        if self._takes("for") or self._takes("while"):
            self._item()
            return _Statement("loop", parts=[self.statement()])
        if self._takes("do"):
            inner = self.statement()
            if not self._takes("while"):
                raise _Unusual
            self._item()
            self._takes(";")
            return _Statement("loop", parts=[inner])
        if self._takes("switch"):
            return _Statement(";", ["switch", *self._item(), *self._item()])
        return self._plain()

    def _plain(self) -> _Statement:
        words: list[Word] = []
        while not self._takes(";"):
            item = self._item()
            is_label = item[0] == ":" and "?" not in words
            if is_label or (item[0] in _CONTROL and item[0] not in ("break", "continue")):
                raise _Unusual
            words += item
        return _Statement(";", words)
