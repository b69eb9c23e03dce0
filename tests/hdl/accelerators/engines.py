"""A datapath that makes calls on a section buffer or a store queue, and checks them byte by byte."""

from collections import Counter, deque
from types import SimpleNamespace

from demac_hdl.accelerators.interface import SECTION
from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.accelerators.backing import Backing, Bytes, masked, present
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, reset

READ_LATENCY = 2
SETTLES = 3
"""A read sees a write from this many steps before it."""

PATIENCE = 2000
"""How many cycles a step or a close may take, besides those to fill and write back the whole buffer."""


class Datapath:
    """A call is a list of steps, each with an access or None for every reader and then for the writer."""

    def __init__(self, dut, name, geometry):
        self.ports, self.geometry, self.reached = Ports(dut, name), geometry, Counter()
        self.memory, self.rate = Backing(self.ports, self._on_access), 1
        self._paths = [f"reads.{n}" for n in range(geometry.readers)] + ["write"] * geometry.written
        self._idle, self._opens = (None,) * len(self._paths), hasattr(dut, f"{name}__open__valid")
        self._steps, self._opening, self._closing, self._expected = deque(), None, False, {}
        self._time = self._cycle = self._moved_at = 0

    async def start(self, dut):
        """Resets the block, with its inputs idle."""
        self.ports.set(advance=0, close=0, **{"memory.beat.valid": 0})
        if self._opens:
            self.ports.offer("open", None)
        self._bench = await reset(dut, self)
        return self

    async def call(self, steps, section=None, *, delay=0):
        """Gives the lines that were fetched, the words that were written, and what the call cost."""
        self._base = section["start"] & -LINE_BYTES if section else 0
        self.memory.bytes, self._written, self._written_at = Bytes(), {}, {}
        self._section, self._demanded = section, set()
        self.log = log = SimpleNamespace(fetched=[], words=[], stalls=Counter(), closing=0)
        self._opening, self._time = section and packed(SECTION, **section), 0
        for _ in range(1 + delay):
            await self._bench.step()
        self._steps.extend(steps)
        self._time = 0
        while self._steps or self._expected:
            await self._bench.step()
        self._closing = True
        while self._closing:
            await self._bench.step()
            log.closing += 1
        assert {at: self.memory.bytes[at] for at in self._written} == self._written
        return log

    def drive(self):
        self._cycle += 1
        stalled = self.ports["stall"]
        assert self._cycle - self._moved_at < PATIENCE + self.geometry.size, "it hangs"
        if stalled:
            self.log.stalls[self._time] += 1
        # A block must close whether or not the datapath goes on moving.
        self._advances = not stalled and chance(self.rate) and not (self._closing and self.rate < 1)
        self.ports.set(advance=self._advances, close=self._closing)
        if self._opens:
            self.ports.offer("open", self._opening)
        self._opening = None
        for path, access in zip(self._paths, self._steps[0] if self._steps else self._idle, strict=True):
            present(self.ports, path, self.geometry, access, self._advances)
        self.memory.drive()

    def sample(self):
        if self._closing and self.ports["closed"]:
            assert not self.memory.beats and not self.ports["memory.access.valid"]
            self._closing, self._moved_at = False, self._cycle
        self.memory.sample()
        if not self.ports["stall"]:
            for path, expected in self._expected.get(self._time - READ_LATENCY, ()):
                data = self.ports[f"{path}.data"].to_bytes(LINE_BYTES, "little")
                assert {n: data[n] for n in expected} == expected, (
                    f"{path} at step {self._time - READ_LATENCY}"
                )
        if self._advances and not self._closing:
            self._expected.pop(self._time - READ_LATENCY, None)
            if self._steps:
                self._perform(self._steps.popleft())
            self._time, self._moved_at = self._time + 1, self._cycle

    def _perform(self, step):
        for path, access in reversed(list(zip(self._paths, step, strict=True))):
            if access is None:
                continue
            start = self._base + access.address
            lines = {start // LINE_BYTES, (start + access.length - 1) // LINE_BYTES}
            self._demanded |= lines
            self.reached[f"{path} spans"] += len(lines) > 1
            if path == "write":
                changes = masked(start, access.data, access.mask)
                self._written |= changes
                self._written_at |= dict.fromkeys(changes, self._time)
                continue
            ages = [self._time - self._written_at.get(start + n, -PATIENCE) for n in range(access.length)]
            self.reached["just settled"] += SETTLES in ages
            expected = {
                n: self._written.get(start + n, self.memory.bytes[start + n])
                for n, age in enumerate(ages)
                if age >= SETTLES
            }
            self._expected.setdefault(self._time, []).append((path, expected))

    def _on_access(self, access):
        if access.write:
            changes = masked(access.address, access.data, access.mask)
            assert changes.keys() <= self._written.keys(), "a guard byte is written"
            self.log.words.append((self._cycle, changes))
            self.reached.update({"early write": not self._closing, "partial word": access.mask != 0xF})
            return
        line = access.address // LINE_BYTES
        assert access.optional or line in self._demanded, "a read that may fault is of an unused line"
        if self._section:
            start, span = self._section["start"], self._section["span"]
            assert span and start // LINE_BYTES <= line <= (start + span - 1) // LINE_BYTES
        self.reached["fetched again"] += line in self.log.fetched
        self.log.fetched.append(line)
