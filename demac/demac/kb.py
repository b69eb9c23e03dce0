"""The knowledge base and workflows, as users import them.

with demac.kb.opened() as base:
    kernel = demac.kb.subject(program.fib, n=20)
    estimate = base.estimate(kernel.kernel, demac.kb.configuration("sim"), kernel.sizes)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from demac_compiler import build
from demac_mapper import knowledge
from demac_mapper.knowledge import (
    Configuration,
    Estimate,
    Kernel,
    KnowledgeBase,
    KnowledgeError,
    KnowledgeWarning,
    Merge,
    Model,
    Part,
    Sample,
    Step,
)

from . import recorder
from .kernels import FUNCTIONS, entry_of
from .program import Entry, Program
from .recording import Subject, configuration

if TYPE_CHECKING:
    from .workflows import END, Branch, Call, Outcome, Plan, Task, Workflow, plan, read, run

__all__ = [
    "END",
    "Branch",
    "Call",
    "Configuration",
    "Estimate",
    "Kernel",
    "KnowledgeBase",
    "KnowledgeError",
    "KnowledgeWarning",
    "Merge",
    "Model",
    "Outcome",
    "Part",
    "Plan",
    "Sample",
    "Step",
    "Subject",
    "Task",
    "Workflow",
    "configuration",
    "from_graphml",
    "opened",
    "plan",
    "read",
    "run",
    "subject",
    "to_graphml",
]


def opened() -> KnowledgeBase:
    """The user's base, with all that this process has run so far."""
    recorder.write_all()
    return knowledge.opened()


def subject(
    entry: Entry | Program | Callable[..., Any], arguments: Mapping[str, Any] | None = None, /, **named: Any
) -> Subject:
    """What a run with these arguments is recorded as."""
    entry = entry_of(entry) if isinstance(entry, FUNCTIONS) else entry
    chosen: Any = entry._default() if isinstance(entry, Program) else entry
    given = {**(arguments or {}), **named}
    code, name = chosen._code(given)
    watched = code.watched(build.describe(code._anchored()).procedure(name))
    return Subject(
        watched.subject.kernel, watched.subject.name, dict(watched.sizes(given)), watched.subject.features
    )


def to_graphml(base: KnowledgeBase) -> bytes:
    from demac_mapper.knowledge import graphml

    return graphml.exported(base)


def from_graphml(base: KnowledgeBase, data: bytes) -> dict[str, int]:
    """Adds a file's contents to a base, and gives their counts."""
    from demac_mapper.knowledge import graphml

    return graphml.import_into(base, data)


def __getattr__(name: str) -> Any:
    """Other programs do not pay for importing workflows."""
    if name in __all__:
        return getattr(import_module("demac.workflows"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
