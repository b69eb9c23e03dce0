"""The faults that a machine can report, and the words for each."""

from enum import IntEnum


class Fault(IntEnum):
    """The numbers are shared with C (`enum codir_failure`) and with the FPGA's fault registers."""

    NONE = 0
    DONE_TWICE = 1
    BAD_INDEX = 2
    BAD_COUNT = 3
    SLOT_OVERRUN = 4
    BAD_ADDRESS = 5
    MISALIGNED = 6
    ILLEGAL_INSTRUCTION = 7
    STACK_OVERFLOW = 8
    ASSERTION = 9
    ABORT = 10
    DIVISION = 11
    BAD_SLOT = 12
    BAD_JUMP = 13
    BAD_FREE = 14
    EXIT = 15
    FRAMES_EXHAUSTED = 16
    QUEUE_EXHAUSTED = 17
    HEAP_EXHAUSTED = 18
    PRINTED_TOO_MUCH = 19
    OUTSIDE_SECTION = 20
    OUTSIDE_ARRAY = 21
    CANNOT_TRAVEL = 22


NULL_PAGE = 1 << 16
_WORDS = {
    Fault.DONE_TWICE: "`done` was signalled or passed on twice",
    Fault.BAD_INDEX: "slot index {0} is outside its `each`",
    Fault.BAD_COUNT: "a slot's count, reset or `each` size is out of range",
    Fault.SLOT_OVERRUN: "slot overrun",
    Fault.BAD_ADDRESS: "bad address {0:#x}",
    Fault.MISALIGNED: "bad address {0:#x}: it is not aligned for its type",
    Fault.ILLEGAL_INSTRUCTION: "illegal instruction",
    Fault.STACK_OVERFLOW: "stack overflow",
    Fault.ASSERTION: "failed assertion",
    Fault.ABORT: "abort() was called",
    Fault.DIVISION: "integer division by zero, or one that overflows",
    Fault.BAD_SLOT: "signal to a null or bad slot address {0:#x}",
    Fault.BAD_JUMP: "call through a null or bad address {0:#x}",
    Fault.BAD_FREE: "free() of a bad address {0:#x}",
    Fault.EXIT: "exit({0}) was called before `done`",
    Fault.FRAMES_EXHAUSTED: "no memory is left for frames",
    Fault.QUEUE_EXHAUSTED: "no memory is left for queued tasks",
    Fault.HEAP_EXHAUSTED: "no heap is left",
    Fault.PRINTED_TOO_MUCH: "the run printed more than its buffer holds",
    Fault.OUTSIDE_SECTION: "the accelerator's access to {0:#x} is outside its section",
    Fault.OUTSIDE_ARRAY: "the accelerator's access is outside its array",
    Fault.CANNOT_TRAVEL: "a section that cannot be copied between boards",
}


def fault_text(fault: Fault, detail: int = 0) -> str:
    """What went wrong. `detail` is the address, index or status that came with the fault."""
    if fault is Fault.BAD_ADDRESS and 0 <= detail < NULL_PAGE:
        return f"null pointer access (bad address {detail:#x})"
    return _WORDS[fault].format(detail)
