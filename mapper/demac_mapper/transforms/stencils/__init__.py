"""`line_buffer` and `window_buffer`: a stencil reads each element of its array from memory once."""

from __future__ import annotations

from ...meta.nodes import Node
from ..support.rewriting import agreed, apply, attempt, whole_number
from .buffering import MAX_BYTES, Buffering
from .matching import stencil_of


def line_buffer(loop: Node, array_name: str, *, width: int | None = None) -> Node:
    """Keeps the rows that a stencil is in, in a local array. `loop` is the one over rows, and it gives that.

    `width` is the room for rows whose length is not a constant. Longer ones run the original code.
    """
    return _buffer(loop, array_name, width, has_window=False)


def window_buffer(loop: Node, array_name: str, *, width: int | None = None) -> Node:
    """As `line_buffer`, and keeps the elements around the centre in a window that shifts along the row."""
    return _buffer(loop, array_name, width, has_window=True)


def _buffer(loop: Node, array_name: str, width: int | None, has_window: bool) -> Node:
    if width is not None:
        whole_number("width", width, MAX_BYTES)
    with attempt(loop, "For") as loop:
        apply(
            loop,
            agreed(loop, lambda each: Buffering(stencil_of(each, array_name), has_window).rewrite(width)),
        )
    return loop.current()
