"""Polyhedral dependence analysis, and the sections that a region touches."""

from .carried import dependences
from .extents import overlaps, sections
from .legality import obstacle_to_interchange, obstacle_to_jamming, obstacle_to_keeping, obstacle_to_tiling
from .verdicts import judge, parallel_loop

__all__ = [
    "dependences",
    "judge",
    "obstacle_to_interchange",
    "obstacle_to_jamming",
    "obstacle_to_keeping",
    "obstacle_to_tiling",
    "overlaps",
    "parallel_loop",
    "sections",
]
