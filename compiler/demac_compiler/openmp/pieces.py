"""Cuts a parallel loop into pieces, each an instance of one procedure that makes a block of the turns."""

from __future__ import annotations

from collections.abc import Sequence

from ..frontend.variables import Variable
from . import loops, serial, tasks
from .constructs import Construct
from .copies import assign, combine, for_each, identity, rebound, span_of
from .footprints import Turns
from .loops import Counted
from .procedures import Procedure, flat, fork
from .regions import Shape, outline
from .scope import Binding, Mode, Scope
from .sharing import Reduction, sharing

_EVEN, _TASKS, _UNEVEN = 1, 4, 32
"""The pieces for each core, of a static loop, a `taskloop`, and a loop whose turns may differ in cost."""


def taskloop(scope: Scope, construct: Construct) -> str:
    if scope.mode is not Mode.INSIDE:
        return serial.in_place(scope, construct)
    text = cut(scope, [construct])
    if not construct.named("if"):
        return text
    otherwise = serial.in_place(scope.serial(), construct)
    return f"if ({scope.value(construct, 'if', '1')}) {{ {text} }} else {{ {otherwise} }}"


def cut(scope: Scope, constructs: Sequence[Construct]) -> str:
    """`constructs` are the loop's, after its `parallel` if it has one."""
    return _Pieces(scope, constructs).text()


