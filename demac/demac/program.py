"""Programs, and their procedures as entries."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from demac_compiler import build
from demac_compiler.backends.base import Libraries
from demac_compiler.hosted import images, language_of
from demac_compiler.translation import Translator
from demac_runtime.accelerators import DEFAULT_MEGAHERTZ, Accelerator, Synthesis
from demac_runtime.errors import ArgumentError, RequestError, listing, suggest
from demac_runtime.image import Architecture, Image, Procedure
from demac_runtime.types import is_local

from .recorder import Watched

PathLike = str | os.PathLike[str]


class _NoSuchEntry(ArgumentError, AttributeError):
    """Also an AttributeError, so that `hasattr` works on a program."""


class Code:
    """One form of a program, such as that for an ordinary entry or a shape of input, and its images."""

    def __init__(self, sources: build.Sources, folder: Path) -> None:
        self._sources, self._folder = sources, folder
        self._kernels: Code | None = None
        self._images: dict[tuple[Architecture, str, Synthesis | None], Image] = {}
        self._watched: dict[str, Watched] = {}

    def image(self, architecture: Architecture, watch: str, synthesis: Synthesis | None = None) -> Image:
        plain = self._images.get((architecture, watch, None))
        if plain and not any(procedure.accelerated for procedure in plain.procedures):
            return plain
        if (kind := (architecture, watch, synthesis)) not in self._images:
            self._images[kind] = build.build(self._anchored(), *kind)
        return self._images[kind]

    def watched(self, procedure: Procedure) -> Watched:
        """What its runs are recorded as. Later edits do not change that, as they do not change its images."""
        if procedure.name not in self._watched:
            self._watched[procedure.name] = Watched.of(self._anchored(), procedure)
        return self._watched[procedure.name]

    @property
    def has_host(self) -> bool:
        return self._sources.host is not None

    def kernels(self, target: str) -> Code | None:
        """What a target that cannot run host code gets in its place, if anything."""
        check_offloading(self._sources, target)
        if self._kernels is None and self._sources.kernels.paths:
            self._kernels = Code(self._sources.kernels, self._folder)
        return self._kernels

    def _anchored(self) -> build.Sources:
        """The sources as they were meant, even if the working folder has changed since."""
        sources = self._sources
        if Path.cwd() == self._folder or sources.translation:
            return sources
        paths, include, folders = (
            tuple(self._folder / path for path in paths)
            for paths in (sources.paths, sources.include, sources.libraries.folders)
        )
        host = sources.host and replace(sources.host, folder=self._folder / sources.host.folder)
        libraries = replace(sources.libraries, folders=folders)
        return replace(sources, paths=paths, include=include, libraries=libraries, host=host)


class Program:
    """A program's sources. Its entries are its attributes and its items, and iterating gives them all.

    It is compiled for each architecture when it first runs there. Load it again to pick up later edits.
    It has no public methods, so a procedure can have any name.
    """

    def __init__(self, source: build.Sources | Translator) -> None:
        self._folder = Path.cwd()
        self._codes: dict[object, Code] = {}
        if isinstance(source, build.Sources):
            self._sources, self._translator = source, build.translator(source)
        else:
            self._sources, self._translator = build.Sources((Path(source.file),)), source
        self._described = (
            Image(Architecture.host(), b"", ()) if self._translator else build.describe(self._sources)
        )

    def __getitem__(self, name: str) -> Entry:
        if self._translator:
            return Entry(self, known_entry(self._translator, name))
        if name in self._described.functions:
            return Entry(self, name)
        return Entry(self, self._described.procedure(name).name)

    def __getattr__(self, name: str) -> Entry:
        if name.startswith("__") or "_described" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except ArgumentError as error:
            raise _NoSuchEntry(str(error)) from None

    def __iter__(self) -> Iterator[Entry]:
        written = [p.name for p in self._described.procedures if p.origin is None or self._sources.host]
        names = self._translator.entries if self._translator else written or self._described.functions
        return (Entry(self, name) for name in names)

    def __dir__(self) -> list[str]:
        return [entry.name for entry in self]

    def __repr__(self) -> str:
        host = self._sources.host
        paths = [host.folder / source for source in host.sources] if host else self._sources.paths
        return f"<demac.Program {', '.join(map(str, paths))}: {', '.join(dir(self))}>"

    def _repr_html_(self) -> str | None:
        from demac_report import page

        return page.program_fragment(self._described.procedures) if self._described.procedures else None

    def _default(self) -> Entry:
        if self._sources.host:
            return self["main"]
        return self[self._translator.default_entry() if self._translator else default_entry(self._described)]

    def _code(self, name: str, arguments: Mapping[str, Any] | None) -> tuple[Code, str]:
        """The code for a run of an entry, and the procedure that starts it."""
        if self._sources.host:
            sources = self._sources if name == "main" else self._sources.kernels
            return self._codes.setdefault(name == "main", Code(sources, self._folder)), name
        made = self._translator.translate(name, arguments) if self._translator else None
        function = name if name in self._described.functions else None
        key = made.text if made else function
        if key not in self._codes:
            self._codes[key] = Code(replace(self._sources, entry=function, translation=made), self._folder)
        return self._codes[key], made.entry if made else name


@dataclass(frozen=True)
class Entry:
    """A threaded procedure, a function or a model, which a machine can run."""

    program: Program
    name: str

    def image(self, architecture: Architecture, watch: str = "", synthesis: Synthesis | None = None) -> Image:
        """The program, compiled for a machine with this description."""
        return self._code(None)[0].image(architecture, watch, synthesis)

    def accelerators(self, clock: int = DEFAULT_MEGAHERTZ) -> tuple[Accelerator, ...]:
        """The program's accelerators, scheduled for so many megahertz, each with its report."""
        if type(clock) is not int or not 1 <= clock <= 1000:
            raise RequestError(f"the clock must be a whole number of megahertz from 1 to 1000, not {clock!r}")
        code = self._code(None)[0]
        kernels = code.kernels("an FPGA") if code.has_host else code
        architecture = Architecture.fpga(floating=True, scheduled=True)
        return kernels.image(architecture, "", Synthesis(clock)).accelerators if kernels else ()

    def _code(self, arguments: Mapping[str, Any] | None) -> tuple[Code, str]:
        return self.program._code(self.name, arguments)


