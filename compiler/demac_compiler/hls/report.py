"""Says what synthesis has made of each loop and array, and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from demac_runtime.accelerators import Accelerator, LoopReport
from demac_runtime.errors import Location, size_text

from ..codir.structure import location
from ..emission.calls import Stage
from . import area, cycles
from .constraints import Edge
from .graph import Node
from .hardware.unit import CHANNEL_BYTES
from .kernel import Kind, Memory
from .linking import Linking
from .naming import as_declared, joined
from .planning import Design, Repeat, Step
from .scheduling import Schedule
from .timing import Resource

_OPERATIONS = {
    "fadd": ("float addition", "float adder"),
    "fmul": ("float multiplication", "float multiplier"),
    "fdiv": ("float division", "float divider"),
    "fsqrt": ("square root", "square root"),
    "itof": ("conversion", "integer-to-float converter"),
    "ftoi": ("conversion", "float-to-integer converter"),
    "mul": ("multiplication", "multiplier"),
    "divide": ("division", "divider"),
}


def described(
    accelerator: Accelerator, chain: tuple[Stage, ...], designs: list[Design], linking: Linking
) -> Accelerator:
    names = [f"`{stage.plan.function}`" for stage in chain]
    memories = [
        f"{name}: " * (len(chain) > 1) + _memory(memory, design)
        for name, design in zip(names, designs, strict=True)
        for memory in design.kernel.memories
    ]
    memories += [
        f"a channel of {size_text(CHANNEL_BYTES)} takes {link.written.title} from {names[link.producer]} "
        f"to {names[link.consumer]}, which run at once"
        for link in linking.channels
    ]
    memories += [
        f"no channel: {names[b]} waits for {names[a]}, as {why}" for (a, b), why in linking.waits.items()
    ]
    operators = Counter[str]()
    for resource, count in (
        item for design in designs for item in design.resources.items() if not item[0].memory
    ):
        operators[_operator(resource)] += count
    estimate = cycles.of_call(designs, linking, accelerator.arguments)
    return replace(
        accelerator,
        cycles=estimate.total if estimate else None,
        footprint=area.estimate(designs, linking, accelerator.arguments),
        loops=loops(chain, designs),
        memories=tuple(memories),
        operators=tuple(_counted(count, name) for name, count in sorted(operators.items())),
    )


def loops(chain: tuple[Stage, ...], designs: list[Design]) -> tuple[LoopReport, ...]:
    return tuple(
        loop
        for stage, design in zip(chain, designs, strict=True)
        for loop in _loops(design, design.steps, 0, location(stage.plan.op))
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _operator(resource: Resource) -> str:
    name = _OPERATIONS[resource.op][1]
    if resource.op == "divide":
        return f"{resource.widths[0] - resource.widths[1]}-by-{resource.widths[1]}-bit {name}"
    return f"{resource.widths[0]}-by-{resource.widths[1]}-bit {name}" if resource.widths else name


def _memory(memory: Memory, design: Design) -> str:
    if memory.kind is Kind.QUEUE:
        return f"{memory.title}: only written, through a queue {_counted(memory.width, 'byte')} wide"
    size, readers = size_text(memory.size), design.resources.get(Resource("load", memory=memory), 0)
    if memory.kind is Kind.LOCAL:
        way = f"{size} of {'RAM' if memory.written else 'ROM'}"
    elif memory.fits:
        way = f"held whole in {size} of block RAM"
    elif memory.bounded:
        way = (
            f"streamed through {size} of block RAM"
            if memory.span
            else f"held in {size} of block RAM, or streamed if larger"
        )
    else:
        way = f"accessed in place, through a cache of {size}"
    banks = f"{_counted(memory.width // memory.grain, 'bank')} of {8 * memory.grain} bits"
    return (
        f"{memory.title}: {way}; {banks}, {_counted(readers, 'read port')}"
        + ", 1 write port" * memory.written
    )


def _loops(design: Design, steps: list[Step], level: int, fallback: Location) -> Iterator[LoopReport]:
    for step in steps:
        if step.loop is None:
            continue
        at, *flattened = (each.at or fallback for each in step.loop.levels)
        trips, total = design.counts.trips(step.loop.levels), cycles.scheduled(design, step)
        if isinstance(step, Schedule):
            notes = tuple(dict.fromkeys(_notes(step)))
            yield LoopReport(
                at, level, trips, step.interval, step.depth, total, _limit(step), tuple(flattened), notes
            )
            continue
        yield LoopReport(at, level, trips, None, _own_depth(step), total, notes=(_why_repeated(step),))
        yield from _loops(design, step.steps, level + 1, fallback)


def _own_depth(step: Repeat) -> int:
    return 1 + sum(each.depth for each in step.steps if isinstance(each, Schedule) and each.loop is None)


def _why_repeated(step: Repeat) -> str:
    if step.slower is None:
        count = len(step.loop.inner)
        held = f"{count} loops" if count > 1 else "a loop that is not flattened"
        return f"not flattened, as it holds {held}"
    limit = _limit(step.slower)
    return (
        f"not flattened, as that would gain nothing at an interval of {step.slower.interval}"
        + f": {limit}" * bool(limit)
    )


def _notes(schedule: Schedule) -> Iterator[str]:
    assert schedule.loop
    yield from (level.note for level in schedule.loop.levels if level.note)
    for load, depth in schedule.loop.forwarded.items():
        yield (
            f"the load of {load.info.memory.title}{_line(load)} is checked at run time against the stores of "
            f"the last {_counted(depth, 'iteration') if depth > 1 else 'iteration'}"
        )
    stores = (node for node in schedule.start if node.op == "store" and node.info.memory.kind is Kind.QUEUE)
    own = [node for node in stores if node.info.level is schedule.loop.levels[-1]]
    if (size := sum(node.info.length - node.info.holes.bit_count() for node in own)) > 4 * schedule.interval:
        most = "up to " * (len({node.args[0] for node in own}) > 1)
        yield f"it writes {most}{size} bytes in an iteration, and memory takes 4 in a cycle"


def _line(*nodes: Node) -> str:
    lines = [str(line) for line in sorted({node.at.line for node in nodes if node.at})]
    return f" at line{'s' * (len(lines) > 1)} {joined(lines)}" if lines else ""


def _limit(schedule: Schedule) -> str | None:
    limit = schedule.limit
    if isinstance(limit, Resource) and limit.memory:
        users = [node for node, (resource, _) in schedule.binding.items() if resource == limit]
        ports = _counted(limit.most or 1, "read port" if limit.op == "load" else "write port")
        return f"port: {len(users)} {limit.op}s of {limit.memory.title}{_line(*users)} share {ports}"
    return _dependence(limit) if isinstance(limit, list) else None


def _dependence(cycle: list[Edge]) -> str:
    slow = (edge.source for edge in cycle if edge.source.op in (*_OPERATIONS, "load"))
    counts = Counter(
        (f"load of {n.info.memory.title}" if n.op == "load" else _OPERATIONS[n.op][0], _line(n)) for n in slow
    )
    steps = [
        f"the {name}{line}" if count == 1 else f"the {name}{line} ({count} times)"
        for (name, line), count in counts.items()
    ]
    way = joined(steps) or f"the logic{_line(*(edge.source for edge in cycle if edge.source.args))}"
    carried = [edge for edge in cycle if edge.distance]
    if memory := next(
        (edge for edge in carried if edge.source.op in ("load", "store") and edge.gap is not None), None
    ):
        later = " of the next iteration" if memory.distance == 1 else f", {memory.distance} iterations later"
        return (
            f"dependence: the {memory.source.op} of {memory.source.info.memory.title}{_line(memory.source)} "
            f"may meet the {memory.target.op}{_line(memory.target)}{later}, through {way}"
        )
    if any(edge.source.op == "decide" for edge in carried):
        return f"dependence: whether the loop goes on is known only after {way}"
    phis = ((edge.target.info.split("."), edge.target.at) for edge in carried if edge.target.op == "phi")
    names = (as_declared(words[0], at) for words, at in phis if words[0] and "".join(words[1:2]).isdigit())
    name = next((f"`{each}`" for each in names), "a value")
    return f"dependence: {name} goes from one iteration to the next through {way}"
