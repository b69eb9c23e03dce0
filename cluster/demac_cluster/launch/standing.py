"""`StandingFleet`: the nodes that `demac cluster up` has started."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from demac_runtime.errors import Error, TargetError

from ..head.contacts import Listed
from ..head.machine import Fleet
from . import description
from .state import State, Store


class StandingFleet(Fleet):
    """Lists the nodes of the file. It looks at the file again whenever `up` or `down` has done something."""

    def __init__(self, file: Path) -> None:
        self._store = Store(file)
        self._names = [node.name for node in description.read(file)]
        self._seen = self._edition()
        state = self._store.load()
        if state is None or all(record.has_ended_here for record in state.records.values()):
            raise TargetError(f"the cluster of {file} is not up; {self._store.command('up')} starts it")
        self.keys = state.keys
        self._listed = self._list(state)

    def nodes(self) -> Sequence[Listed]:
        if (edition := self._edition()) != self._seen:
            self._seen = edition
            with suppress(Error):  # the file may be half edited, or gone
                self._names = [node.name for node in description.read(self._store.resolved)]
            with suppress(Error):
                self._listed = self._list(self._store.load())
        return self._listed

    def revive(self) -> None:
        """That is for `demac cluster up`. This only refuses a run whose keys no node has any more."""
        state = self._store.load()
        if state is None or state.keys != self.keys:
            first = "" if state else f"run {self._store.command('up')}, and "
            raise TargetError(
                f"the cluster of {self._store.file} was taken down after this connection was made; "
                f"{first}connect again"
            )

    def close(self) -> None:
        """The nodes stay up."""

    def _edition(self) -> tuple[int, ...]:
        with suppress(OSError):
            about = self._store.path.stat()
            return about.st_ino, about.st_mtime_ns, about.st_size
        return ()

    def _list(self, state: State | None) -> list[Listed]:
        records = state.records if state and state.keys == self.keys else {}
        return [Listed(name, records[name].endpoint if name in records else "") for name in self._names]
