"""The pool's list of free frames, which is linked through global memory, gives no frame out twice."""

from amaranth import Array, Cat, Mux, Signal

from demac_hdl.layouts import POSTED_STORES
from demac_hdl.scheduler.pool import Pool
from demac_runtime.fpga.addresses import GLOBAL, WINDOW_BITS, WINDOWS
from demac_runtime.fpga.records import MEMORY_STOP, Op
from tests.hdl.proofs.prover import Proof

_TASKS, _FRAMES, _CELL = 0x1000, 0x2000, 48


def free_list(frames, *, design=Pool):
    """Tasks are spilled and stolen meanwhile, and whoever holds a frame writes anything to it.

    A request is judged when it leaves the pool's queue, which keeps order by a proof of its own.
    """
    proof, pool = Proof(), design(1)
    m, inside, space, jobs = proof.m, proof.add(pool), pool.space, pool._jobs.output
    request, reply, answer, job, during = (
        pool.port.request,
        pool.port.reply,
        pool.target.reply,
        jobs.payload,
        inside.during,
    )
    offsets = [_FRAMES + _CELL * index for index in range(frames)]
    made = Signal(range(frames + 2), name="made")
    m.d.sync += made.eq(made + pool.takes_fresh)
    layout = {
        "tasks_start": _TASKS,
        "tasks_end": _TASKS + 16,
        "frames_end": offsets[-1] + _CELL,
        "cell": _CELL,
    }
    m.d.comb += [space[name].eq(value) for name, value in layout.items()]
    m.d.comb += space.frames_next.eq(_FRAMES + _CELL * made)

    def which(address):
        """A bit for each frame."""
        return Cat(address[4:WINDOW_BITS] == offset >> 4 for offset in offsets)

    held, answered = Signal(frames, name="held"), answer.valid & answer.ready
    allocates, frees = (jobs.valid & (job.op == op) for op in (Op.ALLOCATE, Op.FREE))
    given = Mux(answer.valid & allocates & ~answer.payload.error, which(answer.payload.low), 0)
    freed = Mux(frees, which(job.task.pointer), 0)
    with m.If(answered):
        m.d.sync += held.eq(held & ~freed | given)
    proof.assume(~frees | (freed & held).any())

    links = [Signal(32, name=f"link_{index}") for index in range(frames)]
    reading, loaded, message = Signal(name="reading"), Signal(32, name="loaded"), request.payload
    to_memory = request.valid & request.ready & (message.stop == MEMORY_STOP)
    brings = reply.valid & ~reply.payload.to.posted
    m.d.sync += reading.eq((reading & ~brings) | (to_memory & (message.op == Op.LOAD)))
    with m.If(to_memory):
        m.d.sync += loaded.eq(proof.anything(32))
    for link, offset, is_held in zip(links, offsets, held & ~freed, strict=True):
        with m.If(is_held):
            m.d.sync += link.eq(proof.anything(32))
        with m.If(to_memory & (message.address == GLOBAL + offset)):
            m.d.sync += loaded.eq(link)
            with m.If(message.op == Op.STORE):
                m.d.sync += link.eq(message.data)
                proof.claim(f"frame {offset:#x} is not written while it is held", ~is_held)
    proof.assume(~brings | (reading & (reply.payload.low == loaded)))

    with m.If(answer.valid & allocates):
        in_window = answer.payload.low[WINDOW_BITS:] == (WINDOWS >> WINDOW_BITS) + job.sender.stop[:4]
        is_free = (given & ~held).any() & (answer.payload.low[:4] == 0) & in_window
        proof.claim("a frame that is given is free", answer.payload.error | is_free)
        proof.claim("a refusal means that all are held", ~answer.payload.error | held.all())

    # The ghost list has a frame's number plus one in each place, and ends in zeros.
    chain = [Signal(range(frames + 1), name=f"chain_{index}") for index in range(frames)]
    cell_of = Array([0, *(offset >> 4 for offset in offsets)])
    head, second, knows_second = (inside[name] for name in ("head", "second", "knows_second"))
    number = sum(bit * (index + 1) for index, bit in enumerate(freed))
    with m.If(during("link") & ~request.valid & (inside["posted"] != POSTED_STORES)):
        m.d.sync += [place.eq(above) for place, above in zip(chain, [number, *chain], strict=False)]
    with m.If(during("allocate") & knows_second & ~request.valid):
        m.d.sync += [place.eq(below) for place, below in zip(chain, [*chain[1:], 0], strict=True)]

    is_pending = request.valid & (message.stop == MEMORY_STOP)
    to_head = head.any() & (message.address == GLOBAL | head << 4)
    to_stack = message.address[4:] == (GLOBAL + _TASKS) >> 4
    stores, loads = (is_pending & (message.op == op) for op in (Op.STORE, Op.LOAD))
    proof.lemma("stores", ~stores | to_stack | (to_head & knows_second & (message.data == second << 4)))
    proof.lemma("loads", ~loads | during("get task") | (during("get link") & to_head))
    proof.lemma("thieves", ~is_pending | stores | loads)
    proof.lemma("thief", inside["thief"] != MEMORY_STOP)
    proof.assume(pool.victim.thief.payload != MEMORY_STOP)

    has = Mux(during("respond"), held & ~freed | given, held)
    for index, (place, below) in enumerate(zip(chain, [*chain[1:], 0], strict=True)):
        is_linked = Array([0, *(link[4:WINDOW_BITS] for link in links)])[place] == cell_of[below]
        is_linked |= stores & to_head & (index == 0)
        proof.lemma(f"place {index}", (place <= frames) & Mux(place == 0, below == 0, is_linked))
        copies = sum(each == index + 1 for each in chain) + has[index]
        proof.lemma(f"frame {index} is in one place", copies == (index < made))
    proof.lemma(
        "head", (head == cell_of[chain[0]]) & (~knows_second | (head.any() & (second == cell_of[chain[1]])))
    )
    proof.lemma("made", made <= frames)
    proof.lemma("reading", Mux(during("get task", "get link"), Mux(reading, ~request.valid, loads), ~reading))
    with m.If(during("allocate", "ask for link", "get link")):
        offset = Mux(head.any(), head << 4, space.frames_next)
        is_prepared = answer.payload.low == WINDOWS | job.sender.stop[:4] << WINDOW_BITS | offset
        proof.lemma("allocating", allocates & is_prepared & (inside["has_fresh"] == (made < frames)))
    proof.lemma("following", ~during("ask for link", "get link") | (head.any() & ~knows_second))
    proof.lemma(
        "the link is on its way",
        ~(during("get link") & reading) | (loaded[4:WINDOW_BITS] == cell_of[chain[1]]),
    )
    proof.lemma("linking", ~during("link") | frees)
    proof.lemma("pushing", ~during("push pointer", "push start") | (jobs.valid & (job.op == Op.GIFT)))
    proof.lemma("responding", ~during("respond") | jobs.valid)
    top = inside["top"]
    room = Mux(during("push pointer", "push start", "ask for task"), 1, 2)
    proof.lemma("top", Mux(during("start"), top == 0, (top >= _TASKS >> 3) & (top <= (_TASKS >> 3) + room)))
    proof.lemma("states", during(*inside.states))

    proof.cover("a link is followed in memory", during("get link") & brings)
    proof.cover("frames run out", answered & allocates & answer.payload.error)
    return proof
