"""A cluster's file."""

from dataclasses import dataclass
from pathlib import Path

from demac_runtime.errors import TargetError


@dataclass(frozen=True)
class Node:
    name: str
    machines: tuple[str, ...]


def read(path: Path) -> list[Node]:
    raise TargetError(f"cannot read {path}: this version has no standing clusters")
