"""Fused multiply-add: its arithmetic on the host, and its handler and `fmaf` in a RISC-V emulator."""

import ctypes
import ctypes.util
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from unicorn import UC_ARCH_RISCV, UC_MODE_RISCV32, Uc
from unicorn.riscv_const import UC_RISCV_REG_PC, UC_RISCV_REG_X0

from demac_firmware import flags, library
from demac_hdl.floating.binary32 import Rounding
from demac_runtime.image import Architecture
from demac_toolchain import zig
from tests.hdl.floating import exact, operands
from tests.hdl.floating.exact import NAN, SIGN

SOURCES = flags.HERE / "src"
RA, SP, TP, A0 = 1, 2, 4, 10
CALLER, STACK = 0x8_0000, 0x9_0000

# Each opcode, and the signs that it gives the product and the addend.
OPCODES = {0b1000011: (0, 0), 0b1000111: (0, SIGN), 0b1001011: (SIGN, 0), 0b1001111: (SIGN, SIGN)}


def triples(count):
    """The addend is unrelated, near the product in size, all but cancels it, or only breaks a tie."""
    random = operands.generator()
    a, b = operands.pairs(random, count)
    with np.errstate(all="ignore"):
        product = (a.view(np.float32) * b.view(np.float32)).view(np.uint32)
    addends = (
        operands.pairs(random, count)[0],
        operands.floats(random, (product >> 23 & 255) + random.integers(-3, 4, size=count)),
        operands.floats(random, (product >> 23 & 255) + random.integers(-70, 30, size=count)),
        (product ^ SIGN) + random.integers(-2, 3, size=count),
    )
    return a, b, np.choose(random.integers(len(addends), size=count), addends).astype(np.uint32)


def with_edges(edges, cases):
    return [np.concatenate(parts) for parts in zip(operands.crossed(edges, 3), cases, strict=True)]


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """Calls a function of fused_arrays.c."""
    folder, source = tmp_path_factory.mktemp("fused"), Path(__file__).with_name("fused_arrays.c")
    zig.run(["cc", "-O2", "-shared", "-fPIC", f"-I{SOURCES}", source, "-o", "fused.so"], cwd=folder)
    functions = ctypes.CDLL(str(folder / "fused.so"))

    def call(name, cases, last):
        results = np.empty_like(cases[0])
        arrays = (ctypes.c_void_p(array.ctypes.data) for array in (*cases, results))
        getattr(functions, name)(ctypes.c_size_t(len(results)), *arrays, last)
        return results

    return call


class Emulator:
    """An RV32 machine that holds some objects, linked for one entry point."""

    def __init__(self, objects, entry, folder):
        zig.run(["ld.lld", "--gc-sections", "-e", entry, *objects, "-o", "image.elf"], cwd=folder)
        self.machine = Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
        self.machine.mem_map(0, 1 << 20)
        with (folder / "image.elf").open("rb") as file:
            image = ELFFile(file)
            self._entry = image["e_entry"]
            for segment in image.iter_segments("PT_LOAD"):
                self.machine.mem_write(segment["p_vaddr"], segment.data())

    def run(self, registers):
        """Gives the registers on arrival at CALLER."""
        for index in range(1, 32):
            self.machine.reg_write(UC_RISCV_REG_X0 + index, registers[index])
        self.machine.emu_start(self._entry, CALLER, count=5000)
        assert self.machine.reg_read(UC_RISCV_REG_PC) == CALLER
        return [self.machine.reg_read(UC_RISCV_REG_X0 + index) for index in range(32)]


def test_arithmetic_agrees_with_the_hosts_fmaf(native):
    cases = with_edges(operands.few_edges(), triples(2_000_000))

    expected = native("theirs", cases, ctypes.CDLL(ctypes.util.find_library("m")).fmaf)
    expected[np.isnan(expected.view(np.float32))] = NAN

    operands.assert_same(native("ours", cases, Rounding.NEAREST_EVEN.value), expected, *cases)


@pytest.mark.parametrize("mode", Rounding, ids=lambda mode: mode.name)
def test_arithmetic_rounds_exactly(native, mode):
    cases = with_edges(operands.edges((0, 127, 254, 255), (0, 1, 0x7FFFFF)), triples(30_000))

    expected = [exact.fused(*case, mode) for case in np.transpose(cases).tolist()]

    operands.assert_same(native("ours", cases, mode.value), expected, *cases)


def test_handler_changes_only_the_destination(tmp_path):
    options = [*flags.target_flags(Architecture.RV32IM_ZFINX), *flags.CODE_GENERATION]
    zig.run(["clang", *options, "-Wall", "-Wextra", "-Werror", "-c", SOURCES / "fused.c"], cwd=tmp_path)
    emulator, random = Emulator(["fused.o"], "codir_fused", tmp_path), operands.generator()
    names = [index for index in range(32) if index != TP]

    for case in np.transpose(triples(2000)).tolist():
        rd, *sources = random.choice(names, 4).tolist()
        opcode, mode = int(random.choice(list(OPCODES))), int(random.choice(list(Rounding)))
        word = sources[2] << 27 | sources[1] << 20 | sources[0] << 15 | mode << 12 | rd << 7 | opcode
        values = dict(enumerate(random.integers(1 << 32, size=32).tolist()))
        values |= dict(zip(sources, case, strict=True)) | {0: 0, SP: STACK, TP: CALLER}
        expected, callers_frame = list(values.values()), random.bytes(64)
        emulator.machine.mem_write(CALLER - 4, word.to_bytes(4, "little"))
        emulator.machine.mem_write(STACK, callers_frame)

        actual = emulator.run(expected)

        (a, b, c), (product_sign, addend_sign) = (values[index] for index in sources), OPCODES[opcode]
        expected[rd] = exact.fused(a ^ product_sign, b, c ^ addend_sign, mode) if rd else 0
        assert actual == expected, f"{word:08x}"
        assert emulator.machine.mem_read(STACK, 64) == callers_frame


def test_programs_link_with_an_fmaf_that_rounds_once(tmp_path):
    emulator = Emulator(library.essentials(Architecture.RV32IM_ZFINX), "fmaf", tmp_path)
    # Each sum is so near a tie that it becomes one as a double. The second is subnormal.
    ties = [[0x3F80_0800, 0x3F80_0800, 0x0080_0000], [0x1A00_0001, 0x19FF_FFFE, 0x007F_FFFF]]

    for case in ties + np.transpose(triples(500)).tolist():
        registers = [0] * 32
        registers[RA], registers[SP], registers[A0 : A0 + 3] = CALLER, STACK, case

        assert emulator.run(registers)[A0] == exact.fused(*case, Rounding.NEAREST_EVEN), case
