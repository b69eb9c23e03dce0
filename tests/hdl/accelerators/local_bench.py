"""Local RAMs against an array of bytes."""

import random
from collections import Counter

import cocotb

from tests.hdl.accelerators.backing import Access, masked, present, random_length, random_write
from tests.hdl.accelerators.designs import LOCALS
from tests.hdl.harness import chance
from tests.hdl.ports import Ports, require, soak


class Datapath:
    def __init__(self, dut, name):
        self.ports, self.reached, self._expected = Ports(dut, name), Counter(), {}
        self._geometry, contents = LOCALS[name]
        self._bytes = bytearray(contents.ljust(self._geometry.size, b"\0"))

    def vary(self):
        self._rate, self._near = random.choice([0.4, 1]), random.choice([0, random.getrandbits(31)])
        self._reach = random.choice([2 * self._geometry.width, self._geometry.size])

    def _place(self):
        address = self._near + random.randint(-self._reach, self._reach) & (1 << 32) - self._geometry.grain
        return address, random_length(self._geometry)

    def drive(self):
        geometry = self._geometry
        self.ports["advance"] = self._advances = chance(self._rate)
        self._reads = [Access(*self._place()) for _ in range(geometry.readers)]
        self._write = random_write(geometry, *self._place()) if geometry.written and chance(0.6) else None
        for number, read in enumerate(self._reads):
            present(self.ports, f"reads.{number}", geometry, read, self._advances)
        if geometry.written:
            present(self.ports, "write", geometry, self._write, self._advances)

    def sample(self):
        size, write = self._geometry.size, self._write
        for number, expected in self._expected.items():
            assert self.ports[f"reads.{number}.data"].to_bytes(64, "little").startswith(expected)
        if not self._advances:
            self.reached["held"] += 1
            return
        written = {at % size: byte for at, byte in masked(write.address, *write[2:]).items()} if write else {}
        for at, byte in written.items():
            self._bytes[at] = byte
        for number, read in enumerate(self._reads):
            places = [(read.address + n) % size for n in range(read.length)]
            self._expected[number] = bytes(self._bytes[at] for at in places)
            self.reached.update(wraps=places[-1] < places[0], transparent=any(at in written for at in places))


@cocotb.test()
@cocotb.parametrize(name=list(LOCALS))
async def a_read_sees_every_write_up_to_its_own_cycle(dut, name):
    datapath = Datapath(dut, name)
    await soak(dut, datapath, rounds=20, cycles=25)
    require(datapath.reached, "held", *(["wraps", "transparent"] if LOCALS[name][0].written else []))
