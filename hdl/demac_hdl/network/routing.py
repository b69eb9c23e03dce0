"""Which stop of the network an address belongs to."""

from dataclasses import dataclass
from typing import Any

from amaranth import Mux, Value

from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import GLOBAL_BITS, SCRATCHPAD_BITS, WINDOW_BITS
from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP

from ..config import Config
from ..layouts import LINE_BITS

CONTROL_BITS = 5


@dataclass(frozen=True)
class Route:
    stop: Value
    valid: Value


def in_window(address: Value) -> Value:
    return address[31]


def window_core(address: Value) -> Value:
    return address[WINDOW_BITS:31]


def in_scratchpad(address: Value) -> Value:
    """Whether the address is in the top of some core's window, where its scratchpad is."""
    return in_window(address) & address[SCRATCHPAD_BITS:WINDOW_BITS].all()


def memory_of(frame: Value) -> Value:
    """The stop that holds a frame's words."""
    return Mux(in_scratchpad(frame), window_core(frame), MEMORY_STOP)


def global_offset(address: Value) -> Value:
    """Where in global memory an address lies, given that it does."""
    return Mux(in_window(address), address[:WINDOW_BITS], address[:GLOBAL_BITS])


def out_of_bounds(limits: Any, address: Value, *, writes: Value) -> Value:
    """Whether an access to global memory breaks the LIMITS."""
    line = global_offset(address)[LINE_BITS:]
    return (line >= limits.lines) | (writes & (line < limits.constant_lines))


def scratchpad_base(core: Value) -> Value:
    return (core << WINDOW_BITS | addresses.scratchpad(0))[:32]


def is_own_scratchpad(config: Config, address: Value, core: Value) -> Value:
    return address[config.scratchpad_bits :] == scratchpad_base(core)[config.scratchpad_bits :]


def route(config: Config, address: Value, *, scheduling: Value) -> Route:
    """Data goes to the memory that holds it. A `scheduling` operation goes to its frame's owner."""
    in_global = address[GLOBAL_BITS:] == addresses.GLOBAL >> GLOBAL_BITS
    in_control = address[CONTROL_BITS:] == addresses.CONTROL >> CONTROL_BITS
    core = Mux(in_window(address), window_core(address), address[:4])
    to_core = scheduling | in_scratchpad(address)
    past_scratchpad = in_scratchpad(address) & address[config.scratchpad_bits : SCRATCHPAD_BITS].any()
    has_core = ~(to_core | in_window(address)) | (core < config.cores)
    return Route(
        stop=Mux(in_control, CONTROL_STOP, Mux(to_core, core, MEMORY_STOP)),
        valid=in_control | ((in_window(address) | in_global) & has_core & ~past_scratchpad),
    )
