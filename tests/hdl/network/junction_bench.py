"""The junction signs, merges and hands out, in order and in turn."""

import random
from collections import Counter, deque
from functools import partial

import cocotb

from demac_hdl.layouts import REPLY, REQUEST
from tests.hdl.harness import chance, packed, unpacked
from tests.hdl.ports import Ports, Sink, Source, require, reset, shuffle_rates, soak

UNITS, INDEX = 4, 9


class Units:
    """Unit 0 may withdraw a request, as a core does when the instruction ahead of it misses."""

    def __init__(self, dut):
        self.ports = ports = Ports(dut, "junction")
        self.sources = [Source(ports, f"ports.{n}.request", partial(self._on_taken, n)) for n in range(UNITS)]
        self.network, self.reached = Sink(ports, "request", self._on_request), Counter()
        self._signed, self._passed_by, self._stuck, self.withdraws = deque(), Counter(), 0, 0
        ports["index"] = INDEX

    def vary(self):
        shuffle_rates(self.network, *self.sources)
        for source in random.sample(self.sources, random.randrange(UNITS + 1)):
            source.rate = random.choice([0, 0.05])
        self.withdraws = random.choice([0, 0, 0.2])

    def drive(self):
        for unit, source in enumerate(self.sources):
            if not source.items:
                source.items.append(random.getrandbits(REQUEST.size))
            if unit == 0 and source.item is not None and chance(self.withdraws):
                source.item, self._passed_by[0], self._stuck = None, 0, 0
                self.ports.offer("ports.0.request", None)
            else:
                source.drive()
        self.network.drive()
        self._to = {
            "stop": random.choice([INDEX, INDEX ^ 1 << random.randrange(5)]),
            "unit": random.randrange(8),
        }
        reply = packed(REPLY, low=random.getrandbits(32), high=random.getrandbits(32), to=self._to)
        self._reply = reply if chance(0.7) else None
        self.ports.offer("reply", self._reply)

    def sample(self):
        for unit in range(UNITS):
            is_addressed = self._to == {"stop": INDEX, "unit": unit}
            assert self.ports.offered(f"ports.{unit}.reply") == (self._reply if is_addressed else None)
        assert self.ports["request.valid"] == bool(self._signed)
        is_waiting = any(source.item is not None for source in self.sources)
        self._stuck = self._stuck + 1 if is_waiting and not self._signed else 0
        assert self._stuck <= 2
        self.network.sample()
        for source in self.sources:
            source.sample()

    def _on_taken(self, unit, word):
        request = unpacked(REQUEST, word)
        request["sender"] |= {"stop": INDEX, "unit": unit}
        self._signed.append(packed(REQUEST, **request))
        self._passed_by.update(other for other, source in enumerate(self.sources) if source.item is not None)
        self.reached[unit, self._passed_by.pop(unit, 0)] += 1
        assert max(self._passed_by.values(), default=0) <= UNITS

    def _on_request(self, word):
        assert word == self._signed.popleft()


@cocotb.test()
async def signs_requests_and_hands_out_replies(dut):
    units = Units(dut)
    await soak(dut, units, rounds=60, cycles=60)
    require(units.reached, *((unit, waits) for unit in range(UNITS) for waits in (0, UNITS - 1)))


@cocotb.test()
async def passes_a_request_every_other_cycle_and_unit_0_at_once(dut):
    for busy in ([0], [2], range(UNITS)):
        units = Units(dut)
        for source in units.sources:
            source.rate = 0
        bench = await reset(dut, units)
        await bench.until(lambda bench=bench: bench.cycle == 3, 4)
        for unit in busy:
            units.sources[unit].rate = 1
        await bench.step()
        assert units.reached.total() == (0 in busy)
        await bench.until(lambda units=units: units.reached.total() == 20, 41)
