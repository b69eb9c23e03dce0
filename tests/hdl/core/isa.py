"""The core's instructions, from the RISC-V manual's tables and the firmware's use of the custom opcodes."""

LOAD, SCHEDULE, FENCE, OP_IMMEDIATE, AUIPC, STORE, SERVICE = 0x03, 0x0B, 0x0F, 0x13, 0x17, 0x23, 0x2B
OP, LUI, OP_FP, ATOMIC, BRANCH, JALR, JAL = 0x33, 0x37, 0x53, 0x5B, 0x63, 0x67, 0x6F
FUSED = (0x43, 0x47, 0x4B, 0x4F)
ALLOCATE, FAIL, SHIELD, NOTE = range(4)
SP, TP, A0 = 2, 4, 10
NOP, WORD = 0x13, 0xFFFF_FFFF

ROUNDINGS = (0, 1, 2, 3, 4, 7)
FLOATING = {
    **dict.fromkeys((0x00, 0x04, 0x08, 0x0C), (ROUNDINGS, None)),
    **dict.fromkeys((0x10, 0x50), ((0, 1, 2), None)),
    **dict.fromkeys((0x60, 0x68), (ROUNDINGS, (0, 1))),
    0x14: ((0, 1), None),
    0x2C: (ROUNDINGS, (0,)),
    0x70: ((1,), (0,)),
}
"""For each `funct7`, its values of `funct3`, and those of `rs2` where that is not a register."""

INTEGER_RESULTS = (0x50, 0x60, 0x70)


def r_type(opcode, funct3, rd, rs1, rs2, funct7=0):
    return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode


def i_type(opcode, funct3, rd, rs1, immediate):
    return r_type(opcode, funct3, rd, rs1, immediate & 31, immediate >> 5 & 127)


def s_type(opcode, funct3, rs1, rs2, immediate=0):
    return r_type(opcode, funct3, immediate & 31, rs1, rs2, immediate >> 5 & 127)


def u_type(opcode, rd, upper):
    return upper & 0xFFFF_F000 | rd << 7 | opcode


def branch(funct3, rs1, rs2, offset):
    return s_type(BRANCH, funct3, rs1, rs2, offset & 0x7FE | offset >> 11 & 1 | offset >> 1 & 0x800)


def jal(rd, offset):
    upper = offset & 0xFF000 | (offset >> 11 & 1) << 20 | (offset & 0x7FE) << 20 | (offset >> 20 & 1) << 31
    return u_type(JAL, rd, upper)


def addi(rd, rs1, immediate):
    return i_type(OP_IMMEDIATE, 0, rd, rs1, immediate)


def lw(rd, base, offset=0):
    return i_type(LOAD, 2, rd, base, offset)


def sw(source, base, offset=0):
    return s_type(STORE, 2, base, source, offset)


def li(rd, value):
    return [u_type(LUI, rd, value + 0x800), addi(rd, rd, value)]


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def fields(word):
    """`opcode`, `funct3`, `rd`, `rs1`, `rs2` and `funct7`."""
    return word & 127, word >> 12 & 7, word >> 7 & 31, word >> 15 & 31, word >> 20 & 31, word >> 25


def store_offset(word):
    return signed(word >> 25 << 5 | word >> 7 & 31, 12)


def kind(word, *, floating=True, scheduled=True):
    """What the decoder calls an instruction, or None if it is illegal."""
    opcode, funct3, _, _, rs2, funct7 = fields(word)
    if opcode == OP and funct7 == 1:
        return "multiply" if funct3 < 4 else "divide"
    if opcode == OP or (opcode == OP_IMMEDIATE and funct3 in (1, 5)):
        return "arithmetic" if funct7 == 0 or (funct7 == 0x20 and funct3 in (0, 5)) else None
    if opcode == OP_FP and floating:
        modes, sources = FLOATING.get(funct7, ((), None))
        return "floating" if funct3 in modes and (sources is None or rs2 in sources) else None
    if opcode in FUSED and floating:
        return "jump" if funct7 % 4 == 0 else None
    if opcode == SERVICE:
        services = {FAIL: "fail", SHIELD: "shield"} | (
            {ALLOCATE: "allocate"} if scheduled else {NOTE: "note"}
        )
        return services.get(funct3)
    name, functions = {
        **dict.fromkeys((OP_IMMEDIATE, LUI, AUIPC), ("arithmetic", range(8))),
        LOAD: ("load", (0, 1, 2, 4, 5)),
        STORE: ("store", (0, 1, 2)),
        BRANCH: ("branch", (0, 1, 4, 5, 6, 7)),
        JAL: ("jump", range(8)),
        JALR: ("jump_register", (0,)),
        FENCE: ("fence", (0,)),
        ATOMIC: ("atomic", range(4)),
        SCHEDULE: ("schedule", range(7) if scheduled else ()),
    }.get(opcode, (None, ()))
    return name if funct3 in functions else None
