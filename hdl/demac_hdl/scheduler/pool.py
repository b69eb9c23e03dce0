"""The pool: the tasks and frames that do not fit on chip."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL, GLOBAL_BITS, SCRATCHPAD_BITS, WINDOW_BITS, WINDOWS
from demac_runtime.fpga.records import MEMORY_STOP, POOL_STOP, Op

from ..fifo import Fifo
from ..layouts import (
    OP_BITS,
    PORT,
    POSTED_STORES,
    REPLY,
    SENDER,
    START,
    STOP_BITS,
    TARGET,
    TASK,
    pack,
)
from ..selection import pick
from .frame_memory import POSTED_WRITES
from .frames import CELL_ALIGNMENT_BITS
from .matchmaker import VICTIM

SPACE = data.StructLayout(
    {
        "tasks_start": GLOBAL_BITS,
        "tasks_end": GLOBAL_BITS,
        "frames_next": GLOBAL_BITS,
        "frames_end": GLOBAL_BITS,
        "cell": SCRATCHPAD_BITS,
    }
)
"""The pool's parts of global memory. Whoever holds `frames_next` adds `cell` to it on `takes_fresh`."""

_JOB = data.StructLayout({"task": TASK, "op": OP_BITS, "sender": SENDER})
_CELL_BITS = WINDOW_BITS - CELL_ALIGNMENT_BITS


