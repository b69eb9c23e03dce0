"""Lowers one threaded procedure to CODIR: its parameters, clauses, frame and codelets."""

import re
from collections.abc import Sequence
from itertools import pairwise

from xdsl.ir import SSAValue

from demac_runtime.errors import listing, suggest

from ..codir import dialect as ir
from ..codir.structure import make
from ..diagnostics import c_text
from ..libclang import Kind, Linkage, Node, Storage, is_only_read
from . import declarators
from .code import Coder
from .outline import Annotation, View
from .resolution import Definition, Meaning, parameters
from .tokens import Token, closer, split, statement_end

Run = Sequence[Token]

_TAG_KINDS = (Kind.STRUCT_DECL, Kind.UNION_DECL, Kind.ENUM_DECL)
_WIDENING = re.compile(r"\(long long\)|(?<=\d)LL\b")
_AFFECTS_ITS_BLOCK = re.compile(r"#pragma (STDC|clang fp|float_control)\b")


def lower(view: View, meaning: Meaning, definition: Definition, number: int) -> ir.ProcedureOp:
    """`number` tells the procedure from the others of its source."""
    return _Lowering(view, meaning, definition, number).op


class _Lowering:
    def __init__(self, view: View, meaning: Meaning, definition: Definition, number: int) -> None:
        self.view, self.meaning, self.definition, self.number = view, meaning, definition, number
        self._anonymous = 0
        function = definition.function
        identity, on = self._agreed("id"), self._agreed("on")
        if on and on.text == "accelerator" and definition.codelets:
            raise on.error(f"`on(accelerator)` needs a leaf, and `{function.name}` has codelets")
        self.op = make(
            ir.ProcedureOp,
            view.token(function).location,
            function=function.name,
            id=identity.text if identity else None,
            on=on.text if on else None,
            static=function.cursor.linkage == Linkage.INTERNAL,
            origin=self._text_of("origin"),
            stays=self._text_of("stays"),
        )
        self.coder = Coder(meaning, self.op.body.block)
        self._parameters()
        self._clauses()
        if definition.codelets:
            self._codelets()
        else:
            self.coder.fill(self.coder.add(ir.LeafOp, definition.body[0]), definition.body)

    def _agreed(self, clause: str) -> Token | None:
        """A clause on which a prototype's pragma and the definition's must agree."""
        given = [token for a in self.definition.annotations if (token := getattr(a.pragma, clause))]
        for token in given:
            if token.text != given[0].text:
                raise token.error(
                    f"this `{clause}` contradicts `{clause}({given[0].text})` at {given[0].location}"
                )
        return given[0] if given else None

    def _parameters(self) -> None:
        tokens, function = self.definition.tokens, self.definition.function
        name = self.view.token(function)
        opener = next(i for i in range(tokens.index(name), len(tokens)) if tokens[i].text == "(")
        runs = split(tokens[opener + 1 : closer(tokens, opener)], ",")
        *given, done = parameters(function)
        if len(runs[-1]) == 1:
            raise name.error(f"the parameters of `{name.text}` must have their types inside the parentheses")
        for parameter, run in zip(given, runs, strict=False):
            token = self.view.token(parameter)
            self._declare(ir.ParameterOp, token, declarators.adjusted(run, token, parameter.type))
        self.coder.values[self.view.token(done)] = self.coder.add(ir.DoneOp, self.view.token(done)).result

    def _declare(self, kind: type[ir.Declaration], name: Token, declaration: Run) -> SSAValue:
        text, inputs = self.coder.template(declaration, declared=name)
        op = self.coder.add(kind, name, inputs, identifier=name.text, text=text.replace("(* $_", "(*$_"))
        self.coder.values[name] = op.results[0]
        return op.results[0]

    def _clauses(self) -> None:
        seen: set[object] = set()
        node: tuple[object, ...] | None = None
        for annotation in self.definition.annotations:
            names = self._parameter_names(annotation)
            for section in annotation.pragma.sections:
                if section.name.text not in names:
                    known = list(names)[:-1]
                    raise section.name.error(
                        f"`{annotation.function.name}` has no parameter `{section.name.text}`; "
                        f"it has {listing(known)}.{suggest(section.name.text, known)}"
                    )
                if (section.access, section.text) == ("in", "done"):
                    continue
                key = (section.access, *(self._bind(run, names) for run in ([section.name], *section.bounds)))
                if key not in seen:
                    seen.add(key)
                    operands = [self.coder.expression(run) for run in ([section.name], *section.bounds)]
                    text = section.text if self.op.origin is None else _WIDENING.sub("", section.text)
                    self.coder.add(ir.SectionOp, section.name, operands, access=section.access, text=text)
            self._notes(annotation, names)
            if run := annotation.pragma.node:
                if node is None:
                    node = self._bind(run, names)
                    self.coder.add(ir.NodeOp, run[0], [self.coder.expression(run)])
                elif node != self._bind(run, names):
                    raise run[0].error("this `node` contradicts the one on an earlier declaration")

    def _text_of(self, clause: str) -> str | None:
        notes = (note for annotation in self.definition.annotations for note in annotation.pragma.notes)
        return next((c_text(runs[0][0].text) for name, runs in notes if name == clause), None)

    def _notes(self, annotation: Annotation, names: dict[str, Token]) -> None:
        """What a front end says of the parameters."""
        for clause, runs in annotation.pragma.notes:
            for run in runs:
                self._bind(run, names)
            if clause == "label":
                parameter = self.coder.expression(runs[0])
                self.coder.add(ir.LabelOp, runs[0][0], [parameter], text=c_text(runs[1][0].text))
            elif clause in ("shape", "words"):
                operands = [self.coder.expression(run) for run in runs]
                self.coder.add(ir.ShapeOp, runs[0][0], operands, words=clause == "words")

    def _parameter_names(self, annotation: Annotation) -> dict[str, Token]:
        """The definition's parameters, by the names that the pragma's own declaration gives them."""
        pairs = zip(parameters(annotation.function), parameters(self.definition.function), strict=True)
        return {own.name or defined.name: self.view.token(defined) for own, defined in pairs}

    def _bind(self, run: Run, names: dict[str, Token]) -> tuple[object, ...]:
        """Resolves the parameters in a clause, and gives a key that is equal for equal clauses."""
        for previous, token in zip([None, *run], run, strict=False):
            if token.text in names and not (previous and previous.text in (".", "->", *declarators.TAGS)):
                self.meaning.declared_by[token] = names[token.text]
        return tuple(self.meaning.declared_by.get(token, token.text) for token in run)

    def _codelets(self) -> None:
        coder, body = self.coder, self.definition.body
        for codelet in self.definition.codelets:
            if codelet.index:
                family = coder.add(
                    ir.FamilyOp, codelet.slot, identifier=codelet.slot.text, index_name=codelet.index.text
                )
                coder.values.update({codelet.slot: family.result, codelet.index: family.index})
            else:
                coder.values[codelet.slot] = coder.add(
                    ir.SlotOp, codelet.slot, identifier=codelet.slot.text
                ).result
        self._rename_hoisted()
        statements = {
            self.view.extent(statement)[-1]: statement for statement in self.definition.declarations
        }
        codelets = {codelet.pragma.token: codelet for codelet in self.definition.codelets}
        settings: list[Token] = []
        index = 1
        while index < len(body) - 1:
            token, length = body[index], 1
            if token in codelets:
                codelet = codelets[token]
                pragma, block = codelet.pragma, codelet.block
                clauses = [coder.expression(run) for run in (pragma.count, pragma.reset, pragma.size) if run]
                op = coder.add(ir.CodeletOp, token, [coder.values[codelet.slot], *clauses])
                coder.fill(op, [block[0], *settings, *block[1:]])
                length += len(block)
            elif _AFFECTS_ITS_BLOCK.match(token.text):
                settings.append(token)
            elif token.is_directive:
                coder.code([token])
            else:
                length += statement_end(body, index) - index
                if statement := statements.get(body[index + length - 1]):
                    self._statement(statement, body[index : index + length])
            index += length

    def _rename_hoisted(self) -> None:
        """Types and static variables of the frame end up at file scope, so their names must be unique there.

        Renaming every later use of the word, inner declarations included, keeps what shadows what.
        """
        declared: set[Token] = set()
        tags: set[Token] = set()
        for statement in self.definition.declarations:
            for node in statement.walk(skip=[Kind.StmtExpr]):
                token = self.view.token(node)
                is_static = node.kind == Kind.VAR_DECL and node.cursor.storage_class == Storage.STATIC
                if node.kind in _TAG_KINDS and token.text == node.name:
                    tags.add(token)
                elif is_static or node.kind in (Kind.TYPEDEF_DECL, Kind.ENUM_CONSTANT_DECL):
                    declared.add(token)
        active: set[tuple[str, bool]] = set()
        words = [
            word
            for token in self.definition.body
            for word in (token.parts if token.is_directive else [token])
        ]
        for previous, token in pairwise(words):
            word = (token.text, token in tags or previous.text in declarators.TAGS)
            if token in declared or token in tags:
                active.add(word)
            if word in active and token not in self.meaning.members:
                self.meaning.spellings[token] = f"codir_local{self.number}_{token.text}"

    def _statement(self, statement: Node, tokens: Run) -> None:
        named = [node for node in statement.children if node.kind in (Kind.VAR_DECL, Kind.FUNCTION_DECL)]
        if not any(node.kind == Kind.VAR_DECL and node.is_automatic for node in named):
            self.coder.code(tokens)
            return
        specifiers, parts = declarators.take_apart(tokens[:-1], self.view.token(named[0]))
        if defined := declarators.type_definition(specifiers):
            alias = self._anonymous_name("type", specifiers[defined][-1])
            self.coder.code([tokens[0].beside("typedef"), *specifiers[defined], alias, alias.beside(";")])
            specifiers[defined] = [alias]
        for node, part in zip(named, parts, strict=True):
            if node.kind == Kind.FUNCTION_DECL:
                self.coder.code([*specifiers, *declarators.spaced(part.tokens), tokens[-1]])
            else:
                self._variable(node, specifiers, part)

    def _variable(self, node: Node, specifiers: Run, part: declarators.Declarator) -> None:
        name = self.view.token(node)
        if node.initialiser:
            self._literals(node.initialiser, part.initialiser, name)
        declaration = declarators.completed(specifiers, part, name, node.cursor.type)
        self._initialise(self._declare(ir.VariableOp, name, declaration), part.initialiser)

    def _initialise(self, variable: SSAValue, initialiser: Run) -> None:
        if initialiser:
            self.coder.add(ir.InitialiseOp, initialiser[0], [variable, self.coder.expression(initialiser)])

    def _literals(self, initialiser: Node, tokens: Run, owner: Token) -> None:
        """A compound literal whose address is kept lives as long as the frame, so it becomes a variable."""
        nodes = initialiser.walk(skip=[Kind.StmtExpr, Kind.CXX_UNARY_EXPR])
        for node in reversed(
            [n for n in nodes if n.kind == Kind.COMPOUND_LITERAL_EXPR and not is_only_read(n)]
        ):
            first = self.view.at(node.span[0])
            if first.text != "(" or first in self.coder.literals:
                continue
            start = tokens.index(first)
            brace = closer(tokens, start) + 1
            value = tokens[brace : closer(tokens, brace) + 1]
            for token in (token for token in value if self.meaning.declared_by.get(token) is owner):
                raise token.error(
                    f"a compound literal in the initialiser of `{owner.text}` cannot mention it"
                )
            name = self._anonymous_name("literal", first)
            written = declarators.with_length(tokens[start + 1 : brace - 1], node.type)
            variable = self._declare(
                ir.VariableOp, name, [first.beside("__typeof__("), *written, tokens[brace - 1], name]
            )
            self._initialise(variable, value)
            self.coder.literals[first] = (brace - start + len(value), variable)

    def _anonymous_name(self, kind: str, at: Token) -> Token:
        self._anonymous += 1
        return Token(f"codir_{kind}{self.number}_{self._anonymous}", at.line, at.position)
