"""What each function of a program reaches, across all of its sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from demac_runtime.errors import Location

from ..codir.writer import as_written, stub
from ..diagnostics import source_error
from ..libclang import ARRAYS, Kind, Linkage, Node, Storage, Type, TypeKind, call_of, is_const
from .survey import Survey
from .values import has_atomics, scalar

# A global's unit and name. The unit is None if it is not static, and a static local's name has its offset.
Symbol = tuple[int | None, str]

_ANY_ADDRESS: Symbol = (None, "a function pointer")
_LIBRARY_STATE = {"rand", "srand", "random", "srandom", "drand48", "lrand48", "mrand48", "srand48", "strtok"}
_LIBRARY_STATE |= {"scanf", "vscanf", "getchar", "getchar_unlocked"}
_OPENMP_STATE = {
    "codir_omp_critical_": "a `critical` section",
    "codir_omp_begin_main": "the state of the whole program",
    **dict.fromkeys(("omp_set_lock", "omp_test_lock"), "a lock"),
    **dict.fromkeys(("omp_set_num_threads", "codir_omp_chosen"), "the chosen number of threads"),
}
_STREAMS = {"stdout", "stderr"}


@dataclass
class Effects:
    """The program's graph of references.

    `state` names each symbol that is, or may hide, a mutable global. `defined` holds the external names that
    the program defines, `mentioned` those in each unit, and `first_uses` where each is first used.
    `plain_atomics` are the functions that use atomics on what a pointer leads to, though it is not `_Atomic`.
    """

    edges: dict[Symbol, set[Symbol]] = field(default_factory=dict)
    state: dict[Symbol, str] = field(default_factory=dict)
    defined: dict[str, tuple[Survey, Node]] = field(default_factory=dict)
    mentioned: list[set[str]] = field(default_factory=list)
    first_uses: dict[str, tuple[Survey, Node]] = field(default_factory=dict)
    plain_atomics: set[Symbol] = field(default_factory=set)

    def mutable_global(self, unit: int, function: str, *, static: bool) -> str | None:
        """A mutable global that a procedure reaches through its calls and invokes, if there is one."""
        return next(
            (self.state[each] for each in self._reached(unit, function, static) if each in self.state), None
        )

    def has_plain_atomics(self, unit: int, function: str, *, static: bool) -> bool:
        return bool(self.plain_atomics) and not self.plain_atomics.isdisjoint(
            self._reached(unit, function, static)
        )

    def _reached(self, unit: int, function: str, static: bool) -> Iterator[Symbol]:
        pending: list[Symbol] = [(unit if static else None, stub(function))]
        seen = set(pending)
        for symbol in pending:
            yield symbol
            pending += sorted(self.edges.get(symbol, set()) - seen, key=str)
            seen.update(self.edges.get(symbol, ()))

    def first_use(self, name: str) -> Location | None:
        return _place(*self.first_uses[name]) if name in self.first_uses else None


def _place(survey: Survey, node: Node) -> Location:
    return survey.writer.location(node.offset, node.name)


def effects(surveys: Sequence[Survey]) -> Effects:
    result = Effects()
    foreign: set[str] = set()
    for number, survey in enumerate(surveys):
        result.mentioned.append(set())
        for node in survey.declarations:
            if node.kind in (Kind.FUNCTION_DECL, Kind.VAR_DECL):
                _define(result, survey, node)
                foreign.update(_scan(result, number, survey, node))
    for name in foreign - result.defined.keys():
        if (None, name) not in result.edges:
            result.state[None, name] = f"whatever the library function `{name}` keeps"
    return result


def _symbol(unit: int, node: Node) -> Symbol:
    if node.cursor.linkage == Linkage.EXTERNAL:
        return None, node.name
    return unit, node.name if node.cursor.linkage == Linkage.INTERNAL else f"{node.name} {node.offset}"


def _define(result: Effects, survey: Survey, node: Node) -> None:
    cursor = node.cursor
    is_tentative = node.kind == Kind.VAR_DECL and cursor.storage_class != Storage.EXTERN
    if cursor.linkage != Linkage.EXTERNAL or not (is_tentative or cursor.is_definition()):
        return
    first, earlier = result.defined.setdefault(node.name, (survey, node))
    if first is not survey and not (_may_repeat(survey, node) or _may_repeat(first, earlier)):
        raise source_error(
            _place(survey, node),
            f"`{node.name}` is already defined at {_place(first, earlier)}, in {first.unit.file.data}; "
            "make it `static`, or define it in one source only",
        )


def _may_repeat(survey: Survey, node: Node) -> bool:
    head = survey.writer.text.encode()[node.span[0] : node.offset]
    return b"weak" in head or (node.kind == Kind.FUNCTION_DECL and node.cursor.is_function_inlined())


def _scan(result: Effects, unit: int, survey: Survey, root: Node) -> Iterator[str]:
    """Adds what a declaration refers to. Gives the functions that it uses from no system header."""
    if root.cursor.linkage == Linkage.EXTERNAL:
        result.mentioned[unit].add(root.name)
    has_code = root.cursor.is_definition() and (root.kind == Kind.FUNCTION_DECL or _has_pointer(root.type))
    if not has_code:
        return
    edges = result.edges.setdefault(_symbol(unit, root), set())
    for node in root.walk(skip=[Kind.CXX_UNARY_EXPR]):
        if _is_plain_atomic(node):
            result.plain_atomics.add(_symbol(unit, root))
        if node.kind == Kind.CALL_EXPR and node.children:
            target = node.children[0].bare().target
            if target is None or target.kind != Kind.FUNCTION_DECL:
                edges.add(_ANY_ADDRESS)
        elif (
            node.kind == Kind.COMPOUND_LITERAL_EXPR and root.kind == Kind.VAR_DECL and not is_const(node.type)
        ):
            result.state[_symbol(unit, root)] = f"the object that `{root.name}` points to"
        elif node.kind == Kind.DECL_REF_EXPR and (target := node.target) and _is_global(target):
            symbol, name = _symbol(unit, target), target.name
            edges.add(symbol)
            if symbol[0] is None:
                result.mentioned[unit].add(name)
                result.first_uses.setdefault(name, (survey, node))
            is_system = target.cursor.canonical.location.is_in_system_header
            if state := next((text for start, text in _OPENMP_STATE.items() if name.startswith(start)), ""):
                result.state[symbol] = state
                continue
            if target.kind == Kind.VAR_DECL:
                if not is_const(target.type) and not (is_system and name in _STREAMS):
                    result.state[symbol] = f"the mutable global `{as_written(name)}`"
                continue
            if call_of(node) is None:
                result.edges.setdefault(_ANY_ADDRESS, set()).add(symbol)
            if is_system and name in _LIBRARY_STATE:
                result.state[symbol] = f"the state of `{name}`"
            elif not is_system and symbol[0] is None and not name.startswith("__"):
                yield name


def _is_plain_atomic(node: Node) -> bool:
    """A cast to a pointer to atomics counts as a use.

    libclang does not name an atomic operation. It is what has a pointer first, and a memory order last.
    """
    if node.kind == Kind.CSTYLE_CAST_EXPR and node.type.kind == TypeKind.POINTER:
        operands = node.children[-1:] if has_atomics(node.type.get_pointee()) else node.children[:0]
    elif node.kind == Kind.CALL_EXPR and node.name.startswith("__sync_"):
        operands = node.children[1:]
    elif node.kind == Kind.UNEXPOSED_EXPR and len(node.children) > 1 and scalar(node.children[-1].type):
        operands = node.children
    else:
        return False
    if not operands or node.offset is None or not operands[0].kind.is_expression():
        return False
    place = operands[0].bare()
    while place.kind == Kind.CSTYLE_CAST_EXPR:
        place = place.children[-1].bare()
    if place.type.kind != TypeKind.POINTER or has_atomics(place.type.get_pointee()):
        return False
    names = (each for each in place.walk() if each.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR))
    return any(
        each.type.kind == TypeKind.POINTER or (each.target and each.target.kind == Kind.PARM_DECL)
        for each in names
    )


def _is_global(declaration: Node) -> bool:
    return declaration.kind == Kind.FUNCTION_DECL or (
        declaration.kind == Kind.VAR_DECL and not declaration.is_automatic
    )


def _has_pointer(c_type: Type) -> bool:
    if c_type.kind in ARRAYS:
        return _has_pointer(c_type.element_type)
    fields = c_type.get_fields() if c_type.kind == TypeKind.RECORD else ()
    return c_type.kind == TypeKind.POINTER or any(_has_pointer(f.type.get_canonical()) for f in fields)
