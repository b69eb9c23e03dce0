"""One way to run a kernel."""

from __future__ import annotations

from dataclasses import dataclass

MAX_PIECES = {"cores": 256, "accelerator": 64}


@dataclass(frozen=True)
class Design:
    """A parallel kernel's iterations are cut into `pieces`, for each core or in all for accelerators.

    `text` is the kernel's, after `steps`, which are phrases for the report. It keeps the function's name and
    parameters, and stays within its sections. Each piece but the last has a multiple of `lanes` iterations.
    One that `repeats` fills up the last group with iterations that have already run. If it is
    `collapsed`, which is for the cores, the iterations are those of the two outer loops together.
    """

    place: str
    pieces: int = 1
    copies: int = 1
    text: str | None = None
    steps: tuple[str, ...] = ()
    lanes: int = 1
    repeats: bool = False
    collapsed: bool = False

    def __str__(self) -> str:
        counts = [f"{self.copies} copies"] * (self.copies > 1)
        each = " for each core" * (self.place == "cores")
        counts += [f"{self.pieces} pieces{each}"] * (self.pieces > 1 and self.pieces != self.copies)
        return ", ".join([self.place, *counts, *["collapsed"] * self.collapsed, *self.steps])
