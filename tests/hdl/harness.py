"""What the benches share: a clock that steps models, packed ports, and a network with memory behind it."""

import os
import random
from collections import deque

from amaranth import Module, Shape
from amaranth.lib import data, wiring
from cocotb.triggers import Timer

from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import Op

SEED = int(os.environ.get("DEMAC_SEED", "1"))

_FIELDS = {}


def _fields(layout):
    """Each field's offset, mask, sign bit and inner layout. Amaranth's constants are too slow for a bench."""
    if id(layout) not in _FIELDS:
        table = {}
        for name, field in layout:
            sign = Shape.cast(field.shape).signed << field.width >> 1
            inner = field.shape if isinstance(field.shape, data.Layout) else None
            table[name] = field.offset, (1 << field.width) - 1, sign, inner
        _FIELDS[id(layout)] = table, layout
    return _FIELDS[id(layout)][0]


def packed(layout, **fields):
    bits = 0
    for name, value in fields.items():
        offset, mask, _, inner = _fields(layout)[name]
        value = packed(inner, **value) if isinstance(value, dict) else getattr(value, "value", value)
        bits |= (int(value) & mask) << offset
    return bits


def unpacked(layout, bits):
    values = {}
    for name, (offset, mask, sign, inner) in _fields(layout).items():
        value = bits >> offset & mask
        values[name] = (value ^ sign) - sign if inner is None else unpacked(inner, value)
    return values


def put(port, layout, **fields):
    port.value = packed(layout, **fields)


def get(port, layout):
    """A packed port's fields, as plain values."""
    return unpacked(layout, int(port.value))


def reader(port):
    """A function that gives a port's bits as text. cocotb's own values take most of a bench's time."""
    return port._handle.get_signal_val_binstr


def writer(port):
    """A function that drives a port with an integer, signed or not."""
    deposit, width = port._handle.set_signal_val_binstr, len(port)
    digits, limit = f"0{width}b", 1 << width

    def write(value):
        assert -limit // 2 <= value < limit, f"{value} does not fit {port}"
        deposit(0, format(value % limit, digits))

    return write


def chance(probability):
    return random.random() < probability


class SideBySide(wiring.Component):
    """Blocks in one model, which saves builds. The ports of each start with its name."""

    def __init__(self, **blocks):
        self._blocks = blocks
        super().__init__({name: wiring.Out(block.signature) for name, block in blocks.items()})

    def elaborate(self, platform):
        m = Module()
        for name, block in self._blocks.items():
            m.submodules[name] = block
            wiring.connect(m, wiring.flipped(getattr(self, name)), block)
        return m


class Bench:
    """Each cycle, every model `drive`s the inputs, and then `sample`s what the clock edge will see."""

    def __init__(self, dut, *models):
        self.dut, self.models, self.cycle = dut, list(models), 0
        self._clock, self._pause = writer(dut.clk), Timer(1, "ns")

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
        self._clock(level)
        await self._pause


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
