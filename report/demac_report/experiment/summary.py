"""What the current rows come to: medians, speed-ups, things to point out, and the table."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from .description import Case
from .plan import Point
from .store import Row


@dataclass(frozen=True)
class Spread:
    median: float
    min: float
    max: float


@dataclass(frozen=True)
class Speedup(Spread):
    """The baseline's median over this point's median, slowest and fastest. `measure` is that of both."""

    baseline: str
    measure: str


@dataclass(frozen=True)
class Result:
    """A point's repeats. Only the good ones count toward its figures."""

    point: Point
    good: tuple[Row, ...]
    failed: tuple[Row, ...]
    speedup: Speedup | None = None

    def spread(self, measure: str) -> Spread | None:
        values = [getattr(row, measure) for row in self.good]
        if not values or None in values:
            return None
        return Spread(statistics.median(values), min(values), max(values))


def summarise(rows: Mapping[Point, Mapping[int, Row]], baseline: str | None) -> list[Result]:
    """Without a `baseline`, the first host target is that of hosts, and the first FPGA that of FPGAs."""
    results = []
    for point, repeats in rows.items():
        good = tuple(row for row in repeats.values() if row.status == "ok")
        results.append(Result(point, good, tuple(row for row in repeats.values() if row.status != "ok")))

    def family(result: Result) -> tuple[Case, bool]:
        return result.point.case, not baseline and result.point.compiled.image.architecture.is_fpga

    bases = {family(r): r for r in reversed(results) if baseline in (None, r.point.target.name)}
    return [replace(result, speedup=_speedup(bases[family(result)], result)) for result in results]


def _speedup(base: Result, result: Result) -> Speedup | None:
    for measure in ("cycles", "seconds"):
        before, after = base.spread(measure), result.spread(measure)
        if before and after and after.min > 0:
            median, low, high = (before.median / value for value in (after.median, after.max, after.min))
            return Speedup(median, low, high, base.point.target.name, measure)
    return None


def remarks(results: Sequence[Result], stored: Sequence[Row]) -> Iterator[str]:
    """What a reader of the figures has to know."""
    answers: dict[Case, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        for row in result.good:
            answers[result.point.case][row.outputs_hash][result.point.target.name] = None
        if degraded := sum(bool(row.lost_nodes) for row in result.good):
            yield f"{result.point} lost nodes in {degraded} of its {len(result.good)} runs"
    for case, targets in answers.items():
        if len(targets) > 1:
            groups = "; ".join(f"{answer} on {' and '.join(names)}" for answer, names in targets.items())
            yield f"the outputs of {case} differ: {groups}"

    current = [row for result in results for row in result.good]
    if len(hosts := sorted({row.host for row in current})) > 1:
        yield f"the runs were started from different computers: {', '.join(hosts)}"
    builds = {(row.point, row.build_id) for row in current}
    if old := sum(row.status == "ok" and (row.point, row.build_id) not in builds for row in stored):
        yield (
            f"the CSV keeps {old:,} row{'s' * (old != 1)} from other programs, arguments, targets or "
            "versions, which these figures leave out"
        )


def as_json(result: Result) -> dict[str, Any]:
    point = result.point
    figures = {name: result.spread(name) for name in ("seconds", "cycles")} | {"speedup": result.speedup}
    return {
        "program": point.case.program,
        "case": point.case.label,
        "target": point.target.name,
        "point": point.key,
        "ok": len(result.good),
        **{name: figure and asdict(figure) for name, figure in figures.items()},
        "outputs_hashes": sorted({row.outputs_hash for row in result.good}),
        "errors": [{"repeat": row.repeat, "kind": row.status, "message": row.error} for row in result.failed],
    }


def table(results: Sequence[Result]) -> str:
    lines = [("program", "target", "runs", "median", "spread", "speed-up", "")]
    for before, result in zip((None, *results), results, strict=False):
        measure = result.speedup.measure if result.speedup else "cycles"
        if (spread := result.spread(measure)) is None:
            measure, spread = "seconds", result.spread("seconds")
        is_base = result.speedup and result.speedup.baseline == result.point.target.name
        lines.append(
            (
                "" if before and before.point.case is result.point.case else str(result.point.case),
                result.point.target.name,
                f"{len(result.good)}/{len(result.good) + len(result.failed)}",
                _amount(spread.median, measure) if spread else "-",
                f"{(spread.max - spread.min) / spread.median:.0%}" if spread and spread.median else "-",
                "baseline" if is_base else f"{result.speedup.median:#.3g}" if result.speedup else "-",
                ", ".join(sorted({row.status for row in result.failed})),
            )
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width or 1}}}" for side, width in zip("<<>>>><", widths, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)


def _amount(value: float, measure: str) -> str:
    if measure == "cycles":
        return f"{value:,.0f} cycles"
    return (
        f"{value:.2f} s"
        if value >= 1
        else f"{value * 1000:.2f} ms"
        if value >= 1e-3
        else f"{value * 1e6:.1f} us"
    )
