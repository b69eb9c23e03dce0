"""The other boards of a simulated array, with their clocks and cables."""

import ctypes
import mmap
import random

import numpy as np

from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.targets import SimTarget
from demac_runtime.topology import Cut, End, Topology

_FEMTOSECONDS = 10**15


def topology_of(target: SimTarget) -> Topology | None:
    """Boards have a port on each axis, or two if any side needs that. So few models serve all arrays."""
    if (array := target.array) is None:
        return None
    most = max(array.counts)
    return Topology(array.sides, array.torus, (most, most, most))


class Rig:
    """Puts the other boards around a model's first. Clocks and errors follow from the target's `seed`."""

    def __init__(self, target: SimTarget, topology: Topology) -> None:
        self._target, self._topology = target, topology
        self._cut = Cut.of(target.link_cut) if target.link_cut else None
        self._wires = [wire for a, b in topology.cables() for wire in ((a, b), (b, a))]
        try:
            self._memories = [
                np.frombuffer(mmap.mmap(-1, target.memory, mmap.MAP_PRIVATE), np.uint8)
                for _ in range(topology.boards - 1)
            ]
        except OSError:
            raise OutOfMemoryError(
                f"this computer cannot spare {size_text(target.memory)} for each board; lower `memory`"
            ) from None

    def build(self, library: ctypes.CDLL, first: int, clock_hz: int) -> None:
        pointer, u32, i64 = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_int64
        for function, arguments in (
            (library.array_add_board, (pointer, pointer, i64, i64)),
            (library.array_add_wire, (pointer, u32, u32, u32, u32, i64, ctypes.c_double, ctypes.c_uint64)),
            (library.array_cut, (pointer, u32, i64)),
        ):
            function.restype, function.argtypes = None, arguments
        self._library, self._first = library, first
        target, ports, chance = self._target, self._topology.ports, random.Random(self._target.seed)
        half_period = _FEMTOSECONDS // clock_hz // 2
        library.array_add_board(first, None, half_period, 0)
        for memory in self._memories:
            own = round(half_period * (1 + chance.uniform(-1, 1) * target.drift / 1e6))
            library.array_add_board(first, memory.ctypes.data, own, chance.randrange(2 * own))
        for here, there in self._wires:
            ends = here.board, ports.index(here.port), there.board, ports.index(there.port)
            delay = target.link_delay * _FEMTOSECONDS // 10**9
            library.array_add_wire(first, *ends, delay, target.link_errors, chance.getrandbits(64))

    def note_launch(self) -> None:
        """The first run starts the count to `link_cut`."""
        cut, self._cut = self._cut, None
        if cut and (array := self._target.array):
            self.unplug(cut.end(array), cut.cycle)

    def unplug(self, end: End, cycles: int) -> None:
        """Pulls out a cable in so many cycles. A negative number plugs it in again."""
        for number, wire in enumerate(self._wires):
            if any(
                it.board == end.board and it.port.axis == end.port.axis and end.port.step in (0, it.port.step)
                for it in wire
            ):
                self._library.array_cut(self._first, number, cycles)
