"""Which of libclang's cursors make which nodes, and which child is which part."""

from __future__ import annotations

from typing import Any

from demac_compiler import libclang
from demac_compiler.libclang import Kind

from .entities import KINDS
from .nodes import Node
from .types import Array, Pointer, Vector

_NAMES = {
    "Namespace": "NAMESPACE LINKAGE_SPEC",
    "Record": "STRUCT_DECL UNION_DECL CLASS_DECL CLASS_TEMPLATE CLASS_TEMPLATE_PARTIAL_SPECIALIZATION",
    "Field": "FIELD_DECL",
    "Function": "FUNCTION_DECL CXX_METHOD CONSTRUCTOR DESTRUCTOR CONVERSION_FUNCTION FUNCTION_TEMPLATE",
    "Parameter": "PARM_DECL",
    "Variable": "VAR_DECL",
    "Typedef": "TYPEDEF_DECL TYPE_ALIAS_DECL",
    "Enumerator": "ENUM_CONSTANT_DECL",
    "Block": "COMPOUND_STMT",
    "For": "FOR_STMT",
    "RangeFor": "CXX_FOR_RANGE_STMT",
    "While": "WHILE_STMT",
    "Do": "DO_STMT",
    "If": "IF_STMT",
    "Switch": "SWITCH_STMT",
    "Case": "CASE_STMT DEFAULT_STMT",
    "Label": "LABEL_STMT",
    "Declare": "DECL_STMT",
    "Return": "RETURN_STMT",
    "Break": "BREAK_STMT",
    "Continue": "CONTINUE_STMT",
    "Goto": "GOTO_STMT INDIRECT_GOTO_STMT",
    "Empty": "NULL_STMT",
    "Literal": "INTEGER_LITERAL FLOATING_LITERAL CHARACTER_LITERAL CXX_BOOL_LITERAL_EXPR "
    "CXX_NULL_PTR_LITERAL_EXPR GNU_NULL_EXPR",
    "String": "STRING_LITERAL",
    "Name": "DECL_REF_EXPR",
    "This": "CXX_THIS_EXPR",
    "Member": "MEMBER_REF_EXPR",
    "Index": "ARRAY_SUBSCRIPT_EXPR",
    "Call": "CALL_EXPR",
    "Unary": "UNARY_OPERATOR",
    "Binary": "BINARY_OPERATOR",
    "Assignment": "COMPOUND_ASSIGNMENT_OPERATOR",
    "Conditional": "CONDITIONAL_OPERATOR",
    "Cast": "CSTYLE_CAST_EXPR CXX_STATIC_CAST_EXPR CXX_REINTERPRET_CAST_EXPR CXX_CONST_CAST_EXPR "
    "CXX_FUNCTIONAL_CAST_EXPR COMPOUND_LITERAL_EXPR",
    "Sizeof": "CXX_UNARY_EXPR",
    "Braces": "INIT_LIST_EXPR",
    "New": "CXX_NEW_EXPR",
    "Delete": "CXX_DELETE_EXPR",
    "Lambda": "LAMBDA_EXPR",
}
_KINDS = {getattr(Kind, name): kind for kind, names in _NAMES.items() for name in names.split()}
PATTERNS = (Kind.FUNCTION_TEMPLATE, Kind.CLASS_TEMPLATE, Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)


def kind_of(raw: Any) -> str | None:
    """None for what is no node, such as an attribute or the name of a type."""
    if raw in _KINDS:
        return _KINDS[raw]
    if raw.is_declaration():
        return "OtherDeclaration"
    return "OtherExpression" if raw.is_expression() else "OtherStatement" if raw.is_statement() else None


def statement_places(node: Node) -> range:
    """Which of a node's children are in the place of a statement."""
    count = len(node.children)
    if node.kind == "If":
        return range(1 + sum(child.is_a("Variable", "Declare") for child in node.children[:2]), count)
    if node.is_a("For", "RangeFor", "While", "Switch", "Case", "Label"):
        return range(count - 1, count)
    return range({"Block": count, "Do": 1}.get(node.kind, 0))


