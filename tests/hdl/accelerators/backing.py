"""The machine's memory as an accelerator sees it, and random accesses to a datapath's ports."""

import random
from collections import Counter, deque
from typing import NamedTuple

from demac_hdl.accelerators.interface import ACCESS, LINES_IN_FLIGHT
from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.harness import chance
from tests.hdl.ports import Sink, decode

REFUSED = 1 << 64


class Bytes(dict):
    """Random until they are written."""

    def __missing__(self, address):
        return self.setdefault(address, random.getrandbits(8))

    def read(self, address, length):
        return bytes(self[address + n] for n in range(length))


def masked(address, data, mask):
    """The bytes that a write changes, by address."""
    return {address + n: data >> 8 * n & 0xFF for n in range(mask.bit_length()) if mask >> n & 1}


class Backing:
    """Takes accesses in order, and answers reads after a `latency`. It `refuses` some optional ones."""

    def __init__(self, ports, on_access=lambda access: None):
        self.bytes, self.reached, self.beats = Bytes(), Counter(), deque()
        self._ports, self._on_access, self._now = ports, on_access, 0
        self._accesses = Sink(ports, "memory.access", self._take)
        self.steady(1)

    def steady(self, latency):
        self.latency, self.refuses, self._beat_rate, self._accesses.rate = latency, 0, 1, 1

    def vary(self):
        self.latency, self.refuses = random.choice([1, 1, 4, 35]), random.choice([0, 0, 0.3])
        self._beat_rate, self._accesses.rate = (random.choice([0.3, 0.8, 1, 1]) for _ in range(2))

    def drive(self):
        self._now += 1
        self._accesses.drive()
        due = self.beats and self.beats[0][0] <= self._now and chance(self._beat_rate)
        self._ports.offer("memory.beat", self.beats.popleft()[1] if due else None)

    def sample(self):
        self._accesses.sample()

    def _take(self, payload):
        access = decode(ACCESS, payload)
        assert access.address % (4 if access.write else LINE_BYTES) == 0
        self._on_access(access)
        if access.write:
            assert access.mask
            self.bytes.update(masked(access.address, access.data, access.mask))
            return
        refused = access.optional and chance(self.refuses)
        for address in range(access.address, access.address + LINE_BYTES, 8):
            beat = int.from_bytes(self.bytes.read(address, 8), "little")
            self.beats.append(
                (self._now + self.latency, REFUSED | random.getrandbits(64) if refused else beat)
            )
        assert len(self.beats) <= 8 * LINES_IN_FLIGHT
        self.reached.update(refused=refused, saturated=len(self.beats) > 8 * (LINES_IN_FLIGHT - 1))


class Access(NamedTuple):
    address: int
    length: int
    data: int = 0
    mask: int = 0


def random_length(geometry):
    return random.choice(
        [geometry.width, random.randint(1, geometry.width // geometry.grain) * geometry.grain]
    )


def random_write(geometry, address, length):
    grain, density = geometry.grain, random.choice([0.5, 1])
    mask = sum((1 << grain) - 1 << byte for byte in range(0, length, grain) if chance(density))
    return Access(address, length, random.getrandbits(8 * geometry.width), mask)


def present(ports, path, geometry, access, advances):
    """Drives a port. Unless the access counts at this edge, the block sees nonsense."""
    ports[f"{path}.enable"] = access is not None if advances else chance(0.5)
    if access is None or not advances:
        noise = random.getrandbits
        access = Access(
            noise(32), random.randint(0, geometry.width), noise(8 * geometry.width), noise(geometry.width)
        )
    for name in Access._fields if path == "write" else ("address", "length"):
        ports[f"{path}.{name}"] = getattr(access, name)
