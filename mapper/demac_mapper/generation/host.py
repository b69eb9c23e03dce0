"""The user's program with its hot loops replaced by calls, and with their kernels a mapped program."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..folder import KernelFile, Mapped
from ..meta.edits import edits_for
from ..meta.nodes import Node
from ..meta.project import Project
from ..meta.runs import Run, code_of
from ..meta.texts import Splice, indented
from ..plain.printing import INDENT
from ..plain.tree import Variable
from . import guards
from .codelets import entry_parameters, kernel_file
from .design import Design
from .guards import address_of, guard_of, text_of
from .kernel import Kernel
from .layout import wrapped

_DIRECTIVE = re.compile(r"^\s*#\s*(?!\s*pragma\b)", re.MULTILINE)
_HELPERS = re.compile(r"\bdemac_(allocated|rows|sizes|\w+_applies)\(")


Designs = Mapping[Kernel, Design | tuple[KernelFile, ...]]
"""A group of tasks has its files in place of a design."""


def mapped_program(project: Project, designs: Designs, target: str = "cpu") -> Mapped:
    """`project` stays as it is."""
    kernels = tuple(
        file
        for kernel, design in designs.items()
        for file in ([kernel_file(kernel, design)] if isinstance(design, Design) else design)
    )
    return replace(host_program(project, list(designs)), kernels=kernels, target=target)


def host_program(project: Project, kernels: Sequence[Kernel]) -> Mapped:
    """Each loop becomes `demac_NAME(...)`, which `demac_kernels.h` must declare."""
    project.commit()
    tested = [guard_of(kernel) for kernel in kernels]
    is_numbered = any(b"__LINE__" in data for data in project.files().values())
    calls = {
        kernel.loop.current(): _call(kernel, guard.tests, is_numbered)
        for kernel, guard in zip(kernels, tested, strict=True)
    }
    needs_guards = any(_HELPERS.search(call) for call in calls.values())
    headers = '#include "demac_kernels.h"\n' + f'#include "{guards.HEADER}"\n' * needs_guards
    headers += "#line 1\n" * is_numbered
    files = _edited(project, calls, headers)
    sources, include = project.relative()
    if needs_guards:
        files |= {f"demac/{name}": data for name, data in guards.files(tested).items()}
        sources, include = (*sources, f"demac/{guards.SOURCE}"), (*include, "demac")
    return Mapped(
        files, sources, include, project.defines, project.libraries, tuple(map(str, project.library_folders))
    )


def _edited(project: Project, calls: Mapping[Node, str], headers: str) -> dict[str, bytes]:
    """The project's own `instrument` would parse the result, which lacks the headers yet."""
    files = project.files()
    edits = [edit for loop, call in calls.items() for edit in edits_for(loop, "replace", call)]
    for file in {edit.file for edit in edits}:
        own = sorted((e for e in edits if e.file is file), key=lambda edit: (edit.splice.start, edit.rank))
        top = Splice(file.line_start(0), file.line_start(0), headers.encode().replace(b"\n", file.newline))
        files[str(file.path.relative_to(project.root))] = file.spliced([top, *(e.splice for e in own)]).data
    return files


def _call(kernel: Kernel, tests: tuple[str, ...], is_numbered: bool) -> str:
    """If the program `is_numbered`, it uses the numbers of its lines, which must then stay."""
    loop: Node = kernel.loop.current()
    assert loop.file is not None
    first, last = loop.file.here(loop.start).line - len(loop.pragmas), loop.file.here(loop.end).line
    before, after = [f"#line {first}"] * is_numbered, f"\n#line {last}\n;" * is_numbered
    call = _plain_call(kernel, loop)
    declared = "".join(f"{each}\n" for each in loop.declarations) if isinstance(loop, Run) else ""
    # A directive in the loop may matter to what follows it.
    tests = tests or ("1",) * bool(_DIRECTIVE.search(loop.text))
    if not tests:
        return declared + call + after
    original = indented("\n".join([*before, *loop.pragmas, loop.code]), INDENT)
    condition = wrapped("if (", list(tests), ") {", joint=" &&")
    return (
        f"{declared}{condition}\n{INDENT}{indented(call, INDENT)}\n}} else {{\n{INDENT}{original}\n}}{after}"
    )


def _plain_call(kernel: Kernel, loop: Node) -> str:
    is_cpp = loop.project.is_cpp(loop.unit.path)
    before: list[str] = []
    arguments, after = [], []
    for _, capture in entry_parameters(kernel):
        text = text_of(capture)
        if capture in kernel.values:
            arguments.append(text)
        elif capture in kernel.arrays or not _is_register(capture):
            arguments.append(address_of(capture, is_cpp))
        else:  # it has no address
            copy = f"demac_copy_{len(before)}"
            arguments.append(f"&{copy}")
            before.append(f"__typeof__({text}) {copy} = {text};")
            after += [f"{text} = {copy};"] * (capture in kernel.written)
    beside = (
        [*map(code_of, loop.beside), f"demac_{kernel.name}_wait();"]
        if isinstance(loop, Run) and loop.beside
        else []
    )
    call = "\n".join([*before, wrapped(f"demac_{kernel.name}(", arguments, ");"), *beside, *after])
    return f"{{\n{INDENT}{indented(call, INDENT)}\n}}" if before else call


def _is_register(variable: Variable) -> bool:
    capture = variable.capture
    if capture is None or capture.declaration is None or capture.indirect:
        return False
    return bool(capture.declaration.cursor.storage_class.name == "REGISTER")
