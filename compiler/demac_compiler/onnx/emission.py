"""Writes the procedures: `model` is the entry, `batch` divides the samples, and `network` has the tiles."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod

import numpy as np

from demac_runtime.errors import LimitError

from ..diagnostics import c_string
from . import tiling
from .layers import C_TYPES, MOST_ELEMENTS, Network, Port
from .problems import quoted
from .schedule import Schedule
from .tables import POOL, Pool, described
from .workspace import Workspace

ENTRY = "model"

_MOST_FAMILIES = 48
"""Each layer is a family of codelets, which traces show by name. In a deep network neighbours share one."""

_WORK = 2
"""The number of the workspace's base address. Those of the arrays follow it."""


@dataclass(frozen=True)
class _Parameter:
    """`step` is the elements of a sample, or 0 if all samples share the array."""

    port: Port
    name: str
    is_output: bool
    step: int

    def declaration(self, writable: bool = False) -> str:
        return f"{'const ' * (not (self.is_output or writable))}{C_TYPES[self.port.dtype.name]} *{self.name}"

    def section(self, samples: str) -> str:
        length = f"{samples} * {self.step}LL" if self.step else prod(self.port.shape)
        return f"{self.name}[0:{length}]"

    def clauses(self, samples: str, batch: int) -> str:
        """The entry's, from which the host learns the number of samples."""
        access = "out" if self.is_output else "inout" if self.port.is_returned else "in"
        if not self.port.outer:
            return f"{access}({self.name})"
        first, *rest = self.port.outer
        sizes = ", ".join(map(str, [samples if self.step and first == batch else first, *rest]))
        return f"{access}({self.section(samples)}) shape({self.name}, {sizes})"


def emit(network: Network) -> str:
    pool, workspace = Pool(), Workspace.of(network)
    _check_sizes(network, workspace)
    parameters = [
        _Parameter(
            port, f"{kind}{index}", kind == "out", port.buffer.size if port.buffer in network.batched else 0
        )
        for kind, ports in (("in", network.inputs), ("out", network.outputs))
        for index, port in enumerate(ports)
    ]
    touched = {access.buffer for layer in network.layers for access in layer.operands}
    arrays = [each for each in parameters if each.port.buffer in touched]
    code: list[str] = []
    if network.layers:
        code += _network(network, workspace, arrays, pool)
        code += _batch(network.samples, arrays) if network.batched else ()
    code += _entry(network, parameters, arrays, pool)
    return "\n".join(["#include <codir.h>", "#include <codir_nn.h>", pool.definition(), *code, ""])


def _check_sizes(network: Network, workspace: Workspace) -> None:
    sizes = (
        (f"a tensor of {quoted(layer.nodes[0])}", network.size(access.buffer))
        for layer in network.layers
        for access in layer.operands
    )
    for what, size in (*sizes, ("the workspace", workspace.size)):
        if size > MOST_ELEMENTS:
            raise LimitError(f"{what} has {size:,} elements, and the limit is {MOST_ELEMENTS:,}")


def _head(name: str, arrays: Sequence[_Parameter]) -> list[str]:
    clauses = " ".join(f"{'out' if each.is_output else 'in'}({each.section('samples')})" for each in arrays)
    declared = "".join(f"{each.declaration()}, " for each in arrays)
    return [f"#pragma codir tp {clauses}", f"static void {name}(int samples, {declared}codir_slot done)", "{"]


