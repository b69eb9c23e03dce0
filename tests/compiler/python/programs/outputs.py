"""Outputs whose sizes the host works out, and procedures that can leave their node."""

# ruff: noqa: F821, UP037
from __future__ import annotations

import numpy as np

import demac
from demac import In, InOut, Out, f32, gather, i32

BLOCK = 4


async def double(a: In[f32], out: Out[f32]):
    for i, value in enumerate(a):
        out[i] = 2 * value


async def row(a: In[f32], b: In[f32], c: Out[f32]):
    for j in range(len(c)):
        c[j] = sum(a[k] * b[j][k] for k in range(len(a)))


@demac.tp
async def many(
    n: i32,
    a: In[f32],
    grid: In[f32, "rows", :],
    chunks: Out[f32],
    product: Out[f32],
    turned: Out[f32],
    flat: Out[i32],
    gaps: Out[f32],
    inner: Out[f32],
    backward: Out[f32],
    counts: Out[i32],
    pair: Out[f32],
    whole: Out[f32],
    stated: Out[i32, "2 * rows", BLOCK],
    scale: float = 0.5,
):
    await gather(double(a[i : i + BLOCK], chunks[i : i + BLOCK]) for i in range(0, len(a), BLOCK))
    await gather(row(grid[i], grid, product[i]) for i in range(len(grid)))
    rows, columns = grid.shape
    for i in range(rows):
        for j in range(columns):
            turned[j, i] = grid[i, j]
        for j in range(n):
            flat[i * n + j] = j
    for i in range(len(a) - 1):
        gaps[i] = a[i + 1] - a[i]
    for i in range(1, len(a) - 1):
        inner[i] = a[i - 1] + a[i + 1]
    for i, value in enumerate(a):
        backward[-1 - i] = a[i]
        counts[int(value) % 3] += 1
    pair[0], pair[1] = min(a), max(a)
    whole[:] = grid * scale
    stated[:] = 7
    return np.zeros((n, 2), np.int16) + 3, [k * k for k in range(n)], n > 2


def keep(a: In[f32], kept: Out[f32]) -> int:
    count = 0
    for value in a:
        if value > 3:
            kept[count] = value
            count += 1
    return count


async def mark(part: Out[i32], where: i32):
    part[where] = 1


async def overflow(which: i32, a: In[i32], out: Out[i32], both: Out[i32]):
    """`out` seems to be as long as `a`."""
    for i in range(len(a)):
        out[i] = 0
    both[: len(a)] = a
    both[len(a) :] = 2 * a
    if which == 0:
        out[a[-1]] += 1
    elif which == 1:
        out[-1 - a[-1]] = 1
    elif which == 2:
        out[a[0] : a[-1] + 1] = 1
    elif which == 3:
        await mark(out[1:], a[1])
    else:
        for i, value in enumerate(a):
            out[value - 1] = i + 1


def untyped(a, b, factor=2):
    for i in range(len(a)):
        a[i] = b[i] * factor


@demac.tp(node="where")
async def add_on(where: int, source: In[i32], target: InOut[i32]):
    target += source


@demac.tp
async def travel(a: In[i32], b: InOut[i32]):
    await gather(add_on(1, a[:2, 1:3], b[1:, :2]), add_on(1, a[::-1, 0], b[:, 3]))
    await add_on(1, a.T[:2, 1:], b[:2, 1:3])
