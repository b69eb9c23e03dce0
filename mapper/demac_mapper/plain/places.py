"""What a region takes from outside: the places that it names, and the variables that stand for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..meta.nodes import Node
from ..meta.types import SIZE, Array, Pointer, Record, Reference, Type, Vector, is_number, referent
from . import uses
from .tree import Capture, Constant, Expression, Unsupported, Use, Variable

Key = tuple[object, ...]


@dataclass(frozen=True)
class Place:
    """Storage outside the region that stays put while the region runs. The fields are a `Capture`'s."""

    root: object
    name: str
    type: Type
    text: str | None
    node: Node
    declaration: Node | None
    path: tuple[str, ...] = ()
    exposed: bool = True
    indirect: bool = False
    pointers: tuple[str, ...] = ()

    @property
    def key(self) -> Key:
        return self.root, *self.path

    def member(self, name: str, c_type: Type, node: Node) -> Place:
        text = self.text
        if text is not None:
            text = f"{text[2:-1]}->{name}" if self.path[-1:] == ("*",) else f"{text}.{name}"
        is_reference = isinstance(c_type, Reference)
        return replace(
            self,
            name=name if self.declaration is None and len(self.path) == 1 else f"{self.name}_{name}",
            type=referent(c_type),
            text=text,
            node=node,
            path=(*self.path, name),
            exposed=self.exposed or is_reference,
            indirect=self.indirect or is_reference,
        )

    def followed(self) -> Place:
        """What this pointer points to."""
        assert isinstance(self.type, Pointer)
        pointers = (*self.pointers, self.text) if self.text not in (None, "this") else self.pointers
        return replace(
            self,
            type=self.type.to,
            text=self.text and f"(*{self.text})",
            path=(*self.path, "*"),
            exposed=True,
            indirect=True,
            pointers=pointers,
        )


@dataclass(frozen=True)
class Pointing:
    """The address of a place, such as `this`."""

    place: Place


@dataclass(frozen=True)
class Span:
    """A vector that is not a place, such as a row. `sizes` are those of its own rows."""

    data: Expression
    size: Expression
    sizes: Expression | None = None


Value = Expression | Place | Pointing | Span


class Captures:
    """`followed` are the pointers through which places were found. The `unstable` ones must not be."""

    def __init__(self, region: Node, unstable: set[Key], known: Mapping[str, int]) -> None:
        self.region, self.unstable, self._known = region, unstable, known
        self.variables: dict[Key, Variable] = {}
        self.followed: set[Key] = set()

    def of_variable(self, declaration: Node, node: Node) -> Place:
        if not declaration.is_automatic and declaration.cursor.tls_kind.value:
            raise Unsupported(node, f"uses the thread-local `{declaration.name}`")
        c_type = referent(declaration.type)
        return Place(
            declaration.key,
            declaration.name,
            replace(c_type, const=False) if declaration.parent in self.region.children else c_type,
            self._text(declaration, node),
            node,
            declaration,
            exposed=uses.is_exposed(declaration),
            indirect=isinstance(declaration.type, Reference),
        )

    def of_this(self, node: Node) -> Pointing:
        return Pointing(Place("this", "self", Pointer(Type()), "this", node, None).followed())

    def follow(self, pointer: Place) -> Place | None:
        is_record = isinstance(pointer.type, Pointer) and isinstance(pointer.type.to, Record | Vector)
        if not is_record or pointer.key in self.unstable:
            return None
        self.followed.add(pointer.key)
        return pointer.followed()

    def use(self, place: Place, c_type: Type | None = None, **changes: object) -> Expression:
        """`c_type` and `changes` say how the capture differs from the place."""
        if place.key not in self.variables:
            is_local = place.declaration is not None and not place.path and place.declaration.is_automatic
            capture = Capture(
                place.text,
                place.node,
                place.declaration,
                place.path,
                exposed=place.exposed,
                indirect=place.indirect,
                live=not is_local or uses.is_live_after(self.region, place.declaration),  # type: ignore[arg-type]
                pointers=place.pointers,
                region=self.region,
            )
            made = replace(capture, **changes)  # type: ignore[arg-type]
            self.variables[place.key] = Variable(place.name, c_type or place.type, place.declaration, made)
        variable = self.variables[place.key]
        if (
            variable.capture is not None
            and (value := self._known.get(variable.capture.text or "")) is not None
        ):
            return Constant(replace(variable.type, const=False), value, place.name.upper(), origin=place.node)
        return Use(variable.type, variable, origin=place.node)

    def span(self, place: Place) -> Span:
        assert isinstance(place.type, Vector)
        element, text = place.type.of, place.text

        def derived(step: str, suffix: str, c_type: Type, pattern: str, **changes: object) -> Expression:
            made = replace(place, name=place.name + suffix, path=(*place.path, step), exposed=False)
            return self.use(made, c_type, text=text and pattern.format(text), live=True, **changes)

        size = derived("size()", "_size", SIZE, "{}.size()", fresh=True)
        extent = text and f"{text}.size()"
        if not isinstance(element, Vector):
            data = self.use(
                place,
                Pointer(element),
                text=text and f"{text}.data()",
                extent=extent,
                container=True,
                exposed=False,
            )
            return Span(data, size)
        if not (is_number(element.of) or isinstance(element.of, Record | Array)):
            raise Unsupported(place.node, "uses vectors that are nested more than twice")
        rows = text and f"demac_rows({text}).data()"
        data = self.use(
            place, Pointer(Pointer(element.of)), text=rows, extent=extent, container=True, exposed=False
        )
        sizes = derived(
            "sizes()", "_sizes", Pointer(SIZE), "demac_sizes({}).data()", fresh=True, extent=extent
        )
        return Span(data, size, sizes)

    def _text(self, declaration: Node, node: Node) -> str | None:
        """How the region's own function names a variable, which a callee may be the one to use."""
        region = self.region
        is_cpp = region.project.is_cpp(region.unit.path)
        if is_cpp and not declaration.is_automatic and declaration.function is None:
            names, cursor = [], declaration.cursor
            while cursor is not None and not cursor.kind.is_translation_unit():
                names += [cursor.spelling] * (cursor.spelling.isidentifier() and not cursor.is_anonymous())
                cursor = cursor.semantic_parent
            text = "::" + "::".join(reversed(names))
        else:
            text = declaration.name
        if region.contains(node):
            return text
        function = region.function
        if function is None:
            return None
        rivals = [
            d for d in function.walk("Variable", "Parameter") if d.name == text and d is not declaration
        ]
        if declaration.function is not None:
            return text if declaration.function is function and not rivals else None
        for top in region.unit.module.children:
            if any(v.key == declaration.key for v in top.walk("Variable") if v.function is None):
                return None if rivals else text
            if top.file is function.file and top.start <= function.start < top.end:
                break
        return None
