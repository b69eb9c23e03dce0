"""Lowering calls. A callee is made anew for each set of outside objects that it is given."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from demac_compiler.libclang import Kind

from ..meta.nodes import Node
from ..meta.types import (
    BOOL,
    SIZE,
    Array,
    Pointer,
    Record,
    Reference,
    Type,
    Vector,
    Void,
    decayed,
    holds_pointers,
    is_number,
    referent,
)
from . import lambdas, library, tree, uses
from .effects import is_pure
from .expressions import address, assignable, check, converted, element, pointee, value, zero
from .places import Place, Pointing, Span, Value
from .tree import Expression, Function, Unsupported, Variable, use
from .walking import is_iterator

if TYPE_CHECKING:
    from .scopes import Scope

MAX_DEPTH = 40

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "=": "set", "<": "less", "[": "at"}


def call(scope: Scope, node: Node) -> Value:
    target = node.target
    if node.pointer is not None or (target is not None and not target.is_a("Function", "Lambda")):
        raise Unsupported(node, f"calls `{node.text.partition('(')[0]}` through a pointer")
    if target is None:  # a copy that the compiler leaves out
        return scope.expression(node.arguments[0]) if node.arguments else zero(check(node.type, node))
    callee = target if target.kind == "Lambda" else target.definition
    if callee is None:
        return _of_library(scope, node)
    if callee.kind == "Function":
        if callee.cursor.is_virtual_method():
            raise Unsupported(node, f"calls the virtual `{node.name}`")
        if callee.cursor.type.kind.name == "FUNCTIONPROTO" and callee.cursor.type.is_function_variadic():
            raise Unsupported(node, f"calls `{node.name}`, which takes `...`")
        if callee.is_implicit and node.arguments:
            return _copy(scope, node)
    closure = lambdas.of(callee)
    if closure is not None:
        lambdas.check(scope, closure, node)
    if scope.depth > MAX_DEPTH:
        raise Unsupported(node, f"calls functions more than {MAX_DEPTH} deep")
    receiver = scope.receiver if closure else _receiver(scope, node, callee)
    if len(node.arguments) != len(callee.parameters):
        raise Unsupported(node, f"calls `{node.name}` with the wrong number of arguments")
    given = [
        _argument(scope, parameter.initialiser or argument if not argument.text else argument, parameter)
        for argument, parameter in zip(node.arguments, callee.parameters, strict=True)
    ]
    if _is_accessor(callee, [receiver, *given]):
        inner = scope.for_callee(receiver)
        inner.bound.update(zip(callee.parameters, given, strict=True))
        result = value(inner, callee.body.children[0].expression)
        if isinstance(callee.type, Reference):
            return result
        return converted(inner.force(result, node), callee.type)
    return _out_of_line(scope, node, callee, receiver, given)


def _receiver(scope: Scope, node: Node, callee: Node) -> Value | None:
    """The callee's `this`."""
    if (
        callee.cursor.kind not in (Kind.CXX_METHOD, Kind.CONVERSION_FUNCTION)
        or callee.cursor.is_static_method()
    ):
        return None
    if node.receiver is None:
        return scope.this(node)
    found = value(scope, node.receiver)
    if isinstance(decayed(node.receiver.type), Pointer):
        found = pointee(scope, found, node)
    if isinstance(found, Place):
        return Pointing(found)
    return address(scope.force(found, node), const=callee.cursor.is_const_method())


def _argument(scope: Scope, node: Node, parameter: Node) -> Value:
    """What the parameter denotes."""
    c_type, found = parameter.type, value(scope, node)
    if isinstance(c_type, Reference) and not (is_number(c_type.to) and c_type.to != node.type):
        return found
    if isinstance(c_type, Pointer) and isinstance(c_type.to, Record | Vector) and holds_pointers(c_type.to):
        is_bound = isinstance(found, Pointing) or (
            isinstance(found, Place) and isinstance(found.type, Pointer)
        )
        if is_bound and uses.is_fixed(parameter) and not _is_unstable(scope, found):
            return found
    return converted(scope.force(found, node), referent(c_type))


