"""Reading an object or a linked program: its symbols, its contents and its line table."""

import io
import os
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from demac_runtime.errors import Location

_ALLOCATED = 2


class ElfFile:
    """An ELF file. `symbols` has all but the static addresses, and `strong` leaves out the weak."""

    def __init__(self, path: Path) -> None:
        self._elf = ELFFile(io.BytesIO(path.read_bytes()))
        table = self._elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        self.symbols: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.strong: set[str] = set()
        for symbol in table.iter_symbols():
            binding, hidden = symbol["st_info"]["bind"], symbol["st_other"]["visibility"] == "STV_HIDDEN"
            # The linker makes hidden symbols local.
            if symbol["st_shndx"] != "SHN_UNDEF" and (binding != "STB_LOCAL" or hidden):
                self.symbols[symbol.name], self.sizes[symbol.name] = symbol["st_value"], symbol["st_size"]
                if binding == "STB_GLOBAL":
                    self.strong.add(symbol.name)

    def has_section(self, *prefixes: str) -> bool:
        return any(section.name.startswith(prefixes) for section in self._elf.iter_sections())

    def contents(self, base: int) -> bytes:
        """Memory from `base` to the last byte that does not start as zero."""
        memory = bytearray()
        for section in self._elf.iter_sections():
            if section["sh_flags"] & _ALLOCATED and section["sh_type"] != "SHT_NOBITS" and section["sh_size"]:
                start = section["sh_addr"] - base
                memory += bytes(max(0, start - len(memory)))
                memory[start : start + section["sh_size"]] = section.data()
        return bytes(memory)

    def lines(self, code: range) -> tuple[tuple[int, Location | None], ...]:
        """Where the source line changes, in order of address. None starts code that has no line."""
        places: dict[int, Location | None] = {}
        dwarf = self._elf.get_dwarf_info(relocate_dwarf_sections=False)
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            if program is None or program["version"] < 5:  # a library's, which demac did not compile
                continue
            # In DWARF 5, folder 0 is where the compiler ran, and paths in it are as the source gave them.
            folders = [b"", *program["include_directory"][1:]]
            files = [os.fsdecode(os.path.join(folders[f.dir_index], f.name)) for f in program["file_entry"]]  # noqa: PTH118
            for state in (entry.state for entry in program.get_entries() if entry.state):
                if state.address not in code:
                    continue
                if state.end_sequence:
                    places.setdefault(state.address, None)
                else:
                    places[state.address] = Location(files[state.file], state.line) if state.line else None
        ordered = sorted(places.items())
        return tuple(
            item for index, item in enumerate(ordered) if not index or ordered[index - 1][1] != item[1]
        )
