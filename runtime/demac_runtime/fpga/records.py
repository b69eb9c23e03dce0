"""The words that the scheduler keeps in memory, and the operations that cross the on-chip network."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from .addresses import CODE_BITS

RUN_BITS = 4
RUNS = 1 << RUN_BITS
ON_CHIP_CELLS = 256
"""How many frames one scratchpad can hold, at most."""
SPILL_BITS = 21
"""A TP queue can spill fewer than 2 ** SPILL_BITS tasks."""


@dataclass(frozen=True)
class Bits:
    """A word's fields and their widths, from bit 0 up."""

    widths: Mapping[str, int]

    def pack(self, **values: int) -> int:
        word = 0
        for name, width in reversed(list(self.widths.items())):
            word = word << width | values.pop(name, 0) % (1 << width)
        assert not values, f"no such fields: {values}"
        return word

    def unpack(self, word: int) -> dict[str, int]:
        values = {}
        for name, width in self.widths.items():
            word, values[name] = divmod(word, 1 << width)
        return values


HEADER = Bits({"live": 1, "done": 1, "run": RUN_BITS, "tasks": 26})
"""A frame's first word. `tasks` counts those enabled or running. The second word is the start task's code."""

SLOT_STATE = Bits({"busy": 1, "once": 1, "count": 30})
"""A slot's first word. `busy` lasts from enabling to re-arming. `count` is signed."""

SLOT_CODE = Bits({"code": CODE_BITS, "distance": 8})
"""A slot's second word. The frame starts 8 * `distance` bytes below; for an `each`, the third word has it."""

TASK = Bits({"pointer": 32, "code": CODE_BITS, "run": RUN_BITS})
"""A queue entry. `code` is an offset in global memory, and the task gets `pointer` as its argument."""

END_FLAGS = Bits({"fired": 1, "extended": 1, "gave_done": 1})


class Op(IntEnum):
    """What a request asks for. The first six scheduler operations are also `funct3` of the instructions."""

    ADJUST = 0  # add `data` to a slot's count
    REARM = 1  # the same, at the end of a firing
    INVOKE = 2  # queue the start task `data` of a frame
    END = 3  # a task of the frame has ended; `data` is END_FLAGS
    FREE = 4  # the same, and the frame is released whatever its header says
    RETIRE = 5  # a task has ended, and no frame changes
    LAUNCH = 6  # from the host: queue a new task
    RESUME = 7  # from the host: queue a task that it stole

    LOAD = 8
    STORE = 9
    LINE = 10  # fetch a line of code
    FLUSH = 11  # answer when all earlier writes have reached global memory
    ADD = 12
    SWAP = 13
    COMPARE = 14  # set the value that this requester's next EXCHANGE expects
    EXCHANGE = 15  # compare and swap

    STEAL = 16


MEMORY_STOP = 16
CONTROL_STOP = 17
"""Network stops besides the cores, which are 0 to 15. The host's requests come from the control unit."""
