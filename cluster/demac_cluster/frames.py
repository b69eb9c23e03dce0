"""`Frame`: what a communicator carries."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from demac_host.guests import Bytes

from . import codec
from .codec import Malformed
from .messages import Envelope, Message

VERSION = 1
CHUNK = 1 << 18

_MAGIC = b"DMAC"
_HEADER = Struct("<4sHHQIIQQQ")
LONGEST = _HEADER.size + CHUNK


class Kind(IntEnum):
    DATA = 0  # a chunk of a job's message
    ACK = 1  # nothing but the acknowledgement
    GONE = 2  # the receiver of the last frame knows no such job or station
    CONTROL = 3  # a whole message, outside any job


class Frame(NamedTuple):
    """`ack` counts the chunks that have come in order. A message's first chunk has its `total` size."""

    kind: int
    job: int = 0
    source: int = 0
    target: int = 0
    number: int = 0
    ack: int = 0
    total: int = 0
    parts: Sequence[Bytes] = ()

    def pack(self) -> bytes:
        return b"".join([_HEADER.pack(_MAGIC, VERSION, *self[:-1]), *self.parts])

    @staticmethod
    def unpack(data: Bytes) -> Frame:
        if len(data) < 6 or data[:4] != _MAGIC:
            raise Malformed("this is not a frame of demac's")
        if (version := int.from_bytes(data[4:6], "little")) != VERSION:
            raise Malformed(f"the frame has version {version} of the protocol, and this end speaks {VERSION}")
        if not _HEADER.size <= len(data) <= LONGEST:
            raise Malformed(f"a frame has from {_HEADER.size} to {LONGEST} bytes, not {len(data)}")
        _, _, kind, job, source, target, number, ack, total = _HEADER.unpack_from(data)
        if kind > Kind.CONTROL:
            raise Malformed(f"there is no kind of frame {kind}")
        return Frame(kind, job, source, target, number, ack, total, (memoryview(data)[_HEADER.size :],))

    def gone(self) -> bytes:
        """The answer to a frame for a job or a station that is not here."""
        return Frame(Kind.GONE, self.job, self.target, self.source).pack()


def control(message: Message) -> bytes:
    return Frame(Kind.CONTROL, parts=codec.encode(Envelope(0, 0, message))).pack()
