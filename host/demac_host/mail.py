"""The letters that a guest's code posts to other nodes. codir_mail.h has their C side."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple

HEADER = Struct("<Ii3Q")


class Purpose(IntEnum):
    SIGNAL = 0
    EXPECT = 1
    WRITE = 2
    INVOKE = 3


class Letter(NamedTuple):
    purpose: int
    detail: int
    address: int
    home: int = 0
    contents: bytes = b""


class Mailbag:
    """Cuts a stream of bytes into letters."""

    def __init__(self) -> None:
        self.letters: list[Letter] = []
        self._rest = bytearray()

    def feed(self, data: bytes | memoryview) -> None:
        rest, at = self._rest, 0
        rest += data
        while len(rest) - at >= HEADER.size:
            purpose, detail, address, home, size = HEADER.unpack_from(rest, at)
            end = at + HEADER.size + size
            if end > len(rest):
                break
            self.letters.append(
                Letter(purpose, detail, address, home, bytes(memoryview(rest)[end - size : end]))
            )
            at = end
        del rest[:at]

    def empty(self) -> list[Letter]:
        letters, self.letters = self.letters, []
        return letters
