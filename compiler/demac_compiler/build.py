"""The compiler's interface: sources in, an image or one stage's text out, through the cache."""

from __future__ import annotations

import os
import re
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache as memoised
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import demac_runtime
from demac_hdl.config import Config
from demac_hdl.identity import design_key
from demac_runtime import interrupts
from demac_runtime.accelerators import Synthesis
from demac_runtime.errors import (
    LimitError,
    Location,
    RequestError,
    SourceError,
    SourceWarning,
    listing,
    size_text,
    suggest,
)
from demac_runtime.image import Architecture, Image, Procedure
from demac_toolchain import cache, progress, zig

from . import preprocessor, translation
from .backends.base import Backend, Libraries
from .diagnostics import source_error, source_lines
from .hosted import images
from .hosted.native import CPP_SUFFIXES
from .translation import Translation, Translator

if TYPE_CHECKING:
    from .pipeline import Compiled

STAGES = ("codir", "optimised", "c", "dot")
MAX_SOURCE_BYTES = 16 << 20

SUFFIXES = (".c", *CPP_SUFFIXES, ".mlir", *translation.SUFFIXES)
_CODELET_C = re.compile(rb"\bcodir_slot\b|\bcodir\s+(tp|cod)\b")
_MOVING = {
    "task": "task",
    "target": "region",
    "team": "region",
    **dict.fromkeys(("for", "taskloop", "distribute"), "loop"),
}
_OPENMP = "_OPENMP=201511"


@dataclass(frozen=True)
class Sources:
    """A program's `.c` files or its one `.mlir` file, with the `-I`, `-D`, `-l` and `-L` options.

    `entry` is the ordinary function to build for, or empty for the obvious one. None is `main`, or without
    one all of them. A program in another language has a `translation`, which takes the place of its file.
    One with `host` code has its kernels as `paths`, and last its glue. `copies` are its accelerators'.
    """

    paths: tuple[Path, ...]
    include: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: Libraries = field(default_factory=Libraries)
    entry: str | None = None
    translation: Translation | None = None
    host: images.Host | None = None
    copies: tuple[tuple[str, int], ...] = ()

    @property
    def kernels(self) -> Sources:
        """A program without its host code and its glue."""
        return replace(self, paths=self.paths[:-1], host=None, entry=None) if self.host else self


def translator(sources: Sources) -> Translator | None:
    """The checked program, if it is in Python or ONNX."""
    paths = _distinct([Path(path) for path in sources.paths])
    foreign = next((path for path in paths if path.suffix in translation.SUFFIXES), None)
    if foreign is None:
        return None
    if len(paths) > 1:
        raise RequestError(f"a {foreign.suffix} file is a whole program, so it must be the only source")
    _check_file(foreign)
    return translation.read(foreign)


def backend_for(architecture: Architecture, watch: str = "") -> Backend:
    if architecture.is_fpga:
        from .backends.fpga import FpgaBackend

        return FpgaBackend(architecture, watch)
    from .backends.cpu import CpuBackend

    return CpuBackend(architecture, watch)


def build(
    sources: Sources, architecture: Architecture, watch: str = "", synthesis: Synthesis | None = None
) -> Image:
    """Compiles and links a program. `watch` is the target's. With `synthesis` it has its accelerators."""
    if sources.host:
        return _with_host(sources, sources.host, architecture, watch)
    return build_with(backend_for(architecture, watch), sources, synthesis)


def build_with(backend: Backend, sources: Sources, synthesis: Synthesis | None = None) -> Image:
    """For a program without host code."""
    request = _Request(sources, backend)

    def link(compiled: Compiled, folder: Path) -> Image:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            return compiled.optimised(backend).synthesised(synthesis).link(backend, libraries, Path(scratch))

    libraries = sources.libraries
    hardware = (
        [repr(synthesis), design_key(Config())] if synthesis and request.mentions("accelerator") else []
    )
    image = request.cached("image", link, backend.fingerprint(libraries), *libraries.names, *hardware)
    built = {accelerator.name for accelerator in image.accelerators}
    copies = "+".join(f"{name}:{count}" for name, count in sources.copies if name in built)
    return replace(image, copies=copies) if copies else image


