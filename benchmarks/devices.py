"""Device prediction, trained anew for each fold, beside the majority class and trees on simple counts."""

import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from demac_mapper.execution.devices import DEVICES, Setting, choice, labels, model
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


def counts_of(example: Labelled) -> np.ndarray:
    """What the networks are given, without the graph."""
    sample = example.sample
    shares = sample.counts / sample.counts.sum()
    moved = np.log([1 + sample.bytes_in + sample.bytes_out, sample.counts.sum()])
    return np.hstack(
        [shares @ sample.features, sample.totals, moved, moved[0] - moved[1], sample.suits_hardware]
    )


def by_trees(seen: list[Labelled], asked: list[tuple[Labelled, Setting]]) -> list[str]:
    """They learn each winner directly, and every device's wins count as much, as for the networks."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    def rows(cases: list[tuple[Labelled, Setting]]) -> list[np.ndarray]:
        return [
            np.hstack([counts_of(e), s.cores, s.megahertz, s.resident, s.bytes_a_second]) for e, s in cases
        ]

    known = [(example, setting) for example in seen for setting in labels.SETTINGS]
    trees = HistGradientBoostingClassifier(max_iter=300, class_weight="balanced", early_stopping=False)
    winners = [
        DEVICES.index(choice.device(example.cycles, example.moved, setting)) for example, setting in known
    ]
    return [DEVICES[each] for each in trees.fit(rows(known), winners).predict(rows(asked))]


def by_networks(seen: list[Labelled], asked: list[tuple[Labelled, Setting]]) -> dict[str, list[str]]:
    from demac_mapper.execution.devices import training

    trained, samples = training.train(seen), [example.sample for example, _ in asked]
    return {
        method: [
            choice.device(cycles, example.sample.bytes_in + example.sample.bytes_out, setting)
            for cycles, (example, setting) in zip(
                model.predicted(samples, method, trained), asked, strict=True
            )
        ]
        for method in model.METHODS
    }


def accuracies(title: str, folds: list[np.ndarray], goal: float | None) -> Iterator[Figure]:
    """With as many cases for each device, the accuracy is also the balanced accuracy."""
    cases, right = fair_cases(), defaultdict(list)
    yield Figure(f"{title}, the majority class: % right of {len(cases):,}", 100 / len(DEVICES))
    for held in folds:
        seen = [example for example, is_held in zip(examples(), held, strict=True) if not is_held]
        asked = [(examples()[number], setting) for number, setting, _ in cases if held[number]]
        for name, chosen in {**by_networks(seen, asked), "trees": by_trees(seen, asked)}.items():
            right[name] += map(str.__eq__, chosen, (winner for number, _, winner in cases if held[number]))
    for name, own in right.items():
        yield Figure(
            f"{title}, {name}: % right", 100 * np.mean(own), goal if name == model.METHODS[0] else None
        )


def random_folds() -> Iterator[Figure]:
    """A kernel at one size is in one fold, with all its settings."""
    order = np.random.default_rng(0).permutation(len(examples()))
    yield from accuracies("devices on random folds", [order % FOLDS == fold for fold in range(FOLDS)], 92)


def held_out() -> Iterator[Figure]:
    yield from accuracies("devices on held-out families", scores.family_folds(examples()), None)
