"""`Post`: the host's packets to the other boards, and their answers, through board 0's registers."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from demac_runtime.fpga.array_registers import INBOX, MAIL, MAIL_WORDS, TROUBLE, ArrayRegister
from demac_runtime.fpga.packets import DATA_WORDS, HEADER, HOP_BITS, REGISTERS, ROUTE, Kind
from demac_runtime.fpga.records import LINE_BYTES
from demac_runtime.fpga.registers import Register
from demac_runtime.topology import AXES, Route, Topology

from ..fpga.bridge import Bridge

PATIENCE = 1 << 20
"""An answer takes a few hundred cycles, and thousands behind the longest queues."""

_MAIL, _TROUBLE = ArrayRegister.MAIL.value.offset, ArrayRegister.TROUBLE.value.offset
_CLOCK = Register.CYCLES_LOW.value.offset
_MOST_ASKED = 64
"""So many requests of the host's have room at any board."""


class Silence(Exception):
    """A link has been down, or else `board` has not answered in time."""

    def __init__(self, board: int | None = None) -> None:
        self.board = board


@dataclass
class Answer:
    """It has its `words` after `Post.collect`. They stay None if the request failed."""

    size: int
    words: list[int] | None = None


def route_word(route: Route) -> int:
    return ROUTE.pack(**dict(zip(AXES, route, strict=True)))


class Post:
    """Packets to one board arrive in order. Many can be under way, so a round trip is paid once for all.

    `on_silence` turns a `Silence` into the error to raise.
    """

    def __init__(
        self, bridge: Bridge, topology: Topology, on_silence: Callable[[Silence], Exception]
    ) -> None:
        self.bridge, self._on_silence = bridge, on_silence
        self.patience, self.minds_trouble = PATIENCE, True
        self._routes = [route_word(topology.route(0, board)) for board in range(topology.boards)]
        self._awaited: defaultdict[int, deque[Answer]] = defaultdict(deque)
        self._unparsed: list[int] = []
        self._unsent = self._expected = self._read = 0

    def reset(self) -> None:
        """Forgets all that is under way."""
        self.bridge.write(_MAIL, 0)
        self._awaited.clear()
        self._unparsed.clear()
        self._unsent = self._expected = self._read = 0

    def write(self, board: int, address: int, words: Sequence[int]) -> None:
        """Stores words in memory or registers. A later answer from the board shows that they are there."""
        for start in range(0, len(words), DATA_WORDS):
            self._send(
                board,
                Kind.WRITE,
                0b1111,
                [address + 4 * start, *words[start : start + DATA_WORDS]],
                posted=True,
            )

    def set(self, board: int, offset: int, *words: int) -> None:
        """Writes registers, board 0's too."""
        if board:
            self.write(board, REGISTERS + offset, words)
        else:
            for place, word in enumerate(words):
                self.bridge.write(offset + 4 * place, word)

    def ask(self, board: int, address: int, count: int) -> Answer:
        """Starts to read up to a line's words."""
        if self._expected + count + 1 > MAIL_WORDS or len(self._awaited[board]) == _MOST_ASKED:
            self.collect()
        self._awaited[board].append(answer := Answer(count))
        self._expected += count + 1
        self._send(board, Kind.READ, count - 1, [address])
        return answer

    def read(self, places: Sequence[tuple[int, int, int]]) -> list[list[int] | None]:
        """So many words at each board and address, or None where there is no memory."""
        asked = []
        for board, address, count in places:
            starts = range(address, address + 4 * count, LINE_BYTES)
            asked.append([self.ask(board, at, min(DATA_WORDS, count - (at - address) // 4)) for at in starts])
        self.collect()
        return [
            None
            if any(part.words is None for part in parts)
            else [w for part in parts for w in part.words or ()]
            for parts in asked
        ]

    def get(self, boards: Sequence[int], offset: int, count: int = 1) -> list[list[int]]:
        """The same registers of each board, which may be 0. All that was sent to them has then been done."""
        others = iter(self.read([(board, REGISTERS + offset, count) for board in boards if board]))
        own = range(offset, offset + 4 * count, 4)
        return [[*(next(others) or ())] if board else self.bridge.read_many(own) for board in boards]

    def collect(self) -> None:
        """Waits for every answer."""
        while self._expected:
            received = self._await(lambda mail: mail["received"] != self._read)["received"]
            count = (received - self._read) % (1 << MAIL.widths["received"])
            places = (INBOX + 4 * ((self._read + step) % MAIL_WORDS) for step in range(count))
            self._unparsed += self.bridge.read_many(list(places))
            self._read = received
            self._parse()

    def check(self, trouble: int) -> None:
        """Raises if board 0's TROUBLE says that a link has been down."""
        fields = TROUBLE.unpack(trouble)
        if self.minds_trouble and (fields["broken"] or fields["cut"]):
            raise self._on_silence(Silence())

    def pause(self, cycles: int) -> None:
        start = self.bridge.read(_CLOCK)
        while (self.bridge.read(_CLOCK) - start) % (1 << 32) < cycles:
            pass

    def _send(self, board: int, kind: Kind, detail: int, words: list[int], *, posted: bool = False) -> None:
        if self._unsent + 1 + len(words) > MAIL_WORDS:
            self._await(lambda mail: not mail["sending"])
        self._unsent += 1 + len(words)
        for word in (self._routes[board] | HEADER.pack(kind=kind, detail=detail, posted=posted), *words[:-1]):
            self.bridge.write(ArrayRegister.LETTER.value.offset, word)
        self.bridge.write(ArrayRegister.LETTER_END.value.offset, words[-1])

    def _await(self, condition: Callable[[dict[str, int]], bool]) -> dict[str, int]:
        start = None
        while not condition(mail := MAIL.unpack(self.bridge.read(_MAIL))):
            trouble, now = self.bridge.read_many([_TROUBLE, _CLOCK])
            self.check(trouble)
            start = now if start is None else start
            if (now - start) % (1 << 32) > self.patience:
                raise self._on_silence(
                    Silence(next((board for board, it in self._awaited.items() if it), None))
                )
        if not mail["sending"]:
            self._unsent = 0
        return mail

    def _parse(self) -> None:
        words = self._unparsed
        while words and len(words) >= (length := max(1, words[0] % (1 << HOP_BITS))):
            board = HEADER.unpack(words[0])["source"]
            if not self._awaited[board]:  # only a board with the wrong number answers out of turn
                raise self._on_silence(Silence(next(board for board, it in self._awaited.items() if it)))
            answer = self._awaited[board].popleft()
            answer.words = words[1:length] if length == answer.size + 1 else None
            self._expected -= answer.size + 1
            del words[:length]