def _with_host(sources: Sources, host: images.Host, architecture: Architecture, watch: str) -> Image:
    if architecture is not Architecture.host():
        raise RequestError(f"host code is built only for this computer, and not for {architecture.value}")
    _check_host(host)
    codelets = replace(sources, host=None, entry=None, libraries=Libraries(hosted=True))
    return images.joined(build(codelets, architecture, watch), host)


def _check_host(host: images.Host) -> None:
    for path in (host.folder / source for source in host.sources):
        _read(path)
        if path.suffix not in (".c", *CPP_SUFFIXES):
            raise RequestError(f"a {path.suffix} file is a whole program, so it must be the only source")


def describe(sources: Sources) -> Image:
    """Checks a program for this computer without linking it, and gives an image with no code."""
    architecture = Architecture.host()
    if sources.host:  # only its link can check host code
        return replace(build(sources, architecture), code=b"")
    request = _Request(sources, backend_for(architecture))
    return request.cached("procedures", lambda c, _: Image(architecture, b"", c.program.procedures))


def procedures(sources: Sources) -> tuple[Procedure, ...]:
    return describe(sources).procedures


def emit(sources: Sources, architecture: Architecture, stage: str) -> str:
    """One of `STAGES`, as text."""
    if stage not in STAGES:
        raise RequestError(
            f"there is no stage `{stage}`; there are {listing(STAGES)}.{suggest(stage, STAGES)}"
        )
    backend = backend_for(architecture)
    request = _Request(sources, backend)
    with request.step():
        compiled = request.whole()
        _warn(compiled.warnings)
        warn_of_fixed_tasks(compiled.program.procedures)
        return (compiled if stage in ("codir", "dot") else compiled.optimised(backend)).stage(stage)


def warn_of_fixed_tasks(procedures: Sequence[Procedure]) -> None:
    """Says which of OpenMP's tasks and loops cannot move between nodes, and why."""
    for procedure in procedures:
        words = (procedure.origin or "").split()
        if not procedure.stealable and (kind := next((_MOVING[w] for w in words if w in _MOVING), None)):
            subject = (
                f"a task of `{procedure.name.removesuffix('_call')}`"
                if len(words) > 1 and "task" in words
                else f"this {kind}"
            )
            reason = procedure.stays or "it shares atomic variables"
            cause = f"warning: {subject} cannot move to another node: {reason}"
            _warn((str(source_error(procedure.location, cause)),))


def _warn(messages: tuple[str, ...]) -> None:
    for message in messages:
        warnings.warn(message, SourceWarning, stacklevel=1)  # from one place, so each is shown once


