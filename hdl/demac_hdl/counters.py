"""What each core counts."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import WINDOW_BITS
from demac_runtime.fpga.records import RUN_BITS, RUNS
from demac_runtime.fpga.registers import Counter

from .fifo import BLOCK_RAM
from .layouts import ACTIVITY

TURNS = 10
"""Each counter has the RAM for one cycle in this many, and the host has the last, when all is written."""


class Counters(wiring.Component):
    """The `Counter`s of every run, in one block RAM with one adder. An event shows within 13 cycles.

    Events belong to `run`. When that changes, and after reset, the core must `hold` while the counters catch
    up or are cleared. Cycles count only while the run is `timed`. A slice adds what it has `spilled`, never
    in the cycle of the core's own spill. If it says what it has `freed`, then the core's frames are
    allocations and the peak is worked out here. `value` is the `select`ed counter whenever it is `shown`.
    """

    def __init__(self, *, finds_peak: bool) -> None:
        self._finds_peak = finds_peak
        super().__init__(
            {
                "activity": In(ACTIVITY),
                "spilled": In(1),
                "freed": In(1),
                "run": In(RUN_BITS),
                "timed": In(RUNS),
                "hold": Out(1),
                "select": In(RUN_BITS + 3),
                "value": Out(32),
                "shown": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.totals = totals = Memory(shape=32, depth=8 * RUNS, init=[], attrs=BLOCK_RAM)
        read, write = totals.read_port(), totals.write_port()
        turn, counted = Signal(range(TURNS)), Signal(RUN_BITS)
        clearing, waited = Signal(init=1), Signal(2)
        m.d.comb += self.hold.eq(clearing | (counted != self.run))
        hosts_turn = turn == TURNS - 1
        m.d.sync += turn.eq(Mux(hosts_turn, 0, turn + 1))
        with m.If(hosts_turn):
            with m.If(clearing):
                m.d.sync += [counted.eq(counted + 1), clearing.eq(~counted.all())]
            with m.Elif(waited == 2):
                m.d.sync += [counted.eq(self.run), waited.eq(0)]
            with m.Else():
                m.d.sync += waited.eq(Mux(self.hold, waited + 1, 0))

        notes, idle, timed = self.activity.notes, Signal(), Signal()
        m.d.sync += [idle.eq((idle | notes.idle) & ~notes.wake), timed.eq(self.timed.bit_select(counted, 1))]
        working = self.activity.working & timed & ~idle
        events = {
            Counter.INVOKES: notes.invoke,
            Counter.CODELETS: notes.firing,
            Counter.BUSY: working & ~self.activity.stalled,
            Counter.STALLED: working & self.activity.stalled,
            Counter.STEALS: notes.steal,
            Counter.SPILLS: notes.spill | self.spilled,
            Counter.PEAK_FRAMES: self._new_peak(m) if self._finds_peak else notes.frame,
        }
        pending = [Signal(range(TURNS + 1), name=counter.name.lower()) for counter in Counter]
        for counter, count in zip(Counter, pending, strict=True):
            m.d.sync += count.eq(Mux(turn == counter, 0, count) + events[counter])

        increase, place = Signal(range(TURNS + 1), reset_less=True), Signal.like(read.addr, reset_less=True)
        total, clears, updates = Signal(32, reset_less=True), Signal(), Signal()
        shared = (turn == Counter.PEAK_FRAMES) & ~clearing
        m.d.comb += [
            read.addr.eq(Mux(hosts_turn, self.select, Cat(turn[:3], Mux(shared, 0, counted)))),
            self.value.eq(read.data),
            write.data.eq(total),
        ]
        m.d.sync += [
            increase.eq(Array(pending)[turn[:3]]),
            place.eq(read.addr),
            clears.eq(clearing),
            updates.eq(turn < len(Counter)),
            self.shown.eq(hosts_turn),
            total.eq(Mux(clears, 0, read.data + increase)),
            write.addr.eq(place),
            write.en.eq(updates),
        ]
        return m

    def _new_peak(self, m: Module) -> Any:
        spare = Signal(WINDOW_BITS - 4)  # how far the live frames are below their peak
        allocates, frees = self.activity.notes.frame & ~self.freed, self.freed & ~self.activity.notes.frame
        with m.If(frees | (allocates & spare.any())):
            m.d.sync += spare.eq(spare + Cat(1, ~self.freed).as_signed())
        return allocates & ~spare.any()
