"""Expressions. Operands are evaluated in Python's order, and what has an effect is written at once."""

from __future__ import annotations

import ast
import sys
from functools import partial

from . import (
    arithmetic,
    awaiting,
    calls,
    comparisons,
    creation,
    elementwise,
    library,
    markers,
    members,
    mixing,
    printing,
    sequences,
)
from .arrays import Index, Slice
from .body import Body
from .shapes import is_none
from .source import Refusal
from .values import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    Generator,
    List,
    Maybe,
    Scalar,
    Slot,
    Static,
    Tuple,
    Value,
    describe,
)

OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.MatMult: "@", ast.USub: "-", ast.UAdd: "+", ast.Invert: "~"},
}
_LONGEST_C = 600
_READ_ONLY = (min, max, sum, any, all, len, enumerate, zip, reversed, sorted)


def evaluate(body: Body, node: ast.expr) -> Value:
    value = _evaluate(body, node)
    return body.code.settled(value) if isinstance(value, Scalar) and len(value.code) > _LONGEST_C else value


def _evaluate(body: Body, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value=value):
            if isinstance(value, complex):
                raise Refusal("complex numbers are not supported")
            return body.imported(value)
        case ast.Name(id=name):
            return body.look_up(name)
        case ast.Attribute():
            return members.attribute(body, body.evaluate(node.value), node.attr)
        case ast.Subscript():
            return members.get(body, passing(body, node.value), indices(body, node.slice))
        case ast.BinOp():
            return binary(body, OPERATORS[type(node.op)], passing(body, node.left), passing(body, node.right))
        case ast.UnaryOp(op=ast.Not()):
            return arithmetic.negation(body.test(node.operand))
        case ast.UnaryOp():
            operation = partial(arithmetic.unary, OPERATORS[type(node.op)])
            return elementwise.apply(body, operation, body.evaluate(node.operand))
        case ast.BoolOp():
            return _logical(body, node, node.values)
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]) if (
            isinstance(held := body.variables.get(body.key_of(name) or ""), Maybe) and not is_none(held)
        ):
            return arithmetic.negation(held.bound) if isinstance(operator, ast.Is) else held.bound
        case ast.Compare():
            return _chain(body, node, body.evaluate(node.left), 0)
        case ast.IfExp():
            then, otherwise = (partial(body.evaluate, each) for each in (node.body, node.orelse))
            return body.choose(body.test(node.test), then, otherwise)
        case ast.NamedExpr():
            body.assign(node.target, body.evaluate(node.value))
            return body.look_up(node.target.id)
        case ast.Tuple():
            return Tuple(tuple(body.code.settled(item) for item in _items(body, node.elts)))
        case ast.List():
            return sequences.as_list(body, *_groups(body, node.elts))
        case ast.GeneratorExp():
            return generator(body, node)
        case ast.ListComp():
            return sequences.as_list(body, generator(body, node))
        case ast.Lambda():
            return inner_function(body, node)
        case ast.Call():
            return _call(body, node)
        case ast.Await(value=ast.Call() as call) if _is_gather(body, call) and awaiting.only_generator(call):
            return awaiting.wait_for_each(body, generator(body, awaiting.only_generator(call)))
        case ast.Await():
            return awaiting.wait(body, body.evaluate(node.value))
        case ast.JoinedStr():
            raise Refusal("an f-string can only be an argument of `print`")
    raise Refusal(
        "a set is supported only after `in`" if isinstance(node, ast.Set) else "this is not supported here"
    )


