"""Searching a kernel's accelerator designs by estimate, so that only the best few need be simulated."""

from .climbing import accelerator_designs
from .estimates import Candidate, Usage

__all__ = ["Candidate", "Usage", "accelerator_designs"]
