"""Building the machine's RTL into a shared library."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from demac_hdl.config import Config
from demac_hdl.identity import design_key
from demac_runtime.accelerators import MAX_UNITS
from demac_toolchain import cache, compression, progress

from .condensing import condensed
from .verilated import SHORT_FUNCTIONS, Tools

_HERE = Path(__file__).parent
_SOURCES = (
    "harness.cpp",
    "array.h",
    "axi_memory.h",
    "board.h",
    "recorder.h",
    "writer.cpp",
    "model.vlt",
    "waves.vlt",
    "model.py",
    "condensing.py",
)

# Memories of more entries than a register file stay out of a waveform. No signal is too wide for it.
_TRACE_LIMITS = ("--trace-max-array", "32", "--trace-max-width", "65536")

# These two optimisations would give each tile temporaries, and so code, of its own.
SHARED_TILES = (str(_HERE / "model.vlt"), "-fno-table", "-fno-dfg")

_LEVELS = ((3, "-O2"), (8, "-O1"), (MAX_UNITS, "-Og"))
"""The more units a model has, the less it is optimised, so that its build stays near a minute."""


@dataclass(frozen=True)
class _Flags:
    """What each tool is told for one kind of model."""

    verilator: tuple[str, ...] = ()
    compiler: tuple[str, ...] = ("-O2",)
    linker: tuple[str, ...] = ()


def library(config: Config, waves: str | None = None) -> Path:
    """The model of a configuration. When it is in the cache, nothing is elaborated.

    With `waves`, which is "fst" or "vcd", it is a slower model that can record in that format.
    """
    plain = _Flags(compiler=(next(level for most, level in _LEVELS if config.units <= most),))
    tools, flags = Tools(), _tracing(waves) if waves else plain

    def build(folder: Path) -> None:
        from demac_hdl import verilog  # a warm run does not pay for importing Amaranth

        text = condensed(verilog.export(config).read_text(), keeps_names=bool(waves))
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            work = Path(scratch)
            source = work / f"{verilog.TOP}.v"
            source.write_text(text)
            common = ("-O3", "--top-module", verilog.TOP, "--prefix", "Vmachine", *SHARED_TILES)
            splitting = SHORT_FUNCTIONS if config.units else ()
            hot, cold = tools.verilate(source, work, *common, *splitting, *flags.verilator)
            compiling = (*flags.compiler, "-fvisibility=hidden", *_links(config))
            objects = [
                tools.compile("model", [*hot, _HERE / "harness.cpp"], work, *compiling, once=cold),
                *([tools.compile("writer", [_HERE / "writer.cpp"], work, *compiling)] if waves else []),
                tools.runtime(),
            ]
            output = folder / "model.so"
            tools.compiler.run(["-shared", "-pthread", *objects, *flags.linker, "-o", output], cwd=work)

    own = ((_HERE / name).read_bytes() for name in _SOURCES)
    name = cache.key(design_key(config), tools.key, waves or "", *flags.linker, *own)
    what = f"{waves.upper()} simulator" if waves else "simulator"
    units = f" and {config.units} accelerator{'s' * (config.units > 1)}" * bool(config.units)
    units += " with links" * bool(config.links)
    with progress.step(f"Building the {what} for {config.cores} core{'s' * (config.cores > 1)}{units}"):
        return cache.entry("model", name, build) / "model.so"


def _links(config: Config) -> list[str]:
    ports = "".join(f"PINS({port})" for port in range(config.links))
    return [f"-DEACH_PORT={ports}", f"-DLANES={config.lanes}"] if ports else []


def _tracing(waves: str) -> _Flags:
    compiling, linking = compression.flags() if waves == "fst" else ([], [])
    switch = "--trace-fst" if waves == "fst" else "--trace-vcd"
    return _Flags(
        (switch, *_TRACE_LIMITS, "--no-trace-top", "--timescale", "1ns/1ns", str(_HERE / "waves.vlt")),
        ("-O1", "-DNDEBUG", f"-DWAVES_{waves.upper()}", *compiling),
        tuple(linking),
    )
