"""Calls of the user's functions: finding the callees, and passing arguments and results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...meta.nodes import Node
from ...meta.types import Opaque, Pointer, Record, Reference, Void, innermost, is_number
from . import library, objects
from .locations import NULL, UNKNOWN, Block, Frame, Location
from .program import result_type

if TYPE_CHECKING:
    from .expressions import Evaluator

Locations = set[Location]


def has_receiver(function: Node) -> bool:
    kind = function.cursor.kind.name
    is_method = kind in ("CXX_METHOD", "CONVERSION_FUNCTION", "CONSTRUCTOR", "DESTRUCTOR")
    return is_method and not function.cursor.is_static_method()


def call(run: Evaluator, node: Node, into: Locations | None = None) -> Locations:
    """Where the result is. That is `into` itself if it was built there."""
    target = node.target
    if node.pointer is not None or (target is not None and target.kind == "Lambda"):
        return _indirect(run, node, into)
    if target is None:  # a copy that the compiler leaves out
        if len(node.arguments) == 1 and node.arguments[0].type == node.type:
            return run.place(node.arguments[0])
        return library.unknown(run, node) if node.arguments else run.temporary(node)
    target = run.program.external.get(target.cursor.get_usr(), target) if target.is_library else target
    callee = target.definition
    if target.is_library or target.kind != "Function":
        return library.call(run, node, into)
    is_constructor = target.cursor.kind.name == "CONSTRUCTOR"
    if is_constructor:
        this = into = run.temporary(node) if into is None else into
    elif not has_receiver(target):
        this = set() if node.receiver is None else run.value(node.receiver)
    else:
        this = (run.program.this(run.frame) if node.receiver is None else run.value(node.receiver)) - {NULL}
    if target.is_implicit:
        return _implicit(run, node, this, is_constructor)
    if is_constructor and "(" not in target.text:  # inherited, and libclang does not show what it passes on
        run.memory.escape(this)
        run.program.open("hooks")
        library.unknown(run, node, target)
        return this
    callees = [callee] if callee is not None and callee.parts.get("body") else []
    if target.cursor.is_virtual_method():
        callees = run.program.virtual["~" if target.name.startswith("~") else target.name]
    if not callees:
        return library.call(run, node, into)
    found = [_invoke(run, node, each, this, into) for each in callees]
    return this if is_constructor else found[0] if len(found) == 1 else set().union(*found)


def _implicit(run: Evaluator, node: Node, this: Locations, is_constructor: bool) -> Locations:
    if not node.arguments and is_constructor:
        objects.run_unseen(run, node, this, node.type, "build")
    elif is_constructor or node.name == "operator=":
        objects.copy(run, node, this, run.place(node.arguments[0]), node.type)
        run.note(node, "W", this)
    elif not node.name.startswith("~"):
        return library.unknown(run, node)
    return this


def _indirect(run: Evaluator, node: Node, into: Locations | None) -> Locations:
    if node.pointer is None:
        callees = run.memory.load(run.value(node.receiver)) if node.receiver else {UNKNOWN}
        callees = {each for each in callees if each.block.node is node.target or each == UNKNOWN}
    else:
        callees = run.value(node.pointer) - {NULL}
        spelling = node.pointer.type.spelling if isinstance(node.pointer.type, Opaque) else ""
        if spelling.startswith(("<overloaded", "<dependent", "type-parameter", "auto")):
            run.program.open("everything")  # it is in a generic lambda
    found: Locations = set()
    for block in {each.block for each in callees}:
        if block.kind == "function" and block.node is not None and block.node.parts.get("body"):
            found |= _invoke(run, node, block.node, set(), into, block.frame)
        elif block.node is not None and block.node.is_library and block.kind == "function":
            found |= library.call(run, node, None, block.node)
        else:
            found |= library.unknown(run, node)
    if not callees:
        for argument in node.arguments:
            run.value(argument)
    return into if into is not None and found == into else found


def _invoke(
    run: Evaluator,
    node: Node,
    callee: Node,
    this: Locations,
    into: Locations | None,
    outer: Frame | None = None,
) -> Locations:
    frame = enter(run, (node,), callee, this, outer=outer)
    _pass(run, frame, callee, node.arguments)
    c_type = result_type(callee)
    result = {run.program.block("result", callee, frame, c_type)}
    if isinstance(c_type, Reference):
        return run.memory.load(result) - {NULL}
    if isinstance(c_type, Pointer | Void) or is_number(c_type):
        return result
    into = run.temporary(node) if into is None else into
    run.memory.store(run.program.hidden("destination", frame), into)
    return into


def enter(
    run: Evaluator,
    site: tuple[object, ...],
    callee: Node,
    this: Locations,
    *,
    given: Locations | None = None,
    outer: Frame | None = None,
) -> Frame:
    """`site` is a node, and what else tells this call from others. `given` is what a copy is made from."""
    node, parameters = site[0], callee.parts.get("parameters", [])
    assert isinstance(node, Node)
    if callee.kind != "Function" or has_receiver(callee):
        is_shared = False
    else:
        types = [*(each.type for each in parameters), callee.type]
        is_shared = all(is_number(each) or each == Void() for each in types)
    name = node, frozenset(each.path for each in this) if site[1:] else None
    is_recursive = name in run.frame.context
    context = () if is_shared else run.frame.context if is_recursive else (*run.frame.context, name)
    frame = run.program.frame(callee, context, outer)
    run.frame.calls[node, frame] = None
    run.memory.store(run.program.hidden("this", frame), this)
    for parameter in parameters if site[1:] else ():
        own = {run.program.storage(parameter, frame)}
        if given is None and parameter.initialiser is not None:
            objects.initialise(run, own, parameter.type, parameter.initialiser)
        elif isinstance(parameter.type, Reference):
            run.memory.store(own, given or set())
        else:
            run.memory.copy(own, given or set())
    return frame


def _pass(run: Evaluator, frame: Frame, callee: Node, arguments: Sequence[Node]) -> None:
    for place, (argument, parameter) in enumerate(zip(arguments, callee.parameters, strict=False)):
        if argument.kind == "OtherExpression" and not argument.text:
            argument = parameter.initialiser or run.program.defaults.get((callee.key, place), argument)
        own = {run.program.storage(parameter, frame)}
        if isinstance(parameter.type, Opaque) and callee.kind == "Lambda":  # perhaps `auto`
            run.lose(argument)
            run.memory.escape(own)
        else:
            objects.initialise(run, own, parameter.type, argument)
        if isinstance(innermost(parameter.type), Record):
            objects.run_unseen(run, argument, own, parameter.type, "destroy")
    for argument in arguments[len(callee.parameters) :]:
        run.memory.escape(run.value(argument))


def enter_unseen(run: Evaluator, function: Block) -> None:
    """Allows for calls with anything that has escaped."""
    callee, program = function.node, run.program
    if callee is None or not callee.parts.get("body"):
        return
    frame = program.frame(callee, ("unseen",), function.frame)
    own = {program.storage(each, frame) for each in callee.parameters}
    run.memory.store(own | program.hidden("this", frame) | program.hidden("destination", frame), {UNKNOWN})
    run.memory.define(own)
    run.memory.escape([program.block("result", callee, frame, result_type(callee))])
    for parameter in callee.parameters:
        if not isinstance(parameter.type, Pointer | Reference) and not is_number(parameter.type):
            run.memory.escape([program.storage(parameter, frame)])
