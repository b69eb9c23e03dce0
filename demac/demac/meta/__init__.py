"""Meta-programs: C and C++ source, tools and platforms as Python objects.

project = Project("app.c")
for row in project.query("f:Function => loop:For", where=lambda loop: loop.is_outermost):
    print(row.f.name, analyses.parallel_loop(row.loop).reason)
"""

from demac_mapper.errors import MismatchError, RefusedError
from demac_mapper.exploration import Usage
from demac_mapper.flow.mapping import Mapping
from demac_mapper.flow.report import LoopReport, Report
from demac_mapper.generation.design import Design
from demac_mapper.generation.kernel import Kernel
from demac_mapper.meta.nodes import Node
from demac_mapper.meta.project import Project
from demac_mapper.meta.query import Table
from demac_mapper.platforms import KernelTime
from demac_mapper.tools import Compiler, Estimate, Synthesiser
from demac_mapper.trials import Behaviour, Workload

from . import analyses, transforms
from .mapping import Platform, map_program

__all__ = [
    "Behaviour",
    "Compiler",
    "Design",
    "Estimate",
    "Kernel",
    "KernelTime",
    "LoopReport",
    "Mapping",
    "MismatchError",
    "Node",
    "Platform",
    "Project",
    "RefusedError",
    "Report",
    "Synthesiser",
    "Table",
    "Usage",
    "Workload",
    "analyses",
    "map_program",
    "transforms",
]
