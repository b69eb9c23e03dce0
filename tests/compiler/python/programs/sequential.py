"""Numbers, control flow, helpers and text. `main` prints the same in CPython."""

import enum
import math
from math import sqrt

import numpy as np

import demac
from demac import f32, i8, i32, u8, u32, u64

SCALE = 3
STEPS = ((0, 1), (1, 0), (-1, 2))
PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]
WEIGHTS = np.array([0.5, 0.25, 4], np.float32)


class Mode(enum.IntEnum):
    FAST = 2


def numbers(n, x):
    print((n // 2, -n // 2, n % -3, -n % 3, n / 2, n**2, divmod(-n, 4), 2**n, n << 29, n >> 40))
    print((i8(n) * 40, u8(n) - u8(9), u32(n) + i32(-9), u64(n) + i32(1), x * n, x // 2, -x % 2, x**2))
    print(
        (
            int(-x),
            float(n),
            round(x),
            round(x * 3, 1),
            round(float(x) / 7, 3),
            abs(-n),
            bool(x),
            pow(3, int(n), 5),
        )
    )
    print((min(n, 3), max(n, x, 1), min(PRIMES), n < x < 9, 0 < n <= 7 != 3, n and x, 0 or n, not n))
    print(
        (n in (1, 7), n not in range(5), n in {3, 4}, int(n).bit_length(), n.bit_count(), Mode.FAST * int(n))
    )
    state = int(n)
    for _ in range(5):
        state = (state * 6364136223846793005 + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        state ^= state >> 7
    print(state, state % 1000, state % int(n), state ^ int(n), (state + int(n)) % 2**64)


def library(n, x):
    print(sqrt(x), math.floor(-x), math.ceil(x), math.gcd(n, 21), math.isqrt(n * 9), math.comb(n, 3), math.pi)
    print(
        f"{math.sin(x):.9f} {math.log(x, 2):.9f} {math.exp(x):.6e} {math.hypot(x, n):.6g}", math.factorial(n)
    )
    print((math.isnan(x), math.lcm(n, 4), math.isclose(x, 2.5), np.sqrt(x), np.maximum(n, 9), np.abs(-x)))
    print(math.inf > x, float("inf"), math.prod(k for k in range(1, n)), np.iinfo(i32).max)


def control(n):
    total = 0
    for i in range(n, -3, -2):
        if i == 3:
            continue
        total += i
    for i in range(2, n):
        if n % i == 0:
            break
    else:
        total = -total
    while (n := n - 1) > 0:
        for j in reversed(range(n)):
            if j < n - 2:
                break
            total += j * SCALE
        else:
            continue
        total += 0.5
    for index, (down, across) in enumerate(STEPS, 1):
        if index > 1:
            total += previous * down  # noqa: F821
        previous = across + PRIMES[-index] + WEIGHTS[down]  # noqa: F841
    best = None
    for prime in PRIMES:
        if best is None or prime % 7 > best % 7:
            best = prime
    a, b = 0, best
    while b < 1000:
        a, b = b, a + b
    print((total, i, j, a, b, any(p > 20 for p in PRIMES), all(p % 2 for p in PRIMES)))


def ackermann(m, n):
    return n + 1 if m == 0 else ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1))


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def spread(value, /, low=1, *, high=None) -> tuple[int, float]:
    """A docstring."""
    if high is None:
        high = 2.0 * low
    return int(value - low), float(value + high)


def twice(function, value):
    return function(function(value))


def helpers(n):
    def scaled(value, by=2):
        return value * by + n

    shifted = lambda value: scaled(value) - 1  # noqa: E731
    print((ackermann(2, int(n)), is_even(n), spread(n), spread(n, high=0.5, low=3), twice(abs, -n)))
    n += 1
    print((scaled(1), shifted(2), twice(lambda v: v * v, n), sum(scaled(n, by=3) for n in range(3))))


def lists(n):
    table = [[0] * (n + 1) for _ in range(3)]
    for i in range(1, 3):
        for j in range(n + 1):
            table[i][j] = table[i - 1][j] + j * 0.5
    queue = [1]
    for item in queue:
        if item < 20:
            queue += [2 * item, 2 * item + 1]
    pairs = [(i, i * i) for i in range(n) if i % 2]
    last, squares = pairs.pop(), sorted(-square for _, square in pairs)
    older, newer = [0] * 3, [1.5] * 3
    for _ in range(n):
        older, newer = newer, [a + b for a, b in zip(older, newer, strict=True)]
    print((table[2][-1], len(queue), sum(queue[3:9:2]), last, squares[0], newer[1], max([], default=4)))
    left, right = np.arange(n), np.arange(2 * n)  # `zip` takes a least length in the middle of each sum
    print(sum(a * b for a, b in zip(left, right)), any(a > b for a, b in zip(left[1:], right)))  # noqa: B905


def text(n, x):
    print(f'{n:5d}|{n:<4}|{-n:05}|{n * 37:x}|{n:08b}|{x:+.2f}|{x:8.3e}|{x:.0%}|{n=} "100%" \\ é', end="")
    print(x / 3, f"{x / 3}", x * 1e6, float(x) * 1e15, float(x) / 1e5, -0.0, n > 1, None, "a", sep=";")
    print()


def main(n: demac.i32, x: f32) -> None:
    numbers(n, x)
    library(n, x)
    control(n)
    helpers(n)
    lists(n)
    text(n, x)
