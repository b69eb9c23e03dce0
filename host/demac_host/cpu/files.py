"""`SharedFile`: a file that lives in memory, has no name, and is shared with a child process."""

import mmap
import os
import weakref
from collections.abc import Sequence
from itertools import accumulate

_CLOSE_ON_EXEC = 0x1
_EXECUTABLE = 0x10  # MFD_EXEC, which kernels before 6.3 reject and hardened later ones require
_MOST_JOINED = 1 << 20
_LONGEST_READ = 1 << 30


def _create(name: str, flags: int) -> int:
    """A Python that was built for an old C library, as conda's are, lacks `os.memfd_create`."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name, flags)
    import ctypes

    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), flags)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class SharedFile:
    """It closes with its last reference, so no thread can use a descriptor that has been reassigned."""

    def __init__(self, purpose: str, *, executable: bool = False) -> None:
        try:
            descriptor = _create(f"demac-{purpose}", _CLOSE_ON_EXEC | _EXECUTABLE * executable)
        except OSError:
            descriptor = _create(f"demac-{purpose}", _CLOSE_ON_EXEC)
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor).atexit = False

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def resize(self, size: int) -> None:
        os.ftruncate(self.descriptor, size)

    def write(self, data: bytes | memoryview, offset: int = 0) -> None:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(self.descriptor, rest, offset)
            rest, offset = rest[written:], offset + written

    def write_all(self, parts: Sequence[bytes | bytearray | memoryview]) -> None:
        """Writes them one after another from the start. Only small ones are joined first."""
        if sum(map(len, parts)) <= _MOST_JOINED:
            self.write(b"".join(parts))
            return
        for part, offset in zip(parts, accumulate(map(len, parts), initial=0), strict=False):
            self.write(memoryview(part), offset)

    def read(self, size: int, offset: int = 0) -> bytes:
        if size > _LONGEST_READ:  # one read stops short of 2 GB
            return bytes(self.view(offset + size)[offset:])
        return os.pread(self.descriptor, size, offset)

    def discard(self, offset: int, size: int) -> None:
        """Frees the pages of a range, which starts on one."""
        with mmap.mmap(self.descriptor, size, offset=offset) as pages:
            pages.madvise(mmap.MADV_REMOVE)

    def view(self, size: int) -> memoryview:
        """The first `size` bytes, without a copy. The file must not shrink while they are in use."""
        return memoryview(mmap.mmap(self.descriptor, size, prot=mmap.PROT_READ) if size else b"")
