"""Moves a function's types and static variables to file scope, so that its code can be taken apart."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..frontend.declarators import TAGS, adjusted, completed, take_apart, type_definition
from ..frontend.expansion import Expanded
from ..frontend.syntax import Run
from ..frontend.tokens import Token, lex
from ..frontend.variables import Variable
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
        declared = set[Token]()
        for node in function.variables.nodes:
            for run in self._runs(function, node, declared):
                moved += self._without_locals(function, run)
                declared.update(run)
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
        start = self._start(function)
        if header[-1].text == ")" and any(token.text == function.name for token in moved):
            prototype = self.unit.tokens[self.unit.indices[start] : self.unit.indices[function.block[0]]]
            moved[:0] = [*self._kept(prototype), start.beside(";")]
        self.before[start] = moved

    def _runs(self, function: Function, node: Node, moved: Collection[Token]) -> Iterator[Run]:
        """What a declaration gives to file scope, or a named type that an expression defines."""
        view = self.unit.view
        if node.kind == Kind.DECL_STMT and function.variables.declarations[view.at(node.span[0])] is node:
            yield from self._lasting(function, node)
        elif node.kind in _TAGGED and node.cursor.is_definition() and node.offset is not None:
            run = view.extent(node)
            is_inside = self.unit.indices.get(run[0], 0) > self.unit.indices[function.block[0]]
            if is_inside and run[0] not in moved and len(run) > 2 and run[2].text == "{":
                self.dropped.update(run[2:])
                yield [*run, run[-1].beside(";")]

    def _without_locals(self, function: Function, run: Run) -> list[Token]:
        """A local can only be under `sizeof` or `typeof` there, so any object of its type will do."""
        types, tokens = list[Token](), list[Token]()
        for token in run:
            variable = function.variables.of.get(token)
            if variable and variable.is_automatic:
                name = token.beside(self.unit.names.fresh(f"{variable.name}_type"))
                written = [name if t is variable.token else t for t in self._declaration(function, variable)]
                types += self._without_locals(function, [name.beside("typedef"), *written, name.beside(";")])
            tokens.append(
                token.beside(f"(*({name.text} *)0)") if variable and variable.is_automatic else token
            )
        return [*types, *tokens]

    def _declaration(self, function: Function, variable: Variable) -> list[Token]:
        view, name = self.unit.view, variable.token
        assert name is not None
        if variable.spelling.is_variable:
            raise name.error(f"a function that waits cannot use `{name.text}` in a type or a static variable")
        if variable.is_parameter:
            return adjusted(view.extent(variable.node), name, variable.type)
        tokens = function.statement_of[name].head
        specifiers, parts = take_apart(tokens, view.token(function.variables.declared_by(tokens[0])[0]))
        part = next(part for part in parts if name in part.tokens)
        return completed(self._kept(specifiers), part, name, variable.type)

    def _shape(self, function: Function, tokens: Run, names: list[Node]) -> None:
        """Types of run-time size become those of variables, which regions can capture and frames keep."""
        view, offsets = self.unit.view, {node.offset for node in names}
        self.dropped.update(token for token in tokens if token.text == "typedef")
        for node, part in zip(names, take_apart(tokens[:-1], view.token(names[0]))[1], strict=True):
            self.texts[view.token(node)] = f"(*{node.name})"
            after = tokens[tokens.index(part.tokens[-1]) + 1]
            self.before[after] = [after.beside("="), after.beside("0")]
        for node in function.variables.nodes:
            if node.kind == Kind.TYPE_REF and node.target and node.target.offset in offsets:
                self.texts[view.token(node)] = f"__typeof__(*{node.target.name})"

    def _rename_labels(self, statement: Node) -> None:
        """A block's labels become the function's. An expression is not taken apart, so it keeps its own."""
        view, block = self.unit.view, statement.parent
        if block and block.parent and block.parent.kind != Kind.StmtExpr:
            tokens = view.extent(statement)
            names = {token.text: self.unit.names.fresh(token.text) for token in tokens[1::2]}
            self.dropped.update(tokens)
            for node in block.walk():
                if node.kind in (Kind.LABEL_STMT, Kind.LABEL_REF) and node.name in names:
                    self.texts[view.token(node)] = names[node.name]

    def _lasting(self, function: Function, statement: Node) -> Iterator[Run]:
        """What a declaration gives to file scope. That is dropped from it."""
        view, children = self.unit.view, statement.children
        tokens = view.extent(statement)
        variables = [node for node in children if node.kind == Kind.VAR_DECL and node.is_automatic]
        if tokens[0].text == "__label__":
            self._rename_labels(statement)
            return
        if any(node.kind == Kind.TYPEDEF_DECL and is_variably_modified(node.type) for node in children):
            self._shape(function, tokens, [node for node in children if node.kind == Kind.TYPEDEF_DECL])
            return
        declared = function.variables.declared_by(tokens[0])
        if not variables:
            if any(node.kind != Kind.STATIC_ASSERT for node in children):
                linked = {node.name for node in declared if node.cursor.linkage != Linkage.NO_LINKAGE}
                hides_a_local = any(v.is_automatic and v.name in linked for v in function.variables.all)
                self.dropped.update(() if hides_a_local else tokens[:-1])
                yield tokens
            return
        specifiers, parts = take_apart(tokens[:-1], view.token(declared[0]))
        if defined := type_definition(specifiers):
            run = specifiers[defined]
            opener = next(index for index, token in enumerate(run) if token.text == "{")
            self.dropped.update(token for token in run if token.text not in TAGS or token is not run[0])
            if run[opener] in self.texts:
                self.before[run[opener]] = [run[opener].beside(self.texts[run[opener]].removesuffix(" {"))]
            else:
                self.dropped.discard(run[opener - 1])
            yield [*run, run[-1].beside(";")]
        for node, part in zip(declared, parts, strict=True):
            if node.kind == Kind.FUNCTION_DECL:
                yield [*self._kept(specifiers), *part.tokens, tokens[-1]]

    def _start(self, function: Function) -> Token:
        tokens, index = self.unit.tokens, self.unit.indices[function.token]
        while index and tokens[index - 1].text not in (";", "}") and not tokens[index - 1].is_directive:
            index -= 1
        return tokens[index]

    def tokens(self) -> Iterator[Token]:
        follows_a_name = False
        for token in self._kept(self.unit.tokens):
            for copy in self._copies(token, is_new=token not in self.unit.indices):
                yield replace(copy, spaced=True) if follows_a_name and copy.is_name else copy
                follows_a_name = copy.is_name

    def _kept(self, run: Run) -> list[Token]:
        return [e for t in run for e in (*self.before.get(t, ()), *[t] * (t not in self.dropped))]

    def _copies(self, token: Token, *, is_new: bool = False) -> Iterator[Token]:
        if token.parts:
            yield replace(token, parts=tuple(new for part in token.parts for new in self._copies(part)))
        elif token in self.texts or (is_new and not token.is_directive):
            words = lex(self.texts.get(token, token.text), True)
            yield from (Token(word, token.line, token.position, gap) for word, gap in words)
        else:
            yield Token(token.text, token.line, token.position, token.spaced)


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
    changes = hoister.texts or hoister.dropped or any(hoister.before.values())
    return replace(unit.source, tokens=list(hoister.tokens())) if changes else None
