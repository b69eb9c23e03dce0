"""Section buffers in random calls, with conflicts, evictions, tiles and refused lines."""

import random

import cocotb

from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.accelerators.backing import Access, random_length, random_write
from tests.hdl.accelerators.designs import BUFFERS, LARGE_BUFFERS
from tests.hdl.accelerators.engines import Datapath
from tests.hdl.harness import chance
from tests.hdl.ports import EFFORT, lengthy, require

DESIGNS = BUFFERS | LARGE_BUFFERS


def random_section(geometry, fits):
    grain, start = geometry.grain, random.getrandbits(31) & -geometry.grain
    room = geometry.size - start % LINE_BYTES if fits else random.choice([2, 8, 1 << 14]) * geometry.size
    span = random.choice([room, room, random.randint(grain, room), random.randint(grain, 100)]) & -grain
    if chance(0.6):
        return {"start": start, "span": span, "run": span, "stride": random.choice([0, span])}
    run = min(span, random.randint(grain, 150) & -grain)
    stride = random.choice([run + random.randint(0, 200) & -grain, 256, geometry.size])
    return {"start": start, "span": (span - run) // stride * stride + run, "run": run, "stride": stride}


def random_steps(geometry, section, origin):
    """Ports stream, stay put, or jump among a few places, some of which are a buffer's size apart."""
    grain, span, run = geometry.grain, section["span"], section["run"]
    stride = section["stride"] or span
    first = random.randrange(span)
    spots = [
        random.choice(
            [first + n * (geometry.size - random.choice([0, 4 * LINE_BYTES])), random.randrange(span)]
        )
        for n in range(random.choice([1, 2, 5]))
    ]
    cursors = [random.choice(spots) for _ in range(geometry.readers + geometry.written)]
    jumps, rate = random.choice([0, 0.05, 0.5]), random.choice([0.5, 1])

    def access(port):
        if chance(jumps):
            cursors[port] = random.choice([*spots, *cursors]) + random.randint(-20, 20)
        row, column = divmod(cursors[port] % span & -grain, stride)
        column %= run
        length = min(random_length(geometry), run - column)
        cursors[port] += random.choice([0, length, length])
        address = origin + row * stride + column
        return (
            random_write(geometry, address, length) if port == geometry.readers else Access(address, length)
        )

    count = random.choice([0, 2, 40, 40, 80])
    return [[access(port) if chance(rate) else None for port in range(len(cursors))] for _ in range(count)]


@cocotb.test()
@cocotb.parametrize(name=[name for name in DESIGNS if hasattr(cocotb.top, f"{name}__stall")])
async def calls_read_and_write_the_right_bytes(dut, name):
    geometry, options = DESIGNS[name]
    fits, bounded = options["fits"], options["bounded"]
    datapath = await Datapath(dut, name, geometry).start(dut)
    cases = ["reads.0 spans", "refused", *["fetched again"] * (not fits and geometry.size < 2048)]
    if geometry.written:
        cases += ["write spans", "just settled", *["early write"] * (not fits)]

    for number in range(200 * EFFORT):
        reached = datapath.reached + datapath.memory.reached
        if number >= lengthy(12) and all(reached[case] for case in cases):
            break
        datapath.memory.vary()
        datapath.rate = random.choice([0.5, 1, 1])
        if not chance(0.2) or not number:
            section = random_section(geometry, fits)
        steps = random_steps(geometry, section, section["start"] % (LINE_BYTES if bounded else 1 << 32))
        opens = bounded and (steps or chance(0.5))
        await datapath.call(steps, section if opens else None, delay=random.choice([0, 0, 3, 30]))
    require(reached, *cases)
