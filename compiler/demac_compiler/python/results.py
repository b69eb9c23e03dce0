"""What a procedure returns, as output parameters. Only an entry can return arrays and lists."""

from __future__ import annotations

from functools import partial, reduce

from . import conversions, creation, mixing
from .body import Body
from .numeric import F64, I64, U64, Type, promote
from .parameters import Parameters
from .shapes import cells, contents, leaves, pointers
from .source import Refusal
from .values import HERE, NONE, Array, List, Number, Scalar, Slot, Tuple, Value, describe, options, scalar

_MISFIT = "this result does not have the size that was inferred for it; fill an `Out` parameter instead"


class Outputs:
    def __init__(self, body: Body, parameters: Parameters, shape: Value) -> None:
        self._body, self._parameters, self._shape = body, parameters, shape
        self._is_entry = parameters.request.is_entry
        self._pointers: list[str] = []
        self._places: list[Type | Array | None] = []
        if not self._is_entry:
            if pointers(shape) or any(isinstance(leaf, Slot) for leaf in leaves(shape)):
                raise Refusal(
                    f"a procedure that is awaited returns numbers, and `{body.definition.name}` returns "
                    f"{describe(shape)}; give it an `Out` parameter instead"
                )
            self._pointers = [self._scalar(c_type) for c_type in cells(shape)]
            parameters.label("return", shape, self._pointers, numbered=isinstance(shape, Tuple))
            return
        for index, item in enumerate(self._items(shape)):
            self._add(item, index, index if isinstance(shape, Tuple) else None)

    def _items(self, value: Value) -> tuple[Value, ...]:
        return value.items if isinstance(value, Tuple) else () if value == NONE else (value,)

    def _scalar(self, c_type: str) -> str:
        self._parameters.fixed.append(f"out({(name := self._parameters.add_pointer(c_type, 'result'))})")
        return name

    def _add(self, shape: Value, position: int, index: int | None) -> None:
        name = "return" if index is None else f"return_{index}"
        if isinstance(shape, Number):
            self._places.append(
                of := _holding([self._items(e.value)[position] for e in self._body.exits.values()])
            )
            self._pointers.append(self._scalar(of.c))
            self._parameters.label(name, shape, self._pointers[-1:])
            return
        element, rank = _layout(shape)
        sizes = self._parameters.symbols().returned(index)
        if len(sizes) != rank:
            raise Refusal(
                f"the size of {describe(shape)} that `{self._body.definition.name}` returns must be "
                "evident from its parameters, as that of `np.zeros(n)` is; otherwise fill an `Out` parameter"
            )
        self._places.append(self._parameters.output(name, element, sizes))

    def stores(self, value: Value) -> list[tuple[str, str]]:
        """Copies the arrays, and gives each other output's pointer and value."""
        if not self._is_entry:
            return list(zip(self._pointers, contents(self._shape, value), strict=True))
        codes = []
        for place, item in zip(self._places, self._items(value), strict=True):
            if isinstance(place, Type):
                codes.append(
                    mixing.single(mixing.apply(self._body.code, partial(_exactly, place), item)).c(place)
                )
            elif place:
                creation.copy_into(self._body, place, item, _MISFIT)
        return list(zip(self._pointers, codes, strict=True))


def _holding(values: list[Value]) -> Type:
    """The one type for an output that is a number of different types on different paths."""
    numbers = [each for value in values if isinstance(value, Number) for each in options(value)]
    natural = reduce(promote, [each.type for each in numbers] or [I64]).strong
    if all(each.fits(natural) for each in numbers):
        return natural
    if any(each.type.is_float for each in numbers):
        return F64
    return I64 if all(each.fits(I64) for each in numbers) else U64


def _exactly(to: Type, number: Scalar) -> Scalar:
    if to is U64 and number.span.low < 0:
        return scalar(U64, f"codir_py_unsigned({number.c(I64)}, {HERE})")
    return conversions.cast(number, to)


def _layout(shape: Value | None) -> tuple[Type, int]:
    """The element type and the rank of an array, or of a list of numbers or of rows."""
    if isinstance(shape, Array):
        return shape.element, len(shape.shape)
    if isinstance(shape, List):
        item = shape.holder.root.item
        if isinstance(item, Number | None):
            return creation.natural_type(*filter(None, [item])), 1
        element, rank = _layout(item)
        if rank == 1:
            return element, 2
    raise Refusal(
        f"an entry returns numbers, arrays, lists, or one tuple of them, not {describe(shape or NONE)}"
    )
