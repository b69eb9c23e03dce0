"""The machine's top level."""

from collections.abc import Callable
from typing import Any

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import CONTROL, ORDERS, SUBMIT
from demac_runtime.fpga.records import CONTROL_STOP, MANAGER_STOP, MEMORY_STOP, POOL_STOP, Op

from .accelerators.bay import Bay
from .axi import AXI, AXI_LITE
from .config import Config
from .control.lite import LiteSlave
from .control.unit import ControlUnit
from .links.link import pins
from .manager.doorway import Doorway
from .manager.manager import NodeManager
from .memory.gateway import Gateway
from .network.arbiter import broadcast
from .network.routing import CONTROL_BITS
from .scheduler.matchmaker import Matchmaker
from .scheduler.pool import Pool
from .tile import Tile

MACHINE = wiring.Signature({"s_axi": In(AXI_LITE), "m_axi": Out(AXI), "irq": Out(1)})


def signature_of(config: Config) -> wiring.Signature:
    """MACHINE, with the pins of any links."""
    links = {f"link{port}": Out(pins(config.lanes)) for port in range(config.links)}
    return wiring.Signature({**MACHINE.members, **links})


class CodeletMachine(wiring.Component):
    """`config.cores` tiles and any accelerators, behind an AXI4-Lite slave, an AXI4 master and an interrupt.

    With links, it also has a node manager and their pins. `make_tile` lets an exporter put an instance of one
    shared module in each tile's place.
    """

    def __init__(
        self, config: Config, *, build_id: int = 0, make_tile: Callable[[Config], Any] = Tile
    ) -> None:
        self._config, self._build_id, self._make_tile = config, build_id, make_tile
        super().__init__(signature_of(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.lite = lite = LiteSlave()
        m.submodules.control = control = ControlUnit(self._config, build_id=self._build_id)
        m.submodules.gateway = gateway = Gateway(self._config)
        managers = [NodeManager(self._config)] if self._config.links else []
        if not managers:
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
            pool = self._schedule(fabric, tiles, control, managers)
            targets[POOL_STOP], ports[POOL_STOP] = pool.target, pool.port
        for manager in managers:
            targets[MANAGER_STOP], ports[MANAGER_STOP] = manager.target, manager.port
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
        timed = control.timed
        for manager in managers:
            self._link(m, manager, lite, control, requests)
            timed |= manager.is_remote.replicate(len(timed))  # only board 0 sees a run begin and end

        for index, tile in enumerate(tiles):
            fabric.submodules[f"tile_{index}"] = tile
            # This holds up the tile's core, so it comes from a register.
            fabric.d.sync += tile.addressed.eq(asking.coming.valid & (asking.coming.payload.stop == index))
            m.d.comb += [
                tile.index.eq(index),
                tile.settings.eq(control.settings),
                tile.killed.eq(control.killed),
                tile.timed.eq(timed),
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

    def _link(
        self, m: Module, manager: NodeManager, lite: LiteSlave, control: ControlUnit, requests: Any
    ) -> None:
        """The manager lies outside the fabric, since the host reaches a disabled board through it."""
        m.submodules.manager = manager
        m.submodules.doorway = doorway = Doorway()
        wiring.connect(m, wiring.flipped(self.s_axi), doorway.outside)
        wiring.connect(m, doorway.slave, lite.axi)
        wiring.connect(m, manager.registers, doorway.inside)
        wiring.connect(m, manager.status, control.manager)
        for port, inner in enumerate(manager.pins):
            wiring.connect(m, inner, wiring.flipped(getattr(self, f"link{port}")))
        request = requests.payload
        orders = (request.op == Op.SWAP) & (request.address[:CONTROL_BITS] == ORDERS - CONTROL)
        with m.If(orders & (request.stop == CONTROL_STOP)):
            m.d.comb += [manager.target.request.valid.eq(requests.valid), control.target.request.valid.eq(0)]
        m.d.comb += [
            manager.disabled.eq(control.disabled),
            manager.killed.eq(control.killed),
            manager.interrupt.eq(control.interrupt),
            *(getattr(manager, name).eq(getattr(lite.bus, name)) for name in ("address", "write", "data")),
        ]

    def _schedule(
        self, m: Module, tiles: list[Any], control: ControlUnit, managers: list[NodeManager]
    ) -> Pool:
        m.submodules.matchmaker = matchmaker = Matchmaker(len(tiles), linked=bool(managers))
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
        for manager in managers:
            wiring.connect(m, manager.victim, matchmaker.manager)
            m.d.comb += manager.market.spilled.eq(pool.victim.offering)
            for index, tile in enumerate(tiles):
                m.d.comb += [
                    manager.market.hungry[index].eq(tile.trader.hungry),
                    manager.market.offering[index].eq(tile.trader.offering),
                    manager.market.backlogs[index].eq(tile.backlog),
                    manager.conduct[index].eq(tile.conduct),
                ]
        return pool
