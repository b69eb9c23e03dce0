"""The dispatcher and the sockets against their models. DEMAC_SEED picks another seed."""

from demac_hdl.accelerators.dispatcher import Dispatcher
from demac_hdl.accelerators.socket import Socket
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.dispatch import dispatcher_bench, socket_bench
from tests.hdl.dispatch.stops import CONFIG

TESTS = {"dispatcher": 2, "socket": 4}


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        dispatcher=Dispatcher(CONFIG, dispatcher_bench.QUEUES),
        **{name: Socket(CONFIG, **shape) for name, shape in socket_bench.SHAPES.items()},
    )

    assert blocks.run("dispatch", TESTS, tmp_path, effort) == sum(TESTS.values())
