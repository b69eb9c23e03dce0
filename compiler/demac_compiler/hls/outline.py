"""What a procedure would become, found without making its hardware. This is for tools that try many."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from demac_runtime.accelerators import FIRST_ARGUMENT, Footprint, LoopReport, Synthesis
from demac_runtime.errors import RequestError
from demac_runtime.image import Architecture, Procedure

from .. import pipeline, preprocessor
from ..build import backend_for
from . import area, cycles, report, scheduled
from .counting import Call, Counts
from .naming import in_source
from .refusal import Refusal

FILE = "kernel.c"
_POINTERS_APART = 1 << 26


@dataclass(frozen=True)
class Outline:
    """A call takes `cycles`, and keeps memory busy for `traffic` of them. `overhead` is spent on starting it.

    Each of the `loops` has the trips and cycles of an average pass. `joined` has the arrays that channels
    carry, and `waits` says why any stage waits for another.
    """

    cycles: int
    traffic: int
    overhead: int
    footprint: Footprint
    loops: tuple[LoopReport, ...]
    joined: tuple[str, ...] = ()
    waits: tuple[str, ...] = ()


def outline(
    text: str,
    name: str,
    arguments: Mapping[str, int] | None = None,
    trips: Mapping[int, float] | None = None,
    *,
    unknown: int = 16,
    synthesis: Synthesis = Synthesis(),  # noqa: B008 (it is frozen)
) -> Outline:
    """The accelerator `name` of some codelet C, for a call with these integer `arguments`.

    `trips` and `unknown` are as in a `Call`. Raises `Refusal` if it cannot be built.
    """
    flags = backend_for(Architecture.fpga(floating=True, scheduled=True)).clang_flags()
    program = pipeline.from_c([preprocessor.include_generated(FILE, text, flags)], flags).program
    pairs = zip(program.plans, program.procedures, strict=True)
    found = next((pair for pair in pairs if pair[1].name == name and pair[1].accelerated), None)
    if found is None:
        raise RequestError(f"there is no accelerator called `{name}`")
    try:
        unit = scheduled(program, *found, synthesis.megahertz)
    except Refusal as refusal:
        raise Refusal(in_source(refusal.at or found[1].location), refusal.what, refusal.advice) from None
    call = Call(_words(found[1], arguments or {}), trips or {}, unknown)
    designs = [replace(design, counts=Counts(design.induction, call)) for design in unit.designs]
    estimate = cycles.of_call(designs, unit.links, unit.arguments)
    assert estimate
    return Outline(
        estimate.total,
        estimate.traffic,
        estimate.overhead,
        area.estimate(designs, unit.links, unit.arguments),
        report.loops(unit.chain, designs),
        tuple(name for link in unit.links.channels for name in link.written.names),
        tuple(unit.links.waits.values()),
    )


def _words(procedure: Procedure, arguments: Mapping[str, int]) -> dict[int, int]:
    """Pointers get made-up addresses, from which the sizes of their sections follow."""
    words: dict[int, int] = {}
    for number, parameter in enumerate(procedure.parameters, 1):
        value = number * _POINTERS_APART if parameter.pointer else arguments.get(parameter.name)
        if value is None:
            continue
        size = 4 if parameter.pointer else parameter.type.dtype.itemsize
        first, shift = parameter.offset // 4 - FIRST_ARGUMENT, 8 * (parameter.offset % 4)
        bits = value % (1 << 8 * size) << shift
        for index in range(-(-size // 4)):
            words[first + index] = words.get(first + index, 0) | bits >> 32 * index & 0xFFFF_FFFF
    return words
