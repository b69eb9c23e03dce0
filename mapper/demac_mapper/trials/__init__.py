"""Running a program so that it changes none of the user's files, and comparing what two runs did."""

from .behaviour import Behaviour, Workload, difference
from .running import built, executed, is_worth_repeating, mapped, name_of, original

__all__ = [
    "Behaviour",
    "Workload",
    "built",
    "difference",
    "executed",
    "is_worth_repeating",
    "mapped",
    "name_of",
    "original",
]
