"""The register map as a C header."""

from collections.abc import Iterable
from enum import IntEnum
from importlib.resources import files
from string import Template

from demac_runtime.faults import Fault
from demac_runtime.fpga import registers
from demac_runtime.fpga.records import MEMORY_STOP, POOL_STOP, RUNS, Op
from demac_runtime.fpga.registers import CoreRegister, Counter, Register, Spec

from ..config import Config
from . import layout


def text(config: Config) -> str:
    fixed = layout.constants(config).items()
    return Template(files(__package__).joinpath("template.h").read_text()).substitute(
        span=_hex(1 << registers.ADDRESS_BITS),
        cores=config.cores,
        runs=RUNS,
        constants="\n".join(_define(f"{each.name}_VALUE", _hex(value)) for each, value in fixed),
        machine="\n\n".join(_register(each.name, each.value) for each in Register),
        stamps=_hex(registers.STAMPS),
        stamp_bits=registers.STAMP_BITS,
        core_base=_hex(registers.CORES),
        core_stride=_hex(registers.CORE_STRIDE),
        core="\n\n".join(_register(f"CORE_{each.name}", each.value, of_core=True) for each in CoreRegister),
        counters=_hex(registers.COUNTERS),
        counter_numbers=_numbers("COUNTER", Counter),
        ops=_numbers("OP", Op),
        stops="\n".join([_define("STOP_POOL", f"{POOL_STOP}u"), _define("STOP_MEMORY", f"{MEMORY_STOP}u")]),
        faults=_numbers("FAULT", Fault),
    )


def _register(name: str, spec: Spec, *, of_core: bool = False) -> str:
    lines, offset = [f"/* {spec.access}: {spec.meaning} */"], _hex(spec.offset)
    if of_core:
        lines.append(_define(f"REG_{name}(core)", f"(DEMAC_CORE_BASE(core) + {offset})"))
    else:
        lines.append(_define(f"REG_{name}", offset))
    for field, low, width, meaning in layout.fields(spec):
        prefix = f"{name}_{field.upper()}"
        lines.append(f"{_define(f'{prefix}_SHIFT', f'{low}u')} /* {meaning} */")
        lines.append(_define(f"{prefix}_MASK", _hex((1 << width) - 1 << low)))
    return "\n".join(lines)


def _numbers(prefix: str, members: Iterable[IntEnum]) -> str:
    return "\n".join(_define(f"{prefix}_{each.name}", f"{each.value}u") for each in members)


def _define(name: str, value: str) -> str:
    return f"#define DEMAC_{name} {value}"


def _hex(number: int) -> str:
    return f"0x{number:02X}u"
