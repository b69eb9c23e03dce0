"""`Child`: the process that executes an image, one run at a time, and the requests that it answers."""

from __future__ import annotations

import fcntl
import mmap
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from demac_runtime.errors import OutOfMemoryError, size_text
from demac_runtime.image import Image, Procedure
from demac_runtime.targets import CpuTarget

from .files import SharedFile
from .protocol import LONGEST_EVENT, MESSAGE, TASK, WAITING, WORDS, WRITE, EventKind, Request
from .store import Store

_REPLY_SECONDS = 60.0
_STATUS_SECONDS = 0.5
_LEAST_MAPPING = 1 << 20
_ARENA, _STORE = 0, 1

_NARROW_MAPPING = (1 << 31) - 1
"""The most that a 32-bit process can map in one piece, be it the child or this one."""

_EMULATOR_BYTES = 12 << 20
"""What an emulator needs for itself and its translations, which is not the program's to answer for."""

_KEPT_ARENA = 4 << 20
"""An idle process keeps so much arena, since freeing and mapping pages takes longer than zeroing them."""

SMALL = 1 << 16
"""Up to this size, it is quicker to keep a file's pages and copy them than to map and free them."""


class ChildLost(Exception):
    """The process has ended, or was ended because it did not answer. Its events say why."""


class BadAddress(Exception):
    """The program has no memory at the address that is this exception's argument."""


@dataclass(frozen=True)
class Event:
    """What a process reports without being asked."""

    kind: EventKind
    words: tuple[int, ...]
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Status:
    """The tasks that are running, and whether the run has nothing left but its exports."""

    running: tuple[int, ...]
    stalled: bool


@dataclass(frozen=True)
class Surroundings:
    """The descriptors of a `main`'s standard input and error, and its working folder. None is the host's.

    `environment` adds to the host's.
    """

    stdin: int | None = None
    stderr: int | None = None
    folder: Path | None = None
    environment: tuple[tuple[str, str], ...] = ()


