"""How global memory and the scratchpads are divided for an image."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass

from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.fpga.addresses import FRAME_REACH, GLOBAL
from demac_runtime.fpga.records import ON_CHIP_CELLS, SPILL_BITS
from demac_runtime.image import Image

from .bridge import SharedBuffer

_LEAST_WORKING_MEMORY = 8 * 1024


def whole_lines(size: int) -> int:
    return size + -size % SharedBuffer.LINE


@dataclass(frozen=True)
class Plan:
    """Ranges of offsets in global memory, which starts with the image, and the split of a scratchpad.

    `blocks` is for what the host writes: each run's arguments, arrays and printed text.
    """

    frames: range
    spill: range
    heap: range
    blocks: range
    ring_entries: int
    cell: int
    stack_top: int

    @staticmethod
    def make(image: Image, first_run: int, *, memory: int, cores: int, scratchpad: int) -> Plan:
        """A plan with room for a run of `first_run` bytes. What is left over is shared out."""
        symbols = dict(image.symbols)
        image_end = symbols["codir_end"] - GLOBAL
        spare = memory - image_end - first_run
        if spare < _LEAST_WORKING_MEMORY:
            raise OutOfMemoryError(
                f"memory exhausted: the run needs {size_text(image_end + first_run + _LEAST_WORKING_MEMORY)} "
                f"({size_text(image_end)} of code and globals, {size_text(first_run)} for arguments), "
                f"and {size_text(memory)} are available. The target key `memory` raises it"
            )

        rings = 1 << (cores - 1).bit_length()
        ring_entries = 1 << min(SPILL_BITS, (spare // 8 // rings // 8).bit_length() - 1)
        spill = whole_lines(8 * rings * ring_entries)
        eighth = (spare - spill) // 8 // SharedBuffer.LINE * SharedBuffer.LINE
        frames, heap = (2 * eighth, 5 * eighth) if "malloc" in symbols else (6 * eighth, 0)
        frames_end = max(image_end, min(image_end + frames, FRAME_REACH))
        spill_end = frames_end + spill

        cell = max(procedure.frame_size + -procedure.frame_size % 16 for procedure in image.procedures)
        cells = min(ON_CHIP_CELLS, scratchpad // 2 // cell)
        return Plan(
            frames=range(image_end, frames_end),
            spill=range(frames_end, spill_end),
            heap=range(spill_end, spill_end + heap),
            blocks=range(spill_end + heap, memory),
            ring_entries=ring_entries,
            cell=cell,
            # The stack pointer has to stay inside the scratchpad even with no cell above it.
            stack_top=scratchpad - max(16, cells * cell),
        )


class Arena:
    """First-fit allocation of whole lines from a range."""

    def __init__(self, space: range) -> None:
        self._space = space
        self._taken: list[tuple[int, int]] = []

    def take(self, size: int) -> int | None:
        start, size = self._space.start, whole_lines(size)
        for taken_start, taken_stop in [*self._taken, (self._space.stop, self._space.stop)]:
            if taken_start - start >= size:
                insort(self._taken, (start, start + size))
                return start
            start = taken_stop
        return None

    def give(self, start: int) -> None:
        self._taken = [taken for taken in self._taken if taken[0] != start]

    @property
    def free(self) -> int:
        return len(self._space) - sum(stop - start for start, stop in self._taken)
