"""Refuses the instructions that have no hardware, each kind before those that come in its wake."""

from collections import Counter

from ...codir.writer import as_written
from ..llvm.model import Function, Instruction
from ..llvm.module import Module
from ..naming import is_python
from ..refusal import Refusal

MOST_OPERATIONS = 8000
_PRINTING = ("printf", "fprintf", "vprintf", "puts", "putchar", "fwrite", "fputc", "fputs", "putc", "fflush")
_COMPLEX = ("a product or a quotient of `_Complex` numbers", "Write it with the real and imaginary parts")
_CALLS = {
    "codir_hls_expect": ("an `EXPECT`", ""),
    "codir_hls_ref": ("a `REF`", ""),
    "codir_hls_send": ("a `SEND`", ""),
    "codir_hls_invoke": ("an invoke", "It can only end by passing `done` on to another accelerator"),
    "llvm.threadlocal.address.p0": ("a thread-local variable", ""),
    **dict.fromkeys(_PRINTING, ("a call that prints", "")),
    **dict.fromkeys(("__mulsc3", "__divsc3"), _COMPLEX),
}
_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "frem", "fcmp", "call")


def check(module: Module, function: Function) -> None:
    instructions = function.instructions
    if len(instructions) > MOST_OPERATIONS:
        places = Counter(each.at for each in instructions)
        what = f"more than {MOST_OPERATIONS:,} operations, once it is unrolled and its helpers are inlined"
        raise Refusal(places.most_common(1)[0][0], what, "Unroll less, as with `#pragma unroll 8`")
    for each in instructions:
        if each.callee in _CALLS:
            raise Refusal(each.at, *_CALLS[each.callee])
        if each.callee in module.bodies:
            is_open = "..." in module.bodies[each.callee].partition("\n")[0]
            reason = "takes a variable number of arguments" if is_open else "cannot be inlined"
            raise Refusal(each.at, f"a call of `{as_written(each.callee)}`, which {reason}")
        if each.opcode in ("atomicrmw", "cmpxchg", "fence") or each.flags & {"atomic", "volatile"}:
            raise Refusal(each.at, "an atomic or volatile access")
        if each.opcode == "indirectbr":
            raise Refusal(each.at, "a computed `goto`")
    for each in sorted(instructions, key=lambda each: each.opcode not in _ARITHMETIC):
        _check_types(each)


def _check_types(each: Instruction) -> None:
    """A `double` may be moved, as its bits."""
    for kind in (each.type, *(operand.type for operand in each.operands)):
        if kind.kind == "double" and each.opcode not in (
            "load",
            "store",
            "phi",
            "select",
            "bitcast",
            "freeze",
        ):
            advice = "Use `float`, with constants such as `0.1f` and functions such as `sqrtf`"
            if is_python(each.at):
                advice = "Python's `float` and `math` have 64 bits: use `demac.f32` and NumPy's functions"
            raise Refusal(each.at, "`double` arithmetic", advice)
        if kind.kind in ("vector", "half", "bfloat", "fp128"):
            raise Refusal(
                each.at, "a vector type" if kind.kind == "vector" else "a real type other than `float`"
            )
