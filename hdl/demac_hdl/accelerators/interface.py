"""What joins a generated accelerator to the machine, and its datapath to its memories."""

from dataclasses import dataclass

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import flow

ACCESS = data.StructLayout({"address": 32, "data": 32, "mask": 4, "write": 1, "optional": 1})
"""A write of the `mask`ed bytes of an aligned word, or a read of an aligned line, at a core's address.

An address at which there is no memory is a fault, unless the read is `optional`.
"""

BEAT = data.StructLayout({"data": 64, "refused": 1})
"""An eighth of a line. All the beats of an `optional` read that found no memory are `refused`."""

MEMORY = wiring.Signature({"access": Out(stream.Signature(ACCESS)), "beat": In(flow(BEAT))})
"""Accesses take effect in order, and reads are answered in order."""

LINES_IN_FLIGHT = 8
"""How many reads one accelerator may have unanswered."""

ARGUMENT = data.StructLayout({"word": 32, "index": 8})

ACCELERATOR = wiring.Signature(
    {
        "idle": Out(1),
        "argument": In(flow(ARGUMENT)),
        "start": In(1),
        "stalled": Out(1),
        "finished": Out(1),
        "select": In(5),
        "result": Out(32),
        "memory": Out(MEMORY),
    }
)
"""A generated module. It depends on its procedure alone, and not on the machine around it.

While it is `idle` it takes each `argument`, numbered from 0, and then a pulse on `start`. It is `finished`
from when its last write has been taken and its last read answered, until the next `start`, and `idle` then
too. Meanwhile `result` is the `select`ed word of its results, a cycle later. `demac_runtime.accelerators`
describes both kinds of words. A reset abandons a call: no beat of that call may arrive after it.
"""


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """How a memory is banked. Sizes are in bytes, and are powers of two.

    An access starts at any multiple of `grain`, which is 1, 2 or 4, and is at most `width` long, which is at
    most a line. In each cycle there may be a read on each of the `readers`, and a write if it is `written`.
    """

    size: int
    grain: int
    width: int
    readers: int
    written: bool

    @property
    def read_port(self) -> wiring.Signature:
        """`data` starts with the `length` bytes at `address`, and the rest of it is undefined."""
        return wiring.Signature({**self._addressed, "data": In(8 * self.width)})

    @property
    def write_port(self) -> wiring.Signature:
        """`mask` has a bit for each byte of `data`. It selects whole grains, among the first `length`."""
        return wiring.Signature({**self._addressed, "data": Out(8 * self.width), "mask": Out(self.width)})

    @property
    def _addressed(self) -> dict[str, wiring.Member]:
        return {"enable": Out(1), "address": Out(32), "length": Out(range(self.width + 1))}


SECTION = data.StructLayout({"start": 32, "span": 32, "run": 32, "stride": 32})
"""`span` bytes from the address `start`. In a tile, only a `run` of them in every `stride` are wanted."""

ENGINE = {
    "advance": In(1),
    "stall": Out(1),
    "close": In(1),
    "closed": Out(1),
    "memory": Out(MEMORY),
}
"""The members of every block that stands between a datapath and the machine's memory.

The datapath moves, and its ports count, only at edges with `advance`, which is low while any block asks to
`stall`. So `stall` never depends on this cycle's inputs. `close` is held from the end of a call until the
block is `closed`: it has written everything back, has no read unanswered, and has forgotten what it held.
It is also not `closed` while it clears itself after a reset.
"""