def assign(node: Node) -> None:
    """Names the parts. A form that they cannot describe, such as `if (int x = f())`, is `irregular`."""
    children, names = node.children, KINDS[node.kind]
    if node.is_a("Unary", "Binary", "Assignment"):
        node.operator = libclang.Node(node.cursor).operator
        if node.operator in ("++", "--"):
            node.kind = "Step"
            node.parts["is_prefix"] = libclang.Node(node.cursor).is_prefix
        elif node.operator == "=":
            node.kind = "Assignment"
    parts: list[Any]
    if node.is_a("Function", "Lambda"):
        body = children[-1] if children and children[-1].is_a("Statement") else None
        parts = [[child for child in children if child.kind == "Parameter"], body]
        if node.kind == "Function":
            parts += [_initialisers(node), node.cursor.is_default_method()]
    elif node.kind == "Field":
        values = [child for child in children if child.is_a("Expression")]
        is_given = values and (values[-1].kind == "Braces" or "=" in node.text.rpartition("]")[2])
        parts = [[], values[-1] if is_given else None]
    elif node.is_a("Variable", "Parameter", "Typedef"):
        values = [child for child in children if child.is_a("Expression")]
        has_value = node.kind != "Typedef" and values and _has_initialiser(node.cursor)
        parts = [values[:-1][::-1], values[-1]] if has_value else [values[::-1], None]
    elif node.kind == "For":
        parts = [*_header(node), children[-1]]
    elif node.kind == "Do":
        parts = children[::-1]
    elif node.kind == "Case":
        parts = [None, *children][-2:]
        node.parts["irregular"] = len(children) > 2
    elif node.kind == "Cast":
        parts = children[-1:]
    elif node.kind == "Index" and isinstance(children[1].type, Pointer | Array):
        parts = children[::-1]
    elif node.kind == "Call":
        return
    else:
        parts = children
        if node.is_a("If", "While", "Switch", "RangeFor"):
            is_odd = len(children) > len(names) or (
                node.kind != "RangeFor" and not children[0].is_a("Expression")
            )
            node.parts["irregular"] = is_odd
            if is_odd:
                first = statement_places(node)[0]
                parts = children[max(first - (2 if node.kind == "RangeFor" else 1), 0) :]
    node.parts.update(zip(names, [*parts, *[None] * len(names)], strict=False))


def as_index(call: Node) -> None:
    """Makes `v[i]` on a library's array what it would be on one of C's."""
    receiver = call.receiver
    if call.name == "operator[]" and receiver is not None and isinstance(receiver.type, Vector | Array):
        call.kind, call.parts = "Index", {"base": receiver, "index": call.arguments[0]}


def _initialisers(function: Node) -> dict[str, Node]:
    """A base class's, or another constructor's, has the empty name."""
    if function.cursor.kind != Kind.CONSTRUCTOR:
        return {}
    names, name = [], ""
    for cursor in function.cursor.get_children():
        if cursor.kind == Kind.MEMBER_REF:
            name = cursor.spelling
        elif libclang.Node(cursor).kind.is_expression():
            names.append(name)
            name = ""
    return dict(zip(names, (child for child in function.children if child.is_a("Expression")), strict=False))


def _has_initialiser(cursor: Any) -> bool:
    return libclang.Node(cursor).initialiser is not None


def _header(loop: Node) -> list[Node | None]:
    """libclang leaves out the parts that a `for` lacks, so the semicolons between the others must tell."""
    present: list[Node | None] = [*loop.children[:-1]]
    if len(present) == 3 and loop.children[1].kind != "Variable":
        return present
    parts: list[Node | None] = [None] * 3
    place, offset = 0, loop.start
    for child in loop.children[:-1]:
        while loop.file is not None and (offset := loop.file.next_token(offset)) < child.start:
            place += loop.file.data[offset : offset + 1] == b";"
            offset += 1
        if place > 2 or parts[place] is not None or child.kind == "Variable" or child.start == loop.start:
            loop.parts["irregular"] = True
            return [None] * 3
        parts[place], offset = child, child.end
        place += child.kind == "Declare"
    return parts
