"""Compiles and links ordinary C and C++ for this computer: with its own compiler, or else with zig."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache as memoised
from pathlib import Path

from demac_runtime.errors import Location, RequestError, SourceError, ToolError, listing
from demac_toolchain import cache, cxx, process, zig

from ..diagnostics import source_error

PathLike = str | os.PathLike[str]

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")

# A host program is loaded as a library, and its baseline gets the same code.
_CODE = (
    "-O2",
    "-ffp-contract=off",
    "-fsigned-char",
    "-fPIC",
    "-fno-semantic-interposition",
    "-fstack-clash-protection",
    "-pthread",
    "-w",
)
# A kernel's call names the private members that its loop reached through methods.
_STANDARDS = {"c": ("-std=gnu17", "-fcommon"), "c++": ("-std=gnu++17", "-fno-access-control")}
_OLD_C = ("implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types")
_LENIENT_CLANG = {
    "c": (*_OLD_C, "incompatible-function-pointer-types", "return-type"),
    "c++": ("c++11-narrowing", "register"),
}
_FIRST_STRICT_GCC = 14
_VOID_MAIN = re.compile(rb"^[ \t]*void\s+main\s*\([^;{]*\{", re.MULTILINE)
_ERROR = re.compile(r"^(.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*)$", re.MULTILINE)
_CONTEXT = re.compile(r"^(?:In file included from | +from )?(.+?):(\d+)(?::(\d+))?[:,]", re.MULTILINE)
_UNDEFINED = re.compile(r"undefined reference to [`'](.+)'|undefined (?:hidden )?symbol: (.+)")
_TWICE = re.compile(r"multiple definition of [`'](.+?)'|duplicate symbol: (.+)")


def language_of(path: PathLike) -> str:
    return "c++" if Path(path).suffix in CPP_SUFFIXES else "c"


def compile_command(language: str) -> list[str]:
    """The compiler and the flags that host sources in "c" or "c++" get."""
    return [*_driver(language == "c++"), *_CODE, *_dialect(language), "-x", language]


def executable(
    sources: Sequence[PathLike],
    include: Sequence[PathLike],
    defines: Sequence[str],
    libraries: Sequence[str],
    output: Path,
    flags: Sequence[str] = (),
    library_folders: Sequence[PathLike] = (),
) -> None:
    """Builds a plain program. `flags` go to the compiler, after its own, and to the linker."""
    parts = objects(sources, include, defines, flags)
    link(sources, parts, libraries, library_folders, output, flags)


def objects(
    sources: Sequence[PathLike],
    include: Sequence[PathLike],
    defines: Sequence[str],
    flags: Sequence[str] = (),
    folder: Path = Path(),
) -> list[Path]:
    """The sources' objects in the cache, each in a folder whose name stands for all that went into it.

    The compiler works in `folder`.
    """
    for define in defines:
        if not define.partition("=")[0].partition("(")[0].isidentifier():
            raise RequestError(f"-D takes NAME or NAME=VALUE, not `{define}`")
    options = [*flags, *(f"-I{_operand(each)}" for each in include), *(f"-D{each}" for each in defines)]
    if len(sources) == 1:
        return _objects(sources[0], options, folder)
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        made = pool.map(lambda source: _objects(source, options, folder), sources)
        return [part for parts in made for part in parts]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def link(
    sources: Sequence[PathLike],
    parts: Sequence[Path],
    libraries: Sequence[str],
    library_folders: Sequence[PathLike],
    output: Path,
    flags: Sequence[str] = (),
) -> None:
    has_cpp = any(language_of(source) == "c++" for source in sources)
    command: list[str | Path] = [*_driver(has_cpp), *flags, *parts, "-o", output.absolute()]
    for folder in (Path(each).absolute() for each in library_folders):
        command += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
    if not has_cpp and _compiler().program:  # the driver is C++'s, and loading its library takes time
        command.append("-Wl,--as-needed")
    result = _run([*command, *(f"-l{name}" for name in libraries if name), "-lm", "-pthread"])
    if result.returncode:
        raise _link_error(result.stderr.decode(errors="replace"), sources)


def version() -> str:
    return _compiler().version


@memoised
def _compiler() -> cxx.Cxx:
    return cxx.find()


def _driver(for_cpp: bool) -> list[str]:
    program = _compiler().program
    return [program] if program else [str(zig.home() / "zig"), "c++" if for_cpp else "cc"]


def _dialect(language: str) -> list[str]:
    """As lenient as GCC 12 is."""
    flags, name = list(_STANDARDS[language]), version()
    if "clang" in name or name.startswith("zig"):
        return flags + [f"-Wno-{warning}" for warning in _LENIENT_CLANG[language]]
    major = re.search(r"\) (\d+)\.", name)
    return flags + ["-fpermissive"] * bool(language == "c" and major and int(major[1]) >= _FIRST_STRICT_GCC)


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="demac-")


def _run(command: Sequence[str | Path], folder: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    own_cache = str(cache.root() / "zig")
    with scratch() as temporary:
        env = {"LC_ALL": "C", "TMPDIR": temporary}
        env |= {"ZIG_GLOBAL_CACHE_DIR": own_cache, "ZIG_LOCAL_CACHE_DIR": own_cache}
        return process.run(command, cwd=folder, env=env, check=False)


def _operand(path: PathLike) -> str:
    """A path that a compiler cannot take for an option, or for a file of options."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith(("-", "@", "=")) or not text else text


