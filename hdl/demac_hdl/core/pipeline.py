"""The core: fetch, decode, execute, memory and retire stages."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory as ram
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.addresses import CODE_BITS, FUSED_VECTOR, GLOBAL, SCRATCHPAD_BITS
from demac_runtime.fpga.records import RUNS, Op

from ..config import Config
from ..floating.unit import FloatUnit
from ..layouts import (
    ACTIVITY,
    COMMAND,
    END_FLAGS,
    FAULT,
    NOTE,
    PORT,
    RAM_PORT,
    SETTINGS,
    TASK,
    TRACE_EVENT,
    flow,
    pack,
)
from ..memory.cache import SNOOPED, STORE, DataCache
from ..network.routing import is_own_scratchpad, out_of_bounds, scratchpad_base
from . import arithmetic
from .decoder import DECODED, KIND, Decoder
from .divider import Divider
from .fetch import Fetch
from .multiplier import Multiplier
from .outbound import NOTICE, Outbound
from .sequencer import Sequencer
from .stages import Execute, Memory, Retire

_SP, _A0 = 2, 10


class Core(wiring.Component):
    """Runs one task at a time, from `next_task`, to the instruction that ends it.

    A task starts with its pointer in `a0` and an empty stack in `sp`, and two cycles pass between tasks.
    Instructions issue one a cycle, unless the core is told to `hold`. A taken branch or jump costs one more.
    A result can be used after one other instruction if it is a word from the scratchpad, after two if it is
    any other load or a product, and after three if it is floating-point. A division holds the core up.

    On a fault the core halts, with `fault` and `pc` describing it, until the task's run is `killed`. `ports`
    are for data, code and the data cache. `snooped` and `forget` go to that cache. What a NOTE has `marked`
    is for the trace unit. It is `waiting` while another tile has yet to answer.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "settings": In(SETTINGS),
                "killed": In(RUNS),
                "hold": In(1),
                "next_task": In(stream.Signature(TASK)),
                "command": Out(stream.Signature(COMMAND)),
                "local_idle": In(1),
                "cell": In(stream.Signature(SCRATCHPAD_BITS)),
                "cells_exhausted": In(1),
                "scratchpad": Out(RAM_PORT),
                "ports": Out(PORT).array(3),
                "snooped": In(SNOOPED),
                "forget": In(1),
                "running": Out(1),
                "shielded": Out(1),
                "waiting": Out(1),
                "task": Out(TASK),
                "fault": Out(FAULT),
                "pc": Out(CODE_BITS),
                "activity": Out(ACTIVITY),
                "marked": Out(flow(TRACE_EVENT)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.sequencer = self._sequencer = Sequencer()
        m.submodules.fetch = self._fetch = Fetch(self._config)
        m.submodules.registers = self._registers = ram.Memory(shape=32, depth=32, init=[])
        m.submodules.multiplier = self._multiplier = Multiplier()
        m.submodules.divider = self._divider = Divider()
        m.submodules.outbound = self._outbound = Outbound(self._config)
        m.submodules.cache = self._cache = DataCache(self._config)
        requesters = self._outbound.port, self._fetch.port, self._cache.port
        for inner, outer in zip(requesters, self.ports, strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        wiring.connect(m, self._outbound.command, wiring.flipped(self.command))
        wiring.connect(m, self._sequencer.next_task, wiring.flipped(self.next_task))

        self._execute, self._memory, self._retire = Execute(), Memory(), Retire()
        self._fetching, self._issues = Signal(name="fetching"), Signal(name="issues")
        self._float_ready, self._float_result = Signal(init=1, name="float_ready"), Signal(32, name="float")

        # Later assignments win, so the start of a task overrides the stages.
        self._decode_stage(m)
        self._execute_stage(m)
        self._start_units(m)
        self._enter_memory_stage(m)
        self._memory_stage(m)
        self._retire_stage(m)
        self._start_tasks(m)
        self._report(m)
        return m

    def _decode_stage(self, m: Module) -> None:
        fetch, execute, memory = self._fetch, self._execute, self._memory
        m.submodules.decoder = decoder = Decoder(self._config)
        m.d.comb += decoder.instruction.eq(fetch.instruction)
        fields = decoder.instruction

        def read(name: str) -> tuple[Value, Value]:
            """A register's newest value, and whether that is still to come. x0 is never written."""
            port, value, is_late = self._registers.read_port(domain="comb"), Signal(32, name=name), []
            m.d.comb += [port.addr.eq(fields[name]), value.eq(port.data)]
            for stage in (self._retire, memory, execute):
                matches = stage.writes & (stage.rd == fields[name])
                is_late.append(matches & stage.is_late)
                with m.If(matches):
                    m.d.comb += value.eq(stage.result)
            return value, Cat(is_late).any()

        (rs1, rs1_is_late), (rs2, rs2_is_late) = read("rs1"), read("rs2")
        # This decides the next fetch, so it cannot wait for the decoder. It errs on the side of stalling.
        must_wait = rs1_is_late | (rs2_is_late & (fields.opcode[3] | fields.opcode[5:].any()))
        # A scratchpad store takes effect in the execute stage, where it could pass an atomic or a fence.
        ordered = (execute.valid & (execute.decoded.kind.atomic | execute.decoded.kind.fence)) | memory.orders
        wanted = self._fetching & ~self._sequencer.stopping & ~self._retire.halted
        m.d.comb += [
            self._issues.eq(
                wanted
                & ~self.hold
                & ~ordered
                & fetch.hit
                & ~must_wait
                & execute.advances
                & ~execute.redirects
            ),
            # With the execute stage empty, no branch can make the line needless.
            fetch.fill.eq(wanted & ~execute.valid),
            fetch.advance.eq(self._issues),
        ]
        with m.If(execute.advances):
            m.d.sync += execute.valid.eq(self._issues)
        with m.If(self._issues):
            m.d.sync += self._fetching.eq(~decoder.decoded.ends_task)
        with m.If(execute.advances & self._fetching):
            m.d.sync += [
                execute.decoded.eq(decoder.decoded),
                execute.pc.eq(fetch.pc),
                execute.a.eq(Mux(decoder.from_rs1, rs1, Mux(decoder.from_pc, fetch.pc | GLOBAL, 0))),
                execute.b.eq(Mux(decoder.from_rs2, rs2, decoder.immediate)),
                execute.data.eq(rs2),
                execute.target.eq(Mux(decoder.fused, FUSED_VECTOR, fetch.pc + decoder.offset)),
            ]

    def _execute_stage(self, m: Module) -> None:
        execute, memory = self._execute, self._memory
        decoded, a, b = execute.decoded, execute.a, execute.b
        kind, funct3 = decoded.kind, decoded.funct3
        jumps = kind.jump | kind.jump_register
        waits = (
            (kind.divide & ~self._divider.done)
            | (kind.floating & ~self._float_ready)
            | (kind.allocate & ~self.cell.valid & ~self.cells_exhausted)
        )
        # The instruction in decode is always the next one, so its address is a jump's link.
        cell = scratchpad_base(self.index) | self.cell.payload
        given = Mux(jumps, self._fetch.pc | GLOBAL, Mux(kind.allocate, cell, self.task.pointer))
        m.d.comb += [
            execute.sum.eq((Cat(decoded.alternate, a) + Cat(1, Mux(decoded.alternate, ~b, b)))[1:]),
            execute.result.eq(
                Mux(kind.arithmetic, arithmetic.compute(funct3, decoded.alternate, a, b, execute.sum), given)
            ),
            execute.rd.eq(decoded.rd),
            execute.writes.eq(execute.valid & decoded.writes),
            execute.is_late.eq(decoded.late | (kind.allocate & ~self.cell.valid)),
            execute.advances.eq(memory.advances & ~(execute.valid & waits)),
            execute.redirects.eq(
                execute.valid
                & memory.advances
                & (jumps | (kind.branch & arithmetic.branch_taken(funct3, a, b)))
            ),
            self.cell.ready.eq(execute.valid & kind.allocate & memory.advances),
        ]

    def _start_units(self, m: Module) -> None:
        """What they start on while the execute stage waits is thrown away."""
        execute, multiplier, divider = self._execute, self._multiplier, self._divider
        decoded, kind, moving = execute.decoded, execute.decoded.kind, ~self._retire.stalled
        m.d.comb += [
            multiplier.valid.eq(kind.multiply & moving),
            multiplier.funct3.eq(decoded.funct3),
            multiplier.a.eq(execute.a),
            multiplier.b.eq(execute.b),
            divider.valid.eq(execute.valid & kind.divide & ~self._memory.divides),
            divider.taken.eq(execute.advances),
            divider.dividend.eq(execute.a),
            divider.divisor.eq(execute.b),
            divider.unsigned.eq(decoded.funct3[0]),
            divider.remainder.eq(decoded.funct3[1]),
        ]
        if self._config.floating:
            m.submodules.floating = unit = FloatUnit()
            m.d.comb += [
                unit.valid.eq(execute.valid & kind.floating),
                unit.function.eq(decoded.op),
                unit.funct3.eq(decoded.funct3),
                unit.unsigned.eq(decoded.alternate),
                unit.a.eq(execute.a),
                unit.b.eq(execute.b),
                unit.enable.eq(moving),
                unit.taken.eq(execute.advances),
                self._float_ready.eq(unit.ready),
                self._float_result.eq(unit.result),
            ]

    def _enter_memory_stage(self, m: Module) -> None:
        """The RAMs get their address a cycle early, and get it again for as long as the stage waits."""
        execute, memory, outbound = self._execute, self._memory, self._outbound
        decoded, kind, address = execute.decoded, execute.decoded.kind, execute.sum
        size = Mux(kind.load | kind.store, decoded.funct3, 0b010)
        own, misaligned, cause = Signal(), Signal(), Signal.like(memory.cause)
        m.d.comb += [
            own.eq(is_own_scratchpad(self._config, address, self.index)),
            misaligned.eq((kind.load | kind.store | kind.atomic) & arithmetic.is_misaligned(size, address)),
        ]
        jumps_wild = (address[CODE_BITS:] != GLOBAL >> CODE_BITS) | address[1]
        moves_stack = kind.arithmetic & (decoded.funct3 == 0) & (decoded.rd == _SP)
        for condition, then in (
            (moves_stack & ~own, Fault.STACK_OVERFLOW),
            (kind.jump_register & jumps_wild, Fault.BAD_JUMP),
            (misaligned, Fault.MISALIGNED),
            (kind.fail, Mux(execute.data[:5].any(), execute.data[:5], Fault.ABORT)),
            (decoded.illegal, Fault.ILLEGAL_INSTRUCTION),
        ):
            with m.If(condition):
                m.d.comb += cause.eq(then)

        enters = execute.valid & execute.advances
        sound, mask = ~misaligned & ~decoded.illegal, arithmetic.store_mask(size, address)
        # What follows a FAIL or an illegal word is not meant to run, and might overwrite any frame.
        stores = execute.valid & kind.store & ~memory.cause.any()
        notice = {name: kind[name] for name in ("atomic", "schedule", "fence")}
        notice |= {"load": kind.load & ~own, "store": kind.store & ~own, "ends": decoded.ends_task}
        m.d.comb += [
            self.scratchpad.address.eq(Mux(memory.advances, address, memory.address)),
            self.scratchpad.write.eq(arithmetic.store_lanes(size, execute.data)),
            self.scratchpad.mask.eq(Mux(stores & memory.advances & own & sound, mask, 0)),
            self._cache.address.eq(address),
            outbound.notice.valid.eq(enters & sound),
            outbound.notice.payload.eq(
                pack(NOTICE, address=address, allocate=kind.allocate & ~self.cell.valid, **notice)
            ),
        ]

        own_word = kind.load & own & size[1]
        with m.If(memory.advances):
            m.d.sync += [memory.valid.eq(enters), memory.cause.eq(Mux(enters, cause, 0))]
            for flag, value in (
                (memory.writes, decoded.writes),
                (memory.is_late, execute.is_late & ~own_word),
                (memory.own_load, kind.load & own),
                (memory.multiplies, kind.multiply),
                (memory.divides, kind.divide),
                (memory.floating, kind.floating),
                (memory.orders, kind.atomic | kind.fence),
                (memory.shields, kind.shield),
                (memory.notes, kind.note),
            ):
                m.d.sync += flag.eq(enters & value)
        with m.If(memory.advances & execute.valid):
            m.d.sync += [
                memory.pc.eq(execute.pc),
                memory.rd.eq(decoded.rd),
                memory.op.eq(decoded.op),
                memory.size.eq(size),
                memory.mask.eq(mask),
                memory.address.eq(address),
                memory.data.eq(self.scratchpad.write),
                memory.value.eq(execute.result),
            ]

    def _memory_stage(self, m: Module) -> None:
        memory, retire, outbound, cache = self._memory, self._retire, self._outbound, self._cache
        plan = outbound.plan
        operation = {"address": memory.address, "data": memory.data, "op": memory.op, "run": self.task.run}
        astray, cause = Signal(), Signal.like(memory.cause)
        m.d.comb += [
            outbound.index.eq(self.index),
            outbound.operation.eq(pack(COMMAND, **operation)),
            outbound.mask.eq(memory.mask),
            outbound.enable.eq(~retire.stalled),
            outbound.advance.eq(memory.advances),
            outbound.cancel.eq(retire.halted),
            outbound.local_idle.eq(self.local_idle),
            memory.advances.eq(~retire.stalled & ~outbound.blocked & ~(plan.cached & cache.late)),
            memory.result.eq(Mux(memory.own_load, self.scratchpad.read, memory.value)),
            # The gateway refuses such a store too. This check only makes the fault precise.
            astray.eq(
                plan.to_memory & out_of_bounds(self.settings.limits, memory.address, writes=~plan.cached)
            ),
            cause.eq(memory.cause),
            cache.advance.eq(memory.advances),
            cache.storing.eq(plan.post & ~retire.stalled),
            cache.store.valid.eq(cache.storing & memory.advances & ~astray),
            cache.store.payload.eq(pack(STORE, data=memory.data, mask=memory.mask)),
            cache.snooped.eq(self.snooped),
            cache.forget.eq(self.forget),
        ]
        with m.If(astray | plan.refused):
            m.d.comb += cause.eq(Mux(memory.op < Op.LOAD, Fault.BAD_SLOT, Fault.BAD_ADDRESS))

        faults, misses = memory.cause.any() | astray | plan.refused, plan.cached & ~cache.hit
        with m.If(~retire.stalled):
            m.d.sync += [
                retire.valid.eq(0),
                retire.writes.eq(0),
                retire.pc.eq(memory.pc),
                retire.rd.eq(memory.rd),
                retire.is_late.eq(memory.floating),
                retire.size.eq(memory.size),
                retire.address.eq(memory.address),
            ]
        with m.If(memory.advances & memory.valid):
            m.d.sync += [
                retire.valid.eq(1),
                retire.writes.eq(memory.writes),
                retire.allocates.eq(plan.asks & (memory.op == Op.ALLOCATE)),
                retire.misses.eq(misses & ~astray),
                retire.stalled.eq(faults | misses | plan.asks),
                retire.halted.eq(faults),
                retire.cause.eq(cause),
            ]

    def _retire_stage(self, m: Module) -> None:
        memory, retire, cache, answer = self._memory, self._retire, self._cache, self._outbound.answer
        write = self._registers.write_port()
        m.d.comb += [
            cache.miss.valid.eq(retire.misses),
            cache.miss.payload.eq(retire.address),
            retire.result.eq(arithmetic.loaded(retire.size, retire.address, retire.value)),
            write.en.eq(retire.writes & ~retire.stalled),
            write.addr.eq(retire.rd),
            write.data.eq(Mux(retire.is_late, self._float_result, retire.result)),
        ]
        computed = Mux(memory.multiplies, self._multiplier.result, self._divider.result)
        with m.If(Mux(retire.stalled, retire.misses, self._outbound.plan.cached)):
            m.d.sync += retire.value.eq(cache.word)
        with m.Elif(retire.stalled):
            m.d.sync += retire.value.eq(answer.payload.word)
        with m.Else():
            m.d.sync += retire.value.eq(Mux(memory.multiplies | memory.divides, computed, memory.result))

        with m.If(cache.miss.ready):
            m.d.sync += [retire.misses.eq(0), retire.stalled.eq(0)]
        with m.If(answer.valid & ~retire.halted):
            with m.If(answer.payload.error):
                cause = Mux(retire.allocates, Fault.FRAMES_EXHAUSTED, Fault.BAD_ADDRESS)
                m.d.sync += [retire.halted.eq(1), retire.cause.eq(cause)]
            with m.Else():
                m.d.sync += retire.stalled.eq(0)

    def _start_tasks(self, m: Module) -> None:
        sequencer, fetch = self._sequencer, self._fetch
        execute, memory, retire = self._execute, self._memory, self._retire
        # Between tasks the cache follows whatever is on offer, so a start need not wait for it.
        target = Mux(execute.decoded.kind.jump_register, execute.sum, execute.target)
        empty = ~(execute.valid | memory.valid | retire.valid)
        m.d.comb += [
            sequencer.killed.eq(self.killed),
            sequencer.can_start.eq(~fetch.busy),
            sequencer.ends.eq(self._outbound.plan.ends & memory.advances),
            sequencer.drained.eq((retire.halted | empty) & ~fetch.busy & ~self._outbound.asking),
            sequencer.halted.eq(retire.halted),
            sequencer.shield.valid.eq(memory.shields & ~retire.stalled),
            sequencer.shield.payload.eq(memory.address[0]),
            fetch.jump.valid.eq(execute.redirects | sequencer.aborts | (~self._fetching & ~fetch.busy)),
            fetch.jump.payload.eq(Mux(self._fetching & ~sequencer.aborts, target, sequencer.entry)),
        ]
        with m.If(sequencer.aborts):
            m.d.sync += [flag.eq(0) for flag in (*memory.flags, *retire.flags, memory.cause, retire.cause)]
        # The two empty stages load sp and a0, and the task's first instructions get them by forwarding.
        with m.If(~self._fetching & execute.advances | sequencer.aborts):
            loads_a0 = pack(DECODED, kind=pack(KIND, task_pointer=1), rd=_A0, writes=1)
            m.d.sync += execute.decoded.eq(loads_a0)
        with m.If(memory.advances & ~execute.valid | sequencer.aborts):
            stack = scratchpad_base(self.index) | self.settings.stack_top
            m.d.sync += [memory.rd.eq(_SP), memory.size.eq(0b010), memory.value.eq(stack)]
        with m.If(sequencer.begins):
            m.d.sync += [flag.eq(1) for flag in (self._fetching, execute.valid, memory.valid, memory.writes)]

    def _report(self, m: Module) -> None:
        sequencer, memory, retire, plan = self._sequencer, self._memory, self._retire, self._outbound.plan
        allocated = retire.allocates & self._outbound.answer.valid
        stalled = retire.stalled | self._fetch.busy | (self._outbound.blocked & ~plan.local)
        working = sequencer.running & ~retire.halted & ~self.hold
        own = pack(
            NOTE,
            invoke=(plan.local | plan.send) & memory.advances & (memory.op == Op.INVOKE),
            firing=sequencer.ends & (memory.op != Op.RETIRE) & END_FLAGS(memory.address[:3]).fired,
            steal=sequencer.ends & plan.send,
            spill=allocated,
            frame=allocated | (self.cell.valid & self.cell.ready),
        )
        noted = Mux(memory.notes & ~retire.stalled, memory.address, 0)
        notes = own if self._config.scheduled else noted
        m.d.sync += self.activity.eq(pack(ACTIVITY, notes=notes, working=working, stalled=stalled))
        m.d.comb += [
            self.marked.payload.eq(pack(TRACE_EVENT, word=memory.data, mark=noted[NOTE.size :])),
            self.marked.valid.eq(self.marked.payload.mark.any()),
            self.running.eq(sequencer.running),
            self.waiting.eq(self._outbound.waiting),
            self.shielded.eq(sequencer.shielded),
            self.task.eq(sequencer.task),
            self.fault.eq(pack(FAULT, cause=retire.cause, detail=retire.address)),
            self.pc.eq(retire.pc),
        ]
