"""Every floating-point block in one Verilated model, which runs whole arrays of operands."""

import ctypes
from functools import cache as memoised
from functools import partial
from pathlib import Path

import numpy as np
from amaranth import Array, Cat, ClockDomain, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_hdl import verilog
from demac_hdl.floating import operators
from demac_hdl.floating.binary32 import Rounding
from demac_hdl.floating.unit import FloatUnit
from demac_sim.verilated import Tools
from demac_toolchain import cache

_RUNNER = Path(__file__).with_name("vectors.cpp")

BLOCKS = {
    "unit": FloatUnit,
    "adder": operators.Adder,
    "multiplier": operators.Multiplier,
    "divider": operators.Divider,
    "square_root": operators.SquareRoot,
    "from_integer": operators.FromInteger,
    "to_integer": operators.ToInteger,
    "comparator": operators.Comparator,
    "adder_down": partial(operators.Adder, rounding=Rounding.DOWN),
    "to_integer_up": partial(operators.ToInteger, rounding=Rounding.UP),
}


class Rig(wiring.Component):
    """Each block has a clock and input registers of its own, so that the others cost no time.

    `option` is whichever one-bit input a block has. A comparator's flags come above its `result`.
    """

    def __init__(self):
        self.blocks = [make() for make in BLOCKS.values()]
        inputs = {
            "clocks": len(BLOCKS),
            "block": 4,
            "operation": 5,
            "funct3": 3,
            "option": 1,
            "a": 32,
            "b": 32,
        }
        super().__init__(
            {**{name: In(width) for name, width in inputs.items()}, "ready": Out(1), "result": Out(35)}
        )

    def elaborate(self, platform):
        m = Module()
        sources = {"a": self.a, "b": self.b, "function": self.operation, "funct3": self.funct3, "valid": 1}
        sources |= dict.fromkeys(("unsigned", "subtract", "maximum"), self.option)
        results = []
        for name, block, clock in zip(BLOCKS, self.blocks, self.clocks, strict=True):
            domain = ClockDomain(name, reset_less=True)
            m.domains += domain
            m.submodules[name] = DomainRenamer(name)(block)
            ports = {port: getattr(block, port) for port in block.signature.members}
            moves = ports.get("ready", 1)
            m.d.comb += [domain.clk.eq(clock), block.enable.eq(moves)]
            with m.If(moves):
                m.d[name] += [ports[port].eq(source) for port, source in sources.items() if port in ports]
            results.append(Cat(ports.get(port, 0) for port in ("result", "less", "equal", "unordered")))
        unit = self.blocks[0]
        m.d.comb += [
            unit.taken.eq(unit.ready),
            self.ready.eq(unit.ready),
            self.result.eq(Array(results)[self.block]),
        ]
        return m


def run(block, a, b, *, function=0, funct3=0, option=0):
    """A block's results for two arrays of words."""
    library, latencies = _model()
    index = list(BLOCKS).index(block)
    a, b = np.ascontiguousarray(a, np.uint32), np.ascontiguousarray(b, np.uint32)
    results = np.empty(len(a), np.uint64)
    arrays = (ctypes.c_void_p(array.ctypes.data) for array in (a, b, results))
    controls = (int(value) for value in (index, latencies[index], function, funct3, option))
    assert library.run(*controls, ctypes.c_size_t(len(a)), *arrays), f"{block} never became ready"
    return results


@memoised
def _model():
    tools, rig = Tools(), Rig()
    text = verilog.convert(rig, "rig")

    def build(folder):
        (folder / "rig.v").write_text(text)
        hot, cold = tools.verilate(folder / "rig.v", folder, "-O3", "--top-module", "rig")
        model = tools.compile("model", [*hot, *cold, _RUNNER], folder, "-O1")
        tools.compiler.run(["-shared", "-pthread", model, tools.runtime(), "-o", "rig.so"], cwd=folder)

    name = cache.key(text, tools.key, _RUNNER.read_bytes(), Path(__file__).read_bytes())
    library = ctypes.CDLL(str(cache.entry("float-rig", name, build) / "rig.so"))
    return library, [block.latency for block in rig.blocks]
