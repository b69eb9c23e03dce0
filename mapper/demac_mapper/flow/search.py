"""Measuring designs. Each measurement runs the whole program, and compares it with the original."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property, partial
from typing import Any

from demac_runtime.errors import RequestError, RunError
from demac_toolchain.progress import step

from .. import trials
from ..analyses import timing
from ..analyses.timing import LoopTime, Profile
from ..errors import MismatchError, RefusedError
from ..folder import Mapped
from ..generation.design import Design
from ..generation.host import Designs, mapped_program
from ..generation.kernel import Kernel
from ..meta.nodes import Node
from ..meta.project import Project
from ..platforms import KernelTime, Platform
from ..trials import Behaviour, Workload
from .choices import Choice
from .memory import Memory
from .options import Options

_TRIAL_FOLDER = re.compile(r"/[^:]*/trial/\w+/mapped/")


class Judge:
    """Runs mapped programs against the original, which is the project as it was at first."""

    def __init__(self, project: Project, platform: Platform, workload: Workload, options: Options) -> None:
        self._project, self._platform, self._workload, self._options = project, platform, workload, options
        self._original = project.copy()
        self.memory = Memory(platform, workload, lambda: self.expected, is_fresh=options.fresh)
        self.is_exact = True
        """Whether the last program that passed gave the very same bytes."""

    @cached_property
    def expected(self) -> Behaviour:
        with step("Running the original"):
            return trials.original(self._original, self._workload)

    def run(self, designs: Designs) -> tuple[Mapped, Mapping[str, KernelTime]]:
        """Raises `MismatchError` if the program does anything else than the original."""
        program, options = mapped_program(self._project, designs, str(self._platform)), self._options

        def trial() -> object:
            workload = self._workload
            if not self._platform.is_fpga:
                workload = replace(workload, timeout=min(workload.timeout, 60 + 20 * self.expected.seconds))
            names = ", ".join(kernel.name for kernel in designs) or "the program"
            with step(f"Trying {names} on {self._platform}"):
                made = self._platform.run(program, workload)
            self.compare(made.behaviour)
            return self.is_exact, {name: astuple(time) for name, time in made.kernels.items()}

        def read(kept: Any) -> tuple[bool, dict[str, KernelTime]]:
            return bool(kept[0]), {kernel.name: KernelTime(*kept[1][kernel.name]) for kernel in designs}

        question = repr((program, options.tolerance * options.reorder_floats))
        self.is_exact, times = self.memory.answer(question, trial, read)
        return program, times

    def sources(self) -> str:
        """Stands for the project as it is now."""
        return repr(mapped_program(self._project, {}))

    def profile(self, statements: Sequence[Node] = ()) -> Profile:
        """Of some statements, or else of all loops."""
        project, is_modelled = self._project, self._platform.is_fpga
        loops = statements or project.query("Loop").nodes()

        def run() -> object:
            with step("Profiling"):
                made = timing.time_statements(project, loops, self._workload, modelled=is_modelled)
            return made.seconds, [astuple(made.of(loop)) for loop in loops]

        def read(kept: Any) -> Profile:
            return Profile(
                kept[0],
                {loop: LoopTime(*time) for loop, time in zip(loops, kept[1], strict=True)},
                is_modelled,
            )

        return self.memory.answer(
            f"profile {[(each.location, each.end) for each in statements]} {self.sources()}", run, read
        )

    def compare(self, behaviour: Behaviour) -> None:
        tolerance = self._options.tolerance * self._options.reorder_floats
        if (difference := trials.difference(self.expected, behaviour, tolerance=tolerance)) is not None:
            self._check_repeatable(tolerance)
            raise MismatchError(f"the mapped program differs from the original: {difference}")
        self.is_exact = trials.difference(self.expected, behaviour) is None

    def arguments(self, kernels: Sequence[Kernel]) -> Mapping[str, Mapping[str, int]]:
        """Those of a typical call of each, which tell the estimates how long its loops are."""
        designs = {each: Design("cores") for each in kernels if each.values and not each.obstacle}
        if not designs:
            return {}
        with step("Recording the kernels' arguments"):
            try:
                program = mapped_program(self._project, designs)
                record = partial(self._platform.arguments, program, self._workload)
                return self.memory.answer(f"arguments {program!r}", record, dict)
            except (RequestError, RunError):  # the search will find the kernel that is to blame
                return {}

    def _check_repeatable(self, tolerance: float) -> None:
        if (difference := trials.difference(self.expected, self._again, tolerance=tolerance)) is not None:
            raise UnrepeatableError(
                f"two runs of the original differ, so no mapping of it can be checked: {difference}"
            )

    @cached_property
    def _again(self) -> Behaviour:
        with step("Running the original again"):
            return trials.original(self._original, self._workload)


class UnrepeatableError(RequestError):
    """The original program is no standard to judge by."""


def search(choices: Sequence[Choice], judge: Judge, deadline: float) -> None:
    """Each round measures the next design of every kernel. The first is made whatever the budget."""
    longest = 0.0
    while round_ := {choice: choice.untried[0] for choice in choices if choice.untried}:
        began = time.monotonic()
        if longest and began + longest > deadline:
            round_ = {
                choice: design
                for choice, design in round_.items()
                if choice.is_forced and not choice.measured
            }
            if not round_:
                return
        for choice in round_:
            del choice.untried[0]
        _measure(round_, judge)
        longest = max(longest, time.monotonic() - began)


def _measure(designs: Mapping[Choice, Design], judge: Judge) -> None:
    try:
        _, times = judge.run({choice.kernel: design for choice, design in designs.items()})
    except UnrepeatableError:
        raise
    except (RequestError, RunError) as error:
        judge.run({})  # if this fails too, no kernel is to blame
        items = list(designs.items())
        named = next((item for item in items if f"/kernels/{item[0].kernel.name}.c:" in str(error)), None)
        if named and len(items) > 1:
            _reject(*named, error)
            _measure(dict(item for item in items if item is not named), judge)
        elif len(items) > 1:
            _measure(dict(items[: len(items) // 2]), judge)
            _measure(dict(items[len(items) // 2 :]), judge)
        else:
            _reject(*items[0], error)
        return
    for choice, design in designs.items():
        measured = times[choice.kernel.name]
        if measured.calls < choice.before.entries:
            choice.conditions_failed, choice.untried = True, []
            missed = f"{choice.before.entries - measured.calls:,} of its {choice.before.entries:,} runs"
            choice.notes.append(f"what it needs did not hold in {missed}")
        else:
            choice.measured[design] = measured


def reason_of(error: Exception) -> str:
    reason = error.reason if isinstance(error, RefusedError) else str(error)
    return " ".join(_TRIAL_FOLDER.sub("", reason.partition("\n")[0]).split())[:300]


def _reject(choice: Choice, design: Design, error: Exception) -> None:
    if design.place == "cores":  # the grain is not the cause
        choice.untried = [each for each in choice.untried if each.place != "cores"]
    if choice.spare and not choice.untried and not choice.measured:
        choice.untried, choice.spare = [choice.spare], None
    if choice.is_named and not choice.untried and not choice.measured and isinstance(error, MismatchError):
        raise MismatchError(f"{choice.kernel.loop.location}: with this loop on the {design.place}, {error}")
    choice.notes.append(f"on the {design.place} it was rejected: {reason_of(error)}")
