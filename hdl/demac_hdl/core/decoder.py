"""Instruction decoding."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..config import Config
from ..floating.unit import is_legal
from ..layouts import OP_BITS, pack


class Opcode(IntEnum):
    """SCHEDULE and SERVICE have the format of a store, except that ALLOCATE has an `rd` and no operands."""

    LOAD = 0b0000011
    SCHEDULE = 0b0001011  # custom-0
    FENCE = 0b0001111
    OP_IMMEDIATE = 0b0010011
    AUIPC = 0b0010111
    STORE = 0b0100011
    SERVICE = 0b0101011  # custom-1
    OP = 0b0110011
    LUI = 0b0110111
    OP_FP = 0b1010011
    ATOMIC = 0b1011011  # custom-2
    BRANCH = 0b1100011
    JALR = 0b1100111
    JAL = 0b1101111


class Service(IntEnum):
    """The `funct3` of custom-1."""

    ALLOCATE = 0
    FAIL = 1
    SHIELD = 2
    NOTE = 3


_FUSED = "100--11"
_TP = 4

INSTRUCTION = data.StructLayout({"opcode": 7, "rd": 5, "funct3": 3, "rs1": 5, "rs2": 5, "funct7": 7})

KIND = data.StructLayout(
    dict.fromkeys(
        (
            *("arithmetic", "branch", "jump", "jump_register", "multiply", "divide", "floating"),
            *("load", "store", "atomic", "fence", "schedule", "allocate", "fail", "shield", "note"),
            "task_pointer",  # not an instruction: the start of a task uses it to load the argument
        ),
        1,
    )
)
"""One bit is set, unless the opcode is unknown."""

DECODED = data.StructLayout(
    {
        "kind": KIND,
        "illegal": 1,
        "rd": 5,
        "writes": 1,  # to `rd`, which is not x0
        "late": 1,  # the result is not known in the execute stage
        "funct3": 3,
        "alternate": 1,  # subtract, shift arithmetically, or convert an unsigned integer
        "op": OP_BITS,  # an `Op`, or the floating-point function
        "ends_task": 1,
    }
)
"""What the execute stage needs."""


class Decoder(wiring.Component):
    """Decodes an instruction, combinationally. `offset` is a branch's or a jump's.

    The first operand is `rs1`, or else the address (`from_pc`) or zero. The second is `rs2` or `immediate`. A
    `fused` multiply-add is a jump to the firmware, with its link in `tp`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        flags = dict.fromkeys(("from_rs1", "from_pc", "from_rs2", "fused"), Out(1))
        super().__init__(
            {
                "instruction": In(INSTRUCTION),
                "decoded": Out(DECODED),
                "immediate": Out(32),
                "offset": Out(32),
                **flags,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fields, word = self.instruction, self.instruction.as_value()
        opcode, funct3, funct7 = fields.opcode, fields.funct3, fields.funct7

        # These are on the longest paths, so they look only at the bits that tell legal instructions apart.
        def among(*patterns: str) -> Value:
            return opcode[2:].matches(*patterns)

        branch = Cat(Const(0, 1), word[8:12], word[25:31], word[7], word[31]).as_signed()
        jump = Cat(Const(0, 1), word[21:31], word[20], word[12:20], word[31]).as_signed()
        m.d.comb += [
            self.offset.eq(Mux(word[3], jump, branch)),
            self.from_rs1.eq(~among("--1-1")),
            self.from_pc.eq(among("-01-1")),
            self.from_rs2.eq(among("01100", "1--00")),
            self.fused.eq(opcode.matches(_FUSED) & self._config.floating),
        ]
        with m.If(among("--1-1")):
            m.d.comb += self.immediate.eq(word[12:] << 12)
        with m.Elif(~among("1-11-")):
            low = Mux(among("010-0", "00010"), fields.rd, fields.rs2)
            m.d.comb += self.immediate.eq(Cat(low, funct7).as_signed())

        # One assignment for each case keeps the decoder a single table, which simulates fastest.
        def decode(kind: dict[str, Any], *, legal: Any = 1, writes: Any = 0, **others: Any) -> None:
            rd = others.pop("rd", fields.rd)
            values = {"rd": rd, "writes": writes & (rd != 0), "funct3": funct3, **others}
            m.d.comb += self.decoded.eq(
                pack(DECODED, kind=pack(KIND, **kind), illegal=~Value.cast(legal), **values)
            )

        with m.Switch(opcode):
            with m.Case(Opcode.OP_IMMEDIATE):
                alternate = (funct3 == 0b101) & funct7[5]
                legal = (funct3[:2] != 0b01) | (funct7 == 0) | (alternate & (funct7 == 0b0100000))
                decode({"arithmetic": 1}, legal=legal, writes=1, alternate=alternate)
            with m.Case(Opcode.LOAD):
                legal = (funct3[:2] != 0b11) & (funct3 != 0b110)
                decode({"load": 1}, legal=legal, writes=1, late=1, op=Op.LOAD)
            with m.Case(Opcode.STORE):
                decode({"store": 1}, legal=funct3 <= 0b010, op=Op.STORE)
            with m.Case(Opcode.OP):
                legal = (funct7[1:] == 0) | (funct3.matches(0b000, 0b101) & (funct7 == 0b0100000))
                kind = {"arithmetic": ~funct7[0], "multiply": funct7[0] & ~funct3[2]}
                kind["divide"] = funct7[0] & funct3[2]
                decode(kind, legal=legal, writes=1, late=funct7[0], alternate=funct7[5])
            with m.Case(Opcode.BRANCH):
                decode({"branch": 1}, legal=funct3[1:] != 0b01)
            if self._config.scheduled:
                with m.Case(Opcode.SCHEDULE):
                    decode({"schedule": 1}, legal=funct3 <= Op.RETIRE, op=funct3, ends_task=funct3[2])
            with m.Case(Opcode.SERVICE):
                absent = {Service.NOTE if self._config.scheduled else Service.ALLOCATE}
                absent -= {Service.NOTE} if self._config.links else set()  # it traces what crosses them
                kind = {each.name.lower(): funct3 == each for each in Service if each not in absent}
                legal = Cat(kind.values()).any()
                decode(kind, legal=legal, writes=funct3 == Service.ALLOCATE, op=Op.ALLOCATE)
            with m.Case(Opcode.LUI, Opcode.AUIPC):
                decode({"arithmetic": 1}, writes=1, funct3=0)
            with m.Case(Opcode.JAL):
                decode({"jump": 1}, writes=1)
            with m.Case(Opcode.JALR):
                decode({"jump_register": 1}, legal=funct3 == 0, writes=1)
            if self._config.floating:
                with m.Case(Opcode.OP_FP):
                    function = {"op": funct7[2:], "alternate": fields.rs2[0]}
                    decode({"floating": 1}, legal=is_legal(word), writes=1, late=1, **function)
                with m.Case(_FUSED):
                    decode({"jump": 1}, legal=funct7[:2] == 0, writes=1, rd=Const(_TP))
            with m.Case(Opcode.ATOMIC):
                decode(
                    {"atomic": 1}, legal=~funct3[2], writes=1, late=1, funct3=0b010, op=funct3[:2] | Op.ADD
                )
            with m.Case(Opcode.FENCE):
                decode({"fence": 1}, legal=funct3 == 0)
            with m.Default():
                decode({}, legal=0)
        return m