def _is_unstable(scope: Scope, pointer: Value) -> bool:
    return isinstance(pointer, Place) and scope.captures.follow(pointer) is None


def _is_accessor(callee: Node, given: list[Value | None]) -> bool:
    """Whether it only says where something is, or reads it. Such a one is clearer in its caller."""
    body = callee.body.children if callee.body else []
    if callee.kind == "Lambda" or len(body) != 1 or body[0].kind != "Return" or body[0].expression is None:
        return False
    is_small = body[0].expression.is_a("Index", "Member") or isinstance(callee.type, Reference | Pointer)
    calls = [each.definition for each in body[0].walk("Call")]
    has_effects = any(True for _ in body[0].walk("Assignment", "Step")) or any(calls)
    are_values = all(is_pure(each) for each in given if isinstance(each, Expression))
    are_fixed = all(isinstance(p.type, Reference) or uses.is_fixed(p) for p in callee.parameters)
    has_rows = any(p.sizes for p in callee.parameters)
    return is_small and are_values and are_fixed and not has_effects and not has_rows


def _out_of_line(scope: Scope, node: Node, callee: Node, receiver: Value | None, given: list[Value]) -> Value:
    inner = scope.for_callee(receiver)
    parameters: list[Variable] = []
    arguments: list[Expression] = []
    shape: list[object] = [callee]

    def passed(name: str, c_type: Type, argument: Expression, origin: Node | None = None) -> tree.Use:
        parameters.append(Variable(name or "unused", check(c_type, node), origin))
        arguments.append(argument)
        return use(parameters[-1])

    if isinstance(receiver, Expression):
        inner.receiver = passed("self", receiver.type, receiver)
    shape.append(receiver.place.key if isinstance(receiver, Pointing) else None)
    for parameter, found in zip(callee.parameters, given, strict=True):
        c_type, name = parameter.type, parameter.name
        is_bound = isinstance(found, Pointing) or (isinstance(found, Place) and not is_number(found.type))
        if is_bound:
            inner.bound[parameter] = found
        elif isinstance(found, Span):
            data = passed(name, found.data.type, found.data, parameter)
            inner.bound[parameter] = Span(data, passed(f"{name}_size", SIZE, found.size))
        elif isinstance(c_type, Reference):
            pointer = address(scope.force(found, node), const=c_type.to.const)
            inner.bound[parameter] = tree.Deref(
                c_type.to, passed(name, Pointer(c_type.to), pointer, parameter)
            )
        else:
            sized = inner.with_lengths(c_type, parameter)
            inner.bound[parameter] = passed(name, sized, scope.force(found, node), parameter)
        place = found.place if isinstance(found, Pointing) else found
        shape.append((type(found), place.key) if is_bound and isinstance(place, Place) else None)
    is_constructor = callee.cursor.kind == Kind.CONSTRUCTOR
    result = node.type if is_constructor or callee.kind == "Lambda" else callee.type
    function = scope.functions.get(tuple(shape))
    if function is None:
        returned = Pointer(result.to) if isinstance(result, Reference) else result
        function = Function(_name(callee), check(returned, node), tuple(parameters), tree.Block(()), callee)
        scope.functions[tuple(shape)] = function
        inner.result = result
        function.body = _constructor(inner, callee, node) if is_constructor else inner.block(callee.body)
    made = tree.Call(function.result, function, tuple(arguments), origin=node)
    return tree.Deref(result.to, made, origin=node) if isinstance(result, Reference) else made


