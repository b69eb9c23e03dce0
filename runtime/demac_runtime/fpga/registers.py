"""The register map. The RTL's decoder, the driver and the reference page all derive from it."""

from dataclasses import dataclass
from enum import Enum, IntEnum

from .records import RUN_BITS, RUNS, Bits

IDENTITY = 0x4445_4D43  # "DEMC"
VERSION = 1
ADDRESS_BITS = 15

SHAPE = Bits.described(
    cores=(8, "How many cores there are."),
    scratchpad_bits=(5, "The log2 of a scratchpad's bytes."),
    queue_bits=(5, "The log2 of a TP queue's tasks."),
    cache_bits=(5, "The log2 of a data cache's bytes."),
    floating=(1, "The cores have Zfinx."),
    scheduled=(1, "The machine has the scheduling hardware."),
    trace_bits=(5, "The log2 of the records that a core's trace unit holds, or 0 if there is none."),
)
STATUS = Bits.described(
    memory_busy=(1, "An access to global memory is under way."),
    bus_error=(1, "AXI answered with an error since ENABLE was set. It raises the interrupt."),
    request_busy=(1, "The host's request has no reply yet."),
    request_error=(1, "That reply was a refusal, or a steal found nothing."),
    pool_overflow=(1, "A spilled task found no room, and was lost. It raises the interrupt."),
)
REQUEST = Bits.described(
    op=(5, "The operation."),
    stop=(5, "Who carries it out: a core (0 to 15), the pool (16) or global memory (18)."),
    run=(RUN_BITS, "The run that it belongs to."),
)
STATE = _EITHER_STATE = Bits.described(
    fault=(5, "The fault's number, or 0. It stays until its run is killed."),
    run=(RUN_BITS, "The run of the task or command."),
    running=(1, "The core has a task."),
    shielded=(1, "That task holds a lock of the firmware's, and cannot be stopped."),
)
CELLS = Bits.described(
    end=(16, "Frames below this offset have been used, except perhaps `next`."),
    next=(15, "The next frame to be given out."),
    has_next=(1, "There is one."),
)
TRACE = Bits.described(
    recorded=(20, "How many records the trace unit holds."),
    dumping=(1, "It is storing some of them in global memory."),
)
QUEUE = Bits.described(
    copies=(8, "How many units serve the queue."),
    megahertz=(16, "The clock that the accelerator was scheduled for, on an ECP5."),
)
UNITS_WORKING = 17
"""The accelerators' bit of WORKING."""


@dataclass(frozen=True)
class Spec:
    """`access` is `r`, `w`, `rw`, or `w1c` (writing ones clears those bits)."""

    offset: int
    access: str
    meaning: str
    fields: Bits | None = None


class Register(Enum):
    """The machine's own registers. Sets of runs or cores have a bit for each."""

    IDENTITY = Spec(0x00, "r", "Always 0x44454D43.")
    VERSION = Spec(0x04, "r", "The version of this map.")
    BUILD_ID = Spec(0x08, "r", "Names the design that was built.")
    SHAPE = Spec(0x0C, "r", "The machine's configuration.", SHAPE)
    ENABLE = Spec(0x10, "rw", "While 0, the cores, queues and caches are held in reset.")
    STATUS = Spec(0x14, "r", "Whether memory or a request is busy, and whether either met an error.", STATUS)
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
    FRAMES_END = Spec(0x44, "rw", "The offset at which those frames end, a whole number of cells on.")
    CELLS_START = Spec(
        0x48, "rw", "The offset from which frames fill the rest of a scratchpad, or 0 for none."
    )
    FORGET = Spec(0x4C, "w", "Any write empties the data caches. The host's own stores pass them by.")

    ACTIVE = Spec(0x50, "r", "Runs with a task that is queued, running or held by the host.")
    DONE = Spec(0x54, "w1c", "Runs whose entry's `done` has come.")
    WATCH = Spec(0x58, "rw", "Runs that raise the interrupt while they are not active.")
    KILL = Spec(0x5C, "rw", "Runs whose tasks are stopped and dropped.")
    FAULTED = Spec(0x60, "r", "Cores that have, or whose slice has, a fault. Any raises the interrupt.")
    WORKING = Spec(
        0x64, "r", "Cores that run a task or have one queued. Bit 16 is the pool, and 17 the accelerators."
    )
    OFFERING = Spec(0x68, "r", "Cores that have a task to steal. Bit 16 is the pool.")

    REQUEST_ADDRESS = Spec(0x70, "rw", "The address of the host's next request on the network.")
    REQUEST_DATA = Spec(0x74, "rw", "Its data.")
    REQUEST = Spec(
        0x78, "rw", "Its operation, stop and run. Writing sends it, unless one is under way.", REQUEST
    )
    REPLY_LOW = Spec(0x80, "r", "The reply to the last request.")
    REPLY_HIGH = Spec(0x84, "r", "The upper half of a stolen task.")

    QUEUES = Spec(0x88, "r", "How many accelerators the directory lists, each with its queue.")


class CoreRegister(Enum):
    """Each core's registers, from `core_base(core)`."""

    STATE = Spec(0x00, "r", "Whether a task is running, its run, and the core's fault.", STATE)
    TASK_CODE = Spec(0x04, "r", "The offset of that task's code.")
    PC = Spec(0x08, "r", "The offset of the instruction that faulted, or else of a recent one.")
    FAULT_DETAIL = Spec(0x0C, "r", "The address or number that goes with the core's fault.")
    SLICE_STATE = Spec(0x10, "r", "The fault of the core's scheduler slice, and its run.", _EITHER_STATE)
    SLICE_DETAIL = Spec(0x14, "r", "The slot or frame that goes with that fault.")
    CELLS = Spec(0x18, "r", "Which frames of the scratchpad have been used, in units of 16 bytes.", CELLS)
    TRACE = Spec(0x1C, "r", "The state of the core's trace unit, if it has one.", TRACE)


class Counter(IntEnum):
    """What each core counts for each run."""

    INVOKES = 0
    CODELETS = 1
    BUSY = 2
    STALLED = 3
    STEALS = 4
    SPILLS = 5
    PEAK_FRAMES = 6  # of all runs together, and kept under run 0


class UnitCounter(IntEnum):
    """What each copy of an accelerator counts for each run."""

    HANDED_BACK = Counter.INVOKES.value
    COMPLETED = Counter.CODELETS.value
    BUSY = Counter.BUSY.value
    STALLED = Counter.STALLED.value


STAMPS = 0x100
STAMP_BITS = 48
"""Four words for each run: the cycle of its entry's invoke, and that of its `done`."""

DIRECTORY, DIRECTORY_STRIDE = 0x200, 16
"""For each queue: the low and the high half of its accelerator's digest, and a QUEUE."""
UNIT_STATES = 0x300
"""A STATE for each unit. Those of one queue are together, in the order of the directory."""
UNITS, UNIT_STRIDE = 0x2000, 0x200
"""In a unit's block, eight words for each run, by `UnitCounter`."""

CORES = 0x4000
CORE_STRIDE = 0x400
COUNTERS = 0x200
"""In a core's block, eight words for each run, by `Counter`. They wrap, and are cleared with ENABLE."""

assert COUNTERS + 32 * RUNS == CORE_STRIDE


def unit_base(unit: int) -> int:
    return UNITS + unit * UNIT_STRIDE


def core_base(core: int) -> int:
    return CORES + core * CORE_STRIDE
