"""The words that the scheduler keeps in memory, and the operations that cross the on-chip network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from .addresses import CODE_BITS

RUN_BITS = 4
RUNS = 1 << RUN_BITS
ON_CHIP_CELLS = 256
"""How many frames one scratchpad can hold, at most."""
LINE_BYTES = 64
"""What a cache fetches at once."""


@dataclass(frozen=True)
class Bits:
    """A word's fields and their widths, from bit 0 up."""

    widths: Mapping[str, int]
    meanings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def described(cls, **fields: tuple[int, str]) -> "Bits":
        return cls(
            {name: width for name, (width, _) in fields.items()},
            {name: meaning for name, (_, meaning) in fields.items()},
        )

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


HEADER = Bits({"live": 1, "done": 1, "tasks": 30})
"""A frame's first word. `tasks` counts those enabled or running. The second word is a START."""

START = Bits({"code": CODE_BITS, "run": RUN_BITS})

SLOT_STATE = Bits({"busy": 1, "once": 1, "count": 30})
"""A slot's first word. `busy` lasts from enabling to re-arming. `count` is signed.

The second word is the address of its codelet's code, and the third that of its frame.
"""

TASK = Bits({"pointer": 32, **START.widths})
"""A queue entry. `code` is an offset in global memory, and the task gets `pointer` as its argument."""

END_FLAGS = Bits({"fired": 1, "extended": 1, "gave_done": 1})
"""They ride in the low bits of the frame's address."""

NOTE = Bits(dict.fromkeys(("invoke", "firing", "steal", "spill", "frame", "idle", "wake"), 1))
"""What the software scheduler tells a core's counters. `frame` raises the peak by one."""

TRACE_RECORD = Bits({"word": 32, "mark": 3, "time": 29})
"""What a trace unit keeps. `time` is the low bits of the cycles since the machine was enabled."""

DUMP = Bits({"count": 20, "core": 4})
"""The data of a DUMP request."""


class Mark(IntEnum):
    """What a trace record says, and its word."""

    TICK = 0  # only the time
    BEGIN = 1  # the task's pointer
    CODE = 2  # and then its code
    INVOKE = 3  # the callee's frame
    SIGNAL = 4  # the slot
    END = 5  # the task's frame, with END_FLAGS
    MOVE_FROM = 6  # the frame of an invoke that the software scheduler has stolen
    MOVE_TO = 7  # and the one that it has copied it to


class Op(IntEnum):
    """What a request asks for. Those up to RETIRE are also `funct3` of the scheduling instructions."""

    SIGNAL = 0
    ADJUST = 1  # add `data` to a slot's count
    REARM = 2  # the same, at the end of a firing
    INVOKE = 3  # queue the start task `data` of a frame
    END = 4  # a task of the frame has ended
    FREE = 5  # the same, and the frame is released whatever its header says
    RETIRE = 6  # a task has ended, and no frame changes
    ALLOCATE = 7  # to the pool: a frame in global memory
    LAUNCH = 8  # from the host: queue a new task
    RESUME = 9  # from the host: queue a task that it stole
    GIFT = 10  # a task for a thief, or for the pool
    NOTHING = 11  # what a thief gets from a victim that had no task left
    STEAL = 12  # from the host, to the matchmaker
    ADOPT = 13  # from the dispatcher: count a task that an accelerator will run
    ARRIVE = 14  # from the node manager: queue a ticket, as a TP
    RELEASE = 15  # from the node manager: release a frame that has no task

    LOAD = 16
    STORE = 17
    LINE = 18  # fetch a line, in pairs of words
    CODE = 19  # fetch a line of code, a word at a time
    ADD = 20
    SWAP = 21
    COMPARE = 22  # set the value that this requester's next EXCHANGE expects
    EXCHANGE = 23  # compare and swap
    FLUSH = 24  # answer when all earlier writes have reached global memory
    DUMP = 25  # from the host, to global memory: a core's trace unit overhears it, and stores records there


POOL_STOP = 16
CONTROL_STOP = 17
MEMORY_STOP = 18
"""Network stops besides the cores, which are 0 to 15. The host's requests come from the control unit."""

DISPATCHER_STOP = 19
SOCKET_STOPS = 20
"""These only make requests. The accelerators' sockets are the units of this stop and the next."""

MANAGER_STOP = 22
"""The node manager of a board that has links."""
