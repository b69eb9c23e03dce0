"""Accelerators as part of a machine: dispatch, statistics, failures, and machines that lack them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import demac
from demac_host.fpga.machine import FpgaMachine
from demac_runtime.fitting import Queue, fit
from demac_runtime.fpga.registers import Register
from demac_runtime.targets import parse_target
from demac_sim import model
from demac_sim.bridge import VerilatorBridge
from demac_sim.machine import config_of
from tests.patience import PATIENCE, TIMEOUTS, eventually
from tests.suite.targets import CRAMPED, SOFTWARE

SOURCE = Path(__file__).parent / "accelerated.c"
EXAMPLES = Path(__file__).parents[2] / "examples"
TARGET = f"{CRAMPED},copies=2"
"""Every test here shares this one simulator. Most of a flood's frames are in global memory there."""
CLUSTER = f"cluster:nodes=2,each=[{TARGET}]"
BRIEF = {"seed": 1, "at": 2, "polite": 1}

pytestmark = pytest.mark.filterwarnings("error::demac.AcceleratorWarning")


@pytest.fixture(scope="module")
def program():
    return demac.load(SOURCE)


@pytest.fixture(params=[TARGET, CLUSTER])
def machine(request, machines):
    return machines(request.param)


@pytest.fixture
def sim(machines):
    return machines(TARGET)


def flood(rows, n):
    return {"rows": rows, "n": n, "a": np.arange(rows * n) - 7}


def is_scaled(run, factor=3):
    return np.array_equal(run.outputs["b"], (np.arange(len(run.outputs["b"])) - 7) * factor + 1)


def use_of(run, name):
    return next(each for each in run.stats.accelerators if each.name == name)


@contextmanager
def board(program, policy="auto"):
    """The simulator with a fixed set of accelerators, as a bitstream has."""
    target = parse_target(TARGET)
    config = replace(config_of(target), accelerators=fit(program.scale.accelerators(), target.copies))
    bridge = VerilatorBridge(model.library(config), memory=target.memory, latency=target.latency)
    with demac.Machine(FpgaMachine(bridge, target="board", memory=target.memory, accelerators=policy)) as it:
        yield it


def test_an_entry_runs_in_its_accelerator_and_counts_once(machine, program):
    run = machine.run(program.scale, n=100, a=np.arange(100) - 7)

    use = use_of(run, "scale")
    assert is_scaled(run)
    assert (run.stats.tps, run.stats.codelets, use.calls, use.copies, use.overlaps) == (1, 1, 1, 2, 0)
    assert use.busy >= 100 and use_of(run, "wander").calls == 0


def test_more_calls_than_a_queue_holds_all_run_and_count_once(machine, program):
    run = machine.run(program.flood, flood(300, 70))

    assert is_scaled(run)
    assert (run.stats.tps, run.stats.codelets, use_of(run, "scale").calls) == (301, 302, 300)


def test_copies_work_at_the_same_time(sim, program):
    run = sim.run(program.flood, flood(2, 3000))

    use = use_of(run, "scale")
    assert use.busy + use.stalled > 1.5 * run.stats.cycles


def test_sections_can_lie_in_the_invokers_frame(machine, program):
    run = machine.run(program.in_frame)

    assert (run.outputs["sum"], use_of(run, "scale").calls) == (sum((3 * i + 1) * i for i in range(19)), 1)


def test_overlapping_sections_run_on_the_cores_with_a_warning(sim, program):
    with pytest.warns(demac.AcceleratorWarning, match="1 call of `scale` ran on the cores because its sec"):
        run = sim.run(program.overlapping, n=3, a=[1, 0, 0, 0])

    use = use_of(run, "scale")
    assert (run.outputs["a"].tolist(), use.calls, use.overlaps) == ([1, 4, 13, 40], 0, 1)
    assert (run.stats.tps, run.stats.codelets) == (2, 2)
    with pytest.raises(demac.AcceleratorWarning):  # as an error, it is the run's and not the driver's
        sim.run(program.overlapping, n=3, a=[1, 0, 0, 0])
    assert use_of(sim.run(program.in_frame), "scale").overlaps == 0


def test_a_slot_of_another_node_is_signalled_by_a_core(machines, program):
    run = machines(CLUSTER).run(program.across)

    assert (run.stats.tps, run.stats.codelets, use_of(run, "scale").calls) == (3, 4, 1)
    assert all(node.tps for node in run.stats.nodes)


def test_a_fault_names_its_procedure_and_line(machine, program):
    line = next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "stray store" in text)

    with pytest.raises(
        demac.FaultError, match=rf"outside its section at \S*accelerated.c:{line} in .*`wander`"
    ):
        machine.run(program.wander, BRIEF | {"at": 4})
    assert machine.run(program.wander, BRIEF).outputs["marks"].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(("address", "words"), [(64, "null pointer"), (0x4000_0040, "a write to a constant")])
def test_a_section_with_no_memory_to_write_is_a_fault(sim, program, address, words):
    with pytest.raises(demac.FaultError, match=words) as failure:
        sim.run(program.astray, address=address, a=[1, 2, 3, 4])

    assert f"{address:#x}" in str(failure.value) and "`scale`" in str(failure.value)


def test_a_call_that_never_gives_done_is_a_deadlock(machine, program):
    with pytest.raises(demac.DeadlockError, match=r"`wander` .* never signalled `done` \(in wander\(seed=1,"):
        machine.run(program.wander, BRIEF | {"polite": 0})


def test_a_timeout_names_the_accelerator(machine, program):
    for seconds in TIMEOUTS:
        with pytest.raises(demac.RunTimeoutError) as failure:
            machine.run(program.wander, BRIEF | {"seed": 0}, timeout=seconds)
        if "in its accelerator" in str(failure.value):
            break

    assert "`wander`" in str(failure.value) and "in its accelerator" in str(failure.value)


