"""A run that goes wrong says why, on every machine, and leaves the machine and other runs working."""

import re
from concurrent.futures import CancelledError, wait

import pytest

import demac
from tests.patience import PATIENCE, timeout_after_printing
from tests.suite.targets import DEDICATED, SOFTWARE

FAULTS = [
    ("overrun", {"use_expect": 0}, "slot overrun", "once"),
    ("overrun", {"use_expect": 1}, "slot overrun", "once"),
    ("overrun_self", {}, "slot overrun", "start"),
    ("overrun_member", {}, "slot overrun", "cell"),
    ("bad_index", {"k": 3}, "slot index 3 is outside", "start"),
    ("bad_index", {"k": -1}, "slot index -1 is outside", "start"),
    ("done_twice", {}, "`done` was signalled or passed on twice", "(first|second)"),
    ("peek", {"address": 0}, "null pointer", "look"),
    ("peek", {"address": 0xDEADBEE0}, "bad address 0xdeadbee0", "look"),
    ("poke", {"address": 8}, "null pointer", "touch"),
    ("poke", {"address": 0x7FFF0000}, "bad address 0x7fff0000", "touch"),
    ("scribble", {}, "bad address", "touch"),
    ("call", {"address": 0}, "null or bad address 0x0", "leap"),
    ("call", {"address": 0x40F00000}, "null or bad address 0x40f00000", "leap"),
    ("null_slot", {}, "null", "send"),
    ("trap", {}, "illegal instruction", "spring"),
    ("overflow", {}, "stack overflow", "dive"),
    ("insist", {"n": 3}, r"failed assertion at \S*wrong.c:\d+ .*`n > 3`", "check"),
    ("divide", {"n": 0}, "division by zero", "share"),
    ("quit", {}, r"abort\(\)", "leave"),
]


@pytest.fixture
def wrong(load):
    return load("wrong")


def assert_still_works(machine, wrong):
    run = machine.run(wrong.fib, n=10)
    assert (run.outputs["result"], run.stats.tps) == (55, 177)


@pytest.mark.parametrize(("entry", "arguments", "cause", "codelet"), FAULTS)
def test_fault_names_its_cause_procedure_and_codelet(machine, wrong, entry, arguments, cause, codelet):
    with pytest.raises(demac.FaultError, match=cause) as failure:
        machine.run(wrong[entry], arguments)

    assert re.search(f"codelet `{codelet}` of procedure `{entry}`", str(failure.value))
    assert_still_works(machine, wrong)


def test_failure_keeps_what_was_printed(machine, wrong):
    with pytest.raises(demac.FaultError) as failure:
        machine.run(wrong.insist, n=2)

    assert failure.value.printed == "checking 2\n"


def test_deadlock_groups_the_waiting_codelets(machine, wrong):
    for _ in range(2):  # the second report must not see the first one's frames
        with pytest.raises(demac.DeadlockError) as failure:
            machine.run(wrong.crowd, n=700)

        lines = str(failure.value).splitlines()
        assert len(lines) == 4
        assert "`forgetful` has nothing left to fire and never signalled `done` (700 like it" in lines[1]
        assert "`gather` in `crowd` still waits for 700 more signals (in crowd(n=700))" in lines[2]
        assert "`idle[0]` in `crowd` still waits for 2 more signals (5 like it" in lines[3]


def test_timeout_says_what_was_running(machine, wrong):
    error = timeout_after_printing(lambda seconds: machine.run(wrong.spin, timeout=seconds))

    assert "codelet `forever` of procedure `spin`" in str(error)
    assert error.printed == "spinning\n"
    assert_still_works(machine, wrong)


@pytest.mark.parametrize(
    "target",
    [
        "cpu:workers=2,memory=64M",
        "sim:cores=4,memory=256K",
        f"{SOFTWARE},memory=256K",
        f"{DEDICATED},memory=256K",
    ],
)
def test_endless_recursion_runs_out_of_memory(machines, wrong, target):
    with pytest.raises(demac.OutOfMemoryError, match=r"(?s)need.*available.*`memory`"):
        machines(target).run(wrong.endless, n=0)

    assert_still_works(machines(target), wrong)


def test_failures_leave_a_concurrent_run_alone(sharing_machine, wrong):
    """Each failure is judged for its own run, while another keeps the machine and the heap busy."""
    background = sharing_machine.submit(wrong.thrash)
    for entry, arguments, cause, _ in FAULTS:
        with pytest.raises(demac.FaultError, match=cause):
            sharing_machine.run(wrong[entry], arguments)
    for n in (300, 3):
        with pytest.raises(demac.DeadlockError, match=rf"\({n} like it, such as forgetful"):
            sharing_machine.run(wrong.crowd, n=n)
    for _ in range(5):
        with pytest.raises(demac.RunTimeoutError):
            sharing_machine.run(wrong.thrash, timeout=0.05)
    assert_still_works(sharing_machine, wrong)

    assert not background.done()
    assert background.cancel()
    assert wait([background], timeout=PATIENCE).done
    assert_still_works(sharing_machine, wrong)


def test_closing_cancels_runs_and_refuses_more(machine, wrong):
    with demac.connect(machine.description.target) as own:
        future = own.submit(wrong.spin)

    with pytest.raises(CancelledError):
        future.result(timeout=PATIENCE)
    with pytest.raises(demac.RequestError, match="closed"):
        own.submit(wrong.fib, n=1)
