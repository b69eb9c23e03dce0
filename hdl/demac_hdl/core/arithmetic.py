"""The combinational arithmetic of the execute and memory stages."""

from amaranth import Cat, Mux, Value


def less_than(a: Value, b: Value, *, unsigned: Value) -> Value:
    return Mux(a[31] == b[31], a < b, Mux(unsigned, b[31], a[31]))


def compute(funct3: Value, alternate: Value, a: Value, b: Value, total: Value) -> Value:
    """An OP or OP-IMM instruction. `total` is the sum or difference, which addresses share."""
    right = (Cat(a, alternate & a[31]).as_signed() >> b[:5])[:32]
    left = (a << b[:5])[:32]
    low = Mux(funct3[1], less_than(a, b, unsigned=funct3[0]), Mux(funct3[0], left, total))
    high = Mux(funct3[1], Mux(funct3[0], a & b, a | b), Mux(funct3[0], right, a ^ b))
    return Mux(funct3[2], high, low)


def branch_taken(funct3: Value, a: Value, b: Value) -> Value:
    return Mux(funct3[2], less_than(a, b, unsigned=funct3[1]), a == b) ^ funct3[0]


def store_mask(funct3: Value, address: Value) -> Value:
    return Mux(funct3[1], 0b1111, (Mux(funct3[0], 0b11, 0b01) << address[:2])[:4])


def store_lanes(funct3: Value, value: Value) -> Value:
    return Mux(funct3[1], value, Mux(funct3[0], value[:16].replicate(2), value[:8].replicate(4)))


def is_misaligned(funct3: Value, address: Value) -> Value:
    return (funct3[1] & address[1]) | (funct3[:2].any() & address[0])


def loaded(funct3: Value, address: Value, word: Value) -> Value:
    half = Mux(address[1], word[16:], word[:16])
    byte = Mux(address[0], half[8:], half[:8])
    narrow = Mux(
        funct3[0], Cat(half, ~funct3[2] & half[15]).as_signed(), Cat(byte, ~funct3[2] & byte[7]).as_signed()
    )
    return Mux(funct3[1], word.as_signed(), narrow)[:32]
