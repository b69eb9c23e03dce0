"""`Topology`: how the boards of an array are numbered, wired and reached."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from .errors import TargetError, listing, size_text
from .fpga.addresses import FRAME_REACH

AXES = "xyz"
MOST_BOARDS, LONGEST_SIDE = 64, 16

Route = tuple[int, int, int]
"""How many hops to make along each axis."""


@dataclass(frozen=True, order=True)
class Port:
    """A board's connector. `step` is +1 or -1, or 0 for an axis's only port, which leads either way."""

    axis: int
    step: int

    def __str__(self) -> str:
        return AXES[self.axis] + {1: "+", -1: "-", 0: ""}[self.step]


def ports_of(counts: Route) -> tuple[Port, ...]:
    """The ports of a board that has so many on each axis, in the order in which its hardware numbers them."""
    return tuple(Port(axis, step) for axis, count in enumerate(counts) for step in ((), (0,), (1, -1))[count])


@dataclass(frozen=True)
class End:
    board: int
    port: Port

    def __str__(self) -> str:
        return f"board {self.board} (port {self.port})"


def checked_boards(text: str) -> str:
    """The key `boards`, in its shortest form."""
    sides = [int(side) for side in text.lower().split("x")] if _SIDES.fullmatch(text) else [0]
    if not all(1 <= side <= LONGEST_SIDE for side in sides) or prod(sides) > MOST_BOARDS:
        raise ValueError(
            f"one to three sides such as `4` or `2x2x2`, each from 1 to {LONGEST_SIDE}, and with no more "
            f"boards than the limit of {MOST_BOARDS}"
        )
    return "x".join(str(side) for side in sides if side > 1) or "1"


_SIDES = re.compile(r"[0-9]{1,4}([xX][0-9]{1,4}){0,2}")


@dataclass(frozen=True)
class Topology:
    """Boards are numbered along x first. The host is at board 0.

    In a `torus` every side longer than two is a ring. `counts` says how many ports each board has on each
    axis, which may be more than the array uses.
    """

    sides: Route
    torus: bool
    counts: Route

    @staticmethod
    def of(boards: str, topology: str = "mesh") -> Topology:
        """From the target keys, with the fewest ports. A side of two needs only one."""
        x, y, z, *_ = *map(int, boards.split("x")), 1, 1
        return Topology((x, y, z), topology == "torus", (min(2, x - 1), min(2, y - 1), min(2, z - 1)))

    @property
    def boards(self) -> int:
        return prod(self.sides)

    @property
    def ports(self) -> tuple[Port, ...]:
        return ports_of(self.counts)

    def __str__(self) -> str:
        sides = "x".join(str(side) for side in self.sides if side > 1) or "1"
        return f"{sides} {'torus' if self.torus else 'mesh'}"

    def fits(self, counts: Route) -> bool:
        """Whether boards with these ports can form it."""
        return all(count >= min(2, side - 1) for side, count in zip(self.sides, counts, strict=True))

    def check_boards(self, cores: int, memory: int) -> None:
        """A slot's 32 bits name its board, its core and its place in memory."""
        most = 16 >> max(0, (self.boards - 1).bit_length() - 4)
        if cores > most:
            raise TargetError(
                f"with {self.boards} `boards`, the limit is {most} `cores` on each, not {cores}"
            )
        if memory > FRAME_REACH:
            raise TargetError(
                f"with `boards`, the limit of `memory` is {size_text(FRAME_REACH)}, not {size_text(memory)}"
            )

    def position(self, board: int) -> Route:
        x, y, _ = self.sides
        return board % x, board // x % y, board // (x * y)

    def route(self, source: int, goal: int) -> Route:
        """A shortest one."""
        x, y, z = map(self._hops, self.sides, self.position(source), self.position(goal))
        return x, y, z

    def distance(self, source: int, goal: int) -> int:
        return sum(map(abs, self.route(source, goal)))

    def path(self, source: int, goal: int) -> Iterator[tuple[End, End]]:
        """The links that a packet crosses, in order."""
        for axis, hops in enumerate(self.route(source, goal)):
            for _ in range(abs(hops)):
                link = self._link(source, axis, 1 if hops > 0 else -1)
                source = link[1].board
                yield link

    def cables(self) -> list[tuple[End, End]]:
        """Every link, once."""
        return [
            self._link(board, axis, 1)
            for board in range(self.boards)
            for axis, (side, place) in enumerate(zip(self.sides, self.position(board), strict=True))
            if place + 1 < side or self._is_ring(side)
        ]

    def neighbours(self, board: int) -> dict[Port, End]:
        """Where each port that is in use leads."""
        both = (pair for a, b in self.cables() for pair in ((a, b), (b, a)))
        return dict(
            sorted(((here.port, there) for here, there in both if here.board == board), key=self._rank)
        )

    def _rank(self, item: tuple[Port, End]) -> int:
        return self.ports.index(item[0])

    def _is_ring(self, side: int) -> bool:
        return self.torus and side > 2

    def _hops(self, side: int, start: int, end: int) -> int:
        hops = end - start
        return hops - side * (1 if hops > 0 else -1) if self._is_ring(side) and 2 * abs(hops) > side else hops

    def _link(self, board: int, axis: int, step: int) -> tuple[End, End]:
        place, way = self.position(board)[axis], step * (self.counts[axis] == 2)
        other = board + ((place + step) % self.sides[axis] - place) * prod(self.sides[:axis])
        return End(board, Port(axis, way)), End(other, Port(axis, -way))


@dataclass(frozen=True)
class Cut:
    """The key `link_cut`: a cable that the simulator pulls out, so many cycles into the first run."""

    board: int
    port: str
    cycle: int

    @staticmethod
    def of(text: str) -> Cut:
        if not (found := re.fullmatch(r"([0-9]{1,2})([xyz][-+]?)@([0-9]{1,15})", text)):
            raise ValueError("a board, one of its ports and a cycle, such as `1y@5000` or `0x+@0`")
        return Cut(int(found[1]), found[2], int(found[3]))

    def __str__(self) -> str:
        return f"{self.board}{self.port}@{self.cycle}"

    def end(self, array: Topology) -> End:
        ports = {str(port): port for port in array.neighbours(self.board)}
        if self.port not in ports:
            has = f"its ports are {listing(ports)}" if ports else f"the boards are 0 to {array.boards - 1}"
            raise TargetError(f"`link_cut` names the port `{self.port}` of board {self.board}, and {has}")
        return End(self.board, ports[self.port])
