"""Writes the procedures that an entry needs, and the serial versions of functions with directives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..frontend import declarators
from ..frontend.expansion import Expanded
from ..frontend.spelling import spelling_of
from ..frontend.syntax import Statement
from ..frontend.tokens import Token
from ..frontend.variables import Names
from ..frontend.weaving import directive
from ..libclang import TypeKind
from . import atomics, pieces, serial, sharing, statements, tasks, teams
from .captures import Capture, How
from .children import Children, Habits
from .constructs import Construct
from .directives import DECLARATIONS, TRANSFERS
from .footprints import Verdict, infer
from .leniency import RENAMED, with_first
from .procedures import RESULT, Procedure, flat
from .reach import Reach
from .scope import Mode, Scope, Variant
from .units import Call, Function, Unit

_WRITERS: dict[str, Callable[[Scope, Construct], str]] = {
    "parallel": teams.parallel,
    "target": teams.target,
    "distribute": teams.distribute,
    "barrier": teams.barrier,
    "master": teams.master,
    "task": tasks.task,
    "taskloop": pieces.taskloop,
    "taskwait": tasks.taskwait,
    "taskgroup": tasks.taskgroup,
    "critical": serial.critical,
    "atomic": atomics.atomic,
    "flush": lambda *_: "__atomic_thread_fence(__ATOMIC_SEQ_CST);",
    **dict.fromkeys(("for", "sections", "single"), teams.shared_work),
    **dict.fromkeys(("teams", "simd"), serial.in_place),
    **dict.fromkeys(("section", "target data"), Scope.within),
    **dict.fromkeys(TRANSFERS, tasks.transfer),
    **dict.fromkeys(("taskyield", *DECLARATIONS), lambda *_: ""),
}


@dataclass
class _Additions:
    """What goes at the end of a source. A callee's definition comes first, so that recursions can nest."""

    prototypes: list[str] = field(default_factory=list)
    procedures: list[tuple[Procedure, str]] = field(default_factory=list)

    def text(self) -> str:
        declared = (text for each, _ in self.procedures for text in (*each.types, f"{each.header};"))
        defined = (procedure.define(body) for procedure, body in self.procedures)
        return " ".join([*dict.fromkeys(self.prototypes), *declared, *defined])


