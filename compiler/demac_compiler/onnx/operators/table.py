"""The table of operators, and a node as an operator's function sees it."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..builder import Builder
from ..problems import Invalid, Unsupported, shape_text
from ..views import Tensor, View


@dataclass(frozen=True)
class Call:
    """A node with its inputs. `wanted` says of each output whether anything uses it."""

    operator: str
    opset: int
    inputs: Sequence[Tensor | None]
    attributes: Mapping[str, Any]
    wanted: Sequence[bool]

    def __getitem__(self, index: int) -> Tensor:
        if (value := self.optional(index)) is None:
            raise Invalid(f"it lacks input {index}")
        return value

    @property
    def all(self) -> list[Tensor]:
        return [self[index] for index in range(len(self.inputs))]

    def optional(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def wants(self, output: int) -> bool:
        return output < len(self.wanted) and self.wanted[output]

    def known(self, index: int) -> np.ndarray | None:
        value = self.optional(index)
        if isinstance(value, View):
            raise Unsupported(f"input {index} decides a shape, and is known only at run time")
        return value

    def integers(self, name: str, index: int) -> list[int] | None:
        """What is an attribute in old opsets, and an input in new ones."""
        value = self.get(name, self.known(index))
        return None if value is None else [int(item) for item in np.ravel(value)]

    def of_rank(self, index: int, least: int, most: int | None = None) -> Tensor:
        value = self[index]
        if not least <= value.ndim <= (value.ndim if most is None else most):
            expected = f"{least}" if most == least else f"at least {least}"
            raise Invalid(
                f"input {index} has the shape {shape_text(value.shape)}; expected {expected} dimensions"
            )
        return value


Lowering = Callable[[Builder, Call], Tensor | Sequence[Tensor]]


@dataclass(frozen=True)
class Operator:
    """`settings` are the inputs that decide shapes, and so must be known at compile time.

    If it `folds`, `lower` gives constants for constants. Otherwise onnx's reference evaluator does.
    The inputs in `whole` may be whole numbers at run time.
    """

    lower: Lowering
    settings: tuple[int, ...] = ()
    folds: bool = False
    whole: Container[int] = ()


OPERATORS: dict[str, Operator] = {}


def operator(*names: str, **properties: Any) -> Callable[[Lowering], Lowering]:
    def register(lower: Lowering) -> Lowering:
        OPERATORS.update(dict.fromkeys(names, Operator(lower, **properties)))
        return lower

    return register


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Invalid(f"there is no axis {axis} in {rank} dimensions")
    return axis % rank


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    result = [axis_of(axis, rank) for axis in axes]
    if len(set(result)) < len(result):
        raise Invalid(f"the axes {list(axes)} repeat")
    return result
