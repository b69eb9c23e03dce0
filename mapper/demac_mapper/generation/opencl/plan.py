"""How a kernel is launched: the arguments that its host code sets, and that its OpenCL C takes."""

from __future__ import annotations

from dataclasses import dataclass

from ...analyses.dependence.results import Extent, Reduction
from ...errors import RefusedError
from ...meta.types import size_of
from ...plain import tree
from ...plain.tree import Variable
from .. import joining
from ..kernel import Kernel

GROUP = 64
MAX_GROUPED_BYTES = 8 << 10


@dataclass(frozen=True)
class Plan:
    """The arguments are these, in order.

    1. The values.
    2. Each array's buffer, with the index of its first element if it `is_shifted`. If it is `copied`, there
       follow its length and a buffer for the pieces' copies.
    3. Each cell's buffer, and if it is one of the `parts` a buffer for the pieces' results.
    4. For a parallel loop, the counter's first value and the number of iterations. If it `has_pieces`, their
       number too.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        if (obstacle := self.kernel.obstacle) is not None:
            raise RefusedError(self.kernel.loop.location, obstacle.replace("the FPGA", "an OpenCL device"))
        joining.check(self.kernel)

    @property
    def path(self) -> str:
        return f"kernels/{self.kernel.name}.cl"

    @property
    def entry(self) -> str:
        return f"{self.kernel.name}_kernel"

    @property
    def join(self) -> str | None:
        """The kernel that combines what the pieces leave."""
        is_needed = self.parts or any(each in self.reductions for each in self.kernel.copied)
        return f"{self.kernel.name}_join" if is_needed else None

    @property
    def parts(self) -> list[Variable]:
        kernel = self.kernel
        return [cell for cell in kernel.cells if cell in kernel.written and kernel.is_parallel]

    @property
    def reductions(self) -> dict[Variable, Reduction]:
        return {each.variable: each for each in self.kernel.verdict.reductions}

    @property
    def has_pieces(self) -> bool:
        """Whether a work-item runs a range of iterations, with copies of its own, and not just one."""
        return bool(self.parts or self.kernel.copied)

    @property
    def group(self) -> int:
        """The work-items in a group. A device may keep all their arrays on one stack."""
        body = tree.Block(self.kernel.body)
        declared = (each.variable for each in tree.reach(body) if isinstance(each, tree.Declare))
        sizes = [size_of(each.type) or 0 for each in (*declared, *self.kernel.cells)]
        is_alone = self.has_pieces or not self.kernel.is_parallel or sum(sizes) > MAX_GROUPED_BYTES
        return 1 if is_alone else GROUP

    def extent(self, array: Variable) -> Extent:
        extent = self.kernel.sections[array].extent
        assert extent is not None
        return extent

    def is_shifted(self, array: Variable) -> bool:
        first = tree.bare(self.extent(array).first)
        return not (isinstance(first, tree.Constant) and first.value == 0)
