"""What names mean while a region, or a function that it calls, is lowered."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

from ..meta.nodes import Node
from ..meta.types import INT64, Array, Pointer, Type, Void, convert, holds_pointers, is_number, size_of
from . import calls, expressions, statements, tree, uses
from .expressions import address, check, converted, has_unknown_length
from .places import Captures, Key, Place, Pointing, Span, Value
from .tree import Expression, Unsupported, Variable, use

MAX_TABLE_BYTES = 16 << 10


class Scope:
    """`bound` says what each local declaration denotes. A callee shares all else with its caller."""

    def __init__(self, region: Node, unstable: set[Key], known: Mapping[str, int]) -> None:
        self.region = region
        self.captures = Captures(region, unstable, known)
        self.functions: dict[object, tree.Function] = {}
        self.tables: dict[object, tree.Declare] = {}
        self.bound: dict[Node, Value] = {}
        self.receiver: Value | None = None
        self.result: Type = Void()
        self.depth = 0

    def for_callee(self, receiver: Value | None) -> Scope:
        inner = copy(self)
        inner.bound, inner.receiver, inner.depth = {}, receiver, self.depth + 1
        return inner

    def expression(self, node: Node) -> Expression:
        return converted(self.force(expressions.value(self, node), node), node.converted)

    def block(self, node: Node) -> tree.Block:
        return statements.block(self, node)

    def call(self, node: Node) -> Value:
        return calls.call(self, node)

    def this(self, node: Node) -> Value:
        return self.receiver or self.captures.of_this(node)

    def lookup(self, node: Node) -> Value:
        declaration = node.target
        if declaration in self.bound:
            found = self.bound[declaration]
            return replace(found, origin=node) if isinstance(found, Expression) else found
        if declaration is None or not declaration.is_a("Variable", "Parameter"):
            raise Unsupported(node, f"uses `{node.text}`, which is not a variable")
        if declaration.is_library:
            raise Unsupported(node, f"uses the library's `{node.name}`")
        declaration = declaration.definition or declaration
        if (table := self._table(declaration)) is not None:
            return replace(use(table.variable), origin=node)
        place = self.captures.of_variable(declaration, node)
        return replace(place, text=None) if self.region.contains(declaration) else place

    def force(self, found: Value, node: Node) -> Expression:
        if isinstance(found, Span):
            raise Unsupported(node, "makes or copies a `std::vector`")
        if isinstance(found, Pointing):
            return address(self.force(found.place, node), const=False)
        if not isinstance(found, Place):
            return found
        if found.key == ("this", "*"):
            function = self.region.function
            assert function is not None
            found = replace(found, type=convert(function.cursor.semantic_parent.type))
        return self.captures.use(found, check(self._outside_lengths(found, node), node))

    def with_lengths(self, c_type: Type, declaration: Node) -> Type:
        """A local's or a parameter's type, with an expression for each length that is no constant."""
        if not has_unknown_length(c_type):
            return c_type
        sizes = self._sizes(c_type, declaration)
        if sizes is None or not all(self._keeps(size) for size in sizes):
            raise Unsupported(declaration, f"declares `{declaration.name}` with a length that may change")
        return _fill(c_type, [self.expression(size) if size.value is None else None for size in sizes])

    def _outside_lengths(self, place: Place, node: Node) -> Type:
        c_type, declaration = place.type, place.declaration
        if (
            isinstance(c_type, Array)
            and c_type.length is None
            and declaration
            and not declaration.is_automatic
        ):
            c_type = Pointer(c_type.of)  # defined where the program cannot be seen
        if not has_unknown_length(c_type):
            return c_type
        if declaration is None or place.path or place.text is None:
            raise Unsupported(node, f"uses `{node.text}`, whose rows have no known length")
        sizes = self._sizes(c_type, declaration) or [None] * len(_arrays(c_type))  # type: ignore[list-item]
        lengths: list[Expression | None] = []
        for depth, (size, array) in enumerate(zip(sizes, _arrays(c_type), strict=True)):
            if array[1].length is not None:
                lengths.append(None)
            elif size is not None and self._keeps(size) and not self._is_hidden(size):
                lengths.append(self.expression(size))
            else:
                row = place.text + "[0]" * array[0]
                made = replace(place, name=f"{place.name}_length", path=(f"length {depth}",), exposed=False)
                lengths.append(
                    self.captures.use(made, INT64, text=f"sizeof {row} / sizeof {row}[0]", fresh=True)
                )
        return _fill(c_type, lengths)

    @staticmethod
    def _sizes(c_type: Type, declaration: Node) -> list[Node] | None:
        """A declarator's size for each array in its type. A parameter's first one may mean nothing."""
        count = len(_arrays(c_type))
        return declaration.sizes[-count:] if len(declaration.sizes) >= count else None

    @staticmethod
    def _keeps(size: Node) -> bool:
        """Whether an expression has the same value wherever it is in scope."""
        if size.value is not None:
            return True
        names = [name.target for name in size.walk("Name") if name.value is None]
        is_simple = all(each.is_a("Name", "Literal", "Binary", "Cast") for each in size.walk())
        return is_simple and all(name and is_number(name.type) and uses.is_fixed(name) for name in names)

    def _is_hidden(self, size: Node) -> bool:
        targets = (name.target for name in size.walk("Name") if name.value is None)
        return any(target and self.captures.of_variable(target, size).text is None for target in targets)

    def _table(self, declaration: Node) -> tree.Declare | None:
        """A small constant array goes with the code."""
        c_type, first = declaration.type, declaration.parts.get("initialiser")
        if declaration.key in self.tables:
            return self.tables[declaration.key]
        if not (c_type.const and isinstance(c_type, Array) and first and first.kind == "Braces"):
            return None
        if holds_pointers(c_type) or (size_of(c_type) or MAX_TABLE_BYTES + 1) > MAX_TABLE_BYTES:
            return None
        leaves = [child for each in first.walk("Braces") for child in each.children if child.kind != "Braces"]
        if any(leaf.value is None for leaf in leaves):
            return None
        variable = Variable(declaration.name, check(c_type, declaration), declaration)
        self.tables[declaration.key] = tree.Declare(variable, _folded(first))
        return self.tables[declaration.key]


def _folded(node: Node) -> Expression:
    if node.kind == "Braces":
        return tree.Braces(node.type, tuple(map(_folded, node.children)))
    assert node.value is not None
    return tree.Constant(node.type, node.value)


def _arrays(c_type: Type) -> list[tuple[int, Array]]:
    """The arrays in a type, each with the number of subscripts that lead to it."""
    found, depth = [], 0
    while isinstance(c_type, Pointer | Array):
        found += [(depth, c_type)] if isinstance(c_type, Array) else []
        c_type, depth = c_type.to if isinstance(c_type, Pointer) else c_type.of, depth + 1
    return found


def _fill(c_type: Type, lengths: list[Expression | None]) -> Type:
    if isinstance(c_type, Pointer):
        return replace(c_type, to=_fill(c_type.to, lengths))
    if isinstance(c_type, Array):
        length = lengths[0] if c_type.length is None else c_type.length
        return replace(c_type, of=_fill(c_type.of, lengths[1:]), length=length)
    return c_type
