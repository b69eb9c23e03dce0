"""Wires, registers and multiplexers for values, and for dataclasses of them.

Unlike a `data.Struct`, such a record is never packed: a simulator keeps each field in a machine word, and
a field that is constant in one operator costs that operator nothing.
"""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from amaranth import Const, Module, Mux, Signal, Value

Record = TypeVar("Record")


def wire(m: Module, name: str, value: Value) -> Value:
    """Names a value. Amaranth emits a bare expression anew for each use, which a chain makes exponential."""
    named = Signal(value.shape(), name=name)
    m.d.comb += named.eq(value)
    return named


def register(m: Module, name: str, source: Record, *, load: Value) -> Record:
    """A value or a record, as it was at the last edge with `load`. It has no reset."""
    with m.If(load):
        return _register(m, name, source)


def choose(condition: Value, chosen: Record, other: Record) -> Record:
    """`Mux` for records."""
    return _choose(condition, chosen, other)


def _register(m: Module, name: str, source: Any) -> Any:
    if isinstance(source, Const):
        return source
    if isinstance(source, Value):
        held = Signal(source.shape(), name=name, reset_less=True)
        m.d.sync += held.eq(source)
        return held
    return replace(
        source, **{key: _register(m, f"{name}_{key}", getattr(source, key)) for key in _keys(source)}
    )


def _choose(condition: Value, chosen: Any, other: Any) -> Any:
    if not is_dataclass(type(chosen)):
        return chosen if chosen is other else Mux(condition, chosen, other)
    return replace(
        chosen,
        **{key: _choose(condition, getattr(chosen, key), getattr(other, key)) for key in _keys(chosen)},
    )


def _keys(record: Any) -> list[str]:
    return [field.name for field in fields(record)]
