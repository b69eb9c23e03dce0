"""Each property holds for all time, of the real block, and is broken by wrong variants of it."""

from functools import partial

import pytest

from demac_hdl.control.lite import LiteSlave
from demac_hdl.control.unit import ControlUnit
from demac_hdl.fifo import Fifo
from demac_hdl.links.delivery import PATIENCE, Transmitter
from demac_hdl.links.link import SIZES
from demac_hdl.scheduler.frames import FrameAllocator
from demac_hdl.scheduler.giver import Giver
from demac_hdl.scheduler.ledger import Ledger
from demac_hdl.scheduler.pool import Pool
from demac_hdl.scheduler.queues import TaskQueues
from demac_hdl.scheduler.slots import SlotUnit
from tests.hdl.proofs import delivery, frames, ledger, lite, pool, queues, slots
from tests.hdl.proofs.inside import variant

# Each has its block, and how many cycles its traces may take.
PROOFS = {
    "fifo": (partial(queues.fifo, 8, 32, block=False), Fifo, 12),
    "fifo in block RAM": (partial(queues.fifo, 8, 32, block=True), Fifo, 14),
    "task queues": (partial(queues.task_queues, 4), TaskQueues, 12),
    "giver": (partial(queues.giver, 2), Giver, 12),
    "slot": (slots.slot, SlotUnit, 12),
    "frame": (slots.frame, SlotUnit, 24),
    "allocator": (partial(frames.allocator, 5, 4), FrameAllocator, 14),
    "ledger": (ledger.activity, Ledger, 12),
    "free list": (partial(pool.free_list, 3), Pool, 36),
    "axi": (partial(lite.protocol, 4), LiteSlave, 26),
    "reading": (partial(lite.reading_changes_nothing, 2), ControlUnit, 20),
    "delivery": (partial(delivery.delivery, 2, 2, 1, 1), Transmitter, 44),
    "delivery of a link": (
        partial(delivery.delivery, SIZES.slots, SIZES.words, 2, PATIENCE),
        Transmitter,
        24,
    ),
}

LARGER = {
    "delivery over a long wire": (partial(delivery.delivery, SIZES.slots, SIZES.words, 8, PATIENCE), 56),
    "fifo of 128": (partial(queues.fifo, 128, 4, block=True), 8),
    "task queues of 2": (partial(queues.task_queues, 2), 12),
    "task queues of 256": (partial(queues.task_queues, 256, 2), 8),
    "allocator of 8": (partial(frames.allocator, 7, 8), 14),
    "free list of 6": (partial(pool.free_list, 6), 40),
    "axi with 16 cores": (partial(lite.protocol, 16), 26),
    "reading with 16 cores": (partial(lite.reading_changes_nothing, 16), 20),
    "reading with no scheduler": (partial(lite.reading_changes_nothing, 4, scheduled=False), 20),
}

# The proof, a piece of its block's source, what replaces it, and the claim that then fails.
MISTAKES = [
    ("fifo", "head ^ tail != items.depth", "1", "items leave in order, unchanged"),
    ("fifo in block RAM", "moves & (head != tail))\n", "head != tail)\n", "items leave in order, unchanged"),
    ("task queues", "Mux(self.rob, bottom, top)", "top", "a thief gets the oldest TP"),
    ("task queues", "robs_ready & self.has_ready", "robs_ready & 0", "the flags are exact"),
    ("giver", "found.eq(self.loot.valid)", "found.eq(1)", "a gift is the loot"),
    (
        "slot",
        "(slot.count[-1] | (slot.count == 0))",
        "(slot.count == 0)",
        "a codelet is enabled whenever the rules say",
    ),
    ("slot", "~slot.busy & (", "(", "a codelet is enabled only when the rules say"),
    ("slot", "old_slot.once & old_slot.busy", "0", "no fault is missed"),
    ("frame", "(old_header.done | gave_done) & ", "", "a frame is released only when the rules say"),
    (
        "allocator",
        "recycled.output.ready.eq(~cell.valid)",
        "recycled.output.ready.eq(0)",
        "a cell that is out is not offered",
    ),
    (
        "free list",
        'm.State("allocate"), m.If(~request.valid)',
        'm.State("allocate")',
        "frame 0x2000 is not written while it is held",
    ),
    (
        "free list",
        "head.eq(second), knows_second.eq(0)",
        "knows_second.eq(0)",
        "a frame that is given is free",
    ),
    ("delivery", "known.freed) < sizes.slots", "known.taken) < sizes.slots", "a new packet finds room"),
    ("delivery", "(self.number == queue.written) & ", "", "packets come once, whole and in order"),
    (
        "delivery",
        "released.eq(known.taken)",
        "released.eq(known.taken + 1)",
        "packets come once, whole and in order",
    ),
    ("ledger", "~before[1:].any()", "~before[2:].any()", "a run is active while it has tasks"),
    ("axi", " & ~(axi.arvalid & wrote_last)", "", "a read is taken in bounded time"),
    (
        "reading",
        "m.If(bus.write), m.Switch",
        "m.If(bus.write | (bus.address == 0x54)), m.Switch",
        "registers are alike",
    ),
]


def marks_of(name):
    return [pytest.mark.slow] * (name == "reading")


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in PROOFS])
def test_property_holds(name, tmp_path):
    state, _, reach = PROOFS[name]
    state().prove(tmp_path, reach=reach)


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGER)
def test_property_holds_at_other_sizes(name, tmp_path):
    state, reach = LARGER[name]
    state().prove(tmp_path, reach=reach)


@pytest.mark.parametrize(
    ("name", "right", "wrong", "claim"),
    [pytest.param(*each, id=f"{each[0]}: {each[3]}", marks=marks_of(each[0])) for each in MISTAKES],
)
def test_a_wrong_variant_is_refuted(name, right, wrong, claim, tmp_path):
    state, block, reach = PROOFS[name]

    assert state(design=variant(block, right, wrong)).refutes(claim, tmp_path, reach=reach)


def test_a_true_claim_is_not_refuted(tmp_path):
    assert not queues.fifo(2, 2, block=True).refutes("items leave in order, unchanged", tmp_path, reach=8)


def test_a_wrong_variant_is_not_proved(tmp_path):
    _, right, wrong, _ = MISTAKES[0]

    with pytest.raises(AssertionError, match=r"'step: .*' fails"):
        queues.fifo(4, 2, block=False, design=variant(Fifo, right, wrong)).prove(tmp_path, reach=8)
    assert (tmp_path / "trace.vcd").exists()


def test_assumptions_that_rule_out_a_cover_are_refused(tmp_path):
    proof = queues.fifo(2, 2, block=False)
    proof.assume(0)

    with pytest.raises(AssertionError, match="rule out"):
        proof.prove(tmp_path, reach=8)
