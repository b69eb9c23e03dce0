"""Reads a TOML table into a frozen dataclass, and says exactly what is wrong with one that does not fit."""

import re
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from demac_runtime.errors import RequestError, listing, suggest

T = TypeVar("T")

Word = Annotated[str, r"[A-Za-z0-9][A-Za-z0-9_.:+-]{0,99}"]
"""Text that is safe in a constraint file, a script or a command."""

Line = Annotated[str, r"[^\x00-\x1f\x7f]{1,200}"]


def read(kind: type[T], table: Any, path: str = "") -> T:
    """A string is `Annotated` with its pattern, and a number with its lowest and highest values."""
    if not isinstance(table, dict):
        raise RequestError(f"`{path}` must be a table, not {table!r:.80}")
    hints, prefix = get_type_hints(kind, include_extras=True), f"{path}." if path else ""
    for key in table:
        if key not in hints:
            raise RequestError(
                f"unknown key `{prefix}{key}`; expected one of {listing(hints)}.{suggest(key, hints)}"
            )
    for field in fields(kind):  # type: ignore[arg-type]
        if field.name not in table and field.default is MISSING:
            raise RequestError(f"the key `{prefix}{field.name}` is missing")
    return kind(**{key: _value(hints[key], value, prefix + key) for key, value in table.items()})


def _value(hint: Any, value: Any, path: str) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _value(next(part for part in parts if part is not NoneType), value, path)
    if is_dataclass(hint):
        return read(hint, value, path)  # type: ignore[arg-type]
    if origin is tuple:
        fits, expected = isinstance(value, list), "a list"
        value = tuple(_value(parts[0], each, path) for each in value) if fits else value
    elif hint is bool:
        fits, expected = isinstance(value, bool), "true or false"
    elif parts[0] is str:
        fits = isinstance(value, str) and bool(re.fullmatch(parts[1], value))
        expected = f"text of the form /{parts[1]}/"
    else:
        kind, lowest, highest = parts
        fits = type(value) in (int, kind) and lowest <= value <= highest
        expected = f"a {'whole ' * (kind is int)}number from {lowest:,} to {highest:,}"
    if not fits:
        raise RequestError(f"`{path}` must be {expected}, not {value!r:.80}")
    return value
