"""Writes a function's own statements, around the calls in them that wait."""

from __future__ import annotations

from ..frontend import declarators
from ..frontend.syntax import Run, Statement
from ..frontend.tokens import closer
from ..libclang import TypeKind
from . import calls
from .calls import has_waits, lower
from .procedures import RESULT, store_result
from .reach import SET_LOCK
from .scope import Mode, Scope


def write(scope: Scope, statement: Statement) -> str:
    """The text is one statement, unless it is a declaration."""
    kind, head, at = statement.kind, statement.head, scope.at(statement.tokens[0])
    if construct := scope.function.constructs.get(statement):
        return scope.generator.construct(scope, construct)
    if kind == "{":
        return f"{at}{{ {' '.join(map(scope.statement, statement.parts))} {scope.at(statement.tokens[-1])}}}"
    if kind == "return" and scope.maker:
        return f"{at}{{ {leave(scope, head)} }}"
    if kind == ";":
        return _simple(scope, statement)
    if kind == "goto" and head[0].is_name:
        return f"{at}goto {head[0].text}{scope.suffix};"
    if kind in ("label", "case"):
        is_named = kind == "label" and not head[0].is_directive
        label = f"{at}{head[0].text}{scope.suffix}:" if is_named else scope.spell(head)
        return label + ("".join(map(scope.statement, statement.parts)) or ";")
    if kind in ("if", "switch"):
        test = lower(scope, head)
        text = f"{at}{kind} ({test.value}) {' else '.join(map(scope.statement, statement.parts))}"
        return f"{{ {test.before} {text} }}" if test.before else text
    return _loop(scope, statement) if statement.parts else scope.spell(statement.tokens)


def _loop(scope: Scope, loop: Statement) -> str:
    at, test, body = scope.at(loop.tokens[0]), lower(scope, loop.head), scope.statement(loop.parts[-1])
    first, step = loop.parts[:2] if loop.kind == "for" else (None, None)
    if not test.before and not (first and step and has_waits(scope, [*first.head, *step.head])):
        if first and step:
            return f"{at}for ({scope.spell(first.head)}; {test.value}; {scope.spell(step.head)}) {body}"
        return (
            f"{at}do {body} while ({test.value});"
            if loop.kind == "do"
            else f"{at}while ({test.value}) {body}"
        )
    again = scope.fresh("again")
    check = f"{test.before} if (!({test.value})) break;" if loop.head else ""
    if loop.kind == "do":
        check = f"if ({again}) {{ {check} }}"
    elif step and step.head:
        check = f"if ({again}) {_simple(scope, step)} {check}"
    before = _simple(scope, first) if first else ""
    return f"{at}{{ {before} for (int {again} = 0;; {again} = 1) {{ {check} {body} }} }}"


def _only_argument(run: Run, name: str) -> Run:
    is_call = len(run) > 3 and (run[0].text, run[1].text) == (name, "(") and closer(run, 1) == len(run) - 1
    return run[2:-1] if is_call else ()


def _simple(scope: Scope, statement: Statement) -> str:
    head = statement.head
    if scope.mode is Mode.INSIDE and (lock := _only_argument(head, SET_LOCK)):
        return _set_lock(scope, lock)
    if (
        scope.maker
        and scope.maker.is_main
        and scope.mode is Mode.OUTSIDE
        and (status := _only_argument(head, "exit"))
    ):
        return f"{{ {leave(scope, status)} }}"
    if not has_waits(scope, head):
        return f"{scope.spell(head)};"
    if head[0] in scope.function.variables.declarations:
        return _declaration(scope, statement)
    if (
        direct := _direct(scope, statement, head[:1], head[2:])
        if head[1].text == "="
        else _direct(scope, statement, (), head)
    ):
        return f"{{ {direct} }}"
    lowered = lower(scope, head)
    return f"{{ {lowered.before} (void)({lowered.value}); }}"


def _direct(scope: Scope, statement: Statement, target: Run, value: Run) -> str:
    """A call that stores its own result. It needs no wait of its own just before a `taskwait`."""
    found, procedure = calls.whole_call(scope, value), scope.procedure
    variable = scope.function.variables.of.get(target[0]) if target else None
    if found is None or (found[1].result is None) == bool(target):
        return ""
    if target and not (
        variable and variable.is_scalar and calls.is_same_type(variable.type, found[0].node.type)
    ):
        return ""
    children = procedure.children
    is_joined = children and children.is_joined(statement) and not procedure.family and not procedure.thread
    result = f"&{scope.text(variable)}" if variable else ""
    return calls.start(scope, *found, result) + ("" if is_joined and target else procedure.wait())


def _declaration(scope: Scope, statement: Statement) -> str:
    function, head = scope.function, statement.head
    nodes = function.variables.declared_by(head[0])
    specifiers, parts = declarators.take_apart(head, function.unit.view.token(nodes[0]))
    texts = []
    for node, part in zip(nodes, parts, strict=True):
        name, value = function.unit.view.token(node), part.initialiser
        declared = scope.spell(specifiers) + scope.spell(part.tokens)
        is_inferred = any(token.text == "__auto_type" for token in specifiers)
        if len(parts) == 1 and not is_inferred and (direct := _direct(scope, statement, [name], value)):
            return f"{declared}; {direct}"
        lowered, variable = lower(scope, value), function.variables.of.get(name)
        if lowered.before and variable and variable in function.variables.named_in(value):
            texts.append(f"{scope.type_of(variable).writable.declare(name.text)}; {lowered.before}")
            copy = f"__builtin_memcpy(&{name.text}, &codir_copy, sizeof codir_copy);"
            texts.append(f"{{ __typeof__({name.text}) codir_copy = {lowered.value}; {copy} }}")
        else:
            texts.append(f"{lowered.before} {declared} = {lowered.value};" if value else f"{declared};")
    return " ".join(texts)


def _set_lock(scope: Scope, argument: Run) -> str:
    lock, waiter, value = scope.fresh("lock"), scope.fresh("waiter"), lower(scope, argument)
    return (
        f"{{ {value.before} codir_omp_lock *{lock} = ({value.value}); if (!omp_test_lock({lock})) {{"
        f"codir_omp_waiter {waiter}; codir_omp_queue_for({lock}, &{waiter}, codir_join);"
        f"{scope.procedure.wait()} }} }}"
    )


def leave(scope: Scope, value: Run) -> str:
    """Returns from a function's procedure."""
    procedure, result = scope.procedure, scope.function.result
    found = calls.whole_call(scope, value)
    if found and result is not None and calls.is_same_type(result, found[0].node.type):
        return f"{calls.start(scope, *found, RESULT)} {procedure.wait()} {procedure.ending} return;"
    lowered = lower(scope, value)
    if result is None or not value:
        return f"{lowered.before} {f'(void)({lowered.value});' if value else ''} {procedure.ending} return;"
    if not procedure.ending and result.get_canonical().kind != TypeKind.RECORD:
        return f"{lowered.before} codir_return(({lowered.value}), {RESULT});"
    return f"{lowered.before} {store_result(lowered.value, result)} {procedure.ending} return;"
