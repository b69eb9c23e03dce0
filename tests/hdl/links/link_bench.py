"""Two ends of a link, on clocks of their own, with a wire between them that flips bits."""

import random
from collections import Counter
from math import ceil

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, Timer, gather, with_timeout

from demac_hdl.links.link import LEVELS, RETRIES
from demac_hdl.links.wire import STRIKES
from demac_runtime.fpga.packets import LINK_WORD_BITS, PACKET_WORDS
from tests.hdl.links import ends
from tests.hdl.links.rigs import SILENCE
from tests.hdl.ports import EFFORT, Ports, require

PAIRS = {"wide": 4, "narrow": 2}
PERIOD = 20_000


class End:
    """`period` is its clock's, in picoseconds. `seen` counts what happens at both ends."""

    def __init__(self, dut, pair, name, period, seen):
        self.ports, self.period, self.lanes = Ports(dut, f"{pair}.{name}"), period, PAIRS[pair]
        self.clock, self._seen = self.ports.handle("clock"), seen
        self.ports.set(reset=1, noise=0, muted=0, level=0)
        for path in ("writer.write", "writer.commit", "writer.abort", "reader.release"):
            self.ports[f"port.{path}"] = 0

    async def start(self):
        await Timer(random.randrange(1, self.period), "ps")
        Clock(self.clock, self.period, "ps", impl="gpi").start()
        await self.reset()
        for name in ("retries", "damaged"):
            cocotb.start_soon(self._count(name, RisingEdge(self.ports.handle(name))))
        cocotb.start_soon(self._count("down", FallingEdge(self.ports.handle("port.up"))))

    async def reset(self):
        self.ports["reset"] = 1
        await self.rest(3)
        self.ports["reset"] = 0

    def rest(self, cycles):
        return Timer(ceil(cycles * self.period), "ps")

    def words(self, count):
        return self.rest(count * LINK_WORD_BITS // self.lanes)

    async def spoil(self, errors):
        while True:
            await self.rest(0.01 + random.expovariate(errors * self.lanes))
            await RisingEdge(self.clock)
            self.ports["noise"] = 1 << random.randrange(self.lanes)
            await RisingEdge(self.clock)
            self.ports["noise"] = 0

    async def send(self, packets, stalls):
        for packet in packets:
            if random.random() < stalls:
                await self.words(random.randint(1, 60))
            self._seen["no room"] += not self.ports["port.writer.room"]
            await ends.write(self.ports, "port.writer", self.clock, packet)

    async def expect(self, packets, stalls):
        for number, packet in enumerate(packets):
            if random.random() < stalls:
                await self.words(random.randint(1, 200))
            assert await ends.read(self.ports, "port.reader", self.clock) == packet, f"packet {number}"

    async def _count(self, name, edge):
        while True:
            await edge
            self._seen[name] += 1


async def connected(dut, pair, ratio=1.0):
    seen = Counter()
    a, b = End(dut, pair, "a", PERIOD, seen), End(dut, pair, "b", 2 * round(PERIOD * ratio / 2), seen)
    await gather(a.start(), b.start())
    await come_up(a, b)
    return a, b, seen


async def come_up(a, b):
    for _ in range(200):
        await a.words(8)
        if a.ports["port.up"] and b.ports["port.up"]:
            return
    raise AssertionError("the link does not come up")


async def exchange(a, b, count, stalls=0.0):
    """So many packets each way, and then no more."""
    lengths = [1, 2, PACKET_WORDS, *range(1, PACKET_WORDS + 1)]
    there, back = (
        [
            [random.choice((0, 2**32 - 1, random.getrandbits(32))) for _ in range(random.choice(lengths))]
            for _ in range(count)
        ]
        for _ in range(2)
    )
    work = gather(
        a.send(there, stalls), b.expect(there, stalls), b.send(back, stalls), a.expect(back, stalls)
    )
    await with_timeout(work, count * 10_000 * max(a.period, b.period), "ps")
    await a.words(100)
    assert not a.ports["port.reader.has"] and not b.ports["port.reader.has"], "a packet came twice"


@cocotb.test()
@cocotb.parametrize(
    (
        ("pair", "ratio", "errors", "stalls"),
        [
            ("wide", 1.0001, 1e-3, 0),
            ("wide", 0.93, 1e-3, 0.2),
            ("wide", 1.9, 3e-4, 0.1),
            ("narrow", 1.02, 1e-3, 0.1),
        ],
    )
)
async def everything_arrives_once_and_in_order(dut, pair, ratio, errors, stalls):
    a, b, seen = await connected(dut, pair, ratio)
    for end in (a, b):
        cocotb.start_soon(end.spoil(errors))

    await exchange(a, b, 40 * EFFORT, stalls)

    require(seen, "damaged", "retries", "no room")
    assert not seen["down"]


@cocotb.test()
async def a_sound_wire_is_kept_full(dut):
    a, b, seen = await connected(dut, "wide", 1.0002)
    packets, start = [[number] * PACKET_WORDS for number in range(30)], cocotb.simtime.get_sim_time("ps")

    await gather(a.send(packets, 0), b.expect(packets, 0), b.send(packets, 0), a.expect(packets, 0))

    words = (cocotb.simtime.get_sim_time("ps") - start) / PERIOD / 9
    assert words < (len(packets) + 1) * (PACKET_WORDS + 1) and not seen["retries"]


@cocotb.test()
async def a_receiver_that_stalls_for_long_keeps_its_link(dut):
    a, b, seen = await connected(dut, "wide")
    packets = [[number] for number in range(12)]
    sending = cocotb.start_soon(a.send(packets, 0))

    await a.words(3 * SILENCE)
    assert not sending.done()
    await with_timeout(b.expect(packets, 0), 2000 * PERIOD, "ps")

    assert not seen["retries"] and not seen["down"]


@cocotb.test()
async def lost_clock_edges_are_retrained_and_lose_nothing(dut):
    a, b, seen = await connected(dut, "wide", 0.999)
    traffic = cocotb.start_soon(exchange(a, b, 30))

    for lost in (1, 8, 4):
        await a.words(8 * STRIKES + 100)
        await RisingEdge(a.clock)
        a.ports["muted"] = 1
        await a.rest(lost)
        a.ports["muted"] = 0

    await traffic
    require(seen, "damaged", "retries")
    assert not seen["down"]


@cocotb.test()
@cocotb.parametrize(mishap=["unplugged", "reset"])
async def both_ends_go_down_and_start_afresh(dut, mishap):
    a, b, seen = await connected(dut, "wide", 1.01)
    await exchange(a, b, 3)
    await a.send([[1], [2]], 0)  # nobody reads these

    if mishap == "reset":
        await a.words(20)
        await a.reset()
    else:
        a.ports["muted"] = 1
        await a.words(SILENCE + 20)
        assert not a.ports["port.up"] and not b.ports["port.up"]
        a.ports["muted"] = 0
    await come_up(a, b)

    assert seen["down"] == 2
    await exchange(a, b, 10)


@cocotb.test()
async def a_link_that_never_gets_a_packet_through_goes_down(dut):
    a, _, seen = await connected(dut, "wide")
    cocotb.start_soon(a.spoil(0.02))  # half of the idle frames are sound, and no long one

    await a.send([[0] * PACKET_WORDS], 0)
    await with_timeout(FallingEdge(a.ports.handle("port.up")), 9 * 100 * RETRIES * PERIOD, "ps")

    assert seen["retries"] == RETRIES


@cocotb.test()
async def each_end_sees_the_level_of_the_other(dut):
    a, b, _ = await connected(dut, "wide")
    for level in range(LEVELS):
        a.ports["level"], b.ports["level"] = level, LEVELS - 1 - level
        await a.words(4)
        assert (b.ports["their_level"], a.ports["their_level"]) == (level, LEVELS - 1 - level)
