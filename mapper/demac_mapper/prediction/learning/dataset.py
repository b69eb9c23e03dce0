"""The data set: a CSV file with a row for each measured run, to which a later command can add."""

from __future__ import annotations

import csv
import io
import math
import os
import re
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from demac_runtime.errors import RequestError

from ..cases import PLACES, Case, Variant
from .corpus import Sizes, subjects

VERSION = 1
SHIPPED = Path(__file__).parents[1] / "shipped" / "measurements.csv"


@dataclass(frozen=True)
class Point:
    """`design` names an accelerator's. `time` is in nanoseconds on the host, and else in cycles."""

    kernel: str
    sizes: Sizes
    place: str
    threads: int
    grain: int
    collapsed: bool
    design: str = ""
    estimate: int = 0
    bytes_in: int = 0
    bytes_out: int = 0
    time: float = 0

    @property
    def key(self) -> tuple[object, ...]:
        return self.kernel, self.sizes, self.place, self.threads, self.grain, self.collapsed, self.design

    @property
    def family(self) -> str:
        return subjects()[self.kernel].family

    def case(self, *, resident: bool = False) -> Case:
        subject = subjects()[self.kernel]
        lanes = int(found[1]) if (found := re.match(r"(\d+) lanes", self.design)) else 1
        variant = Variant(
            self.place, self.threads, self.grain, self.collapsed, resident, self.estimate, lanes
        )
        counts, width = subject.counts(self.sizes), subject.width(self.sizes)
        return Case(subject.graph, counts, variant, self.bytes_in, self.bytes_out, width)


_HEADER = ["version", *(each.name for each in fields(Point))]


def read(path: Path) -> list[Point]:
    """A last line that was cut short is left out."""
    try:
        text = path.read_bytes().decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        rows = list(csv.reader(io.StringIO(text.replace("\0", ""), newline=None)))
    except OSError as error:
        raise RequestError(f"cannot read the data set {path}: {error.strerror}") from None
    except csv.Error as error:
        raise RequestError(f"{path} is not a data set: {error}") from None
    if rows[:1] != [_HEADER]:
        raise RequestError(f"{path} is not a data set: its first line must be `{','.join(_HEADER)}`")
    points = []
    for number, row in enumerate(rows[1:], 2):
        if row and row[0].isdecimal() and int(row[0]) > VERSION:
            raise RequestError(f"{path}:{number}: this is version {row[0]}, and this demac reads {VERSION}")
        try:
            points += [_point(row)] if row else []
        except ValueError as error:
            if number < len(rows) or text.endswith("\n"):
                raise RequestError(f"{path}:{number}: this row is damaged: {error}") from None
    return points


def _point(row: list[str]) -> Point:
    _, kernel, sizes, place, threads, grain, collapsed, design, estimate, bytes_in, bytes_out, time = row
    if kernel not in subjects() or place not in PLACES:
        raise ValueError(f"there is no kernel `{kernel}` on a place `{place}`")
    if not 0 < float(time) < math.inf or int(threads) < 1:
        raise ValueError("the time and the threads must be above zero")
    named = tuple((name, int(value)) for name, _, value in (each.partition("=") for each in sizes.split()))
    numbers = int(estimate), int(bytes_in), int(bytes_out), float(time)
    return Point(kernel, named, place, int(threads), int(grain), collapsed == "1", design, *numbers)


def resume(path: Path) -> list[Point]:
    """What a file has, after making it ready for `add`."""
    try:
        if not path.exists() or not path.stat().st_size:
            path.write_text(",".join(_HEADER) + "\n")
        read(path)
        if not (data := path.read_bytes()).endswith((b"\n", b"\r")):  # its last number may have lost digits
            os.truncate(path, max(data.rfind(b"\n"), data.rfind(b"\r")) + 1)
            return resume(path)
    except OSError as error:
        raise RequestError(f"cannot write the data set {path}: {error.strerror}") from None
    return read(path)


def add(path: Path, point: Point) -> None:
    """In one write, so that several commands can share the file."""
    kernel, sizes, *rest = astuple(point)
    cells = [VERSION, kernel, " ".join(f"{name}={value}" for name, value in sizes), *rest]
    with path.open("a") as file:
        file.write(
            ",".join(str(round(each) if isinstance(each, bool | float) else each) for each in cells) + "\n"
        )
