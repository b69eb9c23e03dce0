"""Device prediction, trained anew for each fold, beside the majority class and trees on simple counts."""

import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from demac_mapper.execution.devices import DEVICES, Setting, choice, labels, model, networks
from demac_mapper.execution.devices.labels import Labelled
from demac_mapper.prediction.learning import dataset, scores

from .figures import Figure

FOLDS = 5


@cache
def examples() -> list[Labelled]:
    return labels.labelled(dataset.read(dataset.SHIPPED))


def fair_cases() -> list[tuple[int, Setting, str]]:
    """An example, a setting, and the device that wins there. Each device has as many, drawn at random."""
    won = defaultdict(list)
    for number, example in enumerate(examples()):
        for setting in labels.SETTINGS:
            winner = choice.device(example.cycles, example.moved, setting)
            won[winner].append((number, setting, winner))
    count = min(map(len, won.values()))
    return [case for name in DEVICES for case in random.Random(0).sample(won[name], count)]


def by_trees(seen: list[Labelled], unseen: list[Labelled]) -> np.ndarray:
    """They are given what the networks are, without the graph: cycles for each instruction, from counts."""
    from sklearn.ensemble import GradientBoostingRegressor

    (known, sizes), (asked, own) = (
        (
            np.array([np.hstack([e.sample.mix / e.sample.mix.sum(), e.sample.totals]) for e in part]),
            np.log([e.sample.mix.sum() for e in part]),
        )
        for part in (seen, unseen)
    )
    columns = []
    for wanted in np.log([each.cycles for each in seen]).T - sizes:
        trees = GradientBoostingRegressor(n_estimators=300, max_depth=4, subsample=0.7, random_state=0)
        columns.append(
            trees.fit(known[np.isfinite(wanted)], wanted[np.isfinite(wanted)]).predict(asked) + own
        )
    return np.column_stack(columns)


def crossed(folds: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Each example's cycles by each method, from the fold that holds it out."""
    from demac_mapper.execution.devices import training

    found = {name: np.zeros((len(examples()), len(choice.OUTPUTS))) for name in (*networks.NETWORKS, "trees")}
    for held in folds:
        seen, unseen = (
            [e for e, h in zip(examples(), held, strict=True) if h == side] for side in (False, True)
        )
        given = networks.batch([each.sample for each in unseen])
        for name in networks.NETWORKS:
            found[name][held] = networks.forward(name, training.train_network(name, seen), given)
        found["trees"][held] = by_trees(seen, unseen)
    found["ensemble"] = np.mean([found[name] for name in networks.NETWORKS], axis=0)
    return {name: model.cycles_of([each.sample for each in examples()], logs) for name, logs in found.items()}


def accuracies(title: str, folds: list[np.ndarray], goal: float | None) -> Iterator[Figure]:
    """With as many cases for each device, the accuracy is also the balanced accuracy."""
    cases = fair_cases()
    moved = [each.sample.bytes_in + each.sample.bytes_out for each in examples()]
    yield Figure(f"{title}, the majority class: % right of {len(cases):,}", 100 / len(DEVICES))
    for name, cycles in crossed(folds).items():
        right = [choice.device(cycles[n], moved[n], setting) == winner for n, setting, winner in cases]
        yield Figure(
            f"{title}, {name}: % right", 100 * np.mean(right), goal if name == model.METHODS[0] else None
        )


def random_folds() -> Iterator[Figure]:
    """A kernel at one size is in one fold, with all its settings."""
    order = np.random.default_rng(0).permutation(len(examples()))
    yield from accuracies("devices on random folds", [order % FOLDS == fold for fold in range(FOLDS)], 92)


def held_out() -> Iterator[Figure]:
    yield from accuracies("devices on held-out families", scores.family_folds(examples()), None)
