"""One trace for a cluster: a `Journal` makes a guest's records meet the others', and `merge` joins them."""

from __future__ import annotations

import heapq
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from demac_host.guests import Bytes
from demac_runtime.image import Image
from demac_runtime.trace import RECORD, Kind, Trace

from .messages import Handle, member_of

_WIDE = np.dtype([(name, "<i8" if name in ("time", "core") else RECORD[name]) for name in RECORD.names or ()])
_BEGINNINGS = (Kind.START, Kind.FIRING)


def _salt(home: int) -> int:
    """Addresses of different guests differ once each is XORed with this."""
    return home * 0x9E3779B97F4A7C15 % (1 << 64)


def _invoke_name(lender: int, loan: int, place: int) -> int:
    return (lender << 48 | loan << 9 | place) % (1 << 64)


def _loan_name(lender: int, loan: int) -> int:
    return _invoke_name(lender, loan, 256)


class Journal:
    """What a guest's own records cannot know: which invokes and slots are those of other nodes.

    An invoke moves by a MOVE_FROM and a MOVE_TO that have the same name as their `frame`. So do the signals
    to a parcel's `done`, which wait under the loan's name until its results are stored.
    """

    def __init__(self, home: int, is_kept: bool) -> None:
        self.is_kept, self._home, self._member = is_kept, home, member_of(home)
        self.ended_at = 0
        self._arrivals: list[int] = []
        self._departures: list[int] = []
        self._aliases: dict[int, int] = {}
        self._added: list[tuple[int, int, int, int, int, int]] = []

    def borrowed(self, key: tuple[int, int], count: int, done: int) -> None:
        if self.is_kept:
            self._arrivals += [_invoke_name(*key, place) for place in range(count)]
            self._aliases[done] = _loan_name(*key)

    def adopted(self, slot: int, handle: Handle) -> None:
        if self.is_kept:
            self._aliases[slot] = handle[1] ^ _salt(handle[0])

    def expect_departures(self, count: int) -> int:
        """Numbers so many mailed invokes, and gives the first's number."""
        first = len(self._departures)
        self._departures += [0] * (count * self.is_kept)
        return first

    def mailed(self, loan: int, numbers: Sequence[int]) -> None:
        for place, number in enumerate(numbers if self.is_kept else ()):
            self._departures[number] = _invoke_name(self._member, loan, place)

    def taken(self, loan: int, addresses: Sequence[int]) -> None:
        for place, address in enumerate(addresses if self.is_kept else ()):
            self._add(Kind.MOVE_FROM, address ^ _salt(self._home), _invoke_name(self._member, loan, place))

    def settled(self, loan: int, done: int) -> None:
        if self.is_kept:
            name = _loan_name(self._member, loan)
            self._add(Kind.MOVE_FROM, name, name)
            self._add(Kind.MOVE_TO, self._aliases.get(done, done ^ _salt(self._home)), name)

    def complete(self, own: np.ndarray) -> Bytes:
        """The guest's records as the head wants them."""
        records = own[np.argsort(own["time"], kind="stable")]
        kinds, local = records["kind"], records["address"].copy()
        for name in ("address", "frame"):
            records[name] ^= np.uint64(_salt(self._home))
        signals = np.flatnonzero(kinds == Kind.SIGNAL)
        for index, slot in zip(signals.tolist(), local[signals].tolist(), strict=True):
            if slot in self._aliases:
                records["address"][index] = self._aliases[slot]
        for kind, names in ((Kind.MOVE_TO, self._arrivals), (Kind.MOVE_FROM, self._departures)):
            places = np.flatnonzero(kinds == kind)[: len(names)]
            records["frame"][places] = np.array(names[: len(places)], np.uint64)
        for core in np.unique(records["core"]).tolist():  # a task that was cancelled ends with its guest
            marks = kinds[(records["core"] == core) & np.isin(kinds, (*_BEGINNINGS, Kind.END))]
            if len(marks) and marks[-1] != Kind.END:
                self._added.append((self.ended_at, 0, 0, 0, core, Kind.END))
        return np.concatenate([records, np.array(self._added, RECORD)]).tobytes()

    def _add(self, kind: Kind, address: int, name: int) -> None:
        self._added.append((time.monotonic_ns(), address, name, 0, 0, kind))


def merge(
    image: Image,
    target: str,
    guests: Sequence[tuple[int, int, Bytes]],
    members: Mapping[int, tuple[str, int]],
) -> Trace:
    """`guests` are each a member, what to add to its times, and records. `members` have names and cores.

    A member has a track for each core, and more if the tasks of its guests overlap.
    """
    parts = [np.zeros(0, _WIDE)]
    for number, (_, shift, data) in enumerate(guests):
        parts.append(np.frombuffer(data, RECORD).astype(_WIDE))
        parts[-1]["time"] += shift
        parts[-1]["core"] += number << 9
    trace = Trace.of(image, np.concatenate(parts), target=target, cores=0)
    tasks, tracks = trace.tasks, list[str]()
    owners = np.array([member for member, _, _ in guests], int)[tasks["core"] >> 9]
    for member, (name, cores) in members.items():
        free, busy, lanes = list[int](), list[tuple[int, int]](), []
        own = np.flatnonzero(owners == member)
        for start, end in tasks[["start", "end"]][own].tolist():
            while busy and busy[0][0] <= start:
                heapq.heappush(free, heapq.heappop(busy)[1])
            lanes.append(heapq.heappop(free) if free else len(busy))
            heapq.heappush(busy, (end, lanes[-1]))
        tasks["core"][own] = len(tracks) + np.array(lanes, int)
        tracks += [f"{name}, {lane}" for lane in range(max(cores, 1 + max(lanes, default=-1)))]
    return replace(trace, cores=len(tracks), tracks=tuple(tracks))
