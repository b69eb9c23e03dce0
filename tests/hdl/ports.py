"""The ports of one block among several in a model, as plain integers, and the ends of its streams."""

import os
import random
from collections import deque
from types import SimpleNamespace

from tests.hdl.harness import Bench, chance, reader, unpacked, writer

EFFORT = int(os.environ.get("DEMAC_EFFORT", "1"))
"""How many times longer than usual the benches run."""

RATES = (0.1, 0.5, 0.9, 1, 1)


def lengthy(count):
    """How many rounds a long test has: `count` for each unit of effort, but half at the least effort."""
    return count * EFFORT if EFFORT > 1 else -(-count // 2)


def decode(layout, word):
    """A packed value's fields, as attributes. One that is a layout itself is a dictionary."""
    return SimpleNamespace(**unpacked(layout, word))


def byte_mask(mask):
    """The bits of a word that a mask of its bytes selects."""
    return sum(0xFF << 8 * byte for byte in range(4) if mask >> byte & 1)


def require(reached, *cases):
    """Fails unless the stimulus got to every one of the cases."""
    missing = [case for case in cases if not reached[case]]
    assert not missing, f"never reached {missing}, only {dict(reached)}"


class Ports:
    """`ports["miss.valid"]` reads or drives a member of the block's signature."""

    def __init__(self, dut, block):
        self._dut, self._block, self._readers, self._writers, self._driven = dut, block, {}, {}, {}

    def __getitem__(self, path):
        if path not in self._readers:
            self._readers[path] = reader(self.handle(path))
        return int(self._readers[path](), 2)

    def __setitem__(self, path, value):
        if self._driven.get(path) != value:
            if path not in self._writers:
                self._writers[path] = writer(self.handle(path))
            self._driven[path] = value = int(value)
            self._writers[path](value)

    def set(self, **values):
        for path, value in values.items():
            self[path] = value

    def read(self, path, layout):
        return decode(layout, self[path])

    def offer(self, path, payload):
        """Drives a stream, which None leaves idle."""
        self[f"{path}.valid"] = payload is not None
        if payload is not None:
            self[f"{path}.payload"] = payload

    def offered(self, path):
        return self[f"{path}.payload"] if self[f"{path}.valid"] else None

    def handle(self, path):
        return getattr(self._dut, f"{self._block}.{path}".replace(".", "__"))


class Source:
    """Offers its `items` on a stream at some `rate`, and holds each until it is taken."""

    def __init__(self, ports, path, on_taken=lambda item: None):
        self.items, self.rate, self.item = deque(), 1, None
        self._ports, self._path, self._on_taken = ports, path, on_taken

    def drive(self):
        if self.item is None and self.items and chance(self.rate):
            self.item = self.items.popleft()
        self._ports.offer(self._path, self.item)

    def sample(self):
        if self.item is not None and self._ports[f"{self._path}.ready"]:
            item, self.item = self.item, None
            self._on_taken(item)


class Sink:
    """Takes a stream's items at some `rate`. One that is offered must stay, and stay `steady` unless told."""

    def __init__(self, ports, path, on_item, *, steady=True):
        self.rate, self.ready, self._refused = 1, False, None
        self._ports, self._path, self._on_item, self._steady = ports, path, on_item, steady

    def drive(self):
        self._ports[f"{self._path}.ready"] = self.ready = chance(self.rate)

    def sample(self):
        item = self._ports.offered(self._path)
        if self._refused is not None:
            assert item == self._refused if self._steady else item is not None, f"{self._path} was withdrawn"
        self._refused = None if self.ready else item
        if item is not None and self.ready:
            self._on_item(item)


def shuffle_rates(*ends):
    """Gives each source or sink another pattern of idling or back-pressure."""
    for end in ends:
        end.rate = random.choice(RATES)


async def reset(dut, model):
    """Gives a bench that steps the model, which sees nothing of the reset."""
    bench = Bench(dut)
    await bench.reset()
    bench.models.append(model)
    return bench


async def soak(dut, model, *, rounds, cycles):
    """Steps a model from reset. It is told to `vary` its stimulus before each round."""
    bench = await reset(dut, model)
    for _ in range(rounds * EFFORT):
        model.vary()
        for _ in range(cycles):
            await bench.step()
    return bench
