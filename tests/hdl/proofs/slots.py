"""A slot enables its codelet, and a frame is released, exactly as the language says.

Each proof watches 16 bytes of memory at an arbitrary address. All other memory reads as anything.
"""

from amaranth import Cat, Mux, Signal, signed

from demac_hdl.layouts import END_FLAGS, HEADER, SLOT_STATE, TASK, pack
from demac_hdl.scheduler.slots import SlotUnit, Step
from demac_runtime.faults import Fault
from demac_runtime.fpga.addresses import CLEANUP_VECTOR
from demac_runtime.fpga.records import Op
from tests.hdl.proofs.prover import Proof

COUNTING = (Op.SIGNAL, Op.ADJUST, Op.REARM)
QUEUEING = (Op.INVOKE, Op.LAUNCH, Op.RESUME, Op.GIFT)
COMMANDS = (*COUNTING, *QUEUEING, Op.END, Op.FREE, Op.RETIRE, Op.NOTHING, Op.ADOPT)
LONGEST = 11

_ENABLING = [Step.GET_COUNT, Step.SET_COUNT, Step.ASK_CODE, Step.GET_CODE, Step.ENABLE, Step.ASK_FRAME]
_ENABLING += [Step.GET_FRAME, Step.ASK_HEADER, Step.GET_HEADER, Step.SET_HEADER]


