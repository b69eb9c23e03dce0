"""`Units`: a loaded image's accelerators, as the machine's units run and count them."""

import struct

from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.fitting import queue_numbers
from demac_runtime.fpga import registers
from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import UnitCounter
from demac_runtime.image import Image
from demac_runtime.results import AcceleratorStats

from .device import Device

_OVERLAPS = struct.Struct(f"<{MAX_UNITS}I")
_WORDS = len(UnitCounter) + 1


class Units:
    """`table` is for `codir_queues`, and `overlaps` is the offset of `codir_overlaps`, if the image has it.

    Procedures that share a queue, because their hardware is the same, are all counted under the first.
    """

    def __init__(self, device: Device, image: Image, overlaps: int | None) -> None:
        self._device, self._overlaps = device, overlaps
        numbers = queue_numbers(image.accelerators, device.queues)
        self.table = bytes(0xFF if number is None else number for number in numbers)
        self._procedures = {
            queue: image.procedure(image.accelerators[numbers.index(queue)].name)
            for queue in numbers
            if queue is not None
        }
        self._linked = {each.name: len(each.linked) for each in image.accelerators}
        queues = [number for number, queue in enumerate(device.queues) for _ in range(queue.copies)]
        self._queues = {unit: queue for unit, queue in enumerate(queues) if queue in self._procedures}
        self._read = {run: self._zeros() for run in range(RUNS)}
        self._totals = {run: self._zeros() for run in range(RUNS)}

    def running(self, run: int) -> list[int]:
        """The start tasks of the procedures that units are running for a run."""
        offsets = [registers.UNIT_STATES + 4 * unit for unit in self._queues]
        states = map(registers.STATE.unpack, self._device.bridge.read_many(offsets) if offsets else ())
        return [
            self._procedures[queue].task
            for queue, state in zip(self._queues.values(), states, strict=True)
            if state["running"] and state["run"] == run
        ]

    def update(self, run: int) -> None:
        """This must be called before a counter can have wrapped."""
        if not self._queues:
            return
        device, counters = self._device, list(UnitCounter)
        bases = (registers.unit_base(unit) + 32 * run for unit in self._queues)
        values = iter(device.bridge.read_many([base + 4 * counter for base in bases for counter in counters]))
        overlaps = [0] * MAX_UNITS
        if self._overlaps is not None:
            overlaps = [*_OVERLAPS.unpack(device.view(self._overlaps + _OVERLAPS.size * run, _OVERLAPS.size))]
        for unit, queue in self._queues.items():
            words = [*(next(values) for _ in counters), overlaps[queue]]
            for place, (new, old) in enumerate(zip(words, self._read[run][unit], strict=True)):
                self._totals[run][unit][place] += (new - old) % (1 << 32)
            self._read[run][unit] = words

    def take(self, run: int) -> tuple[tuple[AcceleratorStats, ...], int]:
        """A run's statistics as of the last update, and how many of its calls ended without a core."""
        totals, self._totals[run] = self._totals[run], self._zeros()
        stats = []
        for queue, procedure in self._procedures.items():
            copies = [totals[unit] for unit, served in self._queues.items() if served == queue]
            total = {counter: sum(copy[counter] for copy in copies) for counter in UnitCounter}
            stats.append(
                AcceleratorStats(
                    name=procedure.name,
                    copies=len(copies),
                    calls=total[UnitCounter.COMPLETED] + total[UnitCounter.HANDED_BACK],
                    busy=total[UnitCounter.BUSY],
                    stalled=total[UnitCounter.STALLED],
                    overlaps=copies[0][-1],
                )
            )
        return tuple(stats), sum(unit[UnitCounter.COMPLETED] for unit in totals.values())

    def linked(self, stats: tuple[AcceleratorStats, ...]) -> int:
        """How many procedures ran as later stages of those calls. Each is an invoke and a firing."""
        return sum(each.calls * self._linked[each.name] for each in stats)

    def _zeros(self) -> dict[int, list[int]]:
        """Each unit's `UnitCounter`s, and then its queue's overlaps."""
        return {unit: [0] * _WORDS for unit in self._queues}
