"""The dispatcher: the queues of calls that wait for an accelerator."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import RUN_BITS, Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import LIMITS, PORT, REPLY, REQUEST, SENDER, TARGET, pack
from ..network.routing import in_scratchpad, in_window, memory_of, out_of_bounds, route, window_core
from ..scheduler.frames import CELL_ALIGNMENT_BITS
from ..selection import encode

ON_CHIP_JOBS = 8

JOB = data.StructLayout({"run": RUN_BITS, "cell": 31 - CELL_ALIGNMENT_BITS})
"""A call. Its frame lies in a window, so the top bit of the address is left out."""

_SUBMISSION = data.StructLayout({"data": 32, "run": RUN_BITS, "sender": SENDER})


def frame_of(job: Any) -> Value:
    return Cat(Const(0, CELL_ALIGNMENT_BITS), job.cell, 1)


class Dispatcher(wiring.Component):
    """Takes the requests to SUBMIT, one at a time, and offers each of the `queues` its `jobs` in order.

    A submission is answered once the frame's owner has counted it as a task, so the run cannot seem over in
    between. One that names no frame or no queue is refused. A queue holds ON_CHIP_JOBS, and the rest are a
    list: a frame's first word has the next job, above a clear `live` bit. So a submission waits only for
    slices and memory, never for a unit. `backlog` has a bit for each queue that is not empty.
    """

    def __init__(self, config: Config, queues: int) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "port": Out(PORT),
                "limits": In(LIMITS),
                "jobs": Out(stream.Signature(JOB)).array(queues),
                "backlog": Out(queues),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, request, reply, answer = len(self.jobs), self.port.request, self.port.reply, self.target.reply
        m.submodules.submissions = submissions = Fifo(_SUBMISSION, self._config.cores + 1)
        arriving, oldest = self.target.request.payload, submissions.output.payload
        m.d.comb += [
            submissions.input.valid.eq(self.target.request.valid),
            submissions.input.payload.eq(Cat(arriving[name] for name in _SUBMISSION.members)),
        ]

        job, queue, pushes = Signal(JOB, reset_less=True), Signal(range(count)), Signal()
        listed, room, is_sound = Signal(count), Signal(count), Signal()
        head, tail = (
            Array(Signal(JOB.size, name=f"{end}_{index}", reset_less=True) for index in range(count))[queue]
            for end in ("head", "tail")
        )
        for index, jobs in enumerate(self.jobs):
            m.submodules[f"queue_{index}"] = on_chip = Fifo(JOB, ON_CHIP_JOBS)
            wiring.connect(m, on_chip.output, wiring.flipped(jobs))
            m.d.comb += [
                on_chip.input.valid.eq(pushes & (queue == index)),
                on_chip.input.payload.eq(job),
                room[index].eq(on_chip.input.ready),
            ]
            m.d.sync += self.backlog[index].eq(listed[index] | ~on_chip.empty)
        frame, is_listed, wanting = frame_of(job), listed.bit_select(queue, 1), listed & room

        def ask(op: Op, stop: Value, address: Value, then: str) -> None:
            fields = {"address": address, "data": job.as_value() << 1, "op": op, "stop": stop, "run": job.run}
            m.d.sync += [request.valid.eq(1), request.payload.eq(pack(REQUEST, mask=0b1111, **fields))]
            m.next = then

        def acknowledge() -> None:
            m.d.comb += submissions.output.ready.eq(1)
            m.d.sync += [
                answer.valid.eq(1),
                answer.payload.eq(pack(REPLY, error=~is_sound, to=oldest.sender)),
            ]
            m.next = "idle"

        for port in (request, answer):
            with m.If(port.ready):
                m.d.sync += port.valid.eq(0)
        with m.FSM():
            with m.State("idle"):
                with m.If(wanting.any()):
                    first = Cat(wanting[index] & ~wanting[:index].any() for index in range(count))
                    m.d.sync += queue.eq(encode(first))
                    m.next = "choose head"
                with m.Elif(submissions.output.valid & ~answer.valid):
                    m.d.sync += [
                        job.eq(Cat(oldest.run, oldest.data[CELL_ALIGNMENT_BITS:])),
                        queue.eq(oldest.data),
                        is_sound.eq(in_window(oldest.data) & (oldest.data[:CELL_ALIGNMENT_BITS] < count)),
                    ]
                    m.next = "check"
            with m.State("check"):
                outside = ~in_scratchpad(frame) & out_of_bounds(self.limits, frame, writes=Const(1))
                with m.If(outside | ~route(self._config, frame, scheduling=Const(1)).valid):
                    m.d.sync += is_sound.eq(0)
                m.next = "adopt"
            with m.State("adopt"):
                with m.If(is_sound):
                    ask(Op.ADOPT, window_core(frame), frame, "queue")
                with m.Else():
                    acknowledge()
            with m.State("queue"), m.If(reply.valid):
                m.d.sync += tail.eq(job)
                with m.If(is_listed):
                    last = frame_of(JOB(Value.cast(tail)))
                    ask(Op.STORE, memory_of(last), last, "link")
                with m.Else():
                    m.d.comb += pushes.eq(1)
                    m.d.sync += [head.eq(job), is_listed.eq(~room.bit_select(queue, 1))]
                    acknowledge()
            with m.State("link"), m.If(reply.valid):
                acknowledge()

            with m.State("choose head"):
                m.d.sync += job.eq(head)
                m.next = "unlist"
            with m.State("unlist"):
                with m.If(job.as_value() == tail):
                    m.d.comb += pushes.eq(1)
                    m.d.sync += is_listed.eq(0)
                    m.next = "idle"
                with m.Else():
                    ask(Op.LOAD, memory_of(frame), frame, "follow")
            with m.State("follow"), m.If(reply.valid):
                m.d.comb += pushes.eq(1)  # not before, since a unit may free the frame
                m.d.sync += head.eq(reply.payload.low[1:])
                m.next = "idle"
        return m
