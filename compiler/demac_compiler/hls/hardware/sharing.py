"""The operators and memory ports that a datapath's pipelines take turns on."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value

from demac_hdl.accelerators.arithmetic import Divider, Multiplier

from ..graph import Node
from ..kernel import Memory
from ..timing import FLOATING, Resource
from .logic import fit


def one_of(choices: list[tuple[Value, Value]]) -> Value:
    """The value whose condition holds. If none does, it is any."""
    if len(choices) == 1:
        return choices[0][1]
    return _either([Mux(condition, value, 0) for condition, value in choices])


def _either(values: list[Value]) -> Value:
    """A balanced tree, since Amaranth walks expressions by recursion."""
    half = len(values) // 2
    return _either(values[:half]) | _either(values[half:]) if half else values[0]


class Shared:
    """`blocks` has the hardware of each memory. Operators go into `m`, and move with `advance`."""

    def __init__(self, m: Module, blocks: dict[Memory, Any], advance: Value) -> None:
        self._m, self._blocks, self._advance = m, blocks, advance
        self._units: dict[tuple[Resource, int], Any] = {}
        self._inputs: dict[tuple[tuple[Resource, int], str], list[tuple[Value, Value]]] = {}

    def use(self, binding: tuple[Resource, int], node: Node, now: Value, args: list[Value]) -> Value | None:
        """Gives a node's operands to its unit in the cycles that are `now`. Gives the unit's output."""
        if binding not in self._units:
            self._units[binding] = self._make(*binding)
        unit = self._units[binding]
        if node.op in ("load", "store"):
            given = {"enable": now & args[0], "address": args[1], "length": Const(node.info.length)}
            if node.op == "store":
                given |= {"data": args[2], "mask": Const((1 << node.info.length) - 1 & ~node.info.holes)}
        elif node.op == "mul":
            narrow, wide = (args[index] for index in sorted((0, 1), key=lambda i: node.args[i].signed_bits))
            given = {"a": fit(narrow, len(unit.a), sign=True), "b": fit(wide, len(unit.b), sign=True)}
        else:
            given = dict(zip(("a", "unsigned" if node.op in ("itof", "ftoi") else "b"), args, strict=False))
        for name, value in given.items():
            self._inputs.setdefault((binding, name), []).append((now, value))
        if node.op == "store":
            return None
        return (unit.data if node.op == "load" else unit.result)[: node.width]

    def connect(self) -> None:
        for (binding, name), choices in self._inputs.items():
            value = Cat(value for _, value in choices).any() if name == "enable" else one_of(choices)
            self._m.d.comb += getattr(self._units[binding], name).eq(value)

    def _make(self, resource: Resource, number: int) -> Any:
        if resource.memory:
            block = self._blocks[resource.memory]
            return block.write if resource.op == "store" else block.reads[number]
        kind: Any = {"mul": Multiplier, "divide": Divider, **FLOATING}[resource.op]
        unit = self._m.submodules[f"{resource.op}_{len(self._units)}"] = kind(*resource.widths)
        self._m.d.comb += unit.enable.eq(self._advance)
        return unit
