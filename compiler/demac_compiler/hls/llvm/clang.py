"""From C to optimised IR, in which a kernel has every helper inlined."""

import re
from collections.abc import Sequence
from pathlib import Path

from demac_firmware import flags
from demac_runtime.errors import Location
from demac_runtime.image import Architecture
from demac_toolchain import zig

from ...backends.base import INCLUDE, SEMANTIC_FLAGS
from ...codir.writer import as_written
from ..naming import is_python
from ..refusal import Refusal
from .module import NAME, Module, is_ours
from .tokens import name_of

# The same for every variant of the cores, so that one accelerator serves them all.
_ARCHITECTURE = Architecture.RV32IM_ZFINX
_OPTIMISATION = (
    *("-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-fno-discard-value-names", "-w"),
    *("-mllvm", "-disable-loop-idiom-all", "-mllvm", "-pragma-unroll-threshold=1000000"),
)
_FRONT_END = (
    *("-isystem", str(INCLUDE), *flags.machine_flags(_ARCHITECTURE), *SEMANTIC_FLAGS, *_OPTIMISATION),
    *("-fsanitize=integer-divide-by-zero", "-fsanitize-minimal-runtime", "-fno-sanitize-recover=all"),
    *("-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-stack-protector", "-fno-builtin-fmodf"),
    *("-Xclang", "-disable-llvm-passes", "-emit-llvm"),
)
_CALL = re.compile(
    rf"^  (?:%{NAME} = )?(?:\w+ )?(?:call|callbr) .*?(?:([%@]{NAME})\(|\basm\b).*", re.MULTILINE
)
_LIBRARY = Path(__file__).parent.with_name("library.h")
_HEAP = ("malloc", "calloc", "realloc", "aligned_alloc", "free")


def linked(units: Sequence[str], main: int, folder: Path) -> str:
    """The unoptimised IR of one unit, with the others' definitions, since it may call them."""
    linking: list[str | Path] = []
    for number, unit in enumerate(units):
        if number != main:
            path = folder / f"unit{number}.bc"
            zig.run(["clang", *_FRONT_END, "-c", "-x", "c", "-", "-o", path], stdin=unit.encode())
            linking += ["-Xclang", "-mlink-bitcode-file", "-Xclang", path]
    arguments = ["clang", *_FRONT_END, *linking, "-S", "-x", "c", "-", "-o", "-"]
    source = _LIBRARY.read_text() + units[main]
    return _with_library(zig.run(arguments, stdin=source.encode()).stdout.decode(errors="replace"))


def _with_library(text: str) -> str:
    """Sends calls to the library's functions, unless the program defines its own."""
    defined = Module(text).bodies

    def call(found: re.Match[str]) -> str:
        is_ours = found[2] not in defined and f"codir_library_{found[2]}" in defined
        return f"{found[1]}codir_library_{found[2]}(" if is_ours else found[0]

    return re.sub(r"^(  [^@\n]*\bcall [^@\n]*@)(\w+)\(", call, text, flags=re.MULTILINE)


def helpers(module: Module, kernel: str) -> set[str]:
    """The functions that a kernel calls. Calls are refused here, so that optimisation has no say in it."""
    found: set[str] = set()

    def visit(callers: tuple[str, ...], outer: Location | None) -> None:
        for call in _CALL.finditer(module.bodies[callers[-1]]):
            at, name = module.location(call[0]), name_of(call[1] or "")
            at = outer if is_ours(at) else at
            if call[1] is None:
                raise Refusal(at, "inline assembly")
            if call[1][0] == "%":
                raise Refusal(at, "a call through a function pointer")
            if name in callers:
                raise Refusal(at, f"recursion: `{as_written(name)}` is called from within itself")
            if name in module.bodies and name not in found:
                visit((*callers, name), at)
                found.add(name)
            elif name in _HEAP and name not in module.bodies:
                if is_python(at):
                    what = "an array or a list of run-time size, as in arithmetic on whole arrays"
                    raise Refusal(at, what, "Loop over the elements, and give local arrays constant sizes")
                raise Refusal(at, f"a call of `{name}`", "Use a local array of a constant size, or a section")

    visit((kernel,), None)
    return found


def optimised(text: str, inlined: set[str]) -> Module:
    """Other procedures are not in the module, so nothing that they could reach may stay private to it."""

    def define(found: re.Match[str]) -> str:
        if name_of(found[1]).startswith("codir_library_"):
            line = (
                found[0].replace("define dso_local ", "define ", 1).replace("define ", "define internal ", 1)
            )
        else:
            line = re.sub(r"^define (internal|weak) ", "define ", found[0])
        return re.sub(r"( #\d+)", r" alwaysinline\1", line, count=1) if name_of(found[1]) in inlined else line

    text = re.sub(rf"^define [^@]*@({NAME}).*", define, text, flags=re.MULTILINE)
    text = re.sub(r"^(@\w+ = )internal (global )", r"\1\2", text, flags=re.MULTILINE)
    text = re.sub(
        r"^attributes .*",
        lambda m: re.sub(r" (noinline|optnone)", " nounwind", m[0]),
        text,
        flags=re.MULTILINE,
    )
    target = flags.target_flags(_ARCHITECTURE)
    arguments = ["clang", *target, *_OPTIMISATION, "-S", "-emit-llvm", "-x", "ir", "-", "-o", "-"]
    return Module(zig.run(arguments, stdin=text.encode()).stdout.decode(errors="replace"))
