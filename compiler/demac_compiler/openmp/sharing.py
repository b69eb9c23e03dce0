"""Which variables a construct uses, and which of them its clauses make private."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..frontend.syntax import Statement
from ..frontend.tokens import Token
from ..frontend.variables import Variable
from ..libclang import is_const
from .constructs import Construct
from .directives import Item
from .loops import all_loops
from .units import Function


@dataclass(frozen=True)
class Reduction:
    operator: str
    variable: Variable
    item: Item


@dataclass(frozen=True)
class Sharing:
    """What the clauses of some constructs say together. `private` has the variables of their loops too."""

    private: tuple[Variable, ...]
    firstprivate: tuple[Variable, ...]
    lastprivate: tuple[Variable, ...]
    shared: tuple[Variable, ...]
    reductions: tuple[Reduction, ...]

    @property
    def reduced(self) -> list[Variable]:
        return [reduction.variable for reduction in self.reductions]


def sharing(function: Function, *constructs: Construct) -> Sharing:
    def listed(*names: str) -> list[Variable]:
        items = (item for construct in constructs for item in construct.items(*names))
        return list(dict.fromkeys(function.variable(item.base[0]) for item in items))

    reductions = tuple(
        Reduction(clause.words[0], function.variable(item.base[0]), item)
        for construct in constructs
        for clause in construct.named("reduction")
        for item in clause.items
    )
    last, first = listed("lastprivate"), listed("firstprivate")
    counters = [loop.variable for construct in constructs for loop in all_loops(function, construct)]
    outer = [v for v in counters if not any(is_declared_in(function, v, c.body) for c in constructs)]
    is_simd = constructs[-1].directive.names[-1] == "simd"
    last += [variable for variable in outer if is_simd and variable not in (*last, *listed("private"))]
    reduced = [reduction.variable for reduction in reductions]
    private = [v for v in dict.fromkeys([*listed("private"), *outer, *last]) if v not in (*first, *reduced)]
    first = [variable for variable in first if variable not in reduced]
    return Sharing(tuple(private), tuple(first), tuple(last), tuple(listed("shared")), reductions)


def is_declared_in(function: Function, variable: Variable, statement: Statement) -> bool:
    indices, tokens = function.unit.indices, statement.tokens
    return indices[tokens[0]] <= indices.get(variable.token, -1) <= indices[tokens[-1]]  # type: ignore[arg-type]


def used_in(
    function: Function, body: Statement, inner: Construct | None = None
) -> dict[Variable, list[Token]]:
    """The variables from outside that a statement uses, under the rest of its directive if there is some."""
    found: dict[Variable, list[Token]] = {}
    for token in _construct_uses(function, inner) if inner else _uses(function, body):
        variable = function.variables.of[token]
        if not is_declared_in(function, variable, body):
            found.setdefault(variable, []).append(token)
    return found


def _uses(function: Function, body: Statement) -> Iterator[Token]:
    for statement in body.walk(lambda each: each not in function.constructs):
        if construct := function.constructs.get(statement):
            yield from _construct_uses(function, construct)
        else:
            yield from (token for token in statement.head if token in function.variables.of)


def _construct_uses(function: Function, construct: Construct) -> Iterator[Token]:
    of = function.variables.of
    for clause in construct.clauses:
        tokens = [t for item in clause.items for run in (item.base, *sum(item.subscripts, ())) for t in run]
        for token in (token for token in (*tokens, *clause.value) if token in of):
            if clause.name != "private" or of[token].spelling.is_variable:
                yield token
    if construct.directive.governs:
        data = sharing(function, construct)
        hidden = set(data.private) - set(data.lastprivate)
        inside = (
            _construct_uses(function, construct.inner) if construct.inner else _uses(function, construct.body)
        )
        yield from (token for token in inside if of[token] not in hidden)


def changes_of(function: Function, variable: Variable) -> set[Token]:
    """The uses that change it, or let its address out. A clause can be one."""
    items = (item for c in function.all_constructs for item in c.items("reduction", "lastprivate"))
    return variable.changes | {item.base[0] for item in items if item.base[0] in variable.uses}


def check(function: Function, chain: Sequence[Construct]) -> None:
    """Refuses clauses that contradict each other, or leave out what `default(none)` asks for."""
    seen: dict[Variable, str] = {}
    for clause in chain[0].directive.clauses:
        if clause.name in ("private", "firstprivate", "lastprivate", "shared", "reduction"):
            for token in (item.base[0] for item in clause.items):
                earlier = seen.get(function.variable(token))
                if earlier and {earlier, clause.name} != {"firstprivate", "lastprivate"}:
                    raise token.error(f"`{token.text}` is in both `{earlier}` and `{clause.name}`")
                seen[function.variable(token)] = clause.name
    if any(construct.words("default") == ("none",) for construct in chain):
        mapped = function.variables.named_in(token for c in chain for i in c.items("map") for token in i.base)
        known = {*seen, *mapped, *sharing(function, *chain).private}
        for variable, tokens in used_in(function, chain[0].body).items():
            if variable not in known and variable.token and not is_const(variable.type):
                raise tokens[0].error(
                    f"with `default(none)`, a clause must say how `{variable.name}` is shared"
                )
