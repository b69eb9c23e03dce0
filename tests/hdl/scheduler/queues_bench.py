"""The FIFOs and the task queues, against Python's deques."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.layouts import TASK
from demac_hdl.scheduler.queues import PATIENCE
from tests.hdl.harness import chance
from tests.hdl.ports import Ports, Sink, Source, require
from tests.hdl.scheduler.surroundings import Together, under_every_pattern

FIFO_DEPTH = 5
FIFO_LATENCIES = {"fifo": 1, "block_fifo": 2}
QUEUE_DEPTHS = {"small_queues": 2, "queues": 32}


class FifoModel(Together):
    def __init__(self, ports, latency):
        self.ports, self.latency, self.items, self.now, self.reached = ports, latency, deque(), 0, Counter()
        source = Source(ports, "input", lambda item: self.items.append((item, self.now)))
        self.parts = source, Sink(ports, "output", lambda _: self.items.popleft())

    def pace(self, offers, takes):
        self.parts[0].rate, self.parts[1].rate = offers, takes

    def drive(self):
        if not self.parts[0].items:
            self.parts[0].items.append(random.getrandbits(16))
        super().drive()

    def sample(self):
        ports, items = self.ports, self.items
        is_due = items and self.now >= items[0][1] + self.latency
        assert ports.offered("output") == (items[0][0] if is_due else None)
        assert ports["empty"] == (not items)
        assert ports["input.ready"] or len(items) >= FIFO_DEPTH
        self.reached.update(full=not ports["input.ready"], empty=not items)
        super().sample()
        self.now += 1


@cocotb.test()
@cocotb.parametrize(name=list(FIFO_LATENCIES))
async def a_fifo_offers_each_item_as_soon_as_it_is_due(dut, name):
    model = FifoModel(Ports(dut, name), FIFO_LATENCIES[name])
    await under_every_pattern(dut, model, 200)
    require(model.reached, "full", "empty")


class QueuesModel:
    def __init__(self, ports, depth):
        self.ports, self.depth, self.reached = ports, depth, Counter()
        self.tps, self.ready, self.streak = deque(), deque(), 0
        self.push, self.urgent, self.push_waited, self.rob, self.rob_waited = None, False, False, False, False
        self.due, self.must_offer, self.loot = None, False, None

    def pace(self, offers, takes):
        self.offers, self.takes, self.urgency = offers, takes, 0.5

    def drive(self):
        if chance(0.01):
            self.urgency = random.choice([0.1, 0.5, 1])
        if self.push is None and chance(self.offers):
            self.push, self.urgent = random.getrandbits(TASK.size), chance(self.urgency)
        self.rob |= chance(0.1 * self.takes)
        self.take, self.hold = chance(self.takes), chance(0.1)
        self.ports.offer("push", self.push)
        self.ports.set(urgent=self.urgent, rob=self.rob, hold=self.hold)
        self.ports["next_task.ready"] = self.take

    def sample(self):
        ports, tps, ready = self.ports, self.tps, self.ready
        flags = [ports[name] for name in ("has_tp", "has_ready", "several", "full")]
        assert flags == [bool(tps), bool(ready), len(tps) > 1, len(tps) == self.depth]
        assert ports.offered("loot") == self.loot
        offer = ports.offered("next_task")
        if offer is not None or self.must_offer:
            assert self.due and offer == (tps[-1] if self.due is tps else ready[0])

        to_ready = self.urgent and len(ready) < min(self.depth, 16)
        taken, source = offer is not None and self.take, self.due
        is_tps_turn = tps and (not ready or self.streak >= PATIENCE)
        self.due = (None if self.hold else tps) if is_tps_turn else ready
        lapses = taken or self.rob or (self.push is not None and not to_ready)
        self.must_offer = bool(self.due) and not lapses
        has_room = len(tps) < self.depth

        if taken and source is tps:
            self.reached.update(["patience ends" if self.streak >= PATIENCE and ready else "newest TP"])
            tps.pop()
            self.streak = 0
        elif taken:
            ready.popleft()
            self.streak += 1
        self._follow_thief()
        self._follow_push(to_ready, has_room)

    def _follow_thief(self):
        self.loot = None
        if self.ports["robbed"]:
            assert self.rob
            source = self.tps or self.ready
            self.reached["TP stolen" if self.tps else "codelet stolen" if source else "nothing stolen"] += 1
            self.loot, self.rob = source.popleft() if source else None, False
        assert not (self.rob and self.rob_waited), "a thief waited two cycles"
        self.rob_waited = self.rob

    def _follow_push(self, to_ready, has_room):
        waits = self.push is not None and not self.ports["push.ready"]
        if waits:
            assert not to_ready and not (self.push_waited and has_room and not self.ports["rob"])
            self.reached["full"] += not has_room
        elif self.push is not None:
            assert to_ready or has_room
            self.reached["a codelet among the TPs"] += self.urgent and not to_ready
            (self.ready if to_ready else self.tps).append(self.push)
            self.push = None
        self.push_waited = waits


@cocotb.test()
@cocotb.parametrize(name=list(QUEUE_DEPTHS))
async def task_queues_give_the_right_task_to_core_and_thief(dut, name):
    model = QueuesModel(Ports(dut, name), QUEUE_DEPTHS[name])
    await under_every_pattern(dut, model, 600)
    require(model.reached, "newest TP", "patience ends", "full", "a codelet among the TPs")
    require(model.reached, "TP stolen", "codelet stolen", "nothing stolen")
