"""Queues lose nothing, duplicate nothing and keep their order."""

from amaranth import Cat, Mux, Signal
from amaranth.lib import wiring

from demac_hdl.fifo import Fifo
from demac_hdl.layouts import TASK
from demac_hdl.scheduler.giver import Giver
from demac_hdl.scheduler.queues import PATIENCE, TaskQueues
from demac_runtime.fpga.records import POOL_STOP, Op
from tests.hdl.proofs.prover import Proof


class Line:
    """An ideal queue, of which only the `level` and one item are kept. The solver picks the item.

    So what is proved of that item is proved of all. `ahead` is the number of older ones.
    """

    def __init__(self, proof, name, most, *, joins, item, oldest_leaves, newest_leaves=0):
        m, item = proof.m, Cat(item)
        self.level, self.ahead = (Signal(range(most + 2), name=f"{name}_{n}") for n in ("level", "ahead"))
        self.watching, self.item = Signal(name=f"{name}_watching"), Signal(len(item), name=f"{name}_item")
        self.is_oldest = self.watching & (self.ahead == 0)
        self.is_newest = self.watching & (self.ahead == self.level - 1)
        staying = self.level - oldest_leaves - newest_leaves
        m.d.sync += [self.level.eq(staying + joins), self.ahead.eq(self.ahead - oldest_leaves)]
        with m.If((self.is_oldest & oldest_leaves) | (self.is_newest & newest_leaves)):
            m.d.sync += self.watching.eq(0)
        with m.If(~self.watching & joins & proof.anything()):
            m.d.sync += [self.watching.eq(1), self.ahead.eq(staying), self.item.eq(item)]
        proof.claim(f"{name}: no more leave than joined", staying >= 0)
        proof.lemma(f"{name}: bounds", (self.level <= most) & (~self.watching | (self.ahead < self.level)))


def distance(head, tail):
    return (tail - head)[: len(head)]


def fifo(depth, width, *, block, design=Fifo):
    proof, queue = Proof(), design(width, depth, block=block)
    m, items, source, sink = proof.m, proof.add(queue).part("items"), queue.input, queue.output
    joins, leaves = source.valid & source.ready, sink.valid & sink.ready
    line = Line(proof, "line", items.depth + block, joins=joins, item=source.payload, oldest_leaves=leaves)

    with m.If(line.is_oldest & sink.valid):
        proof.claim("items leave in order, unchanged", sink.payload == line.item)
    proof.claim("it has room for its depth", source.ready | (line.level >= depth))
    proof.claim("empty is exact", queue.empty == (line.level == 0))
    proof.claim("an offer stays", ~proof.past(sink.valid & ~sink.ready) | sink.valid)
    too_new = proof.past(joins) & block
    proof.claim("an item is offered as soon as can be", sink.valid == (line.level > too_new))

    staged, stored = sink.valid & block, distance(queue._head, queue._tail)
    proof.lemma("level", (line.level == stored + staged) & (stored <= items.depth))
    stored_item = items.word(queue._head + line.ahead - staged)
    with m.If(line.watching & ~(line.is_oldest & staged)):
        proof.lemma("the item is stored", stored_item == line.item)

    if depth <= 8:
        proof.cover("an item leaves a full queue", line.is_oldest & leaves & ~source.ready)
    proof.cover("items pass back to back", line.is_oldest & leaves & proof.past(leaves) & joins)
    return proof


def task_queues(depth, task=TASK, *, design=TaskQueues):
    proof, queues = Proof(), design(depth, task=task)
    inside = proof.add(queues)
    proof.assume(proof.is_steady(queues.rob, queues.robbed))
    tps, ready = _follow(proof, queues, inside, depth)

    taken = queues.next_task.valid & queues.next_task.ready
    proof.cover(
        "a TP is taken from above another", taken & queues._offers_tp & tps.is_newest & queues.several
    )
    proof.cover("a TP is stolen from below another", queues.robbed & tps.is_oldest & queues.several)
    proof.cover("a codelet is stolen", queues.robbed & ready.is_oldest & ~queues.has_tp)
    if depth <= 4:
        proof.cover("both queues are full", queues.urgent & queues.full & ~queues.push.ready)
    return proof


