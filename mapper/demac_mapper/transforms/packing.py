"""`pack`: a function takes an array in words of several elements, and its callers go through an adapter."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from demac_runtime.errors import RequestError, suggest

from ..analyses import dependence
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.texts import indented
from ..meta.types import Integer, Pointer, Void, is_number, size_of
from ..plain import uses
from ..plain.counting import constant
from ..plain.lowering import lower
from .pragmas import unroll
from .support.captures import array_named, require_apart
from .support.headers import try_header
from .support.rewriting import (
    Change,
    Rewrite,
    apply,
    attempt,
    indent_of,
    put_before,
    render,
    replacing,
    whole_number,
)
from .support.spelling import Names, declarator, integer_type, renaming, users_text
from .support.touches import may_write, targets

MAX_WORD_BYTES = 64

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class _Section:
    """The elements that the adapter copies, as text over the function's parameters."""

    first: str
    length: str


def pack(function: Node, parameter: Node | str, factor: int, *, length: int | str | None = None) -> Node:
    """Makes `NAME_packed`, which takes `factor` elements of a pointer parameter in each word, and gives it.

    `NAME` becomes an adapter that packs and unpacks for the callers. `length`, a number or an expression of
    the parameters, is the caller's word for the size of an array whose section cannot be worked out.
    """
    if whole_number("factor", factor, MAX_WORD_BYTES) & (factor - 1) or factor == 1:
        raise RequestError(f"`factor` must be a power of two from 2, not {factor}")
    with attempt(function, "Function") as function:
        function = function.definition or function
        array = _parameter(function, parameter)
        _check(function, array, factor)
        accesses = _accesses(array)
        section = _section(function, array, length)
        name = _rewrite(function, array, accesses, factor, section)
        function.project.commit()
        for loop in _stepping_loops(accesses):
            unroll(loop, factor)
    return function.project.function(name)


def _parameter(function: Node, parameter: Node | str) -> Node:
    name = parameter.name if isinstance(parameter, Node) else parameter
    named = {each.name: each for each in function.parameters}
    if name not in named:
        raise RefusedError(
            function.location, f"it has no parameter `{name}`.{suggest(str(name), list(named))}"
        )
    return named[name]


def _check(function: Node, array: Node, factor: int) -> None:
    def refusal(reason: str) -> RefusedError:
        return RefusedError(function.location, f"`{array.name}` cannot be packed: {reason}")

    if function.body is None or function.is_template or function.cursor.kind.name != "FUNCTION_DECL":
        raise refusal("its function is a member or a template, or has no body")
    if function.pragmas:
        raise refusal("its function's pragma is about the interface that it has")
    head = function.text[: function.body.start - function.start]
    if "..." in head or not all(each.name and each.editable for each in function.parameters):
        raise refusal("a parameter has no name, or a macro hides it")
    if not isinstance(array.type, Pointer) or not is_number(array.type.to) or array.type.to.volatile:
        raise refusal("it does not point to numbers")
    if (size_of(array.type.to) or 0) * factor > MAX_WORD_BYTES:
        raise refusal(f"a word would have more than {MAX_WORD_BYTES} bytes")
    if any(each.target and each.target.key == function.key for each in function.walk("Call")):
        raise refusal("its function is recursive")


def _accesses(array: Node) -> list[Node]:
    found = []
    for mention in uses.uses(array):
        access = mention.parent
        if access is not None and access.kind == "Cast" and isinstance(access.type, Void):
            continue
        if (
            access is None
            or access.kind != "Index"
            or access.base is not mention
            or (uses.escapes(access) and _is_kept(access))
        ):
            raise RefusedError(mention.location, f"`{array.name}` is used other than for one element")
        found.append(access)
    if not found:
        raise RefusedError(array.location, f"`{array.name}` is not used")
    return found


def _is_kept(access: Node) -> bool:
    return may_write(access) and not uses.is_assigned(access)


