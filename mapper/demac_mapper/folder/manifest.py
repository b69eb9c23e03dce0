"""`mapped.json`, which says how a folder's sources are built."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.errors import RequestError

from .contents import GLUE, HOST, KERNELS, is_identifier, is_inside

MANIFEST = "mapped.json"
VERSION = 1

_LISTS = ("sources", "include", "defines", "libraries", "library_folders")


@dataclass(frozen=True)
class Manifest:
    """`sources` and `include` are under `host/`. `kernels` gives each one's copies, by accelerator.

    `written` has the SHA-256 of each file as `demac map` left it, so that it never replaces a user's work.
    """

    target: str
    sources: tuple[str, ...]
    include: tuple[str, ...]
    defines: tuple[str, ...]
    libraries: tuple[str, ...]
    library_folders: tuple[str, ...]
    kernels: Mapping[str, Mapping[str, int]]
    written: Mapping[str, str]

    def to_json(self) -> str:
        record = {
            "version": VERSION,
            "target": self.target,
            **{key: getattr(self, key) for key in _LISTS},
            "kernels": [{"name": name, "copies": dict(copies)} for name, copies in self.kernels.items()],
            "written": dict(self.written),
        }
        return json.dumps(record, indent=2) + "\n"

    @property
    def source_paths(self) -> list[str]:
        return [f"{HOST}/{source}" for source in self.sources]

    @property
    def include_paths(self) -> list[str]:
        return [f"{HOST}/{folder}" for folder in self.include]

    @property
    def kernel_paths(self) -> list[str]:
        return [f"{KERNELS}/{name}.c" for name in self.kernels]

    @property
    def copies(self) -> dict[str, int]:
        return {name: count for copies in self.kernels.values() for name, count in copies.items()}


def read(path: str | os.PathLike[str]) -> Manifest:
    """The manifest of a folder that has all the sources that it names."""
    folder = Path(path)
    manifest = parse(folder)
    files = [*manifest.source_paths, *manifest.kernel_paths, GLUE]
    root = os.path.realpath(folder)
    for name in (*files, *manifest.include_paths):
        if not Path(os.path.realpath(folder / name)).is_relative_to(root):
            raise RequestError(f"{folder / name} is a link that leaves the folder; put a copy in its place")
    for name in files:
        if not os.path.isfile(folder / name):  # noqa: PTH113 (a name that is too long must not raise)
            raise RequestError(f"{folder / name} is missing. Run `demac map` again")
    return manifest


def parse(folder: Path) -> Manifest:
    file = folder / MANIFEST
    try:
        if not file.is_file():
            raise RequestError(
                f"{folder} is a folder, but not one from `demac map`: it has no {MANIFEST}. "
                "For a program's own folder, name the .c files in it"
                if folder.is_dir()
                else f"{folder} is not a folder"
            )
        record = json.loads(file.read_bytes())
        _need(isinstance(record, dict), "it is not an object")
        version = record.get("version")
        _need(type(version) is int and version >= 1, "`version` must be a whole number")
        if version > VERSION:
            raise RequestError(
                f"{file} has version {version}, and this demac reads version {VERSION}. "
                "Upgrade demac, or run `demac map` again"
            )
        return _checked(record)
    except OSError as error:
        raise RequestError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(f"{file} is damaged: {error}. Repair it, or run `demac map` again") from None


def _checked(record: dict[str, Any]) -> Manifest:
    lists: dict[str, Any] = {key: _texts(record, key) for key in _LISTS}
    _need(bool(lists["sources"]), "`sources` is empty")
    for path in (*lists["sources"], *lists["include"]):
        _need(is_inside(path), f"the path {path!r} leaves the folder")
    target, listed, written = (record.get(key) for key in ("target", "kernels", "written"))
    if not (isinstance(target, str) and isinstance(listed, list) and isinstance(written, dict)):
        raise ValueError("it needs a string `target`, a list `kernels` and an object `written`")
    kernels: dict[str, Mapping[str, int]] = {}
    for kernel in listed:
        name = kernel.get("name") if isinstance(kernel, dict) else None
        if not (isinstance(name, str) and is_identifier(name)):
            raise ValueError(f"a kernel's `name` must be an identifier, not {name!r}")
        _need(name not in kernels, f"two kernels are called `{name}`")
        kernels[name] = copies = kernel.get("copies", {})
        _need(
            isinstance(copies, dict)
            and all(
                is_identifier(key) and type(count) is int and 0 < count <= MAX_UNITS
                for key, count in copies.items()
            ),
            f"the `copies` of `{name}` must give a number from 1 to {MAX_UNITS} for each accelerator's name",
        )
    return Manifest(target, kernels=kernels, written=written, **lists)


def _texts(record: dict[str, Any], key: str) -> tuple[str, ...]:
    value = record.get(key)
    if not (isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)):
        raise ValueError(f"`{key}` must be a list of strings")
    for item in value:
        os.fsencode(item)  # half a surrogate pair is a ValueError here, and not in some tool's command line
    return tuple(value)


def _need(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
