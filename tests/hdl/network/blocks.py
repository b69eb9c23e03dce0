"""The network's functions, wrapped as blocks so that they have ports."""

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_hdl.layouts import LIMITS, STOP_BITS, flow
from demac_hdl.network import routing
from demac_hdl.network.arbiter import broadcast

ITEM_BITS = 16


class Tree(wiring.Component):
    """The last three inputs are trunks, and the very last is the express."""

    def __init__(self, count):
        super().__init__(
            {"inputs": In(stream.Signature(ITEM_BITS)).array(count), "output": Out(flow(ITEM_BITS))}
        )

    def elaborate(self, platform):
        m = Module()
        root = broadcast(m, "tree", self.inputs[:-3], self.inputs[-3:], express=True).output
        m.d.comb += [self.output.valid.eq(root.valid), self.output.payload.eq(root.payload)]
        return m


class Router(wiring.Component):
    def __init__(self, config):
        self._config = config
        inputs = {"address": 32, "scheduling": 1, "writes": 1, "core": 4, "limits": LIMITS}
        outputs = {"stop": STOP_BITS, "valid": 1, "offset": 32, "out_of_bounds": 1, "own": 1}
        super().__init__(
            {
                name: way(shape)
                for way, shapes in ((In, inputs), (Out, outputs))
                for name, shape in shapes.items()
            }
        )

    def elaborate(self, platform):
        m = Module()
        way = routing.route(self._config, self.address, scheduling=self.scheduling)
        m.d.comb += [
            self.stop.eq(way.stop),
            self.valid.eq(way.valid),
            self.offset.eq(routing.global_offset(self.address)),
            self.out_of_bounds.eq(routing.out_of_bounds(self.limits, self.address, writes=self.writes)),
            self.own.eq(routing.is_own_scratchpad(self._config, self.address, self.core)),
        ]
        return m