def passing(body: Body, node: ast.expr) -> Value:
    """A value that is only looked at, so that a list which is written out needs no memory."""
    if isinstance(node, ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return Tuple(tuple(body.code.settled(body.evaluate(item)) for item in node.elts), is_list=True)
    return body.evaluate(node)


def generator(body: Body, node: ast.expr | None) -> Generator:
    assert isinstance(node, ast.GeneratorExp | ast.ListComp)
    return Generator(node, passing(body, node.generators[0].iter))


def inner_function(body: Body, node: ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef) -> Value:
    if body.definition.parent:
        raise Refusal("an inner function or a codelet cannot define another")
    return Static(body.definition.inner(node))


def test(body: Body, node: ast.expr) -> Scalar:
    if not isinstance(node, ast.BoolOp):
        return sequences.truth(body, body.evaluate(node))

    def rest(index: int) -> Value:
        first = body.test(node.values[index])
        if index + 1 == len(node.values):
            return first
        later = partial(rest, index + 1)
        branches = (later, lambda: FALSE) if isinstance(node.op, ast.And) else (lambda: TRUE, later)
        return body.choose(first, *branches)

    return sequences.truth(body, rest(0))


def _logical(body: Body, node: ast.BoolOp, operands: list[ast.expr]) -> Value:
    first = body.code.settled(body.evaluate(operands[0]))
    if len(operands) == 1:
        return first
    later = partial(_logical, body, node, operands[1:])
    branches = (later, lambda: first) if isinstance(node.op, ast.And) else (lambda: first, later)
    return body.choose(sequences.truth(body, first), *branches)


def _is_list(value: Value) -> bool:
    return isinstance(value, List) or (isinstance(value, Tuple) and value.is_list)


def binary(body: Body, symbol: str, a: Value, b: Value) -> Value:
    if symbol == "@":
        return elementwise.product(body, a, b)
    if symbol == "+" and _is_list(a) and _is_list(b):
        return sequences.as_list(body, a, b)
    if symbol == "+" and isinstance(a, Tuple) and isinstance(b, Tuple) and a.is_list == b.is_list:
        return Tuple((*a.items, *b.items))
    if symbol == "*" and (_is_list(a) or _is_list(b)):
        return creation.repeated(body, *((a, b) if _is_list(a) else (b, a)))
    return elementwise.apply(body, partial(arithmetic.binary, symbol), a, b)


def _chain(body: Body, node: ast.Compare, left: Value, index: int) -> Value:
    written, is_last = node.comparators[index], index + 1 == len(node.ops)
    if isinstance(written, ast.Set) and isinstance(node.ops[index], ast.In | ast.NotIn):
        written = ast.copy_location(ast.Tuple(written.elts, ast.Load()), written)
    right = passing(body, written)
    right = right if is_last else body.code.settled(right)
    result = comparisons.compare(body, node.ops[index], left, right)
    if is_last:
        return result
    result = body.code.settled(result)
    return body.choose(
        sequences.truth(body, result), lambda: _chain(body, node, right, index + 1), lambda: result
    )


def indices(body: Body, node: ast.expr) -> list[Index]:
    found: list[Index] = []
    for part in node.elts if isinstance(node, ast.Tuple) else [node]:
        if isinstance(part, ast.Slice):
            ends = (
                NONE if end is None else body.evaluate(end) for end in (part.lower, part.upper, part.step)
            )
            start, stop, step = (
                None if e == NONE else mixing.whole(body.code, e, "a slice's bound") for e in ends
            )
            found.append(Slice(start, stop, step or ONE))
        elif isinstance(part, ast.Constant) and part.value is Ellipsis and part is node:
            found.append(Slice())
        else:
            value = body.evaluate(part)
            spreads = isinstance(value, Tuple) and not value.is_list and part is node
            found += map(body.code.settled, value.items if isinstance(value, Tuple) and spreads else [value])
    return found


def _groups(body: Body, nodes: list[ast.expr]) -> list[Value]:
    """The items of a display, in runs."""
    groups: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            groups.append(passing(body, node.value))
        else:
            earlier = groups.pop() if groups and isinstance(groups[-1], Tuple) else Tuple(())
            groups.append(Tuple((*getattr(earlier, "items", ()), body.code.settled(body.evaluate(node)))))
    return groups


def _items(body: Body, nodes: list[ast.expr], *, reads: bool = False) -> list[Value]:
    items: list[Value] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            items.append(passing(body, node) if reads else body.evaluate(node))
        elif isinstance(value := passing(body, node.value), Tuple):
            items += value.items
        else:
            raise Refusal(f"`*` needs a tuple here, not {describe(value)}")
    return items


def _gathers(subject: object) -> bool:
    return subject is markers.gather or subject is getattr(
        sys.modules.get("asyncio"), "gather", markers.gather
    )


def _is_gather(body: Body, call: ast.Call) -> bool:
    root = call.func
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name) or body.key_of(root.id):
        return False
    is_static = root is call.func or isinstance(body.evaluate(root), Static)
    return is_static and _gathers(getattr(body.evaluate(call.func), "subject", None))


def _call(body: Body, node: ast.Call) -> Value:
    if any(keyword.arg is None for keyword in node.keywords):
        raise Refusal("`**` arguments are not supported")

    def named() -> dict[str, Value]:
        return {str(keyword.arg): body.evaluate(keyword.value) for keyword in node.keywords}

    if isinstance(node.func, ast.Attribute):
        owner = body.evaluate(node.func.value)
        if not isinstance(owner, Static):
            handler = members.method(owner, node.func.attr)
            return library.invoke(handler, node.func.attr, body, [owner, *_items(body, node.args)], named())
    function = body.evaluate(node.func)
    if not isinstance(function, Static):
        raise Refusal(f"{describe(function)} cannot be called")
    subject, name = function.subject, ast.unparse(node.func)
    if subject is print:
        return printing.write(body, node)
    if _gathers(subject):
        if node.keywords:
            raise Refusal("`gather` takes no keyword")
        written = (each.value if isinstance(each, ast.Starred) else each for each in node.args)
        return awaiting.gather(body, [passing(body, each) for each in written])
    if known := library.handler_of(subject):
        reads = any(subject is each for each in _READ_ONLY) or getattr(subject, "__module__", "") == "numpy"
        return library.invoke(known, name, body, _items(body, node.args, reads=reads), named())
    callee = calls.definition_of(body.unit, subject)
    if not callee:
        raise Refusal(f"`{name}` is not supported in compiled code; docs/python-kernels.md lists what is")
    given, keywords = _items(body, node.args), named()
    if not callee.is_procedure:
        return calls.call_helper(body, callee, calls.bound(body, callee, given, keywords))
    if not body.frame:
        return calls.pending(body, callee, calls.bound(body, callee, given, keywords))
    nodes = [*node.args, *(keyword.value for keyword in node.keywords)]
    pairs = zip(nodes, [*given, *keywords.values()], strict=False)
    sliced = [value for written, value in pairs if isinstance(written, ast.Subscript)]
    done = keywords.pop("done", None) or (given.pop() if given and isinstance(given[-1], Slot) else NONE)
    return calls.invoke(
        body, calls.pending(body, callee, calls.bound(body, callee, given, keywords)), done, sliced
    )
