"""The libraries hold only instructions that their variant of the cores has."""

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from demac_firmware import library
from demac_runtime.image import Architecture
from demac_toolchain import zig

SYSTEM, OP_FP = 0b1110011, 0b1010011
GP, TP = 3, 4


@pytest.mark.parametrize(
    "architecture", [Architecture.RV32IM_ZFINX, pytest.param(Architecture.RV32IM, marks=pytest.mark.slow)]
)
def test_borrowed_code_keeps_to_the_variant(architecture, tmp_path):
    inputs = (library.essentials(architecture)[-1], "--whole-archive", library.extras(architecture))
    options = ("--allow-multiple-definition", "--unresolved-symbols=ignore-all")
    zig.run(["ld.lld", *options, *inputs, "-o", "all.elf"], cwd=tmp_path)
    with (tmp_path / "all.elf").open("rb") as file:
        code = b"".join(
            part.data() for part in ELFFile(file).iter_sections() if part.name.startswith(".text")
        )
    words = np.frombuffer(code, "<u4")
    words = words[words != 0xC000_1073]  # `unimp`, which is meant to be illegal
    opcodes = words & 127
    has_rs1 = ~np.isin(opcodes, (0b0110111, 0b0010111, 0b1101111))
    has_rd = ~np.isin(opcodes, (0b0100011, 0b1100011))

    assert not (words[opcodes == SYSTEM] >> 12 & 7).any(), "the cores have no CSRs"
    assert not np.isin(words[has_rs1] >> 15 & 31, (GP, TP)).any()
    assert not np.isin(words[has_rd] >> 7 & 31, (GP, TP)).any()
    assert (OP_FP in opcodes) == architecture.has_zfinx
