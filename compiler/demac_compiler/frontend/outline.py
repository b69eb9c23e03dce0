"""Finds the pragmas of a source, and has clang parse it with the declarations that they stand for."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from demac_runtime.errors import Location, SourceError, suggest

from .. import libclang
from ..diagnostics import source_error
from ..libclang import Node
from . import pragmas
from .expansion import Expanded
from .pragmas import CodeletPragma, ProcedurePragma
from .tokens import CLOSERS, OPENERS, Token, closer

FAMILY_RULE = "names the slots of an `each`, so it needs an index"

_OF_HOST_CODE = ("codir_host_request", "codir_host_resume")
_PUBLIC = {f"codir_{name}" for name in ("slot", "ref", "cores", "node", "nodes", "nanoseconds")}


@dataclass(frozen=True)
class Codelet:
    """A pragma and its block. `slot` and `index` are the tokens that declare them to clang."""

    pragma: CodeletPragma
    block: Sequence[Token]
    slot: Token
    index: Token | None


@dataclass(frozen=True)
class Annotation:
    """A `tp` pragma and the declaration that follows it."""

    pragma: ProcedurePragma
    function: Node


@dataclass
class Outline:
    """A source's tokens, its `tp` pragmas, and the codelets inside each function's opening brace."""

    source: Expanded
    indices: dict[Token, int]
    procedures: list[ProcedurePragma] = field(default_factory=list)
    codelets: dict[Token, list[Codelet]] = field(default_factory=dict)

    @property
    def tokens(self) -> list[Token]:
        return self.source.tokens

    def after(self, token: Token, distance: int = 1) -> str:
        """The text of a later token of the source, or with a negative distance an earlier one."""
        index = self.indices.get(token, len(self.tokens) - distance) + distance
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def likely_procedures(self) -> Iterator[str]:
        """The names that seem to follow the `tp` pragmas. Only clang can tell for certain."""
        for pragma in self.procedures:
            start = self.indices[pragma.token]
            called = (t for t in self.tokens[start : start + 100] if t.is_name and self.after(t) == "(")
            yield next((token.text for token in called if not token.text.startswith("__")), "")


def outline(source: Expanded) -> Outline:
    """Reads the pragmas, and checks where they are."""
    tokens = source.tokens
    # Pragmas come first, because a brace on a pragma's line would look like a stray one further down.
    found = {token: pragmas.parse(token, source.generated) for token in tokens if token.is_directive}
    _check_tokens(tokens, source.generated)
    result = Outline(source, {token: index for index, token in enumerate(tokens)})
    braces: list[Token] = []
    for index, token in enumerate(tokens):
        if token.text in OPENERS:
            braces.append(token)
        elif token.text in CLOSERS:
            braces.pop()
        pragma = found.get(token)
        if isinstance(pragma, ProcedurePragma):
            if braces:
                raise token.error("`#pragma codir tp` goes before a function, outside any other")
            result.procedures.append(pragma)
        elif isinstance(pragma, CodeletPragma):
            if [brace.text for brace in braces] != ["{"]:
                raise token.error("a codelet goes directly in a threaded procedure's body, outside any block")
            if result.after(token) != "{":
                raise token.error("`#pragma codir cod` must be followed by a block in braces")
            siblings = result.codelets.setdefault(braces[0], [])
            for other in (sibling.slot for sibling in siblings if sibling.slot.text == pragma.id.text):
                raise pragma.id.error(f"the id `{other.text}` is already used at {other.location}")
            block = tokens[index + 1 : closer(tokens, index + 1) + 1]
            siblings.append(Codelet(pragma, block, pragma.id, pragma.index))
    return result


def _check_tokens(tokens: Sequence[Token], generated: bool) -> None:
    opened: list[Token] = []
    for token in tokens:
        if token.text in ("'", '"'):
            raise token.error(f"this {token.text} is never closed")
        if token.text.startswith("codir_") and token.text not in (*_PUBLIC, *_OF_HOST_CODE) and not generated:
            hint = suggest(
                token.text.removeprefix("codir_"), (name.removeprefix("codir_") for name in _PUBLIC)
            )
            raise token.error(
                f"<codir.h> has no `{token.text}`, and names that begin with `codir_` are reserved."
                + hint.replace("`", "`codir_", 1)
            )
        if token.text in OPENERS:
            opened.append(token)
        elif token.text in CLOSERS:
            expected = OPENERS[CLOSERS.index(token.text)]
            if opened and opened[-1].text == expected:
                opened.pop()
            elif opened and opened[-1].text != "{":
                raise opened[-1].error(f"this `{opened[-1].text}` is never closed")
            else:
                raise token.error(f"this `{token.text}` closes nothing")
    if opened:
        raise opened[-1].error(f"this `{opened[-1].text}` is never closed")


class View:
    """The source as plain C, parsed. Each slot is a constant, and each codelet a block after its clauses."""

    def __init__(self, source: Outline, procedures: Collection[str], flags: Sequence[str]) -> None:
        self.outline = source
        own = set(source.likely_procedures())
        own.update(t.text for t in source.tokens if t.text in procedures and source.after(t, -1) == "void")
        names = sorted(filter(None, own))
        # A procedure may have the name of something in the C library, such as `index` or `y0`.
        system = source.source.system_text
        self._hidden = [
            name for name in names if name in system and re.search(rf"\b{re.escape(name)}\b", system)
        ]
        self.tokens = list(self._tokens())
        self._offsets, pieces, size = [], [], 0
        for token, following in zip(self.tokens, [*self.tokens[1:], None], strict=False):
            alone = token.is_directive or following is None or following.is_directive
            pieces.append(token.text + ("\n" if alone else " "))
            self._offsets.append(size)
            size += len(pieces[-1].encode())
        options = [f"-fno-builtin-{name}" for name in names] + ["-ffreestanding"] * ("main" in names)
        parsed = libclang.parse("".join(pieces), [*flags, *options])
        if parsed.complaint:
            raise self._error(parsed.complaint)
        self.declarations = parsed.declarations

    def _tokens(self) -> Iterator[Token]:
        source = self.outline
        dropped = {pragma.token for pragma in source.procedures}
        codelets = [codelet for siblings in source.codelets.values() for codelet in siblings]
        openings = {codelet.pragma.token: codelet for codelet in codelets}
        closings = {codelet.block[-1] for codelet in codelets}
        undeclared: list[Codelet] = []
        for token in source.tokens:
            # A pragma about floating point has to stay first in its block.
            while undeclared and (token in openings or not token.is_directive):
                slot, is_family = undeclared[0].slot, undeclared.pop(0).index is not None
                yield from (
                    slot.beside("const codir_slot" + " *const" * is_family),
                    slot,
                    slot.beside("= 0;"),
                )
            undeclared += source.codelets.get(token, ())
            if token in openings:
                yield from self._clauses(openings[token])
            elif token.text.startswith("#include"):
                yield from (token.beside(f"#define {name} codir_library_{name}") for name in self._hidden)
                yield token
                yield from (token.beside(f"#undef {name}") for name in self._hidden)
            elif token not in dropped:
                yield token
            if token in closings:
                yield token.beside("}}")

    @staticmethod
    def _clauses(codelet: Codelet) -> Iterator[Token]:
        def evaluated(run: Sequence[Token]) -> list[Token]:
            return [run[0].beside("(void)("), *run, run[-1].beside(");")]

        pragma = codelet.pragma
        yield pragma.token.beside("{")
        yield from evaluated(pragma.size) if pragma.size else ()
        yield pragma.token.beside("{")
        if index := codelet.index:
            yield from (index.beside("int"), index, index.beside("= 0;"))
        yield from (*evaluated(pragma.count), *evaluated(pragma.reset))

    def at(self, offset: int | None) -> Token:
        """The token at an offset of the parsed text."""
        return self.tokens[self._index(offset)]

    def _index(self, offset: int | None) -> int:
        return max(bisect_right(self._offsets, offset or 0) - 1, 0)

    def token(self, node: Node) -> Token:
        """The token that names a declaration or a reference."""
        return self.at(node.offset)

    def extent(self, node: Node) -> list[Token]:
        """The tokens of a declaration, statement or expression."""
        start, end = node.span
        return self.tokens[self._index(start) : self._index(max(end - 1, start)) + 1]

    def _error(self, complaint: libclang.Complaint) -> SourceError:
        index, cause = self._index(complaint.offset), complaint.cause
        token = self.tokens[index]
        following = self.tokens[index + 1].text if index + 1 < len(self.tokens) else ""
        codelets = [c for siblings in self.outline.codelets.values() for c in siblings]
        named = [codelet for codelet in codelets if codelet.slot.text == token.text]
        nearby = self.tokens[index : index + 3] if token.text == "(" else [token]
        families = {codelet.slot.text for codelet in codelets if codelet.index}
        if named and cause.startswith("redefinition"):
            cause = f"`{token.text}` is both a codelet's slot and a name in the frame"
        elif "const codir_slot *" in cause and following != "[":
            token = next((near for near in nearby if near.text in families), token)
            cause = f"`{token.text}` {FAMILY_RULE}" if token.text in families else cause
        elif "'codir_slot'" in cause and cause.startswith("unknown type"):
            cause += ": add `#include <codir.h>`"
        location = token.location
        if (
            complaint.offset - self._offsets[index] == len(token.text.encode())
            and token in self.outline.indices
        ):
            location = Location(location.file, location.line, location.column + len(token.text))
        return source_error(location, cause)
