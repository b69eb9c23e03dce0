"""What the memories take of an ECP5."""

import random

import pytest
from amaranth import Const, Module
from amaranth.lib import wiring

from demac_hdl import verilog
from demac_hdl.accelerators import footprint
from demac_hdl.accelerators.buffer import SectionBuffer
from demac_hdl.accelerators.channel import Channel
from demac_hdl.accelerators.exchange import Exchange
from demac_hdl.accelerators.local import LocalRam
from demac_hdl.accelerators.stores import StoreQueue
from demac_hdl.synthesis import ecp5
from tests.hdl.accelerators.designs import geometry

pytestmark = pytest.mark.slow

BLOCKS = {
    "local": lambda: LocalRam(geometry(4096, 4, 16, 2, True)),
    "shallow": lambda: LocalRam(geometry(256, 1, 8, 2, True)),
    "table": lambda: LocalRam(geometry(256, 4, 4, 1, False), random.Random(0).randbytes(256)),
    "small": lambda: SectionBuffer(geometry(256, 4, 8, 1, False), fits=True, bounded=True),
    "whole": lambda: SectionBuffer(geometry(4096, 4, 32, 1, True), fits=True, bounded=True),
    "window": lambda: SectionBuffer(geometry(4096, 4, 8, 3, False), fits=False, bounded=True),
    "loose": lambda: SectionBuffer(geometry(16384, 1, 8, 1, True), fits=False, bounded=False),
    "queue": lambda: StoreQueue(geometry(0, 1, 16, 0, True)),
    "exchange": lambda: Exchange(5),
    "channel": lambda: Channel(4096),
}


def estimated(block):
    match block:
        case LocalRam():
            return footprint.local(block.geometry)
        case SectionBuffer():
            return footprint.buffer(block.geometry, fits=block.fits, bounded=block.bounded)
        case StoreQueue():
            return footprint.queue(block.geometry)
        case Exchange():
            return footprint.exchange(block.count)
    return footprint.channel(block.size)


def synthesise(block, folder):
    (folder / "design.v").write_text(verilog.convert(block, "top"))
    return ecp5.synthesise(folder)


@pytest.mark.parametrize("name", BLOCKS)
def test_an_estimate_is_near_what_yosys_builds(tmp_path, name):
    block = BLOCKS[name]()

    estimate, built = estimated(block), synthesise(block, tmp_path)

    assert estimate.luts == pytest.approx(built.luts, rel=0.3)
    assert estimate.flip_flops == pytest.approx(built.flip_flops, rel=0.3)
    assert estimate.block_rams == built.block_rams


class Aligned(wiring.Component):
    """A memory whose accesses all start at a multiple of its width."""

    def __init__(self, block):
        self._block = block
        super().__init__(block.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.block = block = self._block
        members = zip(self.signature.flatten(self), block.signature.flatten(block), strict=True)
        for (path, member, outer), (_, _, inner) in members:
            if path[-1] == "address":
                m.d.comb += inner.eq(outer & -block.geometry.width)
            elif not isinstance(outer, Const):
                m.d.comb += inner.eq(outer) if member.flow == wiring.In else outer.eq(inner)
        return m


@pytest.mark.parametrize("name", ["local", "whole"])
def test_aligned_accesses_need_no_rotators(tmp_path, name):
    block = BLOCKS[name]()
    shape = block.geometry
    rotators = (shape.readers + 1) * 8 * shape.width * ((shape.width // shape.grain).bit_length() - 1)

    assert (
        synthesise(Aligned(block), tmp_path).luts
        <= synthesise(BLOCKS[name](), tmp_path).luts - 0.9 * rotators
    )
