"""Fixtures for the cluster's tests."""

from pathlib import Path

import pytest

import demac
from tests.suite.targets import CLUSTERS

SOURCES = Path(__file__).parent / "sources"


@pytest.fixture(scope="session")
def moving():
    return demac.load(SOURCES / "moving.c")


@pytest.fixture(scope="session")
def placed():
    return demac.load(SOURCES / "placed.c")


@pytest.fixture
def three(machines):
    """Three nodes of one worker each, which the tests share."""
    return machines(CLUSTERS[0])
