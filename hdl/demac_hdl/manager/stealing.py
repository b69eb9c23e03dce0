"""Stealing between boards. What moves is a ticket: a task that names an invoke's board and frame."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import CODE_BITS
from demac_runtime.fpga.packets import BOARD_BITS, MOST_TICKETS, TICKETS, Kind
from demac_runtime.fpga.records import POOL_STOP, Op

from ..fifo import Fifo
from ..layouts import REQUEST, STOP_BITS, TASK, flow, pack
from ..links.link import LEVELS
from ..network.arbiter import RoundRobin
from ..scheduler.queues import BACKLOG_BITS
from ..selection import encode, pick
from .porter import ACCESS, CLIENT
from .recipient import NOTICE
from .sender import JOB, job

_HUNGER = 7
"""A core is idle for so many cycles before its board steals. Between two tasks it is for fewer."""
_PLENTY = 31
"""A board has had work to spare for so many cycles before it lends. A tail invoke waits for fewer."""
_BACKLOGS = (1, 2, 3, 5, 7)
"""The least for each level above 0. In a recursion, the longer a queue is, the larger is its oldest task."""
_FLAT = (1 << BACKLOG_BITS) - 1
"""So long a queue is a loop's, or else holds work enough for any number of thieves."""
_LONGEST_REST_BITS = 20
assert len(_BACKLOGS) == LEVELS - 1 and 2 * MOST_TICKETS - 1 <= _FLAT


def market(cores: int) -> data.StructLayout:
    """What the slices and the pool have to give, and lack."""
    backlogs = data.ArrayLayout(BACKLOG_BITS, cores)
    return data.StructLayout({"hungry": cores, "offering": cores, "backlogs": backlogs, "spilled": 1})


def _lasting(m: Module, condition: Any, cycles: int) -> Any:
    count = Signal(range(cycles + 1))
    m.d.sync += count.eq(Mux(condition, count + (count != cycles), 0))
    return count == cycles


def _highest(m: Module, reached: Sequence[Value]) -> tuple[Signal, Signal]:
    """From the sets that have reached each level above 0, the highest and its set, two cycles later."""
    level, best = Signal(range(LEVELS)), Signal.like(reached[0])
    m.d.sync += [level.eq(0), best.eq(0)]
    for number, members in enumerate(reached, 1):
        held = Signal.like(best)
        m.d.sync += held.eq(members)
        with m.If(held.any()):
            m.d.sync += [level.eq(number), best.eq(held)]
    return level, best


