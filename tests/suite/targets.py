"""The machines on which every program must give its known answer."""

CRAMPED = "sim:cores=3,queue=2,scratchpad=4K,cache=256,latency=3"
"""It spills and misses its cache all the time, and its number of cores is no power of two."""

CPUS = ("cpu:workers=1", "cpu:workers=2", "cpu:workers=4")
SIMS = ("sim:cores=4", "sim:cores=1", "sim:cores=16", CRAMPED)