def _section(function: Node, array: Node, length: int | str | None) -> _Section:
    region = lower(function.body)
    variable = array_named(array.name, region, function.body)
    require_apart(variable, region, function.body)
    if length is not None:
        return _Section("0", str(length))
    section = dependence.sections(region)[variable]
    if section.extent is None or not section.certain or section.requires:
        why = section.why or "they depend on data, or a subscript may wrap around"
        raise RefusedError(
            array.location, f"the elements of `{array.name}` are not known, so give a `length`: {why}"
        )
    first = constant(section.extent.first)
    return _Section(
        users_text(section.extent.first, function) if first is None else str(first),
        users_text(section.extent.length, function),
    )


def _rewrite(function: Node, array: Node, accesses: list[Node], factor: int, section: _Section) -> str:
    assert isinstance(array.type, Pointer) and function.file is not None
    element, names = array.type.to, Names(function)
    is_written = any(map(may_write, accesses))
    bits = 8 * (size_of(element) or 0)
    is_shifted = isinstance(element, Integer) and element.bits > 1 and not is_written and bits * factor <= 64
    stem = f"{function.name}_{array.name}"
    fields = {
        "element": declarator(accesses[0], mutable=True),
        "word": names.fresh(f"{stem}_word"),
        "accessor": names.fresh(f"{stem}_at"),
        "const": "const " * (not is_written),
        "factor": factor,
        "shift": factor.bit_length() - 1,
        "mask": factor - 1,
        "bits": bits,
        "container": integer_type(Integer(bits * factor, False)) if is_shifted else "",
        "first": section.first,
        "length": section.length,
        "array": array.name,
        **{
            each: names.fresh(each)
            for each in ("words", "index", "start", "count", "skipped", "buffer", "result")
        },
    }
    name = names.fresh(f"{function.name}_packed")
    put_before(function, _filled("word.c.in" if is_shifted else "record.c.in", fields))

    restrict = "__restrict " * array.type.restrict
    changes = [
        renaming(function, name),
        replacing(array, f"{fields['const']}{fields['word']} *{restrict}{array.name}"),
    ]
    for access in accesses:
        opening = f"{fields['accessor']}({array.name}, " + "(" * (access.index.operator == ",")
        closing = ")" * (1 + (access.index.operator == ","))
        gaps = [
            function.file.between(*gap)
            for gap in ((access.base.end, access.index.start), (access.index.end, access.end))
        ]
        if not access.editable or "[" not in gaps[0] or not gaps[1].endswith("]"):
            raise RefusedError(access.location, f"a macro hides this use of `{array.name}`")
        changes.append(
            Change(access.start, access.base.end + gaps[0].index("[") + 1, "(*" * (not is_shifted) + opening)
        )
        changes.append(Change(access.end - 1, access.end, closing + ")" * (not is_shifted)))
    apply(function, Rewrite(tuple(changes)))

    arguments = [
        f"{fields['buffer']} + {fields['skipped']}" if each is array else each.name
        for each in function.parameters
    ]
    call = f"{name}({', '.join(arguments)});"
    has_result = not isinstance(function.type, Void)
    result = declarator(function, str(fields["result"]), function.cursor.result_type) if has_result else ""
    fields |= {
        "head": render(function, span=(function.start, function.body.start)).strip(),
        "call": f"{result} = " * has_result + call,
        "unpack": _filled("unpack.c.in", fields) * is_written,
        "return": f"return {fields['result']};" * has_result,
    }
    adapter = re.sub(r"\n +(?=\n)", "", _filled("adapter.c.in", fields))
    function.project.splice(
        function, function.end, function.end, indented(f"\n\n{adapter}", indent_of(function))
    )
    return name


def _filled(name: str, fields: dict[str, object]) -> str:
    return Template((_TEMPLATES / name).read_text()).substitute(fields).rstrip("\n")


def _stepping_loops(accesses: list[Node]) -> list[Node]:
    """The innermost loops through the array. Once unrolled, they read a word once for all its elements."""
    loops = []
    for access in accesses:
        loop = next(access.ancestors("Loop"), None)
        header = try_header(loop) if loop is not None and loop.is_innermost and not loop.pragmas else None
        if header is not None and abs(header.step) == 1 and header.counter in targets([access.index]):
            loops.append(header.loop)
    return list(dict.fromkeys(loops))
