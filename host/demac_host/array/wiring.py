"""Numbering an array's boards, checking its cables, and finding the one that has failed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from demac_runtime.errors import BoardError, LinkError, TargetError
from demac_runtime.fpga.array_registers import LINKS, MEMBER, NEIGHBOURS, ROUTES, TROUBLE, ArrayRegister
from demac_runtime.fpga.packets import HEADER, REGISTERS, Kind
from demac_runtime.fpga.registers import Register
from demac_runtime.topology import End, Topology

from ..fpga.bridge import Bridge
from .post import PATIENCE, Post, Silence, route_word

_TRAINING = 1 << 15
"""A link comes up within so many cycles, and an idle array answers sooner."""
_SETTLING = 1 << 12
_UP, _TROUBLE, _MEMBER, _WIRED = (
    ArrayRegister[name].value.offset for name in ("UP", "TROUBLE", "MEMBER", "WIRED")
)
_SCRATCH = Register.REQUEST_DATA.value.offset
_ALL = (1 << 32) - 1


class Wiring:
    """`topology` is the one asked for, with the ports that the boards have. They have so many `lanes`."""

    def __init__(self, bridge: Bridge, wanted: Topology) -> None:
        links = LINKS.unpack(bridge.read(ArrayRegister.LINKS.value.offset))
        counts = links["x"], links["y"], links["z"]
        if not wanted.fits(counts):
            shape = str(wanted).partition(" ")[0]
            raise TargetError(
                f"the board's machine lacks the links for `boards={shape}`. Build one that has them, with "
                f"`demac build --board {bridge.board} --boards {shape}`, and load it on every board"
            )
        self.topology, self.lanes = replace(wanted, counts=counts), links["lanes"]
        self.post = Post(bridge, self.topology, self._explain)
        self.is_sound = False
        self._is_inspecting = False
        self._nearest_first = sorted(range(wanted.boards), key=lambda board: wanted.distance(0, board))

    def connect(self) -> None:
        """Stops and numbers every board. Raises `LinkError` unless each cable is up and in its place."""
        post, topology = self.post, self.topology
        with self._inspecting():
            build = post.bridge.read(Register.BUILD_ID.value.offset)
            post.set(0, Register.ENABLE.value.offset, 0)
            post.pause(_SETTLING)  # an earlier host's answers may be on their way
            post.reset()
            # Packets to and from a board use only the links of nearer ones, which have been checked by then.
            for _, ring in groupby(self._nearest_first, lambda board: topology.distance(0, board)):
                boards = list(ring)
                for board in boards:
                    self._number(board)
                for board, (found,) in zip(
                    boards, post.get(boards, Register.BUILD_ID.value.offset), strict=True
                ):
                    if found != build:
                        raise BoardError(
                            f"board {board} holds build {found:08x}, and board 0 holds {build:08x}. Load the "
                            "same bundle on every board"
                        )
                self._await_training(boards)
            self._check_cables()
            for board in self._nearest_first[::-1]:
                post.set(board, _WIRED, self._wired(board))
                post.set(board, _TROUBLE, _ALL)
            post.get(self._nearest_first, _UP)
            post.set(0, _TROUBLE, _ALL)  # the last alarms have come by now
        self.is_sound = True

    def member(self, board: int, **fields: int) -> int:
        return MEMBER.pack(number=board, last=self.topology.boards - 1, **fields)

    def _number(self, board: int) -> None:
        post, topology = self.post, self.topology
        post.set(board, Register.ENABLE.value.offset, 0)
        post.set(board, ROUTES, *(route_word(topology.route(board, goal)) for goal in range(topology.boards)))
        near = topology.neighbours(board)
        post.set(board, NEIGHBOURS, *(near[port].board if port in near else board for port in topology.ports))
        post.set(board, _MEMBER, self.member(board), 0)  # and WIRED

    def _wired(self, board: int) -> int:
        return sum(1 << self.topology.ports.index(port) for port in self.topology.neighbours(board))

    def _first_of(self, board: int, ports: int) -> tuple[End, End] | None:
        found = (
            (End(board, port), there)
            for port, there in self.topology.neighbours(board).items()
            if ports >> self.topology.ports.index(port) & 1
        )
        return next(found, None)

    def _await_training(self, boards: list[int]) -> None:
        for _ in range(_TRAINING // 256):
            ups = zip(boards, self.post.get(boards, _UP), strict=True)
            if not (down := [cable for board, (up,) in ups if (cable := self._first_of(board, ~up))]):
                return
            self.post.pause(256)
        raise LinkError(
            "the link between {} and {} does not come up. Check its cable, and that both boards are on and "
            "hold the same bundle".format(*down[0])
        )

    def _check_cables(self) -> None:
        """Each board writes its number to the one that it takes for its neighbour."""
        post, topology = self.post, self.topology
        for axis in range(len(topology.sides)):
            cables = [(here, there) for here, there in topology.cables() if here.port.axis == axis]
            header = HEADER.pack(kind=Kind.WRITE, detail=0b1111, posted=1, **{"xyz"[axis]: 1})
            for _, there in cables:
                post.set(there.board, _SCRATCH, _ALL)
            post.get([there.board for _, there in cables], _SCRATCH)
            for here, _ in cables:
                post.set(here.board, ArrayRegister.LETTER.value.offset, header)
                post.set(here.board, ArrayRegister.LETTER.value.offset, REGISTERS + _SCRATCH, here.board)
            for _ in range(_TRAINING // 256):
                heard = post.get([there.board for _, there in cables], _SCRATCH)
                if not (
                    cables := [
                        cable for cable, it in zip(cables, heard, strict=True) if it != [cable[0].board]
                    ]
                ):
                    break
                post.pause(256)
            else:
                raise self._miswired("the cable from {} does not lead to {}".format(*cables[0]))

    def _miswired(self, what: str) -> LinkError:
        return LinkError(f"{what}. Check the cables against the wiring table of a {self.topology}")

    def _explain(self, silence: Silence) -> LinkError:
        """Looks for the nearest link that has been down."""
        self.is_sound = False
        if self._is_inspecting:
            board = silence.board or 1
            here, there = list(self.topology.path(0, board))[-1]
            return self._miswired(
                f"board {board} does not answer, though the link from {here} to {there} was up"
            )
        post = self.post
        with self._inspecting():
            post.set(0, Register.ENABLE.value.offset, 0)
            post.pause(_SETTLING)
            post.reset()
            for board in self._nearest_first:
                ((up, trouble),) = post.get([board], _UP, 2)
                if cable := self._first_of(board, ~up | TROUBLE.unpack(trouble)["broken"]):
                    state = "is down" if self._first_of(board, ~up) == cable else "was down for a while"
                    return LinkError(
                        "the link between {} and {} ".format(*cable)
                        + f"{state}. Check its cable, and both boards"
                    )
        return LinkError(
            f"{'a board' if silence.board is None else f'board {silence.board}'} has stopped answering"
        )

    @contextmanager
    def _inspecting(self) -> Iterator[None]:
        self._is_inspecting, self.post.minds_trouble, self.post.patience = True, False, 4 * _TRAINING
        try:
            yield
        finally:
            self._is_inspecting, self.post.minds_trouble, self.post.patience = False, True, PATIENCE
