"""Taking invokes out of the CPU machine's queues, and bringing their results back."""

from concurrent.futures import wait
from functools import partial

import pytest

from demac_host.machine import MAX_RUNS
from demac_runtime.errors import FaultError
from demac_runtime.results import Run, Stats
from tests.host.cpu_programs import image, machine, run
from tests.patience import PATIENCE, eventually, run_with_export, timeout_with_export


def submit_squares(cpu, gate, n, timeout=PATIENCE):
    """The run's only worker stays in its first codelet until `gate` exists."""
    path = list(bytes(gate) + b"\0")
    return cpu.submit(
        image("exports"), "squares", {"n": n, "length": len(path), "path": path}, timeout=timeout
    )


def run_export(on, export):
    return on.submit(export.image, export.procedure.name, export.arguments, timeout=PATIENCE).result()


def test_the_oldest_movable_invoke_leaves_from_behind_pinned_ones_during_a_long_codelet(tmp_path):
    with machine(1) as cpu:
        future = submit_squares(cpu, tmp_path / "gate", 4)
        exports = [eventually(cpu.export) for _ in range(4)]
        assert [export.arguments["i"] for export in exports] == [0, 1, 2, 3]
        assert cpu.export() is None

        cpu.give_back(exports[1])
        exports[1] = eventually(cpu.export)
        assert exports[1].arguments["i"] == 1

        (tmp_path / "gate").touch()
        assert wait([future], timeout=0.1).not_done, "exported work counts as running"
        cpu.give_back(exports.pop())
        for export in exports:
            result = run_export(cpu, export)
            cpu.accept(export, result)
            cpu.accept(export, result)
        assert future.result().outputs["squares"].tolist() == [0, 1, 4, 9]
        assert (future.result().stats.tps, future.result().stats.codelets) == (8, 9)


def test_runs_that_only_wait_for_exports_take_no_place_and_no_worker(tmp_path):
    with machine(2) as cpu:
        hog = cpu.submit(image("process"), "nap", {"milliseconds": 1_000_000})  # each run gets one worker
        futures, exports = [], []
        for index in range(MAX_RUNS + 2):
            futures.append(submit_squares(cpu, tmp_path / str(index), 1))
            exports.append(eventually(cpu.export))
            (tmp_path / str(index)).touch()
        hog.cancel()
        assert run(cpu, "meetings", "flat_loop", n=2).stats.tps == 3
        for export in exports:
            cpu.give_back(export)
        assert [future.result().stats.tps for future in futures] == [5] * len(futures)


def test_thousands_of_results_can_come_back_to_a_run_that_waits(tmp_path):
    n = 3000
    with machine(1) as cpu:
        future = submit_squares(cpu, tmp_path / "gate", n)
        exports = [eventually(cpu.export) for _ in range(n)]
        (tmp_path / "gate").touch()
        for export in exports:
            cpu.accept(export, Run({"square": -export.arguments["i"]}, "", Stats(1, 1, 0), "elsewhere"))
        assert future.result().outputs["squares"].tolist() == [-i for i in range(n)]


def test_a_rejected_export_fails_its_run_and_keeps_what_it_printed(tmp_path):
    with machine(1) as cpu:
        future = submit_squares(cpu, tmp_path / "gate", 1)
        cpu.reject(eventually(cpu.export), FaultError("it failed elsewhere"))
        with pytest.raises(FaultError, match="elsewhere") as caught:
            future.result()
        assert caught.value.printed == "spread"


def test_a_timeout_counts_exports_and_late_results_are_ignored(tmp_path):
    with machine(1) as cpu:
        error, export = timeout_with_export(cpu, partial(submit_squares, cpu, tmp_path / "gate", 1))
        assert "1 exported invoke" in str(error)
        cpu.accept(export, run_export(cpu, export))


def test_a_section_at_a_bad_address_is_the_program_s_fault():
    with machine(1) as cpu:
        future = cpu.submit(image("exports"), "null_section", {}, timeout=PATIENCE)
        eventually(lambda: cpu.export() or future.done())
        with pytest.raises(FaultError, match=r"null pointer.*`reader`"):
            future.result()


@pytest.mark.parametrize("workers", [1, 4])
def test_exports_from_a_busy_recursion_are_counted_exactly(workers):
    with machine(workers) as cpu, machine(1) as other:
        submit = partial(cpu.submit, image("fib"), "fib", {"n": 35}, timeout=PATIENCE)
        future, export = run_with_export(cpu, submit)
        cpu.accept(export, run_export(other, export))
        turn = 0
        while not future.done():
            if export := cpu.export():
                turn += 1
                if turn % 3:
                    cpu.give_back(export)
                else:
                    cpu.accept(export, run_export(other, export))
        stats = future.result().stats
        assert (future.result().outputs, stats.tps, stats.codelets) == (
            {"result": 9227465},
            29860703,
            44791054,
        )