class _Request:
    """A program's text as one machine's preprocessor sees it. Making this is all that a warm build costs."""

    def __init__(self, sources: Sources, backend: Backend) -> None:
        self._flags, self._architecture = backend.clang_flags(), backend.architecture
        self._paths = _distinct([Path(path) for path in sources.paths])
        self._codir: str | None = None
        self._entry, self._is_codelet_c = sources.entry, True
        self._included: list[preprocessor.Included] = []
        if made := sources.translation:
            self._included.append(preprocessor.include_generated(made.file, made.text, self._flags))
            return
        contents = [_read(path) for path in self._paths]
        if other := next((path for path in self._paths if path.suffix in CPP_SUFFIXES), None):
            raise RequestError(f"{other}: C++ is not supported in codelets, only as host code")
        if any(path.suffix == ".mlir" for path in self._paths):
            if len(self._paths) > 1:
                raise RequestError("a .mlir file is a whole program, so it must be the only source")
            self._codir = contents[0].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            return
        for define in sources.defines:
            if not define.partition("=")[0].partition("(")[0].isidentifier():
                raise RequestError(f"-D takes NAME or NAME=VALUE, not `{define}`")
        # Codelet C may include headers that have other code for OpenMP, and it has no use for that.
        self._is_codelet_c = any(_CODELET_C.search(content) for content in contents)
        defines = sources.defines if self._is_codelet_c else (_OPENMP, *sources.defines)
        for path in self._paths:
            self._included.append(preprocessor.include(path, sources.include, defines, self._flags))

    def mentions(self, word: str) -> bool:
        texts = [self._codir or "", *(text for each in self._included for text in (each.text, *each.defines))]
        return any(word in text for text in texts)

    def step(self) -> AbstractContextManager[None]:
        return progress.step(f"Compiling {self._paths[0].name} for {self._architecture.value}")

    def compile(self, entry: str | None) -> Compiled:
        from . import libclang, pipeline  # a warm build does not pay for xDSL and libclang

        # libclang's callbacks and destructors would swallow Ctrl-C, and go on with part of the syntax tree.
        with interrupts.deferred(within=libclang.CALLERS):
            if self._codir is not None:
                return pipeline.from_codir(self._codir, str(self._paths[0]), self._flags)
            return pipeline.from_c(self._included, self._flags, entry)

    def whole(self) -> Compiled:
        compiled = self.compile(None if self._is_codelet_c else self._entry)
        return (
            self.compile(self._entry)
            if self._is_codelet_c and self._entry in compiled.functions
            else compiled
        )

    def cached(self, kind: str, make: Callable[[Compiled, Path], Image], *more: str) -> Image:
        """All the threaded procedures of a program share one image, and each ordinary entry has its own."""
        image = self._cached(kind, make, more, None if self._is_codelet_c else self._entry)
        if (
            self._is_codelet_c
            and self._entry in image.functions
            and all(p.name != self._entry for p in image.procedures)
        ):
            image = self._cached(kind, make, more, self._entry)
        _warn(image.warnings)
        return image

    def _cached(
        self, kind: str, make: Callable[[Compiled, Path], Image], more: Sequence[str], entry: str | None
    ) -> Image:
        def fill(folder: Path) -> None:
            with self.step():
                compiled = self.compile(entry)
                image = replace(
                    make(compiled, folder),
                    warnings=compiled.warnings,
                    functions=compiled.functions,
                    roots=compiled.roots,
                )
                (folder / "image.json").write_text(image.to_json())

        parts: list[str | bytes] = [
            compiler_key(),
            self._architecture.value,
            *self._flags,
            *more,
            *map(str, self._paths),
            self._codir or "",
            repr(entry),
        ]
        for source in self._included:
            # The preprocessor's output has no columns, and an image has locations.
            parts += [
                source.text,
                *source.defines,
                *("\n".join(source_lines(file)) for file in source.user_files()),
            ]
        return Image.from_json((cache.entry(kind, cache.key(*parts), fill) / "image.json").read_text())


@memoised
def compiler_key() -> str:
    code = cache.tree_key(Path(__file__).parent, Path(demac_runtime.__file__).parent)
    return cache.key(code, zig.version(), metadata.version("xdsl"), metadata.version("libclang-ng"))


def _distinct(paths: list[Path]) -> list[Path]:
    if not paths:
        raise RequestError("there is no source to compile")
    first: dict[str, Path] = {}
    for path in paths:
        first.setdefault(os.path.realpath(path), path)
    return list(first.values())


def _check_file(path: Path) -> None:
    try:
        if path.is_dir():
            raise RequestError(f"{path} is a folder; name the .c files in it")
        if not path.exists():
            nearby = [other.name for other in path.parent.glob("*") if other.suffix in SUFFIXES]
            raise RequestError(f"{path} does not exist.{suggest(path.name, nearby)}")
        if path.suffix not in SUFFIXES:
            kinds = "C (.c), C++ (.cpp), Python (.py), an ONNX model (.onnx) or CODIR text (.mlir)"
            raise RequestError(f"{path}: not a source; a source is {kinds}")
        if not path.is_file():
            raise RequestError(f"{path} is not a regular file")
        if path.suffix != ".onnx" and path.stat().st_size > MAX_SOURCE_BYTES:
            raise LimitError(f"{path} is larger than the limit of {size_text(MAX_SOURCE_BYTES)} for a source")
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None


def _read(path: Path) -> bytes:
    """A source's contents, if it can be one."""
    _check_file(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in data:
        what = (
            "UTF-16; save it as UTF-8" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "not a text file"
        )
        raise SourceError(f"{Location(str(path), 1)}: this is {what}")
    return data
