"""Write a task-parallel program once, and run it on host threads or on an FPGA whose scheduler is hardware.

program = demac.load("fib.c")
with demac.connect("sim:cores=8") as machine:
    run = machine.run(program.fib, n=20)
"""

from demac_runtime import __version__
from demac_runtime.errors import (
    AcceleratorWarning,
    ArgumentError,
    BoardError,
    BundleError,
    DeadlockError,
    Error,
    FaultError,
    LimitError,
    LinkError,
    OutOfMemoryError,
    RequestError,
    RunError,
    RunTimeoutError,
    SourceError,
    SourceWarning,
    TargetError,
    ToolError,
)
from demac_runtime.resident import Resident
from demac_runtime.results import AcceleratorStats, CoreStats, KernelStats, NodeStats, Run, Stats

from . import kb
from .graphs import graph
from .kernels import In, InOut, Out, Slot, codelet, f32, f64, gather, i8, i16, i32, i64, tp, u8, u16, u32, u64
from .machine import Export, Machine, connect
from .prediction import Prediction, predict
from .program import Entry, Program, load
from .reports import run_html, save_report, save_trace

Run._repr_html_ = run_html  # type: ignore[attr-defined]  # for Jupyter; its own package cannot draw

__all__ = [
    "AcceleratorStats",
    "AcceleratorWarning",
    "ArgumentError",
    "BoardError",
    "BundleError",
    "CoreStats",
    "DeadlockError",
    "Entry",
    "Error",
    "Export",
    "FaultError",
    "In",
    "InOut",
    "KernelStats",
    "LimitError",
    "LinkError",
    "Machine",
    "NodeStats",
    "Out",
    "OutOfMemoryError",
    "Prediction",
    "Program",
    "RequestError",
    "Resident",
    "Run",
    "RunError",
    "RunTimeoutError",
    "Slot",
    "SourceError",
    "SourceWarning",
    "Stats",
    "TargetError",
    "ToolError",
    "__version__",
    "codelet",
    "connect",
    "f32",
    "f64",
    "gather",
    "graph",
    "i8",
    "i16",
    "i32",
    "i64",
    "kb",
    "load",
    "predict",
    "save_report",
    "save_trace",
    "tp",
    "u8",
    "u16",
    "u32",
    "u64",
]
