"""Opening a `sim` target."""

from demac_hdl.config import Config
from demac_hdl.identity import build_id
from demac_host.fpga.machine import FpgaMachine
from demac_runtime.targets import SimTarget

from . import model
from .bridge import VerilatorBridge


def config_of(target: SimTarget) -> Config:
    """The part of a target that shapes the RTL. Memory and its latency are outside the machine."""
    return Config(
        cores=target.cores,
        scratchpad=target.scratchpad,
        data_cache=target.cache,
        queue=target.queue,
        floating=target.floating,
        scheduled=target.scheduled,
    )


def open_machine(target: SimTarget) -> FpgaMachine:
    """Builds the model if need be, and puts the boards' driver on it."""
    config = config_of(target)
    bridge = VerilatorBridge(model.library(config), memory=target.memory, latency=target.latency)
    return FpgaMachine(bridge, target=str(target), memory=target.memory, build_id=build_id(config))
