"""`Board`: a board's file. Those that come with demac are in `known/`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tomllib

from demac_runtime.errors import RequestError, listing, suggest
from demac_runtime.targets import MAX_CORES

from . import tables
from .ecp5.wiring import Ecp5
from .tables import Line, Word
from .zynq.system import Zynq

VERSION = 1
_KNOWN = Path(__file__).parent / "known"
_LARGEST_FILE = 1 << 20

Count = Annotated[int, 0, 10**8]


@dataclass(frozen=True)
class Capacity:
    """What the FPGA has, in its family's own units."""

    luts: Count
    flip_flops: Count
    block_rams: Count
    multipliers: Count


@dataclass(frozen=True)
class Board:
    """`cores` and `clock_mhz` are the defaults for a build. It has one of the last two tables."""

    version: Annotated[int, 1, VERSION]
    name: Annotated[str, r"[A-Za-z0-9][A-Za-z0-9_.-]{0,23}"]
    title: Line
    part: Word
    cores: Annotated[int, 1, MAX_CORES]
    clock_mhz: Annotated[float, 1, 1000]
    capacity: Capacity
    ecp5: Ecp5 | None = None
    zynq: Zynq | None = None

    def __post_init__(self) -> None:
        if (self.ecp5 is None) == (self.zynq is None):
            raise RequestError("a board has either an [ecp5] or a [zynq] table")

    @property
    def flow(self) -> str:
        return "ecp5" if self.ecp5 else "zynq"


def known() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_KNOWN.glob("*.toml"))}


def find(name: str) -> Board:
    """A known board by its name, or any by the path of its file."""
    if name in known():
        return read(known()[name])
    if "/" in name or name.lower().endswith(".toml"):
        return read(Path(name))
    raise RequestError(
        f"unknown board `{name}`; expected one of {listing(known())}, or a .toml "
        f"file.{suggest(name, known())}"
    )


def read(path: Path) -> Board:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:  # a comment may be in Latin-1
            document = tomllib.loads(file.read(_LARGEST_FILE))
    except OSError as error:
        raise RequestError(f"cannot read the board's file {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(f"{path} is not valid TOML in UTF-8: {error}") from None
    try:
        if type(version := document.get("version")) is int and version > VERSION:
            raise RequestError(f"it has `version = {version}`, and this demac reads {VERSION}; upgrade demac")
        return tables.read(Board, document)
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
