"""Building the machine's RTL into a shared library."""

import tempfile
from pathlib import Path

from demac_hdl.config import Config
from demac_hdl.identity import design_key
from demac_toolchain import cache, progress

from .verilated import Tools

_HARNESS = Path(__file__).with_name("harness.cpp")
_DIRECTIVES = Path(__file__).with_name("model.vlt")


def library(config: Config) -> Path:
    """The model of a configuration. When it is in the cache, nothing is elaborated."""
    tools = Tools()

    def build(folder: Path) -> None:
        from demac_hdl import verilog  # a warm run does not pay for importing Amaranth

        source = verilog.export(config)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            work = Path(scratch)
            flags = ("-O3", "--top-module", verilog.TOP, "--prefix", "Vmachine", str(_DIRECTIVES))
            hot, cold = tools.verilate(source, work, *flags)
            objects = [
                tools.compile("hot", [*hot, _HARNESS], work, "-O2", "-fvisibility=hidden"),
                tools.compile("cold", cold, work, "-O0", "-fvisibility=hidden"),
                tools.runtime(),
            ]
            tools.compiler.run(["-shared", "-pthread", *objects, "-o", folder / "model.so"], cwd=work)

    own = (_HARNESS, _DIRECTIVES, _HARNESS.with_name("axi_memory.h"), Path(__file__))
    name = cache.key(design_key(config), tools.key, *(path.read_bytes() for path in own))
    with progress.step(f"Building the simulator for {config.cores} core{'s' * (config.cores > 1)}"):
        return cache.entry("model", name, build) / "model.so"
