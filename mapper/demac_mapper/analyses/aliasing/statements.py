"""What a function's declarations and statements may store."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...meta.nodes import Node
from ...meta.types import Array, Opaque, Pointer, Record, Reference, Type, Vector, Void, convert, is_number
from . import objects
from .locations import ELEMENTS, UNKNOWN, at, step_of
from .program import result_type

if TYPE_CHECKING:
    from .expressions import Evaluator


def run_frame(evaluator: Evaluator) -> None:
    program, node = evaluator.program, evaluator.frame.node
    if node is None:
        for variable in program.globals:
            run(evaluator, variable)
    elif node.kind == "Field":
        step = program.step(node)
        objects.initialise(evaluator, at(program.this(evaluator.frame), step), step.type, node.initialiser)
    else:
        if node.cursor.kind.name == "CONSTRUCTOR":
            _construct(evaluator, node)
        run(evaluator, node.body)


def run(evaluator: Evaluator, node: Node) -> None:
    if node.is_a("Expression"):
        evaluator.value(node)
    elif node.kind == "Variable":
        _declare(evaluator, node)
    elif node.kind == "Return" and node.expression is not None:
        _return(evaluator, node.expression)
    elif node.kind == "RangeFor":
        _range(evaluator, node)
    elif not node.is_a("Function", "Record"):
        for child in node.children:
            # The operands of `asm`, or what a structured binding takes apart.
            if node.is_a("OtherStatement", "OtherDeclaration") and child.is_a("Expression"):
                evaluator.lose(child)
            else:
                run(evaluator, child)


def _declare(evaluator: Evaluator, node: Node) -> None:
    program, c_type = evaluator.program, node.type
    if not node.cursor.is_definition() and node.initialiser is None:
        return
    for size in node.sizes:
        evaluator.value(size)
    own = {program.storage(node, evaluator.frame)}
    found = own if isinstance(c_type, Reference) else program.variable(node, evaluator.frame)
    if node.initialiser is not None:
        objects.initialise(evaluator, found, c_type, node.initialiser)
        evaluator.note(node, "W", own)
    if node.parent is not None and node.parent.kind == "OtherStatement":  # what `catch` is given
        evaluator.memory.escape(own)
    if any(each.kind.is_attribute() for each in node.cursor.get_children()) and "cleanup" in node.text:
        evaluator.memory.escape(own)
        program.open("everything")
    objects.run_unseen(evaluator, node, found, c_type, "destroy")


def _return(evaluator: Evaluator, result: Node) -> None:
    program, frame = evaluator.program, evaluator.frame
    assert frame.node is not None
    c_type = result_type(frame.node)
    if isinstance(c_type, Pointer | Reference | Void) or is_number(c_type):
        into = {program.block("result", frame.node, frame, c_type)}
    else:
        into = evaluator.memory.load(program.hidden("destination", frame))
    if frame.node.kind == "Lambda" and (c_type == Type() or isinstance(c_type, Opaque)):  # perhaps generic
        evaluator.lose(result)
        evaluator.memory.escape(into)
    else:
        objects.initialise(evaluator, into, c_type, result)


def _range(evaluator: Evaluator, node: Node) -> None:
    variable, container = node.variable, node.range
    for child in node.children:
        if child is not variable and child is not container:
            run(evaluator, child)
    found = evaluator.place(container)
    if isinstance(container.type, Vector | Array) and variable.kind == "Variable":
        found = {
            each.moved() for each in (at(found, ELEMENTS) if isinstance(container.type, Vector) else found)
        }
    else:
        evaluator.note(container, "RW", found)
        evaluator.memory.escape(found)
        if not isinstance(container.type, Vector | Array):
            evaluator.program.open("hooks")
        found = {UNKNOWN}
    own = {evaluator.program.storage(variable, evaluator.frame)}
    if isinstance(variable.type, Reference) or (
        isinstance(variable.type, Pointer) and isinstance(getattr(container.type, "of", None), Array)
    ):
        evaluator.memory.store(own, found)
    else:
        objects.copy(evaluator, container, own, found, variable.type)


def _construct(evaluator: Evaluator, constructor: Node) -> None:
    this = evaluator.program.this(evaluator.frame)
    record = convert(constructor.cursor.semantic_parent.type)
    if not isinstance(record, Record):
        return
    steps = {each.spelling: step_of(each) for each in record.raw.get_fields()}
    names = {id(value): name for name, value in constructor.initialisers.items()}
    for value in (child for child in constructor.children if child.is_a("Expression")):
        name = names.get(id(value), "")
        if name in steps:
            objects.initialise(evaluator, at(this, steps[name]), steps[name].type, value)
        elif name:  # a member of a nameless union
            evaluator.lose(value)
            evaluator.memory.escape(this)
        else:
            objects.initialise(evaluator, this, value.type, value)
    objects.run_parts(
        evaluator, constructor, this, record, "build", built=frozenset(constructor.initialisers)
    )
