"""What can be told from a function's syntax alone: its names, and the constructs that are never supported."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from inspect import Parameter, Signature
from typing import Any

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_UNSUPPORTED = {
    "Try": "`try` is not supported: an exception ends the run",
    "TryStar": "`try` is not supported: an exception ends the run",
    "With": "`with` is not supported",
    "AsyncWith": "`async with` is not supported",
    "AsyncFor": "`async for` is not supported; `await` inside a plain `for` is",
    "ClassDef": "a class is not supported",
    "Global": "`global` is not supported: a module's variables are constants here, so pass an array",
    "Delete": "`del` is not supported",
    "Match": "`match` is not supported; use `if` and `elif`",
    "Import": "an `import` belongs at the top of the module, not in a compiled function",
    "ImportFrom": "an `import` belongs at the top of the module, not in a compiled function",
    "Yield": "`yield` is not supported; return a list, or fill an array",
    "YieldFrom": "`yield` is not supported; return a list, or fill an array",
    "Dict": "a dict is not supported",
    "DictComp": "a dict is not supported",
    "SetComp": "a set is not supported",
}


def first_unsupported(function: FunctionNode) -> tuple[ast.AST, str] | None:
    if starred := function.args.vararg or function.args.kwarg:
        return starred, "`*` and `**` parameters are not supported"
    found: list[Any] = [node for node in walk(function.body) if type(node).__name__ in _UNSUPPORTED]
    first = min(found, key=lambda node: (node.lineno, node.col_offset), default=None)
    return (first, _UNSUPPORTED[type(first).__name__]) if first else None


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, including those of inner functions."""
    return (each for node in nodes for each in ast.walk(node))


def own_nodes(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    """Every node that is not inside an inner function."""
    found = list(nodes)
    for node in found:
        found += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
    return found


def assigned(nodes: Iterable[ast.AST]) -> list[str]:
    """The variables that code binds. A comprehension's are its own."""
    own = own_nodes(nodes)
    private = set(walk(node.target for node in own if isinstance(node, ast.comprehension)))
    names = [n.id for n in own if isinstance(n, ast.Name) and type(n.ctx) is ast.Store and n not in private]
    return list(dict.fromkeys([*names, *(node.name for node in own if isinstance(node, FunctionNode))]))


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in walk(nodes) if isinstance(node, ast.Name)}


def nonlocals(function: FunctionNode) -> list[str]:
    return [name for node in walk(function.body) if isinstance(node, ast.Nonlocal) for name in node.names]


def returns_values(function: FunctionNode) -> bool:
    values = (node.value for node in own_nodes(function.body) if isinstance(node, ast.Return) and node.value)
    return any(ast.unparse(value) != "None" for value in values)


def parameters(function: FunctionNode) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def local_names(function: FunctionNode) -> frozenset[str]:
    own = (name for node in own_nodes(function.body) if isinstance(node, ast.Nonlocal) for name in node.names)
    return frozenset([*assigned(function.body), *(each.arg for each in parameters(function))]) - set(own)


def captures(inner: FunctionNode, outer: FunctionNode) -> tuple[str, ...]:
    siblings = [node for node in own_nodes(outer.body) if isinstance(node, FunctionNode)]
    found, pending = set[str](), [inner]
    for function in pending:
        new = (mentioned(function.body) - local_names(function) - found) & local_names(outer)
        found |= new
        pending += [sibling for sibling in siblings if sibling.name in new]
        for node in own_nodes(outer.body):
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
                pending += [as_function(node.value)] * bool(new & mentioned(node.targets))
    return tuple(sorted(found))


def as_function(node: FunctionNode | ast.Lambda) -> FunctionNode:
    if not isinstance(node, ast.Lambda):
        return node
    fields: Any = {"name": "lambda", "args": node.args, "decorator_list": [], "returns": None}
    body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(ast.FunctionDef(body=body, **fields), node)


def signature(function: FunctionNode) -> Signature:
    given = function.args
    kinds: list[Any] = [Parameter.POSITIONAL_ONLY] * len(given.posonlyargs)
    kinds += [Parameter.POSITIONAL_OR_KEYWORD] * len(given.args)
    defaults = [*[None] * (len(kinds) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    kinds += [Parameter.KEYWORD_ONLY] * len(given.kwonlyargs)
    empty = Parameter.empty
    return Signature(
        [
            Parameter(each.arg, kind, default=default or empty, annotation=each.annotation or empty)
            for each, kind, default in zip(parameters(function), kinds, defaults, strict=True)
        ],
        return_annotation=function.returns or empty,
    )


def is_only_read(name: str, function: FunctionNode) -> bool:
    """Whether a variable is assigned once, and then only indexed, unpacked, measured or looped over."""
    harmless: set[ast.AST] = set()
    for node in walk(function.body):
        match node:
            case ast.Subscript(value=used, ctx=ast.Load()) | ast.Starred(value=used):
                harmless.add(used)
            case ast.For(iter=used) | ast.comprehension(iter=used) | ast.Call(ast.Name("len"), [used]):
                harmless.add(used)
    uses = [node for node in walk(function.body) if isinstance(node, ast.Name) and node.id == name]
    return sum(use not in harmless for use in uses) == 1


def subscripts(nodes: Iterable[ast.AST], *, is_sure: bool = True) -> Iterator[tuple[ast.Subscript, bool]]:
    """Each subscript, and whether no condition around it or before it could keep it from being evaluated."""
    for node in nodes:
        if isinstance(node, ast.Subscript):
            yield node, is_sure
        clauses = getattr(node, "generators", ())
        chooses = isinstance(node, ast.If | ast.IfExp | ast.BoolOp) or any(each.ifs for each in clauses)
        yield from subscripts(ast.iter_child_nodes(node), is_sure=is_sure and not chooses)
        if isinstance(node, ast.If):
            is_sure &= not any(isinstance(each, ast.Continue | ast.Break) for each in ast.walk(node))


def subscripted(node: ast.expr) -> str:
    """The variable that `a[i][j]` starts from, or nothing."""
    return subscripted(node.value) if isinstance(node, ast.Subscript) else getattr(node, "id", "")
