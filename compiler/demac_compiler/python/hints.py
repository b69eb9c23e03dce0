"""What annotations mean, and the conversions that they ask for."""

from __future__ import annotations

import ast
import collections.abc
import inspect
import operator
import types
import typing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import conversions, creation, markers, mixing
from .body import Body
from .numeric import Type, of_class
from .source import Definition, Refusal
from .values import NONE, Array, List, Number, Scalar, Slot, Static, Tuple, Value, describe

_OPEN = (
    list,
    tuple,
    range,
    str,
    object,
    Any,
    typing.Union,
    types.UnionType,
    np.integer,
    np.floating,
    np.number,
)
_OPEN_ABSTRACT = (collections.abc.Callable, collections.abc.Sequence, collections.abc.Iterable)


@dataclass(frozen=True)
class ArrayKind:
    """What it leaves as None comes from the argument, or for `access` from what the function does."""

    access: str | None = None
    element: Type | None = None
    sizes: tuple[ast.expr | None, ...] = ()


Kind = Type | ArrayKind | Slot | Static | tuple["Kind", ...] | None
"""None lets anything through."""


def kind_of(definition: Definition, written: Any) -> Kind:
    if written is inspect.Parameter.empty:
        return None
    subject = definition.annotation(written)
    origin, arguments = typing.get_origin(subject) or subject, typing.get_args(subject)
    if subject is None or subject is type(None):
        return NONE
    if number := of_class(subject):
        return number
    if subject is markers.Slot:
        return Slot("")
    if isinstance(subject, markers.Section):
        element = None if subject.element is None else _element(subject.element)
        if len(subject.sizes) > 2:
            raise Refusal(f"an array has one or two dimensions, not {len(subject.sizes)}")
        return ArrayKind(subject.access, element, tuple(map(_size, subject.sizes)))
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        inner = [of_class(each) for last in arguments[-1:] for each in (last, *typing.get_args(last))]
        return ArrayKind(None, next(filter(None, inner), None))
    if origin is tuple and arguments and Ellipsis not in arguments:
        return tuple(kind_of(definition, each) for each in arguments)
    if any(origin is each for each in (*_OPEN, *_OPEN_ABSTRACT)):
        return None
    raise Refusal(
        f"`{getattr(subject, '__name__', subject)}` is not a type that can be compiled; there are `int`, "
        "`float`, `bool`, `demac.i8` to `demac.f64`, arrays such as `demac.In[demac.f32]`, and tuples"
    )


def _element(subject: Any) -> Type:
    if not (element := of_class(subject)):
        raise Refusal(
            f"an array holds numbers such as `demac.f32`, not `{getattr(subject, '__name__', subject)}`"
        )
    return element.strong


def _size(size: Any) -> ast.expr | None:
    return None if size is None else parsed(size)


def parsed(given: Any) -> ast.expr:
    """A size or a node."""
    try:
        if isinstance(given, str):
            return ast.parse(given.strip(), mode="eval").body
        return ast.parse(str(operator.index(given)), mode="eval").body
    except (SyntaxError, ValueError, TypeError):
        raise Refusal(f"expected a whole number, or an expression in a string, not {given!r}") from None


def parameter_kinds(definition: Definition) -> dict[str, Kind]:
    kinds = {}
    for node, parameter in zip(definition.parameters, definition.signature.parameters.values(), strict=False):
        with definition.blaming(node.annotation or node):
            kinds[parameter.name] = kind_of(definition, parameter.annotation)
    return kinds


def result_kind(definition: Definition) -> Kind:
    with definition.blaming(definition.node.returns or definition.node):
        return kind_of(definition, definition.signature.return_annotation)


def converted(body: Body, value: Value, kind: Kind, what: str) -> Value:
    """A value as an annotation wants it. `what` names the annotated thing."""

    def number(given: Scalar, to: Type) -> Scalar:
        if given.type.is_float and not to.is_float:
            raise Refusal(f"{what} is `{to}`, and this is `{given.type}`; convert it with `int(...)`")
        return conversions.cast(given, to)

    match kind, value:
        case (None, _) | (Slot(), Slot(family=False)) | (Static(), Static(subject=None)):
            return value
        case Type() as to, _ if isinstance(value, Number):
            return mixing.apply(body.code, lambda given: number(given, to), value)
        case tuple() as kinds, Tuple(items=items) if len(kinds) == len(items):
            pairs = zip(items, kinds, strict=True)
            return Tuple(tuple(converted(body, item, each, f"an item of {what}") for item, each in pairs))
        case ArrayKind(access="in") as wanted, List() | Tuple():
            return _array(creation.array_of(body, value, wanted.element, role=what), wanted, what)
        case ArrayKind() as wanted, Array() as array:
            return _array(array, wanted, what)
    names = {tuple: "a tuple", ArrayKind: "an array", Slot: "a slot", Static: "`None`"}
    length = f" of {len(kind)}" if isinstance(kind, tuple) else ""
    raise Refusal(f"{what} must be {names.get(type(kind), f'`{kind}`')}{length}, not {describe(value)}")


def _array(array: Array, kind: ArrayKind, what: str) -> Array:
    if kind.element not in (None, array.element):
        raise Refusal(f"{what} must be an array of `{kind.element}`, not of `{array.element}`")
    if kind.sizes and len(kind.sizes) != len(array.shape):
        raise Refusal(f"{what} must be a {len(kind.sizes)}-D array, not {describe(array)}")
    if kind.access == "in":
        return replace(array, pointer=replace(array.pointer, writable=False, shared=False))
    if kind.access and not array.pointer.writable:
        raise Refusal(f"{what} is written to, and this array is read-only")
    return array
