"""The data that the kernels read: a description of each layer, and one pool of weights and offsets."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import takewhile
from math import isinf, isnan, prod

import numpy as np

from demac_runtime.errors import LimitError, size_text

from .layers import MOST_LOOPS, PANEL, Access, Layer, Product, Reduction, Step, Window
from .problems import quoted
from .views import Buffer

POOL = "codir_pool"
MOST_POOL_BYTES = 768 << 20


class Pool:
    """Constants, as words of 32 bits. Equal arrays are stored once."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._places: dict[bytes, int] = {}
        self._bytes = 0

    def place(self, array: np.ndarray) -> int:
        """The index of the array's first word. Floats start a cache line if they fill one."""
        if self._bytes + array.nbytes > MOST_POOL_BYTES:
            raise LimitError(f"the model's constants exceed the limit of {size_text(MOST_POOL_BYTES)}")
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        if (digest := sha256(data).digest()) not in self._places:
            gap = -self._bytes % (4 * PANEL if len(data) >= 4 * PANEL else 4)
            self._places[digest] = (self._bytes + gap) // 4
            self._parts += [bytes(gap), data]
            self._bytes += gap + len(data)
        return self._places[digest]

    def pointer(self, array: np.ndarray, c_type: str = "void") -> str:
        return f"(const {c_type} *)({POOL} + {self.place(array)})"

    def integers(self, values: Sequence[int] | np.ndarray) -> str:
        return self.pointer(np.array(values, np.int32), "int")

    def definition(self) -> str:
        """One string for the assembler. A list would cost each stage of the compiler a token a number."""
        data = b64encode(b"".join(self._parts) or bytes(4)).decode()
        lines = (".pushsection .rodata", ".balign 64", f"{POOL}:", f'.base64 \\"{data}\\"', ".popsection")
        return f'extern const unsigned {POOL}[];\n__asm__("' + "\\n".join(lines) + '");'


def described(layer: Layer, homes: Mapping[Buffer, tuple[int, int]], pool: Pool) -> str:
    """The initialiser of a `codir_nn_layer`. `homes` has a base and an offset for each variable buffer."""
    if len(layer.shape) > MOST_LOOPS:
        raise LimitError(
            f"{quoted(layer.nodes[0])} needs {len(layer.shape)} nested loops, and the limit is {MOST_LOOPS}"
        )

    def operand(access: Access | None) -> str:
        if access is None:
            return "{0}"
        data = access.buffer.data
        base, offset = homes.get(access.buffer, (1, 0)) if data is None else (1, pool.place(data))
        return _braced([base, offset + access.offset, _braced(access.strides)])

    fields = {
        "kernel": f"CODIR_NN_EACH({layer.kernel})",
        "rank": len(layer.shape),
        "shape": _braced(layer.shape),
        "columns": layer.columns,
        "sample_items": layer.sample_items,
        "operands": _braced([operand(access) for access in (layer.out, layer.x, layer.y, layer.z)]),
        "low": _float(layer.bounds[0]),
        "high": _float(layer.bounds[1]),
    }
    bias = (
        np.zeros(layer.columns, np.float32)
        if layer.bias is None and layer.kernel == "product"
        else layer.bias
    )
    for name, values in (("bias", bias), ("slopes", layer.slopes)):
        if values is not None:
            fields[name] = pool.pointer(layer.padded(values), "float")
    if layer.activation:
        fields["activation"] = _step(layer.activation)
    fields |= _detail(layer, pool)
    return _braced([f".{name} = {value}" for name, value in fields.items()])


def _detail(layer: Layer, pool: Pool) -> dict[str, str]:
    match layer.detail:
        case Step() as step:
            return {"map": _step(step)}
        case Reduction(length, step, scale):
            return {"reduction": _braced([length, step, _float(scale)])}
        case Product(offsets, groups, group_step):
            assert layer.y is not None
            loops = zip(layer.shape[::-1], layer.y.strides[::-1], strict=True)
            sharing = prod(size for size, _ in takewhile(lambda loop: not loop[1], loops))
            return {
                "product": _braced([pool.integers(4 * offsets), offsets.size, groups, group_step, sharing])
            }
        case Window(lines, places, kinds):
            taps = [
                np.concatenate(
                    [[kind.x.size, np.float32(kind.scale).view(np.int32)], np.c_[kind.x, kind.y].ravel()]
                )
                for kind in kinds
            ]
            lists = np.cumsum([0, *map(len, taps[:-1])])
            return {
                "window": _braced(
                    [*map(pool.integers, (lines, places, lists, np.concatenate(taps))), len(lines)]
                )
            }
    return {}


def _step(step: Step) -> str:
    return _braced([f"CODIR_NN_EACH({step.function})", _float(step.alpha), _float(step.beta)])


def _braced(items: Sequence[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def _float(value: float) -> str:
    with np.errstate(over="ignore"):
        single = float(np.float32(value))
    return "NAN" if isnan(single) else "-" * (single < 0) + "INFINITY" if isinf(single) else f"{single!r}f"
