"""Plans for copying a range of board 0's memory to all the other boards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from demac_runtime.topology import Topology

_PIECE = 2048
_ROUND = 256
"""Starting a round and seeing it end takes as long as a link does for so many bytes."""


class Copy(NamedTuple):
    """So many bytes of global memory, from an offset on one board to an offset on another."""

    source: int
    start: int
    goal: int
    place: int
    size: int


def rounds(topology: Topology, start: int, stop: int) -> list[list[Copy]]:
    """The copies of a round are made at once, each by another board."""
    plans = (list(plan(topology, start, stop)) for plan in (_by_doubling, _along_a_chain))
    return min(plans, key=lambda plan: sum(_ROUND + max(each.size for each in copies) for copies in plan))


def _by_doubling(topology: Topology, start: int, stop: int) -> Iterator[list[Copy]]:
    """Each board that has it all gives it to the nearest that has not. That suits a short range."""
    having, lacking = [0], list(range(1, topology.boards))
    while lacking:
        copies = []
        for source in having[: len(lacking)]:
            lacking.remove(goal := min(lacking, key=lambda board: topology.distance(source, board)))
            copies.append(Copy(source, start, goal, start, stop - start))
        having += [each.goal for each in copies]
        yield copies


def _along_a_chain(topology: Topology, start: int, stop: int) -> Iterator[list[Copy]]:
    """Pieces follow each other through neighbours, so a long range takes little longer than over one link."""
    chain = [0]
    for _ in range(topology.boards - 1):
        chain.append(
            min(set(range(topology.boards)) - {*chain}, key=lambda n: (topology.distance(chain[-1], n), n))
        )
    size = max(_PIECE, (stop - start) // 256 // 64 * 64)
    pieces = range(start, stop, size)
    for turn in range(len(pieces) + len(chain) - 2):
        places = (
            (step, pieces[turn - step]) for step in range(len(chain) - 1) if 0 <= turn - step < len(pieces)
        )
        yield [Copy(chain[step], at, chain[step + 1], at, min(size, stop - at)) for step, at in places]
