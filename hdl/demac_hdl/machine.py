"""The machine's top level."""

from collections.abc import Callable
from typing import Any

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import CONTROL, SUBMIT
from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP, POOL_STOP, Op

from .accelerators.bay import Bay
from .axi import AXI, AXI_LITE
from .config import Config
from .control.lite import LiteSlave
from .control.unit import ControlUnit
from .memory.gateway import Gateway
from .network.arbiter import broadcast
from .network.routing import CONTROL_BITS
from .scheduler.matchmaker import Matchmaker
from .scheduler.pool import Pool
from .tile import Tile

MACHINE = wiring.Signature({"s_axi": In(AXI_LITE), "m_axi": Out(AXI), "irq": Out(1)})


class CodeletMachine(wiring.Component):
    """`config.cores` tiles and any accelerators, behind an AXI4-Lite slave, an AXI4 master and an interrupt.

    `make_tile` lets an exporter put an instance of one shared module in each tile's place.
    """

    def __init__(
        self, config: Config, *, build_id: int = 0, make_tile: Callable[[Config], Any] = Tile
    ) -> None:
        self._config, self._build_id, self._make_tile = config, build_id, make_tile
        super().__init__(MACHINE)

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
            gateway.base.eq(control.memory_base),
            gateway.limits.eq(control.settings.limits),
            control.memory_busy.eq(gateway.busy),
            control.bus_error.eq(gateway.bus_error),
        ]

        # Everything in the fabric is reset while the machine is disabled.
        m.domains.fabric = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(control.disabled)]
        fabric = Module()
        m.submodules.fabric = DomainRenamer("fabric")(fabric)
        tiles = [self._make_tile(self._config) for _ in range(self._config.cores)]
        targets = {CONTROL_STOP: control.target}
        ports = {CONTROL_STOP: control.port}
        if self._config.scheduled:
            pool = self._schedule(fabric, tiles, control)
            targets[POOL_STOP], ports[POOL_STOP] = pool.target, pool.port
        targets[MEMORY_STOP] = gateway.target  # last, so that it is the express

        bays = [Bay(self._config)] if self._config.units else []
        trunks = [source.request for source in (*ports.values(), *bays)]
        asking = broadcast(fabric, "requests", [tile.request for tile in tiles], trunks)
        trunks = [target.reply for target in (*(bay.target for bay in bays), *targets.values())]
        answering = broadcast(fabric, "replies", [tile.reply for tile in tiles], trunks, express=True)
        requests, replies = asking.output, answering.output
        for stop, target in targets.items():
            m.d.comb += [
                target.request.valid.eq(requests.valid & (requests.payload.stop == stop)),
                target.request.payload.eq(requests.payload),
            ]
        for stop, port in ports.items():
            m.d.comb += [
                port.reply.valid.eq(replies.valid & (replies.payload.to.stop == stop)),
                port.reply.payload.eq(replies.payload),
            ]
        for bay in bays:
            fabric.submodules.bay = bay
            self._accelerate(m, bay, control, requests, replies)

        for index, tile in enumerate(tiles):
            fabric.submodules[f"tile_{index}"] = tile
            # This holds up the tile's core, so it comes from a register.
            fabric.d.sync += tile.addressed.eq(asking.coming.valid & (asking.coming.payload.stop == index))
            m.d.comb += [
                tile.index.eq(index),
                tile.settings.eq(control.settings),
                tile.killed.eq(control.killed),
                tile.timed.eq(control.timed),
                tile.forget.eq(control.forget),
                tile.select.eq(control.select),
                tile.requests.valid.eq(requests.valid),
                tile.requests.payload.eq(requests.payload),
                tile.replies.valid.eq(replies.valid),
                tile.replies.payload.eq(replies.payload),
                control.summaries[index].eq(tile.summary),
                control.reports[index].eq(tile.report),
            ]
        return m

    def _accelerate(self, m: Module, bay: Bay, control: ControlUnit, requests: Any, replies: Any) -> None:
        """Of the requests to the control unit, the bay takes the submissions."""
        wiring.connect(m, bay.status, control.bay)
        request = requests.payload
        submits = request.op.matches(Op.INVOKE, Op.STORE) & (
            request.address[:CONTROL_BITS] == SUBMIT - CONTROL
        )
        with m.If(submits & (request.stop == CONTROL_STOP)):
            m.d.comb += [bay.target.request.valid.eq(requests.valid), control.target.request.valid.eq(0)]
        m.d.comb += [
            bay.target.request.payload.eq(request),
            bay.replies.valid.eq(replies.valid),
            bay.replies.payload.eq(replies.payload),
            bay.limits.eq(control.settings.limits),
            bay.killed.eq(control.killed),
        ]

    def _schedule(self, m: Module, tiles: list[Any], control: ControlUnit) -> Pool:
        m.submodules.matchmaker = matchmaker = Matchmaker(len(tiles))
        m.submodules.pool = pool = Pool(len(tiles))
        for index, (tile, trader) in enumerate(zip(tiles, matchmaker.traders, strict=True)):
            wiring.connect(m, tile.trader, trader)
            m.d.comb += control.offering[index].eq(tile.trader.offering)
        wiring.connect(m, pool.victim, matchmaker.pool)
        wiring.connect(m, control.victim, matchmaker.host)
        m.d.comb += [
            pool.space.eq(control.space),
            control.takes_fresh.eq(pool.takes_fresh),
            control.pool_overflow.eq(pool.overflow),
            control.offering[POOL_STOP].eq(pool.victim.offering),
        ]
        return pool
