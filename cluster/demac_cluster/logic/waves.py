"""`Waves`: learns that nothing of a job is running or on its way, by Mattern's four counters."""

from collections.abc import Collection
from math import inf

from ..messages import Pulse

_SHARE_OF_TIME, _LONGEST_PAUSE = 0.25, 0.2


class Waves:
    """All is still once two waves in a row find every member idle and the same messages sent and received."""

    def __init__(self) -> None:
        self.number, self.deadline = 0, inf
        self._began_at = inf
        self._awaited: set[int] = set()
        self._pulses: list[Pulse] = []
        self._last: int | None = None

    def begin(self, now: float, *, hurry: bool) -> None:
        if hurry or self._began_at == inf:
            self._began_at = now
            self.deadline = inf if self._awaited else now

    def launch(self, members: Collection[int]) -> None:
        self.number += 1
        self._awaited, self._pulses, self.deadline = set(members), [], inf

    def restart(self, now: float) -> None:
        """The members have changed."""
        self._awaited, self._last = set(), None
        if self._began_at != inf:
            self.deadline = now

    def is_still(self, member: int, pulse: Pulse, lost: int, now: float) -> bool:
        if pulse.wave != self.number or member not in self._awaited:
            return False
        self._awaited.remove(member)
        self._pulses.append(pulse)
        if self._awaited:
            return False
        sent, received = sum(p.sent for p in self._pulses), sum(p.received for p in self._pulses)
        is_calm = sent == received and all(p.idle and p.lost == lost for p in self._pulses)
        is_still = is_calm and self._last == sent
        self._last = sent if is_calm and not is_still else None
        self.deadline = now if is_calm else now + min(_LONGEST_PAUSE, _SHARE_OF_TIME * (now - self._began_at))
        return is_still
