"""`Thief`: whom an idle member asks for work, and when."""

from collections.abc import Sequence
from math import inf
from random import Random

from ..messages import Member

_SHARE_OF_IDLE_TIME = 0.5
"""The pause after a refusal. Looking then costs little, and adds at most this much to any wait for work."""

_PAUSE_PER_MEMBER, _LONGEST_PAUSES = 0.002, (0.004, 0.032)
_ANSWER_SECONDS = 0.1


class Thief:
    """It asks one victim at a time: the last that gave it work or a tip, and then any at random."""

    def __init__(self, me: int, random: Random) -> None:
        self._me, self._random = me, random
        self._victim: int | None = None
        self._generous: int | None = None
        self._idle_since = inf
        self.deadline = inf

    def rest(self) -> None:
        """The member has work."""
        self._idle_since = self.deadline = inf

    def choose(self, members: Sequence[Member], now: float) -> int | None:
        """The victim to ask now, if the time has come."""
        if self._idle_since == inf:
            self._idle_since, self.deadline = now, now + _ANSWER_SECONDS * (self._victim is not None)
        if now < self.deadline:
            return None
        self._victim, self._generous = self._generous, None
        while self._victim in (None, self._me):
            self._victim = self._random.choice(members).id
        self.deadline = now + _ANSWER_SECONDS  # one that is frozen, or busy copying, is not waited for
        return self._victim

    def answered(self, victim: int, members: int, now: float, *, gave: bool) -> None:
        if gave:
            self._generous = victim
        if victim != self._victim:
            return
        self._victim = None
        if self._idle_since != inf:
            longest = min(max(_PAUSE_PER_MEMBER * members, _LONGEST_PAUSES[0]), _LONGEST_PAUSES[1])
            self.deadline = now + min(longest, _SHARE_OF_IDLE_TIME * (now - self._idle_since))

    def tip_off(self, victim: int, now: float) -> None:
        if self._idle_since != inf:
            self._generous = victim
            self.deadline = now if self._victim is None else self.deadline

    def forget(self, member: int) -> None:
        if self._generous == member:
            self._generous = None
        if self._victim == member:
            self._victim, self._idle_since = None, inf
