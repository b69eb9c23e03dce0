"""What kind of work each node of a syntax tree is, once a compiler has done the obvious."""

from __future__ import annotations

from functools import cache

from ..meta.nodes import Node
from ..meta.types import Array, Integer, Real, Record

OPERATIONS = (
    *("none", "load", "strided load", "gather", "store", "strided store", "address", "integer", "multiply"),
    *("divide", "wide", "float add", "float multiply", "float divide", "convert", "select", "branch", "turn"),
    *(
        "loop",
        "double add",
        "double multiply",
        "double divide",
        "mathematics",
        "double mathematics",
        "library",
    ),
    *("call", "invoke", "signal"),
)

MOST_UNROLLED = 16
_CHEAP = ("fabs", "fmin", "fmax", "abs", "copysign", "min", "max", "expect", "size", "data")


def is_invoke(call: Node) -> bool:
    """Of a threaded procedure, or an OpenMP task."""
    callee = call.definition
    if callee is not None and callee.kind == "Function" and callee.parameters:
        last = callee.parameters[-1]
        if last.name == "done" and "codir_slot" in last.text:
            return True
    statement = next(call.ancestors("Statement"), None)
    if statement is None or statement.file is None or callee is None:
        return False
    before = statement.file.data[: statement.file.line_start(statement.start)].rstrip().rpartition(b"\n")[2]
    return before.split()[:3] == [b"#pragma", b"omp", b"task"]


def assigned(scope: Node) -> set[Node]:
    """The variables that some code assigns, or takes the address of."""
    changes = (
        each
        for each in scope.walk("Assignment", "Step", "Unary")
        if each.kind != "Unary" or each.operator == "&"
    )
    places = (each.children[0] for each in changes if each.children)
    return {place.target for place in places if place.kind == "Name" and place.target is not None}


class Classifier:
    """For the nodes of one syntax tree."""

    def __init__(self) -> None:
        self._changing = cache(lambda loop: assigned(loop) | set(loop.walk("Variable")))
        self._assigned, self._firsts = cache(assigned), dict[tuple[Node, str], Node]()
        self._names = cache(lambda node: {each.target for each in node.walk("Name")})

    def operation(self, node: Node) -> str:
        if node.is_a("Loop"):
            return "none" if _is_unrolled(node) else "loop"
        if node.parent is not None and node.parent.is_a("Loop") and node is node.parent.body:
            return "none" if _is_unrolled(node.parent) else "turn"
        if not node.is_a("Expression"):
            return "branch" if node.is_a("If", "Switch") else "none"
        if node.is_a("Name", "Literal") or self.is_free(node):
            return "none"
        if node.kind == "Call":
            return _call(node)
        if node.is_a("Index", "Member") or (node.kind == "Unary" and node.operator == "*"):
            return self._access(node)
        return "address" if in_subscript(node) and node.operator in "+-*" else _arithmetic(node)

    def is_free(self, node: Node) -> bool:
        """Whether it is a constant, a loop's own counting, or the same in every turn of its loop."""
        loop = next(node.ancestors("Loop"), None)
        if loop is None:
            return node.value is not None
        if loop.kind == "For" and not loop.body.contains(node):
            return True
        if any(
            each.is_a("Assignment", "Step") or (each.kind == "Call" and _call(each) in ("invoke", "signal"))
            for each in node.walk()
        ):
            return False
        return self._changing(loop).isdisjoint(self._names(node)) or self._is_repeated(node, loop)

    def _is_repeated(self, node: Node, loop: Node) -> bool:
        """Whether the same turn has worked it out before."""
        if not node.editable or not self._names(node).isdisjoint(self._assigned(loop.body)):
            return False
        parent = node.parent
        if parent is not None and parent.is_a("Assignment", "Step") and parent.children[0] is node:
            return False
        return self._firsts.setdefault((loop, node.text), node) is not node

    def _access(self, node: Node) -> str:
        parent = node.parent
        if isinstance(node.type, Array | Record) and parent is not None and parent.parts.get("base") is node:
            return "none"
        path = [node]
        while path[-1].is_a("Index", "Member") and path[-1].base is not None:
            path.append(path[-1].base)
        if all(each.kind != "Index" for each in path) and isinstance(path[-1].type, Record):
            return "none"
        subscripts = [each.index for each in path if each.kind == "Index"]
        loop = next((each for each in node.ancestors("For") if not _is_unrolled(each)), None)
        counters = assigned(loop.step) if loop is not None and loop.step else set()
        products = [p for each in subscripts for p in each.walk("Binary") if p.operator == "*"]
        scaled = [p for p in products if all(side.value is None or side.value > 8 for side in p.children)]
        is_strided = any(counters & self._names(each) for each in (*scaled, *subscripts[1:]))
        if parent is not None and parent.is_a("Assignment", "Step") and parent.children[0] is node:
            return "strided " * is_strided + "store"
        if any(True for each in subscripts for _ in each.walk("Index")):
            return "gather"
        return "strided " * is_strided + "load"


