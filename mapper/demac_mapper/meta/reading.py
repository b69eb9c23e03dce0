"""One source file and its headers, parsed by libclang and turned into nodes."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clang import cindex

from demac_compiler import libclang
from demac_compiler.diagnostics import source_error
from demac_compiler.libclang import Kind
from demac_runtime.errors import Location, SourceError, ToolError

from . import parts, spans
from .nodes import Node
from .texts import Text

if TYPE_CHECKING:
    from .project import Project

_METHODS = (Kind.CXX_METHOD, Kind.CONVERSION_FUNCTION, Kind.DESTRUCTOR)


class Unit:
    """`files` are the user's own that it read."""

    def __init__(self, project: Project, path: Path, flags: list[str], edited: dict[Path, Text]) -> None:
        self.project, self.path = project, path
        self.files: dict[Path, Text] = {}
        self._edited = edited
        self._by_handle: dict[int, Text | None] = {}
        self._declared: dict[Any, Node] = {}
        self._lambdas: dict[Any, Node] = {}
        self._invocations: dict[Text, spans.Invocations] = defaultdict(spans.Invocations)
        self._parsed = _parse(path, flags, edited)
        main = self._text(path)
        for inclusion in self._parsed.get_includes():
            self._position(cindex.SourceLocation.from_offset(self._parsed, inclusion.include, 0))
        self._check()
        cursors = [c for c in self._parsed.cursor.get_children() if not c.location.is_in_system_header]
        for cursor in cursors:
            if _kind(cursor) == Kind.MACRO_INSTANTIATION:
                (file, start), (_, end) = map(self._position, (cursor.extent.start, cursor.extent.end))
                if file is not None:
                    self._invocations[file].add(start, end, cursor.spelling)
        self.module = Node("Module", self._parsed.cursor, self, main, 0, len(main.data))
        for cursor in cursors:
            if (node := self._node(cursor, self.module)) is not None and node.file is not None:
                self.module.children.append(node)
                spans.judge(node, self._invocations[node.file])

    def declaration(self, cursor: Any) -> Node | None:
        """The node of a declaration. That of a template's instance is made when it is first asked for."""
        if cursor is None or not _kind(cursor).is_declaration():
            return None
        cursor = cursor.get_definition() or cursor
        if _kind(cursor) == Kind.CXX_METHOD and cursor.specialized_template is None:
            closure = self._lambdas.get(cursor.semantic_parent)
            if closure is not None:
                return closure
        if cursor not in self._declared:
            is_library = cursor.location.file is None or cursor.location.is_in_system_header
            kind = parts.kind_of(_kind(cursor)) or "OtherDeclaration"
            node = None if is_library else self._node(cursor, None)
            if node is not None and node.file is not None:
                spans.judge(node, self._invocations[node.file])
            self._declared[cursor] = node or Node(kind, cursor, self)
        return self._declared[cursor]

    @cached_property
    def functions(self) -> list[Node]:
        """Every function with a body, with templates as their instances."""
        found = [f for f in self.module.walk("Function") if f.body is not None and not f.is_template]
        seen = set(found)
        for root in (pending := [*self.module.children]):
            for use in root.walk("Call", "Name") if self.project.is_cpp(self.path) else ():
                callee = None if use.is_template else use.target
                if callee is None or callee.kind != "Function" or not callee.parts.get("body"):
                    continue
                if callee not in seen and not callee.is_template and not callee.is_implicit:
                    seen.add(callee)
                    found.append(callee)
                    pending.append(callee)
        return found

    @cached_property
    def macros(self) -> set[str]:
        """The names of all that are defined anywhere, the library's too."""
        return {c.spelling for c in self._parsed.cursor.get_children() if _kind(c) == Kind.MACRO_DEFINITION}

    def macro_at(self, node: Node) -> str | None:
        end, name = self._invocations[node.file].found.get(node.start, (0, None)) if node.file else (0, None)
        return name if end == node.end else None

    def _text(self, path: Path) -> Text:
        real = path.resolve()
        if real not in self.files:
            self.files[real] = self._edited.get(real) or self.project.read(path)
        return self.files[real]

    def _position(self, location: Any) -> tuple[Text | None, int]:
        handle, offset = libclang.file_position(location)
        if handle not in self._by_handle:
            file = cindex.File(ctypes.cast(handle, cindex.c_object_p)) if handle else None
            is_own = file and not cindex.SourceLocation.from_offset(self._parsed, file, 0).is_in_system_header
            self._by_handle[handle] = self._text(Path(file.name)) if is_own and file else None
        return self._by_handle[handle], offset

    def _check(self) -> None:
        for diagnostic in self._parsed.diagnostics:
            if diagnostic.severity >= cindex.Diagnostic.Error:
                places = (self._position(part.location) for part in (diagnostic, *diagnostic.children))
                file, offset = next((place for place in places if place[0]), (None, 0))
                if file is None:
                    raise SourceError(f"{Location(self._text(self.path).name, 1)}: {diagnostic.spelling}")
                lines = file.data.decode(errors="replace").removeprefix("\ufeff").split("\n")
                raise source_error(file.here(offset), diagnostic.spelling, lines)

    def _node(self, cursor: Any, parent: Node | None) -> Node | None:
        outer, raw = cursor, _kind(cursor)
        kind = parts.kind_of(raw)
        if kind is None:
            return None
        below = list(cursor.get_children())
        while (inner := _only_child(cursor, raw, below)) is not None:
            cursor, raw, below = inner, _kind(inner), list(inner.get_children())
        kind = parts.kind_of(raw) or "OtherExpression"
        node = Node(kind, cursor, self, parent=parent, outer_cursor=None if outer is cursor else outer)
        extent = cursor.extent
        (node.file, node.start), (last, node.end) = self._position(extent.start), self._position(extent.end)
        if node.file is None and parent is not None and parent.kind != "Module":  # such as a default argument
            node.file, node.start, node.end = parent.file, parent.start, parent.start
        elif last is not node.file:
            node.end = node.start
        if node.is_a("Declaration"):
            self._declared[cursor] = node
            node.parts["is_top"] = parent is not None and parent.is_a("Module", "Namespace", "Record")
            node.parts["is_pattern"] = _is_pattern(cursor)
        if kind == "Lambda":
            self._lambdas[cursor.type.get_canonical().get_declaration()] = node
        if kind == "Call":
            self._call(node, below)
        elif kind == "Name" or (kind == "Variable" and parent is not None and parent.kind == "RangeFor"):
            pass  # what is below these is the compiler's
        else:
            node.children = [child for each in below if (child := self._node(each, node)) is not None]
        for place in parts.statement_places(node):
            if node.children[place].is_a("Expression"):
                node.children[place] = self._statement(node.children[place])
        if node.file is not None:
            spans.settle(node, self._invocations[node.file])
        parts.assign(node)
        return node

    def _call(self, call: Node, below: list[Any]) -> None:
        callee = call.cursor.referenced
        raw = _kind(callee) if callee is not None else None
        given = list(call.cursor.get_arguments())
        receiver = pointer = None
        named = _bare(below[0]) if below else None
        if (
            raw in _METHODS
            and named is not None
            and _kind(named) == Kind.MEMBER_REF_EXPR
            and _kind(named.referenced or named) in _METHODS
        ):
            objects = [each for each in named.get_children() if _kind(each).is_expression()]
            receiver = self._node(objects[0], call) if objects else None
        elif raw in _METHODS and not callee.is_static_method() and given:  # an operator
            receiver = self._node(given.pop(0), call)
        elif (raw is None or parts.kind_of(raw) != "Function") and below and below[0] not in given:
            pointer = self._node(below[0], call)
        arguments = [node for each in given if (node := self._node(each, call)) is not None]
        call.children = [node for node in (pointer, receiver, *arguments) if node is not None]
        call.parts.update(receiver=receiver, arguments=arguments, pointer=pointer)
        parts.as_index(call)

    def _statement(self, expression: Node) -> Node:
        cursor = expression.outer_cursor or expression.cursor
        node = Node(
            "Evaluate", cursor, self, expression.file, parent=expression.parent, children=[expression]
        )
        node.start, node.end = self._position(cursor.extent.start)[1], self._position(cursor.extent.end)[1]
        expression.parent, node.parts["expression"] = node, expression
        if node.file is not None:
            spans.settle(node, self._invocations[node.file])
        return node


