"""Single-precision operators for accelerators: fixed pipelines that take new operands every cycle."""

from typing import Any, ClassVar

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from . import arithmetic, recurrence
from .binary32 import Float, Rounding
from .ordering import Order
from .records import Record, register, wire
from .rounding import Outline, as_room, finish, locate
from .shifts import leading_one


class Operator(wiring.Component):
    """A pipeline that moves on the edges where `enable` is 1, and otherwise holds.

    The inputs at one such edge give the registered `result` after `latency` of them, that one included.
    Nothing says whether a stage is in use, and nothing is reset: the user keeps count. Results are IEEE
    754's, with subnormals, and every NaN that comes out is the canonical one.
    """

    latency: ClassVar[int]

    def __init__(self, **members: wiring.Member) -> None:
        super().__init__({"enable": In(1), "a": In(32), **members, "result": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += self.result.eq(self._next(m, "last", self._compute(m)))
        return m

    def _next(self, m: Module, name: str, source: Record) -> Record:
        """`source` in the next stage."""
        return register(m, name, source, load=self.enable)

    def _compute(self, m: Module) -> Value:
        """Adds every register but the last, and gives the value for that one."""
        raise NotImplementedError


class _Rounded(Operator):
    def __init__(self, rounding: Rounding, **members: wiring.Member) -> None:
        self._mode = Const(Rounding(rounding), 3)
        super().__init__(**members)

    def _round(self, m: Module, outline: Outline, digits: Value) -> Value:
        return finish(m, self._next(m, "located", locate(m, outline, digits, self._mode)))

    def _round_sum(self, m: Module, outline: Outline, terms: arithmetic.Terms) -> Value:
        return self._round(
            m, self._next(m, "outline", outline), self._next(m, "addends", terms.addends()).total()
        )

    def _round_recurrence(self, m: Module, outline: Outline, operand: Value, divisor: Value | None) -> Value:
        """Unrolls the recurrence into 13 stages of two steps. Without a divisor it finds a root."""
        progress = recurrence.Progress(Const(0, 0), recurrence.on_scale(operand))
        for count, place in enumerate(reversed(range(recurrence.STEPS - (divisor is None)))):
            if count % 2 == 0:
                outline = self._next(m, f"outline{place}", outline)
                progress = self._next(m, f"progress{place}", progress)
                divisor = None if divisor is None else self._next(m, f"divisor{place}", divisor)
            if divisor is None:
                progress = progress.step(m, Cat(1, 0, progress.found).shift_left(place))
            else:
                progress = progress.step(m, recurrence.on_scale(divisor))
        return self._round(m, self._next(m, "outline", outline), self._next(m, "digits", progress.digits()))


class Adder(_Rounded):
    """`a + b`, or `a - b` if `subtract`. It moves while `enable`, takes 3 cycles, and gives one a cycle."""

    latency = 3

    def __init__(self, *, rounding: Rounding = Rounding.NEAREST_EVEN) -> None:
        super().__init__(rounding, b=In(32), subtract=In(1))

    def _compute(self, m: Module) -> Value:
        a, b = Float(m, "a", self.a), Float(m, "b", self.b)
        return self._round_sum(
            m, *arithmetic.add(m, a, b, Order(m, a, b), subtract=self.subtract, mode=self._mode)
        )


class Multiplier(_Rounded):
    """`a * b`. It moves while `enable`, takes 3 cycles, and gives one a cycle."""

    latency = 3

    def __init__(self, *, rounding: Rounding = Rounding.NEAREST_EVEN) -> None:
        super().__init__(rounding, b=In(32))

    def _compute(self, m: Module) -> Value:
        outline, product = arithmetic.multiply(Float(m, "a", self.a), Float(m, "b", self.b))
        return self._round(m, self._next(m, "outline", outline), self._next(m, "product", product))


class Divider(_Rounded):
    """`a / b`. It moves while `enable`, takes 16 cycles, and gives one a cycle."""

    latency = 16

    def __init__(self, *, rounding: Rounding = Rounding.NEAREST_EVEN) -> None:
        super().__init__(rounding, b=In(32))

    def _compute(self, m: Module) -> Value:
        a, b = Float(m, "a", self.a), Float(m, "b", self.b)
        (dividend, a_exponent), (divisor, b_exponent) = _normalised(m, a), _normalised(m, b)
        outline = recurrence.quotient_outline(a, b, recurrence.quotient_room(a_exponent, b_exponent))
        return self._round_recurrence(m, outline, dividend, divisor)


class SquareRoot(_Rounded):
    """The root of `a`. It moves while `enable`, takes 16 cycles, and gives one a cycle."""

    latency = 16

    def __init__(self, *, rounding: Rounding = Rounding.NEAREST_EVEN) -> None:
        super().__init__(rounding)

    def _compute(self, m: Module) -> Value:
        a = Float(m, "a", self.a)
        significand, exponent = _normalised(m, a)
        radicand = Mux(exponent[0], significand, significand.shift_left(1))
        outline = recurrence.root_outline(a, recurrence.root_room(exponent))
        return self._round_recurrence(m, outline, radicand, None)


class FromInteger(_Rounded):
    """The integer `a` as a float. It moves while `enable`, takes 3 cycles, and gives one a cycle."""

    latency = 3

    def __init__(self, *, rounding: Rounding = Rounding.NEAREST_EVEN) -> None:
        super().__init__(rounding, unsigned=In(1))

    def _compute(self, m: Module) -> Value:
        return self._round_sum(m, *arithmetic.from_integer(self.a, unsigned=self.unsigned))


class ToInteger(_Rounded):
    """`a` as an integer. It moves while `enable`, takes 2 cycles, and gives one a cycle.

    By default it truncates, as C does. It saturates, and NaN gives the largest integer.
    """

    latency = 2

    def __init__(self, *, rounding: Rounding = Rounding.TOWARD_ZERO) -> None:
        super().__init__(rounding, unsigned=In(1))

    def _compute(self, m: Module) -> Value:
        outline, terms = arithmetic.to_integer(Float(m, "a", self.a), unsigned=self.unsigned)
        return self._round(m, outline, terms.smaller)


class Comparator(Operator):
    """Compares `a` with `b`. It moves while `enable`, takes 1 cycle, and gives one a cycle.

    `result` is the minimum, or the maximum if `maximum`: a NaN loses to any number, and -0 is less than +0.
    `less`, `equal` and `unordered` come with it, and are IEEE 754's, for which -0 equals +0.
    """

    latency = 1

    def __init__(self) -> None:
        super().__init__(b=In(32), maximum=In(1), less=Out(1), equal=Out(1), unordered=Out(1))

    def _compute(self, m: Module) -> Value:
        order = Order(m, Float(m, "a", self.a), Float(m, "b", self.b))
        flags = self._next(m, "flags", Cat(order.less, order.equal, order.unordered))
        m.d.comb += Cat(self.less, self.equal, self.unordered).eq(flags)
        return order.extreme(maximum=self.maximum)


def _normalised(m: Module, number: Float) -> tuple[Value, Value]:
    """A significand that starts with a one, and its exponent."""
    zeros = wire(m, "zeros", ~leading_one(wire(m, "padded", number.significand.shift_left(8))))
    return (number.significand << zeros)[:24], as_room(number.exponent - zeros)
