"""libclang, behind the few questions that the compiler asks of it."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from clang import cindex

from demac_runtime.errors import ToolError

Kind = cindex.CursorKind
TypeKind = cindex.TypeKind
Storage = cindex.StorageClass
Linkage = cindex.LinkageKind
Cursor = Any
Type = Any

ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
FUNCTIONS = (TypeKind.FUNCTIONPROTO, TypeKind.FUNCTIONNOPROTO)
SIGNED = tuple(getattr(TypeKind, n) for n in ("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG"))
UNSIGNED = tuple(getattr(TypeKind, n) for n in ("CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG"))
INTEGERS = (*SIGNED, *UNSIGNED, TypeKind.BOOL, TypeKind.ENUM)

CALLERS = ("clang", __name__)
"""The modules that libclang calls back, where Ctrl-C would be lost. It is for `interrupts.deferred`."""

_FILE = "codir-unit.c"
_EVALUATED_INTEGER, _EVALUATED_FLOAT = 1, 2
_LAST_POSTFIX = 2
_VISIT_SIBLING = 1
_KINDS = {kind.value: kind for kind in Kind}


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    """A function of libclang that its Python bindings leave out, or wrap in slow checks."""
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


def file_position(location: Any) -> tuple[int, int]:
    """The handle of a file, or zero, and a byte offset in it. A macro's argument is where it was written."""
    file, offset = ctypes.c_void_p(), ctypes.c_uint()
    pointers = [ctypes.c_void_p] * 4
    _function("getFileLocation", None, cindex.SourceLocation, *pointers)(
        location, ctypes.byref(file), None, None, ctypes.byref(offset)
    )
    return file.value or 0, offset.value


def _offset(location: Any) -> int | None:
    """The byte offset in the parsed text."""
    file, offset = file_position(location)
    if not file:
        return None
    name = _function("getFileName", cindex._CXString, ctypes.c_void_p)(file)
    return offset if cindex._CXString.from_result(name) == _FILE else None


@ctypes.CFUNCTYPE(ctypes.c_int, cindex.Cursor, cindex.Cursor, ctypes.py_object)
def _collect(child: Cursor, _: Cursor, found: list[Cursor]) -> int:
    found.append(child)
    return _VISIT_SIBLING


def _children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    visit = _function("visitChildren", ctypes.c_uint, cindex.Cursor, type(_collect), ctypes.py_object)
    visit(cursor, _collect, found)
    for child in found:
        child._tu = cursor._tu  # which keeps the tree alive
    return found


