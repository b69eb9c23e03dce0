"""What a mapping keeps in the knowledge base: its trials, for a repeat, and its kernels' times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from demac_compiler import build
from demac_compiler.hosted import native
from demac_toolchain import cache

from .. import knowledge
from ..generation.codelets import kernel_file
from ..platforms import Platform
from ..trials import Behaviour, Workload
from .choices import Choice


class Memory:
    """The original's behaviour is a part of every key, so a changed input file is a new question."""

    def __init__(
        self, platform: Platform, workload: Workload, expected: Callable[[], Behaviour], *, is_fresh: bool
    ) -> None:
        self._platform, self._workload, self._expected, self._is_fresh = (
            platform,
            workload,
            expected,
            is_fresh,
        )
        self._seen: dict[str, Any] = {}
        self.runs = 0
        """How many questions it has had to answer by running something."""

    @cached_property
    def _context(self) -> str:
        behaviour, workload = self._expected(), self._workload
        files = (part for name, data in sorted(behaviour.files.items()) for part in (name, data or b""))
        given = repr(
            (str(self._platform), workload.argv, behaviour.status, native.version(), build.compiler_key())
        )
        return cache.key(given, workload.stdin, behaviour.stdout, behaviour.stderr, *files)

    def answer(
        self, question: str, run: Callable[[], Any], read: Callable[[Any], Any] = lambda value: value
    ) -> Any:
        """`run` gives a JSON value, and `read` makes the answer from it."""
        key = f"map {cache.key(self._context, question)}"
        if key not in self._seen and not self._is_fresh:
            with knowledge.opened() as base:
                self._seen[key] = base.recall(key)
        if self._seen.get(key) is not None:
            try:
                return read(self._seen[key])
            except (TypeError, ValueError, KeyError, AttributeError):  # it has been imported, or edited
                pass
        self.runs += 1
        self._seen[key] = run()
        with knowledge.opened() as base:
            base.remember(key, self._seen[key])
        return read(self._seen[key])

    def record(self, choices: Sequence[Choice]) -> None:
        """Each design is a kernel of the knowledge base, with the time of one call."""
        samples = []
        for choice in choices:
            sizes = {"iterations": choice.before.iterations / max(choice.before.entries, 1)}
            for design, time in choice.measured.items():
                key, calls = cache.key(kernel_file(choice.kernel, design).text), time.calls
                sample = knowledge.Sample(
                    key,
                    f"{choice.kernel.name} ({design})"[:100],
                    str(self._platform),
                    sizes,
                    time.seconds / max(calls, 1),
                )
                samples += (
                    [replace(sample, cycles=time.cycles and time.cycles // calls)]
                    if calls and time.seconds
                    else []
                )
        if self.runs and samples:
            with knowledge.opened() as base:
                base.record_all(samples)
