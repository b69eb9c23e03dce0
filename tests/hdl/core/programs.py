"""Random programs in which most instructions depend on the last few."""

import random

from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, Op
from tests.hdl.core import isa, space
from tests.hdl.core.isa import A0, SP, TP, addi, i_type, li, lw, r_type, s_type, sw
from tests.hdl.harness import chance

EDGES = (
    0,
    1,
    2,
    31,
    0x7FFF_FFFF,
    0x8000_0000,
    0xFFFF_FFFF,
    0x7F80_0000,
    0x7FC0_0000,
    0x3F80_0000,
    0x4F00_0000,
)
BASES = (space.OWN, space.REMOTE, space.SHARED, space.ALIAS)
SLOTS = (
    space.OWN,
    space.REMOTE,
    space.ALIAS,
    addresses.window(space.INDEX) + space.DATA,
    addresses.HOST_SLOT,
)


def value():
    ordinary_float = random.getrandbits(1) << 31 | random.randint(120, 140) << 23 | random.getrandbits(23)
    return random.choice(
        [random.choice(EDGES), random.getrandbits(32), random.getrandbits(8), ordinary_float]
    )


def immediate():
    return random.choice([0, 1, -1, 2047, -2048, random.getrandbits(12)])


class Writer:
    """Each method that `WEIGHTS` names gives a few instructions. Registers get their roles at random."""

    WEIGHTS = (
        *(
            ("arithmetic", 10),
            ("constant", 4),
            ("multiply", 3),
            ("divide", 0.6),
            ("floating", 4),
            ("fused", 0.3),
        ),
        *(("load", 9), ("store", 9), ("atomic", 1), ("doorbell", 0.5), ("fence", 0.7), ("schedule", 1.5)),
        *(("allocate", 0.7), ("push", 0.5), ("shielded", 0.7), ("skip", 4), ("jump", 1.5), ("loop", 1)),
    )

    def __init__(self, registers):
        free = [number for number in range(1, 32) if number not in (SP, TP)]
        random.shuffle(free)
        self.bases = {base: free.pop() for base in BASES}
        self.origin, self.pointer, self.one, self.count = (free.pop() for _ in range(4))
        self.free, self.inside = free[:registers], set()
        self.change_style()

    def change_style(self):
        """Picks a few registers, lines and kinds of instruction to dwell on."""
        self.hot = random.sample(self.free, random.randint(2, 4))
        self.lines = random.sample(range(1, space.DATA_BYTES // LINE_BYTES), random.randint(1, 3))
        self.memories = random.choices(BASES, [4, 1, 3, 1], k=3)
        self.weights = {name: weight * random.choice([0.3, 1, 1, 5]) for name, weight in self.WEIGHTS}

    def prologue(self):
        """The first instructions use `a0` and `sp`. All that are used later get a value."""
        words = [isa.NOP] * random.choice([0, 0, 1, 2]) + [sw(A0, SP, -4), sw(SP, SP, -8)]
        words += [word for base, register in self.bases.items() for word in li(register, base)]
        words += [
            addi(self.one, 0, 1),
            *(addi(number, 0, 0) for number in (self.origin, self.pointer, self.count, TP)),
        ]
        return words + [lw(number, SP, -4 * random.randint(3, 150)) for number in self.free]

    def epilogue(self):
        used = [*self.free, *self.bases.values(), self.origin, self.pointer, self.one, self.count, TP, SP, 0]
        return [sw(number, self.bases[space.OWN], 0x280 + 4 * number) for number in used]

    def body(self, length):
        names = [name for name in self.weights if name not in self.inside]
        chosen = random.choices(names, [self.weights[name] for name in names], k=length)
        return [word for name in chosen for word in getattr(self, name)()]

    def ending(self):
        op, frame = random.choice([Op.END, Op.FREE, Op.RETIRE]), random.choice(SLOTS[:4])
        last = s_type(isa.SCHEDULE, op, self.pointer, self.register(), random.randrange(8))
        return [*li(self.pointer, frame + 16 * random.randrange(32)), *self._simple(), last]

    def register(self):
        return 0 if chance(0.06) else random.choice(self.hot)

    def arithmetic(self):
        funct3, (rd, rs1, rs2) = random.randrange(8), self._three()
        funct7 = 0x20 * (funct3 in (0, 5) and chance(0.5))
        if chance(0.6):
            return [r_type(isa.OP, funct3, rd, rs1, rs2, funct7)]
        constant = funct7 << 5 | random.randrange(32) if funct3 in (1, 5) else immediate()
        return [i_type(isa.OP_IMMEDIATE, funct3, rd, rs1, constant)]

    def constant(self):
        rd = self.register()
        return (
            li(rd, value()) if chance(0.6) else [isa.u_type(random.choice([isa.LUI, isa.AUIPC]), rd, value())]
        )

    def multiply(self):
        return [r_type(isa.OP, random.randrange(4), *self._three(), 1)]

    def divide(self):
        return [
            r_type(isa.OP, random.randrange(4, 8), *self._three(), 1) for _ in range(random.randint(1, 2))
        ]

    def floating(self):
        funct7, (rd, rs1, rs2) = random.choice(list(isa.FLOATING)), self._three()
        modes, sources = isa.FLOATING[funct7]
        return [r_type(isa.OP_FP, random.choice(modes), rd, rs1, random.choice(sources or [rs2]), funct7)]

    def fused(self):
        word = r_type(random.choice(isa.FUSED), 7, *self._three(), self.register() << 2)
        return [word, r_type(isa.OP, 4, self.register(), self.register(), TP)]

    def load(self):
        funct3 = random.choice([0, 1, 2, 2, 2, 4, 5])
        words, base, offset = self._address(1 << funct3 % 4, constant=chance(0.1))
        return [*words, i_type(isa.LOAD, funct3, self.register(), base, offset)]

    def store(self):
        funct3 = random.choice([0, 1, 2, 2])
        words, base, offset = self._address(1 << funct3)
        burst = random.choice([1, 1, 1, 1, 1, 2, 9]) if chance(0.4) else 1
        return words + [s_type(isa.STORE, funct3, base, self.register(), offset) for _ in range(burst)]

    def atomic(self):
        words, base, offset = self._address(4)
        words, pointer, op = [*words, addi(self.pointer, base, offset)], self.pointer, random.randrange(3)
        if op == 2:
            expected = random.choice(self.hot)
            words += [lw(expected, pointer)] * chance(0.5) + [r_type(isa.ATOMIC, 2, 0, pointer, expected)]
            op = 3
        return [*words, r_type(isa.ATOMIC, op, self.register(), pointer, self.register())]

    def doorbell(self):
        """A load before and after makes a stale line show."""
        load = lw(random.choice(self.hot), self.bases[space.SHARED], LINE_BYTES * random.choice(self.lines))
        ring = r_type(isa.ATOMIC, 0, self.register(), self.pointer, self.register())
        return [*li(self.pointer, space.DOORBELL), load, ring, load, sw(load >> 7 & 31, SP, -4)]

    def fence(self):
        return [i_type(isa.FENCE, 0, self.register(), 0, 0xFF), *[sw(self.register(), SP, -4)] * chance(0.5)]

    def schedule(self):
        offset, op = immediate() & -4, random.randrange(Op.END)
        words = li(self.origin, random.choice(SLOTS) - isa.signed(offset, 12)) + self._pass_on()
        return words + [s_type(isa.SCHEDULE, op, self.pointer, self.register(), offset)] * random.randint(
            1, 3
        )

    def allocate(self):
        return [i_type(isa.SERVICE, isa.ALLOCATE, self.register(), 0, 0) for _ in range(random.randint(1, 2))]

    def push(self):
        return [addi(SP, SP, -16), sw(self.register(), SP, 4), lw(self.register(), SP, 4), addi(SP, SP, 16)]

    def shielded(self):
        on, off = (s_type(isa.SERVICE, isa.SHIELD, 0, 0, state) for state in (1, 0))
        return [on, sw(self.one, SP, -4), *self._nested("shielded", 4), sw(0, SP, -4), off]

    def skip(self):
        skipped, funct3 = self._nested("skip", 2), random.choice([0, 1, 4, 5, 6, 7])
        return [isa.branch(funct3, self.register(), self.register(), 4 + 4 * len(skipped)), *skipped]

    def jump(self):
        """What it jumps over would do harm, or be illegal."""
        harmful = [0, sw(SP, SP, -4), s_type(isa.SCHEDULE, Op.END, SP, 0), *self.divide(), *self.allocate()]
        skipped = random.choices(harmful, k=random.randint(0, 3))
        if chance(0.4):
            return [isa.jal(self.register(), 4 + 4 * len(skipped)), *skipped]
        delay = self._pass_on()
        distance = 4 * (2 + len(delay) + len(skipped)) + random.randrange(2)
        leap = i_type(isa.JALR, 0, random.choice([self.pointer, self.register()]), self.pointer, distance)
        return [isa.u_type(isa.AUIPC, self.origin, 0), *delay, leap, *skipped]

    def loop(self):
        words = [addi(self.count, self.count, -1), *self._nested("loop", 6)]
        return [
            addi(self.count, 0, random.randint(2, 4)),
            *words,
            isa.branch(1, self.count, 0, -4 * len(words)),
        ]

    def _three(self):
        return self.register(), self.register(), self.register()

    def _nested(self, name, most):
        self.inside.add(name)
        words = self.body(random.randint(1, most))
        self.inside.remove(name)
        return words

    def _simple(self):
        """Up to three instructions that leave the pointer alone."""
        direct = [sw(self.register(), base, LINE_BYTES) for base in self.bases.values()]
        direct += [lw(self.register(), base, LINE_BYTES) for base in self.bases.values()]
        choices = [*self.arithmetic(), *self.arithmetic(), *self.multiply(), *self.floating()]
        return random.choices(choices + random.sample(direct, 2), k=random.randint(0, 3))

    def _address(self, size, *, constant=False):
        """The instructions that prepare an access, and its base register and offset."""
        base, line = self.bases[random.choice(self.memories)], 0 if constant else random.choice(self.lines)
        offset = LINE_BYTES * line + random.randrange(0, random.choice([8, LINE_BYTES]), size)
        if chance(0.8):
            return [], base, offset
        shift = random.randrange(-512, 512)
        return [addi(self.origin, base, shift), *self._pass_on()], self.pointer, offset - shift

    def _pass_on(self):
        return random.choice(self.producers()) + self._simple()

    def producers(self):
        """Every way to take `origin` to `pointer`, unchanged, through a unit or a memory."""
        origin, pointer, place = self.origin, self.pointer, 2 * LINE_BYTES
        computed = [addi(pointer, origin, 0), r_type(isa.OP_FP, 0, pointer, origin, origin, 0x10)]
        computed += [r_type(isa.OP, funct3, pointer, origin, self.one, 1) for funct3 in (0, 5)]
        ways = [[sw(origin, base, place), lw(pointer, base, place)] for base in self.bases.values()]
        own = self.bases[space.OWN]
        return [
            *ways,
            [sw(origin, own), r_type(isa.ATOMIC, 1, pointer, own, 0)],
            *([word] for word in computed),
        ]
