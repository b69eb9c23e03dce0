"""The scratchpad, the atomic unit and the write tracker, each against a few lines of Python."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.config import Config
from demac_hdl.layouts import REQUEST
from demac_runtime.fpga.addresses import GLOBAL_BITS
from demac_runtime.fpga.records import LINE_BYTES, Op
from tests.hdl.harness import chance, packed
from tests.hdl.memory.words import ATOMICS, Words, merged
from tests.hdl.ports import RATES, Ports, byte_mask, require, soak

CONFIG = Config(cores=3, scratchpad=1024, data_cache=256)


class ScratchpadUsers:
    """The ports never write the same byte at once. A byte that is read as it is written is not checked."""

    def __init__(self, dut):
        self.ports, self.reached = Ports(dut, "scratchpad"), Counter()
        self._words, self._known, self._due = Counter(), Counter(), []

    def vary(self):
        first = random.randrange(0, CONFIG.scratchpad, 4)
        self._places = [
            first,
            *(first ^ 1 << bit for bit in random.sample(range(2, CONFIG.scratchpad_bits), 3)),
        ]

    def drive(self):
        one, other = ([random.choice(self._places), random.randrange(16) * chance(0.5)] for _ in range(2))
        other[1] &= ~one[1] if one[0] == other[0] else 15
        self._accesses = [(*access, random.getrandbits(32)) for access in (one, other)]
        for number, (place, mask, word) in enumerate(self._accesses):
            self.ports[f"ports.{number}.address"] = place + random.randrange(4)
            self.ports[f"ports.{number}.mask"], self.ports[f"ports.{number}.write"] = mask, word

    def sample(self):
        for number, (word, mask) in enumerate(self._due):
            assert (self.ports[f"ports.{number}.read"] ^ word) & byte_mask(mask) == 0
            self.reached["whole word"] += mask == 15
        self._due = []
        for place, *_ in self._accesses:
            written = sum(mask for other, mask, _ in self._accesses if other == place)
            self._due.append((self._words[place], self._known[place] & ~written))
        for place, mask, word in self._accesses:
            self._words[place] = merged(self._words[place], word, mask)
            self._known[place] |= mask
        (one, first_mask, _), (other, second_mask, _) = self._accesses
        self.reached["both write a word"] += bool(one == other and first_mask and second_mask)


class AtomicUser:
    def __init__(self, dut):
        self.ports, self.reached, self._words = Ports(dut, "atomics"), Counter(), Words()

    def vary(self):
        self._words[0] = random.choice([0, 0xFFFF_FFFF, 0xFFFF, random.getrandbits(32)])

    def drive(self):
        self._core, self._commits = random.randrange(CONFIG.cores), chance(0.8)
        self._op, self._data = self._words.choose_operand(
            random.choice([*ATOMICS, Op.EXCHANGE]), 0, self._core
        )
        request = packed(REQUEST, op=self._op, data=self._data, sender={"stop": self._core})
        self.ports.set(request=request, old=self._words[0], commit=self._commits)

    def sample(self):
        if not self._commits:
            return
        old = self._words.perform(self._op, 0, self._data, 0, self._core)
        if self._op != Op.COMPARE:
            new, mask = self._words[0], self.ports["mask"]
            assert merged(old, self.ports["new"], mask) == new
            changed = sum(1 << byte for byte in range(4) if (old ^ new) & byte_mask(1 << byte))
            assert mask == changed or (self._op == Op.ADD and self._data)
            self.reached[self._op, new != old] += 1


class Writer:
    def __init__(self, dut):
        self.ports, self.reached, self._pending = Ports(dut, "tracker"), Counter(), deque()

    def vary(self):
        self._rates = random.choices(RATES, k=2)
        lines = [random.getrandbits(GLOBAL_BITS) & -LINE_BYTES for _ in range(random.choice([2, 40]))]
        self._offsets = [line + random.randrange(LINE_BYTES) for line in lines for _ in range(3)]

    def drive(self):
        self._offset, self._size = random.choice(self._offsets), random.choice([8, LINE_BYTES])
        self._issues = len(self._pending) < 32 and chance(self._rates[0])
        self._completes = bool(self._pending) and chance(self._rates[1])
        self.ports.set(offset=self._offset, whole_line=self._size > 8)
        self.ports.set(issued=self._issues, completed=self._completes)

    def sample(self):
        ports, pending, hazard = self.ports, self._pending, self.ports["hazard"]
        overlaps = any(offset // self._size == self._offset // self._size for offset in pending)
        assert overlaps <= hazard <= bool(pending)
        assert (ports["room"], ports["idle"]) == (len(pending) < 32, not pending)
        self.reached["overlap" if overlaps else "needless" if hazard else "free" if pending else "idle"] += 1
        self.reached["full"] += len(pending) == 32
        if self._completes:
            pending.popleft()
        if self._issues:
            pending.append(self._offset)


@cocotb.test()
async def scratchpad_serves_both_ports_at_once(dut):
    users = ScratchpadUsers(dut)
    await soak(dut, users, rounds=30, cycles=60)
    require(users.reached, "whole word", "both write a word")


@cocotb.test()
async def atomic_unit_writes_only_what_it_must(dut):
    user = AtomicUser(dut)
    await soak(dut, user, rounds=100, cycles=20)
    require(user.reached, *((op, changes) for op in ATOMICS for changes in (False, True)))


@cocotb.test()
async def tracker_holds_back_each_read_of_a_pending_write_and_few_others(dut):
    writer = Writer(dut)
    await soak(dut, writer, rounds=40, cycles=100)
    require(writer.reached, "overlap", "idle", "full")
    assert writer.reached["free"] > writer.reached["needless"]
