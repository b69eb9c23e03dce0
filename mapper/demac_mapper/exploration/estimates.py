"""What a design would take: cycles for one call, and a share of the device."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from demac_compiler.hls.outline import Outline, outline
from demac_compiler.hls.refusal import Refusal
from demac_runtime.accelerators import Footprint, LoopReport, Synthesis
from demac_runtime.errors import SourceError

from ..analyses.resources import Budget
from ..errors import RefusedError
from ..generation.codelets import kernel_file
from ..generation.design import Design
from ..generation.kernel import Kernel
from ..plain.counting import constant
from ..plain.tree import Loop
from .shapes import LABEL, count_of, label_of

_DISPATCH = 110
"""The cycles in which a core starts one more piece."""
_COPYING = 25
"""Those in which it starts and joins one element of a piece's own array."""
_TYPICAL_LENGTH, _UNKNOWN_TRIPS = 256, 16


@dataclass(frozen=True)
class Usage:
    """How a program uses a kernel. `arguments` are the integers of a typical call, by parameter.

    `trips` has each loop's mean iterations for each entry, and `work` its iterations in all, by its label.
    """

    trips: Mapping[str, float] = field(default_factory=dict)
    work: Mapping[str, float] = field(default_factory=dict)
    arguments: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """`cycles` is for one call, and `footprint` for one copy. A `claim` on the budget above 1 is too much."""

    design: Design
    cycles: float
    footprint: Footprint
    claim: float
    loops: tuple[LoopReport, ...]


class Estimator:
    def __init__(self, kernel: Kernel, usage: Usage, budget: Budget, megahertz: int) -> None:
        self._kernel, self._usage, self._budget = kernel, usage, budget
        whole, self._synthesis = kernel.region.body, Synthesis(megahertz)
        assert isinstance(whole, Loop)
        self._count = max(round(usage.trips.get(label_of(whole)) or count_of(whole) or _UNKNOWN_TRIPS), 1)

    def repeats(self, lanes: int) -> bool:
        """Whether a whole group is the best way to do what is left over."""
        return self._kernel.is_repeatable and self._count > lanes and self._count % lanes > 1

    def best(self, design: Design) -> Candidate:
        """With the best number of copies, judging by one that does all the work."""
        whole = self._outline(design)
        groups = math.ceil(self._count / design.lanes)
        most = min(groups, self._budget.free_units) if self._kernel.is_parallel else 1

        def candidate(copies: int) -> Candidate:
            turns = math.ceil((groups - design.repeats) / copies) + design.repeats
            computing = (whole.cycles - whole.overhead) * turns / groups
            # Each copy fetches what they all read, and the last one waits for some of the others' fetching.
            again = (copies - 1) * self._shared if copies > 1 else 0
            return self._candidate(design, whole, copies, max(computing + again / 2, whole.traffic + again))

        found = [candidate(copies) for copies in range(1, max(most, 1) + 1)]
        fitting = [each for each in found if each.claim <= 1] or found[:1]
        fastest = min(each.cycles for each in fitting)
        return next(each for each in fitting if each.cycles <= 1.02 * fastest)

    def exact(self, design: Design, copies: int) -> Candidate:
        """From one of the pieces, each of which fetches what they all read."""
        piece = self._outline(design, copies)
        return self._candidate(
            design, piece, copies, max(piece.cycles - piece.overhead, copies * piece.traffic)
        )

    @cached_property
    def _shared(self) -> int:
        """The cycles for which memory is busy with what every piece reads."""
        whole, half = (self._outline(Design("accelerator"), pieces).traffic for pieces in (1, 2))
        return max(2 * half - whole, 0)

    def _candidate(self, design: Design, made: Outline, copies: int, cycles: float) -> Candidate:
        lengths = (self._kernel.sections[array].extent for array in self._kernel.copied)
        copied = sum(constant(each.length) or _TYPICAL_LENGTH for each in lengths if each)
        cycles += made.overhead + (copies - 1) * (_DISPATCH + _COPYING * copied)
        cycles += 3 * _DISPATCH + self._shared / 2 if design.repeats else 0
        claim = self._budget.claim(made.footprint, copies)
        return Candidate(
            replace(design, copies=copies, pieces=copies), cycles, made.footprint, claim, made.loops
        )

    def _outline(self, design: Design, pieces: int = 1) -> Outline:
        kernel, usage, arguments = self._kernel, self._usage, dict(self._usage.arguments)
        text = kernel_file(kernel, design).text
        if kernel.range is not None:
            size = math.ceil(self._count / design.lanes / pieces) * design.lanes
            if design.repeats:
                size = (math.ceil(self._count // design.lanes / pieces) + 1) * design.lanes
            size = size if design.repeats else min(size, self._count)
            start = constant(kernel.range.counted.start) or 0
            first = start * (kernel.range.start is None) + max(self._count - size, 0) // 2
            with kernel.printer().names.function():
                names = [kernel.printer().names.of(each) for each in kernel.parameters]
            arguments |= dict(
                zip(
                    reversed(names), (first + size, first, start)[: len(kernel.range.variables)], strict=False
                )
            )
        labels = ((number, LABEL.search(line)) for number, line in enumerate(text.split("\n"), 1))
        trips = {
            number: usage.trips[found[1]] for number, found in labels if found and found[1] in usage.trips
        }
        try:
            return outline(text, kernel.piece, arguments, trips, synthesis=self._synthesis)
        except Refusal as refusal:
            raise RefusedError(kernel.loop.location, f"it has {refusal.what}") from None
        except SourceError as error:
            raise RefusedError(kernel.loop.location, str(error).partition("\n")[0]) from None
