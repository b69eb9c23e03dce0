"""Finding a word's leading one, and shifting without losing track of what falls off."""

from amaranth import Const, Module, Mux, Value

from .records import wire


def leading_one(word: Value) -> Value:
    """The position of the highest set bit of 32, or 0 if there is none.

    The tree is shallow in hardware, and a simulator follows only one of its branches.
    """

    def search(low: int, width: int) -> Value:
        if width == 1:
            return Const(low, 5)
        half = width // 2
        return Mux(word[low + half : low + width].any(), search(low + half, half), search(low, half))

    return search(0, 32)


def shift_right(m: Module, name: str, value: Value, distance: Value) -> tuple[Value, Value]:
    """The shifted value, and whether any one was lost. Long steps come first, so later ones are narrow."""
    lost, distance = Const(0, 1), wire(m, f"{name}_distance", distance)
    for index in reversed(range(len(distance))):
        step = 1 << index
        value = wire(m, f"{name}_before{step}", value)
        lost |= distance[index] & value[:step].any()
        value = Mux(distance[index], value[step:], value)
    return wire(m, name, value), wire(m, f"{name}_lost", lost)
