"""The folder that `demac map` writes: a host program, its kernels, and the glue between them."""

from .contents import GLUE, KernelFile, Mapped, Parameter, Role
from .manifest import MANIFEST, Manifest, read
from .writing import check, write

__all__ = [
    "GLUE",
    "MANIFEST",
    "KernelFile",
    "Manifest",
    "Mapped",
    "Parameter",
    "Role",
    "check",
    "read",
    "write",
]
