"""The contract between the compiler and the machines: C headers, images, values, targets and errors."""

from pathlib import Path

__version__ = "0.1.0"

INCLUDE = Path(__file__).parent / "include"
"""The folder that holds `<codir.h>` and `<codir_abi.h>`."""
