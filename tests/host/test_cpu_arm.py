"""The CPU machine's ARM images under QEMU, alone and as nodes of a cluster beside x86."""

import platform
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import demac
from demac_cluster.launch.local import LocalFleet
from demac_host.cpu import CpuMachine
from demac_runtime.errors import ToolError
from demac_runtime.image import Architecture
from demac_runtime.targets import CpuTarget
from demac_toolchain import qemu
from tests.host import test_cpu_checking as checking
from tests.host.cpu_programs import source
from tests.patience import PATIENCE, run_with_export, timeout_after_printing
from tests.suite import test_failures as failures
from tests.suite import test_library as library
from tests.suite import test_programs as programs
from tests.suite import test_random_programs as random_programs

NATIVE = "cpu:workers=1"
ARMV7, AARCH64 = "cpu:workers=2,emulate=armv7", "cpu:workers=2,emulate=aarch64"
ARMV7_NODE, AARCH64_NODE = "cpu:workers=1,emulate=armv7", "cpu:workers=1,emulate=aarch64"
BITS = {NATIVE: 64, ARMV7_NODE: 32, AARCH64_NODE: 64}
CASES = [*programs.examples(), *programs.annotated()]
QUICK_CASES = {"fib", "heat", "atomics", "scalar_kinds"}


def slow(*values, **more):
    return pytest.param(*values, marks=pytest.mark.slow, **more)


def load(stem):
    in_suite = programs.ROOT / "tests" / "suite" / "sources" / f"{stem}.c"
    return programs.program((in_suite if in_suite.exists() else source(stem),))


@pytest.fixture(params=[ARMV7, slow(AARCH64)])
def arm(request, machines):
    return machines(request.param)


