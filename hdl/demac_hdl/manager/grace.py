"""Telling when no instance can still be using the sections that it borrowed."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

CONDUCT = data.StructLayout({"may_linger": 1, "settled": 1, "lingering": 1})
"""A tile's task `may_linger` once it has signalled or invoked, since that may have given its `done` away.

The core is `settled` when the ends of its earlier tasks have been dealt with. The slice is `lingering` while
it has a frame that has given `done`, and still has tasks.
"""


class Grace(wiring.Component):
    """Counts `periods` of three cycles or more. An instance that gave `done` before one began ends in it.

    In a period every core is seen in a task that has given nothing away, or in none, and is then seen
    settled. So whatever outlives its `done` is by then a lingering frame. The period ends when there is none.
    """

    def __init__(self, cores: int) -> None:
        super().__init__({"conduct": In(CONDUCT).array(cores), "periods": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        may_linger, settled, lingering = (
            Cat(each[name] for each in self.conduct) for name in CONDUCT.members
        )
        passed, cleared = Signal.like(may_linger), Signal.like(may_linger)
        m.d.sync += [passed.eq(passed | ~may_linger), cleared.eq(cleared | (passed & settled))]
        with m.If(cleared.all() & ~lingering.any()):
            m.d.sync += [self.periods.eq(self.periods + 1), passed.eq(0), cleared.eq(0)]
        return m