def load(
    *sources: PathLike | Iterable[PathLike],
    include: PathLike | Iterable[PathLike] = (),
    defines: str | Iterable[str] | dict[str, object] = (),
    libraries: str | Iterable[str] = (),
    library_folders: PathLike | Iterable[PathLike] = (),
) -> Program:
    """Checks `.c` and `.cpp` files, or one `.py`, `.onnx` or `.mlir` file, or a folder from `demac map`.

    The options are `-I`, `-D`, `-l` and `-L`.
    """
    if isinstance(defines, dict):
        defines = [f"{name}={value}" for name, value in defines.items()]
    paths = [path for source in sources for path in _texts(source)]
    return Program(
        sources_of(paths, _texts(include), _texts(defines), _texts(libraries), _texts(library_folders))
    )


def sources_of(
    paths: Iterable[PathLike],
    include: Iterable[PathLike] = (),
    defines: Iterable[str] = (),
    libraries: Iterable[str] = (),
    library_folders: Iterable[PathLike] = (),
) -> build.Sources:
    linked = Libraries(tuple(libraries), tuple(map(Path, library_folders)))
    given = build.Sources(tuple(map(Path, paths)), tuple(map(Path, include)), tuple(defines), linked)
    if folder := next((path for path in given.paths if os.path.isdir(path)), None):  # noqa: PTH112 (no raise)
        sources = folder_sources(folder, given)
        if len(given.paths) > 1:
            raise RequestError(f"{folder} is a whole program, so it must be the only source")
        return sources
    if any(language_of(path) == "c++" for path in given.paths):
        files = tuple({os.path.realpath(path): path for path in given.paths}.values())
        host = images.Host(Path(), files, given.include, given.defines, _absolute(linked))
        return build.Sources((images.LONE_GLUE,), host=host)
    return given