class Thief(wiring.Component):
    """Asks one other board at a time for tickets, while a core is idle and no slice has work for it.

    It asks the neighbour that shows the highest of the `levels`. If none has work to spare it asks all boards
    in turn, and stays with one that gives. Its appetite doubles with each gift, until it is refused. It asks
    only when it `may`, which is when its receipts for the last gifts have left.
    """

    def __init__(self, cores: int, links: int) -> None:
        super().__init__(
            {
                "market": In(market(cores)),
                "number": In(BOARD_BITS),
                "last": In(BOARD_BITS),
                "neighbours": In(data.ArrayLayout(BOARD_BITS, links)),
                "levels": In(data.ArrayLayout(range(LEVELS), links)),
                "may": In(1),
                "notice": In(flow(NOTICE)),
                "jobs": Out(stream.Signature(JOB)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.turn = turn = RoundRobin(len(self.levels))
        market, kind = self.market, self.notice.payload.header.kind
        victim, stranger, was_given, was_near = Signal(BOARD_BITS), Signal(BOARD_BITS), Signal(), Signal()
        appetite = Signal(range(MOST_TICKETS + 1), init=1)
        starves = _lasting(m, market.hungry.any() & ~market.offering.any() & ~market.spilled, _HUNGER)
        _, richest = _highest(m, [Cat(each >= level for each in self.levels) for level in range(1, LEVELS)])
        m.d.comb += [
            turn.requests.eq(richest),
            self.jobs.payload.eq(job(kind=Kind.STEAL, board=victim, detail=appetite)),
        ]

        def move_on() -> None:
            m.d.sync += stranger.eq(Mux(stranger >= self.last, 0, stranger + 1))

        with m.FSM():
            with m.State("idle"):
                with m.If(stranger == self.number):
                    move_on()
                with m.Elif(starves & self.may):
                    # After a neighbour's refusal a stranger has a turn, whatever that neighbour shows.
                    is_near = richest.any() & (was_given | ~was_near)
                    near = pick(encode(turn.grant), list(self.neighbours))
                    m.d.comb += turn.advance.eq(1)
                    m.d.sync += [
                        victim.eq(Mux(is_near, near, stranger)),
                        was_near.eq(is_near),
                        was_given.eq(0),
                    ]
                    m.next = "ask"
            with m.State("ask"):
                m.d.comb += self.jobs.valid.eq(1)
                with m.If(self.jobs.ready):
                    m.next = "wait"
            with m.State("wait"), m.If(self.notice.valid):
                with m.If(kind == Kind.GIFT):
                    m.d.sync += was_given.eq(1)
                with m.Elif(kind == Kind.NOTHING):
                    m.d.sync += appetite.eq(Mux(was_given, Mux(appetite[-1], appetite, appetite << 1), 1))
                    with m.If(~was_given & ~was_near):
                        move_on()
                    m.next = "idle"
        return m


class Lender(wiring.Component):
    """Answers each thief with the oldest task of the longest queue, whose length it shows as its `level`.

    From a queue that is _FLAT, a thief gets as many as it wants, in about 30 cycles each. No core takes part.

    The bits from `lendable` say which code may leave. A task that may not is run here
    next, which uncovers those behind it. That also widens the search, so the lender then rests, for twice as
    long after every fourth in a row. A ticket's task stays counted here until its thief says RETIRE.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores
        super().__init__(
            {
                "market": In(market(cores)),
                "number": In(BOARD_BITS),
                "lendable": In(32),
                "level": Out(range(LEVELS)),
                "notice": In(flow(NOTICE)),
                "victim": Out(stream.Signature(STOP_BITS)),
                "loot": In(flow(REQUEST)),
                "porter": Out(CLIENT),
                "jobs": Out(stream.Signature(JOB)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        entry = data.StructLayout({"board": BOARD_BITS, "appetite": 4})
        m.submodules.thieves = thieves = Fifo(entry, 1 << BOARD_BITS)
        m.submodules.turn = turn = RoundRobin(self._cores)
        market, header, thief, porter = (
            self.market,
            self.notice.payload.header,
            thieves.output.payload,
            self.porter,
        )
        task, known = Signal(TASK, reset_less=True), Signal(CODE_BITS)
        is_flat, given, rests = Signal(), Signal(4), Signal()
        queues = [market.offering & Cat(each >= least for each in market.backlogs) for least in _BACKLOGS]
        level, longest = _highest(m, queues)
        m.d.comb += [
            thieves.input.valid.eq(self.notice.valid & (header.kind == Kind.STEAL)),
            thieves.input.payload.eq(Cat(header.source, header.detail)),
            turn.requests.eq(longest),
        ]
        spares = turn.requests.any() | market.spilled
        has_plenty = _lasting(m, spares & ~market.hungry.any(), _PLENTY) & spares & ~rests
        m.d.sync += self.level.eq(Mux(has_plenty, Mux(market.spilled, LEVELS - 1, level), 0))
        refuses, lends = self._rest(m, rests)

        is_ticket = task.code[BOARD_BITS + 2 :] == TICKETS >> BOARD_BITS + 2
        code = Mux(is_ticket, task.code, TICKETS | self.number << 2)
        m.d.comb += [
            self.jobs.payload.eq(
                job(task.pointer, code, kind=Kind.GIFT, board=thief.board, detail=task.run, words=2)
            ),
            porter.access.payload.eq(
                pack(ACCESS, address=task.pointer, data=task.code, op=Op.RESUME, run=task.run)
            ),
        ]

        with m.FSM():
            with m.State("idle"), m.If(thieves.output.valid):
                backlog = pick(encode(turn.grant), list(market.backlogs))
                m.d.comb += turn.advance.eq(1)
                m.d.sync += [
                    self.victim.payload.eq(Mux(market.spilled, POOL_STOP, encode(turn.grant))),
                    is_flat.eq(market.spilled | (backlog == _FLAT)),
                    given.eq(0),
                ]
                m.next = "end"
                with m.If(has_plenty):
                    m.next = "steal"
            with m.State("steal"):
                m.d.comb += self.victim.valid.eq(1)
                with m.If(self.victim.ready):
                    m.next = "take"
            with m.State("take"), m.If(self.loot.valid):
                loot = self.loot.payload
                m.d.sync += task.eq(pack(TASK, pointer=loot.address, code=loot.data, run=loot.run))
                m.next = "end"
                with m.If(loot.op == Op.GIFT):
                    m.next = "judge"
            with m.State("judge"):
                m.next = "look up"
                with m.If(is_ticket | (task.code == known)):
                    m.next = "give"
            with m.State("look up"):
                place = self.lendable + (task.code[7:] << 2)
                m.d.comb += [porter.access.valid.eq(1), porter.access.payload.address.eq(place)]
                m.d.comb += porter.access.payload.op.eq(Op.LOAD)
                with m.If(porter.access.ready):
                    m.next = "learn"
            with m.State("learn"), m.If(porter.answer.valid):
                m.next = "put back"
                with m.If(porter.answer.payload.word.bit_select(task.code[2:7], 1)):
                    m.d.sync += known.eq(task.code)
                    m.next = "give"
            with m.State("put back"):
                m.d.comb += [porter.access.valid.eq(1), refuses.eq(porter.access.ready)]
                with m.If(porter.access.ready):
                    m.next = "end"
            with m.State("give"):
                m.d.comb += [self.jobs.valid.eq(1), lends.eq(1)]
                with m.If(self.jobs.ready):
                    m.d.sync += given.eq(given + 1)
                    m.next = "end"
                    with m.If(is_flat & (given + 1 < thief.appetite)):
                        m.next = "steal"
            with m.State("end"), m.If(porter.idle):
                m.d.comb += [self.jobs.valid.eq(1), thieves.output.ready.eq(self.jobs.ready)]
                m.d.comb += [
                    self.jobs.payload.envelope.kind.eq(Kind.NOTHING),
                    self.jobs.payload.envelope.words.eq(0),
                ]
                with m.If(self.jobs.ready):
                    m.next = "idle"
        return m

    def _rest(self, m: Module, rests: Signal) -> tuple[Signal, Signal]:
        refuses, lends, refusals = Signal(), Signal(), Signal(2)
        length, left = Signal(_LONGEST_REST_BITS, init=15), Signal(_LONGEST_REST_BITS)
        m.d.sync += rests.eq(left.any())
        with m.If(refuses):
            m.d.sync += [left.eq(length), refusals.eq(refusals + 1)]
            with m.If(refusals.all()):
                m.d.sync += length.eq(Cat(Const(1, 1), length))
        with m.Elif(left.any()):
            m.d.sync += left.eq(left - 1)
        with m.If(lends):
            m.d.sync += length.eq(length.init)
        return refuses, lends
