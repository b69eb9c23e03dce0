"""The messages for runs that fail, in the same words on every machine."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from demac_runtime.errors import DeadlockError, FaultError, Location, RunTimeoutError, listing
from demac_runtime.exports import frame_values
from demac_runtime.faults import Fault, fault_text
from demac_runtime.image import Codelet, Image, Procedure
from demac_runtime.types import Scalar, Struct

_MOST_GROUPS = 12


@dataclass(frozen=True)
class Waiting:
    """`instances` slots of one codelet that each lack `missing` signals, with one of their frames.

    `codelet` is None for instances that have no waiting slot and never gave `done`. `frame` holds at least
    the arguments.
    """

    procedure: Procedure
    codelet: Codelet | None
    missing: int
    frame: bytes
    index: int | None = None
    instances: int = 1


def task_text(image: Image, task: int | None) -> str:
    """Names a task by its index in `codir_tasks`. None stands for the machine's own code."""
    if task is None:
        return "the runtime"
    procedure, codelet = image.task(task)
    if codelet is None:
        return f"procedure `{procedure.name}` ({procedure.location})"
    return f"codelet `{codelet.name}` of procedure `{procedure.name}` ({codelet.location})"


def fault_error(
    image: Image, fault: Fault, detail: int, task: int | None, *, note: str = "", at: Location | None = None
) -> FaultError:
    """A fault in a task. For a slot overrun, `task` is the codelet whose slot was overrun."""
    if fault is Fault.SLOT_OVERRUN and not note:
        note = "its reset is 0, so it fires once, and it got a further signal or EXPECT"
    place = f" at {at.file}:{at.line}" if at else ""
    return FaultError(
        f"{fault_text(fault, detail)}{place} in {task_text(image, task)}{': ' * bool(note)}{note}"
    )


def timeout_error(
    image: Image,
    seconds: float,
    running: Iterable[int | None],
    exported: int = 0,
    accelerated: Iterable[int] = (),
) -> RunTimeoutError:
    """A timeout, with the tasks that were running."""
    lines = running_lines(image, running, accelerated)
    if exported:
        lines.append(f"{exported} exported invoke{'s' * (exported > 1)}")
    return timeout_of(seconds, lines)


def running_lines(image: Image, running: Iterable[int | None], accelerated: Iterable[int] = ()) -> list[str]:
    """`running` are the cores' tasks, and `accelerated` the start tasks of what units are running."""
    on_cores = (
        f"{task_text(image, task)}{f' on {count} cores' if count > 1 else ''}"
        for task, count in Counter(running).most_common()
    )
    in_units = (
        f"{task_text(image, task)} in {f'{count} copies of ' * (count > 1)}its accelerator"
        for task, count in Counter(accelerated).most_common()
    )
    return [*on_cores, *in_units]


def timeout_of(seconds: float, lines: Iterable[str]) -> RunTimeoutError:
    what = "; ".join(lines) or "nothing of this run, which was waiting for a core"
    return RunTimeoutError(f"timeout: the run was stopped after {seconds:g} s. Running: {what}")


@dataclass(frozen=True)
class Group:
    """The instances that wait in one codelet, and the one among them that lacks the fewest signals."""

    task: int
    codelet: str
    instances: int
    missing: int
    state: str
    arguments: str
    node: str = ""


def deadlock_error(image: Image, waiting: Iterable[Waiting]) -> DeadlockError:
    """A deadlock, with the waiting codelets grouped."""
    return deadlock_of(groups_of(image, waiting))


def deadlock_of(groups: Iterable[Group], noun: str = "node") -> DeadlockError:
    """The groups may be those of several nodes, or boards."""
    alike: dict[tuple[int, str], list[Group]] = {}
    for group in groups:
        alike.setdefault((group.task, group.codelet), []).append(group)
    lines = []
    for key in sorted(alike):
        example, total = min(alike[key], key=lambda g: g.missing), sum(g.instances for g in alike[key])
        instance = f"{total} like it, such as {example.arguments}" if total > 1 else f"in {example.arguments}"
        nodes = list(dict.fromkeys(group.node for group in alike[key] if group.node))
        where = f" on {noun}{'s' * (len(nodes) > 1)} {listing(nodes[:4])}{' and more' * (len(nodes) > 4)}"
        lines.append(f"{example.state} ({instance}){where * bool(nodes)}")
    if len(lines) > _MOST_GROUPS:
        lines[_MOST_GROUPS:] = [f"and {len(lines) - _MOST_GROUPS} more codelets"]
    return DeadlockError("\n  ".join(["deadlock: nothing can run, and `done` has not come", *lines]))


def groups_of(image: Image, waiting: Iterable[Waiting], node: str = "") -> list[Group]:
    groups: dict[tuple[int, str], list[Waiting]] = {}
    for item in waiting:
        groups.setdefault((item.procedure.task, item.codelet.name if item.codelet else ""), []).append(item)
        for other in item.procedure.codelets:
            if item.codelet and other.fused_into == item.codelet.name:
                behind = replace(item, codelet=other, missing=1)
                groups.setdefault((item.procedure.task, other.name), []).append(behind)
    result = []
    for key, items in groups.items():
        example = min(items, key=lambda item: (item.missing, item.index or 0))
        arguments, total = (
            _arguments_text(image, example.procedure, example.frame),
            sum(i.instances for i in items),
        )
        result.append(Group(*key, total, example.missing, _state_text(example), arguments, node))
    return result


def _state_text(example: Waiting) -> str:
    procedure, codelet = example.procedure, example.codelet
    if codelet is None:
        return f"{procedure.location}: `{procedure.name}` has nothing left to fire and never signalled `done`"
    name = codelet.name if example.index is None else f"{codelet.name}[{example.index}]"
    if codelet.count is not None and codelet.count >= example.missing:
        signals = f"of {codelet.count} signal{'s' * (codelet.count > 1)}"
    else:
        signals = f"more signal{'s' * (example.missing > 1)}"
    return f"{codelet.location}: `{name}` in `{procedure.name}` still waits for {example.missing} {signals}"


def _arguments_text(image: Image, procedure: Procedure, frame: bytes) -> str:
    values = frame_values(image, procedure, frame)
    shown = []
    for parameter in procedure.parameters:
        value = values[parameter.name]
        if parameter.pointer:
            text = hex(value)
        else:
            text = str(value) if isinstance(parameter.type, Scalar | Struct) else "..."
        shown.append(f"{parameter.name}={text if len(text) <= 60 else text[:57] + '...'}")
    return f"{procedure.name}({', '.join(shown)})"
