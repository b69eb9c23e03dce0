"""The language's rules for slots and frames, as the model that the benches check against."""

from dataclasses import dataclass, field

from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.records import SLOT_STATE


@dataclass(eq=False)
class Slot:
    frame: "Frame"
    address: int
    code: int
    count: int
    reset: int
    busy: bool = False

    def adjust(self, amount):
        """A signal or an EXPECT. Says whether that enables the codelet."""
        self.count += amount
        return not self.busy and self._enable()

    def rearm(self):
        """The end of a firing. Says whether the codelet is enabled again."""
        self.count += self.reset
        self.busy = False
        return self._enable()

    @property
    def spent(self):
        return self.busy and not self.reset

    def words(self):
        """What a start task writes to open the slot, by address."""
        state = SLOT_STATE.pack(count=self.count, once=not self.reset)
        start = self.address & ~15
        return {start: state, start + 4: GLOBAL | self.code, start + 8: self.frame.address}

    def _enable(self):
        self.busy = self.count <= 0
        self.frame.tasks += self.busy
        return self.busy


@dataclass(eq=False)
class Frame:
    address: int
    run: int
    extended: bool = False
    tasks: int = 1
    done: bool = False
    slots: list[Slot] = field(default_factory=list)

    def end_task(self, gave_done):
        """Says whether that releases the frame."""
        self.tasks -= 1
        self.done |= gave_done
        return self.done and not self.tasks
