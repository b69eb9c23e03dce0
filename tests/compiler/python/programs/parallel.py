"""Arrays and procedures. `main` prints the same in CPython."""

import numpy as np

import demac
from demac import In, InOut, Out, f32, gather, i32, i64


def show(a):
    for value in a.copy().reshape(-1):
        print(value, end=" ")
    print(a.shape)


def views(a, grid):
    print(a[-1], grid[1, -2], grid[2][1], len(grid), grid.size, grid.shape, grid.T.shape == (4, 3), a.ndim)
    n = len(a)
    for part in (a[:3], a[-3:], a[2:-2], a[n:], a[::-1], a[7:1:-2], a[-99:99:3], grid[:, 1], grid[-1]):
        show(part)
    show(grid[1:, ::2])


def ramp(n):
    made = np.empty(n, i32)
    for i in range(n):
        made[i] = i * i
    return made[1:]


def whole(a, grid):
    b = a.copy()
    b[1:] += b[:-1]
    b[::2] = 0
    show(b * 2 + a / 4)
    show(grid - grid[0] + np.arange(3).reshape(3, 1))
    show(grid @ grid.T)
    show(np.where(a > 3, a, -1).astype(f32))
    show(np.array([[1, 2.5], [3, a[0]]]))
    show(np.sort(a))
    print((a.sum(), grid.max(), a.argmin(), np.dot(a, a), sum(a), min(a), a.mean(), (a > 8).any(), 5 in a))
    wave = np.sqrt(np.arange(1000).astype(f32))
    print(wave.sum(), wave[::-3].mean(), np.sum(wave[:7]), np.sum(grid / 7))
    old = np.ones(3, dtype=np.int64)
    for step in range(50):
        new = np.zeros(3, np.int64)
        new[:] = old[::-1] + ramp(4 + step)[:3]
        old = new
    show(old)


@demac.tp
async def square(n: i32) -> i32:
    return n * n


@demac.tp
def bounds(a: In[i32]) -> tuple[i32, i32]:
    return min(a), max(a)


@demac.tp
async def total(a: In[i32]) -> i64:
    if len(a) < 3:
        return a.sum()
    return sum(await gather(total(a[: len(a) // 2]), total(a[len(a) // 2 :])))


@demac.tp
async def merge_sort(a: InOut[i32]):
    if (n := len(a)) < 2:
        return
    await gather(merge_sort(a[: n // 2]), merge_sort(a[n // 2 :]))
    left, i, j = a[: n // 2].copy(), 0, n // 2
    for k in range(n):
        if i < len(left) and (j == n or left[i] <= a[j]):
            a[k], i = left[i], i + 1
        else:
            a[k], j = a[j], j + 1


@demac.tp
async def negate(source: In[i32], target: Out[i32]):
    target[:] = -source


@demac.tp
async def put(target: InOut[i32], index: int, value: i32):
    target[index] = value


async def depth(n):
    return 0 if n == 0 else 1 + await other_depth(n - 1)


async def other_depth(n):
    return await depth(n) + 0.5


async def waits(a, grid):
    n = i32(len(a))
    running = 0
    for i in range(4):
        running += await square(n + i) if i % 2 else -await square(a[i])
    while await square(n) > 30:
        n -= 1
    (low, high), (x, y) = await gather(bounds(a), gather(square(n), total(a)))
    print((running, n, low, high, x, y, await depth(3)))
    starred = await gather(*(square(v) for v in a))
    plain = await gather(square(v) for v in a if v > 2)
    listed = await gather(*[bounds(grid[i, j:]) for i in range(3) for j in range(2)])
    calls = []
    for row in grid:
        calls.append(total(row))
    print((starred[-1], len(plain), sum(plain), listed[3], max(await gather(*calls)), len(await gather())))
    print(sum(await gather(square(n), *(square(v) for v in a[:2]))))


async def sections(a, grid):
    b, other = a.copy(), np.zeros_like(grid)
    await merge_sort(b)
    show(b)
    await gather(negate(grid[:, j], other[:, j]) for j in range(4))
    show(other)
    await gather(*(negate(grid[:2, j : j + 2], other[1:, j : j + 2]) for j in (0, 2)))
    show(other)
    await gather(put(b, i, b[i - 1]) for i in range(len(b)))
    await gather(put(b, 0, i32(7)), put(b, 1, value=i32(8)))
    show(b)


@demac.tp
async def main(a: In[i32], grid: In[i32]):
    views(a, grid)
    whole(a, grid)
    await waits(a, grid)
    await sections(a, grid)
