"""The trace unit against a list of what happened when, through dumps of any size."""

import random
from collections import Counter

import cocotb

from demac_hdl.layouts import POSTED_STORES, REQUEST, TRACE_EVENT
from demac_hdl.tracing import ORDER
from demac_runtime.fpga.records import MEMORY_STOP, TRACE_RECORD, Mark, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import EFFORT, Ports, Sink, decode, require, reset

DEPTH, TIME_BITS, BASE = 32, 5, 0x4000_1000


class Surroundings:
    def __init__(self, dut):
        self.ports = ports = Ports(dut, "tracing")
        self.rate, self.stops, self.order = random.choice([0, 0.01, 0.1, 1]), False, None
        self.events, self.stopped_at, self.memory = [], None, {}
        self.unanswered = self.most_unanswered = self._cycle = 0
        self._sink, self._answer_rate = Sink(ports, "port.request", self._store), random.choice([0.1, 1])
        self._sink.rate = random.choice([0.3, 1])

    def drive(self):
        self._event = (random.getrandbits(32), random.choice(list(Mark)[1:])) if chance(self.rate) else None
        word, mark = self._event or (0, 0)
        self.ports.offer("event", self._event and packed(TRACE_EVENT, word=word, mark=mark))
        self.ports.offer("order", self.order)
        self._answers = self.unanswered > 0 and chance(self._answer_rate)
        self.ports.set(**{"stop": self.stops, "port.reply.valid": self._answers})
        self._sink.drive()

    def sample(self):
        assert self.ports["dumping"] or not self.unanswered
        if self.stops and self.stopped_at is None:
            self.stopped_at = self._cycle
        if self._event and self.stopped_at is None:
            self.events.append((self._cycle, *self._event))
        self._sink.sample()
        self.unanswered -= self._answers
        self._cycle, self.order = self._cycle + 1, None

    def _store(self, item):
        request = decode(REQUEST, item)
        assert (request.op, request.stop, request.mask, request.sender["posted"]) == (
            Op.STORE,
            MEMORY_STOP,
            15,
            1,
        )
        self.memory[request.address] = request.data
        self.unanswered += 1
        self.most_unanswered = max(self.most_unanswered, self.unanswered)


async def dumped(bench, model, count):
    model.memory, model.order = {}, packed(ORDER, address=BASE, count=count)
    await bench.step()
    await bench.step()
    await bench.until(lambda: not model.ports["dumping"], 2000)
    assert sorted(model.memory) == [*range(BASE, BASE + 8 * count, 4)]
    return [model.memory[at] | model.memory[at + 4] << 32 for at in range(BASE, BASE + 8 * count, 8)]


@cocotb.test()
async def keeps_the_first_events_with_their_cycles_and_gives_them_back(dut):
    reached = Counter()
    for _ in range(40 * EFFORT):
        model = Surroundings(dut)
        model.ports.set(**{"stop": 0, "event.valid": 0, "order.valid": 0, "port.reply.valid": 0})
        bench = await reset(dut, model)
        for stops in [False] * random.randrange(300) + [True, True, False, False]:
            model.stops = stops
            await bench.step()
        words, recorded = [], model.ports["recorded"]
        while len(words) < recorded:
            words += await dumped(bench, model, random.randint(0, recorded - len(words)))

        time, seen = 0, []
        for record in map(TRACE_RECORD.unpack, words):
            time += (record["time"] - time) % (1 << TIME_BITS)
            seen += [(time, record["word"], record["mark"])] * (record["mark"] != Mark.TICK)
        if recorded == DEPTH:
            assert seen == [event for event in model.events if event[0] <= time][: len(seen)]
            assert len(seen) >= sum(event[0] < time for event in model.events)
        else:
            assert (seen, time) == (model.events, model.stopped_at)
        assert model.most_unanswered <= POSTED_STORES
        reached.update(full=recorded == DEPTH, ticks=len(words) > len(seen) + 1)
        reached.update(held=model.most_unanswered == POSTED_STORES)
    require(reached, "full", "ticks", "held")
