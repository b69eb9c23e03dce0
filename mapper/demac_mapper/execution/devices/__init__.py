"""Predicting whether a cluster runs best on the host, on the cores or as an accelerator."""

from .choice import DEVICES, Setting, device
from .model import predicted
from .samples import sample_of

__all__ = ["DEVICES", "Setting", "device", "predicted", "sample_of"]
