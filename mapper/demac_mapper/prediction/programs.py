"""The learned model's prediction for a whole run of a program's entry."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from demac_compiler import build
from demac_runtime.accelerators import Synthesis
from demac_runtime.errors import Error, RequestError

from ..meta.nodes import Node
from ..meta.project import Project
from . import model
from .cases import Case, Variant
from .counting import GUESSED_TRIPS, Counts, count
from .evaluation import GUESSED_DEPTH
from .graphs import paragraph
from .reading import as_plain_c
from .values import Value

_DISPATCH = 60


@dataclass(frozen=True)
class Forecast:
    """`time` is in nanoseconds on the host, and else in cycles. `caveats` say what had to be guessed."""

    case: Case
    time: float
    caveats: tuple[str, ...]


class Forecaster:
    """Raises `RequestError` for a program that has no syntax tree to read."""

    def __init__(self, sources: build.Sources, function: str) -> None:
        self._texts = _texts(sources)
        host = sources.host or sources
        include = [*(sources.host.folder / each for each in host.include)] if sources.host else host.include
        texts = {name: as_plain_c(text) for name, text in self._texts.items()}
        project = Project(texts=texts, include=include, defines=host.defines)
        self._function = project.function(function)
        self._graph = paragraph(self._function)

    @property
    def parameters(self) -> list[str]:
        return [each.name for each in self._function.parameters]

    def forecast(
        self,
        arguments: Mapping[str, Value],
        variant: Variant,
        moved: tuple[int, int],
        synthesis: Synthesis | None,
    ) -> Forecast:
        """With `synthesis`, the machine has the program's accelerators."""
        function = self._function
        known = {each: arguments.get(each.name) for each in function.parameters}
        counts, extra = count(self._graph, known, variant.threads), 0.0
        caveats = [_guess(node) for node in counts.guesses]
        try:
            if synthesis and any("accelerator" in pragma for pragma in function.pragmas):
                estimate = self._outline(function, tuple(known.values()), synthesis)[0]
                variant = replace(variant, place="accelerator", threads=1, estimate=estimate)
            elif synthesis and counts.calls:
                counts, extra = self._without_accelerators(counts, synthesis)
        except RequestError as error:
            caveats.append(f"accelerators are counted as if they ran on the cores: {error}")
        case = Case(self._graph, counts, variant, *moved)
        return Forecast(case, float(model.default().times([case])[0]) + extra, tuple(caveats))

    def _without_accelerators(self, counts: Counts, synthesis: Synthesis) -> tuple[Counts, float]:
        """The cores' work, and the cycles of the busiest accelerator. The commonest calls stand for all."""
        busy: dict[Node, float] = {}
        for callee in {callee for callee, _ in counts.calls}:
            calls = sorted(
                ((times, given) for (each, given), times in counts.calls.items() if each is callee),
                key=lambda c: -c[0],
            )
            cycles = [
                times * (self._outline(callee, given, synthesis)[1] + _DISPATCH) for times, given in calls[:4]
            ]
            busy[callee] = (
                sum(cycles) * sum(times for times, _ in calls) / (sum(times for times, _ in calls[:4]) or 1)
            )
        is_kept = np.array([node.function not in busy for node in self._graph.nodes])
        return replace(counts, runs=counts.runs * is_kept), max(busy.values())

    def _outline(self, function: Node, given: tuple[Value, ...], synthesis: Synthesis) -> tuple[int, int]:
        """A call's cycles, with and without those that a core spends on starting it."""
        from demac_compiler.hls.outline import outline
        from demac_compiler.hls.refusal import Refusal

        text = next(text for name, text in self._texts.items() if Path(name).resolve() == function.unit.path)
        numbers = {p.name: v for p, v in zip(function.parameters, given, strict=False) if isinstance(v, int)}
        defines = "".join(
            f"#define {(each if '=' in each else each + '=1').replace('=', ' ', 1)}\n"
            for each in function.project.defines
        )
        try:
            made = outline(defines + text, function.name, numbers, synthesis=synthesis)
        except Refusal as refusal:
            raise RequestError(f"`{function.name}` has {refusal.what}") from None
        except Error as error:
            raise RequestError(str(error).partition("\n")[0]) from None
        return made.cycles, made.cycles - made.overhead


def _texts(sources: build.Sources) -> dict[str, str]:
    if made := sources.translation:
        return {f"{made.file}.c": "#include <codir.h>\n" + made.text}
    if sources.host and sources.kernels.paths:
        raise RequestError("the model reads a mapped folder's kernels, and not its `main`")
    paths = [sources.host.folder / each for each in sources.host.sources] if sources.host else sources.paths
    if any(path.suffix == ".mlir" for path in paths):
        raise RequestError("the model reads C, and not CODIR text")
    return {str(path): path.read_bytes().decode("utf-8-sig", "surrogateescape") for path in paths}


def _guess(node: Node) -> str:
    where = f"{node.location.file}:{node.line}"
    if node.kind == "Function":
        return (
            f"{where}: the data decide how deep `{node.name}` recurses, so {GUESSED_DEPTH} levels are a guess"
        )
    return f"{where}: the data end this loop, so its turns are a guess (half its bound, or {GUESSED_TRIPS})"
