"""Explaining a failed run, from the machine's registers and memory."""

from __future__ import annotations

import struct
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from demac_runtime.errors import FaultError, Location, OutOfMemoryError, RunError, size_text
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import HEADER, START
from demac_runtime.image import Procedure

from ..diagnosis import Waiting, fault_error, task_text
from .blocks import RunBlock
from .device import FaultReport

if TYPE_CHECKING:
    from .loaded import LoadedImage

_LONGEST_TEXT = 1024


@dataclass(frozen=True)
class Frame:
    """A frame that has been invoked and not released."""

    address: int
    procedure: Procedure


def live_frames(loaded: LoadedImage, runs: Container[int]) -> list[Frame]:
    """The frames of runs that have no task left. Each frame in a scratchpad costs a request."""
    device, scheduler, plan = loaded.device, loaded.scheduler, loaded.plan
    headers: list[tuple[int, int]] = []
    for core in range(device.cores):
        cells = (addresses.scratchpad(core) + offset for offset in scheduler.used_cells(plan, core))
        places = [at for at in cells if at not in loaded.abandoned]
        headers += zip(places, device.words(places), strict=True)
    used = device.view(plan.frames.start, scheduler.used_frames(plan))
    words = np.frombuffer(used, "<u4")[:: plan.cell // 4]
    live = np.flatnonzero(words & HEADER.pack(live=1))
    headers += [(GLOBAL + plan.frames.start + int(cell) * plan.cell, int(words[cell])) for cell in live]

    frames = []
    places = [at for at, word in headers if HEADER.unpack(word)["live"] and at not in loaded.abandoned]
    for address, start in zip(places, map(START.unpack, device.words(at + 4 for at in places)), strict=True):
        procedure = loaded.started_by(start["code"]) if start["run"] in runs else None
        frames += [Frame(address, procedure)] if procedure else []
    return frames


def waiting(loaded: LoadedImage, frames: list[Frame]) -> Iterator[Waiting]:
    """What the frames of a deadlocked run are waiting for."""
    device, scheduler = loaded.device, loaded.scheduler
    for frame in frames:
        procedure, found = frame.procedure, False
        contents = device.read(frame.address, procedure.frame_size)
        for codelet in procedure.codelets:
            if codelet.offset is None:
                continue
            states = struct.unpack_from("<I", contents, codelet.offset)
            if codelet.indexed:
                members, size = struct.unpack_from("<II", contents, codelet.offset)
                table = device.read(members, scheduler.member_bytes * size) if size else b""
                states = tuple(np.frombuffer(table, "<u4")[:: scheduler.member_bytes // 4].tolist())
            for index, word in enumerate(states):
                if missing := scheduler.missing(word):
                    found = True
                    yield Waiting(procedure, codelet, missing, contents, index if codelet.indexed else None)
        if not found:
            yield Waiting(procedure, None, 0, contents)


def explain(loaded: LoadedImage, report: FaultReport, printed_capacity: int, offset: int) -> RunError:
    """The error for a fault of the run whose block lies at `offset`."""
    image, plan, fault = loaded.image, loaded.plan, report.fault
    code = loaded.scheduler.blame(plan, report)
    task = _task_of_slice_fault(loaded, report) if code is None else loaded.task_at(code)
    if fault is Fault.SLOT_OVERRUN and task is None:
        fault = Fault.BAD_SLOT

    frames, heap = size_text(len(plan.frames)), size_text(len(plan.heap))
    shortages = {
        Fault.FRAMES_EXHAUSTED: f"more frames of {plan.cell} bytes than fit in the {frames} available",
        Fault.HEAP_EXHAUSTED: f"{size_text(report.detail)} more, and the heap has {heap} available in all",
        Fault.PRINTED_TOO_MUCH: f"to print more than the {size_text(printed_capacity)} available",
    }
    if fault in shortages:
        where = "the run" if task is None else task_text(image, task)
        return OutOfMemoryError(
            f"memory exhausted: {where} needs {shortages[fault]}. {loaded.device.bridge.memory_advice}"
        )

    at, note, detail = None if report.pc is None else loaded.line_at(report.pc), "", report.detail
    if fault is Fault.ASSERTION:
        text, file, line = RunBlock.assertion(loaded.device, offset)
        at, note = Location(_text(loaded, file), line), f"`{_text(loaded, text)}`"
    elif fault is Fault.STACK_OVERFLOW:
        needed = (plan.stack_top - detail + addresses.FRAME_REACH) % (1 << addresses.WINDOW_BITS)
        note = (
            f"it needs at least {size_text(needed)} of stack, and {size_text(plan.stack_top)} are available. "
            f"{loaded.device.bridge.stack_advice}"
        )
    elif (
        fault is Fault.BAD_ADDRESS
        and (addresses.global_offset(detail) or 1 << 32) < loaded.offsets["writable"]
    ):
        note = "a write to a constant or to code"
    elif fault is Fault.ILLEGAL_INSTRUCTION and (report.pc or 0) >= loaded.offsets["code_end"]:
        fault, at, detail = Fault.BAD_JUMP, None, GLOBAL + (report.pc or 0)
    elif fault in (Fault.BAD_INDEX, Fault.EXIT):
        detail -= detail >> 31 << 32
    return fault_error(image, fault, detail, task, note=note, at=at)


def _task_of_slice_fault(loaded: LoadedImage, report: FaultReport) -> int | None:
    """The codelet whose slot, or else the procedure whose frame, a slice was working on."""
    device, place = loaded.device, report.detail & ~15
    try:
        task = loaded.task_at(device.word(place + 4) % (1 << CODE_BITS))
        if task is None:  # a codelet that fires only in the start task has no code of its own
            task = loaded.task_at(device.word(device.word(place + 8) + 4) % (1 << CODE_BITS))
    except FaultError:
        return None
    return task


def _text(loaded: LoadedImage, address: int) -> str:
    """A string constant of the image."""
    start = max(0, address - GLOBAL)
    return loaded.image.code[start : start + _LONGEST_TEXT].partition(b"\0")[0].decode(errors="replace")