def _name(callee: Node) -> str:
    if callee.kind == "Lambda":
        return callee.parent.name if callee.parent and callee.parent.kind == "Variable" else "lambda"
    owner, name = callee.cursor.semantic_parent, callee.name
    if callee.cursor.kind == Kind.CONSTRUCTOR:
        name = "new"
    elif not name.isidentifier():
        symbol = name.removeprefix("operator")
        name = _OPERATORS.get(symbol[0], "operator") + "_to" * (symbol[1:] == "=")
    is_member = callee.cursor.kind != Kind.FUNCTION_DECL and owner.spelling.isidentifier()
    return f"{owner.spelling}_{name}" if is_member else name


def _constructor(inner: Scope, callee: Node, node: Node) -> tree.Block:
    record = node.type
    if not isinstance(record, Record) or "" in callee.initialisers:
        raise Unsupported(node, "builds an array of objects, or with a constructor that calls another")
    refuse_destructor(record, node)
    made = Variable("self", replace(record, const=False))
    inner.receiver = address(use(made), const=False)
    statements: list[tree.Statement] = [tree.Declare(made, zero(made.type))]
    for member, raw in zip(record.members, record.raw.get_fields(), strict=True):
        field = callee.unit.declaration(raw)
        given = callee.initialisers.get(member.name) or (field.parts.get("initialiser") if field else None)
        if given is None and isinstance(member.type, Record | Array) and not raw.type.is_pod():
            raise Unsupported(
                node, f"builds `{record.spelling}`, whose member `{member.name}` has a constructor"
            )
        if given is not None:
            target = assignable(tree.Field(member.type, use(made), member.name), node)
            statements.append(tree.Evaluate(tree.Assign(member.type, "=", target, inner.expression(given))))
    if callee.body is not None and any(True for _ in callee.body.walk("Return")):
        raise Unsupported(node, "calls a constructor that returns early")
    body = inner.block(callee.body).statements if callee.body else ()
    return tree.Block((*statements, *body, tree.Return(use(made))))


def refuse_destructor(record: Record, node: Node) -> None:
    for method in record.raw.get_methods():
        if method.kind == Kind.DESTRUCTOR and not method.is_default_method():
            raise Unsupported(node, f"makes a `{record.spelling}`, which has a destructor")


def _copy(scope: Scope, node: Node) -> Value:
    source = scope.expression(node.arguments[0])
    if node.receiver is None:
        return source
    target = assignable(scope.expression(node.receiver), node)
    return tree.Assign(target.type, "=", target, source, origin=node)


def _of_library(scope: Scope, node: Node) -> Value:
    name, receiver = node.name, node.receiver
    if receiver is not None and isinstance(receiver.type, Vector | Array):
        return _of_container(scope, node)
    if (found := _of_iterator(scope, node)) is not None:
        return found
    refusal = Unsupported(node, f"calls `{name}`, whose effects are not known")
    if receiver is not None or node.target is None or node.target.cursor.kind == Kind.CONSTRUCTOR:
        if isinstance(node.type, Array) and not node.arguments and receiver is None:
            return zero(node.type)
        raise (
            Unsupported(node, "makes or copies a `std::vector`") if isinstance(node.type, Vector) else refusal
        )
    is_std = node.target.is_library and node.target.cursor.semantic_parent.kind == Kind.NAMESPACE
    if name == "__builtin_expect":
        return scope.expression(node.arguments[0])
    c_name = library.c_name(name, [each.converted for each in node.arguments], node.type)
    if not (is_std and name in _TEMPLATES) and (
        c_name is None or not (node.target.is_library or _is_c(node))
    ):
        raise refusal
    if c_name is not None:
        arguments = tuple(map(scope.expression, node.arguments))
        return tree.Call(check(node.type, node), c_name, arguments, origin=node)
    c_type = replace(node.arguments[0].converted, const=False)
    if len(node.arguments) != _TEMPLATES[name] or not (is_number(c_type) or name == "swap"):
        raise refusal
    arguments = tuple(map(scope.expression, node.arguments))
    key = name, check(c_type, node)
    function = scope.functions[key] = scope.functions.get(key) or _template(name, c_type)
    if name == "swap":
        arguments = tuple(address(each, const=False) for each in arguments)
    return tree.Call(function.result, function, arguments, origin=node)


