"""`Outbox`: a member's messages, counted for the head's probes and sent in causal order."""

from collections import Counter, deque
from collections.abc import Callable
from typing import get_args

from ..messages import Envelope, Message, Post, Sync, Work

_WORK = frozenset(get_args(Work))


class Outbox:
    """What a codelet has sent to one member must be there before any third can hear of it.

    So after posts to one member, an ordered message for another waits for a round trip to the first.
    """

    def __init__(self, me: int, emit: Callable[[Envelope], None], is_lost: Callable[[int], bool]) -> None:
        self._me, self._emit, self._is_lost = me, emit, is_lost
        self._held: deque[tuple[int, Message]] = deque()
        self._unsynced: int | None = None
        self._is_syncing = False
        self._sent: Counter[int] = Counter()
        self._received: Counter[int] = Counter()

    def __len__(self) -> int:
        return len(self._held)

    def send(self, to: int, message: Message) -> None:
        if not self._is_lost(to):
            self._sent[to] += type(message) in _WORK
            self._emit(Envelope(self._me, to, message))

    def send_in_order(self, to: int, message: Message) -> None:
        self._held.append((to, message))
        self._release()

    def note(self, envelope: Envelope) -> None:
        self._received[envelope.sender] += type(envelope.message) in _WORK

    def synced(self, member: int) -> None:
        """A member has answered, or is lost."""
        if member == self._unsynced:
            self._unsynced, self._is_syncing = None, False
            self._release()

    def totals(self) -> tuple[int, int]:
        """The work that has been sent to the members that remain, and received from them."""
        sent, received = (
            sum(count for member, count in counts.items() if not self._is_lost(member))
            for counts in (self._sent, self._received)
        )
        return sent, received

    def _release(self) -> None:
        while self._held and not self._is_syncing:
            to, message = self._held[0]
            if self._unsynced is not None and to not in (self._unsynced, self._me):
                self._is_syncing = True
                self.send(self._unsynced, Sync())
                return
            self._held.popleft()
            self.send(to, message)
            if isinstance(message, Post) and to != self._me and not self._is_lost(to):
                self._unsynced = to
