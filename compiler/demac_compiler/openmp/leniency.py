"""Lets plain C do what GCC lets it do, and use the words of codelet C for things of its own."""

import re
from dataclasses import replace

from ..backends.base import INCLUDE
from ..codir.dialect import MACROS
from ..frontend.expansion import Expanded
from ..frontend.tokens import Token, closer
from ..frontend.weaving import Weaver, directive

RENAMED = "__user"
"""What a reserved word gets at its end."""

_RESERVED = {"done", "REF", *MACROS.values()}
_ONLY_WARNINGS = (
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-mismatch",
)


def lenient(source: Expanded, *, is_codelet_c: bool) -> Expanded:
    tokens, first = source.tokens, ""
    texts = {token.text for token in tokens}
    if "#include <codir.h>" not in texts:
        tokens = [_respelt(token) for token in tokens]
    if not is_codelet_c:
        first = "".join(directive(f'#pragma clang diagnostic ignored "-W{name}"') for name in _ONLY_WARNINGS)
    if _needs_the_header(tokens):
        first += directive("#include <omp.h>")
    return replace(source, tokens=with_first(tokens, first))


def with_first(tokens: list[Token], text: str) -> list[Token]:
    """Puts text before all but the macros that configure the system's headers."""
    start = next((index for index, token in enumerate(tokens) if not token.text.startswith("#define")), None)
    if start is None:
        return tokens
    return [*tokens[:start], *Weaver().tokens(text, tokens[start]), *tokens[start:]]


def _respelt(token: Token) -> Token:
    if token.parts:
        return replace(token, parts=tuple(map(_respelt, token.parts)))
    return token.beside(token.text + RENAMED) if token.text in _RESERVED else token


def _needs_the_header(tokens: list[Token]) -> bool:
    """Some programs declare OpenMP's calls themselves, or not at all, and a few define them."""
    known = set(re.findall(r" (omp_\w+)\(", (INCLUDE / "omp.h").read_text()))
    uses = [i for i, token in enumerate(tokens[:-1]) if token.text in known and tokens[i + 1].text == "("]
    following = (tokens[closer(tokens, index + 1) + 1 :][:1] for index in uses)
    return bool(uses) and not any(token.text == "{" for run in following for token in run)