def _of_iterator(scope: Scope, node: Node) -> Value | None:
    """What leaves an iterator as it is."""
    receiver, arguments = node.receiver, node.arguments
    if receiver is None:
        is_made = node.target is not None and node.target.cursor.kind == Kind.CONSTRUCTOR
        is_copy = is_made and is_iterator(node.type) and arguments and is_iterator(arguments[0].type)
        return scope.expression(arguments[0]) if is_copy else None
    if not is_iterator(receiver.type):
        return None
    if node.name in ("operator*", "operator->"):
        pointer = scope.expression(receiver)
        return pointee(scope, pointer, node) if node.name == "operator*" else pointer
    if node.name in ("operator+", "operator-") and is_number(arguments[0].type):
        pointer = scope.expression(receiver)
        return tree.Binary(decayed(pointer.type), node.name[-1], pointer, scope.expression(arguments[0]))
    return None


def _is_c(call: Node) -> bool:
    """In C, a function with a library's name and no definition is that library's."""
    return not call.project.is_cpp(call.unit.path)


_TEMPLATES = {"min": 2, "max": 2, "clamp": 3, "swap": 2}


def _template(name: str, c_type: Type) -> Function:
    if name == "swap":
        pointers = Variable("a", Pointer(c_type)), Variable("b", Pointer(c_type))
        first, second = (tree.Deref(c_type, use(pointer)) for pointer in pointers)
        kept = Variable("kept", c_type)
        moves = (
            tree.Evaluate(tree.Assign(c_type, "=", *pair)) for pair in ((first, second), (second, use(kept)))
        )
        return Function(name, Void(), pointers, tree.Block((tree.Declare(kept, first), *moves)))
    variables = tuple(Variable(each, c_type) for each in "abc"[: _TEMPLATES[name]])
    a, b, c = map(use, (*variables, variables[0])[:3])

    def if_less(x: Expression, y: Expression, then: Expression, otherwise: Expression) -> Expression:
        return tree.Conditional(c_type, tree.Binary(BOOL, "<", x, y), then, otherwise)

    result = (
        if_less(b, a, b, a)
        if name == "min"
        else if_less(a, b, b, if_less(c, a, c, a) if name == "clamp" else a)
    )
    return Function(name, c_type, variables, tree.Block((tree.Return(result),)))


def as_span(scope: Scope, found: Value, node: Node) -> Span:
    """A vector or an array."""
    if isinstance(found, Place) and isinstance(found.type, Vector):
        return scope.captures.span(found)
    if isinstance(found, Span):
        return found
    array = scope.force(found, node)
    if not isinstance(array.type, Array) or not isinstance(array.type.length, int):
        raise Unsupported(node, f"goes through `{node.text[:40]}`, which is neither an array nor a vector")
    return Span(array, tree.Constant(SIZE, array.type.length))


def _of_container(scope: Scope, node: Node) -> Value:
    span = as_span(scope, value(scope, node.receiver), node.receiver)
    if node.name == "size":
        return span.size
    if node.name == "empty":
        return tree.Binary(BOOL, "==", span.size, tree.Constant(SIZE, 0))
    if node.name in ("data", "begin", "cbegin") and span.sizes is None:
        return span.data
    if node.name in ("end", "cend") and span.sizes is None:
        return tree.Binary(decayed(span.data.type), "+", span.data, span.size)
    if node.name in ("front", "back"):
        last = tree.Binary(SIZE, "-", span.size, tree.Constant(SIZE, 1))
        return element(scope, span, tree.Constant(SIZE, 0) if node.name == "front" else last, node)
    raise Unsupported(
        node, f"calls `{node.name}` on `{node.receiver.text}`, which may change its size or throw"
    )