class Surroundings:
    """A slot unit that is sent any commands, with memory and queues that take any time."""

    def __init__(self, proof, design):
        self.proof, self.unit = proof, design()
        m, unit, self.inside = proof.m, self.unit, proof.add(self.unit)
        self.command, self.op = unit.command.payload, unit.command.payload.op
        access, answer = unit.memory.access, unit.memory.word
        self.watched, self.word = proof.any_constant(28, "watched"), Signal(32, name="watched_word")
        self.is_for_watched = unit.command.valid & (self.command.address[4:] == self.watched)
        self.counts, self.accesses = self.op.matches(*COUNTING), access.valid & access.ready
        self.hits = access.payload.address[4:] == self.watched

        self.reading, self.asked = Signal(name="reading"), Signal(32, name="asked")
        with m.If(answer.valid):
            m.d.sync += self.reading.eq(0)
        with m.If(self.accesses & ~access.payload.write):
            m.d.sync += [self.reading.eq(1), self.asked.eq(access.payload.address)]
        with m.If(self.accesses & access.payload.write & (access.payload.address == self.watched << 4)):
            m.d.sync += self.word.eq(access.payload.data)
        self.queued = self.until_complete(unit.task.valid & unit.task.ready, "queued")
        self.has_queued = self.queued | (unit.task.valid & unit.task.ready)

        proof.assume(proof.is_steady(unit.command.valid, unit.command.ready, self.command))
        proof.assume(self.op.matches(*COMMANDS))
        proof.assume(self.reading | ~answer.valid)
        proof.assume(~self.answers(0) | (answer.payload == self.word))
        # Slots and frames do not overlap, which is all that is asked of a slot's pointer to its frame.
        self.names_frame = answer.valid & (self.asked[:4] == 8)
        self._state_handshakes()
        self._state_progress()

    def answers(self, offset):
        return self.unit.memory.word.valid & (self.asked == self.watched << 4 | offset)

    def during(self, *steps):
        return self.unit._step.matches(*steps)

    def until_complete(self, event, name):
        """Whether an event has happened during the present command."""
        seen = Signal(name=name)
        self.proof.m.d.sync += seen.eq((seen | event) & ~self.unit.command.ready)
        return seen

    def _state_handshakes(self):
        proof, unit, op, during, inside = self.proof, self.unit, self.op, self.during, self.inside
        m, access, task, event = proof.m, unit.memory.access, unit.task, unit.event
        proof.claim("one read at a time", ~(self.reading & access.valid))
        proof.claim(
            "only a command has effects",
            unit.command.valid | ~Cat(unit.command.ready, task.valid, access.valid).any(),
        )
        proof.claim("a command queues at most one task", ~(self.queued & task.valid))
        own = (task.payload.pointer == self.command.address) & (task.payload.run == self.command.run)
        proof.claim("a task is its command's", ~task.valid | own)
        proof.claim("events are two cycles apart", ~(event.valid & proof.past(event.valid)))

        held = proof.past(unit.command.valid & ~unit.command.ready)
        proof.lemma("a command is held", during(Step.IDLE) | held)
        proof.lemma(
            "reading", self.reading == during(Step.GET_COUNT, Step.GET_CODE, Step.GET_FRAME, Step.GET_HEADER)
        )
        proof.lemma("fault", unit.fault.any() == during(Step.FAULT))
        shared = during(Step.ENABLE, Step.GET_HEADER, Step.SET_HEADER, Step.FAULT)
        is_end = op == Op.END
        with m.If(during(Step.IDLE)):
            proof.lemma("idle", ~self.queued)
        with m.Elif(self.counts):
            late = during(*_ENABLING[_ENABLING.index(Step.ASK_FRAME) :])
            proof.lemma("steps of counting", during(*_ENABLING, Step.FAULT) & (self.queued == late))
        with m.Elif(is_end):
            proof.lemma(
                "steps of ending",
                (shared | during(Step.FREE, Step.FINISH)) & (self.queued == during(Step.FINISH)),
            )
        with m.Else():
            steps = Mux(op == Op.FREE, during(Step.FREE), during(Step.FINISH))
            steps = Mux(op == Op.INVOKE, during(Step.OPEN_FRAME, Step.NAME_FRAME), steps)
            proof.lemma("other steps", steps & (self.queued == op.matches(*QUEUEING)))

        on_frame = self.counts & during(Step.ASK_HEADER, Step.GET_HEADER, Step.SET_HEADER)
        first = during(Step.GET_COUNT, Step.SET_COUNT)
        steering = Cat(inside[name] for name in ("adds_data", "subtracts_one", "adds_one"))
        with m.If(~during(Step.IDLE, Step.SET_COUNT, Step.FAULT)):
            right = Cat(first & (op != Op.SIGNAL), is_end | (first & (op == Op.SIGNAL)), on_frame)
            proof.lemma("steering", steering == right)
        proof.lemma("on the frame", inside["on_frame"] == on_frame)
        proof.lemma("not yet adding one", ~(during(Step.SET_COUNT) & inside["adds_one"]))
        offset = Mux(during(Step.GET_CODE), 4, Mux(during(Step.GET_FRAME), 8, 0))
        place = Mux(on_frame, unit._frame, self.command.address[4:])
        proof.lemma("asked", ~self.reading | (self.asked == place << 4 | offset))

    def _state_progress(self):
        proof, unit, access = self.proof, self.unit, self.unit.memory.access
        waits = Cat(
            access.valid & ~access.ready,
            unit.task.valid & ~unit.task.ready,
            self.reading & ~unit.memory.word.valid,
            unit.fault.any() & ~unit.dismiss,
        )
        spent = Signal(range(LONGEST + 1), name="spent")
        proof.m.d.sync += spent.eq(Mux(unit.command.ready, 0, spent + (unit.command.valid & ~waits.any())))
        proof.claim("a command takes at most 11 cycles, waits aside", spent < LONGEST)
        most = {step: index + 1 for index, step in enumerate(_ENABLING)}
        most |= {
            Step.IDLE: 0,
            Step.OPEN_FRAME: 1,
            Step.NAME_FRAME: 2,
            Step.FREE: 2,
            Step.FAULT: 2,
            Step.FINISH: 3,
        }
        for step, cycles in most.items():
            with proof.m.If(self.during(step)):
                early = 1 if step is Step.GET_HEADER else min(cycles, 2)
                proof.lemma(
                    f"cycles before {step.name}",
                    spent <= Mux(self.op == Op.END, 3 if step is Step.FINISH else early, cycles),
                )


