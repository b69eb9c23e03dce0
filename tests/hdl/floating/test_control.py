"""The handshakes, in cocotb benches, and the decoding of instructions. DEMAC_SEED picks another seed."""

from itertools import product

from amaranth import Module, Signal
from amaranth.sim import Simulator

from demac_hdl.floating.unit import FloatUnit, is_legal
from demac_sim.bench import run_bench
from tests.hdl.floating.operands import SEED
from tests.hdl.floating.operators_bench import OPERATORS
from tests.hdl.floating.rig import BLOCKS
from tests.hdl.harness import SideBySide

MODES, ANY = (0, 1, 2, 3, 4, 7), range(32)

# From the ISA manual's table of RV32F: each funct7, with its values of funct3 and of rs2.
ENCODINGS = {
    0b0000000: (MODES, ANY),
    0b0000100: (MODES, ANY),
    0b0001000: (MODES, ANY),
    0b0001100: (MODES, ANY),
    0b0101100: (MODES, [0]),
    0b0010000: ([0, 1, 2], ANY),
    0b0010100: ([0, 1], ANY),
    0b1100000: (MODES, [0, 1]),
    0b1010000: ([0, 1, 2], ANY),
    0b1110000: ([1], [0]),
    0b1101000: (MODES, [0, 1]),
}


def test_unit_follows_its_model(tmp_path):
    print("seed", SEED)

    assert run_bench(FloatUnit(), "tests.hdl.floating.unit_bench", tmp_path, seed=SEED) == 2


def test_operators_follow_their_models(tmp_path):
    print("seed", SEED)
    blocks = SideBySide(**{name: BLOCKS[name]() for name in OPERATORS})

    assert run_bench(blocks, "tests.hdl.floating.operators_bench", tmp_path, seed=SEED) == 1


def test_only_zfinx_instructions_are_legal():
    m, word, legal = Module(), Signal(32), Signal()
    m.d.comb += legal.eq(is_legal(word))

    async def check(context):
        for funct7, funct3, rs2 in product(range(128), range(8), (0, 1, 2, 4, 8, 16, 31)):
            context.set(word, funct7 << 25 | rs2 << 20 | 5 << 15 | funct3 << 12 | 6 << 7 | 0b1010011)
            modes, sources = ENCODINGS.get(funct7, ([], []))
            assert context.get(legal) == (funct3 in modes and rs2 in sources), (funct7, funct3, rs2)

    simulator = Simulator(m)
    simulator.add_testbench(check)
    simulator.run()
