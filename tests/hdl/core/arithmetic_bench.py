"""The multiplier and the divider against Python's integers."""

import random
from collections import Counter
from itertools import product

import cocotb

from tests.hdl.core.isa import WORD, signed
from tests.hdl.harness import Bench, chance
from tests.hdl.ports import EFFORT, Ports, require

EDGES = (0, 1, 0x7FFF_FFFF, 0x8000_0000, WORD)
DIVISION_CYCLES = 36


def operand():
    magnitude = random.choice(
        [random.getrandbits(32), random.getrandbits(random.randint(1, 32)), (1 << 17) - 1]
    )
    return random.choice([magnitude, -magnitude & WORD, magnitude, random.choice(EDGES)])


def multiply(funct3, a, b):
    exact = (a if funct3 == 3 else signed(a)) * (signed(b) if funct3 == 1 else b)
    return (exact >> 32 if funct3 else exact) & WORD


def divide(dividend, divisor, unsigned, remainder):
    a, b = (dividend, divisor) if unsigned else (signed(dividend), signed(divisor))
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else -1
    return (a - quotient * b if remainder else quotient) & WORD


@cocotb.test()
async def multiplies_once_a_cycle_and_keeps_the_result(dut):
    ports, bench = Ports(dut, "multiplier"), Bench(dut)
    await bench.reset()
    cases = [*product(range(4), EDGES, EDGES)]
    for funct3, a, b in cases + [(random.randrange(4), operand(), operand()) for _ in range(1500 * EFFORT)]:
        ports.set(valid=1, funct3=funct3, a=a, b=b)
        for _ in range(random.choice([1, 1, 1, 3])):
            await bench.step()
            assert ports["result"] == multiply(funct3, a, b), (funct3, a, b)
            ports.set(valid=0, funct3=random.randrange(4), a=operand(), b=operand())


@cocotb.test()
async def divides_in_36_cycles_and_can_be_abandoned(dut):
    ports, bench, reached = Ports(dut, "divider"), Bench(dut), Counter()
    await bench.reset()

    async def present(dividend, divisor, unsigned, remainder, cycles):
        ports.set(
            valid=1, taken=0, dividend=dividend, divisor=divisor, unsigned=unsigned, remainder=remainder
        )
        for cycle in range(1, cycles + 1):
            await bench.step()
            assert ports["done"] == (cycle >= DIVISION_CYCLES)

    def anything():
        return operand(), operand(), random.randrange(2), random.randrange(2)

    for case in [*product(EDGES, EDGES, (0, 1), (0, 1)), *(anything() for _ in range(150 * EFFORT))]:
        if chance(0.15):
            await present(*anything(), random.randint(1, DIVISION_CYCLES + 2))
            ports["valid"] = 0
            await bench.step()
            reached["abandoned"] += 1
        await present(*case, DIVISION_CYCLES + random.choice([0, 0, 3]))
        ports["taken"] = 1
        idle = random.choice([0, 0, 2])
        for _ in range(1 + idle):
            await bench.step()
            assert (ports["done"], ports["result"]) == (0, divide(*case)), case
            ports.set(valid=0, taken=0, dividend=operand())
        reached["back to back"] += not idle
    require(reached, "abandoned", "back to back")
