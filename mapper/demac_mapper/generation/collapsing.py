"""Two parallel loops as one, so that a short outer loop still gives every core its share."""

from __future__ import annotations

from dataclasses import replace

from ..analyses import dependence
from ..meta.types import BOOL, INT, INT64, Type
from ..plain import tree
from ..plain.counting import Counted, counted, jumps
from ..plain.effects import named
from ..plain.expressions import converted
from ..plain.tree import Expression, Loop, Variable, use
from .kernel import Kernel
from .pieces import Range, made_up


def inner_loop(kernel: Kernel) -> Loop | None:
    """The loop that is all of a kernel's body, if the two can be collapsed."""
    outer, span = kernel.body[-1], kernel.range
    if (
        span is None
        or span.start
        or kernel.final_counter
        or kernel.stages
        or kernel.is_task
        or not isinstance(outer, Loop)
    ):
        return None
    loops = [
        each for each in outer.body.statements if not (isinstance(each, tree.Declare) and each.value is None)
    ]
    inner = loops[0] if len(loops) == 1 and isinstance(loops[0], Loop) else None
    found = counted(inner) if inner else None
    if (
        inner is None
        or inner.origin is None
        or found is None
        or any(not isinstance(j, tree.Continue) for j in jumps(inner))
    ):
        return None
    for each in (span.counted, found):
        is_plain = all(_is_arithmetic(bound, kernel) for bound in (each.start, each.bound))
        if each.step != 1 or each.counter.type != INT or each.bound.type != INT or not is_plain:
            return None
    verdict, whole = dependence.parallel_loop(inner.origin, reorder_floats=True), kernel.verdict
    reduced = {each.variable.name for each in whole.reductions}
    has_own = any(each.variable.name not in reduced for each in verdict.reductions)
    has_lasts = any(each.last or each.is_array for each in (*verdict.privates, *whole.privates))
    is_live = found.counter in kernel.cells
    is_free = verdict.parallel or (verdict.conditional and not verdict.requires)
    return inner if is_free and not (has_own or has_lasts or is_live) else None


def _is_arithmetic(bound: Expression, kernel: Kernel) -> bool:
    """Whether it can be worked out anywhere, even if the outer loop has no iterations."""
    is_safe = all(
        isinstance(each, tree.Constant | tree.Use | tree.Cast)
        or getattr(each, "operator", "/") in ("+", "-", "*")
        for each in tree.walk(bound)
    )
    return is_safe and set(named(bound)) <= set(kernel.values)


def collapsed(kernel: Kernel) -> Kernel | None:
    """A piece is then a range of pairs. It starts and ends in the middle of a row."""
    inner, outer = inner_loop(kernel), kernel.body[-1]
    across = counted(inner) if inner else None
    if inner is None or across is None or kernel.range is None or not isinstance(outer, Loop):
        return None
    down = kernel.range.counted
    first, last = made_up("first", INT64, outer), made_up("last", INT64, outer)
    width, left, begin, end = (
        Variable("width", INT),
        Variable("left", INT64),
        Variable("begin", INT),
        Variable("end", INT),
    )
    row = converted(_binary(INT64, "/", use(first), use(width)), INT)
    room = _binary(INT, "-", use(width), use(begin))
    reach = tree.Conditional(
        INT,
        _binary(BOOL, "<", use(left), room),
        converted(_binary(INT64, "+", use(begin), use(left)), INT),
        use(width),
    )
    columns = replace(
        inner,
        init=(tree.Declare(across.counter, _offset(across.start, use(begin))),),
        condition=_binary(BOOL, "<", use(across.counter), _offset(across.start, use(end))),
    )
    statements = (
        *(each for each in outer.body.statements if each is not inner and across.counter not in named(each)),
        tree.Declare(end, reach),
        columns,
        tree.Evaluate(tree.Assign(INT64, "-=", use(left), _binary(INT, "-", use(end), use(begin)))),
        tree.Evaluate(tree.Assign(INT, "=", use(begin), _ZERO)),
    )
    skipped = Variable("rows", INT)
    body = (
        *kernel.body[:-1],
        tree.Declare(width, _trips(across)),
        tree.Declare(skipped, row),
        tree.Declare(
            begin, _binary(INT64, "-", use(first), _binary(INT64, "*", _wide(use(skipped)), use(width)))
        ),
        tree.Declare(left, _binary(INT64, "-", use(last), use(first))),
        replace(
            outer,
            init=(tree.Declare(down.counter, _offset(down.start, use(skipped))),),
            condition=_binary(BOOL, ">", use(left), _ZERO),
            body=replace(outer.body, statements=statements),
        ),
    )
    pairs = _binary(INT64, "*", _wide(_trips(down)), _trips(across))
    span = Range(Counted(Variable("pair", INT64), _ZERO, "<", pairs, 1), first, last, None)
    return replace(kernel, range=span, body=body)


_ZERO = tree.Constant(INT, 0)


def _binary(c_type: Type, operator: str, left: Expression, right: Expression) -> Expression:
    return tree.Binary(c_type, operator, left, right)


def _wide(value: Expression) -> Expression:
    return tree.Cast(INT64, value)


def _offset(start: Expression, more: Expression) -> Expression:
    return more if tree.same(tree.bare(start), _ZERO) else _binary(INT, "+", start, more)


def _trips(loop: Counted) -> Expression:
    count = (
        loop.bound if tree.same(tree.bare(loop.start), _ZERO) else _binary(INT, "-", loop.bound, loop.start)
    )
    count = _binary(INT, "+", count, tree.Constant(INT, 1)) if loop.comparison == "<=" else count
    return tree.Conditional(INT, _binary(BOOL, ">", count, _ZERO), count, _ZERO)
