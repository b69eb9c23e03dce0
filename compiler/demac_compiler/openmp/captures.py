"""The ways in which a variable gets into the procedure that is made from a construct."""

from dataclasses import dataclass
from enum import Enum, auto

from ..frontend.variables import Variable


class How(Enum):
    FRESH = auto()
    """It does not: the procedure has its own."""
    VALUE = auto()
    BOX = auto()
    """A small array, by value in a struct."""
    ADDRESS = auto()
    COPY = auto()
    """By address, to be copied at once. The maker waits meanwhile."""
    HEAP = auto()
    """By the address of a copy, which the procedure frees."""


@dataclass(frozen=True)
class Capture:
    """`name` is its parameter's, and `lengths` are those for the run-time lengths in its type."""

    variable: Variable
    how: How
    name: str
    lengths: tuple[str, ...]
    is_private: bool
    changes: bool
