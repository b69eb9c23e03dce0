"""Building the machine's RTL into a shared library."""

import shutil
from pathlib import Path

from demac_hdl.config import Config
from demac_hdl.identity import design_key
from demac_toolchain import cache, cxx, progress, verilator

_HERE = Path(__file__).parent
_HARNESS = (_HERE / "harness.cpp", _HERE / "axi_memory.h")
_VERILATOR_FLAGS = (
    *("--cc", "-O3", "--x-assign", "fast", "--x-initial", "fast", "--no-timing", "--no-assert"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--output-split", "0"),
)
_CXX_FLAGS = ("-std=c++17", "-g0", "-fPIC", "-fvisibility=hidden", "-w")


def library(config: Config) -> Path:
    """The model of a configuration. When it is in the cache, nothing is elaborated."""
    tool, compiler = verilator.require(), cxx.find()
    tools = cache.key(tool.version, compiler.version, *_VERILATOR_FLAGS, *_CXX_FLAGS)
    includes = [f"-I{tool.root / 'include' / name}" for name in ("", "vltstd")]

    def compile_together(folder: Path, name: str, sources: list[Path], level: str) -> None:
        # Most of a small file's time goes to Verilator's headers, so files are compiled as one.
        forced = [flag for path in sources for flag in ("-include", str(path))]
        (folder / f"{name}.cpp").touch()
        compiler.run([*_CXX_FLAGS, level, *includes, "-I.", *forced, "-c", f"{name}.cpp"], cwd=folder)

    def build_runtime(folder: Path) -> None:
        sources = [tool.root / "include" / name for name in ("verilated.cpp", "verilated_threads.cpp")]
        compile_together(folder, "runtime", sources, "-O1")

    def build(folder: Path) -> None:
        from demac_hdl import verilog  # a warm run does not pay for importing Amaranth

        source, work = verilog.export(config), folder / "work"
        work.mkdir()
        tool.run(
            [*_VERILATOR_FLAGS, "--top-module", verilog.TOP, "--prefix", "Vmachine", "--Mdir", ".", source],
            cwd=work,
        )
        generated = sorted(work.glob("*.cpp"))
        cold = [path for path in generated if path.stem.endswith("__Slow")]
        compile_together(work, "hot", [*(path for path in generated if path not in cold), _HARNESS[0]], "-O2")
        compile_together(work, "cold", cold, "-O0")
        runtime = cache.entry("verilator-runtime", tools, build_runtime) / "runtime.o"
        compiler.run(["-shared", "-pthread", "hot.o", "cold.o", runtime, "-o", folder / "model.so"], cwd=work)
        shutil.rmtree(work)

    name = cache.key(design_key(config), tools, *(path.read_bytes() for path in (*_HARNESS, Path(__file__))))
    with progress.step(f"Building the simulator for {config.cores} core{'s' * (config.cores > 1)}"):
        return cache.entry("model", name, build) / "model.so"
