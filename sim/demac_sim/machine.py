"""Opening a `sim` target."""

from typing import Any

from demac_hdl.config import Config
from demac_hdl.identity import build_id
from demac_host.fpga.machine import FpgaMachine
from demac_runtime import interrupts
from demac_runtime.image import Image
from demac_runtime.targets import SimTarget

from .array import Rig, topology_of
from .bridge import VerilatorBridge
from .models import Models
from .recording import RecordingBridge, RecordingMachine
from .waveform import Waveform

_TRACE_RECORDS = 1 << 19
"""What the trace units hold together, with 4, 8 or 16 cores. An array's hold half, as they cross links."""


def config_of(target: SimTarget) -> Config:
    """The part of a target that shapes the RTL, but for a program's accelerators. Memory is outside it."""
    array = topology_of(target)
    records = _TRACE_RECORDS >> max(2, (target.cores * (2 * array.boards if array else 1) - 1).bit_length())
    return Config(
        cores=target.cores,
        scratchpad=target.scratchpad,
        data_cache=target.cache,
        queue=target.queue,
        floating=target.floating,
        scheduled=target.scheduled,
        trace=records if target.trace == "on" else 0,
        ports=array.counts if array else (0, 0, 0),
    )


def open_machine(target: SimTarget, first: Image | None = None) -> FpgaMachine:
    """Builds the model if need be, and puts the boards' driver on it. It starts fitted to a `first` image."""
    waveform, fits = Waveform(target.waves) if target.waves else None, target.provision.builds
    models = Models(config_of(target), target.copies, waveform.format if waveform else None)
    first = first if fits else None
    library, array = models.library(first), topology_of(target)
    board: dict[str, Any] = {
        "memory": target.memory,
        "latency": target.latency,
        "models": models if fits else None,
        "rig": Rig(target, array) if array else None,
    }
    driver: dict[str, Any] = {
        "target": str(target),
        "memory": target.memory,
        "build_id": build_id(models.config(first)),
        "dedicated": target.dedicated,
        "accelerators": target.provision,
        "topology": array,
    }
    if waveform is None:
        return FpgaMachine(VerilatorBridge(library, **board), **driver)
    with interrupts.deferred():  # until there is a machine, which closes its draft at exit
        return RecordingMachine(RecordingBridge(library, waveform, **board), **driver)