def in_subscript(node: Node) -> bool:
    for parent in node.ancestors():
        if parent.kind == "Index":
            return parent.index is node
        if not parent.is_a("Binary", "Cast", "Unary"):
            return False
        node = parent
    return False


def _is_unrolled(loop: Node) -> bool:
    if loop.kind != "For" or loop.init is None or loop.condition is None or loop.condition.kind != "Binary":
        return False
    first = next((each.value for each in loop.init.walk("Expression") if each.value is not None), None)
    last = loop.condition.right.value
    return first is not None and last is not None and abs(last - first) <= MOST_UNROLLED


def _arithmetic(node: Node) -> str:
    if node.kind == "Conditional":
        return "select"
    if node.kind == "Cast" and node.children:
        return (
            "convert" if isinstance(node.type, Real) != isinstance(node.children[-1].type, Real) else "none"
        )
    if not node.is_a("Binary", "Assignment", "Step", "Unary") or node.operator in (
        "=",
        ",",
        "&" * (node.kind == "Unary"),
    ):
        return "none"
    operator = node.operator[:-1] if node.kind == "Assignment" else node.operator
    types = [child.converted for child in node.children]
    divisor = node.children[-1].value if operator in ("/", "%") else None
    is_shift = bool(divisor) and divisor == int(divisor or 0) and int(divisor or 0).bit_count() == 1
    if (
        bits := max((each.bits for each in types if isinstance(each, Real)), default=0)
    ) and operator not in "&&||":
        kind = {"*": "multiply", "/": "multiply" if is_shift else "divide"}.get(operator, "add")
        return f"{'float' if bits == 32 else 'double'} {kind}"
    if operator in ("/", "%") and not is_shift:
        return "multiply" if divisor else "divide"
    if any(isinstance(each, Integer) and each.bits == 64 for each in types) and "long long" in _spelt(node):
        return "wide"
    return "multiply" if operator == "*" and node.kind != "Unary" else "integer"


def _spelt(node: Node) -> str:
    """`long` has 32 bits on the FPGA, and this computer's headers make `uint64_t` one."""
    spelling = node.cursor.type.spelling
    return "long long" if "64" in spelling else spelling


def _call(call: Node) -> str:
    name = call.name.removeprefix("__builtin_")
    if name in ("codir_signal", "codir_expect", "codir_send", "codir_wait"):
        return "signal"
    if call.definition is not None:
        return "invoke" if is_invoke(call) else "call"
    if not isinstance(call.type, Real):
        return "integer" if name in _CHEAP else "library"
    width = "float" if call.type.bits == 32 else "double"
    if name.startswith(("sqrt", *_CHEAP)):
        return f"{width} {'divide' if name.startswith('sqrt') else 'add'}"
    # The C library works out `sinf` and its kin in double.
    is_double = width == "double" or name.startswith(("sin", "cos", "tan"))
    return "double " * is_double + "mathematics"
