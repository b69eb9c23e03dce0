"""Running a program whose LLVM IR has been rewritten, so that it builds the graph of its own execution."""

from .programs import TracingBackend, built, trace_entry, trace_main, traced
from .room import DEFAULT_BYTES, LEAST_BYTES, MOST_BYTES

__all__ = [
    "DEFAULT_BYTES",
    "LEAST_BYTES",
    "MOST_BYTES",
    "TracingBackend",
    "built",
    "trace_entry",
    "trace_main",
    "traced",
]
