"""The registers between the core's stages."""

from amaranth import Shape, Signal

from demac_runtime.fpga.addresses import CODE_BITS

from ..layouts import FAULT_BITS, OP_BITS
from .decoder import DECODED


class Stage:
    """A stage after decode. It `writes` its `result` to `rd`, and `is_late` if that is not known yet."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.flags: list[Signal] = []
        self.valid = self.flag("valid")
        self.pc = self.register("pc", CODE_BITS)
        self.result = self.register("result", 32)
        self.rd, self.writes, self.is_late = self.register("rd", 5), self.flag("writes"), self.flag("is_late")
        self.advances = Signal(name=f"{name}_advances")

    def register(self, name: str, shape: Shape) -> Signal:
        return Signal(shape, name=f"{self._name}_{name}", reset_less=True)

    def flag(self, name: str) -> Signal:
        """A bit that is cleared when a task is abandoned."""
        self.flags.append(Signal(name=f"{self._name}_{name}"))
        return self.flags[-1]


class Execute(Stage):
    """`a` and `b` are the operands, `data` is what a store stores, and `target` is where a branch goes."""

    def __init__(self) -> None:
        super().__init__("execute")
        self.decoded = self.register("decoded", DECODED)
        self.a, self.b, self.data, self.sum = (self.register(name, 32) for name in ("a", "b", "data", "sum"))
        self.target = self.register("target", CODE_BITS)
        self.redirects = Signal(name="execute_redirects")


class Memory(Stage):
    """`value` is the execute stage's result. `size` is a load's `funct3`, and otherwise that of a word."""

    def __init__(self) -> None:
        super().__init__("memory")
        self.address, self.data, self.value = (
            self.register(name, 32) for name in ("address", "data", "value")
        )
        self.op, self.size = self.register("op", OP_BITS), self.register("size", 3)
        self.mask, self.cause = self.register("mask", 4), Signal(FAULT_BITS, name="memory_cause")
        self.own_load, self.multiplies, self.divides, self.floating = (
            self.flag(name) for name in ("own_load", "multiplies", "divides", "floating")
        )
        self.orders, self.shields, self.notes = (self.flag(name) for name in ("orders", "shields", "notes"))


class Retire(Stage):
    """It is `stalled` while it `misses` the cache, waits for an answer, or has `halted` for a `cause`."""

    def __init__(self) -> None:
        super().__init__("retire")
        self.address, self.value = self.register("address", 32), self.register("value", 32)
        self.size, self.allocates = self.register("size", 3), self.flag("allocates")
        self.stalled, self.misses, self.halted = (
            self.flag("stalled"),
            self.flag("misses"),
            self.flag("halted"),
        )
        self.cause = Signal(FAULT_BITS, name="retire_cause")
