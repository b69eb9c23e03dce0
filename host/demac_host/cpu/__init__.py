"""The CPU machine: programs run on threads of child processes."""

from .machine import CpuMachine

__all__ = ["CpuMachine"]
