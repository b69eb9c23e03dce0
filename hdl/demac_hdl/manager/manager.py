"""A board's node manager, with its communicator."""

from typing import Any

from amaranth import Cat, Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import Kind
from demac_runtime.fpga.records import MANAGER_STOP, RUNS, Mark, Op
from demac_runtime.fpga.registers import ADDRESS_BITS

from ..config import Config
from ..control.unit import MANAGER_STATUS
from ..fifo import Fifo
from ..layouts import PORT, STOP_BITS, TARGET, TRACE_EVENT, pack
from ..links.communicator import Communicator
from ..links.link import pins
from ..network.arbiter import Merge, merge
from ..tracing import TraceUnit
from .courier import Courier
from .desk import Desk
from .doorway import REGISTER_ACCESS
from .grace import CONDUCT, Grace
from .porter import Porter
from .recipient import REPLY_JOB, Recipient
from .sender import JOB, Sender
from .stealing import Lender, Thief, market
from .watch import Watch

_REPLIES = 512
"""Room for a window from each of 64 boards, a batch's receipts, a poll, and the host's requests."""
_TRACE_UNIT = 7
_CHATTER = (Kind.STEAL, Kind.NOTHING, Kind.POLL, Kind.STATE)
"""Idle boards exchange these all the time, so a trace leaves them out."""


