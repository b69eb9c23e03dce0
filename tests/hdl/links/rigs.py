"""Links and routers wired together, for the benches."""

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_hdl.instances import instance
from demac_hdl.links.communicator import Communicator
from demac_hdl.links.link import Link

SILENCE, STUCK = 256, 63
NODE = "node"


class Pair(wiring.Component):
    """Two ends of a cable, `a` and `b`, each with its own clock and reset.

    What an end sends is XORed with its `noise`. While it is `muted` its clock does not get through.
    """

    def __init__(self, lanes):
        self._ends = {name: Link(lanes, silence=SILENCE) for name in "ab"}
        own = {"clock": In(1), "reset": In(1), "noise": In(lanes), "muted": In(1)}
        shown = {name: member for name, member in self._ends["a"].signature.members.items() if name != "pins"}
        super().__init__({name: Out(wiring.Signature({**own, **shown})) for name in self._ends})

    def elaborate(self, platform):
        m = Module()
        for name, other in ("ab", "ba"):
            link, outer, far = self._ends[name], getattr(self, name), self._ends[other]
            m.domains += (domain := ClockDomain(name, local=True))
            m.submodules[f"link_{name}"] = DomainRenamer(name)(link)
            wiring.connect(m, wiring.flipped(outer.port), link.port)
            m.d.comb += [
                domain.clk.eq(outer.clock),
                domain.rst.eq(outer.reset),
                link.level.eq(outer.level),
                *(
                    getattr(outer, each).eq(getattr(link, each))
                    for each in ("retries", "damaged", "their_level")
                ),
                far.pins.clock.eq(~outer.clock & ~outer.muted),
                far.pins.rx.eq(link.pins.tx ^ outer.noise),
            ]
        return m


class Node(wiring.Component):
    """A communicator with a flat signature, so that one module can serve all the nodes of an array."""

    def __init__(self, counts, communicator=Communicator):
        self._inner = inner = communicator(counts, 4, stuck=STUCK)
        pins = {f"link{port}": Out(each.signature) for port, each in enumerate(inner.pins)}
        super().__init__(
            {**pins, **{name: inner.signature.members[name] for name in ("writer", "reader", "up")}}
        )

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = self._inner
        for port, pins in enumerate(inner.pins):
            wiring.connect(m, wiring.flipped(getattr(self, f"link{port}")), pins)
        for name in ("writer", "reader"):
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(inner, name))
        m.d.comb += self.up.eq(inner.up)
        return m


class Array(wiring.Component):
    """Instances of the module NODE, cabled as a topology says. Board n has the ports `board<n>`."""

    def __init__(self, topology, node):
        self._topology, self._signature = topology, node.signature
        shown = wiring.Signature({name: node.signature.members[name] for name in ("writer", "reader", "up")})
        super().__init__({f"board{number}": Out(shown) for number in range(topology.boards)})

    def elaborate(self, platform):
        m, topology = Module(), self._topology
        nodes = [self._signature.create(path=(f"node{number}",)) for number in range(topology.boards)]
        for number, node in enumerate(nodes):
            outer = getattr(self, f"board{number}")
            m.submodules[f"node_{number}"] = instance(NODE, node, reset=ResetSignal())
            for name in ("writer", "reader"):
                wiring.connect(m, wiring.flipped(getattr(outer, name)), getattr(node, name))
            m.d.comb += outer.up.eq(node.up)
            for port, there in topology.neighbours(number).items():
                near = getattr(node, f"link{topology.ports.index(port)}")
                far = getattr(nodes[there.board], f"link{topology.ports.index(there.port)}")
                m.d.comb += [far.rx.eq(near.tx), far.clock.eq(~ClockSignal())]
        return m
