"""The unit's handshake, under a core that idles, stalls, repeats itself and abandons divisions."""

import random

import cocotb
import numpy as np

from demac_hdl.floating.binary32 import Rounding
from tests.hdl.floating import operands
from tests.hdl.floating.operations import OPERATIONS
from tests.hdl.harness import Bench, chance

ITERATIVE = ("fdiv", "fsqrt")


class Core:
    """Keeps what should be in each of the two stages, or None where anything may be."""

    def __init__(self, dut):
        self.dut, self.stages = dut, [None, None]
        self.rates = {"issue": 0, "enable": 0, "take": 0, "abandon": 0}
        self.names, self.words = list(OPERATIONS), np.random.default_rng(random.getrandbits(32))
        self.operands = list(zip(*operands.pairs(self.words, 4000), strict=True))
        self.name = self.expected = None
        self.waited, self.was_ready = 0, False
        self.checked = self.abandoned = self.longest = 0

    def drive(self):
        if self.name and chance(self.rates["abandon"]):
            self.abandoned += self.name in ITERATIVE
            self.name = None
        elif not self.name:
            self._present(random.choice(self.names))
            if not chance(self.rates["issue"]):
                self.name = None
        enable = chance(self.rates["enable"])
        ready = self.name and (self.name not in ITERATIVE or self.was_ready)
        self.dut.valid.value = self.name is not None
        self.dut.enable.value = enable
        self.dut.taken.value = bool(enable and ready and chance(self.rates["take"]))

    def sample(self):
        dut = self.dut
        if self.stages[1] is not None:
            assert int(dut.result.value) == self.stages[1]
            self.checked += 1
        ready = bool(self.name and dut.ready.value)
        if self.name:
            assert ready or (self.name in ITERATIVE and not self.was_ready)
            self.waited += not ready
            self.longest = max(self.longest, self.waited)
        self.was_ready = ready
        if dut.enable.value:
            self.stages = [self.expected if ready else None, self.stages[0]]
        if dut.taken.value:
            self.name = None

    def _present(self, name):
        operation, (a, b) = OPERATIONS[name], random.choice(self.operands)
        if operation.exact:
            funct3 = random.choice(list(Rounding))
            self.expected = operation.exact(int(a), int(b), funct3)
        else:
            funct3, self.expected = operation.funct3, int(operation.expected(np.array([a]), np.array([b]))[0])
        self.name, self.waited, self.was_ready = name, 0, False
        self.dut.function.value, self.dut.funct3.value = operation.function, int(funct3)
        self.dut.a.value, self.dut.b.value, self.dut.unsigned.value = int(a), int(b), operation.option


async def start(dut):
    core = Core(dut)
    bench = Bench(dut, core)
    await bench.reset()
    return bench, core


@cocotb.test()
async def gives_each_result_two_enabled_edges_later(dut):
    bench, core = await start(dut)
    for _ in range(60):
        core.rates = {name: random.choice([0.1, 0.5, 1, 1]) for name in ("issue", "enable", "take")}
        core.rates["abandon"] = random.choice([0, 0, 0.03])
        core.names = random.choice([list(OPERATIONS), list(OPERATIONS), ITERATIVE])
        for _ in range(150):
            await bench.step()
    assert core.checked > 500 and core.abandoned > 5
    assert core.longest <= 28 + 23


@cocotb.test()
async def divides_normal_numbers_in_28_cycles_while_stalled(dut):
    bench, core = await start(dut)
    core.operands, core.names = [(0x4040_0000, 0x40E0_0000), (0x3FC0_0000, 0x3F80_0001)], ITERATIVE
    for _ in range(20):
        core.rates = {"issue": 1, "enable": 0, "take": 1, "abandon": 0}
        await bench.until(lambda: core.name and core.was_ready, 30)
        core.rates["enable"] = 1
        await bench.step()
    assert core.longest == 28
