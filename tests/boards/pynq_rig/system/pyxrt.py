"""As much of XRT's Python module as pynq uses, with buffers that are the host's cache and no more."""

import ctypes
import fcntl
import mmap
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

from pynq.pl_server.device import Device
from sitecustomize import FOLDER, fabric

xrt_info_device = Enum(
    "xrt_info_device",
    "bdf dynamic_regions electrical host m2m max_clock_frequency_mhz mechanical memory name pcie_info "
    "thermal vmr",
)

_LARGEST = 96 << 20
_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]


def device(index):
    return SimpleNamespace(get_info=lambda key: "edge", load_xclbin=lambda path: None)


class bo:
    """pynq unmaps it. The mapping keeps the file's lock, which is how the fabric sees that it exists."""

    flags = Enum("flags", "normal cacheable")

    def __init__(self, device, size, flags, bank):
        if size > _LARGEST:
            raise RuntimeError("std::bad_alloc")
        with Path(FOLDER, "pool").open() as pool:
            fcntl.flock(pool, fcntl.LOCK_SH)
            at = _libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, pool.fileno(), 0)
        self._view = memoryview((ctypes.c_char * size).from_address(at)).cast("B")

    def map(self):
        return self._view

    def size(self):
        return len(self._view)

    def address(self):
        return fabric("address")


class _Finder(Device):
    """pynq imports this module before it has defined the class that the real device derives from."""

    _probe_priority_ = 1

    @classmethod
    def _probe_(cls):
        from verilated_device import VerilatedDevice

        return [VerilatedDevice()]
