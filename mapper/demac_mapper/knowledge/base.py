"""`KnowledgeBase`: the graph of steps, kernels and configurations, and the questions that it answers."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from demac_runtime.errors import LimitError, RequestError, size_text

from . import clustering, points
from .models import Model
from .records import (
    LARGEST,
    Configuration,
    Estimate,
    Kernel,
    Merge,
    Numbers,
    Part,
    Sample,
    Step,
    checked_name,
    checked_number,
    checked_numbers,
)
from .store import Store, Unusable, user_path

MOST_NOTES, LARGEST_NOTE = 4096, 1 << 20
_MOST_NOTE_BYTES = 64 << 20

T = TypeVar("T")


def opened() -> KnowledgeBase:
    """The user's base. If its file cannot be used there is one warning, and the base works in memory."""
    return KnowledgeBase(user_path(), lenient=True)


class KnowledgeBase:
    """The base in a file, which is made if need be, or with no `path` in memory. Any thread may call it."""

    def __init__(self, path: str | os.PathLike[str] | None = None, *, lenient: bool = False) -> None:
        self.path = None if path is None else Path(path).absolute()
        self._store = Store(self.path, lenient=lenient)
        self._rows, self._change = self._store.rows, self._store.change

    @property
    def problem(self) -> str | None:
        """Why it has left its file for memory, if it has."""
        return self._store.problem

    def together(self, work: Callable[[], T], *, writes: bool = True) -> T:
        """Does the work in one transaction: all of it, or none."""
        return self._store.transact(work, writes=writes)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> KnowledgeBase:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # The three queries.

    def kernels_of(self, step: str) -> dict[str, list[str]]:
        """The keys of the kernels in each of a step's decompositions."""
        found: dict[str, list[str]] = {}
        query = "SELECT decomposition, kernel FROM parts WHERE step = ? ORDER BY position"
        for decomposition, kernel in self._rows(query, step):
            found.setdefault(decomposition, []).append(kernel)
        return found

    def model(self, kernel: str, configuration: str) -> Model | None:
        query = "SELECT points FROM models WHERE kernel = ? AND configuration = ?"
        rows = self._rows(query, kernel, configuration)
        return Model(kernel, configuration, rows[0][0]) if rows else None

    def models(self, kernel: str) -> dict[str, Model]:
        """By configuration."""
        rows = self._rows("SELECT configuration, points FROM models WHERE kernel = ?", kernel)
        return {name: tuple.__new__(Model, (kernel, name, text)) for name, text in rows}

    # Estimates.

    def estimate(self, kernel: str, configuration: str, sizes: Numbers) -> Estimate | None:
        """None if the measurements do not tell how the time depends on these sizes."""
        sizes = checked_numbers(sizes, "the sizes")
        return (
            self._store.read(lambda: (m := self.model(kernel, configuration)) and m.estimate(sizes)) or None
        )

    def nearest(self, kernel: str, configuration: str, sizes: Numbers) -> Sample | None:
        """The typical run at the measured sizes that are closest to these."""
        sizes = checked_numbers(sizes, "the sizes")
        point = self._store.read(lambda: (m := self.model(kernel, configuration)) and m.nearest(sizes))
        if not point or not (known := self.kernel(kernel)):
            return None
        readings = point.seconds, point.cycles, point.energy
        return Sample(kernel, known.name, configuration, point.sizes, *readings, known.features, point.runs)

    def similar(self, features: Numbers, configuration: str, sizes: Numbers) -> Estimate | None:
        """For a kernel that has never run there, from those with features like its own."""
        features, sizes = checked_numbers(features, "the features"), checked_numbers(sizes, "the sizes")

        def work() -> Estimate | None:
            rows = self._rows(
                "SELECT key, features FROM kernels JOIN models ON kernel = key "
                "WHERE configuration = ? AND features != '{}' ORDER BY models.rowid DESC LIMIT 2000",
                configuration,
            )
            known = [_numbers(text) for _, text in rows]
            return clustering.estimate(
                features, known, lambda n: self.model(rows[n][0], configuration), sizes
            )

        return self._store.read(work)

    def coverage(self, kernels: Iterable[str]) -> float:
        """The share of a workflow's kernels that have a model."""
        keys = set(kernels)
        known = sum(bool(self._rows("SELECT 1 FROM models WHERE kernel = ? LIMIT 1", key)) for key in keys)
        return known / len(keys) if keys else 1.0

    def merges(self, least_times: float = 3, least_share: float = 0.5) -> list[Merge]:
        """Kernels that so often run one after the other that one kernel for both may be worth writing."""
        pairs, totals = self.pairs(), dict[str, float]()
        for first, second, steps in self._rows(
            "SELECT a.kernel, b.kernel, count(*) FROM parts a JOIN parts b ON b.step = a.step "
            "AND b.position = a.position + 1 AND b.decomposition = a.decomposition "
            "WHERE a.kernel != b.kernel GROUP BY 1, 2"
        ):
            pairs[first, second] = pairs.get((first, second), 0) + steps
        for (first, _), times in pairs.items():
            totals[first] = totals.get(first, 0) + times
        return [
            Merge(one, other, times, times / totals[first])
            for (first, second), times in sorted(pairs.items(), key=lambda item: -item[1])
            if times > 0 and times >= least_times and times >= least_share * totals[first]
            if (one := self.kernel(first)) and (other := self.kernel(second))
        ]

    # Learning.

    def record(self, sample: Sample) -> None:
        self.record_all([sample])

    def record_all(self, samples: Iterable[Sample]) -> None:
        """One transaction. A sample that makes no sense is refused, and then none is recorded."""
        edges: dict[tuple[str, str], list[points.Point]] = {}
        kernels: dict[str, Kernel] = {}
        for sample in samples:
            edges.setdefault((sample.kernel, sample.configuration), []).append(points.point_of(sample))
            if sample.features or sample.kernel not in kernels:
                kernels[sample.kernel] = Kernel(sample.kernel, sample.name, sample.features)

        def work() -> None:
            for kernel in kernels.values():
                self.add_kernel(kernel)
            for (key, configuration), new in edges.items():
                self._update(key, configuration, new, points.added)

        if edges:
            self.together(work)

    def unite(self, kernel: str, configuration: str, measured: Sequence[points.Point]) -> None:
        """Takes in another base's measurements of a kernel that this one knows."""
        self.together(lambda: self._update(kernel, configuration, measured, points.united))

    def add_kernel(self, kernel: Kernel) -> None:
        self._write(
            "INSERT INTO kernels VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET features = excluded.features WHERE excluded.features != '{}'",
            checked_name(kernel.key, "a kernel's key"),
            checked_name(kernel.name, "a kernel's name"),
            json.dumps(checked_numbers(kernel.features, "the features")),
        )

    def add_configuration(self, configuration: Configuration) -> None:
        self._write(
            "INSERT INTO configurations VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET reconfiguration = excluded.reconfiguration",
            checked_name(configuration.name, "a configuration"),
            checked_number(configuration.reconfiguration, "the cost of reconfiguration"),
        )

    def add_step(self, step: Step) -> None:
        """It takes the place of any step of that name. A kernel that is not known yet is named by its key."""

        def work() -> None:
            name, features = checked_name(step.name, "a step"), checked_numbers(step.features, "the features")
            self._change("DELETE FROM steps WHERE name = ?", name)
            self._change("INSERT INTO steps VALUES (?, ?)", name, json.dumps(features))
            parts = [(way, part) for way, each in step.decompositions.items() for part in each]
            for position, (way, part) in enumerate(parts):
                self.add_kernel(Kernel(part.kernel, part.kernel))
                sizes = json.dumps(checked_numbers(part.sizes, "the sizes"))
                row = name, position, checked_name(way, "a decomposition"), part.kernel, sizes
                self._change("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", *row)

        self.together(work)

    def add_pairs(self, pairs: Mapping[tuple[str, str], float], *, unite: bool = False) -> None:
        """Counts how often one known kernel came straight after another. `unite` keeps the larger count."""
        total = "max(times, excluded.times)" if unite else f"min(times + excluded.times, {LARGEST})"
        statement = (
            "INSERT INTO pairs SELECT a.key, b.key, ? FROM kernels a, kernels b "
            f"WHERE a.key = ? AND b.key = ? AND a.key != b.key ON CONFLICT DO UPDATE SET times = {total}"
        )
        rows = [(checked_number(times, "a pair's count"), *pair) for pair, times in pairs.items()]
        self.together(lambda: [self._change(statement, *row) for row in rows])

    def remember(self, key: str, value: Any) -> None:
        """Keeps a JSON value. When the table is full, the oldest go."""
        self.remember_all({key: value})

    def remember_all(self, values: Mapping[str, Any]) -> None:
        try:
            rows = [(checked_name(key, "a key"), json.dumps(value)) for key, value in values.items()]
        except (TypeError, ValueError, RecursionError) as error:
            raise RequestError(f"only JSON can be remembered: {error}") from None
        if any(len(text) > LARGEST_NOTE for _, text in rows):
            raise LimitError(f"a value to remember is past the limit of {size_text(LARGEST_NOTE)}")

        def work() -> None:
            for row in rows:
                self._change("REPLACE INTO notes (key, value) VALUES (?, ?)", *row)
            self._change(
                "DELETE FROM notes WHERE age <= (SELECT max(age) FROM (SELECT age, count(*) OVER w AS n, "
                "sum(length(value)) OVER w AS size FROM notes WINDOW w AS (ORDER BY age DESC)) "
                "WHERE n > ? OR size > ?)",
                *(MOST_NOTES, _MOST_NOTE_BYTES),
            )

        self.together(work)

    def recall(self, key: str) -> Any:
        """What was remembered, or None."""
        query = "SELECT value FROM notes WHERE key = ?"
        return self._store.read(lambda: next((_json(text) for (text,) in self._rows(query, key)), None))

    def forget(self, *, kernel: str = "", configuration: str = "", step: str = "") -> None:
        """Removes nodes with their edges. A decomposition goes with any of its kernels."""

        def work() -> None:
            self._change(
                "DELETE FROM parts WHERE (step, decomposition) IN "
                "(SELECT step, decomposition FROM parts WHERE kernel = ?)",
                kernel,
            )
            self._change("DELETE FROM kernels WHERE key = ?", kernel)
            self._change("DELETE FROM configurations WHERE name = ?", configuration)
            self._change("DELETE FROM steps WHERE name = ?", step)

        self.together(work)

    def forget_all(self) -> None:
        tables = ("parts", "models", "pairs", "steps", "kernels", "configurations", "notes")
        self.together(lambda: [self._change(f"DELETE FROM {table}") for table in tables])

    # The nodes.

    def kernel(self, key: str) -> Kernel | None:
        return next(iter(self._kernels("WHERE key = ?", key)), None)

    def kernels(self) -> list[Kernel]:
        return self._kernels("ORDER BY name, key")

    def configurations(self) -> list[Configuration]:
        return [Configuration(*row) for row in self._rows("SELECT * FROM configurations ORDER BY name")]

    def steps(self) -> list[Step]:
        def work() -> list[Step]:
            ways: dict[str, dict[str, tuple[Part, ...]]] = {}
            for step, _, way, kernel, sizes in self._rows("SELECT * FROM parts ORDER BY step, position"):
                own = ways.setdefault(step, {})
                own[way] = (*own.get(way, ()), Part(kernel, _numbers(sizes)))
            rows = self._rows("SELECT * FROM steps ORDER BY name")
            return [Step(name, ways.get(name, {}), _numbers(features)) for name, features in rows]

        return self.together(work, writes=False)

    def pairs(self) -> dict[tuple[str, str], float]:
        return {(first, second): times for first, second, times in self._rows("SELECT * FROM pairs")}

    def notes(self) -> dict[str, Any]:
        query = "SELECT key, value FROM notes ORDER BY age"
        return self._store.read(lambda: {key: _json(text) for key, text in self._rows(query)})

    def _kernels(self, clause: str, *values: str) -> list[Kernel]:
        query = f"SELECT * FROM kernels {clause}"
        return self._store.read(lambda: [Kernel(k, n, _numbers(f)) for k, n, f in self._rows(query, *values)])

    def _write(self, statement: str, *values: object) -> None:
        self.together(lambda: self._change(statement, *values))

    def _update(
        self,
        kernel: str,
        configuration: str,
        new: Sequence[points.Point],
        join: Callable[[Sequence[points.Point], Sequence[points.Point]], Sequence[points.Point]],
    ) -> None:
        name = checked_name(configuration, "a configuration")
        old = self.model(kernel, name)
        self._change("INSERT OR IGNORE INTO configurations VALUES (?, 0)", name)
        text = points.to_text(join(old.points if old else (), new))
        self._change("REPLACE INTO models VALUES (?, ?, ?)", kernel, name, text)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise Unusable(f"it is damaged ({error})") from None


def _numbers(text: str) -> dict[str, float]:
    try:
        return checked_numbers(_json(text), "what it holds")
    except RequestError as error:
        raise Unusable(f"it is damaged ({error})") from None
