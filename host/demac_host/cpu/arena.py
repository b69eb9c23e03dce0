"""Where a call's buffers lie in the file that a child process maps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from demac_runtime.calls import Call
from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.targets import physical_memory

from .child import SMALL, Child

_ALIGNMENT = 64
_GAP = 256
"""Bytes after each buffer, so that a write a little past one changes no other."""


@dataclass(frozen=True)
class Arena:
    """A call's buffers, in place at `address` in a child."""

    call: Call
    child: Child
    address: int
    offsets: tuple[int, ...]
    size: int

    @staticmethod
    def fill(call: Call, child: Child) -> Arena:
        offsets, size = [], _GAP
        for buffer in call.buffers:
            offsets.append(size)
            size += -(-buffer.own_size // _ALIGNMENT) * _ALIGNMENT + _GAP
        # An output exists twice: here, and in the array that the run returns.
        needed = size + sum(buffer.own_size for buffer in call.buffers if buffer.shape is not None)
        address = child.map_arena(size) if needed <= physical_memory() else 0
        if not address:
            raise OutOfMemoryError(
                f"out of memory: the arguments of `{call.procedure.name}` need {size_text(needed)}, and this "
                f"computer has {size_text(physical_memory())} in all"
            )
        fresh = child.empty_arena(size)
        for buffer, offset in zip(call.buffers, offsets, strict=True):
            if buffer.data:
                child.arena.write(buffer.data, offset)
        if fresh > SMALL:
            child.populate(size)
        return Arena(call, child, address, tuple(offsets), size)

    def frame(self) -> bytes:
        store = self.child.map_store() if any(buffer.storage for buffer in self.call.buffers) else 0
        return self.call.frame(
            [
                store + buffer.storage.offset if buffer.storage else self.address + offset
                for buffer, offset in zip(self.call.buffers, self.offsets, strict=True)
            ]
        )

    def outputs(self) -> dict[str, Any]:
        file = self.child.arena

        def contents(offset: int, size: int) -> bytes | memoryview:
            return file.view(offset + size)[offset:] if size > SMALL else file.read(size, offset)

        return {
            buffer.parameter.name: buffer.output(contents(offset, buffer.own_size))
            for buffer, offset in zip(self.call.buffers, self.offsets, strict=True)
            if buffer.shape is not None
        }
