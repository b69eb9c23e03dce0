"""Moves a function's types and static variables to file scope, so that its code can be taken apart."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..frontend.declarators import TAGS, take_apart, type_definition
from ..frontend.expansion import Expanded
from ..frontend.syntax import Run
from ..frontend.tokens import Token
from ..libclang import Kind, Linkage, Node, is_variably_modified
from .units import Function, Unit

FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
_TAGGED = (Kind.STRUCT_DECL, Kind.UNION_DECL, Kind.ENUM_DECL)


class _Hoister:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.texts: dict[Token, str] = {}
        self.dropped: set[Token] = set()
        self.before: dict[Token, list[Token]] = {}

    def name_anonymous_types(self, root: Node) -> None:
        for node in (node for node in root.walk() if node.kind in _TAGGED and node.cursor.is_definition()):
            is_needed = "(unnamed" in node.cursor.type.spelling and not node.cursor.is_anonymous_record_decl()
            if is_needed and node.offset is not None:
                opener = next((token for token in self.unit.view.extent(node) if token.text == "{"), None)
                if opener and opener not in self.texts:
                    self.texts[opener] = f"{self.unit.names.fresh('unnamed')} {{"

    def hoist(self, function: Function) -> None:
        view, moved, renamed = self.unit.view, list[Token](), dict[int, str]()
        for statement in function.variables.declarations.values():
            for run in self._lasting(statement):
                moved += run
        declared = set(moved)
        for node in function.variables.nodes:
            token = view.token(node)
            is_own = node.kind in (*_TAGGED, Kind.TYPEDEF_DECL, Kind.ENUM_CONSTANT_DECL) or (
                node.kind == Kind.VAR_DECL and node.cursor.linkage == Linkage.NO_LINKAGE
            )
            if is_own and token in declared and token.text == node.name:
                key = node.cursor.canonical.location.offset
                if key not in renamed:
                    renamed[key] = self.unit.names.fresh(f"{function.name}_{node.name}")
                self.texts[token] = renamed[key]
        for node in function.variables.nodes:
            target = node.target if node.kind in (Kind.DECL_REF_EXPR, Kind.TYPE_REF) else None
            is_named = target and target.offset is not None and view.token(node).text == target.name
            if target and is_named and (name := renamed.get(target.cursor.canonical.location.offset)):
                self.texts[view.token(node)] = name
        self.texts |= {token: f'"{function.name}"' for token in moved if token.text in FUNCTION_NAMES}
        self.texts |= {token: "auto" for token in function.block if token.text == "register"}
        header = self.unit.tokens[self.unit.indices[function.token] : self.unit.indices[function.block[0]]]
        self.dropped.update(token for token in header if token.text == "register")
        self.before[self._start(function)] = moved

    def _lasting(self, statement: Node) -> Iterator[Run]:
        """What a declaration gives to file scope. That is dropped from it."""
        view, children = self.unit.view, statement.children
        tokens = view.extent(statement)
        variables = [node for node in children if node.kind == Kind.VAR_DECL and node.is_automatic]
        if any(node.kind == Kind.TYPEDEF_DECL and is_variably_modified(node.type) for node in children):
            return
        if not variables:
            if any(node.kind != Kind.STATIC_ASSERT and node.kind != Kind.LABEL_STMT for node in children):
                self.dropped.update(tokens[:-1])
                yield tokens
            return
        specifiers, _ = take_apart(tokens[:-1], view.token(variables[0]))
        if defined := type_definition(specifiers):
            run = specifiers[defined]
            opener = next(index for index, token in enumerate(run) if token.text == "{")
            self.dropped.update(token for token in run if token.text not in TAGS or token is not run[0])
            if run[opener] in self.texts:
                self.before[run[opener]] = [run[opener].beside(self.texts[run[opener]].removesuffix(" {"))]
            else:
                self.dropped.discard(run[opener - 1])
            yield [*run, run[-1].beside(";")]

    def _start(self, function: Function) -> Token:
        tokens, index = self.unit.tokens, self.unit.indices[function.token]
        while index and tokens[index - 1].text not in (";", "}") and not tokens[index - 1].is_directive:
            index -= 1
        return tokens[index]

    def tokens(self) -> Iterator[Token]:
        for token in self.unit.tokens:
            for each in (*self.before.get(token, ()), *[token] * (token not in self.dropped)):
                yield from self._copies(each)

    def _copies(self, token: Token) -> Iterator[Token]:
        if token.parts:
            yield replace(token, parts=tuple(new for part in token.parts for new in self._copies(part)))
        elif token in self.texts and self.texts[token].endswith(" {"):
            yield from (Token(text, token.line, token.position) for text in self.texts[token].split())
        else:
            yield Token(self.texts.get(token, token.text), token.line, token.position, token.spaced)


def hoisted(unit: Unit, functions: Collection[Function]) -> Expanded | None:
    """None if nothing changes. Anonymous types get names, since generated code must spell them."""
    hoister = _Hoister(unit)
    types = [variable.spelling.base for function in functions for variable in function.variables.all]
    types += [function.result.spelling for function in functions if function.result is not None]
    if any("(unnamed" in text for text in types):
        for node in unit.view.declarations:
            hoister.name_anonymous_types(node)
    for function in functions:
        hoister.hoist(function)
    return replace(unit.source, tokens=list(hoister.tokens())) if hoister.texts or hoister.dropped else None
