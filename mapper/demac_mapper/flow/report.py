"""What became of each loop, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from demac_runtime.errors import Location
from demac_toolchain.progress import step

from ..analyses import dependence, resources
from ..analyses.timing.profiles import LoopTime
from ..analyses.timing.timers import can_time
from ..errors import RefusedError, contained
from ..meta.nodes import Node
from ..trials import Behaviour
from .choices import Choice

if TYPE_CHECKING:
    from .mapping import Mapping

VERSION = 1
_UNTIMED = {False: "it is inside a macro", True: "it is `constexpr`, or something jumps into it"}


@dataclass(frozen=True)
class LoopReport:
    """`reason` is for `parallel`, and `why` for `placed`. `seconds` are on the host, inner loops included.

    A loop that is a kernel, or is inside one, has its name. Only the first has `design`, `cycles` and `gain`.
    One that was measured and stayed has the `gain` that it would have had. Of its `designs`, so many were
    `measured`, now or by an earlier mapping.
    """

    file: str
    line: int
    column: int
    function: str
    parallel: bool
    reason: str
    placed: str
    why: str
    entries: int
    seconds: float
    kernel: str | None = None
    design: str | None = None
    cycles: int | None = None
    gain: float | None = None
    designs: int = 0
    measured: int = 0


@dataclass(frozen=True)
class TaskReport:
    """A loop, a call or a short statement. It waits for the tasks that it is `after`, by their numbers.

    A short one has no `cluster`, `kernel` or `design`.
    """

    file: str
    line: int
    placed: str
    after: tuple[int, ...]
    cluster: int | None = None
    kernel: str | None = None
    design: str | None = None


@dataclass(frozen=True)
class GroupReport:
    """Statements that were tried as one kernel of tasks, and have `moved` or not. `seconds` are on the host.

    `beside` has the lines of those that stay there, and run at the same time.
    """

    file: str
    line: int
    moved: bool
    why: str
    last_line: int | None = None
    kernel: str | None = None
    tasks: tuple[TaskReport, ...] = ()
    beside: tuple[int, ...] = ()
    entries: int = 0
    seconds: float = 0
    cycles: int | None = None
    gain: float | None = None


@dataclass(frozen=True)
class Report:
    """`seconds` is the whole original program. If `modelled`, host times are a modelled Cortex-A9's."""

    target: str
    modelled: bool
    seconds: float
    mapped_seconds: float
    """The same, less what the kernels save."""
    check: str
    loops: tuple[LoopReport, ...]
    resources: str | None = None
    """What the FPGA machine and its accelerators take of the board, by estimate."""
    trials: int = 0
    """The profiles and mapped programs that had to be run, as the knowledge base did not have them."""
    groups: tuple[GroupReport, ...] = ()

    @property
    def kernels(self) -> list[LoopReport]:
        return [loop for loop in self.loops if loop.design is not None]

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


def report_of(
    mapping: Mapping,
    choices: Sequence[Choice],
    reasons: dict[Location, str],
    otherwise: str | None,
    expected: Behaviour,
    *,
    is_exact: bool,
) -> Report:
    """`otherwise` is why a loop that ran has stayed, if that is not for being cold."""
    profile = mapping.profile
    own = {choice.kernel.loop.current(): choice for choice in choices}
    inside = {
        (loop.file, loop.start): choice
        for choice in choices
        for loop in choice.kernel.labels.values()
        if choice.chosen or choice.kernel.loop.contains(loop)
    }
    loops = []
    with step("Judging every loop"):
        for loop in mapping.project.query("Loop").nodes():
            why = "it never ran" if can_time(loop) else _UNTIMED[loop.editable]
            made = as_found(loop, profile.of(loop), mapping.options.reorder_floats, why)
            if loop in own:
                made = _as_chosen(made, own[loop])
            elif (holder := inside.get((loop.file, loop.start))) is not None:
                made = _as_part(made, holder)
            elif made.entries:
                share = made.seconds / profile.seconds if profile.seconds else 0
                made = replace(
                    made, why=reasons.get(loop.location) or otherwise or f"it takes {share:.1%} of the run"
                )
            loops.append(made)
    saved = sum(c.before.seconds - c.measured[c.chosen].seconds for c in choices if c.chosen)
    after = max(profile.seconds - saved, 0)
    check = _check(mapping, expected, is_exact)
    platform, used = mapping.platform, None
    if platform.is_fpga:
        built = [each.estimates[each.chosen] for each in choices if each.chosen in each.estimates]
        tasks = (each for plan in mapping.plans if plan.refusal is None for each in plan.choices.values())
        built += [each.estimates[each.untried[0]] for each in tasks if each.untried[0] in each.estimates]
        whole = resources.estimated(
            [(each.footprint, each.design.copies) for each in built], platform.machine
        )
        used = f"The machine takes {whole}" + ("." if whole.fits else ", so it does not fit a PYNQ-Z2.")
    return Report(
        str(platform),
        platform.is_fpga,
        profile.seconds,
        after,
        check,
        tuple(loops),
        used,
        mapping.judge.memory.runs,
    )