class Child:
    """`kill` and `share` may be called from any thread. Callers take turns with the other requests.

    It is made where no signal's handler can raise and lose the new process.
    """

    def __init__(
        self,
        image: Image,
        target: CpuTarget,
        store: Store,
        emulator: Sequence[str] = (),
        *,
        surroundings: Surroundings | None = None,
    ) -> None:
        self.digest = image.digest
        self.deliveries = 0
        """How many all of its guests have had."""
        self._is_narrow = image.architecture.pointer_size == 4
        self._overhead = _EMULATOR_BYTES if emulator else 0
        self.arena = SharedFile("buffers")
        self.printed = SharedFile("printed")
        self.records = SharedFile("trace")
        self.exchange = SharedFile("exchange")
        self._store = store
        self._mapped = self._address = self._store_mapped = self._store_address = self._arena_size = 0
        self._host = os.getpid()
        self._reaping = threading.Lock()
        # So that output goes to the start again when the file is emptied between runs.
        fcntl.fcntl(self.printed.descriptor, fcntl.F_SETFL, os.O_APPEND)
        code = SharedFile("program", executable=True)
        code.write(image.code)

        self._requests, their_requests = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.events, their_events = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.mail, their_mail = socket.socketpair()
        with their_requests, their_events, their_mail:
            shared = [
                their_requests.fileno(),
                their_events.fileno(),
                self.exchange.descriptor,
                self.arena.descriptor,
                store.file.descriptor,
                self.records.descriptor,
                their_mail.fileno(),
            ]
            their_requests.setblocking(True)
            their_events.setblocking(True)
            their_mail.setblocking(True)
            given = surroundings or Surroundings(subprocess.DEVNULL)
            program = f"/proc/self/fd/{code.descriptor}"
            words = map(str, [self._host, target.workers, target.memory, *shared, target.seed])
            self._process = subprocess.Popen(
                [*emulator, program, *words] if emulator else ["demac-cpu", *words],
                executable=None if emulator else program,
                stdin=given.stdin,
                stderr=given.stderr,
                cwd=given.folder,
                env={**os.environ, **dict(given.environment)} if given.environment else None,
                stdout=self.printed.descriptor,
                pass_fds=[code.descriptor, *shared],
                start_new_session=True,  # the terminal's Ctrl-C is for the host to act on
            )
        self._requests.settimeout(_REPLY_SECONDS)
        self.events.setblocking(True)
        self.mail.setblocking(False)
        self._news = select.poll()
        self._news.register(self.events, select.POLLIN)
        try:
            self._usage = Path(f"/proc/{self._process.pid}/statm").open("rb", buffering=0)  # noqa: SIM115
        except OSError:
            self.kill()
            self._process.wait()
            raise

    def kill(self) -> None:
        """Ends the process and any that it started."""
        # Until it is reaped, its id cannot be another's. A fork of the host must leave it alone.
        with self._reaping, suppress(ProcessLookupError):
            if self._process.returncode is None and os.getpid() == self._host:
                os.killpg(self._process.pid, signal.SIGKILL)

    def reap(self) -> int:
        """Kills the process. Returns its exit status, or minus the signal that ended it."""
        self.kill()
        with self._reaping:
            return self._process.wait()

    def close(self) -> int:
        """Reaps the process, and closes the ways to it."""
        status = self.reap()
        for end in (self._requests, self.events, self.mail, self._usage):
            end.close()
        return status

    def private_memory(self) -> int:
        """The bytes of memory that the process holds apart from its code and its argument buffers."""
        _, resident, shared, *_ = os.pread(self._usage.fileno(), 256, 0).split()
        return max(0, (int(resident) - int(shared)) * mmap.PAGESIZE - self._overhead)

    def is_alive(self) -> bool:
        """Whether a process that has no run is still there. It has nothing to say, so any news is its end."""
        try:
            return self.next_event(0) is None
        except ChildLost:
            return False

    def linger(self, seconds: float) -> None:
        """Stays awake so long, or until there is an event."""
        until = time.perf_counter() + seconds
        while not self._news.poll(0) and time.perf_counter() < until:
            os.sched_yield()

    def next_event(self, seconds: float) -> Event | None:
        if not self._news.poll(1000 * seconds):
            return None
        try:
            data = self.events.recv(LONGEST_EVENT)
        except OSError as error:
            raise ChildLost from error
        if len(data) < MESSAGE.size:
            raise ChildLost
        kind, *words = MESSAGE.unpack_from(data)
        texts = data[MESSAGE.size :].decode(errors="replace").split("\0")
        return Event(EventKind(kind), tuple(words), tuple(texts))

    def map_arena(self, size: int) -> int:
        """The address of the arena's first `size` bytes in the process, or 0 if they do not fit there."""
        if self._is_narrow and size > _NARROW_MAPPING:
            raise OutOfMemoryError(
                f"out of memory: the arguments need {size_text(size)}, and a 32-bit machine has addresses "
                "for less than 2 GB of them"
            )
        if size > self._mapped or not self._address:
            self._mapped = max(size, _LEAST_MAPPING)
            self._address, *_ = self.ask(Request.MAP, _ARENA, self._mapped)
        return self._address

    def map_store(self) -> int:
        """The address of the machine's store in the process."""
        if (size := self._store.size) > self._store_mapped:
            self._store_address, *_ = self.ask(Request.MAP, _STORE, size)
            self._store_mapped = size if self._store_address else 0
        if not self._store_address:
            raise MemoryError("the arrays that were put cannot be mapped")
        return self._store_address

    def empty_arena(self, size: int) -> int:
        """Makes the arena `size` zeros, and says how many of them are new."""
        kept = min(size, self._arena_size)
        self.arena.write(bytes(kept))
        if size != self._arena_size:
            self.arena.resize(size)
        self._arena_size = size
        return size - kept

    def grow_arena(self, size: int) -> None:
        self.arena.resize(size)
        self._arena_size = size

    def populate(self, size: int) -> None:
        """Maps the arena's pages all at once, which is far quicker than a fault for each."""
        self.ask(Request.POPULATE, self._address, size)

    def start(self, procedure: Procedure, frame: bytes, workers: int) -> None:
        self.exchange.write(frame)
        self.tell(
            Request.START, procedure.task, procedure.frame_size, len(frame), procedure.done_offset, workers
        )

    @cached_property
    def landmarks(self) -> list[int]:
        """The addresses of a guest's first far slot, and of its `done`."""
        return self.ask(Request.LANDMARKS)[:2]

    def share(self, workers: int) -> None:
        self.tell(Request.SHARE, workers)

    def status(self, *, in_a_hurry: bool = False) -> Status:
        """It also flushes what has been printed."""
        self._requests.settimeout(_STATUS_SECONDS if in_a_hurry else _REPLY_SECONDS)
        count, stalled, *_ = self.ask(Request.STATUS)
        tasks = TASK.iter_unpack(self.exchange.read(count * TASK.size))
        return Status(tuple(task for (task,) in tasks), bool(stalled))

    def export(self) -> tuple[int, int] | None:
        """Takes a movable invoke out of a queue, and returns its frame's address and its task."""
        address, task, *_ = self.ask(Request.EXPORT)
        return (address, task) if address else None

    def read(self, address: int, size: int) -> bytes:
        if not (0 <= address < 1 << 63 and size < 1 << 63 and self.ask(Request.READ, address, size)[0]):
            raise BadAddress(address)
        return self.exchange.read(size)

    def accept(self, frame: int, procedure: Procedure, writes: Sequence[tuple[int, bytes]]) -> None:
        offset = 0
        for address, data in writes:
            self.exchange.write(WRITE.pack(address if 0 <= address < 1 << 63 else -1, len(data)), offset)
            self.exchange.write(data, offset + WRITE.size)
            offset += WRITE.size + len(data)
        self.ask(Request.ACCEPT, frame, procedure.done_offset, len(writes))

    def give_back(self, frame: int) -> None:
        self.tell(Request.GIVE_BACK, frame)

    def waiting(self, slots: Sequence[tuple[int, int, bool]]) -> list[tuple[int, ...]]:
        """For each start task, offset and `indexed`: instances, fewest missing, and that frame and index."""
        self.exchange.write(b"".join(WAITING.pack(*slot, 0, 0, 0, 0) for slot in slots))
        self.ask(Request.WAITING, len(slots))
        return [row[3:] for row in WAITING.iter_unpack(self.exchange.read(len(slots) * WAITING.size))]

    def clear(self) -> None:
        """Frees what the last run left in the shared files."""
        if self._arena_size > _KEPT_ARENA:
            self.arena.resize(0)
            self._arena_size = 0
        if self.exchange.size() > SMALL:
            self.exchange.resize(0)

    def take_printed(self) -> bytes:
        if not (size := self.printed.size()):
            return b""
        text = self.printed.read(size)
        self.printed.resize(0)
        return text

    def tell(self, request: Request, *words: int, more: bytes = b"") -> None:
        try:
            self._requests.send(
                MESSAGE.pack(request, *words, *[0] * (WORDS - len(words))) + more, socket.MSG_NOSIGNAL
            )
        except OSError as error:
            self.kill()
            raise ChildLost from error

    def ask(self, request: Request, *words: int) -> list[int]:
        """The words of the reply."""
        reply = b""
        try:
            self.tell(request, *words)
            with suppress(OSError):
                reply = self._requests.recv(MESSAGE.size)
        finally:
            # After Ctrl-C too: a reply that came later would be taken for the next request's.
            if not reply:
                self.kill()
        if not reply:
            raise ChildLost
        return list(MESSAGE.unpack(reply)[1:])
