"""A tile: one core with its scratchpad and its slice of the scheduler."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import registers
from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import CoreRegister

from .config import Config
from .core.pipeline import Core
from .layouts import REPLY, REQUEST, SETTINGS, flow, pack, struct
from .memory.scratchpad import Scratchpad
from .network.inbox import Inbox
from .network.junction import Junction
from .scheduler.slice import Slice

SUMMARY = data.StructLayout({"active": RUNS, "faulted": 1, "working": 1, "offering": 1})
SELECT_BITS = (registers.CORE_STRIDE // 4 - 1).bit_length()

TILE = wiring.Signature(
    {
        "index": In(4),
        "settings": In(SETTINGS),
        "killed": In(RUNS),
        "requests": In(flow(REQUEST)),
        "replies": In(flow(REPLY)),
        "request": Out(stream.Signature(REQUEST)),
        "reply": Out(stream.Signature(REPLY)),
        "hungry": Out(1),
        "victim": In(flow(4)),
        "summary": Out(SUMMARY),
        "select": In(SELECT_BITS),
        "report": Out(32),
    }
)


class Tile(wiring.Component):
    """Sees all `requests` and `replies` on the network, and picks out its own by `index`.

    `summary` lags a cycle. `report` is word `select` of the core's registers, a cycle later.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(TILE)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = Core(self._config)
        m.submodules.slice = scheduler = Slice(self._config)
        m.submodules.scratchpad = scratchpad = Scratchpad(self._config)
        m.submodules.inbox = inbox = Inbox(self._config)
        ports = [core.data_port, core.fetch_port, *scheduler.ports]
        m.submodules.junction = junction = Junction(len(ports))

        for one, other in (
            *zip(ports, junction.ports, strict=True),
            (core.command, scheduler.local),
            (core.next_task, scheduler.next_task),
            (core.cell, scheduler.cell),
            (core.scratchpad, scratchpad.ports[0]),
            (inbox.command, scheduler.remote),
            (inbox.loot, scheduler.loot),
            (junction.request, wiring.flipped(self.request)),
            (junction.reply, wiring.flipped(self.replies)),
            (inbox.target.reply, wiring.flipped(self.reply)),
            (scheduler.victim, wiring.flipped(self.victim)),
        ):
            wiring.connect(m, one, other)
        m.d.comb += [block.index.eq(self.index) for block in (core, scheduler, junction)]
        m.d.comb += [
            core.stack_top.eq(self.settings.stack_top),
            core.killed.eq(self.killed),
            core.slice_idle.eq(scheduler.idle),
            core.cells_exhausted.eq(scheduler.cells_exhausted),
            scheduler.settings.eq(self.settings),
            scheduler.killed.eq(self.killed),
            scheduler.core_running.eq(core.running),
            scheduler.steal.eq(inbox.steal),
            scheduler.select.eq(self.select),
            inbox.nothing.eq(scheduler.nothing),
            inbox.target.request.valid.eq(self.requests.valid & (self.requests.payload.stop == self.index)),
            inbox.target.request.payload.eq(self.requests.payload),
            self.hungry.eq(scheduler.hungry),
        ]

        shared = scratchpad.ports[1]
        m.d.comb += scheduler.scratchpad_granted.eq(~inbox.uses_scratchpad)
        m.d.comb += [user.scratchpad.read.eq(shared.read) for user in (inbox, scheduler)]
        for name in ("address", "mask", "write"):
            choices = (getattr(user.scratchpad, name) for user in (inbox, scheduler))
            m.d.comb += getattr(shared, name).eq(Mux(inbox.uses_scratchpad, *choices))

        faulted = core.fault.cause.any() | scheduler.fault.cause.any()
        m.d.sync += self.summary.eq(
            pack(
                SUMMARY,
                active=scheduler.active,
                faulted=faulted,
                working=scheduler.working,
                offering=scheduler.offering,
            )
        )
        state = struct(registers.STATE)
        reports = {
            CoreRegister.STATE: pack(
                state, fault=core.fault.cause, run=core.task.run, running=core.running, shielded=core.shielded
            ),
            CoreRegister.TASK_CODE: core.task.code,
            CoreRegister.PC: core.pc,
            CoreRegister.FAULT_DETAIL: core.fault.detail,
            CoreRegister.SLICE_STATE: pack(state, fault=scheduler.fault.cause, run=scheduler.fault_run),
            CoreRegister.SLICE_DETAIL: scheduler.fault.detail,
            CoreRegister.CELLS_END: scheduler.cells_end,
        }
        with m.Switch(self.select):
            for register in CoreRegister:
                with m.Case(register.value.offset // 4):
                    m.d.sync += self.report.eq(reports[register])
            with m.Default():
                m.d.sync += self.report.eq(Mux(self.select >= registers.TALLIES // 4, scheduler.tally, 0))
        return m
