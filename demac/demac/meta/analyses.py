"""What can be found out about a program. None of these changes it."""

from demac_mapper.analyses.calls import call_graph
from demac_mapper.analyses.dataflow import data_flow
from demac_mapper.analyses.dependence import (
    dependences,
    obstacle_to_interchange,
    obstacle_to_jamming,
    obstacle_to_keeping,
    obstacle_to_tiling,
    parallel_loop,
)
from demac_mapper.analyses.resources import of_bundle as resource_utilisation
from demac_mapper.analyses.synthesis import synthesisable
from demac_mapper.analyses.timing import hotspots, time_function, time_functions, time_loops
from demac_mapper.analyses.variables import variable_access

from .mapping import time_kernel

__all__ = [
    "call_graph",
    "data_flow",
    "dependences",
    "hotspots",
    "obstacle_to_interchange",
    "obstacle_to_jamming",
    "obstacle_to_keeping",
    "obstacle_to_tiling",
    "parallel_loop",
    "resource_utilisation",
    "synthesisable",
    "time_function",
    "time_functions",
    "time_kernel",
    "time_loops",
    "variable_access",
]
