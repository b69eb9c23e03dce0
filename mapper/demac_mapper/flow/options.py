"""What the user asks of a mapping."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from demac_runtime.errors import RequestError, listing, suggest

from ..execution import partitioning
from ..meta.nodes import Node
from ..meta.project import Project

PLACES = {
    "host": (),
    "cores": ("cores",),
    "accelerator": ("accelerator",),
    "fpga": ("accelerator", "cores"),
}
"""What each word of `--place` leaves the search to choose from."""

_ONE_LOOP = re.compile(r"(?:(.+):)?(\d+)=(\w*)")


@dataclass(frozen=True)
class Options:
    """`budget` is the seconds after which the search tries nothing new.

    `threshold` is the share of the run that makes a loop hot. `tolerance` is how far printed numbers may move
    once floats have been reordered. `place` has the words of `--place`. An `exhaustive` search measures every
    design, and a `fresh` one recalls no earlier trial.
    """

    budget: float = 600.0
    threshold: float | None = None
    reorder_floats: bool = False
    tolerance: float = 1e-4
    place: tuple[str, ...] = ()
    exhaustive: bool = False
    fresh: bool = False
    partitioner: str | None = None
    """With one, all hot regions are mapped by their graph, and with `none` none are."""

    def __post_init__(self) -> None:
        if self.partitioner not in (None, "none"):
            partitioning.known(self.partitioner or "")
        if not self.budget >= 0:
            raise RequestError(f"the budget must be a number of seconds, not {self.budget:g}")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise RequestError(f"the threshold is a share of the run, from 0 to 1, not {self.threshold:g}")
        if not 0 <= self.tolerance < math.inf:
            raise RequestError(f"the tolerance must be a relative error of 0 or more, not {self.tolerance:g}")


def known_place(word: str) -> str:
    if word not in PLACES:
        raise RequestError(
            f"there is no place `{word}`; there are {listing(PLACES)}.{suggest(str(word), PLACES)}"
        )
    return word


def requests(project: Project, words: Iterable[str]) -> tuple[str | None, dict[Node, str]]:
    """The place for all hot loops, and those for single ones: `cores`, or `app.c:12=cores`."""
    everywhere = None
    single: dict[Node, str] = {}
    for word in words:
        if found := _ONE_LOOP.fullmatch(word):
            loop, place = _loop_at(project, found[1], int(found[2])), known_place(found[3])
            if single.setdefault(loop, place) != place:
                raise RequestError(f"--place gives the loop at {loop.location} two places")
        elif "=" in word or ":" in word:
            raise RequestError(f"--place takes PLACE or FILE:LINE=PLACE, not `{word}`")
        elif everywhere not in (None, known_place(word)):
            raise RequestError(f"--place says both `{everywhere}` and `{word}`")
        else:
            everywhere = word
    return everywhere, single


def _loop_at(project: Project, file: str | None, line: int) -> Node:
    def is_in_file(loop: Node) -> bool:
        path = loop.file.path if loop.file else Path()
        return file is None or path == Path(file).resolve() or str(path).endswith(f"/{file}")

    loops = [loop for loop in project.query("Loop").nodes() if is_in_file(loop)]
    found = [loop for loop in loops if loop.line == line]
    if len({loop.file for loop in found}) > 1:
        raise RequestError(
            f"--place: several files have a loop at line {line}; write the path, FILE:{line}=PLACE"
        )
    if not found:
        nearest = min(loops, key=lambda loop: abs(loop.line - line), default=None)
        hint = f"; the nearest is at {nearest.location.file}:{nearest.line}" if nearest else ""
        raise RequestError(f"--place: no loop starts at {f'{file}:' if file else 'line '}{line}{hint}")
    return found[0]
