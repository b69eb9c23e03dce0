"""The file in which a traced program builds its graph: its layout for a bound on memory, and reading it."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from demac_runtime.errors import RunError, ToolError, size_text

from ..graph import Context, Edges, ExecutionGraph, Sites

LEAST_BYTES, DEFAULT_BYTES, MOST_BYTES = 1 << 20, 1 << 30, 32 << 30

_PLACE_BITS = 20
_PARTS = ("contexts", "text", "footprints", "folded", "places", "sources", "targets", "weights", "kinds")
_ROOMS = ("context", "text", "folded", "node", "edge", "shadow")
_COUNTS = ("instructions", "edges", "shift", "contexts", "places", "text_bytes", "flags")
_HEADER = np.dtype(
    [(name, "u8") for name in (*(f"{p}_at" for p in _PARTS), *(f"{r}_room" for r in _ROOMS), *_COUNTS)]
)
_CONTEXT = np.dtype(
    [*((name, "u4") for name in ("parent", "call", "base", "size", "text", "sibling")), ("function", "u8")]
)
_CAVEATS = (
    "the program has several threads, and only the first is traced",
    "the program's data outgrew the memory for their writers, so some memory edges go by whole pages",
    "the program has too much code to follow, so the trace ends early",
)
_NODE_BYTES, _EDGE_BYTES, _EDGES_FOR_A_NODE, _PAGE = 4, 13, 2, 4096


class Room:
    """Five eighths of `memory` are for nodes and edges, and a quarter for the last writer of each address."""

    def __init__(self, path: Path, memory: int) -> None:
        self._path = path
        self.environment = {"DEMAC_TRACE": str(path)}
        graph = min(memory * 5 // 8, shutil.disk_usage(path.parent).free // 2)
        if graph < LEAST_BYTES // 2:
            raise ToolError(
                f"{path.parent} has only {size_text(2 * graph)} free. Set TMPDIR to another folder"
            )
        nodes = graph // (_NODE_BYTES + _EDGES_FOR_A_NODE * _EDGE_BYTES)
        edges, contexts, text, folded = _EDGES_FOR_A_NODE * nodes, 1 << 16, 32 << 20, 1 << 18
        sizes = [_HEADER.itemsize, contexts * _CONTEXT.itemsize, text, 32 << _PLACE_BITS, 16 * folded]
        sizes += [4 * nodes, *[4 * edges] * 3, edges]
        *offsets, end = np.cumsum([-(-size // _PAGE) * _PAGE for size in sizes]).tolist()
        rooms = (contexts, text, folded, nodes, edges, memory // 4)
        with path.open("wb") as file:
            file.write(np.array([*offsets, *rooms], "u8").tobytes())
            file.truncate(end)

    def graph(self, caveats: tuple[str, ...] = ()) -> ExecutionGraph:
        """Its arrays are views of the file, which may then be removed."""
        data = np.asarray(np.memmap(self._path, mode="r"))
        header = dict(zip(_HEADER.names or (), data[: _HEADER.itemsize].view("u8").tolist(), strict=True))
        if not header["instructions"]:
            raise RunError("the run executed none of the program's own code, so it has no graph")

        def part(name: str, dtype: np.dtype | str, count: int) -> np.ndarray:
            return np.frombuffer(data, dtype, count, header[f"{name}_at"])

        text = part("text", "u1", header["text_bytes"]).tobytes()
        rows = part("contexts", _CONTEXT, header["contexts"])[1:]
        tables = {at: json.loads(text[at : text.index(0, at)]) for at in set(rows["text"].tolist())}
        sites = Sites([Context(int(row["call"]), int(row["base"]), tables[row["text"]]) for row in rows])
        keys, totals = part("folded", "2u8", header["folded_room"]).T
        keys, totals, mask = keys[keys > 0].astype(np.int64), totals[keys > 0], (1 << _PLACE_BITS) - 1
        grain, count = 1 << header["shift"], header["edges"]
        sources, targets, weights = (part(name, "u4", count) for name in ("sources", "targets", "weights"))
        return ExecutionGraph(
            header["instructions"],
            grain,
            part("places", "u4", -(-header["instructions"] // grain)),
            Edges(sources, targets, weights, part("kinds", "u1", count)),
            sites,
            Edges(keys >> _PLACE_BITS & mask, keys & mask, totals, (keys >> 2 * _PLACE_BITS) - 1),
            part("footprints", "4u8", header["places"])[:, :3].astype(float),
            (*caveats, *(text for bit, text in enumerate(_CAVEATS) if header["flags"] >> bit & 1)),
        )


@contextmanager
def opened(memory: int) -> Iterator[Room]:
    with tempfile.TemporaryDirectory(prefix="demac-trace-") as scratch:
        yield Room(Path(scratch, "graph"), memory)
