"""`task`, and the constructs that wait for tasks."""

from __future__ import annotations

from ..frontend.syntax import LOOPS, Run
from ..frontend.tokens import split
from ..libclang import Kind
from . import calls, serial
from .constructs import Construct
from .directives import Item
from .procedures import Parameter, Procedure, fork
from .regions import Shape, outline, with_defaults
from .scope import Mode, Scope, Variant


def task(scope: Scope, construct: Construct) -> str:
    """One whose `if` is false at run time is a cut-off: it and its descendants run as plain calls."""
    if scope.mode is not Mode.INSIDE:
        return serial.in_place(scope, construct)
    procedure, condition = scope.procedure, construct.value("if")
    constant = scope.function.expression(condition).evaluate() if condition else 1
    start = _direct(scope, construct) or _outlined(scope, construct)
    if _is_one_of_many(scope, construct):
        start += procedure.throttle()
    if constant:
        return start
    if constant is not None or construct.named("depend"):
        test = scope.fresh("deferred")
        undeferred = f"if (!{test}) {{ {procedure.await_children()} }}"
        return f"int {test} = !!({scope.spell(condition)}); {start} {undeferred}"
    return (
        f"if ({scope.spell(condition)}) {{ {start} }} else {{ {serial.in_place(scope.serial(), construct)} }}"
    )


def _is_one_of_many(scope: Scope, construct: Construct) -> bool:
    """A recursion is bounded by its depth, and a count would keep it from nesting."""
    around = list(construct.statement.ancestors())
    own = around[: around.index(scope.root) + 1] if scope.root in around else []
    in_loop = any(statement.kind in LOOPS for statement in own)
    return bool(scope.procedure.family) or (in_loop and not scope.reach.is_recursive(scope.function))


def _direct(scope: Scope, construct: Construct) -> str:
    """`x = f(...);` or `f(...);` needs no procedure but `f`'s. The arguments are read as the task is made."""
    function, body = scope.function, construct.body.unbraced()
    if body.kind != ";" or not body.head or construct.named("depend", "final") or scope.is_asked(construct):
        return ""
    *targets, value = split(body.head, "=")
    found = calls.whole_call(scope, value)
    if (
        not found
        or len(targets) != (found[1].result is not None)
        or body.head[0] in function.variables.declarations
        or any(token.text == "{" for token in body.head)  # a compound literal is the task's own
    ):
        return ""
    (call, callee), data = found, with_defaults(scope, construct)
    copies, of = {*data.private, *data.firstprivate}, function.variables.of
    if any(token in function.references for token in body.head if token is not call.token) or any(
        of[token] in copies and (token in of[token].changes or of[token] in data.private)
        for token in body.head
        if token in of
    ):
        return ""
    if targets and not _can_hold(scope, targets[0], call.node.type):
        return ""
    _, arguments = calls.arguments_of(scope, call, callee)
    name = scope.generator.twin(function, call, callee, Variant.CLOSED)
    scope.generator.note_task(callee)
    return scope.procedure.spawn(name, [*arguments, *(f"&({scope.spell(target)})" for target in targets)])


def _can_hold(scope: Scope, target: Run, result: object) -> bool:
    node = scope.function.expression(target)
    is_bits = node.kind == Kind.MEMBER_REF_EXPR and node.target and node.target.cursor.is_bitfield()
    return not is_bits and calls.is_same_type(node.type, result)


def give_thread(scope: Scope, construct: Construct, procedure: Procedure, is_final: str = "0") -> None:
    """A task that asks for its thread takes one of its team's."""
    if scope.is_asked(construct):
        procedure.add("codir_omp_team *", "codir_team", f"{scope.procedure.thread}->team")
        procedure.own_thread("codir_team", "-1", is_final)


def _outlined(scope: Scope, construct: Construct) -> str:
    generator, function = scope.generator, scope.function
    procedure = generator.begin(function, construct.token, "task")
    inner = outline(scope, Shape([construct], construct.body), procedure)
    is_final = add_final(scope, construct, procedure)
    give_thread(scope, construct, procedure, is_final)
    if procedure.children and procedure.children.need_a_family:
        procedure.own_family()
    body = inner.statement(construct.body)
    if construct.named("final"):
        body = f"if ({is_final}) {{ {inner.serial().statement(construct.body)} }} else {{ {body} }}"
    generator.finish(function, procedure, body)
    if not construct.named("depend"):
        return scope.procedure.spawn(procedure.name, procedure.arguments)
    return _in_turn(scope, construct, procedure)


def add_final(scope: Scope, construct: Construct, procedure: Procedure) -> str:
    """C inside the procedure for whether it is final."""
    if not construct.named("final"):
        return "0"
    procedure.add("int", "codir_is_final", f"!!{scope.value(construct, 'final', '0')}")
    return "codir_is_final"


def _in_turn(scope: Scope, construct: Construct, procedure: Procedure) -> str:
    """A second procedure holds the task back, so that the task itself can still move."""
    family, node = scope.procedure.family, scope.fresh("node")
    gate = scope.generator.begin(scope.function, construct.token, "depend")
    gate.parameters = [*procedure.parameters, Parameter("codir_turn", "codir_omp_node *codir_turn", node)]
    run = fork(procedure.name, (parameter.name for parameter in procedure.parameters))
    turn = "codir_omp_await_turn(codir_turn, codir_join); codir_wait();"
    body = f"{turn} {run} codir_wait(); codir_omp_finish(codir_turn);"
    scope.generator.finish(scope.function, gate, body)
    entries = (
        f"codir_omp_depend({family}, {node}, {_address(scope, item)}, {int(clause.words != ('in',))});"
        for clause in construct.named("depend")
        for item in clause.items
    )
    made = f"codir_omp_node *{node} = codir_omp_new_node({family});"
    return f"{made} {' '.join(entries)} {scope.procedure.spawn(gate.name, gate.arguments)}"


def _address(scope: Scope, item: Item) -> str:
    """Sections must be the same or apart, so their first elements tell them."""
    firsts = (f"[{scope.spell(subscript[0]) if subscript[0] else 0}]" for subscript in item.subscripts)
    return f"&({scope.spell(item.base)}{''.join(firsts)})"


def taskwait(scope: Scope, construct: Construct) -> str:
    return scope.procedure.await_children() if scope.mode is Mode.INSIDE else ""


def taskgroup(scope: Scope, construct: Construct) -> str:
    """A task ends only when its own children have, so waiting for the children is waiting for all."""
    return scope.within(construct) + taskwait(scope, construct)


def transfer(scope: Scope, construct: Construct) -> str:
    """Every region brings its results back, so only the order is left to keep."""
    return taskwait(scope, construct) if construct.named("depend") else ""
