"""Building the CPU machine's runtime, and linking programs with it."""

import re

import pytest

from demac_compiler.backends.base import Libraries, MissingSymbols
from demac_compiler.backends.cpu import CpuBackend
from demac_compiler.build import Sources, build
from demac_host.cpu.findings import Finding
from demac_host.cpu.protocol import EventKind, Request
from demac_runtime import cpu
from demac_runtime.errors import RequestError
from demac_runtime.faults import Fault
from demac_runtime.image import Architecture
from demac_toolchain import zig
from tests.host.cpu_programs import machine, make_library
from tests.patience import PATIENCE

CALLER = """
#include <codir.h>
#include <math.h>
int answer(void);
int main(void) { return 1; }
int send(int x) { return x + 1; }
#pragma codir tp out(result)
void ask(double x, double *result, codir_slot done) { SYNC(answer() + cbrt(x) + send(main()), result, done); }
"""


def enumerators(name):
    body = re.search(rf"enum {name} {{(.*?)}};", (cpu.SOURCES / "protocol.h").read_text(), re.DOTALL)[1]
    return re.findall(rf"^ +{name.upper()}_(\w+)(?: = (\d+))?,", body, re.MULTILINE)


@pytest.mark.parametrize("architecture", [Architecture.X86_64, Architecture.AARCH64, Architecture.ARMV7])
def test_the_runtime_compiles_without_warnings(architecture):
    # A system header's warnings are hidden, so the runtime's own headers become ordinary ones.
    flags = CpuBackend(architecture).clang_flags()
    flags[flags.index(str(cpu.INCLUDE)) - 1] = "-I"
    sources = sorted(cpu.SOURCES.rglob("*.c"))
    result = zig.run(["clang", *flags, "-Wall", "-Wextra", "-fsyntax-only", *sources], check=False)
    assert (result.returncode, result.stderr.decode()) == (0, "")


def test_both_ends_number_the_protocol_alike():
    assert [name for name, _ in enumerators("request")] == [request.name for request in Request]
    assert [name for name, _ in enumerators("event")] == [kind.name for kind in EventKind]
    assert [name for name, _ in enumerators("finding")] == [finding.name for finding in Finding]
    faults = enumerators("fault")
    assert faults
    assert [Fault[name] for name, _ in faults] == [int(number) for _, number in faults]


@pytest.mark.parametrize("suffix", [".a", ".so"])
def test_a_library_is_linked_and_a_change_to_it_is_noticed(tmp_path, suffix):
    folder = tmp_path / "my libs, é"
    folder.mkdir()
    (tmp_path / "ask.c").write_text(CALLER)
    sources = Sources((tmp_path / "ask.c",), libraries=Libraries(("answer", "m"), (folder,)))
    for answer in (40, 50):
        (tmp_path / "answer.c").write_text(f"int answer(void) {{ return {answer}; }}")
        make_library(tmp_path / "answer.c", folder / f"libanswer{suffix}")
        with machine(1) as on:
            result = on.submit(build(sources, Architecture.host()), "ask", {"x": 8}).result(PATIENCE)
        assert result.outputs == {"result": answer + 4}


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(RequestError, match=rf"library `absent`.*libabsent.so.*{re.escape(str(tmp_path))}"):
        CpuBackend(Architecture.host()).fingerprint(Libraries(("absent",), (tmp_path,)))


def test_undefined_names_are_listed(tmp_path):
    source = tmp_path / "unit.c"
    source.write_text(
        "#include <codir_abi.h>\nvoid absent(void *), lacking(void *);\n"
        "const codir_task codir_tasks[] = {absent, lacking};\nconst int codir_task_count = 2;\n"
        "const unsigned codir_rung_bytes = 0;\n"
    )
    with pytest.raises(MissingSymbols) as caught:
        CpuBackend(Architecture.host()).link([source], (), Libraries(), tmp_path)
    assert sorted(caught.value.names) == ["absent", "lacking"]
