"""Explaining a failed run, from the machine's registers and memory."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from demac_runtime.errors import FaultError, Location, OutOfMemoryError, RunError, size_text
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import HEADER, SLOT_CODE, SLOT_STATE
from demac_runtime.fpga.registers import CoreRegister, Register
from demac_runtime.image import Procedure

from ..diagnosis import Waiting, fault_error, task_text
from .blocks import RunBlock
from .device import FaultReport
from .loaded import LoadedImage

_MEMBER_WORDS = 4
_LONGEST_TEXT = 1024
_COUNT_SPAN = 1 << SLOT_STATE.widths["count"]


@dataclass(frozen=True)
class Frame:
    """A frame that has been invoked and not released."""

    address: int
    procedure: Procedure


def live_frames(loaded: LoadedImage, run: int) -> list[Frame]:
    """The frames of a run that has no task left."""
    device, plan = loaded.device, loaded.plan
    headers: list[tuple[int, int]] = []
    for core in range(device.cores):
        offsets = range(plan.stack_top, device.of_core(core, CoreRegister.CELLS_END), plan.cell)
        headers += [
            (at, device.word(at)) for at in (addresses.scratchpad(core) + offset for offset in offsets)
        ]
    used = device.view(plan.frames.start, device[Register.FRAMES_NEXT] - plan.frames.start)
    words = np.frombuffer(used, "<u4")[:: plan.cell // 4]
    live = np.flatnonzero(words & HEADER.pack(live=1))
    headers += [(GLOBAL + plan.frames.start + int(cell) * plan.cell, int(words[cell])) for cell in live]

    frames = []
    for address, word in headers:
        header = HEADER.unpack(word)
        if header["live"] and header["run"] == run and address not in loaded.abandoned:
            procedure = loaded.started_by(device.word(address + 4) - GLOBAL)
            frames += [Frame(address, procedure)] if procedure else []
    return frames


def waiting(loaded: LoadedImage, frames: list[Frame]) -> Iterator[Waiting]:
    """What the frames of a deadlocked run are waiting for."""
    device = loaded.device
    for frame in frames:
        procedure, found = frame.procedure, False
        contents = device.read(frame.address, procedure.frame_size)
        for codelet in procedure.codelets:
            if codelet.offset is None:
                continue
            states = struct.unpack_from("<I", contents, codelet.offset)
            if codelet.indexed:
                members, size = struct.unpack_from("<II", contents, codelet.offset)
                table = device.read(members, 4 * _MEMBER_WORDS * size) if size else b""
                states = tuple(np.frombuffer(table, "<u4")[::_MEMBER_WORDS].tolist())
            for index, word in enumerate(states):
                state = SLOT_STATE.unpack(word)
                if not state["busy"] and 0 < state["count"] < _COUNT_SPAN // 2:
                    found = True
                    yield Waiting(
                        procedure, codelet, state["count"], contents, index if codelet.indexed else None
                    )
        if not found:
            yield Waiting(procedure, None, 0, contents)


def explain(loaded: LoadedImage, report: FaultReport, block: RunBlock, offset: int) -> RunError:
    """The error for a fault of the run whose block lies at `offset`."""
    image, plan, fault = loaded.image, loaded.plan, report.fault
    task = (
        _task_of_slice_fault(loaded, report) if report.task_code is None else loaded.task_at(report.task_code)
    )
    if fault is Fault.SLOT_OVERRUN and task is None:
        fault = Fault.BAD_SLOT

    frames, heap = size_text(len(plan.frames)), size_text(len(plan.heap))
    shortages = {
        Fault.FRAMES_EXHAUSTED: f"more frames of {plan.cell} bytes than fit in the {frames} available",
        Fault.QUEUE_EXHAUSTED: f"a longer queue than the {plan.ring_entries - 1} places available to a core",
        Fault.HEAP_EXHAUSTED: f"{size_text(report.detail)} more, and the heap has {heap} available in all",
        Fault.PRINTED_TOO_MUCH: f"to print more than the {size_text(block.printed_capacity)} available",
    }
    if fault in shortages:
        where = "the run" if task is None else task_text(image, task)
        return OutOfMemoryError(
            f"memory exhausted: {where} needs {shortages[fault]}. The target key `memory` raises it"
        )

    at, note, detail = None if report.pc is None else loaded.line_at(report.pc), "", report.detail
    if fault is Fault.ASSERTION:
        text, file, line = block.assertion(loaded.device, offset)
        at, note = Location(_text(loaded, file), line), f"`{_text(loaded, text)}`"
    elif fault is Fault.STACK_OVERFLOW:
        needed = (plan.stack_top - detail + addresses.FRAME_REACH) % (1 << addresses.WINDOW_BITS)
        note = (
            f"it needs at least {size_text(needed)} of stack, and {size_text(plan.stack_top)} are available. "
            "The target key `scratchpad` raises it"
        )
    elif (
        fault is Fault.BAD_ADDRESS
        and (addresses.global_offset(detail) or 1 << 32) < loaded.offsets["writable"]
    ):
        at, note = None, "a write to a constant or to code"
    elif fault is Fault.BAD_ADDRESS and addresses.global_offset(detail) is not None:
        at = None  # stores to global memory are posted, so the core may have moved on
    elif fault in (Fault.BAD_INDEX, Fault.EXIT):
        detail -= detail >> 31 << 32
    return fault_error(image, fault, detail, task, note=note, at=at)


def _task_of_slice_fault(loaded: LoadedImage, report: FaultReport) -> int | None:
    """The codelet whose slot, or else the procedure whose frame, a slice was working on."""
    in_frame = bool(report.detail & addresses.WINDOWS)
    try:
        word = loaded.device.word((report.detail if in_frame else report.detail & ~15) + 4)
    except FaultError:
        return None
    task = loaded.task_at(word % (1 << CODE_BITS))
    if task is None and in_frame:
        # A codelet that fires only in the start task has no code of its own.
        frame = report.detail - 8 * SLOT_CODE.unpack(word)["distance"]
        try:
            task = loaded.task_at(loaded.device.word(frame + 4) - GLOBAL)
        except FaultError:
            return None
    return task


def _text(loaded: LoadedImage, address: int) -> str:
    """A string constant of the image."""
    start = max(0, address - GLOBAL)
    return loaded.image.code[start : start + _LONGEST_TEXT].partition(b"\0")[0].decode(errors="replace")
