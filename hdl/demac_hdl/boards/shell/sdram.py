"""The controller of a 16-bit SDR SDRAM, at the machine's own clock."""

from enum import IntEnum
from math import ceil, floor
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..ecp5.wiring import Chip
from .words import WORDS

LOWEST_MHZ, HIGHEST_MHZ = 10, 70
"""Read data is taken a whole cycle after the edge that launches it: 6 ns in the chip, and 8 at the pins."""

READ_CYCLES = 7
"""From a read's acceptance to its reply."""

_TURNAROUND = 6
"""From a read to a write: the chip has let go of the data pins before `drives` rises."""

_BANKS, _BURST, _CAS_LATENCY = 4, 2, 2
_MODE = _CAS_LATENCY << 4 | 1  # sequential bursts of two
_ALL_BANKS = 1 << 10
_POWER_UP_NS, _FIRST_REFRESHES, _MODE_CYCLES = 200_000, 8, 2


class Command(IntEnum):
    """RAS#, CAS# and WE#, from the highest bit."""

    MODE = 0b000
    REFRESH = 0b001
    PRECHARGE = 0b010
    ACTIVATE = 0b011
    WRITE = 0b100
    READ = 0b101
    NOTHING = 0b111


class Controller(wiring.Component):
    """Keeps a row open in each bank. An access to one of those is accepted every second cycle.

    The chip's clock must be this one inverted. Every output but `drives` must go through one more
    register, and `dq_in` must come through two on the falling edge. `drives` rises a cycle before the data
    and falls after it, so its own path to the pins is not critical.
    """

    def __init__(self, chip: Chip, megahertz: float) -> None:
        self._chip, self._period = chip, 1000 / megahertz
        super().__init__(
            {
                "port": In(WORDS),
                "command": Out(Command, init=Command.NOTHING),
                "a": Out(chip.row_bits),
                "ba": Out(2),
                "dqm": Out(2, init=0b11),
                "dq_out": Out(16),
                "drives": Out(1),
                "dq_in": In(16),
            }
        )

    def _cycles(self, nanoseconds: float) -> int:
        return max(1, ceil(nanoseconds / self._period))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        chip, cycles, request = self._chip, self._cycles, self.port.request
        access = request.payload
        # Neighbouring rows of the address space lie in different banks, so a stream can keep both open.
        layout = data.StructLayout({"pair": chip.column_bits - 1, "bank": 2, "row": chip.row_bits})
        place = layout(access.word[: layout.size])
        rows = Array(Signal(chip.row_bits, name=f"row{bank}") for bank in range(_BANKS))
        is_open = Signal(_BANKS)

        # Each counts the cycles until its kind of command is allowed.
        pause = Signal(range(cycles(_POWER_UP_NS) + 1), init=cycles(_POWER_UP_NS))
        row_life = max(cycles(chip.t_ras), cycles(chip.t_rc) - cycles(chip.t_rp))
        recovery = _BURST - 1 + max(2, cycles(chip.t_wr))
        until_close, until_write = Signal(range(max(row_life, recovery) + 1)), Signal(range(_TURNAROUND))
        for counter in (pause, until_close, until_write):
            m.d.sync += counter.eq(counter - (counter != 0))

        interval = floor(chip.refresh_ms * 1e6 / (1 << chip.row_bits) / self._period) - 1
        timer, owed = Signal(range(interval)), Signal(range(_FIRST_REFRESHES + 1), init=_FIRST_REFRESHES)
        has_mode, may_act = Signal(), pause == 0

        second_half, second_mask, writing = Signal(16), Signal(2), Signal(2)
        reading, halves = Signal(READ_CYCLES), Signal(32)
        m.d.sync += [
            self.command.eq(Command.NOTHING),
            self.dq_out.eq(Mux(writing[0], second_half, access.data)),
            self.dqm.eq(Mux(has_mode, Mux(writing[0], ~second_mask, 0), 0b11)),
            second_half.eq(access.data[16:]),
            second_mask.eq(access.mask[2:]),
            writing.eq(writing << 1),
            self.drives.eq(writing.any()),
            reading.eq(reading << 1),
            halves.eq(Cat(halves[16:], self.dq_in)),
        ]
        m.d.comb += [self.port.reply.valid.eq(reading[-1]), self.port.reply.payload.eq(halves)]

        def issue(command: Command, then_wait: int, a: Any = 0, bank: Any = 0) -> None:
            m.d.sync += [self.command.eq(command), self.a.eq(a), self.ba.eq(bank), pause.eq(then_wait - 1)]

        with m.FSM():
            with m.State("close all"), m.If(may_act & (until_close == 0)):
                issue(Command.PRECHARGE, cycles(chip.t_rp), _ALL_BANKS)
                m.d.sync += is_open.eq(0)
                m.next = "refresh"
            with m.State("refresh"), m.If(may_act):
                with m.If(owed != 0):
                    issue(Command.REFRESH, cycles(chip.t_rfc))
                    m.d.sync += owed.eq(owed - 1)
                with m.Else():
                    with m.If(~has_mode):
                        issue(Command.MODE, _MODE_CYCLES, _MODE)
                        m.d.sync += has_mode.eq(1)
                    m.next = "serve"
            with m.State("serve"):
                with m.If(owed != 0):
                    m.next = "close all"
                with m.Elif(may_act & request.valid):
                    with m.If(~is_open.bit_select(place.bank, 1)):
                        issue(Command.ACTIVATE, cycles(chip.t_rcd), place.row, place.bank)
                        m.d.sync += [
                            is_open.bit_select(place.bank, 1).eq(1),
                            rows[place.bank].eq(place.row),
                            until_close.eq(max(row_life, recovery) - 1),
                        ]
                    with m.Elif(rows[place.bank] != place.row):
                        with m.If(until_close == 0):
                            issue(Command.PRECHARGE, cycles(chip.t_rp), 0, place.bank)
                            m.d.sync += is_open.bit_select(place.bank, 1).eq(0)
                    with m.Elif(~access.write):
                        issue(Command.READ, _BURST, place.pair << 1, place.bank)
                        m.d.comb += request.ready.eq(1)
                        m.d.sync += [reading[0].eq(1), until_write.eq(_TURNAROUND - 1)]
                    with m.Elif(until_write == 0):
                        issue(Command.WRITE, _BURST, place.pair << 1, place.bank)
                        m.d.comb += request.ready.eq(1)
                        m.d.sync += [writing[0].eq(1), self.drives.eq(1), self.dqm.eq(~access.mask[:2])]
                        with m.If(until_close < recovery):
                            m.d.sync += until_close.eq(recovery - 1)

        # A refresh takes far less than an interval, so no more than one is ever owed.
        m.d.sync += timer.eq(Mux(has_mode & (timer != interval - 1), timer + 1, 0))
        with m.If(timer == interval - 1):
            m.d.sync += owed.eq(1)
        return m
