"""Makes a procedure of a construct's code, with a parameter for each variable that it takes from outside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..frontend.syntax import LOOPS, Statement
from ..frontend.tokens import Token
from ..frontend.variables import Variable
from ..libclang import Kind, Node, TypeKind
from .captures import Capture, How
from .children import Children
from .constructs import OUTLINED, Construct
from .copies import alignment, assign, rebound
from .footprints import Turns, Verdict, infer
from .footprints.expressions import is_mutable_global
from .procedures import Procedure, flat
from .reach import SET_LOCK
from .scope import Binding, Mode, Scope
from .sharing import Sharing, changes_of, is_declared_in, sharing, used_in

_MOST_BY_VALUE = 128
_AROUND_AN_ADDRESS = (Kind.UNARY_OPERATOR, Kind.PAREN_EXPR, Kind.CSTYLE_CAST_EXPR)


@dataclass(frozen=True)
class Shape:
    """`constructs` give the clauses, and the procedure runs `body` under the `inner` part of the directive.

    A piece of a loop has its `turns`. Its reductions and last values are not among what is captured.
    """

    constructs: Sequence[Construct]
    body: Statement
    inner: Construct | None = None
    mode: Mode = Mode.INSIDE
    turns: Sequence[Turns] = ()

    @property
    def kind(self) -> str:
        return self.constructs[0].kind


def outline(scope: Scope, shape: Shape, procedure: Procedure) -> Scope:
    """Adds the parameters and their sections, and gives the scope inside."""
    function, data = scope.function, sharing(scope.function, *shape.constructs)
    uses = used_in(function, shape.body, shape.inner)
    own = {turns.loop.variable for turns in shape.turns} | set(data.reduced if shape.turns else ())
    named = [
        v for v in dict.fromkeys([*uses, *data.private, *data.firstprivate, *data.reduced]) if v not in own
    ]
    if not shape.turns:
        named += [v for v in function.variables.named_in(_section_bounds(shape)) if v not in named]
    named = [v for v in named if _is_captured(scope, data, v)]
    captures = [_capture(scope, shape, data, variable, uses.get(variable, [])) for variable in named]
    if shape.kind == "parallel" and not shape.turns:
        verdict = Verdict("it only starts a region")
    else:
        verdict = infer(scope, shape.constructs, shape.body, captures, shape.turns, own)
    procedure.parameters += verdict.parameters
    procedure.clauses += verdict.sections
    if verdict.reason:
        procedure.stay(verdict.reason)
    bindings = {}
    for capture in captures:
        variable = capture.variable
        # A global is a parameter only if that lets the procedure move.
        if variable.is_automatic or variable in scope.bindings or capture.is_private or not verdict.reason:
            is_shared = not capture.is_private and (shape.kind == "parallel" or scope.is_shared(variable))
            bindings[variable] = Binding(_aligned(scope, procedure, capture), is_shared)
    if shape.mode is Mode.INSIDE:
        root = shape.turns[0].loop.statement if shape.turns else shape.body
        procedure.children = Children(scope.generator.habits, function, root)
    return replace(scope, mode=shape.mode, maker=procedure, root=shape.body, bindings=bindings)


def _section_bounds(shape: Shape) -> list[Token]:
    items = shape.constructs[0].items("reduction", "map")
    return [token for item in items for subscript in item.subscripts for run in subscript for token in run]


def _is_captured(scope: Scope, data: Sharing, variable: Variable) -> bool:
    """Constants and the C library's variables are the same everywhere."""
    is_local = variable.is_automatic or variable in scope.bindings
    return is_local or is_mutable_global(variable) or variable in (*data.private, *data.firstprivate)


