"""Graphs as GraphML: the coarse one with its clusters, or every node of a trace."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import IO
from xml.sax.saxutils import escape

import numpy as np

from demac_runtime.errors import LimitError

from .analysis import GraphReport
from .graph import KINDS, ExecutionGraph
from .operations import OPERATIONS

VERSION = 1
MOST_NODES = 1_000_000

_KEYS = {
    "graph": {"version": "int", "partitioner": "string"},
    "node": {
        "instructions": "long",
        "cluster": "int",
        "device": "string",
        "operation": "string",
        "line": "string",
    },
    "edge": {"bytes": "long", "kind": "string"},
}
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

_Data = Mapping[str, object]


def write_coarse(report: GraphReport, file: IO[bytes]) -> None:
    coarse = report.coarse
    nodes = (
        {"instructions": size, **_placed(report, label), "operation": OPERATIONS[mix.argmax()]}
        for size, label, mix in zip(coarse.sizes, report.labels, coarse.mix, strict=True)
    )
    edges = ((a, b, {"bytes": round(coarse.flow[a, b])}) for a, b in np.argwhere(coarse.flow))
    file.writelines(line.encode() for line in _lines(report, nodes, edges))


def check_whole(graph: ExecutionGraph) -> None:
    if graph.instructions > MOST_NODES or graph.grain > 1:
        raise LimitError(
            f"the run has {graph.instructions:,} instructions, and the limit for a whole graph is "
            f"{MOST_NODES:,}, within --memory. Leave out --whole, or give a smaller input"
        )


def write_whole(report: GraphReport, graph: ExecutionGraph, file: IO[bytes]) -> None:
    def node(place: int, label: int) -> _Data:
        line = {"line": f"{stack[-1][0]}:{stack[-1][1]}"} if (stack := graph.sites.stack(place)) else {}
        return {"instructions": 1, **_placed(report, label), "operation": graph.sites.opcode(place), **line}

    labels = np.repeat(report.labels, np.diff(report.coarse.bounds))
    columns = (each.tolist() for each in vars(graph.edges).values())
    edges = ((a, b, {"bytes": size, "kind": KINDS[kind]}) for a, b, size, kind in zip(*columns, strict=True))
    nodes = map(node, graph.places.tolist(), labels.tolist())
    file.writelines(line.encode() for line in _lines(report, nodes, edges))


def _placed(report: GraphReport, label: int) -> _Data:
    return {"cluster": label, "device": report.clusters[label].device}


def _lines(
    report: GraphReport, nodes: Iterable[_Data], edges: Iterable[tuple[int, int, _Data]]
) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, keys in _KEYS.items():
        for name, kind in keys.items():
            yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield f'<graph edgedefault="directed">{_data({"version": VERSION, "partitioner": report.partitioner})}\n'
    yield from (f'<node id="n{number}">{_data(data)}</node>\n' for number, data in enumerate(nodes))
    yield from (f'<edge source="n{a}" target="n{b}">{_data(data)}</edge>\n' for a, b, data in edges)
    yield "</graph>\n</graphml>\n"


def _data(data: _Data) -> str:
    texts = (escape(_NOT_XML.sub("?", each)) if isinstance(each, str) else each for each in data.values())
    return "".join(f'<data key="{name}">{text}</data>' for name, text in zip(data, texts, strict=True))
