"""Which of an image's tasks may leave their board, and how a slot names its own."""

from __future__ import annotations

from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.image import Image, Procedure


def is_placed(image: Image) -> bool:
    """Whether the image was compiled so that its slots and refs can leave their node."""
    return any(procedure.side or procedure.node for procedure in image.procedures)


def lendable(image: Image, *, in_cluster: bool) -> list[Procedure]:
    """A cluster knows only board 0, so there, what may lead to a placed invoke stays on that one."""
    staying = {p.name for p in image.procedures if in_cluster and (p.side or p.node)}
    while more := {
        p.name for p in image.procedures if p.name not in staying and staying.intersection(p.invokes)
    }:
        staying |= more
    invoked = {name for procedure in image.procedures for name in procedure.invokes}
    return [p for p in image.procedures if p.stealable and p.name in invoked - staying]


def bitmap_size(image: Image) -> int:
    return ((dict(image.symbols)["codir_code_end"] - GLOBAL) // 128 + 1) * 4


def bitmap(image: Image, procedures: list[Procedure]) -> bytes:
    """A bit for each word of code, which is set at the procedures' start tasks."""
    bits = sum(1 << (address - GLOBAL) // 4 for address in {image.tasks[each.task] for each in procedures})
    return bits.to_bytes(bitmap_size(image), "little")


def tag(board: int) -> int:
    """The low bits of a slot's address, and then the highest of its core's number."""
    return board & 15 | (board & 16) << 26 | (board & 32) << 24


def tag_mask(boards: int) -> int:
    return tag((1 << (boards - 1).bit_length()) - 1)
