"""The decoder against the manual's tables, with and without its optional instructions."""

import random
from itertools import product

import cocotb
from cocotb.triggers import Timer

from demac_hdl.core.decoder import DECODED
from demac_runtime.fpga.records import Op
from tests.hdl.core import isa
from tests.hdl.ports import EFFORT, Ports

VARIANTS = {"decoder": {}, "plain_decoder": {"floating": False, "scheduled": False}}
WRITING = (
    "arithmetic",
    "jump",
    "jump_register",
    "allocate",
    "multiply",
    "divide",
    "floating",
    "load",
    "atomic",
)
LATE = WRITING[4:]


def words():
    """Every `funct7` where it can matter, and a few of them elsewhere."""
    for opcode, funct3 in product(range(128), range(8)):
        is_picky = opcode in (isa.OP, isa.OP_IMMEDIATE, isa.OP_FP)
        for funct7 in range(128) if is_picky else random.sample(range(128), 6 if opcode % 4 == 3 else 1):
            has_functions = opcode == isa.OP_FP and funct7 in isa.FLOATING
            for rs2 in (0, 1, 2, 4, 8, 16) if has_functions else [random.randrange(32)]:
                yield isa.r_type(opcode, funct3, random.randrange(32), random.randrange(32), rs2, funct7)


def check_operands(ports, word):
    opcode, funct3, rd, rs1, rs2, _ = isa.fields(word)
    if opcode == isa.BRANCH:
        assert isa.branch(funct3, rs1, rs2, ports["offset"]) == word
    if opcode == isa.JAL:
        assert isa.jal(rd, ports["offset"]) == word
    if opcode in (isa.BRANCH, isa.JAL):
        assert isa.signed(ports["offset"]) == isa.signed(
            ports["offset"] & -2, 13 if opcode == isa.BRANCH else 21
        )
    immediate = {
        **dict.fromkeys((isa.LOAD, isa.OP_IMMEDIATE, isa.JALR), isa.signed(word >> 20, 12)),
        **dict.fromkeys((isa.STORE, isa.SCHEDULE, isa.SERVICE), isa.store_offset(word)),
        **dict.fromkeys((isa.LUI, isa.AUIPC), word & -4096),
        isa.ATOMIC: 0,
    }.get(opcode)
    if immediate is not None:
        assert (ports["from_rs2"], ports["immediate"]) == (0, immediate & isa.WORD)
        assert ports["from_rs1"] == (opcode not in (isa.LUI, isa.AUIPC))
        assert ports["from_rs1"] or ports["from_pc"] == (opcode == isa.AUIPC)
    if opcode in (isa.OP, isa.OP_FP, isa.BRANCH):
        assert ports["from_rs1"] and ports["from_rs2"]


def check(ports, word, kind):
    decoded, (opcode, funct3, rd, *_) = ports.read("decoded", DECODED), isa.fields(word)
    assert decoded.illegal == (kind is None), f"{word:#010x}"
    if kind is None:
        return
    assert [name for name, is_set in decoded.kind.items() if is_set] == [kind], f"{word:#010x}"
    assert ports["fused"] == (opcode in isa.FUSED)
    rd = isa.TP if opcode in isa.FUSED else rd
    assert decoded.writes == (kind in WRITING and rd != 0) and (not decoded.writes or decoded.rd == rd)
    assert decoded.late == (kind in LATE)
    assert decoded.ends_task == (kind == "schedule" and funct3 >= Op.END)
    ops = {
        "load": Op.LOAD,
        "store": Op.STORE,
        "schedule": funct3,
        "atomic": Op.ADD + funct3,
        "floating": word >> 27,
    }
    assert decoded.op == ops.get(kind, decoded.op)
    check_operands(ports, word)


@cocotb.test()
async def knows_exactly_the_legal_instructions(dut):
    decoders = [(Ports(dut, name), options) for name, options in VARIANTS.items()]
    for word in (word for _ in range(EFFORT) for word in words()):
        for ports, _ in decoders:
            ports["instruction"] = word
        await Timer(1, "ns")
        for ports, options in decoders:
            check(ports, word, isa.kind(word, **options))
