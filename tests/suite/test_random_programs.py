"""Seeded random programs give their known answers and counts on every machine."""

import json
import os
import shlex
from functools import cache, partial

import pytest

import demac
from tests.suite.random_programs.batch import generate
from tests.suite.targets import CHECKED, CLUSTERS, CPUS, CRAMPED, SIMS, marked

DEFAULT_SEED = 127
FIRST_SEED = int(os.environ.get("DEMAC_SEED", DEFAULT_SEED))
QUICK = (FIRST_SEED,)
SOAK = range(FIRST_SEED + 1, FIRST_SEED + 22)
PROGRAMS = 5
ONE_CORE = ("sim:cores=1", CLUSTERS[1])

batch_of = cache(partial(generate, programs=PROGRAMS, calls=4))


def cases_of(seed, target):
    """On a simulator, a quick test calls each program only once, or twice if the machine is cramped."""
    cases = batch_of(seed).cases
    return (
        cases[: PROGRAMS * (1 + (target == CRAMPED))]
        if seed in QUICK and target in (*SIMS, CLUSTERS[1])
        else cases
    )


@pytest.fixture(scope="module", params=[*QUICK, *(pytest.param(s, marks=pytest.mark.slow) for s in SOAK)])
def compiled(request, tmp_path_factory):
    seed = request.param
    source = tmp_path_factory.mktemp("random") / f"seed{seed}.c"
    source.write_text(batch_of(seed).source)
    print(f"seed {seed}, in {source}")
    return seed, source, demac.load(source)


@pytest.mark.parametrize("target", marked(*CPUS, CHECKED, *SIMS, *CLUSTERS, slow=ONE_CORE))
def test_random_programs_give_their_known_answers(machines, compiled, target):
    (seed, source, program), machine = compiled, machines(target)
    cases, futures = cases_of(seed, target), []
    try:
        for case in cases:
            futures.append(machine.submit(program[case.entry], case.arguments))
        for case, future in zip(cases, futures, strict=True):
            values = (f"{name}={json.dumps(value)}" for name, value in case.arguments.items())
            command = shlex.join(["demac", "run", str(source), case.entry, *values, "--on", target])
            try:
                run = future.result()
                outputs = {name: array.tolist() for name, array in run.outputs.items()}
                assert (outputs, run.stats.tps, run.stats.codelets) == (case.outputs, case.tps, case.codelets)
            except BaseException as error:
                error.add_note(f"seed {seed}: {command}")
                raise
    finally:
        for future in futures:
            future.cancel()


def test_the_default_seeds_reach_every_feature_on_every_machine():
    """When the generator changes, another default may be needed."""
    cases = [case for seed in (DEFAULT_SEED, DEFAULT_SEED + 1) for case in batch_of(seed).cases[:PROGRAMS]]
    reached = {name for case in cases for name in case.features}

    assert reached >= {
        *("Fork", "Fan", "Graph", "Grid", "Rounds", "Relay", "Rally", "Handover", "tail invoke"),
        *("wide fan", "count", "expect each", "expect all", "refire"),
        *("span", "frame", "big frame", "heap", "global"),
        *("integer", "float_bits", "double_bits"),
    }
