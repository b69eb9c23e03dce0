"""A whole machine between cocotbext-axi's master and RAM, under the driver that boards use."""

import queue
import random
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

import demac
from demac_hdl.config import Config
from demac_host.fpga.bridge import Bridge, SharedBuffer
from demac_host.fpga.machine import FpgaMachine
from tests.hdl import buses

CONFIG = Config(cores=2, scratchpad=4096, instruction_cache=512, data_cache=128, queue=2, floating=False)
MEMORY, BASE = 1 << 20, 0x3_8000_1000
FIB = Path(__file__).parents[3] / "examples" / "fib.c"


class Buffer(SharedBuffer):
    def __init__(self, ram, size):
        self._ram, self.address, self.array = ram, BASE, np.zeros(size, np.uint8)

    def flush(self, start, stop):
        self._ram.write(BASE + start, self.array[start:stop].tobytes())

    def invalidate(self, start, stop):
        self.array[start:stop] = np.frombuffer(self._ram.read(BASE + start, stop - start), np.uint8)


class AxiBridge(Bridge):
    """The driver's thread hands each call to the simulator's, and the clock stands still between them."""

    clock_hz = 50_000_000

    def __init__(self, dut):
        self._dut, self._calls = dut, queue.SimpleQueue()
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "machine__s_axi_"), dut.clk)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "machine__m_axi_"), dut.clk, size=1 << 40)

    def read(self, offset):
        return self._call(self.master.read_dword, offset)

    def write(self, offset, value):
        self._call(self.master.write_dword, offset, value)

    def allocate(self, size):
        return Buffer(self.ram, size)

    def wait(self, seconds):
        return self._call(self._wait)

    def close(self):
        pass

    async def serve(self, script):
        """Runs a function on another thread, and gives its result."""
        outcome = ThreadPoolExecutor(1).submit(script)
        outcome.add_done_callback(lambda _: self._calls.put(None))
        while call := self._calls.get():
            result, function, arguments = call
            result.set_result(await function(*arguments))
        return outcome.result()

    def _call(self, function, *arguments):
        result = Future()
        self._calls.put((result, function, arguments))
        return result.result(timeout=60)

    async def _wait(self):
        interrupt = self._dut.machine__irq
        if not interrupt.value:
            await First(ClockCycles(self._dut.clk, 500), interrupt.rising_edge)
        return bool(interrupt.value)


@cocotb.test(timeout_time=100_000, timeout_unit="ns")
async def runs_fib_with_pauses_on_every_channel_and_stays_in_its_memory(dut):
    Clock(dut.clk, 2, "ns").start()
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    bridge, guards = AxiBridge(dut), {place: random.randbytes(4096) for place in (BASE - 4096, BASE + MEMORY)}
    for place, guard in guards.items():
        bridge.ram.write(place, guard)
    for end in (bridge.master, bridge.ram):
        buses.pause_at_random(end, 8)

    def script():
        with demac.Machine(FpgaMachine(bridge, target="bench", memory=MEMORY)) as machine:
            return machine.run(demac.load(FIB).fib, n=9)

    run = await bridge.serve(script)

    assert (run.outputs["result"], run.stats.tps) == (34, 109)
    assert all(core.codelets for core in run.stats.cores) and any(core.spills for core in run.stats.cores)
    assert all(bridge.ram.read(place, len(guard)) == guard for place, guard in guards.items())
