"""The back end for the FPGA's cores."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from demac_firmware import flags, library
from demac_runtime.errors import LimitError, RequestError, ToolError, size_text
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL, GLOBAL_BITS, SCRATCHPAD_BITS
from demac_runtime.image import Image, Procedure
from demac_toolchain import zig

from . import travellers
from .base import INCLUDE, SEMANTIC_FLAGS, Backend, Libraries, MissingSymbols

# Clang's nearest model: one instruction a cycle, in order, with slow loads and floats. It also unrolls small
# loops, which gives the scheduler something to put in those gaps.
_TUNING = "-mtune=syntacore-scr5-rv32"

_CHECK_DIVISION = (
    "-fsanitize=integer-divide-by-zero",
    "-fsanitize-minimal-runtime",
    "-fno-sanitize-recover=all",
)

_WRAPPED = ("__divsf3", "__divdf3")  # see divide.c


class FpgaBackend(Backend):
    """Compiles for a variant of the cores, and links with the firmware into an image of global memory."""

    def clang_flags(self) -> list[str]:
        return ["-isystem", str(INCLUDE), *flags.machine_flags(self.architecture), *SEMANTIC_FLAGS]

    def fingerprint(self, libraries: Libraries) -> str:
        if set(libraries.names) - {"m"} or libraries.folders:
            raise RequestError(
                "-l and -L work only on cpu: the FPGA's cores cannot use this computer's libraries"
            )
        return library.fingerprint() + self.watch

    def link(
        self, sources: Sequence[Path], procedures: tuple[Procedure, ...], libraries: Libraries, folder: Path
    ) -> Image:
        from .elf import ElfFile  # a warm run does not pay for this import

        options = [*self.clang_flags(), *flags.CODE_GENERATION, _TUNING, *_CHECK_DIVISION]
        options += ["-gline-tables-only", "-w", *["-DCODIR_WATCHED"] * bool(self.watch)]
        if self.architecture.is_linked:
            sources = [*sources, folder / "travellers.c"]
            sources[-1].write_text(travellers.source(procedures))
        objects = [folder / f"{index}.o" for index in range(len(sources))]
        for source, output in zip(sources, objects, strict=True):
            zig.run(["clang", *options, "-c", source, "-o", output])
        inputs, path = [*objects, *library.essentials(self.architecture)], folder / "image.elf"
        # Most programs need nothing from the larger library, which takes a while to build.
        link = partial(_link, output=path, wrapped=(*_WRAPPED, *["codir_adopt"] * bool(self.watch)))
        if link(inputs) and (missing := link([*inputs, library.extras(self.architecture)])):
            raise MissingSymbols(missing)

        executable = ElfFile(path)
        unusable = library.unusable(set(executable.symbols))
        if unusable and (unusable := unusable.difference(*(ElfFile(item).strong for item in inputs))):
            raise MissingSymbols(sorted(unusable))
        symbols = {name: address for name, address in executable.symbols.items() if name in _FOR_THE_DRIVER}
        _check_budget("code", symbols["codir_code_end"] - GLOBAL, 1 << CODE_BITS)
        _check_budget("code and globals", symbols["codir_end"] - GLOBAL, 1 << GLOBAL_BITS)
        for procedure in procedures:
            _check_budget(f"a frame of `{procedure.name}`", procedure.frame_size, 1 << SCRATCHPAD_BITS - 1)
        if executable.has_section(".init_array", ".fini_array", ".tdata", ".tbss"):
            raise RequestError("the FPGA's cores have no thread-local variables, constructors or destructors")
        code = executable.contents(GLOBAL)

        def word(address: int) -> int:
            return int.from_bytes(code[address - GLOBAL : address - GLOBAL + 4], "little")

        count = word(executable.symbols["codir_task_count"])
        tasks = tuple(word(executable.symbols["codir_tasks"] + 4 * index) for index in range(count))
        lines = executable.lines(range(GLOBAL, symbols["codir_code_end"]))
        first, size = (table.get("codir_takers", 0) for table in (executable.symbols, executable.sizes))
        takers = tuple(map(word, range(first, first + size, 4)))
        named = tuple(sorted(symbols.items()))
        return Image(self.architecture, code, procedures, named, tasks, lines, self.watch, takers=takers)


_FOR_THE_DRIVER = {
    *(f"codir_{task}" for task in ("launch", "deliver", "run_errand", "forget")),
    *(f"codir_{place}" for place in ("machine", "code_end", "writable", "globals", "end")),
    *(f"codir_{table}" for table in ("queues", "overlaps")),
    *(f"codir_{shared}" for shared in ("board", "tagging", "runs", "repeats")),
    "malloc",
}


def _link(inputs: list[Path], output: Path, wrapped: Sequence[str]) -> list[str]:
    """Links, and gives the names that are missing."""
    options = ["--gc-sections", "--error-limit=0", "--no-demangle", "-T", str(flags.LINKER_SCRIPT)]
    options += [f"--wrap={name}" for name in wrapped]
    result = zig.run(["ld.lld", *options, *inputs, "-o", output], check=False)
    errors = result.stderr.decode(errors="replace")
    missing = re.findall(r"undefined (?:hidden )?symbol: (\S+)", errors)
    if duplicate := re.search(r"duplicate symbol: (\S+)", errors):
        raise RequestError(f"`{duplicate[1]}` is defined twice, in the program or by the machine's C library")
    if result.returncode and not missing:
        raise ToolError(f"the link failed:\n{errors}")
    return missing


def _check_budget(what: str, needed: int, available: int) -> None:
    if needed > available:
        raise LimitError(
            f"the program needs {size_text(needed)} for {what}, "
            f"and the FPGA machine's limit is {size_text(available)}"
        )
