"""What each operation takes: cycles, nanoseconds, and perhaps a unit or a port that it shares with others.

Delays are those of an ECP5 of the slowest grade, with typical routing.
"""

from dataclasses import dataclass
from math import ceil, log

from demac_hdl.accelerators.arithmetic import Divider, Multiplier
from demac_hdl.accelerators.interface import Geometry
from demac_hdl.accelerators.local import is_block
from demac_hdl.floating import operators

from .graph import Node
from .kernel import Kind, Memory

FLOATING = {
    "fadd": operators.Adder,
    "fmul": operators.Multiplier,
    "fdiv": operators.Divider,
    "fsqrt": operators.SquareRoot,
    "itof": operators.FromInteger,
    "ftoi": operators.ToInteger,
}
BUFFER_WRITE_CYCLES = 3
"""A read of a buffer sees a write from so many cycles before. A local memory's sees one at once."""

_GATE, _MULTIPLEXER, _REGISTER = 1.0, 1.6, 2.5
_FLOATING_STAGE = 13.0
_BLOCK_RAM_OUTPUT = 6.0
_MOST_READERS, _MOST_COPIED_BYTES = 8, 64 * 1024


@dataclass(frozen=True)
class Resource:
    """A kind of operator, with the widths that it is built for, or the read or write ports of a memory."""

    op: str
    widths: tuple[int, ...] = ()
    memory: Memory | None = None

    @property
    def most(self) -> int | None:
        """How many there can be. Each reader has its own copy of the RAM."""
        if self.memory is None:
            return None
        return 1 if self.op == "store" else max(2, min(_MOST_READERS, _MOST_COPIED_BYTES // self.memory.size))


@dataclass(frozen=True)
class Cost:
    """Operands pass `delay` ns of logic. After a `latency` of cycles, the result is `late` by some more."""

    delay: float
    latency: int = 0
    late: float = 0.0
    resource: Resource | None = None


def geometry(memory: Memory, readers: int) -> Geometry:
    return Geometry(
        size=memory.size, grain=memory.grain, width=memory.width, readers=readers, written=memory.written
    )


def _carry(width: int) -> float:
    return 2.2 + 0.06 * width


def _tree(inputs: int) -> float:
    return 1.2 * max(1, ceil(log(inputs, 4)))


class Timing:
    """`budget` is how many nanoseconds of logic fit between two registers."""

    def __init__(self, megahertz: float) -> None:
        self.budget = 1000 / megahertz - _REGISTER

    def cost(self, node: Node) -> Cost:
        op, width = node.op, node.args[0].width if node.args else node.width
        if op in FLOATING:
            return Cost(_FLOATING_STAGE + _MULTIPLEXER, FLOATING[op].latency, resource=Resource(op))
        if op in ("load", "store"):
            return self._access(node)
        if op == "mul":
            whole = -(-width // 32) * 32
            widths = (*sorted(min(-(-arg.signed_bits // 18) * 18, whole) for arg in node.args), whole)
            latency = Multiplier.latency_of(*widths)
            delay = 12.0 if latency == 1 and widths[1] > 18 else 8.0
            return Cost(delay + _MULTIPLEXER, latency, resource=Resource(op, widths))
        if op == "divide":
            step = _carry(node.args[1].width) + _MULTIPLEXER
            widths = (node.width, node.args[1].width, max(1, int((self.budget - _MULTIPLEXER) / step)))
            return Cost(
                widths[2] * step + _MULTIPLEXER, Divider.latency_of(*widths), resource=Resource(op, widths)
            )
        if op in ("add", "sub", "ult", "slt"):
            return Cost(_carry(width if op in ("ult", "slt") else node.highest.bit_length()))
        if op == "eq":
            return Cost(_tree(width * (1 if node.args[1].op == "const" else 2)))
        if op in ("shl", "lshr", "ashr"):
            return Cost(_MULTIPLEXER * ceil(width.bit_length() / 2) + _GATE)
        if op in ("and", "or", "xor"):
            return Cost(0.0 if node.args[1].op == "const" else _GATE * (0.7 if width == 1 else 1))
        if op in ("select", "phi"):
            return Cost(_MULTIPLEXER if node.width > 1 else _GATE)
        return Cost({"decide": 2 * _GATE, "trap": 3 * _MULTIPLEXER}.get(op, 0.0))

    @staticmethod
    def _access(node: Node) -> Cost:
        memory = node.info.memory
        resource, rotation = (
            Resource(node.op, memory=memory),
            _GATE * (memory.width // memory.grain).bit_length(),
        )
        if memory.kind is not Kind.LOCAL:
            delay = _MULTIPLEXER + (5.0 if memory.kind is Kind.QUEUE else 6.5 if memory.fits else 9.0)
            cycles = 2 if node.op == "load" else BUFFER_WRITE_CYCLES if memory.kind is Kind.BUFFER else 1
            return Cost(delay, cycles, resource=resource)
        if is_block(geometry(memory, 1)):
            return Cost(_MULTIPLEXER + 3.0 + rotation, 1, _BLOCK_RAM_OUTPUT + _GATE + rotation, resource)
        return Cost(_MULTIPLEXER + 5.0 + rotation, 1, rotation - _GATE, resource)
