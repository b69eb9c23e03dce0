"""What the whole program says of a region's captures: which may overlap, and how large they are."""

from __future__ import annotations

from ...meta.types import Array, Integer, Pointer, Record, Reference, Type, Vector, convert, referent, size_of
from ...plain import uses
from ...plain.tree import Capture, Variable
from .constants import Constants, wrapped
from .locations import ANYWHERE, ELEMENTS, NULL, Frame, Location, at, fields, is_numbers, step_of
from .program import Program
from .solution import any_overlap, pointed, reached, solved


def may_overlap(a: Variable, b: Variable, *, own: tuple[bool, bool] = (False, False)) -> bool:
    """Whether the memory of two captures may share a byte that the region accesses through both.

    A pointer's memory is all that it reaches, through further pointers too, unless `own` says to take its own
    storage. Any other capture's is its own storage, and all that pointers in it reach. For a pointer to
    pointers and itself, this is whether two rows may overlap.
    """
    assert a.capture is not None and b.capture is not None
    if a.capture.fresh or b.capture.fresh:
        return False
    if a is b and own[0] == own[1]:
        return not a.capture.container
    if not any(own) and (_is_restricted(a, b) or _is_restricted(b, a)):
        return False
    found = solved(a.capture.region or a.capture.node)
    if found is None:
        return True
    program, frames = found
    return any(
        any_overlap(program, _memory(program, frame, a, own[0]), _memory(program, frame, b, own[1]))
        for frame in frames
    )


def extent(variable: Variable) -> str | None:
    """An expression like the capture's `text` for how many elements its object has from a pointer on."""
    capture, c_type = variable.capture, variable.type
    assert capture is not None
    if capture.extent is not None or capture.text is None:
        return capture.extent
    text = capture.text
    if isinstance(c_type, Array):
        if not isinstance(c_type.length, int):
            return None if capture.path else f"sizeof {text} / sizeof {text}[0]"
        # A short array at the end of a struct may stand for a longer one.
        return str(c_type.length) if c_type.length > 1 or not capture.indirect else None
    found = solved(capture.region or capture.node)
    if found is None or not isinstance(c_type, Pointer):
        return None
    program, frames = found
    targets = {t for frame in frames for t in program.memory.load(_storage(program, frame, capture)[0])}
    objects = targets - {NULL}
    each_size = size_of(c_type.to)
    if not objects or any(each.inside for each in objects) or not (each_size or isinstance(c_type.to, Array)):
        return None
    if all(each.block.kind == "malloc" and not each.path for each in objects):
        return f"demac_allocated({text}) / sizeof *{text}"
    sizes = {_declared_size(each) for each in objects}
    if len(sizes) > 1 or (size := sizes.pop()) is None:
        return None
    count = str(size // each_size) if each_size else f"{size} / sizeof *{text}"
    return f"({text} ? {count} : 0)" if NULL in targets else count


def constant(variable: Variable) -> int | None:
    """An integer capture's value, if the program as it stands seems always to give it the same one."""
    capture = variable.capture
    if capture is None or not isinstance(variable.type, Integer):
        return None
    of_size = capture.path[-1:] == ("size()",)
    found = None if capture.fresh and not of_size else solved(capture.region or capture.node)
    if found is None:
        return None
    program, frames = found
    locations = {each for frame in frames for each in _storage(program, frame, capture)[0]}
    return wrapped(Constants(program).held(locations, of_size=of_size), variable.type)


def _storage(program: Program, frame: Frame, capture: Capture) -> tuple[set[Location], Type]:
    """Where a capture is, and its type in the source. A vector's size is where the vector is."""
    path = capture.path
    if capture.declaration is None:
        function = (capture.region or capture.node).function
        assert function is not None
        found, c_type, path = program.this(frame), convert(function.cursor.semantic_parent.type), path[1:]
    else:
        found, c_type = program.variable(capture.declaration, frame), referent(capture.declaration.type)
    for name in path:
        members = fields(c_type.raw) if isinstance(c_type, Record) else ()
        steps = [step_of(each) for each in members if each.spelling == name]
        if name == "*":
            found, c_type = program.memory.load(found), c_type.to if isinstance(c_type, Pointer) else Type()
        elif len(steps) == 1:
            found, c_type = at(found, steps[0]), steps[0].type
            if isinstance(c_type, Reference):
                found, c_type = program.memory.load(found), c_type.to
        elif name != "size()":
            found, c_type = at(found, ANYWHERE), Type()
    return found - {NULL}, c_type


def _memory(program: Program, frame: Frame, variable: Variable, is_own: bool) -> set[Location]:
    assert variable.capture is not None
    found, written = _storage(program, frame, variable.capture)
    c_type = variable.type
    if is_own and isinstance(c_type, Pointer):
        return found
    if variable.capture.container:
        return reached(program, at(found, ELEMENTS), written.of if isinstance(written, Vector) else Type())
    if isinstance(c_type, Pointer) and not isinstance(written, Array):
        return reached(program, pointed(program, found, c_type.to), c_type.to)
    return reached(program, found, written if isinstance(written, Array) else c_type)


def _is_restricted(pointer: Variable, other: Variable) -> bool:
    """`restrict` says nothing of a pointer that is made from the restricted one, nor of what rows hold."""
    assert pointer.capture is not None and other.capture is not None
    if not (isinstance(pointer.type, Pointer) and pointer.type.restrict):
        return False
    for each in (pointer.type, other.type):
        held = each.to if isinstance(each, Pointer) else each
        if not is_numbers(held):
            return False
    is_object = not isinstance(other.type, Pointer) and not other.capture.indirect
    return _is_as_given(pointer.capture) and (is_object or _is_as_given(other.capture))


def _is_as_given(capture: Capture | None) -> bool:
    declaration = capture.declaration if capture else None
    if capture is None or declaration is None or capture.path or declaration.kind != "Parameter":
        return False
    return not isinstance(declaration.type, Reference) and uses.is_fixed(declaration)


def _declared_size(location: Location) -> int | None:
    if location.path:
        c_type = location.path[-1].type
        return size_of(c_type) if isinstance(c_type, Array) and (c_type.length or 0) > 1 else None
    is_declared = location.block.kind == "variable" and location.block.type is not None
    return size_of(location.block.type) if is_declared and location.block.type else None