def _follow(proof, queues, inside, depth):
    m, push, offer, loot, past = proof.m, queues.push, queues.next_task, queues.loot, proof.past
    room = min(depth, 16)
    to_ready, has_tp, has_ready = Signal(), Signal(), Signal()
    pushed, taken = push.valid & push.ready, offer.valid & offer.ready
    offers_tp, offers_ready = offer.valid & queues._offers_tp, offer.valid & ~queues._offers_tp
    robs_tp, robs_ready = queues.robbed & has_tp, queues.robbed & ~has_tp & has_ready
    tps = Line(
        proof,
        "tps",
        depth,
        joins=pushed & ~to_ready,
        item=push.payload,
        oldest_leaves=robs_tp,
        newest_leaves=taken & offers_tp,
    )
    leaves = robs_ready | (taken & offers_ready)
    ready = Line(proof, "ready", room, joins=pushed & to_ready, item=push.payload, oldest_leaves=leaves)
    m.d.comb += [
        to_ready.eq(queues.urgent & (ready.level < room)),
        has_tp.eq(tps.level != 0),
        has_ready.eq(ready.level != 0),
    ]

    for name, line, offered, robbed in (
        ("TP", tps, offers_tp & tps.is_newest, robs_tp),
        ("codelet", ready, offers_ready & ready.is_oldest, robs_ready),
    ):
        proof.claim(f"the next {name} is the right one", ~offered | (Cat(offer.payload) == line.item))
        stolen = past(robbed & line.is_oldest)
        proof.claim(f"a thief gets the oldest {name}", ~stolen | (Cat(loot.payload) == past(line.item)))
    proof.claim("loot is what was robbed", loot.valid == past(robs_tp | robs_ready))
    proof.claim("a task is not both offered and robbed", ~(offer.valid & queues.robbed))
    proof.claim("a thief waits at most a cycle", ~past(queues.rob & ~queues.robbed) | queues.robbed)
    flags = Cat(queues.has_tp, queues.has_ready, queues.several, queues.full)
    proof.claim("the flags are exact", flags == Cat(has_tp, has_ready, tps.level > 1, tps.level == depth))
    proof.claim("a full queue takes nothing", ~push.ready | to_ready | (tps.level < depth))
    waited = past(push.valid & ~push.ready & ~to_ready) & ~queues.rob & (tps.level < depth)
    proof.claim("a push waits at most a cycle for room that is there", push.ready | ~(to_ready | waited))
    disturbed = queues.rob | queues.hold | push.valid | taken
    proof.claim("work is offered", offer.valid | ~past((has_tp | has_ready) & ~disturbed))
    proof.claim("hold withdraws the TPs", ~(offers_tp & past(queues.hold)))

    streak = Signal(range(PATIENCE + 1), name="codelets_in_a_row")
    with m.If(taken):
        m.d.sync += streak.eq(Mux(offers_tp, 0, streak + (streak < PATIENCE)))
    tps_turn = past(has_tp & (~has_ready | (streak == PATIENCE)))
    proof.claim("codelets go first, until patience ends", ~offer.valid | (offers_tp == tps_turn))

    tasks, bottom, head = inside.part("tasks"), queues._bottom, queues._head
    proof.lemma("levels", (queues._held == tps.level) & (distance(head, queues._tail) == ready.level))
    proof.lemma("top", (bottom + tps.level - 1)[: len(bottom)] == queues._top)
    proof.lemma("streak", inside["streak"] == streak)
    proof.lemma("offers", Mux(queues._offers_tp, has_tp & ~queues._offers_ready, ~offers_ready | has_ready))
    for name, line, place in (
        ("TP", tps, (bottom + tps.ahead)[: len(bottom)]),
        ("codelet", ready, depth + (head + ready.ahead)[: len(head) - 1]),
    ):
        proof.lemma(f"the {name} is stored", ~line.watching | (tasks.word(place) == line.item))
    return tps, ready


def giver(depth, *, design=Giver):
    """With real queues: what leaves them as loot is sent on, once, to whoever it was taken for."""
    proof, queues, block = Proof(), TaskQueues(depth), design()
    m, inside, request, thief = proof.m, proof.add(block), block.port.request, block.thief
    _follow(proof, queues, proof.add(queues), depth)
    wiring.connect(m, queues.loot, block.loot)
    m.d.comb += [queues.rob.eq(block.rob), block.robbed.eq(queues.robbed), block.full.eq(queues.full)]

    carrying, task, owed, asker, age, at_pool = (
        Signal(),
        Signal(TASK),
        Signal(),
        Signal(5),
        Signal(3),
        Signal(),
    )
    sent, asks, message = request.valid & request.ready, thief.valid & thief.ready, request.payload
    proof.assume(thief.payload != POOL_STOP)
    proof.assume(at_pool | ~block.port.reply.valid)
    m.d.sync += at_pool.eq((at_pool & ~block.port.reply.valid) | (sent & ~owed))
    with m.If(sent):
        m.d.sync += [carrying.eq(0), owed.eq(0)]
    with m.If(queues.loot.valid):
        m.d.sync += [carrying.eq(1), task.eq(queues.loot.payload)]
    m.d.sync += age.eq(age + ~request.valid)
    with m.If(asks):
        m.d.sync += [owed.eq(1), asker.eq(thief.payload), age.eq(1)]

    proof.claim("loot is never overwritten", ~(carrying & queues.loot.valid))
    proof.claim("loot is sent on", ~carrying | request.valid)
    proof.claim("one thief at a time", ~(asks & owed))
    proof.claim("a thief is answered in four cycles", ~owed | request.valid | (age < 4))
    with m.If(request.valid):
        same = (message.address == task.pointer) & (message.data == task.code) & (message.run == task.run)
        proof.claim(
            "a gift is the loot", Mux(carrying, (message.op == Op.GIFT) & same, message.op == Op.NOTHING)
        )
        proof.claim("it goes to the thief, or else the pool", message.stop == Mux(owed, asker, POOL_STOP))
        proof.claim("the pool has one task at a time", owed | ~at_pool)
        proof.claim("only the pool acknowledges", message.sender.posted == owed)

    idle, copies = inside["idle"], inside["copies"]
    proof.lemma("one phase", (idle + block.rob + copies + request.valid == 1) & (copies | ~queues.loot.valid))
    proof.lemma("spilling", inside["spilling"] == at_pool)
    to_asker = (inside["stop"] == asker) & (asker != POOL_STOP) & ~idle
    proof.lemma("stop", Mux(owed, to_asker, idle | ((inside["stop"] == POOL_STOP) & ~at_pool)))
    with m.If(owed):
        proof.lemma("age", Mux(block.rob, (age == 1) | ((age == 2) & queues.robbed), age <= 4))

    proof.cover("a thief gets a task", sent & owed & carrying)
    proof.cover("a thief gets nothing", sent & owed & ~carrying)
    proof.cover("a task is spilled", block.spilled)
    return proof