def _parse(path: Path, flags: list[str], edited: dict[Path, Text]) -> Any:
    unsaved = [(str(name), text.data) for name, text in edited.items()]
    options = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    try:
        return cindex.Index.create().parse(str(path), flags, unsaved, options)
    except (cindex.LibclangError, cindex.TranslationUnitLoadError) as error:
        raise ToolError(f"libclang failed: {error}. `demac doctor` checks the tools") from None


def _kind(cursor: Any) -> Any:
    return libclang.Node(cursor).kind


def _only_child(cursor: Any, raw: Any, below: list[Any]) -> Any:
    """What parentheses, an implicit conversion or a loop's pragma hold."""
    if raw == Kind.PAREN_EXPR and below:
        return below[0]
    if raw == Kind.UNEXPOSED_STMT and below and _kind(below[-1]).is_statement():
        return below[-1]
    is_wrapper = raw == Kind.UNEXPOSED_EXPR and len(below) == 1 and cursor.extent == below[0].extent
    return below[0] if is_wrapper and _kind(below[0]).is_expression() else None


def _bare(cursor: Any) -> Any:
    while (inner := _only_child(cursor, _kind(cursor), list(cursor.get_children()))) is not None:
        cursor = inner
    return cursor


def _is_pattern(cursor: Any) -> bool:
    """A member of a class template may be defined outside it."""
    if _kind(cursor) in parts.PATTERNS:
        return True
    if parts.kind_of(_kind(cursor)) not in ("Function", "Record"):
        return False
    owner = cursor.semantic_parent
    return owner is not None and _is_pattern(owner)
