"""A run's arguments, checked against what the model declares."""

from collections.abc import Collection, Hashable, Mapping
from math import prod
from typing import Any

import numpy as np

from demac_runtime.errors import ArgumentError, suggest

from .graph import Declared, Graph
from .layers import Port
from .problems import quoted, shape_text
from .views import Buffer, Shape

_ONLY = "input"
"""Another name for a model's only input."""


def key(arguments: Mapping[str, Any], settings: Collection[str]) -> Hashable:
    """All that a translation depends on."""
    return tuple(
        (name, _shape(name, value), str(np.asarray(value).tolist()) if name in settings else None)
        for name, value in arguments.items()
    )


def ports(graph: Graph, settings: Collection[str], arguments: Mapping[str, Any] | None) -> tuple[Port, ...]:
    """The inputs that are given. Without arguments they have their declared shapes, and a batch of one."""
    if arguments is None:
        return tuple(_assumed(declared, declared.name in settings) for declared in graph.required)
    by_label = {declared.name: declared for declared in graph.inputs}
    if len(graph.required) == 1 and _ONLY not in (*by_label, *graph.outputs):
        only = graph.required[0].name
        if _ONLY in arguments and only not in (*arguments, *settings, *graph.outputs):
            by_label = {_ONLY if name == only else name: each for name, each in by_label.items()}
    for name in arguments:
        if name not in by_label:
            takes = ", ".join(map(_described, graph.required)) or "none"
            raise ArgumentError(
                f"{graph.file} has no input {quoted(str(name))}; it takes {takes}."
                + suggest(str(name), filter(str.isprintable, by_label))
            )
    absent = [each for label, each in by_label.items() if label not in arguments]
    if missing := [each for each in absent if each.name not in graph.constants]:
        raise ArgumentError(f"{graph.file} is missing a value for {', '.join(map(_described, missing))}")
    return tuple(
        _given(declared, label, arguments[label], declared.name in settings)
        for label, declared in by_label.items()
        if label in arguments
    )


def _described(declared: Declared) -> str:
    shape = "" if declared.shape is None else f" {shape_text(declared.shape)}"
    return f"{quoted(declared.name)} ({declared.dtype}{shape})"


def _shape(name: str, value: Any) -> Shape:
    try:
        return np.shape(value)
    except ValueError:
        raise ArgumentError(f"{quoted(str(name))} has rows of different lengths") from None


def _assumed(declared: Declared, is_setting: bool) -> Port:
    if is_setting or declared.shape is None or any(isinstance(size, str) for size in declared.shape[1:]):
        raise ArgumentError(f"the model's code depends on {_described(declared)}, so give a value for it")
    shape = tuple(1 if isinstance(size, str) else size for size in declared.shape)
    return _given(declared, declared.name, np.broadcast_to(0, shape), False)


def _given(declared: Declared, label: str, value: Any, is_setting: bool) -> Port:
    assert declared.dtype is not None
    outer = _shape(label, value)
    shape = _fitted(declared, label, outer)
    if not is_setting:
        return Port(declared.name, label, shape, outer, declared.dtype, Buffer(prod(shape)))
    array = np.asarray(value)
    with np.errstate(all="ignore"):
        exact = array.astype(declared.dtype) if array.dtype.kind in "biuf" else None
    if exact is None or (exact.dtype.kind != "f" and (exact != array).any()):
        raise ArgumentError(f"{quoted(label)} must hold numbers of type {declared.dtype}")
    return Port(declared.name, label, shape, outer, declared.dtype, value=exact.reshape(shape))


def _fitted(declared: Declared, label: str, given: Shape) -> Shape:
    """An input of a fixed shape can also come flat, or with other axes of size 1. Its order is then plain."""
    if declared.shape is None:
        return given
    pairs = zip(declared.shape, given, strict=False)
    if len(given) == len(declared.shape) and all(isinstance(a, str) or a == b for a, b in pairs):
        return given
    fixed = tuple(size for size in declared.shape if isinstance(size, int))
    squeezed, wanted = ([size for size in shape if size != 1] for shape in (given, fixed))
    if fixed == declared.shape and (squeezed == wanted or given == (prod(fixed),)):
        return fixed
    raise ArgumentError(
        f"{quoted(label)} has the shape {shape_text(given)}; expected {shape_text(declared.shape)}"
    )
