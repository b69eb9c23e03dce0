"""The programs beside these tests, each loaded once."""

from functools import cache
from pathlib import Path

import pytest

import demac


@pytest.fixture(scope="session")
def programs():
    return cache(lambda name: demac.load(Path(__file__).with_name("programs") / f"{name}.py"))
