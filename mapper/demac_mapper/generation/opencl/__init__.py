"""An OpenCL project from a program and its kernels, and building one against PoCL."""

from demac_toolchain.opencl import environment

from .folder import build, opencl_project

__all__ = ["build", "environment", "opencl_project"]
