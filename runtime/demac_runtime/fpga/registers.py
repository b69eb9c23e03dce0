"""The register map. The RTL's decoder and the driver both derive from it."""

from dataclasses import dataclass
from enum import Enum

from .records import RUN_BITS, RUNS, Bits

IDENTITY = 0x4445_4D43  # "DEMC"
VERSION = 1
ADDRESS_BITS = 14


@dataclass(frozen=True)
class Spec:
    """`access` is `r`, `rw`, or `w1c` (writing ones clears those bits)."""

    offset: int
    access: str
    meaning: str


class Register(Enum):
    """The machine's own registers. Sets of runs or cores have a bit for each."""

    IDENTITY = Spec(0x00, "r", "Always 0x44454D43.")
    VERSION = Spec(0x04, "r", "The version of this map.")
    BUILD_ID = Spec(0x08, "r", "Names the design that was built.")
    SHAPE = Spec(0x0C, "r", "Cores, and the log2 of a scratchpad's bytes and of a TP queue's entries.")
    ENABLE = Spec(0x10, "rw", "While 0, the cores, queues and caches are held in reset.")
    STATUS = Spec(0x14, "r", "Whether memory or a request is busy, and whether either met an error.")
    CYCLES_LOW = Spec(0x18, "r", "Cycles since reset.")
    CYCLES_HIGH = Spec(0x1C, "r", "Their upper half.")

    MEMORY_BASE_LOW = Spec(0x20, "rw", "The AXI address of global memory, a multiple of 4 KB.")
    MEMORY_BASE_HIGH = Spec(0x24, "rw", "Its upper half. Global memory may not cross a 4 GB boundary.")
    MEMORY_SIZE = Spec(0x28, "rw", "Bytes of global memory. Nothing outside is ever accessed.")
    WRITABLE = Spec(0x2C, "rw", "Memory below this offset is code and constants; above it, data.")
    CELL = Spec(0x30, "rw", "Bytes in a frame, a multiple of 16.")
    STACK_TOP = Spec(0x34, "rw", "Where a scratchpad's stack ends and its frames begin.")
    SPILL_BASE = Spec(0x38, "rw", "The offset of the rings that TP queues spill to.")
    SPILL_MASK = Spec(0x3C, "rw", "Entries in each ring, a power of two, less one.")
    FRAMES_NEXT = Spec(0x40, "rw", "The offset of the next unused frame in global memory.")
    FRAMES_END = Spec(0x44, "rw", "The offset at which those frames end.")

    ACTIVE = Spec(0x50, "r", "Runs with a task that is queued, running or held by the host.")
    DONE = Spec(0x54, "w1c", "Runs whose entry's `done` has come.")
    WATCH = Spec(0x58, "rw", "Runs that raise the interrupt while they are not active.")
    KILL = Spec(0x5C, "rw", "Runs whose tasks are stopped and dropped.")
    FAULTED = Spec(0x60, "r", "Cores that have, or whose slice has, a fault. Any raises the interrupt.")
    WORKING = Spec(0x64, "r", "Cores that are running a task or have one queued.")
    OFFERING = Spec(0x68, "r", "Cores that have a task to steal.")

    REQUEST_ADDRESS = Spec(0x70, "rw", "The address of the host's next request on the network.")
    REQUEST_DATA = Spec(0x74, "rw", "Its data.")
    REQUEST = Spec(0x78, "rw", "Its operation, stop and run. Writing sends it, unless one is under way.")
    REPLY_LOW = Spec(0x80, "r", "The reply to the last request.")
    REPLY_HIGH = Spec(0x84, "r", "Its upper half.")


class CoreRegister(Enum):
    """Each core's registers, from `core_base(core)`."""

    STATE = Spec(0x00, "r", "Whether a task is running, its run, and the core's fault.")
    TASK_CODE = Spec(0x04, "r", "The offset of that task's code.")
    PC = Spec(0x08, "r", "The offset of the instruction that faulted, or else of a recent one.")
    FAULT_DETAIL = Spec(0x0C, "r", "The address or number that goes with the core's fault.")
    SLICE_STATE = Spec(0x10, "r", "The fault of the core's scheduler slice, and its run.")
    SLICE_DETAIL = Spec(0x14, "r", "The slot or frame that goes with that fault.")
    CELLS_END = Spec(0x18, "r", "The scratchpad offset below which frames have been used.")


SHAPE = Bits({"cores": 8, "scratchpad_bits": 8, "queue_bits": 8})
STATUS = Bits({"memory_busy": 1, "bus_error": 1, "request_busy": 1, "request_error": 1})
REQUEST = Bits({"op": 5, "stop": 5, "run": RUN_BITS})
STATE = Bits({"fault": 5, "run": RUN_BITS, "running": 1, "shielded": 1})
"""The fields of both STATE and SLICE_STATE."""

RUN_CYCLES = 0x100
"""Two words for each run: the cycles from its entry's invoke to its `done`."""

CORES = 0x1000
CORE_STRIDE = 0x100
TALLIES = 0x80
"""In a core's block, two words for each run: its invokes and firings there. They wrap, and never clear."""

assert TALLIES + 8 * RUNS == CORE_STRIDE


def core_base(core: int) -> int:
    return CORES + core * CORE_STRIDE
