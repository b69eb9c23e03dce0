"""From Verilog to object files, with Verilator and a C++ compiler but without make."""

from collections.abc import Sequence
from pathlib import Path

from demac_toolchain import cache, cxx, verilator

_VERILATOR_FLAGS = (
    *("--cc", "--x-assign", "fast", "--x-initial", "fast", "--no-timing", "--no-assert"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--output-split", "0", "--Mdir", "."),
)
SHORT_FUNCTIONS = ("--output-split-cfuncs", "1000")
"""Or accelerators all land in one function, and a compiler's time grows faster than that one's length."""

_CXX_FLAGS = ("-std=c++17", "-g0", "-fPIC", "-w")
_UNOPTIMISED = Path(__file__).with_name("unoptimised.h")


class Tools:
    """Verilator, installed if need be, and a C++ compiler. `key` names them and the way they are used."""

    def __init__(self) -> None:
        self._verilator, self.compiler = verilator.require(), cxx.find()
        own = (path.read_bytes() for path in (Path(__file__), _UNOPTIMISED))
        self.key = cache.key(self._verilator.version, self.compiler.version, *own)

    def verilate(self, source: Path, folder: Path, *flags: str) -> tuple[list[Path], list[Path]]:
        """Writes a model's C++ into a folder, and gives the files that run every cycle, and the others."""
        self._verilator.run([*_VERILATOR_FLAGS, *flags, source], cwd=folder)
        generated = sorted(folder.glob("*.cpp"))
        cold = [path for path in generated if path.stem.endswith("__Slow")]
        return [path for path in generated if path not in cold], cold

    def compile(
        self, name: str, sources: Sequence[Path], folder: Path, *flags: str, once: Sequence[Path] = ()
    ) -> Path:
        """Compiles files as one, since most of a small file's time goes to Verilator's headers.

        `once` are more of them, in the folder, which are not optimised.
        """
        if once:
            (folder / "once.h").write_text("".join(f'#include "{path.name}"\n' for path in once))
            sources = [*sources, _UNOPTIMISED]
        includes = [f"-I{self._verilator.root / 'include' / part}" for part in ("", "vltstd")]
        forced = [flag for path in sources for flag in ("-include", str(path))]
        (folder / f"{name}.cpp").touch()
        self.compiler.run(
            [*_CXX_FLAGS, *flags, *includes, "-I.", *forced, "-c", f"{name}.cpp", "-o", f"{name}.o"],
            cwd=folder,
        )
        return folder / f"{name}.o"

    def runtime(self, *parts: str) -> Path:
        """Verilator's own library, with optional parts such as `verilated_vpi`. All models share it."""
        names = ("verilated", "verilated_threads", *parts)
        sources = [self._verilator.root / "include" / f"{name}.cpp" for name in names]

        def build(folder: Path) -> None:
            self.compile("runtime", sources, folder, "-O0")

        return cache.entry("verilator-runtime", cache.key(self.key, *names), build) / "runtime.o"
