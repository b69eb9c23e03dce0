"""What the driver does differently for the hardware scheduler and for the software one."""

from demac_runtime.errors import TargetError

from ..device import Device
from .base import Scheduler
from .hardware import HardwareScheduler
from .software import SoftwareScheduler

__all__ = ["HardwareScheduler", "Scheduler", "SoftwareScheduler", "scheduler_of"]


def scheduler_of(device: Device, *, dedicated: bool) -> Scheduler:
    if dedicated and (device.scheduled or device.cores == 1):
        raise TargetError("a dedicated scheduling core needs the software scheduler, and two cores or more")
    return HardwareScheduler(device) if device.scheduled else SoftwareScheduler(device, dedicated=dedicated)
