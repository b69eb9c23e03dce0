"""The core's floating-point unit: RISC-V's Zfinx, but for the fused operations and the exception flags."""

from enum import IntEnum
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from . import arithmetic, recurrence
from .binary32 import Float, Rounding
from .ordering import Order, classify, inject_sign
from .records import choose, register
from .rounding import Outline, finish, leftmost, locate


class Function(IntEnum):
    """Bits 31:27 of an OP-FP instruction."""

    ADD = 0b00000
    SUBTRACT = 0b00001
    MULTIPLY = 0b00010
    DIVIDE = 0b00011
    INJECT_SIGN = 0b00100
    EXTREME = 0b00101
    SQUARE_ROOT = 0b01011
    COMPARE = 0b10100
    TO_INTEGER = 0b11000
    FROM_INTEGER = 0b11010
    CLASSIFY = 0b11100


def is_legal(instruction: Value) -> Value:
    """Whether a word whose opcode is OP-FP is one of Zfinx's instructions."""
    funct3, rs2, fmt, function = instruction[12:15], instruction[20:25], instruction[25:27], instruction[27:]
    rounds = funct3.matches(*Rounding)
    return (fmt == 0) & (
        (function.matches(Function.ADD, Function.SUBTRACT, Function.MULTIPLY, Function.DIVIDE) & rounds)
        | ((function == Function.SQUARE_ROOT) & rounds & (rs2 == 0))
        | (function.matches(Function.TO_INTEGER, Function.FROM_INTEGER) & rounds & (rs2[1:] == 0))
        | (function.matches(Function.INJECT_SIGN, Function.COMPARE) & funct3.matches(0, 1, 2))
        | ((function == Function.EXTREME) & funct3.matches(0, 1))
        | ((function == Function.CLASSIFY) & (funct3 == 1) & (rs2 == 0))
    )


class FloatUnit(wiring.Component):
    """Executes one legal OP-FP instruction a cycle, in two register stages that move only while `enable`.

    An operation that is `valid` and `ready` at one enabled edge is on `result` after the next. `result` is
    most of a cycle's logic away from the second stage, and belongs in a register.

    Division and square root are not `ready` until they have been held for about 28 cycles, enabled or not.
    They stay so until `taken`, and are abandoned if `valid` falls. Everything else is always `ready`.
    """

    latency = 2

    def __init__(self) -> None:
        operation = {"function": In(5), "funct3": In(3), "unsigned": In(1), "a": In(32), "b": In(32)}
        handshake = {"valid": In(1), "enable": In(1), "taken": In(1), "ready": Out(1)}
        super().__init__({**operation, **handshake, "result": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.iteration = iteration = recurrence.Iteration()
        a, b, mode = Float(m, "a", self.a), Float(m, "b", self.b), self.funct3
        order = Order(m, a, b)

        # Only legal functions arrive, so a bit or two tells each from the rest.
        function = self.function
        exact, converts, root = function[2], function[4], function[3]
        scales, iterates = function[1] & ~converts, function[1] & function[0]

        added, aligned = arithmetic.add(m, a, b, order, subtract=function[0], mode=mode)
        multiplied, product = arithmetic.multiply(a, b)
        floated, integer = arithmetic.from_integer(self.a, unsigned=self.unsigned)
        fixed, significand = arithmetic.to_integer(a, unsigned=self.unsigned)
        iterated = choose(
            root,
            recurrence.root_outline(a, iteration.room),
            recurrence.quotient_outline(a, b, iteration.room),
        )
        rounded = choose(
            converts,
            choose(function[1], floated, fixed),
            choose(function[1], choose(function[0], iterated, multiplied), added),
        )
        answer = Mux(exact, self._exact_answer(a, b, order), rounded.answer)
        outline = Outline(rounded.sign, rounded.room, rounded.settled | exact, answer, rounded.integer)
        terms = choose(converts, choose(function[1], integer, significand), aligned)

        m.d.comb += [
            iteration.run.eq(self.valid & iterates & ~self.taken),
            iteration.root.eq(root),
            iteration.settled.eq(iterated.settled),
            iteration.a.eq(self.a),
            iteration.b.eq(self.b),
            self.ready.eq(~iterates | iteration.done),
        ]

        occupied = Signal()
        with m.If(self.enable):
            m.d.sync += occupied.eq(self.valid)
        load = self.enable & self.valid
        outline = register(m, "outline", outline, load=load)
        addends = register(m, "addends", terms.addends(), load=load)
        mode, scales = register(m, "mode", mode, load=load), register(m, "scales", scales, load=load)
        # Clearing a flip-flop is free, and spares the next stage a wider multiplexer.
        product = register(m, "product", Mux(function[0], 0, product), load=load)
        quotient = register(m, "quotient", Mux(function[0], iteration.digits, 0), load=load)

        digits = Mux(scales, product | leftmost(quotient), leftmost(addends.total()))
        located = register(m, "located", locate(m, outline, digits, mode), load=self.enable & occupied)
        m.d.comb += self.result.eq(finish(m, located))
        return m

    def _exact_answer(self, a: Float, b: Float, order: Order) -> Value:
        function, funct3 = self.function, self.funct3
        holds = (order.less & ~funct3[1]) | (order.equal & ~funct3[0])
        return Mux(
            function[4],
            Mux(function[3], classify(a), holds),
            Mux(function[0], order.extreme(maximum=funct3[0]), inject_sign(a, b, funct3)),
        )
