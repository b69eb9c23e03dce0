"""Programs, and their procedures as entries."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from demac_compiler import build
from demac_compiler.backends.base import Libraries
from demac_runtime.errors import ArgumentError, RequestError, listing
from demac_runtime.image import Architecture, Image, Procedure
from demac_runtime.types import is_local

PathLike = str | os.PathLike[str]


class _NoSuchEntry(ArgumentError, AttributeError):
    """Also an AttributeError, so that `hasattr` works on a program."""


class Program:
    """A program's sources. Its procedures are its attributes and its items, and iterating gives them all.

    It is compiled for each architecture when it first runs there. Load it again to pick up later edits.
    It has no public methods, so a procedure can have any name.
    """

    def __init__(self, sources: build.Sources, procedures: Sequence[Procedure]) -> None:
        self._sources, self._folder = sources, Path.cwd()
        self._described = Image(Architecture.host(), b"", tuple(procedures))
        self._images: dict[tuple[Architecture, str], Image] = {}

    def __getitem__(self, name: str) -> Entry:
        return Entry(self, self._described.procedure(name).name)

    def __getattr__(self, name: str) -> Entry:
        if name.startswith("__") or "_described" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except ArgumentError as error:
            raise _NoSuchEntry(str(error)) from None

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(self, procedure.name) for procedure in self._described.procedures)

    def __dir__(self) -> list[str]:
        return [entry.name for entry in self]

    def __repr__(self) -> str:
        return f"<demac.Program {', '.join(map(str, self._sources.paths))}: {', '.join(dir(self))}>"

    def _repr_html_(self) -> str:
        from demac_report import page

        return page.program_fragment(self._described.procedures)

    def _image(self, architecture: Architecture, watch: str) -> Image:
        if (architecture, watch) not in self._images:
            self._images[architecture, watch] = build.build(self._anchored(), architecture, watch)
        return self._images[architecture, watch]

    def _anchored(self) -> build.Sources:
        """The sources as they were meant, even if the working folder has changed since."""
        if Path.cwd() == self._folder:
            return self._sources
        sources = self._sources
        paths, include, folders = (
            tuple(self._folder / path for path in paths)
            for paths in (sources.paths, sources.include, sources.libraries.folders)
        )
        return replace(
            sources, paths=paths, include=include, libraries=replace(sources.libraries, folders=folders)
        )


@dataclass(frozen=True)
class Entry:
    """A threaded procedure of a program, which a machine can run."""

    program: Program
    name: str

    def image(self, architecture: Architecture, watch: str = "") -> Image:
        """The program, compiled for a machine with this description."""
        return self.program._image(architecture, watch)


def load(
    *sources: PathLike | Iterable[PathLike],
    include: PathLike | Iterable[PathLike] = (),
    defines: str | Iterable[str] | dict[str, object] = (),
    libraries: str | Iterable[str] = (),
    library_folders: PathLike | Iterable[PathLike] = (),
) -> Program:
    """Reads and checks `.c` files, or one `.mlir` file. The options are `-I`, `-D`, `-l` and `-L`."""
    if isinstance(defines, dict):
        defines = [f"{name}={value}" for name, value in defines.items()]
    paths = [path for source in sources for path in _texts(source)]
    described = sources_of(
        paths, _texts(include), _texts(defines), _texts(libraries), _texts(library_folders)
    )
    return Program(described, build.procedures(described))


def sources_of(
    paths: Iterable[PathLike],
    include: Iterable[PathLike] = (),
    defines: Iterable[str] = (),
    libraries: Iterable[str] = (),
    library_folders: Iterable[PathLike] = (),
) -> build.Sources:
    linked = Libraries(tuple(libraries), tuple(map(Path, library_folders)))
    return build.Sources(tuple(map(Path, paths)), tuple(map(Path, include)), tuple(defines), linked)


def only_candidate(procedures: Sequence[Procedure]) -> str:
    """The entry to use when none is named: the one procedure that no other invokes."""
    possible = [p for p in procedures if not any(is_local(parameter.type) for parameter in p.parameters)]
    invoked = {name for p in procedures for name in p.invokes if name != p.name}
    names = [p.name for p in possible or procedures]
    candidates = [name for name in names if name not in invoked] or names
    if len(candidates) > 1:
        raise ArgumentError(f"name the entry: it could be {listing(candidates)}")
    return candidates[0]


def _texts(value: object) -> list[str]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    return [_text(item) for item in items]


def _text(item: object) -> str:
    if not isinstance(item, str | os.PathLike) or "\0" in os.fsdecode(item):
        raise RequestError(f"expected a path or a name, not {item!r}")
    return os.fsdecode(item)
