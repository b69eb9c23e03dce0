"""The operators' pipelines, side by side, each stalled at random."""

import random
from collections import deque

import cocotb
import numpy as np

from tests.hdl.floating.operations import OPERATIONS
from tests.hdl.harness import Bench, chance

# For each operator, its latency, its one-bit input, and what it does for each value of that.
OPERATORS = {
    "adder": (3, "subtract", ["fadd", "fsub"]),
    "multiplier": (3, None, ["fmul"]),
    "divider": (16, None, ["fdiv"]),
    "square_root": (16, None, ["fsqrt"]),
    "from_integer": (3, "unsigned", ["fcvt.s.w", "fcvt.s.wu"]),
    "to_integer": (2, "unsigned", ["fcvt.w.s", "fcvt.wu.s"]),
    "comparator": (1, "maximum", ["fmin", "fmax"]),
}
CYCLES = 1500


class User:
    """Offers new operands on every cycle, enabled or not, and expects a shift register of results."""

    def __init__(self, dut, name):
        latency, self.option, operations = OPERATORS[name]
        ports = ("enable", "a", "b", "result", self.option)
        self.ports = {
            port: getattr(dut, f"{name}__{port}") for port in ports if hasattr(dut, f"{name}__{port}")
        }
        self.a, self.b = OPERATIONS[operations[0]].draw(np.random.default_rng(random.getrandbits(32)), CYCLES)
        self.results = [OPERATIONS[operation].expected(self.a, self.b) for operation in operations]
        self.stages, self.rate, self.checked = deque([None] * latency, latency), 0, 0

    def drive(self):
        case, option = random.randrange(CYCLES), random.randrange(len(self.results))
        self.expected = self.results[option][case]
        inputs = {"enable": chance(self.rate), "a": self.a[case], "b": self.b[case], self.option: option}
        for port in inputs.keys() & self.ports.keys():
            self.ports[port].value = int(inputs[port])

    def sample(self):
        if self.stages[0] is not None:
            assert int(self.ports["result"].value) == self.stages[0]
            self.checked += 1
        if self.ports["enable"].value:
            self.stages.append(self.expected)


@cocotb.test()
async def each_is_a_shift_register_of_its_latency(dut):
    users = [User(dut, name) for name in OPERATORS]
    bench = Bench(dut, *users)
    await bench.reset()
    for cycle in range(CYCLES):
        if cycle % 50 == 0:
            for user in users:
                user.rate = random.choice([0.05, 0.5, 0.9, 1])
        await bench.step()
    assert all(user.checked > CYCLES // 2 for user in users)