@dataclass(eq=False)
class Node:
    """A cursor that knows its parent."""

    cursor: Cursor
    parent: Node | None = field(default=None, repr=False)

    @cached_property
    def kind(self) -> Any:
        return _KINDS.get(self.cursor._kind_id, Kind.NOT_IMPLEMENTED)  # the library knows more kinds

    @cached_property
    def children(self) -> list[Node]:
        return [Node(child, self) for child in _children(self.cursor)]

    @cached_property
    def target(self) -> Node | None:
        """The declaration that this refers to."""
        referenced = self.cursor.referenced
        return None if referenced is None else Node(referenced)

    @cached_property
    def name(self) -> str:
        return self.cursor.spelling

    @property
    def type(self) -> Type:
        """The canonical type. For a parameter, libclang gives an array or function as it was written."""
        return self.cursor.type.get_canonical()

    @cached_property
    def offset(self) -> int | None:
        """Where its name, or else its start, is in the parsed text. None in a system header."""
        return _offset(_function("getCursorLocation", cindex.SourceLocation, cindex.Cursor)(self.cursor))

    @property
    def span(self) -> tuple[int, int]:
        """The offsets of its start and end."""
        extent = self.cursor.extent
        return _offset(extent.start) or 0, _offset(extent.end) or 0

    @property
    def operator(self) -> str:
        """How a unary or binary operator is spelt."""
        arity = "Unary" if self.kind == Kind.UNARY_OPERATOR else "Binary"
        code = _function(f"getCursor{arity}OperatorKind", ctypes.c_int, cindex.Cursor)(self.cursor)
        spell = _function(f"get{arity}OperatorKindSpelling", cindex._CXString, ctypes.c_int)
        return cindex._CXString.from_result(spell(code))

    @property
    def is_prefix(self) -> bool:
        """Whether a unary operator stands before its operand."""
        return (
            _function("getCursorUnaryOperatorKind", ctypes.c_int, cindex.Cursor)(self.cursor) > _LAST_POSTFIX
        )

    @property
    def assigns(self) -> bool:
        """Whether this is an assignment, an increment or a decrement."""
        if self.kind in (Kind.UNARY_OPERATOR, Kind.BINARY_OPERATOR):
            return self.operator in ("=", "++", "--")
        return self.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR

    @property
    def initialiser(self) -> Node | None:
        """A variable's initialiser."""
        found = _function("Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(self.cursor)
        return None if found.is_null() else self.children[-1]

    @property
    def is_automatic(self) -> bool:
        """Whether this declares a parameter, or a variable without static storage."""
        has_static_storage = _function("Cursor_hasVarDeclGlobalStorage", ctypes.c_int, cindex.Cursor)
        return has_static_storage(self.cursor) == 0

    @cached_property
    def is_implicit_cast(self) -> bool:
        if self.kind != Kind.UNEXPOSED_EXPR or len(self.children) != 1:
            return False
        return self.cursor.extent == self.children[0].cursor.extent

    def bare(self) -> Node:
        """The expression without parentheses and implicit casts."""
        node = self
        while node.kind == Kind.PAREN_EXPR or node.is_implicit_cast:
            node = node.children[0]
        return node

    def walk(self, *, skip: Sequence[Any] = ()) -> Iterator[Node]:
        """This node and all below it in source order, without going into the kinds in `skip`."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node.kind not in skip:
                stack.extend(reversed(node.children))

    def evaluate(self) -> int | float | None:
        """The expression's value, if clang can fold it. Side effects are not considered."""
        handle = ctypes.c_void_p
        result = _function("Cursor_Evaluate", handle, cindex.Cursor)(self.cursor)
        if not result:
            return None
        kind, value = _function("EvalResult_getKind", ctypes.c_int, handle)(result), None
        if kind == _EVALUATED_FLOAT:
            value = _function("EvalResult_getAsDouble", ctypes.c_double, handle)(result)
        elif kind == _EVALUATED_INTEGER and _function("EvalResult_isUnsignedInt", ctypes.c_uint, handle)(
            result
        ):
            value = _function("EvalResult_getAsUnsigned", ctypes.c_ulonglong, handle)(result)
        elif kind == _EVALUATED_INTEGER:
            value = _function("EvalResult_getAsLongLong", ctypes.c_longlong, handle)(result)
        _function("EvalResult_dispose", None, handle)(result)
        return value


@dataclass(frozen=True)
class Complaint:
    """An error of clang's, at a byte offset of the parsed text."""

    offset: int
    cause: str


@dataclass(frozen=True)
class Parsed:
    """The text's own top-level declarations, and the first error in it."""

    declarations: list[Node]
    complaint: Complaint | None


def parse(text: str, flags: Sequence[str]) -> Parsed:
    """Parses C for the machine that `flags` describe."""
    try:
        unit = cindex.Index.create().parse(_FILE, ["-x", "c", *flags], [(_FILE, text)])
    except (cindex.LibclangError, cindex.TranslationUnitLoadError) as error:
        raise ToolError(f"libclang failed: {error}. `demac doctor` checks the tools") from None
    declarations = [node for node in map(Node, _children(unit.cursor)) if node.offset is not None]
    errors = (d for d in unit.diagnostics if d.severity >= cindex.Diagnostic.Error)
    return Parsed(declarations, next(map(_complaint, errors), None))


def _complaint(diagnostic: Any) -> Complaint:
    # An error inside a system header has a note that points at the text's own share in it.
    offsets = (_offset(part.location) for part in (diagnostic, *diagnostic.children))
    cause = re.sub(rf" at {re.escape(_FILE)}:\d+:\d+", "", diagnostic.spelling)
    return Complaint(next((offset for offset in offsets if offset is not None), 0), cause)


def without_atomic(c_type: Type) -> Type:
    """`T` for `_Atomic(T)`, and any other type itself."""
    if c_type.kind != TypeKind.ATOMIC:
        return c_type
    value = _function("Type_getValueType", cindex.Type, cindex.Type)(c_type)
    return cindex.Type.from_result(value, c_type).get_canonical()


def is_variably_modified(c_type: Type) -> bool:
    """Whether a canonical type is, or points to, an array whose length is not a constant."""
    while c_type.kind in (*ARRAYS, TypeKind.POINTER) and c_type.kind != TypeKind.VARIABLEARRAY:
        c_type = c_type.get_pointee() if c_type.kind == TypeKind.POINTER else c_type.element_type
    return c_type.kind == TypeKind.VARIABLEARRAY


def is_const(c_type: Type) -> bool:
    """Whether a canonical type, or an array's element, is const."""
    return c_type.is_const_qualified() or (c_type.kind in ARRAYS and is_const(c_type.element_type))


def call_of(reference: Node) -> Node | None:
    """The call of the function that `reference` names, unless it is used in some other way."""
    callee = reference.parent
    while callee and callee.kind == Kind.PAREN_EXPR:
        callee = callee.parent
    call = callee.parent if callee else None
    return call if call and call.kind == Kind.CALL_EXPR and call.children[0] is callee else None


def is_slot(c_type: Type) -> bool:
    """Whether a canonical type is `codir_slot`."""
    pointee = c_type.get_pointee()
    return c_type.kind == TypeKind.POINTER and pointee.spelling == "struct codir_slot_handle"


def is_only_read(reference: Node) -> bool:
    """Whether a use of a variable neither changes it nor lets its address out."""
    node, parent = reference, reference.parent
    while parent is not None and parent.kind in (Kind.PAREN_EXPR, Kind.MEMBER_REF_EXPR):
        node, parent = parent, parent.parent
    if parent is None or not parent.is_implicit_cast:
        return parent is not None and (parent.kind == Kind.CXX_UNARY_EXPR or parent.kind.is_declaration())
    return not is_array(node)


def is_array(expression: Node) -> bool:
    """Whether an expression is an array, and not a parameter that was only written as one."""
    node = expression.bare()
    if node.kind == Kind.DECL_REF_EXPR:
        return node.type.kind in ARRAYS and node.target is not None and node.target.kind == Kind.VAR_DECL
    is_lvalue = node.kind in (Kind.MEMBER_REF_EXPR, Kind.ARRAY_SUBSCRIPT_EXPR, Kind.COMPOUND_LITERAL_EXPR)
    return node.type.kind in ARRAYS and (
        is_lvalue or (node.kind == Kind.UNARY_OPERATOR and node.operator == "*")
    )


def stays_put(use: Node) -> bool:
    """Whether a use of a variable ends in a read or a write of it, or of one of its elements or members."""
    while (parent := use.parent) is not None:
        if is_array(use) and parent.is_implicit_cast and parent.parent:
            if parent.parent.kind != Kind.ARRAY_SUBSCRIPT_EXPR:
                return False
            use = parent.parent
        elif parent.kind in (Kind.PAREN_EXPR, Kind.MEMBER_REF_EXPR):
            use = parent
        else:
            return parent.assigns or parent.is_implicit_cast or parent.kind == Kind.CXX_UNARY_EXPR
    return False
