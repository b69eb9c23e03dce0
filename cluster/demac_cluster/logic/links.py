"""`Links`: messages of any size, in order and once, over frames that may be lost, repeated or reordered."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from math import inf
from operator import attrgetter

import numpy as np

from demac_host.guests import Bytes

from ..codec import Malformed
from ..frames import CHUNK, Frame, Kind

WINDOW_BYTES, WINDOW_CHUNKS = 16 * CHUNK, 256
"""What may be on its way to one peer without having been acknowledged."""

_ACK_SECONDS = 0.2
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 2.0

_RETRY_AT, _ACK_AT = attrgetter("retry_at"), attrgetter("ack_at")

_Chunk = tuple[int, int, Sequence[Bytes]]
"""Its size, its message's size if it is the first, and its parts."""


def _chunks(parts: Sequence[Bytes]) -> Iterator[_Chunk]:
    total = sum(map(len, parts))
    if total <= CHUNK:
        yield total, total, parts
        return
    size, pieces = 0, []
    for part in (memoryview(each) for each in parts):
        while part:
            pieces.append(part[: CHUNK - size])
            size, part = size + len(pieces[-1]), part[len(pieces[-1]) :]
            if size == CHUNK:
                yield size, total, pieces
                size, total, pieces = 0, 0, []
    if size:
        yield size, total, pieces


class _Link:
    """Both directions between two stations."""

    def __init__(self) -> None:
        self.queued: deque[_Chunk] = deque()
        self.flying: deque[_Chunk] = deque()
        self.acknowledged = self.flying_bytes = 0
        self.retry_at = self.ack_at = inf
        self.patience = _FIRST_RETRY_SECONDS
        self.silence = 0.0
        self.received = self.owed_bytes = self.owed_chunks = self.filled = 0
        self.early: dict[int, Frame] = {}
        self.message: memoryview | None = None


class Links:
    """One station's links in one job. No message may be larger than `most` bytes."""

    def __init__(self, job: int, station: int, most: int) -> None:
        self._job, self._station, self._most = job, station, most
        self._links: dict[int, _Link] = {}
        self._busy: dict[int, _Link] = {}
        self.backlog = self.bytes_sent = 0

    def send(self, peer: int, parts: Sequence[Bytes]) -> None:
        link = self._touch(peer)
        for chunk in _chunks(parts):
            link.queued.append(chunk)
            self.backlog += chunk[0]

    def beat(self, peer: int) -> None:
        """Has the next flush send something to a peer."""
        self._touch(peer).ack_at = -inf

    def receive(self, frame: Frame, now: float) -> list[Bytes]:
        """The messages that a frame completes."""
        link = self._touch(frame.source)
        if frame.ack > link.acknowledged + len(link.flying):
            raise Malformed("a frame acknowledges what was never sent")
        if frame.ack > link.acknowledged:
            freed = sum(link.flying.popleft()[0] for _ in range(frame.ack - link.acknowledged))
            link.flying_bytes -= freed
            self.backlog -= freed
            link.acknowledged, link.patience, link.silence = frame.ack, _FIRST_RETRY_SECONDS, 0
            link.retry_at = now + link.patience if link.flying else inf
        if frame.kind != Kind.DATA:
            return []
        if link.received <= frame.number < link.received + WINDOW_CHUNKS:
            link.early[frame.number] = frame
        messages = []
        while (frame_in_turn := link.early.pop(link.received, None)) is not None:
            link.received += 1
            if (message := self._assemble(link, frame_in_turn)) is not None:
                messages.append(message)
        is_urgent = 4 * link.owed_bytes >= WINDOW_BYTES or 4 * link.owed_chunks >= WINDOW_CHUNKS
        link.ack_at = min(link.ack_at, now + _ACK_SECONDS * (not is_urgent))
        return messages

    def flush(self, now: float) -> list[tuple[int, bytes]]:
        """The frames to send now, each with its peer."""
        frames = []
        for peer, link in list(self._busy.items()):
            if not link.queued and now < link.retry_at and now < link.ack_at:
                if link.retry_at == link.ack_at == inf:
                    del self._busy[peer]
                continue
            first = len(link.flying)
            if now >= link.retry_at:
                # Counted by retries, so that time in which this end stood still is not held against the peer.
                link.silence += link.patience
                first, link.patience = 0, min(2 * link.patience, _LAST_RETRY_SECONDS)
                link.retry_at = inf
            while link.queued and link.flying_bytes < WINDOW_BYTES and len(link.flying) < WINDOW_CHUNKS:
                link.flying.append(link.queued.popleft())
                link.flying_bytes += link.flying[-1][0]
            ends = (self._job, self._station, peer)
            due = [
                Frame(Kind.DATA, *ends, link.acknowledged + place, link.received, *link.flying[place][1:])
                for place in range(first, len(link.flying))
            ]
            if due:
                link.retry_at = min(link.retry_at, now + link.patience)
            elif now >= link.ack_at:
                due.append(Frame(Kind.ACK, *ends, 0, link.received))
            if due:
                link.ack_at, link.owed_bytes, link.owed_chunks = inf, 0, 0
                frames += [(peer, frame.pack()) for frame in due]
            if not link.flying and link.ack_at == inf:
                del self._busy[peer]
        self.bytes_sent += sum(len(data) for _, data in frames)
        return frames

    def deadline(self) -> float:
        """When the next flush is due, if nothing else happens."""
        links = self._busy.values()
        return min([inf, *map(_RETRY_AT, links), *map(_ACK_AT, links)])

    def silent(self, seconds: float) -> list[int]:
        """The peers that have acknowledged nothing for so long."""
        return [peer for peer, link in self._busy.items() if link.silence >= seconds]

    def is_drained(self, peer: int) -> bool:
        link = self._links.get(peer)
        return link is None or not (link.queued or link.flying)

    def drop(self, peer: int) -> None:
        self._busy.pop(peer, None)
        if link := self._links.pop(peer, None):
            self.backlog -= link.flying_bytes + sum(chunk[0] for chunk in link.queued)

    def _touch(self, peer: int) -> _Link:
        if peer not in self._links:
            self._links[peer] = _Link()
        self._busy[peer] = link = self._links[peer]
        return link

    def _assemble(self, link: _Link, frame: Frame) -> Bytes | None:
        (data,) = frame.parts
        link.owed_bytes += len(data)
        link.owed_chunks += 1
        if link.message is None:
            if frame.total == len(data):
                return data
            if frame.total > self._most:
                raise Malformed(f"a message of {frame.total} bytes is more than this computer can hold")
            link.message, link.filled = np.empty(frame.total, np.uint8).data, 0
        if link.filled + len(data) > len(link.message):
            raise Malformed("a message is longer than its first chunk said")
        link.message[link.filled : link.filled + len(data)] = data
        link.filled += len(data)
        if link.filled < len(link.message):
            return None
        message, link.message = link.message, None
        return message