class _Pieces:
    def __init__(self, scope: Scope, constructs: Sequence[Construct]) -> None:
        self._scope, self._constructs, self._construct = scope, constructs, constructs[-1]
        self._nest = loops.nest(scope.function, self._construct)
        self._counts = [loops.count(scope, loop) for loop in self._nest]
        self._piece, self._pieces = scope.fresh("piece"), scope.fresh("pieces")
        origin = " ".join(construct.kind for construct in constructs)
        self._procedure: Procedure = scope.generator.begin(scope.function, constructs[0].token, origin)
        self._before: list[str] = []
        self._after: list[str] = []
        self._results: list[str] = []

    def _wanted(self) -> str:
        scope, construct = self._scope, self._construct
        total = " * ".join(count.trips for count in self._counts)
        if construct.named("grainsize"):
            grain = scope.fresh("grain")
            self._before.append(f"long {grain} = {scope.value(construct, 'grainsize', '1')};")
            return f"{total} / ({grain} > 0 ? {grain} : 1)"
        is_even = not construct.value("schedule") and {"dynamic", "guided", "runtime"}.isdisjoint(
            construct.words("schedule")
        )
        threads = scope.value(self._constructs[0], "num_threads", "0")
        each = _TASKS if construct.kind == "taskloop" else _EVEN if is_even else _UNEVEN
        pieces = f"codir_omp_pieces({threads}, {each})"
        if construct.value("schedule"):
            chunk = scope.fresh("chunk")
            self._before.append(f"long {chunk} = {scope.value(construct, 'schedule', '1')};")
            return f"codir_omp_least({pieces}, ({total} - 1) / ({chunk} > 0 ? {chunk} : 1) + 1)"
        if construct.kind == "distribute" and construct.named("num_teams"):
            return f"codir_omp_least({pieces}, {scope.value(construct, 'num_teams', '')})"
        return scope.value(construct, "num_tasks", pieces)

    def text(self) -> str:
        scope, procedure, construct = self._scope, self._procedure, self._construct
        wanted, parts = scope.fresh("wanted"), [scope.fresh("parts") for _ in self._nest]
        self._before += [count.code for count in self._counts]
        self._before.append(f"long {wanted} = {self._wanted()};")
        self._before += (
            f"long {n} = codir_omp_parts(&{wanted}, {c.trips});"
            for n, c in zip(parts, self._counts, strict=True)
        )
        self._before.append(f"long {self._pieces} = {' * '.join(parts)};")
        turns = [self._turns(number, count, parts) for number, count in enumerate(self._counts)]

        inner = outline(scope, Shape(self._constructs, self._nest[-1].body, turns=turns), procedure)
        data, bindings = sharing(scope.function, *self._constructs), {}
        for loop in self._nest:
            bindings[loop.variable] = Binding(scope.fresh(loop.variable.name))
            procedure.opening.append(f"{loop.variable.spelling.declare(bindings[loop.variable].text)};")
        inner = inner.bound(bindings | {r.variable: self._reduce(r) for r in data.reductions})
        for variable in data.lastprivate:
            self._keep_last(inner, variable)
        is_final = tasks.add_final(scope, construct, procedure)
        tasks.give_thread(scope, construct, procedure, is_final)
        if procedure.children and procedure.children.need_a_family:
            procedure.own_family()
        body = self._loops(inner, turns)
        if construct.named("final"):
            body = f"if ({is_final}) {{ {self._loops(inner.serial(), turns)} }} else {{ {body} }}"
        procedure.closing += self._results
        scope.generator.finish(scope.function, procedure, body)

        piece, start = self._piece, fork(procedure.name, procedure.arguments)
        forks = f"for (long {piece} = 0; {piece} < {self._pieces}; {piece}++) {start}"
        return f"{' '.join(self._before)} {forks} {scope.procedure.wait()} {' '.join(self._after)}"

    def _turns(self, number: int, count: Counted, parts: Sequence[str]) -> Turns:
        loop, procedure = self._nest[number], self._procedure
        first, trips = (self._scope.fresh(f"{loop.variable.name}_{what}") for what in ("from", "turns"))
        part = f"{' / '.join([self._piece, *parts[number + 1 :]])} % {parts[number]}"
        start, end = (
            f"codir_omp_edge({count.trips}, {parts[number]}, {part}{more})" for more in ("", " + 1")
        )
        procedure.add(loop.variable.spelling, first, count.value(start))
        procedure.add("long", trips, f"{end} - {start}")
        if count.step.isidentifier():
            procedure.add("long long", count.step, count.step)
        return Turns(loop, first, count.step, trips)

    def _loops(self, inner: Scope, turns: Sequence[Turns]) -> str:
        body = inner.statement(self._nest[-1].body)
        for each in reversed(turns):
            body = loops.turns(inner, each.loop, each.first, each.step, each.trips, body)
        return body

    def _reduce(self, reduction: Reduction) -> Binding:
        """The pieces' results are combined in order, so a machine gives the same sum every time."""
        scope, procedure, variable = self._scope, self._procedure, reduction.variable
        results, own, length, first = (
            scope.fresh(f"{variable.name}_{w}") for w in ("parts", "part", "length", "first")
        )
        span = span_of(scope, reduction)
        element = span.element if span else variable.spelling.writable
        size = length if span else "1"
        if span:
            self._before.append(f"long {length} = {span.length}, {first} = {span.first};")
            procedure.add("long", length, length)
            procedure.add("long", first, first)
        self._before.append(f"{element.declare(results)}[{self._pieces} * {size} + 1];")
        procedure.add(element.pointer, own, f"{results} + {self._piece} * {size}")
        procedure.clauses.append(f"out({own}[0:{size}])")
        if span is None:
            name = scope.fresh(variable.name)
            procedure.opening.append(f"{element.declare(name)}; {identity(reduction, name)}")
            self._results.append(f"*{own} = {name};")
            self._after.append(
                for_each(
                    scope, self._pieces, lambda k: combine(reduction, scope.text(variable), f"{results}[{k}]")
                )
            )
            return Binding(name)
        procedure.opening.append(
            for_each(scope, length, lambda index: identity(reduction, f"{own}[{index}]"))
        )
        self._after.append(
            for_each(
                scope,
                f"{self._pieces} * {length}",
                lambda k: combine(reduction, f"{span.start}[{k} % {length}]", f"{results}[{k}]"),
            )
        )
        lengths = [scope.fresh(f"{variable.name}_length") for _ in variable.spelling.lengths("")]
        for name, argument in zip(lengths, variable.spelling.lengths(scope.text(variable)), strict=True):
            procedure.add("long", name, f"(long){argument}")
        return rebound(variable, variable.spelling.sized(lengths), f"{own} - {first}")

    def _keep_last(self, inner: Scope, variable: Variable) -> None:
        """It goes through a copy, because other pieces may still be reading the first value."""
        scope, procedure = self._scope, self._procedure
        kept, own, size = (scope.fresh(f"{variable.name}_{what}") for what in ("last", "place", "size"))
        pointer = flat(variable.spelling.writable.pointer)
        self._before.append(f"{scope.type_of(variable).writable.declare(kept)};")
        count = f"sizeof {kept} / sizeof({pointer.element.declare()})"
        procedure.add(pointer, own, f"(void *)&{kept}")
        procedure.add("long", size, f"{self._piece} == {self._pieces} - 1 ? (long)({count}) : 0")
        procedure.clauses.append(f"out({own}[0:{size}])")
        text = inner.text(variable)
        self._results.append(f"if ({size}) __builtin_memcpy({own}, (const void *)&{text}, sizeof {text});")
        self._after.append(f"if ({self._pieces}) {assign(variable, scope.text(variable), kept)}")
