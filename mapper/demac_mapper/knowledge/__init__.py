"""The knowledge base: steps, kernels and configurations, with what has been measured between them.

Every run imports this, so it imports neither the compiler nor the rest of the mapper.
"""

from .base import KnowledgeBase, opened
from .models import Model
from .records import Configuration, Estimate, Kernel, Merge, Part, Sample, Step
from .store import KnowledgeError, KnowledgeWarning, user_path

__all__ = [
    "Configuration",
    "Estimate",
    "Kernel",
    "KnowledgeBase",
    "KnowledgeError",
    "KnowledgeWarning",
    "Merge",
    "Model",
    "Part",
    "Sample",
    "Step",
    "opened",
    "user_path",
]
