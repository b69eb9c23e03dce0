"""Plain native programs, which mapped ones are compared with."""

import subprocess

import pytest

from demac_compiler import hosted
from demac_runtime.errors import RequestError, SourceError


def test_old_c_and_cpp_link_into_a_program_that_does_not_fuse(tmp_path):
    (tmp_path / "a.c").write_text("int shared;\nmain() { shared = N; return other() + abs(-1); }")
    (tmp_path / "b.c").write_text("int shared;")
    (tmp_path / "c.cpp").write_text(
        'extern "C" { extern int shared; int other(); }\nvolatile double x = 1 + 0x1p-30;\n'
        "int other() { if constexpr (true) return *new int(shared) + (x * x - (1 + 0x1p-29) != 0); }"
    )
    hosted.executable(sorted(tmp_path.iterdir()), [], ["N=41"], ["m"], tmp_path / "program")
    assert subprocess.run([tmp_path / "program"], timeout=60).returncode == 42


def test_a_main_that_returns_nothing_exits_with_zero(tmp_path):
    (tmp_path / "a.c").write_text('void\nmain(void) { puts("five"); }')
    hosted.executable([tmp_path / "a.c"], [], [], [], tmp_path / "program")
    result = subprocess.run([tmp_path / "program"], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout) == (0, b"five\n")


@pytest.mark.parametrize(
    ("name", "text", "libraries", "kind", "message"),
    [
        ("a.c", '\n#include "gone.h"', [], SourceError, r"a\.c:2:10: .*gone\.h"),
        ("a.c", "int helper;", [], SourceError, r"a\.c:1:1: the program has no `main`"),
        ("a.c", "int main() {}", ["absent"], RequestError, "cannot find the library `absent`"),
        (
            "a.cpp",
            "#include <array>\nstruct S {};\nint main() { std::array<S, 1> a;\nreturn a == a; }",
            [],
            SourceError,
            r"a\.cpp:4:\d+: ",
        ),
    ],
)
def test_mistakes_are_in_the_users_file(tmp_path, name, text, libraries, kind, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(kind, match=message):
        hosted.executable([tmp_path / name], [], [], libraries, tmp_path / "program")
