"""The buffer of a section that is read, and may also be written."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from demac_runtime.fpga.records import LINE_BYTES

from ..layouts import LINE_BITS, flow, pack
from ..selection import encode, pick
from .banks import Banks, from_banks, grains, port_members, to_banks
from .caching.controller import Controller
from .caching.lines import Lines
from .caching.lookup import Lookup
from .caching.prefetch import Follower, Walker
from .caching.transfers import BEAT_BYTES, Filler, WriteBack
from .interface import ENGINE, SECTION, Geometry

MIN_SIZE = 4 * LINE_BYTES


class _Wish(NamedTuple):
    """A stream that asks for the line at a `distance` from `line`."""

    stream: Any
    line: Value
    distance: Value | int
    optional: bool
    modest: bool = False


class SectionBuffer(wiring.Component):
    """A direct-mapped cache that holds a whole section if it can, and otherwise streams it.

    If it is `bounded`, a pulse on `open` gives the section, before any access, and starts to fetch it. Ports
    then give offsets from the start of its first line, and otherwise addresses. If it `fits`, they are all
    less than its size.

    Each port takes an access a cycle. A read's data is in a register two cycles later, if there is no
    `stall`. It sees the writes of three or more cycles before it, and none of later cycles. Bytes that are
    written in between read as anything. A miss stalls for the memory's latency and about 15 cycles. A write
    also waits for a gap between arriving beats, which costs at most about 8 cycles for each line that is
    fetched. Only bytes that were written go back to memory.
    """

    def __init__(self, geometry: Geometry, *, fits: bool, bounded: bool) -> None:
        if geometry.size < MIN_SIZE or geometry.width < BEAT_BYTES or not geometry.readers:
            raise ValueError(
                f"{geometry} needs a size of {MIN_SIZE}, a width of {BEAT_BYTES} and a reader to be a buffer"
            )
        self.geometry, self.fits, self.bounded = geometry, fits, bounded
        self._lines = Lines(geometry, fits)
        opening = {"open": In(flow(SECTION))} if bounded else {}
        super().__init__({**ENGINE, **opening, **port_members(geometry)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lines = self._lines
        m.submodules.controller = controller = Controller(lines)
        m.submodules.filler = filler = Filler(lines)
        m.submodules.store = store = lines.store(self.geometry.readers)
        wiring.connect(m, controller.access, wiring.flipped(self.memory.access))
        wiring.connect(m, wiring.flipped(self.memory.beat), filler.beat)
        wiring.connect(m, controller.expected, filler.expected)
        wiring.connect(m, filler.landing, controller.landing)

        lookups = self._look_up(m, controller, filler)
        for number, (port, lookup, read) in enumerate(zip(self.reads, lookups, store.reads, strict=False)):
            held = Signal.like(port.data, name=f"data_{number}", reset_less=True)
            m.d.comb += [read.place.eq(lines.place(lookup.addressed)), port.data.eq(held)]
            with m.If(lookup.compared.valid):
                m.d.sync += held.eq(from_banks(read.data, lines.first_bank(lookup.compared.payload)))
        self._fill(m, store, filler)
        if self.geometry.written:
            self._write(m, store, lookups[-1], filler, controller)
        self._request(m, lookups, controller)

        quiet = ~Cat(lookup.busy for lookup in lookups).any() & ~controller.request.valid & filler.idle
        m.d.comb += [
            self.stall.eq(Cat(lookup.missing for lookup in lookups).any()),
            controller.flush.eq(self.close & quiet),
            self.closed.eq(quiet & controller.empty),
        ]
        return m

    def _look_up(self, m: Module, controller: Controller, filler: Filler) -> list[Lookup]:
        """Gives a lookup for each reader, and then one for the writer."""
        lines = self._lines
        ports = [*self.reads, *([self.write] if self.geometry.written else [])]
        m.submodules.directory = directory = lines.directory(len(ports) + 1)
        update, own, odd = controller.update, directory.reads[-1], Signal(reset_less=True)
        m.d.sync += odd.eq(controller.looks[0])
        m.d.comb += [
            directory.write.place.row.eq(update.payload.index[1:]),
            directory.write.data.eq(update.payload.entry.as_value().replicate(2)),
            directory.write.mask.eq(update.valid << update.payload.index[0]),
            own.place.row.eq(controller.looks[1:]),
            controller.entry.eq(from_banks(own.data, odd)),
        ]

        lookups = [Lookup(lines) for _ in ports]
        for number, (port, lookup) in enumerate(zip(ports, lookups, strict=True)):
            m.submodules[f"lookup_{number}"] = lookup
            read, position = directory.reads[number], lookup.addressed
            # A beat that comes now has the store's write port in the next cycle.
            yields = self.memory.beat.valid if number == self.geometry.readers else 0
            m.d.comb += [
                lookup.advance.eq(self.advance | self.close & ~lookup.missing),
                lookup.enable.eq(self.advance & port.enable),
                lookup.offset.eq(port.address),
                lookup.length.eq(port.length),
                lookup.blocked.eq(controller.clearing | yields),
                lookup.landing.eq(filler.landing.valid),
                read.place.eq(Cat(position.index, position.next[1:])),
                lookup.entries.eq(read.data),
            ]
        return lookups

    def _fill(self, m: Module, store: Banks, filler: Filler) -> None:
        fill, beats = filler.fill.payload, self.geometry.width // BEAT_BYTES
        place = store.place(self._lines.place(fill.position))
        number = fill.position.byte[exact_log2(BEAT_BYTES) : exact_log2(self.geometry.width)]
        chosen = (filler.fill.valid & (number == beat) for beat in range(beats))
        m.d.comb += [
            store.write.place.eq(pack(store.place, row=place.row)),
            store.write.data.eq(fill.data.replicate(beats)),
            store.write.mask.eq(Cat(bit.replicate(BEAT_BYTES // self.geometry.grain) for bit in chosen)),
        ]

    def _write(self, m: Module, store: Banks, lookup: Lookup, filler: Filler, controller: Controller) -> None:
        first = self._lines.first_bank(lookup.compared.payload)
        data, banked_data = (
            Signal.like(store.write.data, name=n, reset_less=True) for n in ("data", "banked")
        )
        mask, banked_mask = (
            Signal.like(store.write.mask, name=n, reset_less=True) for n in ("mask", "banks")
        )
        with m.If(lookup.advance):
            m.d.sync += [
                data.eq(self.write.data),
                mask.eq(grains(self.geometry, self.write.mask)),
                banked_data.eq(to_banks(data, first)),
                banked_mask.eq(to_banks(mask, first)),
            ]
        with m.If(lookup.hit.valid):
            m.d.comb += [
                store.write.place.eq(self._lines.place(lookup.hit.payload)),
                store.write.data.eq(banked_data),
                store.write.mask.eq(banked_mask),
            ]

        m.submodules.write_back = write_back = WriteBack(self._lines)
        wiring.connect(m, controller.evicted, write_back.index)
        wiring.connect(m, write_back.word, controller.dirty)
        m.d.comb += [
            write_back.write.place.eq(store.write.place),
            write_back.write.data.eq(store.write.data),
            write_back.write.mask.eq(store.write.mask),
            write_back.fill.eq(filler.fill.valid),
        ]

    def _request(self, m: Module, lookups: Sequence[Lookup], controller: Controller) -> None:
        """Passes on the most urgent wish, through a register.

        Only the first port that is missing may ask, so two that want the same place have it in turn.
        """
        wishes = [
            _Wish(each.demand, each.line.payload, each.demand.payload, optional=False) for each in lookups
        ]
        allowed = [~Cat(other.missing for other in lookups[:number]).any() for number in range(len(lookups))]
        wishes += self._prefetch(m, lookups, controller)
        allowed += [~self.close] * (len(wishes) - len(lookups))

        offers, grant, request = Signal(len(wishes)), Signal(len(wishes)), controller.request
        free, chosen = ~request.valid | request.ready, encode(grant)
        for number, wish in enumerate(wishes):
            m.d.comb += [
                offers[number].eq(wish.stream.valid & allowed[number]),
                grant[number].eq(offers[number] & ~offers[:number].any()),
                wish.stream.ready.eq(free & grant[number]),
            ]
        line, distance, optional, modest = (pick(chosen, field) for field in [*zip(*wishes, strict=True)][1:])
        with m.If(free):
            m.d.sync += [
                request.valid.eq(offers.any()),
                request.payload.eq(
                    pack(self._lines.request, line=line + distance, optional=optional, modest=modest)
                ),
            ]

    def _prefetch(self, m: Module, lookups: Sequence[Lookup], controller: Controller) -> list[_Wish]:
        wishes = []
        for number, lookup in enumerate([] if self.fits else lookups):
            m.submodules[f"follower_{number}"] = follower = Follower(self._lines)
            wiring.connect(m, lookup.line, follower.line)
            m.d.comb += follower.close.eq(self.close)
            wishes.append(_Wish(follower.distance, follower.origin, follower.distance.payload, optional=True))
        if self.bounded:
            m.submodules.walker = walker = Walker(self._lines)
            wiring.connect(m, wiring.flipped(self.open), walker.open)
            m.d.comb += [walker.close.eq(self.close), controller.last.eq(walker.last)]
            with m.If(self.open.valid):
                m.d.sync += controller.base.eq(self.open.payload.start[LINE_BITS:])
            wishes.append(_Wish(walker.line, walker.line.payload, 0, optional=True, modest=True))
        return wishes
