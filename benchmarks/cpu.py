"""fib with no cut-off on host threads, beside GCC's OpenMP tasks and plain recursion."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import demac
from demac_toolchain import process

from .figures import FIB, PROGRAMS, Figure, calls, check, fib, medians, run_fib

CPU_N = 35


def measure() -> Iterator[Figure]:
    program = demac.load(FIB)
    with (
        tempfile.TemporaryDirectory() as folder,
        demac.connect("cpu:workers=1") as one,
        demac.connect("cpu:workers=2") as two,
    ):
        peers = Path(folder) / "peers"
        process.run(
            ["gcc", "-O2", "-fopenmp", "-Wall", "-Wextra", "-Werror", PROGRAMS / "fib_peers.c", "-o", peers]
        )

        def peer(kind: str) -> float:
            result, seconds = process.run(
                [peers, kind, str(CPU_N)], env={"OMP_NUM_THREADS": "1"}
            ).stdout.split()
            check(kind, int(result), fib(CPU_N))
            return float(seconds)

        times = medians(
            {
                "plain recursive C": lambda: peer("serial"),
                "GCC OpenMP tasks, 1 thread": lambda: peer("openmp"),
                "demac, 1 worker": lambda: run_fib(one, program, CPU_N).seconds,
                "demac, 2 workers": lambda: run_fib(two, program, CPU_N).seconds,
            }
        )
    for name, seconds in times.items():
        yield Figure(f"cpu: ns per procedure, fib({CPU_N}), {name}", 1e9 * seconds / calls(CPU_N))
    _, openmp, alone, together = times.values()
    yield Figure("cpu: times faster than GCC OpenMP tasks", openmp / alone, at_least=8)
    yield Figure("cpu: speed-up on 2 workers", alone / together, at_least=1.8)
