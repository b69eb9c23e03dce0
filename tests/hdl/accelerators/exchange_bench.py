"""The exchange keeps order, returns each beat to its port, and starves nobody."""

import random
from collections import deque
from functools import partial

import cocotb

from demac_hdl.accelerators.interface import ACCESS
from tests.hdl.accelerators.backing import Backing
from tests.hdl.accelerators.designs import EXCHANGE_PORTS
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Source, decode, require, soak

PORTS = range(EXCHANGE_PORTS)


class Surroundings:
    def __init__(self, dut):
        self.ports = Ports(dut, "exchange")
        self.memory = Backing(self.ports, self._on_access)
        self._sources = [Source(self.ports, f"ports.{n}.access", partial(self._on_taken, n)) for n in PORTS]
        self._accepted, self._owners, self._overtaken = deque(), deque(), [0 for _ in PORTS]
        self.reached = self.memory.reached

    def vary(self):
        self.memory.vary()
        self._writes = [random.choice([0, 0.5, 1, 1]) for _ in PORTS]
        for source in self._sources:
            source.rate = random.choice([0, 0.02, 1, 1])

    def drive(self):
        for source, writes in zip(self._sources, self._writes, strict=True):
            if not source.items:
                fields = {"address": random.getrandbits(26) << 6, "data": random.getrandbits(32), "mask": 0xF}
                source.items.append(packed(ACCESS, **fields, write=chance(writes), optional=chance(0.5)))
            source.drive()
        self.memory.drive()

    def sample(self):
        ports, beat = self.ports, self.ports.offered("memory.beat")
        assert ports["empty"] == (not self._accepted and not self._owners)
        self.reached["empty"] += ports["empty"]
        owner = None if beat is None else self._owners.popleft()
        assert [ports.offered(f"ports.{n}.beat") for n in PORTS] == [
            beat if n == owner else None for n in PORTS
        ]
        self.memory.sample()
        self._waiting = {
            n: decode(ACCESS, s.item).write for n, s in enumerate(self._sources) if s.item is not None
        }
        if any(self._waiting.values()) and not self._accepted:
            assert any(ports[f"ports.{n}.access.ready"] for n in self._waiting), "a cycle is wasted"
        for source in self._sources:
            source.sample()

    def _on_taken(self, port, payload):
        access = decode(ACCESS, payload)
        self._accepted.append((port, access))
        for other, writes in self._waiting.items():
            # A read may wait for room while any number of writes pass.
            self._overtaken[other] += writes or not access.write
            assert self._overtaken[other] <= (2 if writes else 1) * EXCHANGE_PORTS
        self._overtaken[port] = 0
        self.reached["contention"] += len(self._waiting) == EXCHANGE_PORTS

    def _on_access(self, access):
        port, expected = self._accepted.popleft()
        assert access == expected
        self._owners.extend([] if access.write else [port] * 8)


@cocotb.test()
async def accesses_keep_their_order_and_take_turns(dut):
    surroundings = Surroundings(dut)
    await soak(dut, surroundings, rounds=25, cycles=80)
    require(surroundings.reached, "saturated", "refused", "contention", "empty")
