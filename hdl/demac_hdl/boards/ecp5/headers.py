"""Links on a board's pin headers, and the table that says how to wire an array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from demac_runtime.errors import RequestError
from demac_runtime.topology import End, Topology

from ..tables import Word

Pin = Annotated[str, r"[A-Z]{0,2}[0-9]{1,3}"]
LANES = (4, 2)


@dataclass(frozen=True)
class Header:
    """Free pins in pairs, one to send and one to receive, with the labels that the board has for them."""

    name: Word
    sends: tuple[Pin, ...]
    send_labels: tuple[Word, ...]
    receives: tuple[Pin, ...]
    receive_labels: tuple[Word, ...]

    def __post_init__(self) -> None:
        if (
            len({len(each) for each in (self.sends, self.send_labels, self.receives, self.receive_labels)})
            > 1
        ):
            raise RequestError(f"the four lists of the header `{self.name}` must be equally long")

    def part(self, first: int, count: int) -> "Header":
        lists = (self.sends, self.send_labels, self.receives, self.receive_labels)
        return Header(self.name, *(each[first : first + count] for each in lists))


def connectors(headers: Sequence[Header], lanes: int) -> list[Header]:
    """Each has a pair for the clocks and then one for each lane, all on one header."""
    size = lanes + 1
    return [each.part(first, size) for each in headers for first in range(0, len(each.sends) - lanes, size)]


def lanes_for(headers: Sequence[Header], links: int, board: str) -> int:
    """The most for which the headers have pins."""
    for lanes in LANES:
        if len(connectors(headers, lanes)) >= links:
            return lanes
    raise RequestError(
        f"that array needs {links} link{'s' * (links > 1)} on each board, and the `[[ecp5.headers]]` of "
        f"`{board}` have pins for {len(connectors(headers, LANES[-1]))}"
    )


@dataclass(frozen=True)
class Wire:
    """From a pin that sends to one that receives. `signal` is `clock`, or `data` and a lane."""

    signal: str
    from_board: int
    from_port: str
    from_pin: str
    to_board: int
    to_port: str
    to_pin: str


def wires(headers: Sequence[Header], lanes: int, topology: Topology) -> list[Wire]:
    """Each cable's, both ways."""
    by_port = dict(zip(topology.ports, connectors(headers, lanes), strict=False))
    signals = ["clock", *(f"data{lane}" for lane in range(lanes))]

    def pins(end: End, *, sends: bool) -> list[tuple[int, str, str]]:
        part = by_port[end.port]
        labels = part.send_labels if sends else part.receive_labels
        return [(end.board, str(end.port), f"{part.name} {label}") for label in labels]

    return [
        Wire(signal, *near, *far)
        for a, b in topology.cables()
        for here, there in ((a, b), (b, a))
        for signal, near, far in zip(signals, pins(here, sends=True), pins(there, sends=False), strict=True)
    ]


def table(headers: Sequence[Header], lanes: int, topology: Topology) -> str:
    """A line for each way of each cable."""
    every, rows = wires(headers, lanes, topology), [("from", "port", "pins", "to", "port", "pins")]
    for start in range(0, len(every), lanes + 1):
        first, *_ = way = every[start : start + lanes + 1]
        near, far = (
            " ".join([pins[0], *(pin.partition(" ")[2] for pin in pins[1:])])
            for pins in ([wire.from_pin for wire in way], [wire.to_pin for wire in way])
        )
        rows.append(
            (
                f"board {first.from_board}",
                first.from_port,
                near,
                f"board {first.to_board}",
                first.to_port,
                far,
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    cables = len(topology.cables())
    head = f"Wiring of a {topology}: {cables} cable{'s' * (cables > 1)}. The host is attached to board 0."
    notes = (
        "Join the pins in order; the first is the clock. Give each cable a ground wire, and no power wire."
    )
    return "\n".join([head, *lines, notes]) + "\n"
