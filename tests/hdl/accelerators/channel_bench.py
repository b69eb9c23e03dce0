"""A channel between a producer that leaves holes and a consumer that may be ahead or far behind."""

import random
from collections import deque

import cocotb

from demac_hdl.accelerators.interface import ACCESS, LINES_IN_FLIGHT, SECTION
from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.accelerators.backing import REFUSED, Backing, Bytes, masked
from tests.hdl.accelerators.designs import CHANNEL_SIZE
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Source, decode, lengthy, require, reset

START = 0x4000_0000


def random_words(addresses):
    """Rising bytes, as words that may come in pieces."""
    words = []
    for at in addresses:
        if not words or words[-1]["address"] != at & -4 or chance(0.05):
            words.append({"address": at & -4, "data": random.getrandbits(32), "mask": 0, "write": 1})
        words[-1]["mask"] |= 1 << at % 4
    return words


class Surroundings:
    def __init__(self, dut):
        self.ports = Ports(dut, "channel")
        self.memory = Backing(self.ports, self._on_access)
        self.consumer = Source(self.ports, "consumer.access", self._on_request)
        self.reached, self.rate, self._beats = self.memory.reached, 1, deque()

    async def call(self, bench, addresses, section, lines, *, delay=0):
        """Gives the lines that were read from memory."""
        self.memory.bytes, self._words, self._section = Bytes(), deque(random_words(addresses)), section
        self._written, self._forwarded, self._direct, self.times = set(), [], 0, []
        self._addresses, self._lines, self._delay, self._now = set(addresses), deque(lines), delay, 0
        await bench.step()
        await bench.until(lambda: not self._lines and self.consumer.item is None and not self._beats, 20_000)
        assert self._direct + len(self._forwarded) == len(lines)
        self.reached.update(direct=self._direct)
        return self._forwarded

    def drive(self):
        ports, first, section = self.ports, self._now == 0, self._section
        ports.set(clear=first, ended=not self._words and not first)
        opens = section and self._now == max(1, self._delay)
        ports.offer("open", packed(SECTION, start=section.start, span=len(section)) if opens else None)
        self._word = self._words.popleft() if self._words and not first and chance(self.rate) else None
        ports.offer("written", self._word and packed(ACCESS, **self._word))
        asks = self._lines and self._now > self._delay and len(self._beats) <= 8 * (LINES_IN_FLIGHT - 1)
        if asks and self.consumer.item is None:
            self.consumer.item = packed(ACCESS, address=self._lines.popleft(), optional=chance(0.5))
        self.consumer.drive()
        self.memory.drive()
        self._now += 1

    def sample(self):
        assert self.ports["empty"] == (not self._beats)
        self._direct += self.ports["direct"]
        self.memory.sample()
        if (beat := self.ports.offered("consumer.beat")) is not None:
            self._check(beat, *self._beats.popleft())
        self.consumer.sample()
        if word := self._word:
            changes = masked(word["address"], word["data"], word["mask"])
            self.memory.bytes.update(changes)
            self._written.update(changes)

    def _check(self, beat, address, optional):
        self.times.append(self._now)
        if beat & REFUSED:
            assert optional
            return
        for at, byte in masked(address, beat, 0xFF).items():
            assert at in self._written or at not in self._addresses, "the producer has not got there"
            assert byte == self.memory.bytes[at] or (self._section and at not in self._section)

    def _on_request(self, payload):
        request = decode(ACCESS, payload)
        self._beats.extend((request.address + at, request.optional) for at in range(0, LINE_BYTES, 8))
        self.reached["early"] += request.address in self._addresses - self._written

    def _on_access(self, access):
        assert not access.write
        self._forwarded.append(access.address)
        wanted = [
            at for at in range(access.address, access.address + LINE_BYTES) if at in (self._section or [at])
        ]
        self.reached["overwritten" if self._addresses.issuperset(wanted) else "hole"] += 1


def lines_of(section):
    return list(range(section.start & -LINE_BYTES, section.stop, LINE_BYTES))


@cocotb.test()
async def the_consumer_reads_what_the_producer_wrote(dut):
    surroundings = Surroundings(dut)
    bench = await reset(dut, surroundings)
    for _ in range(lengthy(20)):
        surroundings.memory.vary()
        surroundings.rate = random.choice([0.5, 1, 1])
        start = START + random.choice([0, random.randrange(100)])
        section = range(start, start + random.choice([3, 100, 3 * CHANNEL_SIZE, 3 * CHANNEL_SIZE]))
        addresses, at, holes = [], start + random.choice([0, 0, -9, 5]), random.choice([0, 0.01, 0.01])
        while at < section.stop + 3:
            addresses.append(at)
            at += random.choice([2, 3, 70, CHANNEL_SIZE - 50]) if chance(holes) else 1
        lines = [line for line in lines_of(section) for _ in range(random.choice([1, 1, 4]))]
        if chance(0.2):
            random.shuffle(lines)
        opened = section if chance(0.8) else None
        await surroundings.call(bench, addresses, opened, lines, delay=random.choice([0, 0, 60, 150]))
    require(surroundings.reached, "direct", "early", "hole", "overwritten", "refused")


@cocotb.test()
async def a_line_survives_a_producer_that_jumps_onto_it_at_any_time(dut):
    surroundings = Surroundings(dut)
    bench = await reset(dut, surroundings)
    addresses = [*range(START, START + 96), *range(START + CHANNEL_SIZE + 32, START + CHANNEL_SIZE + 64)]
    for delay in range(14, 30):
        section, lines = range(START, addresses[-1] + 1), [START, START + CHANNEL_SIZE]
        await surroundings.call(bench, addresses, section, lines, delay=delay)
        await surroundings.call(bench, [*range(START, START + 400)], None, lines, delay=delay + 44)
    require(surroundings.reached, "direct", "overwritten")


@cocotb.test()
async def a_consumer_that_keeps_up_reads_only_holes_from_memory(dut):
    surroundings = Surroundings(dut)
    bench = await reset(dut, surroundings)
    section = range(START + 5, START + 3 * CHANNEL_SIZE + 9)

    forwarded = await surroundings.call(
        bench, [at for at in section if at != START + 130], section, lines_of(section)
    )

    assert forwarded == [START + 128]


@cocotb.test()
async def a_full_ring_is_read_at_a_beat_a_cycle(dut):
    surroundings = Surroundings(dut)
    bench = await reset(dut, surroundings)
    section = range(START, START + CHANNEL_SIZE)

    assert await surroundings.call(bench, section, section, lines_of(section), delay=90) == []
    assert surroundings.times == list(range(90 + 5, 90 + 5 + CHANNEL_SIZE // 8))


@cocotb.test()
async def a_line_of_the_call_before_is_not_served(dut):
    surroundings = Surroundings(dut)
    bench = await reset(dut, surroundings)
    section = range(START, START + 2 * LINE_BYTES)
    await surroundings.call(bench, section, section, lines_of(section))

    assert await surroundings.call(bench, section[LINE_BYTES:], section, lines_of(section)) == [START]
