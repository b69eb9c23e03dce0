"""The issue timings that the core's docstring states, with warm caches."""

import cocotb

from demac_runtime.fpga.records import Op
from tests.hdl.core import isa, space
from tests.hdl.core.isa import NOP, SP, i_type, lw, r_type
from tests.hdl.core.tile import Task, start

SHARED, RESULT = 6, 7
MARK, USE = isa.sw(0, SP, -4), r_type(isa.OP, 0, 8, RESULT, RESULT)
END = isa.s_type(isa.SCHEDULE, Op.END, SP, 0)

# Each with how many other instructions must come before its result is used.
PRODUCERS = {
    "a sum": (isa.addi(RESULT, SP, 1), 0),
    "a word from the scratchpad": (lw(RESULT, SP, -8), 1),
    "a byte from the scratchpad": (i_type(isa.LOAD, 0, RESULT, SP, -8), 2),
    "a word from the cache": (lw(RESULT, SHARED), 2),
    "a product": (r_type(isa.OP, 0, RESULT, SP, SP, 1), 2),
    "a floating-point sum": (r_type(isa.OP_FP, 0, RESULT, SP, SP), 3),
}


async def run_twice(tile, words):
    code = tile.place(words, aligned=True)
    await tile.run([Task(code), Task(code)], calm=True)


async def cycles(tile, words):
    await run_twice(tile, [*isa.li(SHARED, space.SHARED), MARK, *words, MARK, END])
    return tile.store_times[-1] - tile.store_times[-2] - 1


@cocotb.test()
async def issues_an_instruction_a_cycle_and_waits_only_for_late_results(dut):
    tile = await start(dut)
    for name, (producer, delay) in PRODUCERS.items():
        assert await cycles(tile, [producer] * 8) == 8, name
        for between in range(5):
            assert await cycles(tile, [producer, *[NOP] * between, USE]) == 2 + max(between, delay), name


@cocotb.test()
async def pays_a_cycle_for_a_taken_branch_or_a_jump(dut):
    tile = await start(dut)
    assert await cycles(tile, [isa.branch(1, 0, 0, 8), NOP]) == 2
    assert await cycles(tile, [isa.branch(0, 0, 0, 8), 0]) == 2
    assert await cycles(tile, [isa.jal(1, 8), 0]) == 2
    assert await cycles(tile, [isa.u_type(isa.AUIPC, 1, 0), i_type(isa.JALR, 0, 0, 1, 12), 0]) == 3


@cocotb.test()
async def is_held_up_by_a_division(dut):
    assert await cycles(await start(dut), [r_type(isa.OP, 4, RESULT, SP, SP, 1)]) == 1 + 36


@cocotb.test()
async def spends_two_cycles_between_tasks(dut):
    tile = await start(dut)
    await run_twice(tile, [isa.sw(isa.A0, SP, -4), END])
    assert tile.store_times[1] - tile.store_times[0] == 2 + 2
