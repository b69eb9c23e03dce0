"""The back end for host threads: generated C and the threaded runtime become one executable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import demac_runtime
from demac_runtime import cpu
from demac_runtime.errors import Location, RequestError, ToolError
from demac_runtime.image import Architecture, Image, Procedure
from demac_toolchain import cache, zig

from .base import INCLUDE, SEMANTIC_FLAGS, Backend, Libraries, MissingSymbols

_GLIBC_MINOR = 31
_ALWAYS_LINKED = frozenset({"c", "m", "pthread", "dl", "rt", "util"})

_CODE_FLAGS = (
    "-O2",
    "-fno-pic",
    # A small task that starts on a cache line is decoded in fewer cycles.
    "-falign-functions=64",
    "-falign-loops=64",
    "-fomit-frame-pointer",
    "-ffunction-sections",
    "-fdata-sections",
)

# A large local array must hit the guard page, not leap over it. Clang has no such probes for ARMv7.
_PROBE_STACK = "-fstack-clash-protection"

# ARM has no trap for a division by zero, so the code tests the divisor and calls faults.c.
_TEST_DIVISORS = (
    "-fsanitize=integer-divide-by-zero",
    "-fno-sanitize-recover=integer-divide-by-zero",
    "-fsanitize-minimal-runtime",
)


@dataclass(frozen=True)
class _Platform:
    """`family` names zig's folders of headers. The flags are for reading C, generating code, and linking."""

    triple: str
    family: str
    source_flags: tuple[str, ...] = ()
    code_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()


_PLATFORMS = {
    Architecture.X86_64: _Platform("x86_64-linux-gnu", "x86", code_flags=(_PROBE_STACK,)),
    Architecture.AARCH64: _Platform(
        "aarch64-linux-gnu", "aarch64", code_flags=(_PROBE_STACK, *_TEST_DIVISORS)
    ),
    # Without NEON, which flushes subnormal numbers to zero.
    Architecture.ARMV7: _Platform(
        "arm-linux-gnueabihf",
        "arm",
        source_flags=("-mcpu=cortex-a9", "-mfpu=vfpv3-d16", "-D_FILE_OFFSET_BITS=64"),
        code_flags=_TEST_DIVISORS,
        link_flags=("-mcpu=cortex_a9-neon-d32",),
    ),
}

# The checking mode's runtime answers the thread sanitiser's calls. Unoptimised, each has its own source line.
# Clang's driver would refuse it on ARMv7, and beside `_TEST_DIVISORS`, for want of its own runtime.
_CHECKING = (
    *("-DCODIR_CHECKS=1", "-O0", "-gline-tables-only", "-Xclang", "-fsanitize=thread"),
    *("-mllvm", "-tsan-instrument-read-before-write"),
)
_WATCHING = {"": (), "trace": ("-DCODIR_WATCHED",), "check": ("-DCODIR_WATCHED", *_CHECKING)}


