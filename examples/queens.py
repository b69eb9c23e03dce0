"""N queens. The number of children is known only at run time."""

import demac
from demac import i32, u32


@demac.tp
async def queens(n: i32, row: i32 = 0, columns: u32 = 0, rising: u32 = 0, falling: u32 = 0) -> i32:
    if row == n:
        return 1
    attacked = columns | rising | falling
    counts = await demac.gather(
        queens(n, row + 1, columns | queen, (rising | queen) << 1, (falling | queen) >> 1)
        for column in range(n)
        if not attacked & (queen := u32(1) << u32(column))
    )
    return sum(counts)
