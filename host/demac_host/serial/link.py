"""`Link`: commands that the board carries out exactly once and in order, over a line that loses bytes."""

from __future__ import annotations

import secrets
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice

from demac_runtime import wire
from demac_runtime.errors import BoardError
from demac_runtime.wire import Op, Verdict

from .line import Line, framed

MOST_WORDS = 128
"""In a read or a write. Longer frames would save 2%, and be lost more often."""

MOST_ZEROS = 1 << 12

_NUMBERS, _ROUNDS = 1 << 16, 1 << wire.ORDER.widths["round"]
_MOST_FRAMES, _LEAST_WINDOW, _MOST_WINDOW = 120, 1 << 9, 1 << 15
_PIECE = 1 << 10
_FIRST_PAUSE, _LONGEST_PAUSE, _ROUND_SECONDS = 0.03, 0.5, 0.5
_SILENCE_SECONDS, _STALL_SECONDS = 3.0, 10.0


@dataclass(eq=False)
class Command:
    op: Op
    number: int
    address: int
    words: int
    data: bytes
    answer: bytes | None = None

    @property
    def reads(self) -> bool:
        return self.op in (Op.HELLO, Op.READ)

    def payload(self, round_number: int) -> bytes:
        order = wire.ORDER.pack(op=self.op, round=round_number)
        return wire.COMMAND.pack(order, self.number, self.words, self.address) + self.data


class Link:
    """Commands go in rounds, each sent without waiting. What a round leaves unanswered goes in the next.

    An answer vouches for the writes before it. A read may be made twice, so no write may be queued behind one
    until `drain` has returned. After a failure, every call raises the same error.
    """

    def __init__(self, line: Line) -> None:
        self.line, self.interrupt = line, False
        self._queue = deque[Command]()
        self._number, self._round = secrets.randbelow(_NUMBERS), 0
        self._window = 4 * _LEAST_WINDOW
        self._silent_for = self._stalled_for = self._checked_at = 0.0
        self._is_greeted = False
        self._failure: BoardError | None = None

    def queue(self, op: Op, address: int, words: int, data: bytes = b"") -> Command:
        self._number = (self._number + 1) % _NUMBERS
        self._queue.append(command := Command(op, self._number, address, words, data))
        return command

    def drain(self) -> None:
        """Returns once the board has carried out everything that is queued."""
        if self._failure:
            raise BoardError(*self._failure.args)
        self._silent_for, self._stalled_for, self._checked_at = 0.0, 0.0, time.monotonic()
        try:
            while self._queue:
                self._play_round()
        except BoardError as error:
            self._failure = error
            raise

    def _play_round(self) -> None:
        self._round, began_at = (self._round + 1) % _ROUNDS, time.monotonic()
        commands, data = self._next_round()
        for start in range(0, len(data), _PIECE):
            self.line.send(data[start : start + _PIECE])
        self._listen(commands, len(data))
        if commands[-1].answer is None or time.monotonic() > began_at + _ROUND_SECONDS:
            self._window = max(self._window // 4, _LEAST_WINDOW)
        elif self._queue:
            self._window = min(2 * self._window, _MOST_WINDOW)

    def _next_round(self) -> tuple[list[Command], bytes]:
        """The window counts the answers too. Behind a slow command goes no more than the board can hold."""
        commands: list[Command] = []
        data, cost, room = bytearray(), 0, _MOST_WINDOW
        for command in islice(self._queue, _MOST_FRAMES):
            payload = command.payload(self._round)
            cost += len(payload) + 4 * command.words * command.reads
            room -= len(payload) + 4
            if commands and (cost > self._window or room <= 0):
                break
            commands.append(command)
            data += framed(payload)
            if command.op is not Op.WRITE:
                room = min(room, wire.RING_BYTES)
        return commands, bytes(data)

    def _listen(self, commands: list[Command], size: int) -> None:
        """Until the board has got to the round's end.

        If that end may be lost, a probe follows: an empty read, whose answer comes after all the others.
        Sending the round again instead would swamp a line that is only slow.
        """
        by_number = {command.number: command for command in commands}
        probe = Command(Op.READ, (commands[0].number - 1) % _NUMBERS, wire.ABOUT, 0, b"")
        pause = _FIRST_PAUSE + 10 * min(size, 8 * MOST_WORDS) / self.line.baud
        while True:
            payloads = self.line.receive(pause)
            is_over, is_in_doubt = False, payloads is None
            for answer, number in [self._take(payload, by_number) for payload in payloads or ()]:
                if answer is None or answer["verdict"] == Verdict.DAMAGED:
                    is_in_doubt = True
                elif answer["round"] == self._round:
                    is_over |= number in (commands[-1].number, probe.number)
            self._check_health()
            if is_over or not self._queue:
                return
            if is_in_doubt:
                self.line.send(framed(probe.payload(self._round)))
                pause = min(2 * pause, _LONGEST_PAUSE) if payloads is None else pause

    def _take(self, payload: bytes, commands: dict[int, Command]) -> tuple[dict[str, int] | None, int]:
        if len(payload) < wire.REPLY.size:
            return None, 0
        first, number = wire.REPLY.unpack_from(payload)
        answer, data, command = wire.ANSWER.unpack(first), payload[wire.REPLY.size :], commands.get(number)
        self._silent_for = 0.0
        if answer["verdict"] == Verdict.STRANGER and self._is_greeted:
            raise BoardError(
                f"the board on {self.line.name} was reset or loaded anew, and has lost its work. Connect "
                "again"
            )
        is_done = answer["verdict"] == Verdict.DONE and command and command.answer is None
        if not (command and is_done and len(data) == 4 * command.words * command.reads):
            return answer, number
        # A read whose answer was lost is made again, and then all after it, so that they keep their order.
        while command.answer is None and (self._queue[0] is command or not self._queue[0].reads):
            oldest = self._queue.popleft()
            oldest.answer, self.interrupt = data if oldest is command else b"", bool(answer["interrupt"])
            self._is_greeted, self._stalled_for = True, 0.0
        return answer, number

    def _check_health(self) -> None:
        """Time for which this process was suspended is not held against the board."""
        now, name = time.monotonic(), self.line.name
        waited, self._checked_at = min(now - self._checked_at, _LONGEST_PAUSE), now
        self._silent_for += waited
        self._stalled_for += waited
        if self._silent_for > _SILENCE_SECONDS and not self._is_greeted:
            what = "sends only noise" if self.line.has_heard else "does not answer"
            raise BoardError(
                f"the board on {name} {what} at {self.line.baud:,} baud. Load a bundle with `demac flash "
                "DIR`: a board forgets it when the power goes. Otherwise check the target's `port` and `baud`"
            )
        if self._silent_for > _SILENCE_SECONDS:
            raise BoardError(
                f"the board on {name} has not answered for {_SILENCE_SECONDS:g} s. Check its cable; if it "
                "has lost power, load it again with `demac flash`"
            )
        if self._stalled_for > _STALL_SECONDS:
            raise BoardError(
                f"the line to {name} is too noisy: nothing has got through for {_STALL_SECONDS:g} s. Try "
                "another cable, with no hub"
            )
