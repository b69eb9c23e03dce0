"""TO-9: consecutive loops become the stages of one accelerator, with channels between them."""

from __future__ import annotations

from itertools import pairwise

from demac_runtime.errors import RequestError

from ..errors import RefusedError
from ..meta.nodes import Node


def channels(*loops: Node) -> Node:
    """Wraps them in a `do ... while (0)`, which is the loop to place. On a processor it changes nothing."""
    from ..generation.stages import MARK

    if len(loops) < 2 or not all(isinstance(each, Node) and each.is_a("Loop") for each in loops):
        raise RequestError("`channels` takes two loops or more")
    project = loops[0].project
    with project.transaction():
        first, *_, last = loops = tuple(loop.current() for loop in loops)
        siblings = first.parent.children if first.parent and first.parent.kind == "Block" else []
        for before, after in pairwise(loops):
            if (before, after) not in pairwise(siblings):
                raise RefusedError(
                    after.location, f"this loop does not directly follow that of line {before.line}"
                )
        holder = first.parent
        assert holder is not None
        first.instrument("before", f"do {MARK} {{")
        last.instrument("after", "} while (0);")
        project.commit()
        chain = holder.current().children[siblings.index(first)]
        _check(chain)
    return chain


def _check(chain: Node) -> None:
    from demac_compiler.hls.outline import outline
    from demac_compiler.hls.refusal import Refusal

    from ..generation.codelets import kernel_file
    from ..generation.design import Design
    from ..generation.kernel import kernel_of

    kernel = kernel_of(chain, specialise=True)
    try:
        made = outline(kernel_file(kernel, Design("accelerator")).text, kernel.piece)
    except Refusal as refusal:
        raise RefusedError(chain.location, f"it cannot be an accelerator: it has {refusal.what}") from None
    if not made.joined:
        reason = next(iter(made.waits), "no loop reads an array that an earlier one writes")
        raise RefusedError(chain.location, f"there can be no channel: {reason}")
