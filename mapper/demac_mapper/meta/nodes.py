"""The syntax tree that meta-programs see."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from demac_compiler import libclang
from demac_runtime.errors import Location

from . import types
from .entities import kinds_of
from .query import Table, query
from .texts import Text, dedented

if TYPE_CHECKING:
    from .project import Project
    from .reading import Unit

_RESTRICTED = re.compile(r"\[(\s*(const|static|volatile)\b)*\s*(__)?restrict(__)?\b")


@dataclass(eq=False, repr=False)
class Node:
    """A construct as the last `commit` left it. `entities.py` lists the kinds, and which parts each has.

    Parentheses and implicit conversions are not nodes. `start` and `end` are offsets of bytes in `file`, and
    a statement's include its semicolon. A node that is only some of a macro's expansion spans the whole
    invocation and is not `editable`.
    """

    kind: str
    cursor: Any
    unit: Unit
    file: Text | None = None
    start: int = 0
    end: int = 0
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    parts: dict[str, Any] = field(default_factory=dict)
    operator: str = ""
    editable: bool = True
    outer_cursor: Any = None

    def __repr__(self) -> str:
        named = self.kind in ("Function", "Variable", "Parameter", "Name", "Member", "Call", "Record")
        return f"<{self.kind}{f' {self.name}' * named} at {self.location}>"

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["parts"][name]
        except KeyError:
            raise AttributeError(f"a {self.__dict__.get('kind')} has no `{name}`") from None

    def is_a(self, *entities: str) -> bool:
        return self.kind in kinds_of(entities)

    @property
    def project(self) -> Project:
        return self.unit.project

    @cached_property
    def name(self) -> str:
        return self.cursor.spelling

    @property
    def text(self) -> str:
        """Exactly what the file has."""
        return self.file.between(self.start, self.end) if self.file else ""

    @property
    def code(self) -> str:
        """`text` without the indentation of its first line, which is how `instrument` takes code."""
        return dedented(self.text, self.file.indent_at(self.start)) if self.file else ""

    @property
    def location(self) -> Location:
        """Where it was in the user's file. New code is where it was put."""
        return self.file.origin(self.start) if self.file else Location("<library>", 1)

    @property
    def line(self) -> int:
        return self.location.line

    @property
    def pragmas(self) -> list[str]:
        """The `#pragma` lines that apply to a loop or a function."""
        return self.file.pragmas_before(self.start)[1] if self.file and self.is_a("Loop", "Function") else []

    @cached_property
    def type(self) -> types.Type:
        """An expression's before any conversion, a variable's, or a function's result."""
        if self.kind == "Function":
            return types.convert(self.cursor.result_type)
        made = types.convert(self.cursor.type)
        declaration = self.target if self.kind == "Name" else self
        is_written_as_array = self.cursor.type.get_canonical().kind in libclang.ARRAYS
        if declaration and declaration.kind == "Parameter" and is_written_as_array:
            spelt = f"{declaration.cursor.type.spelling} {declaration.text}"
            return replace(types.decayed(made), restrict=bool(_RESTRICTED.search(spelt)))  # type: ignore[call-arg]
        return made

    @cached_property
    def converted(self) -> types.Type:
        """An expression's type after its implicit conversions."""
        return self.type if self.outer_cursor is None else types.convert(self.outer_cursor.type)

    @cached_property
    def target(self) -> Node | None:
        """What a `Name`, `Member` or `Call` refers to: its definition, if this source file has one."""
        return self.unit.declaration(self.cursor.referenced) if self.is_a("Name", "Member", "Call") else None

    @property
    def definition(self) -> Node | None:
        """The definition of a function or a variable, or of what this refers to, in any source file."""
        declaration = self.target if self.is_a("Expression") else self
        return self.project.definition(declaration) if declaration else None

    @cached_property
    def key(self) -> object:
        """What all declarations of one function or variable have in common, across source files."""
        if self.kind in ("Variable", "Parameter") and self.cursor.linkage == libclang.Linkage.NO_LINKAGE:
            return self
        if self.cursor.linkage != libclang.Linkage.EXTERNAL:
            return self.unit.path, self.cursor.get_usr()
        return self.cursor.get_usr()

    @property
    def is_library(self) -> bool:
        """Whether a declaration is a system header's or the compiler's. It then has no parts."""
        return self.file is None

    @property
    def is_automatic(self) -> bool:
        """Whether this declares a parameter, or a variable without static storage."""
        return self.is_a("Parameter", "Variable") and libclang.Node(self.cursor).is_automatic

    @cached_property
    def value(self) -> int | float | None:
        """An expression's value before any conversion, if it is a constant and has no effects."""
        if not self.is_a("Expression") or not types.is_number(self.type):
            return None
        if any(node.is_a("Assignment", "Step") for node in self.walk()):
            return None
        if any(n.kind == "Binary" and n.operator == "," for n in self.walk()):
            return None
        return libclang.Node(self.cursor).evaluate()

    @property
    def macro(self) -> str | None:
        """The macro's name, if this is all that one invocation of it expands to."""
        return self.unit.macro_at(self) if self.editable else None

    @property
    def function(self) -> Node | None:
        return next(self.ancestors("Function"), None)

    @property
    def is_outermost(self) -> bool:
        return next(self.ancestors("Loop"), None) is None

    @property
    def is_innermost(self) -> bool:
        return not any(node is not self for node in self.walk("Loop"))

    @property
    def is_template(self) -> bool:
        """Whether this is in a template as it was written, where types and callees may be unknown."""
        return any(node.parts.get("is_pattern") for node in (self, *self.ancestors()))

    @property
    def instances(self) -> list[Node]:
        """This in each instantiation of its template that the program uses. Outside one, it is itself."""
        return self.project.instances(self) if self.is_template else [self]

    def ancestors(self, *entities: str) -> Iterator[Node]:
        """From the parent outwards."""
        node = self.parent
        while node is not None:
            if not entities or node.is_a(*entities):
                yield node
            node = node.parent

    def walk(self, *entities: str) -> Iterator[Node]:
        """This and all below it, in source order."""
        stack = [self]
        while stack:
            node = stack.pop()
            if not entities or node.is_a(*entities):
                yield node
            stack.extend(reversed(node.children))

    def contains(self, other: Node) -> bool:
        return other is self or any(node is self for node in other.ancestors())

    def query(self, match: str, where: Callable[..., object] | None = None) -> Table:
        """The matches of a pattern such as `outer:For => inner:For`, in this node and below it."""
        return query([self], match, where)

    def instrument(self, position: str, code: str) -> None:
        """Puts code `before` or `after` this, at the `begin` or `end` of its body, or has it `replace` this.

        The edit waits for the project's `commit`.
        """
        self.project.instrument(self.current(), position, code)

    def current(self) -> Node:
        """This node after later commits, or the first of its kind in the code that has replaced it."""
        return self.project.forward(self)
