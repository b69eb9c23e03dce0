"""A directive with its statement. A combined one becomes a chain of plain ones, each with its own clauses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..frontend.syntax import Run, Statement
from ..frontend.tokens import Token
from .directives import CLAUSES, Clause, Directive, Item

OUTLINED = ("parallel", "task", "taskloop", "target", "teams", "distribute")
WORKSHARING = ("for", "sections", "single", "master", "barrier")
LOOPS = ("for", "simd", "taskloop", "distribute")

_SAME_AS = {"masked": "master", "loop": "for"}
_TO_INNERMOST = ("private", "firstprivate", "lastprivate", "reduction", "collapse")


@dataclass(eq=False)
class Construct:
    """`statement` is the directive's. `outer` is the construct around it in the same function."""

    kind: str
    directive: Directive
    clauses: tuple[Clause, ...]
    statement: Statement
    inner: Construct | None = None
    outer: Construct | None = field(default=None, repr=False)

    @property
    def token(self) -> Token:
        return self.directive.token

    @property
    def body(self) -> Statement:
        return self.statement.parts[0]

    def named(self, *names: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.name in names]

    def value(self, name: str) -> Run:
        return next((clause.value for clause in self.named(name)), ())

    def words(self, name: str) -> tuple[str, ...]:
        return next((clause.words for clause in self.named(name)), ())

    def items(self, *names: str) -> list[Item]:
        return [item for clause in self.named(*names) for item in clause.items]

    def chain(self) -> Iterator[Construct]:
        """Itself, and the later parts of its directive."""
        yield self
        yield from self.inner.chain() if self.inner else ()

    def around(self) -> Iterator[Construct]:
        """Those that enclose it, from the nearest."""
        construct = self.outer
        while construct:
            yield construct
            construct = construct.outer


def build(directive: Directive, statement: Statement, outer: Construct | None) -> Construct:
    """There is one team, so `teams` and `distribute` add nothing to a loop that they are combined with."""
    names = list(directive.names)
    if names[-2:] == ["teams", "loop"]:
        names[-1] = "distribute"
    dropped = {"simd"} if names[-2:-1] not in ([], ["target"]) else set()
    dropped |= {"teams"} if "distribute" in names else set()
    dropped |= {"distribute"} if "parallel" in names else set()
    kinds = [_SAME_AS.get(name, name) for name in names if name not in dropped]
    given: list[list[Clause]] = [[] for _ in kinds]
    for clause in directive.clauses:
        takers = [number for number, kind in enumerate(kinds) if clause.name in CLAUSES[kind]]
        if clause.name == "if" and clause.words:
            takers = [number for number in takers if kinds[number].startswith(clause.words[0])]
        elif clause.name in _TO_INNERMOST:
            takers = takers[-1:] or [len(kinds) - 1]
        elif clause.name in ("shared", "default", "thread_limit", "num_teams") and not takers:
            takers = [len(kinds) - 1]
        for number in takers:
            given[number].append(clause)
    chain: list[Construct] = []
    for kind, clauses in zip(kinds, given, strict=True):
        chain.append(
            Construct(kind, directive, tuple(clauses), statement, outer=chain[-1] if chain else outer)
        )
        if len(chain) > 1:
            chain[-2].inner = chain[-1]
    if directive.governs:
        _check_jumps(chain[-1])
    return chain[0]


def _check_jumps(construct: Construct) -> None:
    body = construct.body
    inside = list(body.walk())
    labels = {statement.head[0].text for statement in inside if statement.kind == "label"}
    for jump in (s for s in inside if s.kind in ("return", "break", "continue", "goto")):
        targets = ("for", "while", "do", *["switch"] * (jump.kind == "break"))
        target = next((s for s in jump.ancestors() if s.kind in targets), None)
        if jump.kind == "goto":
            leaves = jump.head[0].text not in (*labels, "*")
        elif jump.kind == "break" and construct.kind in LOOPS:
            leaves = target not in inside or target is body.unbraced()
        else:
            leaves = jump.kind == "return" or target not in inside
        if leaves:
            raise jump.tokens[0].error(f"`{jump.kind}` cannot leave `omp {construct.directive.title}`")
