"""`Store`: the arrays that stay on a CPU machine, in one file that its children map."""

from __future__ import annotations

import mmap
import os
import threading
import weakref
from collections import deque
from dataclasses import dataclass

from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.image import Architecture
from demac_runtime.targets import physical_memory

from ..spans import Spans
from .files import SharedFile

_SPACE = {4: 1 << 30, 8: 1 << 46}
"""By the size of a pointer. A child maps all of it in one piece, beside its own memory."""


@dataclass(frozen=True, eq=False)
class Stored:
    file: SharedFile
    offset: int
    size: int

    def read(self) -> bytes:
        return self.file.read(self.size, self.offset)


class Store:
    """An array is followed by a spare page, so that a write a little past it changes no other."""

    def __init__(self, architecture: Architecture) -> None:
        self.file = SharedFile("store")
        self.size, self._host = 0, os.getpid()
        self._space = _SPACE[architecture.pointer_size]
        self._spans, self._lock = Spans(range(self._space), mmap.PAGESIZE), threading.Lock()
        self._dropped: deque[int] = deque()  # a finaliser can run anywhere, so it takes no lock

    def put(self, data: memoryview) -> Stored:
        with self._lock:
            while self._dropped:
                self._spans.give(self._dropped.popleft())
            used, room = self._spans.used, len(data) + mmap.PAGESIZE
            fits = used + 2 * room <= physical_memory()
            offset = self._spans.take(room) if fits else None
            if offset is None:
                limit = (
                    f"it has addresses for {size_text(self._space)}"
                    if fits
                    else f"this computer has {size_text(physical_memory())} in all"
                )
                raise OutOfMemoryError(
                    f"out of memory: the array needs {size_text(len(data))}, the machine holds "
                    f"{size_text(used)} already, and {limit}"
                )
            self.size = max(self.size, self._spans.end)
            self.file.resize(self.size)
        stored = Stored(self.file, offset, len(data))
        weakref.finalize(stored, self._drop, offset, room).atexit = False
        try:
            self.file.write(data, offset)
        except OSError as error:
            raise OutOfMemoryError(f"the system has no room for the array: {error}") from None
        return stored

    def _drop(self, offset: int, size: int) -> None:
        if os.getpid() == self._host:  # a fork shares the file, and must leave it alone
            self.file.discard(offset, size)
            self._dropped.append(offset)
