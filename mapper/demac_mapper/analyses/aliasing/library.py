"""What the C and C++ libraries do with pointers. All that is given to any other function escapes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...meta.nodes import Node
from ...meta.types import (
    Array,
    Opaque,
    Pointer,
    Record,
    Reference,
    Type,
    Vector,
    convert,
    is_number,
    referent,
)
from . import objects
from .locations import ELEMENTS, NULL, UNKNOWN, Location, at

if TYPE_CHECKING:
    from .expressions import Evaluator

Locations = set[Location]

_MALLOC = {"malloc", "calloc", "realloc", "aligned_alloc", "memalign", "valloc", "strdup", "strndup"}
# These keep no pointer. Each letter is an argument, and the last goes for the rest: `R` is read, `W` is
# written, and `r` is read as bytes that may come back as a pointer.
_TRANSIENT = {
    name: roles
    for roles, names in {
        "R": "printf fprintf puts fputs perror strlen strcmp strncmp memcmp atoi atol atoll atof fopen "
        "__assert_fail strchr strrchr strstr memchr getenv",
        "-": "free fclose fflush fputc putc fgetc getc feof ferror fseek ftell rewind prefetch "
        "assume_aligned",
        "WR": "sprintf snprintf strcpy strncpy fgets fread",
        "RW": "scanf",
        "RRW": "fscanf sscanf",
        "-W": "clock_gettime read frexp frexpf modf modff",
        "W": "time gettimeofday",
        "r-": "fwrite",
    }.items()
    for name in names.split()
}
_RETURN_THEIR_FIRST = {
    "strchr",
    "strrchr",
    "strstr",
    "memchr",
    "strcpy",
    "strncpy",
    "fgets",
    "assume_aligned",
}
_VIEWS = {"data", "begin", "end", "cbegin", "cend", "rbegin", "rend", "at", "front", "back", "operator[]"}
_QUESTIONS = {"size", "empty", "capacity", "max_size", "reserve", "shrink_to_fit"}
_OWNERS = re.compile(r"std::(unique|shared)_ptr<(\w| )+(\[\])?>")


def call(run: Evaluator, node: Node, into: Locations | None, callee: Node | None = None) -> Locations:
    callee = callee or node.target
    assert callee is not None
    name, receiver = callee.name.removeprefix("__builtin_"), node.receiver
    is_constructor = callee.cursor.kind.name == "CONSTRUCTOR"
    is_std = callee.is_library and callee.cursor.linkage.name != "NO_LINKAGE"
    owner = node.type if is_constructor else receiver.type if receiver else None
    owner = owner.to if isinstance(owner, Pointer) else owner
    found = None
    if owner is None:
        found = _of_c(run, node, name)
        if found is None and is_std:
            found = _of_std(run, node, name)
    elif is_std:
        this = run.value(receiver) - {NULL} if receiver else run.temporary(node) if into is None else into
        if isinstance(owner, Vector | Array):
            found = _of_container(run, node, "" if is_constructor else name, this, owner)
        elif isinstance(owner, Opaque) and _OWNERS.fullmatch(owner.spelling):
            found = _of_owner(run, node, "" if is_constructor else name, this, owner)
        if found is None:
            run.note(node, "RW", this)
            run.memory.escape(this)
    if found is not None:
        return found
    is_builtin = callee.name.startswith("__") or callee.name.startswith("operator ")
    if not callee.is_library and not is_builtin:
        run.program.open("external")  # it is in a source that the project lacks
    run.memory.escape(into or ())
    return unknown(run, node, callee)


def unknown(run: Evaluator, node: Node, callee: Node | None = None) -> Locations:
    is_cpp = run.program.project.is_cpp(node.unit.path)
    declared = [convert(each.type) for each in callee.cursor.get_arguments()] if callee else []
    for place, argument in enumerate(node.arguments):
        c_type = declared[place] if place < len(declared) else None
        may_be_bound = isinstance(c_type, Reference) or (is_cpp and callee is None)
        found = run.place(argument) if may_be_bound else run.value(argument)
        is_read_only = isinstance(c_type, Reference | Pointer) and c_type.to.const
        run.note(argument, "R" if is_read_only else "RW", found)
        if not (is_read_only and isinstance(c_type, Reference) and _keeps_nothing(c_type.to, node)):
            run.memory.escape(found)
        run.memory.define(set() if is_read_only else found)
    if node.receiver is not None:
        run.memory.escape(run.value(node.receiver))
    for functor in (each.type for each in node.arguments if isinstance(each.type, Record)):
        methods = (m for m in functor.raw.get_methods() if m.spelling == "operator()")
        bodies = [each for each in map(node.unit.declaration, methods) if each and each.kind == "Function"]
        run.memory.escape(map(run.program.function, bodies))
    spellings = (each.cursor.type.get_canonical().spelling for each in (node, *node.children))
    if is_cpp and not run.program.record_names.isdisjoint(re.findall(r"\w+", " ".join(spellings))):
        run.program.open("hooks")
    is_value = callee is not None and not isinstance(callee.type, Reference) and is_number(node.type)
    if callee is None or not callee.is_library:
        run.note(node, "RW", {UNKNOWN})
    return _result(run, node, set()) if is_value else {UNKNOWN}


def _keeps_nothing(c_type: Type, call: Node) -> bool:
    return is_number(c_type) and call.name in ("operator<<", "fill", "fill_n", "find", "count")


def _result(run: Evaluator, node: Node, pointers: Locations) -> Locations:
    made = run.temporary(node)
    run.memory.store(made, pointers)
    run.memory.define(made)
    return made


def _of_c(run: Evaluator, node: Node, name: str) -> Locations | None:
    memory, arguments = run.memory, node.arguments
    is_known = name in _MALLOC or name in _TRANSIENT
    if not is_known and name not in ("posix_memalign", "alloca", "memcpy", "memmove", "memset"):
        return None
    given = [run.value(each) - {NULL} for each in arguments] or [set()]
    if name in _MALLOC or name in ("posix_memalign", "alloca"):
        made = {run.program.block("alloca" if name == "alloca" else "malloc", node, run.frame)}
        if name == "posix_memalign":
            run.note(node, "W", given[0])
            memory.store(given[0], made)
        elif name == "realloc":
            made |= given[0]
        return _result(run, node, made if name != "posix_memalign" else set())
    if not is_known:
        into = {each.moved() for each in given[0]}
        run.note(node, "W", into)
        memory.define(into)
        if name != "memset" and len(given) > 1:
            run.note(node, "R", given[1])
            memory.copy(into, {each.moved() for each in given[1]})
        return _result(run, node, given[0])
    roles = _TRANSIENT[name]
    prints_pointers = any("%p" in each.text for each in node.walk("String"))
    for place, found in enumerate(given):
        role = roles[min(place, len(roles) - 1)]
        run.note(node, role.upper().strip("-"), found - {UNKNOWN})
        if role == "W":
            memory.store_number(found)
        elif role == "r":
            memory.load_number(found)
        memory.escape(found if prints_pointers else ())
    first = {each if name == "assume_aligned" else each.moved() for each in given[0]}
    return _result(run, node, first if name in _RETURN_THEIR_FIRST else {UNKNOWN})


def _of_std(run: Evaluator, node: Node, name: str) -> Locations | None:
    arguments = node.arguments
    if name in ("move", "forward") and len(arguments) == 1:
        found = run.place(arguments[0])
        run.memory.move(found if not isinstance(node.type, Pointer) else ())
        return found
    if name == "swap" and len(arguments) == 2:
        return _swap(run, node, run.place(arguments[0]), run.place(arguments[1]), arguments[0].type)
    if name in ("min", "max", "clamp") and all(is_number(each.type) for each in arguments):
        return set().union(*map(run.place, arguments))
    is_owner = isinstance(node.type, Opaque) and _OWNERS.fullmatch(node.type.spelling)
    if name in ("make_unique", "make_shared") and is_owner and _owns_numbers(node):
        for argument in arguments:
            run.value(argument)
        return _result(run, node, {run.program.block("new", node, run.frame)})
    return None


def _swap(run: Evaluator, node: Node, a: Locations, b: Locations, c_type: Type) -> Locations:
    run.note(node, "RW", a | b | (at(a | b, ELEMENTS) if isinstance(c_type, Vector) else set()))
    run.memory.move(a | b if isinstance(c_type, Record | Vector | Array) else ())
    objects.copy(run, node, a, b, c_type)
    objects.copy(run, node, b, a, c_type)
    return set()


def _of_container(
    run: Evaluator, node: Node, name: str, this: Locations, c_type: Vector | Array
) -> Locations | None:
    """A constructor has no name."""
    elements = at(this, ELEMENTS) if isinstance(c_type, Vector) else this
    arguments = [each for each in node.arguments if each.text]
    assert node.target is not None
    if name in _VIEWS or name in _QUESTIONS:
        for argument in arguments:
            run.value(argument)
        found = elements if name == "data" else {each.moved() for each in elements}
        if isinstance(node.target.type, Reference):
            return found
        return _result(run, node, found if name in _VIEWS else set())
    if name == "swap":
        return _swap(run, node, this, run.place(arguments[0]), c_type)
    run.note(node, "W", elements)
    if name in ("", "operator=") and len(arguments) == 1 and arguments[0].type == c_type:
        objects.copy(run, node, this, run.place(arguments[0]), c_type)
        return this
    is_sizing = name in ("", "resize", "assign") and bool(arguments) and is_number(arguments[0].type)
    if name or arguments:
        run.memory.resize(this, arguments[0] if is_sizing else None)
    run.memory.define(elements)
    declared = [referent(convert(each.type)) for each in node.target.cursor.get_arguments()]
    is_plain = is_number(c_type.of) or (isinstance(c_type.of, Record) and c_type.of.raw.is_pod())
    for place, (argument, wanted) in enumerate(zip(arguments, declared, strict=False)):
        if is_sizing and place == 0:
            run.value(argument)
        elif wanted == c_type.of:
            objects.initialise(run, elements, wanted, argument)
        elif is_plain and run.program.is_numbers(c_type.of) and not isinstance(argument.type, Record):
            found = run.value(argument)
            run.note(node, "R", run.memory.load(found) if isinstance(argument.type, Opaque) else found)
        else:
            run.memory.escape(elements)
            unknown(run, node, node.target)
    objects.run_unseen(run, node, elements, c_type.of, "build")
    objects.run_unseen(run, node, elements, c_type.of, "copy", elements)
    if name in ("", "operator="):
        return this
    found = {each.moved() for each in elements}
    return found if isinstance(node.target.type, Reference) else _result(run, node, found)


def _owns_numbers(owner: Node) -> bool:
    raw = owner.cursor.type.get_canonical()
    raw = raw.get_pointee() if raw.kind.name == "POINTER" else raw
    held = convert(raw.get_template_argument_type(0))
    return is_number(held.of if isinstance(held, Array) else held)


def _of_owner(run: Evaluator, node: Node, name: str, this: Locations, c_type: Type) -> Locations | None:
    """A smart pointer to numbers is a pointer."""
    if not _owns_numbers(node.receiver or node) or len(node.arguments) > 1:
        return None
    if name in ("", "reset", "operator="):
        for argument in (each for each in node.arguments if each.text):
            found = run.value(argument)
            run.memory.store(
                this, found if isinstance(argument.converted, Pointer) else run.memory.load(found)
            )
        return this
    if name not in ("get", "release", "operator[]", "operator*", "operator bool"):
        return None
    for argument in node.arguments:
        run.value(argument)
    held = run.memory.load(this)
    return (
        {each.moved() for each in held} if name in ("operator[]", "operator*") else _result(run, node, held)
    )