def _objects(source: PathLike, options: Sequence[str], folder: Path) -> list[Path]:
    command = compile_command(language_of(source))

    def run(*more: str | Path) -> bytes:
        result = _run([*command, *options, _operand(source), *more], folder)
        if result.returncode:
            raise _compile_error(result.stderr.decode(errors="surrogateescape"), source, folder)
        return result.stdout

    def fill(entry: Path) -> None:
        run(*["-Dmain=codir_void_main"] * is_void, "-c", "-o", entry / "unit.o")

    # The preprocessor's output stands for the headers, wherever they were found this time.
    text = run("-E")
    is_void = language_of(source) == "c" and _VOID_MAIN.search(text) is not None
    key = cache.key(version(), *command, *options, text, *["void"] * is_void)
    own = cache.entry("host-object", key, fill) / "unit.o"
    return [own, *(_objects(Path(__file__).with_name("void_main.c"), (), Path()) if is_void else ())]


def _compile_error(log: str, source: PathLike, folder: Path) -> Exception:
    error = _ERROR.search(log)
    if error is None:
        return ToolError(f"{source} cannot be compiled:\n{log.strip()[-3000:]}")
    if error[1].startswith("<command"):
        return RequestError(f"a -D option is wrong: {error[4]}")
    place = error
    if _is_system(error[1]):  # a template's mistake is shown where the program asks for it
        before = [found for found in _CONTEXT.finditer(log, 0, error.start()) if not _is_system(found[1])]
        after = [found for found in _CONTEXT.finditer(log, error.end()) if not _is_system(found[1])]
        place = (before[-1:] or after[:1] or [error])[0]
    return source_error(Location(str(folder / place[1]), int(place[2]), int(place[3] or 1)), error[4])


def _is_system(file: str) -> bool:
    return file.startswith(("/usr/include/", "/usr/lib/", str(zig.home()), "<"))


def _link_error(log: str, sources: Sequence[PathLike]) -> Exception:
    if found := re.search(r"cannot find -l([^\s:]+)|unable to find (?:dynamic )?system library '(.+?)'", log):
        return RequestError(f"cannot find the library `{found[1] or found[2]}`. -L adds a folder")
    if names := _names(_UNDEFINED, log):
        if "main" in names:
            return SourceError(f"{Location(os.fspath(sources[0]), 1)}: the program has no `main`")
        cause = f"nothing defines {listing(names[:5])}. Add the source that does, or a library with -l"
        return source_error(_first_mention(names[0], sources), cause)
    if names := _names(_TWICE, log):
        return source_error(_first_mention(names[0], sources[::-1]), f"`{names[0]}` is defined twice")
    return ToolError(f"the program cannot be linked:\n{log.strip()[-3000:]}")


def _names(pattern: re.Pattern[str], log: str) -> list[str]:
    return list(dict.fromkeys(found[1] or found[2] for found in pattern.finditer(log)))


def _first_mention(symbol: str, sources: Iterable[PathLike]) -> Location:
    word = (re.findall(r"\w+", re.split(r"[(<\[]", symbol)[0]) or [symbol])[-1]
    files = [os.fspath(source) for source in sources]
    for file in files:
        for number, line in enumerate(Path(file).read_bytes().decode("latin-1").split("\n"), 1):
            if found := re.search(rf"\b{re.escape(word)}\b", line):
                return Location(file, number, found.start() + 1)
    return Location(files[0], 1)
