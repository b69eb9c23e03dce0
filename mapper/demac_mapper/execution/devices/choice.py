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

    @property
    def hertz(self) -> np.ndarray:
        return np.array([hosts.HERTZ, self.megahertz * 1e6, self.megahertz * 1e6])

    def trips(self, moved: float) -> np.ndarray:
        """The seconds that each device spends on getting so many bytes there and back."""
        is_away = [self.resident, not self.resident, not self.resident]
        return np.array(is_away) * (hosts.CALL_SECONDS + moved / self.bytes_a_second)


def seconds(cycles: np.ndarray, moved: float, setting: Setting) -> dict[str, float]:
    """`cycles` are by `OUTPUTS`, and infinite where it cannot run. `moved` are its bytes, in and out."""
    host, *spread, accelerator = cycles.tolist()
    logs = np.log(spread)
    # Beyond the measured cores, the last doubling's gain goes on.
    onward = min(logs[-1] - logs[-2], 0) * max(np.log2(setting.cores / CORES[-1]), 0)
    cores = float(np.exp(np.interp(np.log(setting.cores), np.log(CORES), logs) + onward))
    times = np.array([host, cores, accelerator]) / setting.hertz + setting.trips(moved)
    return {name: time for name, time in zip(DEVICES, times.tolist(), strict=True) if name in setting.devices}


def device(cycles: np.ndarray, moved: float, setting: Setting) -> str:
    times = seconds(cycles, moved, setting)
    return min(times, key=times.__getitem__)
