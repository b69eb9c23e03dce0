"""Cuts procedures that wait into codelets. docs/compiler.md describes what it takes and what it makes."""

from collections.abc import Collection, Sequence

from ..frontend.outline import Outline, View
from ..frontend.resolution import annotated
from ..frontend.tokens import Token, closer
from ..frontend.weaving import Weaver
from .procedure import Cutter


def cut(source: Outline, procedures: Collection[str], flags: Sequence[str]) -> list[Token]:
    """The source's tokens as codelet C. `procedures` are the names of those in the whole program."""
    weaver = Weaver()
    view = View(source, procedures, [*flags, "-include", "codir_waits.h"])
    tokens, result, start = source.tokens, [], 0
    for annotation in annotated(view):
        if not annotation.pragma.waits or not annotation.function.cursor.is_definition():
            continue
        opener = source.indices[view.at(annotation.function.children[-1].span[0])]
        end = closer(tokens, opener) + 1
        cutter = Cutter(view, annotation.function, tokens[opener:end], procedures, weaver)
        pragma = source.indices[annotation.pragma.token]
        result += [*tokens[start:pragma], *weaver.tokens(cutter.preamble(), tokens[pragma])]
        result += [*tokens[pragma:opener], *weaver.tokens(cutter.body(), tokens[opener])]
        start = end
    return [*result, *tokens[start:]]
