"""The `[zynq]` table of a board's file."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class Zynq:
    family: Annotated[str, "zynq7|zynqmp"]
    pynq: bool
