"""What the driver asks of a scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from demac_runtime.image import Image

from ..device import Device, FaultReport
from ..plan import Plan


class Scheduler(ABC):
    """Loads, launches and inspects one kind of scheduler. Code is given as offsets in global memory.

    In both kinds, a frame starts with a word that has `HEADER.live` and then a `START`, and a slot starts
    with its state. `member_bytes` is the size of an `each`'s slot.
    """

    most_runs: int
    can_export: bool
    member_bytes: int

    def __init__(self, device: Device) -> None:
        self.device = device

    @abstractmethod
    def plan(self, image: Image, first_run: int) -> Plan:
        """Divides the memories for an image, with room for a run of `first_run` bytes."""

    @abstractmethod
    def load(self, image: Image, plan: Plan) -> bytes:
        """Sets up a stopped machine, and gives the scheduler's part of `struct machine`."""

    @abstractmethod
    def launch(self, code: int, block: int, run: int) -> None:
        """Has the firmware's `code` start the run whose block lies at an offset."""

    @abstractmethod
    def running(self, plan: Plan, run: int) -> list[int]:
        """The code of a run's tasks that cores are running."""

    @abstractmethod
    def blame(self, plan: Plan, report: FaultReport) -> int | None:
        """The code of the task that a core's fault belongs to, or None for a slice's fault."""

    @abstractmethod
    def used_cells(self, plan: Plan, core: int) -> Iterable[int]:
        """The offsets of a scratchpad's frames that have been given out since the reset."""

    @abstractmethod
    def used_frames(self, plan: Plan) -> int:
        """How many bytes of `plan.frames` have been."""

    @abstractmethod
    def missing(self, state: int) -> int:
        """How many signals a slot is waiting for, or 0 if it is not waiting."""

    @abstractmethod
    def clean_up(self, plan: Plan) -> None:
        """Sees that no later deadlock report is misled by frames that were live when the machine stopped."""