def default_sharing(scope: Scope, construct: Construct, variable: Variable) -> str:
    """How a construct treats a variable that no clause of its own names."""
    (default,) = construct.words("default") or ("",)
    if default in ("private", "firstprivate") and (variable.is_automatic or variable.token):
        return default
    if construct.kind in ("task", "taskloop") and not default:
        return "shared" if scope.is_shared(variable) else "firstprivate"
    if construct.kind != "target" or variable.is_array or variable.type.kind == TypeKind.RECORD:
        return "shared"
    if not variable.is_automatic and variable.name in scope.function.unit.on_device:
        return "shared"
    items = [item for c in construct.chain() for item in c.items("map", "reduction", "lastprivate")]
    is_mapped = any(
        scope.function.variables.of.get(i.base[0]) is variable and not i.subscripts for i in items
    )
    return (
        "shared"
        if is_mapped or (construct.named("defaultmap") and not variable.is_pointer)
        else "firstprivate"
    )


def with_defaults(scope: Scope, construct: Construct) -> Sharing:
    """Its clauses, and those that it implies."""
    data = sharing(scope.function, construct)
    listed = {*data.private, *data.firstprivate, *data.shared, *data.reduced}
    others = [v for v in used_in(scope.function, construct.body, construct.inner) if v not in listed]
    implied = {v: default_sharing(scope, construct, v) for v in others} if construct.kind in OUTLINED else {}
    return replace(
        data,
        private=(*data.private, *(v for v in implied if implied[v] == "private")),
        firstprivate=(*data.firstprivate, *(v for v in implied if implied[v] == "firstprivate")),
    )


def _capture(scope: Scope, shape: Shape, data: Sharing, variable: Variable, uses: Sequence[Token]) -> Capture:
    if variable in (*data.private, *data.firstprivate):  # a loop's clause overrides its region's `shared`
        kind = "private" if variable in data.private else "firstprivate"
    elif variable in (*data.shared, *data.reduced):
        kind = "shared"
    else:
        kind = default_sharing(scope, shape.constructs[0], variable)
    changes = variable in data.reduced or not changes_of(scope.function, variable).isdisjoint(uses)
    size = -1 if variable.is_array and variable.spelling.is_variable else variable.type.get_size()
    is_small = variable.is_pointer or 0 < size <= _MOST_BY_VALUE
    if kind == "private":
        how = How.FRESH
    elif kind == "shared":
        how = How.VALUE if not changes and _is_settled(scope, shape, variable) else How.ADDRESS
    elif is_small and not variable.is_array:
        how = How.VALUE
    else:
        how = How.COPY if shape.kind != "task" else How.BOX if is_small else How.HEAP
    lengths = tuple(scope.fresh(f"{variable.name}_length") for _ in variable.spelling.lengths(""))
    is_plain = how in (How.FRESH, How.ADDRESS) or (how is How.VALUE and not _is_flattened(variable))
    name = variable.name if is_plain and variable.is_automatic else scope.fresh(variable.name)
    return Capture(variable, how, name, lengths, is_private=kind != "shared", changes=changes)


def _is_flattened(variable: Variable) -> bool:
    return variable.is_pointer and flat(variable.spelling) != variable.spelling


def _is_settled(scope: Scope, shape: Shape, variable: Variable) -> bool:
    """Whether nothing can change a shared variable while the region runs."""
    function, construct = scope.function, shape.constructs[0]
    if not variable.is_scalar:
        return False
    inside = [c for c in function.all_constructs if construct in c.around()]
    synchronises = any(c.kind in ("critical", "atomic", "flush") for c in inside) or any(
        token.text in (SET_LOCK, "omp_test_lock") for token in shape.body.tokens
    )
    if shape.turns and not synchronises:
        return all(_is_argument(variable.uses[token]) for token in variable.leaks)
    if not variable.is_automatic or variable.leaks:
        return False
    indices, enclosing = function.unit.indices, [c for c in construct.around() if c.kind in OUTLINED]
    for token in changes_of(function, variable):
        statement = function.statement_of[token]
        nearest = function.constructs.get(statement) or function.construct_around(statement)
        regions = [c for c in (nearest, *nearest.around()) if c.kind in OUTLINED] if nearest else []
        regions = [region for region in regions if not is_declared_in(function, variable, region.body)]
        if regions and (enclosing or "task" in (construct.kind, regions[-1].kind)):
            return False
        if "task" in (c.kind for c in (construct, *enclosing)):
            loops = (
                s for s in construct.statement.ancestors() if s.kind in LOOPS and s in statement.ancestors()
            )
            comes_again = any(not is_declared_in(function, variable, loop.parts[-1]) for loop in loops)
            if (
                comes_again
                or statement.kind in LOOPS
                or indices[statement.tokens[0]] > indices[construct.token]
            ):
                return False
    return True


