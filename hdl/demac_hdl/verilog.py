"""The machine as Verilog."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, ResetSignal, Signal, Value
from amaranth.back import verilog
from amaranth.lib import wiring

from demac_toolchain import cache, progress

from .config import Config
from .identity import build_id, design_key
from .instances import instance
from .machine import CodeletMachine
from .tile import TILE, Tile
from .tracing import UNINITIALISED

TOP = "demac_machine"
_TILE = "demac_tile"
# Amaranth gives every word of a memory a line. For a deep one, those take most of a simulator's build.
_NEEDLESS_CONTENTS = re.compile(rf"({UNINITIALISED}[^;]*;\n) *initial begin\n.*?\n *end\n", re.DOTALL)


def export(config: Config) -> Path:
    """The machine's Verilog, from the cache. Its top module is TOP, with AXI's conventional port names."""

    def build(folder: Path) -> None:
        # One module for all the tiles keeps the export, and Verilator's build and model, small.
        modules = {each.accelerator.module: each.accelerator.verilog for each in config.accelerators}
        text = "\n".join([_tile(config), *modules.values(), _convert_top(config)])
        (folder / f"{TOP}.v").write_text(text)

    with progress.step("Generating the machine's Verilog"):
        return cache.entry("verilog", design_key(config), build) / f"{TOP}.v"


def _tile(config: Config) -> str:
    """Of the accelerators a tile knows only how many there are, so machines with as many share it."""
    name = cache.key(design_key(replace(config, accelerators=())), str(config.units))

    def build(folder: Path) -> None:
        (folder / f"{_TILE}.v").write_text(convert(Tile(config), _TILE))

    return (cache.entry("tile", name, build) / f"{_TILE}.v").read_text()


def convert(component: Any, name: str) -> str:
    """A component as a module. Its ports are `clk`, `rst`, and its members' paths joined by `__`."""
    with _uncollected():
        text = verilog.convert(component, name=name, ports=_ports(component, "__"), emit_src=False)
    return _NEEDLESS_CONTENTS.sub(r"\1", text)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Amaranth makes millions of objects that all live to the end, so collecting meanwhile finds nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _ports(component: Any, separator: str) -> dict[str, tuple[Any, None]]:
    return {
        separator.join(map(str, path)): (Value.cast(value), None)
        for path, _, value in component.signature.flatten(component)
        if isinstance(Value.cast(value), Signal)
    }


class _TileInstance(wiring.Component):
    def __init__(self, config: Config) -> None:
        super().__init__(TILE)

    def elaborate(self, platform: Any) -> Instance:
        return instance(_TILE, self, reset=ResetSignal())


def _convert_top(config: Config) -> str:
    m = Module()
    m.submodules.machine = machine = CodeletMachine(
        config, build_id=build_id(config), make_tile=_TileInstance
    )
    m.domains.sync = domain = ClockDomain()
    reset_n = Signal(name="aresetn")
    # Through a register, since it reaches the whole chip.
    resetting = Signal(init=1, reset_less=True)
    m.d.sync += resetting.eq(~reset_n)
    m.d.comb += domain.rst.eq(resetting)
    ports = {"aclk": (domain.clk, None), "aresetn": (reset_n, None), **_ports(machine, "_")}
    with _uncollected():
        return verilog.convert(m, name=TOP, ports=ports, emit_src=False)
