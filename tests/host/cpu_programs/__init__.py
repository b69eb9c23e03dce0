"""Programs that exercise the CPU machine, and short ways to run them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from demac_compiler.build import Sources, build
from demac_host.cpu import CpuMachine
from demac_runtime.image import Architecture, Image
from demac_runtime.results import Run
from demac_runtime.targets import CpuTarget
from demac_toolchain import zig
from tests.patience import PATIENCE


def source(name: str) -> Path:
    """A program in this folder, or else an example."""
    own = Path(__file__).with_name(f"{name}.c")
    return own if own.exists() else Path(__file__).parents[3] / "examples" / own.name


@cache
def image(name: str) -> Image:
    return build(Sources((source(name),)), Architecture.host())


def make_library(code: Path, library: Path) -> None:
    """Builds a `.a` or `.so` from one file that includes nothing."""
    unit = library.with_suffix(".o")
    zig.run(["clang", "-target", f"{Architecture.host().value}-linux-gnu", "-fPIC", "-c", code, "-o", unit])
    command = ["ar", "rc"] if library.suffix == ".a" else ["ld.lld", "-shared", "-o"]
    zig.run([*command, library, unit])


@contextmanager
def machine(workers: int = 2, **keys: int) -> Iterator[CpuMachine]:
    with closing(CpuMachine(CpuTarget(workers=workers, **keys))) as opened:
        yield opened


def run(on: CpuMachine, program: str, entry: str, **arguments: Any) -> Run:
    return on.submit(image(program), entry, arguments, timeout=PATIENCE).result()
