"""Works out the sections of a procedure that is made from OpenMP, or else why it cannot leave its node."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ...analysis.values import holds
from ...frontend.spelling import VARIABLE
from ...frontend.syntax import Statement
from ...frontend.variables import Variable
from ...libclang import ARRAYS, FUNCTIONS, INTEGERS, Type, TypeKind, is_const
from ..captures import Capture, How
from ..constructs import Construct
from ..leniency import RENAMED
from ..loops import Loop
from ..procedures import Parameter
from ..scope import Mode, Scope
from . import declared
from .accesses import Certainty, Context, Obstacle, Pointer, Root, lose
from .nested import follow_clauses
from .polynomials import ZERO, Polynomial, atom, number
from .sections import Rights, clauses
from .walk import Findings, Walk


@dataclass(frozen=True)
class Turns:
    """C, inside a piece, for the first value, the step and the number of turns of one of its loops."""

    loop: Loop
    first: str
    step: str
    trips: str


@dataclass(frozen=True)
class Verdict:
    """`sections` are clauses, whose bounds may need more `parameters`."""

    reason: str = ""
    sections: list[str] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)


def infer(
    scope: Scope,
    constructs: Sequence[Construct],
    body: Statement,
    captures: Sequence[Capture],
    turns: Sequence[Turns] = (),
    own: Collection[Variable] = (),
) -> Verdict:
    """`scope` is the maker's. Without `constructs` the body is a function's. `own` need no sections."""
    try:
        return _infer(scope, constructs, body, captures, turns, own)
    except Obstacle as obstacle:
        return Verdict(str(obstacle).replace(RENAMED, ""))
    except (OverflowError, RecursionError):
        return Verdict("its accesses are too involved to follow")


def _infer(
    scope: Scope,
    constructs: Sequence[Construct],
    body: Statement,
    captures: Sequence[Capture],
    turns: Sequence[Turns],
    own: Collection[Variable],
) -> Verdict:
    function = scope.function
    findings = Findings(scope.reach, [], [] if constructs else [function])
    walk = Walk(findings, function, body, Context())
    walk.values = dict.fromkeys(own)
    roots = {capture.variable: root for capture in captures if (root := _bind(walk, capture))}
    counters = []
    for each in turns:
        if each.loop.variable.is_pointer:
            raise Obstacle(f"its loop is over the pointer `{each.loop.variable.name}`")
        step = atom(each.step) if each.loop.constant_step is None else number(each.loop.constant_step)
        counters.append(walk.enter(each.loop.variable, atom(each.first), step, atom(each.trips)))
    if findings.roots or any(not capture.variable.is_automatic for capture in captures):
        for inner in list(constructs[-1].chain())[1:] if constructs else ():
            follow_clauses(walk, inner)
        node = function.node_of(body)
        walk.repeat([node]) if turns else walk.run(node)
    for result in walk.results:
        lose(result, "it returns a pointer into {}")

    exact = (
        a.index for root in findings.roots for a in root.accesses if a.context.certainty is Certainty.EXACT
    )
    kind = constructs[0].kind if constructs else ""
    has_no_rivals = scope.mode is Mode.OUTSIDE  # in a region, other tasks may run beside a loop or a `target`
    rights = Rights(
        {ZERO, *findings.indices, *filter(None, exact)},
        counters if has_no_rivals else (),
        kind == "target" and has_no_rivals,
    )
    verdict = Verdict()
    for variable, root in roots.items():
        found = clauses(root, rights)
        if root.doubts:
            stated = declared.stated(scope, constructs, variable, root)
            if not stated:
                raise Obstacle(root.doubts[0])
            found = [
                clause.replace("out(", "inout(", 1) if clause.startswith("out(") else clause
                for clause in found
            ]
            for access, item in stated:
                bounds = list(declared.bounds(scope, variable, item))
                verdict.parameters.extend(bounds)
                found.append(f"{access}({root.parameter}[{':'.join(bound.name for bound in bounds)}])")
        if is_const(root.element) and any(not clause.startswith("in(") for clause in found):
            raise Obstacle(f"it may write through `{root.name}`, which points to const")
        verdict.sections.extend(found or [f"in({root.parameter}[0:0])"])
    return verdict


def _bind(walk: Walk, capture: Capture) -> Root | None:
    variable, how = capture.variable, capture.how
    walk.values[variable] = None
    if how is How.FRESH:
        return None
    is_pointer = how is How.VALUE and variable.is_pointer
    element = _element(
        variable.type.get_pointee()
        if is_pointer and variable.type.kind == TypeKind.POINTER
        else variable.type
    )
    if holds(element) or element.kind in FUNCTIONS or (variable.is_pointer and not is_pointer):
        if variable.is_pointer and not is_pointer:
            raise Obstacle(f"it shares the pointer `{variable.name}` itself, which may change")
        raise Obstacle(f"`{variable.name}` {'leads to' if is_pointer else 'holds'} pointers")
    if variable.node.cursor.tls_kind.value or (
        (how is How.ADDRESS or is_pointer) and element.is_volatile_qualified()
    ):
        raise Obstacle(f"`{variable.name}` is volatile or belongs to a thread")
    if how in (How.VALUE, How.BOX, How.HEAP) and not is_pointer:
        walk.set(variable, atom(capture.name) if variable.type.kind in INTEGERS else None)
        return None

    layers, given = variable.spelling.layers[is_pointer:], iter(capture.lengths)
    if "" in layers or element.get_size() < 0:
        raise Obstacle(f"the size of `{variable.name}` is not known")
    if capture.lengths or VARIABLE not in layers:
        lengths = tuple(atom(next(given)) if layer == VARIABLE else number(int(layer)) for layer in layers)
    else:
        lengths = _lengths_of_parameter(walk, variable)
    root = Root(variable.name, capture.name, element, None)
    pointer = Pointer(root, ZERO, lengths)
    walk.findings.roots.append(root)
    if is_pointer:
        walk.set(variable, pointer)
        return root
    root.size = pointer.stride
    if how is How.COPY:
        walk.access(Pointer(root, ZERO), writes=False, length=root.size)
    else:
        walk.objects[variable] = pointer
    return root


def _lengths_of_parameter(walk: Walk, variable: Variable) -> tuple[Polynomial, ...]:
    pointee = (
        variable.type.get_pointee() if variable.type.kind == TypeKind.POINTER else variable.type.element_type
    )
    lengths, _ = walk.lengths(pointee.get_canonical(), variable.node)
    if lengths is None:
        raise Obstacle(f"the size of the rows of `{variable.name}` is not known")
    return lengths


def _element(c_type: Type) -> Type:
    while c_type.kind in ARRAYS:
        c_type = c_type.element_type
    return c_type.get_canonical()
