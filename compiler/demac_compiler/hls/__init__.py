"""High-level synthesis: each `on(accelerator)` procedure goes through LLVM IR and a schedule to Verilog."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from demac_hdl import verilog
from demac_runtime.accelerators import (
    FIRST_ARGUMENT,
    MAX_ARGUMENTS,
    MAX_SIGNALS,
    Accelerator,
    Synthesis,
    module_name,
)
from demac_runtime.errors import Location
from demac_runtime.image import Procedure
from demac_toolchain import progress

from ..analysis.survey import Survey
from ..codir.structure import callee, invokes
from ..diagnostics import c_string, source_error
from ..emission.calls import Calling, Stage
from ..emission.plan import Plan
from ..emission.program import Program
from . import linking, report, stages
from .hardware.unit import Unit
from .kernel import effects
from .llvm import clang
from .llvm.module import Module
from .lowering.predication import lower
from .naming import in_source
from .planning import Design, plan
from .refusal import Refusal
from .timing import Timing

_UNNAMED = module_name("x" * 16)


def synthesise(program: Program, synthesis: Synthesis) -> list[tuple[Accelerator, Calling]]:
    """A `static` procedure that only other accelerators invoke is built only as a part of them."""
    built: list[tuple[Accelerator, Calling]] = []
    callers = [(each.op, callee(invoke)) for each in program.plans for invoke in invokes(each.op)]
    for each, procedure in zip(program.plans, program.procedures, strict=True):
        kinds = {
            stages.is_accelerated(caller) for caller, op in callers if op is each.op and caller is not op
        }
        if not procedure.accelerated or (each.op.static is not None and kinds == {True}):
            continue
        try:
            with progress.step(f"Synthesising {procedure.name}"):
                built.append(_build(program, each, procedure, len(built), synthesis.megahertz))
        except Refusal as refusal:
            if synthesis.strict:
                sentences = (
                    f"`{procedure.name}` cannot be built as an accelerator: it has {refusal.what}",
                    refusal.advice,
                    "With `accelerators=off` it runs on the cores",
                )
                cause = ". ".join(filter(None, sentences))
                raise source_error(in_source(refusal.at or procedure.location), cause) from None
    return built


@dataclass(frozen=True)
class Scheduled:
    """An accelerator that only lacks its hardware. `named` has how to name each global, and its size."""

    chain: tuple[Stage, ...]
    designs: list[Design]
    links: linking.Linking
    arguments: int
    signals: int
    globals: list[str]
    named: tuple[tuple[str, int], ...]


def scheduled(program: Program, first: Plan, procedure: Procedure, megahertz: int) -> Scheduled:
    survey = next(each for each in program.surveys if each.unit is first.op.parent_op())
    chain = stages.chain(first, {each.op: each for each in program.plans}, survey)
    global_words: dict[str, int] = {}
    module, titles = _compile(program, survey, chain, procedure), stages.pointer_words(procedure)
    kernels = [lower(module, stages.kernel_name(rank), titles, global_words) for rank in range(len(chain))]
    designs: list[Design] = [plan(kernel, Timing(megahertz)) for kernel in kernels]
    links = linking.link(designs)

    arguments = -(-procedure.arguments_end // 4) - FIRST_ARGUMENT + len(global_words)
    if arguments > MAX_ARGUMENTS:
        raise Refusal(
            None, f"more than {4 * MAX_ARGUMENTS} bytes of arguments", "Pass large values as sections"
        )
    signals = sum(len(effects(kernel.body, "signal")) for kernel in kernels)
    if signals > MAX_SIGNALS:
        raise Refusal(None, f"more than {MAX_SIGNALS} signals")
    sizes = {name: size for kernel in kernels for name, size in kernel.globals.items()}
    places = {name: memory.at for kernel in kernels for name, memory in kernel.homes.items()}
    own = stages.variables(module, survey)
    named = tuple((_lvalue(name, own, program, places.get(name)), sizes[name]) for name in global_words)
    return Scheduled(chain, designs, links, arguments, signals, list(global_words), named)


def _build(
    program: Program, first: Plan, procedure: Procedure, number: int, megahertz: int
) -> tuple[Accelerator, Calling]:
    made = scheduled(program, first, procedure, megahertz)
    chain, designs, links, arguments, signals = (
        made.chain,
        made.designs,
        made.links,
        made.arguments,
        made.signals,
    )
    names = {each.op: p.name for each, p in zip(program.plans, program.procedures, strict=True)}
    unit = Unit(designs, links)
    text = verilog.convert(unit, _UNNAMED)
    digest = hashlib.sha256(f"{arguments} {signals} {text}".encode()).hexdigest()[:16]
    accelerator = Accelerator(
        procedure.name,
        digest,
        text.replace(_UNNAMED, module_name(digest)),
        arguments,
        signals,
        megahertz,
        linked=tuple(names[stage.plan.op] for stage in chain[1:]),
    )
    outputs = [section.access.data != "in" for stage in chain for section in stage.sections]
    apart = linking.apart(designs, links, outputs, made.globals)
    calling = Calling(number, chain, made.named, tuple(apart), tuple(unit.sites), signals)
    return report.described(accelerator, chain, designs, links), calling


def _compile(program: Program, survey: Survey, chain: tuple[Stage, ...], procedure: Procedure) -> Module:
    units = [stages.unit_text(each.unit, chain) for each in program.surveys]
    main = next(index for index, each in enumerate(program.surveys) if each is survey)
    units[main] += stages.variables_text(survey)
    units[main] += stages.kernels_text(
        chain, procedure, [program.interfaces[s.plan.op].contained for s in chain]
    )
    with tempfile.TemporaryDirectory() as folder:
        text = clang.linked(units, main, Path(folder))
    module = Module(text)
    helpers = (clang.helpers(module, stages.kernel_name(rank)) for rank in range(len(chain)))
    return clang.optimised(text, set().union(*helpers))


def _lvalue(name: str, own: dict[str, str], program: Program, at: Location | None) -> str:
    """How the procedure's own file can name a global: as it is declared there, or by its symbol."""
    if name in own:
        return own[name]
    if name in program.effects.defined:
        return c_string(f"codir_user_{name}")
    written = next(word for word in reversed(name.split(".")) if word.isidentifier())
    cause = f"the `static` variable `{written}`, which is in a function or in another file"
    raise Refusal(at, cause, "Make it `const`, or move it to the top level of this file")
