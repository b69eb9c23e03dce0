"""Fixtures for arrays of simulated boards. All but the slow tests share one simulator."""

from pathlib import Path

import pytest

import demac
from tests.suite.targets import ARRAY

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def abroad():
    return demac.load(Path(__file__).with_name("abroad.c"))


@pytest.fixture(scope="session")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


@pytest.fixture
def pair(machines):
    return machines(ARRAY)


@pytest.fixture(scope="module")
def square():
    with demac.connect("sim:cores=2,boards=2x2,memory=1M") as machine:
        yield machine
