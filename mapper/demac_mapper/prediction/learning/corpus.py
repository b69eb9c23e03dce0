"""The kernels that the data set is measured on. Each file in `corpus/` is a family."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ...generation.collapsing import inner_loop
from ...generation.kernel import Kernel, kernel_of
from ...meta.nodes import Node
from ...meta.project import Project
from ..counting import Counts, count
from ..graphs import ParaGraph, paragraph
from ..operations import OPERATIONS
from ..reading import as_plain_c

FOLDER = Path(__file__).parents[1] / "corpus"

Sizes = tuple[tuple[str, int], ...]

ROUGH_CYCLES = {"none": 0, "address": 0.2, "divide": 20, "float divide": 15, "invoke": 20}
ROUGH_CYCLES |= {
    "double add": 60,
    "double multiply": 80,
    "double divide": 200,
    "mathematics": 150,
    "double mathematics": 2000,
}


@dataclass(frozen=True, eq=False)
class Subject:
    """A function that is one loop, or else a threaded procedure."""

    family: str
    function: Node

    @property
    def name(self) -> str:
        return self.function.name

    @cached_property
    def kernel(self) -> Kernel | None:
        return None if self.function.pragmas else kernel_of(self.function.body.children[0], name=self.name)

    @cached_property
    def graph(self) -> ParaGraph:
        return paragraph(self.kernel.loop if self.kernel else self.function)

    @cached_property
    def inner(self) -> Node | None:
        """The loop that its own can be collapsed with."""
        found = inner_loop(self.kernel) if self.kernel else None
        return found.origin if found else None

    @cache  # noqa: B019 (subjects last as long as the process)
    def counts(self, sizes: Sizes) -> Counts:
        given: Mapping[str, int] = dict(sizes)
        return count(self.graph, {each: given.get(each.name) for each in self.function.parameters})

    def width(self, sizes: Sizes) -> int:
        runs = dict(zip(self.graph.nodes, self.counts(sizes).runs, strict=True))
        return round(runs[self.inner.body] / (runs[self.inner] or 1)) if self.inner else 1

    def sizes(self, cycles: float, seed: int) -> Sizes:
        """Some of a random shape, at which one core is roughly that long busy."""
        rng = random.Random(f"{self.name} {seed}")
        names = [each.name for each in self.function.parameters if each.name in ("n", "m", "k")]
        powers = [rng.uniform(0.35, 1) for _ in names]
        costs = [ROUGH_CYCLES.get(each, 2) for each in OPERATIONS]

        def at(scale: float) -> Sizes:
            return tuple(
                (name, max(3, round(math.exp(scale * p)))) for name, p in zip(names, powers, strict=True)
            )

        def is_enough(scale: float) -> bool:
            runs = self.counts(at(scale)).runs
            return (
                sum(times * costs[kind] for times, kind in zip(runs, self.graph.operations, strict=True))
                >= cycles
            )

        high = next(scale for scale in range(1, 80) if is_enough(scale))
        return at(next(scale for step in range(1, 9) if is_enough(scale := high - 1 + step / 8)))


@cache
def subjects() -> dict[str, Subject]:
    found: dict[str, Subject] = {}
    for path in sorted(FOLDER.glob("*.c")):
        project = Project(texts={path.name: as_plain_c(path.read_text())})
        functions = (
            each
            for each in project.query("Function").nodes()
            if each.body and each.file and each.file.name == path.name
        )
        found |= {
            each.name: Subject(path.stem, each) for each in functions if not each.text.startswith("static")
        }
    return found
