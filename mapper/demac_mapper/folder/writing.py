"""Writes a mapped program's folder, whole or not at all, and never over a user's work."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from demac_runtime import interrupts
from demac_runtime.errors import Error, RequestError

from . import glue
from .contents import GLUE, HEADER, HOST, Mapped, is_arithmetic, is_identifier, is_inside
from .manifest import MANIFEST, Manifest, parse

_MOST_NAMED = 5


def check(path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Refuses a place that `write` would refuse. `force` gives up changes to a folder from `demac map`."""
    folder = Path(path)
    try:
        place = Path(os.path.realpath(folder))
        if os.path.lexists(place) and not place.is_dir():
            raise RequestError(f"cannot write the folder {folder}: it is a file")
        parent = next(each for each in place.parents or [place] if os.path.lexists(each))
        if not parent.is_dir():
            raise RequestError(f"cannot write the folder {folder}: {parent} is not a folder")
        if not all(os.access(each, os.W_OK | os.X_OK) for each in (parent, place) if each.exists()):
            raise RequestError(f"cannot write the folder {folder}: permission denied")
        if Path.cwd().is_relative_to(place):
            raise RequestError(f"cannot replace {folder}, which holds the working folder; name a new folder")
        if place.exists() and any(place.iterdir()):
            _check_contents(folder, force)
    except OSError as error:
        raise RequestError(f"cannot write the folder {folder}: {error.strerror}") from None


def _check_contents(folder: Path, force: bool) -> None:
    if not all((folder / name).is_file() for name in (MANIFEST, HEADER)):
        raise RequestError(f"{folder} is not empty, and `demac map` did not write it; name a new folder")
    if force:
        return
    advice = "Name a new folder, or give --force to replace it"
    try:
        manifest = parse(folder)
    except RequestError:
        raise RequestError(f"cannot tell what {folder} holds from its {MANIFEST}. {advice}") from None
    changed = sorted(name for name in _files(folder) if not _is_as_written(folder, name, manifest))
    if changed:
        names = ", ".join(changed[:_MOST_NAMED]) + ", ..." * (len(changed) > _MOST_NAMED)
        raise RequestError(
            f"{folder} has files that were added or edited since `demac map`: {names}. {advice}"
        )


def _files(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in (*files, *links))


def _is_as_written(folder: Path, name: str, manifest: Manifest) -> bool:
    if name == MANIFEST:
        return manifest.written.get(name) == _own_digest(manifest)
    path = folder / name
    is_plain = name in manifest.written and path.is_file() and not path.is_symlink()
    return is_plain and _digest(path.read_bytes()) == manifest.written[name]


def write(mapped: Mapped, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Makes the folder, or replaces one that is empty or as `demac map` left it."""
    files = _contents(mapped)
    check(path, force=force)
    place = Path(os.path.realpath(path))
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with interrupts.deferred():
            scratch = Path(tempfile.mkdtemp(prefix=".demac-", dir=place.parent))
            try:
                for name, data in files.items():
                    (scratch / "new" / name).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "new" / name).write_bytes(data)
                _exchange(scratch / "new", place, scratch / "old")
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise Error(f"cannot write the folder {path}: {error.strerror}") from None


def _exchange(new: Path, place: Path, old: Path) -> None:
    if place.exists():
        place.rename(old)
    try:
        new.rename(place)
    except OSError:
        if old.exists():
            old.rename(place)
        raise


def _contents(mapped: Mapped) -> dict[str, bytes]:
    _check_names(mapped)
    texts = {
        GLUE: glue.main(mapped.kernels),
        HEADER: glue.header(mapped.kernels),
        **{kernel.path: kernel.text for kernel in mapped.kernels},
    }
    files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
    files |= {PurePosixPath(HOST, name).as_posix(): data for name, data in mapped.files.items()}
    for name, text in mapped.extras.items():
        if (name := PurePosixPath(name).as_posix()) in (*files, MANIFEST):
            raise RequestError(f"a report cannot be called {name}, which is a part of the program")
        files[name] = text.encode(errors="surrogateescape")
    written = {name: _digest(data) for name, data in sorted(files.items())}
    manifest = Manifest(
        mapped.target,
        tuple(mapped.sources),
        tuple(mapped.include),
        tuple(mapped.defines),
        tuple(mapped.libraries),
        tuple(str(Path(folder).absolute()) for folder in mapped.library_folders),
        {kernel.name: kernel.copies for kernel in mapped.kernels},
        written,
    )
    written[MANIFEST] = _own_digest(manifest)
    return files | {MANIFEST: manifest.to_json().encode()}


def _check_names(mapped: Mapped) -> None:
    for path in (*mapped.files, *mapped.sources, *mapped.include, *mapped.extras):
        if not is_inside(path):
            raise RequestError(f"a mapped program cannot have the path {path!r}, which leaves its folder")
    names = [kernel.name for kernel in mapped.kernels]
    for kernel in mapped.kernels:
        if not is_identifier(kernel.name) or kernel.name == "main" or names.count(kernel.name) > 1:
            raise RequestError(f"a kernel needs an identifier of its own as its name, not {kernel.name!r}")
        for parameter in kernel.parameters:
            if not is_identifier(parameter.name) or not is_arithmetic(parameter.scalar or "int"):
                raise RequestError(
                    f"the parameter {parameter.name!r} of `{kernel.name}` must be an identifier, "
                    "and a pointer or of a builtin arithmetic type"
                )


def _own_digest(manifest: Manifest) -> str:
    """Of what a user might edit in the manifest."""
    return _digest(manifest.to_json().partition('\n  "written":')[0].encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
