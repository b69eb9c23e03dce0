"""A tile: one core with its scratchpad and its slice of the scheduler."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import registers
from demac_runtime.fpga.addresses import BOOT_VECTOR
from demac_runtime.fpga.records import MEMORY_STOP, RUNS, Mark, Op
from demac_runtime.fpga.registers import CoreRegister

from .config import Config
from .core.pipeline import Core
from .counters import Counters
from .layouts import COMMAND, FAULT, REPLY, REQUEST, SETTINGS, TASK, flow, pack, struct
from .manager.grace import CONDUCT
from .memory.cache import SNOOPED
from .memory.scratchpad import Scratchpad
from .network.inbox import Inbox
from .network.junction import Junction
from .network.routing import scratchpad_base
from .scheduler.faults import FaultLog
from .scheduler.frames import CELL_ALIGNMENT_BITS
from .scheduler.matchmaker import TRADER
from .scheduler.queues import BACKLOG_BITS
from .scheduler.slice import Slice
from .selection import encode, pick
from .tracing import DUMP, ORDER, Probe, TraceUnit

SUMMARY = data.StructLayout({"active": RUNS, "faulted": 1, "working": 1})
SELECT_BITS = (registers.CORE_STRIDE // 4 - 1).bit_length()
_DATA_UNIT, _CACHE_UNIT = 0, 2
_STATE = struct(registers.STATE)

TILE = wiring.Signature(
    {
        "index": In(4),
        "settings": In(SETTINGS),
        "killed": In(RUNS),
        "timed": In(RUNS),
        "forget": In(1),
        "requests": In(flow(REQUEST)),
        "addressed": In(1),
        "replies": In(flow(REPLY)),
        "request": Out(stream.Signature(REQUEST)),
        "reply": Out(stream.Signature(REPLY)),
        "trader": Out(TRADER),
        "backlog": Out(BACKLOG_BITS),
        "conduct": Out(CONDUCT),
        "summary": Out(SUMMARY),
        "select": In(SELECT_BITS),
        "report": Out(32),
    }
)


class Tile(wiring.Component):
    """Sees all `requests` and `replies` on the network. A request is its own when it is `addressed`.

    `summary` lags a cycle. `report` is word `select` of the core's registers, within 11 cycles.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(TILE)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        m.submodules.core = core = Core(config)
        m.submodules.scratchpad = scratchpad = Scratchpad(config)
        m.submodules.inbox = inbox = Inbox(config)
        m.submodules.counters = counters = Counters(finds_peak=config.scheduled)
        shared, ports = scratchpad.ports[1], [*core.ports]
        wiring.connect(m, core.scratchpad, scratchpad.ports[0])
        wiring.connect(m, inbox.scratchpad, shared)
        wiring.connect(m, inbox.target.reply, wiring.flipped(self.reply))
        m.d.comb += [
            core.index.eq(self.index),
            core.settings.eq(self.settings),
            core.forget.eq(self.forget),
            core.snooped.eq(self._snooped()),
            core.hold.eq(counters.hold),
            inbox.target.request.valid.eq(self.addressed),
            inbox.target.request.payload.eq(self.requests.payload),
            counters.activity.eq(core.activity),
            counters.run.eq(core.task.run),
            counters.timed.eq(self.timed),
            counters.select.eq(self.select),
        ]
        m.d.sync += self.summary.faulted.eq(core.fault.cause.any())
        state = {"run": core.task.run, "running": core.running, "shielded": core.shielded}
        reports = {
            CoreRegister.STATE: pack(_STATE, fault=core.fault.cause, **state),
            CoreRegister.TASK_CODE: core.task.code,
            CoreRegister.PC: core.pc,
            CoreRegister.FAULT_DETAIL: core.fault.detail,
        }

        if config.scheduled:
            m.submodules.slice = scheduler = Slice(config)
            ports += scheduler.ports
            reports |= self._schedule(m, scheduler, core, inbox)
            m.d.comb += [counters.spilled.eq(scheduler.spilled), counters.freed.eq(scheduler.freed)]
            m.d.comb += scheduler.scratchpad.read.eq(shared.read)
            with m.If(~inbox.uses_scratchpad):
                names = ("address", "mask", "write")
                m.d.comb += [getattr(shared, name).eq(getattr(scheduler.scratchpad, name)) for name in names]
        else:
            # The core's one task never ends.
            boot = pack(TASK, pointer=scratchpad_base(self.index), code=BOOT_VECTOR)
            m.d.comb += [core.next_task.valid.eq(1), core.next_task.payload.eq(boot)]

        if config.trace:
            m.submodules.tracing = tracing = TraceUnit(config.trace)
            ports.append(tracing.port)
            reports |= self._trace(m, tracing, core)

        m.submodules.junction = junction = Junction(len(ports))
        for port, joint in zip(ports, junction.ports, strict=True):
            wiring.connect(m, port, joint)
        wiring.connect(m, junction.request, wiring.flipped(self.request))
        wiring.connect(m, junction.reply, wiring.flipped(self.replies))
        m.d.comb += junction.index.eq(self.index)

        self._report(m, reports, counters)
        return m

    def _report(self, m: Module, reports: dict[CoreRegister, Any], counters: Counters) -> None:
        """Two multiplexers in a row take two LUTs a bit, if the widest words pass only the last."""
        wide: list[tuple[Any, Any]] = [(self.select[-1], counters.value)]
        narrow: list[tuple[Any, Any]] = []
        for register, value in reports.items():
            is_wide = register in (CoreRegister.FAULT_DETAIL, CoreRegister.SLICE_DETAIL)
            (wide if is_wide else narrow).append((self.select == register.value.offset // 4, value))

        def choose(choices: list[tuple[Any, Any]]) -> Any:
            index = Signal(range(len(choices)))
            m.d.sync += index.eq(encode(Cat(condition for condition, _ in choices)))
            return pick(index, [value for _, value in choices])

        word, exists = choose([(Const(0), choose(narrow)), *wide]), Signal()
        m.d.sync += exists.eq(Cat(condition for condition, _ in (*narrow, *wide)).any())
        with m.If(~exists):
            m.d.sync += self.report.eq(0)
        with m.Elif(counters.shown):
            m.d.sync += self.report.eq(word)

    def _snooped(self) -> Any:
        request = self.requests.payload
        passes = self.requests.valid & (request.stop == MEMORY_STOP)
        own, unit = request.sender.stop == self.index, request.sender.unit
        stores = (request.op == Op.STORE) & ~(own & (unit == _DATA_UNIT))
        return pack(
            SNOOPED,
            address=request.address,
            fills=passes & own & (unit == _CACHE_UNIT),
            writes=passes & (stores | request.op.matches(Op.ADD, Op.SWAP, Op.EXCHANGE)),
        )

    def _trace(self, m: Module, unit: TraceUnit, core: Core) -> dict[CoreRegister, Any]:
        """Connects the trace unit, and gives its register."""
        if self._config.scheduled:
            m.submodules.probe = probe = Probe()
            local, remote = core.command, core.ports[0].request
            sent = pack(COMMAND, address=remote.payload.address, op=remote.payload.op)
            m.d.comb += [
                probe.starts.eq(core.next_task.valid & core.next_task.ready),
                probe.task.eq(core.task),
                probe.operation.valid.eq((local.valid & local.ready) | (remote.valid & remote.ready)),
                probe.operation.payload.eq(Mux(local.valid, local.payload, sent)),
            ]
        wiring.connect(m, probe.event if self._config.scheduled else core.marked, unit.event)
        if self._config.links:
            with m.If(core.marked.valid):
                m.d.comb += [unit.event.valid.eq(1), unit.event.payload.eq(core.marked.payload)]
        request = self.requests.payload
        dump = DUMP(request.data[: DUMP.size])
        m.d.comb += [
            unit.order.valid.eq(self.requests.valid & (request.op == Op.DUMP) & (dump.core == self.index)),
            unit.order.payload.eq(pack(ORDER, address=request.address, count=dump.count)),
        ]
        m.d.sync += unit.stop.eq(self.killed.any())
        return {
            CoreRegister.TRACE: pack(struct(registers.TRACE), recorded=unit.recorded, dumping=unit.dumping)
        }

    def _show_conduct(self, m: Module, scheduler: Slice, core: Core, inbox: Inbox) -> None:
        """What the firmware sends to other boards shows as its marks."""
        local, remote, conduct = core.command, core.ports[0].request, self.conduct
        gives = Cat(
            each.valid & each.payload.op.matches(Op.SIGNAL, Op.INVOKE) for each in (local, remote)
        ).any()
        gives |= core.marked.payload.mark.matches(Mark.SIGNAL, Mark.INVOKE)
        gave, began, given = Signal(), Signal(), Signal()
        m.d.sync += [
            gave.eq(gives),
            began.eq(core.next_task.valid & core.next_task.ready),
            given.eq((given & core.running & ~began) | gave),
            conduct.settled.eq(inbox.local_idle & ~core.waiting),
            conduct.lingering.eq(scheduler.lingering),
        ]
        m.d.comb += conduct.may_linger.eq(given)

    def _schedule(self, m: Module, scheduler: Slice, core: Core, inbox: Inbox) -> dict[CoreRegister, Any]:
        """Connects the slice, and gives its registers."""
        wiring.connect(m, core.command, inbox.local)
        wiring.connect(m, inbox.command, scheduler.command)
        wiring.connect(m, core.next_task, scheduler.next_task)
        wiring.connect(m, core.cell, scheduler.cell)
        wiring.connect(m, scheduler.trader, wiring.flipped(self.trader))
        given, command = core.command, inbox.command.payload
        fault, run, detail = scheduler.fault, command.run, command.address
        killed, active = self.killed, scheduler.active
        if self._config.links:
            m.submodules.faults = log = FaultLog()
            m.d.comb += [
                log.met.eq(pack(FAULT, cause=fault, detail=detail)),
                log.met_run.eq(run),
                log.killed.eq(killed),
                self.backlog.eq(scheduler.backlog),
            ]
            fault, run, detail = log.shown.cause, log.shown_run, log.shown.detail
            killed, active = log.stopped, active | log.logged
            self._show_conduct(m, scheduler, core, inbox)
        m.d.comb += [
            core.killed.eq(killed),
            core.local_idle.eq(inbox.local_idle),
            core.cells_exhausted.eq(scheduler.cells_exhausted),
            scheduler.announced.eq(given.valid & given.ready & (given.payload.op == Op.INVOKE)),
            scheduler.core_running.eq(core.running),
            scheduler.cell_size.eq(self.settings.cell),
            scheduler.cells_start.eq(self.settings.cells_start),
            scheduler.killed.eq(killed),
            self.summary.active.eq(active),
            self.summary.working.eq(scheduler.working),
        ]
        with m.If(fault.any()):
            m.d.sync += self.summary.faulted.eq(1)
        cells = {"end": scheduler.cells_end, "next": scheduler.cell.payload}
        return {
            CoreRegister.SLICE_STATE: pack(_STATE, fault=fault, run=run),
            CoreRegister.SLICE_DETAIL: detail,
            CoreRegister.CELLS: pack(
                struct(registers.CELLS),
                has_next=scheduler.cell.valid,
                **{name: offset[CELL_ALIGNMENT_BITS:] for name, offset in cells.items()},
            ),
        }
