"""`omp atomic`, as the compiler's atomic operations."""

from __future__ import annotations

from dataclasses import dataclass

from ..frontend.syntax import Run
from ..libclang import INTEGERS, Kind, Node, TypeKind
from .calls import lower
from .constructs import Construct
from .scope import Scope

_ORDER = "__ATOMIC_SEQ_CST"
_WIDEST, _LOCK = 8, "&codir_omp_critical_codir_atomic"
"""What has more bytes, or is a bit-field, is changed under the lock."""
_OPERATORS = (*"+-*/&|^", "<<", ">>")
_FETCHED = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor"}
_FORMS = {
    "read": "`v = x;`",
    "write": "`x = value;`",
    "update": "`x++;`, `x += value;` or `x = x + value;`, with any arithmetic operator",
    "capture": "`v = x++;`, `v = x += value;`, or a block of `v = x;` and an update",
}


@dataclass(frozen=True)
class _Update:
    """`target = target operator operand`. Without an operator it is replaced, and a missing operand is 1."""

    target: Node
    operator: str
    operand: Node | None
    is_reversed: bool = False
    gives_old: bool = False


class _Atomic:
    def __init__(self, scope: Scope, construct: Construct) -> None:
        self._scope = scope
        self._form = next((clause.name for clause in construct.clauses if clause.name in _FORMS), "update")
        self._body = construct.body.unbraced()

    def _run(self, node: Node) -> Run:
        return self._scope.function.unit.view.extent(node)

    def _is_same(self, one: Node, other: Node) -> bool:
        return [t.text for t in self._run(one.bare())] == [t.text for t in self._run(other.bare())]

    def _sides(self, node: Node) -> list[Node]:
        """Those of a plain assignment."""
        return (
            [side.bare() for side in node.children]
            if node.kind == Kind.BINARY_OPERATOR and node.assigns
            else []
        )

    def _update(self, node: Node) -> _Update | None:
        if not node.assigns:
            return None
        target = node.children[0].bare()
        if node.kind == Kind.UNARY_OPERATOR:
            return _Update(target, node.operator[0], None, gives_old=self._run(node)[-1].text in ("++", "--"))
        if node.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR:
            return _Update(target, node.operator[:-1], node.children[1])
        value = node.children[1].bare()
        if value.kind == Kind.BINARY_OPERATOR and value.operator in _OPERATORS:
            left, right = value.children
            if self._is_same(left, target) or self._is_same(right, target):
                is_reversed = not self._is_same(left, target)
                return _Update(target, value.operator, left if is_reversed else right, is_reversed)
            if (first := self._update_chain(target, value)) is not None:
                return first
        return _Update(target, "", node.children[1])

    def _update_chain(self, target: Node, value: Node) -> _Update | None:
        """`x = x + a + b`, which is no single operation but is accepted as one."""
        left = value
        while left.kind == Kind.BINARY_OPERATOR and left.operator in _OPERATORS:
            left = left.children[0].bare()
        return (
            _Update(target, "chain", value)
            if self._run(value)[0] is self._run(left)[0] and self._is_same(left, target)
            else None
        )

    def text(self) -> str:
        statements = self._body.parts if self._body.kind == "{" else [self._body]
        function = self._scope.function
        is_plain = all(
            s.kind == ";" and s.head and s.head[0] not in function.variables.declarations for s in statements
        )
        nodes = [function.expression(statement.head) for statement in statements] if is_plain else []
        if text := self._one(nodes[0]) if len(nodes) == 1 else self._two(*nodes) if len(nodes) == 2 else "":
            return text
        raise self._body.tokens[0].error(f"`omp atomic {self._form}` takes {_FORMS[self._form]}")

    def _one(self, node: Node) -> str:
        sides, update = self._sides(node), self._update(node)
        if self._form == "read":
            return self._operate(_Update(sides[1], "read", None, gives_old=True), sides[0]) if sides else ""
        if self._form == "write":
            return self._operate(_Update(sides[0], "", node.children[1])) if sides else ""
        if self._form == "capture":
            update = self._update(sides[1]) if sides else None
        return (
            self._operate(update, sides[0] if self._form == "capture" else None)
            if update and update.operator
            else ""
        )

    def _two(self, first: Node, second: Node) -> str:
        for reading, changing in ((first, second), (second, first)) if self._form == "capture" else ():
            sides, update = self._sides(reading), self._update(changing)
            if sides and update and self._is_same(sides[1], update.target):
                changed = _Update(
                    update.target, update.operator, update.operand, update.is_reversed, reading is first
                )
                return self._operate(changed, sides[0])
        return ""

    def _operate(self, update: _Update, kept: Node | None = None) -> str:
        scope, operator = self._scope, update.operator
        place, old, new, operand = (scope.fresh(name) for name in ("place", "old", "new", "operand"))
        run = self._run(update.operand) if update.operand else ()
        if operator == "chain":
            run, skipped = (), len(self._run(update.target))
            result = old + scope.spell(self._run(update.operand or update.target)[skipped:])
        else:
            result = (
                f" {operator} ".join((old, operand)[:: -1 if update.is_reversed else 1])
                if operator
                else operand
            )
        lvalue, member = self._run(update.target), update.target.target
        is_bits = update.target.kind == Kind.MEMBER_REF_EXPR and member and member.cursor.is_bitfield()
        target, value = lower(scope, lvalue[:-2] if is_bits else lvalue), lower(scope, run)
        address = "&" * (not is_bits or lvalue[-2].text == ".") + f"({target.value})"
        own = f"{place}->{lvalue[-1].text}" if is_bits else f"*{place}"
        types = [update.target.type, *([update.operand.bare().type] if update.operand else [])]
        is_integer = all(
            each.kind in INTEGERS and each.kind not in (TypeKind.BOOL, TypeKind.ENUM) for each in types
        )
        if is_bits or update.target.type.get_size() > _WIDEST:
            change = "" if operator == "read" else f"{new} = {own} = {result};"
            act = (
                f"codir_omp_begin_critical({_LOCK}); {old} = {own}; {change} codir_omp_end_critical({_LOCK});"
            )
        elif operator == "read":
            act = f"__atomic_load({place}, &{old}, {_ORDER});"
        elif operator in _FETCHED and is_integer and not (update.is_reversed and operator == "-"):
            fetch = f"__atomic_fetch_{_FETCHED[operator]}({place}, {operand}, {_ORDER})"
            act = f"{old} = {fetch}; {new} = {result};"
        else:
            act = (
                f"__atomic_load({place}, &{old}, __ATOMIC_RELAXED); do {new} = {result};"
                f"while (!__atomic_compare_exchange({place}, &{old}, &{new}, 0, {_ORDER}, __ATOMIC_RELAXED));"
            )
        store = f"{scope.spell(self._run(kept))} = {old if update.gives_old else new};" if kept else ""
        return (
            f"{target.before} {value.before} __auto_type {operand} = ((void)0, {value.value if run else 1});"
            f"__auto_type {place} = {address}; __typeof_unqual__({own}{' + 0' * bool(is_bits)}) {old}, {new};"
            f"{act} {store}"
        )


def atomic(scope: Scope, construct: Construct) -> str:
    return _Atomic(scope, construct).text()