def cluster_of(*targets):
    """A local cluster whose nodes differ, which no target string can ask for."""

    class MixedFleet(LocalFleet):
        def _spawn(self, settings):
            super()._spawn(replace(settings, machines=[targets[int(settings.name.removeprefix("node"))]]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("demac_cluster.launch.local.LocalFleet", MixedFleet)
        return demac.connect(f"cluster:nodes={len(targets)},each=[{targets[0]}]")


@pytest.fixture(
    scope="module",
    params=[(NATIVE, ARMV7_NODE), (ARMV7_NODE, NATIVE), slow((ARMV7_NODE, AARCH64_NODE, NATIVE))],
    ids="+".join,
)
def mixed(request):
    """A cluster, and the width of `long` on its first two nodes."""
    with cluster_of(*request.param) as cluster:
        yield cluster, [BITS[target] for target in request.param[:2]]


def combinations():
    for target in (ARMV7, AARCH64, f"{ARMV7},check=on", f"{AARCH64},check=on", f"{ARMV7},trace=on"):
        for case in CASES:
            stem = case.sources[0].stem
            param = pytest.param if target == ARMV7 and stem in QUICK_CASES else slow
            yield param(target, case, id=f"{target}-{stem}-{case.entry}")


@pytest.mark.parametrize(("target", "case"), list(combinations()))
def test_program_gives_its_known_answer(machines, target, case):
    programs.test_program_gives_its_known_answer(machines, target, case)


@pytest.mark.slow
@pytest.mark.parametrize("target", [ARMV7, AARCH64])
def test_random_programs_give_their_known_answers(machines, tmp_path, target):
    seed, path = random_programs.QUICK[0], tmp_path / "random.c"
    path.write_text(random_programs.batch_of(seed).source)
    random_programs.test_random_programs_give_their_known_answers(
        machines, (seed, path, demac.load(path)), target
    )


@pytest.mark.slow
@pytest.mark.parametrize("entry", checking.PLANTED)
def test_the_checking_mode_finds_a_planted_fault(machines, entry):
    checking.test_a_planted_fault_is_reported_with_its_lines(
        lambda target: machines(f"{target},emulate=armv7"), load("planted"), entry, seed=0
    )


def test_real_arithmetic_has_numpys_bits(arm):
    library.test_real_arithmetic_has_numpys_bits(arm, load("library"))
    library.test_tiny_quotients_are_rounded_once(arm, load("library"), "singles", np.float32)
    library.test_tiny_quotients_are_rounded_once(arm, load("library"), "doubles", np.float64)


def test_vectors_keep_subnormal_numbers(arm):
    a, b = np.float32([[1e-40, 2e-38, -1e-20, 3], [2, 0.25, 1e-20, 1e-45]])

    products = arm.run(load("widths").multiply_four, a=a, b=b).outputs["products"]

    assert products.all()
    assert products.tobytes() == (a * b).tobytes()


@pytest.mark.parametrize(("entry", "arguments", "cause", "codelet"), failures.FAULTS)
def test_fault_names_its_cause_procedure_and_codelet(arm, entry, arguments, cause, codelet):
    failures.test_fault_names_its_cause_procedure_and_codelet(
        arm, load("wrong"), entry, arguments, cause, codelet
    )


def test_a_wide_division_by_zero_is_a_fault(arm):
    assert arm.run(load("widths").wide_remainder, a=2**40 + 5, b=2**33).outputs == {"rest": 5}
    with pytest.raises(demac.FaultError, match=r"division by zero.*`wide_remainder`"):
        arm.run(load("widths").wide_remainder, a=1, b=0)


def test_an_array_that_leaps_the_guard_is_a_stack_overflow(arm):
    with pytest.raises(demac.FaultError, match=r"stack overflow.*`culprit`"):
        arm.run(load("faults").misbehave, how=6, zero=0)


def test_deadlock_groups_the_waiting_codelets(arm):
    failures.test_deadlock_groups_the_waiting_codelets(arm, load("wrong"))


def test_timeout_says_what_was_running(arm):
    error = timeout_after_printing(lambda seconds: arm.run(load("wrong").spin, timeout=seconds))

    assert "codelet `forever` of procedure `spin`" in str(error)


@pytest.mark.parametrize("target", [ARMV7, slow(AARCH64)])
def test_the_memory_limit_counts_the_program_and_not_the_emulator(machines, target):
    machine = machines(f"{target},memory=16M")
    with pytest.raises(demac.RunTimeoutError):
        machine.run(load("wrong").spin, timeout=0.3)
    with pytest.raises(demac.OutOfMemoryError, match="16 MB is available"):
        machine.run(load("wrong").endless, n=0)


def test_arguments_beyond_32_bit_addresses_are_refused(machines):
    with pytest.raises(demac.OutOfMemoryError, match="4 GB"):
        machines(ARMV7).run(load("widths").fill, n=2**32 + 8)


def test_an_array_stays_on_the_machine(arm):
    resident = arm.put(np.zeros(3, np.int8))
    arm.run(load("widths").fill, n=3, bytes=resident)

    assert resident.get().tolist() == [1, 1, 1]


@pytest.mark.parametrize(("home", "away"), [(NATIVE, ARMV7_NODE), slow(AARCH64_NODE, ARMV7_NODE)])
def test_an_export_crosses_by_type(machines, home, away):
    home, away, survey, grid = machines(home), machines(away), load("travel").survey, np.arange(12)
    future, export = run_with_export(home, partial(home.submit, survey, weight=100, grid=grid))
    home.accept(export, away.run(export))
    run = future.result(PATIENCE)

    grid[[5, 6, 9, 10]] *= -1
    assert (run.outputs["grid"].tolist(), run.outputs["sum"]) == (grid.tolist(), 400 + 1 - 5 - 2)
    assert run.printed == "weighed on a 32-bit machine\n"


def test_structs_refs_and_slots_cross_between_nodes(mixed):
    cluster, bits = mixed

    run = cluster.run(load("widths").there_and_back, weight=-1000, timeout=PATIENCE)

    assert (run.outputs["sum"], run.outputs["bits"].tolist()) == (2 - 1000 - 6 - 60, bits)


def test_parts_swap_halos_between_nodes(mixed):
    ring = programs.program((programs.ROOT / "tests" / "programs" / "halo_ring.c",)).ring

    run = mixed[0].run(ring, steps=3, cells=[1, 0, 0, 0, 0, 0], timeout=PATIENCE)

    assert run.outputs["cells"].tolist() == [7, 6, 3, 2, 3, 6]
    assert all(node.tps for node in run.stats.nodes)


def test_a_node_steals_from_one_of_another_width(mixed):
    cluster, bits = mixed

    assert cluster.run(load("travel").until_moved, timeout=PATIENCE).outputs["bits"] == bits[1]


def test_a_long_that_does_not_fit_the_other_node_is_a_fault():
    with cluster_of(NATIVE, ARMV7_NODE) as cluster, pytest.raises(demac.FaultError, match="does not fit"):
        cluster.run(load("widths").there_and_back, weight=2**40, timeout=PATIENCE)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.sources[0].stem}-{case.entry}")
def test_program_gives_its_known_answer_on_a_mixed_cluster(mixed, case):
    run = mixed[0].run(programs.program(case.sources)[case.entry], case.arguments)

    for name, expected in case.outputs.items():
        assert np.ravel(run.outputs[name]).tolist() == np.ravel(expected).tolist()
    assert run.stats.tps == case.tps


@pytest.mark.parametrize("each", [ARMV7_NODE, slow(AARCH64_NODE)])
def test_a_target_string_gives_a_cluster_of_emulated_nodes(each):
    with demac.connect(f"cluster:nodes=2,each=[{each}]") as cluster:
        run = cluster.run(load("widths").there_and_back, weight=0, timeout=PATIENCE)

    assert run.outputs["bits"].tolist() == [BITS[each]] * 2


@pytest.mark.parametrize(
    ("kernel", "bits", "expected"),
    [("armv7l", 32, "armv7"), ("armv8l", 32, "armv7"), ("aarch64", 32, "armv7"), ("aarch64", 64, "aarch64")],
)
def test_the_host_is_known_by_its_kernel_and_its_python(monkeypatch, kernel, bits, expected):
    with monkeypatch.context() as patch:
        patch.setattr(platform, "machine", lambda: kernel)
        patch.setattr(sys, "maxsize", 2 ** (bits - 1) - 1)
        found = Architecture.host()

    assert found is Architecture(expected)


def test_a_machine_does_not_emulate_without_an_emulator():
    with pytest.raises(demac.TargetError, match="needs an emulator"):
        CpuMachine(CpuTarget(emulate="armv7"))


def test_a_system_without_qemu_or_apt_is_told_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ToolError, match=r"(?s)no apt-get.*qemu-arm on PATH"):
        qemu.command.__wrapped__(Architecture.ARMV7)
