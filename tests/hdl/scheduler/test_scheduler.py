"""The scheduler's blocks against their models. DEMAC_SEED picks another seed."""

from demac_hdl.fifo import Fifo
from demac_hdl.scheduler.frame_memory import FrameMemory
from demac_hdl.scheduler.frames import FrameAllocator
from demac_hdl.scheduler.giver import Giver
from demac_hdl.scheduler.ledger import Ledger
from demac_hdl.scheduler.matchmaker import Matchmaker
from demac_hdl.scheduler.pool import Pool
from demac_hdl.scheduler.queues import TaskQueues
from demac_hdl.scheduler.slice import Slice
from demac_hdl.scheduler.slots import SlotUnit
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.scheduler import frames_bench, pool_bench, queues_bench, slice_bench, trading_bench

TESTS = {"queues": 4, "slots": 9, "frames": 6, "trading": 14, "pool": 1, "slice": 3}


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        fifo=Fifo(16, queues_bench.FIFO_DEPTH),
        block_fifo=Fifo(16, queues_bench.FIFO_DEPTH, block=True),
        **{name: TaskQueues(depth) for name, depth in queues_bench.QUEUE_DEPTHS.items()},
        slots=SlotUnit(),
        memory=FrameMemory(),
        allocator=FrameAllocator(frames_bench.ALLOCATOR_BITS),
        ledger=Ledger(),
        giver=Giver(),
        matchmaker=Matchmaker(trading_bench.CORES),
        pool=Pool(pool_bench.POOL_CORES),
        slice=Slice(slice_bench.CONFIG),
    )

    assert blocks.run("scheduler", TESTS, tmp_path, effort) == sum(TESTS.values())
