"""The predictor on the shipped data set, trained anew for each split, and the search that it guides."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from functools import cache
from unittest import mock

import numpy as np

from demac.meta import Mapping, Project, Report, map_program
from demac_mapper.prediction import model, network, trees
from demac_mapper.prediction.cases import PLACES, Case
from demac_mapper.prediction.learning import dataset, scores

from .figures import PROGRAMS, Figure

_FPGA = ("cores", "accelerator")
_LONG_NANOSECONDS = 200_000


@cache
def data() -> tuple[list[dataset.Point], list[Case], np.ndarray]:
    points = dataset.read(dataset.SHIPPED)
    return points, [point.case() for point in points], np.array([point.time for point in points])


def predicted(held: np.ndarray, form: str) -> np.ndarray:
    """The times of the points that are held out, by the trees or by the network on one form of graph."""
    from demac_mapper.prediction.learning import training

    _, cases, times = data()
    seen, unseen = (
        [case for case, is_held in zip(cases, held, strict=True) if is_held == side] for side in (False, True)
    )
    if form == "trees":
        return np.exp(trees.forward(training.train_trees(seen, times[~held]), unseen))
    return np.exp(
        network.forward(training.train_network(seen, times[~held], form), network.batch(unseen, form))
    )


def random_split() -> Iterator[Figure]:
    points = data()[0]
    yield Figure("data set: measured points", len(points), at_least=3000)
    yield Figure("data set: kernels", len({point.kernel for point in points}), at_least=40)
    held = scores.random_split(points)
    tested = [point for point, is_held in zip(points, held, strict=True) if is_held]
    for form in ("raw", "augmented", "weighted", "trees"):
        times, name = predicted(held, form), "trees" if form == "trees" else f"RGAT, {form} graph"
        for place in PLACES:
            error = 100 * scores.normalised_rmse(tested, times, points, place)
            yield Figure(
                f"random split, {name}: normalised RMSE on the {place}, in %",
                error,
                at_most=1 if form == "weighted" else None,
            )
        yield Figure(
            f"random split, {name}: % median error in cycles", 100 * scores.median_error(tested, times, _FPGA)
        )


def held_out() -> Iterator[Figure]:
    points = data()[0]
    found = {"network": np.zeros(len(points)), "trees": np.zeros(len(points))}
    for held in scores.family_folds(points):
        found["network"][held], found["trees"][held] = predicted(held, "weighted"), predicted(held, "trees")
    found["blend"] = np.sqrt(found["network"] * found["trees"])
    for method, times in found.items():
        title, is_default = f"held-out families, {method}", method == model.METHODS[0]
        yield Figure(
            f"{title}: % median error in cycles",
            100 * scores.median_error(points, times, _FPGA),
            at_most=25 if is_default else None,
        )
        for place in PLACES:
            yield Figure(
                f"{title}: % median error on the {place}", 100 * scores.median_error(points, times, [place])
            )
        choices = {
            "FPGA variant": (_FPGA, False),
            "grain and collapse": (["cores"], True),
            "host variant": (["host"], False),
        }
        for name, (places, same) in choices.items():
            regret = 100 * scores.mean_regret(points, times, places, same_threads=same)
            yield Figure(
                f"{title}: % by which the chosen {name} is slower", regret, at_most=10 if is_default else None
            )
        yield Figure(
            f"{title}: the same, where one worker takes over {_LONG_NANOSECONDS / 1e6} ms",
            100
            * scores.mean_regret([p for p in points if is_long(p)], times[[*map(is_long, points)]], ["host"]),
        )


def is_long(point: dataset.Point) -> bool:
    """Waking a second worker takes 1 to 50 µs by chance, which decides the best variant of a shorter run."""
    return (point.kernel, point.sizes) in _long_on_host()


@cache
def _long_on_host() -> set[tuple[str, object]]:
    alone = [point for point in data()[0] if point.place == "host" and point.threads == 1]
    return {(p.kernel, p.sizes) for p in alone} - {
        (p.kernel, p.sizes) for p in alone if p.time < _LONG_NANOSECONDS
    }


def searched(target: str, place: str, scale: int, *, exhaustive: bool = False) -> Report:
    def strategy(mapping: Mapping) -> None:
        for loop in mapping.project.function("run").query("l:For", lambda each: each.is_outermost).nodes():
            mapping.place(loop, place)

    project = Project(PROGRAMS / "unseen.c", defines=[f"SCALE={scale}"])
    return map_program(project, target, strategy=strategy, exhaustive=exhaustive, budget=7200)


def search() -> Iterator[Figure]:
    return searches(("sim:cores=4", "cores", 1), ("sim:cores=4", "fpga", 1))


def search_on_cpu() -> Iterator[Figure]:
    return searches(("cpu:workers=2", "cores", 30))


def searches(*cases: tuple[str, str, int]) -> Iterator[Figure]:
    """Each search starts with an empty knowledge base, and the shipped model."""
    for target, place, scale in cases:
        reports = []
        for exhaustive in (True, False):
            with (
                tempfile.TemporaryDirectory() as folder,
                mock.patch.dict(os.environ, XDG_DATA_HOME=folder, DEMAC_KB="on"),
            ):
                reports.append(searched(target, place, scale, exhaustive=exhaustive))
                repeat = None if exhaustive else searched(target, place, scale)
        title = f"map onto {place} of {target}"
        slow, fast = (
            [(k.seconds / k.gain) for k in report.kernels if k.gain] for report in reversed(reports)
        )
        counts = [sum(k.measured for k in report.kernels) for report in reports]
        speed = statistics.geometric_mean(best / own for own, best in zip(slow, fast, strict=True))
        yield Figure(f"{title}: % of the exhaustive search's speed", 100 * speed, at_least=95)
        yield Figure(f"{title}: % of its {counts[0]} measurements", 100 * counts[1] / counts[0], at_most=20)
        yield Figure(f"{title}: trials of a repeat", repeat.trials if repeat else 1, at_most=0)
