"""The rank and the size of an array parameter, from its annotation or from how the function uses it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from . import hints, syntax
from .formulas import value_of
from .hints import ArrayKind
from .source import Definition
from .symbols import Loops, Symbols, Unknown, expression, indices_of, is_full, own_shape

_IN = "in "
_LONG = 1000
"""What stands for every length, to try an index."""
_View = list[int | None]
"""For each axis of an expression, the parameter's axis that it spans, or None if it is only part of one."""


def stated(definition: Definition) -> dict[str, list[ast.expr | None]]:
    """The sizes that annotations give. A name that is no parameter is the size of the first input with it."""
    kinds = {n: k for n, k in hints.parameter_kinds(definition).items() if isinstance(k, ArrayKind)}
    named: dict[str, ast.expr] = {}
    for name, kind in kinds.items():
        for axis, size in enumerate(kind.sizes if kind.access != "out" else ()):
            if isinstance(size, ast.Name) and size.id not in definition.signature.parameters:
                named.setdefault(size.id, expression("{}.shape[{}]", ast.Name(name), axis))

    class Naming(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return named.get(node.id, node)

    return {n: [s and Naming().visit(expression("{}", s)) for s in kind.sizes] for n, kind in kinds.items()}


def _is_from_end(index: ast.expr) -> bool:
    return ast.unparse(index).startswith(("-", "~"))


@dataclass
class Evidence:
    """What the uses of one axis say.

    It `is_open` if they may reach further than they show, and then constants do not settle it. It
    `is_clipped` if slices are meant to pass its end, and `is_unknown` if its apparent size would be wrong.
    """

    sizes: list[ast.expr] = field(default_factory=list)
    slices: list[ast.expr] = field(default_factory=list)
    is_used: bool = False
    is_open: bool = False
    is_clipped: bool = False
    is_unknown: bool = False

    @property
    def size(self) -> ast.expr | None:
        if self.is_unknown or (self.is_open and not syntax.mentioned(self.sizes)):
            return None
        distinct = list({ast.unparse(size): size for size in (*self.sizes, *self.slices)}.values())
        return ast.Call(ast.Name("max"), distinct, []) if distinct[1:] else next(iter(distinct), None)


class Uses:
    """An axis is as long as its greatest index needs. If its indices do not start at zero, or nothing bounds
    them, it is as long as an input's axis that they also index.
    """

    def __init__(self, symbols: Symbols, name: str, callers: tuple[tuple[Definition, str], ...] = ()) -> None:
        self._symbols, self._callers = symbols, (*callers, (symbols.definition, name))
        self._views: dict[str, _View] = {name: [0, 1]}
        self.axes = Evidence(), Evidence()
        if given := stated(symbols.definition).get(name):
            for evidence, size in zip(self.axes, given, strict=False):
                evidence.is_used, evidence.sizes = True, [size] if size else []
            if all(given):
                return
        self._others = dict(self._indexed())
        nodes = syntax.walk(symbols.definition.node.body)
        self._updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
        self._loops_at: dict[ast.AST, Loops] = {}
        self._borrowings: list[tuple[Evidence, list[str], Loops]] = []
        for statement in symbols.definition.node.body:
            self._visit(statement, {})
        for evidence, names, loops in self._borrowings:
            evidence.is_unknown |= not self._keeps_pace(names, loops)

    @property
    def rank(self) -> int:
        return 1 + self.axes[1].is_used

    def _indexed(self) -> Iterator[tuple[str, ast.expr]]:
        """Each index of an input, and each variable in one, with the size of its axis. The first wins."""
        for node in reversed(syntax.own_nodes(self._symbols.definition.node.body)):
            if (
                isinstance(node, ast.Subscript)
                and syntax.mentioned([node.value]) & self._symbols.shapes.keys()
            ):
                with suppress(Unknown):
                    for index, size in zip(
                        indices_of(node), self._symbols.shape(node.value, {}), strict=False
                    ):
                        for name in syntax.mentioned([index]):
                            yield from ((ast.unparse(index), size), (_IN + name, size))

    def _view(self, node: ast.AST) -> _View:
        match node:
            case ast.Name(name):
                return self._views.get(name, [])
            case ast.Subscript(array):
                outer, indices = self._view(array), indices_of(node)
                pairs = zip(outer, indices, strict=False)
                kept = [
                    axis if is_full(index) else None for axis, index in pairs if isinstance(index, ast.Slice)
                ]
                return kept + outer[len(indices) :]
        return []

    def _evidence(self, node: ast.AST) -> list[Evidence]:
        return [Evidence() if axis is None else self.axes[axis] for axis in self._view(node)]

    def _visit(self, node: ast.AST, loops: Loops) -> None:
        views = self._views
        match node:
            case ast.For():
                loops = self._entered(node, loops)
            case ast.GeneratorExp() | ast.ListComp():
                for clause in node.generators:
                    loops = self._entered(clause, loops)
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(int() as axis)):
                self._measured(self._evidence(array)[axis : axis + 1])
            case ast.Assign([ast.Tuple(targets)], ast.Attribute(array, "shape")):
                self._measured(self._evidence(array)[: len(targets)])
            case ast.Call(ast.Name("len"), [array]) | ast.Attribute(array, "size"):
                self._measured(self._evidence(array)[:1])
            case ast.Assign([ast.Name(name)], value) if self._view(value) and name in self._symbols.values:
                self._views[name] = self._view(value)
            case ast.Assign([ast.Subscript() as target], value) | ast.AugAssign(target, _, value):
                with suppress(Unknown):
                    self._fill_rest(target, value, loops)
                with suppress(Unknown):
                    for evidence, size in zip(
                        self._evidence(target), self._symbols.shape(value, loops), strict=False
                    ):
                        evidence.is_used = True
                        evidence.sizes.append(size)
            case ast.Subscript(array):
                self._loops_at[node] = loops
                writes = isinstance(node.ctx, ast.Store) and node not in self._updated
                for evidence, index in zip(self._evidence(array), indices_of(node), strict=False):
                    self._index(evidence, index, loops, writes)
            case ast.While(ast.Compare(ast.Name(name), [ast.Lt() | ast.LtE() as order], [stop])):
                stop = stop if isinstance(order, ast.Lt) else expression("{} + 1", stop)
                loops = {**loops, name: (self._symbols.firsts.get(name, ast.Constant(None)), stop, None)}
            case ast.Call(function) if callee := self._symbols.find(self._symbols.subject(function)):
                with suppress(Unknown):
                    self._call(callee, node, loops)
        for child in ast.iter_child_nodes(node):
            self._visit(child, loops)
        if isinstance(node, ast.For | ast.GeneratorExp | ast.ListComp):
            self._views = views

    def _fill_rest(self, target: ast.expr, value: ast.expr, loops: Loops) -> None:
        """`out[first:] = value`."""
        match target:
            case ast.Subscript(array, ast.Slice(ast.expr() as first, None, None)):
                shape, is_back = self._symbols.shape(value, loops), isinstance(first, ast.UnaryOp)
                if not is_back and len(shape) == 1 and not self.axes[1].is_used:
                    for evidence in self._evidence(array)[:1]:
                        evidence.sizes.append(
                            expression("{} + {}", self._symbols.bound(first, loops), shape[0])
                        )

    @staticmethod
    def _measured(axes: list[Evidence]) -> None:
        for evidence in axes:
            evidence.is_used = evidence.is_open = True

    def _entered(self, loop: ast.For | ast.comprehension, loops: Loops) -> Loops:
        target, source = loop.target, loop.iter
        inner = {name: ends for name, ends in loops.items() if name not in syntax.mentioned([target])}
        if isinstance(source, ast.Call) and ast.unparse(source.func) == "reversed" and source.args:
            source = source.args[0]
        match target, source:
            case ast.Name(name), ast.Call(ast.Name("range"), [_, *_] as ends):
                full = [ast.Constant(0), *ends] if len(ends) == 1 else ends
                inner[name] = full[0], full[1], full[2] if full[2:] else None
            case ast.Tuple([ast.Name(name), row]), ast.Call(ast.Name("enumerate"), [array], []):
                first = array.args[0] if ast.unparse(array).startswith("zip(") else array  # type: ignore[attr-defined]
                inner[name] = ast.Constant(0), expression("len({})", first), None
                target, source = row, array
        if isinstance(target, ast.Name) and self._view(source):
            self._measured(self._evidence(source)[:1])
            self._views = {**self._views, target.id: self._view(source)[1:]}
        return inner

    def _index(self, evidence: Evidence, index: ast.expr, loops: Loops, writes: bool) -> None:
        evidence.is_used = True
        if is_full(index) or (value_of(index) or 0) < 0:
            return
        alike = self._others.get(ast.unparse(index))
        if isinstance(index, ast.Slice):
            self._slice(evidence, index, loops, alike)
            return
        varying = sorted(syntax.mentioned([index]) & loops.keys())
        related = next((self._others[_IN + name] for name in varying if _IN + name in self._others), None)
        try:
            least, most = (self._symbols.bound(index, loops, upper=upper) for upper in (False, True))
            if (value_of(most) or 0) < 0:
                raise Unknown
        except Unknown:
            is_relative = self._is_relative(index, loops) or _is_from_end(index)
            size = alike or (related if is_relative else None)
            evidence.sizes += [size] if size else []
            evidence.is_open |= is_relative or (writes and not size)
            self._borrowings += [(evidence, varying, loops)] if size and is_relative else []
            return
        evidence.sizes.append(expression("{} + 1", most))
        if value_of(least) != 0 and (size := alike or (related if isinstance(index, ast.Name) else None)):
            evidence.sizes.append(size)

    def _slice(self, evidence: Evidence, part: ast.Slice, loops: Loops, alike: ast.expr | None) -> None:
        """A loop that steps through slices ends where the array does."""
        ends = loops.get(getattr(part.lower, "id", ""))
        evidence.is_open |= not part.upper or isinstance(part.upper, ast.UnaryOp)
        if not alike and part.lower and ast.unparse(part) == "{0}:{0} + 1".format(ast.unparse(part.lower)):
            self._index(evidence, part.lower, loops, writes=True)
            return
        evidence.is_clipped |= bool(alike or (ends and ends[2]))
        if alike:
            evidence.sizes.append(alike)
        elif part.upper:
            try:
                evidence.slices.append(
                    self._symbols.bound(ends[1] if ends and ends[2] else part.upper, loops)
                )
            except Unknown:
                evidence.is_open = True

    def _keeps_pace(self, names: list[str], loops: Loops) -> bool:
        """Whether loops over the array's length would cover inputs of that length, and not overrun them."""
        own = {name: own_shape(name, 2) for name, view in self._views.items() if view}
        symbols = Symbols(self._symbols.definition, own | dict(self._symbols.shapes), self._symbols.find)
        reaches, misfits = [], False
        for node, is_sure in syntax.subscripts(symbols.definition.node.body):
            if syntax.subscripted(node) not in self._symbols.shapes:
                continue
            for index in indices_of(node):
                stop = getattr(index, "upper", None)
                end = expression("{} - 1", stop) if stop else index
                if syntax.mentioned([end]).isdisjoint(names) or not self._is_relative(end, loops):
                    continue
                with suppress(Unknown):
                    around = self._loops_at.get(node, loops)
                    ends = [value_of(symbols.bound(end, around, upper=up), _LONG) for up in (False, True)]
                    if ends[0] is not None and ends[1] is not None:
                        reaches.append(ends[1] - ends[0])
                        is_later = ends[1] < 0 and not _is_from_end(end)  # as `b[i - len(a)]` is
                        misfits |= ends[1] >= _LONG if is_sure else is_later
        return not misfits and (not reaches or max(reaches) > 0.9 * _LONG)

    def _is_relative(self, index: ast.expr, loops: Loops) -> bool:
        """Whether an index comes from the array's own length."""
        names = syntax.mentioned([index])
        for name in (pending := list(names)):
            sources = [*filter(None, loops.get(name, ())), *filter(None, [self._symbols.values.get(name)])]
            pending += syntax.mentioned(sources) - set(pending)
        return not self._views.keys().isdisjoint(pending)

    def _call(self, callee: Definition, call: ast.Call, loops: Loops) -> None:
        other, arguments = self._symbols.entered(callee, call, loops)
        for name, argument in arguments.items():
            if not self._view(argument) or (callee, name) in self._callers:
                continue
            for mine, theirs in zip(
                self._evidence(argument), Uses(other, name, self._callers).axes, strict=False
            ):
                mine.is_used |= theirs.is_used
                mine.is_open |= theirs.is_open
                mine.is_clipped |= theirs.is_clipped
                mine.is_unknown |= theirs.is_unknown
                try:
                    mine.sizes += [self._symbols.substituted(size, arguments, loops) for size in theirs.sizes]
                    mine.slices += [
                        self._symbols.substituted(size, arguments, loops) for size in theirs.slices
                    ]
                except Unknown:
                    mine.is_open = True
