"""Consecutive statements of a block as one node, so that they can be lowered and replaced together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..plain import uses
from .nodes import Node
from .types import Array, Pointer, innermost, is_number


@dataclass(eq=False, repr=False)
class Run(Node):
    """Of its `statements`, the `children` move, and those `beside` stay on the host and run meanwhile.

    What they declare may be used later, so it is declared before them all, and is not in the run.
    """

    statements: tuple[Node, ...] = ()
    beside: tuple[Node, ...] = ()

    def contains(self, other: Node) -> bool:
        is_declared = other.parent in self.children and other.kind == "Variable"
        return other is self or (not is_declared and any(each.contains(other) for each in self.children))

    def current(self) -> Node:
        """It is made after the last edit."""
        return self

    @property
    def declarations(self) -> list[str]:
        return [
            each.code if is_inert(each) else f"{_type_of(each.children[0])} {each.children[0].name};"
            for each in self.statements
            if each.kind == "Declare"
        ]

    @property
    def code(self) -> str:
        """As it is after its `declarations`."""
        return "\n".join(code_of(each) for each in self.statements if not is_inert(each))


def run_of(statements: Sequence[Node], beside: Sequence[Node] = ()) -> Run:
    first, last = statements[0], statements[-1]
    assert first.file is not None and first.parent is not None
    return Run(
        "Block",
        first.parent.cursor,
        first.unit,
        first.file,
        first.file.pragmas_before(first.start)[0] if first.pragmas else first.start,
        last.end,
        first.parent,
        [each for each in statements if not is_inert(each) and each not in beside],
        {"last": last},
        statements=tuple(statements),
        beside=tuple(beside),
    )


def code_of(statement: Node) -> str:
    """A declaration becomes an assignment."""
    if statement.kind != "Declare":
        return "\n".join([*statement.pragmas, statement.code])
    return f"{statement.children[0].name} ={statement.code.partition('=')[2]}"


def is_inert(statement: Node) -> bool:
    """Whether it does nothing that could not be done earlier."""
    return statement.kind == "Empty" or (
        statement.kind == "Declare" and all(map(_is_plain, statement.children))
    )


def can_join(statement: Node) -> bool:
    """Whether it can be a part of a run."""
    if not statement.editable or statement.parent is None or statement.file is not statement.parent.file:
        return False
    if statement.kind != "Declare":
        return not any(True for _ in statement.walk("Label", "Goto", "Return")) and statement.kind != "Case"
    earlier = statement.parent.children[: statement.parent.children.index(statement)]
    names = {name.name for each in earlier for name in each.walk("Name", "Member", "Call")}
    names.update(word for each in earlier for word in re.findall(r"\w+", each.text))
    if any(each.name in names for each in statement.children):  # it would hide what they mean
        return False
    if is_inert(statement):
        return True
    variable, *others = statement.children
    is_simple = (
        variable.kind == "Variable" and variable.is_automatic and is_number(variable.type) and not others
    )
    pattern = rf"[\w\s:]+\b{re.escape(variable.name)}\s*=\s*[^\s{{]"
    is_named = is_simple and re.fullmatch(r"[\w ]+", _type_of(variable))
    return bool(is_named and re.match(pattern, statement.text) and "constexpr" not in statement.text)


def _is_plain(variable: Node) -> bool:
    if variable.kind != "Variable" or any(size.value is None for size in variable.sizes):
        return False
    first, element = variable.initialiser, innermost(variable.type)
    if first is None:
        return is_number(element) or isinstance(element, Pointer)
    if isinstance(variable.type, Pointer):
        return variable.is_automatic and _only_allocates(first)
    leaves = first.children if isinstance(variable.type, Array) and first.kind == "Braces" else [first]
    return is_number(element) and all(leaf.value is not None for leaf in leaves)


def _only_allocates(value: Node) -> bool:
    """Whether it is a call of `malloc` or `calloc`, for a size that no statement can change."""
    call = value.operand if value.kind == "Cast" else value
    if call is None or call.kind != "Call" or call.name not in ("malloc", "calloc") or call.definition:
        return False

    def is_steady(each: Node) -> bool:
        if each.value is not None:
            return True
        if each.kind == "Name":
            return each.target is not None and is_number(each.type) and uses.is_fixed(each.target)
        return (
            (each.kind == "Cast" or each.operator in ("+", "-", "*"))
            and each.kind != "Unary"
            and all(map(is_steady, each.children))
        )

    return all(map(is_steady, call.arguments))


def needs_result(statement: Node, run: Sequence[Node]) -> bool:
    """Whether it would be declared before a run, though it uses a value that the run gives."""
    given = {
        variable
        for each in run
        if each.kind == "Declare" and not is_inert(each)
        for variable in each.children
    }
    return is_inert(statement) and any(name.target in given for name in statement.walk("Name"))


def _type_of(variable: Node) -> str:
    return re.sub(r"\bconst\b ?", "", variable.cursor.type.get_canonical().spelling).strip()
