"""An accelerator's memories against their models. DEMAC_SEED picks another seed."""

from demac_hdl.accelerators.buffer import SectionBuffer
from demac_hdl.accelerators.channel import Channel
from demac_hdl.accelerators.exchange import Exchange
from demac_hdl.accelerators.local import LocalRam
from demac_hdl.accelerators.stores import StoreQueue
from tests.hdl.accelerators import designs
from tests.hdl.assembly import Assembly, efforts


@efforts
def test_small_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        **{name: LocalRam(*design) for name, design in designs.LOCALS.items()},
        **{name: StoreQueue(geometry) for name, geometry in designs.QUEUES.items()},
        exchange=Exchange(designs.EXCHANGE_PORTS),
        channel=Channel(designs.CHANNEL_SIZE),
    )

    assert blocks.run("accelerators", ["local", "stores", "exchange", "channel"], tmp_path, effort) == 16


@efforts
def test_section_buffers_follow_their_models(tmp_path, effort):
    chosen = designs.BUFFERS | (designs.LARGE_BUFFERS if effort > 1 else {})
    blocks = Assembly(
        **{name: SectionBuffer(geometry, **options) for name, (geometry, options) in chosen.items()}
    )

    assert blocks.run("accelerators", ["buffer", "streaming"], tmp_path, effort) == len(chosen) + 6
