"""Reading an object or a linked program: its symbols, its contents and its line table."""

import io
import os
from pathlib import Path
from struct import Struct

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from demac_runtime.errors import Location

_ALLOCATED, _UNDEFINED, _HIDDEN = 2, 0, 2
_LOCAL, _GLOBAL = 0, 1
_SYMBOL = {32: Struct("<IIIBBH"), 64: Struct("<IBBHQQ")}


class ElfFile:
    """An ELF file. `symbols` has all but the static addresses, and `strong` leaves out the weak."""

    def __init__(self, path: Path) -> None:
        self._elf = ELFFile(io.BytesIO(path.read_bytes()))
        table = self._elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        self.symbols: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.strong: set[str] = set()
        names = table.stringtable.data()
        # pyelftools would take a third of a second over the firmware's symbols.
        for fields in _SYMBOL[self._elf.elfclass].iter_unpack(table.data()):
            if self._elf.elfclass == 32:
                start, value, size, info, other, section = fields
            else:
                start, info, other, section, value, size = fields
            # The linker makes hidden symbols local.
            if section != _UNDEFINED and (info >> 4 != _LOCAL or other & 3 == _HIDDEN):
                name = names[start : names.index(0, start)].decode(errors="replace")
                self.symbols[name], self.sizes[name] = value, size
                if info >> 4 == _GLOBAL:
                    self.strong.add(name)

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
