"""What the host and a board say over a serial line. docs/serial.md tells the story."""

from enum import IntEnum
from struct import Struct

from .fpga.records import Bits

VERSION = 1
MAGIC = b"DMAC"

FLAG, ESCAPE, TWIST = 0x7E, 0x7D, 0x20
"""A frame lies between flags. Inside it, a flag or an escape is sent as an escape and itself XOR `TWIST`."""

RING_BYTES = 2048
"""The board holds this much of the frames that it has yet to carry out."""

REGISTERS, ABOUT = 1 << 31, 1 << 30
"""Addresses below these are those of global memory."""

COMMAND = Struct("<BHHI")
"""`ORDER`, the frame's number, a count of 32-bit words, and their address. A write's words follow."""

REPLY = Struct("<BH")
"""`ANSWER` and the command's number. A read's words follow."""

GREETING = Struct("<4sIII24s")
"""What lies at `ABOUT`: `MAGIC`, `VERSION`, the clock in Hz, the bytes of memory, and the board's name."""

ORDER = Bits({"op": 3, "round": 5})
ANSWER = Bits({"verdict": 2, "interrupt": 1, "round": 5})


class Op(IntEnum):
    HELLO = 0
    """A read that is carried out whatever its number, and from which the numbers go on."""
    READ = 1
    WRITE = 2
    ZERO = 3


class Verdict(IntEnum):
    DONE = 0
    EARLY = 1
    """An earlier command has not come."""
    DAMAGED = 2
    """A frame failed its check, or found no room. The number and the round mean nothing."""
    STRANGER = 3
    """There has been no `HELLO` since the board was reset."""
