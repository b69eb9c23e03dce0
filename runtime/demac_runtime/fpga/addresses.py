"""The address map that cores see.

| address                    | is                                                                     |
|----------------------------|------------------------------------------------------------------------|
| `CONTROL` + a few words    | the control unit: the clock, the run's number, and the entry's `done`  |
| `GLOBAL` + offset          | global memory                                                          |
| `window(c)` + offset       | the first `FRAME_REACH` bytes of global memory, as frames of core `c`  |
| `scratchpad(c)` + offset   | the scratchpad of core `c`                                             |

So a frame's address always names the core whose scheduler slice keeps its counts.
"""

CONTROL = 0x2000_0000
CYCLES_LOW = CONTROL + 0x00
CYCLES_HIGH = CONTROL + 0x04
CURRENT_RUN = CONTROL + 0x08
FINISHED = CONTROL + 0x0C
"""The software scheduler stores here when no task is left."""
HOST_SLOT = CONTROL + 0x10
SUBMIT = CONTROL + 0x14
"""A STORE or an INVOKE here, of a frame plus the number of a queue, is a call of an accelerator."""
BACKLOG = CONTROL + 0x18
"""Has a bit for each of those queues that is not empty."""
ORDERS = CONTROL + 0x1C
"""A SWAP here has the node manager carry out the orders that its operand points to.

A LOAD gives its count of grace periods.
"""

GLOBAL = 0x4000_0000
GLOBAL_BITS = 30

WINDOWS = 0x8000_0000
WINDOW_BITS = 27
SCRATCHPAD_BITS = 20
FRAME_REACH = (1 << WINDOW_BITS) - (1 << SCRATCHPAD_BITS)

CODE_BITS = 24
"""Code lies in the first 16 MB of global memory."""

ABORT_VECTOR = 0
"""Offset of the code that retires a task of a killed run."""
CLEANUP_VECTOR = 4
"""Offset of the task that frees a released frame's extension."""
FUSED_VECTOR = 8
"""Offset of the routine that stands in for a fused multiply-add. It returns through `tp`."""
BOOT_VECTOR = 12
"""Offset at which every core starts, on a machine without the hardware scheduler."""


def window(core: int) -> int:
    return WINDOWS | core << WINDOW_BITS


def scratchpad(core: int) -> int:
    return window(core) + FRAME_REACH


def owner(pointer: int) -> int:
    """The core that keeps the counts of a frame or slot. Outside the windows, the low bits name it."""
    return (pointer >> WINDOW_BITS if pointer & WINDOWS else pointer) & 15


def global_offset(address: int) -> int | None:
    """Where an address lies in global memory, if it does."""
    if address & WINDOWS:
        offset = address % (1 << WINDOW_BITS)
        return offset if offset < FRAME_REACH else None
    return address - GLOBAL if address >= GLOBAL else None
