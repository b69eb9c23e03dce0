"""Rewrites C as strings, in which every part remembers the user's token that it stands for."""

import re
from collections.abc import Iterator, Sequence

from .tokens import Token, lex

# Lone surrogates, which no source can hold.
_MARK = re.compile("\ud800(\\d+)\ud801")
_DIRECTIVE = re.compile("\ud802(.*?)\ud803", re.DOTALL)


class Weaver:
    """Text counts as being at the token of the latest mark before it."""

    def __init__(self) -> None:
        self._places: list[Token] = []
        self._numbers: dict[Token, int] = {}

    def at(self, token: Token) -> str:
        if token not in self._numbers:
            self._numbers[token] = len(self._places)
            self._places.append(token)
        return f"\ud800{self._numbers[token]}\ud801"

    def word(self, token: Token, text: str | None = None) -> str:
        """A token, or other text in its place."""
        if text is None and token.is_directive:
            return self.at(token) + directive(token.text)
        return " " * token.spaced + self.at(token) + (token.text if text is None else text)

    def copy(self, tokens: Sequence[Token]) -> str:
        return "".join(map(self.word, tokens))

    def tokens(self, text: str, first: Token) -> list[Token]:
        """New tokens, each distinct. Those before any mark are at `first`."""
        return list(self._tokens(text, first))

    def _tokens(self, text: str, place: Token) -> Iterator[Token]:
        for number, part in enumerate(_DIRECTIVE.split(text)):
            if number % 2:
                parts = tuple(Token(word, place.line, place.position, gap) for word, gap in lex(part, True))
                yield Token(part, place.line, place.position, True, parts)
                continue
            spaced = True
            for position, piece in enumerate(_MARK.split(part)):
                if position % 2:
                    place = self._places[int(piece)]
                elif piece:
                    yield from (
                        Token(word, place.line, place.position, gap) for word, gap in lex(piece, spaced)
                    )
                    spaced = piece[-1].isspace()


def plain(text: str) -> str:
    """Woven text without its marks."""
    return _MARK.sub("", text)


def directive(text: str) -> str:
    return f"\ud802{plain(text)}\ud803"