class CpuBackend(Backend):
    """Linux with glibc, on the architecture's baseline CPU, so that an image runs on any such host."""

    def __init__(self, architecture: Architecture, watch: str = "") -> None:
        super().__init__(architecture, watch)
        self._platform = _PLATFORMS[architecture]
        self._triple = self._platform.triple
        self._code_flags = (*_CODE_FLAGS, *self._platform.code_flags)

    def clang_flags(self) -> list[str]:
        library, family = zig.home() / "lib", self._platform.family
        libc = (f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any")
        folders = [demac_runtime.INCLUDE, cpu.INCLUDE, INCLUDE, library / "include"]
        folders += [library / "libc" / "include" / name for name in libc]
        flags = ["-target", self._triple, "-nostdinc", f"-D__GLIBC_MINOR__={_GLIBC_MINOR}", *SEMANTIC_FLAGS]
        flags += self._platform.source_flags
        for folder in folders:
            flags += ["-isystem", str(folder)]
        # The headers of installed libraries come last, so that the C library's stay zig's.
        for folder in self._installed("/usr/local/include", f"/usr/include/{self._triple}", "/usr/include"):
            flags += ["-idirafter", str(folder)]
        return flags

    def fingerprint(self, libraries: Libraries) -> str:
        files = [(str(path), path.stat()) for path in self._find(libraries)]
        stamps = [f"{name} {status.st_size} {status.st_mtime_ns}" for name, status in files]
        return cache.key(self._runtime_key(), self.watch, *stamps, *["hosted"] * libraries.hosted)

    def link(
        self, sources: Sequence[Path], procedures: tuple[Procedure, ...], libraries: Libraries, folder: Path
    ) -> Image:
        found = self._find(libraries)
        parts = {"", self.watch, "hosted" * libraries.hosted}
        runtime = [path for part in parts for path in self._runtime(part).glob("*.o")]
        objects = self.objects(sources, folder)
        executable = folder / "program"
        command: list[str | Path] = [
            "cc",
            "-target",
            f"{self._triple}.2.{_GLIBC_MINOR}",
            *self._platform.link_flags,
            "-O2",
            *["-s"] * (self.watch != "check"),
            "-no-pie",
            *["-rdynamic"] * libraries.hosted,
        ]
        command += [
            *objects,
            *sorted(runtime, key=lambda path: path.name),
            *found,
            "-lm",
            "-lpthread",
            "-o",
            executable,
        ]
        if found:
            # An installed library may need a newer glibc than the one that the program is linked against.
            command.append("-Wl,--allow-shlib-undefined")
            for parent in dict.fromkeys(path.parent for path in found):
                command += ["-Xlinker", "-rpath", "-Xlinker", parent]
        result = zig.run(command, check=False)
        if result.returncode:
            log = result.stderr.decode(errors="replace")
            if missing := re.findall(r"undefined symbol: (\S+)", log):
                raise MissingSymbols(list(dict.fromkeys(missing)))
            raise ToolError(f"the program cannot be linked:\n{log.strip()}")
        lines = self._lines(executable) if self.watch == "check" else ()
        return Image(self.architecture, executable.read_bytes(), procedures, lines=lines, watch=self.watch)

    def objects(self, sources: Sequence[Path], folder: Path) -> list[Path]:
        made = [folder / f"unit{index}.o" for index in range(len(sources))]
        for source, output in zip(sources, made, strict=True):
            self._compile(source, output, "-w", *_WATCHING[self.watch])
        return made

    @staticmethod
    def _lines(executable: Path) -> tuple[tuple[int, Location | None], ...]:
        from .elf import ElfFile  # a warm run does not pay for this import

        return ElfFile(executable).lines(range(1 << 16, 1 << 32))

    def _compile(self, source: Path, output: Path, *flags: str) -> None:
        zig.run(["clang", *self.clang_flags(), *self._code_flags, *flags, "-c", source, "-o", output])

    def _runtime_key(self) -> str:
        sources = cache.tree_key(cpu.SOURCES, demac_runtime.INCLUDE)
        return cache.key(
            sources,
            zig.version(),
            self._triple,
            str(_GLIBC_MINOR),
            *SEMANTIC_FLAGS,
            *self._platform.source_flags,
            *self._code_flags,
        )

    def _runtime(self, part: str) -> Path:
        """The objects of one folder of the runtime."""

        def build(folder: Path) -> None:
            for source in (cpu.SOURCES / part).glob("*.c"):
                self._compile(source, folder / f"{source.stem}.o")

        return cache.entry("cpu-runtime", cache.key(self._runtime_key(), part), build)

    def _installed(self, *folders: str) -> list[Path]:
        """Those of this computer's folders that exist, unless the image is for another architecture."""
        if self.architecture is not Architecture.host():
            return []
        return [Path(folder) for folder in folders if Path(folder).is_dir()]

    def _find(self, libraries: Libraries) -> list[Path]:
        folders = [folder.absolute() for folder in libraries.folders]
        folders += self._installed("/usr/local/lib", f"/usr/lib/{self._triple}", "/usr/lib64", "/usr/lib")
        found = []
        for name in libraries.names:
            if name in _ALWAYS_LINKED:
                continue
            candidates = (folder / f"lib{name}{suffix}" for folder in folders for suffix in (".so", ".a"))
            path = next((candidate for candidate in candidates if candidate.is_file()), None)
            if path is None:
                raise RequestError(
                    f"cannot find the library `{name}`: there is no lib{name}.so or lib{name}.a in "
                    f"{', '.join(map(str, folders)) or 'any folder'}. -L adds a folder"
                )
            found.append(path)
        return found
