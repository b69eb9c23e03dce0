"""The instructions that only compute a value."""

from ..graph import Graph, Node
from ..llvm.model import Instruction, Type
from ..llvm.module import CASTS
from ..refusal import Refusal
from . import integers, reals

_DIRECT = ("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fmul", "fdiv")
_PREDICATES = (
    *("eq", "ne", "true", "false", "ord", "uno"),
    *(kind + relation for kind in "suo" for relation in ("eq", "ne", "lt", "le", "gt", "ge")),
)
_LIBRARY = "An accelerator has only a few of the C library's functions, such as `sqrtf` and `memcpy`"


def compute(g: Graph, each: Instruction, args: list[Node]) -> Node:
    """`args` are its operands, without a call's callee."""
    opcode, width = each.opcode, each.type.bits
    if opcode in _DIRECT:
        return g("add" if "disjoint" in each.flags else opcode, *args)
    if opcode in ("udiv", "sdiv", "urem", "srem"):
        return integers.divide(g, opcode, *args)
    if opcode in ("icmp", "fcmp"):
        (predicate,) = each.flags.intersection(_PREDICATES)
        return (integers if opcode == "icmp" else reals).compare(g, predicate, *args)
    if opcode in ("sitofp", "uitofp"):
        return reals.from_integer(g, args[0], sign=opcode == "sitofp")
    if opcode in ("fptosi", "fptoui"):
        return reals.to_integer(g, args[0], width, sign=opcode == "fptosi")
    if opcode in (*CASTS, "freeze"):
        return g.resize(args[0], width, sign=opcode == "sext")
    if opcode in ("fneg", "fsub"):
        negated = reals.negate(g, args[-1])
        return negated if opcode == "fneg" else g("fadd", args[0], negated)
    if opcode == "select":
        return g.select(*args)
    if opcode == "extractvalue":
        return g.bits(args[0], args[1].info * (args[0].width - 1), width)
    if opcode == "getelementptr":
        return _element_address(g, each.element, args)
    words = each.callee.split(".")
    if words[0] == "llvm" and args:
        is_real = each.operands[1].type.kind == "float"
        made = (
            reals.intrinsic(g, words[1:], args) if is_real else integers.intrinsic(g, words[1:], width, args)
        )
        if made:
            return made
        raise Refusal(each.at, f"a call of `{words[1]}{'f' * is_real}`", _LIBRARY)
    if each.callee or opcode == "frem":
        advice = "" if each.callee.startswith("codir_") else _LIBRARY
        raise Refusal(each.at, f"a call of `{each.callee or '__builtin_fmodf'}`", advice)
    raise Refusal(each.at, f"code that needs LLVM's `{opcode}`")


def _element_address(g: Graph, element: Type, args: list[Node]) -> Node:
    address, kind = args[0], Type("array", members=(element,))
    for index in args[1:]:
        if kind.kind == "struct":
            address, kind = g("add", address, kind.offsets[index.info]), kind.members[index.info]
        else:
            kind = kind.members[0]
            address = g("add", address, g("mul", g.resize(index, 32, sign=True), kind.size))
    return address
