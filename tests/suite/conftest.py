"""Fixtures for tests that hold on every kind of machine."""

from functools import cache
from pathlib import Path

import pytest

import demac
from tests.suite.targets import ARRAY, CLUSTERS, DEDICATED, SOFTWARE

ROOT = Path(__file__).parents[2]


SHARING = ["cpu:workers=2", "sim:cores=4"]
_ARRAY = pytest.param(ARRAY, marks=pytest.mark.slow)


@pytest.fixture(params=[*SHARING, SOFTWARE, DEDICATED, *CLUSTERS, _ARRAY])
def machine(request, machines):
    return machines(request.param)


@pytest.fixture(params=[*SHARING, _ARRAY])
def sharing_machine(request, machines):
    """One that runs several jobs at once, and exports invokes."""
    return machines(request.param)


@pytest.fixture(scope="session")
def load():
    """Loads one of the suite's own sources, or else an example, by its stem."""

    @cache
    def program(stem):
        own = Path(__file__).parent / "sources" / f"{stem}.c"
        return demac.load(own if own.exists() else ROOT / "examples" / f"{stem}.c")

    return program
