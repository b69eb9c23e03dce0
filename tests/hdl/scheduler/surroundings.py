"""What the scheduler's benches share: the matrix of patterns, a scratchpad, and the network."""

import random
from collections import deque
from itertools import product

from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import MEMORY_STOP, Op
from tests.hdl.harness import Bench, packed
from tests.hdl.ports import EFFORT, Sink, decode

PATTERNS = list(product((1, 0.5, 0.1), repeat=2)) * EFFORT
"""How often a cycle brings the block something, and how often the block's neighbours are ready."""


async def start(dut, model):
    bench = Bench(dut, model)
    model.pace(1, 1)
    await bench.reset()
    return bench


async def run(bench, cycles):
    for _ in range(cycles):
        await bench.step()


async def under_every_pattern(dut, model, cycles):
    """Steps a model from reset, for so many cycles of each pattern."""
    bench = await start(dut, model)
    for pattern in PATTERNS:
        model.pace(*pattern)
        await run(bench, cycles)
    return bench


class Together:
    """A model that is made of `parts`."""

    def drive(self):
        for part in self.parts:
            part.drive()

    def sample(self):
        for part in self.parts:
            part.sample()


class Scratchpad:
    """Answers a RAM port. What it reads in the cycle of a write is garbage."""

    def __init__(self, ports):
        self.words, self._ports, self._read = {}, ports, 0

    def drive(self):
        self._ports["scratchpad.read"] = self._read

    def sample(self):
        offset, mask = self._ports["scratchpad.address"], self._ports["scratchpad.mask"]
        self._read = self.words.get(offset, 0xBAD)
        if mask:
            assert mask == 0b1111
            self.words[offset], self._read = self._ports["scratchpad.write"], random.getrandbits(32)


class Network(Sink):
    """Takes a port's requests, and answers them in order, later if its `rate` is low.

    It has the global `memory`, which refuses what is not in it. A request for any other stop goes to
    `elsewhere`, which gives the reply's fields, or None for no reply.
    """

    def __init__(self, ports, path, memory, elsewhere):
        super().__init__(ports, f"{path}.request", self._serve)
        self.memory, self.replies, self.reply = memory, deque(), None
        self._reply_path, self._elsewhere, self._now = f"{path}.reply", elsewhere, 0

    def drive(self):
        super().drive()
        self._now += 1
        self.reply = self.replies.popleft()[1] if self.replies and self.replies[0][0] <= self._now else None
        self._ports[f"{self._reply_path}.valid"] = self.reply is not None
        bits = packed(REPLY, **self.reply) if self.reply else random.getrandbits(REPLY.size)
        self._ports[f"{self._reply_path}.payload"] = bits

    def _serve(self, bits):
        request = decode(REQUEST, bits)
        reply = self._access(request) if request.stop == MEMORY_STOP else self._elsewhere(request)
        if reply is not None:
            latency = 1 if self.rate == 1 else random.choice([1, 2, 5, 40])
            self.replies.append((self._now + latency, {**reply, "to": request.sender}))

    def _access(self, request):
        offset = addresses.global_offset(request.address)
        if offset not in self.memory:
            return {"error": 1}
        if request.op == Op.STORE:
            assert request.mask == 0b1111
            self.memory[offset] = request.data
            return {}
        assert request.op == Op.LOAD
        return {"low": self.memory[offset], "high": self.memory[offset | 4]}
