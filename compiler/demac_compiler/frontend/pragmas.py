"""The clauses of `#pragma codir tp` and `#pragma codir cod`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from demac_runtime.errors import listing, suggest

from ..codir.dialect import ACCESSES, PLACES
from .tokens import Token, closer, spell, split

KEYWORD_PREFIX = "codir_keyword_"
_CLAUSES = {"tp": (*ACCESSES, "on", "node", "id"), "cod": ("id", "dep", "each")}
# For the front ends alone. docs/compiler.md describes them.
_GENERATED = ("waits", "label", "shape", "words", "origin", "stays")
_KEYWORDS = re.compile(
    r"\bcodir\s+(?:tp|cod)\b"
    rf"|\bon\s*\(\s*(?:{'|'.join(PLACES)})\b"
    rf"|\b(?:{'|'.join(_CLAUSES['tp'] + _CLAUSES['cod'])})\s*[({{]"
)

Run = Sequence[Token]


@dataclass(frozen=True)
class SectionClause:
    """One item of `in`, `out` or `inout`. It has no bounds, two or four."""

    access: str
    name: Token
    bounds: tuple[Run, ...]
    text: str


@dataclass(frozen=True)
class ProcedurePragma:
    token: Token
    sections: tuple[SectionClause, ...]
    id: Token | None
    on: Token | None
    node: Run | None
    waits: bool = False
    notes: tuple[tuple[str, Sequence[Run]], ...] = ()
    """The other clauses of generated code, each with its arguments."""


@dataclass(frozen=True)
class CodeletPragma:
    token: Token
    id: Token
    count: Run
    reset: Run
    index: Token | None
    size: Run | None


def protect_keywords(pragma: str) -> str:
    """Respells a pragma's own words, so that a macro named `cores` or `id` leaves them alone."""

    def protect(found: re.Match[str]) -> str:
        before = pragma[: found.start()]
        if before.count("(") > before.count(")"):
            return found[0]
        return re.sub(r"\w+", rf"{KEYWORD_PREFIX}\g<0>", found[0])

    return _KEYWORDS.sub(protect, pragma)


def parse(token: Token, generated: bool = False) -> ProcedurePragma | CodeletPragma | None:
    """Reads a directive. One that is not ours gives None, and stays in the C."""
    words = [part.text for part in token.parts[:4]]
    if words[1:2] != ["pragma"] or len(words) < 3:
        return None
    if words[2] != "codir":
        if words[3:] in (["tp"], ["cod"]) or words[2].lower() in ("codir", "tp", "cod"):
            raise token.parts[2].error(f"unknown pragma `{words[2]}`. Did you mean `codir`?")
        return None
    if len(words) < 4 or words[3] not in _CLAUSES:
        hint = suggest(words[3], _CLAUSES) if words[3:] else ""
        raise token.parts[len(words) - 1].error(f"expected `tp` or `cod` after `#pragma codir`.{hint}")
    clauses = list(_clauses(token.parts[4:], words[3], _GENERATED if generated else ()))
    return _procedure(token, clauses) if words[3] == "tp" else _codelet(token, clauses)


def _clauses(tokens: Run, kind: str, more: Sequence[str]) -> Iterator[tuple[Token, Run]]:
    index, known = 0, (*_CLAUSES[kind], *more)
    while index < len(tokens):
        name = tokens[index]
        if name.text == ",":
            index += 1
            continue
        if name.text == "{":
            raise name.error("a pragma takes its whole line, so move this `{` to the next line")
        if name.text not in known:
            raise name.error(
                f"`#pragma codir {kind}` has no clause `{name.text}`; "
                f"it takes {listing(known)}.{suggest(name.text, known)}"
            )
        if name.text == "waits":
            index += 1
            yield name, ()
            continue
        opener = tokens[index + 1].text if index + 1 < len(tokens) else ""
        if opener != "(" and (name.text, opener) != ("id", "{"):
            raise name.error(f"expected `(` after `{name.text}`")
        end = closer(tokens, index + 1)
        if opener + tokens[end].text not in ("()", "{}"):
            raise tokens[end].error(f"`{tokens[end].text}` does not close the `{opener}` of `{name.text}`")
        if end == index + 2:
            raise name.error(f"the clause `{name.text}` is empty")
        yield name, tokens[index + 2 : end]
        index = end + 1


