"""Stealing, remote signals and sleeping on the CPU machine."""

import random
from concurrent.futures import wait

import numpy as np
import pytest

from demac_compiler.backends.base import Libraries
from demac_compiler.build import Sources, build
from demac_runtime.image import Architecture
from tests.host.cpu_programs import image, machine, make_library, run, source
from tests.patience import PATIENCE

MEETINGS = ["flat_loop", "busy_parent", "relay", "spin_after_invoke", "spin_around_signal", "after_a_lull"]
SEED = 20260101


def mix(x):
    x = (x ^ x >> 16) * 0x45D9F3B % 2**32
    return x ^ x >> 15


def tree(seed, depth):
    """The sum of the seeds, and the number of nodes."""
    children = [tree(mix((seed + i + 1) % 2**32), depth - 1) for i in range(1 + seed % 4 if depth else 0)]
    return (seed + sum(total for total, _ in children)) % 2**32, 1 + sum(nodes for _, nodes in children)


def ring(cells, steps):
    cells = cells.astype(np.uint64)
    for _ in range(steps):
        cells = mix((np.roll(cells, 1) + 2 * cells + 3 * np.roll(cells, -1)) % 2**32)
    return cells


def stress(on, program, seed):
    print("seed", seed)
    chance = random.Random(seed)

    def go(entry, **arguments):
        return on.submit(program, entry, arguments, timeout=PATIENCE).result()

    for _ in range(4):
        root = chance.getrandbits(32)
        total, nodes = tree(root, 10)
        result = go("tree", seed=root, depth=10)
        assert (result.outputs["sum"], result.stats.tps, result.stats.codelets) == (total, nodes, 3 * nodes)

        n, steps = chance.randint(3, 64), 2 * chance.randint(50, 150)
        cells = np.array([chance.getrandbits(32) for _ in range(2 * n)], np.uint32)
        result = go("ring", n=n, steps=steps, cells=cells)
        assert result.outputs["cells"][:n].tolist() == ring(cells[:n], steps).tolist()
        assert result.stats.codelets == n * (steps + 1) + 1

        n = chance.randint(1, 20000)
        result = go("tally", n=n)
        assert (result.outputs["count"], result.stats.tps, result.stats.codelets) == (n, n + 1, 2 * n + 1)


@pytest.mark.parametrize("workers", [2, 5])
@pytest.mark.parametrize("entry", MEETINGS)
def test_a_long_codelet_holds_up_no_ready_task(entry, workers):
    with machine(workers) as cpu:
        counts = {run(cpu, "meetings", entry, n=workers).stats.codelets for _ in range(3)}
    assert len(counts) == 1


@pytest.mark.parametrize("workers", [1, 2, 3, 4, 8])
def test_every_signal_counts_once_under_stealing(workers):
    with machine(workers) as cpu:
        stress(cpu, image("stress"), SEED + workers)


def test_it_works_where_the_kernel_refuses_membarrier(tmp_path):
    make_library(source("no_membarrier"), tmp_path / "librefusal.a")
    sources = Sources((source("stress"), source("meetings")), libraries=Libraries(("refusal",), (tmp_path,)))
    program = build(sources, Architecture.host())
    with machine(4) as cpu:
        assert cpu.submit(program, "after_a_lull", {"n": 4}, timeout=PATIENCE).result().printed == "refused\n"
        stress(cpu, program, SEED)


def test_runs_stay_right_while_their_share_of_the_workers_changes():
    with machine(6) as cpu:
        long_runs = [cpu.submit(image("fib"), "fib", {"n": 34}, timeout=PATIENCE) for _ in range(2)]
        while wait(long_runs, timeout=0).not_done:
            assert run(cpu, "fib", "fib", n=15).outputs == {"result": 610}
        for future in long_runs:
            assert (future.result().outputs, future.result().stats.tps) == ({"result": 5702887}, 18454929)


def test_a_run_gets_every_worker_back_when_another_ends():
    with machine(4) as cpu:
        other = cpu.submit(image("process"), "endless", {})
        meeting = cpu.submit(image("meetings"), "flat_loop", {"n": 4}, timeout=PATIENCE)
        assert wait([meeting], timeout=0.2).not_done
        other.cancel()
        assert meeting.result().stats.tps == 5
