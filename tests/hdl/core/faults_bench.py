"""Each fault halts the core with its cause, pc and detail, and nothing after it takes effect."""

import random
from itertools import product

import cocotb
import pytest

from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import Op
from tests.hdl.core import isa, space
from tests.hdl.core.isa import SP, i_type, li, r_type, s_type
from tests.hdl.core.programs import Writer
from tests.hdl.core.tile import Task, start
from tests.hdl.harness import chance
from tests.hdl.ports import EFFORT, require

P, Q = 5, 6
PAST_SCRATCHPAD, NO_CORE = space.OWN + space.CONFIG.scratchpad, space.CONFIG.cores
NOWHERE = (
    *(0, 0xFFC, addresses.CONTROL - 4, addresses.CONTROL + 32, addresses.GLOBAL - 4),
    *(PAST_SCRATCHPAD, space.REMOTE + 0x8_0000, addresses.scratchpad(NO_CORE), addresses.window(NO_CORE)),
)
BEYOND = (space.SHARED + space.DATA_BYTES, space.ALIAS + space.DATA_BYTES, 0x7FFF_FFFC)
CONSTANT = (space.SHARED + 60, space.ALIAS, addresses.GLOBAL)
ACCESSES = {
    Op.LOAD: isa.lw(Q, P),
    Op.STORE: isa.sw(Q, P),
    Op.SWAP: r_type(isa.ATOMIC, 1, Q, P, Q),
}


def illegal_words():
    """One for each opcode and `funct3` that has any, and words that are not 32-bit instructions."""
    yield from (0, isa.WORD, 0x73, 0x10_0073, isa.NOP - 1, isa.NOP - 2, isa.NOP - 3)
    known = [
        value for value in range(3, 128, 4) if any(isa.kind(r_type(value, f, 0, 0, 0)) for f in range(8))
    ]
    for opcode in range(3, 128, 4):
        for funct3 in range(8) if opcode in known and opcode not in isa.FUSED else [random.randrange(8)]:
            funct7s = random.sample(range(128), 128)
            words = (r_type(opcode, funct3, random.choice([0, Q, SP]), SP, Q, funct7) for funct7 in funct7s)
            yield from [word for word in words if not isa.kind(word)][:1]


def faults():
    """The value of P, the instruction, the cause, the detail, and what the instruction still sends."""
    for base, (size, offset) in product(
        (space.OWN, space.REMOTE, space.SHARED + 64), ((1, 1), (2, 1), (2, 2))
    ):
        atomic = [r_type(isa.ATOMIC, 0, Q, P, Q)] * (size == 2)
        for word in (i_type(isa.LOAD, size, Q, P, 0), s_type(isa.STORE, size, P, Q), *atomic):
            yield base + offset, word, Fault.MISALIGNED, base + offset, None
    for op, word in ACCESSES.items():
        for address in NOWHERE:
            yield address, word, Fault.BAD_ADDRESS, address, None
        for address in BEYOND + CONSTANT * (op != Op.LOAD):
            yield address, word, Fault.BAD_ADDRESS, address, None if op == Op.LOAD else op
        if op != Op.STORE:
            yield addresses.CONTROL + 28, word, Fault.BAD_ADDRESS, addresses.CONTROL + 28, op
    for op, address in product(range(Op.ALLOCATE), (0, addresses.window(NO_CORE), space.SHARED + NO_CORE)):
        yield address, s_type(isa.SCHEDULE, op, P, Q), Fault.BAD_SLOT, address, None
    for address in (0, addresses.GLOBAL + 2, addresses.GLOBAL - 4, space.SHARED, space.OWN):
        yield address - 8, i_type(isa.JALR, 0, Q, P, 8), Fault.BAD_JUMP, address, None
    for address in (space.OWN - 16, PAST_SCRATCHPAD, space.REMOTE):
        yield address + 32, isa.addi(SP, P, -32), Fault.STACK_OVERFLOW, address, None
    yield space.STACK_TOP + 4, r_type(isa.OP, 0, SP, SP, P, 0x20), Fault.STACK_OVERFLOW, space.OWN - 4, None
    for cause in (Fault.NONE, Fault.DONE_TWICE, Fault.ASSERTION, Fault.PRINTED_TOO_MUCH):
        yield cause, s_type(isa.SERVICE, isa.FAIL, P, P, 100), cause or Fault.ABORT, cause + 100, None
    yield 0, i_type(isa.SERVICE, isa.ALLOCATE, Q, 0, 0), Fault.FRAMES_EXHAUSTED, None, Op.ALLOCATE


