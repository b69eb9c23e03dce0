"""From a cluster's time on each device to the device that wins."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ... import hosts

DEVICES = ("host", "cores", "accelerator")
CORES = (1, 2, 4, 8)
OUTPUTS = ("host", *(f"{count} cores" for count in CORES), "accelerator")
"""Cycles: the modelled host's own, and else the FPGA's."""


@dataclass(frozen=True)
class Setting:
    """An FPGA machine beside its host. If the data are `resident` there, the host must fetch them."""

    cores: int
    megahertz: float
    resident: bool = False
    devices: Collection[str] = DEVICES
    bytes_a_second: float = hosts.BYTES_A_SECOND


def seconds(cycles: np.ndarray, moved: float, setting: Setting) -> dict[str, float]:
    """`cycles` are by `OUTPUTS`, and infinite where it cannot run. `moved` are its bytes, in and out."""
    host, *spread, accelerator = cycles.tolist()
    logs = np.log(spread)
    # Beyond the measured cores, the last doubling's gain goes on.
    onward = min(logs[-1] - logs[-2], 0) * max(np.log2(setting.cores / CORES[-1]), 0)
    cores = float(np.exp(np.interp(np.log(setting.cores), np.log(CORES), logs) + onward))
    hertz, trip = setting.megahertz * 1e6, hosts.CALL_SECONDS + moved / setting.bytes_a_second
    own = (host / hosts.HERTZ, cores / hertz, accelerator / hertz)
    return {
        name: time + trip * ((name == "host") == setting.resident)
        for name, time in zip(DEVICES, own, strict=True)
        if name in setting.devices
    }


def device(cycles: np.ndarray, moved: float, setting: Setting) -> str:
    times = seconds(cycles, moved, setting)
    return min(times, key=times.__getitem__)
