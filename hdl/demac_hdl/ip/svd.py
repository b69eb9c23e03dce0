"""The register map as CMSIS-SVD. Its schema fixes the order of every element's children."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from demac_runtime.fpga import registers
from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import CoreRegister, Counter, Register, Spec

from ..config import Config
from ..verilog import TOP
from . import layout

_ACCESS = {"r": "read-only", "w": "write-only", "rw": "read-write", "w1c": "read-write"}
_STAMPS = {"INVOKED_AT": "its entry's invoke", "DONE_AT": "its `done`"}


def text(config: Config, base: int) -> str:
    device = Element("device", schemaVersion="1.3")
    description = f"A codelet machine with {config.cores} core{'s' * (config.cores > 1)}."
    _fill(device, name=TOP, version=registers.VERSION, description=description)
    _fill(device, addressUnitBits=8, width=32, size=32)
    peripheral = SubElement(SubElement(device, "peripherals"), "peripheral")
    _fill(peripheral, name="DEMAC", description=description, baseAddress=hex(base))
    span = hex(1 << registers.ADDRESS_BITS)
    _fill(SubElement(peripheral, "addressBlock"), offset=0, size=span, usage="registers")

    block, constants = SubElement(peripheral, "registers"), layout.constants(config)
    for register in Register:
        _register(block, register.name, register.value, constants.get(register))
    _stamps(_cluster(block, "STAMPS", "Each run's time stamps.", registers.STAMPS, RUNS, 16))
    _core(_cluster(block, "CORE", "Each core's.", registers.CORES, config.cores, registers.CORE_STRIDE))

    ElementTree.indent(device)
    return ElementTree.tostring(device, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _stamps(cluster: Element) -> None:
    for index, (name, event) in enumerate(_STAMPS.items()):
        _register(cluster, f"{name}_LOW", Spec(8 * index, "r", f"The cycle of {event}."))
        _register(cluster, f"{name}_HIGH", Spec(8 * index + 4, "r", "Its upper half."))


def _core(cluster: Element) -> None:
    for register in CoreRegister:
        _register(cluster, register.name, register.value)
    counters = _cluster(cluster, "RUN", "What the core counts for each run.", registers.COUNTERS, RUNS, 32)
    for counter in Counter:
        _register(counters, counter.name, Spec(4 * counter, "r", f"Counter {counter.value}."))


def _cluster(parent: Element, name: str, meaning: str, offset: int, count: int, stride: int) -> Element:
    cluster = SubElement(parent, "cluster")
    _fill(cluster, dim=count, dimIncrement=hex(stride))
    _fill(cluster, name=f"{name}[%s]", description=meaning, addressOffset=hex(offset))
    return cluster


def _register(parent: Element, name: str, spec: Spec, constant: int | None = None) -> None:
    register = SubElement(parent, "register")
    _fill(register, name=name, description=spec.meaning, addressOffset=hex(spec.offset))
    _fill(register, access=_ACCESS[spec.access])
    if constant is not None:
        _fill(register, resetValue=hex(constant), resetMask="0xffffffff")
    if spec.access == "w1c":
        _fill(register, modifiedWriteValues="oneToClear")
    if spec.fields:
        fields = SubElement(register, "fields")
        for field, low, width, meaning in layout.fields(spec):
            _fill(SubElement(fields, "field"), name=field, description=meaning, bitOffset=low, bitWidth=width)


def _fill(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
