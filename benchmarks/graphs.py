"""Execution graphs: their cost, the partitioners on the paper's eight programs, and its power laws."""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from demac.meta import Design, Mapping, Platform, Project, Report, Workload, analyses, map_program
from demac_mapper import hosts
from demac_mapper.execution import analysis, laws, partitioning, tracing
from demac_mapper.execution.coarse import coarsened
from demac_mapper.execution.devices import labels
from demac_mapper.flow.options import Options
from demac_mapper.prediction.learning import corpus, dataset

from .figures import EXAMPLES, PROGRAMS, Figure

TARGET, HERTZ, THRESHOLD = "sim:cores=4", 50e6, 0.01
EIGHT = sorted((EXAMPLES / "graphs").glob("*.c"))


def cost() -> Iterator[Figure]:
    """Each size has a process of its own, so that its memory can be told."""
    found = []
    for rounds in (1, 4, 16, 64):
        command = [sys.executable, "-m", "benchmarks.graphs", str(rounds)]
        count, built, partitioned, peak = json.loads(
            subprocess.run(command, capture_output=True, check=True).stdout
        )
        title, is_target = f"{count / 1e6:.1f} million instructions", rounds == 4
        yield Figure(
            f"{title}: seconds to compile, run and build the graph", built, at_most=10 if is_target else None
        )
        yield Figure(f"{title}: seconds to partition it", partitioned, at_most=60 if is_target else None)
        yield Figure(f"{title}: peak MB of all the processes", peak / 2**20, at_most=2048)
        found.append((count, built))
    slopes = [1e9 * (b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(found)]
    for slope, (count, _) in zip(slopes, found[1:], strict=True):
        yield Figure(f"nanoseconds for each further instruction, up to {count / 1e6:.0f} million", slope)


def _one_size(rounds: str) -> None:
    import resource

    began = time.perf_counter()
    graph = tracing.trace_main(Project(PROGRAMS / "traced.c"), Workload((rounds,)))
    built = time.perf_counter()
    partitioning.partition(coarsened(graph), method="autoencoder")
    ended = time.perf_counter()
    peak = sum(
        resource.getrusage(whose).ru_maxrss for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(json.dumps([graph.instructions, built - began, ended - built, peak * 1024]))


def evenly(mapping: Mapping) -> None:
    """Each outermost parallel loop that is hot, and worth a call, gets one piece for each core."""
    times = {loop: mapping.profile.of(loop) for loop in mapping.hotspots()}
    long = (loop for loop, time in times.items() if time.seconds >= 2 * hosts.CALL_SECONDS * time.entries)
    parallel = [loop for loop in long if analyses.parallel_loop(loop)]
    inside = {each for loop in parallel for each in mapping.kernel(loop).labels.values() if each is not loop}
    for loop in (each for each in parallel if each not in inside):
        mapping.place(loop, Design("cores"))


def measured(report: Report) -> int:
    return sum(each.cycles or 0 for each in (*report.kernels, *(g for g in report.groups if g.moved)))


def mapped(path: Path, partitioner: str, *place: str) -> tuple[Report, Mapping]:
    """The mapper runs the result against the original, and raises if they differ."""
    options = Options(budget=7200, threshold=THRESHOLD, place=place, partitioner=partitioner)
    mapping = Mapping(Project(path), Platform(TARGET), Workload(), options)
    mapping.automatic()
    return mapping.finish()[1], mapping


def partitioners() -> Iterator[Figure]:
    """`whole` is the run in the FPGA's cycles: kernels are measured, and the host and transfers modelled."""
    cuts, gains, over_host = (defaultdict(list) for _ in range(3))
    for path in EIGHT:
        even = map_program(Project(path), TARGET, strategy=evenly, threshold=THRESHOLD)
        yield Figure(f"{path.stem}, on the host alone: whole", even.seconds * HERTZ)
        yield Figure(f"{path.stem}, split evenly: measured cycles", measured(even))
        yield Figure(f"{path.stem}, split evenly: whole", even.mapped_seconds * HERTZ)
        coarse = coarsened(tracing.trace_main(Project(path), Workload()))
        for name in partitioning.PARTITIONERS:
            report = mapped(path, name)[0]
            cuts[name].append(coarse.cut(partitioning.partition(coarse, method=name)))
            gains[name].append(even.mapped_seconds / report.mapped_seconds)
            over_host[name].append(report.seconds / report.mapped_seconds)
            yield Figure(f"{path.stem}, {name}: bytes cut", cuts[name][-1])
            yield Figure(f"{path.stem}, {name}: measured cycles", measured(report))
            yield Figure(f"{path.stem}, {name}: whole", report.mapped_seconds * HERTZ)
    for name in partitioning.PARTITIONERS:
        yield Figure(f"{name}: bytes cut, in geometric mean", statistics.geometric_mean(cuts[name]))
        gain, goal = statistics.geometric_mean(gains[name]), 2 if name == partitioning.DEFAULT else None
        yield Figure(f"{name}: times faster than the even split, in geometric mean", gain, at_least=goal)
        yield Figure(f"{name}: times faster than the host alone", statistics.geometric_mean(over_host[name]))


def overlap() -> Iterator[Figure]:
    """On the cores alone, so that neither the host nor an accelerator has a part in the gain."""
    gains = []
    for path in EIGHT:
        mapping = mapped(path, partitioning.DEFAULT, "cores")[1]
        plans = [plan for plan in mapping.plans if plan.measured]
        chained = {p.group.kernel: p.files(p.order.with_chains([range(len(p.group.tasks))])) for p in plans}
        in_order = sum(time.cycles or 0 for time in mapping.judge.run(chained)[1].values())
        at_once = sum(plan.measured.cycles or 0 for plan in plans if plan.measured)
        yield Figure(f"{path.stem}, on the cores: cycles with tasks in order", in_order)
        yield Figure(f"{path.stem}, on the cores: cycles with overlap", at_once)
        gains.append(in_order / at_once if plans else 1)
    yield Figure("overlap alone: times faster, in geometric mean", statistics.geometric_mean(gains))


def power_laws() -> Iterator[Figure]:
    """Over the corpus's loops at two of their sizes, and all the plain examples."""
    points = {
        (p.kernel, p.sizes): p for p in dataset.read(dataset.SHIPPED) if p.place == "cores" and p.threads == 1
    }
    loops = [p for p in points.values() if corpus.subjects()[p.kernel].kernel]
    by_size = sorted(loops, key=lambda point: (point.kernel, point.time))
    chosen = [
        p for name in {p.kernel: 0 for p in loops} for p in [q for q in by_size if q.kernel == name][2::3]
    ]
    examples = (
        tracing.trace_main(Project(path), Workload())
        for path in (*EIGHT, *(EXAMPLES / "mapping").glob("*.c*"))
    )
    reports = [
        analysis.analysed(graph, None, 1) for graphs in (labels.graphs(chosen), examples) for graph in graphs
    ]
    yield Figure("power laws: runs", len(reports))
    for (metric, measure), law in laws.laws(reports).items():
        yield Figure(f"{metric} = {law.factor:.3g} * {measure}^{law.power:.2f}: R² in %", 100 * law.fit)


if __name__ == "__main__":
    _one_size(sys.argv[1])
