"""A board's links and its router, as one block."""

from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.topology import Route

from ..layouts import flow
from .link import LEVELS, SIZES, Link, pins
from .router import HEADER, PASSAGE, STUCK, Router
from .shelf import PacketQueue


class Communicator(wiring.Component):
    """Takes packets on `writer` to the `reader` of the board that their headers lead to.

    Those between two boards stay in order. None is lost unless a link is not `up`. The other outputs are the
    links' and the router's.
    """

    def __init__(self, counts: Route, lanes: int, *, stuck: int = STUCK) -> None:
        self._counts, self._lanes, self._stuck = counts, lanes, stuck
        super().__init__(
            {
                "pins": Out(pins(lanes)).array(sum(counts)),
                "writer": In(SIZES.writer),
                "reader": In(SIZES.reader),
                **dict.fromkeys(("up", "retries", "damaged"), Out(sum(counts))),
                "passed": Out(flow(PASSAGE)),
                "header": Out(HEADER),
                "level": In(range(LEVELS)),
                "their_levels": Out(data.ArrayLayout(range(LEVELS), sum(counts))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.router = router = Router(self._counts, stuck=self._stuck)
        m.submodules.leaving = leaving = PacketQueue(SIZES)
        m.submodules.arriving = arriving = PacketQueue(SIZES)
        wiring.connect(m, wiring.flipped(self.writer), leaving.writer)
        wiring.connect(m, router.local.reader, leaving.reader)
        wiring.connect(m, router.local.writer, arriving.writer)
        wiring.connect(m, wiring.flipped(self.reader), arriving.reader)
        wiring.connect(m, router.passed, wiring.flipped(self.passed))
        m.d.comb += [router.local.up.eq(1), self.header.eq(router.header)]
        for number, (outer, port) in enumerate(zip(self.pins, router.links, strict=True)):
            m.submodules[f"link_{number}"] = link = Link(self._lanes)
            wiring.connect(m, link.pins, wiring.flipped(outer))
            wiring.connect(m, port, link.port)
            m.d.comb += [
                self.up[number].eq(port.up),
                self.retries[number].eq(link.retries),
                self.damaged[number].eq(link.damaged),
                link.level.eq(self.level),
                self.their_levels[number].eq(link.their_level),
            ]
        return m
