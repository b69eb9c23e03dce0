"""The slot unit: sync slots, and the lifetimes of frames."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.addresses import CLEANUP_VECTOR
from demac_runtime.fpga.records import RUN_BITS, Op

from ..layouts import (
    COMMAND,
    END_FLAGS,
    FAULT_BITS,
    HEADER,
    SLOT_CODE,
    SLOT_STATE,
    TASK,
    WORD_ACCESS,
    WORD_PORT,
    flow,
    pack,
)
from ..network.routing import in_window

EVENT = data.StructLayout({"run": RUN_BITS, "queued": 1, "ended": 1, "invoked": 1, "fired": 1})
"""A task was queued or has ended. `invoked` and `fired` say whether that counts in `tps` or `codelets`."""


class SlotUnit(wiring.Component):
    """Carries out the commands for the frames that one core owns, one at a time, so they need no locks.

    Counts live in the frames (see `demac_runtime.fpga.records`), so there can be any number of them. A command
    is taken when it is complete. With a frame in the scratchpad, an invoke takes 3 cycles and queues its task
    in the first; a signal takes 2, or 7 if it enables the codelet; and the end of a task takes 1 to 3.

    A new task leaves on `task`, with `invoked` set for a TP's start. If there is `no_room` for it, or on any
    other fault, the unit holds `fault` until `dismiss`, and then drops the command.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "command": In(stream.Signature(COMMAND)),
                "memory": Out(WORD_PORT),
                "task": Out(stream.Signature(TASK)),
                "invoked": Out(1),
                "no_room": In(1),
                "release": Out(stream.Signature(32)),
                "link": In(32),
                "event": Out(flow(EVENT)),
                "fault": Out(FAULT_BITS),
                "dismiss": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        command, access = self.command.payload, self.memory.access
        op, flags = command.op, END_FLAGS(command.data[: END_FLAGS.size])

        # What was read stays here until the write that depends on it is accepted.
        kept, is_kept = Signal(32, reset_less=True), Signal()
        word = Signal(32)
        has_word = self.memory.word.valid | is_kept
        m.d.comb += word.eq(Mux(is_kept, kept, self.memory.word.payload))
        with m.If(self.memory.word.valid):
            m.d.sync += [kept.eq(word), is_kept.eq(1)]
        slot, header = SLOT_STATE(word), HEADER(word)
        code, frame = Signal.like(self.task.payload.code, reset_less=True), Signal(32, reset_less=True)

        # The slot of an `each` lies outside its frame, and has the owner in its low bits.
        is_member = ~in_window(command.address)
        base = Cat(Mux(is_member, 0, command.address[:4]) & 0b1000, command.address[4:])
        count = Signal(len(slot.count) + 1)
        enables = (~slot.busy | (op == Op.REARM)) & (count[-1] | (count == 0))
        done = header.done | flags.gave_done
        last = done & (header.tasks == 1)
        m.d.comb += count.eq(slot.count.as_signed() + command.data[: len(slot.count)].as_signed())

        def go(state: str) -> None:
            m.d.sync += is_kept.eq(0)
            m.next = state

        def finish() -> None:
            m.d.comb += self.command.ready.eq(1)
            go("idle")

        def fail(cause: Fault) -> None:
            m.d.sync += self.fault.eq(cause)
            go("fault")

        def touch(address: Value, write: Any = None) -> Value:
            fields = (
                {"address": address} if write is None else {"address": address, "data": write, "write": 1}
            )
            m.d.comb += [access.valid.eq(1), access.payload.eq(pack(WORD_ACCESS, **fields))]
            return access.ready

        def tally(**fields: Any) -> None:
            m.d.comb += [
                self.event.valid.eq(1),
                self.event.payload.eq(pack(EVENT, run=command.run, **fields)),
            ]

        def end_task() -> None:
            tally(ended=1, fired=flags.fired)
            finish()

        def free() -> None:
            with m.If(self.release.ready):
                with m.If(touch(base, self.link)):
                    m.d.comb += self.release.valid.eq(1)
                    end_task()

        with m.FSM() as state:
            with m.State("idle"):
                with m.If(self.command.valid):
                    with m.Switch(op):
                        with m.Case(Op.INVOKE, Op.LAUNCH, Op.RESUME):
                            m.d.comb += self.task.valid.eq(1)
                            with m.If(self.task.ready):
                                tally(queued=op != Op.RESUME, invoked=op == Op.INVOKE)
                                with m.If(op == Op.INVOKE):
                                    go("open frame")
                                with m.Else():
                                    finish()
                            with m.Elif(self.no_room):
                                fail(Fault.QUEUE_EXHAUSTED)
                        with m.Case(Op.ADJUST, Op.REARM):
                            with m.If(touch(base)):
                                go("count")
                        with m.Case(Op.END):
                            with m.If(touch(base)):
                                go("end")
                        with m.Case(Op.FREE):
                            free()
                        with m.Default():
                            end_task()

            with m.State("open frame"):
                with m.If(touch(base, pack(HEADER, live=1, run=command.run, tasks=1))):
                    go("name frame")
            with m.State("name frame"):
                with m.If(touch(base | 4, command.data)):
                    finish()

            with m.State("count"):
                with m.If(has_word & slot.once & slot.busy):
                    fail(Fault.SLOT_OVERRUN)
                with m.Elif(has_word & (count[-1] != count[-2])):
                    fail(Fault.BAD_COUNT)
                with m.Elif(has_word):
                    busy = enables | (slot.busy & (op != Op.REARM))
                    with m.If(touch(base, pack(SLOT_STATE, busy=busy, once=slot.once, count=count))):
                        with m.If(enables):
                            go("ask code")
                        with m.Else():
                            finish()
            with m.State("ask code"):
                with m.If(touch(base | 4)):
                    go("get code")
            with m.State("get code"):
                with m.If(has_word):
                    m.d.sync += [
                        code.eq(SLOT_CODE(word).code),
                        frame.eq(base - (SLOT_CODE(word).distance << 3)),
                    ]
                    go("enable")
            with m.State("enable"):
                m.d.comb += self.task.valid.eq(1)
                with m.If(self.task.ready):
                    tally(queued=1)
                    with m.If(is_member):
                        go("ask frame")
                    with m.Else():
                        go("ask header")
                with m.Elif(self.no_room):
                    fail(Fault.QUEUE_EXHAUSTED)
            with m.State("ask frame"):
                with m.If(touch(base | 8)):
                    go("get frame")
            with m.State("get frame"):
                with m.If(has_word):
                    m.d.sync += frame.eq(word)
                    go("ask header")
            with m.State("ask header"):
                with m.If(touch(frame)):
                    go("hold frame")
            with m.State("hold frame"):
                with m.If(has_word):
                    with m.If(touch(frame, self._header(header, header.done, header.tasks + 1))):
                        finish()

            with m.State("end"):
                with m.If(has_word & header.done & flags.gave_done):
                    fail(Fault.DONE_TWICE)
                with m.Elif(has_word & last & flags.extended):
                    m.d.sync += code.eq(CLEANUP_VECTOR)
                    go("clean up")
                with m.Elif(has_word & last):
                    go("free")
                with m.Elif(has_word):
                    with m.If(touch(base, self._header(header, done, header.tasks - 1))):
                        end_task()
            with m.State("free"):
                free()
            with m.State("clean up"):
                # The task that frees the extension takes over from the one that ended.
                m.d.comb += self.task.valid.eq(1)
                with m.If(self.task.ready):
                    tally(fired=flags.fired)
                    finish()
                with m.Elif(self.no_room):
                    fail(Fault.QUEUE_EXHAUSTED)

            with m.State("fault"):
                with m.If(self.dismiss):
                    m.d.sync += self.fault.eq(Fault.NONE)
                    tally(ended=op.matches(Op.END, Op.RESUME))
                    finish()

        idle = state.ongoing("idle")
        m.d.comb += [
            self.task.payload.eq(
                pack(TASK, pointer=command.address, code=Mux(idle, command.data, code), run=command.run)
            ),
            self.invoked.eq(op == Op.INVOKE),
            self.release.payload.eq(command.address),
        ]
        return m

    @staticmethod
    def _header(old: Any, done: Value, tasks: Value) -> Value:
        return pack(HEADER, live=old.live, run=old.run, done=done, tasks=tasks)