def _single(clauses: Sequence[tuple[Token, Run]], name: str) -> Run | None:
    """A clause that may repeat only if it says the same."""
    found = [(token, run) for token, run in clauses if token.text == name]
    for token, run in found[1:]:
        if not same(run, found[0][1]):
            raise token.error(f"this `{name}` contradicts `{name}({spell(found[0][1])})`")
    return found[0][1] if found else None


def same(one: Run, other: Run) -> bool:
    """Whether two clauses' arguments say the same."""
    return [token.text.strip('"') for token in one] == [token.text.strip('"') for token in other]


def _id(run: Run) -> Token:
    name = run[0].beside(run[0].text.removeprefix('"').removesuffix('"'))
    if len(run) > 1 or not name.is_name:
        raise run[0].error(f"an `id` is one name, such as `id(adder)`, not `{spell(run)}`")
    return name


def _procedure(token: Token, clauses: Sequence[tuple[Token, Run]]) -> ProcedurePragma:
    sections = [
        _section(name, item) for name, run in clauses if name.text in ACCESSES for item in split(run, ",")
    ]
    identity, on = _single(clauses, "id"), _single(clauses, "on")
    if on and spell(on) not in PLACES:
        raise on[0].error(f"`on` takes {listing(PLACES)}, not `{spell(on)}`.{suggest(spell(on), PLACES)}")
    return ProcedurePragma(
        token,
        tuple(sections),
        _id(identity) if identity else None,
        on[0] if on else None,
        _single(clauses, "node"),
        any(name.text == "waits" for name, _ in clauses),
        tuple((name.text, split(run, ",")) for name, run in clauses if name.text in _GENERATED and run),
    )


def _section(clause: Token, item: Run) -> SectionClause:
    if not item or not item[0].is_name:
        raise (item[0] if item else clause).error(f"expected a parameter's name in `{clause.text}(...)`")
    if len(item) == 1:
        return SectionClause(clause.text, item[0], (), item[0].text)
    whole = item[1].text == "[" and closer(item, 1) == len(item) - 1
    bounds = split(item[2:-1], ":") if whole else []
    if bounds and not bounds[0]:
        bounds[0] = [item[1].beside("0")]
    if len(bounds) not in (2, 4) or not all(bounds):
        name = item[0].text
        raise item[1].error(
            f"a section is `{name}`, `{name}[first:length]` or `{name}[first:length:rows:stride]`"
        )
    return SectionClause(clause.text, item[0], tuple(bounds), spell(item))


def _codelet(token: Token, clauses: Sequence[tuple[Token, Run]]) -> CodeletPragma:
    identity, dep, each = (_single(clauses, name) for name in _CLAUSES["cod"])
    if identity is None:
        raise token.parts[3].error("a codelet needs `id(name)`, which names its slot")
    if dep is None:
        raise token.parts[3].error("a codelet needs `dep(count, reset)`")
    counts, family = split(dep, ","), split(each or (), ",")
    if len(counts) != 2 or not all(counts):
        raise dep[0].error("`dep` takes a count and a reset, such as `dep(2, 0)`")
    if each and (len(family) != 2 or len(family[0]) != 1 or not each[0].is_name or not family[1]):
        raise each[0].error("`each` takes a name for the index and a size, such as `each(i, n)`")
    index, size = (each[0], family[1]) if each else (None, None)
    return CodeletPragma(token, _id(identity), counts[0], counts[1], index, size)
