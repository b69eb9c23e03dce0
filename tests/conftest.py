"""Fixtures for every test: Ctrl-C, and shared machines, since a simulator takes a while to build."""

import gc
import signal

import pytest

import demac


def pytest_collection_finish():
    """Or every collection would go through all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def machines():
    """Opens a target once for the whole session."""
    opened = {}

    def machine(target):
        if target not in opened:
            opened[target] = demac.connect(target)
        return opened[target]

    yield machine
    for connection in opened.values():
        connection.close()


@pytest.fixture
def ctrl_c():
    """A function that presses Ctrl-C, even if the tests were started with that signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)
