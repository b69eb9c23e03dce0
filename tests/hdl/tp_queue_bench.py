"""The TP queue against a plain deque."""

import random
from collections import deque

import cocotb

from demac_hdl.layouts import TASK
from tests.hdl.harness import Bench, Network, chance

CORE, CORES, SPILL_BASE, RING = 2, 4, 0x1000, 32


class Users:
    """A producer, the core and a thief, each at its own rate, and the deque that they should be seeing."""

    def __init__(self, dut):
        self.dut, self.model = dut, deque()
        self.rates = {"push": 0, "pop": 0, "steal": 0}
        self.offered, self.stealing = None, False
        self.popped = self.stolen = 0

    def drive(self):
        if self.offered is None and chance(self.rates["push"]):
            self.offered = random.getrandbits(TASK.size)
        self.stealing |= chance(self.rates["steal"])
        self.dut.push__valid.value = self.offered is not None
        self.dut.push__payload.value = self.offered or 0
        self.dut.newest__ready.value = chance(self.rates["pop"])
        self.dut.steal.value = self.stealing

    def sample(self):
        dut, model = self.dut, self.model
        assert bool(dut.empty.value) == (not model)
        if dut.oldest__valid.value:
            assert self.stealing and int(dut.oldest__payload.value) == model.popleft()
            self.stolen += 1
        self.stealing &= not (dut.oldest__valid.value or dut.empty.value)
        if dut.newest__valid.value and dut.newest__ready.value:
            assert int(dut.newest__payload.value) == model.pop()
            self.popped += 1
        if self.offered is not None and dut.push__ready.value:
            model.append(self.offered)
            self.offered = None


async def start(dut):
    dut.index.value, dut.spill_base.value, dut.spill_mask.value = CORE, SPILL_BASE, RING - 1
    users, network = Users(dut), Network(dut, "port", {})
    bench = Bench(dut, users, network)
    await bench.reset()
    return bench, users, network


@cocotb.test()
async def keeps_the_order_of_one_deque_while_it_spills(dut):
    bench, users, network = await start(dut)
    for _ in range(60):
        users.rates = {name: random.choice([0, 0.05, 0.3, 1]) for name in users.rates}
        for _ in range(150):
            await bench.step()
    users.rates = {"push": 0, "pop": 1, "steal": 0}
    await bench.until(lambda: not users.model and users.offered is None, 2000)

    assert min(users.popped, users.stolen, network.requests) > 100
    own_ring = {SPILL_BASE + 8 * (CORES * entry + CORE) + half for entry in range(RING) for half in (0, 4)}
    assert set(network.memory) <= own_ring


@cocotb.test()
async def says_when_the_ring_is_full_and_loses_nothing(dut):
    bench, users, _ = await start(dut)
    users.rates["push"] = 1
    await bench.until(lambda: dut.full.value, 2000)
    for _ in range(50):
        await bench.step()
    held = len(users.model)
    assert dut.full.value and held >= RING + 1

    users.rates = {"push": 0, "pop": 0, "steal": 1}
    await bench.until(lambda: users.stolen == held + 1, 2000)
