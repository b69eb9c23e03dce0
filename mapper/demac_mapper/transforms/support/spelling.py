"""Names, types and expressions as text in the user's language."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from demac_compiler import libclang
from demac_compiler.libclang import Kind, TypeKind

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import Integer
from ...plain import tree
from ...plain.printing import Printer
from .rewriting import Change, render, require_editable

_NOT_CODE = re.compile(r"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'", re.DOTALL)
_TIGHT = ("Name", "Literal", "String", "Index", "Member", "This")


class Names:
    """New identifiers. None is a word in any of the program's files, or a macro of a library's."""

    def __init__(self, node: Node) -> None:
        project = node.project
        if "words" not in project.cache:
            texts = [text for module in project.modules for text in module.unit.files.values()]
            found = words(" ".join(project.defines)).union(*(words(t.between(0, len(t.data))) for t in texts))
            project.cache["words"] = found
        taken = project.cache["words"]
        assert isinstance(taken, set)
        self.taken: set[str] = taken | node.unit.macros

    def fresh(self, wish: str) -> str:
        stem = re.sub(r"\W+", "_", wish, flags=re.ASCII).strip("_")
        stem = stem if stem[:1].isalpha() else f"value_{stem}".rstrip("_")
        name = next(name for n in count(1) if (name := stem + f"_{n}" * (n > 1)) not in self.taken)
        self.taken.add(name)
        return name


def without_comments(text: str) -> str:
    """The same length, with spaces for comments and for literals in quotes."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), text)


def words(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", without_comments(text)))


def is_cpp(node: Node) -> bool:
    return node.project.is_cpp(node.unit.path)


def operand(node: Node, changes: Iterable[Change] = ()) -> str:
    """An expression's text, in parentheses unless any operator can take it as it is."""
    require_editable(node)
    text = render(node, changes)
    is_call = node.kind == "Call" and not node.name.startswith("operator") and text.endswith(")")
    is_tight = (node.is_a(*_TIGHT) or is_call) and not text.startswith(("*", "-"))
    return text if is_tight else f"({text})"


def plus(text: str, amount: int) -> str:
    if re.fullmatch(r"-?(0|[1-9]\d*)", text):
        return str(int(text) + amount)
    return text if amount == 0 else f"{text} {'+' if amount > 0 else '-'} {abs(amount)}"


def times(text: str, factor: int) -> str:
    return text if factor == 1 else f"{text} * {factor}"


def integer_type(c_type: Integer) -> str:
    """With the same width on every machine, and with no need of a header."""
    name = {8: "char", 16: "short", 32: "int", 64: "long long"}[c_type.bits]
    return name.replace("char", "signed char") if c_type.signed else f"unsigned {name}".removesuffix(" int")


def name_offset(declaration: Node) -> int | None:
    """Where a declaration's own name is written, unless a macro hides it."""
    assert declaration.file is not None
    offset = libclang.file_position(declaration.cursor.location)[1]
    name = declaration.name.encode()
    is_there = re.compile(re.escape(name) + rb"\b").match(declaration.file.data, offset)
    return offset if name and is_there and declaration.start <= offset < declaration.end else None


def renaming(declaration: Node, name: str) -> Change:
    offset = name_offset(declaration)
    if offset is None:
        raise RefusedError(declaration.location, f"a macro declares `{declaration.name}`")
    return Change(offset, offset + len(declaration.name.encode()), name)


def declarator(node: Node, name: str = "", raw: Any = None, *, mutable: bool = False) -> str:
    """Declares `name` with a node's type, or with one of libclang's. `mutable` drops an outer `const`."""
    raw = node.cursor.type if raw is None else raw
    canonical = raw.get_canonical()
    # The name that C++ was given for a type may mean nothing in another scope.
    is_portable = re.fullmatch(r"(const |std::)*(u?int\d+_t|size_t)[ *&]*", raw.spelling)
    is_hidden = mutable and canonical.is_const_qualified() and not raw.is_const_qualified()
    is_resolved = is_hidden or (
        is_cpp(node) and not is_portable and "type-parameter" not in canonical.spelling
    )
    text = (canonical if is_resolved else raw).spelling.replace("(anonymous namespace)::", "")
    if re.search(r"\((unnamed|anonymous|lambda)\b|<dependent", text):
        raise RefusedError(node.location, f"the type of `{node.text}` has no name")
    if mutable and canonical.is_const_qualified():
        is_pointer = canonical.kind == TypeKind.POINTER
        text = re.sub(r"\*const ?(?=[^*]*$)", "*", text) if is_pointer else text.removeprefix("const ")
    depth, place = 0, len(text)
    for found in re.finditer(r"(?:typeof|decltype) ?\([^)]*\)|[<>\[)]", text):
        depth += (found[0] == "<") - (found[0] == ">")
        if depth == 0 and found[0] in ("[", ")"):
            place = found.start()
            break
    head = text[:place].rstrip()
    return head + " " * (bool(name) and not head.endswith(("*", "&"))) + name + text[place:]


def decayed_declarator(node: Node, name: str) -> str:
    """As `declarator`, with a pointer in the place of an array."""
    raw = node.cursor.type
    if raw.get_canonical().kind not in libclang.ARRAYS:
        return declarator(node, name)
    is_const = raw.get_canonical().is_const_qualified()
    element = (raw if raw.kind in libclang.ARRAYS else raw.get_canonical()).element_type
    is_row = element.kind in libclang.ARRAYS or (
        is_cpp(node) and element.get_canonical().kind in libclang.ARRAYS
    )
    made = declarator(node, f"(*{name})" if is_row else f"*{name}", element)
    return "const " * (is_const and "const" not in words(made)) + made


def template_parameters(cursor: Any) -> list[Any]:
    kinds = (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER, Kind.TEMPLATE_TEMPLATE_PARAMETER)
    return [child for child in cursor.get_children() if libclang.Node(child).kind in kinds]


class _UsersPrinter(Printer):
    def __init__(self, place: Node) -> None:
        super().__init__()
        self._place = place

    def _base(self, c_type: Any) -> str:
        return integer_type(c_type) if isinstance(c_type, Integer) and c_type.bits > 1 else "int"

    def _expression(self, made: tree.Expression) -> tuple[str, int]:
        if isinstance(made, tree.Constant):
            return super()._expression(tree.Constant(made.type, made.value))
        if not isinstance(made, tree.Use):
            return super()._expression(made)
        text = made.variable.capture.text if made.variable.capture else None
        if text is None:
            raise RefusedError(self._place.location, f"`{made.variable.name}` cannot be named here")
        return (f"({text})" if " " in text else text), 100


def users_text(expression: tree.Expression, place: Node, binding: int = 0) -> str:
    """An integer expression over a region's captures, for the place where that region starts."""
    return _UsersPrinter(place).expression(expression, binding)
