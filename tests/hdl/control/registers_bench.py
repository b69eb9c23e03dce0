"""Every register of the map, through cocotbext-axi's master with pauses on every channel."""

import random

import cocotb
from cocotb.triggers import gather

from demac_hdl.control.lite import READ_DELAY
from demac_hdl.layouts import SETTINGS
from demac_hdl.scheduler.pool import SPACE
from demac_hdl.tile import SUMMARY
from demac_runtime.fpga import registers
from demac_runtime.fpga.records import LINE_BYTES, POOL_STOP, RUNS
from demac_runtime.fpga.registers import STATUS, Register
from tests.hdl.control.host import BUILD_ID, report, start
from tests.hdl.control.services_bench import CONFIG
from tests.hdl.harness import chance, packed
from tests.hdl.ports import EFFORT

KEPT = {
    Register.ENABLE: 1,
    Register.MEMORY_BASE_LOW: 0xFFFF_F000,
    Register.MEMORY_SIZE: 0x7FFF_FFC0,
    Register.WRITABLE: 0x3FFF_FFC0,
    **dict.fromkeys((Register.CELL, Register.STACK_TOP, Register.CELLS_START), 0xF_FFF0),
    **dict.fromkeys((Register.POOL_START, Register.POOL_END), 0x3FFF_FFF8),
    **dict.fromkeys((Register.FRAMES_NEXT, Register.FRAMES_END), 0x3FFF_FFF0),
    **dict.fromkeys((Register.WATCH, Register.KILL), 0xFFFF),
    **dict.fromkeys(
        (Register.MEMORY_BASE_HIGH, Register.REQUEST_ADDRESS, Register.REQUEST_DATA), 0xFFFF_FFFF
    ),
}
"""The bits that each setting keeps."""

SHAPE = {"cores": 3, "scratchpad_bits": 11, "queue_bits": 3, "cache_bits": 9, "floating": 1, "scheduled": 1}
CONSTANTS = {
    Register.IDENTITY: registers.IDENTITY,
    Register.VERSION: registers.VERSION,
    Register.BUILD_ID: BUILD_ID,
    Register.SHAPE: registers.SHAPE.pack(**SHAPE),
}
STEADY = [register for register in Register if register is not Register.CYCLES_LOW]
CORE_BLOCKS = range(registers.CORES, registers.core_base(CONFIG.cores))


def unmapped():
    """Holes between registers, and addresses that are one bit away from a register or a core's."""
    offsets = [register.value.offset for register in Register]
    near = [random.choice([*offsets, registers.STAMPS]) ^ 1 << bit for bit in range(9, 14) for _ in range(3)]
    holes = [offset for offset in range(0, registers.STAMPS, 4) if offset not in offsets]
    return holes + near + [registers.CORES - 4, *map(registers.core_base, range(CONFIG.cores, 16))]


