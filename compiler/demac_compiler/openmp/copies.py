"""Private copies of variables, and how they begin and end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..frontend.spelling import POINTER, Spelling
from ..frontend.tokens import closer, spell
from ..frontend.variables import Variable
from ..libclang import Kind, TypeKind
from .procedures import flat
from .scope import Binding, Scope
from .sharing import Reduction, Sharing
from .units import Function

_IDENTITIES = {"*": "1", "&&": "1", "&": "~0", "min": "codir_omp_highest({})", "max": "codir_omp_lowest({})"}


def assign(variable: Variable, target: str, source: str) -> str:
    if variable.is_array:
        return f"__builtin_memcpy((void *){target}, (const void *){source}, sizeof {target});"
    if variable.type.kind == TypeKind.RECORD:  # it may have const members
        return f"__builtin_memcpy((void *)&{target}, (const void *)&{source}, sizeof {target});"
    return f"{target} = {source};"


def alignment(function: Function, variable: Variable) -> str:
    """What its declaration says of that, to go before the declaration of a copy."""
    unit, texts = function.unit, []
    for node in variable.node.children if variable.token else ():
        if node.kind == Kind.ALIGNED_ATTR and (start := unit.indices.get(unit.view.at(node.span[0]))):
            end = closer(unit.tokens, start + 1) if unit.tokens[start + 1].text == "(" else start
            text = spell(unit.tokens[start : end + 1])
            texts.append(f"__attribute__(({text})) " if "aligned" in unit.tokens[start].text else f"{text} ")
    return "".join(texts)


def identity(reduction: Reduction, lvalue: str) -> str:
    return f"{lvalue} = {_IDENTITIES.get(reduction.operator, '0').format(lvalue)};"


def combine(reduction: Reduction, total: str, part: str) -> str:
    operator = reduction.operator
    if operator in ("min", "max"):
        return f"if ({part} {'<' if operator == 'min' else '>'} {total}) {total} = {part};"
    return f"{total} = {total} {'+' if operator == '-' else operator} {part};"


def for_each(scope: Scope, length: str, body: Callable[[str], str]) -> str:
    index = scope.fresh("element")
    return f"for (long {index} = 0; {index} < {length}; {index}++) {{ {body(index)} }}"


@dataclass(frozen=True)
class Span:
    """The elements that a reduction covers: `length` of them from `start`, which is element `first`."""

    element: Spelling
    start: str
    first: str
    length: str


def span_of(scope: Scope, reduction: Reduction) -> Span | None:
    """None if the variable is a number."""
    variable, subscripts, text = reduction.variable, reduction.item.subscripts, scope.text(reduction.variable)
    name = reduction.item.base[0]
    if not variable.is_array and not subscripts:
        if variable.is_pointer:
            raise name.error(
                f"a reduction over the pointer `{name.text}` needs a section, `{name.text}[0:n]`"
            )
        return None
    pointer = flat(Spelling(variable.spelling.base, (POINTER, *variable.spelling.layers[1:])))
    element = pointer.element.writable
    first, length, row = ["0"], f"sizeof {text} / sizeof({element.declare()})", text
    counts: list[str] = []
    for subscript in subscripts:
        whole, row = length, f"{row}[0]"
        length = f"(sizeof {row} / sizeof({element.declare()}))"
        start = f"({scope.spell(subscript[0])})" if subscript[0] else "0"
        first.append(f"{start} * {length}")
        if len(subscript) == 2:
            rest = f"({whole} / {length} - {start})"
            counts.append(f"({scope.spell(subscript[1])})" if subscript[1] else rest)
    offset = f"(long)({' + '.join(first)})"
    return Span(
        element,
        f"(({element.pointer.declare()}){text} + {offset})",
        offset,
        f"(long)({' * '.join([*counts, length])})",
    )


def rebound(variable: Variable, spelling: Spelling, address: str) -> Binding:
    """An array or a pointer whose element 0 is at an address."""
    if variable.is_array:
        return Binding(f"(*({spelling.pointer.declare()})({address}))")
    return Binding(f"(({spelling.declare()})({address}))")


@dataclass(frozen=True)
class Copies:
    """`opening` declares them. `last` gives back the `lastprivate` ones, and `closing` the reductions."""

    scope: Scope
    opening: str
    last: str
    closing: str


def private_copies(scope: Scope, data: Sharing, *, keeps_last: bool = False) -> Copies:
    """With `keeps_last`, `last` can follow a loop that had no turns."""
    opening, closing, bindings = list[str](), list[str](), {}
    for variable in (*data.private, *data.firstprivate):
        name = scope.fresh(variable.name)
        bindings[variable] = Binding(name)
        opening.append(
            f"{alignment(scope.function, variable)}{scope.type_of(variable).writable.declare(name)};"
        )
        if variable in data.firstprivate or (keeps_last and variable in data.lastprivate):
            opening.append(assign(variable, name, scope.text(variable)))
    for reduction in data.reductions:
        variable, name = reduction.variable, scope.fresh(reduction.variable.name)
        if span := span_of(scope, reduction):
            bindings[variable] = _reduce_span(scope, reduction, span, opening, closing)
        else:
            bindings[variable] = Binding(name)
            opening.append(f"{variable.spelling.writable.declare(name)}; {identity(reduction, name)}")
            closing.append(combine(reduction, scope.text(variable), name))
    last = (assign(v, scope.text(v), bindings[v].text) for v in data.lastprivate)
    return Copies(scope.bound(bindings), " ".join(opening), " ".join(last), " ".join(closing))


def _reduce_span(
    scope: Scope, reduction: Reduction, span: Span, opening: list[str], closing: list[str]
) -> Binding:
    variable = reduction.variable
    name, first, length, total = (
        scope.fresh(f"{variable.name}_{w}") for w in ("part", "first", "length", "total")
    )
    opening.append(
        f"long {first} = {span.first}, {length} = {span.length};"
        f"{span.element.pointer.declare(total)} = {span.start};"
        f"{span.element.declare(name)}[{length} > 0 ? {length} : 1];"
        + for_each(scope, length, lambda index: identity(reduction, f"{name}[{index}]"))
    )
    closing.append(
        for_each(scope, length, lambda index: combine(reduction, f"{total}[{index}]", f"{name}[{index}]"))
    )
    return rebound(variable, scope.type_of(variable), f"{name} - {first}")
