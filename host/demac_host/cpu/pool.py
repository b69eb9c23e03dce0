"""`Pool`: idle child processes, kept so that a run of an image that ran before starts at once."""

import subprocess
import threading
from collections.abc import Sequence

from demac_runtime.errors import RequestError
from demac_runtime.image import Architecture, Image
from demac_runtime.keys import MB
from demac_runtime.targets import CpuTarget

from .child import Child, Surroundings
from .store import Store

MOST_IDLE = 8

_MOST_KEPT = 32 * MB
"""A child that holds more than this after a run, in leaked heap or grown queues, is not used again."""


class Pool:
    """When it is full, the child that has been idle longest goes."""

    def __init__(
        self, target: CpuTarget, emulator: Sequence[str] = (), surroundings: Surroundings | None = None
    ) -> None:
        self._surroundings = surroundings or Surroundings()
        self._target, self._emulator = target, emulator
        self._store: Store | None = Store(Architecture.cpu(target.emulate))
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._room = MOST_IDLE

    @property
    def store(self) -> Store:
        """The arrays that every child can map."""
        if (store := self._store) is None:
            raise RequestError(f"the machine {self._target} is closed")
        return store

    def take(self, image: Image, *, reads_input: bool = False) -> Child:
        """One that `reads_input` is new, and has a `main`'s surroundings."""
        while not reads_input and (child := self._take_idle(image.digest)):
            if child.is_alive():
                return child
            child.close()
        surroundings = self._surroundings
        if not reads_input:
            surroundings = Surroundings(subprocess.DEVNULL, environment=surroundings.environment)
        return Child(image, self._target, self.store, self._emulator, surroundings=surroundings)

    def put(self, child: Child) -> None:
        with self._lock:
            self._idle.insert(0, child)
        self._trim()

    def stock(self, image: Image, count: int) -> None:
        """Sees that so many children of an image are idle, with their workers started."""
        with self._lock:
            missing = count - sum(child.digest == image.digest for child in self._idle)
        for _ in range(missing):
            child = Child(image, self._target, self.store, self._emulator)
            self.put(child)
            child.share(self._target.workers)
            child.map_arena(0)

    def would_keep(self, child: Child) -> bool:
        return child.private_memory() <= min(_MOST_KEPT, self._target.memory // 2)

    def retire(self, child: Child, *, reusable: bool) -> None:
        """Keeps or ends the child of a guest that has ended."""
        if reusable and self.would_keep(child):
            child.take_printed()
            child.clear()
            self.put(child)
        else:
            child.close()

    def discard(self, image: Image) -> None:
        while child := self._take_idle(image.digest):
            child.close()

    def close(self) -> None:
        self._room, self._store = 0, None
        self._trim()

    def _take_idle(self, digest: str) -> Child | None:
        with self._lock:
            child = next((child for child in self._idle if child.digest == digest), None)
            if child:
                self._idle.remove(child)
            return child

    def _trim(self) -> None:
        with self._lock:
            self._idle, surplus = self._idle[: self._room], self._idle[self._room :]
        for child in surplus:
            child.close()
