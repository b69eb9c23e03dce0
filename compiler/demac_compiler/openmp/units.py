"""A source's functions: their statements, constructs, variables and calls."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..frontend import syntax
from ..frontend.expansion import Expanded
from ..frontend.outline import View, outline
from ..frontend.syntax import Run, Statement
from ..frontend.tokens import Token, closer
from ..frontend.variables import Names, Variable, Variables
from ..frontend.weaving import Weaver
from ..libclang import Kind, Linkage, Node, Type, TypeKind, call_of
from . import constructs, directives
from .constructs import Construct

_UNEVALUATED = (Kind.CXX_UNARY_EXPR, Kind.StmtExpr, Kind.GENERIC_SELECTION_EXPR)


@dataclass(frozen=True, eq=False)
class Call:
    """A call by name that can be moved out of its expression. `token` is the name."""

    token: Token
    node: Node
    statement: Statement
    construct: Construct | None


class Unit:
    """A source that clang has read with probes in the place of its OpenMP directives."""

    def __init__(self, source: Expanded, procedures: Collection[str], flags: Sequence[str]) -> None:
        self.source, self.tokens = source, source.tokens
        self.directives = {t: directives.parse(t) for t in self.tokens if directives.is_openmp(t)}
        self.indices = {token: index for index, token in enumerate(self.tokens)}
        self.probes: dict[Token, Token] = {}
        """The first token of what stands for each directive."""
        self.view = View(outline(replace(source, tokens=list(self._probed()))), procedures, flags)
        self.weaver = Weaver()
        self.names = Names(part.text for token in self.tokens for part in (token, *token.parts))
        defined = (
            n for n in self.view.declarations if n.kind == Kind.FUNCTION_DECL and n.cursor.is_definition()
        )
        everything = [Function(self, node) for node in defined]
        self.functions = {f.name: f for f in everything if f.name not in procedures}
        self._check_places(everything)

    def _probed(self) -> Iterator[Token]:
        depth = 0
        for token, following in zip(self.tokens, [*self.tokens[1:], None], strict=False):
            depth += (token.text == "{") - (token.text == "}")
            if not (directive := self.directives.get(token)):
                yield token
                continue
            if not depth and directive.title not in directives.DECLARATIONS:
                raise token.error(f"`omp {directive.title}` goes inside a function")
            if directive.governs and (following is None or following.text == "}"):
                raise token.error(f"`omp {directive.title}` must be followed by a statement")
            probe = list(directive.probe(is_inside=bool(depth)))
            self.probes[token] = probe[0] if probe else token
            yield from probe

    def _check_places(self, functions: Iterable[Function]) -> None:
        for function in functions:
            placed = {construct.token for construct in function.constructs.values()}
            for token in (token for token in function.block if token in self.directives):
                if function.name not in self.functions:
                    raise token.error("a threaded procedure cannot hold `#pragma omp`; use codelets there")
                if token not in placed:
                    raise token.error("`#pragma omp` cannot be inside an expression or a declaration")

    @cached_property
    def on_device(self) -> set[str]:
        """The names in `declare target`, by its lists or between its ends."""
        names, depth = set[str](), 0
        for token in self.tokens:
            title = self.directives[token].title if token in self.directives else ""
            depth += (title == "declare target" and len(token.parts) == 5) - (title == "end declare target")
            if depth > 0 or title == "declare target":
                names.update(word.text for word in words([token]))
        return names

    def has_directives(self, tokens: Run) -> bool:
        return any(token in self.directives for token in tokens)


class Function:
    """A definition. `block` is its tokens from brace to brace."""

    def __init__(self, unit: Unit, node: Node) -> None:
        self.unit, self.node, self.name = unit, node, node.name
        self.token = unit.view.token(node)
        opener = unit.indices[unit.view.at(node.children[-1].span[0])]
        self.block = unit.tokens[opener : closer(unit.tokens, opener) + 1]

    @property
    def is_shared(self) -> bool:
        """Whether other sources can call this very definition."""
        cursor = self.node.cursor
        return cursor.linkage == Linkage.EXTERNAL and not cursor.is_function_inlined()

    @property
    def result(self) -> Type | None:
        result = self.node.cursor.result_type
        return None if result.get_canonical().kind == TypeKind.VOID else result

    @property
    def is_variadic(self) -> bool:
        return self.node.type.kind == TypeKind.FUNCTIONPROTO and self.node.type.is_function_variadic()

    @cached_property
    def root(self) -> Statement:
        known = self.unit.directives
        return syntax.parse(self.block, lambda token: known[token].governs if token in known else None)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.unit.view, self.node)

    @cached_property
    def constructs(self) -> dict[Statement, Construct]:
        """The first of each chain, by its directive's statement."""
        found: dict[Statement, Construct] = {}
        for statement in self.root.walk() if self.unit.has_directives(self.block) else ():
            if statement.kind == "directive" and (directive := self.unit.directives.get(statement.head[0])):
                found[statement] = constructs.build(directive, statement, _nearest(found, statement))
        return found

    @cached_property
    def all_constructs(self) -> list[Construct]:
        return [construct for first in self.constructs.values() for construct in first.chain()]

    def construct_around(self, statement: Statement) -> Construct | None:
        return _nearest(self.constructs, statement)

    @cached_property
    def references(self) -> dict[Token, Node]:
        """The uses of functions' names. The start of a call through a pointer leads to that call."""
        view, found = self.unit.view, {}
        for node in self.node.walk(skip=[Kind.CXX_UNARY_EXPR]):
            if node.kind == Kind.DECL_REF_EXPR and node.target and node.target.kind == Kind.FUNCTION_DECL:
                found[view.token(node)] = node
            elif node.kind == Kind.CALL_EXPR and node.children:
                target = node.children[0].bare().target
                if target is None or target.kind != Kind.FUNCTION_DECL:
                    found.setdefault(view.at(node.span[0]), node)
        return found

    @cached_property
    def labels(self) -> set[Token]:
        """The names of labels, wherever they are declared, placed or jumped to."""
        view, variables = self.unit.view, self.variables
        local = (
            view.extent(node) for first, node in variables.declarations.items() if first.text == "__label__"
        )
        found = {view.token(n) for n in variables.nodes if n.kind in (Kind.LABEL_STMT, Kind.LABEL_REF)}
        return found.union(*(tokens[1::2] for tokens in local))

    @cached_property
    def statement_of(self) -> dict[Token, Statement]:
        """The statement in whose head a token is."""
        return {part: s for s in self.root.walk() for token in s.head for part in (token, *token.parts)}

    @cached_property
    def calls(self) -> dict[Token, Call]:
        found, unit = {}, self.unit
        for token, reference in self.references.items():
            call = call_of(reference) if reference.kind == Kind.DECL_REF_EXPR else None
            if call is None or token.text != reference.name or token not in unit.indices:
                continue
            statement = self.statement_of.get(token)
            if statement and unit.tokens[unit.indices[token] + 1].text == "(" and _is_evaluated(call):
                found[token] = Call(token, call, statement, self.construct_around(statement))
        return found

    @cached_property
    def _starts(self) -> dict[Token, Node]:
        nodes = (n for n in self.variables.nodes if n.kind.is_statement() or n.kind.is_expression())
        return {self.unit.view.at(node.span[0]): node for node in reversed(list(nodes))}

    def node_of(self, statement: Statement) -> Node:
        return self._starts[self.unit.probes.get(statement.tokens[0], statement.tokens[0])]

    def expression(self, run: Run) -> Node:
        """The expression that these tokens are, before any conversion."""
        extent = self.unit.view.extent
        fits = (node for node in self._starts[run[0]].walk() if node.kind.is_expression())
        node = next((n for n in fits if (ends := extent(n))[0] is run[0] and ends[-1] is run[-1]), None)
        if node is None:
            raise run[0].error("OpenMP needs a single expression here")
        return node.bare()

    def variable(self, token: Token) -> Variable:
        if token not in self.variables.of:
            raise token.error(f"`{token.text}` is not a variable")
        return self.variables.of[token]


def words(tokens: Run) -> Iterator[Token]:
    """The tokens, and those of the directives among them."""
    return (part for token in tokens for part in (token, *token.parts))


def _nearest(found: dict[Statement, Construct], statement: Statement) -> Construct | None:
    first = next((found[each] for each in statement.ancestors() if each in found), None)
    return list(first.chain())[-1] if first else None


def _is_evaluated(call: Node) -> bool:
    """Not under `sizeof`, in a type, or in an expression that has statements of its own."""
    node = call
    while node.parent:
        parent = node.parent
        if parent.kind in _UNEVALUATED or parent.kind in (Kind.PARM_DECL, Kind.TYPEDEF_DECL):
            return False
        node = parent
    return True
