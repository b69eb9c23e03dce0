"""The core against Unicorn: random programs, run to their end or killed at any cycle."""

import random
from itertools import product

import cocotb

from demac_runtime.fpga.records import LINE_BYTES, Op
from tests.hdl.core import isa
from tests.hdl.core.programs import Writer
from tests.hdl.core.tile import Task, start
from tests.hdl.harness import chance
from tests.hdl.ports import lengthy, require

LINE = LINE_BYTES // 4
INTEGER = ((0, 0x20), (0, 1), (7, 1))


def consumers(pointer, result):
    """Every way to use a register, which holds an address in a scratchpad."""
    for rs1, rs2 in ((pointer, isa.A0), (isa.A0, pointer)):
        yield from ([isa.r_type(isa.OP, funct3, result, rs1, rs2, funct7)] for funct3, funct7 in INTEGER)
        yield from ([isa.r_type(isa.OP_FP, 0, result, rs1, rs2, funct7)] for funct7 in (0x00, 0x0C))
        yield [isa.s_type(isa.SCHEDULE, Op.ADJUST, rs1, rs2)]
        yield [isa.r_type(isa.ATOMIC, 1, result, rs1, rs2)]
        yield [isa.sw(rs2, rs1)]
        yield [isa.branch(6, rs1, rs2, 8), isa.addi(result, result, 1)]
    yield [isa.lw(result, pointer)]


@cocotb.test()
async def hands_each_kind_of_result_to_each_kind_of_use_at_each_distance(dut):
    tile, writer = await start(dut), Writer(registers=4)
    words, result = writer.prologue(), writer.free[0]
    cases = list(product(writer.producers(), consumers(writer.pointer, result), range(4)))
    for producer, consumer, between in random.sample(cases, min(lengthy(len(cases)), len(cases))):
        case = [isa.addi(writer.origin, isa.SP, -4 * random.randrange(128)), *producer, *[isa.NOP] * between]
        case += [*consumer, isa.sw(result, isa.SP, -4)]
        # A miss in the instruction cache would come between the two.
        if len(words) % LINE + len(case) > LINE:
            words += [isa.NOP] * (-len(words) % LINE)
        words += case
    await tile.run([Task(tile.place(words + writer.ending(), aligned=True))], calm=True)


@cocotb.test()
async def runs_random_programs_as_unicorn_does(dut):
    tile, tasks = await start(dut), []
    for _ in range(lengthy(10)):
        writer = Writer(registers=22)
        words = writer.prologue()
        for _ in range(12):
            words += writer.body(30) + [isa.sw(number, isa.SP, -4) for number in writer.hot]
            writer.change_style()
        tasks.append(Task(tile.place(words + writer.epilogue() + writer.ending())))
    await tile.run(tasks)

    ops = (Op.SIGNAL, Op.INVOKE, Op.ALLOCATE, Op.LOAD, Op.STORE, Op.LINE, Op.ADD, Op.SWAP, Op.EXCHANGE)
    require(tile.fabric.reached, *ops, "doorbell")
    require(tile.reached, "out of credit")


@cocotb.test()
async def ends_a_killed_task_once_and_runs_the_next(dut):
    tile, tasks = await start(dut), []
    for _ in range(lengthy(40)):
        writer = Writer(registers=4)
        writer.weights["shielded"], writer.weights["divide"] = random.choices([1, 10], k=2)
        words = writer.prologue() + writer.body(random.randint(0, 12))
        spins = chance(0.2)
        words += [isa.jal(0, 0)] if spins else writer.ending()
        code = tile.place(words)
        last = code + 4 * (len(words) - 1) if spins else None
        tasks += [Task(code, last, killed_at=random.randint(1, 60 + 6 * len(words))) for _ in range(3)]
        tasks += [Task(code)] * (not spins)
    await tile.run(tasks)
    states = ("shielded", "asking", "code", "data")
    require(tile.reached, "abandoned", "back to back", *(f"killed: {state}" for state in states))


@cocotb.test()
async def can_be_killed_in_each_cycle_of_a_division_a_shield_or_an_end(dut):
    tile = await start(dut)
    on, off = (isa.s_type(isa.SERVICE, isa.SHIELD, 0, 0, state) for state in (1, 0))
    show, end = isa.sw(5, isa.SP, -4), isa.s_type(isa.SCHEDULE, Op.END, isa.SP, 5)
    divisions = isa.r_type(isa.OP, 7, 5, isa.SP, isa.A0, 1), isa.r_type(isa.OP_FP, 0, 5, isa.SP, isa.A0, 0x0C)
    words = [divisions[0], show, on, show, show, off, show, divisions[1], show, end]
    long, short = (
        tile.place(words, aligned=True),
        tile.place([isa.addi(5, isa.A0, 1), show, end], aligned=True),
    )
    await tile.run([Task(long, killed_at=age) for age in range(1, 125)], calm=True)
    await tile.run([Task(short, killed_at=age) for age in (*range(1, 35), *range(9, 0, -1))], calm=True)
    require(tile.reached, "abandoned", "ended though killed", "killed: shielded")
