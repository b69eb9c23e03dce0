"""The machine's top level."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP

from .axi import AXI, AXI_LITE
from .config import Config
from .control.lite import LiteSlave
from .control.unit import ControlUnit
from .memory.gateway import Gateway
from .network.arbiter import broadcast
from .scheduler.matchmaker import Matchmaker
from .tile import Tile


class CodeletMachine(wiring.Component):
    """`config.cores` tiles on a network, behind an AXI4-Lite slave, an AXI4 master and an interrupt.

    `make_tile` lets an exporter put an instance of one shared module in each tile's place.
    """

    def __init__(
        self, config: Config, *, build_id: int = 0, make_tile: Callable[[Config], Any] = Tile
    ) -> None:
        self._config, self._build_id, self._make_tile = config, build_id, make_tile
        super().__init__({"s_axi": In(AXI_LITE), "m_axi": Out(AXI), "irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.lite = lite = LiteSlave()
        m.submodules.control = control = ControlUnit(self._config, build_id=self._build_id)
        m.submodules.gateway = gateway = Gateway(self._config)
        wiring.connect(m, wiring.flipped(self.s_axi), lite.axi)
        wiring.connect(m, lite.bus, control.bus)
        wiring.connect(m, gateway.axi, wiring.flipped(self.m_axi))
        m.d.comb += [
            self.irq.eq(control.interrupt),
            gateway.bounds.eq(control.bounds),
            control.memory_busy.eq(gateway.busy),
            control.bus_error.eq(gateway.bus_error),
        ]

        # Everything in the fabric is reset while the machine is disabled.
        m.domains.fabric = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(~control.enable)]
        fabric = Module()
        m.submodules.fabric = DomainRenamer("fabric")(fabric)
        tiles = [self._make_tile(self._config) for _ in range(self._config.cores)]
        requests = broadcast(fabric, "requests", [tile.request for tile in tiles], [control.port.request])
        replies = broadcast(
            fabric, "replies", [tile.reply for tile in tiles], [control.target.reply, gateway.target.reply]
        )
        for port, stop in ((gateway.target.request, MEMORY_STOP), (control.target.request, CONTROL_STOP)):
            m.d.comb += [
                port.valid.eq(requests.valid & (requests.payload.stop == stop)),
                port.payload.eq(requests.payload),
            ]
        m.d.comb += [
            control.port.reply.valid.eq(replies.valid & (replies.payload.to.stop == CONTROL_STOP)),
            control.port.reply.payload.eq(replies.payload),
        ]

        fabric.submodules.matchmaker = matchmaker = Matchmaker(len(tiles))
        m.d.comb += [
            matchmaker.hungry.eq(Cat(tile.hungry for tile in tiles)),
            matchmaker.offering.eq(Cat(tile.summary.offering for tile in tiles)),
        ]
        for index, tile in enumerate(tiles):
            fabric.submodules[f"tile_{index}"] = tile
            m.d.comb += [
                tile.index.eq(index),
                tile.settings.eq(control.settings),
                tile.killed.eq(control.killed),
                tile.select.eq(control.select),
                tile.requests.valid.eq(requests.valid),
                tile.requests.payload.eq(requests.payload),
                tile.replies.valid.eq(replies.valid),
                tile.replies.payload.eq(replies.payload),
                tile.victim.valid.eq(matchmaker.thief[index]),
                tile.victim.payload.eq(matchmaker.victim),
                control.summaries[index].eq(tile.summary),
                control.reports[index].eq(tile.report),
            ]
        return m
