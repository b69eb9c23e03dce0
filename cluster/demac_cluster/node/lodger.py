"""`Lodger`: a guest, with what it has borrowed and lent, and the slots of others that it knows."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from demac_host.diagnosis import task_text
from demac_host.guests import MOST_FAR_SLOTS, Act, Expect, Guest, Region, Signal, Start, Write
from demac_host.mail import Letter, Purpose
from demac_runtime.errors import FaultError, OutOfMemoryError
from demac_runtime.image import Procedure

from .. import parcels
from ..logic.events import Answered, Event, Key, Placed, Posted
from ..messages import Change, Data, Handle, Parcel, Post, Results, Tally, member_of, station_of
from ..parcels import Incoming, Outgoing, Output
from ..traces import Journal
from ..unpacking import Unpacked
from ..values import Layout
from .tallies import Account, Clock

_LARGEST_BATCH = 256

_MOST_SPENT = 256 << 20
"""So many bytes of sections outlive their `done` in a guest that is never quiet."""


@dataclass
class _Borrowed:
    key: Key
    layout: Layout
    base: int
    size: int
    outputs: list[Output]
    unfinished: int


@dataclass(frozen=True)
class _Lent:
    layout: Layout
    outputs: list[Output]
    done: int
    count: int


class Lodger:
    """`layouts` has procedures by name and each `SEND` by number. `loans` numbers the member's loans."""

    def __init__(
        self,
        guest: Guest,
        home: int,
        layouts: Mapping[str | int, Layout],
        loans: Iterator[int],
        journal: Journal,
        clock: Clock,
    ) -> None:
        self.guest, self.home, self.journal = guest, home, journal
        self.sealed: _Borrowed | None = None
        self.is_timed = self.is_commons = False
        self.may_be_signalled = False
        """Whether another guest may know one of its slots or addresses."""
        self._layouts, self._loan_numbers = layouts, loans
        self._width = guest.image.architecture.pointer_size
        self._lent: dict[int, _Lent] = {}
        self._far: list[Handle | _Borrowed | None] = []
        self._known: dict[Handle, int] = {}
        self._vacant: list[int] = []
        self._spent: deque[_Borrowed] = deque()
        self._spent_size = 0
        self._account, self._clock = Account(), clock

    @property
    def is_done(self) -> bool:
        return self.sealed is not None and self.guest.returned >= self.sealed.unfinished

    def admit(self, key: Key, parcel: Parcel, unpacked: Unpacked, *, sealed: bool, timed: bool) -> None:
        """`timed` starts the machine's count of cycles, if the guest's own `done` will end it."""
        guest, procedure = self.guest, self.guest.image.procedure(parcel.procedure)
        layout = self._layouts[procedure.name]
        incoming = Incoming(parcel.layout, layout, parcel.slots, self._adopt)
        try:
            contents, values = unpacked.contents(parcel, incoming), incoming.frames(parcel.frames)
        except FaultError as error:
            raise FaultError(f"{task_text(guest.image, procedure.task)} cannot start: {error}") from None
        base = self._reserve(unpacked.size, contents)
        borrowed = _Borrowed(key, layout, base, unpacked.size, unpacked.outputs, parcel.count)
        self.sealed, self.is_commons = borrowed if sealed else None, not sealed
        self.may_be_signalled |= layout.has_handles
        done = guest.done if sealed and parcel.count <= guest.most_returned else self._far_slot(borrowed)
        frames = unpacked.frames(values, procedure, self._width, base, done)
        self.journal.borrowed(key, len(frames), done)
        # The first stays, or a parcel could be passed around and never start.
        starts = [Start(procedure, frame, place > 0) for place, frame in enumerate(frames)]
        self.is_timed = timed and done == guest.done
        guest.deliver([*[Expect(done, 1)] * self.is_timed, *starts], len(self._far))

    def lend(self, procedure: Procedure, frames: Sequence[bytes]) -> tuple[int, Parcel]:
        """Packs invokes that have the same `done`."""
        layout, number = self._layouts[procedure.name], next(self._loan_numbers)
        self._note_text()
        try:
            parcel, outputs = parcels.pack(self.guest, procedure, layout, frames, self._outgoing(layout))
        except FaultError as error:
            who = task_text(self.guest.image, procedure.task)
            raise FaultError(f"{who} cannot go to another node: {error}") from None
        self._lent[number] = _Lent(layout, outputs, self._done_of(procedure, frames[0]), len(frames))
        return number, parcel

    def settle(self, loan: int, results: Results, tally: Tally) -> None:
        lent = self._lent.pop(loan)
        try:
            incoming = Incoming(results.layout, lent.layout, results.slots, self._adopt)
            writes = parcels.writes(results, lent.outputs, incoming)
        except FaultError as error:
            raise FaultError(f"the results of `{lent.layout.frame.name}` cannot come back: {error}") from None
        self._account.add(tally)
        self.journal.settled(loan, lent.done)
        self.guest.deliver([*writes, Signal(lent.done, lent.count)], len(self._far))

    def apply(self, post: Post) -> None:
        acts: list[Act] = []
        for act in post.acts:
            if isinstance(act, Change):
                acts.append(Expect(act.slot, act.count) if act.expects else Signal(act.slot))
            elif act.site not in self._layouts:
                raise FaultError("a `SEND` came from code that this machine's image does not have")
            else:
                data = Incoming(act.layout, self._layouts[act.site], act.slots, self._adopt).elements(
                    act.elements, 0
                )
                acts.append(Write(Region(act.address, len(data)), data))
        self.guest.deliver(acts, len(self._far))

    def events(self, letters: Sequence[Letter]) -> list[Event]:
        """What the guest's letters mean to its manager."""
        events: list[Event] = []
        if letters:
            self._note_text()
        for is_invoke, run in groupby(letters, lambda letter: letter.purpose == Purpose.INVOKE):
            if is_invoke:
                events += self._place(list(run))
                continue
            addressed = [item for item in map(self._address, run) if item is not None]
            for home, items in groupby(addressed, lambda item: item[0] if isinstance(item, tuple) else None):
                if home is None:
                    events += [item for item in items if isinstance(item, Answered)]
                else:
                    events.append(
                        Posted(Post(home, tuple(item[1] for item in items if isinstance(item, tuple))))
                    )
        while self._spent and (self.guest.quiet or self._spent_size - self._spent[-1].size > _MOST_SPENT):
            self._release_oldest()
        return events

    def results(self, borrowed: _Borrowed) -> Results:
        layout = borrowed.layout
        return parcels.collect(self.guest, layout, borrowed.outputs, borrowed.base, self._outgoing(layout))

    def tally(self, *, with_counts: bool = False) -> Tally:
        """What is counted and printed since the last tally. Only a quiet guest can give its own counts."""
        self._note_text()
        tps, codelets, accelerators = self.guest.count() if with_counts else (0, 0, ())
        if tps or codelets:
            station = station_of(member_of(self.home))
            self._account.add(Tally(((station, tps),), codelets, accelerators=accelerators))
        return self._account.withdraw()

    def _reserve(self, size: int, contents: Sequence[Write]) -> int:
        while True:
            try:
                return self.guest.reserve(size, contents)
            except OutOfMemoryError:
                if not self._spent:
                    raise
                self._release_oldest()

    def _release_oldest(self) -> None:
        oldest = self._spent.popleft()
        self._spent_size -= oldest.size
        self.guest.release(oldest.base)

    def _note_text(self) -> None:
        """It comes before anything leaves, so that the text is stamped earlier than all that follows."""
        if text := self.guest.printed():
            self._account.add(Tally(printed=((self._clock.tick(), text),)))

    def _done_of(self, procedure: Procedure, frame: bytes) -> int:
        return int.from_bytes(frame[procedure.done_offset : procedure.done_offset + self._width], "little")

    def _place(self, letters: Sequence[Letter]) -> Iterator[Placed]:
        """Movable invokes go in one parcel if they have the same procedure, node and `done`."""
        batches: dict[tuple[int, int, int], list[int]] = {}
        procedures = {task: self.guest.image.task(task)[0] for task in {letter.detail for letter in letters}}
        for place, (_, task, node, _, frame) in enumerate(letters):
            bond = self._done_of(procedures[task], frame) if procedures[task].movable else -place
            batches.setdefault((task, node, bond), []).append(place)
        first = self.journal.expect_departures(len(letters))
        for (task, node, _), places in batches.items():
            for start in range(0, len(places), _LARGEST_BATCH):
                batch = places[start : start + _LARGEST_BATCH]
                loan, parcel = self.lend(procedures[task], [letters[place].contents for place in batch])
                self.journal.mailed(loan, [first + place for place in batch])
                yield Placed(self.home, loan, parcel, node if procedures[task].node else None)

    def _address(self, letter: Letter) -> tuple[int, Change | Data] | Answered | None:
        if letter.purpose == Purpose.WRITE:
            layout = self._layouts[letter.detail]
            outgoing = self._outgoing(layout)
            elements = outgoing(letter.contents, layout.elements[0])
            return letter.home, Data(letter.address, letter.detail, layout.text, elements, outgoing.slots)
        index = self._far_index(letter.address)
        target = None if index is None else self._far[index]
        if index is None or target is None:
            raise FaultError(f"signal to a null or bad slot address {letter.address:#x}")
        if not isinstance(target, _Borrowed):
            return target[0], Change(target[1], letter.purpose == Purpose.EXPECT, letter.detail)
        target.unfinished -= 1
        if target.unfinished or target is self.sealed:
            return None
        self._far[index] = None
        self._vacant += [index] * (not self.journal.is_kept)
        self._spent.append(target)  # its instances may not have ended yet
        self._spent_size += target.size
        return Answered(self.home, target.key, self.results(target), self.tally())

    def _outgoing(self, layout: Layout) -> Outgoing:
        self.may_be_signalled |= layout.has_handles
        return Outgoing(layout, self._export)

    def _export(self, slot: int) -> Handle:
        index = self._far_index(slot)
        target = None if index is None else self._far[index]
        return target if isinstance(target, tuple) else (self.home, slot)

    def _adopt(self, handle: Handle) -> int:
        if handle[0] == self.home:
            return handle[1]
        if handle not in self._known:
            self._known[handle] = self._far_slot(handle)
            self.journal.adopted(self._known[handle], handle)
        return self._known[handle]

    def _far_index(self, slot: int) -> int | None:
        index, rest = divmod(slot - self.guest.far_slots, self.guest.far_stride)
        return index if 0 <= index < len(self._far) and not rest else None

    def _far_slot(self, target: Handle | _Borrowed) -> int:
        if not self._vacant:
            if len(self._far) == MOST_FAR_SLOTS:
                raise OutOfMemoryError(
                    f"the run knows more slots of other nodes than the limit of {MOST_FAR_SLOTS:,}"
                )
            self._vacant.append(len(self._far))
            self._far.append(None)
        index = self._vacant.pop()
        self._far[index] = target
        return self.guest.far_slots + index * self.guest.far_stride