def as_found(loop: Node, time: LoopTime, reorder_floats: bool, why: str) -> LoopReport:
    try:
        with contained(loop.location):
            verdict = dependence.parallel_loop(loop, reorder_floats=reorder_floats)
        is_parallel, reason = verdict.parallel, verdict.reason
    except RefusedError as refusal:
        is_parallel, reason = False, refusal.reason
    place, name = loop.location, loop.function.name if loop.function else ""
    return LoopReport(
        place.file,
        place.line,
        place.column,
        name,
        is_parallel,
        reason,
        "host",
        why,
        time.entries,
        time.seconds,
    )


def _as_chosen(made: LoopReport, choice: Choice) -> LoopReport:
    kernel, best, chosen = choice.kernel, choice.best, choice.chosen
    made = replace(made, designs=choice.considered, measured=len(choice.measured))
    if kernel.is_parallel and not made.parallel and best is not None and not choice.conditions_failed:
        reason = kernel.verdict.reason
        tested = "the host tests before each call, and which always held"
        reason = (
            f"{reason}; it is parallel otherwise, which {tested}" if kernel.verdict.conditional else reason
        )
        made = replace(made, parallel=True, reason=reason)
    if best is None:
        return replace(made, why="; ".join(choice.notes) or "it is not parallel")
    time = choice.measured[best]
    gain = choice.before.seconds / time.seconds if time.seconds else None
    if chosen is None:
        why = f"on the {best.place} it ran {gain or 0:.2f} times as fast as on the host"
        return replace(made, why="; ".join([why, *choice.notes]), gain=gain)
    why = "it was asked to go there" if choice.is_forced else "it is faster there"
    return replace(
        made,
        placed=chosen.place,
        why=f"{why} ({made.measured} of {made.designs} designs measured)",
        kernel=kernel.name,
        design=str(chosen),
        cycles=time.cycles,
        gain=gain,
    )


def _as_part(made: LoopReport, holder: Choice) -> LoopReport:
    line, chosen = holder.kernel.loop.line, holder.chosen
    if chosen is None:
        return replace(made, why=f"it stays with the loop of line {line}")
    return replace(
        made, placed=chosen.place, why=f"it goes with the loop of line {line}", kernel=holder.kernel.name
    )


def _check(mapping: Mapping, expected: Behaviour, is_exact: bool) -> str:
    failed = f"The original exits with status {expected.status} on this input. " * bool(expected.status)
    return failed + _comparison(mapping, expected, is_exact)


def _comparison(mapping: Mapping, expected: Behaviour, is_exact: bool) -> str:
    if not (expected.stdout or expected.stderr or expected.files):
        return (
            "The original prints and writes nothing on this input, so only its exit status could be compared."
        )
    how = (
        "are the same"
        if is_exact
        else f"are the same within {mapping.options.tolerance:g}, as floats were reordered"
    )
    return f"The mapped program was run against the original: its output, files and exit status {how}."
