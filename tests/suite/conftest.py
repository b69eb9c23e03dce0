"""Fixtures for tests that hold on every kind of machine."""

from functools import cache
from pathlib import Path

import pytest

import demac

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=["cpu:workers=2", "sim:cores=4"])
def machine(request, machines):
    return machines(request.param)


@pytest.fixture(scope="session")
def load():
    """Loads one of the suite's own sources, or else an example, by its stem."""

    @cache
    def program(stem):
        own = Path(__file__).parent / "sources" / f"{stem}.c"
        return demac.load(own if own.exists() else ROOT / "examples" / f"{stem}.c")

    return program
