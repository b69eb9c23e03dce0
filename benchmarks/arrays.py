"""Simulated arrays of linked boards, in cycles at 50 MHz, beside a ZeroMQ cluster on this computer."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import demac
from demac_hdl.boards import build, description
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config

from . import plots, workloads
from .figures import PROGRAMS, Figure, check, medians
from .hardware import WORDS

BOARD, ARRAY = "sim:cores=2", "sim:cores=2,boards=2x2x2"
MEGAHERTZ, SEEDS, LEAVES = 50, 3, 2048
_TURN = 10
"""The cycles of one turn of a leaf's loop."""


def speed_up() -> Iterator[Figure]:
    """A seed draws the boards' clocks, which changes who steals what. The target holds for the worst."""
    for workload in (workloads.fibonacci(24), workloads.queens(10)):
        alone, name = workload.cycles(BOARD), f"array: {workload.name}"
        yield Figure(f"{name}, cycles on one board of 2 cores", alone)
        for boards in ("2", "2x2"):
            yield Figure(f"{name}, speed-up on {boards}", alone / workload.cycles(f"{BOARD},boards={boards}"))
        runs = [workload.run(f"{ARRAY},seed={seed}") for seed in range(SEEDS)]
        gains = sorted(alone / (run.cycles or 0) for run in runs)
        yield Figure(f"{name}, speed-up on 2x2x2, the worst of {SEEDS} seeds", gains[0], at_least=6.8)
        yield Figure(f"{name}, speed-up on 2x2x2, the best", gains[-1])
        yield Figure(f"{name}, with link_errors=1e-5", alone / workload.cycles(f"{ARRAY},link_errors=1e-5"))
        yield Figure(f"{name}, invokes that moved", sum(board.borrowed for board in runs[0].boards or ()))
    yield Figure("array: cycles simulated a second, 2x2x2", (runs[0].cycles or 0) / runs[0].seconds)


def _visits(machine: demac.Machine, to: int, times: int, words: int) -> float:
    """Microseconds for each, beyond the first, which finds the caches cold."""
    placed, spent = demac.load(PROGRAMS / "placed.c").placed, []
    for count in (1, 1 + times):
        run = machine.run(placed, to=to, times=count, words=words, data=np.zeros(words, np.int32))
        check(run.target, run.outputs["data"][0], to * count)
        spent.append(1e6 * run.stats.seconds if run.stats.cycles is None else run.stats.cycles / MEGAHERTZ)
    return (spent[1] - spent[0]) / times


def round_trips() -> Iterator[Figure]:
    with demac.connect(f"{BOARD},boards=2") as machine:
        run = machine.run(demac.load(PROGRAMS / "between.c").steals, n=21)
        check(run.target, [board.borrowed for board in run.stats.boards or ()], [0, 21])
        first, *later = (run.outputs["nanoseconds"] / 1000).tolist()
        yield Figure(
            "array: µs for a steal, from the invoke until its result is home", statistics.median(later)
        )
        yield Figure("array: µs for the first, with cold caches", first)
        yield Figure(
            "array: MB/s of a 32 KB section, there and back", 2 * 32768 / _visits(machine, 1, 1, 8192)
        )
    with demac.connect(ARRAY) as machine:
        for to, hops in ((1, 1), (7, 3)):
            yield Figure(
                f"array: µs for a placed invoke and its `done`, {hops} hops away", _visits(machine, to, 20, 1)
            )
    with demac.connect("cluster:nodes=2,each=[cpu:workers=1]") as cluster:
        times = medians({"visit": lambda: _visits(cluster, 1, 200, 1)})
    yield Figure("ZeroMQ cluster: µs for a placed invoke and its `done`", times["visit"])


def efficiency() -> Iterator[Figure]:
    """Eight nodes of two cores against one. This computer lacks the cores, so the cluster's leaves sleep."""
    spinners, sleepers = (
        demac.load(PROGRAMS / "between.c").spinners,
        demac.load(PROGRAMS / "timed.c").sleepers,
    )

    def cost(machine: demac.Machine, entry: demac.Entry, **length: int) -> float:
        run = machine.run(entry, first=0, end=LEAVES, **length)
        check(run.target, (run.outputs["sum"], run.stats.tps), (LEAVES * (LEAVES - 1) // 2, 2 * LEAVES - 1))
        return run.stats.cycles or run.stats.seconds

    with demac.connect(BOARD) as one, demac.connect(ARRAY) as eight:
        short, long = (one.run(spinners, first=0, end=1, turns=turns).stats.cycles for turns in (1000, 9000))
        check(BOARD, round(((long or 0) - (short or 0)) / 8000), _TURN)
        array = {
            length: 100 * cost(one, spinners, turns=turns) / cost(eight, spinners, turns=turns) / 8
            for length, turns in ((length, length * MEGAHERTZ // _TURN) for length in (1, 4, 16, 64, 256))
        }
    with (
        demac.connect("cpu:workers=2") as one,
        demac.connect("cluster:nodes=8,each=[cpu:workers=2]") as eight,
    ):
        cost(eight, sleepers, microseconds=1)
        cluster = {
            length: 100
            * cost(one, sleepers, microseconds=length)
            / 8
            / statistics.median(cost(eight, sleepers, microseconds=length) for _ in range(5))
            for length in (64, 256, 1024, 4096, 16384)
        }
    lines = {"linked boards (simulated)": array, "ZeroMQ cluster": cluster}
    for name, line in lines.items():
        for length, share in line.items():
            yield Figure(f"{name}: % efficiency of 8 nodes, {LEAVES:,} leaves of {length:,} µs", share)
    panel = {f"8 nodes of 2 cores, {LEAVES:,} leaves": lines}
    plots.lines("arrays", panel, "µs in a leaf", "% efficiency", logarithmic=True, top=100, width=6)


def clock() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        design = Design(description.find("ulx3s-85f"), Config(cores=2, ports=(1, 1, 0)), MEGAHERTZ)
        manifest = build.build(design, Path(folder)).manifest
    for kind, used in manifest.resources.items():
        yield Figure(f"ULX3S: {WORDS[kind]} of 2 cores, 2 links and the shell", used)
    yield Figure(
        "ULX3S: MHz of 2 cores and 2 links, placed and routed", manifest.fmax_mhz or 0, at_least=MEGAHERTZ
    )
