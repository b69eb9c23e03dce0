"""Layers: what the kernels of <codir_nn.h> run. Every operator becomes none, one or several."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from .views import Buffer, Shape, View, merged, span

PANEL = 16
C_TYPES = {
    "float32": "float",
    "bool": "_Bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
MOST_LOOPS = 8
MOST_WHOLE = 1 << 24
"""The whole numbers up to this one are exact as floats."""

MOST_ELEMENTS = 1 << 28
"""In a buffer or the workspace. It is a frame variable's limit, and offsets in bytes fit an `int`."""


@dataclass(frozen=True)
class Access:
    """An operand, with a stride for each of the layer's loops.

    An item touches the offsets from `reach[0]` to `reach[1]` past its place. A window's first and last
    items would reach `slack` too far by that rule, into padding that does not exist.
    """

    buffer: Buffer
    offset: int
    strides: Shape
    reach: tuple[int, int] = (0, 0)
    slack: tuple[int, int] = (0, 0)

    @staticmethod
    def of(view: View, inner: int = 0) -> Access:
        """For a layer whose items each touch all of the view's last `inner` axes."""
        loops = view.ndim - inner
        return Access(
            view.buffer, view.offset, view.strides[:loops], span(view.shape[loops:], view.strides[loops:])
        )


@dataclass(frozen=True)
class Step:
    """A function of <codir_nn_functions.h>."""

    function: str
    alpha: float = 0
    beta: float = 0


@dataclass(frozen=True, eq=False)
class Product:
    offsets: np.ndarray
    groups: int = 1
    group_step: int = 0


@dataclass(frozen=True, eq=False)
class Taps:
    """The elements of a window that lie inside the input, for one kind of pixel."""

    x: np.ndarray
    y: np.ndarray
    scale: float


@dataclass(frozen=True, eq=False)
class Window:
    """A pixel's kind is the sum of an entry for its line, which repeat, and one for its place in the line."""

    lines: np.ndarray
    places: np.ndarray
    kinds: tuple[Taps, ...]


@dataclass(frozen=True)
class Reduction:
    length: int
    step: int
    scale: float


@dataclass(frozen=True, eq=False)
class Layer:
    """A nest of loops over *items*, each of which gives `columns` neighbouring results.

    A result gets `bias`, `z`, `slopes`, `bounds` and `activation`, in that order. `nodes` says where the
    layer came from. With `sample_items`, the items go through samples in turn, which have that many each.
    """

    kernel: str
    shape: Shape
    out: Access
    x: Access
    y: Access | None = None
    z: Access | None = None
    columns: int = 1
    detail: Step | Product | Window | Reduction | None = None
    bias: np.ndarray | None = None
    slopes: np.ndarray | None = None
    bounds: tuple[float, float] = (-inf, inf)
    activation: Step | None = None
    nodes: tuple[str, ...] = ()
    sample_items: int = 0

    @property
    def items(self) -> int:
        return prod(self.shape)

    @property
    def inputs(self) -> list[Access]:
        return [access for access in (self.x, self.y, self.z) if access]

    @property
    def operands(self) -> list[Access]:
        return [self.out, *self.inputs]

    @property
    def is_elementwise(self) -> bool:
        return self.kernel in ("copy", "map")

    @property
    def depth(self) -> int:
        """How many elements of `x` go into a result."""
        match self.detail:
            case Product(offsets):
                return offsets.size
            case Window(kinds=kinds):
                return max(kind.x.size for kind in kinds)
            case Reduction(length) if self.kernel != "lookup":
                return length
        return 1

    @property
    def padded_columns(self) -> int:
        return self.padded(np.zeros(self.columns, bool)).size

    @property
    def cost(self) -> int:
        """A rough time, in multiplications of a product."""
        each = self.depth * (1 if self.kernel == "product" else 32 if "softmax" in self.kernel else 4)
        return self.items * self.columns * (each + 4 + 16 * bool(self.activation))

    def with_operands(self, change: Callable[[Access], Access]) -> Layer:
        y, z = (access and change(access) for access in (self.y, self.z))
        return replace(self, out=change(self.out), x=change(self.x), y=y, z=z)

    def looped(self, shape: Shape, change: Callable[[Access], Shape]) -> Layer:
        """The layer with other loops, given each operand's strides in them."""
        return replace(
            self.with_operands(lambda access: replace(access, strides=change(access))), shape=shape
        )

    def simplified(self) -> Layer:
        """With as few loops as possible. A window's innermost stays a line of pixels."""
        loops = len(self.shape) - isinstance(self.detail, Window)
        shape, strides = merged(self.shape[:loops], [access.strides[:loops] for access in self.operands])
        new = dict(zip(self.operands, strides, strict=True))
        return self.looped(shape + self.shape[loops:], lambda access: new[access] + access.strides[loops:])

    def padded(self, values: np.ndarray) -> np.ndarray:
        """A value for each column, as [group, panel, column] with zeros after each group's last."""
        groups = self.detail.groups if isinstance(self.detail, Product) else 1
        own = values.reshape(groups, -1)
        return np.pad(own, ((0, 0), (0, -own.shape[1] % PANEL))).reshape(groups, -1, PANEL)


@dataclass(frozen=True, eq=False)
class Port:
    """An input or an output, which users know by its `label` and its `outer` shape.

    It has a `buffer`, or else a `value` that is built into the program. An input `is_returned` if the model
    lists it among its outputs too.
    """

    name: str
    label: str
    shape: Shape
    outer: Shape
    dtype: np.dtype
    buffer: Buffer | None = None
    value: np.ndarray | None = None
    is_returned: bool = False


@dataclass(frozen=True)
class Network:
    """Layers in an order in which they can run.

    The buffers in `batched` hold a group of `samples`, one after another. The ports' shapes are a `batch`'s.
    """

    layers: tuple[Layer, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    batched: frozenset[Buffer] = frozenset()
    samples: int = 1
    batch: int = 1

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    def size(self, buffer: Buffer) -> int:
        return buffer.size * (self.samples if buffer in self.batched else 1)

    def temporaries(self) -> list[Buffer]:
        outside = {port.buffer for port in self.outputs}
        return [
            buffer
            for buffer in dict.fromkeys(layer.out.buffer for layer in self.layers)
            if buffer not in outside
        ]
