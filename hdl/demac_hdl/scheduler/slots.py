"""The slot unit: sync slots, and the lifetimes of frames."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.addresses import CLEANUP_VECTOR
from demac_runtime.fpga.records import RUN_BITS, Op

from ..layouts import COMMAND, END_FLAGS, FAULT_BITS, HEADER, SLOT_STATE, START, TASK, WORD_PORT, flow, pack
from .frames import CELL_ALIGNMENT_BITS

EVENT = data.StructLayout({"run": RUN_BITS, "ended": 1})
"""A run has one task more, or one fewer."""

_CODE, _FRAME = 4, 8  # offsets in a slot


class Step(IntEnum):
    IDLE = 0
    FINISH = 1
    OPEN_FRAME = 2
    NAME_FRAME = 3
    GET_COUNT = 4
    SET_COUNT = 5
    ASK_CODE = 6
    GET_CODE = 7
    ENABLE = 8
    ASK_FRAME = 9
    GET_FRAME = 10
    ASK_HEADER = 11
    GET_HEADER = 12
    SET_HEADER = 13
    FREE = 14
    FAULT = 15


class SlotUnit(wiring.Component):
    """Carries out the commands for the frames that one core owns, one at a time, so they need no locks.

    Counts live in the frames (see `demac_runtime.fpga.records`), so there can be any number of them. A
    command is taken when it is complete. With memory that answers in a cycle, an invoke takes 3 cycles and
    queues its task in the first; a signal takes 3, or 11 if it enables the codelet, which is queued in the
    sixth; and ending a task takes 2 or 3.

    A new task leaves on `task`, and is `urgent` unless it is an invoke, a gift or a ticket. On a fault, the
    unit holds `fault` until `dismiss`, and then drops the command. A frame `lingers` from when it is known to
    have given `done` with tasks left, until it `leaves`.
    """

    def __init__(self) -> None:
        self._step = Signal(Step, name="step")
        self._word = Signal(32, name="word", reset_less=True)
        self._frame = Signal(32 - CELL_ALIGNMENT_BITS, name="frame", reset_less=True)
        super().__init__(
            {
                "command": In(stream.Signature(COMMAND)),
                "memory": Out(WORD_PORT),
                "task": Out(stream.Signature(TASK)),
                "urgent": Out(1),
                "event": Out(flow(EVENT)),
                "fault": Out(FAULT_BITS),
                "dismiss": In(1),
                "lingers": Out(1),
                "leaves": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        command, access, answer = self.command.payload, self.memory.access, self.memory.word
        op, flags = command.op, END_FLAGS(command.address[: END_FLAGS.size])
        ends = op[2]  # among the commands that get this far: END, FREE and RETIRE, but also ADOPT and later
        step, word, frame = self._step, self._word, self._frame

        def during(*steps: Step) -> Value:
            return step.matches(*steps)

        # The datapath is shared by all steps, and steered from registers. A count is the top of its word, and
        # is updated as the word arrives: block RAM leaves time for no more.
        adds_data, adds_one, subtracts_one, on_frame = (
            Signal(name=name) for name in ("adds_data", "adds_one", "subtracts_one", "on_frame")
        )
        change = Mux(adds_data, command.data, Cat(adds_one | subtracts_one, subtracts_one).as_signed())[:30]
        total = Signal(32)
        m.d.comb += total.eq(Cat(answer.payload[:2], answer.payload[2:] + change))
        with m.If(answer.valid):
            m.d.sync += word.eq(total)
        overflows = (answer.payload[31] == change[-1]) & (total[31] != change[-1])
        old_slot, old_header = SLOT_STATE(answer.payload), HEADER(answer.payload)
        slot = SLOT_STATE(word)
        enables = ~slot.busy & (slot.count[-1] | (slot.count == 0))

        offset, marks = Signal(CELL_ALIGNMENT_BITS), Signal(3)
        given = pack(START, code=command.data, run=command.run)
        value = Mux(during(Step.IDLE, Step.NAME_FRAME), given, word) | marks
        m.d.comb += [
            access.payload.address.eq(
                Cat(offset, Mux(on_frame, frame, command.address[CELL_ALIGNMENT_BITS:]))
            ),
            access.payload.data.eq(value),
            self.task.payload.eq(pack(TASK, pointer=command.address, code=value, run=command.run)),
            self.urgent.eq(~op.matches(Op.INVOKE, Op.GIFT, Op.ARRIVE)),
            self.event.payload.eq(pack(EVENT, run=command.run, ended=ends & ~op[3])),
        ]

        def go(then: Step) -> None:
            m.d.sync += step.eq(then)

        def finish(*, counts: Any) -> None:
            m.d.comb += [self.command.ready.eq(1), self.event.valid.eq(counts)]
            m.d.sync += on_frame.eq(0)
            go(Step.IDLE)

        def fail(cause: Fault) -> None:
            m.d.sync += self.fault.eq(cause)
            go(Step.FAULT)

        def read(then: Step, at: int = 0) -> None:
            m.d.comb += [access.valid.eq(1), offset.eq(at)]
            with m.If(access.ready):
                go(then)

        def write(*, at: int = 0, setting: Any = 0) -> Value:
            m.d.comb += [access.valid.eq(1), access.payload.write.eq(1), offset.eq(at), marks.eq(setting)]
            return access.ready

        def queue() -> Value:
            m.d.comb += self.task.valid.eq(1)
            return self.task.ready

        with m.Switch(step):
            with m.Case(Step.IDLE):
                m.d.sync += [
                    word.eq(0),
                    adds_one.eq(0),
                    adds_data.eq(op.matches(Op.ADJUST, Op.REARM)),
                    subtracts_one.eq(op.matches(Op.SIGNAL, Op.END)),
                ]
                with m.If(self.command.valid), m.Switch(op[:4]):
                    with m.Case(Op.INVOKE, Op.LAUNCH, Op.RESUME, Op.GIFT, Op.ARRIVE), m.If(queue()):
                        m.d.sync += step.eq(Mux(op[3], Step.FINISH, Step.OPEN_FRAME))
                    with m.Case(Op.SIGNAL, Op.ADJUST, Op.REARM):
                        read(Step.GET_COUNT)
                    with m.Case(Op.END):
                        read(Step.GET_HEADER)
                    with m.Case(Op.FREE, Op.RELEASE):
                        go(Step.FREE)
                    with m.Default():
                        go(Step.FINISH)
            with m.Case(Step.FINISH):
                finish(counts=op.matches(Op.LAUNCH, Op.ADOPT, Op.ARRIVE, Op.RETIRE))

            with m.Case(Step.OPEN_FRAME), m.If(write(setting=HEADER.const({"live": 1, "tasks": 1}))):
                go(Step.NAME_FRAME)
            with m.Case(Step.NAME_FRAME), m.If(write(at=_CODE)):
                finish(counts=1)

            with m.Case(Step.GET_COUNT), m.If(answer.valid):
                with m.If(op == Op.REARM):
                    m.d.sync += slot.busy.eq(0)
                with m.If(old_slot.once & old_slot.busy):
                    fail(Fault.SLOT_OVERRUN)
                with m.Elif(overflows):
                    fail(Fault.BAD_COUNT)
                with m.Else():
                    go(Step.SET_COUNT)
            with m.Case(Step.SET_COUNT):
                m.d.sync += [adds_data.eq(0), subtracts_one.eq(0)]
                with m.If(write(setting=enables)):
                    with m.If(enables):
                        go(Step.ASK_CODE)
                    with m.Else():
                        finish(counts=0)
            with m.Case(Step.ASK_CODE):
                read(Step.GET_CODE, _CODE)
            with m.Case(Step.GET_CODE), m.If(answer.valid):
                go(Step.ENABLE)
            with m.Case(Step.ENABLE):
                # After an END, this is the task that frees the extension. It takes the ended one's place.
                m.d.comb += marks.eq(Mux(ends, Const(CLEANUP_VECTOR, 3), 0))
                with m.If(queue()):
                    m.d.sync += step.eq(Mux(ends, Step.FINISH, Step.ASK_FRAME))
            with m.Case(Step.ASK_FRAME):
                read(Step.GET_FRAME, _FRAME)
            with m.Case(Step.GET_FRAME), m.If(answer.valid):
                m.d.sync += [frame.eq(answer.payload[CELL_ALIGNMENT_BITS:]), on_frame.eq(1), adds_one.eq(1)]
                go(Step.ASK_HEADER)
            with m.Case(Step.ASK_HEADER):
                read(Step.GET_HEADER)

            with m.Case(Step.GET_HEADER), m.If(answer.valid):
                gave_done = ends & flags.gave_done
                last = ends & (old_header.done | gave_done) & (old_header.tasks == 1)
                with m.If(old_header.done & gave_done):
                    fail(Fault.DONE_TWICE)
                with m.Elif(last):
                    m.d.comb += self.leaves.eq(old_header.done)
                    m.d.sync += [word[:2].eq(0), step.eq(Mux(flags.extended, Step.ENABLE, Step.FREE))]
                with m.Else():
                    go(Step.SET_HEADER)
            with m.Case(Step.SET_HEADER), m.If(write(setting=pack(HEADER, done=ends & flags.gave_done))):
                m.d.comb += self.lingers.eq(ends & flags.gave_done)
                finish(counts=1)
            with m.Case(Step.FREE):
                m.d.comb += access.payload.frees.eq(1)
                with m.If(write()):
                    finish(counts=~op[3])

            with m.Case(Step.FAULT), m.If(self.dismiss):
                m.d.sync += self.fault.eq(Fault.NONE)
                finish(counts=ends)
        return m
