"""fib.c in Python: one threaded procedure per call and no cut-off, so run time is scheduling cost."""

import demac


@demac.tp
async def fib(n: demac.i32) -> demac.i32:
    if n < 2:
        return n
    x, y = await demac.gather(fib(n - 1), fib(n - 2))
    return x + y


if __name__ == "__main__":
    with demac.connect("cpu") as machine:
        print(machine.run(fib, n=20).outputs["return"])
