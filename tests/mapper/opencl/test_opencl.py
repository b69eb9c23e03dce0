"""OpenCL projects, built and run on PoCL, against what the original programs print."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from demac_compiler.hosted import native
from demac_mapper.errors import RefusedError
from demac_mapper.generation import opencl
from demac_mapper.generation.kernel import kernel_of
from demac_mapper.meta.project import Project
from demac_runtime.errors import RequestError
from demac_toolchain.opencl import prefix

HERE = Path(__file__).parent
MARK = re.compile(r"/\* (each|pieces|one) \*/")
DEFINES = ['SECOND=(sizeof "#$ \'")']


def marked(project):
    loops = project.query("loop:Loop").nodes()
    lines = project.text().splitlines()
    return {kernel_of(loop): mark[1] for loop in loops if (mark := MARK.search(lines[loop.line - 1]))}


def write(source, folder):
    project = Project(source, defines=DEFINES)
    kernels = marked(project)
    for name, data in opencl.opencl_project(project, list(kernels)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return kernels


def run(program, **variables):
    environment = os.environ | opencl.environment() | variables
    return subprocess.run([program], env=environment, capture_output=True, text=True, timeout=300, cwd="/")


def original(source, folder):
    native.executable([source], [], DEFINES, [], folder / "original")
    return run(folder / "original").stdout


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loops")
    kernels = write(HERE / "loops.c", folder)
    opencl.build(folder)
    return folder, kernels


def test_c_kernels_print_what_their_loops_print(loops):
    folder, _ = loops
    result = run(folder / "program")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == original(HERE / "loops.c", folder)


def test_a_parallel_loop_is_a_range_of_work_items_and_any_other_is_one(loops):
    folder, kernels = loops
    text = (folder / "opencl" / "demac_kernels.c").read_text()
    launched = dict(re.findall(r'demac_cl_launch\(\w+, "(\w+)_kernel", (\w+),', text))
    words = {"each": "count", "pieces": "pieces", "one": "1"}
    assert launched == {kernel.name: words[mark] for kernel, mark in kernels.items()}


def test_the_host_code_builds_without_warnings(loops):
    folder, _ = loops
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-isystem{prefix() / 'include'}"]
    subprocess.run(["cc", *flags, *(folder / "opencl").glob("*.c")], check=True)


@pytest.mark.slow
def test_the_makefile_builds_cpp_whose_kernels_link_with_no_system_linker(tmp_path):
    source = shutil.copy(HERE / "classes.cpp", tmp_path / "my classes.cpp")
    folder = tmp_path / "out"
    write(source, folder)
    subprocess.run(["make", "-s", "-C", folder, f"OPENCL={prefix()}"], check=True)
    expected = original(source, tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        result = run(folder / "program", POCL_CACHE_DIR=str(tmp_path / "cache"))
    assert (result.returncode, result.stderr, result.stdout) == (0, "", expected)


@pytest.mark.parametrize(
    ("kernel", "variables", "message"),
    [
        (None, {}, "cannot read .*elementwise_\\d+.cl: No such file"),
        ("__kernel void f(void) { wrong; }", {}, "does not compile:\n.*undeclared identifier 'wrong'"),
        ("__kernel void f(void) {}", {}, r"clCreateKernel failed .*\(CL_INVALID_KERNEL_NAME\)"),
        (None, {"DEMAC_OPENCL_DEVICE": "abacus"}, "no OpenCL device has `abacus` in its name"),
    ],
)
def test_a_failure_is_reported_with_its_kernel(loops, tmp_path, kernel, variables, message):
    folder, kernels = loops
    path = f"kernels/{next(iter(kernels)).name}.cl"
    if kernel:
        (tmp_path / "kernels").mkdir()
        (tmp_path / path).write_text(kernel)
    result = run(shutil.copy(folder / "program", tmp_path), **variables)
    assert result.returncode == 70
    assert re.search(f"{path}: .*{message}", result.stderr)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a[i] = factorial(i);", "`factorial`, which is recursive"),
        ("a[i] = table[i][0];", "`table` holds pointers"),
        ("a[i] = unsized[a[i]];", "elements of `unsized` that it touches are not known"),
        ("int own = 1, *p = i ? &own : &a[i]; b[i] = *p;", "pointer to both __global and __private"),
        ("int own[n]; own[0] = i; a[i] = own[0];", "`own`, whose length is no constant"),
        ("int *both[2] = {&a[i], &b[i]}; a[i] = *both[i & 1];", "keeps a pointer in an array"),
        ("a[i] = &a[i] < &b[i];", "pointers that may be in different buffers"),
        ("a[i] = (long)&a[i];", "between a pointer and an integer"),
        ("a[i] = strlen((char *)&b[i]);", "`strlen`, which OpenCL C lacks"),
    ],
)
def test_what_opencl_cannot_say_is_refused(body, reason):
    text = f"""unsigned long strlen(const char *);
    int a[8], b[8];
    int factorial(int n) {{ return n ? n * factorial(n - 1) : 1; }}
    void f(int n, int **table, const int *restrict unsized) {{ for (int i = 0; i < 8; i++) {{ {body} }} }}"""
    project = Project(texts={"a.c": text})
    with pytest.raises(RefusedError, match=f"^a.c:4.*{re.escape(reason)}"):
        opencl.opencl_project(project, [kernel_of(project.query("loop:Loop").nodes()[0])])


def test_kernels_must_be_distinct():
    text = (
        "int a[8][8]; void f(void) { for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) a[i][j] = 1; }"
    )
    project = Project(texts={"a.c": text})
    outer, inner = project.query("loop:Loop").nodes()
    with pytest.raises(RefusedError, match="two kernels are called `f_1`"):
        opencl.opencl_project(project, [kernel_of(outer), kernel_of(inner)])
    with pytest.raises(RefusedError, match="share a loop"):
        opencl.opencl_project(project, [kernel_of(outer), kernel_of(inner, name="inner")])


def test_only_a_project_can_be_built(tmp_path):
    with pytest.raises(RequestError, match="is no OpenCL project"):
        opencl.build(tmp_path)
