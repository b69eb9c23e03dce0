"""Fixtures for every test: Ctrl-C, and shared machines, since a simulator takes a while to build."""

import gc
import os
import signal

import pytest

import demac

FIRST = (
    *("suite/test_programs", "compiler/hls", "hdl", "mapper", "suite"),
    *("array", "sim", "boards", "cluster", "compiler/openmp", "compiler/onnx", "compiler/python", "host"),
)
"""The files that take longest, so that the workers end together on short ones.

While one worker builds the suite's simulators, the other has files that need not wait for them.
"""

os.environ["DEMAC_KB"] = "off"  # for every process that a test starts, too


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def rank(item):
        return next(
            (n for n, start in enumerate(FIRST) if item.nodeid.startswith(f"tests/{start}")), len(FIRST)
        )

    items.sort(key=rank)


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
def knowledge(tmp_path, monkeypatch):
    """Turns the knowledge base on, in a data folder of the test's own, and gives its file's path."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("DEMAC_KB")
    return tmp_path / "data" / "demac" / "knowledge.sqlite"


@pytest.fixture
def ctrl_c():
    """A function that presses Ctrl-C, even if the tests were started with that signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)
