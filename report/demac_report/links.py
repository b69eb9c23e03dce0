"""What a trace and its run say of an array's links."""

import numpy as np

from demac_runtime.fpga.packets import Kind
from demac_runtime.trace import Trace

_PACKETS = {
    Kind.WRITE: "write",
    Kind.READ: "read",
    Kind.ADD: "add",
    Kind.SIGNAL: "signal",
    Kind.ADJUST: "expect",
    Kind.RELEASE: "release",
    Kind.RETIRE: "receipt",
    Kind.PLACE: "placed invoke",
    Kind.GIFT: "stolen invoke",
    Kind.DONE: "answer",
    Kind.DATA: "data",
}


def names(trace: Trace) -> list[str]:
    return [f"link {board} → {to} ({port})" for board, port, to in trace.links]


def packet_name(kind: int) -> str:
    return _PACKETS.get(Kind(kind), Kind(kind).name.lower())


def use(trace: Trace) -> list[tuple[int, int, float]]:
    """Each link's packets, their bytes, and the share of the run that they took."""
    link, count = trace.transfers["link"], len(trace.links)
    weights = None, trace.transfers["bytes"], trace.transfers["end"] - trace.transfers["start"]
    packets, sizes, times = (np.bincount(link, each, count).tolist() for each in weights)
    shares = (min(1.0, time / max(1, trace.duration)) for time in times)
    return list(zip(packets, map(int, sizes), shares, strict=True))
