"""An accelerator's memories against their models. DEMAC_SEED picks another seed."""

import pytest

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

    assert blocks.run("accelerators", ["local", "stores", "exchange", "channel"], tmp_path, effort) == 17


def buffers(chosen):
    return Assembly(**{name: SectionBuffer(shape, **options) for name, (shape, options) in chosen.items()})


@efforts
def test_section_buffers_follow_their_models(tmp_path, effort):
    assert buffers(designs.BUFFERS).run("accelerators", ["buffer", "streaming"], tmp_path, effort) == 12


@pytest.mark.slow
@pytest.mark.parametrize("name", designs.LARGE_BUFFERS)
def test_larger_section_buffers_follow_their_models(tmp_path, name):
    assert buffers({name: designs.LARGE_BUFFERS[name]}).run("accelerators", ["buffer"], tmp_path, 3) == 1
