"""The fetch stage against a model of a direct-mapped cache."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import LINE_BYTES, MEMORY_STOP, Op
from tests.hdl.harness import Bench, chance, packed
from tests.hdl.ports import EFFORT, Ports, Sink, decode, require, shuffle_rates

LINES = 32
"""More than a line has words, which the core's own bench does not have."""


class Pipeline:
    def __init__(self, dut):
        self.ports = ports = Ports(dut, "fetch")
        self.memory, self.rate = Sink(ports, "port.request", self._serve), 1
        self.reached, self._words, self._salt = Counter(), deque(), random.getrandbits(32)
        self._pc, self._lines, self._next, self._busy_for = 0, {}, None, 0
        tags = [0, *(1 << bit for bit in range(11, CODE_BITS))]
        self._targets = [random.choice(tags) + 4 * random.randrange(512) for _ in range(16)] + [0, 1 << 11]

    def drive(self):
        ports, is_free = self.ports, not self.ports["busy"]
        self._next, target, advance = self._pc, None, False
        if is_free and chance(0.1):
            self._next = random.choice(self._targets)
            target, advance = self._next + random.randrange(2), chance(0.2)
        elif is_free and ports["hit"] and chance(0.8):
            self._next, advance = self._pc + 4, True
        ports.offer("jump", target)
        ports.set(advance=advance, fill=target is None and chance(0.5))
        ports.offer("port.reply", self._words.popleft() if self._words and chance(self.rate) else None)
        self.memory.drive()

    def sample(self):
        ports, line = self.ports, self._pc // LINE_BYTES
        assert ports["pc"] == self._pc
        self._busy_for = self._busy_for + 1 if ports["busy"] else 0
        assert self._busy_for < 500
        assert ports["hit"] == (not self._busy_for and self._lines.get(line % LINES) == line)
        if ports["hit"]:
            assert ports["instruction"] == self._word(self._pc)
            self.reached["hit"] += 1
        self.memory.sample()
        self._pc = self._next

    def _word(self, offset):
        return (offset * 0x9E37_79B1 ^ self._salt) % (1 << 32)

    def _serve(self, word):
        request, line = decode(REQUEST, word), self._pc // LINE_BYTES
        assert (request.op, request.stop, request.address) == (
            Op.CODE,
            MEMORY_STOP,
            GLOBAL + line * LINE_BYTES,
        )
        assert self._lines.get(line % LINES) != line and not self._words
        self.reached["conflict" if line % LINES in self._lines else "cold"] += 1
        self._lines[line % LINES] = line
        places = range(line * LINE_BYTES, (line + 1) * LINE_BYTES, 4)
        self._words += (packed(REPLY, low=self._word(place), high=place) for place in places)


@cocotb.test()
async def fetches_each_line_once_and_forgets_them_on_reset(dut):
    reached = Counter()
    for _ in range(3 * EFFORT):
        pipeline = Pipeline(dut)
        bench = Bench(dut, pipeline)
        await bench.reset()
        await bench.until(lambda pipeline=pipeline: not pipeline.ports["busy"], LINES + 3)
        for _ in range(10):
            shuffle_rates(pipeline.memory, pipeline)
            for _ in range(150):
                await bench.step()
        reached += pipeline.reached
    require(reached, "hit", "cold", "conflict")
