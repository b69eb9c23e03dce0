"""What test_mpi.py runs on every rank. Only rank 0 gets past the first `connect`."""

import os
import signal
import sys
from pathlib import Path

import numpy as np

import demac
from demac_cluster.node.agent import Agent
from tests.suite.test_programs import annotated, check, examples

SOURCES = Path(__file__).parent / "sources"


def suite(target):
    cases = [case for case in (*examples(), *annotated()) if not case.long]
    with demac.connect(target) as machine:
        for case in cases:
            check(machine, case)
    print("passed", len(cases))


def work():
    with demac.connect("mpi:each=[cpu:workers=1]") as machine:
        moving, placed = (demac.load(SOURCES / name) for name in ("moving.c", "placed.c"))
        run = machine.run(moving.tree, first=0, end=120, microseconds=3000)
        print(run.outputs["sum"], run.stats.tps, [node.name for node in run.stats.nodes if node.tps])
        try:
            machine.run(moving.flat, n=60, manner=1)
        except demac.FaultError as error:
            print(str(error).partition(" at ")[0])
    with demac.connect("mpi") as machine:  # the same ranks serve again
        data = np.arange(1, 1 << 22, dtype=np.int32)
        print(machine.run(placed.hearsay, n=len(data), data=data).outputs["last"])


def failing(how):
    def fail(*_):
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError("the disk is on fire")

    if os.environ["PMI_RANK"] == "2":
        Agent._has_room = fail
    with demac.connect("mpi") as machine:
        machine.run(demac.load(SOURCES / "moving.c").tree, first=0, end=9, microseconds=1000)
    print("finished")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
