"""One way to run some code, and the numbers that the models are given for it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import hosts
from . import scheduling
from .counting import Counts
from .graphs import ParaGraph
from .operations import OPERATIONS

PLACES = ("host", "cores", "accelerator")
SETTINGS, OVERHEADS = len(PLACES) + 12, 11
_CACHE_BYTES = 16 << 10


@dataclass(frozen=True)
class Variant:
    """`threads` are workers, cores or copies. A root that is a parallel loop has `grain` pieces for each.

    With a `grain` of 0 the code is as it was written. `estimate` is the accelerator compiler's, in cycles.
    """

    place: str
    threads: int = 1
    grain: int = 0
    collapsed: bool = False
    resident: bool = False
    estimate: float = 0
    lanes: int = 1


@dataclass(frozen=True, eq=False)
class Case:
    """`bytes_in` and `bytes_out` are those of its sections. `width` is the trips of a loop to collapse."""

    graph: ParaGraph
    counts: Counts
    variant: Variant
    bytes_in: int = 0
    bytes_out: int = 0
    width: int = 1

    @property
    def _trips(self) -> int:
        return self.counts.trips * (self.width if self.variant.collapsed else 1)

    @property
    def pieces(self) -> int:
        return min(self.variant.threads * self.variant.grain, self._trips, 256)

    @cached_property
    def share(self) -> float:
        """Of all the work, that of the busiest thread."""
        variant, counts = self.variant, self.counts
        if variant.grain:
            return scheduling.share(self._trips, variant.threads, self.pieces, counts.costs)
        return max(counts.span, 1 / variant.threads)

    @property
    def weights(self) -> np.ndarray:
        """Of the `Child` edge into each node."""
        return self.counts.runs * self.share

    @cached_property
    def operations(self) -> np.ndarray:
        """The busiest thread's, by `OPERATIONS`."""
        return np.bincount(self.graph.operations, self.weights, len(OPERATIONS))

    @property
    def _spill(self) -> float:
        return min(max(self.bytes_in / _CACHE_BYTES - 1, 0) / 4, 1)

    def overheads(self, *, counted: bool = True) -> np.ndarray:
        """Other things that take time in proportion to their number. `counted` ones use the weights."""
        variant, share = self.variant, self.share if counted else 1 / self.variant.threads
        pieces, is_crowded = self.pieces if counted else variant.threads * variant.grain, share < 0.4
        code = np.count_nonzero(self.graph.operations)
        fixed = [
            1,
            variant.threads > 1,
            pieces,
            pieces / variant.threads * variant.collapsed,
            code,
            variant.collapsed,
        ]
        moved = [size * factor for size in (self.bytes_in, self.bytes_out) for factor in (share, is_crowded)]
        # A column of data that outgrow the cache misses in every row.
        misses = self.operations[OPERATIONS.index("strided load")] * self._spill * counted
        return np.array([*fixed, *moved, misses], np.float64)

    def settings(self, *, counted: bool = True) -> np.ndarray:
        """The variant, in numbers of about unit size."""
        variant, work, sizes = self.variant, self.operations[1:].sum() + 1, (self.bytes_in, self.bytes_out)
        given = [
            *(variant.place == place for place in PLACES),
            *(math.log2(max(each, 1)) / 4 for each in (variant.threads, variant.grain)),
            variant.collapsed,
            math.log2(min(variant.lanes, 8)) / 4,
            (variant.lanes > 1)
            * self._spill,  # lanes read rows that are far apart, which defeats prefetching
            *(_within(math.log2(1 + each) / 8 - 1.5) for each in sizes),
        ]
        weighed = [
            *(math.log2(max(each, 1)) / 4 for each in (self.pieces, 1 / self.share)),
            _within(math.log2(work) / 8 - 2),
            *(math.log2(0.01 + each * self.share / work) / 4 for each in sizes),
        ]
        return np.array([*given, *(each * counted for each in weighed)], np.float64)

    def seconds(self, time: float, megahertz: float) -> float:
        """From a model's `time`, which is in nanoseconds on the host and else in cycles."""
        if self.variant.place == "host":
            return time * 1e-9
        moving = 0 if self.variant.resident else hosts.transfer_seconds(self.bytes_in, self.bytes_out)
        return time / (megahertz * 1e6) + hosts.CALL_SECONDS + moving


def _within(scaled: float) -> float:
    """A run that is longer than any in the data set is corrected as the longest were."""
    return min(scaled, 1.0)
