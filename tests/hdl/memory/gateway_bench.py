"""The gateway against cocotbext-axi's slave, with pauses on every channel, slow writes and errors."""

import random
from collections import Counter, deque
from types import SimpleNamespace

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiResp, AxiSlave

from demac_hdl.layouts import LIMITS, POSTED_STORES, REPLY, REQUEST
from demac_hdl.scheduler.frame_memory import POSTED_WRITES
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, Op
from tests.hdl import buses
from tests.hdl.harness import Bench, chance, packed
from tests.hdl.memory.cache_bench import alias
from tests.hdl.memory.small_blocks_bench import CONFIG
from tests.hdl.memory.words import ATOMICS, Words
from tests.hdl.ports import EFFORT, RATES, Ports, Sink, decode, require, shuffle_rates

READS = (Op.LOAD, Op.LINE, Op.CODE)
OPS = (*READS, Op.STORE, *ATOMICS, Op.FLUSH)
WRITABLE, SIZE, GUARD = 0x1000 - LINE_BYTES, 0x3000 + LINE_BYTES, 0x1000
GUARDED = range(-GUARD, SIZE + GUARD, 4)
BROKEN = range(0x2800, 0x2800 + LINE_BYTES)
"""The slave answers with an error here, reads zero and writes nothing."""
EDGES = (0, WRITABLE - LINE_BYTES, WRITABLE, 0x1000, 0x1FC0, 0x2000, 0x2FC0, 0x3000)
OUTSIDE = (SIZE, 1 << 26, (1 << addresses.GLOBAL_BITS) - LINE_BYTES)
OUTSTANDING = CONFIG.cores * (POSTED_STORES + POSTED_WRITES + 4) + POSTED_STORES + 2


class Ram:
    """The slave's target, with guard bytes on both sides. Writes are slow, so a read can overtake one."""

    def __init__(self, clock, base):
        self.start, self.bytes = base - GUARD, bytearray(random.randbytes(SIZE + 2 * GUARD))
        self.bytes[GUARD + BROKEN.start : GUARD + BROKEN.stop] = bytes(len(BROKEN))
        self._clock, self.delay = clock, 0

    def word(self, offset):
        return int.from_bytes(self.bytes[GUARD + offset : GUARD + offset + 4], "little")

    async def read(self, address, length):
        return bytes(self.bytes[self._slice(address, length)])

    async def write(self, address, data):
        if self.delay and chance(0.3):
            await ClockCycles(self._clock, random.randint(1, self.delay))
        self.bytes[self._slice(address, len(data))] = data

    def _slice(self, address, length):
        if address - self.start - GUARD in BROKEN:
            raise OSError
        return slice(address - self.start, address - self.start + length)


