"""First-fit allocation from a range of offsets."""

from bisect import insort


class Spans:
    """Sizes are rounded up to whole units, and are at least one."""

    def __init__(self, space: range, unit: int) -> None:
        self._space, self._unit = space, unit
        self._taken: list[tuple[int, int]] = []

    def take(self, size: int) -> int | None:
        start, size = self._space.start, max(self._unit, size + -size % self._unit)
        for taken_start, taken_stop in [*self._taken, (self._space.stop, self._space.stop)]:
            if taken_start - start >= size:
                insort(self._taken, (start, start + size))
                return start
            start = taken_stop
        return None

    def give(self, start: int) -> None:
        self._taken = [taken for taken in self._taken if taken[0] != start]

    @property
    def free(self) -> int:
        return self._space.stop - self._space.start - self.used  # `len` overflows on a 32-bit Python

    @property
    def used(self) -> int:
        return sum(stop - start for start, stop in self._taken)

    @property
    def end(self) -> int:
        """Where the last that is taken stops."""
        return self._taken[-1][1] if self._taken else self._space.start
