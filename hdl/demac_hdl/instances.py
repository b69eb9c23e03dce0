"""Modules that are converted to Verilog by themselves, as parts of a larger design."""

from typing import Any

from amaranth import ClockSignal, Instance, Signal, Value
from amaranth.lib.wiring import In


def instance(module: str, interface: Any, *, reset: Value) -> Instance:
    """The module that `verilog.convert` made of a component with the interface's signature."""
    ports = [
        ("i" if member.flow == In else "o", "__".join(path), Value.cast(value))
        for path, member, value in interface.signature.flatten(interface)
        if isinstance(Value.cast(value), Signal)
    ]
    return Instance(module, ("i", "clk", ClockSignal()), ("i", "rst", reset), *ports)
