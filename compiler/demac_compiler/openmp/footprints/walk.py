"""Follows statements and calls, with each countable loop as a counter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from ...frontend.syntax import Statement
from ...frontend.tokens import Token
from ...frontend.variables import Variable
from ...libclang import Kind, Node, TypeKind, is_const
from ..constructs import Construct
from ..reach import Reach
from ..units import Function
from .accesses import Access, Certainty, Context, Obstacle, Pointer, Root, Value, lose, merged
from .conditions import assume
from .expressions import Evaluator, is_mutable_global
from .jumps import LOOPS, always_jumps, jumps_out
from .nested import follow_clauses
from .polynomials import COUNTER, ONE, ZERO, Polynomial, atom

_COPIES = {"memcpy": "wr", "memmove": "wr", "memset": "w", "memcmp": "rr"}
_MOST_STATEMENTS, _DEEPEST_CALL = 5000, 12


@dataclass
class Findings:
    """What all the activations of a walk share. `indices` are the values that loops' variables have had."""

    reach: Reach
    roots: list[Root]
    stack: list[Function] = field(default_factory=list)
    indices: set[Polynomial] = field(default_factory=set)
    statements: int = 0
    _numbers: Iterator[int] = field(default_factory=count)

    def spend(self) -> None:
        self.statements += 1
        if self.statements > _MOST_STATEMENTS:
            raise OverflowError

    def counter(self) -> str:
        return f"{COUNTER}{next(self._numbers)}"


