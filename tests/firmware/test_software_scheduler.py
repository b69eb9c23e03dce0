"""What is particular to the software scheduler. The suite has all that it shares with other machines."""

from itertools import groupby
from pathlib import Path

import pytest

import demac
from demac_runtime.fpga import addresses
from tests.patience import PATIENCE, eventually
from tests.suite.targets import CRAMPED_SOFTWARE, DEDICATED, SOFTWARE, marked

EXAMPLES = Path(__file__).parents[2] / "examples"
TARGETS = marked(SOFTWARE, DEDICATED, "sim:cores=16,scheduler=software", CRAMPED_SOFTWARE)


@pytest.fixture(scope="module")
def program():
    return demac.load(Path(__file__).with_name("scheduling.c"))


@pytest.fixture(scope="module")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


@pytest.mark.parametrize("on_chip", [0, 1])
@pytest.mark.parametrize("target", TARGETS)
def test_mutex_excludes_and_barrier_keeps_cores_in_step(machines, program, target, on_chip):
    parties = machines(target).description.cores - (target == DEDICATED)

    run = machines(target).run(program.rounds, parties=parties, n=12, on_chip=on_chip, timeout=PATIENCE)

    assert run.outputs["count"] == 12 * parties
    assert not run.outputs["surprises"].any()


@pytest.mark.parametrize("target", TARGETS)
def test_a_long_codelet_keeps_nothing_from_other_cores(machines, program, target):
    assert machines(target).run(program.stubborn, n=30, timeout=PATIENCE).stats.codelets == 33


def test_frames_come_from_the_nearest_memory_that_has_room(machines, program):
    run = machines(SOFTWARE).run(program.frames, n=700)

    def memory(address):
        return "global" if addresses.global_offset(address) else addresses.owner(address)

    memories = [memory(place) for place in run.outputs["places"].tolist()]
    assert [name for name, _ in groupby(memories)] == [0, 3, 2, 1, "global"]
    assert run.stats.cores[0].spills == sum(name != 0 for name in memories)
    assert [core.peak_frames for core in run.stats.cores] == [700, 0, 0, 0]


@pytest.mark.slow
def test_a_core_takes_the_frames_that_another_has_freed(machines, program):
    machine = machines(f"{SOFTWARE},memory=256K")

    run = machine.run(program.relay, n=700, legs=3, timeout=PATIENCE)

    assert sum(core.spills > 0 for core in run.stats.cores) == 3
    with pytest.raises(demac.OutOfMemoryError, match="more frames"):
        machine.run(program.frames, n=2000)


@pytest.mark.parametrize("target", [SOFTWARE, DEDICATED])
def test_counters_account_for_the_run(machines, fib, target):
    stats = machines(target).run(fib, n=16).stats
    workers = stats.cores[target == DEDICATED :]

    assert (stats.tps, sum(core.codelets for core in workers)) == (3193, 4789)
    assert all(core.busy > stats.cycles / 2 and core.idle >= 0 and core.stalled > 0 for core in workers)
    assert all(core.steals > 0 and core.spills == 0 and 8 < core.peak_frames < 50 for core in workers[1:])


def test_fib_takes_few_cycles(machines, fib):
    stats = machines(SOFTWARE).run(fib, n=18).stats

    assert sum(core.busy for core in stats.cores) / stats.tps < 90
    assert stats.cycles / stats.tps < 25


def test_runs_take_turns_and_export_nothing(machines, fib):
    machine = machines(SOFTWARE)
    endless, waiting = machine.submit(fib, n=90), machine.submit(fib, n=10)

    assert machine.export() is None
    assert not waiting.done()
    assert endless.cancel()
    eventually(waiting.done)
    assert waiting.result().outputs == {"result": 55}


@pytest.mark.parametrize("address", [0, 0x4000_0040, 0x7FFF_0000, 0xDEAD_BEE0, 0x8700_0000])
def test_a_signal_to_what_is_no_slot_is_named(machines, program, address):
    with pytest.raises(demac.FaultError, match=f"bad slot address {address:#x} in procedure `signal_to`"):
        machines(SOFTWARE).run(program.signal_to, address=address)


def test_a_count_cannot_overflow(machines, program):
    with pytest.raises(demac.FaultError, match=r"out of range .*in codelet `raise`"):
        machines(SOFTWARE).run(program.count_too_high)
