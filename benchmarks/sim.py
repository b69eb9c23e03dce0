"""The FPGA machine in cycles, with each scheduler. Cycles are the same on every computer and in every run."""

from collections.abc import Iterator

from . import plots, workloads
from .figures import Figure

SCHEDULERS = {
    "hardware": "scheduler=hardware",
    "software": "scheduler=software",
    "software, dedicated core": "scheduler=software,scheduling=dedicated",
}
CORES = (1, 2, 4, 8, 16)
LENGTHS = (16, 32, 64, 128, 256, 512, 1024)
LATENCIES = (1, 10, 20, 40, 80)
DEPTH = 13


def overhead() -> Iterator[Figure]:
    fib = workloads.fibonacci(22)
    cycles = {
        "plain recursive C": workloads.plain_fibonacci(22).cycles("sim:cores=1"),
        "hardware scheduler": fib.cycles("sim:cores=1"),
        "software scheduler": fib.cycles("sim:cores=1,scheduler=software"),
    }
    each = {name: count / fib.tps for name, count in cycles.items()}
    for name, value in each.items():
        target = 30 if name == "hardware scheduler" else None
        yield Figure(f"sim: cycles per procedure, {fib.name} on 1 core, {name}", value, at_most=target)
    plots.bars("overhead", each, f"cycles per procedure, {fib.name} on one core")


def scaling() -> Iterator[Figure]:
    targets = {("fib(22)", 4): 3.6, ("fib(22)", 16): 14, ("queens(9)", 16): 14}
    panels = {}
    for workload in (workloads.fibonacci(22), workloads.queens(9), workloads.unbalanced(seed=600, width=100)):
        panels[workload.name] = lines = {}
        for name in ("hardware", "software"):
            cycles = {cores: workload.cycles(f"sim:cores={cores},{SCHEDULERS[name]}") for cores in CORES}
            lines[name] = {cores: cycles[1] / count for cores, count in cycles.items()}
            yield Figure(f"sim: cycles on 1 core, {workload.name}, {name}", cycles[1])
            for cores in (4, 16):
                target = targets.get((workload.name, cores)) if name == "hardware" else None
                yield Figure(
                    f"sim: speed-up on {cores} cores, {workload.name}, {name}",
                    lines[name][cores],
                    at_least=target,
                )
    plots.lines("scaling", panels, "cores", "speed-up over one core", ideal={cores: cores for cores in CORES})


def efficiency() -> Iterator[Figure]:
    """One measure compares 16 cores with one. The other counts only the codelets' own work as useful."""
    against_one: dict[str, dict[int, float]] = {name: {} for name in SCHEDULERS}
    useful: dict[str, dict[int, float]] = {name: {} for name in SCHEDULERS}
    for length in LENGTHS:
        tree = workloads.joins(DEPTH, length)
        alone = {name: tree.cycles(f"sim:cores=1,scheduler={name}") for name in ("hardware", "software")}
        for name, keys in SCHEDULERS.items():
            stats = tree.run(f"sim:cores=16,{keys}")
            spent = 16 * (stats.cycles or 0)
            against_one[name][length] = 100 * alone[name.partition(",")[0]] / spent
            useful[name][length] = 100 * stats.codelets * length / spent
            case = f"16 cores, tasks of {length} cycles, {name}"
            yield Figure(f"sim: % efficiency, {case}", against_one[name][length])
            yield Figure(f"sim: % useful work, {case}", useful[name][length])
    panels = {"efficiency against one core": against_one, "useful work": useful}
    plots.lines(
        "efficiency", panels, "cycles of work in a codelet", "% on 16 cores", logarithmic=True, top=100
    )


def latency() -> Iterator[Figure]:
    product = workloads.matmul(64)
    cycles = {each: product.cycles(f"sim:cores=4,latency={each}") for each in LATENCIES}
    for each in (1, 40):
        yield Figure(f"sim: cycles, {product.name} on 4 cores, latency={each}", cycles[each])
    yield Figure(f"sim: {product.name}, latency=40 against latency=1", cycles[40] / cycles[1], at_most=1.3)
    relative = {each: count / cycles[1] for each, count in cycles.items()}
    panel = {f"{product.name} on 4 cores": {"hardware": relative}}
    plots.lines("latency", panel, "memory latency in cycles", "cycles against latency=1")
