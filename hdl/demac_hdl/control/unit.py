"""The control unit: the register map in hardware."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import registers
from demac_runtime.fpga.records import CONTROL_STOP, POOL_STOP, RUNS, Op
from demac_runtime.fpga.registers import Register

from ..accelerators.bay import BAY_STATUS
from ..config import Config
from ..layouts import LINE_BITS, PORT, REQUEST, SENDER, SETTINGS, START, STOP_BITS, TARGET, pack, struct
from ..scheduler.frames import CELL_ALIGNMENT_BITS
from ..scheduler.pool import SPACE
from ..tile import SELECT_BITS, SUMMARY
from .lite import REGISTER_BUS
from .mirror import Mirror
from .services import Services

_PAGE_BITS = 12

MANAGER_STATUS = wiring.Signature(
    {
        "here": In(RUNS),
        "cycles": In(32),
        "anywhere": Out(RUNS),
        "periods": Out(32),
        "trouble": Out(1),
        "value": Out(32),
    }
)
"""A node manager is told the runs with a task `here`, and knows those that may have one `anywhere`."""


class ControlUnit(wiring.Component):
    """Holds the registers of `demac_runtime.fpga.registers`, and makes the host's requests on the network.

    `interrupt` is a level. It is raised by a fault, a bus error, the pool's overflow, or a watched run that
    is not active, and on a board with links by its node manager.
    """

    def __init__(self, config: Config, *, build_id: int) -> None:
        self._config, self._build_id = config, build_id
        self._state = {
            name: Signal(shape, name=name)
            for name, shape in {
                **dict.fromkeys(("done", "watched"), RUNS),
                **dict.fromkeys(("address", "data"), 32),
                "enable": 1,
                "order": struct(registers.REQUEST),
            }.items()
        }
        super().__init__(
            {
                "bus": In(REGISTER_BUS),
                "interrupt": Out(1),
                "disabled": Out(1, init=1),
                "settings": Out(SETTINGS),
                "killed": Out(RUNS),
                "timed": Out(RUNS),
                "forget": Out(1),
                "summaries": In(SUMMARY).array(config.cores),
                "offering": In(POOL_STOP + 1),
                "select": Out(SELECT_BITS),
                "reports": In(32).array(config.cores),
                "memory_base": Out(64),
                "memory_busy": In(1),
                "bus_error": In(1),
                "space": Out(SPACE),
                "takes_fresh": In(1),
                "pool_overflow": In(1),
                "victim": Out(stream.Signature(STOP_BITS)),
                "port": Out(PORT),
                "target": Out(TARGET),
                **({"bay": In(BAY_STATUS)} if config.units else {}),
                **({"manager": In(MANAGER_STATUS)} if config.links else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, bus, state, space = self._config, self.bus, self._state, self.space
        services = Services(config)
        m.submodules.services = ResetInserter(self.disabled)(services)
        wiring.connect(m, services.target.reply, wiring.flipped(self.target.reply))

        cycles, active, status = Signal(64), Signal(RUNS), Signal(struct(registers.STATUS))
        faulted, working = (
            Cat(summary[name] for summary in self.summaries) for name in ("faulted", "working")
        )
        arriving = self.target.request
        is_loot = arriving.payload.op.matches(Op.GIFT, Op.NOTHING)
        m.d.comb += [
            services.target.request.valid.eq(arriving.valid & ~is_loot),
            services.target.request.payload.eq(arriving.payload),
            services.cycles.eq(cycles),
            services.select.eq(bus.address[3:]),
            self.timed.eq(services.timed),
            space.cell.eq(self.settings.cell),
        ]
        trouble = faulted.any() | status.bus_error | status.pool_overflow
        anywhere: Value = active
        if config.links:
            trouble, anywhere = trouble | self.manager.trouble, active | self.manager.anywhere
            m.d.comb += [
                self.manager.here.eq(active),
                self.manager.cycles.eq(cycles),
                services.periods.eq(self.manager.periods),
            ]
        m.d.sync += [
            cycles.eq(cycles + 1),
            self.disabled.eq(~state["enable"]),
            self.forget.eq(0),
            state["done"].eq(state["done"] | services.done),
            status.memory_busy.eq(self.memory_busy),
            status.bus_error.eq(~self.disabled & (status.bus_error | self.bus_error)),
            status.pool_overflow.eq(self.pool_overflow),
            self.interrupt.eq((state["watched"] & ~anywhere).any() | trouble),
            self.select.eq(bus.address[2:]),
        ]
        if config.scheduled:
            m.d.sync += active.eq(reduce(or_, (summary.active for summary in self.summaries)))
        else:
            m.d.sync += active.eq(Mux(self.disabled, state["enable"], active[0] & ~services.finished))
        with m.If(self.takes_fresh):
            m.d.sync += space.frames_next.eq(space.frames_next + space.cell)
        answer = self._make_requests(m, status, arriving.valid & is_loot)

        working |= self.offering[POOL_STOP] << POOL_STOP
        if config.units:
            m.d.comb += [services.backlog.eq(self.bay.backlog), self.bay.address.eq(bus.address)]
            working |= self.bay.working << registers.UNITS_WORKING

        shape = {name: getattr(config, name) for name in registers.SHAPE.widths}
        shown = {
            Register.IDENTITY: registers.IDENTITY,
            Register.VERSION: registers.VERSION,
            Register.BUILD_ID: self._build_id,
            Register.SHAPE: registers.SHAPE.pack(**shape),
            Register.ENABLE: state["enable"],
            Register.STATUS: status,
            Register.CYCLES_LOW: cycles[:32],
            Register.CYCLES_HIGH: cycles[32:],
            Register.FRAMES_NEXT: space.frames_next[CELL_ALIGNMENT_BITS:] << CELL_ALIGNMENT_BITS,
            Register.ACTIVE: anywhere,
            Register.DONE: state["done"],
            Register.FAULTED: faulted,
            Register.WORKING: working,
            Register.OFFERING: self.offering,
            Register.REQUEST: state["order"],
            Register.REPLY_LOW: answer[:32],
            Register.REPLY_HIGH: answer[32:],
        }
        with m.If(bus.write), m.Switch(bus.address):
            for register, (bits, dropped) in self.settable().items():
                with m.Case(register.value.offset):
                    m.d.sync += bits.eq(bus.data[dropped:])
            with m.Case(Register.DONE.value.offset):
                m.d.sync += state["done"].eq(state["done"] & ~bus.data | services.done)
            with m.Case(Register.FORGET.value.offset):
                m.d.sync += self.forget.eq(1)

        self._answer_reads(m, shown, services.stamp)
        return m

    def _answer_reads(self, m: Module, shown: dict[Register, Any], stamp: Value) -> None:
        """The address is decoded a cycle ahead, because the registers lie all over the chip."""
        address = self.bus.address
        m.submodules.mirror = mirror = Mirror(
            {
                register.value.offset: (1 << len(bits)) - 1 << dropped
                for register, (bits, dropped) in self.settable().items()
                if register not in shown
            }
        )
        m.d.comb += [
            mirror.address.eq(address),
            mirror.write.eq(self.bus.write),
            mirror.data.eq(self.bus.data),
        ]
        first_core = registers.CORES // registers.CORE_STRIDE
        is_stamp = address[8:] == registers.STAMPS >> 8
        choices = [
            *((address == register.value.offset, value) for register, value in shown.items()),
            *(
                (address[2 + SELECT_BITS :] == core, each)
                for core, each in enumerate(self.reports, first_core)
            ),
            (mirror.holds, mirror.value),
            (is_stamp & ~address[2], stamp[:32]),
            (is_stamp & address[2], stamp[32:]),
        ]
        conditions, values = zip(*choices, strict=True)
        chosen = Signal(len(choices))
        elsewhere = [self.bay.value] if self._config.units else []
        elsewhere += [self.manager.value] if self._config.links else []
        masked = (Mux(bit, value, 0) for bit, value in zip(chosen, values, strict=True))
        m.d.sync += [chosen.eq(Cat(conditions)), self.bus.value.eq(reduce(or_, (*masked, *elsewhere)))]

    def settable(self) -> dict[Register, tuple[Value, int]]:
        """The registers that hold what is written: the bits that each keeps, and how many it drops."""
        state, settings, space = self._state, self.settings, self.space

        def above(bits: int, value: Value) -> tuple[Value, int]:
            return value[bits:], bits

        return {
            Register.ENABLE: (state["enable"], 0),
            Register.MEMORY_BASE_LOW: above(_PAGE_BITS, self.memory_base[:32]),
            Register.MEMORY_BASE_HIGH: (self.memory_base[32:], 0),
            Register.MEMORY_SIZE: (settings.limits.lines, LINE_BITS),
            Register.WRITABLE: (settings.limits.constant_lines, LINE_BITS),
            Register.CELL: above(CELL_ALIGNMENT_BITS, settings.cell),
            Register.STACK_TOP: above(CELL_ALIGNMENT_BITS, settings.stack_top),
            Register.CELLS_START: above(CELL_ALIGNMENT_BITS, settings.cells_start),
            Register.POOL_START: above(3, space.tasks_start),
            Register.POOL_END: above(3, space.tasks_end),
            Register.FRAMES_NEXT: above(CELL_ALIGNMENT_BITS, space.frames_next),
            Register.FRAMES_END: above(CELL_ALIGNMENT_BITS, space.frames_end),
            Register.WATCH: (state["watched"], 0),
            Register.KILL: (self.killed, 0),
            Register.REQUEST_ADDRESS: (state["address"], 0),
            Register.REQUEST_DATA: (state["data"], 0),
        }

    def _make_requests(self, m: Module, status: Any, loot_arrives: Value) -> Value:
        """A STEAL goes to the matchmaker, and its answer comes as a request."""
        state, bus, request, reply = self._state, self.bus, self.port.request, self.port.reply
        order, loot, answer = state["order"], self.target.request.payload, Signal(64)
        fields = {name: order[name] for name in ("op", "run", "stop")}
        sender = pack(SENDER, stop=CONTROL_STOP)
        m.d.comb += [
            request.payload.eq(
                pack(
                    REQUEST,
                    **fields,
                    address=state["address"],
                    data=state["data"],
                    mask=0b1111,
                    sender=sender,
                )
            ),
            self.victim.payload.eq(order.stop),
        ]
        for port in (request, self.victim):
            with m.If(port.ready | self.disabled):
                m.d.sync += port.valid.eq(0)
        with m.If(loot_arrives):
            m.d.sync += [
                answer.eq(Cat(loot.address, pack(START, code=loot.data, run=loot.run))),
                status.request_error.eq(loot.op == Op.NOTHING),
            ]
        with m.Elif(reply.valid):
            m.d.sync += [answer[:32].eq(reply.payload.low), status.request_error.eq(reply.payload.error)]
        with m.If(loot_arrives | reply.valid | self.disabled):
            m.d.sync += status.request_busy.eq(0)

        is_ordered = bus.write & (bus.address == Register.REQUEST.value.offset)
        with m.If(is_ordered & ~status.request_busy & ~self.disabled):
            steals = order.shape()(bus.data[: len(order.as_value())]).op == Op.STEAL
            m.d.sync += [
                order.eq(bus.data),
                request.valid.eq(~steals),
                self.victim.valid.eq(steals),
                status.request_busy.eq(1),
            ]
        return answer
