"""The glue between host code and its kernels: the host's header, and the `main` procedure."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from string import Template

from .contents import KernelFile, Parameter

_TEMPLATES = Path(__file__).parent / "templates"
_GLUE_NAMES = ("argv", "bytes", "status", "tallies", "resume", "call")


def header(kernels: Sequence[KernelFile]) -> str:
    """Each kernel as a function that blocks. Every name has a prefix, so no macro can change it."""
    functions = []
    for number, kernel in enumerate(kernels):
        names = [f"demac_{parameter.name}_" for parameter in kernel.parameters]
        declared = [_declare(each, name) for each, name in zip(kernel.parameters, names, strict=True)]
        addresses = ", ".join(f"&{name}" for name in names) or "0"
        functions.append(
            f"/* {kernel.path} */\n"
            f"static __inline__ void demac_{kernel.name}({_listed(declared, 4) or 'void'})\n{{\n"
            f"    const void *codir_arguments[] = {{{_listed(addresses.split(', '), 8)}}};\n"
            f"    codir_host_call({number}, codir_arguments);\n}}\n\n"
        )
    return _fill("demac_kernels.h", functions="".join(functions))


def main(kernels: Sequence[KernelFile]) -> str:
    taken = {kernel.name for kernel in kernels}
    own = {name: _unlike(name, taken) for name in _GLUE_NAMES}
    prototypes, cases = [], []
    for number, kernel in enumerate(kernels):
        declared = [_declare(parameter, parameter.name, "_Bool") for parameter in kernel.parameters]
        prototypes.append(f"void {kernel.name}({_listed([*declared, 'codir_slot done'], 4)});\n")
        values = [
            f"ARGUMENT({index}, {_declare(parameter, '', '_Bool').strip()})"
            for index, parameter in enumerate(kernel.parameters)
        ]
        cases.append(
            f"        case {number}:\n"
            f"            {kernel.name}({_listed([*values, own['resume']], 16)});\n"
            "            break;\n"
        )
    return _fill(
        "main.c", prototypes="".join(prototypes), cases="".join(cases), count=str(len(kernels)), **own
    )


def _declare(parameter: Parameter, name: str, truth: str = "codir_bool") -> str:
    if parameter.scalar is None:
        return f"{'const ' * parameter.const}void *{name}"
    return f"{truth if parameter.scalar in ('bool', '_Bool') else parameter.scalar} {name}"


def _listed(items: Sequence[str], indent: int) -> str:
    """On the same line if they are short, and else on lines of their own."""
    if len(", ".join(items)) + indent <= 72:
        return ", ".join(items)
    lines = [""]
    for item in items:
        if lines[-1] and indent + len(lines[-1]) + len(item) > 108:
            lines.append("")
        lines[-1] += f"{item}, "
    return "".join(f"\n{' ' * indent}{line.rstrip()}" for line in lines).removesuffix(",")


def _unlike(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _fill(template: str, /, **values: str) -> str:
    return Template((_TEMPLATES / f"{template}.in").read_text()).substitute(values)
