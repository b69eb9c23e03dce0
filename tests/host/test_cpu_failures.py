"""Faults, deadlocks and lack of memory on the CPU machine."""

import pytest

from demac_runtime.errors import DeadlockError, FaultError, OutOfMemoryError
from demac_runtime.keys import MB
from tests.host.cpu_programs import image, machine, run, source
from tests.patience import timeout_after_printing

ASSERT_LINE = source("faults").read_text().split("assert(zero")[0].count("\n") + 1

# In the order of the enum in faults.c.
MISBEHAVIOURS = [
    "null pointer access",
    "bad address 0x123456789000",
    "call through a null or bad address 0x0",
    "null or bad slot address 0x0",
    "null or bad slot address 0x[0-9a-f]{5}",
    "stack overflow",
    "stack overflow",
    "illegal instruction",
    rf"failed assertion at .*faults.c:{ASSERT_LINE} .*`zero > 0`",
    r"abort\(\) was called",
    r"exit\(3\) was called",
    r"exit\(0\) was called",
]


@pytest.fixture
def cpu():
    with machine() as opened:
        yield opened


@pytest.mark.parametrize(("how", "words"), list(enumerate(MISBEHAVIOURS)))
def test_a_fault_names_its_codelet_and_keeps_what_was_printed(cpu, how, words):
    with pytest.raises(FaultError, match=words) as caught:
        run(cpu, "faults", "misbehave", how=how, zero=0)
    assert "codelet `culprit` of procedure `misbehave`" in str(caught.value)
    assert caught.value.printed == "about to"
    assert run(cpu, "faults", "divide", a=6, b=3).outputs == {"quotient": 2}


def test_division_by_zero_is_a_fault(cpu):
    with pytest.raises(FaultError, match=r"division by zero.*`divide`"):
        run(cpu, "faults", "divide", a=1, b=0)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("vanish", r"exit\(4\) was called"),
        ("overrun", "slot overrun in codelet `once` of procedure `overrun`"),
        ("late_signal", "slot overrun in codelet `ghost` .* after its instance"),
        ("done_twice", "`done` was signalled or passed on twice in codelet `other`"),
    ],
)
def test_a_broken_rule_is_named(entry, words):
    with machine(1) as cpu, pytest.raises(FaultError, match=words):
        run(cpu, "faults", entry)


def test_a_million_waiting_frames_are_reported_in_groups(cpu):
    with pytest.raises(DeadlockError) as caught:
        run(cpu, "faults", "many_wait", n=1_000_000)
    _, waiter, forgetful, join = str(caught.value).splitlines()
    assert "waits for 1 more signal (1000000 like it, such as waiter(id=7))" in waiter
    assert "never signalled `done` (in forgetful(id=5))" in forgetful
    assert "`join[1]` in `many_wait` still waits for 1 more signal (2 like it" in join


def test_a_deadlock_does_not_list_what_an_earlier_run_left_waiting(cpu):
    run(cpu, "faults", "abandon")
    with pytest.raises(DeadlockError, match=r"\(3 like it, such as waiter"):
        run(cpu, "faults", "many_wait", n=3)


def test_a_timeout_says_what_was_running(cpu):
    error = timeout_after_printing(
        lambda seconds: cpu.submit(image("process"), "endless", {}, timeout=seconds).result()
    )
    assert "Running: codelet `spin` of procedure `endless`" in str(error)
    assert error.printed == "spinning"


def test_a_write_a_little_past_a_buffer_changes_no_other(cpu):
    outputs = run(cpu, "faults", "sloppy", past=32).outputs
    assert (outputs["first"].tolist(), outputs["second"].tolist()) == ([1] * 4, [2] * 4)


def test_recursion_is_not_limited_by_a_stack(cpu):
    assert run(cpu, "memory", "descend", n=3_000_000).outputs == {"depth": 3_000_000}


def test_frames_released_on_another_worker_are_reused():
    with machine(memory=16 * MB) as cpu:
        assert run(cpu, "memory", "produce", n=100_000).stats.tps == 100_001


@pytest.mark.parametrize(
    ("entry", "arguments", "cause"),
    [
        ("descend", {"n": -1}, "frames"),
        ("crowd", {"n": 100_000_000}, "frames"),
        ("hoard", {}, "heap"),
        ("babble", {}, "printed"),
    ],
)
def test_running_out_of_memory_names_the_key(entry, arguments, cause):
    with machine(memory=32 * MB) as cpu:
        with pytest.raises(
            OutOfMemoryError, match=rf"{cause}.* needs at least .* 32 MB is available.*`memory`"
        ):
            run(cpu, "memory", entry, **arguments)
        assert run(cpu, "memory", "descend", n=5).outputs == {"depth": 5}


def test_an_output_larger_than_the_computer_is_refused(cpu):
    with pytest.raises(OutOfMemoryError, match="the arguments of `huge_output` need"):
        run(cpu, "memory", "huge_output", n=1 << 46)
