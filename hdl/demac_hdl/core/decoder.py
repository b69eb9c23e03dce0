"""Instruction decoding."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..layouts import OP_BITS, pack


class Opcode(IntEnum):
    LOAD = 0b0000011
    SCHEDULE = 0b0001011  # custom-0
    FENCE = 0b0001111
    OP_IMMEDIATE = 0b0010011
    AUIPC = 0b0010111
    STORE = 0b0100011
    SCHEDULE_IMMEDIATE = 0b0101011  # custom-1
    OP = 0b0110011
    LUI = 0b0110111
    ATOMIC = 0b1011011  # custom-2
    BRANCH = 0b1100011
    JALR = 0b1100111
    JAL = 0b1101111


class Kind(IntEnum):
    """What an instruction does after decode. Those from LOAD up get their result in the memory stage."""

    ARITHMETIC = 0
    BRANCH = 1
    JUMP = 2
    JUMP_REGISTER = 3
    DIVIDE = 4
    SHIELD = 5
    FAIL = 6
    TASK_POINTER = 7  # not an instruction: dispatch uses it to load a task's argument
    LOAD = 8
    STORE = 9
    ATOMIC = 10
    SCHEDULE = 11
    FENCE = 12
    MULTIPLY = 13
    ALLOCATE = 14
    ILLEGAL = 15


_ALLOCATE = 6  # funct3; 7 is FAIL on registers, and SHIELD on an immediate

INSTRUCTION = data.StructLayout({"opcode": 7, "rd": 5, "funct3": 3, "rs1": 5, "rs2": 5, "funct7": 7})

DECODED = data.StructLayout(
    {
        "kind": 4,
        "rd": 5,  # 0 if nothing is written
        "funct3": 3,
        "alternate": 1,  # subtract, or shift arithmetically
        "op": OP_BITS,
    }
)
"""What travels down the pipeline."""

OPERANDS = data.StructLayout(
    {
        "reads_rs1": 1,  # otherwise the first operand is 0, or the address for `from_pc`
        "reads_rs2": 1,  # otherwise the data is the immediate
        "from_pc": 1,
        "adds_rs2": 1,  # the second operand is rs2
        "adds_immediate": 1,  # or the immediate, or else 0
        "ends_task": 1,
    }
)


class Decoder(wiring.Component):
    """Decodes an instruction, combinationally. `offset` is a branch's or a jump's."""

    def __init__(self) -> None:
        super().__init__(
            {
                "instruction": In(INSTRUCTION),
                "decoded": Out(DECODED),
                "operands": Out(OPERANDS),
                "immediate": Out(32),
                "offset": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fields, word = self.instruction, self.instruction.as_value()
        funct3, funct7 = fields.funct3, fields.funct7

        branch = Cat(Const(0, 1), word[8:12], word[25:31], word[7], word[31]).as_signed()
        jump = Cat(Const(0, 1), word[21:31], word[20], word[12:20], word[31]).as_signed()
        m.d.comb += self.offset.eq(Mux(word[3], jump, branch))
        with m.If(fields.opcode.matches("0-10111")):
            m.d.comb += self.immediate.eq(word[12:] << 12)
        with m.Else():
            low = Mux(fields.opcode == Opcode.STORE, fields.rd, fields.rs2)
            m.d.comb += self.immediate.eq(Cat(low, funct7).as_signed())

        # One assignment for each case keeps the decoder a single table, which simulates fastest.
        def decode(
            kind: Any,
            *,
            legal: Any = 1,
            rd: Any = 0,
            function: Any = funct3,
            alternate: Any = 0,
            op: Any = 0,
            **operands: Any,
        ) -> None:
            values = {
                "kind": Mux(legal, kind, Kind.ILLEGAL),
                "rd": rd,
                "funct3": function,
                "alternate": alternate,
                "op": op,
            }
            m.d.comb += [
                self.decoded.eq(pack(DECODED, **values)),
                self.operands.eq(pack(OPERANDS, **operands)),
            ]

        rd = fields.rd
        on_registers = {"reads_rs1": 1, "reads_rs2": 1, "adds_rs2": 1}
        on_immediate = {"reads_rs1": 1, "adds_immediate": 1}
        with m.Switch(fields.opcode):
            with m.Case(Opcode.OP_IMMEDIATE):
                alternate = (funct3 == 0b101) & (funct7 == 0b0100000)
                legal = (funct3[:2] != 0b01) | (funct7 == 0) | alternate
                decode(Kind.ARITHMETIC, legal=legal, rd=rd, alternate=alternate, **on_immediate)
            with m.Case(Opcode.LOAD):
                legal = (funct3[:2] != 0b11) & (funct3 != 0b110)
                decode(Kind.LOAD, legal=legal, rd=rd, op=Op.LOAD, **on_immediate)
            with m.Case(Opcode.STORE):
                decode(Kind.STORE, legal=funct3 <= 0b010, op=Op.STORE, reads_rs2=1, **on_immediate)
            with m.Case(Opcode.OP):
                alternate = funct3.matches(0b000, 0b101) & (funct7 == 0b0100000)
                kind = Mux(funct7[0], Mux(funct3[2], Kind.DIVIDE, Kind.MULTIPLY), Kind.ARITHMETIC)
                decode(kind, legal=(funct7[1:] == 0) | alternate, rd=rd, alternate=alternate, **on_registers)
            with m.Case(Opcode.BRANCH):
                decode(Kind.BRANCH, legal=funct3[1:] != 0b01, **on_registers)
            with m.Case(Opcode.SCHEDULE, Opcode.SCHEDULE_IMMEDIATE):
                immediate = fields.opcode[5]
                special = Mux(funct3 == _ALLOCATE, Kind.ALLOCATE, Mux(immediate, Kind.SHIELD, Kind.FAIL))
                decode(
                    Mux(funct3 >= _ALLOCATE, special, Kind.SCHEDULE),
                    rd=Mux(funct3 == _ALLOCATE, rd, 0),
                    op=funct3,
                    reads_rs1=1,
                    reads_rs2=~immediate,
                    ends_task=funct3.matches(Op.END, Op.FREE, Op.RETIRE),
                )
            with m.Case(Opcode.LUI, Opcode.AUIPC):
                decode(Kind.ARITHMETIC, rd=rd, function=0, from_pc=~fields.opcode[5], adds_immediate=1)
            with m.Case(Opcode.JAL):
                decode(Kind.JUMP, rd=rd)
            with m.Case(Opcode.JALR):
                decode(Kind.JUMP_REGISTER, legal=funct3 == 0, rd=rd, **on_immediate)
            with m.Case(Opcode.ATOMIC):
                op = funct3[:2] | Op.ADD
                decode(Kind.ATOMIC, legal=~funct3[2], rd=rd, function=0b010, op=op, reads_rs1=1, reads_rs2=1)
            with m.Case(Opcode.FENCE):
                decode(Kind.FENCE, legal=funct3 == 0)
            with m.Default():
                decode(Kind.ILLEGAL)
        return m
