"""`Venue` and `Guest`: a machine as a node of a cluster uses it, from one thread and without waiting."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demac_runtime.image import Image, Procedure
from demac_runtime.results import AcceleratorStats

from .diagnosis import Waiting
from .mail import Letter

Bytes = bytes | bytearray | memoryview

MOST_FAR_SLOTS = 1 << 20


@dataclass(frozen=True)
class Place:
    """What a guest's code is told about the cluster: a `codir_place`. `away` is a side, or None."""

    home: int
    node: int
    nodes: int
    away: str | None
    shares: bool

    @property
    def words(self) -> tuple[int, ...]:
        return self.home, self.node, self.nodes, (None, "host", "cores").index(self.away), self.shares


class Region(NamedTuple):
    """`rows` runs of `size` bytes, `stride` bytes apart. Its data is those runs, one after another."""

    address: int
    size: int
    rows: int = 1
    stride: int = 0


class Write(NamedTuple):
    region: Region
    data: Bytes


class Signal(NamedTuple):
    slot: int
    times: int = 1


class Expect(NamedTuple):
    slot: int
    more: int


class Start(NamedTuple):
    """An invoke, with its frame up to `arguments_end`. Unless it `may_leave`, it is never taken again."""

    procedure: Procedure
    frame: Bytes
    may_leave: bool


Act = Write | Signal | Expect | Start


class Taken(NamedTuple):
    """Invokes of one procedure: each one's frame up to `arguments_end`, and where that lay."""

    procedure: Procedure
    frames: list[bytes]
    addresses: list[int]


class Guest(ABC):
    """A run that starts empty and ends only when it is told to. Addresses are its own.

    It is `quiet` when nothing of it is enabled or running, and `returned` then counts the signals to its
    slot `done`, up to `most_returned`. Far slot number k is `far_slots + k * far_stride`, and what is done to
    one comes out as a letter. A method that meets a failure of the program raises its `RunError`; cancel the
    guest then.
    """

    image: Image
    done: int
    far_slots: int
    far_stride: int
    most_returned: int
    quiet = True
    returned = 0

    @abstractmethod
    def reserve(self, size: int, contents: Sequence[Write]) -> int:
        """The address of `size` bytes, all zeros but for the writes, whose addresses count from there."""

    @abstractmethod
    def release(self, address: int) -> None:
        """Gives back what was reserved."""

    @abstractmethod
    def deliver(self, acts: Sequence[Act], far_slots: int) -> None:
        """Has the acts performed in order, and after all earlier ones. So many far slots are in use."""

    @abstractmethod
    def read(self, regions: Sequence[Region]) -> list[Bytes]:
        """Copies of the regions' data."""

    @abstractmethod
    def take(self, procedures: Sequence[Procedure], most: int) -> Taken | None:
        """Removes the oldest unstarted invoke of any of the procedures, and up to half of its siblings."""

    @abstractmethod
    def check(self) -> list[Letter]:
        """Brings `quiet` up to date, and gives the letters since the last call."""

    @abstractmethod
    def running(self) -> list[int | None]:
        """The tasks that cores are running."""

    def accelerated(self) -> list[int]:
        """The start tasks of the procedures that accelerators are running."""
        return []

    @abstractmethod
    def waiting(self) -> list[Waiting]:
        """What the instances of a quiet guest wait for."""

    @abstractmethod
    def printed(self) -> bytes:
        """What is new of its text, at least up to its last letter, `take`, `running`, or turning quiet."""

    @abstractmethod
    def count(self) -> tuple[int, int, tuple[AcceleratorStats, ...]]:
        """A quiet guest's invokes, firings and use of accelerators, since the last call."""

    @abstractmethod
    def finish(self) -> None:
        """Ends a quiet guest that has been counted."""

    @abstractmethod
    def cancel(self) -> None:
        """Ends it in any state."""

    @abstractmethod
    def records(self) -> np.ndarray:
        """The trace records of a guest that has ended. Times are those of `time.monotonic_ns`."""


class Venue(ABC):
    """Takes guests. A `party` is the guests of one job, which share the cores with any other's."""

    cores: int
    most_guests: int
    is_exclusive: bool
    """Whether it can hold only one party at a time."""
    is_timed = False
    """Whether it counts `cycles`."""

    def cycles(self, guest: Guest) -> int:
        """From an `Expect` on the guest's `done` to the signal of it."""
        return 0

    def build_id(self) -> str:
        """That of an FPGA machine, as it was prepared for the last party."""
        return ""

    def is_ready(self, image: Image) -> bool:
        """Whether `prepare` would be quick. If not, it sees to that meanwhile, so ask again after `poll`."""
        return True

    @abstractmethod
    def prepare(self, image: Image) -> None:
        """Gets ready for a party, so that its first guest starts at once."""

    @abstractmethod
    def receive(self, image: Image, place: Place, party: int, room: int | None) -> Guest:
        """A guest that will reserve `room` bytes at once, or any amount over time.

        Raises `OutOfMemoryError` if there is no room for it.
        """

    @abstractmethod
    def descriptors(self, *, mail: bool) -> list[int]:
        """The files that become readable when there is news. Without `mail`, guests that post are held up."""

    @abstractmethod
    def patience(self) -> float:
        """The most seconds until `poll` must be called again."""

    @abstractmethod
    def poll(self, readable: Collection[int]) -> list[Guest]:
        """The guests that should be checked."""

    @abstractmethod
    def has_idle_cores(self, party: int) -> bool:
        """Whether a party that is not quiet has lately left cores without work."""

    @abstractmethod
    def tidy(self, image: Image) -> None:
        """Clears up after a party whose guests have all ended."""
