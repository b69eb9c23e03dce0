"""Turns a section's bound from clang's tree into an `Expression` that the host can evaluate."""

from collections.abc import Mapping, Sequence

from demac_runtime.bounds import Expression
from demac_runtime.types import Scalar

from ..libclang import Kind, Node, TypeKind, is_array, is_const
from .survey import constant
from .values import scalar

WIDE = Scalar("long long", "i8")
ZERO = Expression("constant", value=0, type=WIDE)

_DEEPEST_CALL = 8
_ABSOLUTE = ("abs", "labs", "llabs")

# A helper's arguments by name, or None for the procedure's own parameters.
Scope = Mapping[str, Expression] | None


class _Unknown(Exception):
    """Only compiled code could evaluate this."""


def bound(node: Node, text: str) -> Expression:
    """`text` is what a message shows if the host cannot evaluate the bound."""
    try:
        return _convert(node, None, 0)
    except (_Unknown, RecursionError):
        return Expression("unknown", value=text)


def _convert(node: Node, scope: Scope, depth: int) -> Expression:
    def convert(child: Node) -> Expression:
        return _convert(child, scope, depth)

    kind, number = node.kind, scalar(node.type)
    if number and (value := constant(node)) is not None:
        return Expression("constant", value=value, type=number)
    if kind == Kind.PAREN_EXPR:
        return convert(node.children[0])
    if node.is_implicit_cast or kind == Kind.CSTYLE_CAST_EXPR:
        operand = convert(node.children[-1])
        if node.type.kind == node.children[-1].type.kind == TypeKind.RECORD:
            return operand
        return _cast(operand, number)
    if kind == Kind.DECL_REF_EXPR and node.target and node.target.kind == Kind.PARM_DECL:
        if node.type.kind == TypeKind.POINTER:
            raise _Unknown
        return Expression("parameter", value=node.name, type=number) if scope is None else scope[node.name]
    if kind == Kind.DECL_REF_EXPR and is_array(node) and is_const(node.type) and node.target:
        if (table := node.target.initialiser) is None:
            raise _Unknown
        return convert(table)
    if kind == Kind.INIT_LIST_EXPR and node.type.kind == TypeKind.CONSTANTARRAY:
        element = scalar(node.type.element_type)
        items = [_cast(convert(child), element) if element else convert(child) for child in node.children]
        return Expression("table", tuple(items))
    if kind == Kind.ARRAY_SUBSCRIPT_EXPR:
        base, index = node.children
        if is_array(base):
            return Expression("index", (convert(base.bare()), convert(index)), type=number)
        return _load(base, convert(index), number, scope, depth)
    if kind == Kind.MEMBER_REF_EXPR and node.children:
        base = node.children[0]
        whole = convert(base) if base.type.kind == TypeKind.RECORD else _load(base, ZERO, None, scope, depth)
        if not node.name.isidentifier():
            return whole
        return Expression("member", (whole,), node.name, number)
    if kind == Kind.UNARY_OPERATOR and node.operator == "*":
        return _load(node.children[0], ZERO, number, scope, depth)
    if number and kind in (Kind.UNARY_OPERATOR, Kind.BINARY_OPERATOR):
        if node.assigns or node.operator.isidentifier():
            raise _Unknown
        return Expression(node.operator, tuple(map(convert, node.children)), type=number)
    if kind == Kind.CONDITIONAL_OPERATOR:
        return Expression("?:", tuple(map(convert, node.children)), type=number)
    if kind == Kind.CALL_EXPR:
        return _call(node, [convert(argument) for argument in node.children[1:]], depth)
    raise _Unknown


def _cast(operand: Expression, number: Scalar | None) -> Expression:
    if number is None or operand.type is None:
        raise _Unknown
    return operand if operand.type.code == number.code else Expression("cast", (operand,), type=number)


def _load(pointer: Node, index: Expression, number: Scalar | None, scope: Scope, depth: int) -> Expression:
    node = pointer.bare()
    if node.kind == Kind.BINARY_OPERATOR and node.operator in "+-" and scalar(node.children[1].type):
        moved = Expression(node.operator, (index, _convert(node.children[1], scope, depth)), type=WIDE)
        return _load(node.children[0], moved, number, scope, depth)
    if (
        scope is None
        and node.kind == Kind.DECL_REF_EXPR
        and node.target
        and node.target.kind == Kind.PARM_DECL
    ):
        return Expression("load", (index,), node.name, number)
    raise _Unknown


def _call(call: Node, arguments: list[Expression], depth: int) -> Expression:
    declared = call.children[0].bare().target
    definition = (
        declared.cursor.get_definition() if declared and declared.kind == Kind.FUNCTION_DECL else None
    )
    if definition is None and call.name in _ABSOLUTE:
        (value,) = arguments
        negative = Expression("<", (value, ZERO), type=WIDE)
        return Expression(
            "?:", (negative, Expression("-", (value,), type=value.type), value), type=value.type
        )
    if definition is None and call.name == "codir_nodes":
        return Expression("nodes", value="codir_nodes()", type=scalar(call.type))
    if definition is None or depth > _DEEPEST_CALL:
        raise _Unknown
    names = [parameter.spelling for parameter in definition.get_arguments()]
    return _returned(Node(definition).children[-1:], dict(zip(names, arguments, strict=False)), depth + 1)


def _returned(statements: Sequence[Node], scope: Scope, depth: int) -> Expression:
    """The value of a function that consists only of `if` and `return`."""
    if not statements:
        raise _Unknown
    first, *rest = statements
    if first.kind == Kind.COMPOUND_STMT:
        return _returned([*first.children, *rest], scope, depth)
    if first.kind == Kind.RETURN_STMT and first.children:
        return _convert(first.children[0], scope, depth)
    if first.kind != Kind.IF_STMT:
        raise _Unknown
    condition, then, *otherwise = first.children
    choices = _returned([then, *rest], scope, depth), _returned([*otherwise, *rest], scope, depth)
    return Expression("?:", (_convert(condition, scope, depth), *choices), type=choices[0].type)