class Walk(Evaluator):
    """One activation of `body`, which is all or part of a function."""

    def __init__(self, findings: Findings, function: Function, body: Statement, context: Context) -> None:
        super().__init__(function, context)
        self.findings, self.results = findings, list[Value]()
        inside = set(body.tokens)
        self.escaped = {
            v for v in function.variables.all if not inside.isdisjoint(v.leaks) and not v.is_array
        }
        self._directives = {function.unit.probes[c.token]: c for c in function.constructs.values()}

    def run(self, statement: Node) -> None:
        kind, children = statement.kind, statement.children
        self.findings.spend()
        if kind in (Kind.GOTO_STMT, Kind.INDIRECT_GOTO_STMT, Kind.ASM_STMT):
            for root in self.findings.roots:
                root.doubt("its use of {} cannot be followed through `goto` or `asm`")
        elif kind == Kind.COMPOUND_STMT:
            self._block(children)
        elif kind == Kind.IF_STMT and (construct := self._directives.get(self._first(statement))):
            self._construct(construct, statement)
        elif kind == Kind.IF_STMT:
            self.branch(children[0], lambda: self._block(children[1:2]), lambda: self._block(children[2:]))
        elif kind in (*LOOPS, Kind.SWITCH_STMT):
            self._loop(statement)
        elif kind == Kind.VAR_DECL:
            self._declare(statement)
        elif kind == Kind.RETURN_STMT:
            self.results += map(self.value, children)
        elif kind.is_expression():
            self.value(statement)
        elif kind.is_statement():
            if kind in (Kind.CASE_STMT, Kind.DEFAULT_STMT):
                self._forget(statement.parent or statement)
            for child in children:
                self.run(child)

    def _declare(self, node: Node) -> None:
        variable, given = self.variable(node), node.initialiser
        if variable and variable.is_automatic:
            for size in node.children if node.type.kind == TypeKind.VARIABLEARRAY else ():
                self.run(size)
            self.set(variable, self.converted(self.value(given), node.type, node) if given else None)

    def _first(self, statement: Node) -> Token:
        return self.function.unit.view.at(statement.span[0])

    def _construct(self, construct: Construct, probe: Node) -> None:
        """Its variables may be copies, so what it assigns to them says nothing of what follows."""
        kind = construct.kind
        for each in construct.chain():
            follow_clauses(self, each)
        before = self._marks()
        if kind in ("critical", "flush"):
            raise Obstacle(f"it has an `omp {kind}`")
        self.run(probe.children[-1])
        self._forget(probe)
        for root, accesses in self._since(before):
            if kind == "atomic" and accesses:
                raise Obstacle(f"it uses `{root.name}` in an `omp atomic`")
            if root.size is not None and kind != "taskgroup":
                is_copied = root.size == ONE or any(
                    c.items("private", "firstprivate", "reduction") for c in construct.chain()
                )
                doubted = (replace(a, context=a.context.doubted(Certainty.BY_DATA)) for a in accesses)
                root.accesses[before[root] :] = doubted if is_copied else accesses

    def _marks(self) -> dict[Root, int]:
        return {root: len(root.accesses) for root in self.findings.roots}

    @staticmethod
    def _since(marks: dict[Root, int]) -> list[tuple[Root, list[Access]]]:
        return [(root, root.accesses[mark:]) for root, mark in marks.items()]

    def _block(self, statements: Sequence[Node]) -> None:
        before = self.context
        for number, statement in enumerate(statements):
            is_guard = statement.kind == Kind.IF_STMT and len(statement.children) == 2
            if is_guard and always_jumps(statement.children[1]):
                test, then = statement.children
                self.branch(test, lambda: self.run(then), lambda: self._block(statements[number + 1 :]))  # noqa: B023
                break
            self.run(statement)
            if jumps_out(statement):
                self.context = self.context.doubted(Certainty.UNKNOWN)
        self.context = before

    def branch(self, condition: Node, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        self.findings.spend()
        test = self.value(condition)
        lose(test, "it tests the address of {}", writes=False)
        before, first = self.context, dict(self.values)
        contexts = [assume(self, condition, holds) for holds in (True, False)]
        results, outcomes, made = [], [], []
        for self.context, act in zip(contexts, (then, otherwise), strict=True):
            self.values, marks = dict(first), self._marks()
            results.append(act())
            outcomes.append(self.values)
            made.append(dict(self._since(marks)))
        self.context = before
        self.join(outcomes)
        for root in self.findings.roots:  # what both branches do is certain
            one, other = (
                {replace(a, context=before) for a in m[root] if a.context == c}
                for m, c in zip(made, contexts, strict=True)
            )
            rest = [
                a
                for m in made
                for a in m[root]
                if replace(a, context=before) not in one & other or a.context not in contexts
            ]
            del root.accesses[len(root.accesses) - sum(len(m[root]) for m in made) :]
            root.accesses += [*sorted(one & other, key=str), *rest]
        if all(isinstance(each, Polynomial) and not each.counters for each in (test, *results)):
            return atom(f"{test} ? {results[0]} : {results[1]}")
        return merged(*results)

    def _changed(self, *nodes: Node) -> set[Variable]:
        view = self.function.unit.view
        tokens = (token for node in nodes for token in view.extent(node))
        of = self.function.variables.of
        return {of[token] for token in tokens if token in of and token in of[token].changes}

    def _forget(self, node: Node) -> None:
        for variable in self._changed(node) & self.values.keys():
            self.values[variable] = merged(self.values[variable], None)

    def _loop(self, loop: Node) -> None:
        parts, before = loop.children, self.context
        is_whole = loop.kind == Kind.FOR_STMT and len(parts) == 4
        if is_whole:
            self.run(parts[0])
            parts = parts[1:]
        first = dict(self.values)
        for part in parts:
            self._forget(part)
        if is_whole and (counted := self._count(first, *parts)):
            self.enter(*counted)
            self.repeat(parts[2:])
            self.values[counted[0]] = None
        else:
            self.context = before.doubted(Certainty.UNKNOWN)
            self.repeat(parts)
        self.context = before

    def repeat(self, parts: Sequence[Node]) -> None:
        """Follows one turn of a loop. If it leaves a pointer into a root for the next, it starts again."""
        for part in parts:
            self._forget(part)
        while True:
            entering, marks = dict(self.values), self._marks()
            self._block(parts)
            carried = {
                variable: merged(value, self.values[variable])
                for variable, value in entering.items()
                if self.values.get(variable, value) != value
            }
            self.values = entering | carried
            if self.values == entering:
                return
            for root, mark in marks.items():
                del root.accesses[mark:]

    def enter(self, variable: Variable, first: Polynomial, step: Polynomial, trips: Polynomial) -> str:
        """Begins a loop's body, and gives its counter."""
        counter = self.findings.counter()
        index = self.values[variable] = first + step * atom(counter)
        self.findings.indices.add(index)
        self.context = replace(self.context, counters=(*self.context.counters, (counter, ZERO, trips)))
        return counter

    def _count(
        self, before: dict[Variable, Value], test: Node, step: Node, body: Node
    ) -> tuple[Variable, Polynomial, Polynomial, Polynomial] | None:
        test, step = test.bare(), step.bare()
        if (
            test.kind != Kind.BINARY_OPERATOR
            or test.operator not in ("<", "<=", ">", ">=", "!=")
            or not step.assigns
        ):
            return None
        variable = self.variable(test.children[0].bare())
        first = before.get(variable) if variable else None
        if not variable or not isinstance(first, Polynomial) or self._changed(test, step) != {variable}:
            return None
        if variable in self._changed(body) or jumps_out(body) - {Kind.CONTINUE_STMT}:
            return None
        bound = self.pure(test.children[1])
        self.values[variable] = atom(COUNTER)
        self.value(step)
        after, self.values[variable] = self.values[variable], None
        if bound is None or not isinstance(after, Polynomial) or (by := after - atom(COUNTER)).counters:
            return None
        is_down = test.operator[0] == ">" or (test.operator == "!=" and (by.constant or 0) < 0)
        span, size = (first - bound, -by) if is_down else (bound - first, by)
        span += ONE if test.operator in ("<=", ">=") else ZERO
        if span.counters or (size.constant is not None and size.constant <= 0):
            return None
        return (
            variable,
            first,
            by,
            span if size == ONE else atom(f"{size} > 0 ? {span + size - ONE} / {size} : 0"),
        )

    def call(self, node: Node) -> Value:
        named = node.children[0].bare().target
        name = named.name if named and named.kind == Kind.FUNCTION_DECL else ""
        arguments, findings = [self.value(child) for child in node.children[1:]], self.findings
        callee = findings.reach.callee(self.function, name)
        if callee is None and (roles := _COPIES.get(name.removeprefix("__builtin_"))) and len(arguments) == 3:
            self._copy(roles, arguments)
            return arguments[0] if roles[0] == "w" else None
        has_pointers = any(isinstance(argument, Pointer) for argument in arguments)
        if callee and (reached := _global_of(findings.reach, callee)):
            raise Obstacle(f"it reaches the mutable global `{reached.name}`")
        is_followed = callee and callee not in findings.stack and len(findings.stack) < _DEEPEST_CALL
        if (
            callee
            and is_followed
            and not callee.is_variadic
            and (has_pointers or len(callee.root.parts) == 1)
        ):
            return self._inline(callee, arguments)
        why = "which is recursive" if callee in findings.stack else "whose accesses are not known"
        for argument, given in zip(arguments, node.children[1:], strict=True):
            is_read = given.type.kind == TypeKind.POINTER and is_const(given.type.get_pointee())
            lose(
                argument,
                f"it passes {{}} to {f'`{name}`' if name else 'a function pointer'}, {why}",
                writes=not is_read,
            )
        return None

    def _copy(self, roles: str, arguments: Sequence[Value]) -> None:
        for role, place in zip(roles, arguments, strict=False):
            if isinstance(place, Pointer):
                size = arguments[2]
                length = size.divided(place.root.element.get_size()) if isinstance(size, Polynomial) else None
                is_known = length is not None and not length.counters and not place.partial
                whole = replace(place, lengths=(), offset=place.offset if is_known else None)
                self.access(whole, writes=role == "w", length=length or ZERO)

    def _inline(self, callee: Function, arguments: Sequence[Value]) -> Value:
        inner = Walk(self.findings, callee, callee.root, self.context)
        for variable, argument in zip(callee.variables.parameters, arguments, strict=False):
            inner.set(variable, inner.converted(argument, variable.type, variable.node))
        self.findings.stack.append(callee)
        inner.run(callee.node.children[-1])
        self.findings.stack.pop()
        result = inner.results[0] if inner.results else None
        for other in inner.results[1:]:
            result = merged(result, other)
        return result


def _global_of(reach: Reach, function: Function) -> Variable | None:
    pending = [function]
    for each in pending:
        if found := next(filter(is_mutable_global, each.variables.all), None):
            return found
        pending += sorted(reach.named_by(each) - set(pending), key=lambda callee: callee.name)
    return None
