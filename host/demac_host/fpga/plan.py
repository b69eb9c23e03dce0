"""How global memory and the scratchpads are divided for an image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.fpga.addresses import FRAME_REACH, GLOBAL
from demac_runtime.image import Image

from .bridge import SharedBuffer
from .device import Device

_LEAST_WORKING_MEMORY = 8 * 1024


def whole_lines(size: int) -> int:
    return size + -size % SharedBuffer.LINE


@dataclass(frozen=True)
class Plan:
    """Ranges of offsets in global memory, which starts with the image, and the split of a scratchpad.

    `blocks` is for what the host writes: each run's arguments, arrays and printed text. `table` and `pool`
    are the scheduler's. `cells` has the offset of each frame in a scratchpad.
    """

    table: range
    frames: range
    pool: range
    heap: range
    blocks: range
    cells: range
    cell: int
    stack_top: int

    @staticmethod
    def make(
        device: Device,
        image: Image,
        first_run: int,
        *,
        table: int = 0,
        pool: Callable[[int, int], int] = lambda frames, heap: 0,
        most_cells: int = 1 << 32,
        reserved: int = 0,
        shares: tuple[int, int] = (6, 0),
    ) -> Plan:
        """A plan with room for a run of `first_run` bytes. What is left over is shared out.

        The scheduler wants `table` bytes, a `pool` whose size depends on the number of frames and on the
        heap's size, and `reserved` bytes of each scratchpad above the stack. `shares` are the eighths for
        frames and for the heap, if the program has no use for a heap.
        """
        memory, scratchpad, symbols = device.spare, device.scratchpad, dict(image.symbols)
        table_start = symbols["codir_end"] - GLOBAL
        image_end = table_start + whole_lines(table)
        spare = memory - image_end - first_run
        if spare < _LEAST_WORKING_MEMORY:
            raise OutOfMemoryError(
                f"memory exhausted: the run needs {size_text(image_end + first_run + _LEAST_WORKING_MEMORY)} "
                f"({size_text(image_end)} of code and globals, {size_text(first_run)} for arguments), "
                f"and {size_text(memory)} are available. {device.bridge.memory_advice}"
            )

        cell = max(procedure.frame_size + -procedure.frame_size % 16 for procedure in image.procedures)
        cells = min(most_cells, (scratchpad // 2 - reserved) // cell)
        # In eighths of what the pool leaves. It is sized never to fill, unless that takes over a quarter.
        frames, heap = (2, 5) if "malloc" in symbols else shares
        wanted = pool(frames * spare // 8 // cell + device.cores * cells, heap * spare // 8)
        pool_size = whole_lines(min(wanted, spare // 4))
        eighth = (spare - pool_size) // 8 // SharedBuffer.LINE * SharedBuffer.LINE
        frames, heap = frames * eighth, heap * eighth
        frames_end = max(image_end, min(image_end + frames, FRAME_REACH))
        pool_end = frames_end + pool_size
        return Plan(
            table=range(table_start, image_end),
            frames=range(image_end, frames_end),
            pool=range(frames_end, pool_end),
            heap=range(pool_end, pool_end + heap),
            blocks=range(pool_end + heap, memory),
            cells=range(scratchpad - cells * cell, scratchpad, cell),
            cell=cell,
            # The stack pointer has to stay inside the scratchpad even with no cell above it.
            stack_top=scratchpad - max(16, reserved + cells * cell),
        )
