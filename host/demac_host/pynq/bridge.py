"""`PynqBridge`: takes the board, loads a design, and reaches its machine through pynq."""

from __future__ import annotations

import logging
import time
from contextlib import ExitStack
from typing import Any

import numpy as np

from demac_runtime.errors import BoardError, OutOfMemoryError, size_text
from demac_runtime.fpga import registers
from demac_runtime.fpga.registers import Register

from ..fpga import identity
from ..fpga.bridge import Bridge, SharedBuffer
from . import flashed
from .design import Design
from .guardian import Guardian
from .interrupt import InterruptLine
from .tenancy import Loaded, Tenancy
from .zynq import Zynq, calling, contiguous_memory

_TURN_SECONDS = 2.0
"""Enough for a tenant that is on its way out."""

_TRUST_SECONDS = 0.1
"""How long the PL is taken to hold the design, without looking. Other users of pynq take no lock."""

_HALT_SECONDS, _FIRST_PAUSE_SECONDS = 1.0, 50e-6
_ALARMS = registers.STATUS.pack(bus_error=1, pool_overflow=1)
_CAUSES = [r.value.offset for r in (Register.WATCH, Register.ACTIVE, Register.FAULTED, Register.STATUS)]
_STUCK = "the board's machine does not stop using memory. Switch the board off and on"

_log = logging.getLogger("demac")
_never_freed: list[object] = []


def shortage(needed: int) -> OutOfMemoryError:
    free, total = contiguous_memory() or (0, 0)
    return OutOfMemoryError(
        f"the machine needs {size_text(needed)} of contiguous memory, and the board has {size_text(free)} "
        f"free, of {size_text(total)} (CmaFree and CmaTotal){', but not in one piece' * (free >= needed)}. "
        "Lower the target key `memory`, end programs that hold pynq buffers, such as notebooks, or raise "
        "`cma=` in the kernel's command line"
    )


class _Buffer(SharedBuffer):
    """pynq syncs the range of a slice, though from 3.1 its own device widens that to the whole buffer.

    So the buffer is left uncached, as is pynq's default, which keeps even a whole sync cheap.
    """

    def __init__(self, whole: Any) -> None:
        self._whole, self.address, self.array = whole, int(whole.device_address), whole.view(np.ndarray)

    def flush(self, start: int, stop: int) -> None:
        self._whole[start:stop].flush()

    def invalidate(self, start: int, stop: int) -> None:
        self._whole[start:stop].invalidate()

    def release(self) -> None:
        """pynq frees it with the last view. Its `freebuffer` would unmap it from under any that remain."""
        self._whole = self.array = np.empty(0, np.uint8)


class PynqBridge(Bridge):
    """With no `design` it is the one that was flashed. `flash` is the command that loads a bundle here.

    The design is always loaded afresh. Nothing on a Zynq says for certain what the PL holds, and an access to
    an address that no logic answers hangs the whole board.
    """

    def __init__(self, design: Design | None, flash: str, *, interrupts: bool) -> None:
        self._zynq = zynq = Zynq()
        self._line: InterruptLine | None = None
        self._trusted_until = 0.0
        with ExitStack() as held:
            self._tenancy = Tenancy(_TURN_SECONDS)
            held.callback(self._tenancy.close)
            design = design or flashed.recall(flash)
            self.bundle = bundle = design.bundle
            self.board = bundle.manifest.board
            zynq.check(bundle)
            if self._tenancy.left:
                self._attach(self._tenancy.left)
                if not self._halt():
                    raise BoardError(_STUCK)
            with flashed.staged(design) as bitstream:
                overlay, cell = zynq.overlay(bitstream, bundle)
                self.clock_hz = zynq.download(overlay, bundle)
                self._attach(Loaded(zynq.name_of(bitstream), cell["phys_addr"]))
                identity.check(self, bundle, f"{flash}, once {bundle.rebuild} has rebuilt it")
            try:
                if interrupts:
                    self._line = InterruptLine(zynq.pynq, overlay)
                    held.callback(self._line.close)
            except (LookupError, OSError) as error:
                _log.info("the machine is polled, for want of its interrupt: %s", error)
            self._held = held.pop_all()
        self._is_open = True

    def read(self, offset: int) -> int:
        self._vouch()
        return self._registers.read(offset)

    def write(self, offset: int, value: int) -> None:
        self._vouch()
        self._registers.write(offset, int(value))  # pynq refuses NumPy's integers, and enums

    def allocate(self, size: int) -> SharedBuffer:
        try:
            buffer = _Buffer(self._zynq.pynq.allocate(size, "u1"))
        except (RuntimeError, MemoryError, OSError):
            raise shortage(size) from None
        except AttributeError as error:  # its buffers set `device`, which NumPy 2 has taken for itself
            raise BoardError(
                f"pynq cannot make a buffer with NumPy {np.__version__}: {error}. Run `pip install 'numpy<2'`"
            ) from None
        self._held.callback(buffer.release)
        if buffer.address % 4096 or buffer.address >> 32 != (buffer.address + size - 1) >> 32:
            raise BoardError(
                f"pynq gave memory at {buffer.address:#x}, which is not whole pages within one 4 GB. "
                "Lower the target key `memory`"
            )
        self._held.callback(Guardian(self._halt, self._tenancy.file).dismiss)
        self._tenancy.note(self._loaded)
        return buffer

    def wait(self, seconds: float) -> bool:
        self._vouch()
        if self._line:
            return self._line.wait(seconds)
        until, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
        while not (is_raised := self._has_cause()) and (left := until - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause *= 2
        return is_raised

    def close(self) -> None:
        was_open, self._is_open = self._is_open, False
        if was_open and self._halt():
            self._held.close()
        elif was_open:
            _never_freed.append(self._held)
            _log.error(_STUCK)

    def _attach(self, loaded: Loaded) -> None:
        with calling("pynq cannot map the machine's registers", "Check that root may use /dev/mem"):
            self._registers = self._zynq.pynq.MMIO(loaded.address, 1 << registers.ADDRESS_BITS)
        self._loaded = loaded

    def _vouch(self) -> None:
        if (now := time.monotonic()) < self._trusted_until:
            return
        if self._zynq.has_lost(self._loaded.bitstream):
            raise BoardError(
                "another program has loaded its own design on the board. When it has finished, connect "
                "again; for a cluster's node, use `demac cluster down` and `up`"
            )
        self._trusted_until = now + _TRUST_SECONDS

    def _has_cause(self) -> bool:
        """Whether the machine's interrupt is raised."""
        watched, active, faulted, status = self.read_many(_CAUSES)
        return bool(watched & ~active or faulted or status & _ALARMS)

    def _halt(self) -> bool:
        """Whether the machine is sure to write no more to memory."""
        if not self._zynq.has_lost(self._loaded.bitstream):
            self._registers.write(Register.ENABLE.value.offset, 0)
            until = time.monotonic() + _HALT_SECONDS
            while registers.STATUS.unpack(self._registers.read(Register.STATUS.value.offset))["memory_busy"]:
                if time.monotonic() > until:
                    return False
        self._tenancy.note(None)
        return True
