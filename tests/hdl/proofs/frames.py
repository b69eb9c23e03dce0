"""No frame is given out twice, and none is lost."""

from itertools import accumulate

from amaranth import Cat, Mux, Signal

from demac_hdl.scheduler.frames import FrameAllocator
from tests.hdl.proofs.prover import Proof
from tests.hdl.proofs.queues import distance


def allocator(bits, most, *, design=FrameAllocator):
    """For every `first` and `size` that the block allows. The solver picks the address that is watched."""
    proof, block = Proof(), design(bits, most=most)
    m, inside, cell, release, past = proof.m, proof.add(block), block.cell, block.release, proof.past
    first, size, watched = (proof.any_constant(bits, name) for name in ("start", "cell_size", "watched"))
    cells = proof.any_constant(range(most + 1), "cells")
    m.d.comb += [block.first.eq(first), block.size.eq(size)]
    proof.assume((cells <= most) & Mux(first == 0, cells == 0, first + cells * size == 1 << bits))

    def among_first(count):
        starts = accumulate([size] * (most - 1), initial=first)
        return Cat((index < count) & (watched == start) for index, start in enumerate(starts)).any()

    is_out, out = Signal(name="is_out"), Signal(range(most + 2), name="out")
    taken, offered = cell.valid & cell.ready, cell.valid & (cell.payload == watched)
    returns = release.valid & (release.payload == watched)
    m.d.sync += [is_out.eq((is_out & ~returns) | (offered & cell.ready)), out.eq(out + taken - release.valid)]
    proof.assume(Mux(returns, is_out, ~release.valid | (out > is_out)))

    proof.claim("a cell that is out is not offered", ~(offered & is_out))
    proof.claim("cells lie side by side in their range", ~offered | among_first(cells))
    proof.claim("an offer is steady", proof.is_steady(cell.valid, cell.ready, cell.payload))
    proof.claim("exhausted means that all are out", ~block.exhausted | past(out == cells))
    lacking = ~cell.valid & (out < cells)
    proof.claim("a free cell is offered", ~(lacking & past(lacking) & past(past(lacking))))
    proof.claim("fresh bounds what has been used", ~is_out | (watched < block.fresh))

    recycled, items = block._recycled, inside.part("recycled").part("items")
    stored, made = distance(recycled._head, recycled._tail), Signal(range(2 * most + 8), name="made")
    m.d.comb += made.eq(out + cell.valid + recycled.output.valid + stored)
    copies = [is_out, offered, recycled.output.valid & (recycled.output.payload == watched)]
    for place in range(items.depth):
        is_used = (place - recycled._head)[: len(stored) - 1] < stored
        copies.append(is_used & (items.word(place) == watched))
    proof.lemma("each cell is in one place", sum(copies) == among_first(made))
    fresh = Mux(first == 0, 1 << bits, first + made * size)
    counted = (out + stored <= most) & (made <= cells) & (is_out <= out)
    proof.lemma(
        "cells are counted", counted & Mux(block._started, block.fresh == fresh, Cat(made, block.fresh) == 0)
    )
    proof.lemma("started", block._started == past(1))

    proof.cover("a released cell is given again", offered & past(past(past(returns))))
    proof.cover("cells run out", block.exhausted & (cells == min(most, 4)) & (size == 3))
    return proof
