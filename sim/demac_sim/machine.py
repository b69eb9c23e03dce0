"""Opening a `sim` target."""

from typing import Any

from demac_hdl.config import Config
from demac_hdl.identity import build_id
from demac_host.fpga.machine import FpgaMachine
from demac_runtime import interrupts
from demac_runtime.targets import SimTarget

from . import model
from .bridge import VerilatorBridge
from .recording import RecordingBridge, RecordingMachine
from .waveform import Waveform

_TRACE_RECORDS = 1 << 19
"""What the trace units hold together, with 4, 8 or 16 cores."""


def config_of(target: SimTarget) -> Config:
    """The part of a target that shapes the RTL. Memory and its latency are outside the machine."""
    return Config(
        cores=target.cores,
        scratchpad=target.scratchpad,
        data_cache=target.cache,
        queue=target.queue,
        floating=target.floating,
        scheduled=target.scheduled,
        trace=_TRACE_RECORDS >> max(2, (target.cores - 1).bit_length()) if target.trace == "on" else 0,
    )


def open_machine(target: SimTarget) -> FpgaMachine:
    """Builds the model if need be, and puts the boards' driver on it."""
    config = config_of(target)
    board = {"memory": target.memory, "latency": target.latency}
    driver: dict[str, Any] = {
        "target": str(target),
        "memory": target.memory,
        "build_id": build_id(config),
        "dedicated": target.dedicated,
    }
    if target.waves is None:
        return FpgaMachine(VerilatorBridge(model.library(config), **board), **driver)
    waveform = Waveform(target.waves)
    library = model.library(config, waveform.format)
    with interrupts.deferred():  # until there is a machine, which closes its draft at exit
        return RecordingMachine(RecordingBridge(library, waveform, **board), **driver)
