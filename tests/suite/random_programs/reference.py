"""The state of an evaluation, and the functions of prelude.h in Python. A span is a `memoryview`."""

from dataclasses import dataclass, field
from functools import reduce

MASK = 2**32 - 1


@dataclass
class Tally:
    sum: int = 0
    bits: int = 0


@dataclass
class Evaluation:
    """One run of a program. `claimed` is how many bytes of its global pool it has taken."""

    procedures: dict
    tps: int = 0
    codelets: int = 0
    claimed: int = 0
    seen: set = field(default_factory=set)
    """The names of the features that it has gone through."""

    def invoke(self, name, x, fuel, span, tally):
        self.tps += 1
        return self.procedures[name].evaluate(self, x, fuel, span, tally)

    def count_leaves(self, count):
        self.tps += count
        self.codelets += count


def mix(a, b):
    product = ((a ^ b << 7 ^ b >> 25) * 0x9E3779B1 + b) & MASK
    return product ^ product >> 15


def fold(x, values):
    return reduce(mix, values, x)


def part(span, index, parts):
    return span[len(span) * index // parts : len(span) * (index + 1) // parts]


def digest(span):
    return reduce(lambda total, byte: (total * 33 + byte) & MASK, span, 0)


def paint(span, key, *, blend):
    for i, old in enumerate(span):
        span[i] = key.to_bytes(4, "little")[i % 4] ^ (old if blend else 0)
    return span


def fresh(size, key):
    return paint(memoryview(bytearray(size)), key, blend=False)


def touch(span, x):
    x = mix(x, digest(span))
    paint(span, x, blend=True)
    return x
