"""A function's C parameters, and the clauses that describe those of a procedure."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace

from demac_runtime.errors import ArgumentError

from ..diagnostics import c_string
from . import calls, hints, sizes
from .body import CAPTURED, Body
from .code import declaration
from .formulas import formula, size_formula
from .numeric import Type
from .shapes import parts, with_pointers
from .source import Refusal
from .symbols import Symbols, own_shape
from .unit import Request, Summary
from .values import HERE, ONE, Array, Guard, Pointer, Scalar, Value, constant, integer

PARAMETER = "#"
"""What precedes a parameter's name among the owners of a pointer."""


@dataclass
class Parameters:
    """`values` are by Python name. `fixed` are the clauses that depend on nothing that the body does."""

    body: Body
    request: Request
    declared: list[str] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)
    fixed: list[str] = field(default_factory=list)
    entry_clauses: list[str] = field(default_factory=list)

    def declare(self) -> None:
        """Makes the parameters, and binds their variables."""
        body, definition, unsized = self.body, self.request.definition, self.request.unsized
        for name, shape in self.request.arguments:
            if name not in unsized:
                value, names = self.add(shape, name)
                self.values[name] = body.variables[name] = _owned(value, name)
                self._describe(name, value, names)
        with definition.blaming(definition.node):
            stated = sizes.stated(definition)
            for name, shape in self.request.arguments:
                if name in unsized and isinstance(shape, Array):
                    body.variables[name] = _owned(self._inferred(name, shape), name)
            for name, wanted in stated.items():
                if name not in unsized and isinstance(given := self.values[name], Array) and wanted:
                    body.variables[name] = self._checked(name, given, wanted)

    def add(self, shape: Value, hint: str) -> tuple[Value, list[str]]:
        value, names = self.body.code.variables(shape, hint)
        self.declared += [self.body.code.declarations.pop(name) for name in names]
        return value, names

    def add_pointer(self, c_type: str, hint: str) -> str:
        self.declared.append(declaration(f"{declaration(c_type, '')}*", name := self.body.code.name(hint)))
        return name

    def _describe(self, name: str, value: Value, names: list[str]) -> None:
        self.label(name.removeprefix(CAPTURED), value, names)
        if isinstance(value, Array) and value.is_contiguous and names:
            self.entry_clauses.append(f"shape({', '.join(names)})")

    def label(self, name: str, value: Value, names: list[str], *, numbered: bool = False) -> None:
        """Gives C parameters the names that users see."""
        labels = (
            [name] if len(names) == 1 and not numbered else [f"{name}_{index}" for index in range(len(names))]
        )
        if isinstance(value, Array):
            words = [f"shape[{axis}]" for axis in range(len(value.shape))] + ["strides[0]", "strides[1]"]
            labels = [name, *(f"{name}.{word}" for word in words)]
        self.fixed += [f"label({each}, {c_string(text)})" for each, text in zip(names, labels, strict=False)]

    def symbols(self) -> Symbols:
        arrays = {name: value for name, value in self.values.items() if isinstance(value, Array)}
        shapes = {name: own_shape(name, len(array.shape)) for name, array in arrays.items()}
        return Symbols(
            self.request.definition, shapes, lambda subject: calls.definition_of(self.body.unit, subject)
        )

    def _inferred(self, name: str, shape: Array) -> Array:
        definition = self.request.definition
        axes = sizes.Uses(self.symbols(), name).axes[: len(shape.shape)]
        found, stated = [evidence.size for evidence in axes], sizes.stated(definition)[name]
        guard = Guard.INDICES if any(evidence.is_clipped for evidence in axes) else Guard.SLICES_TOO
        guard = Guard.NOTHING if stated and all(stated) else guard
        try:
            if all(found) and all(formula(size, definition, self.values) for size in found if size):
                return self.output(name, shape.element, list(filter(None, found)), guard)
        except Refusal:
            if stated:
                raise
        raise ArgumentError(
            f"`{definition.name}` does not show how large its output `{name}` is; pass an array of that "
            f'shape, or give the size in its annotation, as in `demac.Out[demac.f32, "len(a)"]`'
        )

    def output(self, name: str, element: Type, shape: list[ast.expr], guard: Guard = Guard.NOTHING) -> Array:
        """An output whose size the host works out."""
        code, pointer = self.body.code, self.add_pointer(element.c, name)
        texts = [size_formula(size, self.request.definition, self.values) for size in shape]
        rows = f":{texts[0]}:{texts[1]}" if len(texts) == 2 else ""
        self.fixed += [f"out({pointer}[0:{texts[-1]}{rows}])", f"label({pointer}, {c_string(name)})"]
        self.entry_clauses += [f"shape({pointer})"] * bool(rows)
        lengths = tuple(code.atom(integer(f"codir_py_length({text}, {HERE})"), "length") for text in texts)
        return Array(element, Pointer(pointer, element.c, True, guard=guard), lengths, (*lengths[1:], ONE))

    def _checked(self, name: str, array: Array, wanted: list[ast.expr | None]) -> Array:
        """An array that is found to have the sizes in its annotation. Numbers there become constants."""
        shape, agreed = list(array.shape), [each.code for each in array.shape]
        for axis, size in enumerate(wanted):
            if (
                size
                and (text := formula(size, self.request.definition, self.values))
                != f"(long long){agreed[axis]}"
            ):
                why = f"ValueError: {name}.shape[{axis}] should be {ast.unparse(size)}"
                self.body.code.fail_if(f"{agreed[axis]} != {text}", why)
                if isinstance(size, ast.Constant):
                    shape[axis] = constant(size.value)
                if isinstance(size, ast.Constant | ast.Subscript):
                    agreed[axis] = text.removeprefix("(long long)").removesuffix("ll")
        self.entry_clauses.append(f"shape({array.pointer.code}, {', '.join(agreed)})")
        strides: tuple[Scalar, ...] = (*shape[1:], ONE) if array.is_contiguous else array.strides
        return replace(array, shape=tuple(shape), strides=strides)

    def sections(self, summary: Summary) -> list[str]:
        """An `Out` that is also read travels both ways."""
        kinds, found = hints.parameter_kinds(self.request.definition), []

        def add(name: str, value: Value) -> None:
            if not isinstance(value, Array):
                for part in parts(value):
                    add(name, part)
                return
            is_written = name in summary.written and value.pointer.writable
            access = getattr(kinds.get(name), "access", None) or ("inout" if is_written else "in")
            access = "inout" if access == "out" and name in summary.fetched else access
            if (access == "in" or not value.pointer.shared) and (bounds := _bounds(value)):
                found.append(f"{access}({value.pointer.code}[0:{bounds}])")

        for name, value in self.values.items():
            add(name, value)
        return found + self.fixed


def _owned(value: Value, name: str) -> Value:
    return with_pointers(value, lambda pointer: replace(pointer, owners=frozenset({PARAMETER + name})))


def _bounds(array: Array) -> str:
    """A section's length, and its rows and stride if it has gaps. Rows with gaps of their own have none."""
    shape, strides = ([each.code for each in sizes] for sizes in (array.shape, array.strides))
    if array.is_contiguous:
        return " * ".join(shape)
    if len(shape) == 1:
        return f"1:{shape[0]}:{strides[0]}"
    if "1" not in strides:
        return ""
    run = 1 if strides[1] == "1" else 0
    return f"{shape[run]}:{shape[1 - run]}:{strides[1 - run]}"
