"""The variables that a function names, and what each use does to them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from .. import libclang
from ..libclang import ARRAYS, FUNCTIONS, Kind, Node, Type, TypeKind
from .outline import View
from .spelling import Spelling, spelling_of
from .tokens import Token


@dataclass(eq=False)
class Variable:
    """`token` declares it, unless a system header does. `uses` are those in one function."""

    node: Node
    token: Token | None
    uses: dict[Token, Node] = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        return self.node.name

    @property
    def is_parameter(self) -> bool:
        return self.node.kind == Kind.PARM_DECL

    @cached_property
    def is_automatic(self) -> bool:
        return self.node.is_automatic

    @cached_property
    def type(self) -> Type:
        return self.node.type

    @property
    def is_array(self) -> bool:
        return self.type.kind in ARRAYS and not self.is_parameter

    @property
    def is_pointer(self) -> bool:
        kind = self.type.kind
        return kind == TypeKind.POINTER or (self.is_parameter and kind in (*ARRAYS, *FUNCTIONS))

    @property
    def is_scalar(self) -> bool:
        """Whether it is a number or a pointer, whose accesses have no meaning of their own."""
        is_plain = not self.is_array and self.type.kind not in (TypeKind.RECORD, TypeKind.ATOMIC)
        return is_plain and not self.type.is_volatile_qualified()

    @cached_property
    def spelling(self) -> Spelling:
        return spelling_of(self.node.cursor.type, decays=self.is_parameter)

    @cached_property
    def changes(self) -> set[Token]:
        """The uses that write it or let its address out."""
        return {token for token, node in self.uses.items() if not libclang.is_only_read(node)}

    @cached_property
    def leaks(self) -> set[Token]:
        """The uses that let its address go anywhere but to a subscript."""
        return {token for token in self.changes if not libclang.stays_put(self.uses[token])}


class Variables:
    """Those of one function, in order. `of` leads from the token of a use or declaration to its variable."""

    def __init__(self, view: View, function: Node) -> None:
        self._view = view
        self._known: dict[object, Variable] = {}
        self.of: dict[Token, Variable] = {}
        self.declarations: dict[Token, Node] = {}
        """Each declaration statement, by its first token."""
        self.members: set[Token] = set()
        self.nodes = list(function.walk())
        own = list(function.cursor.get_arguments())  # a result that points to a function has others
        parameters = [n for n in function.children if n.kind == Kind.PARM_DECL and n.cursor in own]
        for node in self.nodes:
            kind = node.kind
            if kind == Kind.VAR_DECL or (kind == Kind.PARM_DECL and any(node is each for each in parameters)):
                self.of[view.token(node)] = self._variable(node)
            elif kind == Kind.DECL_STMT:
                self.declarations.setdefault(view.at(node.span[0]), node)
            elif kind in (Kind.FIELD_DECL, Kind.MEMBER_REF, Kind.MEMBER_REF_EXPR):
                self.members.add(view.token(node))
            elif (
                kind == Kind.DECL_REF_EXPR
                and node.target
                and node.target.kind in (Kind.VAR_DECL, Kind.PARM_DECL)
            ):
                self._use(node, node.target)
        self.all = list(self._known.values())
        self.parameters = list(map(self._variable, parameters))

    def _variable(self, node: Node) -> Variable:
        has_linkage = node.cursor.linkage != libclang.Linkage.NO_LINKAGE
        key = node.name if has_linkage else (node.offset, node.name)
        if key not in self._known:
            self._known[key] = Variable(node, None if node.offset is None else self._view.token(node))
        return self._known[key]

    def _use(self, node: Node, target: Node) -> None:
        token = self._view.token(node)
        if node.offset is None or token.text != node.name:  # a system header's macro names it
            return
        variable = self.of[token] = self._variable(target)
        # Such a macro may also use its argument twice.
        if token not in variable.uses or libclang.is_only_read(variable.uses[token]):
            variable.uses[token] = node

    def named_in(self, tokens: Iterable[Token]) -> list[Variable]:
        return list(dict.fromkeys(self.of[token] for token in tokens if token in self.of))

    def declared_by(self, first: Token) -> list[Node]:
        """The variables and functions of the declaration that starts at a token, if one does."""
        statement = self.declarations.get(first)
        children = statement.children if statement else ()
        return [node for node in children if node.kind in (Kind.VAR_DECL, Kind.FUNCTION_DECL)]


class Names:
    """Makes up names that are not yet taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
