"""Arbiters and trees of them: nothing is lost, repeated or reordered, and nobody waits out of turn."""

import random
from collections import Counter, deque
from functools import partial

import cocotb

from tests.hdl.harness import chance
from tests.hdl.ports import RATES, Ports, Sink, Source, require, shuffle_rates, soak

ARBITERS = {"lone_arbiter": 1, "arbiter": 5, "wide_arbiter": 17}
MERGES = {"merge": (3, False), "express_merge": (4, True)}
TREES = {"tree": 4 + 3, "wide_tree": 14 + 3}


class Requesters:
    def __init__(self, dut, name):
        self._ports, self._line = Ports(dut, name), deque(range(ARBITERS[name]))

    def vary(self):
        self._rate = random.choice(RATES)

    def drive(self):
        self._asking, self._advances = [each for each in self._line if chance(self._rate)], chance(0.7)
        self._ports.set(requests=sum(1 << each for each in self._asking), advance=self._advances)

    def sample(self):
        assert self._ports["grant"] == sum(1 << first for first in self._asking[:1])
        if self._asking and self._advances:
            self._line.rotate(-1 - self._line.index(self._asking[0]))


class Senders:
    """An item has the number of its input in its low byte. `longest` is how many have passed an input's."""

    def __init__(self, dut, name, count):
        self.ports, self.cycle, self.longest = Ports(dut, name), 0, Counter()
        self.sources = [Source(self.ports, f"inputs.{n}", partial(self._on_taken, n)) for n in range(count)]
        self.under_way, self._waits, self.taken = [deque() for _ in range(count)], Counter(), []

    def vary(self):
        shuffle_rates(*self.sources)
        for source in self.sources:
            source.rate = random.choice([0, source.rate / len(self.sources), source.rate])

    def drive(self):
        self.cycle += 1
        for number, source in enumerate(self.sources):
            if not source.items:
                source.items.append(random.getrandbits(8) << 8 | number)
            source.drive()

    def sample(self):
        self.taken = []
        for source in self.sources:
            source.sample()

    def arrive(self, item):
        assert item == self.under_way[item & 0xFF].popleft()
        for number, source in enumerate(self.sources):
            is_waiting = number != item & 0xFF and (source.item is not None or self.under_way[number])
            self._waits[number] = self._waits[number] + 1 if is_waiting else 0
            self.longest[number] = max(self.longest[number], self._waits[number])

    def _on_taken(self, number, item):
        self.under_way[number].append(item)
        self.taken.append(item)


class MergeUsers(Senders):
    def __init__(self, dut, name):
        super().__init__(dut, name, MERGES[name][0])
        self._sink, self._held = Sink(self.ports, "output", self.arrive), None

    def vary(self):
        super().vary()
        shuffle_rates(self._sink)

    def drive(self):
        super().drive()
        self._sink.drive()

    def sample(self):
        assert self.ports.offered("output") == self._held
        self._sink.sample()
        is_free, offers = self._held is None or self._sink.ready, [each.item for each in self.sources]
        super().sample()
        assert len(self.taken) == (is_free and any(item is not None for item in offers))
        coming = self.taken[0] if self.taken else None
        assert self.ports.offered("coming") == coming
        self._held = coming if is_free else self._held


class TreeUsers(Senders):
    def __init__(self, dut, name):
        super().__init__(dut, name, TREES[name])
        self._idle = 0

    def sample(self):
        item = self.ports.offered("output")
        if item is not None:
            self.arrive(item)
        self._idle = self._idle + 1 if item is None and any(self.under_way) else 0
        assert self._idle < 2
        super().sample()


@cocotb.test()
async def round_robin_grants_the_first_in_line(dut):
    for name in ARBITERS:
        await soak(dut, Requesters(dut, name), rounds=20, cycles=40)


@cocotb.test()
async def merge_passes_an_item_a_cycle_in_turn(dut):
    """An item may also wait for the one in the register."""
    for name, (count, has_express) in MERGES.items():
        users = MergeUsers(dut, name)
        await soak(dut, users, rounds=60, cycles=40)
        turns = [2 * (count - 1) - 1] * (count - 1) + [1] if has_express else [count - 1] * count
        assert all(turn <= users.longest[number] <= turn + 1 for number, turn in enumerate(turns)), (
            users.longest
        )


@cocotb.test()
async def broadcast_serves_every_leaf_in_bounded_time(dut):
    for name, count in TREES.items():
        users = TreeUsers(dut, name)
        await soak(dut, users, rounds=20, cycles=100)
        require(users.longest, *range(count))
        assert (
            users.longest[count - 1] <= 2
            and max(users.longest.values()) <= 2 * 6 * (5 if count > 7 else 1) + 1
        )
