"""What the tokens of a parsed source mean: which are procedures, invokes, signals and uses of a frame."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ..codir.dialect import MACROS
from ..libclang import FUNCTIONS, Kind, Linkage, Node, TypeKind, call_of, is_slot
from . import lifetimes
from .outline import Annotation, Codelet, View
from .tokens import Token, closer

_FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
_PRIMITIVES = ("codir_signal", "codir_expect")


@dataclass(frozen=True)
class Definition:
    """A threaded procedure's definition. `tokens` are all of it, and `body` those from brace to brace."""

    function: Node
    annotations: Sequence[Annotation]
    tokens: Sequence[Token]
    body: Sequence[Token]
    codelets: Sequence[Codelet]
    declarations: Sequence[Node]


@dataclass
class Meaning:
    """`declared_by` leads from a use of a variable or slot to its declaration. `spellings` replace text."""

    definitions: list[Definition] = field(default_factory=list)
    prototypes: set[Token] = field(default_factory=set)
    invokes: set[Token] = field(default_factory=set)
    macros: set[Token] = field(default_factory=set)
    members: set[Token] = field(default_factory=set)
    declared_by: dict[Token, Token] = field(default_factory=dict)
    spellings: dict[Token, str] = field(default_factory=dict)


def parameters(function: Node) -> list[Node]:
    return [Node(cursor) for cursor in function.cursor.get_arguments()]


def annotated(view: View) -> Iterator[Annotation]:
    """Pairs each `tp` pragma with its function."""
    outline = view.outline
    functions = {view.token(node): node for node in view.declarations if node.kind == Kind.FUNCTION_DECL}
    for pragma in outline.procedures:
        following = (outline.tokens[i] for i in range(outline.indices[pragma.token], len(outline.tokens)))
        name = next((token for token in following if token in functions or token.text in (";", "{")), None)
        if name not in functions:
            raise pragma.token.error("`#pragma codir tp` must be followed by a function or its prototype")
        _check_signature(view, functions[name])
        yield Annotation(pragma, functions[name])


def _check_signature(view: View, function: Node) -> None:
    name, given = view.token(function), parameters(function)
    if function.type.get_result().kind != TypeKind.VOID:
        raise name.error(
            f"the threaded procedure `{name.text}` must return `void`; results go through pointers"
        )
    if function.type.kind == TypeKind.FUNCTIONPROTO and function.type.is_function_variadic():
        raise name.error(f"the threaded procedure `{name.text}` cannot take `...`")
    defines = function.cursor.is_definition()
    if not given or not is_slot(given[-1].type) or (defines and given[-1].name != "done"):
        place = view.token(given[-1]) if given else name
        raise place.error(
            f"the last parameter of the threaded procedure `{name.text}` must be `codir_slot done`"
        )
    for parameter in given:
        if defines and not parameter.name:
            raise view.token(parameter).error("a threaded procedure's parameters need names")


