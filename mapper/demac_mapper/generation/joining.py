"""How the pieces of a parallel kernel start their own copies of a variable, and how those are combined."""

from __future__ import annotations

from ..analyses.dependence.results import Reduction
from ..errors import RefusedError
from ..meta.types import Pointer, Real, Record, Type, innermost, is_number
from .functions import pointer_type
from .kernel import Kernel

_IDENTITIES = {"+": "0", "*": "1", "&": "~0", "|": "0", "^": "0", "&&": "1", "||": "0"}


def identity(reduction: Reduction | None, c_type: Type) -> str | None:
    """None if a piece starts from the variable's own value, as for a maximum."""
    if reduction is None:
        return None
    # Adding 0.0 would turn -0.0 into it.
    return (
        "-0.0f"
        if reduction.operator == "+" and isinstance(c_type, Real)
        else _IDENTITIES.get(reduction.operator)
    )


def combine(
    reduction: Reduction, c_type: Type, total: str, part: str, companions: list[tuple[str, str]]
) -> list[str]:
    operator = reduction.operator
    if operator in ("<", ">"):
        moves = [f"    {a} = {b};" for a, b in ((total, part), *companions)]
        return [f"if ({part} {operator} {total}) {{", *moves, "}"]
    if operator in ("fmin", "fmax"):
        return [f"{total} = __builtin_{operator}{'f' * (c_type == Real(32))}({total}, {part});"]
    return [f"{total} = {total} {operator} {part};" if len(operator) > 1 else f"{total} {operator}= {part};"]


def numbers(c_type: Type) -> list[tuple[str, Type]]:
    """The numbers in a value, each with the suffix that names it."""
    if isinstance(c_type, Record) and not c_type.is_union:
        return [
            (f".{member.name}{rest}", leaf)
            for member in c_type.members
            for rest, leaf in numbers(member.type)
        ]
    return [("", c_type)]


def check(kernel: Kernel) -> None:
    """Refuses a kernel whose pieces cannot have copies."""
    for array in kernel.copied:
        section = kernel.sections[array]
        if section.extent is None or not section.certain or isinstance(pointer_type(array).to, Pointer):
            reason = f"each piece needs a copy of `{array.name}`, whose size is not known"
            raise RefusedError(kernel.loop.location, reason)
    for reduction in kernel.verdict.reductions if kernel.is_parallel else ():
        variable = reduction.variable
        c_type = innermost(pointer_type(variable).to) if reduction.is_array else variable.type
        if not all(is_number(leaf) for _, leaf in numbers(c_type)):
            raise RefusedError(
                kernel.loop.location, f"it accumulates in `{variable.name}`, which is not just numbers"
            )
