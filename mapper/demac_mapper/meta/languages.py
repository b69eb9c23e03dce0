"""How libclang is to read the user's C and C++."""

from pathlib import Path

from demac_compiler.build import backend_for
from demac_runtime.image import Architecture
from demac_toolchain import zig

CPP = (".cpp", ".cc", ".cxx")

INCLUDE = Path(__file__).parent / "include"

_OLD_C = (
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-mismatch",
    "return-type",
)

_LIBCXX = (
    "ABI_VERSION=1",
    "ABI_NAMESPACE=__1",
    "HAS_THREADS=1",
    "HAS_MONOTONIC_CLOCK",
    "HAS_TERMINAL",
    "HAS_MUSL_LIBC=0",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_FILESYSTEM=1",
    "HAS_RANDOM_DEVICE",
    "HAS_LOCALIZATION",
    "HAS_UNICODE",
    "HAS_WIDE_CHARACTERS",
    "PSTL_BACKEND_SERIAL",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)


def flags(is_cpp: bool) -> list[str]:
    """For this computer. Old C that GCC 12 only warns of is accepted."""
    common = [flag for flag in backend_for(Architecture.host()).clang_flags() if not flag.startswith("-std=")]
    common.insert(0, f"-isystem{INCLUDE}")
    if not is_cpp:
        return ["-x", "c", "-std=gnu17", *common, *(f"-Wno-{name}" for name in _OLD_C)]
    library = zig.home() / "lib"
    headers = [f"-isystem{library / name / 'include'}" for name in ("libcxx", "libcxxabi")]
    lenient = ["-Wno-c++11-narrowing", "-Wno-register"]
    return ["-x", "c++", "-std=gnu++20", *headers, *common, *lenient, *(f"-D_LIBCPP_{d}" for d in _LIBCXX)]
