"""Safe conversion of a user's values, or another machine's, to a C type."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import ArgumentError, listing, suggest
from .types import Array, Opaque, Scalar, Struct, ValueType


def convert(value: Any, value_type: ValueType, name: str) -> np.ndarray:
    """`value` as an array of `value_type`, in its own shape. It may share memory with `value`.

    Rounding a real number is safe. Losing a fraction, a sign, high bits or finiteness is an error.
    """
    if isinstance(value_type, Array):
        array = convert(value, value_type.element, name)
        shape = value_type.dtype.shape
        if array.size % max(1, int(np.prod(shape))):
            raise ArgumentError(
                f"`{name}` has {array.size} values, which do not fill whole `{value_type.name}`s"
            )
        return array if array.shape[-len(shape) :] == shape else array.reshape(-1, *shape)
    if isinstance(value_type, Struct):
        return _records(value, value_type, name)
    if isinstance(value_type, Opaque):
        return _raw(value, value_type, name)
    return _numbers(value, value_type, name)


def _numbers(value: Any, scalar: Scalar, name: str) -> np.ndarray:
    dtype = scalar.dtype
    if isinstance(value, bytes | bytearray) and dtype.itemsize == 1:
        return np.frombuffer(value, dtype)
    # Python's integers go through objects, because NumPy rounds a list that mixes large ones with others.
    try:
        source = np.array(value, object) if isinstance(value, list | tuple | int) else np.asarray(value)
    except ValueError:
        raise ArgumentError(f"`{name}` has rows of different lengths") from None
    if source.dtype == dtype:
        return source
    if source.dtype == object:
        source = _from_objects(source, scalar, name)
    if source.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        held = repr(value) if isinstance(value, str) else f"values of type {source.dtype}"
        raise ArgumentError(f"`{name}` must hold numbers of type `{scalar.name}`, not {held}")
    with np.errstate(all="ignore"):
        result = source.astype(dtype)
        if dtype.kind in "fc":
            unsafe = np.isfinite(source) & ~np.isfinite(result)
        else:
            lowest, highest = _range(dtype)
            if source.dtype.kind == "f":
                wide = source.astype(np.promote_types(source.dtype, np.float64))
                unsafe = ~((wide >= lowest) & (wide < float(highest + 1)) & (wide == np.trunc(wide)))
            else:
                unsafe = ((source < 0) != (result < 0)) | (result.astype(source.dtype) != source)
    if unsafe.any():
        position = int(np.argmax(unsafe))
        raise _does_not_fit(source.flat[position], position if source.ndim else None, scalar, name)
    return result


def _from_objects(source: np.ndarray, scalar: Scalar, name: str) -> np.ndarray:
    dtype = scalar.dtype
    items = []
    for position, item in enumerate(source.flat):
        item = item.item() if isinstance(item, np.generic) else item
        if isinstance(item, list | tuple | np.ndarray):
            raise ArgumentError(f"`{name}` has rows of different lengths")
        if not isinstance(item, int | float) and not (isinstance(item, complex) and dtype.kind == "c"):
            raise ArgumentError(f"`{name}` must hold numbers of type `{scalar.name}`, not {item!r}")
        if dtype.kind in "fc":
            fits = not isinstance(item, int) or item.bit_length() < 1024
        else:
            lowest, highest = _range(dtype)
            fits = lowest <= item.real <= highest and item == int(item.real)
        if not fits:
            raise _does_not_fit(item, position if source.ndim else None, scalar, name)
        items.append(item)
    wide: dict[str, Any] = {"f": np.float64, "c": np.complex128}
    return np.array(items, wide.get(dtype.kind, dtype)).reshape(source.shape)


def _range(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _does_not_fit(item: Any, position: int | None, scalar: Scalar, name: str) -> ArgumentError:
    where = f"`{name}`" if position is None else f"element {position} of `{name}`"
    holds = (
        "" if scalar.dtype.kind in "fc" else " (whole numbers from {} to {})".format(*_range(scalar.dtype))
    )
    return ArgumentError(f"{where} is {item}, which does not fit `{scalar.name}`{holds}")


def _records(value: Any, struct: Struct, name: str) -> np.ndarray:
    names = [field.name for field in struct.fields]
    if isinstance(value, list | tuple):
        if len(value) == len(names) and _is_member(value[0], struct.fields[0].type):
            return _records(dict(zip(names, value, strict=True)), struct, name)
        items = [_records(item, struct, f"{name}[{index}]") for index, item in enumerate(value)]
        if len({item.shape for item in items}) > 1:
            raise ArgumentError(f"`{name}` has rows of different lengths")
        result = np.zeros((len(items), *(items[0].shape if items else ())), struct.dtype)
        for index, item in enumerate(items):
            result[index] = item
        return result
    if isinstance(value, Mapping):
        given, shape = list(value), ()
    elif isinstance(value, np.ndarray | np.void) and value.dtype.names:
        given, shape = list(value.dtype.names), value.shape
    else:
        raise ArgumentError(f"`{name}` must be a `{struct.name}`, with the members {listing(names)}")
    for member in given:
        if member not in names:
            raise ArgumentError(f"`{name}` has no member `{member}`.{suggest(str(member), names)}")
    result = np.zeros(shape, struct.dtype)
    for field in struct.fields:
        if field.name not in given:
            raise ArgumentError(f"`{name}` lacks the member `{field.name}`")
        member_name = f"{name}.{field.name}"
        array, destination = convert(value[field.name], field.type, member_name), result[field.name]
        if array.size != destination.size:
            raise ArgumentError(f"`{member_name}` has {array.size} values; expected {destination.size}")
        destination[...] = array.reshape(destination.shape)
    return result


def _is_member(value: Any, value_type: ValueType) -> bool:
    """Whether `value` is nested like one `value_type`. This tells members from a list of structs."""
    if isinstance(value_type, Array):
        return isinstance(value, np.ndarray) or (
            isinstance(value, list | tuple) and len(value) > 0 and _is_member(value[0], value_type.element)
        )
    if isinstance(value_type, Struct):
        if isinstance(value, Mapping):
            return set(value) == {field.name for field in value_type.fields}
        return (
            isinstance(value, list | tuple)
            and len(value) > 0
            and _is_member(value[0], value_type.fields[0].type)
        )
    return not isinstance(value, list | tuple | Mapping | np.void)


def _raw(value: Any, opaque: Opaque, name: str) -> np.ndarray:
    if isinstance(value, bytes) and len(value) % opaque.size == 0:
        return np.frombuffer(value, opaque.dtype)
    if isinstance(value, np.ndarray | np.void) and value.dtype == opaque.dtype:
        return np.asarray(value)
    raise ArgumentError(
        f"`{name}` has the type `{opaque.name}`, which takes only raw bytes, {opaque.size} apiece"
    )
