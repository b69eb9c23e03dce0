"""A mapping in progress, as strategies see it."""

from __future__ import annotations

import time
from collections import abc
from dataclasses import dataclass

from demac_runtime.errors import Location, RequestError
from demac_toolchain.progress import step

from ..analyses import timing
from ..analyses.timing import Profile
from ..errors import RefusedError
from ..exploration import Usage
from ..folder import Mapped
from ..generation import joining
from ..generation.codelets import kernel_file
from ..generation.design import Design
from ..generation.guards import guard_of
from ..generation.kernel import Kernel, default_name, kernel_of
from ..meta.nodes import Node
from ..meta.project import Project
from ..platforms import KernelTime, Platform
from ..trials import Workload
from . import overlapping
from .choices import Choice
from .grouping import Grouper
from .groups_report import with_groups
from .options import PLACES, Options, known_place, requests
from .plans import Plan
from .proposals import propose
from .report import Report, report_of
from .search import Judge, search
from .selection import Selector


@dataclass(frozen=True)
class _Wish:
    loop: Node
    where: str | Design | None


class Mapping:
    """A strategy edits `project`, and says which loops may move. What it leaves open is searched."""

    def __init__(self, project: Project, platform: Platform, workload: Workload, options: Options) -> None:
        self.project, self.platform, self.workload, self.options = project, platform, workload, options
        self._deadline = time.monotonic() + options.budget
        self._everywhere, single = requests(project, options.place)
        self._check(self._everywhere)
        self.judge = Judge(project, platform, workload, options)
        self._profiled: tuple[dict[str, bytes], Profile] | None = None
        self._kernels: dict[Node, Kernel] = {}
        self._names: dict[tuple[Location, int], str] = {}
        self._wishes: dict[Location, _Wish] = {}
        self._is_automatic = False
        self.plans: list[Plan] = []
        for place in single.values():
            self._check(place)
        self._asked = {loop.location: _Wish(loop, place) for loop, place in single.items()}

    @property
    def profile(self) -> Profile:
        """Of the project as it is now. For an FPGA its times are those of the modelled host."""
        files = self.project.files()
        if self._profiled is None or self._profiled[0] != files:
            self._profiled = files, self.judge.profile()
        return self._profiled[1]

    def hotspots(self) -> list[Node]:
        """The loops that take at least the threshold's share of the run."""
        return timing.hotspots(self.profile, self.threshold)

    def kernel(self, loop: Node) -> Kernel:
        """What a loop would become. Raises `RefusedError` if it cannot move."""
        self.project.commit()
        loop = loop.current()
        if loop not in self._kernels:
            kernel = kernel_of(
                loop,
                name=self._name(loop),
                reorder_floats=self.options.reorder_floats,
                specialise=self.platform.is_fpga,
            )
            joining.check(kernel)
            guard_of(kernel)
            self._kernels[loop] = kernel
        return self._kernels[loop]

    def place(self, loop: Node, where: str | Design | None = None) -> None:
        """Puts a loop in a place, or gives it a whole design. With neither, it goes where it is fastest."""
        if isinstance(where, Design):
            self._check(where.place)
            kernel_file(self.kernel(loop), where)
        elif where is not None:
            self._check(known_place(where))
        if where != "host":
            self.kernel(loop)
        self._wishes[loop.location] = _Wish(loop, where)

    def automatic(self) -> None:
        """Leaves all the other hot loops to the search, as `demac map` does without a strategy."""
        self._is_automatic = True

    def time_kernel(self, loop: Node, design: Design) -> KernelTime:
        """Runs the program with just this loop moved, and checks it against the original."""
        kernel = self.kernel(loop)
        self._check(design.place)
        return self.judge.run({kernel: design})[1][kernel.name]

    def usage(self, loop: Node) -> Usage:
        """What the profile says of a kernel, for a `Synthesiser`'s estimates."""
        kernel = self.kernel(loop)
        return self.usage_of(kernel, self.judge.arguments([kernel]).get(kernel.name, {}))

    def choices(self) -> tuple[list[Choice], dict[Location, str]]:
        """The loops that may move, and why others were passed over."""
        wishes = self._wishes | self._asked
        choices = [self._wished(wish) for wish in wishes.values() if wish.where != "host"]
        reasons = {place: "it was asked to stay" for place, wish in wishes.items() if wish.where == "host"}
        self._check_nesting(choices)
        if self._is_automatic and self._everywhere != "host":
            inside = [loop.location for choice in choices for loop in choice.kernel.labels.values()]
            staying = [each.location for wish in wishes.values() for each in wish.loop.current().walk("Loop")]
            found, passed_over = self._selected([*inside, *staying])
            choices, reasons = choices + found, passed_over | reasons
        return choices, reasons

    def finish(self) -> tuple[Mapped, Report]:
        """Searches, and gives the best program, which has been run against the original."""
        expected, (choices, reasons) = self.judge.expected, self.choices()
        choices, refusals = self._grouped(choices, reasons)
        kernels = [each.kernel for each in choices] + [plan.group.kernel for plan in self.plans]
        # Recording copies every section, which is too slow for the large inputs of a CPU.
        is_recorded = self.platform.is_fpga
        arguments = self.judge.arguments(kernels[: len(choices)]) if is_recorded else {}
        arguments = {**arguments, **(self.judge.arguments(kernels[len(choices) :]) if is_recorded else {})}
        usages = {each: self.usage_of(each, arguments.get(each.name, {})) for each in kernels}
        propose(choices, self.platform, usages, self._deadline, exhaustive=self.options.exhaustive)
        search(choices, self.judge, self._deadline)
        self.judge.memory.record(choices)
        if failed := next((each for each in choices if each.is_named and each.chosen is None), None):
            raise RefusedError(
                failed.kernel.loop.location, f"this loop cannot go there: {'; '.join(failed.notes)}"
            )
        if self.plans:
            overlapping.settle(self, choices, usages, self._deadline, is_forced=self._everywhere is not None)
        kept = [plan for plan in self.plans if plan.refusal is None]
        program, _ = self.judge.run(overlapping.designs_of(choices, kept))
        choices = overlapping.unrivalled(choices, kept)
        otherwise = (
            "it was asked to stay"
            if self._everywhere == "host"
            else None
            if self._is_automatic
            else "the strategy left it"
        )
        report = report_of(self, choices, reasons, otherwise, expected, is_exact=self.judge.is_exact)
        return program, with_groups(report, self.plans, refusals)

    @property
    def names(self) -> set[str]:
        """Those of the loops' kernels."""
        return set(self._names.values())

    def _grouped(
        self, choices: list[Choice], reasons: dict[Location, str]
    ) -> tuple[list[Choice], dict[Location, str]]:
        """Makes `plans`. Gives the loops that are left to search, and why some statements made no group."""
        named = self.options.partitioner
        is_able = self._everywhere != "host" and (self.platform.is_fpga or self.platform.cores > 1)
        if named == "none" or not is_able or not (self._is_automatic or named):
            return choices, {}
        places = {"cores", *self._places(self._everywhere), *["host"] * (self._everywhere is None)}
        fixed = [wish.loop.current() for wish in (self._wishes | self._asked).values()]
        grouper = Grouper(self, places, choices, fixed)
        self.plans = grouper.plans()
        if not named:
            return choices, grouper.reasons
        staying = grouper.rivals(grouper.staying)
        for choice in choices:
            if choice in staying:
                reasons[choice.kernel.loop.location] = "its cluster is predicted to be fastest there"
            elif any(choice in plan.rivals for plan in self.plans):
                reasons[choice.kernel.loop.location] = "as a task it would be slower"
        return [c for c in overlapping.unrivalled(choices, self.plans) if c not in staying], grouper.reasons

    @property
    def threshold(self) -> float:
        """The share of the run that makes something hot."""
        if self.options.threshold is not None:
            return self.options.threshold
        return 0.05 if self.platform.is_fpga else 0.0 if self._everywhere else 0.01

    def usage_of(self, kernel: Kernel, arguments: abc.Mapping[str, int]) -> Usage:
        times = {name: self.profile.of(loop) for name, loop in kernel.labels.items()}
        trips = {name: each.iterations / each.entries for name, each in times.items() if each.entries}
        return Usage(trips, {name: each.iterations for name, each in times.items()}, arguments)

    def _places(self, word: str | None) -> tuple[str, ...]:
        return tuple(p for p in PLACES[word or "fpga"] if p == "cores" or self.platform.has_accelerators)

    def _check(self, place: str | None) -> None:
        if place == "accelerator" and not self.platform.has_accelerators:
            raise RequestError(
                f"`{self.platform}` has no accelerators; map for a target such as `sim:cores=2`"
            )
        if place == "fpga" and not self.platform.is_fpga:
            raise RequestError(f"`{self.platform}` has no FPGA; its places are `host` and `cores`")

    def _name(self, loop: Node) -> str:
        """One that no other kernel has, and that stays the same through edits."""
        twins = [each for each in (loop.function or loop).walk("Loop") if each.location == loop.location]
        key = loop.location, twins.index(loop) if loop in twins else 0
        if key not in self._names:
            name = default_name(loop)
            while name in self._names.values():
                name += "b"
            self._names[key] = name
        return self._names[key]

    def _wished(self, wish: _Wish) -> Choice:
        kernel, where = self.kernel(wish.loop), wish.where
        before, is_fixed = self.profile.of(kernel.loop), where is not None
        if self.platform.is_fpga and kernel.obstacle and is_fixed:
            raise RefusedError(kernel.loop.location, f"this loop cannot go there: {kernel.obstacle}")
        if not before.entries and is_fixed:
            raise RefusedError(
                kernel.loop.location, "this loop never runs on this input, so it cannot be checked"
            )
        if isinstance(where, Design):
            return Choice(kernel, before, (where.place,), True, True, [where])
        return Choice(kernel, before, self._places(where) if before.entries else (), is_fixed, is_fixed)

    def _selected(self, taken: list[Location]) -> tuple[list[Choice], dict[Location, str]]:
        places, is_forced = self._places(self._everywhere), self._everywhere is not None
        selector = Selector(
            self.profile, self.platform, self.kernel, self.threshold, places, is_forced, taken
        )
        with step("Analysing the hot loops"):
            kernels = selector.select(self.project.query("Loop").nodes())
        return [Choice(k, self.profile.of(k.loop), places, is_forced) for k in kernels], selector.reasons

    @staticmethod
    def _check_nesting(choices: list[Choice]) -> None:
        loops = [choice.kernel.loop for choice in choices]
        for loop in loops:
            if outer := next((each for each in loops if each is not loop and each.contains(loop)), None):
                raise RefusedError(
                    loop.location, f"this loop is inside that of line {outer.line}, which moves too"
                )
