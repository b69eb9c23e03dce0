"""One mistake for each value of `which`, on the line that ends with its number."""

import math

import numpy as np

from demac import In, i8, i32


def last(a, index):
    return a[index]  # 1


def fail(which: i32, a: In[i32]) -> int:
    n = len(a)
    if which == 0:
        return a[n]  # 0
    if which == 1:
        return last(a[1:], -n)
    if which == 2:
        return sum(
            a.reshape(2, 2)[0, k]  # 2
            for k in range(3)
        )
    if which == 3:
        return [1, 2][n]  # 3
    if which == 4:
        return i8(1) + 50 * n  # 4
    if which == 5:
        return int(math.sqrt(-n))  # 5
    if which == 6:
        return 1 // (n - 4)  # 6
    if which == 7:
        return n << 62  # 7
    if which == 8:
        return (a + np.ones(n + 1, i32))[0]  # 8
    if which == 9:
        raise ValueError('a "reason"')  # 9
    assert which != 10, "not ten"  # 10
    for k in range(n - 4):
        late = k
    return late  # 11
