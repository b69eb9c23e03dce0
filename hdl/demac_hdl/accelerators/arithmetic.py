"""Integer operators of any width, as fixed pipelines that take new operands every cycle."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

_PIECE = 17
"""What fits a signed input of a DSP block without its sign."""


class _Operator(wiring.Component):
    def _next(self, m: Module, name: str, value: Value) -> Signal:
        held = Signal(value.shape(), name=name, reset_less=True)
        with m.If(self.enable):
            m.d.sync += held.eq(value)
        return held


class Multiplier(_Operator):
    """The low `width` bits of a signed product. It moves while `enable`, and takes 1 cycle, or 2 if wide."""

    def __init__(self, a_width: int, b_width: int, width: int) -> None:
        self.latency = self.latency_of(a_width, b_width, width)
        super().__init__(
            {"enable": In(1), "a": In(signed(a_width)), "b": In(signed(b_width)), "result": Out(width)}
        )

    @staticmethod
    def latency_of(a_width: int, b_width: int, width: int) -> int:
        return 1 if width <= 32 or b_width <= _PIECE + 1 else 2

    @staticmethod
    def pieces(a_width: int, b_width: int, width: int) -> list[tuple[int, int]]:
        """Where the operands' pieces start, for each product of two that reaches the result."""
        starts = [range(0, max(1, bits - 1), _PIECE) for bits in (a_width, b_width)]
        return [(a, b) for a in starts[0] for b in starts[1] if a + b < width]

    def elaborate(self, platform: Any) -> Module:
        m, width = Module(), len(self.result)

        def piece(operand: Value, start: int) -> Value:
            is_top = start + _PIECE + 1 >= len(operand)
            return operand[start:].as_signed() if is_top else operand[start : start + _PIECE]

        terms = []
        for a, b in self.pieces(len(self.a), len(self.b), width):
            product = piece(self.a, a) * piece(self.b, b)
            terms.append(
                (self._next(m, f"part_{a}_{b}", product) if self.latency > 1 else product).shift_left(a + b)
            )
        while len(terms) > 1:
            terms = [*terms[2:], terms[0] + terms[1]]
        total = Signal(width)
        m.d.comb += [total.eq(terms[0]), self.result.eq(self._next(m, "product", total))]
        return m


class Divider(_Operator):
    """The unsigned quotient of `a` by `b`, with the remainder above it, in `width` bits together.

    It moves while `enable`, and finds `steps` bits of the quotient in each cycle.
    """

    def __init__(self, width: int, b_width: int, steps: int) -> None:
        self._steps, self.latency = steps, self.latency_of(width, b_width, steps)
        super().__init__({"enable": In(1), "a": In(width - b_width), "b": In(b_width), "result": Out(width)})

    @staticmethod
    def latency_of(width: int, b_width: int, steps: int) -> int:
        return -(-(width - b_width) // steps)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        digits, divisor, rest = self.a, self.b, Const(0, 0)  # the quotient shifts in as the dividend leaves
        for step in range(1, len(self.a) + 1):
            trial = Cat(digits[-1], rest)
            difference = Signal(len(trial) + 1, name=f"difference_{step}")
            m.d.comb += difference.eq(trial - divisor[: len(trial)])
            fits = ~difference[-1] & ~divisor[len(trial) :].any()
            digits, rest = Cat(fits, digits[:-1]), Signal(min(len(trial), len(self.b)), name=f"rest_{step}")
            m.d.comb += rest.eq(Mux(fits, difference, trial))
            if step % self._steps == 0 or step == len(self.a):
                named = {"digits": digits, "divisor": divisor, "kept": rest}
                digits, divisor, rest = (
                    self._next(m, f"{name}_{step}", each) for name, each in named.items()
                )
        m.d.comb += self.result.eq(Cat(digits, rest))
        return m