def folder_sources(folder: Path, more: build.Sources | None = None) -> build.Sources:
    """A folder from `demac map`. The options of `more` are added to its host code's."""
    from demac_mapper.folder import GLUE, read  # other programs do not pay for the mapper

    manifest, more = read(folder), more or build.Sources(())
    folders = (*more.libraries.folders, *(folder / each for each in manifest.library_folders))
    redefined = {define.partition("=")[0] for define in more.defines}
    host = images.Host(
        folder,
        tuple(map(Path, manifest.source_paths)),
        (*map(Path, manifest.include_paths), *(each.absolute() for each in more.include), Path()),
        (*(each for each in manifest.defines if each.partition("=")[0] not in redefined), *more.defines),
        _absolute(Libraries((*manifest.libraries, *more.libraries.names), folders)),
    )
    paths = tuple(folder / path for path in (*manifest.kernel_paths, GLUE))
    return build.Sources(paths, host=host, copies=tuple(manifest.copies.items()))


def _absolute(libraries: Libraries) -> Libraries:
    return replace(libraries, folders=tuple(folder.absolute() for folder in libraries.folders))


def check_offloading(sources: build.Sources, target: str) -> None:
    """Refuses C++ that has not been mapped, since none of it would reach the target."""
    if sources.host and sources.paths == (images.LONE_GLUE,):
        name = next(source for source in sources.host.sources if language_of(source) == "c++")
        raise RequestError(
            f"{name}: C++ is host code, which runs only on cpu, and not on {target}. "
            "`demac map` makes kernels of its loops, which run anywhere"
        )


def kernels_of(sources: build.Sources) -> build.Sources:
    """The part of a program that is compiled to codelets."""
    if sources.host and not sources.kernels.paths:
        is_mapped = sources.paths != (images.LONE_GLUE,)
        raise RequestError(
            f"{sources.host.folder} has no kernels: all of it runs on the host"
            if is_mapped
            else "C++ is host code, which has no codelets. `demac map` makes kernels of its loops"
        )
    return sources.kernels


def for_run(
    sources: build.Sources, entry: str | None, arguments: Mapping[str, Any] | None
) -> tuple[build.Sources, str | None]:
    """What to build for one run, without checking it for this computer first, and the procedure to start."""
    if sources.host:
        return (sources, "main") if entry in (None, "main") else (kernels_of(sources), entry)
    if translator := build.translator(sources):
        name = translator.default_entry() if entry is None else known_entry(translator, entry)
        made = translator.translate(name, arguments)
        return replace(sources, translation=made), made.entry
    return replace(sources, entry=entry or ""), entry


def known_entry(translator: Translator, name: str) -> str:
    if name not in (names := translator.entries):
        raise ArgumentError(
            f"{translator.file} has no entry `{name}`; it has {listing(names)}.{suggest(name, names)}"
        )
    return name


def default_entry(image: Image) -> str:
    """The entry to use when none is named: the one procedure that no other invokes, or else `main`."""
    procedures = [p for p in image.procedures if p.origin is None]
    entries = [p for p in image.procedures if {"main", "entry"} & {*(p.origin or "").split()}]
    procedures = procedures or [p for p in entries if p.name in image.roots] or entries
    possible = [p for p in procedures if not any(is_local(parameter.type) for parameter in p.parameters)]
    invoked = {name for p in procedures for name in p.invokes if name != p.name}
    names = [p.name for p in possible or procedures]
    candidates = [name for name in names if name not in invoked] or names
    if len(candidates) > 1 and "main" in (*image.functions, *(p.origin for p in procedures)):
        return "main"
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