def check_outputs(ports, held):
    limits = {"lines": held[Register.MEMORY_SIZE], "constant_lines": held[Register.WRITABLE]}
    settings = {name: held[Register[name.upper()]] for name in ("cell", "cells_start", "stack_top")}
    space = {name: held[Register[name.upper().replace("TASKS", "POOL")]] for name in SPACE.members}
    limits = {name: size // LINE_BYTES for name, size in limits.items()}
    assert (ports["settings"], ports["space"]) == (
        packed(SETTINGS, **settings, limits=limits),
        packed(SPACE, **space),
    )
    assert ports["memory_base"] == held[Register.MEMORY_BASE_HIGH] << 32 | held[Register.MEMORY_BASE_LOW]
    assert (ports["killed"], ports["disabled"]) == (held[Register.KILL], 1 - held[Register.ENABLE])


@cocotb.test()
async def keeps_its_settings_and_ignores_all_other_writes(dut):
    assert {*KEPT, Register.REQUEST} == {register for register in Register if register.value.access == "rw"}
    host, held = await start(dut), dict.fromkeys(STEADY, 0) | CONSTANTS

    async def check():
        assert {register: await host.read(register) for register in STEADY} == held
        check_outputs(host.ports, held)

    await check()
    for word in (0xFFFF_FFFF, 0, *[None] * 2 * EFFORT):
        for register in random.sample(list(KEPT), len(KEPT)):
            value = random.getrandbits(32) if word is None else word
            await host.write(register, value)
            held[register] = value & KEPT[register]
        await check()

    await host.write(Register.ENABLE, 1)
    held[Register.ENABLE] = 1
    read_only = [register for register in Register if register.value.access == "r"]
    for place in (*read_only, *unmapped(), *(registers.CORES + each.value.offset for each in Register)):
        await host.write(place, random.getrandbits(32))
    for register in list(Register) * 2:
        await host.write_part(register)
    await check()
    assert not host.seen["forget"]


@cocotb.test()
async def reads_each_cores_block_and_zero_from_unmapped_addresses(dut):
    host = await start(dut)
    for register in KEPT:
        await host.write(register, 0xFFFF_FFFF)
    for address in (CORE_BLOCKS[0], CORE_BLOCKS[-4], *random.sample(CORE_BLOCKS[::4], 40)):
        core, offset = divmod(address - registers.CORES, registers.CORE_STRIDE)
        assert await host.read(address) == report(core, offset // 4)
    assert not [address for address in unmapped() if await host.read(address)]


@cocotb.test()
async def serves_reads_and_writes_in_turn_and_in_a_fixed_time(dut):
    host = await start(dut, pauses=0)
    reads = [cocotb.start_soon(host.read(Register.REQUEST_DATA)) for _ in range(12)]
    writes = [cocotb.start_soon(host.write(Register.REQUEST_DATA, number)) for number in range(1, 13)]
    await gather(*reads, *writes)
    assert [read.result() for read in reads] == list(range(1, 13))
    assert host.seen["cycles"] <= 12 * (READ_DELAY + 7) + 8

    first, second = await gather(host.read(Register.CYCLES_LOW), host.read(Register.CYCLES_LOW))
    assert second - first == READ_DELAY + 4 and 0 < host.seen["cycles"] - second < 8


@cocotb.test()
async def shows_the_machines_state_and_interrupts_for_it(dut):
    host, causes = await start(dut), set()
    await host.write(Register.ENABLE, 1)
    for _ in range(30 * EFFORT):
        runs = [random.getrandbits(RUNS) & random.getrandbits(RUNS) for _ in range(CONFIG.cores)]
        active, offering = runs[0] | runs[1] | runs[2], random.getrandbits(POOL_STOP + 1)
        faulted, working = random.getrandbits(CONFIG.cores) * chance(0.3), random.getrandbits(CONFIG.cores)
        watched, overflow, busy = active & random.getrandbits(RUNS), chance(0.3), chance(0.5)
        watched |= chance(0.5) << random.randrange(RUNS)
        for core, own in enumerate(runs):
            summary = packed(SUMMARY, active=own, faulted=faulted >> core, working=working >> core)
            host.ports[f"summaries.{core}"] = summary
        host.ports.set(offering=offering, pool_overflow=overflow, memory_busy=busy)
        await host.write(Register.WATCH, watched)
        shown = {
            Register.ACTIVE: active,
            Register.FAULTED: faulted,
            Register.WORKING: working | offering & 1 << POOL_STOP,
            Register.OFFERING: offering,
            Register.STATUS: STATUS.pack(memory_busy=busy, pool_overflow=overflow),
        }
        assert {register: await host.read(register) for register in shown} == shown
        assert host.ports["interrupt"] == bool(watched & ~active or faulted or overflow)
        causes.add(bool(watched & ~active) + 2 * bool(faulted) + 4 * overflow)
    assert len(causes & {0, 1, 2, 4}) > 2


@cocotb.test()
async def remembers_a_bus_error_until_it_is_disabled(dut):
    host = await start(dut)
    await host.write(Register.ENABLE, 1)
    await host.pulse(bus_error=1)
    for _ in range(2):
        assert await host.read(Register.STATUS) == STATUS.pack(bus_error=1) and host.ports["interrupt"]
    await host.write(Register.ENABLE, 0)
    assert await host.read(Register.STATUS) == 0 and not host.ports["interrupt"]


@cocotb.test()
async def forgets_once_for_each_write_and_moves_past_fresh_frames(dut):
    host = await start(dut)
    await host.write(Register.CELL, 48)
    await host.write(Register.FRAMES_NEXT, 0xFFE0)
    for count in range(1, 4):
        await host.write(Register.FORGET, count - 1)
        await host.pulse(takes_fresh=1)
        assert (host.seen["forget"], await host.read(Register.FRAMES_NEXT)) == (count, 0xFFE0 + 48 * count)
