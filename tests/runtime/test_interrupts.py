"""Putting off what the handler of a stop signal raises."""

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from demac_runtime.interrupts import deferred


def test_a_block_runs_to_its_end_and_then_the_first_interrupt_is_raised(ctrl_c):
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt) as caught, deferred() as interrupted:
        ctrl_c()
        ctrl_c()
        seen = list(interrupted)

    assert len(seen) == 2
    assert caught.value is seen[0]
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_handler_that_does_not_raise_runs_at_once_and_may_replace_itself(ctrl_c):
    signal.signal(signal.SIGINT, lambda number, frame: signal.signal(number, signal.SIG_IGN))
    with deferred() as interrupted:
        ctrl_c()
        assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN

    assert (interrupted, signal.getsignal(signal.SIGINT)) == ([], signal.SIG_IGN)


@pytest.mark.parametrize(("package", "expected"), [("csv", []), ("json", ["went on"])])
def test_it_can_be_limited_to_calls_into_one_package(ctrl_c, package, expected):
    steps = []

    def callback(_):
        ctrl_c()
        steps.append("went on")

    with pytest.raises(KeyboardInterrupt), deferred(within=(package,)):
        json.loads("1", parse_int=callback)
        callback("outside")

    assert (steps, sys.getprofile()) == (expected, None)


def test_other_threads_can_use_it():
    def block():
        with deferred() as interrupted:
            return interrupted

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(block).result() == []
