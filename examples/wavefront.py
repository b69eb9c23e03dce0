"""Edit distance, in the explicit form. A tile fires when its left and upper neighbours have finished."""

import numpy as np

import demac
from demac import In, Out, i32

TILE = 4


@demac.tp
def wavefront(a: In[i32], b: In[i32], distance: Out[i32, 1], done: demac.Slot):
    n, m = len(a), len(b)
    table = np.empty((n, m), i32)
    columns = (m + TILE - 1) // TILE
    tiles = (n + TILE - 1) // TILE * columns

    def cell(i, j):
        return i32(j + 1 if i < 0 else i + 1 if j < 0 else table[i, j])

    @demac.codelet(lambda t: (t >= columns) + (t % columns > 0), each=tiles)
    def tile(t):
        top, left = t // columns * TILE, t % columns * TILE
        for i in range(top, min(top + TILE, n)):
            for j in range(left, min(left + TILE, m)):
                gap = min(cell(i - 1, j), cell(i, j - 1)) + 1
                table[i, j] = min(gap, cell(i - 1, j - 1) + (a[i] != b[j]))
        if t % columns + 1 < columns:
            tile[t + 1].signal()
        if t + columns < tiles:
            tile[t + columns].signal()
        if t + 1 == tiles:
            distance[0] = table[-1, -1]
            done.signal()