def slot(*, design=SlotUnit):
    """Rules 1, 3 and 4. A codelet is `busy` from when it is enabled until its firing ends with a REARM."""
    proof = Proof()
    world = Surroundings(proof, design)
    m, unit, command, op, during = proof.m, world.unit, world.command, world.op, world.during
    count, busy, once = Signal(signed(30), name="count"), Signal(name="busy"), Signal(name="once")
    code, mine, answer = proof.any_constant(32, "code"), world.is_for_watched & world.counts, unit.memory.word

    amount, rearms = Mux(op == Op.SIGNAL, -1, command.data.as_signed()), op == Op.REARM
    total = (count + amount[:30].as_signed()).as_signed()
    overruns, is_out_of_range = once & busy, (total < -(2**29)) | (total >= 2**29)
    fault = Mux(overruns, Fault.SLOT_OVERRUN, Mux(is_out_of_range, Fault.BAD_COUNT, Fault.NONE))
    still_busy = busy & ~rearms
    enables = (fault == Fault.NONE) & ~still_busy & (total <= 0)

    with m.If(mine & unit.command.ready & (fault == Fault.NONE)):
        m.d.sync += [count.eq(total), busy.eq(still_busy | enables)]
    with m.If(~mine & proof.anything()):
        opened = proof.anything(SLOT_STATE)  # by the start task of a new instance
        m.d.sync += [
            count.eq(opened.count),
            once.eq(opened.once),
            busy.eq(opened.busy),
            world.word.eq(opened),
        ]

    proof.assume(~mine | (amount == amount[:30].as_signed()))
    proof.assume(~(mine & rearms) | (busy & ~once))
    proof.assume(~world.answers(4) | (answer.payload == code))
    proof.assume(~(world.is_for_watched & op.matches(Op.INVOKE, Op.END, Op.FREE)))
    proof.assume(~world.names_frame | (answer.payload[4:] != world.watched))

    with m.If(mine):
        with m.If(unit.task.valid):
            proof.claim("a codelet is enabled only when the rules say", enables)
            proof.claim("the task is that codelet", unit.urgent & (unit.task.payload.code == code[:24]))
        proof.claim("no fault is false", ~unit.fault.any() | (unit.fault == fault))
        with m.If(unit.command.ready):
            proof.claim("a codelet is enabled whenever the rules say", world.has_queued == enables)
            proof.claim("no fault is missed", unit.fault == fault)
            proof.claim(
                "the run gains a task if so", (unit.event.valid == enables) & ~unit.event.payload.ended
            )
    before = pack(SLOT_STATE, count=count, once=once, busy=busy)
    proof.claim("between commands the slot holds the count", mine | (world.word == before))

    on_frame = world.counts & during(Step.ASK_HEADER, Step.GET_HEADER, Step.SET_HEADER)
    proof.lemma("the frame is elsewhere", ~on_frame | (unit._frame != world.watched))
    with m.If(mine):
        after = pack(SLOT_STATE, count=total, once=once, busy=still_busy)
        with m.If(during(Step.IDLE, Step.GET_COUNT, Step.SET_COUNT, Step.FAULT)):
            proof.lemma("not yet written", world.word == before)
        with m.Else():
            proof.lemma("written", enables & (world.word == after | 1))
        proof.lemma("new count", ~during(Step.SET_COUNT) | ((unit._word == after) & (fault == Fault.NONE)))
        proof.lemma("code", ~during(Step.ENABLE) | (unit._word == code))

    with m.If(mine & unit.command.ready):
        proof.cover("a signal enables the codelet", enables & (op == Op.SIGNAL) & (count == 1))
        proof.cover("a signal arrives during a firing", still_busy & ~once)
        proof.cover("an overrun", overruns)
        proof.cover("a count out of range", unit.fault == Fault.BAD_COUNT)
    proof.cover("a firing's end enables the next", mine & rearms & unit.task.valid)
    return proof