def faulty_task(tile, pointer, word, cause, detail, stray):
    """The store that follows a bad address may land, so only the other faults get one there."""
    delays = [isa.sw(P, SP, -8), r_type(isa.OP, 0, Q, P, P, 1), r_type(isa.OP_FP, 0, Q, P, P), isa.NOP]
    words = [isa.addi(Q, SP, 1), *li(P, pointer), *random.choices(delays, k=random.randint(0, 2)), word]
    is_late = cause in (Fault.BAD_ADDRESS, Fault.BAD_SLOT, Fault.FRAMES_EXHAUSTED)
    harmful = [s_type(isa.SCHEDULE, op, isa.A0, 0, 16) for op in (Op.SIGNAL, Op.END)]
    harmful += [s_type(isa.SERVICE, isa.SHIELD, 0, 0, 1), r_type(isa.OP, 4, Q, P, P, 1), 0, isa.jal(0, 64)]
    store = isa.sw(P, SP, -4)
    following = [random.choice(harmful) if is_late or chance(0.3) else store, store, *harmful]
    code = tile.place(words + following, aligned=chance(0.7))
    return Task(code, code + 4 * (len(words) - 1), (cause, detail), stray, cells=0)


def sound_task(tile):
    writer = Writer(registers=4)
    return Task(tile.place(writer.prologue() + writer.body(4) + writer.ending()))


async def run_faults(dut, cases):
    tile, tasks = await start(dut), []
    for case in cases:
        tasks.append(faulty_task(tile, *case))
        tasks += [sound_task(tile)] if chance(0.08) else []
    random.shuffle(tasks)
    await tile.run(tasks)
    assert tile.reached["killed: halted"] == tile.reached["abandoned"] == len(cases)


@cocotb.test()
async def halts_on_each_illegal_encoding(dut):
    words = [word for _ in range(EFFORT) for word in illegal_words()]
    await run_faults(dut, [(0, word, Fault.ILLEGAL_INSTRUCTION, None, None) for word in words])


@cocotb.test()
async def halts_on_each_fault(dut):
    await run_faults(dut, list(faults()) * EFFORT)


@cocotb.test()
async def can_be_killed_in_each_cycle_before_a_fault(dut):
    tile, tasks = await start(dut), []
    cases = list(faults())
    for case in random.sample(cases, min(12 * EFFORT, len(cases))):
        task = faulty_task(tile, *case)
        tasks += [task, *(Task(**vars(task) | {"killed_at": age}) for age in range(1, 13))]
    await tile.run(tasks, calm=True)
    require(tile.reached, "killed: halted", "killed: asking")


@cocotb.test()
async def stays_halted_when_it_faults_behind_a_shield(dut):
    """The task may hold a lock, so only a reset is safe."""
    tile = await start(dut)
    code = tile.place([s_type(isa.SERVICE, isa.SHIELD, 0, 0, 1), 0])
    with pytest.raises(AssertionError, match="makes no progress"):
        await tile.run([Task(code, code + 4, (Fault.ILLEGAL_INSTRUCTION, None))], calm=True, patience=150)
    require(tile.reached, "killed: halted", "killed: shielded")
    assert tile.ports["running"] and not tile.reached["abandoned"]
