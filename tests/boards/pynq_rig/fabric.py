"""A Zynq's hardware, as a process: clocks, memory, an interrupt controller, and the Verilated RTL in its PL.

Like the real thing it outlives those who use it, and its clock runs whether or not they look. What would
hang or corrupt a real board is noted in `harm`.

python fabric.py FOLDER MODEL PART
"""

import fcntl
import json
import socket
import sys
from collections import Counter
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from select import select

from demac_runtime.fpga.registers import Register
from demac_sim.bridge import VerilatorBridge

MACHINE, CONTROLLER, MEMORY = 0x4000_0000, 0x4180_0000, 96 << 20
_PL = range(0x4000_0000, 0xC000_0000)
_ISR, _IER, _IAR, _MER = 0x00, 0x08, 0x0C, 0x1C

# The PLLs run at 1,500 MHz, and so not at the rate that the bundles' divisors are for.
_PLLS = {0xF800_0108: 30 << 12, 0xFF5E_0020: 1 << 16 | 90 << 8}
_CLOCK_CONTROL = {"xc7z": (0xF800_0170, 20), "xck2": (0xFF5E_00C0, 16)}


class Fabric:
    def __init__(self, folder, model, part):
        self._folder, self._model, self._part = folder, model, part
        self._pool = (folder / "pool").open()
        self._machine = self._line = None
        self.harm, self.counts = [], Counter()
        self.boot()

    def boot(self):
        self._system = dict(_PLLS)
        self._empty("unknown")
        (self._folder / "run/demac/pynq.lock").unlink(missing_ok=True)

    def load(self, data):
        """The FPGA manager's work. False if the chip refuses the bitstream."""
        if self.is_running:
            self.harm.append("the PL was loaded under a running machine")
        design = json.loads(data)
        self._empty("operating" if design["part"] == self._part else "write error")
        self.counts["loads"] += 1
        if design["part"] == self._part and design["cell"].startswith("machine"):
            self._machine = VerilatorBridge(self._model, memory=MEMORY, latency=20)
            self._memory = self._machine.allocate(MEMORY)
        return design["part"] == self._part

    def read(self, address):
        if address not in _PL:
            return self._system.get(address, 0)
        if not self._answers(address):
            return 0
        if address < CONTROLLER:
            return self._machine.read(address - MACHINE)
        self._latch(self._machine.wait(0))
        return self._controller[address - CONTROLLER]

    def write(self, address, value):
        if address not in _PL:
            self._system[address] = value
        elif not self._answers(address):
            return
        elif address < CONTROLLER:
            self._machine.write(address - MACHINE, value)
            if address - MACHINE == Register.ENABLE.value.offset:
                self.is_running, self._has_memory = bool(value), True
        elif address - CONTROLLER == _IAR:
            self._controller[_ISR] &= ~value
        else:
            self._controller[address - CONTROLLER] = value

    def address(self):
        return self._memory.address

    def store(self, start, data):
        self.counts["largest sync"] = max(self.counts["largest sync"], len(data))
        self._memory.array[start : start + len(data)] = memoryview(data)
        self._memory.flush(start, start + len(data))

    def fetch(self, start, stop):
        self.counts["largest sync"] = max(self.counts["largest sync"], stop - start)
        self._memory.invalidate(start, stop)
        return self._memory.array[start:stop].tobytes()

    def report(self):
        """The counts and the harm are since the last report."""
        self._look_at_pool()
        address, second = _CLOCK_CONTROL[self._part[:4]]
        control = self._system.get(address, 0)
        divisor = (control >> 8 & 63) * (control >> second & 63)
        found = {"harm": self.harm, "running": self.is_running, "allocated": self._is_allocated()}
        counts, self.harm, self.counts = self.counts, [], Counter()
        return Counter({**counts, **found, "mhz": divisor and 1500 / divisor})

    def serve(self):
        """Until its input ends."""
        bus, uio = (socket.socket(socket.AF_UNIX) for _ in range(2))
        for listener, name in ((bus, "bus"), (uio, "uio")):
            listener.bind(str(self._folder / name))
            listener.listen()
        print(flush=True)
        users, ready = [], []
        while sys.stdin not in ready:
            watched = [sys.stdin, bus, uio, *users, *filter(None, [self._line])]
            # One access is usually followed by another, which need not wait for a slice of the clock.
            ready = select(watched, [], [], 1e-4 * bool(ready) if self.is_running else None)[0]
            for each in ready:
                if each is self._line:
                    self._hear_line()
                elif each in users and not self._answer(each):
                    users.remove(each)
            if bus in ready:
                users.append(Connection(bus.accept()[0].detach()))
            if uio in ready:
                self._line, self._is_masked = uio.accept()[0], True
            if self.is_running and not ready:
                self._latch(self._machine.wait(2e-4))
                self._look_at_pool()

    def _answer(self, user):
        try:
            name, *arguments = user.recv()
            user.send(getattr(self, name)(*arguments))
        except (EOFError, ConnectionError):
            return False
        return True

    def _empty(self, state):
        if self._machine:
            self._machine.close()
        self._machine, self._controller, self.is_running = None, Counter(), False
        (self._folder / "sys/class/fpga_manager/fpga0/state").write_text(state + "\n")

    def _answers(self, address):
        self.counts["accesses"] += 1
        if self._machine and (0 <= address - MACHINE < 1 << 15 or 0 <= address - CONTROLLER < 32):
            return True
        self.harm.append(f"nothing answered at {address:#x}")
        return False

    def _hear_line(self):
        try:
            word = self._line.recv(4)
        except ConnectionError:
            word = b""
        self._is_masked, self._line = not any(word), self._line if word else None

    def _latch(self, level):
        controller = self._controller
        controller[_ISR] |= level and controller[_MER] >> 1
        if self._line and not self._is_masked and controller[_ISR] & controller[_IER] & controller[_MER] & 1:
            self._is_masked = True
            self.counts["interrupts"] += 1
            with suppress(ConnectionError):
                self._line.send(self.counts["interrupts"].to_bytes(4, "little"))

    def _is_allocated(self):
        """A buffer holds a lock on the pool for as long as any process has it mapped."""
        try:
            fcntl.flock(self._pool, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self._pool, fcntl.LOCK_UN)
        return False

    def _look_at_pool(self):
        if self.is_running and self._has_memory and not self._is_allocated():
            self._has_memory = False
            self.harm.append("the buffer was freed under a running machine")


if __name__ == "__main__":
    Fabric(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]).serve()