def frame(*, design=SlotUnit):
    """Ending. A frame with an extension is released by a cleanup task, which takes the last one's place."""
    proof = Proof()
    world = Surroundings(proof, design)
    m, unit, op, during = proof.m, world.unit, world.op, world.during
    access, answer, event = unit.memory.access, unit.memory.word, unit.event
    live, done, tasks = Signal(name="live"), Signal(name="done"), Signal(30, name="tasks")
    flags = END_FLAGS(world.command.address[: END_FLAGS.size])
    invokes, ends, frees = (world.is_for_watched & (op == each) for each in (Op.INVOKE, Op.END, Op.FREE))
    is_named = world.names_frame & (answer.payload[4:] == world.watched)
    joins = world.until_complete(is_named, "joins")
    found_frame = world.until_complete(world.names_frame, "found_frame")

    twice = ends & done & flags.gave_done
    last = ends & ~twice & (done | flags.gave_done) & (tasks == 1)
    releases, cleans = frees | (last & ~flags.extended), last & flags.extended
    cleaning = Signal(name="cleaning")
    with m.If(unit.command.ready):
        with m.If(invokes):
            m.d.sync += [live.eq(1), done.eq(0), tasks.eq(1), cleaning.eq(0)]
        with m.Elif(releases):
            m.d.sync += live.eq(0)
        with m.Elif(cleans):
            m.d.sync += cleaning.eq(1)
        with m.Elif(ends & ~twice):
            m.d.sync += [tasks.eq(tasks - 1), done.eq(done | flags.gave_done)]
        with m.Elif(joins):
            m.d.sync += tasks.eq(tasks + 1)

    is_usable = live & ~cleaning
    proof.assume(~(world.is_for_watched & world.counts))
    proof.assume(~invokes | ~live)
    proof.assume(~frees | live)
    proof.assume(~ends | (is_usable & (tasks != 0)))
    proof.assume(~is_named | (is_usable & ~tasks.all()))

    freeing = access.valid & access.payload.frees & world.hits
    proof.claim("a frame is released only when the rules say", ~freeing | releases)
    proof.claim("and only once", ~(freeing & access.ready) | unit.command.ready)
    with m.If(ends):
        cleanup = pack(TASK, pointer=world.command.address, code=CLEANUP_VECTOR, run=world.command.run)
        proof.claim(
            "a cleanup task is due", ~unit.task.valid | (cleans & (Cat(unit.task.payload) == cleanup))
        )
        proof.claim(
            "done twice is the only fault", ~unit.fault.any() | (twice & (unit.fault == Fault.DONE_TWICE))
        )
    with m.If(unit.command.ready):
        proof.claim("a frame is released whenever the rules say", (freeing & access.ready) == releases)
        proof.claim("a due cleanup task is queued", ~cleans | world.has_queued)
        proof.claim("done twice is a fault", ~twice | unit.fault.any())
        proof.claim("an enabled codelet joins its frame", ~(world.counts & world.has_queued) | found_frame)
        gains = op.matches(Op.INVOKE, Op.LAUNCH, Op.ADOPT) | (world.counts & world.has_queued)
        loses = op.matches(Op.FREE, Op.RETIRE) | ((op == Op.END) & ~world.has_queued)
        proof.claim(
            "events count a run's tasks",
            (event.valid == gains | loses) & (~event.valid | (event.payload.ended == loses)),
        )

    header = pack(HEADER, live=1, done=done, tasks=tasks)
    proof.claim("a live frame's header is right", ~live | (world.word == header))
    on_frame = world.counts & during(Step.ASK_HEADER, Step.GET_HEADER, Step.SET_HEADER)
    proof.lemma("joins", (found_frame == on_frame) & (joins == (on_frame & (unit._frame == world.watched))))
    proof.lemma("may join", ~joins | (is_usable & ~tasks.all()))
    proof.lemma("opening", ~during(Step.OPEN_FRAME) | (unit._word == 0))
    proof.lemma(
        "opened", ~(invokes & during(Step.NAME_FRAME)) | (world.word == pack(HEADER, live=1, tasks=1))
    )
    with m.If(during(Step.SET_HEADER) & (ends | joins)):
        changed = pack(HEADER, live=1, done=done, tasks=Mux(ends, tasks - 1, tasks + 1))
        proof.lemma("new header", (unit._word == changed) & ~last & ~twice)
    with m.If(ends):
        proof.lemma("freeing", ~during(Step.FREE) | releases)
        proof.lemma("cleaning", ~during(Step.ENABLE, Step.FINISH) | (cleans & (unit._word == 0)))

    with m.If(unit.command.ready):
        proof.cover("a release", ends & releases)
        proof.cover("a cleanup", frees & cleaning)
        proof.cover("a task ends before done", ends & (tasks == 1) & ~last)
        proof.cover("done comes while a codelet runs", ends & flags.gave_done & (tasks == 2))
        proof.cover("done twice", twice)
    return proof
