"""Which of the hot loops should be the kernels: the outermost that are worth a call."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from demac_runtime.errors import Location

from .. import hosts
from ..analyses.timing import Profile
from ..errors import RefusedError, contained
from ..generation.kernel import Kernel
from ..meta.nodes import Node
from ..platforms import Platform

CPU_CALL_SECONDS = 5e-6
"""About what it costs to hand a loop to sleeping workers and to hear back."""


@dataclass
class Selector:
    """`reasons` say why loops were passed over. `taken` are those that others have decided."""

    profile: Profile
    platform: Platform
    kernel_of: Callable[[Node], Kernel]
    threshold: float
    places: Collection[str]
    is_forced: bool
    taken: Collection[Location]
    reasons: dict[Location, str] = field(default_factory=dict)

    def select(self, loops: list[Node]) -> list[Kernel]:
        found = [kernel for loop in loops if loop.is_outermost for kernel in self._within(loop)]
        # A loop in a function goes with the hot loop that calls it.
        inside = {
            loop.location for k in found for loop in k.labels.values() if loop.location != k.loop.location
        }
        return [kernel for kernel in found if kernel.loop.location not in inside]

    def _within(self, loop: Node) -> list[Kernel]:
        time = self.profile.of(loop)
        if not time.entries or time.seconds < self.threshold * self.profile.seconds:
            return []
        below = [each for each in loop.walk("Loop") if next(each.ancestors("Loop"), None) is loop]
        kernel = self._kernel(loop)
        if kernel and kernel.is_parallel and time.iterations >= time.entries * max(self.platform.cores, 2):
            return [kernel]
        inner = [each for child in below for each in self._within(child)]
        if kernel is None:
            return inner
        # The loops inside may make better kernels, also those in its callees, if they are large enough.
        called = [each for each in kernel.labels.values() if not loop.contains(each) and each.is_outermost]
        others = [
            each for callee in called if callee.function is not loop.function for each in self._large(callee)
        ]
        parts = [self.profile.of(each.loop) for each in (*inner, *others) if each.is_parallel]
        large = sum(part.seconds for part in parts if part.seconds >= 20 * self._call * part.entries)
        if large >= 0.9 * time.seconds > 0:
            self.reasons[loop.location] = "the loops inside it are more parallel"
            return inner
        return [kernel]

    def _large(self, loop: Node) -> list[Kernel]:
        time = self.profile.of(loop)
        kernel = (
            self._kernel(loop)
            if time.entries and time.seconds >= self.threshold * self.profile.seconds
            else None
        )
        return [kernel] if kernel else []

    @property
    def _call(self) -> float:
        return hosts.CALL_SECONDS if self.platform.is_fpga else CPU_CALL_SECONDS

    def _kernel(self, loop: Node) -> Kernel | None:
        time, place = self.profile.of(loop), loop.location
        if not self.is_forced and time.seconds < 2 * self._call * time.entries:
            self.reasons[place] = "each run of it is too short to be worth a call"
            return None
        try:
            with contained(place):
                kernel = self.kernel_of(loop)
        except RefusedError as refusal:
            self.reasons[place] = refusal.reason
            return None
        if any(each.location in self.taken for each in (loop, *kernel.labels.values())):
            self.reasons[place] = "a loop in it has been given a place"
        elif self.platform.is_fpga and kernel.obstacle:
            self.reasons[place] = kernel.obstacle
        elif not kernel.is_parallel and "accelerator" not in self.places:
            self.reasons[place] = "it is not parallel"
        else:
            return kernel
        return None
