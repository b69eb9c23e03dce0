"""The machine behind three pins, so that it can be routed and timed without a board around it."""

from amaranth import Cat, ClockSignal, Instance, Module, Signal, Value
from amaranth.back import verilog as backend
from amaranth.lib.wiring import In

from .. import verilog
from ..config import Config
from ..machine import MACHINE


def on_three_pins(config: Config) -> str:
    """Verilog whose module `top` shifts every input in and every output out.

    So nothing is optimised away, and the paths through the machine's ports are timed, between registers.
    """
    m = Module()
    ports = MACHINE.create(path=())
    inputs = {"aresetn": Signal()}
    outputs: dict[str, Value] = {}
    for path, member, value in MACHINE.flatten(ports):
        (inputs if member.flow == In else outputs)["_".join(path)] = Value.cast(value)
    m.submodules.machine = Instance(
        verilog.TOP,
        ("i", "aclk", ClockSignal()),
        *(("i", name, value) for name, value in inputs.items()),
        *(("o", name, value) for name, value in outputs.items()),
    )
    serial_in, serial_out = Signal(), Signal()
    shifted, folded = (Signal(len(Cat(*side.values())), reset_less=True) for side in (inputs, outputs))
    m.d.sync += [shifted.eq(Cat(serial_in, shifted)), folded.eq(folded << 1 ^ Cat(*outputs.values()))]
    m.d.comb += [Cat(*inputs.values()).eq(shifted), serial_out.eq(folded[-1])]
    top = backend.convert(m, name="top", ports=[serial_in, serial_out], emit_src=False)
    return verilog.export(config).read_text() + top
