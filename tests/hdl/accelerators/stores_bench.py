"""Store queues against the bytes that were written, and their order."""

import random

import cocotb

from tests.hdl.accelerators.backing import Access, masked, random_length, random_write
from tests.hdl.accelerators.designs import QUEUES
from tests.hdl.accelerators.engines import Datapath
from tests.hdl.harness import chance
from tests.hdl.ports import EFFORT, require


def words(writes):
    """What memory is to get: consecutive parts of a word are joined until it is whole."""
    result = []
    for write in writes:
        changes = masked(write.address, write.data, write.mask)
        for word in sorted({at // 4 for at in changes}):
            if not result or min(result[-1]) // 4 != word or len(result[-1]) == 4:
                result.append({})
            result[-1] |= {at: byte for at, byte in changes.items() if at // 4 == word}
    return result


@cocotb.test()
@cocotb.parametrize(name=list(QUEUES))
async def masked_bytes_reach_memory_in_order(dut, name):
    geometry = QUEUES[name]
    datapath = await Datapath(dut, name, geometry).start(dut)
    for number in range(100 * EFFORT):
        if number >= 8 * EFFORT and datapath.reached["full"]:
            break
        datapath.memory.vary()
        datapath.rate, address, writes = random.choice([0.5, 1, 1]), random.getrandbits(31) + 4096, []
        for _ in range(random.choice([0, 1, 60, 60])):
            writes.append(random_write(geometry, address & -geometry.grain, random_length(geometry)))
            address += random.choice([writes[-1].length, random.randint(-9, 9)])

        log = await datapath.call([[each] for write in writes for each in [None] * chance(0.1) + [write]])

        assert [changes for _, changes in log.words] == words(writes)
        datapath.reached["full"] += bool(log.stalls)
    require(datapath.reached, "full", *["partial word"] * (geometry.grain < 4))


@cocotb.test()
@cocotb.parametrize(
    (("name", "start", "period"), [("bytes", 0, 4), ("halves", 0, 1), ("words", 4, 1)]),
)
async def a_stream_goes_at_full_speed(dut, name, start, period):
    width = QUEUES[name].width
    datapath = await Datapath(dut, name, QUEUES[name]).start(dut)

    log = await datapath.call([[Access(start + n * width, width, n, (1 << width) - 1)] for n in range(48)])

    cycles = [cycle for cycle, _ in log.words]
    assert cycles == list(range(cycles[0], cycles[0] + 48 * width // 4 * period, period))
