"""zlib and LZ4 from conda-forge, for Verilator's FST writer. Few computers have their headers."""

from . import conda

_CONDA = (("zlib>=1.2", ("zlib", "libzlib")), ("lz4-c>=1.9", ("lz4-c",)))


def flags() -> tuple[list[str], list[str]]:
    """What compiles with both libraries, and what links with them. They are installed first if need be."""
    prefixes = [conda.install(*library) for library in _CONDA]
    folders = [prefix / "lib" for prefix in prefixes]
    # -Wl would split a path at its commas.
    search = [flag for lib in folders for flag in (f"-L{lib}", "-Xlinker", "-rpath", "-Xlinker", str(lib))]
    return [f"-I{prefix / 'include'}" for prefix in prefixes], [*search, "-lz", "-llz4"]
