"""AD-1, AD-2 and AD-5: where a run's time goes."""

from .profiles import LoopTime, Profile, hotspots, time_function, time_functions, time_loops, time_statements

__all__ = [
    "LoopTime",
    "Profile",
    "hotspots",
    "time_function",
    "time_functions",
    "time_loops",
    "time_statements",
]
