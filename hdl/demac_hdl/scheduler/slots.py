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

    Counts live in the frames (see `demac_runtime.fpga.records`), so there can be any number of them. A
    command is taken when it is complete. With a frame in the scratchpad, an invoke takes 3 cycles and queues
    its task in the first; a signal takes 3, or 9 if it enables the codelet; and ending a task takes 1 to 3.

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
        command, access, answer = self.command.payload, self.memory.access, self.memory.word
        op, flags = command.op, END_FLAGS(command.data[: END_FLAGS.size])

        # The slot of an `each` lies outside its frame, and has the owner in its low bits.
        is_member = ~in_window(command.address)
        base = (Cat(command.address[3] & ~is_member, command.address[4:]) << 3)[:32]
        frame = Signal(32, reset_less=True)
        code = Signal.like(self.task.payload.code, reset_less=True)

        # Every update adds to the top field of a word, as it arrives. Block RAM leaves time for no more.
        addend, word = Signal(32, reset_less=True), Signal(32, reset_less=True)
        total = Signal(32)
        m.d.comb += total.eq(answer.payload + addend)
        with m.If(answer.valid):
            m.d.sync += word.eq(total)
        overflows = (answer.payload[31] == addend[31]) & (total[31] != addend[31])
        old_slot, old_header = SLOT_STATE(answer.payload), HEADER(answer.payload)
        slot, header = SLOT_STATE(word), HEADER(word)
        still_busy = slot.busy & (op != Op.REARM)
        enables = ~still_busy & (slot.count[-1] | (slot.count == 0))

        def finish() -> None:
            m.d.comb += self.command.ready.eq(1)
            m.next = "idle"

        def fail(cause: Fault) -> None:
            m.d.sync += self.fault.eq(cause)
            m.next = "fault"

        def read(address: Value, then: str, add: Any = 0) -> None:
            m.d.comb += [access.valid.eq(1), access.payload.eq(pack(WORD_ACCESS, address=address))]
            m.d.sync += addend.eq(add)
            with m.If(access.ready):
                m.next = then

        def write(address: Value, value: Any) -> Value:
            m.d.comb += [
                access.valid.eq(1),
                access.payload.eq(pack(WORD_ACCESS, address=address, data=value, write=1)),
            ]
            return access.ready

        def queue() -> Value:
            m.d.comb += self.task.valid.eq(1)
            with m.If(self.no_room & ~self.task.ready):
                fail(Fault.QUEUE_EXHAUSTED)
            return self.task.ready

        def tally(**fields: Any) -> None:
            m.d.comb += [
                self.event.valid.eq(1),
                self.event.payload.eq(pack(EVENT, run=command.run, **fields)),
            ]

        def end_task() -> None:
            tally(ended=1, fired=flags.fired)
            finish()

        with m.FSM() as state:
            with m.State("idle"):
                with m.If(self.command.valid):
                    with m.Switch(op[:3]):
                        with m.Case(Op.INVOKE, Op.LAUNCH, Op.RESUME):
                            with m.If(queue()):
                                tally(queued=op != Op.RESUME, invoked=op == Op.INVOKE)
                                with m.If(op == Op.INVOKE):
                                    m.next = "open frame"
                                with m.Else():
                                    m.next = "finish"
                        with m.Case(Op.ADJUST, Op.REARM):
                            read(base, "get count", add=pack(SLOT_STATE, count=command.data))
                        with m.Case(Op.END):
                            read(base, "get tasks", add=HEADER.const({"tasks": 2 ** len(header.tasks) - 1}))
                        with m.Case(Op.FREE):
                            m.next = "free"
                        with m.Case(Op.RETIRE):
                            tally(ended=1)
                            m.next = "finish"
            with m.State("finish"):
                finish()

            with m.State("open frame"):
                with m.If(write(base, pack(HEADER, live=1, run=command.run, tasks=1))):
                    m.next = "name frame"
            with m.State("name frame"):
                with m.If(write(base | 4, command.data)):
                    finish()

            with m.State("get count"):
                with m.If(answer.valid & old_slot.once & old_slot.busy):
                    fail(Fault.SLOT_OVERRUN)
                with m.Elif(answer.valid & overflows):
                    fail(Fault.BAD_COUNT)
                with m.Elif(answer.valid):
                    m.next = "set count"
            with m.State("set count"):
                with m.If(
                    write(base, pack(SLOT_STATE, busy=enables | still_busy, once=slot.once, count=slot.count))
                ):
                    with m.If(enables):
                        m.next = "ask code"
                    with m.Else():
                        finish()
            with m.State("ask code"):
                read(base | 4, "get code")
            with m.State("get code"):
                m.d.sync += code.eq(SLOT_CODE(answer.payload).code)
                with m.If(answer.valid):
                    m.next = "enable"
            with m.State("enable"):
                m.d.sync += frame.eq(base - (SLOT_CODE(word).distance << 3))
                with m.If(queue()):
                    tally(queued=1)
                    with m.If(is_member):
                        m.next = "ask frame"
                    with m.Else():
                        m.next = "ask header"
            with m.State("ask frame"):
                read(base | 8, "get frame")
            with m.State("get frame"):
                m.d.sync += frame.eq(answer.payload)
                with m.If(answer.valid):
                    m.next = "ask header"
            with m.State("ask header"):
                read(frame, "get header", add=pack(HEADER, tasks=1))
            with m.State("get header"):
                with m.If(answer.valid):
                    m.next = "hold frame"
            with m.State("hold frame"):
                with m.If(write(frame, word)):
                    finish()

            with m.State("get tasks"):
                last = (old_header.done | flags.gave_done) & (old_header.tasks == 1)
                m.d.sync += code.eq(CLEANUP_VECTOR)
                with m.If(answer.valid & old_header.done & flags.gave_done):
                    fail(Fault.DONE_TWICE)
                with m.Elif(answer.valid & last & flags.extended):
                    m.next = "clean up"
                with m.Elif(answer.valid & last):
                    m.next = "free"
                with m.Elif(answer.valid):
                    m.next = "set tasks"
            with m.State("set tasks"):
                with m.If(write(base, word | pack(HEADER, done=flags.gave_done))):
                    end_task()
            with m.State("free"):
                with m.If(write(base, self.link) & self.release.ready):
                    m.d.comb += self.release.valid.eq(1)
                    end_task()
            with m.State("clean up"):
                # The task that frees the extension takes over from the one that ended.
                with m.If(queue()):
                    tally(fired=flags.fired)
                    finish()

            with m.State("fault"):
                with m.If(self.dismiss):
                    m.d.sync += self.fault.eq(Fault.NONE)
                    tally(ended=op.matches(Op.END, Op.RESUME))
                    finish()

        task_code = Mux(state.ongoing("idle"), command.data, code)
        m.d.comb += [
            self.task.payload.eq(pack(TASK, pointer=command.address, code=task_code, run=command.run)),
            self.invoked.eq(op == Op.INVOKE),
            self.release.payload.eq(command.address),
        ]
        return m