class Generator:
    def __init__(self, units: Sequence[Unit], reach: Reach, taken: Sequence[str]) -> None:
        """`taken` are names that the program's procedures cannot have."""
        self.reach, self.habits = reach, Habits(reach)
        self.identities = Names(taken)
        self._additions = {unit: _Additions() for unit in units}
        self._twins: dict[tuple[Function, Variant], Procedure] = {}

    def statement(self, scope: Scope, statement: Statement) -> str:
        return statements.write(scope, statement)

    def construct(self, scope: Scope, construct: Construct) -> str:
        return f"{scope.at(construct.token)}{{ {_WRITERS[construct.kind](scope, construct)} }}"

    def begin(self, function: Function, at: Token, origin: str) -> Procedure:
        identity = self.identities.fresh(f"{function.name.removesuffix(RENAMED)}_{origin.replace(' ', '_')}")
        return Procedure(f"codir_made_{identity}", identity, origin, function.unit.weaver.at(at))

    def finish(self, function: Function, procedure: Procedure, body: str) -> None:
        self._additions[function.unit].procedures.append((procedure, body))

    def twin(self, caller: Function, call: Call, callee: Function, variant: Variant) -> str:
        procedure = self.procedure_of(callee, variant)
        if caller.unit is not callee.unit:
            self._additions[caller.unit].prototypes.append(_prototype(call, callee, procedure))
        return procedure.name

    def note_task(self, function: Function) -> None:
        self._twins[function, Variant.CLOSED].is_task = True

    def procedure_of(self, function: Function, variant: Variant) -> Procedure:
        if (function, variant) in self._twins:
            return self._twins[function, variant]
        procedure = self._twins[function, variant] = self.begin(function, function.token, "call")
        procedure.is_static = not function.is_shared
        procedure.is_main = function.name == "main" and not self.reach.is_recursive(function)
        mode = Mode.OUTSIDE if variant is Variant.OUTSIDE else Mode.INSIDE
        scope = Scope(self, function, mode, procedure, function.root)
        captures = _take_parameters(scope)
        if function in self.reach.asks:
            procedure.borrow_thread()
        if variant is Variant.OPEN:
            procedure.borrow_family()
        is_task = variant is Variant.CLOSED
        verdict = infer(scope, (), function.root, captures) if is_task else Verdict("it is no task")
        procedure.clauses += verdict.sections
        if verdict.reason:
            procedure.stay(verdict.reason)
        if mode is Mode.INSIDE:
            procedure.children = Children(
                self.habits, function, function.root, is_open=variant is Variant.OPEN
            )
            if variant is Variant.CLOSED and procedure.children.need_a_family:
                procedure.own_family()
        body = " ".join(map(scope.statement, function.root.parts)) + scope.at(function.block[-1])
        if function.name == "main" and function.result is not None:
            body += f"*{RESULT} = 0;"
        self.finish(function, procedure, body)
        return procedure

    def source(self, unit: Unit) -> Expanded:
        """The unit with its functions serial, and with the procedures after them."""
        additions, weaver, tokens, start = self._additions[unit], unit.weaver, [], 0
        for function in (function for function in unit.functions.values() if function.constructs):
            tokens += unit.tokens[start : unit.indices[function.block[0]]]
            tokens += weaver.tokens(Scope(self, function).statement(function.root), function.block[0])
            start = unit.indices[function.block[-1]] + 1
        tokens = [token for token in (*tokens, *unit.tokens[start:]) if token not in unit.directives]
        if not tokens:
            return unit.source
        labels = dict.fromkeys(d.label for d in unit.directives.values() if d.title == "critical")
        head = directive("#include <codir.h>") + directive("#include <codir_omp.h>")
        head += "".join(
            f"__attribute__((weak)) codir_omp_critical {serial.CRITICAL}{label};" for label in labels
        )
        tokens = with_first(tokens, head)
        return replace(
            unit.source, tokens=[*tokens, *weaver.tokens(additions.text(), tokens[-1])], generated=True
        )


def check(function: Function) -> None:
    for construct in function.constructs.values():
        if construct.directive.governs:
            sharing.check(function, list(construct.chain()))


def _take_parameters(scope: Scope) -> list[Capture]:
    function, procedure, captures = scope.function, scope.procedure, []
    for variable in function.variables.parameters:
        name = variable.name or scope.fresh("unused")
        if (
            variable.is_pointer
            and flat(variable.spelling) != variable.spelling
            and variable.name
            and variable.token
        ):
            name = scope.fresh(name)
            written = declarators.adjusted(
                function.unit.view.extent(variable.node), variable.token, variable.type
            )
            local = (
                scope.spell(written)
                if variable.spelling.is_variable
                else variable.spelling.declare(variable.name)
            )
            procedure.opening.append(f"{local} = (void *){name};")
        procedure.add(flat(variable.spelling) if variable.is_pointer else variable.spelling, name)
        captures.append(
            Capture(variable, How.VALUE, name, (), is_private=True, changes=bool(variable.changes))
        )
    if function.result is not None:
        procedure.add(spelling_of(function.result).writable.pointer, RESULT)
        procedure.clauses.append(f"out({RESULT})")
    return captures


def _prototype(call: Call, callee: Function, procedure: Procedure) -> str:
    """For another source, which may know the types by other names or not at all."""
    declared = call.node.target.type if call.node.target else None
    known = (
        list(declared.argument_types())
        if declared is not None and declared.kind == TypeKind.FUNCTIONPROTO
        else []
    )
    types = [
        "const volatile void *"
        if variable.is_pointer
        else spelling_of(known[n] if known else variable.type).declare()
        for n, variable in enumerate(callee.variables.parameters)
    ]
    types += ["void *"] * (len(procedure.parameters) - len(types))
    return f"void {procedure.name}({', '.join([*types, 'codir_slot'])});"