def _is_argument(use: Node) -> bool:
    """Whether its address is only lent to a call, as to `scanf`, and not kept in a pointer."""
    node = use.parent
    while node and (node.is_implicit_cast or node.kind in _AROUND_AN_ADDRESS):
        node = node.parent
    return node is not None and node.kind == Kind.CALL_EXPR


def _aligned(scope: Scope, procedure: Procedure, capture: Capture) -> str:
    """Receives a variable. A private one that asks for an alignment gets a further copy, which has it."""
    variable, text = capture.variable, _receive(scope, procedure, capture)
    if not capture.is_private or not (attributes := alignment(scope.function, variable)):
        return text
    local = scope.fresh(variable.name)
    first = "" if capture.how is How.FRESH else assign(variable, local, text)
    procedure.opening.append(
        f"{attributes}{variable.spelling.sized(capture.lengths).writable.declare(local)}; {first}"
    )
    return local


def _receive(scope: Scope, procedure: Procedure, capture: Capture) -> str:
    """Adds the parameters for a variable, and gives C for it inside."""
    variable, name, outer = capture.variable, capture.name, scope.text(capture.variable)
    for length, argument in zip(capture.lengths, variable.spelling.lengths(outer), strict=True):
        procedure.add("long", length, f"(long){argument}")
    spelling = variable.spelling.sized(capture.lengths)
    if capture.how is How.FRESH:
        procedure.opening.append(f"{spelling.writable.declare(name)};")
    elif capture.how is How.BOX:
        box = f"struct {scope.fresh('codir_box')}"
        procedure.types.append(f"{box} {{ {spelling.declare('all')}; }};")
        procedure.add(box, name, f"*({box} *){outer}")
        return f"{name}.all"
    elif capture.how is How.VALUE and not _is_flattened(variable):
        procedure.add(spelling, name, outer)
    elif capture.how is How.VALUE:
        procedure.add(flat(variable.spelling), name, f"(void *){outer}")
        if not capture.changes:
            return rebound(variable, spelling, name).text
        local = scope.fresh(variable.name)
        procedure.opening.append(f"{spelling.declare(local)} = (void *){name};")
        return local
    else:
        return _receive_address(scope, procedure, capture)
    return name


def _receive_address(scope: Scope, procedure: Procedure, capture: Capture) -> str:
    variable, name, outer = capture.variable, capture.name, scope.text(capture.variable)
    spelling, pointer = variable.spelling.sized(capture.lengths), flat(variable.spelling.pointer)
    is_same = pointer == variable.spelling.pointer
    address = f"&{outer}" if is_same else f"(void *)&{outer}"
    text = f"(*{name})" if is_same else f"(*({spelling.pointer.declare()}){name})"
    if capture.how is How.HEAP:
        address = f"codir_omp_copy({address}, sizeof {outer})"
        procedure.closing.append(f"codir_omp_drop({name});")
        procedure.stay(f"its `firstprivate` copy of `{variable.name}` is on the heap")
    procedure.add(pointer, name, address)
    if capture.how is not How.COPY:
        return text
    local = scope.fresh(variable.name)
    procedure.opening.append(f"{spelling.writable.declare(local)}; {assign(variable, local, text)}")
    return local
