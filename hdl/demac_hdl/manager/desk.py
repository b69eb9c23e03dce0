"""The node manager's registers, and its counters."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import array_registers as layout
from demac_runtime.fpga.array_registers import ArrayRegister as Register
from demac_runtime.fpga.array_registers import LinkCounter
from demac_runtime.fpga.packets import BOARD_BITS, Kind
from demac_runtime.fpga.registers import ADDRESS_BITS, TRACE

from .. import tracing
from ..config import Config
from ..layouts import flow, pack, struct
from ..links.router import PASSAGE
from ..selection import pick
from .courier import ORDER
from .mailbox import Mailbox
from .recipient import NOTICE
from .sender import JOB, LETTER, ROUTE, job

MEMBER, TROUBLE, MAIL = (struct(bits) for bits in (layout.MEMBER, layout.TROUBLE, layout.MAIL))
_ALARM_BITS = 12


class Desk(wiring.Component):
    """Holds the registers of `demac_runtime.fpga.array_registers`. `value` follows `address` by two cycles.

    On any board but the first, the `interrupt` becomes an ALARM to that one, at once and every 4,096 cycles.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "address": In(ADDRESS_BITS),
                "write": In(1),
                "data": In(32),
                "value": Out(32),
                "cycles": In(32),
                "disabled": In(1),
                "interrupt": In(1),
                "trouble": Out(TROUBLE),
                "member": Out(MEMBER),
                "lendable": Out(32),
                "neighbours": Out(data.ArrayLayout(BOARD_BITS, config.links)),
                "goal": In(BOARD_BITS),
                "route": Out(ROUTE),
                **dict.fromkeys(("up", "retries", "damaged"), In(config.links)),
                "passed": In(flow(PASSAGE)),
                "notice": In(flow(NOTICE)),
                "jobs": Out(stream.Signature(JOB)),
                "letters": Out(stream.Signature(LETTER)),
                "mail": In(flow(32)),
                "order": Out(stream.Signature(ORDER)),
                "failed": In(1),
                "dump": Out(flow(tracing.ORDER)),
                "traced": In(struct(TRACE)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, order, trouble = self._config, self.order, self.trouble
        mailbox, failed = Mailbox(), Signal()
        m.submodules.mailbox = ResetInserter(self._writes(Register.MAIL))(mailbox)
        m.submodules.routes = routes = Memory(shape=ROUTE, depth=1 << BOARD_BITS, init=[])
        learn, look_up = routes.write_port(), routes.read_port(domain="comb")
        wiring.connect(m, mailbox.letters, wiring.flipped(self.letters))
        wiring.connect(m, mailbox.mail, wiring.flipped(self.mail))
        m.d.comb += [
            mailbox.written.valid.eq(self._writes(Register.LETTER) | self._writes(Register.LETTER_END)),
            mailbox.written.payload.eq(Cat(self.data, self.address[2])),
            mailbox.place.eq(self.address[2:]),
            learn.en.eq(self.write & self._is_in(layout.ROUTES, routes.depth)),
            learn.addr.eq(self.address[2:]),
            learn.data.eq(self.data),
            look_up.addr.eq(self.goal),
            self.route.eq(look_up.data),
            self.dump.valid.eq(self._writes(Register.LINK_TRACE)),
            self.dump.payload.eq(pack(tracing.ORDER, address=order.payload.here, count=self.data)),
        ]

        wired, enabled_at = Signal(config.links), Signal(32)
        for register, place in {
            Register.MEMBER: self.member,
            Register.WIRED: wired,
            Register.LENDABLE: self.lendable,
            Register.ORDER_THERE: order.payload.there,
            Register.ORDER_HERE: order.payload.here,
            Register.ORDER_BYTES: order.payload.bytes,
            Register.ORDER: order.payload.what,
        }.items():
            with m.If(self._writes(register)):
                m.d.sync += place.eq(self.data)
        for port, neighbour in enumerate(self.neighbours):
            with m.If(self.write & (self.address == layout.NEIGHBOURS + 4 * port)):
                m.d.sync += neighbour.eq(self.data)
        with m.If(order.valid & (order.ready | self.disabled)):
            m.d.sync += [order.valid.eq(0), failed.eq(self.failed | self.disabled)]
        with m.If(self._writes(Register.ORDER)):
            m.d.sync += order.valid.eq(1)
        with m.If(self.disabled):
            m.d.sync += enabled_at.eq(self.cycles + 1)

        sent_at, came_at = Signal(32), Signal(32)
        for stamp, moment in ((sent_at, self.letters.valid & self.letters.ready), (came_at, self.mail.valid)):
            with m.If(moment):
                m.d.sync += stamp.eq(self.cycles)

        header = self.notice.payload.header
        alarms = self.notice.valid & (header.kind == Kind.ALARM)
        met = pack(
            TROUBLE, broken=wired & ~self.up, cut=alarms & header.detail[0], alarm=alarms & ~header.detail[0]
        )
        m.d.sync += trouble.eq(trouble.as_value() & ~Mux(self._writes(Register.TROUBLE), self.data, 0) | met)
        self._alarm(m)

        x, y, z = config.ports
        shown = {
            Register.LINKS: layout.LINKS.pack(x=x, y=y, z=z, lanes=config.lanes),
            Register.UP: self.up,
            Register.TROUBLE: trouble,
            Register.MEMBER: self.member,
            Register.ENABLED_AT: enabled_at,
            Register.MAIL: pack(
                MAIL, received=mailbox.received, sending=mailbox.sending, ordered=order.valid, failed=failed
            ),
            Register.LINK_TRACE: self.traced,
            Register.LETTER_SENT_AT: sent_at,
            Register.MAIL_CAME_AT: came_at,
        }
        plain, counted, counters = Signal(32), Signal(32), self._count(m)
        m.d.sync += [plain.eq(0), counted.eq(pick(self.address[2:], counters))]
        with m.Switch(self.address):
            for register, value in shown.items():
                with m.Case(register.value.offset):
                    m.d.sync += plain.eq(value)
        m.d.sync += self.value.eq(plain)
        with m.If(self._is_in(layout.INBOX, layout.MAIL_WORDS)):
            m.d.sync += self.value.eq(mailbox.word)
        with m.Elif(self._is_in(layout.COUNTERS, 32) & (self.address[2:7] < len(counters))):
            m.d.sync += self.value.eq(counted)
        return m

    def _writes(self, register: Register) -> Any:
        return self.write & (self.address == register.value.offset)

    def _is_in(self, start: int, words: int) -> Any:
        bits = (4 * words - 1).bit_length()
        return self.address[bits:] == start >> bits

    def _alarm(self, m: Module) -> None:
        jobs, raised_for = self.jobs, Signal(_ALARM_BITS)
        is_raised = self.interrupt & self.member.number.any()
        m.d.comb += jobs.payload.eq(job(kind=Kind.ALARM, detail=self.trouble.broken.any(), for_host=1))
        m.d.sync += [
            raised_for.eq(Mux(is_raised, raised_for + 1, 0)),
            jobs.valid.eq((jobs.valid & ~jobs.ready) | (is_raised & (raised_for == 0))),
        ]

    def _count(self, m: Module) -> list[Signal]:
        passed, kind = self.passed, self.notice.payload.header.kind
        events = [self.notice.valid & (kind == each) for each in (Kind.NOTHING, Kind.GIFT)]
        for port in range(self._config.links):
            own = {
                LinkCounter.WORDS: Mux(passed.valid & (passed.payload.port == port), passed.payload.words, 0),
                LinkCounter.RESENT: self.retries[port],
                LinkCounter.DAMAGED: self.damaged[port],
            }
            events += [own[counter] for counter in LinkCounter]
        counters = [Signal(32, name=f"counter_{number}") for number in range(len(events))]
        for counter, event in zip(counters, events, strict=True):
            step = Signal.like(event, name="step")
            m.d.sync += [step.eq(event), counter.eq(counter + step)]
        return counters
