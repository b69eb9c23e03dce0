"""Routing against the address map, at and around every edge of it."""

import random
from collections import Counter
from itertools import product

import cocotb
from cocotb.triggers import Timer

from demac_hdl.config import Config
from demac_hdl.layouts import LIMITS
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import CONTROL_STOP, LINE_BYTES, MEMORY_STOP
from tests.hdl.harness import packed
from tests.hdl.ports import EFFORT, Ports, require

ROUTERS = {
    "small_router": Config(cores=1, scratchpad=1024),
    "odd_router": Config(cores=5),
    "large_router": Config(cores=16, scratchpad=1 << 19),
}


def is_in_scratchpad(config, address, core):
    return 0 <= address - addresses.scratchpad(core) < config.scratchpad


def stop_of(config, address, scheduling):
    owner = addresses.owner(address)
    if 0 <= address - addresses.CONTROL < 32:
        return CONTROL_STOP
    if owner >= config.cores and (scheduling or address >= addresses.WINDOWS):
        return None
    if addresses.global_offset(address) is not None:
        return owner if scheduling else MEMORY_STOP
    return owner if is_in_scratchpad(config, address, owner) else None


def places(config):
    edges = [0, addresses.CONTROL, addresses.CONTROL + 32, addresses.GLOBAL, addresses.GLOBAL + config.cores]
    for core in range(16):
        edges += [
            addresses.window(core),
            addresses.scratchpad(core),
            addresses.scratchpad(core) + config.scratchpad,
        ]
    yield from ((edge + step) % (1 << 32) for edge in edges for step in (-1, 0))
    yield from (edge ^ 1 << bit for edge in (addresses.CONTROL, addresses.scratchpad(0)) for bit in range(32))
    yield from (random.getrandbits(32) for _ in range(200 * EFFORT))


@cocotb.test()
async def sends_each_address_to_its_stop(dut):
    reached = Counter()
    for name, config in ROUTERS.items():
        ports = Ports(dut, name)
        for address, scheduling in product(places(config), (0, 1)):
            core, writes = (
                random.choice([addresses.owner(address), random.randrange(16)]),
                random.randrange(2),
            )
            offset = addresses.global_offset(address)
            line = (offset or 0) // LINE_BYTES
            lines, constant = (min(max(0, line + random.randint(-1, 2)), (1 << 24) - 1) for _ in range(2))
            ports.set(address=address, scheduling=scheduling, core=core, writes=writes)
            ports["limits"] = packed(LIMITS, lines=lines, constant_lines=constant)
            await Timer(1, "ns")

            stop = stop_of(config, address, scheduling)
            assert (ports["stop"] if ports["valid"] else None) == stop, f"{name}: {address:#x}"
            assert ports["own"] == is_in_scratchpad(config, address, core)
            if offset is not None:
                assert ports["offset"] == offset
                assert ports["out_of_bounds"] == (line not in range(constant * writes, lines))
            reached[stop] += 1
    require(reached, None, CONTROL_STOP, MEMORY_STOP, *range(16))
