"""`ArrayDevice`: board 0, which also stands for the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from demac_runtime.errors import ToolError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.array_registers import MAIL, TROUBLE, ArrayRegister
from demac_runtime.fpga.packets import ORDER, Kind
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image
from demac_runtime.topology import Topology

from ..fpga.bridge import Bridge
from ..fpga.device import Device, FaultReport, Unwanted
from .remote import RemoteDevice
from .spreading import Copy
from .wiring import Wiring

_BREAKDOWNS = ("bus_error", "pool_overflow")
_LARGEST_COPY = 1 << 12
_COPY_POLLS = 1 << 16


class ArrayDevice(Device):
    """ACTIVE, KILL, faults and breakdowns cover all boards while the others are `joined` in.

    After a `LinkError` the others are left alone, until `connect` finds the array whole again.
    """

    def __init__(self, bridge: Bridge, topology: Topology, *, memory: int, build_id: int | None) -> None:
        self.others: list[RemoteDevice] = []
        self.joined, self._epoch, self._broken = False, 0, dict[str, int]()
        self.has_shared = False
        """Whether the last image was loaded on the others."""
        self.known = b""
        """What they are known to hold at the start of memory, where no core can change it."""
        self.litter: dict[int, range] = {}
        """By board, memory that must be cleared before it is used again."""
        super().__init__(bridge, memory=memory, build_id=build_id)
        self.wiring = Wiring(bridge, topology)
        self.topology, self.post, self.boards = self.wiring.topology, self.wiring.post, topology.boards
        self.topology.check_boards(self.cores, memory)
        self.connect()

    def connect(self) -> None:
        if not self.wiring.is_sound:
            self.joined, self.known = False, b""
            self.wiring.connect()
            self.others = [RemoteDevice(self.post, number, self) for number in range(1, self.boards)]

    def fit(self, image: Image) -> None:
        before = self.build_id
        super().fit(image)
        trouble = TROUBLE.unpack(self.bridge.read(ArrayRegister.TROUBLE.value.offset))
        # A link that was down between runs has lost nothing, if it is up again.
        self.wiring.is_sound &= self.build_id == before and not trouble["broken"] and not trouble["cut"]
        self.connect()

    def join(self) -> None:
        """Enables every board, with nothing to do and all of its memory writable."""
        self._epoch, self.joined = self._epoch % 3 + 1, True
        for number in range(self.boards):
            self._tell(number)
            self.post.set(number, Register.WRITABLE.value.offset, 0)
            self.post.set(number, Register.ENABLE.value.offset, 1)
        self.synchronise()

    def open_up(self, *, steals: bool) -> None:
        """Lets the boards, which are all loaded, work together."""
        self.synchronise()
        for number in range(self.boards):
            self._tell(number, watches=1, steals=steals)

    def synchronise(self) -> None:
        """Waits until the others have done all that they were told."""
        self.post.get(range(1, self.boards), Register.ENABLE.value.offset)

    def copy(self, copies: Sequence[Copy]) -> None:
        """Has the sources' node managers make the copies, all at once. No two have the same source."""
        for done in range(0, max((each.size for each in copies), default=0), _LARGEST_COPY):
            if not self._is_wanted():
                raise Unwanted
            busy = [each.source for each in copies if each.size > done]
            for source, start, goal, place, size in (each for each in copies if each.size > done):
                words = GLOBAL + place + done, GLOBAL + start + done, min(size - done, _LARGEST_COPY)
                order = ORDER.pack(kind=Kind.WRITE, board=goal)
                self.post.set(source, ArrayRegister.ORDER_THERE.value.offset, *words, order)
            self._await_orders(busy)

    def stop(self) -> None:
        super().stop()
        if self.joined and self.wiring.is_sound:
            for number in range(self.boards):
                self.post.set(number, Register.ENABLE.value.offset, 0)
                self._tell(number)
            for other in self.others:
                other.stop()
            self.post.set(0, ArrayRegister.TROUBLE.value.offset, TROUBLE.pack(alarm=1))
        self.joined, self._broken = False, {}

    def set_killed(self, run: int, killed: bool) -> None:
        super().set_killed(run, killed)
        for other in self.others if self.joined else ():
            other.set_killed(run, killed)

    def status(self) -> dict[str, int]:
        return super().status() | self._broken

    def take_faults(self) -> list[FaultReport]:
        faults, offset = super().take_faults(), ArrayRegister.TROUBLE.value.offset
        self.post.check(trouble := self.bridge.read(offset))
        if TROUBLE.unpack(trouble)["alarm"]:
            self.bridge.write(offset, TROUBLE.pack(alarm=1))
            for other in self.others if self.joined else ():
                faults += [replace(report, board=other.number) for report in other.take_faults()]
                status = other.status()
                self._broken |= {name: 1 for name in _BREAKDOWNS if status[name]}
            for run in {report.run for report in faults}:
                self.set_killed(run, True)
        return faults

    def _tell(self, number: int, **fields: int) -> None:
        member = self.wiring.member(number, epoch=self._epoch, **fields)
        self.post.set(number, ArrayRegister.MEMBER.value.offset, member)

    def _await_orders(self, boards: list[int]) -> None:
        for _ in range(_COPY_POLLS):
            self.post.check(self.bridge.read(ArrayRegister.TROUBLE.value.offset))
            states = [MAIL.unpack(word) for (word,) in self.post.get(boards, ArrayRegister.MAIL.value.offset)]
            if any(state["failed"] and not state["ordered"] for state in states):
                raise ToolError("a copy between the boards met an address with no memory")
            if not (
                boards := [board for board, state in zip(boards, states, strict=True) if state["ordered"]]
            ):
                return
            self.post.pause(64)
        raise ToolError(f"board {boards[0]} does not finish a copy")
