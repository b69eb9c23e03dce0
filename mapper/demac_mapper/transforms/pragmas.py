"""The transforms that put a pragma on a loop: `unroll` and `openmp`."""

from __future__ import annotations

import re

from ..analyses import dependence
from ..analyses.dependence.results import Reduction
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Array, Integer, Pointer, innermost, is_number, size_of
from ..plain.counting import constant
from ..plain.lowering import lower
from ..plain.tree import Region
from .support.captures import own_variable, parallel_verdict
from .support.headers import has_pragma, steady_header
from .support.rewriting import Rewrite, agreed, apply, attempt, lead_of, one_level, whole_number

MAX_FACTOR = 1 << 16
MAX_THREADS = 4096
MAX_STACK_BYTES = 1 << 20

_UNROLLING = r"(?:unroll|nounroll|GCC\s+unroll|clang\s+loop\s+unroll\w*)\b"
_OPERATORS = {"<": "min", ">": "max"}


def unroll(loop: Node, factor: int | None = None) -> Node:
    """Puts `#pragma unroll` on a loop, in the place of an earlier one. No factor asks for all of it."""
    suffix = "" if factor is None else f" {whole_number('factor', factor, MAX_FACTOR)}"
    with attempt(loop, "Loop") as loop:
        if has_pragma(loop, "omp"):
            raise RefusedError(loop.location, "OpenMP's pragma must stand next to its loop")
        _set_pragma(loop, _UNROLLING, f"unroll{suffix}")
    return loop.current()


def openmp(loop: Node, threads: int | None = None, reorder_floats: bool = False) -> Node:
    """Puts `#pragma omp parallel for` on a parallel loop, with the clauses that its variables need."""
    team = "" if threads is None else f" num_threads({whole_number('threads', threads, MAX_THREADS)})"
    with attempt(loop, "For") as loop:
        if any(not re.match(r"#\s*pragma\s+omp", each) for each in loop.pragmas):
            raise RefusedError(
                loop.location, "OpenMP's pragma must stand next to its loop, and it has another"
            )
        clauses, guard = agreed(loop, lambda each: _clauses(each, reorder_floats))
        is_guarded = has_pragma(loop, "omp")
        _set_pragma(loop, r"omp\b", f"omp parallel for{team}{clauses}")
        if guard is not None and not is_guarded:
            loop.project.commit()
            apply(loop.current(), guard)
    return loop.current()


def _set_pragma(loop: Node, replaces: str, text: str) -> None:
    assert loop.file is not None
    earlier = re.compile(rf"#\s*pragma\s+{replaces}(?:\\\r?\n|[^\n])*\n[ \t]*".encode())
    for found in earlier.finditer(loop.file.data, lead_of(loop), loop.start):
        loop.project.splice(loop, found.start(), found.end(), "")
    loop.instrument("before", f"#pragma {text}")


def _clauses(loop: Node, reorder_floats: bool) -> tuple[str, Rewrite | None]:
    header = steady_header(loop)
    verdict, region = parallel_verdict(loop, reorder_floats), lower(loop)
    assert loop.file is not None
    if loop.file.data[loop.file.next_token(loop.condition.end)] == ord(")"):
        raise RefusedError(loop.location, "OpenMP takes no parentheses around the condition")
    clauses: dict[str, list[str]] = {}
    for each in verdict.privates:
        variable = own_variable(each.variable, region, loop, each.is_array)
        _require_small(variable, size_of(variable.type), loop)
        # With no iterations, `lastprivate` alone would leave it undefined.
        for kind in ("firstprivate(", "lastprivate(") if each.last else ("private(",):
            clauses.setdefault(kind, []).extend([variable.name] * (variable is not header.counter))
    if header.is_live:
        clauses.setdefault("lastprivate(", []).append(header.name)
    for reduction in verdict.reductions:
        operator = _operator(reduction, loop, reorder_floats)
        clauses.setdefault(f"reduction({operator}: ", []).append(_reduced(reduction, region, loop))
    text = "".join(f" {kind}{', '.join(names)})" for kind, names in clauses.items() if names)
    if not header.is_live or header.count:
        return text, None
    otherwise = f"}} else {{\n{one_level(loop)}{header.name} = {header.start.text};\n}}"
    return text, Rewrite((), f"if ({header.enters}) {{", otherwise, depth=1)


def _operator(reduction: Reduction, loop: Node, reorder_floats: bool) -> str:
    name, c_type = reduction.variable.name, reduction.variable.type
    c_type = innermost(c_type.to if isinstance(c_type, Pointer) else c_type)
    if reduction.companions or not is_number(c_type) or reduction.operator in ("fmin", "fmax"):
        raise RefusedError(loop.location, f"OpenMP has no reduction like the one in `{name}`")
    # Threads combine their results in any order, and the least of 0.0 and -0.0 is whichever comes first.
    if not (reorder_floats or (isinstance(c_type, Integer) and reduction.exact)):
        raise RefusedError(
            loop.location, f"`{name}` would be accumulated in another order; see `reorder_floats`"
        )
    return _OPERATORS.get(reduction.operator, reduction.operator)


def _reduced(reduction: Reduction, region: Region, loop: Node) -> str:
    variable = reduction.variable
    if isinstance(variable.type, Array) or not reduction.is_array:
        declaration = own_variable(variable, region, loop, reduction.is_array)
        _require_small(declaration, size_of(declaration.type), loop)
        return declaration.name
    assert isinstance(variable.type, Pointer)
    declaration, section = own_variable(variable, region, loop), dependence.sections(region)[variable]
    extent = section.extent if section.certain and not section.requires else None
    first, length = (constant(extent.first), constant(extent.length)) if extent else (None, None)
    is_known = first is not None and length is not None and first >= 0 and is_number(variable.type.to)
    if not is_known or not length:
        raise RefusedError(
            loop.location, f"each thread needs its own `{variable.name}`, whose size is not known"
        )
    _require_small(declaration, length * (size_of(variable.type.to) or 0), loop)
    return f"{declaration.name}[{first}:{length}]"


def _require_small(variable: Node, size: int | None, loop: Node) -> None:
    if (size or 0) > MAX_STACK_BYTES:
        raise RefusedError(loop.location, f"`{variable.name}` is too large for a copy on each thread's stack")
