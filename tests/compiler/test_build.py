"""The compiler's interface: odd files, refused requests, the cache, and the C that comes out."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from demac_compiler import build
from demac_runtime.errors import RequestError, SourceError
from demac_runtime.image import Architecture
from demac_toolchain import zig

ROOT = Path(__file__).parents[2]
FIB = (ROOT / "examples" / "fib.c").read_bytes()
VALUE = """#include <codir.h>
#include "value.h"
#pragma codir tp out(r)
void f(int *r, codir_slot done) { SYNC(VALUE, r, done); }
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crlf.c", FIB.replace(b"\n", b"\r\n").replace(b" dep", b" \\\r\n dep")),
        ("bom.c", b"\xef\xbb\xbf" + FIB.split(b"\n", 1)[1]),
        ("latin.c", FIB.replace(b"int x, y;", b"int /* caf\xe9 */ x, y; // \xff")),
        ("tabs.c", FIB.replace(b"    ", b"\t").replace(b"codir ", b"codir\t").rstrip()),
        ("a b/caf\u00e9 \"q\" 'x' \\ */ ??= $0.c", FIB),
        ("caf\udce9.c", FIB),
        ("-o.c", FIB),
    ],
    ids=["crlf", "bom", "latin-1", "tabs", "odd path", "latin-1 path", "dash"],
)
def test_an_odd_file_gives_the_same_result(run, tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text)
    assert run(build.Sources((Path(name),)), "fib", n=10).outputs == {"result": 55}

    Path(name).write_bytes(text.replace(b"x + y", b"x + zz"))
    with pytest.raises(SourceError) as caught:
        build.procedures(build.Sources((Path(name),)))
    first, line, caret = str(caught.value).split("\n")
    assert first.startswith(f"{name}:")
    assert line[caret.index("^") :].startswith("zz")


def test_bytes_of_any_encoding_survive_in_a_string(write, run):
    main = VALUE.encode().replace(b"VALUE", b'sizeof "\xe9" * 1000 + (unsigned char)*"\xe9"')
    assert run(write(main, value_h=""), "f").outputs == {"r": 2233}


@pytest.mark.parametrize(
    ("names", "contents", "cause"),
    [
        ([], None, "no source"),
        (["fob.c"], None, "does not exist. Did you mean `fib.c`"),
        (["."], None, "is a folder"),
        (["x.cpp"], b"", r"C\+\+ is not supported"),
        (["x.txt"], FIB, "not a source"),
        (["x.c"], b"\x7fELF\0\0", "not a text file"),
        (["x.c"], "int x;".encode("utf-16"), "UTF-16"),
        (["x.c"], bytes(range(128, 256)), r"x.c:1:\d+: "),
        (["x.c"], b" " * (build.MAX_SOURCE_BYTES + 1), "limit of 16 MB"),
        (["x.mlir"], b"", "no threaded procedure"),
        (["x.mlir"], FIB, "x.mlir:1:1: "),
        (["x.mlir", "fib.c"], b"", "the only source"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_program_is_refused(tmp_path, monkeypatch, names, contents, cause):
    monkeypatch.chdir(tmp_path)
    Path("fib.c").write_bytes(FIB)
    if contents is not None:
        Path(names[0]).write_bytes(contents)
    with pytest.raises(RequestError, match=cause):
        build.procedures(build.Sources(tuple(map(Path, names))))


def test_a_bad_define_or_stage_is_refused(write):
    with pytest.raises(RequestError, match="-D takes NAME"):
        build.procedures(replace(write(FIB), defines=("1x=2",)))
    with pytest.raises(RequestError, match="Did you mean `codir`"):
        build.emit(write(FIB), Architecture.host(), "codri")


def test_no_change_gives_a_stale_image(write, run):
    Path.mkdir((sources := replace(write(VALUE), include=(Path("far"),))).include[0])
    Path("far/value.h").write_text("#ifndef VALUE\n#define VALUE 1\n#endif\n")
    assert run(sources, "f").outputs == {"r": 1}
    assert run(replace(sources, defines=("VALUE=2",)), "f").outputs == {"r": 2}
    Path("far/value.h").write_text("#define VALUE 3\n")
    assert run(sources, "f").outputs == {"r": 3}
    Path("value.h").write_text("#define VALUE 4\n")
    assert run(sources, "f").outputs == {"r": 4}


def test_moving_a_procedure_along_its_line_changes_its_location(write):
    columns = [
        build.procedures(write(FIB.replace(b"void ", b"void" + b" " * n)))[0].location.column for n in (1, 3)
    ]
    assert columns == [6, 8]


def test_a_warm_build_imports_no_heavy_library(write):
    sources = write(FIB)
    build.procedures(sources)
    for architecture in (Architecture.host(), Architecture.RV32IM_ZFINX):
        build.build(sources, architecture)
    script = """
import sys, pathlib
from demac_compiler.build import Architecture, Sources, build, procedures
sources = Sources((pathlib.Path("main.c"),))
procedures(sources), build(sources, Architecture.host()), build(sources, Architecture.RV32IM_ZFINX)
print(sorted({"xdsl", "clang", "elftools"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "[]\n"


def test_several_files_have_a_banner_each(write):
    text = build.emit(write(FIB, other_c="int other;"), Architecture.host(), "c")
    assert [line for line in text.splitlines() if line.startswith("// ====")] == [
        '// ======== "main.c" ========',
        '// ======== "other.c" ========',
    ]


@pytest.mark.parametrize("architecture", [Architecture.host(), Architecture.RV32IM_ZFINX])
@pytest.mark.parametrize(
    "name",
    [
        "examples/fib.c",
        "examples/heat.c",
        "examples/wavefront.c",
        "tests/programs/counts.c",
        "tests/programs/large_frames.c",
        "tests/programs/array_parameters.c",
    ],
)
def test_generated_c_has_no_warnings(name, architecture):
    text = build.emit(build.Sources((ROOT / name,)), architecture, "c")
    flags = [
        *build.backend_for(architecture).clang_flags(),
        "-Wall",
        "-Wextra",
        "-fsyntax-only",
        "-x",
        "c",
        "-",
    ]
    assert zig.run(["clang", *flags], stdin=text.encode()).stderr.decode() == ""


def test_fib_takes_few_instructions_on_the_fpga():
    """Half of fib's procedures are leaves. The others run the rest of the start task, and `adder`."""
    text = build.emit(build.Sources((ROOT / "examples" / "fib.c",)), Architecture.RV32IM_ZFINX, "c")
    flags = [*build.backend_for(Architecture.RV32IM_ZFINX).clang_flags(), "-O2", "-fomit-frame-pointer"]
    assembly = zig.run(
        ["clang", *flags, "-S", "-o", "-", "-x", "c", "-"], stdin=text.encode()
    ).stdout.decode()
    lines = [line.strip() for line in assembly[assembly.index("codir_task0_fib:") :].splitlines()]
    instructions = [
        line for line in lines if line.startswith(".insn") or (line[:1].isalpha() and ":" not in line)
    ]
    assert 30 <= len(instructions) <= 42
