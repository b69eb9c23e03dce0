"""The machines on which every program must give its known answer."""

import pytest

CRAMPED = "sim:cores=3,queue=2,scratchpad=4K,cache=256,latency=3"
"""It spills and misses its cache all the time, and its number of cores is no power of two."""

SOFTWARE = "sim:cores=4,scheduler=software"
DEDICATED = f"{SOFTWARE},scheduling=dedicated"
CRAMPED_SOFTWARE = "sim:cores=3,scratchpad=4K,cache=256,latency=3,fpu=off,scheduler=software"
TRACED_SIMS = (f"{CRAMPED},trace=on", f"{SOFTWARE},trace=on")

CPUS = ("cpu:workers=1", "cpu:workers=2", "cpu:workers=4")
CLUSTERS = ("cluster:nodes=3,each=[cpu:workers=1]", "cluster:nodes=3,each=sim")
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


def marks_of(target):
    return [pytest.mark.slow] if target in SLOW_SIMS else []


def marked(*targets):
    """Parameters for a test, which is slow on the targets that are."""
    return [pytest.param(target, marks=marks_of(target)) for target in targets]
