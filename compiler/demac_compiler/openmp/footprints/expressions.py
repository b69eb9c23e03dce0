"""Evaluates C expressions as polynomials and pointers, and records the accesses that they make."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...frontend.variables import Variable
from ...libclang import ARRAYS, INTEGERS, UNSIGNED, Kind, Node, Type, TypeKind, is_array, is_const
from ..units import Function
from .accesses import Access, Certainty, Context, Obstacle, Pointer, Value, lose, merged
from .polynomials import ONE, ZERO, Polynomial, atom, number

_LITERALS = (Kind.INTEGER_LITERAL, Kind.CHARACTER_LITERAL, Kind.CXX_UNARY_EXPR)
_AS_A_NUMBER = "it uses the address of {} as a number"


class Evaluator(ABC):
    """`values` holds the variables that are followed, and `objects` those that lie in roots."""

    def __init__(self, function: Function, context: Context) -> None:
        self.function, self.context = function, context
        self.values: dict[Variable, Value] = {}
        self.objects: dict[Variable, Pointer] = {}
        self.escaped: set[Variable] = set()

    @abstractmethod
    def call(self, node: Node) -> Value: ...

    @abstractmethod
    def branch(self, condition: Node, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value: ...

    @abstractmethod
    def run(self, statement: Node) -> None: ...

    def variable(self, node: Node) -> Variable | None:
        is_named = node.kind in (Kind.DECL_REF_EXPR, Kind.VAR_DECL) and node.offset is not None
        return self.function.variables.of.get(self.function.unit.view.token(node)) if is_named else None

    def set(self, variable: Variable, value: Value) -> None:
        if variable in self.escaped or not (variable.is_pointer or variable.type.kind in INTEGERS):
            lose(value, "it stores a pointer into {}")
            value = None
        self.values[variable] = value

    def access(self, place: Value, *, writes: bool, length: Polynomial = ONE) -> None:
        if isinstance(place, Pointer):
            index = place.offset if place.lengths is not None else None
            place.root.accesses.append(Access(index, length, writes, self.context, place.partial))

    def place(self, node: Node) -> Value:
        """The address of an lvalue."""
        while node.kind == Kind.PAREN_EXPR:
            node = node.children[0]
        if variable := self.variable(node):
            if variable not in (*self.objects, *self.values) and is_mutable_global(variable):
                raise Obstacle(f"it reaches the mutable global `{variable.name}`")
            return self.objects.get(variable)
        if node.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
            return self._sum(*map(self.value, node.children))
        if node.kind == Kind.UNARY_OPERATOR and node.operator == "*":
            return self.value(node.children[0])
        if node.kind == Kind.MEMBER_REF_EXPR and node.children:
            base = node.children[0]
            whole = self.place(base) if base.type.kind == TypeKind.RECORD else self.value(base)
            if not isinstance(whole, Pointer):
                return None
            may_pass_its_end = node.type.kind in ARRAYS and node.type.get_array_size() <= 1
            return replace(whole, offset=None if may_pass_its_end else whole.offset, partial=True)
        return self._unknown(node) if node.kind != Kind.MEMBER_REF_EXPR else None

    def value(self, node: Node) -> Value:
        kind = node.kind
        if kind == Kind.PAREN_EXPR:
            return self.value(node.children[0])
        if kind in _LITERALS or (kind == Kind.DECL_REF_EXPR and not self._is_followed(node)):
            found = node.evaluate() if node.type.kind in INTEGERS else None
            if isinstance(found, int) or kind in _LITERALS:
                return number(found) if isinstance(found, int) else None
        if node.is_implicit_cast or kind == Kind.CSTYLE_CAST_EXPR:
            return self._cast(node)
        if node.assigns:
            return self._assign(node)
        if kind in (Kind.DECL_REF_EXPR, Kind.ARRAY_SUBSCRIPT_EXPR, Kind.MEMBER_REF_EXPR) or (
            kind == Kind.UNARY_OPERATOR and node.operator == "*"
        ):
            return self._read(node)
        if kind == Kind.UNARY_OPERATOR:
            return self._unary(node)
        if kind == Kind.BINARY_OPERATOR:
            return self._binary(node)
        if kind == Kind.CONDITIONAL_OPERATOR:
            test, then, otherwise = node.children
            return self.branch(test, lambda: self.value(then), lambda: self.value(otherwise))
        return self.call(node) if kind == Kind.CALL_EXPR else self._unknown(node)

    def _is_followed(self, node: Node) -> bool:
        variable = self.variable(node)
        return variable in self.objects or self.values.get(variable) is not None  # type: ignore[arg-type]

    def _unknown(self, node: Node) -> Value:
        """Its parts may or may not be evaluated."""
        before, self.context = self.context, self.context.doubted(Certainty.UNKNOWN)
        if node.kind in (Kind.INIT_LIST_EXPR, Kind.COMPOUND_LITERAL_EXPR):
            self.context = before
        for child in node.children:
            if child.kind.is_expression():
                lose(self.value(child), "it passes {} on in a way that cannot be followed")
            elif child.kind.is_statement():
                self.run(child)
        self.context = before
        return None

    def _read(self, node: Node) -> Value:
        place, variable = self.place(node), self.variable(node)
        if not isinstance(place, Pointer):
            return self.values.get(variable) if variable else None
        if is_array(node):
            return place if place.partial or not place.lengths else replace(place, lengths=place.lengths[1:])
        self.access(place, writes=False)
        return None

    def lengths(self, pointee: Type, declared: Node | None) -> tuple[tuple[Polynomial, ...] | None, Type]:
        """The lengths of the arrays that a type is, and their element. `declared` has the run-time ones."""
        sizes = [child for child in declared.children if child.kind.is_expression()] if declared else []
        if declared and (
            declared.kind == Kind.CSTYLE_CAST_EXPR
            or (declared.kind == Kind.VAR_DECL and declared.initialiser)
        ):
            sizes.pop()
        found: list[Value] = []
        while pointee.kind in ARRAYS:
            found.append(number(pointee.element_count) if pointee.kind == TypeKind.CONSTANTARRAY else None)
            pointee = pointee.element_type.get_canonical()
        if None in found and len(sizes) >= len(found):  # clang lists the sizes from the last to the first
            found = [self.value(size) for size in reversed(sizes[: len(found)])]
        known = tuple(each for each in found if isinstance(each, Polynomial) and not each.counters)
        return (known if len(known) == len(found) else None), pointee

    def converted(self, value: Value, c_type: Type, declared: Node | None = None) -> Value:
        if not isinstance(value, Pointer):
            return value if c_type.kind in INTEGERS and c_type.get_size() >= 4 else None
        if c_type.kind not in (TypeKind.POINTER, *ARRAYS):
            return lose(value, _AS_A_NUMBER) if c_type.kind != TypeKind.VOID else None  # type: ignore[func-returns-value]
        pointee = c_type.get_pointee() if c_type.kind == TypeKind.POINTER else c_type.element_type
        lengths, element = self.lengths(pointee.get_canonical(), declared)
        fits = value.partial or (
            element.get_size() == value.root.element.get_size() > 0 and element.kind != TypeKind.VOID
        )
        if lengths is None and declared is None and fits:
            return value
        return replace(value, lengths=lengths if fits else None)

    def _cast(self, node: Node) -> Value:
        operand = node.children[-1]
        value = self.value(operand)
        if node.is_implicit_cast and (node.type == operand.type or operand.type.kind in ARRAYS):
            return value
        may_have_wrapped = operand.type.kind in UNSIGNED and node.type.get_size() > operand.type.get_size()
        if (
            may_have_wrapped
            and isinstance(value, Polynomial)
            and not value.counters
            and value.constant is None
        ):
            is_one_value = [(len(atoms), factor) for atoms, factor in value.terms] == [(1, 1)]
            value = value if is_one_value else _typed(operand.type, str(value))
        narrows = node.type.get_size() < operand.type.get_size()
        if (
            isinstance(value, Polynomial)
            and not value.counters
            and node.type.kind in INTEGERS
            and (narrows or not node.is_implicit_cast)
        ):
            folded = node.evaluate() if value.constant is not None else None
            return number(folded) if isinstance(folded, int) else _typed(node.type, str(value))
        return self.converted(value, node.type, None if node.is_implicit_cast else node)

    def _assign(self, node: Node) -> Value:
        target, operator = node.children[0].bare(), node.operator
        operand = self.value(node.children[1]) if len(node.children) > 1 else ONE
        place, variable = self.place(target), self.variable(target)
        if variable and variable not in self.objects:
            old = self.values.get(variable)
            new = (
                operand
                if operator == "="
                else self._apply(operator[0] if operator[0] in "+-*" else "", old, operand)
            )
            self.set(variable, new if variable.type.get_size() >= 4 or variable.is_pointer else None)
            is_after = node.kind == Kind.UNARY_OPERATOR and node.span[0] == node.children[0].span[0]
            return old if is_after else self.values[variable]
        lose(operand, "it stores a pointer into {}")
        if operator != "=":
            self.access(place, writes=False)
        self.access(place, writes=True)
        return None

    def _unary(self, node: Node) -> Value:
        if node.operator == "&":
            place = self.place(node.children[0])
            # From a member's address, arithmetic could lead to any element.
            return merged(place, None) if isinstance(place, Pointer) and place.partial else place
        if node.operator not in ("-", "+", "~", "!"):
            return self._unknown(node)
        value = self.value(node.children[0])
        lose(value, _AS_A_NUMBER, writes=False)
        if not isinstance(value, Polynomial):
            return None
        results = {"-": -value, "+": value, "~": -value - ONE}
        return results.get(node.operator, None if value.counters else atom(f"!{value}"))

    @staticmethod
    def _sum(one: Value, other: Value) -> Value:
        if isinstance(one, Pointer) or isinstance(other, Pointer):
            return one.moved(other) if isinstance(one, Pointer) else Evaluator._sum(other, one)
        return one + other if one is not None and other is not None else None

    def _apply(self, operator: str, left: Value, right: Value) -> Value:
        if isinstance(left, Pointer) and isinstance(right, Pointer):
            for each in (left, right) if left.root is not right.root else ():
                lose(each, _AS_A_NUMBER, writes=False)
            return None
        if operator in ("+", "-") and not isinstance(right, Pointer):
            return self._sum(left, -right if operator == "-" and right is not None else right)
        if operator == "+":
            return self._sum(left, right)
        for operand in (left, right):
            lose(operand, _AS_A_NUMBER, writes=False)
        return (
            left * right
            if operator == "*" and isinstance(left, Polynomial) and isinstance(right, Polynomial)
            else None
        )

    def _binary(self, node: Node) -> Value:
        operator, (first, second) = node.operator, node.children
        if operator in ("&&", "||"):
            rest, short = (lambda: _truth(self.value(second))), (lambda: ZERO if operator == "&&" else ONE)
            return self.branch(first, *((rest, short) if operator == "&&" else (short, rest)))
        left, right = self.value(first), self.value(second)
        if operator == ",":
            return right
        if not isinstance(left, Polynomial) or not isinstance(right, Polynomial) or operator in "+-*":
            return self._apply(operator, left, right)
        if operator == "<<" and right.constant in range(31):
            return left * number(1 << (right.constant or 0))
        if left.counters or right.counters:
            return None
        return atom(f"{_typed(first.type, str(left))} {operator} {_typed(second.type, str(right))}")

    def pure(self, node: Node) -> Polynomial | None:
        """The value of an expression that touches no memory and changes nothing."""
        for part in node.walk(skip=[Kind.CXX_UNARY_EXPR]):
            variable = self.variable(part)
            is_memory = variable in self.objects or (
                variable is not None and (variable.is_pointer or variable.is_array)
            )
            if is_memory or part.assigns or part.kind in (Kind.CALL_EXPR, Kind.StmtExpr):
                return None
        value = self.value(node)
        return value if isinstance(value, Polynomial) else None

    def join(self, outcomes: Sequence[dict[Variable, Value]]) -> None:
        one, other = outcomes
        self.values = {
            v: merged(one.get(v, other.get(v)), other.get(v, one.get(v))) for v in one.keys() | other.keys()
        }


def _truth(value: Value) -> Value:
    lose(value, _AS_A_NUMBER, writes=False)
    return atom(f"{value} != 0") if isinstance(value, Polynomial) and not value.counters else None


def _typed(c_type: Type, text: str) -> Polynomial:
    name = (
        c_type.get_declaration().enum_type.get_canonical() if c_type.kind == TypeKind.ENUM else c_type
    ).spelling
    return atom(f"({name}){text}")


def is_mutable_global(variable: Variable) -> bool:
    return not variable.is_automatic and variable.token is not None and not is_const(variable.type)
