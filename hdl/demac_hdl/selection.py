"""Multiplexers in the shape that maps best: four inputs and two select bits fill one 6-input LUT."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Mux, Value


def encode(one_hot: Value) -> Value:
    """The position of the bit that is set, or 0 with none."""
    places = range(len(one_hot))
    weights = range((len(one_hot) - 1).bit_length())
    return Cat(Cat(one_hot[place] for place in places if place >> weight & 1).any() for weight in weights)


def pick(index: Value, values: Sequence[Any]) -> Value:
    """The value at `index`. Past the end it is any of them."""
    if len(values) == 1:
        return Value.cast(values[0])
    bit = (len(values) - 1).bit_length() - 1
    return Mux(index[bit], pick(index, values[1 << bit :]), pick(index, values[: 1 << bit]))
