"""Reads a workflow's TOML file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import tomllib

from demac_runtime.errors import LimitError, RequestError, listing, size_text, suggest

from .description import Branch, Call, Task, Workflow, are_all, within

VERSION = 1
MOST_BYTES = 4 << 20

_TOP = ("version", "name", "configurations", "reconfiguration", "minimise", "most_steps", "inputs", "step")
_STEP = ("name", "next", "repeat", "features", "kernel", "decomposition")
_KERNEL = ("source", "entry", "arguments", "outputs", "on", "include", "defines")


def read(path: str | os.PathLike[str]) -> Workflow:
    """Paths in it start at its folder."""
    path = Path(path)
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:  # a comment may be in Latin-1
            text = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise RequestError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    with within(str(path)):
        if len(text) > MOST_BYTES:
            raise LimitError(f"it is larger than the limit of {size_text(MOST_BYTES)} for a workflow")
        if "\0" in text:
            raise RequestError("it is not UTF-8 text; save it as UTF-8")
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise RequestError(f"it is not TOML: {error}") from None
        if type(version := document.get("version", VERSION)) is not int:
            raise RequestError(f"`version` must be a whole number without quotes, not {version!r}")
        if version != VERSION:
            raise RequestError(f"it has version {version!r}, and this demac reads {VERSION}")
        folder, fields = path.absolute().parent, _table(document, "a workflow", _TOP, "step")
        fields.pop("version", None)
        steps = [_step(table, n, folder) for n, table in enumerate(_tables(fields.pop("step"), "step"), 1)]
        inputs = {name: _value(name, value, folder) for name, value in _named(fields, "inputs").items()}
        for name in (name for name, value in inputs.items() if isinstance(value, str)):
            raise RequestError(f"the input `{name}` must be a number, a list, or the path of a .npy file")
        fields.setdefault("name", path.stem.strip())
        fields.update(steps=steps, inputs=inputs)
        return Workflow(**fields)


def _step(table: dict[str, Any], number: int, folder: Path) -> Task:
    with within(f"step `{table['name']}`" if "name" in table else f"step {number}"):
        fields = _table(table, "a step", _STEP, "name")
        if ("kernel" in fields) == ("decomposition" in fields):
            raise RequestError("a step has either [[step.kernel]] or [[step.decomposition]] tables")
        lone = [{"name": "only", "kernel": fields.pop("kernel", None)}]
        ways: dict[str, list[Call]] = {}
        for way in _tables(fields.pop("decomposition", lone), "step.decomposition"):
            name = _table(way, "a decomposition", ("name", "kernel"), "name", "kernel")["name"]
            if not isinstance(name, str) or name in ways:
                raise RequestError(f"each decomposition needs a name of its own, not {name!r}")
            ways[name] = [_call(kernel, folder) for kernel in _tables(way["kernel"], "kernel")]
        if not isinstance(following := fields.get("next", []), str):
            keys = ("to", "probability", "times", "when")
            fields["next"] = [Branch(**_table(b, "a branch", keys, "to")) for b in _tables(following, "next")]
        return Task(decompositions=ways, **fields)


def _call(table: dict[str, Any], folder: Path) -> Call:
    fields = _table(table, "a kernel", _KERNEL, "source")
    for name in ("source", "include", "defines", "on"):
        given = fields.get(name, [])
        fields[name] = [given] if isinstance(given, str) else given
        if not are_all(fields[name], str):
            raise RequestError(f"`{name}` must be a string, or a list of them")
    fields |= {name: [folder / path for path in fields[name]] for name in ("source", "include")}
    if not are_all([fields.get("entry", ""), *_named(fields, "outputs").values()], str):
        raise RequestError("`entry`, and each of `outputs`, must be a name in quotes")
    fields["arguments"] = {k: _value(k, value, folder) for k, value in _named(fields, "arguments").items()}
    return Call(**fields)


def _value(name: str, value: Any, folder: Path) -> Any:
    if not (isinstance(value, str) and value.lower().endswith(".npy")):
        return value
    from ..cli.words import parse_value

    return parse_value(name, str(folder / value))


def _table(table: dict[str, Any], what: str, known: tuple[str, ...], *needed: str) -> dict[str, Any]:
    for key in (key for key in table if key not in known):
        raise RequestError(f"{what} has no key `{key}`; it has {listing(known)}.{suggest(key, known)}")
    for key in (key for key in needed if key not in table):
        raise RequestError(f"{what} needs `{key}`")
    return dict(table)


def _tables(value: Any, name: str) -> list[dict[str, Any]]:
    tables = [value] if isinstance(value, dict) else value
    if not are_all(tables, dict):
        raise RequestError(f"`{name}` must be a table, or a list of them")
    return tables


def _named(fields: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := fields.get(name, {}), dict):
        raise RequestError(f"`{name}` must be a table, such as {{ n = 20 }}")
    return table
