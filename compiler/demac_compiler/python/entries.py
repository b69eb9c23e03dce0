"""A function as the entry of a run: the kinds of its arguments choose a translation, which is kept."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Hashable, Mapping
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from demac_runtime.errors import ArgumentError, SourceError, listing, suggest
from demac_runtime.resident import Resident

from ..translation import Translation
from . import calls, functions, hints, sizes
from .code import Code
from .hints import ArrayKind
from .markers import Decorated
from .numeric import Type, of_class, of_dtype
from .shapes import general, is_constant
from .source import Definition, Observations, Refusal
from .statements import Translator
from .symbols import Symbols, own_shape
from .unit import Request, Unit
from .values import NONE, ONE, Array, Pointer, Value, integer, scalar

_DEEPEST = 10_000
_TRANSLATING = threading.RLock()

_Given = tuple[int, Any]
"""An argument's rank, and the class or the dtype of its numbers."""


class Entry:
    """A translation is made again when any name that it read from the interpreter has changed."""

    def __init__(self, subject: Decorated | FunctionType) -> None:
        self._subject = subject
        self._kept: dict[Hashable, tuple[Observations, Translation]] = {}

    def translate(self, arguments: Mapping[str, Any] | None) -> Translation:
        key = None if arguments is None else tuple((name, _given(value)) for name, value in arguments.items())
        kept = self._kept.get(key)
        if kept is None or not kept[0].still_hold():
            with _TRANSLATING:
                limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(limit, _DEEPEST))
                try:
                    kept = self._kept[key] = _translate(self._subject, None if key is None else dict(key))
                finally:
                    sys.setrecursionlimit(limit)
        return kept[1]


def _given(value: Any) -> _Given:
    if isinstance(value, np.ndarray | np.generic | Resident):
        return len(value.shape), value.dtype
    if isinstance(value, list | tuple):
        rank, kind = _given(value[0]) if value else (0, float)
        rows = value if rank == 1 and isinstance(value[0], list | tuple) else [value]
        return rank + 1, float if kind is int and any(float in map(type, row) for row in rows) else kind
    if isinstance(value, bytes | bytearray | range):
        return 1, int if isinstance(value, range) else np.dtype(np.uint8)
    return _given(np.asarray(value)) if hasattr(value, "__array__") else (0, type(value))


def _translate(
    subject: Decorated | FunctionType, given: Mapping[str, _Given] | None
) -> tuple[Observations, Translation]:
    unit = Unit(functions.write, functions.guess)
    definition = unit.definition(subject)
    with definition.blaming(definition.node):
        chooser = _Chooser(unit, definition, given)
        try:
            text, name = unit.translate(chooser.request())
        except SourceError:
            if not chooser.flat:
                raise
            cause = f"`{chooser.flat[0]}` has one dimension, and `{definition.name}` uses it as if it had two"
            raise ArgumentError(cause) from None
        except RecursionError:
            raise Refusal("the program's expressions, branches or calls are nested too deeply") from None
    return unit.seen, Translation(definition.file, text, name)


class _Chooser:
    """Without any arguments, the translation is for those that the annotations describe.

    `flat` are the arguments that seem to have too few dimensions.
    """

    def __init__(self, unit: Unit, definition: Definition, given: Mapping[str, _Given] | None) -> None:
        self._unit, self._definition, self._given = unit, definition, given or {}
        self._is_for_run = given is not None
        self._kinds = hints.parameter_kinds(definition)
        self._ranks: dict[str, int] = {}
        self.flat: list[str] = []

    def request(self) -> Request:
        definition, kinds = self._definition, self._kinds
        for name in self._given.keys() - kinds.keys():
            raise ArgumentError(
                f"`{definition.name}` has no argument `{name}`; "
                f"it takes {listing(kinds)}.{suggest(str(name), kinds)}"
            )
        outputs = [name for name, kind in kinds.items() if getattr(kind, "access", "") == "out"]
        shapes = {name: self._shape(name) for name in sorted(kinds, key=outputs.__contains__)}
        unsized = tuple(name for name in outputs if name not in self._given)
        is_special = bool(unsized) or functions.guess(Request(definition, (), True)).result is None
        return Request(definition, tuple((name, shapes[name]) for name in kinds), True, is_special, unsized)

    def _shape(self, name: str) -> Value:
        definition, kind, given = self._definition, self._kinds[name], self._given.get(name)
        default = definition.signature.parameters[name].default
        is_output = isinstance(kind, ArrayKind) and kind.access == "out"
        if default is not inspect.Parameter.empty and not given:
            return self._default(name, default)
        if isinstance(kind, Type):
            return scalar(kind, "")
        if not isinstance(kind, ArrayKind | None):
            raise ArgumentError(
                f"`{definition.name}` cannot be an entry: `{name}` is not a number or an array"
            )
        if given and not given[0] and is_output:
            raise ArgumentError(
                f"`{name}` is an output; leave it out, or pass an array of the shape that it has"
            )
        element = (kind and kind.element) or self._element(name, given)
        if kind is None and given and not given[0]:
            return scalar(element, "")
        if kind is None and definition.signature.parameters[name].annotation is not inspect.Parameter.empty:
            raise ArgumentError(
                f"`{definition.name}` cannot be an entry with the annotation of `{name}`; "
                "an array is `demac.In[...]`, `demac.Out[...]` or `demac.InOut[...]`"
            )
        rank = self._ranks[name] = self._rank(name, kind or ArrayKind(), given)
        shape = tuple(integer(f"size{axis}") for axis in range(rank))
        pointer = Pointer("", element.strong.c, not kind or kind.access != "in")
        return general(Array(element.strong, pointer, shape, (*shape[1:], ONE)))

    def _default(self, name: str, default: Any) -> Value:
        body = Translator(self._unit, self._definition, Code(0))
        value = body.imported(default)
        if value != NONE and not isinstance(value, Array):
            value = hints.converted(body, value, self._kinds[name], f"the default of `{name}`")
        if not is_constant(value):
            raise ArgumentError(f"`{self._definition.name}` is missing a value for `{name}`")
        return value

    def _element(self, name: str, given: _Given | None) -> Type:
        owner = self._definition.name
        if not given:
            how = "" if self._is_for_run else "; give one as an example, or annotate its type"
            raise ArgumentError(f"`{owner}` is missing a value for `{name}`{how}")
        element = of_dtype(given[1]) if isinstance(given[1], np.dtype) else of_class(given[1])
        if not element:
            raise ArgumentError(
                f"`{name}` must hold numbers, not `{getattr(given[1], '__name__', given[1])}`"
            )
        return element

    def _rank(self, name: str, kind: ArrayKind, given: _Given | None) -> int:
        if kind.sizes:
            return len(kind.sizes)
        if given and given[0] > 2:
            raise ArgumentError(f"`{name}` has {given[0]} dimensions; an array can have one or two")
        shapes = {other: own_shape(other, rank) for other, rank in self._ranks.items()}
        symbols = Symbols(self._definition, shapes, partial(calls.definition_of, self._unit))
        used = sizes.Uses(symbols, name).rank
        self.flat += [name] if given and max(given[0], 1) < used else []
        return max(given[0], 1) if given else used
