"""Whether some code reads or writes a variable, by its name or through pointers, references and calls."""

from __future__ import annotations

from collections.abc import Iterator

from demac_runtime.errors import suggest

from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Pointer, referent
from .aliasing.locations import UNKNOWN, Frame, Location
from .aliasing.program import Program
from .aliasing.solution import any_overlap, reached, solved


def variable_access(scope: Node, variable: str | Node) -> str:
    """`R`, `W`, `RW` or nothing, for what a function, a statement or an expression may do to a variable.

    A pointer, an array or a vector includes its elements. Following a pointer is no read of it, so the `a` of
    `a[i] = 0` is just written.
    """
    scope = scope if scope.parent is None else scope.current()
    if solved(scope) is None and not scope.is_template:
        raise RefusedError(scope.location, f"this {scope.kind} is not a function's code that can be analysed")
    if isinstance(variable, Node) and not variable.is_a("Variable", "Parameter"):
        raise RefusedError(variable.location, f"this {variable.kind} is not a variable's declaration")
    found = ""
    for instance in scope.instances:
        if isinstance(variable, str) or variable.is_template:
            declaration = _declaration(instance, variable if isinstance(variable, str) else variable.name)
        else:
            declaration = variable if variable.parent is None else variable.current()
        found += Accesses(instance).to(declaration)
    return "".join(each for each in "RW" if each in found)


class Accesses:
    """What some code and its callees read and write, in each of the ways that its function is called."""

    def __init__(self, scope: Node) -> None:
        program, frames = solved(scope) or (None, [])
        self._program: Program | None = program
        self._found = {frame: _touched(scope, frame) for frame in frames}

    def to(self, declaration: Node) -> str:
        program, found = self._program, set()
        if program is None:
            return "RW"
        for frame, touched in self._found.items():
            for own in _storage(program, frame, declaration):
                c_type = referent(declaration.type)
                memory = reached(program, own, c_type)
                beyond = memory - own if isinstance(c_type, Pointer) else memory
                here = {"R"} if any_overlap(program, touched["R"], beyond) else set()
                here |= {"W"} if any_overlap(program, touched["W"], memory) else set()
                found |= here or ({"R"} if any_overlap(program, touched["R"], own) else set())
        return "".join(each for each in "RW" if each in found)

    def meet(self, access: str, other: Accesses, other_access: str, declaration: Node) -> bool:
        """Whether this and other code of its function may touch the same part of a variable, each so."""
        program = self._program
        if program is None:
            return True
        for frame, touched in self._found.items():
            for own in _storage(program, frame, declaration):
                memory = reached(program, own, referent(declaration.type))
                mine = [each for each in touched[access] if any_overlap(program, [each], memory)]
                if any_overlap(program, mine, other._found[frame][other_access]):
                    return True
        return False


def visible(scope: Node) -> list[Node]:
    """The variables that a name in some code may mean, innermost first, and then the other files' globals."""
    found = [each for each in scope.walk("Variable", "Parameter") if _is_named(each)]
    node = scope
    for parent in scope.ancestors():
        if parent.is_a("Module", "Namespace", "Record"):
            break
        for child in reversed(parent.children[: parent.children.index(node)]):
            found += filter(_is_named, child.children if child.kind == "Declare" else [child])
        node = parent
    program, _ = solved(scope) or (None, [])
    everywhere = sorted(program.globals if program else (), key=lambda v: (v.unit is not scope.unit, v.start))
    return list({each.key: each.definition or each for each in (*found, *everywhere)}.values())


def _is_named(node: Node) -> bool:
    is_in_type = node.kind == "Parameter" and not (node.parent and node.parent.is_a("Function", "Lambda"))
    return node.is_a("Variable", "Parameter") and bool(node.name) and not is_in_type


def _declaration(scope: Node, name: str) -> Node:
    candidates = visible(scope)
    if (found := next((each for each in candidates if each.name == name), None)) is None:
        hint = suggest(name, [each.name for each in candidates])
        raise RefusedError(scope.location, f"no variable here is called `{name}`.{hint}")
    return found


def _storage(program: Program, frame: Frame, declaration: Node) -> Iterator[set[Location]]:
    """Another function's local is wherever any call of that function has it."""
    owner = next(declaration.ancestors("Function", "Lambda"), None)
    is_foreign = owner is not None and program.storage(declaration, frame) == UNKNOWN
    for each in program.frames.get(owner, []) if owner and is_foreign else [frame]:
        yield program.variable(declaration, each)


def _touched(scope: Node, frame: Frame) -> dict[str, set[Location]]:
    found: dict[str, set[Location]] = {"R": set(), "W": set()}
    inside, seen, frames = set(scope.walk()), set(), [frame]
    for place, each in enumerate(frames):
        for (node, access), locations in each.accesses.items():
            if place or node in inside:
                found[access] |= locations
        for node, callee in each.calls:
            if (place or node in inside) and callee not in seen:
                seen.add(callee)
                frames.append(callee)
    return found
