"""Lowering expressions."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..meta.nodes import Node
from ..meta.types import (
    INT,
    Array,
    Opaque,
    Pointer,
    Record,
    Reference,
    Type,
    Vector,
    Void,
    convert,
    decayed,
    is_number,
    referent,
)
from . import tree
from .places import Place, Pointing, Span, Value
from .tree import Expression, Unsupported

if TYPE_CHECKING:
    from .scopes import Scope

_LITERAL = re.compile(
    r"(0[xX][\da-fA-F]+|\d+)[uU]?|(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?[fF]?|'[ -&(-\[\]-~]'"
)
_WHAT = {
    "New": "allocates with `new`",
    "Delete": "uses `delete`",
    "Lambda": "makes a lambda",
    "Sizeof": "takes a size that is no constant",
}


def value(scope: Scope, node: Node) -> Value:
    """What an expression denotes, before its implicit conversions."""
    if (folded := _constant(node)) is not None:
        return folded
    match node.kind:
        case "Name":
            return scope.lookup(node)
        case "This":
            return scope.this(node)
        case "Member":
            return _member(scope, node)
        case "Index":
            return element(scope, value(scope, node.base), scope.expression(node.index), node)
        case "Call":
            return scope.call(node)
        case "Unary" if node.operator == "*":
            return pointee(scope, value(scope, node.operand), node)
        case "Unary" if node.operator == "&":
            operand = value(scope, node.operand)
            if isinstance(operand, Place) and isinstance(operand.type, Record | Vector):
                return Pointing(operand)
            if node.operand.kind == "Cast" and is_number(node.operand.type):  # `&(int){i}` is not `&i`
                return tree.Temporary(node.type, scope.force(operand, node), origin=node)
            return address(scope.force(operand, node), const=False)
        case "Unary" if node.operator == "__extension__":
            return value(scope, node.operand)
    return replace(_computed(scope, node), origin=node)


def converted(expression: Expression, c_type: Type) -> Expression:
    if is_number(expression.type) and is_number(c_type) and expression.type != c_type:
        return tree.Cast(replace(c_type, const=False), expression, implicit=True, origin=expression.origin)
    return expression


def address(place: Expression, *, const: bool) -> Expression:
    """A pointer to a place, or to a copy of a value that has none."""
    if isinstance(place, tree.Deref):
        return place.pointer
    c_type = Pointer(replace(place.type, const=const or place.type.const))
    root = place
    while isinstance(root, tree.Field):
        root = root.base
    if isinstance(root, tree.Use | tree.Element | tree.Deref):
        return tree.Address(c_type, place, origin=place.origin)
    if (
        not const
        and isinstance(root, tree.Conditional | tree.Assign | tree.Step | tree.Binary)
        and place.origin
    ):
        raise Unsupported(place.origin, "binds a reference to the result of an operator")
    return tree.Temporary(c_type, place, origin=place.origin)


def pointee(scope: Scope, pointer: Value, node: Node) -> Value:
    if isinstance(pointer, Pointing):
        return pointer.place
    if isinstance(pointer, Place) and (place := scope.captures.follow(pointer)):
        return place
    forced = scope.force(pointer, node)
    if isinstance(forced, tree.Address):
        return forced.place
    c_type = decayed(forced.type)
    if not isinstance(c_type, Pointer):
        raise Unsupported(node, f"follows `{node.text}`, which is no pointer")
    return tree.Deref(check(c_type.to, node), forced, origin=node)


def element(scope: Scope, base: Value, index: Expression, node: Node) -> Value:
    if isinstance(base, Place) and isinstance(base.type, Vector):
        base = scope.captures.span(base)
    data = base.data if isinstance(base, Span) else scope.force(base, node)
    c_type = decayed(data.type)
    if not isinstance(c_type, Pointer):
        raise Unsupported(node, f"indexes `{node.text}`, which is no array")
    made = tree.Element(check(c_type.to, node), data, index, origin=node)
    if isinstance(base, Span) and base.sizes is not None:
        return Span(made, tree.Element(base.size.type, base.sizes, index, origin=node))
    return made


def check(c_type: Type, node: Node) -> Type:
    """A type that plain C has."""
    if c_type.volatile:
        raise Unsupported(node, f"accesses the volatile `{node.text}`")
    if isinstance(c_type, Array):
        check(c_type.of, node)
    elif isinstance(c_type, Pointer) and not isinstance(c_type.to, Record | Void):
        check(c_type.to, node)
    elif isinstance(c_type, Opaque):
        raise Unsupported(node, f"uses the type `{c_type.spelling}`")
    elif isinstance(c_type, Vector | Reference):
        raise Unsupported(node, "makes or copies a `std::vector`, or keeps one in an array")
    elif isinstance(c_type, Record) and not c_type.is_plain:
        raise Unsupported(node, f"uses `{c_type.spelling}`, which is not laid out as a plain struct")
    return c_type


def _constant(node: Node) -> Expression | None:
    macro = node.macro if node.text.isidentifier() else None
    if node.kind == "Literal" and not is_number(node.type):
        return tree.Constant(Pointer(Void()), 0, origin=node) if "null" in node.text.lower() else None
    is_call = node.kind == "Call" and not node.children
    if not (macro or is_call or node.is_a("Literal", "Name", "Member", "Sizeof")) or node.value is None:
        return None
    name = macro or (node.name if node.kind == "Name" else "")
    is_literal = (
        node.kind == "Literal" and _LITERAL.fullmatch(node.text) and getattr(node.type, "bits", 0) != 1
    )
    is_long = isinstance(node.value, int) and getattr(node.type, "bits", 0) == 64
    spelling = node.text if is_literal and not is_long else ""
    return tree.Constant(replace(node.type, const=False), node.value, name, spelling, origin=node)


def _member(scope: Scope, node: Node) -> Value:
    target = node.target
    if target is not None and target.kind == "Variable":
        return scope.lookup(node)
    if target is None or target.kind != "Field" or target.is_library:
        raise Unsupported(node, f"uses the member `{node.text}` of a library's class")
    if node.base is None or isinstance(decayed(node.base.type), Pointer):
        base = pointee(scope, scope.this(node) if node.base is None else value(scope, node.base), node)
    else:
        base = value(scope, node.base)
    if isinstance(base, Place) and _is_hidden(scope, base, node.name):
        raise Unsupported(node, f"uses `{node.name}`, a name that a class and its bases have more than once")
    is_shared = target.cursor.semantic_parent.kind.name == "UNION_DECL" or target.cursor.is_bitfield()
    if isinstance(base, Place) and not is_shared and node.name:
        return base.member(node.name, target.type, node)
    record = scope.force(base, node)
    if not isinstance(record.type, Record) or all(each.name != node.name for each in record.type.members):
        raise Unsupported(node, f"uses `{node.text}`, which is inherited or in a nameless member")
    return tree.Field(check(node.type, node), record, node.name, origin=node)


def _is_hidden(scope: Scope, place: Place, name: str) -> bool:
    """Places know members by their names alone."""

    def count(raw: Any) -> int:
        own = sum(each.spelling == name for each in raw.get_fields())
        return own + sum(count(each.type.get_canonical()) for each in raw.get_bases())

    c_type, function = place.type, scope.region.function
    if place.key == ("this", "*") and function is not None:
        c_type = convert(function.cursor.semantic_parent.type)
    return isinstance(c_type, Record) and count(c_type.raw) > 1


def _computed(scope: Scope, node: Node) -> Expression:
    lower = scope.expression
    if node.kind == "String" and node.text.startswith('"') and node.editable:
        return tree.String(node.type, node.text)
    if node.kind == "Cast":
        return _cast(scope, node)
    if node.kind == "Braces":
        return braces(scope, node)
    if not node.is_a("Unary", "Binary", "Assignment", "Step", "Conditional") or node.operator.startswith(
        "__"
    ):
        raise Unsupported(
            node, _WHAT.get(node.kind, f"has an expression that plain C lacks: `{node.text[:40]}`")
        )
    c_type = check(node.type, node)
    if node.kind == "Unary":
        return tree.Unary(c_type, node.operator, lower(node.operand))
    if node.kind == "Step":
        target = lower(node.operand)
        return tree.Step(target.type, node.operator, assignable(target, node), node.is_prefix)
    left, right = lower(node.left), lower(node.right)
    if node.kind == "Assignment":
        return tree.Assign(left.type, node.operator, assignable(left, node), right)
    if isinstance(c_type, Pointer):  # only the operands know the lengths of rows
        c_type = next(
            (decayed(e.type) for e in (right, left) if isinstance(decayed(e.type), Pointer)), c_type
        )
    if node.kind == "Conditional":
        return tree.Conditional(c_type, lower(node.condition), left, right)
    return tree.Binary(c_type, node.operator, left, right)


def assignable(target: Expression, node: Node) -> Expression:
    if not isinstance(target, tree.Use | tree.Element | tree.Field | tree.Deref) or isinstance(
        target.type, Array
    ):
        raise Unsupported(node, "assigns to a whole array, or to the result of an operator")
    return target


def _cast(scope: Scope, node: Node) -> Expression:
    c_type = check(referent(node.type), node)
    if node.operand is None:
        return zero(c_type)
    if "&" in node.text.partition(node.operand.text)[0]:
        raise Unsupported(node, "casts to a reference")
    if has_unknown_length(c_type):
        raise Unsupported(node, "casts to a pointer to rows whose length is no constant")
    operand = scope.force(value(scope, node.operand), node)
    is_same = isinstance(c_type, Record | Array) or (is_number(c_type) and operand.type == c_type)
    return operand if is_same else tree.Cast(c_type, operand)


def has_unknown_length(c_type: Type) -> bool:
    while isinstance(c_type, Pointer | Array):
        if isinstance(c_type, Array) and c_type.length is None:
            return True
        c_type = c_type.to if isinstance(c_type, Pointer) else c_type.of
    return False


def zero(c_type: Type) -> Expression:
    if isinstance(c_type, Record | Array):
        return tree.Braces(c_type, ())
    return converted(tree.Constant(c_type if isinstance(c_type, Pointer) else INT, 0), c_type)


def braces(scope: Scope, node: Node) -> Expression:
    # The braces as they were written have no type inside those of an aggregate.
    c_type = node.type
    items = tuple(scope.expression(child) for child in node.children)
    if is_number(c_type) or isinstance(c_type, Pointer):
        return converted(items[0], c_type) if items else zero(c_type)
    if isinstance(c_type, Record):
        fields = (node.unit.declaration(each) for each in c_type.raw.get_fields())
        if len(items) < len(c_type.members) and any(f and f.parts.get("initialiser") for f in fields):
            raise Unsupported(node, f"leaves members of `{c_type.spelling}` to their defaults")
    if len(items) == 1 and items[0].type == c_type:
        return items[0]
    return tree.Braces(c_type if isinstance(c_type, Void) else check(c_type, node), items)
