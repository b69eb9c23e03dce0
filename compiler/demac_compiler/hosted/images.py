"""Joins host code to the image of its kernels and its glue."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, replace
from pathlib import Path

from demac_runtime.errors import Location
from demac_runtime.image import TALLIES, Image
from demac_toolchain import cache, progress

from ..backends.base import Libraries
from ..diagnostics import source_error, source_lines
from . import native

LONE_GLUE = Path(__file__).with_name("main.c")
"""The glue of a program that has no kernels."""

_DOORWAY = Path(__file__).with_name("doorway.c")
_AS_LIBRARY = ("-shared", "-Wl,-Bsymbolic", "-Wl,-z,defs")
_APPENDIX = struct.Struct("=3Q")
# Functions that start threads, or that need the caller to be one thread in the kernel's eyes.
_NEEDS_THREAD = re.compile(
    rb"((pthread|thrd)_(create|exit)|_M_start_thread\w*"
    rb"|sigprocmask|pthread_sigmask|pthread_kill|gettid|set(e|re|res)?[ug]id)\0"
)
_MAIN = re.compile(r"^[\w\s]*?\b(main)\s*\(")
_GLUE_SHAPE = [(True, 1), (False, 4), (True, 4), (True, 8)]


@dataclass(frozen=True)
class Host:
    """Ordinary sources with their options. Relative paths start at `folder`, so that it can be moved."""

    folder: Path
    sources: tuple[Path, ...]
    include: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: Libraries = Libraries()  # noqa: RUF009 (it is frozen)


def _described(image: Image, written_at: Location) -> Image:
    """The image, with the glue's `main` as users know any other: it takes `argv` and gives `return`."""
    main = image.procedure("main")
    if [(p.pointer, p.type.dtype.itemsize) for p in main.parameters] != _GLUE_SHAPE:
        raise source_error(main.location, "`main` must keep the parameters that `demac map` gave it")
    argv, size, status, tallies = main.parameters
    parameters = (
        replace(argv, name="argv", words=True, shapes=((size.name,),)),
        size,
        replace(status, name="return"),
        replace(tallies, name=TALLIES),
    )
    location = written_at if Path(main.location.file).resolve() == LONE_GLUE.resolve() else main.location
    entry = replace(
        main, location=location, parameters=parameters, origin="main", uses_globals=True, movable=False
    )
    return replace(image, procedures=tuple(entry if each is main else each for each in image.procedures))


def joined(image: Image, host: Host) -> Image:
    """The host code follows the executable, where the runtime's `hosted/loading.c` finds it."""
    written_at = _find_main([host.folder / source for source in host.sources])
    first = Path(written_at.file)
    with progress.step(f"Compiling {first.name} for the host"):
        library = _library(host)
    name = first.stem.encode(errors="surrogateescape")
    appendix = _APPENDIX.pack(len(library), len(name), bool(_NEEDS_THREAD.search(library)))
    return replace(_described(image, written_at), code=image.code + library + name + appendix)


def _find_main(sources: list[Path]) -> Location:
    for source in sources:
        for number, line in enumerate(source_lines(str(source)), 1):
            if "main" in line and (found := _MAIN.search(line)):
                return Location(str(source), number, found.start(1) + 1)
    return Location(str(sources[0]), 1)


def _library(host: Host) -> bytes:
    as_written = ["-fmacro-prefix-map=host/="]  # `__FILE__` is what it was before the mapping
    parts = native.objects(host.sources, host.include, host.defines, as_written, host.folder)
    parts += native.objects([_DOORWAY], (), ())
    names, folders = host.libraries.names, host.libraries.folders

    def link(folder: Path) -> None:
        sources = [host.folder / source for source in host.sources]
        native.link(sources, parts, names, folders, folder / "host.so", _AS_LIBRARY)

    # What a library holds may change, and only the linker knows which file it is.
    if set(names) - {"m", "pthread", "dl", "rt", "c", "stdc++"}:
        with native.scratch() as scratch:
            link(Path(scratch))
            return Path(scratch, "host.so").read_bytes()
    key = cache.key(*_AS_LIBRARY, *(part.parent.name for part in parts))
    return (cache.entry("host-library", key, link) / "host.so").read_bytes()
