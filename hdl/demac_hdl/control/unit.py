"""The control unit: the register map in hardware."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Array, Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import registers
from demac_runtime.fpga.addresses import GLOBAL_BITS
from demac_runtime.fpga.records import CONTROL_STOP, RUNS
from demac_runtime.fpga.registers import Register

from ..config import Config
from ..layouts import PORT, REQUEST, SENDER, SETTINGS, TARGET, pack, struct
from ..memory.gateway import BOUNDS
from ..tile import SELECT_BITS, SUMMARY
from .lite import REGISTER_BUS
from .services import Services


class ControlUnit(wiring.Component):
    """Holds the registers of `demac_runtime.fpga.registers`, and makes the host's requests on the network.

    `interrupt` is a level. It is raised by a fault, by a bus error, or by a watched run that is not active.
    """

    def __init__(self, config: Config, *, build_id: int) -> None:
        self._config, self._build_id = config, build_id
        super().__init__(
            {
                "bus": In(REGISTER_BUS),
                "interrupt": Out(1),
                "enable": Out(1),
                "settings": Out(SETTINGS),
                "killed": Out(RUNS),
                "summaries": In(SUMMARY).array(config.cores),
                "select": Out(SELECT_BITS),
                "reports": In(32).array(config.cores),
                "bounds": Out(BOUNDS),
                "memory_busy": In(1),
                "bus_error": In(1),
                "port": Out(PORT),
                "target": Out(TARGET),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, bus = self._config, self.bus
        services = Services(config)
        m.submodules.services = ResetInserter(~self.enable)(services)
        wiring.connect(m, services.target, wiring.flipped(self.target))

        cycles, frames_end = Signal(64), Signal(GLOBAL_BITS)
        active, done, watched = Signal(RUNS), Signal(RUNS), Signal(RUNS)
        address, data, order = Signal(32), Signal(32), Signal(struct(registers.REQUEST))
        status, answer = Signal(struct(registers.STATUS)), Signal(64)

        def of_cores(name: str) -> Any:
            return Cat(summary[name] for summary in self.summaries)

        shape = {
            "cores": config.cores,
            "scratchpad_bits": config.scratchpad_bits,
            "queue_bits": config.queue_bits,
        }
        values = {
            Register.IDENTITY: registers.IDENTITY,
            Register.VERSION: registers.VERSION,
            Register.BUILD_ID: self._build_id,
            Register.SHAPE: registers.SHAPE.pack(**shape),
            Register.ENABLE: self.enable,
            Register.STATUS: status,
            Register.CYCLES_LOW: cycles[:32],
            Register.CYCLES_HIGH: cycles[32:],
            Register.MEMORY_BASE_LOW: self.bounds.base[:32],
            Register.MEMORY_BASE_HIGH: self.bounds.base[32:],
            Register.MEMORY_SIZE: self.bounds.size,
            Register.WRITABLE: self.bounds.writable,
            Register.CELL: self.settings.cell,
            Register.STACK_TOP: self.settings.stack_top,
            Register.SPILL_BASE: self.settings.spill_base,
            Register.SPILL_MASK: self.settings.spill_mask,
            Register.FRAMES_NEXT: self.bounds.frames_next,
            Register.FRAMES_END: frames_end,
            Register.ACTIVE: active,
            Register.DONE: done,
            Register.WATCH: watched,
            Register.KILL: self.killed,
            Register.FAULTED: of_cores("faulted"),
            Register.WORKING: of_cores("working"),
            Register.OFFERING: of_cores("offering"),
            Register.REQUEST_ADDRESS: address,
            Register.REQUEST_DATA: data,
            Register.REQUEST: order,
            Register.REPLY_LOW: answer[:32],
            Register.REPLY_HIGH: answer[32:],
        }

        m.d.comb += [
            services.cycles.eq(cycles),
            services.cell.eq(self.settings.cell),
            services.frames_next.eq(self.bounds.frames_next),
            services.frames_end.eq(frames_end),
            services.select.eq(bus.address[3:]),
        ]
        m.d.sync += [
            cycles.eq(cycles + 1),
            active.eq(reduce(or_, (summary.active for summary in self.summaries))),
            done.eq(done | services.done),
            status.memory_busy.eq(self.memory_busy),
            status.bus_error.eq(self.enable & (status.bus_error | self.bus_error)),
            self.interrupt.eq((watched & ~active).any() | of_cores("faulted").any() | status.bus_error),
            self.select.eq(bus.address[2:]),
        ]
        with m.If(services.takes_cell):
            m.d.sync += self.bounds.frames_next.eq(self.bounds.frames_next + self.settings.cell)

        request, reply = self.port.request, self.port.reply
        fields = {"address": address, "data": data, "op": order.op, "run": order.run, "stop": order.stop}
        m.d.comb += request.payload.eq(
            pack(REQUEST, **fields, mask=0b1111, sender=pack(SENDER, stop=CONTROL_STOP))
        )
        with m.If(request.ready | ~self.enable):
            m.d.sync += request.valid.eq(0)
        with m.If(reply.valid):
            m.d.sync += [
                answer.eq(Cat(reply.payload.low, reply.payload.high)),
                status.request_error.eq(reply.payload.error),
            ]
        with m.If(reply.valid | ~self.enable):
            m.d.sync += status.request_busy.eq(0)

        with m.If(bus.write):
            with m.Switch(bus.address):
                for register in Register:
                    value = values[register]
                    with m.Case(register.value.offset):
                        if register is Register.REQUEST:
                            with m.If(~status.request_busy & self.enable):
                                m.d.sync += [
                                    order.eq(bus.data),
                                    request.valid.eq(1),
                                    status.request_busy.eq(1),
                                ]
                        elif register.value.access == "rw":
                            m.d.sync += value.eq(bus.data)
                        elif register.value.access == "w1c":
                            m.d.sync += value.eq(value & ~bus.data | services.done)

        core = bus.address[2 + SELECT_BITS :] - registers.CORES // registers.CORE_STRIDE
        with m.Switch(bus.address):
            for register in Register:
                with m.Case(register.value.offset):
                    m.d.sync += bus.value.eq(values[register])
            with m.Default():
                with m.If((bus.address >= registers.CORES) & (core < config.cores)):
                    m.d.sync += bus.value.eq(Array(self.reports)[core[: config.core_bits]])
                with m.Elif(
                    (bus.address >= registers.RUN_CYCLES) & (bus.address < registers.RUN_CYCLES + 8 * RUNS)
                ):
                    m.d.sync += bus.value.eq(
                        Mux(bus.address[2], services.elapsed[32:], services.elapsed[:32])
                    )
                with m.Else():
                    m.d.sync += bus.value.eq(0)
        return m
