"""Turns OpenMP, and ordinary functions as entries, into procedures that wait. docs/compiler.md says how."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from demac_runtime.errors import ArgumentError, Location, listing, suggest

from ..analysis.values import holds
from ..diagnostics import source_error
from ..frontend.expansion import Expanded
from ..libclang import FUNCTIONS, TypeKind
from . import entries, generator
from .hoisting import hoisted
from .leniency import lenient
from .reach import Reach
from .units import Function, Unit


@dataclass(frozen=True)
class Converted:
    """`functions` can be entries, and `roots` are those that a user who names none may mean."""

    sources: list[Expanded]
    functions: tuple[str, ...]
    roots: tuple[str, ...]
    warnings: tuple[str, ...]


def convert(
    sources: Sequence[Expanded], procedures: Collection[str], entry: str | None, flags: Sequence[str]
) -> Converted:
    """`procedures` are those written as such. If there are none, `entry` is as `Sources` has it."""
    units = [Unit(lenient(source, is_codelet_c=bool(procedures)), procedures, flags) for source in sources]
    reach = Reach(units)
    moving = [
        f
        for f in reach.functions
        if f in reach.opens or f in reach.spawns or f.constructs or f.name == "main"
    ]
    prepared = [hoisted(unit, [function for function in moving if function.unit is unit]) for unit in units]
    if any(prepared):
        units = [
            Unit(new, procedures, flags) if new else unit for new, unit in zip(prepared, units, strict=True)
        ]
        reach = Reach(units)
    for function in reach.functions:
        generator.check(function)

    named = {entries.name_of(f): f for f in sorted(reach.functions, key=lambda function: function.is_shared)}
    able = {name: function for name, function in named.items() if _can_be_entry(function)}
    roots = _roots(reach, able)
    chosen = [entry] if entry in named else [] if procedures else _choose(entry, able, roots, sources[0].file)
    writer = generator.Generator(units, reach, [*procedures, *named])
    for name in chosen:
        entries.add(writer, named[name])
    return Converted([writer.source(unit) for unit in units], tuple(named), roots, tuple(_warnings(reach)))


def _can_be_entry(function: Function) -> bool:
    """Whether users could give all its arguments, and take its result."""
    types = [] if function.result is None else [function.result]
    for variable in function.variables.parameters:
        own = variable.type
        types.append(own.get_pointee() if own.kind == TypeKind.POINTER else own)
    is_plain = not any(holds(each) or each.get_canonical().kind in FUNCTIONS for each in types)
    return function.name == "main" or (is_plain and not function.is_variadic)


def _roots(reach: Reach, able: dict[str, Function]) -> tuple[str, ...]:
    if "main" in able:
        return ("main",)
    called = {
        callee
        for function in reach.functions
        for callee in reach.named_by(function)
        if callee is not function
    }
    uncalled = [name for name, function in able.items() if function not in called] or list(able)
    return tuple([name for name in uncalled if able[name].is_shared] or uncalled)


def _choose(entry: str | None, able: Collection[str], roots: Sequence[str], file: str) -> list[str]:
    if not able:
        raise source_error(
            Location(file, 1),
            "the program has nothing to run: no `main`, no threaded procedure (`#pragma codir tp`), "
            "and no function that takes only numbers, structs and arrays of them",
        )
    if entry:
        raise ArgumentError(
            f"there is no function `{entry}`; there are {listing(list(able))}.{suggest(entry, able)}"
        )
    if entry is not None and len(roots) > 1:
        raise ArgumentError(f"name the entry: it could be {listing(roots)}")
    return list(able if entry is None and "main" not in able else roots)


def _warnings(reach: Reach) -> Iterator[str]:
    parallel = reach.opens | reach.spawns
    for function, token in reach.pointed_to.items():
        if function in parallel:
            yield _warning(
                token.location, f"a call of `{function.name}` through a pointer runs on one thread"
            )
    variables = (v for function in reach.functions for v in function.variables.all) if parallel else ()
    for token in dict.fromkeys(v.token for v in variables if v.token and v.node.cursor.tls_kind.value):
        cause = "has a copy for each core, and an OpenMP thread may change cores whenever it waits"
        yield _warning(token.location, f"this thread-local variable {cause}")
    for function in filter(reach.needs_a_stack, reach.functions):
        kinds = {construct.kind for construct in function.all_constructs} - {
            "atomic",
            "critical",
            "simd",
            "flush",
        }
        if kinds or not parallel.isdisjoint(reach.named_by(function)):
            cause = "uses `...`, `setjmp`, `cleanup` or a computed `goto`, so it runs on one thread"
            yield _warning(function.token.location, f"`{function.name}` {cause}")


def _warning(location: Location, text: str) -> str:
    return str(source_error(location, f"warning: {text}"))