def _shape(function: Node) -> list[object]:
    """What two files' declarations of one function must agree on."""
    types = [parameter.type for parameter in parameters(function)]
    by_address = (TypeKind.POINTER, TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
    shapes = ["pointer" if t.kind in (*by_address, *FUNCTIONS) else (t.kind, t.get_size()) for t in types]
    return [function.type.get_result().kind, *shapes]


class Resolver:
    """Resolves one source. `shared` holds the procedures of every source that are not static."""

    def __init__(self, view: View, own: Sequence[Annotation], shared: Collection[Annotation]) -> None:
        self.view, self.own, self.meaning = view, own, Meaning()
        self._own_names = {annotation.function.name for annotation in own}
        self._others = shared
        self._shared_names = {annotation.function.name for annotation in shared}

    def resolve(self) -> Meaning:
        names, unclaimed = self._own_names | self._shared_names, dict(self.view.outline.codelets)
        for node in self.view.declarations:
            if self._is_procedure(node) and node.cursor.is_definition():
                definition = self._definition(node)
                self.meaning.definitions.append(definition)
                unclaimed.pop(definition.body[0], None)
                self._visit(node, definition)
            elif any(token.text in names for token in self.view.extent(node)):
                self._refuse_codelets(node)
                self._visit(node, None)
        for codelets in unclaimed.values():
            raise _stray(codelets[0])
        return self.meaning

    def _refuse_codelets(self, node: Node) -> None:
        for token in self.view.extent(node):
            if codelets := self.view.outline.codelets.get(token):
                raise _stray(codelets[0])

    def _is_procedure(self, node: Node | None) -> bool:
        if node is None or node.kind != Kind.FUNCTION_DECL or node.offset is None:
            return False
        return node.name in self._own_names or (
            node.name in self._shared_names and node.cursor.linkage == Linkage.EXTERNAL
        )

    def _definition(self, function: Node) -> Definition:
        outline, name = self.view.outline, self.view.token(function)
        _check_signature(self.view, function)
        block = function.children[-1]
        start, opener = outline.indices[name], outline.indices[self.view.at(block.span[0])]
        while (
            start
            and outline.tokens[start - 1].text not in (";", "}")
            and not outline.tokens[start - 1].is_directive
        ):
            start -= 1
        end = closer(outline.tokens, opener) + 1
        codelets = outline.codelets.get(outline.tokens[opener], [])
        declarations = self._frame(block, codelets) if codelets else []
        tokens, body = outline.tokens[start:end], outline.tokens[opener:end]
        return Definition(function, self._annotations(name.text), tokens, body, codelets, declarations)

    def _annotations(self, name: str) -> list[Annotation]:
        """A procedure's pragmas in this source, or failing that in the others."""
        visible = self.own if name in self._own_names else self._others
        return [annotation for annotation in visible if annotation.function.name == name]

    def _frame(self, block: Node, codelets: Sequence[Codelet]) -> list[Node]:
        """The declarations above the first codelet. Nothing else may be outside the codelets."""
        indices, declarations = self.view.outline.indices, []
        for statement in block.children:
            first = self.view.at(statement.span[0])
            if first not in indices or statement.kind == Kind.NULL_STMT:
                continue
            if indices[first] > indices[codelets[0].pragma.token]:
                raise first.error(
                    "only codelets can follow a procedure's first codelet; move this into one, or above it"
                )
            if statement.kind != Kind.DECL_STMT:
                raise first.error(
                    "only declarations can come above the first codelet; move this statement into one"
                )
            declarations.append(statement)
        return declarations

    def _visit(self, root: Node, definition: Definition | None) -> None:
        meaning, view = self.meaning, self.view
        for node in root.walk():
            if node.kind == Kind.FUNCTION_DECL and self._is_procedure(node):
                self._check_agreement(node)
                if definition is None or node is not root:
                    meaning.prototypes.add(view.token(node))
            elif node.kind == Kind.DECL_REF_EXPR and self._is_procedure(node.target):
                self._invoke(node, root, definition)
            elif definition is None:
                continue
            elif node.kind == Kind.DECL_REF_EXPR and node.target is not None:
                token = view.token(node)
                if node.name in _PRIMITIVES and token.text in MACROS.values():
                    meaning.macros.add(token)
                elif node.target.offset is not None and token.text == node.name:
                    meaning.declared_by[token] = view.token(node.target)
            elif node.kind in (Kind.FIELD_DECL, Kind.MEMBER_REF, Kind.MEMBER_REF_EXPR):
                meaning.members.add(view.token(node))
            elif node.kind == Kind.LABEL_REF and node.target is not None:
                _check_jump(view.token(node), view.token(node.target), definition)
        for token in definition.body if definition else ():
            if token.text in _FUNCTION_NAMES:
                meaning.spellings[token] = f'"{root.name}"'

    def _check_agreement(self, function: Node) -> None:
        if function.cursor.linkage != Linkage.EXTERNAL:
            return
        for other in self._others:
            if other.function.name == function.name and _shape(other.function) != _shape(function):
                raise self.view.token(function).error(
                    f"`{function.name}` does not match its declaration at {other.pragma.token.location}"
                )

    def _invoke(self, reference: Node, root: Node, definition: Definition | None) -> None:
        token = self.view.token(reference)
        if (call := call_of(reference)) is None:
            raise token.error(f"the address of the threaded procedure `{token.text}` cannot be taken")
        if definition is None:
            raise token.error(f"`{root.name}` is a plain function, so it cannot invoke `{token.text}`")
        if not call.children[1:] or not is_slot(call.children[-1].type):
            raise token.error(f"the last argument of an invoke of `{token.text}` must be a slot")
        self.meaning.invokes.add(token)
        callee = self._annotations(token.text)
        lifetimes.check_invoke(self.view, call, root, callee, is_leaf=not definition.codelets)


def _stray(codelet: Codelet) -> Exception:
    return codelet.pragma.token.error(
        "a codelet belongs in a threaded procedure; put `#pragma codir tp` before this function"
    )


def _check_jump(jump: Token, label: Token, definition: Definition) -> None:
    for codelet in definition.codelets:
        if (jump in codelet.block) != (label in codelet.block):
            raise jump.error(
                f"the label `{label.text}` is in another codelet, and a jump cannot leave its own"
            )
