"""The kinds of work that LLVM's instructions are."""

from __future__ import annotations

import re

from ..plain import library

OPERATIONS = (
    *("add", "logic", "compare", "select", "multiply", "divide", "wide multiply", "wide divide", "address"),
    *("convert", "load", "store", "copy", "branch", "call", "library", "other"),
    *("float add", "float multiply", "float divide", "mathematics"),
    *("double add", "double multiply", "double divide", "double mathematics"),
)
NOT_IN_HARDWARE = tuple(
    number for number, name in enumerate(OPERATIONS) if re.search("double|mathematics|library", name)
)

_OPCODES = {
    "add": ("add", "sub"),
    "logic": ("and", "or", "xor", "shl", "lshr", "ashr"),
    "compare": ("icmp",),
    "select": ("select",),
    "multiply": ("mul",),
    "divide": ("udiv", "sdiv", "urem", "srem"),
    "address": ("getelementptr", "alloca"),
    "convert": ("trunc", "zext", "sext", "ptrtoint", "inttoptr", "bitcast", "freeze"),
    "load": ("load", "atomicrmw", "cmpxchg"),
    "store": ("store",),
    "branch": ("br", "switch", "indirectbr"),
    "call": ("ret",),
    "float add": ("fadd", "fsub", "fneg", "fcmp", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    "float multiply": ("fmul",),
    "float divide": ("fdiv", "frem"),
}
_BY_OPCODE = {opcode: name for name, opcodes in _OPCODES.items() for opcode in opcodes}
_EXACT = re.compile(r"(fabs|copysign|fmin|fmax|minnum|maxnum|floor|ceil|trunc|round|rint)f?")


def operation_of(opcode: str, text: str, callee: str) -> int:
    """`text` follows the opcode, and `callee` is a name. A call is the library's until it is entered."""
    is_double = re.search(r"\b(double|x86_fp80|fp128)\b", text) is not None
    name = _of_call(callee) if callee else _BY_OPCODE.get(opcode, "other")
    if name.startswith("float") and is_double:
        name = name.replace("float", "double")
    elif name == "mathematics" and is_double:
        name = "double mathematics"
    elif name in ("multiply", "divide") and re.match(r"(\w+ )*?i64\b", text) and "nsw" not in text:
        name = f"wide {name}"  # one that cannot wrap is most likely a subscript, which the optimiser widened
    if name == "divide" and re.search(r", -?\d+(,|$)", text):
        name = "multiply"
    return OPERATIONS.index(name)


def _of_call(callee: str) -> str:
    name = callee.split(".")[1] if callee.startswith("llvm.") else callee
    if name in ("memcpy", "memmove", "memset"):
        return "copy"
    if name in ("sqrt", "sqrtf"):
        return "float divide"
    if _EXACT.fullmatch(name):
        return "float add"
    if library.is_mathematics(name):
        return "mathematics"
    return "select" if callee.startswith("llvm.") else "library"
