"""Source-to-source transforms. One that would not be legal raises `RefusedError`, and changes nothing."""

from .buffers import local_buffer
from .extraction import extract
from .inlining import inline
from .lockstep import copies_of, lanes, ndrange
from .nests import interchange, tile
from .normalising import normalise
from .packing import pack
from .pragmas import openmp, unroll
from .registers import remove_dependency
from .scoping import scopify
from .stencils import line_buffer, window_buffer

__all__ = [
    "copies_of",
    "extract",
    "inline",
    "interchange",
    "lanes",
    "line_buffer",
    "local_buffer",
    "ndrange",
    "normalise",
    "openmp",
    "pack",
    "remove_dependency",
    "scopify",
    "tile",
    "unroll",
    "window_buffer",
]
