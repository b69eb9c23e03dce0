"""Running the repeats that have no good row yet, one target at a time."""

import platform
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime, timezone
from typing import Any, Protocol

from demac_runtime import __version__
from demac_runtime.errors import Error
from demac_runtime.results import Run
from demac_toolchain.progress import step

from .description import Experiment, arguments_text
from .digests import outputs_digest
from .plan import Point, compiler_version
from .store import Row, Store


class Machine(Protocol):
    """What `demac.connect` gives."""

    description: Any

    def run(self, entry: Any, arguments: Mapping[str, Any], /, **named: Any) -> Run: ...

    def close(self) -> None: ...


class Sweep:
    """`rows` has each point's current row for each repeat, and `ran` counts those that this sweep made."""

    def __init__(self, experiment: Experiment, points: Sequence[Point], store: Store) -> None:
        self._experiment, self._points, self._store = experiment, points, store
        self._stored: dict[str, list[Row]] = defaultdict(list)
        for row in store.rows:
            self._stored[row.point].append(row)
        self.rows = {point: self._current(point, None) for point in points}
        self.ran = 0

    def missing(self, point: Point) -> list[int]:
        return [n for n in range(1, self._experiment.repeats + 1) if n not in self.rows[point]]

    def run(self, connect: Callable[[str], Machine], tell: Callable[[str], None]) -> None:
        """A failure is a row, and the sweep goes on. `tell` gets a line as each point ends."""
        for target in dict.fromkeys(point.target for point in self._points):
            points = [point for point in self._points if point.target == target]
            # Only the machine knows whether its hardware is still the one that was measured.
            if not any(self.missing(p) or any(row.build_id for row in self.rows[p].values()) for p in points):
                continue
            try:
                with step(f"Opening {target.name}"):
                    machine = connect(target.text)
            except Error as error:
                self._unreachable(points, error, tell)
                continue
            with closing(machine):
                for point in points:
                    self.rows[point] = self._current(point, machine.description.build_id)
                for point in filter(self.missing, points):
                    self._measure(machine, point, tell)

    def _current(self, point: Point, build_id: str | None) -> dict[int, Row]:
        return {
            row.repeat: row
            for row in self._stored[point.key]
            if row.status == "ok"
            and row.repeat <= self._experiment.repeats
            and (not build_id or row.build_id == build_id)
        }

    def _measure(self, machine: Machine, point: Point, tell: Callable[[str], None]) -> None:
        limit = {} if self._experiment.timeout is None else {"timeout": self._experiment.timeout}
        for repeat in self.missing(point):
            row = _blank(point, repeat)
            try:
                with step(f"Running {point}, repeat {repeat} of {self._experiment.repeats}"):
                    row = _finished(row, machine.run(point.compiled.handle, point.arguments, **limit))
            except Error as error:
                row = _failed(row, error)
            self._record(point, replace(row, build_id=row.build_id or machine.description.build_id or ""))
        done = sum(len(rows) for rows in self.rows.values())
        statuses = sorted({row.status for row in self.rows[point].values()})
        tell(f"[{done}/{len(self._points) * self._experiment.repeats}] {point}: {', '.join(statuses)}")

    def _unreachable(self, points: list[Point], error: Error, tell: Callable[[str], None]) -> None:
        tell(f"cannot open {points[0].target.name}: {error}")
        for point in points:
            for repeat in self.missing(point):
                self._record(point, _failed(_blank(point, repeat), error))

    def _record(self, point: Point, row: Row) -> None:
        self._store.append(row)
        self.rows[point][row.repeat] = row
        self.ran += 1


def _blank(point: Point, repeat: int) -> Row:
    return Row(
        program=point.case.program,
        entry=point.compiled.entry,
        arguments=arguments_text(point.case.arguments),
        defines=" ".join(point.case.build.defines),
        target=point.target.name,
        repeat=repeat,
        status="ok",
        started=datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        host=platform.node(),
        demac_version=__version__,
        compiler_version=compiler_version(),
        python_version=platform.python_version(),
        program_hash="h" + point.compiled.image.digest[:15],
        point=point.key,
    )


def _finished(row: Row, run: Run) -> Row:
    stats = asdict(run.stats)
    nodes = stats.get("nodes")
    return replace(
        row,
        seconds=round(float(run.stats.seconds), 9),
        cycles=run.stats.cycles,
        tps=run.stats.tps,
        codelets=run.stats.codelets,
        nodes=None if nodes is None else len(nodes),
        bytes_sent=None if nodes is None else sum(node["bytes_sent"] for node in nodes),
        lost_nodes=" ".join(stats.get("lost") or ()),
        outputs_hash=outputs_digest(run.outputs),
        build_id=run.build_id or "",
    )


def _failed(row: Row, error: Error) -> Row:
    return replace(row, status=error.kind, error=" ".join(str(error).split())[:2000])
