"""The data cache in races between its fills, its own stores, other writers and `forget`."""

import random
from collections import Counter, deque
from types import SimpleNamespace

import cocotb

from demac_hdl.layouts import REPLY, REQUEST
from demac_hdl.memory.cache import SNOOPED, STORE
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, MEMORY_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.memory.small_blocks_bench import CONFIG
from tests.hdl.memory.words import Words, merged
from tests.hdl.ports import Ports, Sink, decode, require, reset, soak

LINES = CONFIG.data_cache // LINE_BYTES
GRACE = 3
"""A load may miss another's write for this many cycles."""


def alias(offset):
    in_window = offset < addresses.FRAME_REACH and chance(0.5)
    return offset + (addresses.window(random.randrange(16)) if in_window else addresses.GLOBAL)


class Surroundings:
    """A core's last two stages, and a wire on which its stores and misses wait to pass, in order."""

    def __init__(self, dut):
        self.ports, self.reached, self.script = Ports(dut, "cache"), Counter(), deque()
        self._network = Sink(self.ports, "port.request", self._on_request)
        self._memory, self._wire, self._beats, self._stale = Words(), deque(), deque(), []
        self._stage = self._miss = self._filled = None
        self._now = self._forgot_at = self._progress_at = 0

    def vary(self):
        first = random.getrandbits(addresses.WINDOW_BITS - 1) & -LINE_BYTES
        bits = random.sample(
            range(6, random.choice([11, 11, addresses.GLOBAL_BITS])), random.choice([1, 1, 2, 5])
        )
        words = [4 * word for word in random.sample(range(16), random.choice([1, 3, 16]))]
        self._offsets = [
            line + word for line in (first, *(first ^ 1 << bit for bit in bits)) for word in words
        ]
        self.rates = {name: random.choice([0.3, 0.8, 1, 1]) for name in ("move", "pass", "beat")}
        self.rates |= {
            "foreign": random.choice([0, 0.02, 0.05, 0.3]),
            "forget": random.choice([0, 0, 0, 0.03]),
        }
        self._network.rate = random.choice([0.3, 1])

    def drive(self):
        ports, stage = self.ports, self._stage
        self._now += 1
        kind = stage and stage.kind
        moves = self._miss is None and chance(self.rates["move"])
        storing = kind == "store" and self._miss is None and (moves or chance(0.7))
        self._advances = moves and not (kind == "load" and ports["late"])
        kinds = ("load",) if self.script else ("load", "load", "store", None)
        offset = self.script[0] if self.script else random.choice(self._offsets)
        self._next = SimpleNamespace(
            kind=random.choice(kinds), offset=offset, data=random.getrandbits(32), mask=random.randint(1, 15)
        )
        ports.set(address=alias(offset), advance=self._advances, storing=storing)
        ports.offer("store", packed(STORE, data=stage.data, mask=stage.mask) if storing and moves else None)
        ports.offer("miss", self._miss and self._miss.address)
        self._network.drive()
        self._drive_reply()
        ports.set(**{"snooped": 0, "forget": 0} | self._pass())

    def sample(self):
        ports, stage, miss = self.ports, self._stage, self._miss
        self._stale = [entry for entry in self._stale if self._now < entry.until]
        self._network.sample()
        if miss and ports["miss.ready"]:
            assert ports["word"] == miss.word and not self._beats
            self._miss = None
        assert self._now - self._progress_at < 1500
        if not self._advances:
            self.reached["late"] += ports["late"]
            return
        if stage and stage.kind == "load":
            self._load(stage)
        elif stage and stage.kind == "store":
            self._wire.append(stage)
            self.reached["store hits" if ports["hit"] else "store misses"] += 1
            for entry in self._stale:
                entry.word = merged(entry.word, stage.data, stage.mask * (entry.offset == stage.offset))
        self._stage, self._progress_at = self._next, self._now
        if self.script:
            self.script.popleft()

    def _load(self, load):
        if self.ports["hit"]:
            word, allowed = (
                self.ports["word"],
                [entry.word for entry in self._stale if entry.offset == load.offset],
            )
            assert word in (self._view(load.offset), *allowed), f"a stale word at {load.offset:#x}"
            self.reached["hit"] += 1
            self.reached["hit on a pending store"] += word != self._memory[load.offset] and not allowed
        else:
            assert load.offset // LINE_BYTES != self._filled, "the last line to be filled was dropped"
            self._miss = SimpleNamespace(
                kind="miss", offset=load.offset, address=alias(load.offset), word=None
            )
            self.reached["miss"] += 1

    def _view(self, offset):
        word = self._memory[offset]
        for store in self._wire:
            if store.kind == "store" and store.offset == offset:
                word = merged(word, store.data, store.mask)
        return word

    def _on_request(self, word):
        request = decode(REQUEST, word)
        assert (request.op, request.stop) == (Op.LINE, MEMORY_STOP)
        assert addresses.global_offset(request.address) // LINE_BYTES == self._miss.offset // LINE_BYTES
        self._wire.append(self._miss)

    def _pass(self):
        """One thing passes in a cycle. The host's write is not snooped, and comes with a `forget`."""
        forgets = chance(self.rates["forget"])
        if forgets or chance(self.rates["foreign"]):
            offset = random.choice(self._offsets)
            self._stale.append(
                SimpleNamespace(offset=offset, word=self._view(offset), until=self._now + GRACE)
            )
            self._memory[offset] = merged(self._memory[offset], random.getrandbits(32), random.randint(1, 15))
            is_filling = bool(self._beats) and offset // LINE_BYTES == self._miss.offset // LINE_BYTES
            self.reached["forgotten in mid-fill" if forgets else "written in mid-fill"] += is_filling
            self._filled = None if forgets or offset // LINE_BYTES == self._filled else self._filled
            self._forgot_at = self._now if forgets else self._forgot_at
            return {"forget": 1} if forgets else {"snooped": packed(SNOOPED, address=alias(offset), writes=1)}
        if not self._wire or not chance(self.rates["pass"]):
            return {}
        first = self._wire.popleft()
        if first.kind == "store":
            self._memory.perform(Op.STORE, first.offset, first.data, first.mask, 0)
            return {"snooped": packed(SNOOPED, address=alias(first.offset))}
        line = first.offset & -LINE_BYTES
        for pair in range(line, line + LINE_BYTES, 8):
            self._beats.append((self._now + 3, pair, self._memory[pair], self._memory[pair + 4]))
        self._filled = line // LINE_BYTES if self._now > self._forgot_at + LINES + 2 else None
        return {"snooped": packed(SNOOPED, address=first.address, fills=1)}

    def _drive_reply(self):
        """On the bus, a later write may overtake the read."""
        reply = None
        if self._beats and self._beats[0][0] <= self._now and chance(self.rates["beat"]):
            _, pair, *words = self._beats.popleft()
            words = [self._memory[pair], self._memory[pair + 4]] if chance(0.3) else words
            if self._miss.offset & -8 == pair:
                self._miss.word = words[self._miss.offset // 4 % 2]
            reply = packed(REPLY, low=words[0], high=words[1])
        self.ports.offer("port.reply", reply)


@cocotb.test()
async def never_gives_a_stale_word(dut):
    surroundings = Surroundings(dut)
    await soak(dut, surroundings, rounds=120, cycles=200)
    races = ("hit on a pending store", "written in mid-fill", "forgotten in mid-fill")
    require(surroundings.reached, "hit", "miss", "late", "store hits", "store misses", *races)


@cocotb.test()
async def holds_a_row_or_a_column_of_a_matrix_whole(dut):
    for stride in (LINE_BYTES, CONFIG.data_cache):
        surroundings = Surroundings(dut)
        bench = await reset(dut, surroundings)
        surroundings.vary()
        surroundings.rates = {"move": 0, "pass": 1, "beat": 1, "foreign": 0, "forget": 0}
        await bench.until(lambda bench=bench: bench.cycle > LINES, 100)
        surroundings.rates["move"] = 1
        surroundings.script += [stride * line for line in range(LINES)] * 3
        await bench.until(lambda surroundings=surroundings: not surroundings.script, 1000)
        assert surroundings.reached["miss"] == LINES
