"""`Account`: what has been counted and printed, until it is sent on as a tally."""

from collections import Counter

from demac_host.guests import Bytes
from demac_runtime.results import AcceleratorStats, combined

from ..messages import Tally


class Clock:
    """A station's Lamport clock."""

    def __init__(self) -> None:
        self.time = 0

    def witness(self, time: int) -> None:
        self.time = max(self.time, time)

    def tick(self) -> int:
        self.time += 1
        return self.time


class Account:
    def __init__(self) -> None:
        self._tps: Counter[int] = Counter()
        self._codelets = 0
        self._printed: list[tuple[int, Bytes]] = []
        self._accelerators: tuple[AcceleratorStats, ...] = ()

    def add(self, tally: Tally) -> None:
        self._tps.update(dict(tally.tps))
        self._codelets += tally.codelets
        self._printed += tally.printed
        if tally.accelerators:
            self._accelerators = combined([*self._accelerators, *tally.accelerators])

    def withdraw(self) -> Tally:
        tally = Tally(tuple(self._tps.items()), self._codelets, tuple(self._printed), 0, self._accelerators)
        self._tps, self._codelets, self._printed, self._accelerators = Counter(), 0, [], ()
        return tally
