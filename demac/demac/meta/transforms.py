"""Changes to a program. Each checks that it is legal, or else raises `RefusedError` and changes nothing."""

from demac_mapper.transforms import (
    copies_of,
    extract,
    inline,
    interchange,
    lanes,
    line_buffer,
    local_buffer,
    ndrange,
    normalise,
    openmp,
    pack,
    remove_dependency,
    scopify,
    tile,
    unroll,
    window_buffer,
)
from demac_mapper.transforms.channels import channels

__all__ = [
    "channels",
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
