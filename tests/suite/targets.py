"""The machines on which every program must give its known answer."""

import pytest

CRAMPED = "sim:cores=3,queue=2,scratchpad=4K,cache=256,latency=3"
"""It spills and misses its cache all the time, and its number of cores is no power of two."""

SOFTWARE = "sim:cores=4,scheduler=software"
DEDICATED = f"{SOFTWARE},scheduling=dedicated"
CRAMPED_SOFTWARE = "sim:cores=3,scratchpad=4K,cache=256,latency=3,fpu=off,scheduler=software"
TRACED_SIMS = (f"{CRAMPED},trace=on", f"{SOFTWARE},trace=on", "sim:cores=2,trace=on,boards=2,drift=10000")

CPUS = ("cpu:workers=1", "cpu:workers=2", "cpu:workers=4")
CLUSTERS = ("cluster:nodes=3,each=[cpu:workers=1]", "cluster:nodes=3,each=sim")
ARRAY = "sim:cores=2,boards=2,link_errors=1e-05"
SLOW_ARRAYS = (
    "sim:cores=2,boards=2",
    *(
        f"sim:cores=2,boards={boards}{errors}"
        for boards in ("2x2", "2x2x2")
        for errors in ("", ",link_errors=1e-05")
    ),
    "sim:cores=1,scratchpad=4K,latency=3,cache=256,queue=2,boards=3x2,topology=torus,link_errors=0.0001,drift=20000",
)
ARRAYS = (ARRAY, *SLOW_ARRAYS)
CHECKED = "cpu:check=on,seed=5"
SLOW_SIMS = (
    DEDICATED,
    "sim:cores=16",
    "sim:cores=1,scheduler=software",
    "sim:cores=16,scheduler=software",
    CRAMPED_SOFTWARE,
    f"{CRAMPED_SOFTWARE},scheduling=dedicated",
)
"""Only the slow tests run the suite on these. Most take a simulator of their own."""
SIMS = ("sim:cores=4", "sim:cores=1", CRAMPED, SOFTWARE, *SLOW_SIMS)


def marks_of(target, slow=()):
    return [pytest.mark.slow] if target in (*SLOW_SIMS, *SLOW_ARRAYS, *slow) else []


def marked(*targets, slow=()):
    """Parameters for a test, which is slow on the targets that always are, and on those in `slow`."""
    return [pytest.param(target, marks=marks_of(target, slow)) for target in targets]
