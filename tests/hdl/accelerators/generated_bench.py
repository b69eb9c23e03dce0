"""A synthesised accelerator against NumPy, while its memory stalls, delays and refuses at random."""

import random
from collections import Counter

import cocotb
import numpy as np

from demac_hdl.accelerators.interface import ARGUMENT
from demac_runtime.accelerators import OUTCOME
from tests.hdl.accelerators.backing import Backing, Bytes, masked
from tests.hdl.harness import chance, packed
from tests.hdl.ports import EFFORT, Ports, require, reset

DONE, PATIENCE = 0x8000_1230, 60_000


class Caller:
    def __init__(self, dut):
        self.ports, self.reached, self.written = Ports(dut, "unit"), Counter(), set()
        self.memory = Backing(self.ports, self._on_access)
        self.ports.set(start=0, select=0, **{"argument.valid": 0})

    def _on_access(self, access):
        self.written.update(masked(access.address, 0, access.mask) if access.write else ())

    def drive(self):
        if chance(0.005):
            self.memory.vary()
        self.memory.drive()

    def sample(self):
        self.memory.sample()
        self.reached.update(stalled=self.ports["stalled"])

    def array(self, address, count, dtype):
        return np.frombuffer(self.memory.bytes.read(address, count * np.dtype(dtype).itemsize), dtype)

    async def call(self, bench, *words):
        """Gives the outcome, the detail and the slot."""
        await bench.until(lambda: self.ports["idle"], PATIENCE)
        for index, word in enumerate((DONE, *words)):
            self.ports.offer("argument", packed(ARGUMENT, index=index, word=word))
            await bench.step()
        self.ports.offer("argument", None)
        for start in (1, 0):
            self.ports["start"] = start
            await bench.step()
        await bench.until(lambda: self.ports["finished"], PATIENCE)
        assert not self.memory.beats, "it finished with a read unanswered"
        results = []
        for self.ports["select"] in range(3):
            await bench.step()
            results.append(self.ports["result"])
        return OUTCOME.unpack(results[0]), *results[1:]


@cocotb.test()
async def calls_give_the_right_bytes_however_memory_stalls(dut):
    caller = Caller(dut)
    bench = await reset(dut, caller)
    shapes = [
        (0, 5),
        (3, 0),
        (1, 1),
        (12, 100),
        *((random.randint(1, 5), random.randint(1, 40)) for _ in range(12)),
    ]
    for number, (rows, width) in enumerate(shapes * EFFORT):
        caller.memory.bytes, caller.written, n = Bytes(), set(), rows * width
        x, levels, bins = (0x4001_0000 + 0x1_0000 * k + random.randrange(0, 64, 1 << k) for k in range(3))
        inputs, counts = caller.array(x, n + 2, "u1").astype(int), caller.array(bins, 8, "u4").copy()
        expected = sum(
            inputs[tap : tap + n] * (np.arange(n) // max(1, width) + tap) for tap in range(3)
        ).astype("i2")
        stop = int(random.choice(expected)) if n and number % 2 else 1 << 20
        counted = [*expected.tolist(), stop].index(stop)
        np.add.at(counts, expected[:counted] & 7, np.arange(counted, dtype="u4"))
        is_short = n > 0 and number % 5 == 4

        outcome, detail, slot = await caller.call(bench, x, n + 2 - is_short, rows, width, stop, levels, bins)

        assert caller.written <= {*range(levels, levels + 2 * n), *range(bins, bins + 32)}
        caller.reached.update(fault=is_short, early=counted < n, whole=0 < counted == n)
        if is_short:
            assert outcome["site"] and x + n - 1 <= detail <= x + n + 1
            continue
        assert (outcome, slot) == ({"signals": 1, "site": 0}, DONE)
        assert caller.array(levels, n, "i2").tolist() == expected.tolist()
        assert caller.array(bins, 8, "u4").tolist() == counts.tolist()
    require(caller.reached + caller.memory.reached, "stalled", "refused", "fault", "early", "whole")
