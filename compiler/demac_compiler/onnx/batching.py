"""Finds out whether a network treats the samples of a batch apart, and if so runs them in groups."""

from __future__ import annotations

from dataclasses import replace

from .layers import Access, Layer, Network, Window
from .views import Buffer, span
from .workspace import Workspace

_CACHED = 1 << 16
"""The floats of a group's workspace that stay in a core's own cache."""

_LARGEST = 1 << 24
_GROUPS = 8
"""A batch is cut into at least so many groups, unless that would waste time on weights."""

_WEIGHT_COST = 16
"""Of fetching a weight, in multiplications."""


def grouped(network: Network) -> Network:
    """The network for a group of samples, if the first axis of the inputs is a batch, and else as it is."""
    network = replace(network, layers=tuple(layer.simplified() for layer in network.layers))
    arrays = [port for port in network.inputs if port.buffer and port.buffer.size]
    arrays = [port for port in arrays if port.shape and port.outer[:1] == port.shape[:1]]
    batch = next((port.shape[0] for port in arrays), 0)
    if batch < 2 or not network.layers:
        return network
    alike = [port.buffer for port in arrays if port.buffer and port.shape[0] == batch]
    # Weights that come as inputs can have the batch's size by chance.
    for inputs in (alike, *(alike[:count] for count in range(1, min(len(alike), 4)))):
        if sample := _for_sample(network, set(inputs), batch):
            return _for_group(sample, _group_size(sample))
    return network


def _for_sample(network: Network, batched: set[Buffer], batch: int) -> Network | None:
    """Each layer without its loop over samples, provided that a sample's layers touch only its own data."""
    for layer in network.layers:
        if any(access.buffer in batched for access in layer.inputs):
            batched.add(layer.out.buffer)
    if any(port.buffer and port.buffer not in batched for port in network.outputs):
        return None
    if any(buffer.size % batch for buffer in batched):
        return None
    smaller = {buffer: Buffer(buffer.size // batch) for buffer in batched}
    layers = []
    for layer in network.layers:
        if layer.out.buffer in batched:
            if (part := _part(layer, smaller, batch)) is None:
                return None
            layer = part
        layers.append(layer)
    inputs, outputs = (
        tuple(replace(port, buffer=port.buffer and smaller.get(port.buffer, port.buffer)) for port in ports)
        for ports in (network.inputs, network.outputs)
    )
    return Network(tuple(layers), inputs, outputs, frozenset(smaller.values()), samples=1, batch=batch)


def _part(layer: Layer, smaller: dict[Buffer, Buffer], batch: int) -> Layer | None:
    outer, rest = divmod(layer.shape[0], batch)
    image = len(layer.detail.lines) * len(layer.detail.places) if isinstance(layer.detail, Window) else 1
    if rest or layer.items // batch % image:  # a window must not slide from one sample to the next
        return None
    shape = (outer, *layer.shape[1:])
    for access in layer.operands:
        step = access.strides[0] * outer
        if access.buffer not in smaller:
            if step:
                return None
            continue
        low, high = span(shape, access.strides)
        low += access.offset + access.reach[0] + access.slack[0]
        high += access.offset + access.reach[1] - access.slack[1]
        if step != smaller[access.buffer].size or low < 0 or high >= step:
            return None

    def moved(access: Access) -> Access:
        return replace(access, buffer=smaller.get(access.buffer, access.buffer))

    part = layer.with_operands(moved)
    return replace(part, shape=shape, sample_items=layer.items // batch)


def _group_size(sample: Network) -> int:
    """A power of two, so that few sizes of batch need code of their own."""
    floats = max(Workspace.of(sample).size, 1)
    shared = {access.buffer for layer in sample.layers for access in layer.operands} - sample.batched
    work = sum(layer.cost for layer in sample.layers if layer.sample_items)
    overhead = _WEIGHT_COST * sum(buffer.size for buffer in shared)
    overhead += sum(layer.cost for layer in sample.layers if not layer.sample_items)
    wanted = max(min(sample.batch // _GROUPS, _CACHED // floats), min(overhead // max(work, 1), 64))
    return 1 << max(min(wanted, _LARGEST // floats, 2 * sample.batch - 1), 1).bit_length() - 1


def _for_group(sample: Network, samples: int) -> Network:
    def repeated(layer: Layer) -> Layer:
        return layer.looped(
            (samples, *layer.shape),
            lambda access: (access.buffer.size * (access.buffer in sample.batched), *access.strides),
        ).simplified()

    layers = tuple(repeated(layer) if layer.sample_items else layer for layer in sample.layers)
    return replace(sample, layers=layers, samples=samples)