class Pool(wiring.Component):
    """Keeps a stack of spilled tasks and a list of free frames in global memory, for all slices.

    A GIFT is pushed, and a thief gets the newest task, so one core runs tasks in the order of one long deque.
    A task that finds the stack full is lost, and sets `overflow`. ALLOCATE answers with a frame in the
    asker's window, or an error if none is left; FREE takes one back. Other requests are answered with an
    error once all earlier writes are ordered. Requests are served one at a time. Giving a task reads memory,
    and so does an ALLOCATE of a used frame, unless a FREE came just before it.
    """

    def __init__(self, cores: int) -> None:
        # Each tile's core and giver wait for one answer, and its slot unit posts.
        self._jobs = Fifo(_JOB, (2 + POSTED_WRITES) * cores + 1, block=True)
        super().__init__(
            {
                "target": Out(TARGET),
                "port": Out(PORT),
                "victim": Out(VICTIM),
                "space": In(SPACE),
                "takes_fresh": Out(1),
                "overflow": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.jobs = jobs = self._jobs
        arriving, job, space = self.target.request.payload, jobs.output.payload, self.space
        request, reply, answer = self.port.request, self.port.reply, self.target.reply
        task = pack(TASK, pointer=arriving.address, code=arriving.data, run=arriving.run)
        m.d.comb += [
            jobs.input.valid.eq(self.target.request.valid),
            jobs.input.payload.eq(pack(_JOB, task=task, op=arriving.op, sender=arriving.sender)),
        ]

        top = Signal(GLOBAL_BITS - 3)
        thief, loot = Signal(STOP_BITS, name="thief"), Signal(TASK, name="loot", reset_less=True)
        has_fresh, is_full, has_thief = (Signal(name=name) for name in ("has_fresh", "is_full", "has_thief"))
        # The list of free frames is linked through their first words. Offset 0 is code, so it ends the list.
        head, second = (Signal(_CELL_BITS, name=name) for name in ("head", "second"))
        knows_second = Signal()
        posted = Signal(range(POSTED_STORES + 1))
        has_credit, answered = posted != POSTED_STORES, reply.valid & ~reply.payload.to.posted
        posts = request.valid & request.ready & (request.payload.op == Op.STORE)
        m.d.sync += [
            has_fresh.eq(space.frames_next[CELL_ALIGNMENT_BITS:] < space.frames_end[CELL_ALIGNMENT_BITS:]),
            is_full.eq(top == space.tasks_end[3:]),
            posted.eq(posted + posts - (reply.valid & reply.payload.to.posted)),
            self.victim.offering.eq(top != space.tasks_start[3:]),
        ]
        m.d.comb += self.victim.thief.ready.eq(~has_thief)
        with m.If(self.victim.thief.valid & ~has_thief):
            m.d.sync += [has_thief.eq(1), thief.eq(self.victim.thief.payload)]

        freed, second_word = job.task.pointer[CELL_ALIGNMENT_BITS:WINDOW_BITS], Signal()
        addresses = {
            "top": GLOBAL | top << 3 | second_word << 2,
            "loot": loot.pointer,
            "freed": GLOBAL | freed << CELL_ALIGNMENT_BITS,
            "head": GLOBAL | head << CELL_ALIGNMENT_BITS,
        }
        words = {
            "pointer": job.task.pointer,
            "start": pack(START, code=job.task.code, run=job.task.run),
            "loot": loot.code,
            "head": head << CELL_ALIGNMENT_BITS,
        }
        which_address, which_word = Signal(range(len(addresses))), Signal(range(len(words)))
        with m.If(~request.valid):
            m.d.sync += [
                request.payload.address.eq(pick(which_address, list(addresses.values()))),
                request.payload.data.eq(pick(which_word, list(words.values()))),
                request.payload.run.eq(loot.run),
                request.payload.mask.eq(0b1111),
            ]
        with m.Elif(request.ready):
            m.d.sync += request.valid.eq(0)

        def send(op: Op, address: str, word: str = "pointer", *, stop: Any = MEMORY_STOP) -> Any:
            m.d.comb += which_address.eq(list(addresses).index(address))
            m.d.comb += which_word.eq(list(words).index(word))
            with m.If(~request.valid):
                m.d.sync += [
                    request.valid.eq(has_credit),
                    request.payload.op.eq(op),
                    request.payload.stop.eq(stop),
                    request.payload.sender.eq(pack(SENDER, stop=POOL_STOP, posted=op != Op.LOAD)),
                ]
            return has_credit & ~request.valid

        def move_top(step: Any) -> None:
            m.d.comb += [moves.eq(1), change.eq(step)]

        moves, change = Signal(), Signal.like(top)
        with m.If(moves):
            m.d.sync += top.eq(top + change)

        def respond(*, error: Any = 0) -> None:
            m.d.sync += answer.payload.error.eq(error)
            m.next = "respond"

        cell = Mux(head.any(), head, space.frames_next[CELL_ALIGNMENT_BITS:WINDOW_BITS])
        frame = WINDOWS | job.sender.stop[:4] << WINDOW_BITS | cell << CELL_ALIGNMENT_BITS
        with m.FSM(init="start"):
            with m.State("start"):
                move_top(space.tasks_start[3:])
                m.d.sync += self.victim.offering.eq(0)
                m.next = "idle"
            with m.State("idle"):
                with m.If(has_thief & self.victim.offering):
                    move_top(-1)
                    m.next = "ask for task"
                with m.Elif(has_thief):
                    m.next = "give nothing"
                with m.Elif(jobs.output.valid):
                    m.d.sync += answer.payload.eq(pack(REPLY, low=frame, to=job.sender))
                    with m.Switch(job.op):
                        with m.Case(Op.GIFT):
                            with m.If(is_full):
                                m.d.sync += self.overflow.eq(1)
                                respond(error=1)
                            with m.Else():
                                m.next = "push pointer"
                        with m.Case(Op.FREE):
                            m.next = "link"
                        with m.Case(Op.ALLOCATE):
                            m.next = "allocate"
                        with m.Default(), m.If((posted == 0) & ~request.valid):
                            respond(error=1)
            with m.State("respond"):
                m.d.comb += [answer.valid.eq(1), jobs.output.ready.eq(answer.ready)]
                with m.If(answer.ready):
                    m.next = "idle"

            with m.State("push pointer"), m.If(send(Op.STORE, "top", "pointer")):
                m.next = "push start"
            with m.State("push start"):
                m.d.comb += second_word.eq(1)
                with m.If(send(Op.STORE, "top", "start")):
                    move_top(1)
                    respond()
            with m.State("ask for task"), m.If(send(Op.LOAD, "top")):
                m.next = "get task"
            with m.State("get task"), m.If(answered):
                m.d.sync += loot.eq(Cat(reply.payload.low, reply.payload.high))
                m.next = "give task"
            for name, op in (("give task", Op.GIFT), ("give nothing", Op.NOTHING)):
                with m.State(name), m.If(send(op, "loot", "loot", stop=thief)):
                    m.d.sync += has_thief.eq(0)
                    m.next = "idle"

            with m.State("link"):
                with m.If(send(Op.STORE, "freed", "head")):
                    m.d.sync += [head.eq(freed), second.eq(head), knows_second.eq(1)]
                    respond()
            # A frame's link must be on its way before the frame is, or it could overwrite the new header.
            with m.State("allocate"), m.If(~request.valid):
                with m.If(~head.any()):
                    m.d.comb += self.takes_fresh.eq(has_fresh)
                    respond(error=~has_fresh)
                with m.Elif(knows_second):
                    m.d.sync += [head.eq(second), knows_second.eq(0)]
                    respond()
                with m.Else():
                    m.next = "ask for link"
            with m.State("ask for link"), m.If(send(Op.LOAD, "head")):
                m.next = "get link"
            with m.State("get link"), m.If(answered):
                m.d.sync += [second.eq(reply.payload.low[CELL_ALIGNMENT_BITS:]), knows_second.eq(1)]
                m.next = "allocate"
        return m