def test_a_cancelled_run_leaves_its_unit_and_its_queue_to_the_next(sim, program):
    driver = sim._machine._driver
    endless = sim.submit(program.endless, calls=100)
    eventually(lambda: sim._machine._ask(lambda: driver.device[Register.WORKING]) == 1 << 17)
    behind = sim.submit(program.wander, BRIEF)
    assert is_scaled(sim.run(program.flood, flood(20, 5))) and not behind.done()

    endless.cancel()

    run = behind.result(PATIENCE)
    assert (run.outputs["marks"].tolist(), use_of(run, "wander").calls) == ([0, 0, 1, 0], 1)


def test_programs_with_other_accelerators_take_turns_and_share_an_array(sim, machines, program):
    heat, rod = demac.load(EXAMPLES / "heat.c").heat, sim.put(np.arange(10) ** 2, "int32")
    alone = machines(CRAMPED).run(heat, n=10, steps=1, rod=np.arange(10) ** 2)

    futures = [
        sim.submit(heat, n=10, steps=1, rod=rod),
        sim.submit(program.scale, n=10, a=rod),
        sim.submit(heat, n=10, steps=0, rod=rod),
    ]

    first, scaled, last = (future.result(PATIENCE) for future in futures)
    assert np.array_equal(scaled.outputs["b"], 3 * alone.outputs["rod"] + 1)
    assert first.build_id == last.build_id == alone.build_id != scaled.build_id
    assert first.stats.accelerators is None


def test_a_cluster_gives_the_build_id_of_the_simulator_that_ran(sim, machines, program):
    assert machines(CLUSTER).run(program.in_frame).build_id == sim.run(program.in_frame).build_id


@pytest.mark.parametrize(
    "target", [f"{CRAMPED},copies=scael:2", f"cluster:nodes=1,each=[{CRAMPED},copies=scael:2]"]
)
def test_copies_of_an_unknown_procedure_are_refused(program, target):
    with demac.connect(target) as machine, pytest.raises(demac.TargetError, match="Did you mean `scale`"):
        machine.run(program.in_frame)


def test_too_many_units_are_refused(program):
    with demac.connect(f"{CRAMPED},copies=9") as machine, pytest.raises(demac.LimitError, match=r"18 .* 16"):
        machine.run(program.in_frame)


def test_off_runs_on_the_cores_without_a_word(machines, program):
    run = machines(f"{CRAMPED},accelerators=off").run(program.flood, flood(5, 5))

    assert is_scaled(run) and (run.stats.accelerators, run.stats.tps, run.stats.codelets) == (None, 6, 7)


@pytest.mark.parametrize(
    ("target", "key"), [(SOFTWARE, "scheduler=software"), (f"{CRAMPED},trace=on", "trace=on")]
)
def test_a_machine_that_can_have_none_says_so_or_refuses(machines, program, target, key):
    with pytest.warns(demac.AcceleratorWarning, match=f"`scale` runs on the cores, .*`{key}`") as warned:
        assert is_scaled(machines(target).run(program.flood, flood(5, 5)))

    assert sum(each.category is demac.AcceleratorWarning for each in warned) == 1, "`wander` is out of reach"
    with pytest.raises(demac.TargetError, match=f"`{key}` has no accelerators"):
        demac.connect(f"{target},accelerators=on")


def test_a_board_uses_the_accelerators_that_it_has(program):
    edited = demac.load(SOURCE, defines={"FACTOR": 5})

    with board(program) as machine:
        with pytest.warns(
            demac.AcceleratorWarning, match=r"`scale` runs on .*`demac build \S*accelerated.c --b"
        ):
            lacking = machine.run(edited.flood, flood(5, 5))
        kept = machine.run(edited.wander, BRIEF)

    digests = [each.digest for each in program.scale.accelerators()]
    assert machine.description.accelerators == (Queue(digests[0], 2, 50), Queue(digests[1], 2, 50))
    assert is_scaled(lacking, 5) and (lacking.stats.tps, lacking.stats.codelets) == (6, 7)
    assert [(each.name, each.calls) for each in kept.stats.accelerators] == [("wander", 1)]


def test_a_board_refuses_what_it_lacks_if_told_to_and_ignores_what_it_has_if_told_to(program):
    with board(program, "on") as machine:
        assert use_of(machine.run(program.in_frame), "scale").calls == 1
        with pytest.raises(demac.TargetError, match=r"`accelerators=on` needs .* `scale`.*`demac build"):
            machine.run(demac.load(SOURCE, defines={"FACTOR": 5}).in_frame)
    with board(program, "off") as machine:
        assert machine.run(program.in_frame).stats.accelerators is None


def command(*words):
    ended = subprocess.run([sys.executable, "-m", "demac", *map(str, words)], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_the_command_line_shows_the_statistics():
    words = ("run", SOURCE, "scale", "n=2", "a=[1,2]", "--on", TARGET)

    assert "accelerator scale: 1 call on 2 copies, " in command(*words)
    use = json.loads(command(*words, "--json"))["stats"]["accelerators"][0]
    assert use.keys() == {"name", "copies", "calls", "busy", "stalled", "overlaps"}


def test_the_report_and_the_verilog_are_of_the_targets_accelerators(program):
    report = command("compile", SOURCE, "--emit", "report", "--on", "sim:clock=80")
    verilog = command("compile", SOURCE, "--emit", "verilog", "--on", TARGET)

    for each in program.scale.accelerators(clock=80):
        assert f"{each.name}: accelerator {each.digest}, for 80 MHz" in report
        assert all(f"accelerated.c:{loop.location.line} " in report for loop in each.loops)
    assert all(each.verilog in verilog for each in program.scale.accelerators())
