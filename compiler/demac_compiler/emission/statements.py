"""A codelet's statements, parsed only as far as tells what can follow what, and which are brief."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..codir.structure import definer, mentions

Word = str | Operation

_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w$]+|\S""")
_CONTROL = frozenset({"if", "else", "for", "while", "do", "switch", "break", "continue"})
_HIDDEN_CONTROL = frozenset({"goto", "cleanup", "__cleanup__"})
_NOT_CALLS = frozenset({"sizeof", "_Alignof", "typeof", "__typeof__"})
_EXACT_WIDTH = re.compile(r"u?int(8|16|32|64)_t")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


class _Unusual(Exception):
    """The code has a form that is not worth understanding."""


@dataclass(frozen=True)
class Statement:
    """`kind` is `{`, `if`, `loop` or `;`. `words` are an `if`'s or a loop's bracket, or all of a `;`."""

    kind: str
    words: Sequence[Word] = ()
    parts: Sequence["Statement"] = ()

    def all_words(self) -> Iterator[Word]:
        yield from self.words
        for part in self.parts:
            yield from part.all_words()

    def most(self, weight: Callable[[Word], float]) -> float:
        """The most that the words on one path can weigh together."""
        own, parts = sum(map(weight, self.words)), [part.most(weight) for part in self.parts]
        total = own + (max(parts) if self.kind == "if" else sum(parts))
        return inf if total and (self.kind == "loop" or "switch" in self.words) else total

    def ends(self) -> list["Statement"]:
        """The statements that may be the last to do anything in a firing, of which this is the whole code."""
        found: list[Statement] = []
        return [*found, self] if self._begins_at_end(True, found) else found

    def _begins_at_end(self, at_end: bool, found: list["Statement"]) -> bool:
        if self.kind == "{":
            for part in reversed(self.parts):
                at_end = part._begins_at_end(at_end, found)
            return at_end
        if self.kind == "if":
            at_end = sum(part._begins_at_end(at_end, found) for part in self.parts) > 0
        elif self.kind == "loop":
            at_end |= self.parts[0]._begins_at_end(False, found)
        elif not self.words:
            return at_end
        returns = any(isinstance(word, ir.ReturnOp) for word in self.words)
        if returns and len(self.words) == 1:
            return True
        found += [self] * (at_end or returns)
        return False


def parse(body: ir.Body) -> Statement | None:
    """The body's block, unless it has a label, a `goto`, or something else that hides control flow."""
    if _HIDDEN_CONTROL.intersection(word for op in body.walk() for word in own_words(op)):
        return None
    try:
        return _Parser(list(_words(body))).statement()
    except (_Unusual, IndexError, RecursionError):
        return None


def own_words(op: Operation) -> list[str]:
    has_text = isinstance(op, ir.TextOp | ir.ExpressionOp) and not op.text.data.startswith("#")
    return _WORD.findall(op.text.data) if has_text else []  # type: ignore[attr-defined]


def _words(body: ir.Body) -> Iterator[Word]:
    for op in body.body.block.ops:
        if isinstance(op, ir.TextOp):
            # An operand that calls something shows as a call where the text mentions it.
            for word in own_words(op):
                placeholder = re.fullmatch(r"\$(\d+)", word)
                yield word
                if placeholder and not is_straight_value(definer(op.inputs[int(placeholder[1])])):
                    yield from "()"
        elif not op.results:
            yield op


def is_straight(words: Sequence[Word]) -> bool:
    """Whether there is no operation, control statement or call.

    A cast of a bracket looks like a call, unless it is to one of the exact-width integers.
    """
    before, last = "", ""
    for word in words:
        if not isinstance(word, str) or word in _CONTROL:
            return False
        if word == "(" and re.fullmatch(r"[\w$]+|[)\]]", before) and before not in _NOT_CALLS:
            return False
        before, last = "" if word == ")" and _EXACT_WIDTH.fullmatch(last) else word, word
    return True


def is_straight_value(op: Operation) -> bool:
    return not isinstance(op, ir.GroupOp) and is_straight(own_words(op)) and has_straight_operands(op)


def has_straight_operands(op: Operation) -> bool:
    inner = (definer(value) for value in mentions(op.operands))
    return all(not isinstance(each, ir.GroupOp) and is_straight(own_words(each)) for each in inner)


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

    def statement(self) -> Statement:
        if self._takes("{"):
            parts = []
            while not self._takes("}"):
                parts.append(self.statement())
            return Statement("{", parts=parts)
        if self._takes("if"):
            condition, then = self._item(), self.statement()
            return Statement(
                "if", condition, [then, self.statement() if self._takes("else") else Statement(";")]
            )
        if self._takes("for") or self._takes("while"):
            return Statement("loop", self._item(), [self.statement()])
        if self._takes("do"):
            inner = self.statement()
            if not self._takes("while"):
                raise _Unusual
            condition = self._item()
            self._takes(";")
            return Statement("loop", condition, [inner])
        if self._takes("switch"):
            return Statement(";", ["switch", *self._item(), *self._item()])
        return self._plain()

    def _plain(self) -> Statement:
        words: list[Word] = []
        while not self._takes(";"):
            item = self._item()
            is_label = item[0] == ":" and "?" not in words
            if is_label or (item[0] in _CONTROL and item[0] not in ("break", "continue")):
                raise _Unusual
            words += item
        return Statement(";", words)
