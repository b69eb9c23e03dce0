"""Running a cocotb bench on one Amaranth block, in Verilator. It needs the `dev` extra."""

from importlib import metadata
from pathlib import Path
from typing import Any

from cocotb_tools import config
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from demac_hdl import verilog
from demac_runtime.errors import Error
from demac_toolchain import cache

from .verilated import SHORT_FUNCTIONS, Tools

_TOP = "dut"
_VISIBILITY = Path(__file__).with_name("bench.vlt")


def run_bench(block: Any, module: str, folder: Path, *, seed: int, modules: str = "") -> int:
    """Runs the cocotb tests of an importable module, and gives how many there were. Any failure raises.

    The block's ports are `clk`, `rst`, and the paths of its signature's members joined by `__`. `modules` is
    the Verilog of any that it has instances of.
    """
    tools, text = Tools(), verilog.convert(block, _TOP) + modules

    def build(place: Path) -> None:
        (place / "dut.v").write_text(text)
        flags = (
            "--vpi",
            str(_VISIBILITY),
            "--timescale",
            "1ns/1ps",
            "--top-module",
            _TOP,
            "--prefix",
            "Vtop",
            *(SHORT_FUNCTIONS if modules else ()),
        )
        hot, cold = tools.verilate(place / "dut.v", place, *flags)
        main = config.share_dir / "lib" / "verilator" / "verilator.cpp"
        objects = [
            tools.compile("model", [*hot, *cold, main], place, "-O0"),
            tools.runtime("verilated_vpi", "verilated_dpi"),
        ]
        linking = [
            "-pthread",
            "-rdynamic",
            f"-L{config.libs_dir}",
            f"-Wl,-rpath,{config.libs_dir}",
            "-lcocotbvpi_verilator",
        ]
        tools.compiler.run([*objects, *linking, "-o", _TOP], cwd=place)

    own = (path.read_bytes() for path in (Path(__file__), _VISIBILITY))
    name = cache.key(text, tools.key, metadata.version("cocotb"), str(config.libs_dir), *own)
    package = module.partition(",")[0].partition(".")[0]
    results = get_runner("verilator").test(
        test_module=module,
        hdl_toplevel=_TOP,
        hdl_toplevel_lang="verilog",
        build_dir=cache.entry("bench", name, build),
        test_dir=folder,
        seed=seed,
        # Or cocotb rewrites the assertions of every library that the bench imports.
        extra_env={"COCOTB_REWRITE_ASSERTION_FILES": f"{package}.py */{package}/*.py"},
    )
    tests, failures = get_results(results)
    if failures or not tests:
        raise Error(f"{failures} of {tests} tests of {module} failed, with the seed {seed}")
    return tests
