"""The frame memory, the frame allocator and the ledger, against their models."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.layouts import WORD_ACCESS
from demac_hdl.scheduler.frame_memory import POSTED_WRITES
from demac_hdl.scheduler.slots import EVENT
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import POOL_STOP, RUNS, SLOT_STATE, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Sink, Source, decode, require
from tests.hdl.scheduler.surroundings import Network, Scratchpad, Together, run, under_every_pattern

ALLOCATOR_BITS = 11
OFFSETS = range(0x100, 0x140, 4)
WILD = addresses.GLOBAL + 0x8000


class MemoryModel(Together):
    """A user of the frame memory, with its own copy of what every address should hold."""

    def __init__(self, ports):
        self.ports, self.reached, self.freed = ports, Counter(), deque()
        self.accesses, scratchpad = Source(ports, "user.access", self._taken), Scratchpad(ports)
        self.network = Network(ports, "port", dict.fromkeys(OFFSETS, 0), self._free)
        self.parts, scratchpad.words = (self.network, self.accesses, scratchpad), dict.fromkeys(OFFSETS, 0)
        self.on_chip, self.off_chip = dict.fromkeys(OFFSETS, 0), dict.fromkeys(OFFSETS, 0)
        self.planned, self.expected, self.is_prompt, self.waited = deque(), None, False, 0

    def pace(self, offers, takes):
        self.accesses.rate, self.network.rate = offers, takes

    def drive(self):
        if self.expected is None and self.accesses.item is None and not self.accesses.items:
            self.planned = self.planned or deque(self._plan())
            self.accesses.items.append(packed(WORD_ACCESS, **self.planned.popleft()))
        super().drive()

    def sample(self):
        word = self.ports.offered("user.word")
        if word is not None or self.is_prompt:
            assert word is not None and word == self.expected
            self.expected, self.is_prompt = None, False
        self.waited += 1
        assert self.waited < 500, "an access is stuck"
        super().sample()
        posted = sum(reply["to"]["posted"] for _, reply in self.network.replies)
        assert posted <= POSTED_WRITES
        self.reached["no credit"] += posted == POSTED_WRITES

    def _plan(self):
        base = random.choice([addresses.scratchpad(3), addresses.window(3), addresses.GLOBAL])
        even = base + random.choice(OFFSETS[::2])
        write = {"address": even, "data": random.getrandbits(32), "write": 1}
        return random.choice(
            [
                [{"address": even}, write, {"address": even + 4}],
                [{"address": even}, {"address": even + 4}],
                [write, {**write, "address": even + 4}] * 2,
                [{**write, "frees": 1}],
                [{"address": WILD}],
            ]
        )

    def _taken(self, bits):
        access, self.waited = decode(WORD_ACCESS, bits), 0
        is_on_chip = addresses.global_offset(access.address) is None
        words, offset = self.on_chip if is_on_chip else self.off_chip, access.address & 0xFFFF
        self.reached[is_on_chip, "frees" if access.frees else "write" if access.write else "read"] += 1
        if access.frees and not is_on_chip:
            assert self.freed.popleft() == access.address
        elif access.write:
            words[offset] = access.data
        else:
            self.expected = words.get(offset, SLOT_STATE.pack(busy=1, once=1))
            self.is_prompt = is_on_chip or bool(offset & 4)
            self.reached["wild"] += access.address == WILD

    def _free(self, request):
        assert (request.op, request.stop, request.sender["posted"]) == (Op.FREE, POOL_STOP, 1)
        self.freed.append(request.address)
        return {}


@cocotb.test()
async def frame_memory_reads_what_was_written(dut):
    model = MemoryModel(Ports(dut, "memory"))
    await under_every_pattern(dut, model, 500)
    assert not model.freed
    require(model.reached, *((place, kind) for place in (0, 1) for kind in ("read", "write", "frees")))
    require(model.reached, "wild", "no credit")


class AllocatorModel:
    def __init__(self, ports, cells, size):
        first = (1 << ALLOCATOR_BITS) - cells * size
        ports.set(first=first if cells else 0, size=size)
        self.unused, self.free, self.out = deque(range(first, 1 << ALLOCATOR_BITS, size)), deque(), []
        self.ports, self.taker, self.reached = ports, Sink(ports, "cell", self._take), Counter()
        self.lacking, self.was_empty, self.now, self.offered_since = -1, False, 0, 0

    def pace(self, offers, takes):
        self.releases, self.taker.rate = offers / 3, takes

    def drive(self):
        self.taker.drive()
        releases = self.out and chance(self.releases)
        self.released = self.out.pop(random.randrange(len(self.out))) if releases else None
        self.ports.offer("release", self.released)

    def sample(self):
        ports, has_any = self.ports, bool(self.free or self.unused)
        if self.now > 1:
            assert ports["exhausted"] == self.was_empty
        self.reached["exhausted"] += ports["exhausted"]
        self.was_empty = not has_any
        self.lacking = self.lacking + 1 if has_any and not ports["cell.valid"] else 0
        assert self.lacking <= 2, "a free cell is not offered"
        if not ports["cell.valid"]:
            self.offered_since = self.now
        self.taker.sample()
        if self.released is not None:
            self.free.append((self.released, self.now))
        self.now += 1

    def _take(self, cell):
        is_recycled = bool(self.free) and self.free[0][1] < self.offered_since
        assert cell == (self.free.popleft()[0] if is_recycled else self.unused.popleft())
        assert cell < self.ports["fresh"]
        self.reached["recycled"] += is_recycled
        self.out.append(cell)


@cocotb.test()
@cocotb.parametrize((("cells", "size"), [(0, 2), (1, 100), (7, 3), (256, 2)]))
async def the_allocator_reuses_cells_before_it_gives_new_ones(dut, cells, size):
    model = AllocatorModel(Ports(dut, "allocator"), cells, size)
    bench = await under_every_pattern(dut, model, 100)
    for pattern in ((0, 1), (3, 0), (0, 1)):  # all out, all back, and all out again
        model.pace(*pattern)
        await run(bench, 2 * cells + 4)
    assert len(model.out) == cells
    require(model.reached, "exhausted", *["recycled"] * bool(cells))


class LedgerModel:
    def __init__(self, ports):
        self.ports, self.tasks, self.reached = ports, [0] * RUNS, Counter()
        self.event, self.run, self.shown = None, 0, deque([0, 0])

    def pace(self, offers, takes):
        self.rate, self.endings = offers, 0.4 + takes / 2

    def drive(self):
        self.run = random.randrange(RUNS) if chance(0.3) else self.run
        ended = self.tasks[self.run] > 0 and chance(self.endings)
        self.event = (
            packed(EVENT, run=self.run, ended=ended) if self.event is None and chance(self.rate) else None
        )
        self.ports.offer("event", self.event)

    def sample(self):
        assert self.ports["active"] == self.shown.popleft()
        if self.event is not None:
            self.tasks[self.run] += -1 if decode(EVENT, self.event).ended else 1
            self.reached[min(self.tasks[self.run], 4)] += 1
        self.shown.append(sum(bool(count) << run for run, count in enumerate(self.tasks)))


@cocotb.test()
async def the_ledger_shows_the_runs_with_tasks_and_forgets_them_on_reset(dut):
    for _ in range(2):
        model = LedgerModel(Ports(dut, "ledger"))
        await under_every_pattern(dut, model, 200)
        require(model.reached, 0, 4)
        assert any(model.tasks)
