"""What a mapped program consists of, and where each part lies in its folder."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import PurePosixPath

HOST = "host"
KERNELS = "kernels"
GLUE = "main.c"
HEADER = "demac_kernels.h"

_IDENTIFIER = re.compile(r"[^\W\d][\w$]*")
_ARITHMETIC = frozenset(
    ("_Bool", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "__int128")
)


@dataclass(frozen=True)
class Parameter:
    """`scalar` is a builtin arithmetic type such as `long long`. None is a pointer, perhaps to `const`."""

    name: str
    scalar: str | None
    const: bool = False


class Role(Enum):
    CALLED = "host code calls it, and waits"
    STARTED = "host code starts it, goes on, and waits later"
    PART = "only another kernel invokes it"


@dataclass(frozen=True)
class KernelFile:
    """Codelet C whose entry is the procedure `name`. `parameters` lack `done`. `copies` go by accelerator."""

    name: str
    text: str
    parameters: tuple[Parameter, ...]
    copies: Mapping[str, int] = field(default_factory=dict)
    role: Role = Role.CALLED

    @property
    def path(self) -> str:
        return f"{KERNELS}/{self.name}.c"


@dataclass(frozen=True)
class Mapped:
    """`files` are the host's sources and headers. Their paths, `sources` and `include` are under `host/`.

    `library_folders` are this computer's. `extras` are reports, by their paths in the folder.
    """

    files: Mapping[str, bytes]
    sources: tuple[str, ...]
    include: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    library_folders: tuple[str, ...] = ()
    kernels: tuple[KernelFile, ...] = ()
    target: str = "cpu"
    extras: Mapping[str, str] = field(default_factory=dict)


def is_identifier(text: str) -> bool:
    return _IDENTIFIER.fullmatch(text) is not None


def is_arithmetic(scalar: str) -> bool:
    return bool(scalar) and set(scalar.split(" ")) <= _ARITHMETIC


def is_inside(path: str) -> bool:
    """Whether a path, as it is written, stays in the folder that it is relative to."""
    pure = PurePosixPath(path)
    return "\0" not in path and not pure.is_absolute() and ".." not in pure.parts
