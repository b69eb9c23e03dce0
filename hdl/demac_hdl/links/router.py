"""The router: dimension order, with a bubble in every ring."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from demac_runtime.fpga import packets
from demac_runtime.topology import AXES, Port, Route, ports_of

from ..layouts import flow, pack, struct
from ..network.arbiter import RoundRobin
from ..selection import encode, pick
from .link import PORT, SIZES

HEADER = struct(packets.HEADER)
PASSAGE = struct(packets.PASSAGE)
STUCK = 1023
"""How many cycles a packet that stays in its ring waits for a second free slot."""


class Router(wiring.Component):
    """Moves one whole packet at a time between `links` and the `local` port, in four cycles and one a word.

    A packet makes all of its hops along x, then y, then z. It takes a link's last free slot only if it is
    going straight on, so a ring never fills. Even then it first waits until the link is `stuck`, which lets
    others enter a busy ring. A packet for a link that is down or absent is dropped. Each that goes to a
    link has `passed`, with its `header`.
    """

    def __init__(self, counts: Route, *, stuck: int = STUCK) -> None:
        self._ports, self._stuck = ports_of(counts), stuck
        super().__init__(
            {
                "links": Out(PORT).array(len(self._ports)),
                "local": Out(PORT),
                "passed": Out(flow(PASSAGE)),
                "header": Out(HEADER),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ends, header = [*self.links, self.local], self.header
        m.submodules.turn = turn = RoundRobin(len(ends))
        source, goal = Signal(len(ends)), Signal(len(ends))
        chosen, index, length = Signal(range(len(ends))), *(Signal(range(SIZES.words + 1)) for _ in range(2))
        word, writes, is_last, is_whole = Signal(32, reset_less=True), Signal(), Signal(), Signal()
        present, up = Cat(end.reader.has for end in ends), Cat(end.up for end in ends)
        read = pick(chosen, [end.reader.word for end in ends])
        m.d.comb += turn.requests.eq(present)
        m.d.sync += [writes.eq(0), is_last.eq(0)]
        for end, is_goal in zip(ends, goal, strict=True):
            m.d.comb += [
                end.reader.index.eq(index),
                end.writer.word.eq(word),
                end.writer.write.eq(is_goal & writes),
                end.writer.commit.eq(is_goal & is_last & is_whole),
                end.writer.abort.eq(is_goal & is_last & ~is_whole),
            ]
        # A link that goes down empties its buffers, perhaps in the middle of a packet.
        with m.If(~(source & present).any() | (goal & ~up).any()):
            m.d.sync += is_whole.eq(0)
        m.d.comb += [
            self.passed.valid.eq(is_last & is_whole & goal[:-1].any()),
            self.passed.payload.eq(pack(PASSAGE, port=encode(goal), words=length, kind=header.kind)),
        ]
        admits = Cat(*(self._admits(m, port, source) for port in self._ports), self.local.writer.room.any())

        def copy(value: Value, last: Value) -> None:
            m.d.sync += [word.eq(value), writes.eq(1), is_last.eq(last), index.eq(index + 1)]
            m.next = "copy"
            with m.If(last):
                m.d.comb += Cat(end.reader.release for end in ends).eq(source)
                m.d.sync += index.eq(0)
                m.next = "choose"

        with m.FSM():
            with m.State("choose"), m.If(present.any()):
                m.d.comb += turn.advance.eq(1)
                m.d.sync += [source.eq(turn.grant), chosen.eq(encode(turn.grant))]
                m.next = "read"
            with m.State("read"):
                lengths = [end.reader.length for end in ends]
                m.d.sync += [header.eq(read), length.eq(pick(chosen, lengths)), is_whole.eq(1), goal.eq(0)]
                m.next = "route"
            with m.State("route"):
                self._route(m, goal, up)
                m.d.sync += index.eq(1)
                m.next = "ask"
            with m.State("ask"):
                with m.If((goal & admits).any() | ~goal.any()):
                    copy(header.as_value(), length == 1)
                with m.Else():
                    m.d.sync += index.eq(0)
                    m.next = "choose"
            with m.State("copy"):
                copy(read, index >= length)
        return m

    def _route(self, m: Module, goal: Signal, up: Value) -> None:
        """Takes the next hop off the header."""
        with m.If(Const(0)):
            pass
        for axis, name in enumerate(AXES):
            hops = self.header[name]
            with m.Elif(hops.any()):
                leads = {0: Const(1), 1: ~hops[-1], -1: hops[-1]}
                wanted = Cat(leads[port.step] & (port.axis == axis) for port in self._ports)
                m.d.sync += [goal.eq(wanted & up), hops.eq(hops + Mux(hops[-1], 1, -1))]
        with m.Else():
            m.d.sync += goal.eq(1 << len(self._ports))

    def _admits(self, m: Module, port: Port, source: Signal) -> Value:
        room = self.links[self._ports.index(port)].writer.room
        if not port.step:  # two boards make no ring
            return room.any()
        waited = Signal(range(self._stuck + 1))
        m.d.sync += waited.eq(Mux(room == 1, waited + (waited != self._stuck), 0))
        goes_straight = source[self._ports.index(Port(port.axis, -port.step))]
        return (room > 1) | ((room == 1) & goes_straight & (waited == self._stuck))