class Requesters:
    """Reads come from units 0 to 3, and all else from the others, since each kind is answered in order."""

    def __init__(self, dut):
        self.ports = ports = Ports(dut, "gateway")
        self._base = random.getrandbits(32) << 32 | random.choice([0x7FFF_F000, 0xFFFF_C000, 0x1234_F000])
        self.ram, self.words, self.reached = Ram(dut.clk, self._base), Words(), Counter()
        self.words.update({offset: self.ram.word(offset) for offset in GUARDED})
        self.network, self.script = Sink(ports, "target.reply", self._on_reply, steady=False), deque()
        self.rate, self.reads, self.others = 0, deque(), deque()
        self._writes, self._erred, self._ages = 0, False, deque([0, 0], 2)
        self.channels = {
            **{name: buses.Channel(ports, f"axi.{name}", "addr", "len") for name in ("aw", "ar")},
            **{name: buses.Channel(ports, f"axi.{name}", "resp") for name in ("b", "r")},
            "w": buses.Channel(ports, "axi.w", "data", "strb"),
        }
        limits = packed(LIMITS, lines=SIZE // LINE_BYTES, constant_lines=WRITABLE // LINE_BYTES)
        ports.set(base=self._base, limits=limits)

    def vary(self):
        self.rate, self.ram.delay = random.choice(RATES), random.choice([0, 0, 8])
        self._weights = [
            random.choice([0, 1, 1, 30 if op in (Op.STORE, Op.LOAD) else 2]) + 0.01 for op in OPS
        ]
        self._lines = random.sample(EDGES, 3) * 4 + [random.choice([BROKEN.start, *OUTSIDE])]
        self._words = random.sample(range(0, LINE_BYTES, 4), random.choice([2, 16]))
        shuffle_rates(self.network)

    def drive(self):
        request = None
        if len(self.reads) + len(self.others) < OUTSTANDING:
            if self.script:
                request = self._request(*self.script.popleft())
            elif chance(self.rate):
                offset = random.choice(self._lines) + random.choice(self._words)
                request = self._request(random.choices(OPS, self._weights)[0], offset)
        else:
            self.reached["all that may be outstanding"] += 1
        self.ports.offer("target.request", request)
        self.network.drive()

    def sample(self):
        ports, passed = self.ports, {name: channel.sample() for name, channel in self.channels.items()}
        for name, lowest in (("aw", WRITABLE), ("ar", 0)):
            if burst := passed[name]:
                assert lowest <= burst["addr"] - self._base <= SIZE - 8 * (burst["len"] + 1)
        assert ports["bus_error"] == self._erred
        errors = [(name, ports[f"axi.{name}resp"]) for name in ("b", "r") if ports[f"axi.{name}valid"]]
        self.reached.update(errors)
        self._erred = any(response != AxiResp.OKAY for _, response in errors)
        unfinished = self.channels["aw"].transfers - self.channels["b"].transfers
        self.reached["32 writes"] += unfinished == 32
        assert ports["busy"] or not all(self._ages), "it is idle with work to do"
        self.network.sample()
        self._ages.append(len(self.reads) + len(self.others) + unfinished)

    def _request(self, op, offset):
        core = random.randrange(CONFIG.cores)
        is_refused = op != Op.FLUSH and offset >= (WRITABLE if op == Op.CODE else SIZE)
        is_refused |= op not in (*READS, Op.FLUSH) and offset < WRITABLE
        op, data = self.words.choose_operand(op, 0 if is_refused else offset, core)
        if op == Op.COMPARE and is_refused:
            op = Op.SWAP
        sender = {"stop": core, "unit": random.randrange(4) + 4 * (op not in READS), "posted": chance(0.5)}
        job = SimpleNamespace(op=op, sender=sender, is_refused=is_refused, writes=self._writes)
        mask, line = random.randint(1, 15), offset & -LINE_BYTES
        self.reached[op, is_refused] += 1
        if op in READS:
            step = 8 if op == Op.LINE else 4
            job.beats = deque([offset] if op == Op.LOAD else range(line, line + LINE_BYTES, step))
            places = () if is_refused else range(line, line + LINE_BYTES, 4)
            job.allowed = {place: [self.words[place]] for place in places}
            self.reads.append(job)
        else:
            job.old = 0 if is_refused or op == Op.FLUSH else self._perform(op, offset, data, mask, core)
            self.others.append(job)
        address = alias(offset) + (random.randrange(4) if op in (Op.LOAD, Op.STORE) else 0)
        return packed(REQUEST, op=op, address=address, data=data, mask=mask, sender=sender)

    def _perform(self, op, offset, data, mask, core):
        """A read that is under way may see a later write."""
        old = self.words.perform(op, offset, data, mask, core)
        self._writes += op != Op.COMPARE
        if offset in BROKEN:
            self.words[offset] = 0
        for read in self.reads:
            read.allowed.get(offset, []).append(self.words[offset])
        return old

    def _on_reply(self, word):
        reply = decode(REPLY, word)
        job = self.reads[0] if reply.to["unit"] < 4 else self.others.popleft()
        assert (reply.to, reply.error) == (job.sender, job.is_refused)
        if job.op in READS:
            place = job.beats.popleft()
            has_pair = place % 8 == 0 and job.op != Op.CODE
            for offset, value in [(place, reply.low)] + [(place + 4, reply.high)] * has_pair:
                allowed = job.allowed.get(offset, [0])
                is_known = all(
                    any((value ^ each) >> s & 0xFF == 0 for each in allowed) for s in (0, 8, 16, 24)
                )
                assert is_known, f"{job.op.name} of {offset:#x} gave {value:#x}"
            if not job.beats:
                self.reads.popleft()
        elif job.op == Op.FLUSH:
            assert self.channels["b"].transfers >= job.writes
        elif job.op in ATOMICS and not job.is_refused:
            assert reply.low == job.old


def with_decode_errors(channel, field):
    """cocotbext-axi's slave only ever gives SLVERR."""
    send = channel.send

    async def send_either(response):
        if getattr(response, field) == AxiResp.SLVERR and chance(0.5):
            setattr(response, field, AxiResp.DECERR)
        await send(response)

    channel.send = send_either


async def start(dut):
    requesters = Requesters(dut)
    bench = Bench(dut, requesters)
    await bench.reset()
    slave = AxiSlave(AxiBus.from_prefix(dut, "gateway__axi_"), dut.clk, target=requesters.ram)
    with_decode_errors(slave.write_if.b_channel, "bresp")
    with_decode_errors(slave.read_if.r_channel, "rresp")
    for channel in buses.channels(slave):
        channel.queue_occupancy_limit = 64
    return bench, requesters, slave


async def drain(bench, requesters):
    requesters.rate = 0
    await bench.until(lambda: not (requesters.script or requesters.reads or requesters.others), 20_000)


@cocotb.test()
async def keeps_one_order_under_pauses_and_errors(dut):
    bench, requesters, slave = await start(dut)
    buses.pause_at_random(slave, 60)
    for _ in range(50 * EFFORT):
        requesters.vary()
        for _ in range(200):
            await bench.step()
        if chance(0.5):
            requesters.network.rate = 1
            await drain(bench, requesters)
    await drain(bench, requesters)
    await bench.until(lambda: not requesters.ports["busy"], 1000)

    assert not [offset for offset in GUARDED if requesters.ram.word(offset) != requesters.words[offset]]
    assert all(requesters.channels[name].stalls for name in ("aw", "w", "ar", "r"))
    require(requesters.reached, *((op, is_refused) for op in OPS[:-1] for is_refused in (False, True)))
    require(
        requesters.reached, *((name, error) for name in "br" for error in (AxiResp.SLVERR, AxiResp.DECERR))
    )
    require(requesters.reached, (Op.FLUSH, False), "all that may be outstanding")


@cocotb.test()
async def waits_when_too_many_accesses_are_unanswered(dut):
    bench, requesters, slave = await start(dut)
    for op, channel in ((Op.STORE, slave.write_if.b_channel), (Op.LOAD, slave.read_if.r_channel)):
        channel.pause = True
        requesters.script += [(op, 0x1000 + 4 * number) for number in range(80)] + [(Op.FLUSH, 0)]
        for _ in range(150):
            await bench.step()
        channel.pause = False
        await drain(bench, requesters)
    require(requesters.reached, "32 writes")


@cocotb.test()
async def takes_a_cycle_for_a_store_and_two_for_a_read(dut):
    bench, requesters, _ = await start(dut)
    for op, cost in ((Op.STORE, 1), (Op.LOAD, 2), (Op.LINE, 8)):
        requesters.script += [(op, 0x1000 + 4 * number) for number in range(100)]
        began = bench.cycle
        await drain(bench, requesters)
        assert bench.cycle - began <= 100 * cost + 12
