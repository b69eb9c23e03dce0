"""The operators that demac can run. Importing a module of this package adds its own to `OPERATORS`."""

from . import elementwise, normalisation, pools, products, reductions, resampling, shapes
from .table import OPERATORS, Call

__all__ = [
    "OPERATORS",
    "Call",
    "elementwise",
    "normalisation",
    "pools",
    "products",
    "reductions",
    "resampling",
    "shapes",
]
