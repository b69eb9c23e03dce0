"""The board's own copy of the bundle that was last loaded. Only the board's tenant changes it."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demac_runtime.bundles import BITSTREAM, MANIFEST, Bundle, digest_of
from demac_runtime.errors import BoardError, BundleError
from demac_runtime.fpga import registers

from .design import Design

VERSION = 1
_RECORD = "flashed.json"
_COPY = re.compile(r"[0-9a-f]{16}")


def recall(flash: str) -> Design:
    """`flash` is the command that loads a bundle on this board."""
    record = _folder() / _RECORD
    damaged = BundleError(
        f"the board's copy of its bundle, in {_folder()}, is damaged. Load it again with {flash}"
    )
    try:
        document = json.loads(record.read_bytes())
        if document["version"] > VERSION:
            raise BundleError(
                f"a newer demac flashed this board: {record} has version {document['version']}, and this "
                f"demac reads {VERSION}. Upgrade demac, or load a bundle with {flash}"
            )
        copy, origin = _folder() / document["copy"], Path(document["origin"])
    except (FileNotFoundError, NotADirectoryError):
        raise BoardError(f"no bundle has been flashed on this board. Load one with {flash}") from None
    except OSError as error:
        raise BoardError(f"cannot read {record}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError):
        raise damaged from None
    try:
        bundle = Bundle(origin, Bundle.read(copy).manifest)
        if (version := bundle.manifest.register_map) == registers.VERSION:
            design = Design.open(copy)
            return Design(Bundle(origin, design.bundle.manifest), design.files)
    except BundleError:
        raise damaged from None
    raise BundleError(
        f"the bundle on this board is {'stale' if version < registers.VERSION else 'too new'}: its machine "
        f"has version {version} of the register map, and this demac drives version {registers.VERSION}. "
        f"Rebuild it with {bundle.rebuild}, and load it with {flash}"
    )


@contextmanager
def staged(design: Design) -> Iterator[Path]:
    """Gives a copy's bitstream. The copy takes the place of the last one, unless the block raises.

    pynq would also obey other files beside a user's own bitstream, such as a device tree overlay.
    """
    manifest = design.bundle.manifest
    copy = _folder() / digest_of(repr(manifest).encode())[:16]
    is_new = not copy.exists()
    try:
        with _writing():
            copy.mkdir(parents=True, exist_ok=True)
            for name, data in design.files.items():
                _put(copy / name, data)
            manifest.write(copy)
            with (copy / MANIFEST).open() as file:
                os.fsync(file.fileno())
        yield copy / BITSTREAM
        record = {"version": VERSION, "copy": copy.name, "origin": str(design.bundle.folder)}
        with _writing():
            _put(_folder() / _RECORD, json.dumps(record).encode())
    except Exception:
        if is_new:
            shutil.rmtree(copy, ignore_errors=True)
        raise
    for other in _folder().iterdir():
        if other != copy and _COPY.fullmatch(other.name):
            shutil.rmtree(other, ignore_errors=True)


def _folder() -> Path:
    given = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".local/share") / "demac/pynq"


def _put(path: Path, data: bytes) -> None:
    """Boards are switched off without warning, and their SD cards wear."""
    if path.is_file() and path.read_bytes() == data:
        return
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BoardError(
            f"cannot copy the bundle to {_folder()} on the board: {error.strerror}. Make room on its card"
        ) from None
