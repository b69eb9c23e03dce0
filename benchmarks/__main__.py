"""Measures demac beside its peers, prints each figure with its target, and redraws the manual's plots.

    python -m benchmarks [PART...]

Every answer is checked. The status is 1 if a target is missed.
"""

import sys

from . import (
    accelerators,
    arrays,
    cluster,
    cpu,
    devices,
    graphs,
    hardware,
    knowledge,
    languages,
    learning,
    lenet,
    mapping,
    shell,
    sim,
)

PARTS = {
    "cpu": cpu.measure,
    "granularity": cpu.granularity,
    "responsiveness": cpu.responsiveness,
    "languages": languages.overhead,
    "openmp": languages.openmp,
    "shell": shell.measure,
    "nodes": cluster.speed_up,
    "sleeping": cluster.sleeping,
    "dask": cluster.throughput,
    "messages": cluster.latency,
    "simulated": cluster.simulation,
    "overhead": sim.overhead,
    "scaling": sim.scaling,
    "efficiency": sim.efficiency,
    "latency": sim.latency,
    "array": arrays.speed_up,
    "array-trips": arrays.round_trips,
    "array-efficiency": arrays.efficiency,
    "array-clock": arrays.clock,
    "lenet": lenet.beside_onnxruntime,
    "lenet-sim": lenet.scaling,
    "accelerators": accelerators.beside_a_core,
    "accelerator-clock": accelerators.clock,
    "mapping": mapping.beside_a_core,
    "mapping-tuned": mapping.beside_tuned,
    "knowledge": knowledge.queries,
    "knowledge-workflows": knowledge.workflows,
    "knowledge-recording": knowledge.recording,
    "random-split": learning.random_split,
    "held-out": learning.held_out,
    "search": learning.search,
    "search-cpu": learning.search_on_cpu,
    "tracing": graphs.cost,
    "partitioners": graphs.partitioners,
    "overlap": graphs.overlap,
    "power-laws": graphs.power_laws,
    "devices": devices.random_folds,
    "devices-held-out": devices.held_out,
    "area": hardware.area,
    "clock": hardware.clock,
}


def main() -> int:
    if unknown := [name for name in sys.argv[1:] if name not in PARTS]:
        print(f"no benchmark is called {unknown[0]}; there are {', '.join(PARTS)}", file=sys.stderr)
        return 2
    missed = False
    for name in sys.argv[1:] or PARTS:
        for figure in PARTS[name]():
            print(figure, flush=True)
            missed |= figure.misses
    return int(missed)


if __name__ == "__main__":  # Dask's workers import this module
    sys.exit(main())
