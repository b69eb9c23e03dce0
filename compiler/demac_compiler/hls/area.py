"""Estimates what an accelerator takes of an ECP5."""

from collections.abc import Iterator
from dataclasses import astuple

from demac_hdl.accelerators import footprint
from demac_hdl.accelerators.arithmetic import Divider, Multiplier
from demac_runtime.accelerators import Footprint

from .constraints import sources
from .graph import Node
from .hardware.unit import CHANNEL_BYTES, shape_of
from .kernel import Kind, Memory
from .linking import Linking
from .planning import Design, Repeat, every
from .scheduling import Schedule
from .timing import Resource

_FLOATING = {
    "fadd": Footprint(1000, 150),
    "fmul": Footprint(850, 160, multipliers=4),
    "fdiv": Footprint(3200, 1200),
    "fsqrt": Footprint(2000, 850),
    "itof": Footprint(450, 120),
    "ftoi": Footprint(450, 90),
}


def estimate(designs: list[Design], linking: Linking, arguments: int) -> Footprint:
    engines = sum(memory.kind is not Kind.LOCAL for design in designs for memory in design.kernel.memories)
    parts = [Footprint(150, 32 * (arguments + 2)), footprint.exchange(engines)]
    parts += [footprint.channel(CHANNEL_BYTES)] * len(linking.channels)
    for design in designs:
        parts += [_memory(memory, design) for memory in design.kernel.memories]
        parts += [_operator(resource) for resource, count in design.resources.items() for _ in range(count)]
        parts += [part for schedule in design.schedules for part in _pipeline(schedule)]
        phis = (phi for step in every(design.steps) if isinstance(step, Repeat) for phi in step.loop.carried)
        parts += [Footprint(phi.width, phi.width) for phi in phis]
    return Footprint(*map(sum, zip(*map(astuple, parts), strict=True)))


def _memory(memory: Memory, design: Design) -> Footprint:
    shape = shape_of(memory, design)
    if memory.kind is Kind.BUFFER:
        return footprint.buffer(shape, fits=memory.fits, bounded=memory.bounded)
    return footprint.local(shape) if memory.kind is Kind.LOCAL else footprint.queue(shape)


def _operator(resource: Resource) -> Footprint:
    if resource.op == "mul":
        count, width = len(Multiplier.pieces(*resource.widths)), resource.widths[2]
        return Footprint(
            width * (count - 1), width * Multiplier.latency_of(*resource.widths), multipliers=count
        )
    if resource.op == "divide":
        width, divisor, _ = resource.widths
        return Footprint(
            2 * (width - divisor) * divisor, (width + divisor // 2) * Divider.latency_of(*resource.widths)
        )
    return _FLOATING.get(resource.op, Footprint())


def _pipeline(schedule: Schedule) -> Iterator[Footprint]:
    needed = dict(schedule.ready)
    for node, cycle in schedule.start.items():
        operands = [schedule.loop.carried[node].next] if schedule.loop and node.op == "phi" else node.args
        for source in (source for source in sources(operands) if source in needed):
            needed[source] = max(needed[source], cycle + schedule.interval * (node.op == "phi"))
    for node, cycle in needed.items():
        registers = -(-(cycle - schedule.ready[node]) // schedule.interval) + (node.op == "export")
        yield Footprint(_luts(node), registers * node.highest.bit_length())
    shared = len(schedule.binding) - len(set(schedule.binding.values()))
    yield Footprint(2 * schedule.depth + 40 * shared, 2 * schedule.depth)


def _luts(node: Node) -> int:
    width = node.highest.bit_length()
    if node.op in ("ult", "slt", "eq"):
        return node.args[0].width // (2 if node.op == "eq" else 1)
    if node.op in ("shl", "lshr", "ashr"):
        return width * node.width.bit_length()
    if node.op == "trap":
        return 4 if node.args[1].op == "const" else 36
    return width if node.op in ("add", "sub", "and", "or", "xor", "select", "phi") else 0
