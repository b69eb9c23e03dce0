"""The register map. The RTL's decoder, the driver and the reference page all derive from it."""

from dataclasses import dataclass
from enum import Enum, IntEnum

from .records import RUN_BITS, RUNS, Bits

IDENTITY = 0x4445_4D43  # "DEMC"
VERSION = 1
ADDRESS_BITS = 15


@dataclass(frozen=True)
class Spec:
    """`access` is `r`, `w`, `rw`, or `w1c` (writing ones clears those bits)."""

    offset: int
    access: str
    meaning: str


class Register(Enum):
    """The machine's own registers. Sets of runs or cores have a bit for each."""

    IDENTITY = Spec(0x00, "r", "Always 0x44454D43.")
    VERSION = Spec(0x04, "r", "The version of this map.")
    BUILD_ID = Spec(0x08, "r", "Names the design that was built.")
    SHAPE = Spec(0x0C, "r", "The machine's configuration. Sizes are given as their log2.")
    ENABLE = Spec(0x10, "rw", "While 0, the cores, queues and caches are held in reset.")
    STATUS = Spec(0x14, "r", "Whether memory or a request is busy, and whether either met an error.")
    CYCLES_LOW = Spec(0x18, "r", "Cycles since reset.")
    CYCLES_HIGH = Spec(0x1C, "r", "Their upper half.")

    MEMORY_BASE_LOW = Spec(0x20, "rw", "The AXI address of global memory, a multiple of 4 KB.")
    MEMORY_BASE_HIGH = Spec(0x24, "rw", "Its upper half. Global memory may not cross a 4 GB boundary.")
    MEMORY_SIZE = Spec(
        0x28, "rw", "Bytes of global memory, in whole lines. Nothing outside is ever accessed."
    )
    WRITABLE = Spec(0x2C, "rw", "The start of a line. Below it lie code and constants; above it, data.")
    CELL = Spec(0x30, "rw", "Bytes in a frame, a multiple of 16.")
    STACK_TOP = Spec(0x34, "rw", "The offset in a scratchpad from which its stack grows down.")
    POOL_START = Spec(0x38, "rw", "The offset of the stack that TP queues spill to, 8 bytes to a task.")
    POOL_END = Spec(0x3C, "rw", "The offset at which it ends.")
    FRAMES_NEXT = Spec(0x40, "rw", "The offset of the next unused frame in global memory.")
    FRAMES_END = Spec(0x44, "rw", "The offset at which those frames end.")
    CELLS_START = Spec(
        0x48, "rw", "The offset from which frames fill the rest of a scratchpad, or 0 for none."
    )
    FORGET = Spec(0x4C, "w", "Any write empties the data caches. The host's own stores pass them by.")

    ACTIVE = Spec(0x50, "r", "Runs with a task that is queued, running or held by the host.")
    DONE = Spec(0x54, "w1c", "Runs whose entry's `done` has come.")
    WATCH = Spec(0x58, "rw", "Runs that raise the interrupt while they are not active.")
    KILL = Spec(0x5C, "rw", "Runs whose tasks are stopped and dropped.")
    FAULTED = Spec(0x60, "r", "Cores that have, or whose slice has, a fault. Any raises the interrupt.")
    WORKING = Spec(0x64, "r", "Cores that are running a task or have one queued. Bit 16 is the pool.")
    OFFERING = Spec(0x68, "r", "Cores that have a task to steal. Bit 16 is the pool.")

    REQUEST_ADDRESS = Spec(0x70, "rw", "The address of the host's next request on the network.")
    REQUEST_DATA = Spec(0x74, "rw", "Its data.")
    REQUEST = Spec(0x78, "rw", "Its operation, stop and run. Writing sends it, unless one is under way.")
    REPLY_LOW = Spec(0x80, "r", "The reply to the last request.")
    REPLY_HIGH = Spec(0x84, "r", "The upper half of a stolen task.")


class CoreRegister(Enum):
    """Each core's registers, from `core_base(core)`."""

    STATE = Spec(0x00, "r", "Whether a task is running, its run, and the core's fault.")
    TASK_CODE = Spec(0x04, "r", "The offset of that task's code.")
    PC = Spec(0x08, "r", "The offset of the instruction that faulted, or else of a recent one.")
    FAULT_DETAIL = Spec(0x0C, "r", "The address or number that goes with the core's fault.")
    SLICE_STATE = Spec(0x10, "r", "The fault of the core's scheduler slice, and its run.")
    SLICE_DETAIL = Spec(0x14, "r", "The slot or frame that goes with that fault.")
    CELLS = Spec(0x18, "r", "Which frames of the scratchpad have been used, in units of 16 bytes.")


class Counter(IntEnum):
    """What each core counts for each run."""

    INVOKES = 0
    CODELETS = 1
    BUSY = 2
    STALLED = 3
    STEALS = 4
    SPILLS = 5
    PEAK_FRAMES = 6  # of all runs together, and kept under run 0


SHAPE = Bits(
    {"cores": 8, "scratchpad_bits": 5, "queue_bits": 5, "cache_bits": 5, "floating": 1, "scheduled": 1}
)
STATUS = Bits({"memory_busy": 1, "bus_error": 1, "request_busy": 1, "request_error": 1, "pool_overflow": 1})
REQUEST = Bits({"op": 5, "stop": 5, "run": RUN_BITS})
STATE = Bits({"fault": 5, "run": RUN_BITS, "running": 1, "shielded": 1})
"""The fields of both STATE and SLICE_STATE."""

CELLS = Bits({"end": 16, "next": 15, "has_next": 1})
"""Those below `end` have, except perhaps the `next` one to be given out."""

STAMPS = 0x100
STAMP_BITS = 48
"""Four words for each run: the cycle of its entry's invoke, and that of its `done`."""

CORES = 0x4000
CORE_STRIDE = 0x400
COUNTERS = 0x200
"""In a core's block, eight words for each run, by `Counter`. They wrap, and are cleared with ENABLE."""

assert COUNTERS + 32 * RUNS == CORE_STRIDE


def core_base(core: int) -> int:
    return CORES + core * CORE_STRIDE
