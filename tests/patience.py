"""Ways for tests to wait, and to catch a run in the act, that hold however slow the computer is."""

import time

import pytest

import demac

PATIENCE = 120.0
"""Seconds after which a test takes something to have hung."""

TIMEOUTS = (0.25, 1, 4, 16, 64)
"""For a run that must have got somewhere by its timeout: a test goes on to the next if it had not."""


def eventually(attempt):
    """The first true result of `attempt`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


def timeout_after_printing(run):
    """The error of `run(timeout)`, which prints and then never ends."""
    for seconds in TIMEOUTS:
        with pytest.raises(demac.RunTimeoutError) as failure:
            run(seconds)
        if failure.value.printed:
            break
    return failure.value


def take_export(machine, future):
    """An export from a machine, or None if the run ends first."""
    deadline = time.monotonic() + PATIENCE
    while (export := machine.export()) is None and not future.done():
        assert time.monotonic() < deadline, "nothing could be exported"
    return export


def run_with_export(machine, submit):
    """A future from `submit` and an export from its run. A run that ends too soon is submitted again."""
    for _ in range(20):
        future = submit()
        if export := take_export(machine, future):
            return future, export
        future.result()
    pytest.fail("nothing could be exported")


def timeout_with_export(machine, submit):
    """The error of the run that `submit(timeout)` starts, and an export that it was still waiting for."""
    for seconds in TIMEOUTS[1:]:
        future = submit(seconds)
        if export := take_export(machine, future):
            with pytest.raises(demac.RunTimeoutError) as failure:
                future.result()
            return failure.value, export
    pytest.fail("nothing could be exported")
