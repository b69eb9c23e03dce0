"""`Call`: a procedure's arguments, checked and laid out for a machine, and the way back to its outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from .bounds import evaluate
from .conversion import convert
from .errors import ArgumentError, listing, suggest
from .image import Access, Image, Parameter, Procedure
from .resident import Resident
from .sections import hull, resolve
from .shapes import packed_words, size_names, sizes_from
from .types import is_local


@dataclass(frozen=True)
class Span:
    """Elements of a pointer argument that begin at index `first`, not at 0. Exported sections travel so."""

    first: int
    elements: np.ndarray


@dataclass(frozen=True)
class Buffer:
    """The memory behind a pointer argument: `size` bytes, with the pointer `origin` bytes from their start.

    `data` is a private copy of the contents, or None if they start as zeros. `shape` is the output's, or
    None if it is not an output. A `resident` argument has its own `storage`, and needs no other memory.
    """

    parameter: Parameter
    size: int
    origin: int
    data: bytes | None
    shape: tuple[int, ...] | None
    resident: Resident | None = None
    storage: Any = None

    @property
    def own_size(self) -> int:
        return 0 if self.resident else self.size

    def contents(self) -> bytes | None:
        return self.storage.read() if self.storage else self.data

    def output(self, contents: Any) -> Any:
        """The output, from a bytes-like object with the final contents, which is copied."""
        if self.resident:
            return self.resident
        element = self.parameter.type.dtype
        array = np.frombuffer(contents, element.base, self.size // element.base.itemsize).reshape(self.shape)
        if array.ndim:
            return array.copy()
        return array.copy()[()] if element.kind == "V" else array.item()


@dataclass(frozen=True)
class Call:
    """A checked call. A machine places each buffer, and then asks for the frame that points to them."""

    image: Image
    procedure: Procedure
    values: Mapping[str, np.ndarray]
    buffers: tuple[Buffer, ...]

    def frame(self, addresses: list[int]) -> bytes:
        """The frame's first `arguments_end` bytes, given each buffer's address. Only parameters are set."""
        frame = bytearray(self.procedure.arguments_end)
        width = self.image.architecture.pointer_size
        contents = {name: value.tobytes() for name, value in self.values.items()}
        for buffer, address in zip(self.buffers, addresses, strict=True):
            contents[buffer.parameter.name] = ((address + buffer.origin) % 256**width).to_bytes(
                width, "little"
            )
        for parameter in self.procedure.parameters:
            data = contents[parameter.name]
            frame[parameter.offset : parameter.offset + len(data)] = data
        return bytes(frame)

    def node(self, nodes: int) -> int | None:
        """What the entry's `node` clause says, if it has one."""

        def load(name: str, index: int) -> Any:
            buffer = next(buffer for buffer in self.buffers if buffer.parameter.name == name)
            element = buffer.parameter.type.dtype
            return np.frombuffer(buffer.contents() or b"", element)[index + buffer.origin // element.itemsize]

        if self.procedure.node is None:
            return None
        try:
            return int(evaluate(self.procedure.node.among(nodes), self.values.__getitem__, load)) % nodes
        except (ArithmeticError, IndexError, ArgumentError) as error:
            raise ArgumentError(
                f"the `node` clause of the entry `{self.procedure.name}` has no value: {error}"
            ) from None


def is_input(parameter: Parameter) -> bool:
    """Whether a caller has to give this parameter."""
    return not parameter.sections or any(section.access is not Access.OUT for section in parameter.sections)


def is_output(parameter: Parameter) -> bool:
    """Whether a run returns this parameter. A pointer without a section is `inout` unless it is const."""
    if not parameter.sections:
        return parameter.pointer and not parameter.const
    return any(section.access is not Access.IN for section in parameter.sections)


def prepare(image: Image, procedure: Procedure, arguments: Mapping[str, Any], machine: object = None) -> Call:
    """Checks and converts the arguments of an entry. Those that are resident must be on `machine`."""
    sizes = size_names(procedure)
    # An exported invoke has its sizes among its arguments, and sections in place of arrays.
    is_whole = not any(isinstance(value, Span) for value in arguments.values())
    if is_whole:
        words = (p.name for p in procedure.parameters if p.words)
        arguments = {**arguments, **{name: packed_words(name, arguments.get(name, ())) for name in words}}
    _check_names(procedure, arguments, sizes if is_whole else set())
    given = {
        p.name: _elements(p, arguments[p.name])
        for p in procedure.parameters
        if p.pointer and p.name in arguments
    }
    if is_whole and any(p.shapes for p in procedure.parameters):
        shapes = {name: span.elements.shape for name, span in given.items()}
        arguments = {**arguments, **sizes_from(procedure, shapes)}
    values = {p.name: _by_value(p, arguments[p.name]) for p in procedure.parameters if not p.pointer}

    def load(name: str, index: int) -> Any:
        if name not in given:
            raise ArithmeticError(f"it reads `{name}`, which is not an input")
        element = next(p.type.dtype for p in procedure.parameters if p.name == name)
        resident = arguments[name] if isinstance(arguments[name], Resident) else None
        elements = (resident.get() if resident else given[name].elements).reshape(-1, *element.shape)
        if not 0 <= index - given[name].first < len(elements):
            raise ArithmeticError(f"it reads element {index} of `{name}`, which has {len(elements)}")
        return elements[index - given[name].first]

    buffers = tuple(
        _buffer(
            p, hull(resolve(p, values.__getitem__, load)), given.get(p.name), arguments.get(p.name), machine
        )
        for p in procedure.parameters
        if p.pointer
    )
    return Call(
        image, procedure, values, tuple(_shaped(b, values, load) for b in buffers) if is_whole else buffers
    )


def _shaped(buffer: Buffer, values: Mapping[str, np.ndarray], load: Callable[[str, int], Any]) -> Buffer:
    """An output in its declared shape. A tile that declares no sizes has its own rows and length."""
    parameter = buffer.parameter
    if buffer.shape is None or not parameter.shapes:
        return buffer
    shape = tuple(size if isinstance(size, int) else int(values[size]) for size in parameter.shapes[0])
    for tile in (section for section in parameter.sections if section.rows and not shape):
        shape = tuple(
            int(evaluate(size, values.__getitem__, load)) for size in (tile.rows, tile.length) if size
        )
    return replace(buffer, shape=shape) if prod(shape) == prod(buffer.shape) else buffer


def _check_names(procedure: Procedure, arguments: Mapping[str, Any], hidden: set[str]) -> None:
    inputs = [p for p in procedure.parameters if is_input(p) and p.name not in hidden]
    shaped = [p.name for p in procedure.parameters if any(p.shapes)]
    names = [p.name for p in inputs]
    for parameter in procedure.parameters:
        if is_local(parameter.type):
            raise ArgumentError(
                f"`{procedure.name}` cannot be an entry: `{parameter.name}` holds a pointer, slot or ref "
                f"(`{parameter.type.name}`), which only the program can make"
            )
    for name, value in arguments.items():
        if name in hidden or not any(p.name == name for p in procedure.parameters):
            raise ArgumentError(
                f"`{procedure.name}` has no argument `{name}`; "
                f"it takes {listing(names)}.{suggest(str(name), names)}"
            )
        if name not in (*names, *shaped) and not isinstance(value, Span | Resident):
            raise ArgumentError(f"`{name}` is an output of `{procedure.name}`, so it takes no value")
    missing = [f"`{p.name}` ({_expected(p)})" for p in inputs if p.name not in arguments]
    if missing:
        raise ArgumentError(f"`{procedure.name}` is missing a value for {', '.join(missing)}")


def _expected(parameter: Parameter) -> str:
    if parameter.sections and not parameter.shapes:
        return f"{parameter.type.name} {parameter.sections[0].text}"
    return f"an array of {parameter.type.name}" if parameter.pointer else parameter.type.name


def _by_value(parameter: Parameter, value: Any) -> np.ndarray:
    array = convert(value, parameter.type, parameter.name)
    if array.size != 1:
        raise ArgumentError(
            f"`{parameter.name}` must be one `{parameter.type.name}`, not {array.size} values"
        )
    return array.reshape(()).copy()


def _elements(parameter: Parameter, value: Any) -> Span:
    if isinstance(value, Resident):
        element = parameter.type.dtype
        if value.dtype != element.base or prod(value.shape) % prod(element.shape):
            raise ArgumentError(
                f"`{parameter.name}` points to `{parameter.type.name}`, and the array that was put is "
                f"{value.dtype}{list(value.shape)}. It is not converted, so put it as {element.base}"
            )
        return Span(0, np.broadcast_to(np.zeros((), value.dtype), value.shape))  # for its shape alone
    first, elements = (value.first, value.elements) if isinstance(value, Span) else (0, value)
    return Span(first, convert(elements, parameter.type, parameter.name))


def _buffer(
    parameter: Parameter, touched: range, given: Span | None, argument: Any, machine: object
) -> Buffer:
    element = parameter.type.dtype
    # A user's array starts at index 0, unless a section reaches below that.
    first = argument.first if isinstance(argument, Span) else min(0, touched.start)
    needed = touched.stop - first
    shape = (needed, *element.shape) if given is None else given.elements.shape
    count = needed if given is None else given.elements.nbytes // element.itemsize
    # Only a section that lies inside a larger array leaves the array's size open.
    inside = touched.start > first or any(section.rows for section in parameter.sections)
    if parameter.sections and (count < needed or (count > needed and not inside)):
        raise ArgumentError(
            f"`{parameter.name}` has {count} element{'s' * (count != 1)}; "
            f"expected {'at least ' * inside}{needed} for the section `{parameter.sections[0].text}`"
        )
    if parameter.sections and all(section.length is None for section in parameter.sections):
        shape = element.shape
    elif not shape and parameter.sections:
        shape = (1,)
    resident = argument if isinstance(argument, Resident) else None
    return Buffer(
        parameter,
        size=count * element.itemsize,
        origin=-first * element.itemsize,
        data=None if given is None or resident else given.elements.tobytes(),
        shape=shape if is_output(parameter) else None,
        resident=resident,
        storage=resident and resident.storage(machine, f"`{parameter.name}`"),
    )
