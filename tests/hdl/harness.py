"""What the benches share: a clock that steps models, packed ports, and a network with memory behind it."""

import random
from collections import deque

from amaranth.lib import data
from cocotb.triggers import Timer

from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import Op


def put(port, layout, **fields):
    port.value = layout.const(fields).as_bits()


def get(port, layout):
    """A packed port's fields, as plain values."""

    def plain(constant):
        values = {name: constant[name] for name in constant.shape().members}
        return {
            name: plain(value) if isinstance(value, data.Const) else value for name, value in values.items()
        }

    return plain(layout.from_bits(int(port.value)))


def chance(probability):
    return random.random() < probability


class Bench:
    """Each cycle, every model `drive`s the inputs, and then `sample`s what the clock edge will see."""

    def __init__(self, dut, *models):
        self.dut, self.models, self.cycle = dut, list(models), 0

    async def reset(self):
        self.dut.rst.value = 1
        for model in self.models:
            model.drive()
        await self._half(0)
        await self._half(1)
        self.dut.rst.value = 0

    async def step(self):
        for model in self.models:
            model.drive()
        await self._half(0)
        for model in self.models:
            model.sample()
        await self._half(1)
        self.cycle += 1

    async def until(self, condition, limit):
        for _ in range(limit):
            if condition():
                return
            await self.step()
        raise AssertionError(f"no progress in {limit} cycles")

    async def _half(self, level):
        self.dut.clk.value = level
        await Timer(1, "ns")


class Network:
    """Answers a port's requests in order, with random stalls and delays, from global memory by default."""

    def __init__(self, dut, port, memory, answer=None):
        self._signals = {
            name: getattr(dut, f"{port}__{name}")
            for name in (
                "request__valid",
                "request__ready",
                "request__payload",
                "reply__valid",
                "reply__payload",
            )
        }
        self.memory, self.requests = memory, 0
        self._answer, self._replies, self._now = answer or self.access, deque(), 0

    def drive(self):
        self._now += 1
        due = bool(self._replies) and self._replies[0][0] <= self._now
        self._signals["request__ready"].value = chance(0.7)
        self._signals["reply__valid"].value = due
        if due:
            put(self._signals["reply__payload"], REPLY, **self._replies.popleft()[1])

    def sample(self):
        if self._signals["request__valid"].value and self._signals["request__ready"].value:
            request = get(self._signals["request__payload"], REQUEST)
            self.requests += 1
            self._replies.append(
                (self._now + random.randint(1, 6), {**self._answer(request), "to": request["sender"]})
            )

    def access(self, request):
        offset = addresses.global_offset(request["address"])
        assert offset is not None, f"{request} is not for global memory"
        if request["op"] == Op.STORE:
            self.memory[offset] = request["data"]
            return {}
        assert request["op"] == Op.LOAD
        return {"low": self.memory[offset], "high": self.memory.get(offset | 4, 0)}
