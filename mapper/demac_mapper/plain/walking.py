"""A loop that walks a pointer or an iterator through an array, as one that counts."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ..meta.nodes import Node
from ..meta.types import BOOL, INT, INT64, Opaque, Pointer, Type, decayed, holds_pointers
from . import tree
from .effects import changed, named
from .expressions import converted
from .tree import Expression, Loop, Variable, use

if TYPE_CHECKING:
    from .scopes import Scope

_ITERATORS = ("std::__wrap_iter<", "__gnu_cxx::__normal_iterator<")


def is_iterator(c_type: Type) -> bool:
    """A vector's, which is lowered to a pointer."""
    return isinstance(c_type, Opaque) and c_type.spelling.startswith(_ITERATORS)


def over_iterator(scope: Scope, node: Node) -> Loop | None:
    """`for (auto it = FIRST; it != LAST; ++it)`, with a pointer for `it`."""
    init, test, step = (node.parts.get(part) for part in ("init", "condition", "step"))
    if not (init and test and step) or init.kind != "Declare" or len(init.children) != 1:
        return None
    declared = init.children[0]
    if declared.kind != "Variable" or not is_iterator(declared.type) or not declared.initialiser:
        return None
    wanted: tuple[str, ...]
    comparison = "<" if test.name == "operator<" else "!="
    if test.kind == "OtherExpression" and [each.operator for each in test.children] == ["!"]:
        test, wanted = test.children[0].operand, ("operator==",)  # as C++20 reads `!=`
    else:
        wanted = ("operator!=", "operator<")
    if test.kind != "Call" or test.name not in wanted or len(test.arguments) != 2:
        return None
    if step.kind != "Call" or step.name != "operator++" or step.receiver is None:
        return None
    if step.receiver.kind != "Name" or step.receiver.target is not declared:
        return None
    first = scope.expression(declared.initialiser)
    pointer = Variable(declared.name, decayed(first.type), declared)
    scope.bound[declared] = use(pointer)
    left, right = map(scope.expression, test.arguments)
    return Loop(
        (tree.Declare(pointer, first, origin=declared),),
        tree.Binary(BOOL, comparison, left, right),
        tree.Step(pointer.type, "++", use(pointer), True),
        scope.block(node.body),
    )


def indexed(loop: Loop) -> Loop:
    """`for (T *p = a + i; p < a + n; p++)` counts from `i` to `n`. Any other loop stays as it is."""
    match loop:
        case Loop(
            init=(tree.Declare(variable=pointer, value=Expression() as first),),
            condition=tree.Binary(operator="<" | "<=" | "!=" as comparison, left=tree.Use() as left) as test,
            step=tree.Step(operator="++", target=tree.Use() as stepped),
        ) if isinstance(pointer.type, Pointer) and left.variable is pointer is stepped.variable:
            (base, start), (other, end) = _split(first), _split(test.right)
        case _:
            return loop
    if not isinstance(base, tree.Use) or not tree.same(base, other) or decayed(base.type) != pointer.type:
        return loop
    if pointer in named(test.right) or pointer in changed(loop.body) or _may_move(base.variable, loop):
        return loop
    c_type = INT if start.type == end.type == INT else INT64
    counter = Variable(f"{pointer.name}_index", c_type)
    place = tree.Element(pointer.type.to, base, use(counter), origin=base.origin)
    own = tree.Declare(pointer, tree.Address(pointer.type, place, origin=base.origin), origin=first.origin)
    return replace(
        loop,
        init=(tree.Declare(counter, converted(start, c_type)),),
        condition=tree.Binary(BOOL, comparison, use(counter), converted(end, c_type)),
        step=tree.Step(c_type, "++", use(counter), False),
        body=replace(loop.body, statements=(own, *loop.body.statements)),
    )


def _split(pointer: Expression) -> tuple[Expression, Expression]:
    """A pointer as a base and an offset."""
    match pointer:
        case tree.Address(place=tree.Element(base=base, index=index)):
            return base, index
        case tree.Binary(operator="+" | "-" as operator, left=left, right=right) if isinstance(
            decayed(left.type), Pointer
        ):
            base, offset = _split(left)
            if base is left and operator == "+":
                return base, right
            c_type = INT if offset.type == right.type == INT else INT64
            return base, tree.Binary(c_type, operator, converted(offset, c_type), converted(right, c_type))
    return pointer, tree.Constant(INT, 0)


def _may_move(base: Variable, loop: Loop) -> bool:
    if not isinstance(base.type, Pointer):
        return False
    if base in changed(loop):
        return True
    # Unless it is known to have no other name, any store of a pointer may be to it.
    return (base.capture is None or base.capture.exposed) and any(
        (isinstance(each, tree.Assign | tree.Step) and holds_pointers(each.type))
        or (isinstance(each, tree.Call) and each.callee in ("memcpy", "memmove", "memset"))
        for each in tree.reach(loop.body)
    )
