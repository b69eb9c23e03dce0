"""A run is active exactly while it has tasks, however many."""

from amaranth import Mux, Signal

from demac_hdl.scheduler.ledger import Ledger
from demac_runtime.fpga.records import RUNS
from tests.hdl.proofs.prover import Proof


def activity(*, design=Ledger):
    """The solver picks the run that is watched."""
    proof, block = Proof(), design()
    inside, event, past = proof.add(block), block.event, proof.past
    run = proof.any_constant(range(RUNS), "run")
    stored = inside.part("unfinished").word(run)
    tasks, counts = Signal(len(stored), name="tasks"), event.valid & (event.payload.run == run)
    with proof.m.If(counts):
        proof.m.d.sync += tasks.eq(Mux(event.payload.ended, tasks - 1, tasks + 1))
    had_event = past(event.valid)
    proof.assume(~(event.valid & had_event))
    proof.assume(~counts | Mux(event.payload.ended, tasks != 0, ~tasks.all()))

    active = block.active.bit_select(run, 1)
    proof.claim("a run is active while it has tasks", active == (past(tasks) != 0))
    proof.lemma("the count is stored", ~active | (stored == past(tasks)))
    proof.lemma("only an event is written", inside["write__en"] == had_event)
    proof.cover("a run of two tasks ends", ~active & past(past(past(past(tasks == 2)))))
    return proof
