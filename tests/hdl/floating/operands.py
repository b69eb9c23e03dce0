"""Words that are hard for floating point: a list of edge cases, and random ones biased towards trouble."""

import os

import numpy as np

SEED = int(os.environ.get("DEMAC_SEED", "1"))

_EXPONENTS = (
    0,
    1,
    2,
    23,
    24,
    63,
    64,
    102,
    103,
    104,
    125,
    126,
    127,
    128,
    149,
    150,
    151,
    157,
    158,
    159,
    190,
    253,
    254,
    255,
)
_FRACTIONS = (0, 1, 2, 3, 0x3FFFFF, 0x400000, 0x400001, 0x7FFFFE, 0x7FFFFF)


def generator():
    print("seed", SEED)
    return np.random.default_rng(SEED)


def edges(exponents=_EXPONENTS, fractions=_FRACTIONS):
    words = [
        sign << 31 | exponent << 23 | fraction
        for sign in (0, 1)
        for exponent in exponents
        for fraction in fractions
    ]
    return np.array(words, np.uint32)


def few_edges():
    return edges((0, 1, 103, 126, 127, 158, 254, 255), (0, 1, 0x400000, 0x7FFFFF))


def crossed(words, times=2):
    return [grid.ravel() for grid in np.meshgrid(*[words] * times)]


def _any_of(random, *choices):
    return np.choose(random.integers(len(choices), size=len(choices[0])), choices)


def _patterns(random, count, width):
    """Random bits, or ones that end early (ties), start late (subnormals), or make a long run (carries)."""
    bits, ones = random.integers(1 << width, size=count), (1 << width) - 1
    low, high = random.integers(width + 1, size=(2, count))
    run = (ones >> low) ^ (ones >> high)
    return _any_of(random, bits, bits, bits << low, bits >> low, run, ~run, (1 << low) | (1 << high)) & ones


def floats(random, exponent):
    """Words of either sign, with the given exponents where those are possible."""
    sign = random.integers(2, size=len(exponent))
    return (sign << 31 | exponent.clip(0, 255) << 23 | _patterns(random, len(exponent), 23)).astype(np.uint32)


def pairs(random, count):
    """Many are near each other, cancel, or have a product or quotient at one end of the range."""

    def near(centre, spread):
        return centre + random.integers(-spread, spread + 1, size=count)

    first = _any_of(random, near(127, 128), near(127, 128), near(140, 22), near(0, 3), near(252, 2)).clip(
        0, 255
    )
    extreme = _any_of(random, near(-10, 16), near(254, 2))
    second = _any_of(
        random, near(127, 128), near(first, 2), near(first, 27), extreme + 127 - first, first + 127 - extreme
    )
    a, b = floats(random, first), floats(random, second)
    neighbour = near(a, 3) ^ random.integers(2, size=count) << 31
    return a, _any_of(random, b, b, b, b, b, neighbour).astype(np.uint32)


def integers(random, count):
    magnitude = _patterns(random, count, 32)
    return _any_of(random, magnitude, -magnitude).astype(np.uint32)


def radicands(random, count):
    """Mostly positive. Some are squares, or next to one."""
    words = pairs(random, count)[0]
    root = floats(random, random.integers(52, 191, size=count)).view(np.float32)
    square = (root * root).view(np.uint32) + random.integers(-1, 2, size=count)
    positive = words & 0x7FFF_FFFF
    return _any_of(random, words, positive, positive, positive, square).astype(np.uint32)


def assert_same(actual, expected, *operands):
    wrong = np.flatnonzero(actual != np.asarray(expected, np.uint64))
    examples = [
        f"{' '.join(f'{operand[i]:08x}' for operand in operands)} gave {actual[i]:08x}, not {expected[i]:08x}"
        for i in wrong[:5]
    ]
    assert not len(wrong), f"{len(wrong)} of {len(actual)} are wrong: {'; '.join(examples)}"
