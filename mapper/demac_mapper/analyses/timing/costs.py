"""The cycles that a Cortex-A9 is taken to spend on source code, without NEON and without cache misses.

An operation with a long latency costs the mean of that and of its issue time, as about half of it is hidden.
"""

from __future__ import annotations

from ...meta.nodes import Node
from ...meta.types import Array, Real, Record, Type, size_of
from ...plain import uses

SIMPLE, ACCESS, BRANCH, CALL = 0.5, 1.0, 1.5, 6.0
_DEEPEST = 3
_INTEGER = {"*": 2.0, "/": 30.0, "%": 32.0}
_BY_CONSTANT = {"*": 1.0, "/": 4.0, "%": 6.0}
_FLOAT = {"+": (2.5, 2.5), "-": (2.5, 2.5), "*": (3.0, 4.0), "/": (12.5, 22.5)}
_CONVERSION = _FLOAT_TEST = 3.0
_LIBRARY = {"sqrt": (15.0, 30.0), "fabs": (1.0, 1.0), "abs": (1.0, 1.0), "min": (1.0, 3.0), "max": (1.0, 3.0)}
_ELEMENTARY = ("exp", "log", "pow", "sin", "cos", "tan", "asin", "acos", "atan", "erf", "cbrt", "hypot")
_OTHER_LIBRARY, _ELEMENTARY_CYCLES, _PRINTING = 20.0, (80.0, 150.0), 1000.0


def own_parts(node: Node) -> list[Node]:
    """The statements in a node that have a charge of their own, each time that they run."""
    if node.is_a("Loop", "Function", "Lambda"):
        parts = [node.parts.get("body")]
    else:
        parts = [node.body, node.otherwise] if node.kind == "If" else []
    return [part for part in parts if part is not None and part.editable and part.file is not None]


def of_part(part: Node) -> float:
    """With the test and the step of the loop whose body it is."""
    parent, cycles = part.parent, cost(part)
    if parent is not None and parent.is_a("Loop"):
        header = (parent.parts.get("condition"), parent.parts.get("step"))
        cycles += SIMPLE + sum(cost(each) for each in header if each is not None)
    return cycles


def cost(node: Node) -> float:
    """Of running it once, without its `own_parts`."""
    if node.is_a("Literal", "Name", "Sizeof", "Function", "Record", "Lambda"):
        return 0
    charged = own_parts(node)
    inner = [cost(child) for child in node.children if child not in charged]
    if node.is_a("Loop") and charged:
        return BRANCH
    if node.kind == "Switch":
        return 2 * BRANCH + sum(inner) / max(sum(1 for _ in node.walk("Case")), 1)
    if node.kind == "Conditional" and inner:
        return SIMPLE + inner[0] + sum(inner[1:]) / 2
    if not node.is_a("Expression"):
        return sum(inner) + BRANCH * (node.kind == "If")
    if node.is_a("Unary", "Binary", "Cast") and not any(inner) and node.value is not None:
        return 0
    converts = isinstance(node.type, Real) != isinstance(node.converted, Real)
    return sum(inner) + _operation(node) + _CONVERSION * converts


def _operation(node: Node) -> float:
    if node.is_a("Index", "Member") or (node.kind == "Unary" and node.operator == "*"):
        return _access(node)
    if node.kind == "Call":
        return _call(node)
    if node.kind == "Cast":
        operand = node.parts.get("operand")
        return _CONVERSION * bool(operand and isinstance(operand.type, Real) != isinstance(node.type, Real))
    if node.kind == "Assignment" and node.operator == "=":
        return 0
    if not node.is_a("Binary", "Assignment"):
        return SIMPLE * node.is_a("Unary", "Step")
    operator = node.operator.removesuffix("=") if node.kind == "Assignment" else node.operator
    stored = ACCESS * (node.kind == "Assignment" and node.left.kind != "Name")
    operands = (node.left.converted, node.right.converted)
    if any(isinstance(each, Real) for each in operands) and operator not in ("&&", "||", ","):
        return stored + _FLOAT.get(operator, (_FLOAT_TEST, _FLOAT_TEST))[any(map(_is_double, operands))]
    constant = node.right.value if operator in _INTEGER else None
    is_shift = isinstance(constant, int) and constant > 0 and constant & constant - 1 == 0
    table = _BY_CONSTANT if operator in _INTEGER and _folds(node.right) else _INTEGER
    return stored + (SIMPLE if is_shift else table.get(operator, SIMPLE))


def _folds(node: Node, depth: int = 0) -> bool:
    """Whether a compiler that inlines would find an expression to be a constant."""
    if node.value is not None:
        return True
    if node.is_a("Binary", "Cast"):
        return all(_folds(child, depth) for child in node.children)
    target = node.target if node.kind == "Name" and depth < _DEEPEST else None
    if target is None or not target.is_automatic or not uses.is_fixed(target):
        return False
    function = target.function
    if target.kind == "Variable" or function is None or target not in function.parameters:
        return target.initialiser is not None and _folds(target.initialiser, depth + 1)
    place = function.parameters.index(target)
    calls = [call for call in node.unit.module.walk("Call") if call.target is function]
    return bool(calls) and all(
        place < len(c.arguments) and _folds(c.arguments[place], depth + 1) for c in calls
    )


def _access(node: Node) -> float:
    """An array or a struct on the way to a number only adds to the address."""
    parent = node.parent
    if isinstance(node.type, Array) or (parent is not None and parent.parts.get("base") is node):
        return SIMPLE * (node.kind == "Index")
    if isinstance(node.type, Record):
        is_copied = parent is not None and parent.is_a("Variable", "Assignment")
        return ACCESS * max((size_of(node.type) or 0) / 8, 1) if is_copied else SIMPLE
    base = node.parts.get("base")
    is_register = node.kind == "Member" and base is not None and isinstance(base.type, Record)
    return 0 if is_register and base is not None and base.kind == "Name" else ACCESS


def _call(node: Node) -> float:
    """The user's own functions are taken to be inlined, and their bodies have their own charges."""
    target = node.target
    if target is None or not target.is_library:
        return CALL * (target is None)
    name, is_double = node.name.removeprefix("__builtin_"), _is_double(node.type)
    if (known := _LIBRARY.get(name) or _LIBRARY.get(name.removesuffix("f"))) is not None:
        return known[is_double]
    if isinstance(node.type, Real) and name.startswith(_ELEMENTARY):
        return _ELEMENTARY_CYCLES[is_double]
    if "printf" in name or "scanf" in name:
        return _PRINTING
    is_accessor = node.parts.get("receiver") is not None and not node.arguments
    return ACCESS if is_accessor else _OTHER_LIBRARY


def _is_double(c_type: Type) -> bool:
    return isinstance(c_type, Real) and c_type.bits > 32
