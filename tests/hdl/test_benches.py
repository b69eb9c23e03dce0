"""Runs each block's cocotb bench. DEMAC_SEED picks another seed."""

import os

import pytest

from demac_hdl.config import Config
from demac_hdl.scheduler.slice import Slice
from demac_hdl.scheduler.slots import SlotUnit
from demac_hdl.scheduler.tp_queue import TpQueue
from demac_sim.bench import run_bench

SEED = int(os.environ.get("DEMAC_SEED", "1"))

BENCHES = {
    "tp_queue-2": (lambda: TpQueue(Config(cores=4, queue=2)), "tp_queue_bench", 2),
    "tp_queue-16": (lambda: TpQueue(Config(cores=4, queue=16)), "tp_queue_bench", 2),
    "slots": (SlotUnit, "slots_bench", 5),
    "scheduler": (lambda: Slice(Config(cores=4, queue=4, scratchpad=1024)), "scheduler_bench", 2),
}


@pytest.mark.parametrize("name", BENCHES)
def test_block_follows_its_model(name, tmp_path):
    block, module, tests = BENCHES[name]
    print("seed", SEED)

    assert run_bench(block(), f"tests.hdl.{module}", tmp_path, seed=SEED) == tests
