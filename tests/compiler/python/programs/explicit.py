"""Procedures with codelets and slots, and the ways in which they meet those that await."""

import numpy as np

import demac
from demac import In, Out, Slot, codelet, i32, i64


@demac.tp
def fib(n: i32, result: Out[i32], done: Slot):
    parts = np.empty(2, i32)

    @codelet
    def check():
        if n < 2:
            result[0] = n
            done.signal()
        else:
            fib(n - 1, parts[:1], adder)
            fib(n - 2, parts[1:], done=adder)

    @codelet(2)
    def adder():
        result[0] = parts[0] + parts[1]
        done.signal()


@demac.tp
async def square(n: i32, result: Out[i64]):
    result[0] = n * n


@demac.tp
def squares(n: i32, result: Out[i64], done: Slot):
    parts = np.zeros(n, i64)

    @codelet(0)
    def fork():
        for i in range(n):
            double.expect(1)
            square(i, parts[i : i + 1], double)
        double.signal()

    @codelet(count=1)
    def double():
        result[0] = 2 * sum(parts)
        done.signal()


@demac.tp
def poke(slot: Slot, done: Slot):
    slot.signal()
    done.signal()


@demac.tp
def halve(a: In[i32], result: Out[i64], done: Slot):
    turn, total = 0, 0

    @codelet(0, reset=2)
    def step():
        nonlocal turn, total
        if turn == len(a):
            square(int(total), result, done)
            return
        total += a[turn] / 2
        turn += 1
        poke(step, step)


@demac.tp
async def main(n: i32, a: In[i32]) -> tuple[i32, i64, i64]:
    small, large = np.zeros(1, i32), np.zeros(2, i64)
    await demac.gather(fib(n, small), squares(10 * n, large[:1]), halve(a, large[1:]))
    return small[0], large[0], large[1]
