"""Which functions can be inlined, and how their names keep their meaning in the caller."""

from __future__ import annotations

import re
from collections import defaultdict

from demac_compiler.libclang import Kind

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import Opaque, Record
from ...plain import uses
from ..support.rewriting import Change, replacing, require_editable, require_repeatable
from ..support.spelling import Names, renaming, template_parameters, words
from ..support.touches import is_virtual

_UNMOVABLE = frozenset({"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "alloca", "setjmp", "co_return"})


def callee_of(call: Node) -> Node:
    """Raises `RefusedError` if a call's function cannot be inlined there."""

    def refusal(reason: str) -> RefusedError:
        return RefusedError(call.location, f"`{call.name or call.text}` cannot be inlined: {reason}")

    require_editable(call)
    callee = call.definition if call.pointer is None else None
    if call.pointer is not None or (callee is not None and is_virtual(callee)):
        raise refusal("which function it calls is known only when it runs")
    if callee is None or callee.kind != "Function" or callee.body is None or callee.is_implicit:
        raise refusal("the program has no body for it")
    if callee.cursor.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CONVERSION_FUNCTION):
        raise refusal("it is a constructor, a destructor or a conversion")
    if (
        len(call.arguments) != len(callee.parameters)
        or "..." in callee.text[: callee.body.start - callee.start]
    ):
        raise refusal("it takes any number of arguments")
    if _reaches(callee, callee, set()):
        raise refusal("it is recursive")
    if not callee.body.editable or not callee.body.text.startswith("{"):
        raise refusal("a macro writes its body")
    if word := min(words(callee.body.text) & _UNMOVABLE, default=None):
        raise refusal(f"it uses `{word}`")
    if any(True for _ in callee.body.walk("Lambda")):
        raise refusal("it has a lambda")
    require_repeatable(callee.body)
    result = callee.type
    if (
        isinstance(result, Record | Opaque)
        and not callee.cursor.result_type.is_pod()
        and not _is_simple(result)
    ):
        raise refusal("its result has a constructor or a destructor, which would run at other times")
    if word := _redefined(call, callee) or _ambiguous(call, callee):
        raise refusal(f"`{word}` may mean something else where it is called")
    return callee


def free_names(function: Node) -> dict[object, str]:
    """What a function uses from outside it, by keys that outlive a commit."""
    named = (each.target for each in function.walk("Name", "Call") if each.target is not None)
    outside = (each for each in named if not function.contains(each) and not each.is_library)
    return {each.key: each.name for each in outside if each.function is None and _is_named(each)}


def _is_named(declaration: Node) -> bool:
    return declaration.kind != "Lambda" and not declaration.parts.get("is_implicit")


def uncapture(call: Node, callee: Node) -> list[Change]:
    """Renames the caller's variables that would hide something that the callee uses."""
    holder = call.function
    assert holder is not None
    own = {each.name for each in callee.walk("Variable", "Parameter", "Member")}
    needed = {*free_names(callee).values(), *(words(callee.text) - own - {callee.name})}
    needed |= {each.name for each in callee.walk("Name") if each.target and each.target.is_library}
    names, changes = Names(call), []
    for each in holder.walk("Variable", "Parameter", "Typedef", "Record", "Enumerator"):
        scope = next(each.ancestors("Block", "For", "RangeFor", "If", "Function", "Lambda"))
        if each.name not in needed or not scope.contains(call) or each.start > call.start:
            continue
        if not each.is_a("Variable", "Parameter"):
            raise RefusedError(each.location, f"this `{each.name}` would hide what `{callee.name}` uses")
        name = names.fresh(each.name)
        changes += [renaming(each, name), *(replacing(use, name) for use in uses.uses(each))]
    return sorted(set(changes))


def scope_bindings(callee: Node) -> list[str]:
    """Declarations that open its namespaces, and give its templates' parameters their arguments."""
    made: list[str] = []
    spaces: list[str] = []
    used = words(callee.body.text)
    cursor = callee.cursor
    while cursor is not None and not cursor.kind.is_translation_unit():
        if cursor.kind == Kind.NAMESPACE and cursor.spelling.isidentifier() and not cursor.is_anonymous():
            spaces.insert(0, cursor.spelling)
        pattern = cursor.specialized_template
        for place, parameter in enumerate(template_parameters(pattern) if pattern is not None else ()):
            name = parameter.spelling
            if name not in used:
                continue
            kind = cursor.get_template_argument_kind(place).name
            if kind == "TYPE":
                argument = cursor.get_template_argument_type(place).spelling
                made.append(f"using {name} = {argument.replace('(anonymous namespace)::', '')};")
            elif kind == "INTEGRAL":
                value = cursor.get_template_argument_value(place)
                made.append(f"constexpr auto {name} = ({parameter.type.spelling}){value};")
            else:
                raise RefusedError(callee.location, f"the template's `{name}` is not a type or an integer")
        cursor = cursor.semantic_parent
    return [*(f"using namespace ::{'::'.join(spaces[: n + 1])};" for n in range(len(spaces))), *made]


def _is_simple(record: Record | Opaque) -> bool:
    """Whether assigning to a new object does what constructing it would."""
    special = (Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CXX_BASE_SPECIFIER)
    if not isinstance(record, Record) or not record.is_plain:
        return False
    parts = record.raw.get_declaration().get_children()
    return not any(each.kind in special or each.spelling == "operator=" for each in parts)


def _reaches(function: Node, goal: Node, seen: set[Node]) -> bool:
    for call in function.walk("Call"):
        callee = call.definition if call.pointer is None else None
        if callee is goal:
            return True
        if callee is not None and callee not in seen:
            seen.add(callee)
            if _reaches(callee, goal, seen):
                return True
    return False


def _ambiguous(call: Node, callee: Node) -> str | None:
    """A name of the callee's that another file, namespace or class has too."""
    holder = call.function
    assert holder is not None
    if call.unit is not callee.unit:
        theirs = {name: key for key, name in free_names(holder).items()}
        return next((name for key, name in free_names(callee).items() if theirs.get(name, key) != key), None)
    if holder.cursor.semantic_parent == callee.cursor.semantic_parent:
        return None
    used, scopes = words(callee.body.text), defaultdict(set)
    for each in call.unit.module.walk("Variable", "Function", "Typedef", "Record", "Enumerator"):
        is_method = (
            each.cursor.kind in (Kind.CXX_METHOD, Kind.CONSTRUCTOR) and not each.cursor.is_static_method()
        )
        if each.name in used and each.function is None and not is_method:
            scopes[each.name].add(each.cursor.semantic_parent.get_usr())
    return min((name for name, found in scopes.items() if len(found) > 1), default=None)


def _redefined(call: Node, callee: Node) -> str | None:
    """A word of the callee's that a macro or a type gives another meaning at the call."""
    assert call.file is not None and callee.file is not None
    used = words(callee.text)
    texts = {*call.unit.files.values(), *callee.unit.files.values()}
    sources = {text: text.between(0, len(text.data)) for text in texts}
    for source in sources.values():
        for name, body in re.findall(
            r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|.)*)", source, re.MULTILINE
        ):
            used |= words(body) if name in used else set()
    suspects: set[str] = set()
    for text, source in sources.items():
        suspects.update(re.findall(r"#[ \t]*undef[ \t]+(\w+)", source))
        is_common = text.path in call.unit.files and text.path in callee.unit.files
        if text is callee.file and is_common:
            source = text.between(callee.end, call.start if call.file is text else len(text.data))
        if not is_common or text is callee.file or (text is call.file and text is not callee.file):
            suspects.update(re.findall(r"#[ \t]*define[ \t]+(\w+)", source))
    if call.unit is not callee.unit:
        declared = (
            each for unit in (call.unit, callee.unit) for each in unit.module.walk("Typedef", "Record")
        )
        suspects.update(
            each.name
            for each in declared
            if each.file and not (each.file.path in call.unit.files and each.file.path in callee.unit.files)
        )
    return min(used & suspects, default=None)