class NodeManager(wiring.Component):
    """Steals and lends tasks, moves data, delivers signals, and finds the end of runs, across an array.

    Its `target` takes the cores' orders, and the tasks that it steals from a `victim` on its own board.
    `address`, `write` and `data` are the register bus. Disabling the machine resets all that belongs to runs.
    The links, and the host's way through them, go on working.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "pins": Out(pins(config.lanes)).array(config.links),
                "port": Out(PORT),
                "target": Out(TARGET),
                "victim": Out(stream.Signature(STOP_BITS)),
                "market": In(market(config.cores)),
                "conduct": In(CONDUCT).array(config.cores),
                "registers": Out(REGISTER_ACCESS),
                "status": Out(MANAGER_STATUS),
                "is_remote": Out(1),
                "killed": In(RUNS),
                **dict.fromkeys(("disabled", "interrupt", "write"), In(1)),
                "address": In(ADDRESS_BITS),
                "data": In(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, status = self._config, self.status
        m.submodules.communicator = communicator = Communicator(config.ports, config.lanes)
        m.submodules.desk = desk = Desk(config)
        m.submodules.recipient = recipient = Recipient()
        m.submodules.sender = sender = Sender()
        m.submodules.replies = replies = Fifo(REPLY_JOB, _REPLIES, block=True)
        courier, lender, thief, watch = (
            Courier(config.cores),
            Lender(config.cores),
            Thief(config.cores, config.links),
            Watch(),
        )
        for block in (courier, lender, thief, watch):
            m.submodules[type(block).__name__.lower()] = ResetInserter(self.disabled)(block)
        m.submodules.grace = grace = Grace(config.cores)
        users = (recipient, sender, courier, lender)
        m.submodules.porter = porter = Porter(config, len(users))
        sources = (courier, lender, thief, watch, desk)
        m.submodules.jobs = jobs = Merge(JOB, 1 + len(sources))

        for pair in (
            *zip(communicator.pins, map(wiring.flipped, self.pins), strict=True),
            *zip((user.porter for user in users), porter.clients, strict=True),
            *zip((source.jobs for source in sources), jobs.inputs[1:], strict=True),
            (jobs.output, sender.jobs),
            (desk.letters, sender.letters),
            (sender.writer, communicator.writer),
            (recipient.reader, communicator.reader),
            (recipient.mail, desk.mail),
            (communicator.passed, desk.passed),
            (desk.order, courier.host),
            (porter.registers, wiring.flipped(self.registers)),
            (lender.victim, wiring.flipped(self.victim)),
            (courier.target.reply, wiring.flipped(self.target.reply)),
        ):
            wiring.connect(m, *pair)
        for source in sources:
            m.d.comb += [
                source.notice.valid.eq(recipient.notice.valid),
                source.notice.payload.eq(recipient.notice.payload),
            ]

        arriving, member, reply = self.target.request, desk.member, replies.output.payload
        is_order = arriving.payload.op == Op.SWAP
        m.d.comb += [
            *(block.disabled.eq(self.disabled) for block in (desk, recipient, sender, porter)),
            *(block.number.eq(member.number) for block in (sender, lender, thief)),
            *(block.epoch.eq(member.epoch) for block in (sender, recipient)),
            *(block.last.eq(member.last) for block in (thief, watch)),
            *(block.market.eq(self.market) for block in (thief, lender)),
            *(
                getattr(desk, name).eq(getattr(self, name))
                for name in ("address", "write", "data", "interrupt")
            ),
            *(getattr(desk, name).eq(getattr(communicator, name)) for name in ("up", "retries", "damaged")),
            desk.cycles.eq(status.cycles),
            desk.goal.eq(sender.goal),
            desk.failed.eq(courier.failed),
            sender.route.eq(desk.route),
            replies.input.valid.eq(recipient.replies.valid),
            replies.input.payload.eq(recipient.replies.payload),
            jobs.inputs[0].valid.eq(replies.output.valid),
            jobs.inputs[0].payload.eq(Cat(reply, reply.word)),
            replies.output.ready.eq(jobs.inputs[0].ready),
            recipient.awaited.eq(courier.awaited),
            recipient.busy.eq(watch.busy | status.here),
            courier.killed.eq(self.killed),
            courier.target.request.valid.eq(arriving.valid & is_order),
            courier.target.request.payload.eq(arriving.payload),
            lender.loot.valid.eq(arriving.valid & ~is_order),
            lender.loot.payload.eq(arriving.payload),
            lender.lendable.eq(desk.lendable),
            communicator.level.eq(lender.level),
            thief.levels.eq(communicator.their_levels),
            thief.neighbours.eq(desk.neighbours),
            thief.may.eq(member.steals & replies.empty),
            watch.here.eq(status.here),
            watch.polls.eq(member.watches & ~self.is_remote),
            status.anywhere.eq(watch.anywhere),
            status.trouble.eq(desk.trouble.as_value().any()),
            status.periods.eq(grace.periods),
            *(inner.eq(outer) for inner, outer in zip(grace.conduct, self.conduct, strict=True)),
            status.value.eq(desk.value),
        ]
        m.d.sync += self.is_remote.eq(member.number.any())
        if config.trace:
            self._trace(m, communicator, desk, porter)
        else:
            wiring.connect(m, porter.port, wiring.flipped(self.port))
        return m

    def _trace(self, m: Module, communicator: Communicator, desk: Desk, porter: Porter) -> None:
        """Records the packets that go to each link, until a run is killed."""
        unit, passed, reply = TraceUnit(self._config.trace), communicator.passed, self.port.reply
        m.submodules.tracing = ResetInserter(self.disabled)(unit)
        signed = stream.Signature(unit.port.request.payload.shape()).create(path=("signed",))
        both = Module()
        m.submodules.both = ResetInserter(self.disabled)(both)
        wiring.connect(
            m,
            merge(both, "requests", [porter.port.request, signed]).output,
            wiring.flipped(self.port.request),
        )
        wiring.connect(m, desk.dump, unit.order)
        is_ours = reply.payload.to.unit == _TRACE_UNIT
        is_work = communicator.header.epoch.any() & ~passed.payload.kind.matches(*_CHATTER)
        m.d.comb += [
            unit.event.valid.eq(passed.valid & is_work & desk.member.watches),
            unit.event.payload.eq(pack(TRACE_EVENT, word=passed.payload, mark=Mark.SIGNAL)),
            desk.traced.recorded.eq(unit.recorded),
            desk.traced.dumping.eq(unit.dumping),
            signed.valid.eq(unit.port.request.valid),
            signed.payload.eq(unit.port.request.payload),
            signed.payload.sender.stop.eq(MANAGER_STOP),
            signed.payload.sender.unit.eq(_TRACE_UNIT),
            unit.port.request.ready.eq(signed.ready),
            unit.port.reply.valid.eq(reply.valid & is_ours),
            porter.port.reply.valid.eq(reply.valid & ~is_ours),
            porter.port.reply.payload.eq(reply.payload),
        ]
        m.d.sync += unit.stop.eq(self.killed.any())
