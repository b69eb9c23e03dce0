"""Predicting a run: from measurements where there are some, and else from the learned model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from demac_compiler import build
from demac_mapper import knowledge
from demac_runtime.bundles import Bundle
from demac_runtime.calls import Call, is_input, is_output, prepare
from demac_runtime.errors import RequestError
from demac_runtime.image import Image, Procedure
from demac_runtime.targets import CpuTarget, PynqTarget, SerialTarget, SimTarget, Target, parse_target

from . import recording
from .kernels import FUNCTIONS, entry_of
from .machine import synthesis_of
from .program import Entry, Program, default_entry, for_run

if TYPE_CHECKING:
    from demac_mapper.prediction.cases import Variant

SIMULATED_HERTZ = 1e6
"""About how fast one simulated core runs. More run slower, in proportion."""


@dataclass(frozen=True)
class Prediction:
    """`seconds` and `cycles` are as in a run's `stats`. `basis` is measured, fitted, model or similar.

    `low` and `high` bound the seconds, and `energy` is an estimate in joules, if `samples` tell them.
    `board_seconds` is the modelled time on a PYNQ-Z2. `caveats` say what is least sure.
    """

    seconds: float
    cycles: int | None
    basis: str
    target: str
    samples: int = 0
    low: float | None = None
    high: float | None = None
    energy: float | None = None
    board_seconds: float | None = None
    caveats: tuple[str, ...] = ()


def predict(
    entry: Any, target: str = "cpu", arguments: Mapping[str, Any] | None = None, /, **named: Any
) -> Prediction:
    """Takes what `Machine.run` does, after a target string. Nothing runs."""
    entry = entry_of(entry) if isinstance(entry, FUNCTIONS) else entry
    entry = entry._default() if isinstance(entry, Program) else entry
    if not isinstance(entry, Entry) or not isinstance(target, str):
        raise RequestError("expected an entry and a target, as in predict(program.fib, 'sim', n=20)")
    given = {**(arguments or {}), **named}
    code, name = entry._code(given)
    sources = code._anchored()
    image = build.describe(sources)
    return predicted(sources, image, image.procedure(name), given, parse_target(target))


def described(
    sources: build.Sources, entry: str | None, arguments: Mapping[str, Any]
) -> tuple[build.Sources, Image, Procedure]:
    """The sources as they are built for an entry, and its procedure."""
    sources, entry = for_run(sources, entry, arguments)
    image = build.describe(sources)
    entry = entry or default_entry(image)
    if entry in image.functions and all(each.name != entry for each in image.procedures):
        sources = replace(sources, entry=entry)
        image = build.describe(sources)
    return sources, image, image.procedure(entry)


def predicted(
    sources: build.Sources,
    image: Image,
    procedure: Procedure,
    arguments: Mapping[str, Any],
    target: Target,
    *,
    resident: bool = False,
) -> Prediction:
    call = prepare(image, procedure, arguments)
    subject, where = recording.subject(sources, procedure, arguments), recording.configuration(target)
    with knowledge.opened() as base:
        if known := base.estimate(subject.kernel, where, subject.sizes):
            return _from_base(known, target)
        try:
            return _modelled(
                sources,
                call,
                arguments,
                target,
                subject,
                base.nearest(subject.kernel, where, subject.sizes),
                resident,
            )
        except RequestError as error:
            if alike := base.similar(subject.features, where, subject.sizes):
                return replace(_from_base(alike, target), caveats=(str(error),))
            raise RequestError(
                f"this has never run on {target}, and {str(error).rstrip('.')}. "
                "Run it there at two or three sizes first"
            ) from None


def _from_base(known: knowledge.Estimate, target: Target) -> Prediction:
    return Prediction(
        known.seconds,
        known.cycles,
        known.basis,
        str(target),
        known.samples,
        known.low,
        known.high,
        known.energy,
    )


def _modelled(
    sources: build.Sources,
    call: Call,
    arguments: Mapping[str, Any],
    target: Target,
    subject: recording.Subject,
    near: knowledge.Sample | None,
    resident: bool,
) -> Prediction:
    from demac_mapper.prediction.programs import Forecaster  # a measured answer does not pay for libclang

    (variant, megahertz, caveats), procedure = _machine(target), call.procedure
    is_ordinary = not sources.translation and {"main", "entry"} & {*(procedure.origin or "").split()}
    forecaster = Forecaster(sources, sources.entry or (procedure.name if is_ordinary else procedure.function))
    variant, synthesis = replace(variant, resident=resident), synthesis_of(target)
    moved = tuple(
        sum(each.size for each in call.buffers if test(each.parameter)) for test in (is_input, is_output)
    )

    def values(sizes: Mapping[str, float]) -> dict[str, Any]:
        if procedure.origin == "main":
            words = [str(word) for word in arguments.get("argv", ())]
            words = [
                f"{sizes[key]:.15g}" if (key := f"argv[{n}]") in sizes else w for n, w in enumerate(words, 1)
            ]
            return dict(zip(forecaster.parameters, (1 + len(words), ("main", *words)), strict=False))
        given = {
            name: value.item()
            for name, value in call.values.items()
            if np.ndim(value) == 0 and value.dtype.kind in "iubf"
        }
        given |= {name: int(sizes[name]) for name in given if name in sizes}
        # Python's parameters have other names in its C.
        names = forecaster.parameters if sources.translation else [each.name for each in procedure.parameters]
        return {name: given.get(each.name) for name, each in zip(names, procedure.parameters, strict=False)}

    made = forecaster.forecast(values(subject.sizes), variant, (moved[0], moved[1]), synthesis)
    time, on_host = made.time, variant.place == "host"
    seconds = (
        time * variant.threads / SIMULATED_HERTZ
        if isinstance(target, SimTarget)
        else made.case.seconds(time, megahertz)
    )
    if near is not None:
        lengths = [
            sum(n for name, n in each.items() if name.startswith("len("))
            for each in (near.sizes, subject.sizes)
        ]
        scale = lengths[0] / lengths[1] if lengths[1] else 1
        before = forecaster.forecast(
            values(near.sizes), variant, (round(moved[0] * scale), round(moved[1] * scale)), synthesis
        )
        seconds, time = near.seconds * time / before.time, (near.cycles or 0) * time / before.time
        caveats = ["it is scaled from a run at other sizes"]
    board = None if on_host else made.case.seconds(time, megahertz)
    cycles, samples = None if on_host else round(time), near.runs if near else 0
    return Prediction(
        seconds, cycles, "model", str(target), samples, board_seconds=board, caveats=(*made.caveats, *caveats)
    )


def _machine(target: Target) -> tuple[Variant, float, list[str]]:
    from demac_mapper.prediction.cases import Variant

    if isinstance(target, CpuTarget):
        return Variant("host", target.workers), 0, ["the model knows one x86-64 computer, and not this one"]
    if isinstance(target, SimTarget | SerialTarget) and target.array:
        raise RequestError(
            "the model knows no array of `boards`; only runs that were measured there predict one"
        )
    if isinstance(target, SimTarget):
        is_usual = replace(
            target, accelerators="auto", copies=SimTarget.copies, clock=SimTarget.clock
        ) == SimTarget(target.cores)
        caveats = ["the model knows only the default keys of `sim`, with up to 8 cores"] * (
            not is_usual or target.cores > 8
        )
        return Variant("cores", target.cores), target.clock, caveats
    if isinstance(target, PynqTarget | SerialTarget) and target.bundle:
        manifest = Bundle.read(Path(target.bundle)).manifest
        return (
            Variant("cores", manifest.config["cores"]),
            manifest.clock_mhz,
            ["the model knows the simulator's memory, and no board's"],
        )
    raise RequestError("the model knows only `cpu`, `sim`, and a board with a `bundle`")
