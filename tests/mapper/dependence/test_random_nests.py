"""Random loop nests, against what they really touch when they are compiled and run."""

import random
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest

from demac_mapper.analyses import dependence
from demac_mapper.meta.project import Project
from demac_mapper.plain.lowering import lower
from demac_mapper.plain.printing import Printer
from tests.mapper.dependence.nests import HELPERS, PARAMETERS, Nest

SPAN = 1 << 15
WORDS = {"a": 1, "b": 1, "c": 256, "q": 2, "d": 1}
PRELUDE = "void *memset(void *, int, unsigned long), *memmove(void *, const void *, unsigned long);\n"


class Event(NamedTuple):
    kind: str
    name: str
    word: int
    site: int
    turns: tuple
    values: tuple


@dataclass
class Claims:
    nest: Nest
    verdict: object
    sections: dict
    orders: dict
    """The reorderings that are permitted, each as a key to sort events by."""


def claims_of(nest, function):
    loops = list(function.walk("Loop"))[: len(nest.signs)]
    depth, orders = len(loops), {}

    def times(event, order):
        return [event.values[level] * nest.signs[level] for level in order]

    def lockstep(event):
        path = [part for pair in zip(nest.paths[event.site], event.turns[1:], strict=False) for part in pair]
        return [*path, event.site]

    if depth > 1 and dependence.obstacle_to_interchange(loops[0], loops[-1]) is None:
        orders["interchange"] = [lambda event: times(event, reversed(range(depth)))]
    if depth > 1 and dependence.obstacle_to_tiling(loops) is None:
        orders["tiling"] = [lambda e, order=order: times(e, order) for order in permutations(range(depth))]
        orders["tiling"].append(lambda event: [time // 2 for time in times(event, range(depth))])
    if dependence.obstacle_to_jamming(loops[0]) is None:
        orders["jam"] = [lockstep, lambda event: [event.turns[0] // 2, *lockstep(event)]]
    sections = {each.name: section for each, section in dependence.sections(lower(loops[0])).items()}
    return Claims(nest, dependence.parallel_loop(loops[0]), sections, orders)


def traced(claims, runs):
    """The nest, after a line with the values of the claims' expressions."""
    show, nest = Printer().expression, claims.nest
    requires = [*claims.verdict.requires], [each for s in claims.sections.values() for each in s.requires]
    values = [" && ".join(["1", *(f"({show(each)})" for each in group)]) for group in requires]
    extents = [section.extent for section in claims.sections.values() if section.extent]
    values += [show(part) for extent in extents for part in (extent.first, extent.length)]
    head = f'printf("run {nest.seed} %d %d %d{" %lld" * len(values)}\\n", n, m, p'
    head += "".join(f", (long long)({value})" for value in values)
    arrays = ", ".join(f"MIDDLE({number})" for number in range(len(WORDS)))
    calls = "".join(f"fill({k}); {nest.name}({n}, {m}, {p}, {arrays});\n" for k, (n, m, p) in enumerate(runs))
    parameters = PARAMETERS.replace("restrict", "")
    return (
        f"static void {nest.name}({parameters})\n{{\nint i0, i1, i2, i3;\n{head});\n{nest.body.traced}\n}}\n",
        calls,
    )


def run_all(all_claims, folder):
    """Each run's first line, and its events."""
    parts = []
    for claims in all_claims:
        pick = random.Random(claims.nest.seed).randint
        runs = [(4, 4, 1), (3, 2, 0), (2, 4, 5), *((pick(-1, 5), pick(-1, 5), pick(-3, 4)) for _ in range(4))]
        parts.append(traced(claims, runs))
    source = (
        '#include "trace.h"\n#define s pool[5][SPAN / 2]\n#define t pool[5][SPAN / 2 + 1]\n' + HELPERS.traced
    )
    source += "".join(text for text, _ in parts) + f"int main(void)\n{{\n{''.join(c for _, c in parts)}}}\n"
    (folder / "traced.c").write_text(source)
    build = ["gcc", "-w", "-fwrapv", f"-I{Path(__file__).parent}", "traced.c", "-o", "traced"]
    subprocess.run(build, cwd=folder, check=True, timeout=120)
    output = subprocess.run(
        [folder / "traced"], check=True, capture_output=True, text=True, timeout=120
    ).stdout
    for run in output.split("run ")[1:]:
        head, *rest = run.splitlines()
        events = []
        for line in rest:
            address, site, *place = map(int, line[2:].split())
            array, word = address // SPAN, address % SPAN - SPAN // 2
            name = "st"[word] if array == 5 else "abcqd"[array]
            events.append(Event(line[0], name, word, site, tuple(place[:4]), tuple(place[4:])))
        yield [*map(int, head.split())], events


def check_verdict(claims, events):
    reductions = {each.variable.name for each in claims.verdict.reductions}
    privates = {each.variable.name: each for each in claims.verdict.privates}
    by_word = defaultdict(list)
    for event in events:
        by_word[event.name, event.word].append(event)
    for (name, word), group in by_word.items():
        writers = {event.turns[0] for event in group if event.kind != "r"}
        if name in reductions:
            assert all(event.kind == "+" for event in group), f"{name} is no reduction"
        elif name in privates:
            firsts = {event.turns[0]: event.kind for event in reversed(group)}
            assert set(firsts.values()) == {"w"}, f"{name}[{word}] is read before it is written"
            assert privates[name].last or (name == "t" and not claims.nest.is_live)
            assert not privates[name].last or max(event.turns[0] for event in events) in writers
        elif writers:
            assert name not in "st", f"{name} is assigned"
            assert len({event.turns[0] for event in group}) == 1, f"iterations share {name}[{word}]"


def check_sections(claims, bounds, events):
    for name, section in claims.sections.items():
        own = [event for event in events if event.name == name]
        assert section.access != "in" or all(event.kind == "r" for event in own), f"{name} is written"
        if section.extent is None:
            continue
        first, length = next(bounds), next(bounds)
        touched = {event.word // WORDS[name] for event in own}
        assert all(first <= each < first + length for each in touched), (
            f"{name}[{first}:{length}] is too small"
        )
        if section.certain and length > 0:
            assert {first, first + length - 1} <= touched, f"{name}[{first}:{length}] is too large"
        if section.access == "out":
            firsts = {event.word: event.kind for event in reversed(own)}
            words = range(first * WORDS[name], (first + length) * WORDS[name])
            assert all(firsts.get(word) == "w" for word in words), f"{name} is not filled first"


def sources(events, sums, is_live):
    """Which write each read sees, and which are the last."""
    last, seen = {}, {}
    for number, event in events:
        if event.name not in sums:
            seen[number] = last.get((event.name, event.word)) if event.kind != "w" else None
            if event.kind != "r":
                last[event.name, event.word] = number
    return seen, {place: number for place, number in last.items() if is_live or place[0] != "t"}


def check_orders(claims, events):
    sums = set("abcqst") - {event.name for event in events if event.kind != "+"}
    numbered = list(enumerate(events))
    expected = sources(numbered, sums, claims.nest.is_live)
    for name, keys in claims.orders.items():
        for key in keys:
            reordered = sorted(numbered, key=lambda pair, key=key: key(pair[1]))
            assert sources(reordered, sums, claims.nest.is_live) == expected, f"the {name} is not legal"


def check(seeds, folder):
    nests = [Nest(seed) for seed in seeds]
    text = PRELUDE + "struct pair { int x, y; };\n" + HELPERS.plain + "\n" + "".join(n.plain for n in nests)
    functions = {function.name: function for function in Project(texts={"nests.c": text}).functions}
    by_seed = {nest.seed: claims_of(nest, functions[nest.name]) for nest in nests}
    for (seed, n, m, p, applies, is_unwrapped, *bounds), events in run_all(by_seed.values(), folder):
        claims = by_seed[seed]
        try:
            if claims.verdict.parallel or (claims.verdict.conditional and applies):
                check_verdict(claims, events)
            if is_unwrapped:
                check_sections(claims, iter(bounds), events)
            check_orders(claims, events)
        except AssertionError as failure:
            pytest.fail(f"seed {seed}, with n={n}, m={m}, p={p}: {failure}\n{claims.nest.plain}")
    found = Counter(name for claims in by_seed.values() for name in claims.orders)
    found["parallel"] = sum(claims.verdict.parallel for claims in by_seed.values())
    extents = [section.extent for claims in by_seed.values() for section in claims.sections.values()]
    assert found["parallel"] >= len(nests) / 5, found
    assert min(found["interchange"], found["tiling"], found["jam"]) >= len(nests) / 12, found
    assert extents.count(None) < len(extents) / 4


@pytest.mark.parametrize("first", [0, pytest.param(100, marks=pytest.mark.slow)])
def test_no_claim_about_a_random_nest_is_false_and_many_are_made(first, tmp_path):
    check(range(first, first + 100), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(200, 3000, 200))
def test_no_claim_about_thousands_of_nests_is_false(first, tmp_path):
    check(range(first, first + 200), tmp_path)
