"""The glue between host code and its kernels: the host's header, and the `main` procedure."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from string import Template

from .contents import KernelFile, Parameter, Role

_TEMPLATES = Path(__file__).parent / "templates"
_GLUE_NAMES = ("argv", "bytes", "status", "tallies", "resume", "call", "rejoin")


def header(kernels: Sequence[KernelFile]) -> str:
    """Each kernel as a function that blocks. Every name has a prefix, so no macro can change it."""
    functions = []
    for number, kernel in enumerate(_of_host(kernels)):
        is_started = kernel.role is Role.STARTED
        names = [f"demac_{parameter.name}_" for parameter in kernel.parameters]
        declared = [_declare(each, name) for each, name in zip(kernel.parameters, names, strict=True)]
        addresses = ", ".join(f"&{name}" for name in names) or "0"
        functions.append(
            f"/* {kernel.path} */\n"
            f"static __inline__ void demac_{kernel.name}({_listed(declared, 4) or 'void'})\n{{\n"
            f"    const void *codir_arguments[] = {{{_listed(addresses.split(', '), 8)}}};\n"
            f"    codir_host_call({number}{' + CODIR_HOST_START' * is_started}, codir_arguments);\n}}\n\n"
        )
        functions += [
            f"/* The call above only starts it. */\n"
            f"static __inline__ void demac_{kernel.name}_wait(void) "
            f"{{ codir_host_call({number} + CODIR_HOST_WAIT, 0); }}\n\n"
        ] * is_started
    manners = _fill("manners.h") if any(each.role is Role.STARTED for each in kernels) else ""
    return _fill("demac_kernels.h", functions=manners + "".join(functions))


def main(kernels: Sequence[KernelFile]) -> str:
    taken = {kernel.name for kernel in kernels}
    own = {name: _unlike(name, taken) for name in _GLUE_NAMES}
    kernels, cases = _of_host(kernels), []
    for number, kernel in enumerate(kernels):
        values = [
            f"ARGUMENT({index}, {_declare(parameter, '', '_Bool').strip()})"
            for index, parameter in enumerate(kernel.parameters)
        ]
        is_started = kernel.role is Role.STARTED
        invoke = f"{kernel.name}({_listed([*values, own['rejoin' if is_started else 'resume']], 16)});"
        if is_started:
            cases.append(_case(f"{number} + CODIR_HOST_START", invoke, f"SIGNAL({own['resume']});"))
            cases.append(_case(f"{number} + CODIR_HOST_WAIT", f"SIGNAL({own['rejoin']});"))
        else:
            cases.append(_case(str(number), invoke))
    rejoining = _fill("rejoin.c", **own) if any(each.role is Role.STARTED for each in kernels) else ""
    prototypes, count = "".join(map(prototype, kernels)), str(len(kernels))
    return _fill(
        "main.c", prototypes=prototypes, cases="".join(cases), count=count, rejoining=rejoining, **own
    )


def prototype(kernel: KernelFile) -> str:
    declared = [_declare(parameter, parameter.name, "_Bool") for parameter in kernel.parameters]
    return f"void {kernel.name}({_listed([*declared, 'codir_slot done'], 4)});\n"


def _of_host(kernels: Sequence[KernelFile]) -> list[KernelFile]:
    return [kernel for kernel in kernels if kernel.role is not Role.PART]


def _case(label: str, *lines: str) -> str:
    return f"        case {label}:\n" + "".join(f"            {line}\n" for line in (*lines, "break;"))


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
