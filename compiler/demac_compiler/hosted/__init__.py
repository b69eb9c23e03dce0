"""Host programs: ordinary C and C++, built by an ordinary compiler, which may call kernels."""

from .native import compile_command, executable, language_of

__all__ = ["compile_command", "executable", "language_of"]
