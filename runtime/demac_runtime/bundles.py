"""A bundle: the folder that `demac build` writes, with a bitstream, its manifest and reports."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path, PurePosixPath
from typing import Any

from . import __version__
from .errors import BundleError
from .fpga import registers
from .image import Architecture

FORMAT, VERSION = "demac-bundle", 1
MANIFEST, BITSTREAM, HANDOFF = "manifest.json", "machine.bit", "machine.hwh"

_LARGEST_MANIFEST = 1 << 20
_CONFIG = ("cores", "scratchpad", "data_cache", "queue", "floating", "scheduled")


@dataclass(frozen=True)
class Manifest:
    """`bitstream` is None until there is one. `files` has the SHA-256 of every other file, by its path.

    `loading` is what the `flow`'s loader needs to know of the board. `register_map` is the version of all
    that the driver and the firmware assume of the machine. `options` are those that build it again.
    `accelerators` has the `name`, `digest`, `copies` and `megahertz` of each, in the order of their queues.
    """

    board: str
    flow: str
    part: str
    config: Mapping[str, int]
    build_id: str
    clock_mhz: float
    fmax_mhz: float | None
    resources: Mapping[str, float]
    tools: Mapping[str, str]
    loading: Mapping[str, Any]
    bitstream: str | None
    files: Mapping[str, str]
    register_map: int = registers.VERSION
    demac: str = __version__
    options: Sequence[str] = ()
    accelerators: Sequence[Mapping[str, Any]] = ()

    @property
    def architecture(self) -> Architecture:
        return Architecture.fpga(
            floating=bool(self.config["floating"]), scheduled=bool(self.config["scheduled"])
        )

    @property
    def shape(self) -> dict[str, int]:
        """What the machine's SHAPE register must say."""
        config = self.config
        sizes = {"scratchpad_bits": "scratchpad", "cache_bits": "data_cache", "queue_bits": "queue"}
        return {
            **{name: int(config[name]) for name in ("cores", "floating", "scheduled")},
            **{field: config[name].bit_length() - 1 for field, name in sizes.items()},
        }

    def write(self, folder: Path) -> None:
        draft = folder / f".{MANIFEST}.draft"
        draft.write_text(json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=1) + "\n")
        draft.replace(folder / MANIFEST)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @staticmethod
    def read(folder: Path) -> Bundle:
        """Whatever its manifest says. `open` is for a bundle that is to be used."""
        path = folder / MANIFEST
        try:
            with path.open("rb") as file:
                document = json.loads(file.read(_LARGEST_MANIFEST))
            return Bundle(folder, _manifest(document, folder))
        except (FileNotFoundError, NotADirectoryError):
            what = f"has no {MANIFEST}" if folder.is_dir() else "is no folder" if folder.exists() else ""
            raise BundleError(
                f"{folder} {what or 'does not exist'}. A bundle is the folder that `demac build -o` writes"
            ) from None
        except OSError as error:
            raise BundleError(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise BundleError(
                f"{path} is damaged: {error}. Copy it again, or delete {folder} and run `demac build`"
            ) from None

    @staticmethod
    def open(folder: Path, *, flow: str | None = None) -> Bundle:
        """A bundle that has a bitstream, is whole, and holds a machine that this demac can drive."""
        bundle = Bundle.read(folder)
        manifest = bundle.manifest
        if manifest.register_map != registers.VERSION:
            is_older = manifest.register_map < registers.VERSION
            raise BundleError(
                f"the bundle {folder} is {'stale' if is_older else 'too new'}: its machine has version "
                f"{manifest.register_map} of the register map, and this demac drives version "
                f"{registers.VERSION}. {'Rebuild' if is_older else 'Upgrade demac, or rebuild'} it with "
                f"{bundle.rebuild}"
            )
        if flow not in (None, manifest.flow):
            raise BundleError(
                f"the bundle {folder} is for the wrong board: a `{manifest.board}` is not reached this way. "
                f"{_WAYS.get(manifest.flow, 'Upgrade demac')}"
            )
        if manifest.bitstream is None:
            raise BundleError(
                f"the bundle {folder} has no bitstream yet. Run `vivado -mode batch -source build.tcl` in "
                f"it, and then `demac build --finish {shlex.quote(str(folder))}`"
            )
        for name in manifest.files:
            if name.endswith(LOADED):
                bundle.contents(name)
        return bundle

    @property
    def bitstream(self) -> Path:
        assert self.manifest.bitstream is not None
        return self.folder / self.manifest.bitstream

    @property
    def rebuild(self) -> str:
        """The command, as a message gives it."""
        manifest = self.manifest
        options = manifest.options or ["--board", manifest.board, "--cores", str(manifest.config["cores"])]
        return f"`{shlex.join(['demac', 'build', *options, '-o', str(self.folder)])}`"

    def contents(self, name: str) -> bytes:
        """One of its files, which must be as it was built."""
        try:
            data = (self.folder / name).read_bytes()
            trouble = "" if digest_of(data) == self.manifest.files[name] else "is not the file that was built"
        except OSError as error:
            trouble = "is missing" if isinstance(error, FileNotFoundError) else f"says `{error.strerror}`"
        if trouble:
            raise BundleError(
                f"the bundle {self.folder} is damaged: {name} {trouble}. Copy the whole folder again, "
                f"or rebuild it with {self.rebuild}"
            )
        return data


REPORTS = "reports/"
LOADED = (".bit", ".hwh")
"""A bundle works with no other files than these and its manifest."""

_WAYS = {
    "ecp5": "Use `demac flash` with no `--host`, and then `--on serial:port=...`",
    "zynq": "Use `demac flash --host USER@BOARD`, and then `--on pynq:host=USER@BOARD`",
}


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def files_in(folder: Path) -> dict[str, str]:
    """What a manifest lists for a folder."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): digest_of(path.read_bytes()) for path in paths}


def _manifest(document: Any, folder: Path) -> Manifest:
    """Raises `ValueError` for one that makes no sense. Keys that it does not know are left for later."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a bundle's manifest")
    if type(version := document.get("version")) is not int or version < 1:
        raise ValueError("it has no `version`")
    if version > VERSION:
        raise BundleError(
            f"the bundle {folder} has version {version}, and this demac reads {VERSION}. "
            "Upgrade demac, or rebuild it with `demac build`"
        )
    document = {"options": [], "accelerators": [], **document}
    if missing := [key.name for key in fields(Manifest) if key.name not in document]:
        raise ValueError(f"it has no `{missing[0]}`")
    found = Manifest(**{key.name: document[key.name] for key in fields(Manifest)})
    files = found.files if _maps_to(found.files, str) else {}
    sound = {
        **{name: _is_line(getattr(found, name)) for name in ("board", "flow", "part", "demac")},
        "config": _maps_to(found.config, int) and all(name in found.config for name in _CONFIG),
        "build_id": isinstance(found.build_id, str) and re.fullmatch(r"[0-9a-f]{8}", found.build_id),
        "clock_mhz": isinstance(found.clock_mhz, int | float) and 1 <= found.clock_mhz <= 1000,
        "fmax_mhz": isinstance(found.fmax_mhz, int | float | None),
        "register_map": type(found.register_map) is int,
        "resources": _maps_to(found.resources, int | float),
        "tools": _maps_to(found.tools, str),
        "options": isinstance(found.options, list) and all(map(_is_line, found.options)),
        "accelerators": isinstance(found.accelerators, list) and all(map(_is_fitted, found.accelerators)),
        "loading": isinstance(found.loading, dict),
        "files": files and all(map(_is_inside, files)),
        "bitstream": found.bitstream in (None, *(name for name in files if "/" not in name)),
    }
    if wrong := [name for name, is_sound in sound.items() if not is_sound]:
        raise ValueError(f"its `{wrong[0]}` makes no sense")
    return found


def _is_line(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value)


def _maps_to(value: object, kind: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(each, kind) for each in value.values())


def _is_fitted(value: object) -> bool:
    kinds = {"name": str, "digest": str, "copies": int, "megahertz": int}
    return isinstance(value, dict) and all(type(value.get(key)) is kind for key, kind in kinds.items())


def _is_inside(name: str) -> bool:
    return _is_line(name) and not name.startswith("/") and ".." not in PurePosixPath(name).parts
