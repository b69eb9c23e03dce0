"""The manual's register reference, from the map that the RTL decodes. `make docs` writes it."""

from collections.abc import Iterable
from enum import IntEnum
from importlib.resources import files
from string import Template

from demac_runtime.faults import Fault
from demac_runtime.fpga import array_registers, registers
from demac_runtime.fpga.array_registers import ArrayRegister, LinkCounter
from demac_runtime.fpga.records import RUNS, Bits, Op
from demac_runtime.fpga.registers import CoreRegister, Counter, Register, UnitCounter

from .lite import READ_DELAY


def page() -> str:
    return Template(files(__package__).joinpath("reference.md").read_text()).substitute(
        version=registers.VERSION,
        kilobytes=(1 << registers.ADDRESS_BITS) // 1024,
        read_cycles=READ_DELAY + 2,
        last_run=RUNS - 1,
        machine=_registers(Register),
        core=_registers(CoreRegister),
        stamps=f"{registers.STAMPS:#x}",
        stamp_bits=registers.STAMP_BITS,
        cores=f"{registers.CORES:#x}",
        core_stride=f"{registers.CORE_STRIDE:#x}",
        counters_offset=f"{registers.COUNTERS:#x}",
        counters=_numbered(Counter),
        **{
            name.lower(): f"{getattr(registers, name):#x}"
            for name in ("DIRECTORY", "DIRECTORY_STRIDE", "UNIT_STATES", "UNITS", "UNIT_STRIDE")
        },
        queue=_fields(registers.QUEUE),
        unit_counters=_numbered(UnitCounter),
        array=_registers(ArrayRegister),
        link_counters=_numbered(LinkCounter),
        **{
            f"array_{name.lower()}": f"{getattr(array_registers, name):#x}"
            for name in ("NEIGHBOURS", "COUNTERS", "ROUTES", "INBOX")
        },
        faults=_numbered(Fault),
        **{op.name: op.value for op in Op},
    )


def _registers(block: type[Register] | type[CoreRegister] | type[ArrayRegister]) -> str:
    rows = ((f"`{it.value.offset:#04x}`", it.name, it.value.access, it.value.meaning) for it in block)
    parts = [_table(("offset", "name", "access", "meaning"), rows)]
    for register in block:
        if fields := register.value.fields:
            sharing = [other.name for other in block if other.value.fields is fields]
            if sharing[0] == register.name:
                parts += [f"### {' and '.join(sharing)}", _fields(fields)]
    return "\n\n".join(parts)


def _fields(fields: Bits) -> str:
    rows, low = [], 0
    for name, width in fields.widths.items():
        rows.append(
            (f"{low + width - 1}:{low}" if width > 1 else str(low), f"`{name}`", fields.meanings[name])
        )
        low += width
    return _table(("bits", "field", "meaning"), rows)


def _numbered(names: type[IntEnum]) -> str:
    return _table(("number", "name"), ((str(each.value), each.name) for each in names))


def _table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (heads, *rows))
    return "\n".join([first, "|" + "---|" * len(heads), *rest])


if __name__ == "__main__":
    print(page(), end="")
