"""The core: fetch, decode, execute and memory stages, and the start and end of tasks."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.addresses import ABORT_VECTOR, CODE_BITS, GLOBAL, SCRATCHPAD_BITS
from demac_runtime.fpga.records import RUNS

from ..config import Config
from ..layouts import COMMAND, FAULT, PORT, RAM_PORT, TASK, pack
from ..network.routing import is_own_scratchpad, scratchpad_base
from . import arithmetic
from .decoder import DECODED, Decoder, Kind
from .divider import Divider
from .fetch import Fetch
from .outbound import NOTICE, Outbound

_SP, _A0 = 2, 10


class _Stage:
    """The registers in front of a stage. `a` and `b` are operands; in the memory stage `a` is the result."""

    def __init__(self, name: str) -> None:
        self.valid = Signal(name=f"{name}_valid")
        self.ends_task = Signal(name=f"{name}_ends_task", reset_less=True)
        self.decoded = Signal(DECODED, name=f"{name}_decoded", reset_less=True)
        self.pc = Signal(CODE_BITS, name=f"{name}_pc", reset_less=True)
        self.a = Signal(32, name=f"{name}_a", reset_less=True)
        self.b = Signal(32, name=f"{name}_b", reset_less=True)
        self.data = Signal(32, name=f"{name}_data", reset_less=True)
        self.advances = Signal(name=f"{name}_advances")
        self.result = Signal(32, name=f"{name}_result")

    def is_a(self, *kinds: Kind) -> Value:
        return self.decoded.kind.matches(*kinds)


class Core(wiring.Component):
    """Runs one task at a time, from `next_task`, to the instruction that ends it.

    A task starts with its pointer in `a0` and an empty stack in `sp`. Instructions issue one a cycle, with
    these exceptions: a taken branch or jump costs one more; so does using a load, product or allocation at
    once; a division takes 35; and two cycles pass between tasks.

    On a fault the core halts, with `fault` and `pc` describing it. When the task's run is in `killed`, the
    core abandons the task and runs the abort vector with the same pointer, unless the task is `shielded`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "stack_top": In(SCRATCHPAD_BITS),
                "killed": In(RUNS),
                "next_task": In(stream.Signature(TASK)),
                "command": Out(stream.Signature(COMMAND)),
                "slice_idle": In(1),
                "cell": In(stream.Signature(32)),
                "cells_exhausted": In(1),
                "scratchpad": Out(RAM_PORT),
                "fetch_port": Out(PORT),
                "data_port": Out(PORT),
                "running": Out(1),
                "shielded": Out(1),
                "task": Out(TASK),
                "fault": Out(FAULT),
                "pc": Out(CODE_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.fetch = self._fetch = Fetch(self._config)
        m.submodules.outbound = self._outbound = Outbound(self._config)
        m.submodules.registers = self._registers = Memory(shape=32, depth=32, init=[])
        wiring.connect(m, self._fetch.port, wiring.flipped(self.fetch_port))
        wiring.connect(m, self._outbound.port, wiring.flipped(self.data_port))
        wiring.connect(m, self._outbound.command, wiring.flipped(self.command))

        self._execute, self._memory = _Stage("execute"), _Stage("memory")
        self._halted = Signal(name="halted")
        self._fetching = Signal(name="fetching")
        self._stopping = Signal(name="stopping")
        self._issues = Signal(name="issues")
        self._redirects = Signal(name="redirects")
        self._target = Signal(CODE_BITS, name="target", reset_less=True)
        self._sum = Signal(32, name="sum")
        self._own_memory = Signal(name="own_memory", reset_less=True)
        self._waits = Signal(name="waits")  # the memory stage may take more than a cycle
        self._cause = Signal(FAULT["cause"].shape, name="cause")
        self._product = Signal(64, name="product", reset_less=True)

        # Later assignments win, so faults override the stages, and the start of a task overrides both.
        self._decode_stage(m)
        self._execute_stage(m)
        self._memory_stage(m)
        self._start_tasks(m)
        return m

    def _decode_stage(self, m: Module) -> None:
        fetch, execute, memory = self._fetch, self._execute, self._memory
        m.submodules.decoder = decoder = Decoder()
        m.d.comb += decoder.instruction.eq(fetch.instruction)
        operands = decoder.operands

        def read(name: str, used: Value) -> Value:
            number = decoder.instruction[name]
            port = self._registers.read_port(domain="comb")
            needed = used & number.any()
            in_execute = execute.valid & (execute.decoded.rd == number)
            in_memory = memory.valid & (memory.decoded.rd == number)
            value = Signal(32, name=name)
            m.d.comb += [
                port.addr.eq(number),
                value.eq(
                    Mux(needed, Mux(in_execute, execute.result, Mux(in_memory, memory.result, port.data)), 0)
                ),
            ]
            return value

        rs1, rs2 = read("rs1", operands.reads_rs1), read("rs2", operands.reads_rs2)

        # This decides the next fetch, so it cannot wait for the decoder. It errs on the side of stalling.
        fields, rd = decoder.instruction, execute.decoded.rd
        is_late = execute.valid & (execute.decoded.kind >= Kind.LOAD) & rd.any()
        must_wait = is_late & (
            (fields.rs1 == rd) | ((fields.rs2 == rd) & (fields.opcode[5] | fields.opcode[3]))
        )
        wanted = self._fetching & ~self._stopping & ~self._halted
        m.d.comb += [
            self._issues.eq(wanted & fetch.hit & execute.advances & ~self._redirects & ~must_wait),
            # With the execute stage empty, no branch can make the line needless.
            fetch.fill.eq(wanted & ~execute.valid),
        ]
        with m.If(execute.advances):
            m.d.sync += execute.valid.eq(self._issues)
        with m.If(self._issues):
            m.d.sync += self._fetching.eq(~operands.ends_task)
        with m.If(execute.advances & self._fetching):
            m.d.sync += [
                execute.ends_task.eq(operands.ends_task),
                execute.decoded.eq(decoder.decoded),
                execute.pc.eq(fetch.pc),
                execute.a.eq(Mux(operands.from_pc, fetch.pc | GLOBAL, rs1)),
                execute.b.eq(Mux(operands.adds_rs2, rs2, Mux(operands.adds_immediate, decoder.immediate, 0))),
                execute.data.eq(Mux(operands.reads_rs2, rs2, decoder.immediate)),
                self._target.eq(fetch.pc + decoder.offset),
            ]

    def _execute_stage(self, m: Module) -> None:
        execute, memory = self._execute, self._memory
        decoded, a, b = execute.decoded, execute.a, execute.b
        funct3 = decoded.funct3

        m.submodules.divider = divider = Divider()
        jumps = execute.is_a(Kind.JUMP, Kind.JUMP_REGISTER)
        m.d.comb += [
            divider.valid.eq(execute.valid & execute.is_a(Kind.DIVIDE)),
            divider.taken.eq(execute.advances),
            divider.dividend.eq(a),
            divider.divisor.eq(b),
            divider.unsigned.eq(funct3[0]),
            divider.remainder.eq(funct3[1]),
            execute.advances.eq(memory.advances & (~divider.valid | divider.done)),
            self._sum.eq(a + Mux(decoded.alternate, ~b, b) + decoded.alternate),
            self._redirects.eq(
                execute.valid
                & memory.advances
                & (jumps | (execute.is_a(Kind.BRANCH) & arithmetic.branch_taken(funct3, a, b)))
            ),
        ]
        with m.Switch(decoded.kind):
            with m.Case(Kind.ARITHMETIC):
                m.d.comb += execute.result.eq(arithmetic.compute(funct3, decoded.alternate, a, b, self._sum))
            with m.Case(Kind.JUMP, Kind.JUMP_REGISTER):
                # The instruction in decode is always the next one.
                m.d.comb += execute.result.eq(self._fetch.pc | GLOBAL)
            with m.Case(Kind.DIVIDE):
                m.d.comb += execute.result.eq(divider.result)
            with m.Case(Kind.TASK_POINTER):
                m.d.comb += execute.result.eq(self.task.pointer)
            with m.Default():
                m.d.comb += execute.result.eq(self._sum)

        accesses = execute.is_a(Kind.LOAD, Kind.STORE)
        own, misaligned = Signal(), Signal()
        leaves = (accesses & ~own) | execute.is_a(Kind.ATOMIC, Kind.SCHEDULE, Kind.FENCE)
        goes = execute.valid & memory.advances & ~misaligned
        notice = {
            "op": decoded.op,
            "scheduling": execute.is_a(Kind.SCHEDULE),
            "fence": execute.is_a(Kind.FENCE),
        }
        m.d.comb += [
            own.eq(is_own_scratchpad(self._config, self._sum, self.index)),
            misaligned.eq(
                (accesses | execute.is_a(Kind.ATOMIC)) & arithmetic.is_misaligned(funct3, self._sum)
            ),
            self.scratchpad.address.eq(self._sum),
            self.scratchpad.write.eq(arithmetic.store_lanes(funct3, execute.data)),
            self.scratchpad.mask.eq(
                Mux(goes & execute.is_a(Kind.STORE) & own, arithmetic.store_mask(funct3, self._sum), 0)
            ),
            self._outbound.notice.valid.eq(goes & leaves),
            self._outbound.notice.payload.eq(pack(NOTICE, address=self._sum, **notice)),
        ]

        jumps_wild = (self._sum[CODE_BITS:] != GLOBAL >> CODE_BITS) | self._sum[1]
        moves_stack = execute.is_a(Kind.ARITHMETIC) & (funct3 == 0) & (decoded.rd == _SP)
        cause = Value.cast(Fault.NONE)
        for condition, then in (
            (moves_stack & ~own, Fault.STACK_OVERFLOW),
            (execute.is_a(Kind.JUMP_REGISTER) & jumps_wild, Fault.BAD_JUMP),
            (misaligned, Fault.MISALIGNED),
            (execute.is_a(Kind.ILLEGAL), Fault.ILLEGAL_INSTRUCTION),
            (execute.is_a(Kind.FAIL), Mux(execute.data[:5].any(), execute.data[:5], Fault.ABORT)),
        ):
            cause = Mux(condition, then, cause)

        with m.If(memory.advances):
            m.d.sync += memory.valid.eq(execute.valid & execute.advances)
            m.d.sync += [self._waits.eq(0), self._cause.eq(Fault.NONE)]
        with m.If(memory.advances & execute.valid):
            m.d.sync += [
                memory.ends_task.eq(execute.ends_task),
                memory.decoded.eq(decoded),
                memory.pc.eq(execute.pc),
                memory.a.eq(execute.result),
                self._own_memory.eq(~leaves),
                self._cause.eq(cause),
                self._waits.eq(leaves | cause.any() | execute.is_a(Kind.ALLOCATE)),
            ]
            with m.Switch(decoded.kind):
                with m.Case(Kind.STORE):
                    m.d.sync += memory.data.eq(self.scratchpad.write)
                with m.Case(Kind.MULTIPLY):
                    m.d.sync += [
                        self._product.eq(a * b),
                        memory.data.eq(arithmetic.product_correction(funct3, a, b)),
                    ]
                with m.Case(Kind.JUMP_REGISTER):
                    m.d.sync += memory.data.eq(self._sum)
                with m.Default():
                    m.d.sync += memory.data.eq(execute.data)

    def _memory_stage(self, m: Module) -> None:
        memory, outbound = self._memory, self._outbound
        funct3, allocates = memory.decoded.funct3, self._waits & memory.is_a(Kind.ALLOCATE)
        operation = {"address": memory.a, "data": memory.data, "op": memory.decoded.op, "run": self.task.run}
        m.d.comb += [
            outbound.index.eq(self.index),
            outbound.operation.eq(pack(COMMAND, **operation)),
            outbound.mask.eq(arithmetic.store_mask(funct3, memory.a)),
            outbound.cancel.eq(self._halted),
            outbound.slice_idle.eq(self.slice_idle),
            self.cell.ready.eq(allocates & ~self._halted),
        ]

        word = Mux(self._own_memory, self.scratchpad.read, self.data_port.reply.payload.low)
        with m.Switch(memory.decoded.kind):
            with m.Case(Kind.LOAD, Kind.ATOMIC):
                m.d.comb += memory.result.eq(arithmetic.loaded(funct3, memory.a, word))
            with m.Case(Kind.MULTIPLY):
                m.d.comb += memory.result.eq(
                    Mux(funct3.any(), self._product[32:] - memory.data, self._product[:32])
                )
            with m.Case(Kind.ALLOCATE):
                m.d.comb += memory.result.eq(self.cell.payload)
            with m.Default():
                m.d.comb += memory.result.eq(memory.a)

        write = self._registers.write_port()
        m.d.comb += [
            memory.advances.eq(
                ~self._halted & (~self._waits | outbound.done | (allocates & self.cell.valid))
            ),
            write.en.eq(memory.valid & memory.advances),
            write.addr.eq(memory.decoded.rd),
            write.data.eq(memory.result),
            self.pc.eq(memory.pc),
        ]
        with m.If(memory.valid & memory.is_a(Kind.SHIELD) & ~self._halted):
            m.d.sync += self.shielded.eq(memory.data[0])

        def halt(cause: Any, detail: Any) -> None:
            m.d.sync += [self._halted.eq(1), self.fault.eq(pack(FAULT, cause=cause, detail=detail))]

        with m.If(~self._halted):
            with m.If(outbound.fault.valid):
                halt(outbound.fault.payload.cause, outbound.fault.payload.detail)
            with m.Elif(self._cause.any()):
                halt(self._cause, Mux(memory.is_a(Kind.JUMP_REGISTER), memory.data, memory.a))
            with m.Elif(allocates & self.cells_exhausted):
                halt(Fault.FRAMES_EXHAUSTED, memory.a)
            with m.Elif(self._fetch.failed):
                halt(Fault.BAD_JUMP, self._fetch.pc | GLOBAL)

    def _start_tasks(self, m: Module) -> None:
        fetch, execute, memory = self._fetch, self._execute, self._memory
        aborted = Signal()
        ends = memory.valid & memory.ends_task & memory.advances
        drained = (self._halted | ~(execute.valid | memory.valid)) & ~self._outbound.waiting & ~fetch.busy
        aborts = self._stopping & drained
        starts = self.next_task.valid & self.next_task.ready

        # A task that was killed stays so until it ends, so this can lag. The next task looks afresh.
        doomed = Signal()
        m.d.sync += doomed.eq(self.killed.bit_select(self.task.run, 1) & self.running & ~ends)
        m.d.comb += [
            self._stopping.eq(doomed & ~self.shielded & (~aborted | self._halted)),
            self.next_task.ready.eq((~self.running & ~fetch.busy) | ends),
        ]

        # Between tasks the cache follows whatever is on offer, so a start need not wait for it.
        target = Mux(execute.is_a(Kind.JUMP_REGISTER), self._sum, self._target)
        start = Mux(aborts, ABORT_VECTOR, self.next_task.payload.code)
        m.d.comb += [
            fetch.advance.eq(self._issues),
            fetch.jump.valid.eq(self._redirects | aborts | (~self._fetching & ~fetch.busy)),
            fetch.jump.payload.eq(Mux(self._fetching & ~aborts, target, start)),
        ]

        with m.If(ends):
            m.d.sync += self.running.eq(0)
        with m.If(starts):
            m.d.sync += self.task.eq(self.next_task.payload)
        # The two empty stages load sp and a0, and the task's first instructions get them by forwarding.
        with m.If(starts | aborts):
            m.d.sync += [
                self.running.eq(1),
                self._fetching.eq(1),
                self.fault.cause.eq(Fault.NONE),
                self.shielded.eq(0),
                aborted.eq(aborts),
                execute.valid.eq(1),
                execute.ends_task.eq(0),
                execute.decoded.eq(pack(DECODED, kind=Kind.TASK_POINTER, rd=_A0)),
                memory.valid.eq(1),
                memory.ends_task.eq(0),
                memory.decoded.eq(pack(DECODED, kind=Kind.ARITHMETIC, rd=_SP)),
                memory.a.eq(scratchpad_base(self.index) | self.stack_top),
                self._waits.eq(0),
                self._cause.eq(Fault.NONE),
                self._halted.eq(0),
            ]
