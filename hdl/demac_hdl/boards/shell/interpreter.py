"""Carries out the host's commands, each exactly once and in order."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime import wire
from demac_runtime.wire import Op, Verdict

from ...layouts import pack, struct
from .framing import ARRIVED, LEAVING
from .words import ACCESS, WORDS

_COMMAND = data.StructLayout({"order": struct(wire.ORDER), "number": 16, "count": 16, "byte": 2, "word": 30})
assert _COMMAND.size == 8 * wire.COMMAND.size


class Interpreter(wiring.Component):
    """Answers every command. One that comes again is a retry: a read is made again, and a write is not.

    A frame that is shorter than its command says is abandoned when the next one begins. `greeted` shows
    that a host has said `HELLO`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "input": In(stream.Signature(ARRIVED)),
                "damaged": In(1),
                "empty": In(1),
                "output": Out(stream.Signature(LEAVING)),
                "port": Out(WORDS),
                "interrupt": In(1),
                "greeted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        given, output, request = self.input, self.output, self.port.request
        command, word = Signal(_COMMAND), Signal(32)
        expected, bytes_left = Signal(16), Signal(range(wire.COMMAND.size + 1))
        has_damage, is_writing = Signal(), Signal()
        op = command.order.op
        m.d.comb += [
            request.payload.eq(pack(ACCESS, write=is_writing, word=command.word, data=word, mask=0b1111)),
            output.payload.byte.eq(word[:8]),
        ]

        def answer(verdict: Verdict, *, with_words: bool = False) -> None:
            fields = {"verdict": verdict, "interrupt": self.interrupt, "round": command.order.round}
            m.d.sync += [
                word.eq(Cat(pack(struct(wire.ANSWER), **fields), command.number)),
                bytes_left.eq(wire.REPLY.size),
                is_writing.eq(0),
            ]
            if not with_words:
                m.d.sync += command.count.eq(0)
            m.next = "send"

        def advance() -> None:
            m.d.sync += [command.word.eq(command.word + 1), command.count.eq(command.count - 1)]

        with m.FSM():
            with m.State("idle"):
                m.d.sync += bytes_left.eq(wire.COMMAND.size)
                m.d.comb += given.ready.eq(~given.payload.first)
                with m.If(given.valid & given.payload.first):
                    m.next = "command"
                with m.Elif(has_damage & self.empty):
                    m.d.sync += has_damage.eq(0)
                    answer(Verdict.DAMAGED)
            with m.State("command"), m.If(given.valid):
                with m.If(given.payload.first & (bytes_left != wire.COMMAND.size)):
                    m.next = "idle"
                with m.Else():
                    m.d.comb += given.ready.eq(1)
                    m.d.sync += [
                        command.eq(Cat(command.as_value()[8:], given.payload.byte)),
                        bytes_left.eq(bytes_left - 1),
                    ]
                    with m.If(bytes_left == 1):
                        m.next = "judge"
            with m.State("judge"):
                is_due = (command.number == expected) | (op == Op.HELLO)
                is_early = ~(command.number - expected)[15] & ~is_due
                with m.If(~self.greeted & (op != Op.HELLO)):
                    answer(Verdict.STRANGER)
                with m.Elif(is_early):
                    answer(Verdict.EARLY)
                with m.Else():
                    m.d.sync += [expected.eq(Mux(is_due, command.number + 1, expected)), self.greeted.eq(1)]
                    with m.If(op.matches(Op.HELLO, Op.READ)):
                        answer(Verdict.DONE, with_words=True)
                    with m.Elif(is_due & op.matches(Op.WRITE, Op.ZERO)):
                        m.d.sync += [is_writing.eq(1), word.eq(0)]
                        m.next = "next write"
                    with m.Else():
                        answer(Verdict.DONE)
            with m.State("next write"):
                m.d.sync += bytes_left.eq(4)
                with m.If(command.count == 0):
                    answer(Verdict.DONE)
                with m.Elif(op == Op.ZERO):
                    m.next = "write"
                with m.Else():
                    m.next = "gather"
            with m.State("gather"), m.If(given.valid):
                with m.If(given.payload.first):
                    m.next = "idle"
                with m.Else():
                    m.d.comb += given.ready.eq(1)
                    m.d.sync += [word.eq(Cat(word[8:], given.payload.byte)), bytes_left.eq(bytes_left - 1)]
                    with m.If(bytes_left == 1):
                        m.next = "write"
            with m.State("write"):
                m.d.comb += request.valid.eq(1)
                with m.If(request.ready):
                    advance()
                    m.next = "next write"
            with m.State("send"):
                m.d.comb += [
                    output.valid.eq(1),
                    output.payload.last.eq((bytes_left == 1) & (command.count == 0)),
                ]
                with m.If(output.ready):
                    m.d.sync += [word.eq(word[8:]), bytes_left.eq(bytes_left - 1)]
                    with m.If(output.payload.last):
                        m.next = "idle"
                    with m.Elif(bytes_left == 1):
                        m.next = "read"
            with m.State("read"):
                m.d.comb += request.valid.eq(1)
                with m.If(request.ready):
                    advance()
                    m.next = "await"
            with m.State("await"), m.If(self.port.reply.valid):
                m.d.sync += [word.eq(self.port.reply.payload), bytes_left.eq(4)]
                m.next = "send"
        with m.If(self.damaged):
            m.d.sync += has_damage.eq(1)
        return m
