"""`Bench`: loads a workflow's kernels, and runs them on one machine at a time."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from demac_compiler import build
from demac_mapper.knowledge import Configuration, KnowledgeBase, Sample
from demac_runtime.calls import is_output
from demac_runtime.errors import ArgumentError, RequestError, listing, suggest
from demac_runtime.image import Image, Procedure
from demac_runtime.results import Run
from demac_runtime.targets import SimTarget, parse_target

from ..kernels import FUNCTIONS, entry_of
from ..machine import Machine, connect
from ..program import Code, Entry, Program, load
from ..recorder import sample_of
from ..recording import Subject
from .description import Call, Workflow

_BATCH = 1000


@dataclass(frozen=True, eq=False)
class Bound:
    """A call with values for its arguments. One that only a run would tell is None."""

    entry: Entry
    image: Image
    procedure: Procedure
    arguments: Mapping[str, Any]
    subject: Subject


class Bench:
    """What it runs goes into the base, by the time that it is closed."""

    def __init__(self, workflow: Workflow, base: KnowledgeBase, timeout: float | None) -> None:
        self.place: int | None = None
        self.changes, self.changing_seconds = 0, 0.0
        self.pairs: Counter[tuple[str, str]] = Counter()
        self._workflow, self._base, self._timeout = workflow, base, timeout
        self._targets = [parse_target(text) for text in workflow.configurations]
        self._machine: Machine | None = None
        self._programs: dict[str, Program] = {}
        self._images: dict[Code, Image] = {}
        self._samples: list[Sample] = []
        self._openings: dict[str, float] = {}
        self._setting_up = 0.0

    def bind(self, call: Call, variables: Mapping[str, Any]) -> Bound:
        arguments = dict(call.arguments)
        for name, value in call.arguments.items():
            if isinstance(value, str):
                arguments[name] = value_of(value, variables)
        entry = self._entry(call)
        code, name = entry._code(None if any(value is None for value in arguments.values()) else arguments)
        if code not in self._images:
            self._images[code] = build.describe(code._anchored())
        procedure = self._images[code].procedure(name)
        outputs = [parameter.name for parameter in procedure.parameters if is_output(parameter)]
        for output in (output for output in call.outputs if output not in outputs):
            raise ArgumentError(
                f"`{name}` has no output `{output}`; it has {listing(outputs)}.{suggest(output, outputs)}"
            )
        watched = code.watched(procedure)
        subject = replace(watched.subject, sizes=dict(watched.sizes(arguments)))
        return Bound(entry, self._images[code], procedure, arguments, subject)

    def run(self, bound: Bound, place: int) -> Run:
        is_new = self._machine is None or place != self.place
        machine = self._change_to(place, bound) if is_new or self._machine is None else self._machine
        limit = {} if self._timeout is None or "timeout" in bound.arguments else {"timeout": self._timeout}
        started = time.perf_counter()
        run = machine.run(bound.entry, bound.arguments, **limit)
        if is_new:  # the first run loads the program
            self._setting_up += max(time.perf_counter() - started - run.stats.seconds, 0)
        subject, name = bound.subject, self._workflow.names[place]
        self._samples.append(sample_of(subject, subject.sizes, self._targets[place], run.stats, 1, name))
        if len(self._samples) >= _BATCH:
            self.write()
        return run

    def write(self) -> None:
        """The least time to set a machine up counts, since disturbances only add to it."""

        def work() -> None:
            self._base.record_all(self._samples)
            self._base.add_pairs(self.pairs)
            known = {each.name: each.reconfiguration for each in self._base.configurations()}
            for name, seconds in self._openings.items():
                self._base.add_configuration(Configuration(name, min(seconds, known.get(name) or seconds)))

        if self._samples or self._openings:
            self._base.together(work)
            self._samples, self.pairs, self._openings = [], Counter(), {}

    def close(self) -> None:
        """It can be used again."""
        self._vacate()
        self.write()

    def _change_to(self, place: int, bound: Bound) -> Machine:
        """Compiling and building a simulator happen only once, so they are kept out of the time."""
        self._vacate()
        if isinstance(target := self._targets[place], SimTarget):
            from demac_sim import machine, model

            model.library(machine.config_of(target))
        started = time.perf_counter()
        self._machine, self.place = connect(self._workflow.configurations[place], record=False), place
        self._setting_up, self.changes = time.perf_counter() - started, self.changes + 1
        code = bound.entry._code(bound.arguments)[0]
        if not code.has_host:
            self._machine._machine.prepare(self._machine._image(bound.entry.program, code))
        return self._machine

    def _vacate(self) -> None:
        machine, self._machine = self._machine, None
        if machine and self.place is not None:
            started = time.perf_counter()
            machine.close()
            name, seconds = self._workflow.names[self.place], self._setting_up + time.perf_counter() - started
            self._openings[name] = min(seconds, self._openings.get(name, seconds))
            self.changing_seconds += seconds

    def _entry(self, call: Call) -> Entry:
        source: Any = entry_of(call.source) if isinstance(call.source, FUNCTIONS) else call.source
        if isinstance(source, Entry):
            return source
        if not isinstance(source, Program):
            if (key := repr((source, call.include, call.defines))) not in self._programs:
                self._programs[key] = load(source, include=call.include, defines=call.defines)
            source = self._programs[key]
        return source._default() if call.entry is None else source[call.entry]


def value_of(name: str, variables: Mapping[str, Any]) -> Any:
    with suppress(KeyError):
        return variables[name]
    raise RequestError(
        f"no input or earlier kernel gives `{name}`; there are {listing(variables)}."
        + suggest(name, variables)
    )


def renamed(call: Call, outputs: Mapping[str, Any]) -> dict[str, Any]:
    return {call.outputs.get(name, name): value for name, value in outputs.items()}
