"""Workflows: state machines of steps, which are planned with the knowledge base and then run that way."""

from .description import END, Branch, Call, Task, Workflow
from .files import read
from .planning import Placement, Plan, PlannedStep, plan
from .running import Outcome, Visit, run

__all__ = [
    "END",
    "Branch",
    "Call",
    "Outcome",
    "Placement",
    "Plan",
    "PlannedStep",
    "Task",
    "Visit",
    "Workflow",
    "plan",
    "read",
    "run",
]
