"""The network's blocks against their models. DEMAC_SEED picks another seed."""

from demac_hdl.network.arbiter import Merge, RoundRobin
from demac_hdl.network.inbox import Inbox
from demac_hdl.network.junction import Junction
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.network.arbiter_bench import ARBITERS, MERGES, TREES
from tests.hdl.network.blocks import ITEM_BITS, Router, Tree
from tests.hdl.network.inbox_bench import INBOXES
from tests.hdl.network.junction_bench import UNITS
from tests.hdl.network.routing_bench import ROUTERS


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        **{name: RoundRobin(count) for name, count in ARBITERS.items()},
        **{name: Merge(ITEM_BITS, count, express=express) for name, (count, express) in MERGES.items()},
        **{name: Tree(count) for name, count in TREES.items()},
        **{name: Router(config) for name, config in ROUTERS.items()},
        **{name: Inbox(config) for name, config in INBOXES.items()},
        junction=Junction(UNITS),
    )

    assert blocks.run("network", ["routing", "arbiter", "junction", "inbox"], tmp_path, effort) == 8
