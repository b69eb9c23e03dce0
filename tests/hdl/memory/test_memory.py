"""The memory blocks against their models. DEMAC_SEED picks another seed."""

from demac_hdl.memory.atomics import AtomicUnit
from demac_hdl.memory.cache import DataCache
from demac_hdl.memory.gateway import Gateway
from demac_hdl.memory.scratchpad import Scratchpad
from demac_hdl.memory.writes import WriteTracker
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.memory.small_blocks_bench import CONFIG


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        scratchpad=Scratchpad(CONFIG),
        atomics=AtomicUnit(CONFIG),
        tracker=WriteTracker(),
        cache=DataCache(CONFIG),
        gateway=Gateway(CONFIG),
    )

    assert blocks.run("memory", ["small_blocks", "cache", "gateway"], tmp_path, effort) == 8