def _network(
    network: Network, workspace: Workspace, arrays: Sequence[_Parameter], pool: Pool
) -> Iterator[str]:
    homes = {buffer: (_WORK, place) for buffer, place in workspace.places.items()}
    homes |= {each.port.buffer: (_WORK + 1 + n, 0) for n, each in enumerate(arrays) if each.port.buffer}
    yield "static const codir_nn_layer layers[] = {"
    yield from (f"    {described(layer, homes, pool)}," for layer in network.layers)
    yield "};"

    share = -(-len(network.layers) // _MOST_FAMILIES)
    names = [
        f"l{number}_{re.sub('[^A-Za-z0-9]+', '_', layer.nodes[0])[-32:].strip('_')}"
        for number, layer in enumerate(network.layers)
    ][::share]
    plans = [
        _Plan.of(Schedule.of(network, workspace, grain), share, pool)
        for grain in (tiling.COARSE, tiling.FINE)
    ]
    yield f"static const codir_nn_tile *const tiles = {_either([plan.tiles for plan in plans])};"
    yield f"static const int *const followers = {_either([plan.followers for plan in plans])};"

    yield from _head("network", arrays)
    yield f"    _Alignas(64) float work[{max(workspace.size, 1)}];"
    bases = "".join(f", (float *){each.name}" for each in arrays)
    yield f"    float *bases[] = {{0, (float *){POOL}, work{bases}}};"
    for family, name in enumerate(names):
        tile = f"tiles[{_either([plan.starts[family] for plan in plans])} + t]"
        count = _either([plan.starts[family + 1] - plan.starts[family] for plan in plans])
        yield f"    #pragma codir cod id({name}) each(t, {count}) dep({tile}.waits, 0)"
        yield "    {"
        yield f"        const codir_nn_tile *tile = &{tile};"
        yield "        codir_nn_fire(layers, tile, bases, samples);"
        yield "        for (int k = 0; k < tile->followers; k++) {"
        yield "            int next = followers[tile->following + k];"
        for other in sorted(set().union(*(plan.targets[family] for plan in plans))):
            slot = f"{names[other]}[next & 0xFFFF]" if other < len(names) else "finish"
            yield f"            if (next >> 16 == {other}) SIGNAL({slot});"
        yield "        }"
        yield "    }"
    yield f"    #pragma codir cod id(finish) dep({_either([plan.last for plan in plans])}, 0)"
    yield "    { SIGNAL(done); }"
    yield "}"


@dataclass(frozen=True)
class _Plan:
    """A schedule in the pool. `starts` has each family's first tile, and `targets` those that it signals.

    A follower is a family's number and a tile's within it. The `last` tiles signal the family after the last.
    """

    tiles: str
    followers: str
    starts: Sequence[int]
    targets: Sequence[set[int]]
    last: int

    @staticmethod
    def of(schedule: Schedule, share: int, pool: Pool) -> _Plan:
        families = [tile.layer // share for tile in schedule.tiles]
        starts = list(accumulate(np.bincount(families).tolist(), initial=0))
        targets: list[set[int]] = [set() for _ in starts[1:]]
        rows, listed, followers = [], list[int](), schedule.followers()
        for tile, before, after in zip(schedule.tiles, schedule.before, followers, strict=True):
            codes = [families[each] << 16 | each - starts[families[each]] for each in after]
            codes = codes or [len(targets) << 16]
            targets[tile.layer // share].update(code >> 16 for code in codes)
            ends = (tile.items.start, tile.items.stop, tile.columns.start, tile.columns.stop)
            rows.append((tile.layer, *ends, len(before), len(listed), len(codes)))
            listed += codes
        tiles = pool.pointer(np.array(rows, np.int32), "codir_nn_tile")
        return _Plan(tiles, pool.integers(listed), starts, targets, followers.count([]))


def _either(values: Sequence[object]) -> str:
    return str(values[0]) if values[0] == values[1] else f"CODIR_NN_TILING({values[0]}, {values[1]})"


def _batch(group: int, arrays: Sequence[_Parameter]) -> list[str]:
    """Halves a batch until it is a group. A thief takes the oldest invoke, and so the largest part."""
    same = "".join(f"{each.name}, " for each in arrays)
    later = "".join(f"{each.name}{f' + half * {each.step}L' * bool(each.step)}, " for each in arrays)
    return [
        *_head("batch", arrays),
        "    #pragma codir cod id(divide) dep(0, 0)",
        "    {",
        f"        int half = ((samples - 1) / {group} + 1) / 2 * {group};",
        "        if (half) {",
        f"            batch(samples - half, {later}join);",
        f"            batch(half, {same}join);",
        "        } else {",
        f"            network(samples, {same}done);",
        "        }",
        "    }",
        "    #pragma codir cod id(join) dep(2, 0)",
        "    { SIGNAL(done); }",
        "}",
    ]


def _entry(
    network: Network, parameters: Sequence[_Parameter], arrays: Sequence[_Parameter], pool: Pool
) -> Iterator[str]:
    samples = "samples" if network.batched else "1"
    while network.batched and any(port.label == samples for port in network.ports):
        samples += "_"
    yield "#pragma codir tp \\"
    for each in parameters:
        yield f"    {each.clauses(samples, network.batch)} label({each.name}, {c_string(each.port.label)}) \\"
    yield f"    id({ENTRY})"
    declared = [
        *[f"int {samples}"] * bool(network.batched),
        *(p.declaration(p.port.is_returned) for p in parameters),
    ]
    yield f"void {ENTRY}({', '.join(declared)}, codir_slot done)"
    yield "{"
    for each in parameters:
        if each.port.value is not None:
            action = "memcpy" if each.is_output else "codir_nn_expect"
            yield f"    {action}({each.name}, {pool.pointer(each.port.value)}, {each.port.value.nbytes});"
    passed = "".join(f"{each.name}, " for each in arrays)
    callee = "batch" if network.batched else "network"
    yield f"    {callee}({samples}, {passed}done);" if network.layers else "    SIGNAL(done);"
    yield "}"
