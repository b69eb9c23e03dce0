"""The C runtime of the CPU machine, which is linked into each program."""

from pathlib import Path

SOURCES = Path(__file__).parent
"""The folder that holds the runtime's C files."""

INCLUDE = SOURCES / "include"
"""The folder that holds `<codir_machine.h>`."""
