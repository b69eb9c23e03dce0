"""`CpuGuest`: a node's guest, in a child process."""

from __future__ import annotations

import mmap
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from demac_runtime.errors import FaultError, OutOfMemoryError, RunError, listing, size_text
from demac_runtime.image import Image, Procedure
from demac_runtime.targets import physical_memory
from demac_runtime.trace import RECORD

from ..diagnosis import Waiting
from ..guests import Act, Bytes, Expect, Guest, Place, Region, Signal, Start, Taken, Write
from ..mail import Letter, Mailbag, Purpose
from ..spans import Spans
from . import failures
from .child import SMALL, Child, ChildLost
from .protocol import ACT, MOST_HANDED_IN, REGION, WANTED, ActKind, EventKind, Request

_MOST_MAIL = 1 << 20
_ADDRESSES = 1 << 63

_MOST_ROWS = 256
"""The child copies the rows of a taller tile."""

_MOST_UNANSWERED = 32
"""So many deliveries cannot fill the socket for events, and stop a child that the host is waiting for."""


class CpuGuest(Guest):
    """Its sections lie in the child's arena. `on_end` is told whether the child can be used again."""

    most_returned = 1 << 30

    def __init__(
        self,
        image: Image,
        child: Child,
        place: Place,
        room: int | None,
        on_end: Callable[[CpuGuest, bool], None],
    ) -> None:
        self.image, self.child, self._on_end = image, child, on_end
        self.far_stride = image.architecture.pointer_size + 8
        self.busy_cores = self.workers = 0
        self.memory_limit: int | None = None
        """What the next check is to compare its memory with."""
        self._bag, self._printed_size, self._arena_size = Mailbag(), 0, 0
        self._unanswered = 0
        self._counts = self._counted = 0, 0
        self._times = [time.monotonic_ns(), 0]
        self._has_ended = False
        self._started: dict[str, Procedure] = {}
        wide = image.architecture.pointer_size == 8
        space = (
            min(physical_memory(), 1 << (46 if wide else 28)) if room is None else room + 2 * mmap.PAGESIZE
        )
        self._spans = Spans(range(space), 64)
        with self._explained():
            self._arena = child.map_arena(space) if (room or 0) <= physical_memory() else 0
            if not self._arena:
                raise OutOfMemoryError(
                    f"out of memory: the sections need {size_text(space)}, and this computer has "
                    f"{size_text(physical_memory())} in all"
                )
            self.far_slots, self.done = child.landmarks
            child.tell(Request.RECEIVE, *place.words)

    def reserve(self, size: int, contents: Sequence[Write]) -> int:
        offset, arena = self._spans.take(size), self.child.arena
        if offset is None:
            raise OutOfMemoryError(f"out of memory: there is no room for {size_text(size)} more of sections")
        tall = [Write(region, data) for region, data in contents if region.rows > _MOST_ROWS]
        contents = [write for write in contents if write.region.rows <= _MOST_ROWS]
        try:
            if not self._arena_size:
                self.child.empty_arena(offset + size)
            elif offset + size > self._arena_size:
                self.child.grow_arena(offset + size)
            if size <= SMALL:
                block = bytearray(size)
                for region, data in contents:
                    for at, row in _rows(region, data):
                        block[at : at + len(row)] = row
                arena.write(memoryview(block), offset)
            else:
                if offset < self._arena_size:
                    arena.write(bytes(min(size, self._arena_size - offset)), offset)
                for region, data in contents:
                    for at, row in _rows(region, data):
                        arena.write(row, offset + at)
        except OSError as error:
            raise OutOfMemoryError(f"the system has no room for the sections: {error}") from None
        self._arena_size = max(self._arena_size, offset + size)
        base = self._arena + offset
        if tall:
            self.deliver(
                [Write(Region(base + region.address, *region[1:]), data) for region, data in tall], 0
            )
        return base

    def release(self, address: int) -> None:
        self._spans.give(address - self._arena)

    def deliver(self, acts: Sequence[Act], far_slots: int) -> None:
        parts: list[Bytes] = []
        forwarded: list[Letter] = []
        count = 0
        for act in acts:
            if isinstance(act, Write):
                if not parts and len(act.data) > SMALL and self._is_shared(act.region):
                    self._catch_up()
                    self.child.arena.write(memoryview(act.data), act.region.address - self._arena)
                    continue
                parts += (ACT.pack(ActKind.WRITE, *_checked(act.region)), act.data)
            elif isinstance(act, Start):
                procedure, kind = act.procedure, ActKind.OFFER if act.may_leave else ActKind.START
                self._started[procedure.name] = procedure
                parts += (ACT.pack(kind, procedure.task, len(act.frame), 1, procedure.frame_size), act.frame)
            elif 0 <= act.slot - self.far_slots < far_slots * self.far_stride:
                forwarded += _letters_for(act)  # the child's main thread must never wait to post
                continue
            else:
                kind = ActKind.SIGNAL if isinstance(act, Signal) else ActKind.EXPECT
                parts.append(ACT.pack(kind, _checked(Region(act.slot, 0)).address, 0, act[1], 0))
            count += 1
        if self._unanswered >= _MOST_UNANSWERED:
            self._catch_up()
        with self._explained():
            if forwarded or sum(map(len, parts)) > MOST_HANDED_IN:
                self.child.exchange.write_all(parts)
                self.child.ask(Request.DELIVER, count, far_slots)
            else:
                self.child.tell(Request.HAND_IN, count, far_slots, more=b"".join(parts))
        self.quiet, self.child.deliveries = False, (self.child.deliveries + 1) % (1 << 32)
        self._unanswered += 1
        if forwarded:
            self._collect_mail(everything=True)
            self._bag.letters += forwarded

    def read(self, regions: Sequence[Region]) -> list[Bytes]:
        asked = [region for region in regions if not self._is_shared(region)]
        data = memoryview(b"")
        if asked:
            total = sum(region.size * region.rows for region in asked)
            if total > physical_memory():
                raise FaultError(
                    f"its sections hold {size_text(total)}, which is more than this computer has"
                )
            self.child.exchange.write(b"".join([REGION.pack(*_checked(region)) for region in asked]))
            with self._explained():
                succeeded, address, *_ = self.child.ask(Request.GATHER, len(asked))
            if not succeeded:
                raise _bad_section(address)
            data = memoryview(self.child.exchange.read(total, len(asked) * REGION.size))
        pieces: list[Bytes] = []
        at = 0
        for region in regions:
            if self._is_shared(region):
                pieces.append(self.child.arena.read(region.size, region.address - self._arena))
            else:
                pieces.append(data[at : (at := at + region.size * region.rows)])
        return pieces

    def take(self, procedures: Sequence[Procedure], most: int) -> Taken | None:
        if self.quiet:
            return None
        exchange = self.child.exchange
        exchange.write(b"".join([WANTED.pack(p.task, p.done_offset, p.arguments_end) for p in procedures]))
        with self._explained():
            count, task, *_ = self.child.ask(Request.TAKE, len(procedures), most)
        if not count:
            return None
        procedure = next(p for p in procedures if p.task == task)
        step = 8 + procedure.arguments_end
        data, starts = exchange.read(count * step), range(0, count * step, step)
        addresses = [int.from_bytes(data[at : at + 8], "little") for at in starts]
        return Taken(procedure, [data[at + 8 : at + step] for at in starts], addresses)

    def check(self) -> list[Letter]:
        with self._explained():
            for deliveries, returned, tps, codelets, _ in self._lulls():
                if deliveries == self.child.deliveries:
                    self.quiet, self.returned, self._counts, self._unanswered = (
                        True,
                        returned,
                        (tps, codelets),
                        0,
                    )
        if limit := self.memory_limit:
            self.memory_limit = None
            failures.check_memory(self.image, self.child, limit, self.running)
        self._collect_mail(everything=self.quiet)
        return self._bag.empty()

    def running(self) -> list[int | None]:
        with suppress(ChildLost):
            return [] if self.quiet or self._has_ended else list(self.child.status().running)
        return []

    def waiting(self) -> list[Waiting]:
        with self._explained():
            return failures.waiting(self.image, self.child)

    def printed(self) -> bytes:
        file, start = self.child.printed, self._printed_size
        if (size := file.size()) == start:
            return b""
        if file.read(1, size - 1) != b"\n":  # a full buffer may have cut a line in two
            self.running()
        self._printed_size = file.size()
        return file.read(self._printed_size - start, start)

    def count(self) -> tuple[int, int, tuple[()]]:
        before, self._counted = self._counted, self._counts
        return self._counts[0] - before[0], self._counts[1] - before[1], ()

    def finish(self) -> None:
        with self._explained():
            self.child.tell(Request.DISMISS)
        self._end(reusable=not any(procedure.uses_globals for procedure in self._started.values()))

    def cancel(self) -> None:
        self._end(reusable=False)

    def records(self) -> np.ndarray:
        records = np.frombuffer(self.child.records.view(self.child.records.size()), RECORD)
        return records[(records["time"] >= self._times[0]) & (records["time"] <= self._times[1])]

    def _end(self, *, reusable: bool) -> None:
        if not self._has_ended:
            self._has_ended, self._times[1] = True, time.monotonic_ns()
            self._on_end(self, reusable)

    def _lulls(self) -> Iterator[tuple[int, ...]]:
        """What the child has said each time that it fell quiet."""
        while event := self.child.next_event(0):
            if event.kind is not EventKind.QUIET:
                raise failures.reported(self.image, event)
            yield event.words

    def _catch_up(self) -> None:
        """Before a delivery, which makes any lull old news: waits until the earlier ones are carried out."""
        with self._explained():
            if self._unanswered:
                self.child.status()
            deque(self._lulls(), 0)
        self._unanswered = 0

    def _is_shared(self, region: Region) -> bool:
        """Whether the host can copy the region itself."""
        address, size, rows, _ = region
        return rows == 1 and 0 <= address - self._arena <= self._arena_size - size

    def _collect_mail(self, *, everything: bool) -> None:
        with suppress(OSError):
            while data := self.child.mail.recv(_MOST_MAIL, socket.MSG_DONTWAIT):
                self._bag.feed(data)
                if not everything:
                    break

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns the loss of the child into the reason for it."""
        try:
            yield
        except ChildLost:
            raise self._last_words() from None

    def _last_words(self) -> RunError:
        with suppress(ChildLost):
            deque(self._lulls(), 0)  # which raises the child's own report, if it made one
        error = failures.ended(self.child.reap())
        if self._started:
            error.args = (f"{error}, in {listing(self._started)} or what that invokes",)
        return error


def _rows(region: Region, data: Bytes) -> Iterator[tuple[int, memoryview]]:
    view = memoryview(data)
    for row in range(region.rows):
        yield region.address + row * region.stride, view[row * region.size : (row + 1) * region.size]


def _letters_for(act: Signal | Expect) -> list[Letter]:
    if isinstance(act, Signal):
        return [Letter(Purpose.SIGNAL, 0, act.slot)] * act.times
    return [Letter(Purpose.EXPECT, act.more, act.slot)]


def _checked(region: Region) -> Region:
    if not (
        0 <= region.address < _ADDRESSES and region.size < _ADDRESSES and abs(region.stride) < _ADDRESSES
    ):
        raise _bad_section(region.address)
    return region


def _bad_section(address: int) -> FaultError:
    return FaultError(f"bad address {address % (1 << 64):#x}: it is not in the program's memory")
