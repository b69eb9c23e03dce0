"""Turns what a child process reports, or the way it ended, into the error of its run."""

import signal
from collections.abc import Callable, Iterable

from demac_runtime.errors import FaultError, Location, OutOfMemoryError, RunError, size_text
from demac_runtime.faults import Fault, fault_text
from demac_runtime.image import Image

from ..diagnosis import Waiting, fault_error, task_text
from .child import Child, Event
from .protocol import EventKind

_LOADER_FAILED = 127
_PURPOSES = {
    Fault.FRAMES_EXHAUSTED: "frames",
    Fault.QUEUE_EXHAUSTED: "queued tasks",
    Fault.HEAP_EXHAUSTED: "the heap",
    Fault.STACK_OVERFLOW: "a worker thread and its stack",
}


def reported(image: Image, event: Event) -> RunError:
    """A fault or a lack of memory that the process itself saw."""
    number, detail, index, available, _ = event.words
    fault, task = Fault(number), index if index >= 0 else None
    if event.kind is EventKind.EXHAUSTED:
        if available:
            return over_limit(f"{_PURPOSES[fault]}, in {task_text(image, task)},", detail, available)
        return OutOfMemoryError(
            f"out of memory: the system refused {_PURPOSES[fault]}, in {task_text(image, task)}, "
            f"when the run needed {size_text(detail)}. `ulimit -a` shows the system's limits"
        )
    if fault is Fault.ASSERTION:
        text, file = event.texts[:2]
        return fault_error(image, fault, 0, task, note=f"`{text}`", at=Location(file, detail))
    if fault is Fault.SLOT_OVERRUN and detail:
        note = "it got a signal or EXPECT after its instance had given `done` and ended"
        return fault_error(image, fault, 0, task, note=note)
    if fault is Fault.BAD_ADDRESS and detail == -1:
        return FaultError(f"bad address, outside the address space, in {task_text(image, task)}")
    if fault in (Fault.BAD_ADDRESS, Fault.BAD_SLOT, Fault.BAD_JUMP, Fault.MISALIGNED):
        detail %= 1 << 64
    return fault_error(image, fault, detail, task)


def over_limit(what: str, needed: int, available: int) -> OutOfMemoryError:
    # Both sizes may round to the same words.
    amount = size_text(needed) if size_text(needed) != size_text(available) else f"{needed} bytes"
    ample = size_text(1 << needed.bit_length()).replace(" ", "").removesuffix("B")
    return OutOfMemoryError(
        f"out of memory: with {what} the run needs at least {amount}, "
        f"and {size_text(available)} is available. "
        f"The target key `memory` raises the limit, as in cpu:memory={ample}"
    )


def ended(status: int) -> RunError:
    """The process ended without a report."""
    if status == _LOADER_FAILED:
        return RunError(f"the program ended with status {status}: a library that it needs may have moved")
    if status >= 0:
        return FaultError(fault_text(Fault.EXIT, status))
    cause = f"the program's process was ended by signal {-status} ({signal.strsignal(-status)})"
    if -status == signal.SIGKILL:
        cause += ", which the system sends when it runs out of memory"
    return RunError(cause)


def check_memory(image: Image, child: Child, limit: int, running: Callable[[], Iterable[int | None]]) -> None:
    private, printed = child.private_memory(), child.printed.size()
    if private + printed > limit:
        places = ", ".join(task_text(image, task) for task in set(running()))
        what = "what it has printed" if printed > private else "its heap and frames"
        raise over_limit(f"{what}, in {places}," if places else what, private + printed, limit)


def waiting(image: Image, child: Child) -> list[Waiting]:
    """Asks the process what waits."""
    rows = [
        (procedure, codelet)
        for procedure in image.procedures
        for codelet in (None, *(codelet for codelet in procedure.codelets if codelet.offset is not None))
    ]
    counts = child.waiting(
        [(p.task, c.offset or 0, c.indexed) if c else (p.task, -1, False) for p, c in rows]
    )
    return [
        Waiting(
            procedure,
            codelet,
            missing,
            child.read(frame, procedure.arguments_end),
            index if codelet and codelet.indexed else None,
            instances,
        )
        for (procedure, codelet), (instances, missing, frame, index) in zip(rows, counts, strict=True)
        if instances
    ]
